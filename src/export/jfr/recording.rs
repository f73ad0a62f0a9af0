//! Appends whole chunks to a file. Readers reject a file that ends in part of one.

use std::borrow::Borrow;
use std::io;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::chunk::Chunk;
use super::wire::Encoder;
use super::{events, metadata};
use crate::export::file::OutputFile;
use crate::record::CycleRecord;

/// A chunk ends with the cycle that takes its events to this size.
const CHUNK_BYTES: usize = 1 << 20;

pub(super) struct Recording {
    file: OutputFile,
    metadata: Encoder,
    has_cycles: bool,
    /// From the Unix epoch. Readers add up the chunks' lengths, so each starts where the last
    /// ended.
    end: Duration,
}

impl Recording {
    /// Writes nothing until the first append.
    pub(super) fn new(file: OutputFile) -> Self {
        let end: Duration = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { file, metadata: metadata::encode(), has_cycles: false, end }
    }

    pub(super) fn append(
        &mut self,
        records: impl IntoIterator<Item = impl Borrow<CycleRecord>>,
    ) -> io::Result<()> {
        self.file.refresh()?;
        let mut records = records.into_iter().peekable();
        self.begin(records.peek().map(Borrow::borrow))?;
        let mut chunk: Chunk = Chunk::new(self.end);
        for record in records {
            events::add_cycle(&mut chunk, record.borrow());
            if chunk.event_bytes() >= CHUNK_BYTES {
                self.write(&chunk)?;
                chunk = Chunk::new(self.end);
            }
        }
        if chunk.event_bytes() > 0 {
            self.write(&chunk)?;
        }
        Ok(())
    }

    /// An empty file is not a recording, but a chunk with no events is.
    fn begin(&mut self, next: Option<&CycleRecord>) -> io::Result<()> {
        // A recording of stored cycles starts when they did, and not when it is written.
        let earlier: Option<Duration> =
            next.and_then(events::start_of).filter(|&start: &Duration| start < self.end);
        if let Some(start) = earlier.filter(|_| !self.has_cycles && !self.file.is_stream()) {
            self.file.cut_to(0)?;
            self.end = start;
        }
        if self.file.len() == 0 { self.write(&Chunk::new(self.end)) } else { Ok(()) }
    }

    fn write(&mut self, chunk: &Chunk) -> io::Result<()> {
        self.file.append(chunk.encode(&self.metadata).bytes())?;
        self.has_cycles |= chunk.event_bytes() > 0;
        self.end = chunk.end();
        Ok(())
    }
}
