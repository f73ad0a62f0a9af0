//! The twin of `unix.rs` for systems where a program can't close handles that it doesn't know.

use std::fs::{File, Metadata};
use std::io;
use std::time::Duration;

/// Tells one file from another. The standard library gives no identity here, so a file of the same
/// length passes for the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileId(u64);

impl FileId {
    pub(crate) fn of(file: &Metadata) -> Self {
        Self(file.len())
    }
}

#[derive(Debug)]
pub(crate) struct OwnFile(File);

impl OwnFile {
    pub(crate) fn new(file: File) -> io::Result<Self> {
        Ok(Self(file))
    }

    pub(crate) fn standard_stream(_file: &Metadata) -> Option<Self> {
        None
    }

    pub(crate) fn get(&self) -> Option<&File> {
        Some(&self.0)
    }

    pub(crate) fn is(&self, other: &Metadata) -> bool {
        self.0.metadata().is_ok_and(|own: Metadata| FileId::of(&own) == FileId::of(other))
    }
}

/// Only a write can tell here.
pub(super) fn has_room(_stream: &File, _at_most: Duration) -> bool {
    true
}

pub(super) fn largest_prompt_write(_stream: &File) -> usize {
    usize::MAX
}
