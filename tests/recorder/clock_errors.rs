//! Clocks that run backward, jump and wrap.

use std::time::Duration;

use mark_stats::{
    CpuCounters, CycleRecord, Limit, ManualClock, PhaseSpec, Recorder, TickRate, Ticks,
};

use crate::parallel_pause;
use crate::support::{Clocks, ns, value};

/// Runs a cycle of 5000 in which each worker times its intervals, once through handles and once
/// through slots.
fn cycles_with(intervals: &[&[(u64, u64)]]) -> [CycleRecord; 2] {
    [true, false].map(|through_handles| {
        let clocks = Clocks::default();
        let recorder = clocks.recorder(intervals.len());
        let cycle = recorder.begin_cycle().unwrap();
        for (index, own) in intervals.iter().enumerate() {
            clocks.at(0);
            let mut worker = through_handles.then(|| recorder.join(index).unwrap());
            for &(start, end) in *own {
                clocks.at(start);
                match &mut worker {
                    Some(worker) => worker.scan(|_| clocks.at(end)),
                    None => recorder.slot(index).unwrap().scan(|_| clocks.at(end)),
                }
            }
        }
        clocks.at(5000);
        cycle.finish().unwrap().to_record()
    })
}

fn scan_times(record: &CycleRecord) -> Vec<Option<Duration>> {
    record.workers().map(|worker| worker.work().scan_time()).collect()
}

#[test]
fn a_backward_interval_is_dropped_and_shown() {
    for record in cycles_with(&[&[(100, 400)], &[(1000, 400)]]) {
        assert_eq!(scan_times(&record), [ns(300), None]);
        assert_eq!(
            (record.work().scan_time(), record.clock_errors(), record.limit()),
            (ns(300), 1, Limit::Unknown)
        );
        assert!(record.to_string().contains("warning: 1 clock error\n"));
        assert!(record.to_string().contains("The clock jumped"));
        assert_eq!(value(&record.line().to_string(), "clock_errors"), Some("1"));
    }
}

#[test]
fn an_interval_that_outlasts_its_cycle_is_dropped() {
    let records = cycles_with(&[&[(0, 5000)], &[(0, 5001)], &[(0, 3_000_000)]]);
    // A slot doesn't join, so it has no time in the phase.
    for (record, maximum) in records.iter().zip([ns(5000), None]) {
        assert_eq!(scan_times(record), [ns(5000), None, None]);
        assert!(record.to_string().contains("warning: 2 clock errors\n"));
        assert_eq!(record.phase("mark").unwrap().worker_times().max(), maximum);
    }
}

#[test]
fn a_skew_of_one_tick_is_an_error_and_a_length_of_zero_is_not() {
    for record in cycles_with(&[&[(701, 700)], &[(700, 700)]]) {
        assert_eq!((scan_times(&record), record.clock_errors()), (vec![None, ns(0)], 1));
    }
}

#[test]
fn a_bad_interval_costs_a_worker_none_of_its_good_ones() {
    for bad in [(50, 40), (50, 9000)] {
        for record in cycles_with(&[&[(0, 30), (30, 40), bad, (60, 65)]]) {
            assert_eq!((scan_times(&record), record.clock_errors()), (vec![ns(45)], 1));
        }
    }
}

#[test]
fn intervals_that_together_outlast_the_cycle_are_all_dropped() {
    for too_long in [[(0, 3000), (0, 2001)], [(0, 5000), (0, 1)]] {
        for record in cycles_with(&[&too_long, &[(0, 3000), (3000, 5000)]]) {
            assert_eq!((scan_times(&record), record.clock_errors()), (vec![None, ns(5000)], 1));
        }
    }
}

