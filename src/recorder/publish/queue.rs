//! Hands copies of records to an exporting thread, in fixed memory.

use std::sync::atomic::Ordering::{Acquire, Release};

use crate::record::CycleRecord;
use crate::sync::{AtomicBool, Mutex, Word};

/// `is_full` says whose turn it is, so the lock is never contended.
struct Cell {
    is_full: AtomicBool,
    record: Mutex<CycleRecord>,
}

/// A ring with one writer at a time, which never waits for a reader.
pub(in crate::recorder) struct Queue {
    cells: Box<[Cell]>,
    next_to_write: Word,
    /// Readers take turns.
    next_to_read: Mutex<usize>,
    lost: Word,
}

impl Queue {
    pub(in crate::recorder) fn new(records: impl Iterator<Item = CycleRecord>) -> Self {
        let cell = |record| Cell { is_full: AtomicBool::new(false), record: Mutex::new(record) };
        Self {
            cells: records.map(cell).collect(),
            next_to_write: Word::default(),
            next_to_read: Mutex::new(0),
            lost: Word::default(),
        }
    }

    /// Notes the losses so far in `record`, and queues a copy. Returns false if it was turned away.
    pub(in crate::recorder) fn push(&self, record: &mut CycleRecord) -> bool {
        record.records_lost = self.lost.get();
        let position = self.next_to_write.get() as usize;
        let Some(cell) = self.cells.get(position) else {
            // No queue was asked for, so nothing is lost.
            return true;
        };
        if cell.is_full.load(Acquire) {
            self.lost.add(1);
            return false;
        }
        cell.record.lock().overwrite(record);
        cell.is_full.store(true, Release);
        self.next_to_write.set(((position + 1) % self.cells.len()) as u64);
        true
    }

    #[cfg(any(feature = "hsperf", feature = "metrics"))]
    pub(in crate::recorder) fn lost(&self) -> u64 {
        self.lost.get()
    }

    pub(in crate::recorder) fn pop(&self) -> Option<CycleRecord> {
        let mut position = self.next_to_read.lock();
        let cell = self.cells.get(*position).filter(|cell| cell.is_full.load(Acquire))?;
        let record = cell.record.lock().clone();
        cell.is_full.store(false, Release);
        *position = (*position + 1) % self.cells.len();
        Some(record)
    }
}
