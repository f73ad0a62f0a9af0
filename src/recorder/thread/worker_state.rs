//! One worker's state in one open cycle, and how it joins and leaves.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::stats::{StatsSpec, ThreadStats};
use crate::cpu::Coverage;
use crate::sync::{AtomicU64, Word};
use crate::tick::{Stamp, Ticks};

/// One pass of a parallel phase. Later passes, in any cycle, compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PassId(u64);

impl PassId {
    /// The phase's index is below this. Above it come the coverage, and then the sequence number.
    const PHASES: u64 = 1 << 7;

    /// `sequence` counts from 1.
    pub(crate) fn new(sequence: u64, phase: usize, coverage: Coverage) -> Self {
        Self((4 * sequence + coverage as u64) * Self::PHASES + phase as u64)
    }

    pub(crate) fn coverage(self) -> Coverage {
        match self.0 / Self::PHASES % 4 {
            0 => Coverage::Long,
            1 => Coverage::AllButBrief,
            _ => Coverage::All,
        }
    }

    /// `None` for 0, which stands for no pass in a shared word.
    pub(crate) fn from_raw(raw: u64) -> Option<Self> {
        (raw != 0).then_some(Self(raw))
    }

    pub(crate) fn raw(self) -> u64 {
        self.0
    }

    pub(crate) fn phase(self) -> usize {
        (self.0 % Self::PHASES) as usize
    }
}

/// Where a worker was when its pass ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JoinOutcome {
    NeverJoined,
    /// Its state is now the owner's to read.
    Left,
    StillJoined,
}

/// Hands a [`WorkerState`] back and forth between a worker and the cycle's owner. Neither waits.
///
/// The word holds the open [`PassId`] (0 if none) above two flags. `JOINED` outlives a pass, so a
/// worker that overstays keeps later ones out, and its figures out of their records.
#[derive(Debug, Default)]
pub(crate) struct JoinState(AtomicU64);

impl JoinState {
    const JOINED: u64 = 1;
    const HAS_JOINED: u64 = 2;
    const FLAG_BITS: u32 = 2;

    pub(crate) fn open(&self, pass: PassId) {
        // Release, to `enter`: the owner has read the last pass's figures.
        self.0.fetch_or(pass.0 << Self::FLAG_BITS, Release);
    }

    pub(crate) fn open_pass(&self) -> Option<PassId> {
        PassId::from_raw(self.0.load(Relaxed) >> Self::FLAG_BITS)
    }

    /// Whether this is the first join of `pass`; `None` if that has ended, or someone is joined.
    pub(crate) fn enter(&self, pass: PassId) -> Option<bool> {
        let admit = |word: u64| {
            (word >> Self::FLAG_BITS == pass.0 && word & Self::JOINED == 0)
                .then_some(word | Self::JOINED | Self::HAS_JOINED)
        };
        // Acquire, from `open`, and from the `leave` of the last thread with this index.
        let before: u64 = self.0.fetch_update(Acquire, Relaxed, admit).ok()?;
        Some(before & Self::HAS_JOINED == 0)
    }

    /// Whether whoever is joined came in an earlier pass.
    pub(crate) fn is_overstayed(&self) -> bool {
        self.0.load(Relaxed) & (Self::JOINED | Self::HAS_JOINED) == Self::JOINED
    }

    pub(crate) fn leave(&self) {
        // Release, to `close` and `enter`: the figures are complete.
        self.0.fetch_and(!Self::JOINED, Release);
    }

    pub(crate) fn close(&self) -> JoinOutcome {
        // Acquire, from `leave`.
        let before: u64 = self.0.fetch_and(Self::JOINED, Acquire);
        match (before & Self::HAS_JOINED != 0, before & Self::JOINED != 0) {
            (false, _) => JoinOutcome::NeverJoined,
            (true, false) => JoinOutcome::Left,
            (true, true) => JoinOutcome::StillJoined,
        }
    }
}

/// One worker's time in one part of the open phase.
#[derive(Debug, Default)]
pub(crate) struct PartTimer {
    /// Starts plus stops: 0 while unset, odd while running.
    edges: Word,
    first_start: Word,
    /// The sum of the stops' stamps less that of the starts'.
    ticks: Word,
}

impl PartTimer {
    pub(crate) fn is_running(&self) -> bool {
        self.edges.get() % 2 == 1
    }

    pub(crate) fn start(&self, now: Stamp) {
        if self.edges.get() == 0 {
            self.first_start.set(now.raw());
        }
        self.edges.add(1);
        self.ticks.add(now.raw().wrapping_neg());
    }

    pub(crate) fn stop(&self, now: Stamp) {
        self.edges.add(1);
        self.ticks.add(now.raw());
    }

    /// When it first started and how long it has run; `None` while it is unset or running.
    pub(crate) fn time(&self) -> Option<(Stamp, Ticks)> {
        let is_set: bool = self.edges.get() != 0 && !self.is_running();
        is_set.then(|| (Stamp::from_raw(self.first_start.get()), Ticks::from_raw(self.ticks.get())))
    }
}

#[derive(Debug)]
pub(crate) struct WorkerState {
    pub(crate) join: JoinState,
    /// The CPU entry of the thread that is joined; 0 if there is none.
    pub(crate) holder: AtomicU64,
    pub(crate) stats: ThreadStats,
    /// Raw stamps.
    pub(crate) first_joined: Word,
    pub(crate) last_left: Word,
    /// Nanoseconds that its threads billed to the phase's group.
    pub(crate) billed: Word,
    /// Ticks of its stays that ended with no reading.
    pub(crate) unread: Word,
    /// The part of such a stay that is taken to be on a CPU, as the bits of an `f32`. The owner
    /// writes it.
    pub(crate) cpu_share: Word,
    /// In the order of the open phase's parts.
    pub(crate) parts: Box<[PartTimer]>,
}

impl WorkerState {
    pub(crate) fn new(parts: usize, spec: &StatsSpec) -> Self {
        Self {
            join: JoinState::default(),
            holder: AtomicU64::new(0),
            stats: ThreadStats::new(spec, true),
            first_joined: Word::default(),
            last_left: Word::default(),
            billed: Word::default(),
            unread: Word::default(),
            cpu_share: Word::default(),
            parts: (0..parts).map(|_| PartTimer::default()).collect(),
        }
    }

    /// For a worker on its first join.
    pub(crate) fn clear(&self) {
        self.stats.clear();
        self.billed.set(0);
        self.unread.set(0);
        for part in &self.parts {
            part.edges.set(0);
            part.ticks.set(0);
        }
    }
}
