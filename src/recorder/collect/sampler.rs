//! When one owner asks the system, as its [budget](super::budget) allows, and what it makes of the
//! answers.

use super::Sources;
use super::budget::{Budget, CycleRates};
use super::cpu_attribution::CpuAttribution;
use super::cpu_checks::drop_inherited_cpu;
use super::cycle_cpu::{CycleUsage, Opening};
use super::estimates::RowRates;
use crate::clock::Stopwatch;
use crate::cpu::{Coverage, CpuSample, MAX_GROUPS, Refreshed};
use crate::record::{CycleRecord, Layout, touched};
use crate::tick::{Stamp, Ticks};

/// It outlasts a cycle, since one cycle's readings serve the next.
pub(super) struct Sampler {
    /// With none, everything is read.
    budget: Option<Budget>,
    /// One for each of a record's rows, if there is a budget.
    pub(super) rates: Box<[RowRates]>,
    /// `None` until the first cycle.
    opening: Option<Opening>,
    /// The cycles that have begun with it; `None` once one has been read at its end. The groups'
    /// time has then been shared out, so it can't serve again.
    cycles_served: Option<u64>,
    /// Started with the opening.
    pub(super) stopwatch: Stopwatch,
    /// The kind whose budget chose the open cycle, if that is sampled.
    sampled_as: Option<usize>,
    /// What the recorder has been measured to take for that cycle so far.
    pub(super) cost: Ticks,
    /// When the slots' threads were last read at the end of a pass, if that reading may serve.
    slots_read_at: Option<Stamp>,
    /// Whether they were read as the open pass began.
    were_slots_read: bool,
}

impl Sampler {
    pub(super) fn new(layout: &Layout, has_budget: bool) -> Self {
        let rows: usize = if has_budget { layout.phases.sheets() * layout.workers } else { 0 };
        Self {
            budget: has_budget.then(|| Budget::new(layout.rate, layout.kinds.len())),
            rates: touched(rows, RowRates::default()).into(),
            opening: None,
            cycles_served: None,
            stopwatch: Stopwatch::default(),
            sampled_as: None,
            cost: Ticks::ZERO,
            slots_read_at: None,
            were_slots_read: false,
        }
    }

    pub(super) fn is_sampled(&self) -> bool {
        self.sampled_as.is_some()
    }

    /// Decides whether `record`'s cycle is sampled, and reads the system unless the last reading
    /// will do.
    pub(super) fn begin_cycle(
        &mut self,
        sources: Sources<'_>,
        record: &mut CycleRecord,
        now: Stamp,
    ) -> Option<(Refreshed, &CpuSample)> {
        let is_due: bool =
            self.budget.as_ref().is_none_or(|it: &Budget| it.is_due(record.kind, now));
        self.sampled_as = is_due.then_some(record.kind);
        if let Some((opening, served)) = self.opening.as_ref().zip(self.cycles_served)
            && !is_due
            && !self.is_stale(sources, now.since(opening.at))
            && opening.generation.is_current()
        {
            (record.cpus, self.cycles_served) = (opening.cpus, Some(served + 1));
            return None;
        }
        self.stopwatch = sources.clocks.ticker.start_stopwatch();
        let (opening, refreshed): (Opening, Refreshed) =
            Opening::read(sources, self.opening.as_ref());
        (record.cpus, self.cycles_served) = (opening.cpus, Some(1));
        Some((refreshed, &self.opening.insert(opening).sample))
    }

    /// Which stays to read in a pass, of a cycle that has lasted `so_far`.
    pub(super) fn coverage(&self, sources: Sources<'_>, is_first: bool, so_far: Ticks) -> Coverage {
        match self.is_sampled() || self.is_long(sources, so_far) {
            true if is_first => Coverage::All,
            true => Coverage::AllButBrief,
            false => Coverage::Long,
        }
    }

    /// Whether the slots' threads are to be read as a pass begins. With `must`, they are.
    pub(super) fn reads_slots_at_start(&mut self, sources: Sources<'_>, must: bool) -> bool {
        let is_stale = |at: Stamp| self.is_stale(sources, sources.clocks.ticker.now().since(at));
        self.were_slots_read = must || self.slots_read_at.is_none_or(is_stale);
        self.were_slots_read
    }

