//! The calls that can't skip a collector's work, and a recorder that is off.

use std::sync::Barrier;
use std::thread;

use mark_stats::{Clock, CpuGroup, MarkStats, RecordError, Recorder, Share, Stamp, TickRate};

use crate::support::{Clocks, GATE, ns, value};
use crate::{on_a_thread, parallel_pause};

#[test]
fn a_worker_that_could_not_join_still_marks_and_meets_the_others_and_is_counted() {
    let recorder = Clocks::default().recorder(1);
    let barrier = Barrier::new(2);
    let mark = |index| {
        let mut worker = recorder.worker(index);
        let marked = worker.scan(|burst| {
            burst.add_marked(5);
            burst.stats().objects_marked()
        });
        worker.wait_for_work(|| ());
        worker.last_sync(|| barrier.wait());
        marked
    };
    let cycle = recorder.cycle();
    let marked = thread::scope(|scope| {
        let stranger = scope.spawn(|| mark(1));
        mark(0) + stranger.join().unwrap()
    });
    let record = cycle.finish().unwrap();
    assert_eq!((marked, record.work().objects_marked(), record.calls_refused()), (10, Some(5), 1));
    assert_eq!(value(&record.line().to_string(), "calls_refused"), Some("1"));
    assert!(record.to_string().contains("refused"), "{record}");
}

#[test]
fn a_cycle_that_could_not_begin_takes_every_call_and_says_why_at_its_finish() {
    let mut builder = Clocks::default().builder(1);
    let mark = parallel_pause(&mut builder, "mark");
    let recorder = builder.max_open_cycles(1).build().unwrap();
    let (first, mut second) = (recorder.cycle(), recorder.cycle());
    assert_eq!(second.begin(mark).and(second.end(mark)), Ok(()));
    assert_eq!((second.number(), second.finish().unwrap_err()), (0, RecordError::TooManyCycles));
    let first = first.finish().unwrap();
    assert_eq!((first.calls_refused(), first.cycles_abandoned(), first.pause_count()), (1, 0, 0));
}

#[test]
fn an_owner_that_passes_the_last_barrier_finds_the_workers_gone() {
    let clocks = Clocks::default();
    let recorder = clocks.recorder(2);
    let cycle = recorder.cycle();
    let mut other = recorder.worker(1);
    // The whole of the owner's part falls within the wait, which is the worst order.
    let record = recorder.worker(0).last_sync(|| {
        other.scan(|_| clocks.busy(40));
        other.last_sync(|| cycle.finish())
    });
    let record = record.unwrap();
    assert_eq!(record.work().sync_stall_count(), GATE.then_some(2));
    assert_eq!(record.split().unwrap().get(Share::Barrier), ns(40).filter(|_| GATE));
}

#[test]
fn the_index_of_a_forgotten_worker_is_free_again_once_its_thread_has_ended() {
    let recorder = Clocks::default().recorder(1);
    let cycle = recorder.cycle();
    let forget = || {
        let mut worker = recorder.join(0).unwrap();
        worker.scan(|burst| burst.add_marked(100));
        std::mem::forget(worker);
    };
    on_a_thread(forget).unwrap();
    assert!(matches!(recorder.join(0), Err(RecordError::WorkerInUse { .. })));
    assert!(matches!(cycle.finish(), Err(RecordError::StillWorking { index: 0, .. })));

    let cycle = recorder.cycle();
    recorder.join(0).unwrap().scan(|burst| burst.add_marked(5));
    assert_eq!(cycle.finish().unwrap().work().objects_marked(), Some(5));
}

#[test]
fn a_worker_that_overstays_on_a_living_thread_keeps_its_index() {
    let recorder = Clocks::default().recorder(1);
    let cycle = recorder.cycle();
    let _worker = recorder.join(0).unwrap();
    drop(cycle);
    let _next = recorder.cycle();
    let error = on_a_thread(|| recorder.join(0).err()).unwrap();
    assert!(matches!(error, Some(RecordError::WorkerInUse { .. })));
}

#[test]
fn a_bounded_drain_takes_what_was_queued_in_order() {
    let recorder = Clocks::default().builder(1).queue(3).build().unwrap();
    let numbers_after = |cycles| {
        (0..cycles).for_each(|_| drop(recorder.cycle().finish()));
        recorder.take_queued().iter().map(|record| record.number()).collect::<Vec<_>>()
    };
    assert_eq!([2, 0, 5].map(numbers_after), [vec![1, 2], vec![], vec![3, 4, 5]]);
    assert_eq!(recorder.records_lost(), 2);
}

