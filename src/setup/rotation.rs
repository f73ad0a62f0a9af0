//! Files of lines that are kept to a bounded size.

use std::io;

use crate::export::file::OutputFile;

#[derive(Clone, Copy, Debug)]
pub(super) struct Rotation {
    /// The bytes that a file may reach. One with a single long line can pass it.
    pub(super) max_size: u64,
    /// How many older files stay beside the current one.
    pub(super) keep: u32,
}

impl Default for Rotation {
    /// 320 MiB in all: a day of stored cycles at about one a second, and little of any disk.
    fn default() -> Self {
        Self { max_size: 64 << 20, keep: 4 }
    }
}

pub(super) struct RotatingFile {
    file: OutputFile,
    rotation: Rotation,
    /// What each file begins with.
    header: Vec<u8>,
}

impl RotatingFile {
    pub(super) fn new(file: OutputFile, rotation: Rotation, header: Vec<u8>) -> Self {
        Self { file, rotation, header }
    }

    /// To be called before each round of lines. Begins again a file that others emptied or took.
    pub(super) fn refresh(&mut self) -> io::Result<()> {
        self.file.refresh()?;
        self.begin_if_empty()
    }

    /// Adds `line`, which ends in a newline, in one write: whole or not at all.
    pub(super) fn append(&mut self, line: &[u8]) -> io::Result<()> {
        let has_lines = self.file.len() > self.header.len() as u64;
        let is_full = self.file.len() + line.len() as u64 > self.rotation.max_size;
        if has_lines && is_full && !self.file.is_stream() {
            self.file.rotate(self.rotation.keep)?;
            self.begin_if_empty()?;
        }
        self.file.append(line)
    }

    fn begin_if_empty(&mut self) -> io::Result<()> {
        if self.file.len() == 0 { self.file.append(&self.header) } else { Ok(()) }
    }
}
