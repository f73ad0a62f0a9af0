//! One chunk, built in memory: a header, events, the pool of threads, and the metadata.
//!
//! Readers convert every chunk's ticks with the first chunk's clock, and that chunk is written
//! before any record is known. So a tick is a nanosecond of Unix time, in every chunk.

use std::time::Duration;

use super::metadata::Class;
use super::schema::{EventType, Kind};
use super::wire::{Encoder, nanos};

const HEADER_BYTES: usize = 68;
const MAGIC: &[u8] = b"FLR\0";
/// Major and minor, two bytes each.
const VERSION: &[u8] = &[0, 2, 0, 1];
const TICKS_PER_SECOND: u64 = 1_000_000_000;
/// The chunk is finished, and its integers are varints.
const STATE_AND_FLAGS: &[u8] = &[0, 0, 0, 1];

const CHECKPOINT_RECORD: u64 = 1;
/// The key that no pool defines.
const NULL_KEY: u64 = 0;
/// Records know workers by index only, but Mission Control tells threads apart by their OS id.
/// These ids are above any that Linux gives, so none is taken for a real thread's.
const FIRST_THREAD_ID: u64 = 10_000_000;

/// The value of a field of the [`Kind`] with the same name. `None` reads as `N/A`.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    /// From the Unix epoch.
    Timestamp(Duration),
    Length(Option<Duration>),
    Time(Option<Duration>),
    Count(Option<u64>),
    Bytes(Option<u64>),
    /// A heap's capacity.
    Space(Option<u64>),
    Id(u64),
    Flag(bool),
    Text(Option<&'a str>),
    /// A worker's index.
    Thread(Option<usize>),
}

impl Value<'_> {
    fn kind(&self) -> Kind {
        match self {
            Self::Timestamp(_) => Kind::Timestamp,
            Self::Length(_) => Kind::Length,
            Self::Time(_) => Kind::Time,
            Self::Count(_) => Kind::Count,
            Self::Bytes(_) => Kind::Bytes,
            Self::Space(_) => Kind::Space,
            Self::Id(_) => Kind::Id,
            Self::Flag(_) => Kind::Flag,
            Self::Text(_) => Kind::Text,
            Self::Thread(_) => Kind::Thread,
        }
    }
}

pub(super) struct Chunk {
    /// From the Unix epoch, as is `end`.
    start: Duration,
    end: Duration,
    events: Encoder,
    /// Those that the events name, in order.
    workers: Vec<usize>,
}

impl Chunk {
    pub(super) fn new(start: Duration) -> Self {
        // Mission Control skips a chunk that starts when an earlier one did.
        let end: Duration = start.saturating_add(Duration::from_nanos(1));
        Self { start, end, events: Encoder::default(), workers: Vec::new() }
    }

    /// Where the next chunk starts.
    pub(super) fn end(&self) -> Duration {
        self.end
    }

    pub(super) fn event_bytes(&self) -> usize {
        self.events.bytes().len()
    }

    /// Adds an event. Joined up, `values` are in the order of the type's fields.
    pub(super) fn add(&mut self, event: &EventType, values: &[&[Value<'_>]]) {
        let values = || values.iter().copied().flatten();
        debug_assert!(values().map(Value::kind).eq(event.fields().map(|field| field.kind)));
        self.events.record(event.id, |out: &mut Encoder| {
            for &value in values() {
                match value {
                    Value::Timestamp(time) => out.varint(nanos(time)),
                    Value::Length(time) | Value::Time(time) => out.long(time.map(nanos)),
                    Value::Count(count) | Value::Bytes(count) | Value::Space(count) => {
                        out.long(count)
                    }
                    // JDK 17 would show a larger `int` as negative.
                    Value::Id(id) => out.varint(id % (1 << 31)),
                    Value::Flag(flag) => out.boolean(flag),
                    Value::Text(text) => out.string(text),
                    Value::Thread(worker) => {
                        if let Some(worker) = worker
                            && let Err(place) = self.workers.binary_search(&worker)
                        {
                            self.workers.insert(place, worker);
                        }
                        out.varint(worker.map_or(NULL_KEY, thread_key))
                    }
                };
            }
        });
    }

    /// Makes the chunk last at least until `time`.
    pub(super) fn extend_to(&mut self, time: Duration) {
        self.end = self.end.max(time);
    }

    pub(super) fn encode(&self, metadata: &Encoder) -> Encoder {
        let checkpoint: Encoder = self.checkpoint();
        let checkpoint_offset: usize = HEADER_BYTES + self.event_bytes();
        let metadata_offset: usize = checkpoint_offset + checkpoint.bytes().len();
        let size: usize = metadata_offset + metadata.bytes().len();
        let (start_time, start_ticks): (u64, u64) = (nanos(self.start), nanos(self.start));

        let mut out: Encoder = Encoder::default();
        out.raw(MAGIC).raw(VERSION);
        for number in [
            size as u64,
            checkpoint_offset as u64,
            metadata_offset as u64,
            start_time,
            nanos(self.end) - start_time,
            start_ticks,
            TICKS_PER_SECOND,
        ] {
            out.raw(&number.to_be_bytes());
        }
        out.raw(STATE_AND_FLAGS);
        out.raw(self.events.bytes()).raw(checkpoint.bytes()).raw(metadata.bytes());
        out
    }

    fn checkpoint(&self) -> Encoder {
        let mut record: Encoder = Encoder::default();
        record.record(CHECKPOINT_RECORD, |out: &mut Encoder| {
            let (length, distance_to_previous, kind): (u64, u64, u8) = (0, 0, 0);
            out.varint(nanos(self.end)).varint(length).varint(distance_to_previous).raw(&[kind]);
            // Readers refuse a pool with no entries.
            if self.workers.is_empty() {
                out.count(0);
                return;
            }
            out.count(1).varint(Class::Thread as u64).count(self.workers.len());
            for &worker in &self.workers {
                let (java_name, java_id, is_virtual): (Option<&str>, u64, bool) = (None, 0, false);
                out.varint(thread_key(worker));
                out.string(Some(&format!("gc-worker-{worker}")));
                out.varint(FIRST_THREAD_ID + worker as u64);
                out.string(java_name).varint(java_id).varint(NULL_KEY).boolean(is_virtual);
            }
        });
        record
    }
}

/// Readers carry keys over from chunk to chunk, so a key always means the same worker.
fn thread_key(worker: usize) -> u64 {
    worker as u64 + 1
}
