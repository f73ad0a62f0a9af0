//! Keeps the last record, so that neither a cycle nor a reader waits for the other.

use std::sync::RwLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use mark_stats::{CycleRecord, FinishedCycle};

use crate::status::Outcome;
use crate::status::Status::MarkStatsBusy;

/// One for the newest record, one for the next, and one for a reader that is stopped. A recorder
/// lends four.
const PLACES: usize = 3;

#[derive(Default)]
pub(crate) struct LastRecord {
    places: [RwLock<Option<FinishedCycle>>; PLACES],
    /// The newest record's place, or `PLACES` if there was none for it. Stored with `Release` once
    /// the place is unlocked, for the `Acquire` in `read`.
    newest: AtomicUsize,
}

impl LastRecord {
    pub(crate) fn replace(&self, record: FinishedCycle) {
        let newest = self.newest.load(Acquire);
        let mut others = (0..PLACES).filter(|&index| index != newest);
        let free = others.find_map(|index| Some((index, self.places[index].try_write().ok()?)));
        let index = free.map_or(PLACES, |(index, mut place)| {
            *place = Some(record);
            index
        });
        self.newest.store(index, Release);
    }

    /// `read` gets `None` until a cycle has finished.
    pub(crate) fn read<R>(&self, read: impl FnOnce(Option<&CycleRecord>) -> R) -> Outcome<R> {
        // An attempt fails if two cycles finish between its two steps.
        let attempt = |_| self.places.get(self.newest.load(Acquire))?.try_read().ok();
        let place = (0..PLACES).find_map(attempt).ok_or(MarkStatsBusy)?;
        Ok(read(place.as_deref()))
    }
}
