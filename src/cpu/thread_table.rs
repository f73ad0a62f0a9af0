//! The entries behind one set of counters, and their sums.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::account::WORKER_ACCOUNTS;
use super::group::{GroupSpec, MAX_GROUPS};
use super::snapshot::GroupTimes;
use super::source::CpuSource;
use super::thread_entry::ThreadEntry;
use crate::sync::AtomicUsize;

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
}

impl fmt::Display for CpuError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnknownGroup => "the CPU group was declared for other counters",
            Self::TooManyThreads => "too many threads are in CPU groups; raise `max_threads`",
            Self::TooManyCounters => "the thread is already measured by 16 sets of CPU counters",
            Self::ThreadEnding => "the thread is ending, and can't join a CPU group",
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
}

/// Shows that every thread's clock has just been read, so that no sum needs to read it again.
#[derive(Clone, Copy)]
pub(crate) struct Refreshed {
    failed_before: u64,
}

impl ThreadTable {
    pub(super) fn new(source: Arc<dyn CpuSource>, groups: Arc<[GroupSpec]>, room: usize) -> Self {
        let entries = (0..room).map(|_| ThreadEntry::new(WORKER_ACCOUNTS + groups.len())).collect();
        Self { source, groups, entries, used: AtomicUsize::new(0) }
    }

    /// Gives the calling thread an entry. Workers that each try their own first don't search.
    pub(super) fn take_entry(&self, preferred: usize) -> Result<usize, CpuError> {
        let take = |&index: &usize| {
            self.entries.get(index).is_some_and(|entry| entry.try_take(&*self.source))
        };
        let order = (preferred..self.entries.len()).chain(0..preferred);
        let index = { order }.find(take).ok_or(CpuError::TooManyThreads)?;
        if index >= self.used().len() {
            // Release, to `used`.
            self.used.fetch_max(index + 1, Release);
        }
        Ok(index)
    }

    fn used(&self) -> &[ThreadEntry] {
        // Acquire, from `take_entry`.
        &self.entries[..self.used.load(Acquire)]
    }

    fn failed_reads(&self) -> u64 {
        self.used().iter().map(ThreadEntry::failed_reads).sum()
    }

    pub(super) fn refresh(&self) -> Refreshed {
        let failed_before = self.failed_reads();
        self.used().iter().for_each(|entry| entry.refresh(&*self.source));
        Refreshed { failed_before }
    }

    /// Each group's time so far, and the part of it that was not spent as a `Worker`.
    pub(super) fn sums(&self, refreshed: Refreshed) -> (GroupTimes, [u64; MAX_GROUPS]) {
        let (mut all, mut outside_workers) = ([None::<u64>; MAX_GROUPS], [0u64; MAX_GROUPS]);
        for (index, account) in self.used().iter().flat_map(|it| it.accounts.iter().enumerate()) {
            let Some(balance) = account.balance() else { continue };
            let group = index.checked_sub(WORKER_ACCOUNTS).inspect(|&group| {
                outside_workers[group] = outside_workers[group].saturating_add(balance);
            });
            let total = all[group.unwrap_or(index)].get_or_insert(0);
            *total = total.saturating_add(balance);
        }
        let failed_reads = refreshed.failed_before..self.failed_reads();
        (GroupTimes { nanos: all, failed_reads }, outside_workers)
    }
}

impl Drop for ThreadTable {
    /// Closes the tokens of threads that outlive the counters.
    fn drop(&mut self) {
        self.used().iter().for_each(|entry| entry.release(&*self.source));
    }
}
