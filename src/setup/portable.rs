//! The twin of `unix.rs` for systems with no `fork`, signal masks or named pipes to mind.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub(super) fn with_signals_blocked<R>(spawn: impl FnOnce() -> R) -> R {
    spawn()
}

pub(super) fn write_to_stderr(text: &[u8]) -> io::Result<()> {
    io::stderr().write_all(text)
}

pub(super) fn is_privileged() -> bool {
    false
}

pub(super) fn probe_pipe(_path: &Path) -> io::Result<Option<File>> {
    Ok(None)
}

/// `None` unless it is UTF-8.
pub(super) fn path_of(bytes: Vec<u8>) -> Option<PathBuf> {
    String::from_utf8(bytes).ok().map(PathBuf::from)
}
