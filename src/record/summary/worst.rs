//! The cycles with the longest pauses.

use std::cmp::Reverse;
use std::fmt;
use std::time::{Duration, SystemTime};

use crate::record::{CycleRecord, Layout, Limit, Reason};
use crate::tick::Ticks;

/// Enough to tell one accident from a pattern, and few enough to print.
const KEPT: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Worst {
    pub(crate) number: u64,
    pub(crate) kind: usize,
    pub(crate) longest_pause: Ticks,
    pub(crate) started_at: Option<SystemTime>,
    pub(crate) limit: Limit,
    pub(crate) reason: Option<Reason>,
}

impl Worst {
    fn rank(self) -> (Reverse<Ticks>, u64) {
        (Reverse(self.longest_pause), self.number)
    }
}

/// The longest first, and of equal ones the earliest.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct WorstList([Option<Worst>; KEPT]);

impl WorstList {
    pub(crate) fn has_room_for(&self, record: &CycleRecord) -> bool {
        let own = |pause: Ticks| (Reverse(pause), record.number);
        let is_worse =
            |pause: Ticks| self.0[KEPT - 1].is_none_or(|it: Worst| own(pause) < it.rank());
        record.longest_pause_ticks().is_some_and(is_worse)
    }

    pub(super) fn add(&mut self, record: &CycleRecord) {
        let Some(longest_pause) = record.longest_pause_ticks() else { return };
        if self.has_room_for(record) {
            self.insert(Worst {
                number: record.number,
                kind: record.kind,
                longest_pause,
                started_at: record.started_at(),
                limit: record.limit(),
                reason: record.reason(),
            });
        }
    }

    pub(crate) fn insert(&mut self, cycle: Worst) {
        let place: Option<usize> = self.0.iter().position(|other: &Option<Worst>| {
            other.is_none_or(|it: Worst| cycle.rank() < it.rank())
        });
        if let Some(place) = place {
            self.0[place..].rotate_right(1);
            self.0[place] = Some(cycle);
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Worst> {
        self.0.iter().flatten().copied()
    }
}

/// One of a summary's [worst cycles](crate::Summary::worst_cycles).
#[derive(Clone, Copy)]
pub struct WorstCycle<'a> {
    pub(super) layout: &'a Layout,
    pub(super) cycle: Worst,
}

impl<'a> WorstCycle<'a> {
    /// Its [number](CycleRecord::number), by which to find it in a log or a stored run.
    pub fn number(&self) -> u64 {
        self.cycle.number
    }

    /// The name of its kind.
    pub fn kind(&self) -> &'a str {
        &self.layout.kinds[self.cycle.kind].name
    }

    /// Its longest pause.
    pub fn longest_pause(&self) -> Duration {
        self.layout.rate.to_duration(self.cycle.longest_pause)
    }

    /// When it began by the calendar.
    pub fn started_at(&self) -> Option<SystemTime> {
        self.cycle.started_at
    }

    /// The loss that limited its parallel phases.
    pub fn limit(&self) -> Limit {
        self.cycle.limit
    }

    /// What lay behind that loss, where more is known.
    pub fn reason(&self) -> Option<Reason> {
        self.cycle.reason
    }
}

impl fmt::Debug for WorstCycle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorstCycle")
            .field("number", &self.number())
            .field("longest_pause", &self.longest_pause())
            .finish_non_exhaustive()
    }
}
