//! Statistics over many cycles, as users read them.

mod accumulate;
mod period;
mod rescale;
mod samples;
mod scaling;
mod totals;
mod worst;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use static_assertions::assert_impl_all;

pub(crate) use self::accumulate::{KindTotals, Series};
pub(crate) use self::period::{Period, UTILISATION_WINDOWS};
pub(crate) use self::samples::LastSample;
#[cfg(feature = "serde")]
pub(crate) use self::scaling::{CountTotals, USES};
pub use self::scaling::{Scaling, ScalingRow};
pub(crate) use self::totals::{CauseTotals, OverallTotals};
#[cfg(feature = "serde")]
pub(crate) use self::worst::Worst;
pub use self::worst::WorstCycle;
pub(crate) use self::worst::WorstList;
use super::{CycleRecord, Figures, Judgement, KindSpec, Layout, Limit, Reason, Work};
use crate::phase::{Mode, PhaseNode, Shape};
use crate::stats::Distribution;
use crate::tick::TickRate;

/// Statistics over all the cycles of a window, with each kind of cycle apart.
///
/// It holds whole cycles only. It displays as a table; [`lines`](Self::lines) gives it as
/// `key=value` pairs.
///
/// | For | See |
/// |---|---|
/// | how much GC mattered, and what would save most | [`headline`](Self::headline), [`findings`](Self::findings), [`prices`](Self::prices) |
/// | the figures of the headline | [`pause_share`](Self::pause_share), [`allocated_bytes`](Self::allocated_bytes), [`peak_heap_bytes`](Self::peak_heap_bytes) |
/// | times, counts and scaling of one kind of cycle | [`kind`](Self::kind) |
/// | the longest pauses, and how close together they came | [`worst_cycles`](Self::worst_cycles), [`mutator_utilisation`](Self::mutator_utilisation) |
/// | GC's part of the process's CPU time | [`gc_cpu_share`](Self::gc_cpu_share) |
///
/// ```
/// use std::time::Duration;
/// use mark_stats::{ManualClock, Recorder, Ticks};
///
/// let clock = ManualClock::new(); // in nanoseconds, so that the times below are exact
/// let recorder = Recorder::builder(1).clock(clock.clone()).build()?;
/// for millis in [2, 7, 3] {
///     let cycle = recorder.cycle();
///     recorder.worker(0).scan(|burst| {
///         burst.add_marked(100);
///         clock.advance(Ticks::from_raw(millis * 1_000_000));
///     });
///     cycle.finish()?;
/// }
///
/// let summary = recorder.summary();
/// assert_eq!(summary.cycles(), 3);
/// assert_eq!(summary.work().objects_marked(), Some(300));
/// let pauses = summary.kind("full").unwrap().pause_times();
/// assert_eq!(pauses.sum(), Some(Duration::from_millis(12)));
/// assert_eq!(summary.worst_cycles().next().unwrap().number(), 2);
/// println!("{}", summary.headline());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Summary {
    pub(crate) layout: Arc<Layout>,
    pub(crate) kinds: Vec<KindTotals>,
    pub(crate) records_lost: u64,
    pub(crate) worst: WorstList,
    pub(crate) totals: OverallTotals,
    /// One for each kind. They outlast a window, since its first cycles may be estimated.
    pub(crate) samples: Vec<LastSample>,
    /// Set when a recorder's summary is read.
    pub(crate) period: Period,
}

assert_impl_all!(Summary: Send, Sync);

impl Summary {
    pub(crate) fn empty(layout: &Arc<Layout>) -> Self {
        let kinds: Vec<KindTotals> = layout.kinds.iter().map(|_| KindTotals::new(layout)).collect();
        let (worst, period): (WorstList, Period) = Default::default();
        Self {
            layout: Arc::clone(layout),
            kinds,
            records_lost: 0,
            worst,
            totals: OverallTotals::new(layout),
            samples: LastSample::for_each_kind(layout),
            period,
        }
    }

