//! Counters in HotSpot's `hsperfdata` file, which `jps`, `jstat` and `jcmd` read.

mod counters;
mod format;
#[cfg(target_os = "linux")]
mod linux;
mod name;
mod totals;
#[cfg(not(target_os = "linux"))]
mod unsupported;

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
/// Counts of cycles are there from the start. Any other counter appears when it is first measured.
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
        let totals = Totals::new(recorder.layout());
        let counters = Counters { recorder, totals: &totals, cpu: &recorder.cpu().snapshot() };
        let image = Image::lay_out(&counters::constants(), &|visit| counters.each(visit));
        let file = SharedFile::create(image.bytes())?;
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
        let counters = Counters { recorder, totals, cpu: &recorder.cpu().snapshot() };
        let parts = image.update(&|visit| counters.each(visit));
        file.update(image.bytes(), &parts)
    }
}

impl fmt::Debug for HsperfFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HsperfFile").field("file", &self.file).finish_non_exhaustive()
    }
}
