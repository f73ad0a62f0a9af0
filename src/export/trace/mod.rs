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
///
/// # What is in the file
///
/// | Track | Spans |
/// |---|---|
/// | `cycles` | each cycle, named by its kind, with each run of its phases below it, named by path |
/// | `worker N` | `scan`, and with `parallel-stats` also `out_of_work` and `barrier` |
/// | `cycles #2`, `worker N #2`, ... | what overlaps the first track's spans: an old cycle around young ones, or a phase that outlasts its sibling |
///
/// | Counter | Values, sampled at each cycle's end |
/// |---|---|
/// | `heap bytes` | `used`, also at its start; `capacity`, `live` and `allocated` |
/// | `group cpu ms` | each measured group's CPU time in that cycle |
/// | `process cpu ms` | `user` and `system` time in that cycle |
/// | `lost` | `spans` lost in that cycle; `records` that the queue has turned away, and `cycles` abandoned, so far |
///
/// A span's `cat` is `cycle`, `pause`, `concurrent` or `worker`. Its `args` has `gc`, the cycle's
/// number, and `wall_ns`. A cycle's also has each key of its `key=value` line, with names
/// unescaped.
///
/// Times are the calendar's, in microseconds since the recorder was built. If the calendar goes
/// back, the timeline goes on by ticks, so cycles keep their order. After a step in either clock,
/// the next cycle's name ends in `(after a clock step)`.
///
/// # Limits
///
/// - DevTools drops spans that touch, so each is drawn 1 ns short, and 1 ns more for each level of
///   nesting. `wall_ns` is the true length.
/// - Viewers hold times as doubles. Every span is still drawn 10 days into a run, but much later,
///   rounding can make viewers drop some.
/// - A part has no span, since a worker keeps only its total. A cycle whose clock ran backward is
///   an instant event, with no length.
/// - `pid` and `tid` number the tracks. They are not the system's ids.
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
        let mut events: EventArray<W> = EventArray::open(out, &Drawing::title());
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
            self.drawing.add_cycle(record.borrow(), &mut |event: &object::Object| {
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
