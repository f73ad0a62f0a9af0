//! Files of lines that are kept to a bounded size.

use std::io;

use super::plan::Plan;
use super::settings::Rotation;
use super::stderr::Stderr;
use crate::export::file::OutputFile;

pub(super) struct RotatingFile {
    file: OutputFile,
    rotation: Rotation,
    /// What each file begins with.
    header: Vec<u8>,
    /// The file's length when it last could not be rotated. It then grows by `max_size` before the
    /// next try.
    failed_at: Option<u64>,
    stderr: Stderr,
}

impl RotatingFile {
    pub(super) fn new(file: OutputFile, plan: &Plan, header: Vec<u8>) -> Self {
        Self {
            file,
            rotation: plan.settings.rotation,
            header,
            failed_at: None,
            stderr: plan.stderr,
        }
    }

    /// To be called before each round of lines. Begins again a file that others emptied or took.
    pub(super) fn refresh(&mut self) -> io::Result<()> {
        self.file.refresh()?;
        self.begin_if_empty()
    }

    /// The bytes that can be added before the file must rotate.
    pub(super) fn room(&self) -> u64 {
        let grown: u64 = self.file.len().saturating_sub(self.failed_at.unwrap_or(0));
        if self.file.is_stream() { u64::MAX } else { self.rotation.max_size.saturating_sub(grown) }
    }

    /// Adds `lines`, which end in a newline, in one write: whole or not at all.
    pub(super) fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        let has_lines: bool = self.file.len() > self.header.len() as u64;
        if has_lines && lines.len() as u64 > self.room() {
            self.rotate();
            self.begin_if_empty()?;
        }
        self.file.append(lines)
    }

    /// A program that has dropped its rights can still write to the file that it has.
    fn rotate(&mut self) {
        let rotated: io::Result<()> = self.file.rotate(self.rotation.keep);
        if let (Err(error), None) = (&rotated, self.failed_at) {
            self.stderr.say(format_args!("the file can't rotate, so it goes on growing: {error}"));
        }
        self.failed_at = rotated.is_err().then(|| self.file.len());
    }

    fn begin_if_empty(&mut self) -> io::Result<()> {
        if self.file.len() == 0 { self.file.append(&self.header) } else { Ok(()) }
    }
}