    /// A summary of one cycle, to which [others](Self::add) can be added.
    ///
    /// It knows only what its records hold, so nothing of the time between cycles, of abandoned
    /// cycles or of lost records.
    pub fn of(record: &CycleRecord) -> Self {
        let mut summary: Summary = Self::empty(&record.layout);
        summary.add_record(record);
        summary
    }

    /// Adds a cycle, which may come from another recorder or another run.
    ///
    /// # Errors
    ///
    /// If its recorder declared other phases, kinds or counters. The summary is then unchanged.
    pub fn add(&mut self, record: &CycleRecord) -> Result<(), DeclarationMismatch> {
        self.check_declarations(&record.layout)?;
        let (own, other): (&Layout, &Layout) = (&self.layout, &record.layout);
        self.totals.has_several_recorders |= (own.origin, own.origin_time, own.workers)
            != (other.origin, other.origin_time, other.workers);
        if own.rate == other.rate {
            self.add_record(record);
        } else {
            self.add_record(&record.at_rate(own.rate));
        }
        // It now covers more than the time that its recorder watched.
        self.period = Period { last_heap: self.period.last_heap, ..Period::default() };
        Ok(())
    }

    /// Adds another run of the same program to the [scaling](KindSummary::scaling) tables, and to
    /// nothing else. A run with fewer workers then shows whether this one's slowed one another.
    ///
    /// # Errors
    ///
    /// As [`add`](Self::add).
    pub fn add_baseline(&mut self, other: &Self) -> Result<(), DeclarationMismatch> {
        self.check_declarations(&other.layout)?;
        for (own, other) in self.kinds.iter_mut().zip(&other.kinds) {
            own.scaling.merge(&other.scaling);
        }
        self.totals.has_several_recorders = true;
        Ok(())
    }

    fn check_declarations(&self, other: &Layout) -> Result<(), DeclarationMismatch> {
        if std::ptr::eq(&*self.layout, other) {
            return Ok(());
        }
        let differences: [(&str, bool); 3] = [
            ("phases", self.layout.phases != other.phases),
            ("kinds of cycle", self.layout.kinds != other.kinds),
            ("counters", self.layout.counters != other.counters),
        ];
        let difference: Option<(&str, bool)> =
            differences.into_iter().find(|&(_, differs): &(&str, bool)| differs);
        difference.map_or(Ok(()), |(what, _): (&str, _)| Err(DeclarationMismatch(what)))
    }

    /// Adds a cycle with the same declarations and tick rate, without allocating.
    pub(crate) fn add_record(&mut self, record: &CycleRecord) {
        let (judgement, scale): (&Judgement, f64) = self.samples[record.kind].judgement_of(record);
        self.kinds[record.kind].add_cycle(record, judgement);
        self.worst.add(record);
        self.totals.add_prices(&self.layout, judgement, scale);
        self.totals.add_cycle(record, self.period.last_heap.allocated_before(record));
    }

    pub(crate) fn add_abandoned(&mut self, kind: usize) {
        count(&mut self.kinds[kind].abandoned, 1);
    }

    /// Empties it without allocating.
    pub(crate) fn clear(&mut self) {
        let Self { layout: _, kinds, records_lost, worst, totals, samples: _, period } = self;
        totals.clear();
        kinds.iter_mut().for_each(KindTotals::clear);
        (*records_lost, *worst, *period) = Default::default();
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        let Self { layout: _, kinds, records_lost, worst, totals, samples: _, period: _ } = other;
        self.totals.merge(totals);
        worst.iter().for_each(|cycle| self.worst.insert(cycle));
        self.kinds
            .iter_mut()
            .zip(kinds)
            .for_each(|(total, kind): (&mut KindTotals, &KindTotals)| total.merge(kind));
        count(&mut self.records_lost, *records_lost);
    }

    /// Finished cycles of every kind.
    pub fn cycles(&self) -> u64 {
        self.kinds.iter().map(|kind: &KindTotals| kind.cycles).fold(0, u64::saturating_add)
    }

