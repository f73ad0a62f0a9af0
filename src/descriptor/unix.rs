//! Descriptors on Linux, Android and macOS. Nothing here allocates.

#![allow(unsafe_code, reason = "a descriptor that others may have closed has no safe interface")]

use std::fs::{File, Metadata};
use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use super::without_cancellation;

/// The usual limit on descriptors. Going higher would enlarge the table that each fork copies.
const USUAL_LIMIT: libc::rlim_t = 1024;

/// Tells one file from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileId {
    pub(crate) device: u64,
    pub(crate) inode: u64,
}

impl FileId {
    pub(crate) fn of(file: &Metadata) -> Self {
        Self { device: file.dev(), inode: file.ino() }
    }

    /// The file that `descriptor` means now; `None` if it is closed.
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub(crate) fn behind(descriptor: RawFd) -> Option<Self> {
        #[cfg(not(target_os = "linux"))]
        use libc::{fstat, stat};
        #[cfg(target_os = "linux")]
        use libc::{fstat64 as fstat, stat64 as stat};

        let mut status: MaybeUninit<stat> = MaybeUninit::uninit();
        // SAFETY: the call writes one `stat`, and only fails for a number that is not open.
        if unsafe { fstat(descriptor, status.as_mut_ptr()) } != 0 {
            return None;
        }
        // SAFETY: the call succeeded, so it wrote the struct.
        let status: stat = unsafe { status.assume_init() };
        Some(Self { device: status.st_dev as u64, inode: status.st_ino as u64 })
    }
}

/// An open file that is used, and closed, only while its number can be shown to mean it.
#[derive(Debug)]
pub(crate) struct OwnFile {
    file: ManuallyDrop<File>,
    id: FileId,
    /// It is the program's standard output or error, which is never closed.
    is_borrowed: bool,
    /// A number that was lost stays lost, even if the same file is later opened under it.
    is_lost: AtomicBool,
}

impl OwnFile {
    /// Moves `file` to the top quarter of the descriptors, so that the program's own files get the
    /// numbers that they would have had. If that is full, it goes as high as it can.
    pub(crate) fn new(file: File) -> io::Result<Self> {
        let limit: RawFd = usable_descriptors();
        let copy_from = |lowest: RawFd| {
            // SAFETY: the call touches no memory, and `file` keeps its descriptor open.
            Some(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest.max(3)) })
                .filter(|&copy: &RawFd| copy >= 0)
        };
        let copy: Option<RawFd> =
            (0..4).rev().find_map(|quarters: RawFd| copy_from(limit / 4 * quarters));
        copy.and_then(|copy: RawFd| Self::at(copy, false)).ok_or_else(io::Error::last_os_error)
    }

    /// Standard output or error, if that is redirected to `file`. A copy would keep a pipe open after
    /// the program, or a daemon that it has forked, has closed it.
    pub(crate) fn standard_stream(file: &Metadata) -> Option<Self> {
        let streams = [libc::STDOUT_FILENO, libc::STDERR_FILENO].into_iter();
        streams.filter_map(|stream: RawFd| Self::at(stream, true)).find(|it: &Self| it.is(file))
    }

    fn at(descriptor: RawFd, is_borrowed: bool) -> Option<Self> {
        let id: FileId = FileId::behind(descriptor)?;
        // SAFETY: the descriptor is open, and it is closed only if it is a copy that `new` made.
        let file: ManuallyDrop<File> = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
        Some(Self { file, id, is_borrowed, is_lost: AtomicBool::new(false) })
    }

    /// The file, unless the program has closed or replaced its descriptor.
    pub(crate) fn get(&self) -> Option<&File> {
        if self.is_lost.load(Relaxed) || FileId::behind(self.file.as_raw_fd()) != Some(self.id) {
            self.is_lost.store(true, Relaxed);
            return None;
        }
        Some(&self.file)
    }

    /// Whether `other` describes the file that this was opened as, lost or not.
    pub(crate) fn is(&self, other: &Metadata) -> bool {
        self.id == FileId::of(other)
    }
}

impl Drop for OwnFile {
    fn drop(&mut self) {
        if !self.is_borrowed && self.get().is_some() {
            // SAFETY: the file is not used again.
            without_cancellation(|| unsafe { ManuallyDrop::drop(&mut self.file) });
        }
    }
}

/// Waits up to `at_most` until a write would get on, or fail. A signal ends the wait early.
pub(super) fn has_room(stream: &File, at_most: Duration) -> bool {
    let mut wanted: libc::pollfd =
        libc::pollfd { fd: stream.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
    // SAFETY: the call reads and writes one `pollfd`, which nothing else borrows.
    match unsafe { libc::poll(&mut wanted, 1, at_most.as_millis() as libc::c_int) } {
        // If the call is refused, as with a limit of no descriptors, only a write can tell.
        -1 => io::Error::last_os_error().kind() != io::ErrorKind::Interrupted,
        0 => false,
        _ if wanted.revents == libc::POLLOUT && is_nearly_full(stream) => {
            thread::sleep(at_most / 10);
            false
        }
        _ => true,
    }
}

/// gVisor calls a pipe writable with one byte free, where other systems wait for `PIPE_BUF`.
#[cfg(target_os = "linux")]
fn is_nearly_full(stream: &File) -> bool {
    let mut unread: libc::c_int = 0;
    // SAFETY: the call touches no memory, and fails for anything but a pipe.
    let size: libc::c_int = unsafe { libc::fcntl(stream.as_raw_fd(), libc::F_GETPIPE_SZ) };
    if size < 0 {
        return false;
    }
    // SAFETY: on a pipe the call writes one integer, which nothing else borrows.
    unsafe { libc::ioctl(stream.as_raw_fd(), libc::FIONREAD, &mut unread) };
    size - unread < libc::PIPE_BUF as libc::c_int
}

#[cfg(not(target_os = "linux"))]
fn is_nearly_full(_stream: &File) -> bool {
    false
}

/// The bytes that a stream with room takes without a wait.
pub(super) fn largest_prompt_write(stream: &File) -> usize {
    let is_pipe: bool = stream.metadata().is_ok_and(|it: Metadata| it.file_type().is_fifo());
    if is_pipe { libc::PIPE_BUF } else { usize::MAX }
}

fn usable_descriptors() -> RawFd {
    let mut limit: libc::rlimit = libc::rlimit { rlim_cur: USUAL_LIMIT, rlim_max: USUAL_LIMIT };
    // SAFETY: the call writes one `rlimit`, which nothing else borrows.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    limit.rlim_cur.min(USUAL_LIMIT) as RawFd
}
