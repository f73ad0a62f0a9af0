//! A cycle's record in the making: what its owner does at each edge.

use std::sync::atomic::Ordering::Relaxed;

use super::Sources;
use super::attribution::Unassigned;
use super::clock_checks::drop_overlong_phases;
use super::cpu_attribution::CpuAttribution;
use super::cpu_checks::set_aside_stepped_cpu;
use super::open_cycles::OpenCycle;
use super::progress::{Fault, Progress};
use super::slot_attribution::Edge;
use crate::clock::{Moment, Stopwatch, forward};
use crate::cpu::{CpuSample, MAX_GROUPS, Refreshed};
use crate::phase::{Mode, PhaseNode};
use crate::record::{CycleRecord, Figures, Interval};
use crate::sync::MutexGuard;
use crate::tick::{Stamp, TickRate, Ticks};

pub(crate) struct RecordBuilder {
    /// Among the [`OpenCycles`](super::OpenCycles).
    pub(crate) position: usize,
    pub(crate) record: Box<CycleRecord>,
    pub(crate) progress: Box<Progress>,
}

impl RecordBuilder {
    /// Begins a cycle of `kind`, and the implicit phase, if there is one.
    pub(crate) fn begin(&mut self, sources: Sources<'_>, kind: usize) {
        let Self { position, ref mut record, ref mut progress } = *self;
        let entered: Stamp = sources.clocks.own_time();
        record.reset(kind);
        progress.passes.clear();
        (progress.open, progress.fault) = (0, None);
        (progress.worker_cpu, progress.has_unbilled_cpu) = ([0; 2], false);

        let (refreshed, sample): (Option<Refreshed>, Option<&CpuSample>) =
            progress.sampler.begin_cycle(sources, record, entered).unzip();
        let mut unassigned: Option<MutexGuard<'_, Unassigned>> = sources.attribution.edge(sources);
        progress.missed_edges = unassigned
            .as_ref()
            .map(|unassigned: &MutexGuard<'_, Unassigned>| unassigned.missed_edges);
        if let Some(unassigned) = &mut unassigned {
            sample.inspect(|sample: &&CpuSample| unassigned.cpu.share_out(sources.cycles, sample));
            unassigned.cpu.take(position);
            unassigned.slots.collect_unphased(sources);
            unassigned.slots.begin_cycle(sources, position);
        }
        record.number = sources.cycles.open(position);
        let (ticker, rate) = (&sources.clocks.ticker, record.layout.rate);
        let origin: Option<Moment> = Some(record.layout.origin_moment());
        // Where reading the calendar takes time, it comes before the cycle, and only with an opening.
        let early: Option<Moment> = match unassigned.as_ref().filter(|_| refreshed.is_none()) {
            Some(unassigned) => Some(unassigned.last_start.counted_on_to(entered, rate)),
            None => sources.clocks.times_itself.then(|| ticker.moment(ticker.now(), origin)),
        };
        self.record.start = match sources.has_implicit_phase {
            true => self.begin_pass(sources, unassigned.as_deref_mut(), 0, refreshed),
            false => ticker.now(),
        };
        self.progress.sampler.cost = sources.clocks.own_time_between(entered, self.record.start);

        let Self { record, .. } = self;
        let start: Moment = early.unwrap_or_else(|| ticker.moment(record.start, origin));
        record.time = start.time;
        let last_start: Option<Moment> = (unassigned.filter(|_| refreshed.is_some())).map(
            |mut unassigned: MutexGuard<'_, Unassigned>| {
                std::mem::replace(&mut unassigned.last_start, start)
            },
        );
        if last_start.is_some_and(|last: Moment| start.has_stepped_since(last, rate)) {
            sources.attribution.clock_steps.fetch_add(1, Relaxed);
        }
        record.clock_steps = sources.attribution.clock_steps.load(Relaxed);
    }

    pub(crate) fn open_phases(&self) -> impl Iterator<Item = usize> + use<> {
        let without_lowest = |bits: &u128| Some(bits & bits.wrapping_sub(1));
        let remaining = std::iter::successors(Some(self.progress.open), without_lowest);
        remaining
            .take_while(|&bits: &u128| bits != 0)
            .map(|bits: u128| bits.trailing_zeros() as usize)
    }

