//! The figures that go with spans and counters. A cycle's keys are those of its `key=value` line.

use std::time::Duration;

use serde_json::{Map, Value};

use super::spans::{Bar, Subject};
use crate::record::CycleRecord;
use crate::report::fields::{self, Field};

/// Leaves out what has no value.
#[derive(Default)]
struct Args(Map<String, Value>);

impl Args {
    fn put(&mut self, key: impl Into<String>, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.0.insert(key.into(), value.into());
        }
    }

    fn extend<'a>(&mut self, fields: impl IntoIterator<Item = Field<'a>>) {
        for Field { prefix, name, value } in fields {
            let json = match value {
                fields::Value::Count(count) => count.into(),
                fields::Value::Time(time) => time.as_nanos().try_into().unwrap_or(u64::MAX).into(),
                fields::Value::Date(date) => date.to_string().into(),
                fields::Value::Sentence(verdict) => verdict.to_string().into(),
                fields::Value::Text(text) => text.into(),
            };
            self.0.insert(format!("{prefix}{name}{}", value.unit()), json);
        }
    }
}

pub(super) fn of_span(record: &CycleRecord, bar: &Bar<'_>) -> Map<String, Value> {
    let mut args = Args::default();
    args.put("gc", Some(record.number()));
    // The span is drawn a little shorter than this.
    args.extend(Field::time("wall", bar.length));
    if let Subject::Cycle = bar.subject {
        // DevTools draws no counters, so their figures are among these too.
        args.extend(fields::of_cycle(record));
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
    lost.put("cycles", Some(record.cycles_abandoned()));

    let all = [("group cpu ms", groups.0), ("process cpu ms", process.0), ("lost", lost.0)];
    all.into_iter().filter(|(_, args)| !args.is_empty())
}
