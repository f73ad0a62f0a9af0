//! The stored form of [`MarkStats`], which needs no allocator.

use core::fmt;

use serde::de::{Error, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::version::Version;
use crate::mark::MarkStats;
use crate::tick::{Stamp, Ticks};

const NAMES: [&str; 9] = [
    "objects_marked",
    "objects_scanned",
    "bytes_scanned",
    "objects_card_clean",
    "bytes_card_clean",
    "scan_ticks",
    "split_arrays_processed",
    "sync_stall_count",
    "sync_stall_ticks",
];
/// The names after these are written only with `parallel-stats`.
const REQUIRED: usize = 6;

#[derive(Serialize, Deserialize)]
#[serde(rename = "MarkStats", expecting = "stored mark statistics")]
struct StoredStats {
    version: Version<1>,
    gc_count: u64,
    start_stamp: u64,
    end_stamp: u64,
    figures: Sums,
}

/// A map from [`NAMES`], held in their order.
struct Sums([Option<u64>; NAMES.len()]);

impl StoredStats {
    fn of(stats: &MarkStats) -> Self {
        Self {
            version: Version(1),
            gc_count: stats.gc_count(),
            start_stamp: stats.start_time().raw(),
            end_stamp: stats.end_time().raw(),
            figures: Sums([
                Some(stats.objects_marked()),
                Some(stats.objects_scanned()),
                Some(stats.bytes_scanned()),
                Some(stats.objects_card_clean()),
                Some(stats.bytes_card_clean()),
                Some(stats.scan_time().raw()),
                stats.split_arrays_processed(),
                stats.sync_stall_count(),
                stats.sync_stall_time().map(Ticks::raw),
            ]),
        }
    }

    fn load(self) -> MarkStats {
        let figures: [u64; NAMES.len()] = self.figures.0.map(Option::unwrap_or_default);
        let [marked, scanned, bytes, cleaned, cleaned_bytes, scan, splits, stalls, stalled] =
            figures;
        let mut stats: MarkStats = MarkStats::new();
        stats.set_gc_count(self.gc_count);
        stats.set_start_time(Stamp::from_raw(self.start_stamp));
        stats.set_end_time(Stamp::from_raw(self.end_stamp));
        stats.add_marked(marked);
        stats.add_scanned(scanned, bytes);
        stats.add_card_clean(cleaned, cleaned_bytes);
        stats.add_scan_time(Stamp::from_raw(0), Stamp::from_raw(scan));
        stats.add_split_arrays(splits);
        stats.add_sync_stalls(stalls, Ticks::from_raw(stalled));
        stats
    }
}

/// The keys are `version`, `gc_count`, `start_stamp`, `end_stamp` and `figures`.
///
/// Times stay in raw ticks. Without `parallel-stats`, stalls and split arrays have no keys.
impl Serialize for MarkStats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredStats::of(self).serialize(serializer)
    }
}

/// With `parallel-stats`, absent stalls and split arrays become 0. Without it, they are dropped.
impl<'de> Deserialize<'de> for MarkStats {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StoredStats::deserialize(deserializer).map(StoredStats::load)
    }
}

impl Serialize for Sums {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Some formats write the length first.
        let mut map: <S as Serializer>::SerializeMap =
            serializer.serialize_map(Some(self.0.iter().flatten().count()))?;
        for (name, value) in NAMES.into_iter().zip(self.0) {
            if let Some(value) = value {
                map.serialize_entry(name, &value)?;
            }
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for Sums {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(SumsVisitor)
    }
}

struct SumsVisitor;

impl<'de> Visitor<'de> for SumsVisitor {
    type Value = Sums;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of figures")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Sums, A::Error> {
        let mut sums: [Option<u64>; 9] = [None; NAMES.len()];
        while let Some((Position(position), value)) = map.next_entry()? {
            if sums[position].replace(value).is_some() {
                return Err(A::Error::duplicate_field(NAMES[position]));
            }
        }
        match sums[..REQUIRED].iter().position(Option::is_none) {
            Some(missing) => Err(A::Error::missing_field(NAMES[missing])),
            None => Ok(Sums(sums)),
        }
    }
}

/// A name, as its place in [`NAMES`]. A `&str` would shut out formats that can't lend their input.
struct Position(usize);

impl<'de> Deserialize<'de> for Position {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(NameVisitor)
    }
}

struct NameVisitor;

impl Visitor<'_> for NameVisitor {
    type Value = Position;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a figure")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Position, E> {
        let position: Option<usize> = NAMES.iter().position(|&known: &&str| known == name);
        position.map(Position).ok_or_else(|| E::unknown_field(name, &NAMES))
    }
}
