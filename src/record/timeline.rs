//! When things happened within a cycle.

use std::ops::Range;
use std::time::Duration;

use super::Figure;
use crate::tick::{TickRate, Ticks};

/// What a worker was doing in a [`Span`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// A scan burst.
    Scan,
    /// A wait for work.
    OutOfWork,
    /// A wait at a sync point.
    Barrier,
}

impl Activity {
    pub(crate) const ALL: [Self; 3] = [Self::Scan, Self::OutOfWork, Self::Barrier];

    /// The name that exports use: `scan`, `out_of_work` or `barrier`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scan => "scan",
            Self::OutOfWork => "out_of_work",
            Self::Barrier => "barrier",
        }
    }

    /// The figures that count its intervals, and their ticks.
    #[inline]
    pub(crate) const fn figures(self) -> [Figure; 2] {
        match self {
            Self::Scan => [Figure::SCAN_BURSTS, Figure::SCAN_TICKS],
            Self::OutOfWork => [Figure::WORK_STALLS, Figure::WORK_STALL_TICKS],
            Self::Barrier => [Figure::SYNC_STALLS, Figure::SYNC_STALL_TICKS],
        }
    }
}

/// A stretch of a cycle, counted from the cycle's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub(crate) start: Ticks,
    pub(crate) length: Ticks,
}

impl Interval {
    /// Converts both ends, and not the length, so that intervals that nest in ticks nest in time.
    pub(super) fn to_range(self, rate: TickRate) -> Range<Duration> {
        let end: Ticks = Ticks::from_raw(self.start.raw().saturating_add(self.length.raw()));
        rate.to_duration(self.start)..rate.to_duration(end)
    }

    pub(crate) fn ends_by(self, end: Ticks) -> bool {
        self.start.raw().checked_add(self.length.raw()).is_some_and(|own: u64| own <= end.raw())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RawSpan {
    pub(crate) worker: usize,
    pub(crate) activity: Activity,
    pub(crate) interval: Interval,
}

/// One stretch of one worker's time, kept if the recorder was built with
/// [`spans_per_worker`](crate::RecorderBuilder::spans_per_worker).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub(super) raw: RawSpan,
    pub(super) rate: TickRate,
}

impl Span {
    /// The worker's index.
    pub fn worker(&self) -> usize {
        self.raw.worker
    }

    /// What the worker was doing.
    pub fn activity(&self) -> Activity {
        self.raw.activity
    }

    /// When it began and ended, from the start of the cycle.
    pub fn interval(&self) -> Range<Duration> {
        self.raw.interval.to_range(self.rate)
    }
}
