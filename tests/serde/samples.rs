//! Files that releases wrote, which every later release must open. Never regenerate them.

use mark_stats::{
    Activity, CpuGroup, CycleRecord, Limit, MarkStats, Reason, Share, Summary, Ticks,
};
use serde_json::{from_str, to_string_pretty};

use crate::scenario;
use crate::support::{GATE, ns};

/// Each pair was written with `parallel-stats` off, and on.
pub const MARK_STATS: [&str; 2] = [
    include_str!("../data/v1-mark-stats-gate-off.json"),
    include_str!("../data/v1-mark-stats-gate-on.json"),
];
pub const RECORDS: [&str; 2] = [
    include_str!("../data/v1-record-gate-off.json"),
    include_str!("../data/v1-record-gate-on.json"),
];
pub const SUMMARIES: [&str; 2] = [
    include_str!("../data/v1-summary-gate-off.json"),
    include_str!("../data/v1-summary-gate-on.json"),
];

/// Each file, with whether it was written with the gate on.
fn both(files: [&str; 2]) -> impl Iterator<Item = (&str, bool)> {
    files.into_iter().zip([false, true])
}

#[test]
fn mark_stats_from_either_build_open_in_this_one() {
    for (file, had_gate) in both(MARK_STATS) {
        let stats: MarkStats = from_str(file).unwrap();
        assert_eq!([stats.objects_marked(), stats.objects_scanned()], [1, 2]);
        assert_eq!([stats.bytes_scanned(), stats.objects_card_clean()], [3, 4]);
        assert_eq!([stats.bytes_card_clean(), stats.scan_time().raw()], [5, 6]);
        assert_eq!([stats.gc_count(), stats.start_time().raw()], [9, 10]);
        assert_eq!(stats.end_time().raw(), u64::MAX);

        let gated = |value| GATE.then_some(if had_gate { value } else { 0 });
        assert_eq!(stats.split_arrays_processed(), gated(7));
        assert_eq!(stats.sync_stall_count(), gated(1));
        assert_eq!(stats.sync_stall_time().map(Ticks::raw), gated(8));
        assert_eq!([file.contains("stall"), file.contains("split")], [had_gate; 2]);
    }
}

#[test]
fn a_record_from_either_build_keeps_all_its_figures_in_this_one() {
    for (file, had_gate) in both(RECORDS) {
        let record: CycleRecord = from_str(file).unwrap();
        assert_eq!((record.number(), record.kind(), record.is_young()), (1, "old", false));
        assert_eq!(record.cause(), Some("allocation failure"));
        assert_eq!([record.start(), record.wall()], [100, 1000].map(ns));
        let started = record.started_at().unwrap().duration_since(std::time::UNIX_EPOCH);
        assert_eq!(started.ok(), ns(1_700_000_000_000_000_600));
        assert_eq!((record.pause_count(), record.pause_time()), (1, ns(750)));
        assert_eq!(record.cpu().group(CpuGroup::GC_PARALLEL_WORKERS), ns(600));
        assert_eq!(record.cpu().group(CpuGroup::GC_CONC_MARK), None);
        assert_eq!([record.cpu().user(), record.cpu().system()], [600, 0].map(ns));

        let phases: Vec<_> = record.phases().map(|phase| (phase.path(), phase.time())).collect();
        let paths = ["pause", "pause/mark", "pause/mark/roots", "sweep"];
        assert_eq!(phases, paths.into_iter().zip([750, 700, 400, 250].map(ns)).collect::<Vec<_>>());

        let [worker] = &record.workers().collect::<Vec<_>>()[..] else { panic!("{record}") };
        assert_eq!((worker.index(), worker.start(), worker.time()), (2, ns(60), ns(670)));
        let work = worker.work();
        assert_eq!([work.objects_marked(), work.objects_scanned()], [11, 12].map(Some));
        assert_eq!([work.bytes_scanned(), work.counter("steals")], [480, 5].map(Some));
        assert_eq!([work.objects_card_clean(), work.bytes_card_clean()], [2, 64].map(Some));
        assert_eq!([work.scan_time(), work.cpu_time()], [400, 600].map(ns));

        let gated = |value| had_gate.then_some(value);
        assert_eq!(work.split_arrays_processed(), gated(3));
        assert_eq!(work.work_stall_time(), gated(200).and_then(ns));
        assert_eq!(work.sync_stall_time(), gated(70).and_then(ns));
        let share = |share| worker.split().unwrap().get(share);
        assert_eq!(share(Share::LateStart), ns(10));
        assert_eq!(share(Share::OutOfWorkBlocked), gated(70).and_then(ns));
        assert_eq!(share(Share::BarrierBlocked), gated(0).and_then(ns));
        assert_eq!(record.limit(), if had_gate { Limit::OutOfWork } else { Limit::Unknown });

        let spans = record.spans().map(|span| (span.activity(), span.interval().end.as_nanos()));
        let all = [(Activity::Scan, 460), (Activity::OutOfWork, 660), (Activity::Barrier, 730)];
        assert_eq!(spans.collect::<Vec<_>>(), all[..if had_gate { 3 } else { 1 }]);
    }
}

