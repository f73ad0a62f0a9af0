//! What set-up asks of Linux, Android and macOS.

#![allow(unsafe_code, reason = "signal masks and user ids have no safe interface")]

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::mem::{self, ManuallyDrop};
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// A thread raises these itself, and a runtime may depend on handling them.
const FAULTS: [libc::c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

/// Runs `spawn` with signals blocked. A thread inherits the mask, so none ever reaches it.
pub(super) fn with_signals_blocked<R>(spawn: impl FnOnce() -> R) -> R {
    // SAFETY: a signal set is plain bits.
    let [mut blocked, mut before]: [libc::sigset_t; 2] = unsafe { mem::zeroed() };
    // SAFETY: the call writes one set, which nothing else borrows.
    unsafe { libc::sigfillset(&mut blocked) };
    for fault in FAULTS {
        // SAFETY: as above.
        unsafe { libc::sigdelset(&mut blocked, fault) };
    }
    // SAFETY: the call reads one set and writes another, and both are locals.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before) };
    let spawned = spawn();
    // SAFETY: as above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, &mut blocked) };
    spawned
}

/// Bypasses the standard library's lock, which would stay held for ever in a child forked meanwhile.
pub(super) fn write_to_stderr(text: &[u8]) -> io::Result<()> {
    // SAFETY: the descriptor is only written to, as the standard library does, and never closed.
    ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) }).write_all(text)
}

/// Whether the program has rights that its user lacks, who must then not name files to overwrite.
pub(super) fn is_privileged() -> bool {
    let [user, effective_user, group, effective_group] =
        [libc::getuid, libc::geteuid, libc::getgid, libc::getegid]
            // SAFETY: these calls touch no memory, and can't fail.
            .map(|id: unsafe extern "C" fn() -> u32| unsafe { id() });
    user != effective_user || group != effective_group
}

/// Fails if `path` is a named pipe with no reader, where opening it would wait for one. Hold the
/// result until the pipe is open, or its reader sees the end.
pub(super) fn probe_pipe(path: &Path) -> io::Result<Option<File>> {
    if !fs::metadata(path).is_ok_and(|found| found.file_type().is_fifo()) {
        return Ok(None);
    }
    match OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(path) {
        Err(error) if error.raw_os_error() == Some(libc::ENXIO) => {
            Err(io::Error::new(io::ErrorKind::BrokenPipe, "nothing reads the pipe"))
        }
        opened => Ok(opened.ok()),
    }
}

pub(super) fn path_of(bytes: Vec<u8>) -> Option<PathBuf> {
    Some(OsString::from_vec(bytes).into())
}
