//! Causes and advice with more workers than the machine has cores.
//!
//! Each worker is a real thread that sleeps for its work, so that all can work at once. The wall
//! clock is real. The time slept is billed to a manual CPU clock, and the scheduler is not asked.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Barrier, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use mark_stats::{
    Burst, CpuCounters, Cycle, CycleRecord, Limit, Loss, ManualCpuClock, Phase, PhaseSpec, Reason,
    Recorder, RecorderBuilder, Summary, Worker,
};
use rayon::{BroadcastContext, ThreadPool, ThreadPoolBuilder};

use crate::score::{Outcome, Score, median};
use crate::verdict::{in_words, summary_of, verdict};

const PACKET: Duration = Duration::from_millis(2);
const OBJECTS_IN_A_PACKET: u64 = 32;
const JUDGED_CYCLES: usize = 5;
/// The advice is read from the last 10 of these.
const ADVISED_CYCLES: usize = 36;
/// The advised count's pause may be this much longer than the best of the counts around it.
const TOLERANCE: f64 = 1.10;

#[derive(Clone, Copy)]
struct Heap {
    lists: usize,
    /// Packets in each list.
    length: usize,
    /// How many packets' time one thread takes before the parallel phase, and at its end.
    serial_phase: u32,
    serial_step: u32,
    /// Of this many packets, one is scanned under the lock.
    packets_for_each_lock: usize,
    /// More workers than this at once make each packet slower.
    bandwidth: usize,
    counts_bytes: bool,
}

fn cases(workers: usize) -> [(&'static str, Heap, Loss<'static>); 7] {
    let wide: Heap = Heap {
        lists: 12 * workers,
        length: 1,
        serial_phase: 0,
        serial_step: 0,
        packets_for_each_lock: usize::MAX,
        bandwidth: usize::MAX,
        counts_bytes: false,
    };
    let (quarter, small): (usize, Heap) = (workers / 4, Heap { lists: 4 * workers, ..wide });
    let limit = |limit: Limit| Loss::Workers(limit, None);
    let interference: Loss<'_> = Loss::Workers(Limit::SlowScan, Some(Reason::Interference));
    [
        ("a wide heap", wide, limit(Limit::None)),
        ("a list", Heap { lists: 1, length: 15, ..wide }, limit(Limit::OutOfWork)),
        (
            "lists for a quarter of them",
            Heap { lists: quarter, length: 15, counts_bytes: true, ..wide },
            limit(Limit::OutOfWork),
        ),
        ("a serial step", Heap { serial_step: 12, ..small }, limit(Limit::Barrier)),
        (
            "a serial phase",
            Heap { serial_phase: 12, counts_bytes: true, ..small },
            Loss::SerialPhase("pause/roots"),
        ),
        // Only the scheduler could say that the time off the CPU was a lock's.
        ("a lock", Heap { packets_for_each_lock: quarter, ..small }, limit(Limit::OffCpu)),
        ("bandwidth for a quarter of them", Heap { bandwidth: quarter, ..small }, interference),
    ]
}

/// The lists that nobody is scanning, by their packets left, and how many lists are unfinished.
struct Lists {
    waiting: VecDeque<usize>,
    unfinished: usize,
}

/// What the workers share in one cycle.
struct Marking {
    lists: Mutex<Lists>,
    changed: Condvar,
    barrier: Barrier,
    lock: Mutex<()>,
    packets: AtomicUsize,
    scanning: AtomicUsize,
}

impl Marking {
    /// Puts back what is left of a list, and takes the list that has waited longest.
    fn exchange(&self, left: usize) -> Option<usize> {
        let mut lists: MutexGuard<'_, Lists> = self.lists.lock().unwrap();
        match left {
            0 => lists.unfinished -= 1,
            _ => lists.waiting.push_back(left),
        }
        if lists.unfinished == 0 {
            self.changed.notify_all();
        }
        lists.waiting.pop_front()
    }

    fn wait_for_list(&self) -> Option<usize> {
        let must_wait = |lists: &mut Lists| lists.waiting.is_empty() && lists.unfinished > 0;
        self.changed.wait_while(self.lists.lock().unwrap(), must_wait).unwrap().waiting.pop_front()
    }
}

struct Collector {
    heap: Heap,
    threads: ThreadPool,
    cpu: ManualCpuClock,
    recorder: Recorder,
    phases: [Phase; 3],
}

impl Collector {
    fn new(heap: Heap, workers: usize) -> Result<Self> {
        let cpu: ManualCpuClock = ManualCpuClock::with_scheduler(workers);
        let mut builder: RecorderBuilder = Recorder::builder(workers);
        builder.cpu(CpuCounters::builder().manual_clock(cpu.clone()).build()?);
        let pause: Phase = builder.phase(PhaseSpec::pause("pause"));
        let roots: Phase = builder.phase(PhaseSpec::pause("roots").within(pause));
        let mark: Phase = builder.phase(PhaseSpec::pause("mark").parallel().within(pause));
        let recorder: Recorder = builder.scheduler_evidence(false).build()?;
        let threads: ThreadPool = ThreadPoolBuilder::new().num_threads(workers).build()?;
        Ok(Self { heap, threads, cpu, recorder, phases: [pause, roots, mark] })
    }

