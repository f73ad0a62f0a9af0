//! Small files of Linux's kernel, read again and again with no allocation.
//!
//! Opening one costs several times as much as reading it, so a bounded number are kept open.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::descriptor::{OwnFile, without_cancellation};
use crate::fork::Generation;

/// An eighth of the usual limit of 1024. Descriptors belong to the process, so the count does too.
const MAX_KEPT: usize = 128;
static KEPT: AtomicUsize = AtomicUsize::new(0);

/// Holds a cgroup's `cpu.stat`, which is the longest.
const MAX_BYTES: usize = 512;

#[derive(Debug)]
pub(crate) struct KeptFile {
    file: OwnFile,
    /// In a forked child, the file would describe the parent.
    generation: Generation,
}

impl KeptFile {
    /// `None` also if as many are kept as may be.
    pub(super) fn open(path: &CStr) -> Option<Self> {
        let one_more = |kept: usize| (kept < MAX_KEPT).then_some(kept + 1);
        KEPT.fetch_update(Relaxed, Relaxed, one_more).ok()?;
        let Some(file) = without_cancellation(|| OwnFile::new(open(path)?).ok()) else {
            KEPT.fetch_sub(1, Relaxed);
            return None;
        };
        Some(Self { file, generation: Generation::current() })
    }

    fn get(&self) -> Option<&File> {
        self.generation.is_current().then(|| self.file.get())?
    }
}

impl Drop for KeptFile {
    fn drop(&mut self) {
        KEPT.fetch_sub(1, Relaxed);
    }
}

/// Has the kernel enlarge the table of descriptors now. In a process with threads that takes
/// milliseconds, which would otherwise fall in the first pause.
pub(super) fn make_room() {
    drop(KeptFile::open(c"/"));
}

/// Parses the file at `path`, which is opened for the occasion unless it is `kept`.
pub(super) fn parse<T>(
    kept: Option<&KeptFile>,
    path: &CStr,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Option<T> {
    let mut bytes: [u8; MAX_BYTES] = [0; MAX_BYTES];
    let length: usize = without_cancellation(|| match kept.and_then(KeptFile::get) {
        Some(file) => file.read_at(&mut bytes, 0).ok(),
        None => open(path)?.read_at(&mut bytes, 0).ok(),
    })?;
    parse(str::from_utf8(&bytes[..length]).ok()?)
}

/// The file with a thread's time on the CPU, its time queued, and its count of time slices.
pub(super) fn schedstat_path(thread: u32, buffer: &mut [u8; 64]) -> Option<&CStr> {
    write!(&mut buffer[..], "/proc/self/task/{thread}/schedstat\0").ok()?;
    CStr::from_bytes_until_nul(buffer).ok()
}

/// The standard library allocates only for a path of over 384 bytes.
fn open(path: &CStr) -> Option<File> {
    File::open(OsStr::from_bytes(path.to_bytes())).ok()
}
