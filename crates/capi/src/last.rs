//! Keeps the last record, so that neither a cycle nor a reader waits for the other.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use mark_stats::{CycleRecord, FinishedCycle};

use crate::status::Status::MarkStatsBusy;
use crate::status::{Outcome, Status};

/// One for the newest record, one for the next, and one for a reader that is stopped. A recorder
/// lends four.
const PLACES: usize = 3;

#[derive(Default)]
pub(crate) struct LastRecord {
    places: [RwLock<Option<Kept>>; PLACES],
    /// The newest record's place, or `PLACES` if there was none for it. Stored with `Release` once
    /// the place is unlocked, for the `Acquire` in `read`.
    newest: AtomicUsize,
    /// Whether the program ever reads a record. Until it does, none is judged for it.
    is_wanted: AtomicBool,
}

/// The first look at an estimated cycle judges it, and a second would wait for that.
struct Kept {
    cycle: FinishedCycle,
    /// Set before the first look, and `is_seen` after it, with `Release` for the next reader.
    is_claimed: AtomicBool,
    is_seen: AtomicBool,
}

impl Kept {
    /// `None` while another thread has its first look.
    fn record(&self) -> Option<&CycleRecord> {
        (self.is_seen.load(Acquire) || !self.is_claimed.swap(true, Relaxed)).then(|| {
            let record: &CycleRecord = &self.cycle;
            self.is_seen.store(true, Release);
            record
        })
    }
}

impl LastRecord {
    pub(crate) fn replace(&self, cycle: FinishedCycle) {
        let record: Kept = Kept { cycle, is_claimed: false.into(), is_seen: false.into() };
        if self.is_wanted.load(Relaxed) {
            record.record();
        }
        let newest: usize = self.newest.load(Acquire);
        let mut others = (0..PLACES).filter(|&index: &usize| index != newest);
        let free: Option<(usize, RwLockWriteGuard<'_, Option<Kept>>)> =
            others.find_map(|index: usize| Some((index, self.places[index].try_write().ok()?)));
        let index: usize = free.map_or(
            PLACES,
            |(index, mut place): (usize, RwLockWriteGuard<'_, Option<Kept>>)| {
                *place = Some(record);
                index
            },
        );
        self.newest.store(index, Release);
    }

    /// `read` gets `None` until a cycle has finished.
    pub(crate) fn read<R>(&self, read: impl FnOnce(Option<&CycleRecord>) -> R) -> Outcome<R> {
        // An attempt fails if two cycles finish between its two steps.
        let attempt = |_| self.places.get(self.newest.load(Acquire))?.try_read().ok();
        let place: RwLockReadGuard<'_, Option<Kept>> =
            (0..PLACES).find_map(attempt).ok_or(MarkStatsBusy)?;
        self.is_wanted.store(true, Relaxed);
        let record: Option<Result<&CycleRecord, Status>> =
            place.as_ref().map(|kept: &Kept| kept.record().ok_or(MarkStatsBusy));
        Ok(read(record.transpose()?))
    }
}