#[test]
fn one_cycle_leaks_nothing_into_the_next() {
    let clocks = Clocks::default();
    let recorder = clocks.recorder(2);
    let cycle = recorder.begin_cycle().unwrap();
    recorder.join(0).unwrap().scan(|_| clocks.at(10));
    recorder.join(1).unwrap().scan(|_| clocks.at(30));
    recorder.join(0).unwrap().scan(|_| clocks.at(29));
    clocks.at(40);
    assert_eq!(cycle.finish().unwrap().clock_errors(), 1);

    let cycle = recorder.begin_cycle().unwrap();
    recorder.join(0).unwrap().scan(|_| clocks.idle(7));
    let record = cycle.finish().unwrap();
    assert_eq!(
        (scan_times(&record), record.work().scan_time(), record.clock_errors()),
        (vec![ns(7)], ns(7), 0)
    );
    assert_eq!(recorder.summary().kind("full").unwrap().clock_errors(), 1);
    assert!(recorder.summary().to_string().contains("warning: 1 clock error"));
}

#[test]
fn a_cycle_across_the_wrap_keeps_its_times() {
    let clocks = Clocks::default();
    clocks.at(u64::MAX - 30);
    let recorder = clocks.recorder(1);
    clocks.idle(20);
    let cycle = recorder.begin_cycle().unwrap();
    recorder.join(0).unwrap().scan(|_| clocks.idle(25));
    let record = cycle.finish().unwrap();
    assert_eq!(
        (record.start(), record.wall(), record.work().scan_time()),
        (ns(20), ns(25), ns(25))
    );
    assert_eq!(record.clock_errors(), 0);
}

#[test]
fn a_cycle_that_runs_backward_keeps_its_counts_and_no_time() {
    let clocks = Clocks::default();
    let recorder = clocks.recorder(1);
    clocks.at(1000);
    let cycle = recorder.begin_cycle().unwrap();
    recorder.join(0).unwrap().scan(|burst| {
        burst.add_marked(4);
        clocks.idle(10);
    });
    clocks.at(900);
    let record = cycle.finish().unwrap();
    assert_eq!(
        (record.wall(), record.pause_time(), record.longest_pause(), record.work().scan_time()),
        (None, None, None, None)
    );
    assert_eq!((record.work().objects_marked(), record.clock_errors()), (Some(4), 1));
    assert_eq!(value(&record.line().to_string(), "wall_ns"), None);
    let summary = recorder.summary();
    assert_eq!((summary.cycles(), summary.kind("full").unwrap().wall_times().count()), (1, 0));
}

#[test]
fn a_phase_that_outlasts_its_cycle_loses_its_times_and_keeps_its_counts() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let sound = builder.phase(PhaseSpec::pause("sound"));
    let mark = parallel_pause(&mut builder, "mark");
    let part = builder.part(mark, "part");
    let recorder = builder.spans_per_worker(4).build().unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    crate::run(&clocks, &mut cycle, sound, 20);
    cycle.begin(mark).unwrap();
    let mut worker = recorder.join(0).unwrap();
    worker.begin(part).unwrap();
    worker.scan(|burst| {
        burst.add_marked(4);
        clocks.at(9000);
    });
    drop(worker);
    cycle.end(mark).unwrap();
    clocks.at(100);
    let record = cycle.finish().unwrap();

    let time = |path| record.phase(path).unwrap().time();
    assert_eq!(
        [time("sound"), time("mark"), time("mark/part"), record.work().scan_time()],
        [ns(20), None, None, None]
    );
    assert_eq!((record.work().objects_marked(), record.clock_errors()), (Some(4), 1));
    assert_eq!((record.pauses().count(), record.spans().count(), record.spans_lost()), (1, 0, 1));
    assert_eq!(recorder.summary().kind("full").unwrap().pause_times().max(), ns(20));
}

#[test]
fn ticks_are_converted_at_the_clocks_own_rate() {
    let clock = ManualClock::with_rate(TickRate::from_hz(4).unwrap());
    let recorder =
        Recorder::builder(1).clock(clock.clone()).cpu(CpuCounters::unmeasured()).build().unwrap();
    let cycle = recorder.begin_cycle().unwrap();
    recorder.join(0).unwrap().scan(|_| clock.advance(Ticks::from_raw(6)));
    let record = cycle.finish().unwrap();
    assert_eq!((record.tick_rate().hz(), record.work().scan_time()), (4, ns(1_500_000_000)));
    assert_eq!(recorder.summary().kind("full").unwrap().wall_times().sum(), ns(1_500_000_000));
}