#[test]
fn a_kind_and_heap_sizes_can_be_set_once_the_cycle_has_begun() {
    let mut builder = Clocks::default().builder(1);
    let (_, young) = (builder.kind("old"), builder.young_kind("young"));
    let (recorder, foreign) = (builder.build().unwrap(), Recorder::builder(1).kind("old"));
    let mut cycle = recorder.cycle();
    assert_eq!(
        [young, foreign].map(|kind| cycle.set_kind(kind)),
        [Ok(()), Err(RecordError::ForeignHandle)]
    );
    cycle.set_heap_before(9);
    cycle.set_heap_after(4);
    cycle.set_heap_capacity(16);
    let record = cycle.finish().unwrap();
    assert_eq!(
        [record.heap_before(), record.heap_after(), record.heap_capacity()],
        [9, 4, 16].map(Some)
    );
    assert_eq!((record.kind(), recorder.summary().kind("young").unwrap().cycles()), ("young", 1));
    assert_eq!(recorder.cycle().finish().unwrap().heap_before(), None);
}

fn scanned(objects: u64) -> MarkStats {
    let mut counts = MarkStats::new();
    counts.add_scanned(objects, 10 * objects);
    counts
}

#[test]
fn begin_and_end_calls_count_each_moment_once() {
    let clocks = Clocks::default();
    let recorder = clocks.recorder(1);
    let (cycle, mut worker) = (recorder.cycle(), recorder.worker(0));
    worker.begin_scan();
    clocks.busy(1);
    worker.begin_wait_for_work();
    clocks.busy(2);
    worker.end_wait();
    worker.sync(|| clocks.busy(4));
    clocks.busy(8);
    worker.end_scan(&scanned(3));
    clocks.busy(16);
    worker.begin_sync();
    worker.scan(|_| clocks.busy(32));
    clocks.busy(64);
    drop(worker);

    let record = cycle.finish().unwrap();
    let work = record.work();
    let expected = if GATE { [ns(41), ns(2), ns(68)] } else { [ns(47), None, None] };
    assert_eq!([work.scan_time(), work.work_stall_time(), work.sync_stall_time()], expected);
    assert_eq!((work.bytes_scanned(), work.sync_stall_count()), (Some(30), GATE.then_some(2)));
    assert_eq!(record.calls_refused(), 0);
}

#[test]
fn an_end_with_no_beginning_is_counted_and_loses_no_object() {
    let recorder = Clocks::default().recorder(1);
    let (cycle, mut worker) = (recorder.cycle(), recorder.worker(0));
    worker.end_scan(&scanned(3));
    (0..3).for_each(|_| worker.begin_scan());
    drop(worker);
    let record = cycle.finish().unwrap();
    assert_eq!((record.work().objects_scanned(), record.calls_refused()), (Some(3), 2));
}

#[test]
fn another_recorders_counter_is_refused_wherever_it_is_added_to() {
    let mut builder = Clocks::default().builder(1);
    let (_own, foreign) = (builder.counter("own"), Recorder::builder(1).counter("foreign"));
    let recorder = builder.build().unwrap();
    let (mut cycle, mut worker) = (recorder.cycle(), recorder.worker(0));
    worker.scan(|burst| burst.add(foreign, 1));
    worker.add(foreign, 1);
    recorder.slot(0).unwrap().add(foreign, 1);
    cycle.add(foreign, 1);
    drop(worker);
    let record = cycle.finish().unwrap();
    assert_eq!((record.work().counter("own"), record.calls_refused()), (Some(0), 4));
}

#[test]
fn a_recorder_that_is_off_runs_everything_and_reads_no_clock() {
    struct Forbidden;
    impl Clock for Forbidden {
        fn now(&self) -> Stamp {
            panic!("the clock was read")
        }
        fn rate(&self) -> TickRate {
            panic!("the clock was asked its rate")
        }
    }
    let mut builder = Recorder::builder(100);
    let mark = parallel_pause(&mut builder, "mark");
    let (roots, steals) = (builder.part(mark, "roots"), builder.counter("steals"));
    let recorder = builder.clock(Forbidden).queue(8).enabled(false).build().unwrap();

    recorder.cpu().join(CpuGroup::GC_SERVICE).unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.begin(mark).unwrap();
    let (mut worker, slot) = (recorder.join(99).unwrap(), recorder.slot(99).unwrap());
    slot.attach(CpuGroup::GC_PARALLEL_WORKERS).unwrap();
    worker.begin(roots).unwrap();
    worker.scan(|burst| burst.add(steals, 1));
    let results =
        [worker.scan(|_| 1), worker.sync(|| 2), slot.scan(|_| 3), slot.wait_for_work(|| 4)];
    assert_eq!((results, worker.last_sync(|| 5)), ([1, 2, 3, 4], 5));
    cycle.end(mark).unwrap();

    let record = cycle.finish().unwrap();
    assert_eq!((record.number(), record.wall(), record.work().counter("steals")), (0, None, None));
    assert_eq!(record.to_string(), "The recorder is off, so nothing was measured.");
    assert_eq!((record.clock_errors(), record.verdict().headline()), (0, "The recorder is off"));
    assert_eq!((recorder.is_enabled(), recorder.workers(), recorder.uptime()), (false, 100, None));
    assert_eq!((recorder.summary().cycles(), recorder.take_queued().len()), (0, 0));
    assert_eq!((recorder.cpu().snapshot().gc_total(), recorder.calls_refused()), (None, 0));
    assert!(recorder.slot(100).is_err());
    assert!(Recorder::builder(0).enabled(false).build().is_err());
}
