//! Writes timelines, and reads them back with a strict JSON parser.

use std::collections::BTreeMap;

use mark_stats::CycleRecord;
use mark_stats::export::TraceWriter;
use serde_json::{Value, json};

pub fn written(records: &[CycleRecord]) -> Vec<u8> {
    let mut writer = TraceWriter::new(Vec::new()).unwrap();
    records.iter().for_each(|record| writer.append([record]).unwrap());
    writer.finish().unwrap()
}

pub struct Timeline(pub Vec<Value>);

impl Timeline {
    pub fn of(records: &[CycleRecord]) -> Self {
        Self::parse(&written(records))
    }

    /// Also checks that a viewer could draw every span.
    pub fn parse(json: &[u8]) -> Self {
        let timeline = Self(serde_json::from_slice(json).unwrap());
        timeline.assert_spans_nest_without_touching();
        timeline
    }

    pub fn events<'a>(&'a self, phase: &'a str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(move |event| event["ph"] == phase)
    }

    pub fn track_names(&self) -> Vec<&str> {
        self.tracks().into_values().collect()
    }

    /// The name, start and exact length of each span on a track, in nanoseconds.
    pub fn track(&self, name: &str) -> Value {
        let tracks = self.tracks();
        let spans = self.events("X").filter(|span| tracks[&tid(span)] == name);
        spans
            .map(|span| json!([span["name"], nanos(&span["ts"]), span["args"]["wall_ns"]]))
            .collect()
    }

    /// The `args` of each cycle.
    pub fn cycles(&self) -> Vec<&Value> {
        self.0.iter().filter(|event| event["cat"] == "cycle").map(|event| &event["args"]).collect()
    }

    /// The time and values of each sample.
    pub fn counter(&self, name: &str) -> Value {
        let samples = self.events("C").filter(|sample| sample["name"] == name);
        samples.map(|sample| json!([nanos(&sample["ts"]), sample["args"]])).collect()
    }

    fn tracks(&self) -> BTreeMap<u64, &str> {
        let names = self.events("M").filter(|event| event["name"] == "thread_name");
        names.map(|event| (tid(event), event["args"]["name"].as_str().unwrap())).collect()
    }

    fn assert_spans_nest_without_touching(&self) {
        let spans =
            self.events("X").map(|span| (tid(span), nanos(&span["ts"]), nanos(&span["dur"])));
        // A span of no length can't stick out of another.
        let mut spans: Vec<_> = spans.filter(|&(.., length)| length > 0).collect();
        spans.sort_by_key(|&(track, start, length)| (track, start, u64::MAX - length));
        let mut open: Vec<(u64, u64)> = Vec::new();
        for (track, start, length) in spans {
            open.retain(|&(own_track, end)| own_track == track && end >= start);
            let fits = open.iter().all(|&(_, end)| start + length < end);
            assert!(fits, "the span at {start} ns on track {track} meets the end of another");
            open.push((track, start + length));
        }
    }
}

fn tid(event: &Value) -> u64 {
    event["tid"].as_u64().unwrap()
}

pub fn nanos(micros: &Value) -> u64 {
    (micros.as_f64().unwrap() * 1e3).round() as u64
}
