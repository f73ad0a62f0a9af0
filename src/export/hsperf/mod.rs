//! Counters in HotSpot's `hsperfdata` file, which `jps`, `jstat` and `jcmd` read.

mod counters;
mod format;
#[cfg(target_os = "linux")]
mod linux;
mod name;
mod totals;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::ops::Range;
use std::{fmt, io};

use static_assertions::assert_impl_all;

use self::counters::Counters;
use self::format::Image;
#[cfg(target_os = "linux")]
use self::linux::SharedFile;
use self::totals::Totals;
#[cfg(not(target_os = "linux"))]
use self::unsupported::SharedFile;
use crate::{CycleRecord, Recorder};

/// Shows a recorder's counters to the JDK's `jps`, `jstat` and `jcmd PID PerfCounter.print`.
///
/// It keeps the file `/tmp/hsperfdata_USER/PID`, as a JVM does, and removes it when dropped. The
/// tools read that file and never call the process. Only Linux is supported.
///
/// The tools read counters one by one, so a total and its groups can be one update apart. `jps -m`
/// shows no arguments, which could hold secrets.
///
/// ```no_run
/// use mark_stats::Recorder;
/// use mark_stats::export::HsperfFile;
///
/// let recorder = Recorder::builder(4).queue(64).build()?;
/// let mut file = HsperfFile::create(&recorder)?;
///
/// // A few times a second, outside any pause:
/// recorder.take_queued().iter().for_each(|record| file.add_cycle(record));
/// file.publish();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Names
///
/// Counters are totals unless said otherwise, and times are in nanoseconds.
///
/// | HotSpot's name | Value |
/// |---|---|
/// | `sun.threads.cpu_time.GROUP` | CPU time of each group, your own included |
/// | `sun.threads.total_gc_cpu_time` | the sum of the GC groups, from the same snapshot |
/// | `sun.gc.collector.0.invocations`, `.time` (YGC, YGCT) | cycles of a `young_kind`, and their time in pauses |
/// | `sun.gc.collector.2.invocations`, `.time` (CGC, CGCT) | the pauses of other cycles that ran a concurrent phase |
/// | `sun.gc.collector.1.invocations`, `.time` (FGC, FGCT) | all remaining cycles |
/// | `sun.gc.generation.1.space.0.used`, `.capacity` (O, OU, OC) | the whole heap after the last cycle |
/// | `sun.gc.lastCause` (LGCC) | the last cycle's cause |
/// | `sun.os.hrt.*`, `sun.rt.*`, `java.rt.*` | what the tools need to list and time the process |
///
/// | After `markstats.` | Value |
/// |---|---|
/// | `cycles`, `kind.KIND.cycles`, `kind.KIND.time` | finished cycles, and their wall time |
/// | `phase.KIND.PATH.count`, `.time` | cycles in which the phase was timed, and its time; `PATH` has `.` for `/` |
/// | `objects_marked`, `scan_time`, `queued_time`, `major_faults`, ... | the workers' figures of a [line](crate::CycleRecord::line), with `_time` for `_ns` |
/// | `counter.NAME` | the counters that you declared |
/// | `worker_time.SHARE` | workers' time in parallel phases, by that line's shares |
/// | `limit.LIMIT`, `reason.LIMIT.REASON`, `throttled_cycles` | cycles, by what held them back |
/// | `last.verdict`, `last.cpus`, `last.heap_before`, `last.heap_after`, `last.heap_capacity`, `last.allocated`, `last.live` | the last cycle's |
/// | `process.user_time`, `process.system_time` | the whole process's CPU time |
/// | `abandoned`, `records_lost`, `calls_refused`, `threads_unmeasured`, `cycles_disturbed`, `clock_errors`, `clock_steps` | what the figures lack |
///
/// In your own names, a byte other than a letter or digit becomes `_` and two upper-case hex
/// digits, except that `_` stays before a lower-case letter. So `gc_sweep` stays, and `thread
/// stacks` becomes `thread_20stacks`.
///
/// Counts of cycles, errors and losses start at 0, as does each collector that the recorder's
/// declarations allow. Any other counter is absent until it is measured.
#[must_use = "the file is removed when this is dropped"]
pub struct HsperfFile {
    recorder: Recorder,
    totals: Totals,
    image: Image,
    file: SharedFile,
}

assert_impl_all!(HsperfFile: Send, Sync);

impl HsperfFile {
    /// Creates the file, with room for every counter that `recorder` can measure.
    ///
    /// A file that a dead process left under the same name is replaced.
    ///
    /// # Errors
    /// - [`AlreadyExists`](io::ErrorKind::AlreadyExists) if the name is in use: by another
    ///   `HsperfFile` or a JVM in this process, or by a process with the same ID in another
    ///   container.
    /// - [`PermissionDenied`](io::ErrorKind::PermissionDenied) if the directory is not a real
    ///   directory that only this user can write.
    /// - [`Unsupported`](io::ErrorKind::Unsupported) on systems other than Linux.
    /// - Any error from writing the file.
    pub fn create(recorder: &Recorder) -> io::Result<Self> {
        let totals: Totals = Totals::new(recorder.layout());
        let counters: Counters<'_> =
            Counters { recorder, totals: &totals, cpu: &recorder.cpu().snapshot() };
        let image: Image = Image::lay_out(&counters::constants(), &|visit| counters.each(visit));
        let file: SharedFile = SharedFile::create(image.bytes())?;
        Ok(Self { recorder: recorder.clone(), totals, image, file })
    }

    /// Adds a cycle to the totals that the next [`publish`](Self::publish) shows.
    ///
    /// It touches only ordinary memory. A record of another recorder is ignored.
    pub fn add_cycle(&mut self, record: &CycleRecord) {
        self.totals.add(record);
    }

    /// Writes the totals to the file, with the CPU times of one fresh snapshot.
    ///
    /// Call it outside any pause, since it can wait for the disk. Call it between cycles and during
    /// them too, so that CPU time keeps moving in a long concurrent phase. A file that others have
    /// emptied, removed or replaced is made again; if that fails, the next call tries again. In a
    /// forked child it does nothing.
    pub fn publish(&mut self) {
        let _ = self.try_publish();
    }

    pub(crate) fn try_publish(&mut self) -> io::Result<()> {
        let Self { recorder, totals, image, file } = self;
        if file.is_inherited() {
            return Ok(());
        }
        let counters: Counters<'_> = Counters { recorder, totals, cpu: &recorder.cpu().snapshot() };
        let parts: [Range<usize>; 3] = image.update(&|visit| counters.each(visit));
        file.update(image.bytes(), &parts)
    }
}

impl fmt::Debug for HsperfFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HsperfFile").field("file", &self.file).finish_non_exhaustive()
    }
}
