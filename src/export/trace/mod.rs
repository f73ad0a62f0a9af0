//! Timelines in the Chrome Trace Event format.
//!
//! [`spans`] lists what a record has to draw, [`nesting`] sorts that into strands that viewers
//! accept, [`tracks`] finds each strand a free track, and [`array`](mod@array) writes the events.

mod args;
mod array;
mod nesting;
mod spans;
mod tracks;

use std::borrow::Borrow;
use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use serde_json::{Value, json};
use static_assertions::assert_impl_all;

use self::array::EventArray;
use self::spans::Bar;
use self::tracks::{Row, Tracks};
use crate::record::CycleRecord;

/// The same for every event. It is not the process's real id.
const PID: u32 = 1;

/// Writes one recorder's cycles as a timeline, for Chrome's DevTools or Perfetto.
///
/// Cycles and their phases share a track. If the recorder
/// [keeps spans](crate::RecorderBuilder::spans_per_worker), each worker has one too. Whatever
/// overlaps without nesting goes on further tracks. Writing allocates and waits for `W`: do it
/// outside pauses, such as on a thread that [drains the queue](crate::Recorder::drain_queue).
///
/// The output is whole JSON only after [`finish`](Self::finish). Dropping the writer does the same,
/// but can't report an error.
///
/// ```
/// use mark_stats::Recorder;
/// use mark_stats::export::TraceWriter;
///
/// let recorder = Recorder::builder(1).queue(64).spans_per_worker(1024).build()?;
/// let mut trace = TraceWriter::new(Vec::new())?;
///
/// let cycle = recorder.begin_cycle()?;
/// recorder.join(0)?.scan(|burst| burst.add_scanned(1, 64));
/// cycle.finish()?;
///
/// trace.append(recorder.drain_queue())?;
/// let json = String::from_utf8(trace.finish()?)?;
/// assert!(json.contains(r#""name":"scan""#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct TraceWriter<W: Write> {
    events: EventArray<W>,
    tracks: Tracks,
}

assert_impl_all!(TraceWriter<std::fs::File>: Send, Sync);

impl<W: Write> TraceWriter<W> {
    /// Starts a timeline in `out`, which needs no buffer of its own.
    ///
    /// # Errors
    /// If `out` can't be written.
    pub fn new(out: W) -> io::Result<Self> {
        let title = json!({"ph": "M", "pid": PID, "name": "process_name", "args": {"name": "GC"}});
        let mut events = EventArray::open(out, &title);
        events.flush()?;
        Ok(Self { events, tracks: Tracks::default() })
    }

    /// Adds `records` and flushes the output. The order that they finished in needs fewest tracks.
    ///
    /// # Errors
    /// If a write fails. The rest of the cycle in hand may be lost, and no more are taken from
    /// `records`. Later calls resume at the byte that failed, so the JSON stays valid.
    pub fn append(
        &mut self,
        records: impl IntoIterator<Item = impl Borrow<CycleRecord>>,
    ) -> io::Result<()> {
        // While the output keeps failing, this keeps the backlog from growing.
        self.events.write_if_full()?;
        records.into_iter().try_for_each(|record| self.add_cycle(record.borrow()))?;
        self.events.flush()
    }

    /// Ends the timeline, flushes the output and gives it back.
    ///
    /// # Errors
    /// If a write fails.
    pub fn finish(self) -> io::Result<W> {
        self.events.close()
    }

    fn add_cycle(&mut self, record: &CycleRecord) -> io::Result<()> {
        self.add_counters(record);
        self.draw(record, Row::Cycles, spans::of_cycle(record))?;
        for (worker, bars) in spans::of_workers(record) {
            self.draw(record, Row::Worker(worker), bars)?;
        }
        Ok(())
    }

    /// Samples are taken at the cycle's end, so that they are in order when cycles overlap.
    fn add_counters(&mut self, record: &CycleRecord) {
        let ts = micros(
            record.start().unwrap_or_default().saturating_add(record.wall().unwrap_or_default()),
        );
        for (name, args) in args::counters(record) {
            self.events.push(&json!({"ph": "C", "pid": PID, "name": name, "ts": ts, "args": args}));
        }
    }

    fn draw(&mut self, record: &CycleRecord, row: Row, bars: Vec<Bar<'_>>) -> io::Result<()> {
        let in_trace = |offset| record.start().unwrap_or_default().saturating_add(offset);
        for strand in nesting::strands(bars) {
            let track = self.tracks.claim(row, in_trace(strand.start)..in_trace(strand.end));
            if let Some(name) = track.new_name {
                self.events.push(&json!({
                    "ph": "M", "pid": PID, "tid": track.id, "name": "thread_name",
                    "args": {"name": name},
                }));
            }
            for bar in strand.bars {
                let mut event = json!({
                    "ph": "X", "pid": PID, "tid": track.id, "name": bar.subject.name(record),
                    "cat": bar.subject.category(), "ts": micros(in_trace(bar.start)),
                });
                event["args"] = Value::Object(args::of_span(record, &bar));
                match bar.drawn_length() {
                    Some(length) => event["dur"] = micros(length).into(),
                    None => event["ph"] = "i".into(),
                }
                self.events.push(&event);
                self.events.write_if_full()?;
            }
        }
        Ok(())
    }
}

impl<W: Write> fmt::Debug for TraceWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TraceWriter").finish_non_exhaustive()
    }
}

/// The format's unit. A double keeps each nanosecond for the first 11 days at least.
fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}
