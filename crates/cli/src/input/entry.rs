//! The things that a stored run holds.

use std::time::{Duration, SystemTime};

use mark_stats::{BriefCycles, CycleRecord};
use serde::Deserialize;
use serde::de::{DeserializeOwned, Error, IgnoredAny};
use serde_json::StreamDeserializer;
use serde_json::de::SliceRead;

pub enum Entry {
    Header(Header),
    Record(Box<CycleRecord>),
    Lost(Lost),
    Standing(Standing),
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
    pub fork: Option<Fork>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
struct UnixTime {
    seconds: i64,
    nanos: u32,
}

/// Where a forked child took over its parent's recorder. Its own run begins there.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Fork {
    pub parent: u64,
    pub elapsed_ns: Option<u64>,
    pub cycles: u64,
}

/// All that is known of some cycles that have no record here.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct PauseTotals {
    pub cycles: u64,
    pub pauses: u64,
    pub pause_ns: u64,
    pub longest_pause_ns: u64,
}

/// Cycles of one kind that finished between two moments, and whose records the recorder lost.
#[derive(Deserialize)]
pub struct Lost {
    pub kind: String,
    pub from_ns: u64,
    pub to_ns: u64,
    #[serde(flatten)]
    pub totals: PauseTotals,
}

/// How the run stood at one moment, where its records can't show that.
#[derive(Deserialize)]
pub struct Standing {
    pub elapsed_ns: Option<u64>,
    pub open: Vec<OpenCycle>,
    /// The length of a window, and the most time paused in one.
    pub most_paused_ns: Vec<(u64, u64)>,
}

/// A cycle that had begun and not ended. Its times are the least that it took.
#[derive(Clone, Deserialize)]
pub struct OpenCycle {
    pub number: u64,
    pub start_ns: u64,
    pub length_ns: u64,
    pub pause_ns: u64,
    /// The path of its last known phase.
    pub phase: Option<String>,
}

/// The closing line. Its counts are of the whole run, whichever files were read.
#[derive(Clone, Copy, Deserialize)]
pub struct End {
    pub elapsed_ns: Option<u64>,
    /// Those that have a record.
    pub cycles: Option<u64>,
    #[serde(default)]
    pub records_lost: u64,
    #[serde(default)]
    pub cycles_abandoned: u64,
    pub finished: Option<PauseTotals>,
    pub process_cpu_ns: Option<u64>,
    pub process_system_ns: Option<u64>,
    pub peak_resident_bytes: Option<u64>,
    /// Allocated after the last cycle began.
    pub final_allocated_bytes: Option<u64>,
    pub final_capacity_bytes: Option<u64>,
}

impl End {
    /// The process's time in the kernel, for each byte that it had resident.
    pub fn system_nanos_per_byte(self) -> Option<f64> {
        let resident: u64 = self.peak_resident_bytes.filter(|&bytes: &u64| bytes > 0)?;
        Some(self.process_system_ns? as f64 / resident as f64)
    }
}

/// The keys that tell other objects from a record.
#[derive(Deserialize)]
struct Other {
    run: Option<Header>,
    brief: Option<BriefCycles>,
    lost: Option<Lost>,
    progress: Option<Standing>,
    end: Option<End>,
    kinds: Option<IgnoredAny>,
}

impl Entry {
    /// The entries in the object that `bytes` begin with, and its length. Only brief cycles share one.
    pub fn parse(bytes: &[u8]) -> serde_json::Result<(Vec<Self>, usize)> {
        // Nearly every entry is a record, so that is tried first.
        let not_a_record: serde_json::Error = match first_value(bytes) {
            Ok((record, length)) => return Ok((vec![Self::Record(record)], length)),
            Err(error) if !error.is_data() => return Err(error),
            Err(error) => error,
        };
        let (other, length): (Other, usize) = first_value(bytes)?;
        let entry: Self = match other {
            Other { run: Some(header), .. } => Self::Header(header),
            Other { brief: Some(cycles), .. } => {
                let records = cycles.into_records().into_iter();
                return Ok((records.map(Box::new).map(Self::Record).collect(), length));
            }
            Other { lost: Some(lost), .. } => Self::Lost(lost),
            Other { progress: Some(standing), .. } => Self::Standing(standing),
            Other { end: Some(end), .. } => Self::End(end),
            Other { kinds: Some(_), .. } => {
                return Err(Error::custom("this is a stored summary, which has no cycles to read"));
            }
            _ => return Err(not_a_record),
        };
        Ok((vec![entry], length))
    }
}

impl Header {
    pub fn started_at(&self) -> Option<SystemTime> {
        let UnixTime { seconds, nanos } = self.start_time?;
        let whole: SystemTime =
            SystemTime::try_from(jiff::Timestamp::from_second(seconds).ok()?).ok()?;
        whole.checked_add(Duration::from_nanos(nanos.into()))
    }

    pub fn is_of_same_run(&self, other: &Self) -> bool {
        (self.pid, self.start_time) == (other.pid, other.start_time)
    }
}

impl PauseTotals {
    pub fn merged(self, other: Self) -> Self {
        Self {
            cycles: self.cycles.saturating_add(other.cycles),
            pauses: self.pauses.saturating_add(other.pauses),
            pause_ns: self.pause_ns.saturating_add(other.pause_ns),
            longest_pause_ns: self.longest_pause_ns.max(other.longest_pause_ns),
        }
    }
}

/// The value that `bytes` begin with, and its length.
pub fn first_value<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<(T, usize)> {
    let mut values: StreamDeserializer<'_, SliceRead<'_>, T> =
        serde_json::Deserializer::from_slice(bytes).into_iter();
    let value: T = values.next().unwrap_or_else(|| serde_json::from_slice(bytes))?;
    Ok((value, values.byte_offset()))
}
