//! The twin of the shared file for systems other than Linux.

use std::io;
use std::sync::atomic::AtomicU64;

#[derive(Debug)]
pub(super) enum SharedFile {}

impl SharedFile {
    pub(super) fn create(_image: &[u8]) -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "hsperfdata is supported only on Linux"))
    }

    pub(super) fn words(&self) -> Option<&[AtomicU64]> {
        match *self {}
    }
}
