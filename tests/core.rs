//! `MarkStats` and ticks, which need no `std`.

use std::time::Duration;

use mark_stats::{MarkStats, Stamp, TickRate, Ticks};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

const GATE: bool = cfg!(feature = "parallel-stats");

fn at(raw: u64) -> Stamp {
    Stamp::from_raw(raw)
}

/// A record whose twelve fields all differ.
fn filled() -> MarkStats {
    let mut stats = MarkStats::new();
    stats.add_marked(1);
    stats.add_scanned(2, 3);
    stats.add_card_clean(4, 5);
    stats.add_scan_time(at(10), at(16));
    stats.add_split_arrays(7);
    (0..8).for_each(|_| stats.add_sync_stall(at(0), at(9)));
    stats.set_gc_count(10);
    stats.set_start_time(at(11));
    stats.set_end_time(at(12));
    stats
}

/// Each getter by name.
fn fields(stats: &MarkStats) -> [(&'static str, Option<u64>); 12] {
    [
        ("objects_marked", Some(stats.objects_marked())),
        ("objects_scanned", Some(stats.objects_scanned())),
        ("bytes_scanned", Some(stats.bytes_scanned())),
        ("objects_card_clean", Some(stats.objects_card_clean())),
        ("bytes_card_clean", Some(stats.bytes_card_clean())),
        ("scan_time", Some(stats.scan_time().raw())),
        ("split_arrays_processed", stats.split_arrays_processed()),
        ("sync_stall_count", stats.sync_stall_count()),
        ("sync_stall_time", stats.sync_stall_time().map(Ticks::raw)),
        ("gc_count", Some(stats.gc_count())),
        ("start_time", Some(stats.start_time().raw())),
        ("end_time", Some(stats.end_time().raw())),
    ]
}

fn is_gated(field: &str) -> bool {
    field.starts_with("sync") || field.starts_with("split")
}

#[track_caller]
fn assert_fields(stats: &MarkStats, expected: [u64; 12]) {
    for ((name, found), expected) in fields(stats).into_iter().zip(expected) {
        assert_eq!(found, (GATE || !is_gated(name)).then_some(expected), "{name}");
    }
}

#[test]
fn each_call_writes_its_own_field() {
    assert_fields(&filled(), [1, 2, 3, 4, 5, 6, 7, 8, 72, 10, 11, 12]);
    assert_fields(&const { MarkStats::new() }, [0; 12]);
    assert_eq!(MarkStats::default(), MarkStats::new());
}

#[test]
fn clear_zeroes_every_sum_and_keeps_the_gc_count_and_both_stamps() {
    let mut stats = filled();
    stats.clear();
    stats.add_marked(3);
    assert_fields(&stats, [3, 0, 0, 0, 0, 0, 0, 0, 0, 10, 11, 12]);
}

#[test]
fn merge_adds_every_sum_and_keeps_the_gc_count_and_both_stamps() {
    let mut stats = filled();
    stats.merge(&filled());
    assert_fields(&stats, [2, 4, 6, 8, 10, 12, 14, 16, 144, 10, 11, 12]);
}

#[test]
fn merging_and_clearing_neither_lose_nor_repeat_work() {
    let (mut thread, mut cycle) = (MarkStats::new(), MarkStats::new());
    let totals = [40, 2, 0].map(|marked| {
        thread.add_marked(marked);
        cycle.merge(&thread);
        assert_eq!(thread.objects_marked(), marked);
        thread.clear();
        cycle.objects_marked()
    });
    assert_eq!(totals, [40, 42, 42]);
}

#[test]
fn a_backward_scan_wraps_and_the_next_wraps_back() {
    let mut stats = MarkStats::new();
    stats.add_scan_time(at(1000), at(400));
    assert_eq!(stats.scan_time().raw(), u64::MAX - 599);
    stats.add_scan_time(at(0), at(1000));
    assert_eq!(stats.scan_time().raw(), 400);
}

#[test]
fn the_scan_rate_counts_card_bytes_and_needs_scan_time() {
    let rate = TickRate::from_hz(3).unwrap();
    assert_eq!(filled().scan_rate(rate), Some(4.0)); // 3 + 5 bytes in 2 seconds
    assert_eq!(MarkStats::new().scan_rate(rate), None);
}

#[test]
fn the_counters_are_walked_and_shown_by_name() {
    let always = "objects_marked=1 objects_scanned=2 bytes_scanned=3 objects_card_clean=4 bytes_card_clean=5 scan_ticks=6";
    let gated = " split_arrays_processed=7 sync_stall_count=8 sync_stall_ticks=72";
    assert_eq!(filled().to_string(), always.to_owned() + if GATE { gated } else { "" });
    assert!(format!("{:?}", filled()).contains("scan_ticks: 6, "));
}

#[test]
fn ticks_convert_exactly_at_the_extremes() {
    let convert = |ticks, hz| TickRate::from_hz(hz).unwrap().to_duration(Ticks::from_raw(ticks));
    assert_eq!(convert(u64::MAX, 1), Duration::from_secs(u64::MAX));
    assert_eq!(convert(u64::MAX, u64::MAX), Duration::from_secs(1));
    assert_eq!(convert(u64::MAX - 1, u64::MAX), Duration::from_nanos(999_999_999));
    assert_eq!(TickRate::from_hz(0), None);
}

#[test]
fn sums_of_ticks_wrap() {
    let mut sum: Ticks = [u64::MAX, 3].map(Ticks::from_raw).into_iter().sum();
    sum += Ticks::from_raw(5);
    assert_eq!(sum.raw(), 7);
}

fn record(values: [u64; 8]) -> MarkStats {
    let [marked, scanned, bytes, cards, card_bytes, splits, scan, stall] = values;
    let mut stats = MarkStats::new();
    stats.add_marked(marked);
    stats.add_scanned(scanned, bytes);
    stats.add_card_clean(cards, card_bytes);
    stats.add_split_arrays(splits);
    stats.add_scan_time(at(0), at(scan));
    stats.add_sync_stall(at(0), at(stall));
    stats
}

fn records() -> impl Strategy<Value = MarkStats> {
    any::<[u64; 8]>().prop_map(record)
}

fn merged(a: &MarkStats, b: &MarkStats) -> MarkStats {
    let mut sum = a.clone();
    sum.merge(b);
    sum
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn merge_is_commutative_and_associative(a in records(), b in records(), c in records()) {
        prop_assert_eq!(merged(&a, &b), merged(&b, &a));
        prop_assert_eq!(merged(&merged(&a, &b), &c), merged(&a, &merged(&b, &c)));
    }

    #[test]
    fn any_split_of_the_work_merges_to_the_same_totals(work in prop::collection::vec((records(), 0..5usize), 0..30)) {
        let mut workers = [const { MarkStats::new() }; 5];
        for (piece, worker) in &work {
            workers[*worker].merge(piece);
        }
        let bytes = work.iter().fold(0u64, |sum, (piece, _)| sum.wrapping_add(piece.bytes_scanned()));
        let total: MarkStats = workers.iter().sum();
        prop_assert_eq!(total.bytes_scanned(), bytes);
        prop_assert_eq!(total, work.into_iter().map(|(piece, _)| piece).sum::<MarkStats>());
    }

    #[test]
    fn an_interval_keeps_its_length_across_the_wrap(before_wrap in 0..1000u64, length: u64) {
        let start = u64::MAX - before_wrap;
        let mut stats = MarkStats::new();
        stats.add_scan_time(at(start), at(start.wrapping_add(length)));
        stats.add_sync_stall(at(start), at(start.wrapping_add(length)));
        prop_assert_eq!(stats.scan_time().raw(), length);
        prop_assert_eq!(stats.sync_stall_time().map(Ticks::raw), GATE.then_some(length));
    }

    #[test]
    fn ticks_convert_as_wide_arithmetic_does(ticks: u64, hz in 1..=u64::MAX, shift in 0..64u32) {
        let hz = (hz >> shift).max(1);
        let nanos = TickRate::from_hz(hz).unwrap().to_duration(Ticks::from_raw(ticks)).as_nanos();
        prop_assert_eq!(nanos, u128::from(ticks) * 1_000_000_000 / u128::from(hz));
    }
}

fn apply(op: &Value, records: &mut [MarkStats]) {
    let number = |key: &str| op[key].as_u64().unwrap();
    let source = op.get("from").map(|_| records[number("from") as usize].clone());
    let stats = &mut records[number("on") as usize];
    match (op["op"].as_str().unwrap(), op["field"].as_str().unwrap_or("")) {
        ("add", "objects_marked") => stats.add_marked(number("value")),
        ("add", "objects_scanned") => stats.add_scanned(number("value"), 0),
        ("add", "bytes_scanned") => stats.add_scanned(0, number("value")),
        ("add", "objects_card_clean") => stats.add_card_clean(number("value"), 0),
        ("add", "bytes_card_clean") => stats.add_card_clean(0, number("value")),
        ("add", "split_arrays_processed") => stats.add_split_arrays(number("value")),
        ("set", "gc_count") => stats.set_gc_count(number("value")),
        ("set", "start_time") => stats.set_start_time(at(number("value"))),
        ("set", "end_time") => stats.set_end_time(at(number("value"))),
        ("add_scan_time", _) => stats.add_scan_time(at(number("start")), at(number("end"))),
        ("add_sync_stall", _) => stats.add_sync_stall(at(number("start")), at(number("end"))),
        ("clear", _) => stats.clear(),
        ("merge", _) => stats.merge(&source.unwrap()),
        _ => panic!("unknown operation {op}"),
    }
}

#[test]
#[ignore = "needs the vectors that OMR's own header produced, under SHARED_DIR"]
fn every_case_from_omr_gives_what_omr_gave() {
    let shared = std::env::var("SHARED_DIR").expect("set SHARED_DIR, as .ci/run does");
    let cases = std::fs::read_to_string(shared + "/vectors/mark-stats.jsonl").unwrap();
    assert!(cases.lines().count() >= 50);
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let expected = case["expect"].as_array().unwrap();
        let mut records = vec![MarkStats::new(); expected.len()];
        case["ops"].as_array().unwrap().iter().for_each(|op| apply(op, &mut records));
        for (stats, expected) in records.iter().zip(expected) {
            for (name, value) in expected.as_object().unwrap() {
                let (_, found) =
                    fields(stats).into_iter().find(|(field, _)| field == name).unwrap();
                assert_eq!(
                    found,
                    value.as_u64().filter(|_| GATE || !is_gated(name)),
                    "{} {name}",
                    case["name"]
                );
            }
        }
    }
}
