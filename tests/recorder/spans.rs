//! Room for workers' spans.

use mark_stats::Activity;

use crate::parallel_pause;
use crate::support::{Clocks, ns};

#[test]
fn a_cycle_keeps_as_many_spans_as_all_its_workers_have_room_for() {
    let mut builder = Clocks::default().builder(3);
    let increment = parallel_pause(&mut builder, "increment");
    let recorder = builder.spans_per_worker(4).build().unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    for _ in 0..15 {
        cycle.repeat(increment).unwrap();
        recorder.join(2).unwrap().scan(|_| ());
        cycle.end(increment).unwrap();
    }
    let record = cycle.finish().unwrap();
    assert!(
        record.spans().map(|span| (span.worker(), span.activity())).eq([(2, Activity::Scan); 12])
    );
    assert_eq!(record.spans_lost(), 3);
}

#[test]
fn spans_from_outside_a_cycle_are_neither_kept_nor_lost() {
    let clocks = Clocks::default();
    let recorder = clocks.builder(2).spans_per_worker(2).build().unwrap();
    let work = |bursts| {
        for _ in 0..bursts {
            recorder.join(0).unwrap().scan(|_| clocks.idle(1));
            recorder.slot(1).unwrap().scan(|_| clocks.idle(1));
        }
    };
    let abandoned = recorder.begin_cycle().unwrap();
    work(3);
    drop(abandoned);
    let cycle = recorder.begin_cycle().unwrap();
    work(1);
    let record = cycle.finish().unwrap();
    assert_eq!((record.spans().count(), record.spans_lost()), (2, 0));
}

#[test]
fn a_short_burst_after_a_long_one_has_a_span_too() {
    let clocks = Clocks::default();
    let recorder = clocks.builder(1).spans_per_worker(4).build().unwrap();
    let cycle = recorder.begin_cycle().unwrap();
    let mut worker = recorder.join(0).unwrap();
    for nanos in [50, 5, 20] {
        worker.scan(|_| clocks.idle(nanos));
    }
    drop(worker);
    let record = cycle.finish().unwrap();
    assert!(record.spans().map(|span| Some(span.interval().end)).eq([50, 55, 75].map(ns)));
}

#[test]
fn a_span_too_long_to_store_does_not_wrap_to_a_short_one() {
    let clocks = Clocks::default();
    let recorder = clocks.builder(1).spans_per_worker(4).build().unwrap();
    let cycle = recorder.begin_cycle().unwrap();
    recorder.join(0).unwrap().scan(|_| clocks.at((1 << 62) + 5));
    clocks.at(100);
    let record = cycle.finish().unwrap();
    assert_eq!((record.spans().count(), record.spans_lost()), (0, 1));
}
