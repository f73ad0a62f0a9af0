//! The threads that are attached to one slot, whose time is read off their entries.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::account::Account;
use super::source::ThreadToken;
use super::thread_entry::ThreadEntry;
use super::thread_table::{CpuError, Refreshed, ThreadTable};
use crate::fork::Generation;
use crate::sync::{AtomicU64, AtomicUsize};

/// A thread that replaces another may attach before the old one has quite ended.
const PLACES: usize = 4;

#[derive(Debug, Default)]
struct Place {
    /// The generation in the high half, and the thread's entry plus 1 in the low; 0 if it is free.
    holder: AtomicU64,
    /// Its clock is the entry's total, so it needs no reading of its own.
    account: Account,
}

impl Place {
    fn entry(&self) -> Option<usize> {
        entry_in(self.holder.load(Relaxed))
    }
}

/// A parent's thread doesn't count.
fn entry_in(holder: u64) -> Option<usize> {
    (holder as u32 as usize).checked_sub(1).filter(|_| holder >> 32 == Generation::current().raw())
}

#[derive(Debug, Default)]
pub(crate) struct AttachedThreads {
    places: [Place; PLACES],
    /// The generation in the high half, and how many of its threads are here in the low.
    count: AtomicU64,
    /// The place of the thread that was named by its id, plus 1; 0 if there is none.
    outside: AtomicUsize,
    /// Threads whose clock failed as they attached or left.
    failures: AtomicU64,
}

/// The time of every thread that was ever attached.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct AttachedTime {
    nanos: u64,
    failures: u64,
    is_unread: bool,
    has_threads: bool,
    /// The thread, if there is just one.
    pub(crate) only_thread: Option<ThreadToken>,
}

impl AttachedTime {
    /// `None` if a clock failed, or no thread was there: a total that stands still is then not 0.
    pub(crate) fn since(self, earlier: Self) -> Option<u64> {
        let used: u64 = self.nanos.saturating_sub(earlier.nanos);
        let is_sound: bool =
            !self.is_unread && !earlier.is_unread && self.failures == earlier.failures;
        (is_sound && (used > 0 || self.has_threads)).then_some(used)
    }
}

impl AttachedThreads {
    /// Returns the place that `entry` now has. `total` is the entry's, if its clock was read.
    pub(super) fn add(&self, entry: usize, total: Option<u64>) -> Result<usize, CpuError> {
        let holder: u64 = Generation::current().raw() << 32 | (entry as u64 + 1);
        let take = |former: u64| entry_in(former).is_none().then_some(holder);
        // Acquire, from `remove`: the account stands as the last thread left it.
        let index: Option<usize> = self
            .places
            .iter()
            .position(|it: &Place| it.holder.fetch_update(Acquire, Relaxed, take).is_ok());
        let index: usize = index.ok_or(CpuError::TooManyThreads)?;
        let one_more = |count: u64| Some(count.max(Generation::current().raw() << 32) + 1);
        let _ = self.count.fetch_update(Relaxed, Relaxed, one_more);
        // A parent's thread has left it running.
        self.places[index].account.stop(None);
        match total {
            Some(total) => self.places[index].account.start(total),
            None => drop(self.failures.fetch_add(1, Relaxed)),
        }
        Ok(index)
    }

    pub(super) fn remove(&self, place: usize, total: Option<u64>) {
        let Place { holder, account } = &self.places[place];
        if total.is_none() {
            self.failures.fetch_add(1, Relaxed);
        }
        account.stop(total);
        self.count.fetch_sub(1, Relaxed);
        // Release, to `add`.
        holder.store(0, Release);
    }

    /// Attaches a thread that runs none of our code, in place of any earlier such.
    pub(super) fn add_outside(
        &self,
        table: &ThreadTable,
        thread: u32,
        account: usize,
    ) -> Result<(), CpuError> {
        let token: ThreadToken = table.source.open_other(thread).ok_or(CpuError::NoSuchThread)?;
        let now: u64 = table.source.thread(token).ok_or(CpuError::NoSuchThread)?;
        self.replace_outside(table, 0);
        if table.entry_of(token).is_some() {
            return Err(CpuError::AlreadyMeasured);
        }
        let index: usize = table.take_entry(0, Some(token))?;
        let entry: &ThreadEntry = &table.entries[index];
        let place: usize =
            self.add(index, entry.total()).inspect_err(|_| entry.release(&*table.source))?;
        entry.start_outside_thread(account, now);
        self.replace_outside(table, place + 1);
        Ok(())
    }

    pub(super) fn replace_outside(&self, table: &ThreadTable, next: usize) {
        // AcqRel, with itself: whoever takes the place out of this word has it and its entry.
        if let Some(place) = self.outside.swap(next, AcqRel).checked_sub(1) {
            self.remove_outside(table, place);
        }
    }

    fn remove_outside(&self, table: &ThreadTable, place: usize) {
        let Some(entry) = self.places[place].entry().map(|index: usize| &table.entries[index])
        else {
            return;
        };
        let now: Option<u64> = entry.now(&*table.source);
        entry.stop_outside_thread(now);
        self.remove(place, now.and(entry.total()));
        entry.release(&*table.source);
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.count.load(Relaxed) <= Generation::current().raw() << 32
    }

    /// Reads the threads' clocks, unless all clocks have just been `refreshed`.
    pub(super) fn time(&self, table: &ThreadTable, refreshed: Option<Refreshed>) -> AttachedTime {
        let mut time: AttachedTime = AttachedTime::default();
        for (index, place) in self.places.iter().enumerate() {
            let entry = || table.entries.get(place.entry()?);
            if let Some(thread) = entry().filter(|_| place.account.is_running()) {
                if refreshed.is_none() {
                    thread.refresh(&*table.source);
                }
                let was_read: bool = place.account.refresh(|| entry()?.total());
                // As in `replace_outside`.
                if !was_read && self.outside.compare_exchange(index + 1, 0, AcqRel, Relaxed).is_ok()
                {
                    self.remove_outside(table, index);
                } else {
                    time.only_thread = (!time.has_threads).then(|| thread.token());
                    time.has_threads = true;
                    time.is_unread |= !was_read;
                }
            }
            time.nanos = time.nanos.wrapping_add(place.account.balance().unwrap_or(0));
        }
        AttachedTime { failures: self.failures.load(Relaxed), ..time }
    }
}
