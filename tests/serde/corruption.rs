//! A damaged file is refused, or else loads as something that can be read and stored again.

use std::fmt::Debug;
use std::time::Duration;

use fastrand::Rng;
use mark_stats::{CycleRecord, Distribution, MarkStats, Summary, TickRate, TimeSplit, Work};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::samples::{MARK_STATS, RECORDS, SUMMARIES};

const EDGES: [u64; 9] = [0, 1, 2, 3, 4096, 1 << 32, 1 << 63, u64::MAX - 1, u64::MAX];

fn use_up(value: impl Debug) {
    std::hint::black_box(format!("{value:?}"));
}

fn read_work(work: &Work<'_>) {
    use_up((work, work.scan_rate(), work.to_mark_stats(), work.counters().count()));
}

fn read_split(split: Option<TimeSplit>) {
    let Some(split) = split else { return };
    split.shares().for_each(|(share, _)| use_up(split.fraction(share)));
    let times = split.shares().map(|(_, time)| time);
    assert_eq!(times.fold(Duration::ZERO, Duration::saturating_add), split.total());
}

fn read_times(times: &Distribution) {
    use_up((times, times.mean(), [0.0, 50.0, 100.0].map(|percent| times.percentile(percent))));
}

fn read_stats(stats: &MarkStats) {
    use_up((stats, stats.to_string(), stats.scan_rate(TickRate::NANOSECONDS)));
}

/// The table and the line call most accessors. These are the rest.
fn read_record(record: &CycleRecord) {
    use_up((record, record.to_string(), record.line().to_string()));
    use_up((record.started_at(), record.is_young(), record.cpu().gc_share()));
    record.pauses().for_each(use_up);
    record.spans().for_each(|span| use_up(span.interval()));
    for phase in record.phases() {
        use_up((phase.imbalance(), phase.limit(), phase.worker_times().sum()));
        phase.intervals().for_each(use_up);
        read_work(&phase.work());
        read_split(phase.split());
        phase.workers().for_each(|worker| use_up((worker.start(), worker.time(), worker)));
    }
}

fn read_summary(summary: &Summary) {
    use_up((summary, summary.to_string(), summary.lines().to_string()));
    read_work(&summary.work());
    for kind in summary.kinds() {
        [kind.wall_times(), kind.pause_times()].into_iter().for_each(read_times);
        kind.phases().for_each(|phase| read_times(phase.times()));
    }
}

/// Changes about one value in `odds`, keeping to changes that the parser alone won't catch.
fn damage(value: &mut Value, odds: u32, random: &mut Rng) {
    let is_hit = random.u32(..odds) == 0;
    match value {
        Value::Number(_) if is_hit => *value = random.choice(EDGES).unwrap().into(),
        Value::Null if is_hit => *value = random.choice(EDGES).unwrap().into(),
        Value::Bool(flag) if is_hit => *flag = !*flag,
        Value::String(text) if is_hit => {
            let words = ["", "mark", "pause", "concurrent", "serial", "parallel", "part", "scan"];
            *text = random.choice(words).unwrap().to_owned();
        }
        Value::Array(items) if is_hit && !items.is_empty() => {
            let [from, to] = [(); 2].map(|()| random.usize(..items.len()));
            match random.u8(..3) {
                0 => drop(items.remove(from)),
                1 => items.insert(to, items[from].clone()),
                _ => items.swap(from, to),
            }
        }
        Value::Object(fields) if is_hit => fields.retain(|_, _| random.u8(..4) > 0),
        Value::Array(items) => items.iter_mut().for_each(|item| damage(item, odds, random)),
        Value::Object(fields) => fields.values_mut().for_each(|field| damage(field, odds, random)),
        _ => {}
    }
}

/// Damages each of `files` many times, as JSON and as bytes, and reads whatever loads.
fn survive_damage<T>(files: [&str; 2], rounds: usize, odds: u32, read: fn(&T))
where
    T: Serialize + DeserializeOwned + PartialEq + Debug,
{
    let mut random = Rng::with_seed(1);
    let (mut changed, mut refused) = (0, 0);
    for file in files {
        let json: Value = serde_json::from_str(file).unwrap();
        let sound = T::deserialize(&json).unwrap();
        let bytes = postcard::to_allocvec(&sound).unwrap();
        for _ in 0..rounds {
            let (mut json, mut bytes) = (json.clone(), bytes.clone());
            damage(&mut json, odds, &mut random);
            let position = random.usize(..bytes.len());
            bytes[position] = random.u8(..);
            assert!(postcard::from_bytes::<T>(&bytes[..position]).is_err());

            for loaded in [T::deserialize(&json).ok(), postcard::from_bytes(&bytes).ok()] {
                let Some(loaded) = loaded else {
                    refused += 1;
                    continue;
                };
                changed += usize::from(loaded != sound);
                read(&loaded);
                assert_eq!(T::deserialize(serde_json::to_value(&loaded).unwrap()).unwrap(), loaded);
            }
        }
    }
    // The test would prove little if nearly every file went the same way.
    assert!(changed.min(refused) > rounds / 4, "{changed} changed, {refused} refused");
}

#[test]
fn damaged_mark_stats_never_panic() {
    survive_damage(MARK_STATS, 500, 8, read_stats);
}

#[test]
fn a_damaged_record_never_panics() {
    survive_damage(RECORDS, 1000, 50, read_record);
}

#[test]
fn a_damaged_summary_never_panics() {
    survive_damage(SUMMARIES, 150, 100, read_summary);
}

/// Random damage seldom strikes many numbers at once, and overflow needs that.
#[test]
fn a_record_with_every_time_and_count_at_its_greatest_can_be_read_at_any_rate() {
    fn inflate(key: &str, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| inflate(key, item)),
            Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| inflate(key, field)),
            Value::Number(_) if key.contains('_') && key != "dropped_runs" => {
                *value = u64::MAX.into();
            }
            _ => {}
        }
    }
    let mut json: Value = serde_json::from_str(RECORDS[1]).unwrap();
    inflate("", &mut json);
    let workers = json["phases"][1]["workers"].as_array_mut().unwrap();
    workers.push(workers[0].clone());
    workers[0]["index"] = 0.into();

    for hz in [1, 3, 1_000_000_000, u64::MAX] {
        json["recorder"]["tick_hz"] = hz.into();
        read_record(&serde_json::from_value(json.clone()).unwrap());
    }
}
