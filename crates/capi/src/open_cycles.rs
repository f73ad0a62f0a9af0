//! Keeps a recorder's open cycles, which C knows by their numbers.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use mark_stats::Cycle;

use crate::status::Outcome;
use crate::status::Status::*;

/// Twice the most that a recorder lets be open, since a thread may be stopped as it empties a place.
const PLACES: usize = 16;

/// A recorder's open cycles, by number.
#[derive(Default)]
pub(crate) struct OpenCycles([Place; PLACES]);

#[derive(Default)]
struct Place {
    /// 0 while it is empty. Written under the lock, and read without, so that looking for one cycle
    /// never locks another.
    number: AtomicU64,
    cycle: Mutex<Option<Cycle>>,
}

impl OpenCycles {
    pub(crate) fn abandon_all(&self) {
        self.0.iter().for_each(|place: &Place| drop(self.remove(place.number.load(Relaxed))));
    }

    pub(crate) fn insert(&self, cycle: Cycle) -> Outcome<u64> {
        let (place, mut empty): (&Place, MutexGuard<'_, Option<Cycle>>) =
            self.0.iter().find_map(|place: &Place| place.lock_if(0)).ok_or(MarkStatsNoRoom)?;
        let number: u64 = empty.insert(cycle).number();
        place.number.store(number, Relaxed);
        Ok(number)
    }

    pub(crate) fn remove(&self, number: u64) -> Outcome<Cycle> {
        let (place, mut cycle): (&Place, MutexGuard<'_, Option<Cycle>>) = self.find(number)?;
        place.number.store(0, Relaxed);
        cycle.take().ok_or(MarkStatsNoSuchCycle)
    }

    pub(crate) fn with(&self, number: u64, call: impl FnOnce(&mut Cycle) -> Outcome) -> Outcome {
        call(self.find(number)?.1.as_mut().ok_or(MarkStatsNoSuchCycle)?)
    }

    fn find(&self, number: u64) -> Outcome<(&Place, MutexGuard<'_, Option<Cycle>>)> {
        let place: Option<&Place> = self
            .0
            .iter()
            .find(|place: &&Place| number != 0 && place.number.load(Relaxed) == number);
        place.ok_or(MarkStatsNoSuchCycle)?.lock_if(number).ok_or(MarkStatsBusy)
    }
}

impl Place {
    fn lock_if(&self, number: u64) -> Option<(&Self, MutexGuard<'_, Option<Cycle>>)> {
        let matches = || self.number.load(Relaxed) == number;
        let cycle: MutexGuard<'_, Option<Cycle>> =
            matches().then(|| self.cycle.try_lock().ok())??;
        matches().then_some((self, cycle))
    }
}
