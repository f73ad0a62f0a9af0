//! A timeline in a file that is whole JSON after every write, even if the process is then killed.

use std::io;
use std::slice::Chunks;

use super::array::{CLOSING, OPENING, SEPARATOR};
use super::drawing::Drawing;
use super::object::Object;
use crate::export::file::OutputFile;
use crate::record::CycleRecord;

/// A cycle can have thousands of spans, so this many make a write of a few megabytes at most.
const RECORDS_PER_WRITE: usize = 16;

pub(crate) struct TraceFile {
    file: OutputFile,
    drawing: Drawing,
    /// The file ends with the array's bracket, which the next write replaces.
    is_closed: bool,
}

impl TraceFile {
    /// Writes nothing until the first append.
    pub(crate) fn new(file: OutputFile) -> Self {
        Self { file, drawing: Drawing::default(), is_closed: false }
    }

    pub(crate) fn append(&mut self, records: &[&CycleRecord]) -> io::Result<()> {
        self.file.refresh()?;
        let mut batches: Chunks<'_, &CycleRecord> = records.chunks(RECORDS_PER_WRITE);
        self.write(batches.next().unwrap_or_default())?;
        batches.try_for_each(|batch: &[&CycleRecord]| self.write(batch))
    }

    fn write(&mut self, records: &[&CycleRecord]) -> io::Result<()> {
        let mut text: Vec<u8> = Vec::new();
        if self.file.len() == 0 {
            self.is_closed = false;
            self.drawing.forget_names();
            text.extend(OPENING);
            Drawing::title().write_to(&mut text);
        }
        for record in records {
            self.drawing.add_cycle(record, &mut |event: &Object| {
                text.extend(SEPARATOR);
                event.write_to(&mut text);
                Ok(())
            })?;
        }
        if text.is_empty() {
            return Ok(());
        }

        // A stream can't take its bracket back, and gets it at the finish.
        if self.file.is_stream() {
            return self.file.append(&text);
        }
        if self.is_closed {
            self.file.cut_to(self.file.len() - CLOSING.len() as u64)?;
        }
        text.extend(CLOSING);
        let written: io::Result<()> = self.file.append(&text);
        self.is_closed = written.is_ok();
        written.inspect_err(|_| {
            self.drawing.forget_names();
            // Even a full disk has room for the bracket that was just cut off.
            let _ = self.finish();
        })
    }

    pub(crate) fn finish(&mut self) -> io::Result<()> {
        if !self.is_closed && self.file.len() > 0 {
            self.file.append(CLOSING)?;
            self.is_closed = true;
        }
        Ok(())
    }
}
