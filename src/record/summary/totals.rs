//! What a summary adds up over all kinds of cycle together: prices, the heap, and what was missed.

use std::borrow::Cow;
use std::time::Duration;

use super::count;
use super::{KindSummary, KindTotals, PhaseSummary, Summary};
use crate::phase::Mode;
use crate::record::split::either;
use crate::record::{
    Cause, CycleRecord, HeapSizes, Judgement, Layout, Missing, Outcome, Prices, Saving, Warnings,
    touched,
};

/// The cycles that had one [cause](CycleRecord::cause).
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CauseTotals {
    pub(crate) name: Cow<'static, str>,
    pub(crate) cycles: u64,
    /// Nanoseconds.
    pub(crate) paused: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct OverallTotals {
    pub(crate) prices: Prices,
    /// One for each phase. Those of parallel phases stay 0.
    pub(crate) serial_phases: Vec<Saving>,
    /// In order of name.
    pub(crate) causes: Vec<CauseTotals>,
    /// What some cycle lacked for a verdict.
    pub(crate) missing: Option<Missing>,
    /// Why some cycle had one thread, if its collector said.
    pub(crate) single_threaded: Option<Cow<'static, str>>,
    /// The most that any cycle had, or 0 if none said.
    pub(crate) workers: u64,
    pub(crate) cpus: u64,
    /// Bytes. The first is a sum, and the others are the most that any cycle had.
    pub(crate) allocated: Option<u64>,
    pub(crate) peak_heap: Option<u64>,
    pub(crate) peak_live: Option<u64>,
    pub(crate) peak_after: Option<u64>,
    /// The same as `peak_after`, among the cycles that counted their live bytes.
    pub(crate) peak_after_counted: Option<u64>,
    pub(crate) estimated_cycles: u64,
    /// The ticks of the pauses that the recorder was measured to take.
    pub(crate) recorder_ticks: u64,
    /// Only the recorder's running totals.
    pub(crate) warnings: Warnings,
    /// Its scaling tables hold cycles of more than one run.
    pub(crate) has_several_recorders: bool,
}

impl OverallTotals {
    /// The causes of cycles that are told apart. Collectors have a handful.
    pub(crate) const MAX_CAUSES: usize = 16;

    /// With all the room that it can need, so that adding never allocates.
    pub(crate) fn new(layout: &Layout) -> Self {
        let mut totals: Self = Self {
            serial_phases: touched(layout.phases.nodes().len(), Saving::default()),
            causes: touched(Self::MAX_CAUSES, CauseTotals::default()),
            ..Self::default()
        };
        totals.clear();
        totals
    }

    pub(super) fn clear(&mut self) {
        let Self { mut serial_phases, mut causes, .. } = std::mem::take(self);
        serial_phases.fill(Saving::default());
        causes.clear();
        *self = Self { serial_phases, causes, ..Self::default() };
    }

    /// Adds what `judgement` says of the pauses, with its prices times `scale`.
    pub(super) fn add_prices(&mut self, layout: &Layout, judgement: &Judgement, scale: f64) {
        let add = |sum: &mut Saving, price: Saving| {
            if price.most > 0 {
                *sum += if scale == 1.0 { price } else { price.times(scale) };
            }
        };
        let phases = layout.phases.nodes().iter().zip(&judgement.phases);
        for (sum, (node, conclusion)) in self.serial_phases.iter_mut().zip(phases) {
            add(sum, if node.is_parallel() { Saving::default() } else { conclusion.price });
        }
        for cause in Cause::ALL {
            add(&mut self.prices.parallel[cause], judgement.prices.parallel[cause]);
        }
        add(&mut self.prices.one_worker, judgement.prices.one_worker);
        if let Outcome::Lacks(missing) = judgement.cycle.outcome {
            self.missing = self.missing.max(Some(missing));
        }
    }

    pub(super) fn add_cycle(&mut self, record: &CycleRecord, allocated: Option<u64>) {
        if let Some(name) = record.cause.clone() {
            self.add_cause(CauseTotals { name, cycles: 1, paused: nanos(record.pause_time()) });
        }
        if record.single_threaded > self.single_threaded {
            self.single_threaded = record.single_threaded.clone();
        }
        let heap: &HeapSizes = &record.heap;
        self.workers = self.workers.max(record.most_workers() as u64);
        self.cpus = self.cpus.max(record.cpus.unwrap_or(0) as u64);
        self.allocated = either(self.allocated, allocated, u64::saturating_add);
        self.peak_heap = self.peak_heap.max(heap.capacity).max(heap.before).max(heap.after);
        self.peak_live = self.peak_live.max(heap.live);
        self.peak_after = self.peak_after.max(heap.after);
        self.peak_after_counted = self.peak_after_counted.max(heap.live.and(heap.after));
        count(&mut self.estimated_cycles, record.is_estimated.into());
        count(&mut self.recorder_ticks, record.recorder_ticks);
        self.warnings.keep_greatest(&Warnings::so_far(record));
    }

    /// With no room, a new cause is left out.
    pub(crate) fn add_cause(&mut self, cause: CauseTotals) {
        match self.causes.binary_search_by(|other: &CauseTotals| other.name.cmp(&cause.name)) {
            Ok(position) => {
                count(&mut self.causes[position].cycles, cause.cycles);
                count(&mut self.causes[position].paused, cause.paused);
            }
            Err(position) if self.causes.len() < Self::MAX_CAUSES => {
                self.causes.insert(position, cause)
            }
            Err(_) => {}
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        let Self {
            prices,
            serial_phases,
            causes,
            missing,
            single_threaded,
            workers,
            cpus,
            allocated,
            peak_heap,
            peak_live,
            peak_after,
            peak_after_counted,
            estimated_cycles,
            recorder_ticks,
            warnings,
            has_several_recorders,
        } = other;
        self.prices.merge(prices);
        self.serial_phases
            .iter_mut()
            .zip(serial_phases)
            .for_each(|(sum, price): (&mut Saving, &Saving)| *sum += *price);
        causes.iter().for_each(|cause: &CauseTotals| self.add_cause(cause.clone()));
        self.missing = self.missing.max(*missing);
        self.single_threaded = self.single_threaded.take().max(single_threaded.clone());
        self.workers = self.workers.max(*workers);
        self.cpus = self.cpus.max(*cpus);
        self.allocated = either(self.allocated, *allocated, u64::saturating_add);
        self.peak_heap = self.peak_heap.max(*peak_heap);
        self.peak_live = self.peak_live.max(*peak_live);
        self.peak_after = self.peak_after.max(*peak_after);
        self.peak_after_counted = self.peak_after_counted.max(*peak_after_counted);
        count(&mut self.estimated_cycles, *estimated_cycles);
        count(&mut self.recorder_ticks, *recorder_ticks);
        self.warnings.keep_greatest(warnings);
        self.has_several_recorders |= has_several_recorders;
    }
}

fn nanos(time: Option<Duration>) -> u64 {
    time.unwrap_or_default().as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Summary {
    /// The bytes that the program [allocated](CycleRecord::allocated_bytes), over the cycles for
    /// which that is known.
    pub fn allocated_bytes(&self) -> Option<u64> {
        self.totals.allocated
    }

    /// The largest heap that any cycle reported, by its capacity or its bytes in use.
    pub fn peak_heap_bytes(&self) -> Option<u64> {
        self.totals.peak_heap
    }

    /// The part of the time that it covers, from 0 to 1, for which the program was paused.
    ///
    /// `None` in a summary [of records](Self::of), until its time is [set](Self::set_elapsed).
    pub fn pause_share(&self) -> Option<f64> {
        let elapsed: u64 = self.period.elapsed.filter(|&nanos: &u64| nanos > 0)?;
        Some((self.paused_nanos() as f64 / elapsed as f64).min(1.0))
    }

    /// Says how long a time a summary [of records](Self::of) covers, between its cycles too.
    /// [Adding](Self::add) a record forgets it, so set it last.
    pub fn set_elapsed(&mut self, elapsed: Duration) {
        self.period.elapsed = Some(nanos(Some(elapsed)));
    }

    /// Adds the bytes that were allocated after the last cycle, and the heap's capacity at the end,
    /// to a summary [of records](Self::of). A recorder's own has [been told](crate::Recorder::set_final_heap).
    pub fn add_final_heap(&mut self, allocated: u64, capacity: u64) {
        self.totals.allocated = either(self.totals.allocated, Some(allocated), u64::saturating_add);
        self.totals.peak_heap = self.totals.peak_heap.max(Some(capacity));
    }

    /// The most live bytes, unless they were last counted in a heap well short of its peak.
    pub(crate) fn peak_live(&self) -> Option<u64> {
        let OverallTotals { peak_live, peak_after, peak_after_counted, .. } = self.totals;
        peak_live
            .filter(|_| peak_after_counted.unwrap_or(u64::MAX) >= peak_after.unwrap_or(0) / 3 * 2)
    }

    pub(crate) fn paused_nanos(&self) -> u64 {
        self.kinds
            .iter()
            .map(|kind: &KindTotals| nanos(kind.pauses.sum()))
            .fold(0, u64::saturating_add)
    }

    /// The wall time of the phase with that index, in all kinds.
    pub(crate) fn phase_nanos(&self, phase: usize) -> u64 {
        let times =
            self.kinds.iter().map(|kind: &KindTotals| nanos(kind.phases[phase].times.sum()));
        times.fold(0, u64::saturating_add)
    }

    /// The same, less the time of the phases within it.
    pub(crate) fn own_nanos(&self, phase: usize) -> u64 {
        let within = self.layout.phases.children(phase).map(|it: usize| self.phase_nanos(it));
        within.fold(self.phase_nanos(phase), u64::saturating_sub)
    }

    /// The CPU time that workers used in concurrent phases, or where that was not measured, the
    /// wall time of those phases.
    pub(crate) fn concurrent_nanos(&self) -> u64 {
        let phases = self.kinds().flat_map(|kind: KindSummary<'_>| kind.phases());
        let concurrent =
            phases.filter(|phase: &PhaseSummary<'_>| phase.node.decl.mode == Mode::Concurrent);
        let innermost = concurrent.filter(|phase: &PhaseSummary<'_>| {
            phase.node.is_parallel() || !phase.is_part() && self.layout.phases.is_leaf(phase.node)
        });
        let times = innermost
            .map(|phase: PhaseSummary<'_>| nanos(phase.work().cpu_time().or(phase.times().sum())));
        times.fold(0, u64::saturating_add)
    }
}
