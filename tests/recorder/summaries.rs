//! Statistics over many cycles, and the queue of records.

use std::thread;

use mark_stats::{PhaseSpec, Recorder};

use crate::run;
use crate::support::{Clocks, ns, value};

/// A recorder whose one phase took each of `times` in turn, or didn't run.
fn after(times: &[Option<u64>]) -> Recorder {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let phase = builder.phase(PhaseSpec::pause("sweep"));
    let recorder = builder.build().unwrap();
    for time in times {
        let mut cycle = recorder.begin_cycle().unwrap();
        time.iter().for_each(|&nanos| run(&clocks, &mut cycle, phase, nanos));
        cycle.finish().unwrap();
    }
    recorder
}

#[test]
fn a_phase_that_did_not_run_is_no_sample_and_a_real_zero_is_one() {
    let summary = after(&[Some(8), None, Some(0)]).summary();
    let times = summary.kind("full").unwrap().phase("sweep").unwrap().times();
    assert_eq!(
        (summary.cycles(), times.count(), [times.min(), times.mean(), times.max()]),
        (3, 2, [0, 4, 8].map(ns))
    );
}

#[test]
fn a_phase_with_no_samples_has_no_numbers() {
    let summary = after(&[None]).summary();
    let times = summary.kind("full").unwrap().phase("sweep").unwrap().times();
    assert_eq!(
        (
            times.count(),
            [times.sum(), times.min(), times.mean(), times.max(), times.percentile(50.0)]
        ),
        (0, [None; 5])
    );
    assert_eq!(summary.lines().to_string().lines().last(), Some("phase=sweep count=0 kind=full"));
    let table = summary.to_string();
    let row = table.lines().find(|line| line.starts_with("sweep")).unwrap();
    assert!(row.split_whitespace().eq(["sweep", "0", "-", "-", "-", "-", "-"]));
}

#[test]
fn a_fresh_window_holds_nothing_of_the_last() {
    let recorder = after(&[Some(600)]);
    assert_eq!(recorder.take_summary().kind("full").unwrap().pause_times().sum(), ns(600));
    let summary = recorder.summary();
    assert_eq!(
        (summary.cycles(), summary.kind("full").unwrap().phase("sweep").unwrap().times().count()),
        (0, 0)
    );
    assert_eq!(summary.to_string(), "0 cycles finished, 0 abandoned");
}

#[test]
fn readers_see_whole_cycles_and_each_falls_in_one_window() {
    const CYCLES: u64 = 2000;
    let clocks = Clocks::default();
    let recorder = clocks.recorder(1);
    let whole_cycles = |summary: mark_stats::Summary| {
        let (cycles, kind) = (summary.cycles(), summary.kind("full").unwrap());
        assert_eq!(summary.work().objects_marked().unwrap_or(0), 3 * cycles);
        assert_eq!((kind.wall_times().count(), kind.pause_times().count()), (cycles, cycles));
        assert_eq!(kind.limits().map(|(_, named)| named).sum::<u64>(), cycles);
        assert_eq!(kind.gc_cpu().unwrap_or_default().as_nanos(), u128::from(5 * cycles));
        cycles
    };
    let taken = thread::scope(|scope| {
        let collector = scope.spawn(|| {
            for _ in 0..CYCLES {
                let cycle = recorder.begin_cycle().unwrap();
                recorder.join(0).unwrap().scan(|burst| {
                    burst.add_marked(3);
                    clocks.busy(5);
                });
                cycle.finish().unwrap();
            }
        });
        let mut taken = 0;
        while !collector.is_finished() {
            let seen = whole_cycles(recorder.summary());
            let window = whole_cycles(recorder.take_summary());
            assert!(window >= seen);
            taken += window;
        }
        taken
    });
    assert_eq!(taken + whole_cycles(recorder.summary()), CYCLES);
}

#[test]
fn a_full_queue_turns_records_away_and_says_so() {
    let recorder = Clocks::default().builder(1).queue(2).spans_per_worker(1).build().unwrap();
    let collect = || {
        let mut cycle = recorder.begin_cycle().unwrap();
        cycle.set_cause("test");
        let mut worker = recorder.join(0).unwrap();
        (0..3).for_each(|_| worker.scan(|burst| burst.add_marked(cycle.number())));
        drop(worker);
        cycle.finish().unwrap().to_record()
    };
    let records = [(); 5].map(|()| collect());
    assert!(recorder.drain_queue().eq(records[..2].iter().cloned()));

    let sixth = collect();
    assert!(recorder.drain_queue().eq([sixth.clone()]));
    assert_eq!((sixth.records_lost(), sixth.spans().count(), sixth.spans_lost()), (3, 1, 2));
    let summary = recorder.summary();
    assert_eq!((summary.cycles(), summary.records_lost()), (6, 3));
    for lines in [sixth.line().to_string(), summary.lines().to_string()] {
        assert_eq!(value(lines.lines().next().unwrap(), "records_lost"), Some("3"));
    }
    assert!(
        sixth
            .to_string()
            .contains("warning: 2 spans lost from the timeline, 3 records lost to a full queue")
    );
    assert!(summary.to_string().contains("3 records lost to a full queue"));
}

#[test]
fn with_no_queue_nothing_is_kept_or_lost() {
    let recorder = after(&[Some(1), Some(2)]);
    assert_eq!((recorder.drain_queue().count(), recorder.summary().records_lost()), (0, 0));
}

#[test]
fn a_record_says_how_many_cycles_have_been_abandoned() {
    let recorder = Clocks::default().builder(1).queue(4).build().unwrap();
    for abandoned in [0, 2, 1] {
        (0..abandoned).for_each(|_| drop(recorder.begin_cycle()));
        recorder.begin_cycle().unwrap().finish().unwrap();
        recorder.take_summary();
    }
    let records: Vec<_> = recorder.drain_queue().collect();
    assert!(records[2].to_string().contains("warning: 3 cycles abandoned so far\n"));
    let lines: Vec<_> = records.iter().map(|record| record.line().to_string()).collect();
    let shown: Vec<_> = lines.iter().map(|line| value(line, "cycles_abandoned")).collect();
    assert_eq!(shown, [None, Some("2"), Some("3")]);
}