    /// The same as it ends, after that `length`.
    pub(super) fn reads_slots_at_end(
        &mut self,
        sources: Sources<'_>,
        (now, length): (Stamp, Ticks),
        must: bool,
    ) -> bool {
        let is_long: bool = match self.is_sampled() {
            true => !sources.clocks.rules.is_brief(length),
            false => self.is_long(sources, length),
        };
        let reads: bool = must || self.were_slots_read || is_long;
        if reads {
            // The next is likely to be long too, and should then begin with a reading.
            self.slots_read_at = (!is_long).then_some(now);
        }
        reads
    }

    /// Whether a cycle that has ended after that `length` must be read, and not estimated.
    pub(super) fn reads_at_end(&self, sources: Sources<'_>, kind: usize, length: Ticks) -> bool {
        self.is_sampled()
            || self.is_long(sources, length)
            || self.budget.as_ref().is_none_or(|it: &Budget| it.kinds[kind].rates.is_empty())
            || self.opening.as_ref().is_none_or(|it: &Opening| !it.generation.is_current())
    }

    /// Whether threads other than workers have used no CPU time from the opening until `end`.
    pub(super) fn were_others_idle(&self, end: &CpuSample) -> bool {
        self.opening
            .as_ref()
            .is_some_and(|it: &Opening| it.sample.outside_workers == end.outside_workers)
    }

    /// Gives `record` what was read at its `end`. `others` is its share of other threads' time, and
    /// `workers` what its own billed; each is `None` if a part is missing.
    pub(super) fn store_reading(
        &mut self,
        sources: Sources<'_>,
        record: &mut CycleRecord,
        end: &CpuSample,
        others: Option<[u64; MAX_GROUPS]>,
        workers: Option<[u64; 2]>,
    ) {
        let Some(opening) = &mut self.opening else { return };
        let mut usage: CycleUsage = CycleUsage::read(opening, end, others);
        let is_own_opening: bool = self.cycles_served.take() == Some(1);
        if let Some(budget) = &mut self.budget {
            let rates: &mut CycleRates = &mut budget.kinds[record.kind].rates;
            if is_own_opening || rates.is_empty() {
                usage.teach(rates, sources.clocks.own_time_since(opening.at));
            } else {
                usage.leave_out(&CycleUsage::estimate(
                    rates,
                    record,
                    record.start.since(opening.at),
                ));
            }
        }
        usage.store(record, workers.filter(|_| opening.refusals == sources.clocks.cpu.refusals()));
        opening.read_limits(sources, record);
        if !opening.generation.is_current() {
            drop_inherited_cpu(record);
        }
    }

    /// Gives `record` estimates for its `length`, and keeps that time out of the `others`' shares.
    pub(super) fn store_estimate(
        &mut self,
        sources: Sources<'_>,
        record: &mut CycleRecord,
        length: Ticks,
        others: Option<&mut CpuAttribution>,
        workers: Option<[u64; 2]>,
    ) {
        let (Some(opening), Some(budget)) = (&self.opening, &mut self.budget) else { return };
        let usage: CycleUsage =
            CycleUsage::estimate(&mut budget.kinds[record.kind].rates, record, length);
        if let Some(others) = others {
            others.add_estimate(usage.others(record));
        }
        usage.store(record, workers.filter(|_| opening.refusals == sources.clocks.cpu.refusals()));
        opening.estimate_limits(record);
        record.is_estimated = true;
    }

    /// Charges a sampled cycle to the budget, with all that was done since its `end`.
    pub(super) fn pay(&mut self, sources: Sources<'_>, record: &CycleRecord, end: Stamp) {
        let is_long: bool = record.wall.is_some_and(|wall: Ticks| self.is_long(sources, wall));
        let Some(budget) = &mut self.budget else { return };
        if let Some(kind) = self.sampled_as {
            budget.pay(kind, end, self.cost + sources.clocks.own_time_since(end));
        }
        if is_long {
            budget.expect_long(self.sampled_as.unwrap_or(record.kind));
        }
    }

    fn is_stale(&self, sources: Sources<'_>, age: Ticks) -> bool {
        self.budget
            .as_ref()
            .is_none_or(|it: &Budget| age >= it.window(sources.clocks.cpu.threads()))
    }

    fn is_long(&self, sources: Sources<'_>, length: Ticks) -> bool {
        self.budget
            .as_ref()
            .is_none_or(|it: &Budget| length >= it.long(sources.clocks.cpu.threads()))
    }
}
