//! What an owner does as a pass of a parallel phase begins and ends.

use crossbeam_utils::CachePadded;

use super::Sources;
use super::attribution::Unassigned;
use super::merge::PassMerge;
use super::progress::Fault;
use super::record_builder::RecordBuilder;
use super::slot_attribution::{Edge, SlotAttribution};
use crate::cpu::{Coverage, Refreshed};
use crate::phase::{Mode, PhaseNode};
use crate::record::Interval;
use crate::recorder::thread::{Clocks, SlotState, WorkerState};
use crate::tick::{Stamp, Ticks};

impl RecordBuilder {
    /// Lets workers join `phase`, and returns when it began.
    pub(super) fn begin_pass(
        &mut self,
        sources: Sources<'_>,
        unassigned: Option<&mut Unassigned>,
        phase: usize,
        refreshed: Option<Refreshed>,
    ) -> Stamp {
        let is_first: bool = self.record.samples[phase].passes == 0;
        let is_sampled: bool = self.progress.sampler.is_sampled() && is_first;
        let mut slots: Option<&mut Unassigned> =
            unassigned.filter(|_| !sources.slots.used().is_empty());
        if let Some(unassigned) = &mut slots {
            let must: bool = is_sampled || self.is_overlapped(sources);
            if self.progress.sampler.reads_slots_at_start(sources, must) {
                unassigned.slots.read_threads(sources, refreshed);
            }
        }
        self.publish_cpu_shares(sources, phase);

        let mut now: Stamp = sources.clocks.ticker.now();
        if !is_sampled && sources.clocks.cpu.read_ahead(now, is_first, &sources.clocks.rules) {
            now = sources.clocks.ticker.now();
        }
        if let Some(unassigned) = slots {
            unassigned.slots.begin_pass(sources, Edge::at(sources, self.position, now));
        }
        // The cycle's start is not known until its implicit phase has begun.
        let so_far: Ticks =
            if sources.has_implicit_phase { Ticks::ZERO } else { now.since(self.record.start) };
        let coverage: Coverage = self.progress.sampler.coverage(sources, is_first, so_far);
        sources.cycles.begin_pass(self.position, phase, coverage);
        self.start(phase, now);
        now
    }

    /// Ends a pass of a parallel phase and merges its figures. Returns when it ended, and whether
    /// every CPU clock was then read.
    pub(super) fn end_pass(
        &mut self,
        sources: Sources<'_>,
        unassigned: Option<&mut Unassigned>,
        phase: usize,
    ) -> Result<(Stamp, Option<Refreshed>), Fault> {
        let (position, cycle) = (self.position, &sources.cycles[self.position]);
        cycle.close_joins(&mut self.progress.outcomes);
        let unassigned: Option<&mut Unassigned> =
            unassigned.filter(|_| !sources.slots.used().is_empty());
        let mut slots: Option<&mut SlotAttribution> =
            unassigned.map(|unassigned: &mut Unassigned| &mut unassigned.slots);
        let (mut end, mut refreshed): (Stamp, Option<Refreshed>) =
            (sources.clocks.ticker.now(), None);
        if let Some(slots) = &mut slots {
            let is_still: bool = sources
                .slots
                .used()
                .iter()
                .all(|slot: &CachePadded<SlotState>| !slot.has_open_span());
            let length: Ticks = end.since(self.progress.began[phase]);
            let must: bool = self.is_overlapped(sources);
            if self.progress.sampler.reads_slots_at_end(sources, (end, length), must) {
                // The end of an implicit phase is the cycle's, which needs every clock.
                refreshed = sources.has_implicit_phase.then(|| sources.clocks.cpu.refresh());
                slots.read_threads(sources, refreshed);
            }
            slots.end_pass(sources, Edge::at(sources, position, end));
            // A span may have ended while the slots were read, and must not end later than the phase.
            if !(is_still && sources.clocks.times_itself) {
                end = sources.clocks.ticker.now();
            }
        }
        cycle.end_pass();
        let pass: Option<Interval> = self.stop(phase, end);

        let readable: Option<&SlotAttribution> =
            slots.as_deref().filter(|_| !self.has_missed_edge(sources));
        let Self { record, progress, .. } = self;
        let clocks: &Clocks = sources.clocks;
        let mut merge: PassMerge<'_> =
            PassMerge { clocks, record, progress, position, phase, pass, own_ticks: 0 };
        let mut outcome: Result<(), Fault> =
            merge.workers(cycle.workers.iter().map(|worker: &CachePadded<WorkerState>| &**worker));
        if let (Ok(()), Some(slots)) = (outcome, readable) {
            outcome = merge.slots(
                sources
                    .slots
                    .used()
                    .iter()
                    .map(|it: &CachePadded<SlotState>| &**it)
                    .zip(slots.passes(position)),
            );
        }
        let by_workers: Ticks = Ticks::from_raw(merge.own_ticks);
        self.add_own_time(by_workers, phase, true);
        if let (Err(_), Some(slots)) = (outcome, slots) {
            slots.disown(sources);
        }
        self.progress.fault = self.progress.fault.or(outcome.err());
        outcome.map(|()| (end, refreshed))
    }

    /// Whether another cycle has a pass open, whose share of the slots' time an estimate can't tell.
    fn is_overlapped(&self, sources: Sources<'_>) -> bool {
        sources.cycles.has_run_beside(self.position)
    }

    /// Notes the recorder's own work in a pass of `phase`, or else just outside it.
    pub(super) fn add_own_time(&mut self, ticks: Ticks, phase: usize, is_within: bool) {
        let node: &PhaseNode = &self.record.layout.phases[phase];
        if node.decl.mode == Mode::Pause && (is_within || !node.is_whole_pause) {
            self.record.recorder_ticks = self.record.recorder_ticks.saturating_add(ticks.raw());
        }
        self.progress.sampler.cost += ticks;
    }

    /// Tells each worker for what part of an unread stay to bill its thread.
    fn publish_cpu_shares(&self, sources: Sources<'_>, phase: usize) {
        let Some(rates) = self.progress.sampler.rates.get(self.record.layout.rows_of(phase)) else {
            return;
        };
        let ticks_in_a_nanosecond: f32 = self.record.layout.rate.hz() as f32 / 1e9;
        // A clock that moves in steps says nothing of one brief stay.
        let is_fine: bool = sources.clocks.cpu.resolves_waits();
        for (worker, rates) in sources.cycles[self.position].workers.iter().zip(rates) {
            let rate: Option<f32> = rates.cpu_rate().filter(|_: &f32| is_fine);
            let share: f32 = rate.map_or(1.0, |rate: f32| (rate * ticks_in_a_nanosecond).min(1.0));
            // A write would take the cache line from the worker.
            if worker.cpu_share.get() != u64::from(share.to_bits()) {
                worker.cpu_share.set(share.to_bits().into());
            }
        }
    }
}
