//! What the crate allocates, by a counting allocator.

#![allow(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::Write;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use mark_stats::{CpuCounters, CpuGroup, PhaseSpec, Recorder};

/// Counts for each thread apart, so that tests can run side by side.
struct Counting;

thread_local! {
    static CALLS: Cell<u64> = const { Cell::new(0) };
    static BYTES: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.set(CALLS.get() + 1);
        BYTES.set(BYTES.get().wrapping_add(layout.size()));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        CALLS.set(CALLS.get() + 1);
        BYTES.set(BYTES.get().wrapping_sub(layout.size()));
        // SAFETY: the caller keeps the same contract, and `System` made the block.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Calls to the allocator that `run` makes on this thread.
fn calls_in(run: impl FnOnce()) -> u64 {
    let before = CALLS.get();
    run();
    CALLS.get() - before
}

#[test]
fn the_allocator_is_counted() {
    assert_eq!(calls_in(|| drop(std::hint::black_box(Box::new(1)))), 2);
}

#[test]
fn nothing_allocates_from_the_first_cycle_on_whatever_readers_do() {
    const WORKERS: usize = 3;
    const CYCLES: usize = 12;
    let mut builder = Recorder::builder(WORKERS + 1);
    let mark = builder.phase(PhaseSpec::concurrent("mark").parallel());
    let (roots, steals) = (builder.part(mark, "roots"), builder.counter("steals"));
    let increment = builder.phase(PhaseSpec::pause("increment"));
    let recorder = builder.queue(2).spans_per_worker(2).build().unwrap();
    let (barrier, is_done) = (Barrier::new(WORKERS + 1), AtomicBool::new(false));

    let work = |index| {
        let calls = (0..CYCLES).map(|_| {
            barrier.wait();
            let calls = calls_in(|| {
                let mut worker = recorder.join(index).unwrap();
                worker.begin(roots).unwrap();
                for _ in 0..3 {
                    worker.scan(|burst| burst.add(steals, 1));
                    worker.wait_for_work(thread::yield_now);
                    worker.sync(|| ());
                }
            });
            barrier.wait();
            calls
        });
        calls.sum::<u64>()
    };
    let collect = |number| {
        let mut cycle = None;
        let mut calls = calls_in(|| {
            let cycle = cycle.insert(recorder.begin_cycle().unwrap());
            cycle.set_cause("test");
            cycle.begin(mark).unwrap();
            let slot = recorder.slot(WORKERS).unwrap();
            slot.attach(CpuGroup::GC_SERVICE).unwrap();
            slot.scan(|burst| slot.sync(|| burst.add_marked(1)));
        });
        barrier.wait();
        barrier.wait();
        calls += calls_in(|| {
            let mut cycle = cycle.unwrap();
            cycle.end(mark).unwrap();
            assert!(cycle.begin(mark).is_err());
            // More pauses than a record lists.
            for _ in 0..1100 {
                cycle.repeat(increment).unwrap();
                cycle.end(increment).unwrap();
            }
            if number % 4 != 3 {
                let record = cycle.finish().unwrap();
                write!(&mut [0; 2048][..], "{}", record.line()).unwrap();
                recorder.cpu().snapshot();
            }
        });
        calls
    };

    let calls = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                drop((
                    recorder.summary(),
                    recorder.cpu().snapshot(),
                    recorder.drain_queue().next(),
                ));
            }
        });
        let workers: [_; WORKERS] = std::array::from_fn(|index| scope.spawn(move || work(index)));
        let own: u64 = (0..CYCLES).map(collect).sum();
        is_done.store(true, Relaxed);
        (own, workers.map(|worker| worker.join().unwrap()))
    });
    assert_eq!(calls, (0, [0; WORKERS]));
    assert_eq!(recorder.summary().work().counter("steals"), Some(9 * 3 * 3));
}

#[test]
fn cycles_take_no_memory_however_many_there_are() {
    let recorder = Recorder::builder(1).cpu(CpuCounters::unmeasured()).build().unwrap();
    assert_eq!(
        calls_in(|| (0..70_000).for_each(|_| drop(recorder.begin_cycle().unwrap().finish()))),
        0
    );
    assert_eq!(recorder.summary().cycles(), 70_000);
}

#[test]
fn ten_thousand_short_lived_threads_share_one_entry() {
    let counters = CpuCounters::builder().max_threads(1).build().unwrap();
    for _ in 0..10_000 {
        let join = || calls_in(|| counters.join(CpuGroup::GC_SERVICE).unwrap());
        assert_eq!(thread::scope(|scope| scope.spawn(join).join().unwrap()), 0);
    }
}

#[test]
fn a_recorder_that_is_off_takes_little_memory_whatever_it_declares() {
    let mut builder = Recorder::builder(4096);
    (0..8).for_each(|name| _ = builder.phase(PhaseSpec::pause(name.to_string()).parallel()));
    builder.queue(4).spans_per_worker(256).enabled(false);
    let before = BYTES.get();
    let _recorder = builder.build().unwrap();
    assert!(BYTES.get().wrapping_sub(before) < 80 << 10);
}

/// The sizes in `docs/phases.md`.
#[cfg(target_pointer_width = "64")]
#[test]
fn memory_grows_as_documented() {
    let bytes =
        |workers, [serial, parallel]: [usize; 2], more: fn(&mut mark_stats::RecorderBuilder)| {
            let mut builder = Recorder::builder(workers);
            for index in 0..serial + parallel {
                let spec = PhaseSpec::pause(index.to_string());
                let _ = builder.phase(if index < parallel { spec.parallel() } else { spec });
            }
            more(&mut builder);
            let before = BYTES.get();
            let _recorder = builder.build().unwrap();
            BYTES.get().wrapping_sub(before)
        };
    let plain = |workers, phases| bytes(workers, phases, |_| ());
    let queued = |workers| bytes(workers, [0, 1], |it| _ = it.queue(100)) - plain(workers, [0, 1]);
    let spans = |more| bytes(1, [0, 1], more);

    let simplest = plain(1, [0, 0]);
    let phase = (plain(1, [11, 1]) - plain(1, [1, 1])) / 10;
    let two_kinds = bytes(1, [0, 0], |it| _ = [it.kind("young"), it.kind("old")]);
    let span =
        spans(|it| _ = it.spans_per_worker(2000)) - spans(|it| _ = it.spans_per_worker(1000));
    let sizes = [
        (simplest, 465 << 10),
        (phase, 121 << 10),
        (two_kinds - simplest - phase, 245 << 10),
        ((plain(101, [1, 0]) - plain(1, [1, 0])) / 100, 4608),
        ((plain(100, [0, 1]) - plain(100, [1, 0])) / 100, 3 << 10),
        (queued(1) / 100, 44 << 10),
        ((queued(101) - queued(1)) / 10_000, 600),
        (span / 1000, 250),
    ];
    for (found, documented) in sizes {
        assert!((documented * 4 / 5..=documented).contains(&found), "{sizes:?}");
    }
}
