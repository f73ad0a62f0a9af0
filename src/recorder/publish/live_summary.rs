//! The summary, kept so that a reader never holds up a cycle.

use std::sync::Arc;

use crate::record::{Layout, Summary};
use crate::sync::{Mutex, spin_loop};

/// The summary is the sum of two halves. Readers take turns and lock one half at a time, so the
/// other is always free for a cycle that finishes.
pub(in crate::recorder) struct Tallies {
    halves: [Mutex<Summary>; 2],
    reading: Mutex<()>,
}

impl Tallies {
    pub(in crate::recorder) fn new(layout: &Arc<Layout>) -> Self {
        Self {
            halves: std::array::from_fn(|_| Mutex::new(Summary::empty(layout))),
            reading: Mutex::new(()),
        }
    }

    /// For one writer at a time.
    pub(in crate::recorder) fn update(&self, change: impl FnOnce(&mut Summary)) {
        loop {
            if let Some(mut half) = self.halves.iter().find_map(Mutex::try_lock) {
                return change(&mut half);
            }
            // A reader moved on between the two tries, which has freed the first half.
            spin_loop();
        }
    }

    pub(in crate::recorder) fn read(&self) -> Summary {
        let _turn = self.reading.lock();
        let mut summary = self.halves[0].lock().clone();
        summary.merge(&self.halves[1].lock());
        summary
    }

    pub(in crate::recorder) fn take(&self, layout: &Arc<Layout>) -> Summary {
        let mut taken = [(); 2].map(|()| Summary::empty(layout));
        let turn = self.reading.lock();
        for (half, fresh) in self.halves.iter().zip(&mut taken) {
            std::mem::swap(&mut *half.lock(), fresh);
        }
        drop(turn);
        let [mut summary, second] = taken;
        summary.merge(&second);
        summary
    }
}
