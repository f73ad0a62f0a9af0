//! Small files of the kernel's, read again and again with no allocation.
//!
//! Opening one costs several times as much as reading it, so a bounded number are kept open.

use std::ffi::CStr;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::fork::Generation;

/// An eighth of the usual limit of 1024. Descriptors belong to the process, so the count does too.
const MAX_KEPT: usize = 128;
static KEPT: AtomicUsize = AtomicUsize::new(0);

/// Holds a cgroup's `cpu.stat`, which is the longest.
const MAX_BYTES: usize = 512;

#[derive(Debug)]
pub(crate) struct KeptFile {
    file: ManuallyDrop<File>,
    generation: Generation,
}

impl KeptFile {
    /// `None` also if as many are kept as may be.
    pub(super) fn open(path: &CStr) -> Option<Self> {
        KEPT.fetch_update(Relaxed, Relaxed, |kept| (kept < MAX_KEPT).then_some(kept + 1)).ok()?;
        let Some(file) = open(path) else {
            KEPT.fetch_sub(1, Relaxed);
            return None;
        };
        Some(Self { file: ManuallyDrop::new(file), generation: Generation::current() })
    }
}

impl Drop for KeptFile {
    fn drop(&mut self) {
        KEPT.fetch_sub(1, Relaxed);
        // A daemon closes all that it inherits, so in a child the number may be another file's.
        if self.generation.is_current() {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}

/// Parses the file at `path`, which is opened for the occasion unless it is `kept`.
pub(super) fn parse<T>(
    kept: Option<&KeptFile>,
    path: &CStr,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Option<T> {
    let mut bytes = [0; MAX_BYTES];
    let length = match kept.filter(|kept| kept.generation.is_current()) {
        Some(kept) => kept.file.read_at(&mut bytes, 0),
        None => open(path)?.read_at(&mut bytes, 0),
    };
    parse(str::from_utf8(&bytes[..length.ok()?]).ok()?)
}

/// The file with a thread's time on the CPU, its time queued, and its count of time slices.
pub(super) fn schedstat_path(thread: u32, buffer: &mut [u8; 64]) -> Option<&CStr> {
    write!(&mut buffer[..], "/proc/self/task/{thread}/schedstat\0").ok()?;
    CStr::from_bytes_until_nul(buffer).ok()
}

/// The standard library allocates only for a path of over 384 bytes.
fn open(path: &CStr) -> Option<File> {
    File::open(std::ffi::OsStr::from_bytes(path.to_bytes())).ok()
}
