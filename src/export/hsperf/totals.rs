//! Sums over the cycles so far, in ordinary memory.

use std::sync::Arc;
use std::time::Duration;

use crate::phase::{Mode, PhaseNode};
use crate::record::{KindSpec, Layout};
use crate::{CycleRecord, Share, Summary, TimeSplit};

/// HotSpot's numbers for its collectors, behind `jstat`'s columns YGC, FGC and CGC.
const YOUNG: usize = 0;
const FULL: usize = 1;
const CONCURRENT: usize = 2;

#[derive(Clone, Copy, Default)]
pub(super) struct Collector {
    pub(super) invocations: u64,
    pub(super) paused: Duration,
}

pub(super) struct Totals {
    /// Not the recorder's own, which its user may reset.
    pub(super) summary: Summary,
    /// `None` for a collector that the recorder's declarations rule out.
    pub(super) collectors: [Option<Collector>; 3],
    /// In the order of [`Share::ALL`].
    pub(super) shares: [Option<Duration>; Share::ALL.len()],
    /// Cycles that a CPU quota stopped, once that has been measured.
    pub(super) throttled: Option<u64>,
    pub(super) last: Option<CycleRecord>,
}

impl Totals {
    pub(super) fn new(layout: &Arc<Layout>) -> Self {
        let has_kind =
            |is_young: bool| layout.kinds.iter().any(|kind: &KindSpec| kind.is_young == is_young);
        let has_concurrent_phase: bool = concurrent_phases(layout).next().is_some();
        let can_run: [bool; 3] =
            [has_kind(true), has_kind(false), has_kind(false) && has_concurrent_phase];
        Self {
            summary: Summary::empty(layout),
            collectors: can_run.map(|can_run: bool| can_run.then(Collector::default)),
            shares: Default::default(),
            throttled: None,
            last: None,
        }
    }

    pub(super) fn add(&mut self, record: &CycleRecord) {
        if !Arc::ptr_eq(&record.layout, &self.summary.layout) {
            return;
        }
        self.summary.add_record(record);
        self.last = Some(record.clone());
        if let Some(throttled) = record.throttled() {
            *self.throttled.get_or_insert(0) += u64::from(throttled);
        }

        let (index, invocations): (usize, u64) = if record.is_young() {
            (YOUNG, 1)
        } else if concurrent_phases(&record.layout)
            .any(|phase: usize| record.samples[phase].passes > 0)
        {
            // HotSpot counts each pause of a concurrent cycle.
            (CONCURRENT, record.pause_count())
        } else {
            (FULL, 1)
        };
        let collector: &mut Collector = self.collectors[index].get_or_insert_default();
        collector.invocations = collector.invocations.saturating_add(invocations);
        collector.paused = collector.paused.saturating_add(record.pause_time().unwrap_or_default());

        for (share, time) in record.split().iter().flat_map(TimeSplit::measured) {
            let total: &mut Duration = self.shares[share as usize].get_or_insert_default();
            *total = total.saturating_add(time);
        }
    }
}

fn concurrent_phases(layout: &Layout) -> impl Iterator<Item = usize> {
    let phases = layout.phases.nodes().iter().enumerate();
    phases.filter_map(|(index, node): (usize, &PhaseNode)| {
        (node.decl.mode == Mode::Concurrent).then_some(index)
    })
}
