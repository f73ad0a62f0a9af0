//! How many workers to use: the fewest whose pause is within about 5% of the best.
//!
//! No single cycle can say whether more workers would help, or whether they slow one another down,
//! so the advice is found by trying counts and comparing their times. It is a function of finished
//! records, with no clock, no thread and no allocation.

mod curve;
mod level;
mod search;

use self::search::{Observation, Search};
use crate::phase::{Mode, PhaseNode};
use crate::record::{CycleRecord, Layout, Load};

/// A search for each kind of cycle, and for each parallel phase in each kind.
pub(crate) struct Advisor {
    /// By [`position`].
    searches: Vec<Search>,
    /// The declared workers, or the CPUs if they are fewer.
    most: usize,
}

/// Where the advice for a kind is kept, or that for one of its phases.
pub(crate) fn position(layout: &Layout, kind: usize, phase: Option<usize>) -> usize {
    kind * (layout.phases.nodes().len() + 1) + phase.map_or(0, |phase: usize| phase + 1)
}

pub(crate) fn positions(layout: &Layout) -> usize {
    position(layout, layout.kinds.len(), None)
}

impl Advisor {
    pub(crate) fn new(layout: &Layout, cpus: Option<usize>) -> Self {
        let most: usize = most_workers(layout, cpus);
        Self { searches: vec![Search::new(most); positions(layout)], most }
    }

    /// The most workers that may be advised now. It also caps advice that was published earlier.
    pub(crate) fn most(&self) -> usize {
        self.most
    }

    /// Learns from a cycle, and calls `publish` with the position and new advice of each search.
    pub(crate) fn observe(&mut self, record: &CycleRecord, mut publish: impl FnMut(usize, usize)) {
        let layout: &Layout = &record.layout;
        if record.cpus.is_some() {
            self.most = most_workers(layout, record.cpus);
        }
        let mut observe = |phase: Option<usize>, load: Load, time: u64| {
            // A cycle that found nothing to mark says nothing of those that do.
            if load.workers > 0 && load.work != Some(0) {
                let cycle: Observation =
                    Observation::new(load.workers, time, load.work.unwrap_or(0), load.busy());
                let position: usize = position(layout, record.kind, phase);
                self.searches[position].observe(cycle, self.most);
                publish(position, self.searches[position].advice());
            }
        };
        if record.samples.iter().any(|sample| sample.dropped > 0) {
            return;
        }
        let (mut paused, mut concurrent): (Load, Load) = (Load::default(), Load::default());
        for (phase, node) in layout
            .phases
            .nodes()
            .iter()
            .enumerate()
            .filter(|it: &(usize, &PhaseNode)| it.1.is_parallel())
        {
            let load: Load = Load::of(record, phase);
            observe(Some(phase), load, load.wall);
            let all: &mut Load =
                if node.decl.mode == Mode::Pause { &mut paused } else { &mut concurrent };
            all.merge(load);
        }
        // Serial steps count, since a gain that is small beside them isn't worth more workers.
        match record.paused_ticks() {
            Some(pause) if paused.workers > 0 => observe(None, paused, pause.raw()),
            _ => observe(None, concurrent, concurrent.wall),
        }
    }
}

fn most_workers(layout: &Layout, cpus: Option<usize>) -> usize {
    cpus.unwrap_or(usize::MAX).clamp(1, layout.workers)
}
