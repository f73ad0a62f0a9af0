//! The twin of `unix.rs`, for Windows and other systems.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

use crate::descriptor::FileId;

/// Not for appending, since Windows can't shorten a file through such a handle.
pub(super) fn open(path: &Path) -> io::Result<File> {
    let mut options: OpenOptions = OpenOptions::new();
    options.write(true).create(true).truncate(false);
    #[cfg(windows)]
    {
        const SHARE_READ_AND_DELETE: u32 = 0x1 | 0x4;
        std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, SHARE_READ_AND_DELETE);
    }
    options.open(path).map_err(|error| {
        const SHARING_VIOLATION: i32 = 32;
        let is_taken: bool = cfg!(windows) && error.raw_os_error() == Some(SHARING_VIOLATION);
        if is_taken { super::taken() } else { error }
    })
}

/// Windows has turned other writers away in [`open`].
pub(super) fn try_lock(_file: &File) -> bool {
    true
}

pub(super) fn unlock(_file: &File) {}

pub(super) fn probe_pipe(_path: &Path) -> io::Result<Option<File>> {
    Ok(None)
}

pub(super) fn root() -> Option<FileId> {
    None
}

pub(super) fn set_writer(_file: &File, _writer: &str) {}

pub(super) fn writer(_path: &Path) -> Option<String> {
    None
}
