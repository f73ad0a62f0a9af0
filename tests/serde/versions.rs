//! Version 2 holds all of version 1, and has room for what later releases add.

use std::collections::BTreeMap;
use std::fmt::Debug;

use mark_stats::{CycleRecord, Summary};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_str, from_value, json, to_value};

use crate::samples::{RECORDS, SUMMARIES};
use crate::scenario;

fn keeps_every_key<T: Serialize + DeserializeOwned>(file: &str) {
    let again = to_value(from_str::<T>(file).unwrap()).unwrap();
    for (key, value) in from_str::<BTreeMap<String, Value>>(file).unwrap() {
        assert_eq!(again[&key], if key == "version" { json!(2) } else { value }, "{key}");
    }
}

#[test]
fn version_1_stored_again_is_version_2_with_every_key_and_value() {
    RECORDS.into_iter().for_each(keeps_every_key::<CycleRecord>);
    SUMMARIES.into_iter().for_each(keeps_every_key::<Summary>);
}

#[test]
fn binary_records_of_both_versions_can_follow_one_another() {
    let (old, new) =
        (include_bytes!("../data/v1-record-gate-on.postcard"), scenario::record_and_summary().0);
    let stream = [old, &postcard::to_allocvec(&new).unwrap()[..], old].concat();
    let (first, rest) = postcard::take_from_bytes::<CycleRecord>(&stream).unwrap();
    let (second, rest) = postcard::take_from_bytes::<CycleRecord>(rest).unwrap();
    assert_eq!((first, second, rest), (from_str(RECORDS[1]).unwrap(), new, &old[..]));
}

/// Adds a name to every map of them, and a key to every other object but the declared counters.
fn add_names(key: &str, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| add_names(key, item)),
        Value::Object(fields) if key != "counters" => {
            fields.iter_mut().for_each(|(key, field)| add_names(key, field));
            let later = match key {
                "figures" | "uses_ns" | "limits" | "reasons" | "lost_ns" => json!(7),
                "labels" => json!("seven"),
                _ => json!({"any": [1.5]}),
            };
            fields.insert("later".to_owned(), later);
        }
        _ => {}
    }
}

fn skips_later_names<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) {
    let mut json = to_value(value).unwrap();
    add_names("", &mut json);
    assert_eq!(&from_value::<T>(json).unwrap(), value);

    // Both forms end with their labels, and these have none.
    let mut bytes = postcard::to_allocvec(value).unwrap();
    assert_eq!(bytes.pop(), Some(0));
    bytes.extend(postcard::to_allocvec(&BTreeMap::from([("later", "seven")])).unwrap());
    let (loaded, rest) = postcard::take_from_bytes::<T>(&bytes).unwrap();
    assert_eq!((&loaded, rest.len()), (value, 0));
}

#[test]
fn names_that_a_later_release_adds_are_skipped() {
    let (record, summary) = scenario::record_and_summary();
    skips_later_names(&record);
    skips_later_names(&summary);
}

#[test]
fn a_binary_figure_of_a_later_release_is_skipped_and_the_others_are_kept() {
    let mut bytes = postcard::to_allocvec(&scenario::record_and_summary().0).unwrap();
    let name = bytes.windows(14).position(|name| name == b"objects_marked").unwrap();
    bytes[name..][..14].copy_from_slice(b"objects_pinned");
    let record: CycleRecord = postcard::from_bytes(&bytes).unwrap();
    assert_eq!(record.work().objects_scanned(), Some(12));
    assert_eq!(record.work().objects_marked(), None);
}
