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
    unassigned: Mutex<Unassigned>,
    missed_edges: AtomicU64,
    /// Cycles that have lost figures to those.
    pub(crate) disturbed: AtomicU64,
    /// Times that the ticks and the calendar have disagreed.
    pub(super) clock_steps: AtomicU64,
}

/// Counts and CPU time that no cycle has taken yet.
pub(super) struct Unassigned {
    pub(super) slots: SlotAttribution,
    pub(super) cpu: CpuAttribution,
    /// The missed edges whose counts have been thrown away.
    pub(super) missed_edges: u64,
    /// When the newest cycle began that read the calendar.
    pub(super) last_start: Moment,
    generation: Generation,
}

impl Attribution {
    pub(crate) fn new(cycles: usize, workers: usize, origin: Moment) -> Self {
        let (slots, cpu): (SlotAttribution, CpuAttribution) =
            (SlotAttribution::new(cycles, workers), CpuAttribution::new(cycles));
        let generation: Generation = Generation::current();
        let unassigned: Mutex<Unassigned> =
            Mutex::new(Unassigned { slots, cpu, missed_edges: 0, last_start: origin, generation });
        let [missed_edges, disturbed, clock_steps]: [AtomicU64; 3] = [0; 3].map(AtomicU64::new);
        Self { unassigned, missed_edges, disturbed, clock_steps }
    }

    /// `None` if the edge is missed.
    pub(super) fn edge(&self, sources: Sources<'_>) -> Option<MutexGuard<'_, Unassigned>> {
        let Some(mut unassigned) = self.unassigned.try_lock() else {
            self.missed_edges.fetch_add(1, Relaxed);
            return None;
        };
        let missed_edges: u64 = self.missed_edges();
        if std::mem::replace(&mut unassigned.missed_edges, missed_edges) != missed_edges {
            unassigned.slots.discard(sources);
        }
        if !std::mem::replace(&mut unassigned.generation, Generation::current()).is_current() {
            unassigned.cpu.restart();
        }
        Some(unassigned)
    }

    pub(super) fn missed_edges(&self) -> u64 {
        self.missed_edges.load(Relaxed)
    }
}