#[test]
fn a_summary_from_either_build_keeps_all_its_figures_in_this_one() {
    for (file, had_gate) in both(SUMMARIES) {
        let summary: Summary = from_str(file).unwrap();
        assert_eq!((summary.cycles(), summary.abandoned()), (2, 1));
        assert_eq!(summary.kind("young").unwrap().wall_times().min(), None);

        let old = summary.kind("old").unwrap();
        let wall = old.wall_times();
        assert_eq!(
            [wall.min(), wall.mean(), wall.max(), wall.sum()],
            [1000, 2000, 3000, 4000].map(ns)
        );
        // The bucket of 1000 reaches to 1003.
        assert_eq!(wall.percentile(50.0), ns(1003));
        assert_eq!([old.pause_times().max(), old.gc_cpu()], [750, 600].map(ns));

        let mark = old.phase("pause/mark").unwrap();
        assert_eq!((mark.times().count(), mark.times().sum()), (1, ns(700)));
        assert_eq!(mark.work().counter("steals"), Some(5));
        assert_eq!(mark.work().sync_stall_time(), ns(70).filter(|_| had_gate));
        let named: Vec<_> = mark.limits().filter(|&(_, cycles)| cycles > 0).collect();
        assert_eq!(named, [(if had_gate { Limit::OutOfWork } else { Limit::Unknown }, 1)]);
    }
}

#[test]
fn this_build_writes_the_sample_of_mark_stats_letter_for_letter() {
    let stats = to_string_pretty(&scenario::mark_stats()).unwrap();
    assert!(stats.lines().eq(MARK_STATS[usize::from(GATE)].lines()), "{stats}");
}

/// The bytes depend on the order of fields and variants, which JSON would let change unnoticed.
#[test]
fn the_binary_samples_hold_the_same_as_the_json_ones() {
    let record = postcard::from_bytes(include_bytes!("../data/v1-record-gate-on.postcard"));
    assert_eq!(record, Ok(from_str::<CycleRecord>(RECORDS[1]).unwrap()));
    let summary = postcard::from_bytes(include_bytes!("../data/v1-summary-gate-on.postcard"));
    assert_eq!(summary, Ok(from_str::<Summary>(SUMMARIES[1]).unwrap()));
    let stats = postcard::from_bytes(include_bytes!("../data/v1-mark-stats-gate-on.postcard"));
    assert_eq!(stats, Ok(from_str::<MarkStats>(MARK_STATS[1]).unwrap()));
}

/// Loads a sample of version 2, which must be the same in both formats.
macro_rules! version_2 {
    ($name:literal as $type:ty) => {{
        let loaded: $type = from_str(include_str!(concat!("../data/v2-", $name, ".json"))).unwrap();
        let bytes = include_bytes!(concat!("../data/v2-", $name, ".postcard"));
        assert_eq!(postcard::from_bytes::<$type>(bytes).as_ref(), Ok(&loaded));
        loaded
    }};
}

