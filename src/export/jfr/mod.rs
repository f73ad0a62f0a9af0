//! Java Flight Recorder files, format 2.1.
//!
//! A file is a series of chunks, each of which declares its own types. [`events`] turns a record
//! into the events of the [`schema`], a [`chunk`] encodes them, and the [`recording`] appends it.

mod chunk;
mod events;
mod metadata;
mod recording;
mod schema;
mod wire;

use std::borrow::Borrow;
use std::path::Path;
use std::{fmt, io};

use static_assertions::assert_impl_all;

use self::recording::Recording;
use super::file::OutputFile;
use crate::record::CycleRecord;

/// Writes cycles to a Java Flight Recorder file, for the JDK's `jfr` tool.
///
/// The file is a whole recording after every call, so there is nothing to flush or close. Writing
/// allocates and waits for the disk: do it outside pauses, such as on a thread that
/// [takes what is queued](crate::Recorder::take_queued) a few times a second.
///
/// Collections, phases and the process's CPU time are HotSpot's `jdk.*` events, and the rest are
/// `markstats.*` events. What was not measured has no event, or reads `N/A`.
///
/// ```
/// use mark_stats::Recorder;
/// use mark_stats::export::JfrWriter;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("gc.jfr");
/// let recorder = Recorder::builder(1).queue(64).build()?;
/// let mut jfr = JfrWriter::create(path)?;
///
/// let cycle = recorder.cycle();
/// recorder.worker(0).scan(|burst| burst.add_scanned(1, 64));
/// cycle.finish()?;
///
/// jfr.append(recorder.take_queued())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Events
///
/// Every event has `gcId`, the cycle's number, and its true time of day, even if the calendar has
/// gone back. A phase is named by its path.
///
/// | Event | One for each | Holds |
/// |---|---|---|
/// | `jdk.GarbageCollection` | cycle | its kind as `name`, `cause`, `sumOfPauses`, `longestPause` |
/// | `jdk.YoungGarbageCollection`, `jdk.OldGarbageCollection` | cycle, by its kind | |
/// | `jdk.GCHeapSummary` | heap size given, before and after | `when`, `heapUsed`; the capacity as `heapSpace.committedSize` |
/// | `jdk.GCCPUTime` | cycle | the whole process's `userTime` and `systemTime`; the wall time as `realTime` |
/// | `jdk.GCPhasePause` | pause | `name` |
/// | `jdk.GCPhasePauseLevel1` to `4` | run of a phase within a pause | `name` |
/// | `jdk.GCPhaseConcurrent` | run of a top-level concurrent phase | `name` |
/// | `jdk.GCPhaseConcurrentLevel1` | run of a nested concurrent phase, at any depth | `name` |
/// | `jdk.GCPhaseParallel` | worker in a parallel phase or part | `gcWorkerId`, `name`; it starts when the worker first joined, and lasts for the sum of its runs |
/// | `markstats.CycleStatistics` | cycle | `limit`, `reason`, `inferred` and the `verdict` in words; CPU and serial times; `cpus`, `throttled`; bytes `allocated` and `live`; what was lost, refused or stepped; the sums of the next event |
/// | `markstats.MarkStatistics` | worker in a cycle | its counts, scan time, stalls, CPU time, time queued, switches and page faults |
/// | `markstats.Counter` | worker and declared counter | `gcWorkerId`, `name`, `value` |
/// | `markstats.CycleCounter` | declared counter | `name`, and the cycle's total as `value` |
/// | `markstats.TimeShare` | share of the workers' time | `name`, `time`; they add up to workers × wall time, so `scanning`, `out_of_work` and `barrier` stand only where CPU time can't halve them |
/// | `markstats.GroupCPUTime` | measured group of threads | `name`, `cpuTime`, and whether it counts as `gc` |
///
/// # Limits
///
/// - A cycle with no process CPU time or no wall time has no `jdk.GCCPUTime`.
/// - A `Slot` has `MarkStatistics` but no `GCPhaseParallel`.
/// - Worker N is a thread named `gc-worker-N`. Its `osThreadId`, 10,000,000 + N, is not the
///   system's.
/// - Each write repeats about 6 kB of type declarations.
/// - `gcId` wraps at 2^31, and counts saturate at 2^63 - 2.
/// - Runs past `max_listed_runs` may get no event. The collection's sum of pauses stays exact.
pub struct JfrWriter(Recording);

assert_impl_all!(JfrWriter: Send, Sync);

impl JfrWriter {
    /// Starts a recording with no cycles at `path`, replacing any file there.
    ///
    /// # Errors
    /// If the file can't be created or written. With [`ResourceBusy`](io::ErrorKind::ResourceBusy)
    /// if another process is writing it, or began it and then forked this one.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let mut writer: JfrWriter = Self::in_file(OutputFile::take_over(path.as_ref())?);
        writer.append(&[] as &[CycleRecord]).map(|()| writer)
    }

    /// The file is a recording only after the first append.
    pub(crate) fn in_file(file: OutputFile) -> Self {
        Self(Recording::new(file))
    }

    /// Adds `records` to the file. With none, it writes nothing.
    ///
    /// Each call writes at least one chunk, and each chunk repeats a few kilobytes of type
    /// declarations, so pass all the records that are waiting.
    ///
    /// A file that others have emptied, removed or moved is begun again. If they have put anything
    /// else there, it is first kept as `FILE.changed`.
    ///
    /// # Errors
    /// If a write fails. The records of that chunk are lost, and no more are taken from `records`.
    /// The file is cut back to the chunks before it, and later calls carry on from there.
    ///
    /// In a forked child it always fails, and leaves the parent's file alone.
    pub fn append(
        &mut self,
        records: impl IntoIterator<Item = impl Borrow<CycleRecord>>,
    ) -> io::Result<()> {
        self.0.append(records)
    }
}

impl fmt::Debug for JfrWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JfrWriter").finish_non_exhaustive()
    }
}