    /// Those among them that were [estimated](CycleRecord::is_estimated).
    ///
    /// Each is counted under the verdict of the last cycle of its kind that was not, and takes that
    /// cycle's prices in proportion to its own pause. The scaling tables leave them out.
    pub fn estimated_cycles(&self) -> u64 {
        self.totals.estimated_cycles
    }

    /// Cycles of every kind that were dropped or failed. They add no sample.
    pub fn abandoned(&self) -> u64 {
        self.kinds.iter().map(|kind: &KindTotals| kind.abandoned).fold(0, u64::saturating_add)
    }

    /// The counts and times of every kind together. Sums wrap at 2^64.
    pub fn work(&self) -> Work<'_> {
        Work {
            layout: &self.layout,
            figures: Figures::sum(self.kinds.iter().map(|kind: &KindTotals| &kind.whole.figures)),
        }
    }

    /// Records that the [queue](crate::RecorderBuilder::queue) turned away. Their cycles are in the
    /// summary all the same.
    pub fn records_lost(&self) -> u64 {
        self.records_lost
    }

    /// The five cycles that had the longest single pauses, the worst first, of any kind.
    pub fn worst_cycles(&self) -> impl Iterator<Item = WorstCycle<'_>> {
        self.worst.iter().map(|cycle| WorstCycle { layout: &self.layout, cycle })
    }

    /// The rate of the clock that timed the cycles.
    pub fn tick_rate(&self) -> TickRate {
        self.layout.rate
    }

    /// Every kind, in the order declared.
    pub fn kinds(&self) -> impl Iterator<Item = KindSummary<'_>> {
        let kinds = self.layout.kinds.iter().zip(&self.kinds);
        kinds.map(|(spec, totals): (&KindSpec, &KindTotals)| KindSummary {
            layout: &self.layout,
            spec,
            totals,
            has_several_recorders: self.totals.has_several_recorders,
        })
    }

    /// The kind of that name. A recorder that declares none has one, called `full`.
    pub fn kind(&self, name: &str) -> Option<KindSummary<'_>> {
        self.kinds().find(|kind: &KindSummary<'_>| kind.name() == name)
    }
}

/// Why a record was not [added](Summary::add) to a summary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeclarationMismatch(&'static str);

impl fmt::Display for DeclarationMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "its recorder declared other {} than the recorder of the earlier cycles did",
            self.0
        )
    }
}

impl std::error::Error for DeclarationMismatch {}

/// The cycles of one kind in a [`Summary`].
#[derive(Clone, Copy)]
pub struct KindSummary<'a> {
    layout: &'a Layout,
    spec: &'a KindSpec,
    totals: &'a KindTotals,
    has_several_recorders: bool,
}

