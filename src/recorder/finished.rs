//! A finished cycle's record, on loan from its recorder.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crossbeam_utils::atomic::AtomicCell;
use static_assertions::assert_impl_all;

use super::shared::Shared;
use crate::diagnosis;
use crate::record::CycleRecord;

/// Finished cycles that a user can hold while the most cycles are open: enough to compare the last
/// few, or to have them on their way to another thread.
pub(super) const SPARE_RECORDS: usize = 4;

/// The [`CycleRecord`] of a cycle that has just finished, in storage lent by the recorder.
///
/// The loan is what lets a cycle finish without allocating. Up to four can be held at once, on any
/// thread. To keep more, keep [copies](Self::to_record), or read them from the
/// [queue](crate::RecorderBuilder::queue).
///
/// An [estimated](CycleRecord::is_estimated) cycle is judged when it is first looked at, which takes
/// microseconds and doesn't allocate. A second thread that looks meanwhile waits for that.
pub struct FinishedCycle {
    /// A record that the budget left without a verdict waits here until someone looks at it.
    unseen: AtomicCell<Option<Box<CycleRecord>>>,
    seen: OnceLock<Option<Box<CycleRecord>>>,
    /// The record's, in the recorder's pool.
    position: usize,
    shared: Arc<Shared>,
}

assert_impl_all!(FinishedCycle: Send, Sync);

impl FinishedCycle {
    pub(super) fn new(
        shared: Arc<Shared>,
        position: usize,
        record: Option<Box<CycleRecord>>,
    ) -> Self {
        let (unseen, seen): (Option<Box<CycleRecord>>, OnceLock<Option<Box<CycleRecord>>>) =
            match record {
                Some(record) if !record.is_judged => (Some(record), OnceLock::new()),
                record => (None, OnceLock::from(record)),
            };
        Self { unseen: AtomicCell::new(unseen), seen, position, shared }
    }

    /// A copy to keep. It allocates, so make it outside the pause.
    pub fn to_record(&self) -> CycleRecord {
        CycleRecord::clone(self)
    }
}

impl Deref for FinishedCycle {
    type Target = CycleRecord;

    fn deref(&self) -> &CycleRecord {
        let judged = || {
            let mut record: Box<CycleRecord> = self.unseen.take()?;
            diagnosis::complete(&mut record);
            Some(record)
        };
        self.seen.get_or_init(judged).as_deref().unwrap_or(&self.shared.empty_record)
    }
}

impl Borrow<CycleRecord> for FinishedCycle {
    fn borrow(&self) -> &CycleRecord {
        self
    }
}

impl Drop for FinishedCycle {
    fn drop(&mut self) {
        if let Some(record) = self.seen.take().unwrap_or_else(|| self.unseen.take()) {
            self.shared.records.put_back(self.position, record);
        }
    }
}

impl fmt::Debug for FinishedCycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
