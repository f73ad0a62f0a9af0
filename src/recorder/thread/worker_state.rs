//! One worker's place in one open cycle, and the door through which it comes and goes.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::recorder::thread::stats::Ledger;
use crate::sync::{AtomicU64, Word};
use crate::tick::{Stamp, Ticks};

/// One run of a parallel phase. Later runs, in any cycle, compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::recorder) struct Run(u64);

impl Run {
    const PHASE_BITS: u32 = 8;

    /// `sequence` counts from 1.
    pub(in crate::recorder) fn new(sequence: u64, phase: usize) -> Self {
        Self(sequence << Self::PHASE_BITS | phase as u64)
    }

    pub(in crate::recorder) fn phase(self) -> usize {
        (self.0 % (1 << Self::PHASE_BITS)) as usize
    }
}

/// What the door found when it closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::recorder) enum Attendance {
    Absent,
    /// The desk is now the closer's to read.
    Left,
    StillThere,
}

/// Whether a worker that came in had been there before in this run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::recorder) enum Visit {
    First,
    Again,
}

/// Hands a desk back and forth between a worker and the thread that runs the phase. Neither waits.
///
/// The word holds the open [`Run`] (0 if closed) above two flags. [`Door::INSIDE`] outlives a run,
/// so a worker that overstays keeps later ones out, and its figures out of their records.
#[derive(Debug)]
pub(in crate::recorder) struct Door(AtomicU64);

impl Door {
    const INSIDE: u64 = 1;
    const VISITED: u64 = 2;
    const FLAG_BITS: u32 = 2;

    pub(in crate::recorder) fn open(&self, run: Run) {
        self.0.fetch_or(run.0 << Self::FLAG_BITS, Release);
    }

    pub(in crate::recorder) fn open_run(&self) -> Option<Run> {
        Some(Run(self.0.load(Relaxed) >> Self::FLAG_BITS)).filter(|run| run.0 != 0)
    }

    /// `None` if `run` has closed, or someone is inside.
    pub(in crate::recorder) fn enter(&self, run: Run) -> Option<Visit> {
        let admit = |word: u64| {
            (word >> Self::FLAG_BITS == run.0 && word & Self::INSIDE == 0)
                .then_some(word | Self::INSIDE | Self::VISITED)
        };
        let before = self.0.fetch_update(Acquire, Relaxed, admit).ok()?;
        Some(if before & Self::VISITED == 0 { Visit::First } else { Visit::Again })
    }

    pub(in crate::recorder) fn leave(&self) {
        self.0.fetch_and(!Self::INSIDE, Release);
    }

    pub(in crate::recorder) fn close(&self) -> Attendance {
        let before = self.0.fetch_and(Self::INSIDE, AcqRel);
        match (before & Self::VISITED != 0, before & Self::INSIDE != 0) {
            (false, _) => Attendance::Absent,
            (true, false) => Attendance::Left,
            (true, true) => Attendance::StillThere,
        }
    }
}

/// One worker's time in one part of the open phase.
#[derive(Debug, Default)]
pub(in crate::recorder) struct PartTimer {
    /// Starts plus stops: 0 while unset, odd while running.
    edges: Word,
    first_start: Word,
    /// The sum of the stops' stamps less that of the starts'.
    ticks: Word,
}

impl PartTimer {
    pub(in crate::recorder) fn is_running(&self) -> bool {
        self.edges.get() % 2 == 1
    }

    pub(in crate::recorder) fn start(&self, now: Stamp) {
        if self.edges.get() == 0 {
            self.first_start.set(now.raw());
        }
        self.edges.add(1);
        self.ticks.add(now.raw().wrapping_neg());
    }

    pub(in crate::recorder) fn stop(&self, now: Stamp) {
        self.edges.add(1);
        self.ticks.add(now.raw());
    }

    /// When it first started and how long it has run; `None` while it is unset or running.
    pub(in crate::recorder) fn time(&self) -> Option<(Stamp, Ticks)> {
        let is_set = self.edges.get() != 0 && !self.is_running();
        is_set.then(|| (Stamp::from_raw(self.first_start.get()), Ticks::from_raw(self.ticks.get())))
    }
}

#[derive(Debug)]
pub(in crate::recorder) struct Desk {
    pub(in crate::recorder) door: Door,
    pub(in crate::recorder) ledger: Ledger,
    /// Raw stamps.
    pub(in crate::recorder) first_joined: Word,
    pub(in crate::recorder) last_left: Word,
    /// In the order of the open phase's parts.
    pub(in crate::recorder) parts: Box<[PartTimer]>,
}

impl Desk {
    pub(in crate::recorder) fn new(parts: usize, spans: usize) -> Self {
        Self {
            door: Door(AtomicU64::new(0)),
            ledger: Ledger::new(spans),
            first_joined: Word::default(),
            last_left: Word::default(),
            parts: (0..parts).map(|_| PartTimer::default()).collect(),
        }
    }

    /// For a worker on its first visit.
    pub(in crate::recorder) fn clear(&self) {
        self.ledger.clear();
        for part in &self.parts {
            part.edges.set(0);
            part.ticks.set(0);
        }
    }
}
