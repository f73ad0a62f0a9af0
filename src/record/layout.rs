//! Everything that a recorder was built with and that its records need in order to be read.

use std::time::SystemTime;

use super::Figure;
use super::figures::MAX_COUNTERS;
use crate::clock::Moment;
use crate::declare::{BuildError, Issuer, check_names, check_range};
use crate::phase::PhaseTree;
use crate::tick::{Stamp, TickRate};

const MAX_WORKERS: usize = 4096;
const MAX_KINDS: usize = 8;

/// A declared kind of cycle, such as young or full. Summaries keep kinds apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CycleKind {
    pub(crate) issuer: Issuer,
    pub(crate) index: usize,
}

/// A counter that the user declared, such as steals.
///
/// Any other recorder [refuses](crate::Recorder::calls_refused) what is added to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Counter {
    pub(crate) issuer: Issuer,
    pub(crate) index: usize,
}

impl Counter {
    #[inline]
    pub(crate) fn figure(self) -> Figure {
        Figure::counter(self.index)
    }
}

/// What a worker does when it has no work, in a collector that can't time its waits.
///
/// | Declared | Counts as scanning, unless bursts are timed | Counts as out of work |
/// |---|---|---|
/// | `Idle::Sleep` | time running or queued | time asleep |
/// | `Idle::Leave` | time in the phase | time away, unless woken and queued |
///
/// Workers that leave and join again are taken to be `Idle::Leave` even with no declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Idle {
    /// It blocks, and uses no CPU until it is woken.
    Sleep,
    /// It leaves the phase, and joins again when there is work.
    Leave,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KindSpec {
    pub(crate) name: String,
    pub(crate) is_young: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) rate: TickRate,
    /// The clock's reading when the recorder was built.
    pub(crate) origin: Stamp,
    /// The calendar's time at `origin`, on systems that have one.
    pub(crate) origin_time: Option<SystemTime>,
    pub(crate) workers: usize,
    pub(crate) phases: PhaseTree,
    pub(crate) kinds: Vec<KindSpec>,
    pub(crate) counters: Vec<String>,
    pub(crate) idle: Option<Idle>,
}

impl Layout {
    pub(crate) fn checked(self) -> Result<Self, BuildError> {
        check_range("workers", self.workers, 1..=MAX_WORKERS)?;
        check_range("kinds of cycle", self.kinds.len(), 1..=MAX_KINDS)?;
        check_names(self.kinds.iter().map(|kind: &KindSpec| &*kind.name))?;
        check_range("counters", self.counters.len(), 0..=MAX_COUNTERS)?;
        check_names(self.counters.iter().map(String::as_str))?;
        Ok(self)
    }

    pub(crate) fn origin_moment(&self) -> Moment {
        Moment { stamp: self.origin, time: self.origin_time }
    }

    /// Where a record keeps the row of each worker in `phase`. Empty for a serial phase.
    pub(crate) fn rows_of(&self, phase: usize) -> std::ops::Range<usize> {
        self.phases[phase].row_block.map_or(0..0, |row_block: usize| {
            row_block * self.workers..(row_block + 1) * self.workers
        })
    }
}
