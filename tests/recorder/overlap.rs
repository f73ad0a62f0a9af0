//! A young cycle inside an old one.

use mark_stats::{CpuGroup, PhaseSpec, RecordError, Recorder};

use crate::support::{Clocks, ns};
use crate::{on_a_thread, parallel_pause};

#[test]
fn a_young_cycle_inside_an_old_one_keeps_its_figures_apart() {
    for through_handles in [true, false] {
        let clocks = Clocks::default();
        let mut builder = clocks.builder(1);
        let (old_kind, young_kind) = (builder.kind("old"), builder.young_kind("young"));
        let mark = parallel_pause(&mut builder, "mark");
        let recorder = builder.build().unwrap();
        let work = |objects, nanos| {
            let scan = |burst: &mut mark_stats::Burst<'_>| {
                burst.add_marked(objects);
                clocks.busy(nanos);
            };
            if through_handles {
                recorder.join(0).unwrap().scan(scan)
            } else {
                recorder.slot(0).unwrap().scan(scan)
            }
        };
        recorder.cpu().join(CpuGroup::GC_PARALLEL_WORKERS).unwrap();

        let mut old = recorder.begin_cycle_of(old_kind).unwrap();
        old.begin(mark).unwrap();
        work(1, 200);
        let mut young = recorder.begin_cycle_of(young_kind).unwrap();
        young.begin(mark).unwrap();
        work(10, 60);
        young.end(mark).unwrap();
        clocks.at(300);
        let young = young.finish().unwrap();
        work(100, 400);
        old.end(mark).unwrap();
        clocks.at(1000);
        let old = old.finish().unwrap();

        let expected = [
            (&old, "old", false, 101, [1000, 700, 600, 600]),
            (&young, "young", true, 10, [100, 60, 60, 60]),
        ];
        for (record, kind, is_young, marked, times) in expected {
            assert_eq!(
                (record.kind(), record.is_young(), record.work().objects_marked()),
                (kind, is_young, Some(marked))
            );
            let found = [
                record.wall(),
                record.phase("mark").unwrap().time(),
                record.work().scan_time(),
                record.cpu().gc_total(),
            ];
            assert_eq!((found, record.clock_errors()), (times.map(ns), 0));
            let summary = recorder.summary();
            let kind = summary.kind(kind).unwrap();
            assert_eq!(
                (kind.cycles(), kind.phase("mark").unwrap().times().sum()),
                (1, ns(times[1]))
            );
        }
    }
}

#[test]
fn cycles_side_by_side_keep_their_workers_and_concurrent_cpu_time() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let concurrent = builder.phase(PhaseSpec::concurrent("old_mark").parallel());
    let pause = parallel_pause(&mut builder, "young_mark");
    let recorder = builder.build().unwrap();
    let work = |recorder: &Recorder, phase, nanos| {
        recorder.join_phase(0, phase).unwrap().scan(|_| clocks.busy(nanos))
    };

    let mut old = recorder.begin_cycle().unwrap();
    old.begin(concurrent).unwrap();
    let mut young = recorder.begin_cycle().unwrap();
    young.begin(pause).unwrap();
    on_a_thread(|| work(&recorder, concurrent, 500)).unwrap();
    work(&recorder, pause, 30);
    // The older one ends first.
    old.end(concurrent).unwrap();
    let old = old.finish().unwrap();
    young.end(pause).unwrap();
    let young = young.finish().unwrap();

    assert_eq!([old.work().scan_time(), old.cpu().gc_total()], [ns(500); 2]);
    assert_eq!([young.work().scan_time(), young.cpu().gc_total()], [ns(30); 2]);
}

