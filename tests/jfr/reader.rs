//! Writes recordings, and reads them back with the `jfrs` crate.

use std::fs::File;
use std::path::Path;

use jfrs::reader::JfrReader;
use jfrs::reader::event::Accessor;
use jfrs::reader::value_descriptor::{Primitive, ValueDescriptor};
use mark_stats::CycleRecord;
use mark_stats::export::JfrWriter;
use serde_json::Value;
use tempfile::TempPath;

pub fn temporary_path() -> TempPath {
    tempfile::Builder::new().suffix(".jfr").tempfile().unwrap().into_temp_path()
}

/// A file with a chunk for each record.
pub fn recording(records: &[CycleRecord]) -> TempPath {
    let path = temporary_path();
    let mut writer = JfrWriter::create(&path).unwrap();
    records.iter().for_each(|record| writer.append([record]).unwrap());
    path
}

/// Each event's type and fields. Times are nanoseconds, a thread is its name, a space is its
/// size, and `N/A` is null.
#[derive(Debug, PartialEq)]
pub struct Events(pub Vec<(String, Value)>);

impl Events {
    pub fn of(records: &[CycleRecord]) -> Self {
        Self::read(&recording(records))
    }

    pub fn read(path: &Path) -> Self {
        let mut events = Vec::new();
        for chunk in JfrReader::new(File::open(path).unwrap()).chunks() {
            let (mut reader, chunk) = chunk.unwrap();
            for event in reader.events(&chunk).map(Result::unwrap) {
                let names = event.class.fields.iter().map(|field| field.name());
                let fields = names.map(|name| (name, plain(event.value().get_field(name))));
                events.push((event.class.name().to_owned(), fields.collect()));
            }
        }
        Self(events)
    }

    /// A row for each event of that type, with those fields, which are separated by spaces.
    pub fn table(&self, event_type: &str, fields: &str) -> Value {
        let events = self.0.iter().filter(|(name, _)| name == event_type);
        let row = |event: &Value| -> Value {
            fields.split(' ').map(|field| event.get(field).expect(field).clone()).collect()
        };
        events.map(|(_, event)| row(event)).collect()
    }
}

fn plain(field: Option<Accessor<'_>>) -> Value {
    let Some(field) = field else { return Value::Null };
    let ValueDescriptor::Primitive(primitive) = field.value else {
        return plain(field.get_field("osName").or(field.get_field("committedSize")));
    };
    match primitive {
        Primitive::Long(i64::MIN) | Primitive::NullString => Value::Null,
        Primitive::Long(number) => (*number).into(),
        Primitive::Integer(number) => (*number).into(),
        Primitive::Boolean(flag) => (*flag).into(),
        Primitive::String(text) => text.as_str().into(),
        other => panic!("unexpected {other:?}"),
    }
}

pub fn chunk_headers(path: &Path) -> Vec<jfrs::reader::ChunkHeader> {
    let mut reader = JfrReader::new(File::open(path).unwrap());
    reader.chunks().map(|chunk| chunk.unwrap().1.header).collect()
}
