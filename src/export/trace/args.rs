//! The figures that go with spans and counters. A cycle's keys are those of its `key=value` line.

use std::time::Duration;

use serde_json::{Map, Value};

use super::nesting::Bar;
use super::spans::Subject;
use crate::record::{CycleRecord, TimeSplit, Work};

/// Leaves out what has no value.
#[derive(Default)]
struct Args(Map<String, Value>);

impl Args {
    fn put(&mut self, key: impl Into<String>, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.0.insert(key.into(), value.into());
        }
    }

    fn time(&mut self, key: &str, time: Option<Duration>) {
        let nanos = time.map(|time| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX));
        self.put(format!("{key}_ns"), nanos);
    }

    fn cycle(&mut self, record: &CycleRecord) {
        self.put("kind", Some(record.kind()));
        self.put("cause", record.cause());
        self.put("workers", Some(record.workers().count()));
        self.work(&record.work());
        self.put("limit", Some(record.limit().name()));
        for (share, time) in record.split().iter().flat_map(TimeSplit::measured) {
            self.time(share.name(), Some(time));
        }
        self.put("pauses", Some(record.pause_count()));
        self.time("pause", record.pause_time());
        self.time("longest_pause", record.longest_pause());
        // A part has no span of its own, nor has a repeat that the record had no room to list.
        for phase in record.phases() {
            self.time(&format!("phase.{}", phase.path()), phase.time());
        }

        // DevTools draws no counters, so their figures are here too.
        let cpu = record.cpu();
        self.time("gc_cpu", cpu.gc_total());
        self.time("user", cpu.user());
        self.time("system", cpu.system());
        for group in cpu.groups() {
            self.time(&format!("cpu.{}", group.name()), group.time());
        }
        self.put("clock_errors", Some(record.clock_errors()));
        self.put("spans_lost", Some(record.spans_lost()));
        self.put("records_lost", Some(record.records_lost()));
    }

    fn work(&mut self, work: &Work<'_>) {
        self.put("objects_marked", work.objects_marked());
        self.put("objects_scanned", work.objects_scanned());
        self.put("bytes_scanned", work.bytes_scanned());
        self.put("objects_card_clean", work.objects_card_clean());
        self.put("bytes_card_clean", work.bytes_card_clean());
        self.put("split_arrays_processed", work.split_arrays_processed());
        self.time("scan", work.scan_time());
        self.time("work_stall", work.work_stall_time());
        self.time("sync_stall", work.sync_stall_time());
        for (name, value) in work.counters() {
            self.put(format!("counter.{name}"), Some(value));
        }
    }
}

pub(super) fn of_span(record: &CycleRecord, bar: &Bar<'_>) -> Map<String, Value> {
    let mut args = Args::default();
    args.put("gc", Some(record.number()));
    // The span is drawn a little shorter than this.
    args.time("wall", bar.length);
    if let Subject::Cycle = bar.subject {
        args.cycle(record);
    }
    args.0
}

/// Each counter that has something measured to show, by name.
pub(super) fn counters(
    record: &CycleRecord,
) -> impl Iterator<Item = (&'static str, Map<String, Value>)> {
    let millis = |time: Option<Duration>| time.map(|time| time.as_nanos() as f64 / 1e6);
    let [mut groups, mut process, mut lost] = std::array::from_fn(|_| Args::default());
    for group in record.cpu().groups() {
        groups.put(group.name(), millis(group.time()));
    }
    process.put("user", millis(record.cpu().user()));
    process.put("system", millis(record.cpu().system()));
    lost.put("spans", Some(record.spans_lost()));
    lost.put("records", Some(record.records_lost()));

    let all = [("group cpu ms", groups.0), ("process cpu ms", process.0), ("lost", lost.0)];
    all.into_iter().filter(|(_, args)| !args.is_empty())
}