#[test]
fn records_of_version_2_keep_their_figures_and_their_verdicts() {
    let record = version_2!("record" as CycleRecord);
    assert_eq!([record.wall(), record.pause_time(), record.serial_time()], [1000, 750, 50].map(ns));
    assert_eq!((record.work().bytes_scanned(), record.spans().count()), (Some(480), 3));
    assert_eq!((record.limit(), record.reason()), (Limit::OutOfWork, None));

    let record: CycleRecord = from_str(include_str!("../data/v2-throttled-record.json")).unwrap();
    assert_eq!((record.cpus(), record.throttled()), (Some(2), Some(true)));
    assert_eq!(record.work().queued_time(), ns(8_000_000));
    assert_eq!((record.limit(), record.reason()), (Limit::OffCpu, Some(Reason::Throttled)));
}

#[test]
fn summaries_of_version_2_keep_their_figures_worst_cycles_and_scaling() {
    let summary = version_2!("summary" as Summary);
    assert_eq!((summary.cycles(), summary.abandoned()), (2, 1));
    let lines = summary.lines().to_string();
    for pair in [" worst_gc=1", " gc_cpu_share=1.0000", " limit.out_of_work=1", " sum_ns=4000"] {
        assert!(lines.contains(pair), "no{pair} in {lines}");
    }

    let summary = version_2!("scaled-summary" as Summary);
    let scaling = summary.kind("full").unwrap().scaling().unwrap();
    let rows: Vec<_> = scaling.rows().map(|row| (row.workers(), row.speedup())).collect();
    assert_eq!(rows, [(1, 1.0), (2, 1.5)]);
}

#[test]
fn records_and_summaries_that_were_stored_without_prices_get_them_from_their_figures() {
    use mark_stats::Loss;

    let record: CycleRecord = from_str(include_str!("../data/v2-throttled-record.json")).unwrap();
    assert_eq!(record.prices()[0].loss(), Loss::Workers(Limit::OffCpu, Some(Reason::Throttled)));

    // Of 750 ns of pause, 50 lay outside the parallel phase.
    for file in [SUMMARIES[1], include_str!("../data/v2-summary.json")] {
        let summary: Summary = from_str(file).unwrap();
        let prices = summary.prices();
        let serial =
            prices.iter().find(|price| price.loss() == Loss::SerialPhase("pause")).unwrap();
        assert_eq!([serial.least(), serial.most()].map(Some), [0, 33].map(ns));
        assert!(summary.findings().iter().any(|finding| finding.name() == "serial_phase"));
    }
    // Its three workers share 200 ns of waiting for work.
    let summary: Summary = from_str(SUMMARIES[1]).unwrap();
    assert_eq!(Some(summary.prices()[0].likely()), ns(66));
}

#[test]
fn a_summary_of_version_2_is_priced_from_its_scaling_table() {
    let file = include_str!("../data/v2-scaled-summary.json");
    let mut json: serde_json::Value = from_str(file).unwrap();
    for row in json["scaling"].as_array_mut().unwrap() {
        row["uses_ns"]["queued"] = 6_000_000.into();
    }
    let summary: Summary = serde_json::from_value(json).unwrap();
    // The row for two workers gives half of its time queued, and that for one gives nothing.
    let queued = mark_stats::Loss::Workers(Limit::OffCpu, Some(Reason::Queued));
    let price = summary.prices().into_iter().find(|price| price.loss() == queued).unwrap();
    assert_eq!([price.least(), price.likely()].map(Some), [0, 3_000_000].map(ns));
}

