//! What each group's clocks add up to, and whether all of them could be read.

use std::array;
use std::ops::Range;

use super::group::MAX_GROUPS;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct GroupTimes {
    /// In the order of the groups.
    pub(crate) nanos: [Option<u64>; MAX_GROUPS],
    /// How many reads of a clock had failed as these began to be read, and by the end.
    pub(super) failed_reads: Range<u64>,
}

impl GroupTimes {
    pub(crate) fn of(nanos: [Option<u64>; MAX_GROUPS]) -> Self {
        Self { nanos, failed_reads: 0..0 }
    }

    /// A group stands still while a clock fails, which must not pass for no time used.
    pub(crate) fn since(&self, earlier: &Self) -> Self {
        if self.failed_reads.end > earlier.failed_reads.start {
            return Self::default();
        }
        Self::of(array::from_fn(|group| {
            Some(self.nanos[group]?.saturating_sub(earlier.nanos[group].unwrap_or(0)))
        }))
    }
}
