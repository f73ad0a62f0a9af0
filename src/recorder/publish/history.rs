//! What is remembered from one cycle to the next.

use std::sync::Mutex;

use crate::diagnosis::{CostHistory, judge};
use crate::record::{CycleRecord, Layout};

/// Its lock is only ever tried. Of two cycles that finish at once, one does without the history.
pub(in crate::recorder) struct History(Mutex<CostHistory>);

impl History {
    pub(in crate::recorder) fn new(layout: &Layout) -> Self {
        Self(Mutex::new(CostHistory::new(layout)))
    }

    /// Judges a cycle that has just finished, and learns from it.
    pub(in crate::recorder) fn add(&self, record: &mut CycleRecord) {
        judge(record, self.0.try_lock().ok().as_deref_mut());
    }
}