#[test]
fn a_record_of_version_1_with_a_clock_error_has_no_limit() {
    let mut json: serde_json::Value = from_str(RECORDS[1]).unwrap();
    let mut dropped_run = json.clone();
    json["phases"][1]["workers"][0]["work"]["figures"]["clock_errors"] = 1.into();
    dropped_run["phases"][1]["runs"] = 2.into();
    dropped_run["phases"][1]["dropped_runs"] = 1.into();
    for json in [json, dropped_run] {
        let record: CycleRecord = serde_json::from_value(json).unwrap();
        assert_eq!(
            [record.limit(), record.phase("pause/mark").unwrap().limit()],
            [Limit::Unknown; 2]
        );
    }
}

pub const RUN: &str = include_str!("../data/v3-run.jsonl");

#[test]
fn a_packed_line_holds_all_that_its_record_of_version_2_does() {
    let record: CycleRecord = from_str(RUN.lines().nth(1).unwrap()).unwrap();
    assert_eq!(record, from_str(include_str!("../data/v3-run-first-record-as-v2.json")).unwrap());
    assert_eq!((record.pause_time(), record.reason()), (ns(24_201_196), Some(Reason::Queued)));
    let work = record.phase("concurrent_mark").unwrap().work();
    assert_eq!([work.objects_marked(), work.counter("steals")], [50_386 + 48_955, 69].map(Some));
}

#[test]
fn a_line_of_brief_cycles_gives_each_its_record() {
    let line: serde_json::Value = from_str(include_str!("../data/v3-brief-line.json")).unwrap();
    let cycles: mark_stats::BriefCycles = from_str(&line["brief"].to_string()).unwrap();
    let [first, second] = <[CycleRecord; 2]>::try_from(cycles.into_records()).unwrap();
    assert_eq!([first.number(), second.number()], [1560, 1561]);
    assert!(second.is_estimated() && second.verdict().is_inferred());
    assert_eq!(
        (second.kind(), second.cause(), second.cpus()),
        ("full", Some("allocation"), Some(2))
    );
    assert_eq!([second.pause_time(), second.recorder_time()], [56_986, 9528].map(ns));
    assert_eq!([second.heap_after(), second.allocated_bytes()], [4096, 130_528].map(Some));
    assert_eq!([second.cpu().gc_total(), second.cpu().user()], [50_857, 51_057].map(ns));
    let mark = second.phase("pause/mark").unwrap();
    assert_eq!([mark.time(), mark.work().estimated_cpu_time()], [28_116, 26_985].map(ns));
}

#[test]
fn an_old_summary_prices_waits_only_in_the_pauses_of_several_workers() {
    let waits = |change: fn(&mut serde_json::Value)| {
        let mut json: serde_json::Value = from_str(SUMMARIES[1]).unwrap();
        change(&mut json["recorder"]);
        let summary: Summary = serde_json::from_value(json).unwrap();
        let is_wait =
            |it: &&mark_stats::Price<'_>| matches!(it.loss(), mark_stats::Loss::Workers(..));
        summary.prices().iter().filter(is_wait).count()
    };
    assert_eq!(waits(|_| ()), 2);
    assert_eq!(waits(|recorder| recorder["workers"] = 1.into()), 0);
    let concurrent = |recorder: &mut serde_json::Value| {
        (0..3).for_each(|phase| recorder["phases"][phase]["mode"] = "concurrent".into());
    };
    assert_eq!(waits(concurrent), 0);
}

#[test]
fn an_old_summary_shows_a_loss_of_speed_only_if_its_counts_may_have_alternated() {
    let has_table = |cycles: u64| {
        let file = include_str!("../data/v2-scaled-summary.json");
        let mut json: serde_json::Value = from_str(file).unwrap();
        for (row, nanos) in json["scaling"].as_array_mut().unwrap().iter_mut().zip([30, 80]) {
            row["cycles"] = cycles.into();
            row["total_ns"] = (cycles * nanos).into();
            row["uses_ns"]["slow_scan"] = (cycles * nanos).into();
        }
        let summary: Summary = serde_json::from_value(json).unwrap();
        summary.kinds().any(|kind| kind.scaling().is_some())
    };
    assert_eq!([1, 2].map(has_table), [false, true]);
}
