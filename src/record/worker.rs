//! One worker's part in a phase or a cycle.

use std::time::Duration;

use super::split::{TimeSplit, either};
use super::work::Work;
use super::{Figure, Figures};
use crate::tick::Ticks;

/// What a record stores for a worker that took part in a phase.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    /// When it first joined, from the start of the cycle.
    pub(crate) start: Option<Ticks>,
    pub(crate) figures: Figures,
}

/// One worker's own figures, in a phase or over a whole cycle.
#[derive(Clone, Debug)]
pub struct WorkerRecord<'a> {
    pub(super) index: usize,
    pub(super) start: Option<Ticks>,
    pub(super) work: Work<'a>,
    pub(super) split: Option<TimeSplit>,
}

impl<'a> WorkerRecord<'a> {
    /// The index that it joined with, or that of its slot.
    pub fn index(&self) -> usize {
        self.index
    }

    /// When it first joined, from the start of the cycle. A slot doesn't join, so it has none.
    pub fn start(&self) -> Option<Duration> {
        self.start.map(|start: Ticks| self.work.layout.rate.to_duration(start))
    }

    /// How long it was in the phase, part or cycle. A slot doesn't join, so it has none.
    pub fn time(&self) -> Option<Duration> {
        let present: Ticks = self.work.figures.ticks(Figure::PRESENT_TICKS)?;
        Some(self.work.layout.rate.to_duration(present))
    }

    /// Its counts and times. In a part, none is measured: they belong to the parallel phase.
    pub fn work(&self) -> &Work<'a> {
        &self.work
    }

    /// Where its time went. `None` in a part, or if the phase's own time was dropped.
    pub fn split(&self) -> Option<TimeSplit> {
        self.split
    }

    /// The same worker over two phases.
    pub(super) fn plus(mut self, other: Self) -> Self {
        self.work.figures.merge(&other.work.figures);
        self.start = either(self.start, other.start, Ticks::min);
        self.split = either(self.split, other.split, TimeSplit::plus);
        self
    }
}

/// The busiest worker's scan time over the mean.
pub(super) fn imbalance<'a>(workers: impl Iterator<Item = WorkerRecord<'a>>) -> Option<f64> {
    let times =
        workers.filter_map(|worker: WorkerRecord<'a>| worker.work.figures.get(Figure::SCAN_TICKS));
    let (count, sum, most): (f64, f64, u64) =
        times.fold((0.0, 0.0, 0), |(count, sum, most): (f64, f64, u64), time: u64| {
            (count + 1.0, sum + time as f64, time.max(most))
        });
    (most > 0).then(|| most as f64 * count / sum)
}
