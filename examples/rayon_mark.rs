//! Marks a known graph on a rayon pool, through slots, and prints the report.
//!
//! `cargo run --release --example rayon_mark`; `RAYON_NUM_THREADS` sets the number of workers.
//!
//! A thread that waits in `join` runs other tasks meanwhile, so scans and waits nest. A slot gives
//! each moment to the innermost, and no time is counted twice.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use mark_stats::{Burst, CpuGroup, Cycle, FinishedCycle, Idle, Recorder, Slot};
use rayon::{ThreadPool, ThreadPoolBuilder};

const LIVE_OBJECTS: usize = 4_000_000;
/// A task with more objects to scan than this shares them out.
const BATCH: usize = 1024;
const ROOT: usize = 0;

fn main() -> Result<()> {
    let pool: ThreadPool = ThreadPoolBuilder::new().build()?;
    // A thread that is outside any task runs none of our code, and soon sleeps.
    let recorder: Recorder =
        Recorder::builder(pool.current_num_threads()).idle_workers(Idle::Sleep).build()?;
    attach(&pool, &recorder)?;
    println!("{}", collect(&pool, &recorder, &Heap::new(LIVE_OBJECTS))?);
    Ok(())
}

/// Bills the pool's CPU time to GC, which is right only for a pool that does nothing else.
fn attach(pool: &ThreadPool, recorder: &Recorder) -> Result<()> {
    let attach = |index: usize| Ok(recorder.slot(index)?.attach(CpuGroup::GC_PARALLEL_WORKERS)?);
    pool.broadcast(|thread: rayon::BroadcastContext<'_>| attach(thread.index()))
        .into_iter()
        .collect()
}

fn collect(pool: &ThreadPool, recorder: &Recorder, heap: &Heap) -> Result<FinishedCycle> {
    heap.clear_marks();
    let cycle: Cycle = recorder.cycle();
    pool.install(|| trace(recorder, heap, &[ROOT]));
    Ok(cycle.finish()?)
}

/// One task: marks and scans those of `objects` that are not yet marked, and all that they reach.
fn trace(recorder: &Recorder, heap: &Heap, objects: &[usize]) {
    // A task never changes threads, so it is the slot's only writer. Neither look-up can fail: the
    // recorder was built with the pool's size.
    let thread: usize = rayon::current_thread_index().expect("tasks run in the pool");
    let slot: Slot<'_> = recorder.slot(thread).expect("each thread has a slot");

    slot.scan(|burst: &mut Burst<'_>| {
        let mut found: Vec<usize> = objects.to_vec();
        while (1..=BATCH).contains(&found.len()) {
            for object in std::mem::take(&mut found) {
                if heap.mark(object) {
                    burst.add_marked(1);
                    burst.add_scanned(1, heap.size(object));
                    found.extend(heap.children(object));
                }
            }
        }
        if !found.is_empty() {
            let (left, right): (&[usize], &[usize]) = found.split_at(found.len() / 2);
            // The tasks that `join` runs open scans of their own. What is left is the wait.
            slot.wait_for_work(|| {
                rayon::join(|| trace(recorder, heap, left), || trace(recorder, heap, right))
            });
        }
    });
}

/// A binary tree in which neighbours also share a child, so that threads race to mark it.
struct Heap {
    marks: Vec<AtomicBool>,
}

impl Heap {
    fn new(objects: usize) -> Self {
        Self { marks: (0..objects).map(|_| AtomicBool::new(false)).collect() }
    }

    fn children(&self, object: usize) -> impl Iterator<Item = usize> {
        2 * object + 1..self.marks.len().min(2 * object + 4)
    }

    /// 16, 24, 32 and 40 bytes in turn.
    fn size(&self, object: usize) -> u64 {
        16 + 8 * (object % 4) as u64
    }

    /// Whether this call set the mark.
    fn mark(&self, object: usize) -> bool {
        !self.marks[object].swap(true, Relaxed)
    }

    fn clear_marks(&self) {
        self.marks.iter().for_each(|mark: &AtomicBool| mark.store(false, Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU64;
    use std::time::Duration;

    use mark_stats::{Clock, Stamp, TickRate, Work};

    use super::*;

    /// Moves on by a nanosecond whenever it is read, so that the machine's load doesn't matter.
    #[derive(Default)]
    struct SteppingClock(AtomicU64);

    impl Clock for SteppingClock {
        fn now(&self) -> Stamp {
            Stamp::from_raw(self.0.fetch_add(1, Relaxed))
        }

        fn rate(&self) -> TickRate {
            TickRate::NANOSECONDS
        }
    }

    fn stepping_recorder(workers: usize) -> Recorder {
        Recorder::builder(workers).clock(SteppingClock::default()).build().unwrap()
    }

    fn attached_pool(workers: usize, recorder: &Recorder) -> ThreadPool {
        let pool = ThreadPoolBuilder::new().num_threads(workers).build().unwrap();
        attach(&pool, recorder).unwrap();
        pool
    }

    fn scan_plus_wait(work: &Work<'_>) -> Duration {
        [work.scan_time(), work.work_stall_time()].into_iter().flatten().sum()
    }

    #[test]
    fn every_cycle_has_exact_counts_and_no_worker_with_more_time_than_the_cycle() {
        let heap = Heap::new(100_000);
        for workers in [1, 2, 8] {
            for recorder in [stepping_recorder(workers), Recorder::new(workers).unwrap()] {
                let pool = attached_pool(workers, &recorder);
                for _ in 0..3 {
                    let record = collect(&pool, &recorder, &heap).unwrap();
                    let work = record.work();
                    assert_eq!([work.objects_marked(), work.objects_scanned()], [Some(100_000); 2]);
                    assert_eq!(work.bytes_scanned(), Some(25_000 * (16 + 24 + 32 + 40)));
                    // Time that was counted twice could be dropped as a clock error, and so hide.
                    assert_eq!(record.clock_errors(), 0);
                    for worker in record.workers() {
                        assert!(scan_plus_wait(worker.work()) <= record.wall().unwrap());
                    }
                }
            }
        }
    }

    #[test]
    fn nested_tasks_count_each_tick_exactly_once() {
        let recorder = stepping_recorder(1);
        let record = collect(&attached_pool(1, &recorder), &recorder, &Heap::new(100_000)).unwrap();

        let waits = record.work().work_stall_count();
        assert_eq!(waits.is_some_and(|waits| waits > 10), cfg!(feature = "parallel-stats"));
        // One tick passes before the outermost task, and two after it as the phase ends.
        assert_eq!(Some(scan_plus_wait(&record.work()) + Duration::from_nanos(3)), record.wall());
    }
}