#[test]
fn the_default_clock_runs_at_the_rate_of_the_systems() {
    let recorder = Recorder::new(1).unwrap();
    let (outer, calendar) = (std::time::Instant::now(), std::time::SystemTime::now());
    let cycle = recorder.begin_cycle().unwrap();
    let inner = std::time::Instant::now();
    while inner.elapsed() < Duration::from_millis(5) {}
    let at_least = inner.elapsed();
    let record = cycle.finish().unwrap();
    // The cycle lies between the two spans however the thread is scheduled.
    let wall = record.wall().unwrap();
    assert!(at_least.mul_f64(0.98) <= wall && wall <= outer.elapsed().mul_f64(1.02), "{wall:?}");
    let hour = Duration::from_secs(3600);
    assert!((calendar - hour..calendar + hour).contains(&record.started_at().unwrap()));
}

#[test]
fn a_cycle_that_begins_before_its_recorder_has_no_start() {
    let clocks = Clocks::default();
    clocks.at(1000);
    let recorder = clocks.recorder(1);
    clocks.at(999);
    let record = recorder.begin_cycle().unwrap().finish().unwrap();
    assert_eq!((record.start(), record.wall()), (None, ns(0)));
    assert!(record.started_at().is_some(), "the calendar still has one");
}

#[test]
fn good_intervals_that_fill_the_cycle_exactly_survive_a_bad_one() {
    for record in cycles_with(&[&[(0, 9000), (0, 5000)]]) {
        assert_eq!((scan_times(&record), record.clock_errors()), (vec![ns(5000)], 1));
    }
}

#[test]
fn a_phase_that_outlasts_its_cycle_costs_later_phases_nothing() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let [bad, good] = ["bad", "good"].map(|name| builder.phase(PhaseSpec::pause(name)));
    let mut cycle = builder.build().unwrap().begin_cycle().unwrap();
    crate::run(&clocks, &mut cycle, bad, 9000);
    clocks.at(10);
    crate::run(&clocks, &mut cycle, good, 20);
    let record = cycle.finish().unwrap();
    assert!(record.phases().map(|phase| phase.time()).eq([None, ns(20)]));
    assert_eq!(record.time_outside_phases(), None);
}

#[test]
fn a_short_phase_that_ends_after_its_cycle_loses_only_its_own_time_and_spans() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let phases = ["sound", "late"].map(|name| parallel_pause(&mut builder, name));
    let recorder = builder.spans_per_worker(4).build().unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    for (phase, start) in phases.into_iter().zip([0, 9000]) {
        clocks.at(start);
        cycle.begin(phase).unwrap();
        recorder.join(0).unwrap().scan(|_| clocks.idle(20));
        cycle.end(phase).unwrap();
    }
    clocks.at(100);
    let record = cycle.finish().unwrap();
    assert!(record.phases().map(|phase| phase.time()).eq([ns(20), None]));
    assert_eq!((record.spans().count(), record.spans_lost()), (1, 1));
}

#[test]
fn runs_that_together_outlast_the_cycle_are_all_dropped() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let [_, increment] = ["unused", "increment"].map(|name| builder.phase(PhaseSpec::pause(name)));
    let mut cycle = builder.build().unwrap().begin_cycle().unwrap();
    for _ in 0..2 {
        clocks.at(0);
        cycle.repeat(increment).unwrap();
        clocks.at(60);
        cycle.end(increment).unwrap();
    }
    let record = cycle.finish().unwrap();
    assert_eq!((record.pause_time(), record.clock_errors()), (None, 2));
}

#[test]
fn a_dropped_bursts_bytes_do_not_raise_the_scan_rate() {
    for jump_to in [0, 1 << 40] {
        let clocks = Clocks::default();
        clocks.at(1000);
        let recorder = clocks.recorder(2);
        let cycle = recorder.begin_cycle().unwrap();
        let scan = |worker: &mut mark_stats::Worker<'_>, bytes, until| {
            worker.scan(|burst| {
                burst.add_scanned(1, bytes);
                clocks.at(until);
            });
        };
        let mut jumpy = recorder.join(0).unwrap();
        scan(&mut jumpy, 1_000_000, jump_to);
        clocks.at(1000);
        scan(&mut jumpy, 10, 1010);
        drop(jumpy);
        scan(&mut recorder.join(1).unwrap(), 40, 1030);

        let record = cycle.finish().unwrap();
        assert_eq!((record.clock_errors(), record.work().scan_time()), (1, ns(30)));
        assert_eq!(record.worker(0).unwrap().work().scan_rate(), None);
        assert_eq!(record.work().scan_rate(), Some(2e9));
    }
}

