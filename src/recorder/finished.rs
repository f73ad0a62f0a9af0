//! A finished cycle's record, on loan from its recorder.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use static_assertions::assert_impl_all;

use super::shared::Shared;
use crate::record::CycleRecord;

/// Finished cycles that a user can hold while the most cycles are open: enough to compare the last
/// few, or to have them on their way to another thread.
pub(super) const SPARE_RECORDS: usize = 4;

/// The [`CycleRecord`] of a cycle that has just finished, in storage lent by the recorder.
///
/// The loan is what lets a cycle finish without allocating. Up to four can be held at once, on any
/// thread. To keep more, keep [copies](Self::to_record), or read them from the
/// [queue](crate::RecorderBuilder::queue).
pub struct FinishedCycle {
    /// With its position in the recorder's pool.
    pub(super) record: Option<(usize, Box<CycleRecord>)>,
    pub(super) shared: Arc<Shared>,
}

assert_impl_all!(FinishedCycle: Send, Sync);

impl FinishedCycle {
    /// A copy to keep. It allocates, so make it outside the pause.
    pub fn to_record(&self) -> CycleRecord {
        CycleRecord::clone(self)
    }
}

impl Deref for FinishedCycle {
    type Target = CycleRecord;

    fn deref(&self) -> &CycleRecord {
        self.record.as_ref().map_or(&self.shared.empty_record, |(_, record)| record)
    }
}

impl Borrow<CycleRecord> for FinishedCycle {
    fn borrow(&self) -> &CycleRecord {
        self
    }
}

impl Drop for FinishedCycle {
    fn drop(&mut self) {
        if let Some((position, record)) = self.record.take() {
            self.shared.records.put_back(position, record);
        }
    }
}

impl fmt::Debug for FinishedCycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
