//! How finished cycles add up into a summary.

use std::time::Duration;

use super::count;
use super::scaling::{CountTotals, ScalingTotals};
use crate::record::split::either;
use crate::record::{
    Cause, Conclusion, CycleRecord, Figure, Figures, Judgement, Layout, Limit, Outcome,
    PhaseRecord, Reason,
};
use crate::stats::{Distribution, Spread};
use crate::tick::{TickRate, Ticks};

/// The history of one phase, or of whole cycles, within one kind.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Series {
    pub(crate) times: Distribution,
    pub(crate) figures: Figures,
    /// How often each of [`Limit::ALL`] was named.
    pub(crate) limits: [u64; Limit::ALL.len()],
    /// The same for each of [`Cause::ALL`] that has a reason.
    pub(crate) causes: [u64; Cause::ALL.len()],
}

impl Series {
    fn new(rate: TickRate) -> Self {
        let (limits, causes): ([u64; Limit::ALL.len()], [u64; Cause::ALL.len()]) =
            Default::default();
        Self { times: Distribution::new(rate), figures: Figures::NONE, limits, causes }
    }

    fn add_time(&mut self, time: Option<Ticks>) {
        if let Some(time) = time {
            self.times.record(time);
        }
    }

    fn add_figures(&mut self, figures: &Figures) {
        self.figures.merge(figures);
        if let Some(nanos) = figures.get(Figure::STEPPED_CPU_NANOS) {
            self.figures.add(Figure::CPU_NANOS, nanos);
        }
    }

    fn add_conclusion(&mut self, conclusion: &Conclusion) {
        count(&mut self.limits[conclusion.limit() as usize], 1);
        if let (Outcome::LostTo(cause), Some(_)) = (conclusion.outcome, conclusion.reason()) {
            count(&mut self.causes[cause as usize], 1);
        }
    }

    fn merge(&mut self, other: &Self) {
        let Self { times, figures, limits, causes } = other;
        self.times.merge(times);
        self.figures.merge(figures);
        self.limits
            .iter_mut()
            .zip(limits)
            .for_each(|(total, amount): (&mut u64, &u64)| count(total, *amount));
        self.causes
            .iter_mut()
            .zip(causes)
            .for_each(|(total, amount): (&mut u64, &u64)| count(total, *amount));
    }

    fn clear(&mut self) {
        let Self { times, figures, limits, causes } = self;
        times.clear();
        *figures = Figures::NONE;
        (*limits, *causes) = Default::default();
    }

    /// The outcome that most cycles had, and how many had it, of those that could be judged.
    pub(crate) fn usual_outcome(&self) -> Option<(Outcome, u64)> {
        let of_limit = |limit: Limit| self.limits[limit as usize];
        let cycles = |cause: Cause| match cause.reason() {
            Some(_) => self.causes[cause as usize],
            // A cause with no reason has what is left of its limit.
            None => (self.reasons().filter(|it: &(Limit, Reason, u64)| it.0 == cause.limit()))
                .fold(of_limit(cause.limit()), |rest: u64, it: (Limit, Reason, u64)| {
                    rest.saturating_sub(it.2)
                }),
        };
        let causes = Cause::ALL.into_iter().filter(|cause: &Cause| cause.limit() != Limit::Unknown);
        let outcomes = causes.map(|cause: Cause| (Outcome::LostTo(cause), cycles(cause)));
        let outcomes = outcomes.chain([(Outcome::SmallLosses, of_limit(Limit::None))]);
        outcomes.filter(|it: &(Outcome, u64)| it.1 > 0).max_by_key(|it: &(Outcome, u64)| it.1)
    }

    pub(super) fn limits(&self) -> impl Iterator<Item = (Limit, u64)> + use<> {
        Limit::ALL.into_iter().zip(self.limits)
    }

