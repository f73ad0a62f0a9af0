//! Timelines, as a JSON parser sees them.

#[path = "../support/cycles.rs"]
mod cycles;
mod output;
mod overlaps;
#[path = "../support/mod.rs"]
mod support;
mod timeline;

use serde_json::json;

use cycles::{MS, ODD_NAMES};
use support::GATE;
use timeline::{Timeline, nanos, written};

#[test]
fn a_timeline_with_no_cycles_is_valid() {
    assert_eq!(Timeline::of(&[]).events("X").count(), 0);
}

#[test]
fn serial_cycles_and_their_phases_share_one_track() {
    let timeline = Timeline::of(&cycles::serial());
    assert_eq!(timeline.track_names(), ["cycles"]);
    assert_eq!(
        timeline.track("cycles"),
        json!([
            ["full", 1000 * MS, 10_000_007],
            ["stop", 1001 * MS, 8 * MS],
            ["stop/sweep", 1002 * MS, 3 * MS],
            ["full", 2000 * MS, 10_000_007],
            ["stop", 2001 * MS, 8 * MS],
            ["stop/sweep", 2002 * MS, 3 * MS],
        ])
    );
    let cpu = json!({"user": 7.000_003, "system": 1.000_001});
    assert_eq!(
        timeline.counter("process cpu ms"),
        json!([[1_010_000_007, cpu], [2_010_000_007, cpu]])
    );
}

#[test]
fn a_span_is_drawn_a_nanosecond_short_for_each_level() {
    let timeline = Timeline::of(&cycles::serial()[..1]);
    let lengths: Vec<_> = timeline.events("X").map(|span| nanos(&span["dur"])).collect();
    assert_eq!(lengths, [10_000_006, 8 * MS - 2, 3 * MS - 3]);
}

#[test]
fn each_worker_of_a_parallel_cycle_has_a_track() {
    let timeline = Timeline::of(&cycles::parallel());
    assert_eq!(timeline.track_names(), ["cycles", "worker 0", "worker 2"]);
    let spans = [
        json!(["scan", 1_002_500_000, 8 * MS]),
        json!(["out_of_work", 1_010_500_000, MS]),
        json!(["barrier", 1_011_500_000, MS / 2]),
    ];
    assert_eq!(timeline.track("worker 2"), json!(spans[..if GATE { 3 } else { 1 }]));
    assert_eq!(
        timeline.counter("group cpu ms"),
        json!([[1012 * MS, {"gc_parallel_workers": 11.0}]])
    );
    assert_eq!(timeline.cycles()[0]["phase.mark/stacks_ns"], MS);
}

#[test]
fn a_young_cycle_and_the_concurrent_one_around_it_have_their_own_tracks() {
    let timeline = Timeline::of(&cycles::concurrent());
    assert_eq!(timeline.track_names(), ["cycles", "cycles #2", "worker 0", "worker 0 #2"]);
    assert_eq!(
        timeline.track("cycles"),
        json!([["young", 1004 * MS, 2 * MS], ["copy", 1004 * MS, 2 * MS]])
    );
    assert_eq!(
        timeline.track("cycles #2"),
        json!([
            ["old", 1000 * MS, 14 * MS],
            ["mark", 1000 * MS, 14 * MS],
            ["mark/trace", 1000 * MS, 10 * MS],
            ["mark/preclean", 1010 * MS, MS],
            ["mark/remark", 1011 * MS, 3 * MS],
            ["mark/remark/weak", 1012 * MS, 2 * MS],
        ])
    );
    assert_eq!(timeline.track("worker 0"), json!([["scan", 1004 * MS, 2 * MS]]));
    assert_eq!(timeline.track("worker 0 #2"), json!([["scan", 1000 * MS, 10 * MS]]));
}

#[test]
fn a_cycle_has_every_figure_of_its_line() {
    let all = [cycles::serial(), cycles::parallel(), cycles::concurrent(), cycles::lossy()];
    for record in all.concat() {
        let line = record.line().to_string();
        let timeline = Timeline::of(&[record]);
        for (key, value) in line.split(' ').map(|pair| pair.split_once('=').unwrap()) {
            let value = value.parse::<u64>().map_or(
                json!(percent_encoding::percent_decode_str(value).decode_utf8_lossy()),
                Into::into,
            );
            assert_eq!(timeline.cycles()[0][key], value, "{key}");
        }
    }
}

#[test]
fn a_phase_that_never_ran_is_not_mentioned() {
    let json = String::from_utf8(written(&cycles::serial())).unwrap();
    // An infinity or NaN would be written as null.
    assert!(!json.contains("unused") && !json.contains("null"));
}

#[test]
fn what_was_not_measured_is_absent_and_a_measured_zero_is_zero() {
    let timeline = Timeline::of(&cycles::without_cpu_clocks());
    assert_eq!(timeline.cycles()[0]["objects_marked"], 3);
    for key in ["gc_cpu_ns", "user_ns", "cpu.gc_parallel_workers_ns", "scan_ns", "bytes_scanned"] {
        assert_eq!(timeline.cycles()[0].get(key), None, "{key}");
    }
    assert_eq!(timeline.counter("group cpu ms"), json!([]));
    assert_eq!(timeline.counter("process cpu ms"), json!([]));

    let timeline = Timeline::of(&cycles::without_cpu_use());
    assert_eq!(timeline.cycles()[0]["gc_cpu_ns"], 0);
    assert_eq!(timeline.counter("group cpu ms"), json!([[MS, {"gc_parallel_workers": 0.0}]]));
}