    pub(crate) fn begin_phase(&mut self, sources: Sources<'_>, phase: usize) {
        let node: &PhaseNode = &self.record.layout.phases[phase];
        if node.decl.mode == Mode::Concurrent {
            sources.cycles[self.position].note_concurrent_phase();
        }
        if node.is_parallel() {
            let entered: Stamp = sources.clocks.own_time();
            let began: Stamp =
                self.begin_pass(sources, sources.edge_of_pass().as_deref_mut(), phase, None);
            self.add_own_time(sources.clocks.own_time_between(entered, began), phase, false);
        } else {
            self.start(phase, sources.clocks.ticker.now());
        }
    }

    pub(crate) fn end_phase(&mut self, sources: Sources<'_>, phase: usize) -> Result<(), Fault> {
        if self.record.layout.phases[phase].is_parallel() {
            let end: Stamp =
                self.end_pass(sources, sources.edge_of_pass().as_deref_mut(), phase)?.0;
            self.add_own_time(sources.clocks.own_time_since(end), phase, false);
        } else {
            self.stop(phase, sources.clocks.ticker.now());
        }
        Ok(())
    }

    /// Completes the record, and ends the implicit phase if that is open. Returns when it ended.
    pub(crate) fn finish(&mut self, sources: Sources<'_>) -> Result<Stamp, Fault> {
        let implicit_phase: Option<usize> = self.open_phases().next();
        let declared_end: Option<Stamp> =
            implicit_phase.is_none().then(|| sources.clocks.ticker.now());
        let mut unassigned: Option<MutexGuard<'_, Unassigned>> = sources.attribution.edge(sources);
        let (end, refreshed): (Stamp, Option<Refreshed>) = match declared_end {
            Some(end) => (end, None),
            None => self.end_pass(sources, unassigned.as_deref_mut(), 0)?,
        };
        if let Some(unassigned) = unassigned.as_mut().filter(|_| implicit_phase.is_none()) {
            unassigned.slots.collect_unphased(sources);
        }
        self.take_assigned(sources, unassigned.as_deref_mut(), end, refreshed);
        drop(unassigned);

        let record: &mut CycleRecord = &mut self.record;
        let (stopwatch, rate): (Stopwatch, TickRate) =
            (self.progress.sampler.stopwatch, record.layout.rate);
        record.wall =
            forward(record.start, end).filter(|wall: &Ticks| stopwatch.allows(*wall, rate));
        if record.wall.is_some_and(|wall: Ticks| drop_overlong_phases(record, wall)) {
            // They can't be told apart, and the one that is wrong may be among them.
            self.progress.passes.forget_unlisted();
        }
        self.progress.passes.finish(record);
        record.threads_unmeasured = sources.clocks.cpu.refusals();
        record.cycles_disturbed = sources.attribution.disturbed.load(Relaxed);
        sources.seen.set_zeros(record);
        set_aside_stepped_cpu(record, &sources.clocks.cpu);
        Ok(end)
    }

    /// Charges a sampled cycle to the budget, with all that was done since its `end`.
    pub(crate) fn pay(&mut self, sources: Sources<'_>, end: Stamp) {
        self.progress.sampler.pay(sources, &self.record, end);
    }

    /// Closes a cycle that won't finish, and keeps its counts out of other cycles.
    pub(crate) fn abandon(&mut self, sources: Sources<'_>) {
        let cycle: &OpenCycle = &sources.cycles[self.position];
        let has_pass: bool = cycle.pass().is_some();
        if has_pass {
            cycle.close_joins(&mut self.progress.outcomes);
        }
        let refreshed: Refreshed = sources.clocks.cpu.refresh();
        let mut unassigned: Option<MutexGuard<'_, Unassigned>> = sources.attribution.edge(sources);
        if let Some(Unassigned { slots, cpu, .. }) = unassigned.as_deref_mut() {
            if has_pass {
                slots.read_threads(sources, Some(refreshed));
                let now: Stamp = sources.clocks.ticker.now();
                slots.end_pass(sources, Edge::at(sources, self.position, now));
                cycle.end_pass();
            }
            if has_pass || sources.cycles.open_ones().count() == 1 {
                slots.disown(sources);
            } else {
                // No pass was cut short, so what the slots count next is the other open cycles'.
                slots.collect_unphased(sources);
            }
            cpu.share_out(sources.cycles, &sources.clocks.cpu.sample(refreshed));
        }
        cycle.end_pass();
        cycle.close();
    }

