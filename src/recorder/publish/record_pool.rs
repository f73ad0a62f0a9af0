//! Storage for records, made once and lent to one cycle after another.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use static_assertions::assert_impl_all;

use crate::record::CycleRecord;
use crate::recorder::Shared;
use crate::sync::Mutex;

/// Finished cycles that a user can hold while the most cycles are open.
pub(in crate::recorder) const SPARE_RECORDS: usize = 4;

/// A lock for each record, so that a thread giving one back never holds up a thread taking another.
pub(in crate::recorder) struct Shelves(Box<[Mutex<Option<CycleRecord>>]>);

impl Shelves {
    pub(in crate::recorder) fn new(records: impl Iterator<Item = CycleRecord>) -> Self {
        Self(records.map(|record| Mutex::new(Some(record))).collect())
    }

    fn take(&self) -> Option<(usize, CycleRecord)> {
        self.0
            .iter()
            .enumerate()
            .find_map(|(index, shelf)| Some((index, shelf.try_lock()?.take()?)))
    }

    fn put_back(&self, index: usize, record: CycleRecord) {
        *self.0[index].lock() = Some(record);
    }
}

/// The [`CycleRecord`] of a cycle that has just finished, in storage lent by the recorder.
///
/// The loan is what lets a cycle finish without allocating. Up to four can be held at once, on any
/// thread. To keep more, keep [copies](Self::to_record), or read them from the
/// [queue](crate::RecorderBuilder::queue).
pub struct FinishedCycle {
    record: CycleRecord,
    shelf: usize,
    shared: Arc<Shared>,
}

assert_impl_all!(FinishedCycle: Send, Sync);

impl FinishedCycle {
    pub(in crate::recorder) fn take(shared: &Arc<Shared>) -> Option<Self> {
        let (shelf, record) = shared.shelves.take()?;
        Some(Self { record, shelf, shared: Arc::clone(shared) })
    }

    pub(in crate::recorder) fn record_mut(&mut self) -> &mut CycleRecord {
        &mut self.record
    }

    /// A copy to keep. It allocates, so make it outside the pause.
    pub fn to_record(&self) -> CycleRecord {
        self.record.clone()
    }
}

impl Deref for FinishedCycle {
    type Target = CycleRecord;

    fn deref(&self) -> &CycleRecord {
        &self.record
    }
}

impl Borrow<CycleRecord> for FinishedCycle {
    fn borrow(&self) -> &CycleRecord {
        &self.record
    }
}

impl Drop for FinishedCycle {
    fn drop(&mut self) {
        let hollow = CycleRecord::hollow(Arc::clone(&self.record.layout), self.record.cpu.clone());
        self.shared.shelves.put_back(self.shelf, std::mem::replace(&mut self.record, hollow));
    }
}

impl fmt::Debug for FinishedCycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.record.fmt(f)
    }
}