impl<'a> KindSummary<'a> {
    /// The kind's name.
    pub fn name(&self) -> &'a str {
        &self.spec.name
    }

    /// Finished cycles.
    pub fn cycles(&self) -> u64 {
        self.totals.cycles
    }

    /// Cycles that were dropped or failed. They add no sample.
    pub fn abandoned(&self) -> u64 {
        self.totals.abandoned
    }

    /// Intervals that were dropped as clock errors.
    pub fn clock_errors(&self) -> u64 {
        self.totals.clock_errors
    }

    /// The wall times of whole cycles.
    pub fn wall_times(&self) -> &'a Distribution {
        &self.totals.whole.times
    }

    /// The length of each single pause.
    pub fn pause_times(&self) -> &'a Distribution {
        &self.totals.pauses
    }

    /// The CPU time of the GC groups during these cycles.
    pub fn gc_cpu(&self) -> Option<Duration> {
        self.totals.gc_cpu_nanos.map(Duration::from_nanos)
    }

    /// The counts and times of all these cycles. Sums wrap at 2^64.
    pub fn work(&self) -> Work<'a> {
        Work { layout: self.layout, figures: self.totals.whole.figures.clone() }
    }

    /// Each limit, with the number of cycles that named it.
    pub fn limits(&self) -> impl Iterator<Item = (Limit, u64)> + use<> {
        self.totals.whole.limits()
    }

    /// Each limit and reason that can go together, with the number of cycles that named both.
    pub fn reasons(&self) -> impl Iterator<Item = (Limit, Reason, u64)> + use<> {
        self.totals.whole.reasons()
    }

    /// The part of the pauses that lay outside the parallel phases.
    pub(crate) fn serial_time(&self) -> Option<Duration> {
        let shared = self.phases().filter(|it: &PhaseSummary<'_>| {
            it.node.is_parallel() && it.node.decl.mode == Mode::Pause
        });
        let shared = shared.filter_map(|phase: PhaseSummary<'_>| phase.times().sum());
        Some(shared.fold(self.totals.pauses.sum()?, Duration::saturating_sub))
    }

    /// How the pause changed with the number of workers that took part in it; `None` until there
    /// have been two numbers that can be compared fairly.
    pub fn scaling(&self) -> Option<Scaling<'a>> {
        Scaling::of(&self.totals.scaling, self.has_several_recorders)
    }

    /// Every declared phase and part, each followed by those within it.
    pub fn phases(&self) -> impl Iterator<Item = PhaseSummary<'a>> + use<'a> {
        let Self { layout, totals, .. } = *self;
        let summary = move |index: usize| PhaseSummary {
            layout,
            node: &layout.phases[index],
            series: &totals.phases[index],
        };
        layout.phases.outline().map(summary)
    }

    /// The phase with that [path](PhaseSummary::path).
    pub fn phase(&self, path: &str) -> Option<PhaseSummary<'a>> {
        self.phases().find(|phase: &PhaseSummary<'_>| phase.path() == path)
    }
}

/// One phase or part over the cycles of one kind.
#[derive(Clone, Copy)]
pub struct PhaseSummary<'a> {
    layout: &'a Layout,
    pub(crate) node: &'a PhaseNode,
    pub(crate) series: &'a Series,
}

impl<'a> PhaseSummary<'a> {
    /// The name that it was declared with.
    pub fn name(&self) -> &'a str {
        &self.node.decl.name
    }

    /// The names from the top level down to it, joined by `/`.
    pub fn path(&self) -> &'a str {
        &self.node.path
    }

    /// How many phases it lies within.
    pub fn depth(&self) -> usize {
        self.node.depth
    }

    /// Whether it is a part, whose times are sums over workers and not wall times.
    pub fn is_part(&self) -> bool {
        self.node.decl.shape == Shape::Part
    }

    /// Its [time](crate::PhaseRecord::time) in each cycle in which it ran.
    pub fn times(&self) -> &'a Distribution {
        &self.series.times
    }

    /// Its counts and times over all those cycles. Only a parallel phase measures any.
    pub fn work(&self) -> Work<'a> {
        Work { layout: self.layout, figures: self.series.figures.clone() }
    }

    /// Each limit, with the number of cycles that named it. Only a parallel phase names any.
    pub fn limits(&self) -> impl Iterator<Item = (Limit, u64)> + use<> {
        self.series.limits()
    }

    /// Each limit and reason that can go together, with the number of cycles that named both.
    pub fn reasons(&self) -> impl Iterator<Item = (Limit, Reason, u64)> + use<> {
        self.series.reasons()
    }
}

impl fmt::Debug for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Summary")
            .field("kinds", &self.kinds().collect::<Vec<_>>())
            .field("records_lost", &self.records_lost)
            .finish()
    }
}

impl fmt::Debug for KindSummary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KindSummary")
            .field("name", &self.name())
            .field("wall_times", self.wall_times())
            .field("phases", &self.phases().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for PhaseSummary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PhaseSummary")
            .field("path", &self.path())
            .field("times", self.times())
            .finish_non_exhaustive()
    }
}

fn count(total: &mut u64, amount: u64) {
    *total = total.saturating_add(amount);
}
