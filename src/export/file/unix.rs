//! Opening, locking and telling files apart, on Linux, Android and macOS.

#![allow(unsafe_code, reason = "the standard library has no file locks before Rust 1.89")]

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Every write goes to the end, so a file that was just emptied gets no hole.
pub(super) fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).open(path)
}

/// Returns false if another writer has the file. A file system without locks never says so.
pub(super) fn try_lock(file: &File) -> bool {
    flock(file, libc::LOCK_EX | libc::LOCK_NB).err().map(|error| error.kind())
        != Some(ErrorKind::WouldBlock)
}

/// Closing is not enough, since a child shares the lock until it executes a program or exits.
pub(super) fn unlock(file: &File) {
    let _ = flock(file, libc::LOCK_UN);
}

fn flock(file: &File, operation: libc::c_int) -> io::Result<()> {
    // SAFETY: the call touches no memory, and the borrow keeps the descriptor open.
    let result = unsafe { libc::flock(file.as_raw_fd(), operation) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub(super) fn is_same(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

/// Standard output or error, if that is redirected to `file`.
pub(super) fn standard_stream(file: &Metadata) -> Option<File> {
    let copies = [io::stdout().as_fd(), io::stderr().as_fd()].map(|fd| fd.try_clone_to_owned());
    let mut streams = copies.into_iter().flatten().map(File::from);
    streams.find(|stream| stream.metadata().is_ok_and(|stream| is_same(&stream, file)))
}