#[test]
fn a_cycle_whose_clock_ran_backward_is_an_instant_with_an_error() {
    let timeline = Timeline::of(&cycles::backward());
    assert_eq!((timeline.events("X").count(), timeline.events("i").count()), (0, 1));
    assert_eq!(timeline.cycles()[0]["clock_errors"], 1);
    assert_eq!(timeline.cycles()[0].get("wall_ns"), None);
}

#[test]
fn lost_spans_and_records_are_shown() {
    let timeline = Timeline::of(&cycles::lossy());
    assert_eq!(timeline.track("cycles")[0], json!(["full (spans lost: 3)", 0, 5 * MS]));
    assert_eq!(
        timeline.counter("lost"),
        json!([
            [5 * MS, {"spans": 3, "records": 0, "cycles": 0}],
            [20 * MS, {"spans": 3, "records": 2, "cycles": 0}]
        ])
    );
}

#[test]
fn abandoned_cycles_are_shown() {
    let recorder = support::Clocks::default().recorder(1);
    drop(recorder.begin_cycle());
    let timeline = Timeline::of(&[cycles::finish(recorder.begin_cycle().unwrap())]);
    assert_eq!(timeline.counter("lost")[0][1]["cycles"], 1);
}

#[test]
fn odd_and_similar_names_read_back_unchanged() {
    let timeline = Timeline::of(&cycles::oddly_named());
    let length = |name: &str| {
        let mut phases = timeline.events("X").filter(|span| span["cat"] == "pause");
        phases.find(|span| span["name"] == name).unwrap()["args"]["wall_ns"].clone()
    };
    let (cycle, groups) = (timeline.cycles()[0], &timeline.counter("group cpu ms")[0][1]);
    for (name, n) in ODD_NAMES.into_iter().zip(1..) {
        assert_eq!(length(name), n);
        assert_eq!(cycle[format!("counter.{name}")], n);
        if n <= 10 {
            assert_eq!(cycle[format!("cpu.{name}_ns")], n);
            assert_eq!(groups[name], f64::from(n) / 1e6);
        }
    }
    assert_eq!([length("young/scan"), length("old/scan")], [10, 30]);
    assert_eq!([&cycle["kind"], &cycle["cause"]], ["a\"b\\c", "x\ntotal=0"]);
}

/// Each cycle's start in milliseconds, and whether its name tells of a step.
fn placed(readings: &[(i64, i64)]) -> Vec<(u64, bool)> {
    let timeline = Timeline::of(&cycles::at_times(readings));
    assert_eq!(timeline.track_names(), ["cycles"]);
    let cycles = timeline.events("X").filter(|span| span["cat"] == "cycle");
    cycles.map(|it| (nanos(&it["ts"]) / MS, it["name"] == "full (after a clock step)")).collect()
}

#[test]
fn cycles_follow_the_calendar_when_the_ticks_jump_go_back_or_stand_still() {
    let (ahead, behind, still) = ((86_402, 2), (-50, 3), (-50, 3603));
    assert_eq!(
        placed(&[(1, 1), ahead, behind, still, (-49, 3604)]),
        [(1000, false), (2000, true), (3000, true), (3_603_000, true), (3_604_000, false)]
    );
}

#[test]
fn cycles_keep_their_order_when_the_calendar_goes_back_or_stands_still() {
    assert_eq!(
        placed(&[(1, 1), (2, -3600), (3, -3599), (13, -3599), (14, -3598)]),
        [(1000, false), (2000, true), (3000, false), (13_000, true), (14_000, false)]
    );
}

#[test]
fn an_old_cycle_stays_around_a_young_one_that_began_after_a_step() {
    let clocks = support::Clocks::default();
    clocks.wall.set_calendar(cycles::noon());
    let recorder = clocks.recorder(1);
    let cycle_at = |seconds: u64, calendar| {
        clocks.at(seconds * 1000 * MS);
        clocks.wall.set_calendar(cycles::noon() + std::time::Duration::from_secs(calendar));
        recorder.cycle()
    };
    let first = cycles::finish(cycle_at(100, 100));
    let old = cycle_at(101, 101);
    let young = cycles::finish(cycle_at(102, 2));
    clocks.idle(MS);
    let timeline = Timeline::of(&[first, young, cycles::finish(old)]);
    let cycles = timeline.events("X").filter(|span| span["cat"] == "cycle");
    let starts: Vec<_> = cycles.map(|span| nanos(&span["ts"]) / MS).collect();
    assert_eq!(starts, [100_000, 102_000, 101_000]);
}

#[test]
fn heap_sizes_are_sampled_before_and_after_each_cycle() {
    assert_eq!(
        Timeline::of(&cycles::with_heap_sizes()).counter("heap bytes"),
        json!([
            [1000 * MS, {"used": 3 << 20}],
            [1005 * MS, {"used": 1 << 20, "capacity": 4 << 20}],
            [2005 * MS, {"used": 2 << 20}],
        ])
    );
}