#[test]
fn an_abandoned_young_cycle_leaves_nothing_in_the_old_one() {
    let clocks = Clocks::default();
    let recorder = clocks.recorder(1);
    let slot = recorder.slot(0).unwrap();
    slot.attach(CpuGroup::GC_PARALLEL_WORKERS).unwrap();
    let work = |objects| {
        slot.add_marked(objects);
        clocks.busy(objects);
    };
    let old = recorder.begin_cycle().unwrap();
    work(1);
    let young = recorder.begin_cycle().unwrap();
    work(10);
    drop(young);
    work(100);
    let old = old.finish().unwrap();
    assert_eq!(
        (old.work().objects_marked(), old.work().cpu_time(), old.cpu().gc_total()),
        (Some(101), ns(101), ns(101))
    );
}

#[test]
fn a_slot_that_is_in_an_old_scan_stays_with_the_old_cycle() {
    for ends_inside in [true, false] {
        let clocks = Clocks::default();
        let recorder = clocks.recorder(2);
        let [old_slot, young_slot] = [0, 1].map(|index| recorder.slot(index).unwrap());
        let old = recorder.begin_cycle().unwrap();
        let (open, finished) = old_slot.scan(|burst| {
            burst.add_marked(100);
            clocks.idle(50);
            let young = recorder.begin_cycle().unwrap();
            young_slot.add_marked(1);
            clocks.idle(5);
            if ends_inside { (Some(young), None) } else { (None, Some(young.finish().unwrap())) }
        });
        let young = finished.unwrap_or_else(|| open.unwrap().finish().unwrap());
        young_slot.add_marked(10);
        let old = old.finish().unwrap();
        assert_eq!(
            [&old, &young].map(|record| record.work().objects_marked()),
            [Some(110), Some(1)]
        );
        assert_eq!(
            (old.work().scan_time(), old.clock_errors(), young.clock_errors()),
            (ns(55), 0, 0)
        );
    }
}

#[test]
fn a_scan_that_outlives_an_abandoned_young_cycle_is_not_taken_for_the_old_ones() {
    let recorder = Clocks::default().recorder(1);
    let slot = recorder.slot(0).unwrap();
    let old = recorder.begin_cycle().unwrap();
    let young = recorder.begin_cycle().unwrap();
    slot.scan(|burst| {
        burst.add_marked(100);
        drop(young);
    });
    assert!(matches!(old.finish(), Err(RecordError::StillWorking { index: 0, .. })));

    let next = recorder.begin_cycle().unwrap();
    slot.add_marked(5);
    assert_eq!(next.finish().unwrap().work().objects_marked(), Some(5));
}

#[test]
fn a_newer_cycle_does_not_take_the_cpu_time_of_an_older_ones_workers() {
    let clocks = Clocks::default();
    let recorder = clocks.recorder(1);
    let old = recorder.begin_cycle().unwrap();
    let mut worker = recorder.join(0).unwrap();
    clocks.busy(1);
    let young = recorder.begin_cycle().unwrap();
    worker.scan(|_| clocks.busy(50));
    on_a_thread(|| recorder.join(0).unwrap().scan(|_| clocks.busy(7))).unwrap();
    let young = young.finish().unwrap();
    clocks.busy(100);
    drop(worker);
    assert_eq!([old.finish().unwrap().cpu().gc_total(), young.cpu().gc_total()], [ns(151), ns(7)]);
}

#[test]
fn other_threads_time_goes_to_the_newest_cycle_but_for_concurrent_marking() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let mark = builder.phase(PhaseSpec::concurrent("mark"));
    let recorder = builder.build().unwrap();
    let mut old = recorder.begin_cycle().unwrap();
    old.begin(mark).unwrap();
    let young = recorder.begin_cycle().unwrap();
    for (group, nanos) in [(CpuGroup::GC_CONC_MARK, 100), (CpuGroup::GC_SERVICE, 3)] {
        let _loan = recorder.cpu().lend(group).unwrap();
        clocks.busy(nanos);
    }
    let young = young.finish().unwrap();
    old.end(mark).unwrap();
    assert_eq!([old.finish().unwrap().cpu().gc_total(), young.cpu().gc_total()], [ns(100), ns(3)]);
}
