//! A cycle's phases, and what they add up to.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use super::worker::imbalance;
use super::{CycleRecord, Figures, Limit, PhaseRecord, Reason, TimeSplit, Work, WorkerRecord};

impl CycleRecord {
    /// The phases and parts that ran, each followed by those within it.
    ///
    /// A parallel phase or a part ran only if a worker took part in it. One that has parts ran only
    /// if a worker also timed or counted something.
    pub fn phases(&self) -> impl Iterator<Item = PhaseRecord<'_>> {
        let all =
            self.layout.phases.outline().map(|index: usize| PhaseRecord { record: self, index });
        all.filter(PhaseRecord::is_set)
    }

    /// The phase with that [path](PhaseRecord::path); `None` if it didn't run or wasn't declared.
    pub fn phase(&self, path: &str) -> Option<PhaseRecord<'_>> {
        let index: usize = self.layout.phases.find(path)?;
        Some(PhaseRecord { record: self, index }).filter(PhaseRecord::is_set)
    }

    /// The workers that took part, by index, each summed over the parallel phases.
    pub fn workers(&self) -> impl Iterator<Item = WorkerRecord<'_>> {
        Workers { record: self, indexes: 0..self.layout.workers }
    }

    /// One worker, summed over the parallel phases; `None` if it took no part.
    pub fn worker(&self, index: usize) -> Option<WorkerRecord<'_>> {
        self.parallel_phases()
            .filter_map(|phase: PhaseRecord<'_>| phase.worker(index))
            .reduce(WorkerRecord::plus)
    }

    /// The merged counts and times of all workers in all phases, with any counts made outside the
    /// parallel phases.
    pub fn work(&self) -> Work<'_> {
        let mut figures: Figures = self.unphased.clone();
        self.parallel_phases()
            .for_each(|phase: PhaseRecord<'_>| figures.merge(&phase.work().figures));
        Work { layout: &self.layout, figures }
    }

    /// Where the workers' time went, over all parallel phases.
    pub fn split(&self) -> Option<TimeSplit> {
        self.parallel_phases()
            .filter_map(|phase: PhaseRecord<'_>| phase.split())
            .reduce(TimeSplit::plus)
    }

    /// The loss that limited the parallel phases, taken together. Unknown after a clock error in
    /// one.
    pub fn limit(&self) -> Limit {
        self.judgement.cycle.limit()
    }

    /// What lay behind the [limit](Self::limit), where the evidence says more than it does.
    pub fn reason(&self) -> Option<Reason> {
        self.judgement.cycle.reason()
    }

    /// The busiest worker's scan time over the mean: 1 when even, the number of workers at worst.
    pub fn imbalance(&self) -> Option<f64> {
        imbalance(self.workers())
    }

    /// The most workers that any one phase had.
    pub(crate) fn most_workers(&self) -> usize {
        self.parallel_phases().map(|phase: PhaseRecord<'_>| phase.worker_count()).max().unwrap_or(0)
    }

    /// The phase with that index, whether or not it ran.
    pub(crate) fn phase_at(&self, index: usize) -> PhaseRecord<'_> {
        PhaseRecord { record: self, index }
    }

    /// The passes that a timeline shows: every pause, and those of the other phases that ran.
    pub(crate) fn listed_passes(&self) -> impl Iterator<Item = (PhaseRecord<'_>, Range<Duration>)> {
        let pauses = self.intervals_where(|phase: usize| self.layout.phases[phase].is_whole_pause);
        let others = self.phases().filter(|phase: &PhaseRecord<'_>| !phase.node().is_whole_pause);
        pauses
            .map(|(index, pass): (usize, Range<Duration>)| {
                (PhaseRecord { record: self, index }, pass)
            })
            .chain(others.flat_map(|phase: PhaseRecord<'_>| {
                phase.intervals().map(move |pass: Range<Duration>| (phase, pass))
            }))
    }

    /// Includes those that didn't run, so that asking costs nothing for each worker.
    fn parallel_phases(&self) -> impl Iterator<Item = PhaseRecord<'_>> {
        (0..self.samples.len())
            .map(|index: usize| PhaseRecord { record: self, index })
            .filter(PhaseRecord::is_parallel)
    }
}

struct Workers<'a> {
    record: &'a CycleRecord,
    indexes: Range<usize>,
}

impl<'a> Iterator for Workers<'a> {
    type Item = WorkerRecord<'a>;

    fn next(&mut self) -> Option<WorkerRecord<'a>> {
        self.indexes.find_map(|index: usize| self.record.worker(index))
    }

    /// Counting needs none of their sums.
    fn count(self) -> usize {
        let CycleRecord { layout, rows, .. } = self.record;
        let took_part = |&index: &usize| {
            let mut phases = self.record.parallel_phases();
            phases.any(|phase: PhaseRecord<'_>| rows[layout.rows_of(phase.index)][index].is_some())
        };
        self.indexes.filter(took_part).count()
    }
}

impl fmt::Debug for CycleRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CycleRecord")
            .field("number", &self.number)
            .field("kind", &self.kind())
            .field("wall", &self.wall())
            .field("work", &self.work())
            .field("phases", &self.phases().collect::<Vec<_>>())
            .field("limit", &self.limit())
            .finish_non_exhaustive()
    }
}
