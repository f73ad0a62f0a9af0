//! The seats behind one set of counters.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::group::{GroupSpec, MAX_GROUPS};
use super::source::CpuSource;
use super::thread_entry::Seat;
use super::times::GroupTimes;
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
pub(super) struct Table {
    pub(super) source: Arc<dyn CpuSource>,
    pub(super) groups: Arc<[GroupSpec]>,
    pub(super) seats: Box<[Seat]>,
    /// No seat from here on was ever taken, so readers stop here.
    used: AtomicUsize,
}

impl Table {
    pub(super) fn new(source: Arc<dyn CpuSource>, groups: Arc<[GroupSpec]>, seats: usize) -> Self {
        let seats = (0..seats).map(|_| Seat::new(groups.len())).collect();
        Self { source, groups, seats, used: AtomicUsize::new(0) }
    }

    /// Seats the calling thread. Workers that each try their own seat first don't search.
    pub(super) fn take_seat(&self, preferred: usize) -> Result<usize, CpuError> {
        let take =
            |&index: &usize| self.seats.get(index).is_some_and(|seat| seat.try_take(&*self.source));
        let order = (preferred..self.seats.len()).chain(0..preferred);
        let index = { order }.find(take).ok_or(CpuError::TooManyThreads)?;
        self.used.fetch_max(index + 1, AcqRel);
        Ok(index)
    }

    /// Each group's time so far.
    pub(super) fn group_times(&self) -> GroupTimes {
        let seats = &self.seats[..self.used.load(Acquire)];
        let failed_reads = || seats.iter().map(Seat::failed_reads).sum();
        let (mut nanos, before) = ([None; MAX_GROUPS], failed_reads());
        seats.iter().for_each(|seat| seat.add_to(&mut nanos, &*self.source));
        GroupTimes { nanos, failed_reads: before..failed_reads() }
    }
}

impl Drop for Table {
    /// Closes the tokens of threads that outlive the counters.
    fn drop(&mut self) {
        for seat in &self.seats {
            seat.vacate(&*self.source);
        }
    }
}
