//! The entries behind one set of counters, and their sums.

use std::error::Error;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::account::WORKER_ACCOUNTS;
use super::group::{GroupSpec, MAX_GROUPS};
use super::snapshot::GroupTimes;
use super::source::{CpuSource, ThreadToken};
use super::thread_entry::ThreadEntry;
use crate::fork::Generation;
use crate::sync::{AtomicBool, AtomicU64, AtomicUsize};

/// Why a thread's time can't be billed to a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CpuError {
    /// The group was declared for other counters.
    UnknownGroup,
    /// As many threads are being measured as
    /// [`max_threads`](crate::CpuCountersBuilder::max_threads) allows.
    TooManyThreads,
    /// The thread is already measured by 16 sets of counters.
    TooManyCounters,
    /// The thread is ending, and has already left its groups for good.
    ThreadEnding,
    /// The process has no thread with that id, or this system can't read a thread by its id.
    NoSuchThread,
    /// The thread with that id is in a group already, by its own call or through another slot.
    AlreadyMeasured,
}

impl fmt::Display for CpuError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnknownGroup => "the CPU group was declared for other counters",
            Self::TooManyThreads => "too many threads are in CPU groups; raise `max_threads`",
            Self::TooManyCounters => "the thread is already measured by 16 sets of CPU counters",
            Self::ThreadEnding => "the thread is ending, and can't join a CPU group",
            Self::AlreadyMeasured => "the thread with that id is in a CPU group already",
            Self::NoSuchThread => "the process has no thread with that id whose clock can be read",
        })
    }
}

impl Error for CpuError {}

#[derive(Debug)]
pub(super) struct ThreadTable {
    pub(super) source: Arc<dyn CpuSource>,
    pub(super) groups: Arc<[GroupSpec]>,
    pub(super) entries: Box<[ThreadEntry]>,
    /// No entry from here on was ever taken, so readers stop here.
    used: AtomicUsize,
    /// Times that a thread found no room.
    refusals: AtomicU64,
    /// Whether a thread was ever named by its id, and so may have an entry that it doesn't know of.
    has_outside_threads: AtomicBool,
}

/// One thread's hold on an entry, as a number that is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EntryId(pub(crate) u64);

/// The low bits of an [`EntryId`], which hold the entry's index. The rest is its serial number.
const INDEX_BITS: u32 = 20;

/// Shows that every thread's clock has just been read, so that no sum needs to read it again.
#[derive(Clone, Copy)]
pub(crate) struct Refreshed {
    failed_before: u64,
}

impl ThreadTable {
    pub(super) fn new(source: Arc<dyn CpuSource>, groups: Arc<[GroupSpec]>, room: usize) -> Self {
        let entries: Box<[ThreadEntry]> =
            (0..room).map(|_| ThreadEntry::new(WORKER_ACCOUNTS + groups.len())).collect();
        Self {
            source,
            groups,
            entries,
            used: AtomicUsize::new(0),
            refusals: AtomicU64::new(0),
            has_outside_threads: AtomicBool::new(false),
        }
    }

    /// Gives a thread an entry: the caller, unless `other` is given. Workers that each try their own
    /// first don't search.
    pub(super) fn take_entry(
        &self,
        preferred: usize,
        other: Option<ThreadToken>,
    ) -> Result<usize, CpuError> {
        if other.is_some() {
            self.has_outside_threads.store(true, Relaxed);
        } else if self.has_outside_threads.load(Relaxed) {
            // From now on the thread bills its own time, which must not be read from outside too.
            let outside: Option<&ThreadEntry> =
                self.source.open().and_then(|token: ThreadToken| self.entry_of(token));
            outside.inspect(|entry: &&ThreadEntry| {
                entry.give_up_outside_thread(self.source.current_thread())
            });
        }
        let open = || other.or_else(|| self.source.open());
        let take = |&index: &usize| {
            self.entries.get(index).is_some_and(|it: &ThreadEntry| it.try_take(open))
        };
        let own: Option<usize> = Some(preferred).filter(take);
        let Some(index) =
            own.or_else(|| (preferred..self.entries.len()).chain(0..preferred).find(take))
        else {
            self.refusals.fetch_add(1, Relaxed);
            return Err(CpuError::TooManyThreads);
        };
        if index >= self.used.load(Relaxed) {
            // Release, to `used`.
            self.used.fetch_max(index + 1, Release);
        }
        Ok(index)
    }

    /// The entry that bills the thread with this token. Tokens that need no closing are ids.
    pub(super) fn entry_of(&self, token: ThreadToken) -> Option<&ThreadEntry> {
        self.used().find(|entry: &&ThreadEntry| entry.token() == token && entry.is_billing())
    }

    pub(super) fn refusals(&self) -> u64 {
        self.refusals.load(Relaxed)
    }

    pub(super) fn threads(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub(super) fn id_of(&self, entry: usize) -> EntryId {
        EntryId(self.entries[entry].serial() << INDEX_BITS | entry as u64)
    }

    pub(super) fn is_held(&self, id: EntryId) -> bool {
        let index: usize = (id.0 % (1 << INDEX_BITS)) as usize;
        self.entries.get(index).is_some_and(ThreadEntry::is_held) && self.id_of(index) == id
    }

    fn used(&self) -> impl Iterator<Item = &ThreadEntry> {
        // Acquire, from `take_entry`.
        self.entries[..self.used.load(Acquire)]
            .iter()
            .filter(|entry: &&ThreadEntry| entry.is_current())
    }

    fn failed_reads(&self) -> u64 {
        self.used().map(ThreadEntry::failed_reads).sum()
    }

    pub(super) fn refresh(&self) -> Refreshed {
        let failed_before: u64 = self.failed_reads();
        self.used().for_each(|entry: &ThreadEntry| entry.refresh(&*self.source));
        Refreshed { failed_before }
    }

    /// Each group's time so far, and the part of it that was not spent as a `Worker`.
    pub(super) fn sums(&self, refreshed: Refreshed) -> (GroupTimes, [u64; MAX_GROUPS]) {
        let (mut all, mut outside_workers): ([Option<u64>; MAX_GROUPS], [u64; MAX_GROUPS]) =
            ([None; MAX_GROUPS], [0; MAX_GROUPS]);
        for (index, account) in
            self.used().flat_map(|it: &ThreadEntry| it.accounts.iter().enumerate())
        {
            let Some(balance) = account.balance() else { continue };
            let group: Option<usize> =
                index.checked_sub(WORKER_ACCOUNTS).inspect(|&group: &usize| {
                    outside_workers[group] = outside_workers[group].saturating_add(balance);
                });
            let total: &mut u64 = all[group.unwrap_or(index)].get_or_insert(0);
            *total = total.saturating_add(balance);
        }
        // An end that these readings found spoils the stretch before them, and not the next.
        let ends: u64 = self.used().map(ThreadEntry::unseen_ends).sum();
        let failed_reads: Range<u64> = refreshed.failed_before + ends..self.failed_reads() + ends;
        (
            GroupTimes { nanos: all, failed_reads, generation: Generation::current() },
            outside_workers,
        )
    }
}

impl Drop for ThreadTable {
    /// Closes the tokens of threads that outlive the counters.
    fn drop(&mut self) {
        self.used().for_each(|entry: &ThreadEntry| entry.release(&*self.source));
    }
}