    fn collect(&self, workers: usize) -> Result<CycleRecord> {
        let (Heap { lists, length, .. }, [pause, roots, mark]): (Heap, [Phase; 3]) =
            (self.heap, self.phases);
        let marking: Marking = Marking {
            lists: Mutex::new(Lists { waiting: vec![length; lists].into(), unfinished: lists }),
            changed: Condvar::new(),
            barrier: Barrier::new(workers),
            lock: Mutex::new(()),
            packets: AtomicUsize::new(0),
            scanning: AtomicUsize::new(0),
        };
        let mut cycle: Cycle = self.recorder.begin_cycle()?;
        cycle.begin(pause)?;
        cycle.begin(roots)?;
        self.work(PACKET * self.heap.serial_phase, &mut Duration::default());
        cycle.end(roots)?;
        cycle.begin(mark)?;
        self.threads.broadcast(|thread: BroadcastContext<'_>| {
            if thread.index() < workers {
                self.mark(self.recorder.worker(thread.index()), &marking);
            }
        });
        cycle.end(mark)?;
        cycle.end(pause)?;
        Ok(cycle.finish()?.to_record())
    }

    fn mark(&self, mut worker: Worker<'_>, marking: &Marking) {
        let mut overslept: Duration = Duration::ZERO;
        while let Some(list) = worker.wait_for_work(|| marking.wait_for_list()) {
            worker.scan(|burst: &mut Burst<'_>| {
                let mut next: Option<usize> = Some(list);
                while let Some(left) = next {
                    self.scan_packet(burst, marking, &mut overslept);
                    next = marking.exchange(left - 1);
                }
            });
        }
        if self.heap.serial_step > 0 {
            if worker.index() == 0 {
                self.work(PACKET * self.heap.serial_step, &mut overslept);
            }
            worker.sync(|| marking.barrier.wait());
        }
    }

    fn scan_packet(&self, burst: &mut Burst<'_>, marking: &Marking, overslept: &mut Duration) {
        let number: usize = marking.packets.fetch_add(1, Relaxed) + 1;
        let needs_lock: bool = number.is_multiple_of(self.heap.packets_for_each_lock);
        let _held: Option<MutexGuard<'_, ()>> = needs_lock.then(|| marking.lock.lock().unwrap());
        let at_once: usize = marking.scanning.fetch_add(1, Relaxed) + 1;
        self.work(
            PACKET.mul_f64((at_once as f64 / self.heap.bandwidth as f64).max(1.0)),
            overslept,
        );
        marking.scanning.fetch_sub(1, Relaxed);
        burst.add_marked(OBJECTS_IN_A_PACKET);
        if self.heap.counts_bytes {
            burst.add_scanned(OBJECTS_IN_A_PACKET, 48 * OBJECTS_IN_A_PACKET);
        }
    }

    /// A sleep that ends late is made up for in the next, so that other programs add little noise.
    fn work(&self, time: Duration, overslept: &mut Duration) {
        let start: Instant = Instant::now();
        thread::sleep(time.saturating_sub(*overslept));
        let slept: Duration = start.elapsed();
        *overslept = (*overslept + slept).saturating_sub(time);
        self.cpu.advance_thread(slept);
    }
}

fn check_cause(heap: Heap, workers: usize, planted: Loss<'_>) -> Result<Outcome> {
    let collector: Collector = Collector::new(heap, workers)?;
    // The first cycle starts the threads, and the second is a baseline.
    collector.collect(workers)?;
    collector.collect(workers / 4)?;
    let records: Vec<CycleRecord> =
        (0..JUDGED_CYCLES).map(|_| collector.collect(workers)).collect::<Result<_>>()?;
    let summary: Summary = summary_of(&records)?;
    let holds: bool = verdict(&summary) == planted;
    let details: Vec<String> = (!holds).then(|| summary.to_string()).into_iter().collect();
    Ok(Outcome { holds, text: format!("the run reads {}", in_words(&summary)), details })
}

/// The advised count is right if neither all the workers nor twice as many are much faster, and
/// half as many are slower.
fn check_advice(heap: Heap, most: usize) -> Result<Outcome> {
    let collector: Collector = Collector::new(heap, most)?;
    let mut counts: Vec<usize> = Vec::new();
    for _ in 0..ADVISED_CYCLES {
        let workers: usize = collector.recorder.advised_workers();
        collector.collect(workers)?;
        counts.push(workers);
    }
    let advised: usize = median(counts.iter().rev().take(10).map(|it: &usize| *it as f64)) as usize;
    // The counts take turns, so that each meets the same load on the machine.
    let mut shortest: BTreeMap<usize, f64> = [advised / 2, advised, most.min(2 * advised), most]
        .map(|it: usize| (it, f64::INFINITY))
        .into();
    for _ in 0..4 {
        for (&workers, seconds) in shortest.range_mut(1..) {
            let pause: Duration = collector.collect(workers)?.wall().context("no time")?;
            *seconds = seconds.min(pause.as_secs_f64());
        }
    }
    let best: f64 = shortest.values().copied().fold(f64::INFINITY, f64::min);
    let (own, half): (f64, f64) = (shortest[&advised] / best, shortest[&(advised / 2)] / best);
    Ok(Outcome {
        holds: own <= TOLERANCE && half > 1.02,
        text: format!(
            "{advised} advised, whose pause is {own:.2}× the best; half as many {half:.2}×"
        ),
        details: vec![format!("{counts:?}")],
    })
}

pub fn run(score: &mut Score) {
    for workers in [8, 64] {
        for (name, heap, planted) in cases(workers) {
            let name: String = format!("{workers} sleepers, {name}");
            score.check(&format!("{name}, cause"), || check_cause(heap, workers, planted));
            score.check(&format!("{name}, advice"), || check_advice(heap, workers));
        }
    }
}
