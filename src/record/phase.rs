//! One phase of a finished cycle.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::cycle::CycleRecord;
use super::split::TimeSplit;
use super::work::Work;
use super::worker::{Row, WorkerRecord, imbalance};
use super::{
    Cause, Conclusion, Figure, FigureSet, Figures, Layout, Limit, Loss, LostTime, Reason,
    TickScale, WorkerTime,
};
use crate::phase::{Mode, PhaseNode, Shape};
use crate::stats::Spread;
use crate::tick::Ticks;

/// A phase or part that ran in a cycle.
#[derive(Clone, Copy)]
pub struct PhaseRecord<'a> {
    pub(crate) record: &'a CycleRecord,
    pub(crate) index: usize,
}

impl<'a> PhaseRecord<'a> {
    /// The name that it was declared with.
    pub fn name(&self) -> &'a str {
        &self.node().decl.name
    }

    /// The names from the top level down to it, joined by `/`. No two phases share a path.
    pub fn path(&self) -> &'a str {
        &self.node().path
    }

    /// How many phases it lies within.
    pub fn depth(&self) -> usize {
        self.node().depth
    }

    /// Whether the mutators were stopped.
    pub fn is_pause(&self) -> bool {
        self.node().decl.mode == Mode::Pause
    }

    /// Whether workers joined it. A part is not itself parallel.
    pub fn is_parallel(&self) -> bool {
        self.node().is_parallel()
    }

    /// Whether it is a part of a parallel phase, timed by each worker.
    pub fn is_part(&self) -> bool {
        self.node().decl.shape == Shape::Part
    }

    /// Its wall time over all its runs; for a part, the sum of the workers' times.
    ///
    /// A run whose own time had a clock error is left out, as are all if they outlast the cycle.
    /// With none left this is `None`.
    pub fn time(&self) -> Option<Duration> {
        self.ticks().map(|ticks: Ticks| self.record.layout.rate.to_duration(ticks))
    }

    /// How often it ran. A part has no runs of its own, and gives 0.
    pub fn runs(&self) -> u64 {
        self.record.samples[self.index].passes
    }

    /// When each run began and ended, from the start of the cycle.
    ///
    /// Repeats past [`max_listed_runs`](crate::RecorderBuilder::max_listed_runs) are not listed.
    pub fn intervals(&self) -> impl Iterator<Item = Range<Duration>> + use<'a> {
        let Self { record, index } = *self;
        record
            .intervals_where(move |phase: usize| phase == index)
            .map(|(_, range): (_, Range<Duration>)| range)
    }

    /// The workers that took part, by index.
    pub fn workers(&self) -> impl Iterator<Item = WorkerRecord<'a>> + use<'a> {
        let phase: PhaseRecord<'_> = *self;
        (0..self.record.layout.rows_of(self.index).len())
            .filter_map(move |index: usize| phase.worker(index))
    }

    /// One worker; `None` if it took no part.
    pub fn worker(&self, index: usize) -> Option<WorkerRecord<'a>> {
        let row: &Row = self.row_block().get(index)?.as_ref()?;
        let work: Work<'_> = Work { layout: &self.record.layout, figures: row.figures.clone() };
        Some(WorkerRecord { index, start: row.start, work, split: self.split_of(row) })
    }

    /// How long the workers that joined were in it.
    pub fn worker_times(&self) -> Spread {
        let times = self.rows().filter_map(|row: &Row| row.figures.ticks(Figure::PRESENT_TICKS));
        Spread::of(times, self.record.layout.rate)
    }

    /// The merged counts and times of its workers. Only a parallel phase measures any.
    pub fn work(&self) -> Work<'a> {
        let rows = self.rows().filter(|_| self.is_parallel());
        Work {
            layout: &self.record.layout,
            figures: Figures::sum(rows.map(|row: &Row| &row.figures)),
        }
    }

    /// Where its workers' time went. `None` unless it is parallel and its time was kept.
    pub fn split(&self) -> Option<TimeSplit> {
        self.rows().filter_map(|row: &Row| self.split_of(row)).reduce(TimeSplit::plus)
    }

    /// The workers' time that each cause took, as the verdict counts it. The rest of the
    /// [split](Self::split)'s total went to scanning. Causes that took nothing are left out.
    ///
    /// The split says what each worker was doing, and this says why. A wait for a worker that had
    /// no CPU is out of work there, and queueing here.
    pub fn lost(&self) -> impl Iterator<Item = (Loss<'static>, Duration)> + use<'a> {
        let lost: &'a LostTime = &self.conclusion().losses;
        let causes = Cause::ALL.into_iter().filter(|&cause: &Cause| lost.by_cause[cause] > 0);
        causes.map(|cause: Cause| (cause.loss(), Duration::from_nanos(lost.by_cause[cause])))
    }

    /// The loss that limited it. Unknown for a phase that isn't parallel or had a clock error.
    pub fn limit(&self) -> Limit {
        self.conclusion().limit()
    }

    /// What lay behind the [limit](Self::limit), where the evidence says more than it does.
    pub fn reason(&self) -> Option<Reason> {
        self.conclusion().reason()
    }

    /// The busiest worker's scan time over the mean: 1 when even, the number of workers at worst.
    pub fn imbalance(&self) -> Option<f64> {
        imbalance(self.workers())
    }

    /// Shows the sum of its workers' figures, with no copy if it has just one.
    pub(super) fn with_figures(&self, show: impl FnOnce(&Figures)) {
        let mut rows = self.rows();
        match (rows.next(), rows.next()) {
            (Some(only), None) => show(&only.figures),
            _ => show(&Figures::sum(self.rows().map(|row: &Row| &row.figures))),
        }
    }

    pub(super) fn is_set(&self) -> bool {
        match self.node().decl.shape {
            Shape::Serial => self.runs() > 0,
            Shape::Parallel if !self.node().parts.is_empty() => {
                let part_is_set = |&index: &usize| Self { index, ..*self }.is_set();
                self.node().parts.iter().any(part_is_set)
                    || self.rows().any(|row: &Row| row.figures.has_any_but(FigureSet::ATTENDANCE))
            }
            Shape::Parallel | Shape::Part => self.rows().next().is_some(),
        }
    }

    pub(crate) fn conclusion(&self) -> &'a Conclusion {
        &self.record.judgement.phases[self.index]
    }

    pub(crate) fn worker_count(&self) -> usize {
        self.rows().count()
    }

    /// Its time less that of the phases within it, and 0 if they overlap and exceed it.
    pub(crate) fn own_ticks(&self) -> Option<Ticks> {
        let within = self.record.layout.phases.children(self.index);
        let mut ran = within.map(|it: usize| self.record.samples[it]).filter(|it| it.passes > 0);
        let own: Option<u64> = ran.try_fold(self.ticks()?.raw(), |left: u64, it| {
            Some(left.saturating_sub(it.time()?.raw()))
        });
        own.map(Ticks::from_raw)
    }

    pub(crate) fn own_time(&self) -> Option<Duration> {
        self.own_ticks().map(|ticks: Ticks| self.record.layout.rate.to_duration(ticks))
    }

    pub(crate) fn has_phases_within(&self) -> bool {
        let mut within = self.record.layout.phases.children(self.index);
        within.any(|index: usize| Self { index, ..*self }.is_set())
    }

    pub(super) fn ticks(&self) -> Option<Ticks> {
        if self.is_part() {
            self.rows()
                .filter_map(|row: &Row| row.figures.ticks(Figure::PRESENT_TICKS))
                .reduce(|a: Ticks, b: Ticks| a + b)
        } else {
            self.record.samples[self.index].time()
        }
    }

    fn split_of(&self, row: &Row) -> Option<TimeSplit> {
        let layout: &Arc<Layout> = &self.record.layout;
        WorkerTime::of(&row.figures, TickScale::new(layout.rate), layout.idle)
            .map(TimeSplit::of_worker)
    }

    pub(crate) fn node(&self) -> &'a PhaseNode {
        &self.record.layout.phases[self.index]
    }

    fn row_block(&self) -> &'a [Option<Row>] {
        &self.record.rows[self.record.layout.rows_of(self.index)]
    }

    fn rows(&self) -> impl Iterator<Item = &'a Row> + use<'a> {
        self.row_block().iter().flatten()
    }
}

impl fmt::Debug for PhaseRecord<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PhaseRecord")
            .field("path", &self.path())
            .field("time", &self.time())
            .finish_non_exhaustive()
    }
}
