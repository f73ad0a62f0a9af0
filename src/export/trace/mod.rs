//! Timelines in the Chrome Trace Event format.
//!
//! [`placement`] puts a cycle on the time axis, [`spans`] lists what it has to draw, [`nesting`]
//! sorts that into strands that viewers accept, and [`tracks`] finds each strand a free track. The
//! [`drawing`] makes events of them, for an [`array`](mod@array) or a [`file`](mod@file).

mod args;
mod array;
mod drawing;
pub(super) mod file;
mod nesting;
mod object;
mod placement;
mod spans;
mod tracks;

use std::borrow::Borrow;
use std::fmt;
use std::io::{self, Write};

use static_assertions::assert_impl_all;

use self::array::EventArray;
use self::drawing::Drawing;
use crate::record::CycleRecord;

/// Writes one recorder's cycles as a timeline, for Chrome's DevTools or Perfetto.
///
/// Cycles and their phases share a track. If the recorder
/// [keeps spans](crate::RecorderBuilder::spans_per_worker), each worker has one too. Whatever
/// overlaps without nesting goes on further tracks. Writing allocates and waits for `W`: do it
/// outside pauses, such as on a thread that
/// [takes what is queued](crate::Recorder::take_queued).
///
/// The output is whole JSON only after [`finish`](Self::finish). Dropping the writer does the same,
/// but can't report an error. In a forked child every call fails, and dropping writes nothing.
/// To mend the output after a crash, remove any half-written last line and the comma before it, and
/// add `]`.
///
/// ```
/// use mark_stats::Recorder;
/// use mark_stats::export::TraceWriter;
///
/// let recorder = Recorder::builder(1).queue(64).spans_per_worker(1024).build()?;
/// let mut trace = TraceWriter::new(Vec::new())?;
///
/// let cycle = recorder.cycle();
/// recorder.worker(0).scan(|burst| burst.add_scanned(1, 64));
/// cycle.finish()?;
///
/// trace.append(recorder.take_queued())?;
/// let json = String::from_utf8(trace.finish()?)?;
/// assert!(json.contains(r#""name":"scan""#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct TraceWriter<W: Write> {
    events: EventArray<W>,
    drawing: Drawing,
}

assert_impl_all!(TraceWriter<std::fs::File>: Send, Sync);

impl<W: Write> TraceWriter<W> {
    /// Starts a timeline in `out`, which needs no buffer of its own.
    ///
    /// # Errors
    /// If `out` can't be written.
    pub fn new(out: W) -> io::Result<Self> {
        let mut events = EventArray::open(out, &Drawing::title());
        events.flush()?;
        Ok(Self { events, drawing: Drawing::default() })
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
        for record in records {
            self.drawing.add_cycle(record.borrow(), &mut |event| {
                self.events.push(event);
                self.events.write_if_full()
            })?;
        }
        self.events.flush()
    }

    /// Ends the timeline, flushes the output and gives it back.
    ///
    /// # Errors
    /// If a write fails.
    pub fn finish(self) -> io::Result<W> {
        self.events.close()
    }
}

impl<W: Write> fmt::Debug for TraceWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TraceWriter").finish_non_exhaustive()
    }
}
