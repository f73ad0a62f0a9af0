//! The figures that go with spans and counters. A cycle's keys are those of its `key=value` line.

use std::time::Duration;

use super::object::Object;
use super::spans::{Bar, Subject};
use crate::cpu::GroupTime;
use crate::record::CycleRecord;
use crate::report::fields::{self, Field, Value};

pub(super) fn of_span(record: &CycleRecord, bar: &Bar<'_>) -> Object {
    let mut args: Object = Object::default();
    args.count("gc", record.number());
    if let Subject::Cycle = bar.subject {
        // DevTools draws no counters, so their figures are among these too.
        fields::of_cycle(record).for_each(|field: Field<'_>| put(&mut args, field));
    } else if let Some(wall) = Field::time("wall", bar.length) {
        // The span is drawn a little shorter than this.
        put(&mut args, wall);
    }
    args
}

fn put(args: &mut Object, Field { prefix, name, value }: Field<'_>) {
    let key: &String = &[prefix, name, value.unit()].concat();
    match value {
        Value::Count(count) => args.count(key, count),
        Value::Time(time) => args.count(key, time.as_nanos().try_into().unwrap_or(u64::MAX)),
        Value::Date(date) => args.text(key, &date.to_string()),
        Value::Sentence(verdict) => args.text(key, &verdict.to_string()),
        Value::Text(text) => args.text(key, text),
    };
}

/// The samples of a cycle that have something measured to show: each counter's name, the time from
/// the cycle's start, and the values.
///
/// Most are taken at its end, so that they are in order when cycles overlap.
pub(super) fn samples(
    record: &CycleRecord,
) -> impl Iterator<Item = (&'static str, Duration, Object)> {
    let [mut groups, mut process, mut lost, mut before, mut after]: [Object; 5] =
        Default::default();
    let millis = |args: &mut Object, key: &str, time: Option<Duration>| {
        time.map(|time: Duration| args.millis(key, time));
    };
    let count = |args: &mut Object, key: &str, count: Option<u64>| {
        count.map(|count: u64| args.count(key, count));
    };
    record
        .cpu()
        .groups()
        .for_each(|group: GroupTime<'_>| millis(&mut groups, group.name(), group.time()));
    millis(&mut process, "user", record.cpu().user());
    millis(&mut process, "system", record.cpu().system());
    count(&mut lost, "spans", Some(record.spans_lost()));
    count(&mut lost, "records", Some(record.records_lost()));
    count(&mut lost, "cycles", Some(record.cycles_abandoned()));
    count(&mut before, "used", record.heap_before());
    count(&mut after, "used", record.heap_after());
    count(&mut after, "capacity", record.heap_capacity());
    count(&mut after, "live", record.live_bytes());
    count(&mut after, "allocated", record.allocated_bytes());

    let end: Duration = record.wall().unwrap_or_default();
    let all: [(&str, Duration, Object); 5] = [
        ("heap bytes", Duration::ZERO, before),
        ("heap bytes", end, after),
        ("group cpu ms", end, groups),
        ("process cpu ms", end, process),
        ("lost", end, lost),
    ];
    all.into_iter().filter(|(.., args)| !args.is_empty())
}
