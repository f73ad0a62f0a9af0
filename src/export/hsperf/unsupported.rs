//! The twin of the shared file for systems other than Linux.

use std::io;
use std::ops::Range;

#[derive(Debug)]
pub(super) enum SharedFile {}

impl SharedFile {
    pub(super) fn create(_image: &[u8]) -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "hsperfdata is supported only on Linux"))
    }

    pub(super) fn is_inherited(&self) -> bool {
        match *self {}
    }

    pub(super) fn update(&mut self, _image: &[u8], _parts: &[Range<usize>]) -> io::Result<()> {
        match *self {}
    }
}