#[cfg(feature = "parallel-stats")]
#[test]
fn a_clock_error_in_one_phase_voids_its_limit_and_the_cycles_but_not_another_phases() {
    // How far the clock steps back in a burst of the first phase, and in its second run.
    for (in_a_burst, in_a_run) in [(0, 0), (1, 0), (0, 1)] {
        let clocks = Clocks::default();
        let mut builder = clocks.builder(1);
        let [first, second] = ["first", "second"].map(|name| parallel_pause(&mut builder, name));
        let recorder = builder.build().unwrap();
        let mut cycle = recorder.begin_cycle().unwrap();
        for (phase, back) in [(first, in_a_burst), (second, 0)] {
            cycle.begin(phase).unwrap();
            let mut worker = recorder.join(0).unwrap();
            worker.scan(|_| clocks.busy(100));
            worker.scan(|_| clocks.idle(u64::wrapping_neg(back)));
            worker.sync(|| clocks.busy(5));
            drop(worker);
            cycle.end(phase).unwrap();
        }
        cycle.repeat(first).unwrap();
        clocks.idle(u64::wrapping_neg(in_a_run));
        cycle.end(first).unwrap();
        clocks.idle(10);

        let record = cycle.finish().unwrap();
        let errors = in_a_burst + in_a_run;
        let limit = if errors == 0 { Limit::None } else { Limit::Unknown };
        assert_eq!((record.clock_errors(), record.limit()), (errors, limit));
        assert!(record.phases().map(|phase| phase.limit()).eq([limit, Limit::None]));
    }
}

#[test]
fn a_part_that_outlasts_its_phase_is_one_error() {
    for (phase_ends_at, mark_time) in [(1100, ns(100)), (900, None)] {
        let clocks = Clocks::default();
        let mut builder = clocks.builder(1);
        let mark = parallel_pause(&mut builder, "mark");
        let part = builder.part(mark, "part");
        let recorder = builder.build().unwrap();
        let mut cycle = recorder.begin_cycle().unwrap();
        clocks.at(1000);
        cycle.begin(mark).unwrap();
        let mut worker = recorder.join(0).unwrap();
        worker.begin(part).unwrap();
        clocks.at(9000);
        worker.end(part).unwrap();
        clocks.at(1050);
        drop(worker);
        clocks.at(phase_ends_at);
        cycle.end(mark).unwrap();
        clocks.at(2000);

        let record = cycle.finish().unwrap();
        assert!(record.phases().map(|phase| phase.time()).eq([mark_time, None]));
        assert_eq!(record.clock_errors(), 1);
    }
}

#[test]
fn bursts_too_brief_for_the_clock_have_no_scan_rate() {
    let recorder = Clocks::default().recorder(1);
    let cycle = recorder.begin_cycle().unwrap();
    recorder.join(0).unwrap().scan(|burst| burst.add_scanned(1, 16));
    let record = cycle.finish().unwrap();
    assert_eq!((record.work().scan_time(), record.work().scan_rate()), (ns(0), None));
}

#[test]
fn a_worker_that_joined_before_its_phase_began_has_an_error_and_no_scan_rate() {
    let clocks = Clocks::default();
    let recorder = clocks.recorder(1);
    clocks.at(1000);
    let cycle = recorder.begin_cycle().unwrap();
    clocks.at(0);
    let mut worker = recorder.join(0).unwrap();
    clocks.at(1000);
    worker.scan(|burst| {
        burst.add_scanned(1, 16);
        clocks.idle(10);
    });
    drop(worker);
    let record = cycle.finish().unwrap();
    let work = record.work();
    assert_eq!((record.clock_errors(), work.scan_time(), work.scan_rate()), (1, ns(10), None));
}
