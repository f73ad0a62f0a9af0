//! The three things that a stored run holds.

use std::time::{Duration, SystemTime};

use mark_stats::CycleRecord;
use serde::Deserialize;
use serde::de::{Error, IgnoredAny};

use super::values::first_value;

pub enum Entry {
    Header(Header),
    Record(Box<CycleRecord>),
    End(End),
    /// The input ends inside an object.
    Cut,
}

/// What the process says of itself at the top of each file.
#[derive(Clone, Default, Deserialize)]
pub struct Header {
    pub program: Option<String>,
    pub pid: Option<u64>,
    pub cpus: Option<u64>,
    /// In CPUs.
    pub quota: Option<f64>,
    start_time: Option<UnixTime>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
struct UnixTime {
    seconds: i64,
    nanos: u32,
}

/// The closing line. Its counts run from the recorder's start.
#[derive(Clone, Copy, Deserialize)]
pub struct End {
    pub elapsed_ns: Option<u64>,
    #[serde(default)]
    pub records_lost: u64,
    #[serde(default)]
    pub cycles_abandoned: u64,
}

/// The keys that tell other objects from a record.
#[derive(Deserialize)]
struct Other {
    run: Option<Header>,
    end: Option<End>,
    kinds: Option<IgnoredAny>,
}

impl Entry {
    /// The entry that `bytes` begin with, and its length.
    pub fn parse(bytes: &[u8]) -> serde_json::Result<(Self, usize)> {
        // Nearly every entry is a record, so that is tried first.
        let not_a_record = match first_value(bytes) {
            Ok((record, length)) => return Ok((Self::Record(record), length)),
            Err(error) if !error.is_data() => return Err(error),
            Err(error) => error,
        };
        match first_value(bytes)? {
            (Other { run: Some(header), .. }, length) => Ok((Self::Header(header), length)),
            (Other { end: Some(end), .. }, length) => Ok((Self::End(end), length)),
            (Other { kinds: Some(_), .. }, _) => {
                Err(Error::custom("this is a stored summary, which has no cycles to read"))
            }
            _ => Err(not_a_record),
        }
    }
}

impl Header {
    pub fn started_at(&self) -> Option<SystemTime> {
        let UnixTime { seconds, nanos } = self.start_time?;
        let whole = SystemTime::try_from(jiff::Timestamp::from_second(seconds).ok()?).ok()?;
        whole.checked_add(Duration::from_nanos(nanos.into()))
    }

    pub fn is_of_same_run(&self, other: &Self) -> bool {
        (self.pid, self.start_time) == (other.pid, other.start_time)
    }
}
