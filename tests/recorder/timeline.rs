//! Where cycles, runs and spans are placed in time.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use mark_stats::{Clock, ManualClock, PhaseSpec, Recorder, Stamp, TickRate};

use crate::support::{Clocks, ms, ns, value};

const SECOND: u64 = 1_000_000_000;
const DAY: u64 = 86_400;

#[test]
fn each_cycle_has_the_calendars_time_and_a_step_in_either_clock_is_counted() {
    let clocks = Clocks::default();
    let at = |seconds| UNIX_EPOCH + Duration::from_secs(seconds);
    clocks.wall.set_calendar(at(1000));
    let recorder = clocks.recorder(1);
    let steps = [
        ("both move", 10, 1010, 0),
        ("the ticks jump by a day", DAY + 20, 1020, 1),
        ("the ticks stand still for an hour", DAY + 20, 4620, 2),
        ("the ticks jump back", 30, 4630, 3),
        ("the calendar is set back", 31, 4000, 4),
        ("the ticks' rate is a little out", 1031, 5005, 4),
    ];
    for (what, ticks, calendar, expected) in steps {
        clocks.at(ticks * SECOND);
        clocks.wall.set_calendar(at(calendar));
        let record = recorder.cycle().finish().unwrap();
        assert_eq!(
            (record.started_at(), record.clock_steps()),
            (Some(at(calendar)), expected),
            "{what}"
        );
        assert_eq!(value(&record.line().to_string(), "clock_steps").is_some(), expected > 0);
    }

    clocks.idle(1);
    clocks.wall.set_calendar(at(5005) - Duration::from_millis(1));
    assert_eq!(recorder.cycle().finish().unwrap().clock_steps(), 5, "the least step back reorders");
}

#[test]
fn the_systems_calendar_is_not_moved_by_a_counter_that_jumps_a_day() {
    struct Own(ManualClock);
    impl Clock for Own {
        fn now(&self) -> Stamp {
            self.0.now()
        }
        fn rate(&self) -> TickRate {
            self.0.rate()
        }
    }
    let clocks = Clocks::default();
    let own = Recorder::builder(1).clock(Own(clocks.wall.clone())).build().unwrap();
    let recorders = [own, clocks.recorder(1)];
    clocks.idle(DAY * SECOND);
    for recorder in recorders {
        let (before, record, after) =
            (SystemTime::now(), recorder.cycle().finish(), SystemTime::now());
        let record = record.unwrap();
        assert!((before..=after).contains(&record.started_at().unwrap()));
        assert_eq!(record.clock_steps(), 1);
    }
}

#[test]
fn the_longest_pauses_are_always_placed_and_every_length_is_kept() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let step = builder.phase(PhaseSpec::pause("step"));
    let recorder = builder.queue(1).build().unwrap();
    let mut cycle = recorder.cycle();
    for number in 1..=3000 {
        cycle.repeat(step).unwrap();
        clocks.idle(if number == 1501 { 50_000_000 } else { 500_000 });
        cycle.end(step).unwrap();
    }
    drop(cycle.finish().unwrap());

    let record = recorder.take_queued().remove(0);
    let pauses: Vec<_> = record.pauses().map(|(_, pause)| pause).collect();
    assert_eq!((pauses.len(), record.spans_lost()), (1024, 3000 - 1024));
    assert_eq!(
        [0, 1023].map(|at| [Some(pauses[at].start), Some(pauses[at].end)]),
        [[ns(0), ns(500_000)], [ms(750), ms(800)]]
    );
    assert!(pauses.is_sorted_by_key(|pause| pause.end));
    let of_length = |length| {
        record.pause_lengths().filter(|it| Some(it.0) == length).map(|it| it.1).sum::<u64>()
    };
    assert_eq!([ns(500_000), ms(50)].map(of_length), [2999, 1]);
}

#[test]
fn unlisted_pauses_of_very_many_lengths_keep_their_count_sum_and_extremes() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let step = builder.phase(PhaseSpec::pause("step"));
    let recorder = builder.max_listed_runs(0).build().unwrap();
    let mut lengths: Vec<_> = (0..3000).map(|n| (1001.0 * 1.005f64.powi(n)) as u64).collect();
    lengths.swap(0, 1500);
    let mut cycle = recorder.cycle();
    for &length in &lengths {
        cycle.repeat(step).unwrap();
        clocks.idle(length);
        cycle.end(step).unwrap();
    }
    drop(cycle.finish().unwrap());

    let summary = recorder.summary();
    let pauses = summary.kind("full").unwrap().pause_times();
    assert_eq!((pauses.count(), pauses.sum()), (3000, ns(lengths.iter().sum())));
    assert_eq!([pauses.min(), pauses.max()], [ns(1001), ns(lengths[2999])]);
    let p99 = pauses.percentile(99.0).unwrap().as_nanos() as f64;
    assert!((p99 / lengths[2969] as f64 - 1.0).abs() < 0.015, "{p99}");
}

#[test]
fn a_young_cycle_inside_an_old_one_leaves_it_its_slots_spans() {
    let clocks = Clocks::default();
    let recorder = clocks.builder(1).spans_per_worker(4).build().unwrap();
    let scan = |nanos| recorder.slot(0).unwrap().scan(|_| clocks.idle(nanos));
    let old = recorder.cycle();
    let youngs = [1, 10].map(|nanos| {
        scan(nanos);
        let young = recorder.cycle();
        (0..3).for_each(|_| scan(100 * nanos));
        young.finish().unwrap()
    });
    scan(2);
    let old = old.finish().unwrap();

    let found = [&old, &youngs[0], &youngs[1]].map(|record| {
        let lengths =
            record.spans().map(|span| (span.interval().end - span.interval().start).as_nanos());
        (lengths.collect::<Vec<_>>(), record.spans_lost())
    });
    // The second young cycle finds two of the ring's four places taken.
    assert_eq!(found, [(vec![1, 10, 2], 0), (vec![100; 3], 0), (vec![1000; 2], 1)]);
}
