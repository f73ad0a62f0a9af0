//! Appends whole chunks to a file. Readers reject a file that ends in part of one.

use std::borrow::Borrow;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::chunk::Chunk;
use super::wire::Encoder;
use super::{events, metadata};
use crate::record::CycleRecord;

/// A chunk ends with the cycle that takes its events to this size.
const CHUNK_BYTES: usize = 1 << 20;

/// A file, or a stand-in that fails when a test wants it to.
pub(super) trait Storage: Write {
    /// Drops all after `length` bytes, and writes on from there.
    fn cut_to(&mut self, length: u64) -> io::Result<()>;
}

impl Storage for File {
    fn cut_to(&mut self, length: u64) -> io::Result<()> {
        self.set_len(length)?;
        self.seek(SeekFrom::Start(length)).map(drop)
    }
}

pub(super) struct Recording<S> {
    storage: S,
    metadata: Encoder,
    /// Bytes in whole chunks.
    length: u64,
    /// Part of a chunk may follow them.
    is_torn: bool,
    /// From the Unix epoch. Readers add up the chunks' lengths, so each starts where the last
    /// ended.
    end: Duration,
}

impl<S: Storage> Recording<S> {
    pub(super) fn start(storage: S, now: SystemTime) -> io::Result<Self> {
        let end = now.duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut recording =
            Self { storage, metadata: metadata::encode(), length: 0, is_torn: false, end };
        // An empty file is not a recording, but a chunk with no events is.
        recording.write(&Chunk::new(end))?;
        Ok(recording)
    }

    pub(super) fn append(
        &mut self,
        records: impl IntoIterator<Item = impl Borrow<CycleRecord>>,
    ) -> io::Result<()> {
        self.mend()?;
        let mut chunk = Chunk::new(self.end);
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

    fn write(&mut self, chunk: &Chunk) -> io::Result<()> {
        let encoded = chunk.encode(&self.metadata);
        if let Err(error) = self.storage.write_all(encoded.bytes()) {
            self.is_torn = true;
            // The write's error says more. If this fails too, the next append tries again.
            let _ = self.mend();
            return Err(error);
        }
        self.length += encoded.bytes().len() as u64;
        self.end = chunk.end();
        Ok(())
    }

    fn mend(&mut self) -> io::Result<()> {
        if self.is_torn {
            self.storage.cut_to(self.length)?;
            self.is_torn = false;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind::{PermissionDenied, StorageFull};

    use jfrs::reader::JfrReader;

    use super::*;
    use crate::{ManualClock, Recorder};

    /// A real file on a disk that has only `room` bytes left.
    struct Disk {
        file: File,
        room: usize,
        can_cut: bool,
    }

    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            if self.room == 0 {
                return Err(StorageFull.into());
            }
            let written = self.file.write(&bytes[..bytes.len().min(self.room)])?;
            self.room -= written;
            Ok(written)
        }

        fn flush(&mut self) -> io::Result<()> {
            self.file.flush()
        }
    }

    impl Storage for Disk {
        fn cut_to(&mut self, length: u64) -> io::Result<()> {
            if self.can_cut { self.file.cut_to(length) } else { Err(PermissionDenied.into()) }
        }
    }

    /// A recording of cycle 1, with the records of cycles 2 and 3.
    fn recording() -> (Recording<Disk>, [CycleRecord; 2]) {
        let recorder = Recorder::builder(1).clock(ManualClock::default()).build().unwrap();
        let cycle = || CycleRecord::clone(&recorder.begin_cycle().unwrap().finish().unwrap());
        let disk = Disk { file: tempfile::tempfile().unwrap(), room: usize::MAX, can_cut: true };
        let mut recording = Recording::start(disk, SystemTime::now()).unwrap();
        recording.append([cycle()]).unwrap();
        (recording, [cycle(), cycle()])
    }

    /// Reads the file to its end, and leaves its position where it was.
    fn gc_ids(recording: &Recording<Disk>) -> Vec<i32> {
        let mut file = &recording.storage.file;
        let position = file.stream_position().unwrap();
        let mut ids = Vec::new();
        for chunk in JfrReader::new(file).chunks() {
            let (mut reader, chunk) = chunk.unwrap();
            for event in reader.events(&chunk).map(Result::unwrap) {
                if event.class.name() == "jdk.GarbageCollection" {
                    ids.push(event.value().get_field("gcId").unwrap().value.try_into().unwrap());
                }
            }
        }
        file.seek(SeekFrom::Start(position)).unwrap();
        ids
    }

    #[test]
    fn a_failed_write_leaves_the_earlier_chunks_and_a_later_one_works() {
        for room in [0, 1, 68, 1000] {
            let (mut recording, [second, third]) = recording();
            recording.storage.room = room;
            assert_eq!(recording.append([second]).unwrap_err().kind(), StorageFull);
            assert_eq!(gc_ids(&recording), [1]);

            recording.storage.room = usize::MAX;
            recording.append([third]).unwrap();
            assert_eq!(gc_ids(&recording), [1, 3]);
        }
    }

    #[test]
    fn nothing_is_written_after_a_tear_until_it_can_be_cut_off() {
        let (mut recording, [second, third]) = recording();
        (recording.storage.room, recording.storage.can_cut) = (100, false);
        assert_eq!(recording.append([second]).unwrap_err().kind(), StorageFull);

        recording.storage.room = usize::MAX;
        assert_eq!(recording.append([&third]).unwrap_err().kind(), PermissionDenied);

        recording.storage.can_cut = true;
        recording.append([third]).unwrap();
        assert_eq!(gc_ids(&recording), [1, 3]);
    }
}