    pub(super) fn has_missed_edge(&self, sources: Sources<'_>) -> bool {
        self.progress.missed_edges != Some(sources.attribution.missed_edges())
    }

    /// Gives the record its CPU time, as read or as estimated, and the counts that were shared out.
    /// After a missed edge, it leaves out every total that would lack its part.
    fn take_assigned(
        &mut self,
        sources: Sources<'_>,
        mut unassigned: Option<&mut Unassigned>,
        end: Stamp,
        refreshed: Option<Refreshed>,
    ) {
        let (cpu, length) = (&sources.clocks.cpu, end.since(self.record.start));
        let is_read: bool = self.progress.sampler.reads_at_end(sources, self.record.kind, length);
        let sample: Option<CpuSample> =
            is_read.then(|| cpu.sample(refreshed.unwrap_or_else(|| cpu.refresh())));
        if let Some((unassigned, sample)) = unassigned.as_mut().zip(sample.as_ref()) {
            unassigned.cpu.share_out(sources.cycles, sample);
        }
        sources.cycles[self.position].close();

        let mut unassigned: Option<&mut Unassigned> =
            unassigned.filter(|_| !self.has_missed_edge(sources));
        let Self { position, ref mut record, ref mut progress } = *self;
        let others: Option<[u64; MAX_GROUPS]> = match &mut unassigned {
            Some(unassigned) => {
                record.unphased.merge(unassigned.slots.unphased(position));
                Some(unassigned.cpu.take(position))
            }
            None => {
                let has_slots: bool = !sources.slots.used().is_empty();
                if has_slots {
                    record.rows.fill_with(|| None);
                    record.unphased = Figures::NONE;
                }
                let were_idle: bool = sample
                    .as_ref()
                    .is_none_or(|end: &CpuSample| progress.sampler.were_others_idle(end));
                sources.attribution.disturbed.fetch_add((has_slots || !were_idle).into(), Relaxed);
                were_idle.then_some([0; MAX_GROUPS])
            }
        };
        let workers: Option<[u64; 2]> = (!progress.has_unbilled_cpu).then_some(progress.worker_cpu);
        match &sample {
            Some(end) => progress.sampler.store_reading(sources, record, end, others, workers),
            None => {
                let others: Option<&mut CpuAttribution> =
                    unassigned.map(|unassigned: &mut Unassigned| &mut unassigned.cpu);
                progress.sampler.store_estimate(sources, record, length, others, workers);
            }
        }
    }

    pub(super) fn start(&mut self, phase: usize, now: Stamp) {
        self.progress.open |= 1 << phase;
        self.progress.began[phase] = now;
    }

    /// Returns the pass; `None` if its time was dropped.
    pub(super) fn stop(&mut self, phase: usize, now: Stamp) -> Option<Interval> {
        let Self { record, progress, .. } = self;
        progress.open &= !(1 << phase);
        let (sample, began) = (&mut record.samples[phase], progress.began[phase]);
        sample.passes += 1;
        let is_possible =
            |ticks: Ticks| progress.sampler.stopwatch.allows(ticks, record.layout.rate);
        if !forward(began, now).is_none_or(is_possible) {
            sample.dropped += 1;
            return None;
        }
        if record.layout.phases[phase].is_whole_pause {
            progress.ended_pause = Some((began, now));
        }
        let Some((start, length)) = forward(record.start, began).zip(forward(began, now)) else {
            sample.dropped += 1;
            return None;
        };
        sample.total = Ticks::from_raw(sample.total.raw().saturating_add(length.raw()));
        sample.longest = sample.longest.max(length);

        progress.passes.add(record, phase, Interval { start, length });
        Some(Interval { start, length })
    }
}
