//! The threads that are attached to one slot, whose time is read off their entries.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::account::Account;
use super::thread_table::{CpuError, Refreshed, ThreadTable};
use crate::sync::{AtomicU64, AtomicUsize};

/// A thread that replaces another may attach before the old one has quite ended.
const PLACES: usize = 4;

#[derive(Debug, Default)]
struct Place {
    /// The thread's entry, plus 1; 0 if the place is free.
    entry: AtomicUsize,
    /// Its clock is the entry's total, so it needs no reading of its own.
    account: Account,
}

#[derive(Debug, Default)]
pub(crate) struct AttachedThreads {
    places: [Place; PLACES],
    /// Threads whose clock failed as they attached or left.
    failures: AtomicU64,
}

/// The time of every thread that was ever attached.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct AttachedTime {
    nanos: u64,
    failures: u64,
    is_unread: bool,
    pub(crate) has_threads: bool,
}

impl AttachedTime {
    /// `None` if a clock failed, or no thread was there: a total that stands still is then not 0.
    pub(crate) fn since(self, earlier: Self) -> Option<u64> {
        let used = self.nanos.saturating_sub(earlier.nanos);
        let is_sound = !self.is_unread && !earlier.is_unread && self.failures == earlier.failures;
        (is_sound && (used > 0 || self.has_threads)).then_some(used)
    }
}

impl AttachedThreads {
    /// Returns the place that `entry` now has. `total` is the entry's, if its clock was read.
    pub(super) fn add(&self, entry: usize, total: Option<u64>) -> Result<usize, CpuError> {
        // Acquire, from `remove`: the account stands as the last thread left it.
        let take = |place: &Place| place.entry.compare_exchange(0, entry + 1, Acquire, Relaxed);
        let index = self.places.iter().position(|place| take(place).is_ok());
        let index = index.ok_or(CpuError::TooManyThreads)?;
        match total {
            Some(total) => self.places[index].account.start(total),
            None => drop(self.failures.fetch_add(1, Relaxed)),
        }
        Ok(index)
    }

    pub(super) fn remove(&self, place: usize, total: Option<u64>) {
        let Place { entry, account } = &self.places[place];
        if total.is_none() {
            self.failures.fetch_add(1, Relaxed);
        }
        account.stop(total);
        // Release, to `add`.
        entry.store(0, Release);
    }

    /// Reads the threads' clocks, unless all clocks have just been `refreshed`.
    pub(super) fn time(&self, table: &ThreadTable, refreshed: Option<Refreshed>) -> AttachedTime {
        let mut time = AttachedTime::default();
        for Place { entry, account } in &self.places {
            time.is_unread |= !account.refresh(|| {
                let entry = table.entries.get(entry.load(Relaxed).checked_sub(1)?)?;
                if refreshed.is_none() {
                    entry.refresh(&*table.source);
                }
                entry.total()
            });
            time.has_threads |= account.is_running();
            time.nanos = time.nanos.wrapping_add(account.balance().unwrap_or(0));
        }
        AttachedTime { failures: self.failures.load(Relaxed), ..time }
    }
}
