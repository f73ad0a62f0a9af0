//! The log: a `key=value` line for each cycle.
//!
//! Each line is one write, so that it stays whole among those of other threads and processes.

use std::io;

use super::os;
use super::output::Output;
use super::rotation::{RotatingFile, Rotation};
use crate::CycleRecord;
use crate::export::file::OutputFile;

pub(super) enum Log {
    File(RotatingFile),
    Stderr,
}

impl Log {
    pub(super) fn in_file(file: OutputFile, rotation: Rotation) -> Self {
        Self::File(RotatingFile::new(file.accepting_others(), rotation, Vec::new()))
    }
}

impl Output for Log {
    fn write(&mut self, records: &[CycleRecord]) -> io::Result<()> {
        let mut lines = records.iter().map(|record| format!("{}\n", record.line()));
        match self {
            Self::File(file) => {
                file.refresh()?;
                lines.try_for_each(|line| file.append(line.as_bytes()))
            }
            Self::Stderr => lines.try_for_each(|line| os::write_to_stderr(line.as_bytes())),
        }
    }
}
