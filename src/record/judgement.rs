//! What was concluded about a cycle when it finished. [`crate::diagnosis`] has the rules.

use std::ops::{Index, IndexMut};

use super::limit::{Limit, Reason};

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
    Interference,
    LockContention,
    FirstTouch,
    Unattributed,
}

impl Cause {
    /// Of equal losses, the later is named.
    pub(crate) const ALL: [Self; 12] = [
        Self::Barrier,
        Self::OutOfWork,
        Self::LateStart,
        Self::OffCpu,
        Self::Lock,
        Self::Disk,
        Self::Queued,
        Self::Throttled,
        Self::Interference,
        Self::LockContention,
        Self::FirstTouch,
        Self::Unattributed,
    ];

    pub(crate) fn limit(self) -> Limit {
        self.names().0
    }

    pub(crate) fn reason(self) -> Option<Reason> {
        self.names().1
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
            Self::Interference => (Limit::SlowScan, Some(Reason::Interference)),
            Self::LockContention => (Limit::SlowScan, Some(Reason::Lock)),
            Self::FirstTouch => (Limit::SlowScan, Some(Reason::Paging)),
            Self::Unattributed => (Limit::Unknown, None),
        }
    }
}

/// Nanoseconds of the workers' time, by the cause that they were lost to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Losses {
    /// Workers × wall time, lost or not.
    pub(crate) total: u64,
    lost: [u64; Cause::ALL.len()],
}

impl Losses {
    pub(crate) fn add(&mut self, cause: Cause, nanos: u64) {
        self[cause] = self[cause].saturating_add(nanos);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.total = self.total.saturating_add(other.total);
        Cause::ALL.into_iter().for_each(|cause| self.add(cause, other[cause]));
    }

    pub(crate) fn sum(&self, causes: impl IntoIterator<Item = Cause>) -> u64 {
        causes.into_iter().fold(0, |sum, cause| sum.saturating_add(self[cause]))
    }

    pub(crate) fn of_limit(&self, limit: Limit) -> u64 {
        self.sum(Cause::ALL.into_iter().filter(|cause| cause.limit() == limit))
    }
}

impl Index<Cause> for Losses {
    type Output = u64;

    fn index(&self, cause: Cause) -> &u64 {
        &self.lost[cause as usize]
    }
}

impl IndexMut<Cause> for Losses {
    fn index_mut(&mut self, cause: Cause) -> &mut u64 {
        &mut self.lost[cause as usize]
    }
}

/// What would have had to be measured for a limit to be named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Missing {
    Workers,
    SoundClock,
    Waits,
    CpuTime,
    /// The CPU time of some workers, where others have theirs.
    SomeCpuTime,
    QueuedTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    SmallLosses,
    LostTo(Cause),
    Lacks(Missing),
}

/// What the scanning cost, against the same work with fewer workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Baseline {
    /// No cycle had fewer workers.
    #[default]
    Absent,
    /// Some had, but too long ago or on other work.
    Unlike,
    Compared(Comparison),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Comparison {
    /// How many workers the baseline had.
    pub(crate) workers: usize,
    /// Nanoseconds of CPU time that they would have needed for this work.
    pub(crate) expected: u64,
    /// Nanoseconds of CPU time that it took.
    pub(crate) cost: u64,
}

/// The conclusion about one parallel phase, or all of a cycle's together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub(crate) outcome: Outcome,
    pub(crate) is_inferred: bool,
    pub(crate) losses: Losses,
    pub(crate) baseline: Baseline,
}

impl Default for Finding {
    fn default() -> Self {
        Self {
            outcome: Outcome::Lacks(Missing::Workers),
            is_inferred: false,
            losses: Losses::default(),
            baseline: Baseline::Absent,
        }
    }
}

impl Finding {
    pub(crate) fn limit(&self) -> Limit {
        match self.outcome {
            Outcome::SmallLosses => Limit::None,
            Outcome::LostTo(cause) => cause.limit(),
            Outcome::Lacks(_) => Limit::Unknown,
        }
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        match self.outcome {
            Outcome::LostTo(cause) => cause.reason(),
            Outcome::SmallLosses | Outcome::Lacks(_) => None,
        }
    }
}

/// Kept with the record, since it depends on earlier cycles, and on rules that may change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Judgement {
    pub(crate) cycle: Finding,
    /// One for each phase.
    pub(crate) phases: Vec<Finding>,
}
