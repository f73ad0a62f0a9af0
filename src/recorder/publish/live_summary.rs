//! The summary, kept so that a reader never holds up a cycle.

use std::sync::{Arc, OnceLock};

use crate::record::{Layout, Summary};
use crate::sync::{Mutex, spin_loop};

/// The summary is the sum of its shards: one for each cycle that can be open, and one more.
/// Readers take turns and lock one at a time, so a cycle that finishes always finds one free.
pub(crate) struct LiveSummary {
    shards: Box<[Mutex<Summary>]>,
    /// The one more. The first reader makes it, since until then nobody needs it.
    spare: OnceLock<Mutex<Summary>>,
    reading: Mutex<()>,
}

impl LiveSummary {
    pub(crate) fn new(layout: &Arc<Layout>, open_cycles: usize) -> Self {
        let shards = (0..open_cycles).map(|_| Mutex::new(Summary::empty(layout))).collect();
        Self { shards, spare: OnceLock::new(), reading: Mutex::new(()) }
    }

    /// For the owner of an open cycle.
    pub(crate) fn update(&self, change: impl FnOnce(&mut Summary)) {
        loop {
            if let Some(mut shard) = self.shards().find_map(Mutex::try_lock) {
                return change(&mut shard);
            }
            // Someone moved on between the tries, which has freed an earlier shard.
            spin_loop();
        }
    }

    /// Adds up the shards, doing `then` to each. It allocates before it takes any lock.
    pub(crate) fn read(&self, layout: &Arc<Layout>, then: fn(&mut Summary)) -> Summary {
        let mut summary = Summary::empty(layout);
        if self.spare.get().is_none() {
            let _ = self.spare.set(Mutex::new(Summary::empty(layout)));
        }
        let _turn = self.reading.lock();
        for mut shard in self.shards().map(Mutex::lock) {
            summary.merge(&shard);
            then(&mut shard);
        }
        summary
    }

    fn shards(&self) -> impl Iterator<Item = &Mutex<Summary>> {
        self.shards.iter().chain(self.spare.get())
    }
}
