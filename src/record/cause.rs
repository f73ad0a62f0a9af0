//! The causes of lost time in a parallel phase, and a value for each.

use std::ops::{Add, Index, IndexMut};

use super::limit::{Limit, Reason};
use super::price::{Loss, Saving};

/// What some of the workers' time was lost to: a [`Limit`] with its [`Reason`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Barrier,
    OutOfWork,
    LateStart,
    /// Off the CPU, with no evidence of why.
    OffCpu,
    Lock,
    Disk,
    Queued,
    Throttled,
    Stolen,
    Interference,
    LockContention,
    FirstTouch,
    Unattributed,
}

impl Cause {
    /// The causes of one limit stand together. Of equal losses, the later is named.
    pub(crate) const ALL: [Self; 13] = [
        Self::Barrier,
        Self::OutOfWork,
        Self::LateStart,
        Self::OffCpu,
        Self::Lock,
        Self::Disk,
        Self::Queued,
        Self::Throttled,
        Self::Stolen,
        Self::Interference,
        Self::LockContention,
        Self::FirstTouch,
        Self::Unattributed,
    ];

    pub(crate) fn of_limit(limit: Limit) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |cause: &Self| cause.limit() == limit)
    }

    pub(crate) fn limit(self) -> Limit {
        self.names().0
    }

    pub(crate) fn reason(self) -> Option<Reason> {
        self.names().1
    }

    pub(crate) fn loss(self) -> Loss<'static> {
        Loss::Workers(self.limit(), self.reason())
    }

    fn names(self) -> (Limit, Option<Reason>) {
        match self {
            Self::Barrier => (Limit::Barrier, None),
            Self::OutOfWork => (Limit::OutOfWork, None),
            Self::OffCpu => (Limit::OffCpu, None),
            Self::LateStart => (Limit::OffCpu, Some(Reason::LateStart)),
            Self::Lock => (Limit::OffCpu, Some(Reason::Lock)),
            Self::Disk => (Limit::OffCpu, Some(Reason::Paging)),
            Self::Queued => (Limit::OffCpu, Some(Reason::Queued)),
            Self::Throttled => (Limit::OffCpu, Some(Reason::Throttled)),
            Self::Stolen => (Limit::OffCpu, Some(Reason::Stolen)),
            Self::Interference => (Limit::SlowScan, Some(Reason::Interference)),
            Self::LockContention => (Limit::SlowScan, Some(Reason::Lock)),
            Self::FirstTouch => (Limit::SlowScan, Some(Reason::Paging)),
            Self::Unattributed => (Limit::Unknown, None),
        }
    }
}

/// A value for each cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ByCause<T>([T; Cause::ALL.len()]);

impl<T> ByCause<T> {
    pub(crate) fn from_fn(value: impl FnMut(Cause) -> T) -> Self {
        Self(Cause::ALL.map(value))
    }

    #[cfg(feature = "serde")]
    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut()
    }
}

/// An amount whose sums can't overflow. Counts of nanoseconds are kept in [`LostTime`] instead.
pub(crate) trait Amount: Copy + Default + Add<Output = Self> {}

impl Amount for f64 {}
impl Amount for Saving {}

impl<T: Amount> ByCause<T> {
    pub(crate) fn sum(&self, causes: impl IntoIterator<Item = Cause>) -> T {
        causes.into_iter().fold(T::default(), |sum: T, cause: Cause| sum + self[cause])
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        Cause::ALL.into_iter().for_each(|cause: Cause| self[cause] = self[cause] + other[cause]);
    }
}

impl ByCause<f64> {
    /// Moves up to `amount` from one cause to another, and returns how much that was.
    pub(crate) fn shift(&mut self, from: Cause, to: Cause, amount: f64) -> f64 {
        let moved: f64 = amount.max(0.0).min(self[from]);
        self[from] -= moved;
        self[to] += moved;
        moved
    }
}

impl<T> Index<Cause> for ByCause<T> {
    type Output = T;

    fn index(&self, cause: Cause) -> &T {
        &self.0[cause as usize]
    }
}

impl<T> IndexMut<Cause> for ByCause<T> {
    fn index_mut(&mut self, cause: Cause) -> &mut T {
        &mut self.0[cause as usize]
    }
}

/// Nanoseconds of the workers' time, by the cause that they were lost to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct LostTime {
    /// Workers × wall time, lost or not.
    pub(crate) total: u64,
    pub(crate) by_cause: ByCause<u64>,
}

impl LostTime {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.total = self.total.saturating_add(other.total);
        for cause in Cause::ALL {
            self.by_cause[cause] = self.by_cause[cause].saturating_add(other.by_cause[cause]);
        }
    }

    pub(crate) fn sum(&self, causes: impl IntoIterator<Item = Cause>) -> u64 {
        causes.into_iter().map(|cause: Cause| self.by_cause[cause]).fold(0, u64::saturating_add)
    }

    pub(crate) fn of_limit(&self, limit: Limit) -> u64 {
        self.sum(Cause::of_limit(limit))
    }
}