    pub(super) fn reasons(&self) -> impl Iterator<Item = (Limit, Reason, u64)> + use<> {
        let causes = Cause::ALL.into_iter().zip(self.causes);
        causes.filter_map(|(cause, cycles): (Cause, u64)| {
            Some((cause.limit(), cause.reason()?, cycles))
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KindTotals {
    pub(crate) cycles: u64,
    pub(crate) abandoned: u64,
    pub(crate) clock_errors: u64,
    pub(crate) gc_cpu_nanos: Option<u64>,
    pub(crate) whole: Series,
    pub(crate) pauses: Distribution,
    /// One for each phase.
    pub(crate) phases: Vec<Series>,
    pub(crate) scaling: ScalingTotals,
}

impl KindTotals {
    pub(super) fn new(layout: &Layout) -> Self {
        Self {
            cycles: 0,
            abandoned: 0,
            clock_errors: 0,
            gc_cpu_nanos: None,
            whole: Series::new(layout.rate),
            pauses: Distribution::new(layout.rate),
            phases: layout.phases.nodes().iter().map(|_| Series::new(layout.rate)).collect(),
            scaling: ScalingTotals::default(),
        }
    }

    pub(super) fn add_cycle(&mut self, record: &CycleRecord, judgement: &Judgement) {
        count(&mut self.cycles, 1);
        count(&mut self.clock_errors, record.clock_errors());
        let gc_cpu: Option<u64> =
            record.cpu.gc_total().and_then(|time: Duration| time.as_nanos().try_into().ok());
        let gc_cpu: Option<u64> = gc_cpu.or(record.unphased.get(Figure::STEPPED_GC_CPU_NANOS));
        self.gc_cpu_nanos = either(self.gc_cpu_nanos, gc_cpu, u64::saturating_add);

        self.add_pauses(record);
        if let Some(totals) = (!record.is_estimated).then(|| CountTotals::of(record)).flatten() {
            self.scaling.add_cycle(&totals);
        }

        for (index, series) in self.phases.iter_mut().enumerate() {
            let phase: PhaseRecord<'_> = PhaseRecord { record, index };
            let is_set: bool = phase.is_set();
            series.add_time(phase.ticks().filter(|_: &Ticks| is_set));
            if phase.is_parallel() {
                // This runs in a pause, so the cycle's sums reuse those of its phases.
                phase.with_figures(|figures: &Figures| {
                    self.whole.add_figures(figures);
                    if is_set {
                        series.add_figures(figures);
                        series.add_conclusion(&judgement.phases[index]);
                    }
                });
            }
        }
        self.whole.add_time(record.wall);
        self.whole.add_figures(&record.unphased);
        self.whole.add_conclusion(&judgement.cycle);
    }

    fn add_pauses(&mut self, record: &CycleRecord) {
        let earlier: u128 = self.pauses.spread.sum;
        record
            .pause_ticks()
            .for_each(|(length, count): (Ticks, u64)| self.pauses.record_many(length, count));
        // The lengths of unlisted pauses are rough, but the phases have their exact sum.
        let spread: &mut Spread = &mut self.pauses.spread;
        if let (false, Some(bounds)) = (record.unlisted_pauses.is_empty(), spread.bounds) {
            let exact: u128 = record.pause_samples().map(|it| u128::from(it.total.raw())).sum();
            let [least, most]: [u128; 2] = [bounds.0, bounds.1]
                .map(|it: Ticks| u128::from(it.raw()) * u128::from(spread.count));
            spread.sum = earlier.saturating_add(exact).clamp(least, most);
        }
    }

    pub(super) fn clear(&mut self) {
        let Self { cycles, abandoned, clock_errors, gc_cpu_nanos, whole, pauses, phases, scaling } =
            self;
        (*cycles, *abandoned, *clock_errors, *gc_cpu_nanos) = (0, 0, 0, None);
        pauses.clear();
        *scaling = ScalingTotals::default();
        phases.iter_mut().chain([whole]).for_each(Series::clear);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        let Self { cycles, abandoned, clock_errors, gc_cpu_nanos, whole, pauses, phases, scaling } =
            other;
        count(&mut self.cycles, *cycles);
        count(&mut self.abandoned, *abandoned);
        count(&mut self.clock_errors, *clock_errors);
        self.gc_cpu_nanos = either(self.gc_cpu_nanos, *gc_cpu_nanos, u64::saturating_add);
        self.whole.merge(whole);
        self.pauses.merge(pauses);
        self.scaling.merge(scaling);
        self.phases
            .iter_mut()
            .zip(phases)
            .for_each(|(total, series): (&mut Series, &Series)| total.merge(series));
    }
}
