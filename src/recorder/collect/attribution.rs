//! What belongs to no cycle by itself, and is shared out among those that are open.
//!
//! An owner does that at each edge: where a cycle or a parallel phase begins or ends. It never
//! waits for another owner, who may have been stopped for this very pause. It misses the edge
//! instead, and each cycle that was open then leaves out what it would have been given.

use std::sync::atomic::Ordering::Relaxed;

use super::Sources;
use super::cpu_attribution::CpuAttribution;
use super::slot_attribution::SlotAttribution;
use crate::clock::Moment;
use crate::fork::Generation;
use crate::sync::{AtomicU64, Mutex, MutexGuard};

pub(crate) struct Attribution {
    shares: Mutex<Shares>,
    missed_edges: AtomicU64,
    /// Cycles that have lost figures to those.
    pub(crate) disturbed: AtomicU64,
    /// Times that the ticks and the calendar have disagreed.
    pub(super) clock_steps: AtomicU64,
}

pub(super) struct Shares {
    pub(super) slots: SlotAttribution,
    pub(super) cpu: CpuAttribution,
    /// The missed edges whose counts have been thrown away.
    pub(super) missed_edges: u64,
    /// When the newest cycle began.
    pub(super) last_start: Moment,
    generation: Generation,
}

impl Attribution {
    pub(crate) fn new(cycles: usize, workers: usize, origin: Moment) -> Self {
        let (slots, cpu) = (SlotAttribution::new(cycles, workers), CpuAttribution::new(cycles));
        let generation = Generation::current();
        let shares =
            Mutex::new(Shares { slots, cpu, missed_edges: 0, last_start: origin, generation });
        let [missed_edges, disturbed, clock_steps] = [0; 3].map(AtomicU64::new);
        Self { shares, missed_edges, disturbed, clock_steps }
    }

    /// `None` if the edge is missed.
    pub(super) fn edge(&self, sources: Sources<'_>) -> Option<MutexGuard<'_, Shares>> {
        let Some(mut shares) = self.shares.try_lock() else {
            self.missed_edges.fetch_add(1, Relaxed);
            return None;
        };
        let missed_edges = self.missed_edges();
        if std::mem::replace(&mut shares.missed_edges, missed_edges) != missed_edges {
            shares.slots.discard(sources);
        }
        if !std::mem::replace(&mut shares.generation, Generation::current()).is_current() {
            shares.cpu.restart();
        }
        Some(shares)
    }

    pub(super) fn missed_edges(&self) -> u64 {
        self.missed_edges.load(Relaxed)
    }
}
