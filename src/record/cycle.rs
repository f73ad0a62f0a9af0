//! The record of one finished cycle.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use static_assertions::assert_impl_all;

use super::layout::Layout;
use super::timeline::{Interval, RawSpan, Span};
use super::worker::Row;
use super::{Figure, Figures};
use crate::clock::forward;
use crate::cpu::CpuSnapshot;
use crate::tick::{Stamp, TickRate, Ticks};

/// The runs of one phase in one cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sample {
    /// Runs that ended, whether or not their time could be kept.
    pub(crate) runs: u64,
    /// Runs whose time was dropped as a clock error.
    pub(crate) dropped: u64,
    pub(crate) total: Ticks,
    pub(crate) longest: Ticks,
}

impl Sample {
    pub(crate) fn timed_runs(&self) -> u64 {
        self.runs.saturating_sub(self.dropped)
    }

    pub(crate) fn time(&self) -> Option<Ticks> {
        (self.timed_runs() > 0).then_some(self.total)
    }
}

/// Everything that was measured in one cycle. It never changes, and every total is derived from
/// the workers' and phases' own figures when asked for.
///
/// It displays as a table; [`line`](Self::line) gives it as `key=value` pairs.
#[derive(Clone, PartialEq)]
pub struct CycleRecord {
    pub(crate) layout: Arc<Layout>,
    pub(crate) number: u64,
    pub(crate) kind: usize,
    pub(crate) cause: Option<Cow<'static, str>>,
    pub(crate) start: Stamp,
    pub(crate) wall: Option<Ticks>,
    /// One for each phase.
    pub(crate) samples: Vec<Sample>,
    /// See [`Layout::rows_of`].
    pub(crate) rows: Vec<Option<Row>>,
    /// Counts made outside the parallel phases, which belong to no worker.
    pub(crate) unphased: Figures,
    /// Runs of phases, each with its phase's index, in the order that they ended.
    pub(crate) intervals: Vec<(usize, Interval)>,
    pub(crate) spans: Vec<RawSpan>,
    pub(crate) spans_lost: u64,
    pub(crate) records_lost: u64,
    pub(crate) cycles_abandoned: u64,
    pub(crate) cpu: CpuSnapshot,
}

assert_impl_all!(CycleRecord: Send, Sync);

impl CycleRecord {
    /// A record with all the storage that any cycle can need.
    pub(crate) fn allocate(
        layout: &Arc<Layout>,
        cpu: CpuSnapshot,
        runs: usize,
        spans: usize,
    ) -> Self {
        let phases = layout.phases.nodes().len();
        Self {
            samples: vec![Sample::default(); phases],
            rows: vec![None; layout.phases.sheets() * layout.workers],
            intervals: Vec::with_capacity(phases + runs),
            spans: Vec::with_capacity(spans),
            layout: Arc::clone(layout),
            number: 0,
            kind: 0,
            cause: None,
            start: Stamp::default(),
            wall: None,
            unphased: Figures::NONE,
            spans_lost: 0,
            records_lost: 0,
            cycles_abandoned: 0,
            cpu,
        }
    }

    /// Empties the record for a new cycle of `kind`, keeping its storage.
    pub(crate) fn reset(&mut self, kind: usize) {
        let Self {
            layout: _,
            // The cycle sets these when it begins or finishes.
            number: _,
            start: _,
            wall: _,
            records_lost: _,
            cycles_abandoned: _,
            cpu: _,
            kind: own_kind,
            cause,
            samples,
            rows,
            unphased,
            intervals,
            spans,
            spans_lost,
        } = self;
        (*own_kind, *cause, *spans_lost) = (kind, None, 0);
        samples.fill(Sample::default());
        rows.fill_with(|| None);
        *unphased = Figures::NONE;
        intervals.clear();
        spans.clear();
    }

    /// Becomes a copy of `other`, from the same recorder, without allocating.
    pub(crate) fn overwrite(&mut self, other: &Self) {
        fn refill<T: Clone>(storage: &mut Vec<T>, items: &[T]) -> Vec<T> {
            items.clone_into(storage);
            std::mem::take(storage)
        }
        *self = Self {
            layout: Arc::clone(&other.layout),
            cause: other.cause.clone(),
            samples: refill(&mut self.samples, &other.samples),
            rows: refill(&mut self.rows, &other.rows),
            unphased: other.unphased.clone(),
            intervals: refill(&mut self.intervals, &other.intervals),
            spans: refill(&mut self.spans, &other.spans),
            cpu: other.cpu.clone(),
            ..*other
        };
    }

    /// The cycle's number. A recorder counts from 1, in the order that cycles begin.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The name of its kind.
    pub fn kind(&self) -> &str {
        &self.layout.kinds[self.kind].name
    }

    /// Whether its kind was declared as [young](crate::RecorderBuilder::young_kind).
    pub fn is_young(&self) -> bool {
        self.layout.kinds[self.kind].is_young
    }

    /// Why it ran, if the collector [said](crate::Cycle::set_cause).
    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// When it began, from the building of the recorder; `None` if the clock has run back past
    /// that.
    pub fn start(&self) -> Option<Duration> {
        forward(self.layout.origin, self.start).map(|start| self.layout.rate.to_duration(start))
    }

    /// When it began by the calendar, which the recorder reads once, when it is built.
    ///
    /// It is counted on from there in ticks, so it drifts with any error in their rate, usually by
    /// under 3 seconds a day, and may miss a suspend.
    pub fn started_at(&self) -> Option<SystemTime> {
        self.layout.origin_time?.checked_add(self.start()?)
    }

    /// The real time from its beginning to its finish; `None` if the clock ran backward.
    pub fn wall(&self) -> Option<Duration> {
        self.wall.map(|wall| self.layout.rate.to_duration(wall))
    }

    /// The rate of the clock that timed it.
    pub fn tick_rate(&self) -> TickRate {
        self.layout.rate
    }

    /// The CPU time that each group and the process used during it.
    ///
    /// While cycles overlap, a [`Worker`](crate::Worker)'s time goes to its own cycle. Other
    /// threads' goes to the newest, or for `gc_conc_mark` the newest that has had a concurrent
    /// phase. The process's time goes to each.
    pub fn cpu(&self) -> &CpuSnapshot {
        &self.cpu
    }

    /// How many times it stopped the mutators.
    pub fn pause_count(&self) -> u64 {
        self.pause_samples().fold(0, |count, sample| count.saturating_add(sample.runs))
    }

    /// All its pauses together; `None` if it has no pause with a time.
    pub fn pause_time(&self) -> Option<Duration> {
        let total = self.pause_samples().filter_map(Sample::time).reduce(|a, b| a + b)?;
        Some(self.layout.rate.to_duration(total))
    }

    /// Its longest pause; `None` if it has no pause with a time.
    pub fn longest_pause(&self) -> Option<Duration> {
        let longest = self
            .pause_samples()
            .filter_map(|sample| sample.time().and(Some(sample.longest)))
            .max()?;
        Some(self.layout.rate.to_duration(longest))
    }

    /// Each pause: its phase's path, and when it began and ended, from the start of the cycle.
    ///
    /// A parallel pause that no worker joined is here, though it is not among the
    /// [phases](Self::phases). Repeats past
    /// [`max_listed_runs`](crate::RecorderBuilder::max_listed_runs) are not listed.
    pub fn pauses(&self) -> impl Iterator<Item = (&str, Range<Duration>)> {
        let phases = &self.layout.phases;
        let pauses = self.intervals_where(|phase| phases[phase].is_whole_pause);
        pauses.map(|(phase, range)| (&*phases[phase].path, range))
    }

    /// The wall time less that of the top-level phases, and 0 if overlapping phases exceed it.
    ///
    /// `None` if one of those times was dropped as a clock error.
    pub fn time_outside_phases(&self) -> Option<Duration> {
        let phases = self.layout.phases.nodes().iter().zip(&self.samples);
        phases.filter(|(node, _)| node.depth == 0).try_fold(self.wall()?, |left, (_, sample)| {
            (sample.dropped == 0)
                .then(|| left.saturating_sub(self.layout.rate.to_duration(sample.total)))
        })
    }

    /// Intervals that were dropped because they ran backward, or outlasted their phase or cycle.
    pub fn clock_errors(&self) -> u64 {
        let in_phases = self.samples.iter().map(|sample| sample.dropped);
        let in_workers =
            self.rows.iter().flatten().filter_map(|row| row.figures.get(Figure::CLOCK_ERRORS));
        // A phase that is dropped along with the cycle's own time is the same fault.
        let in_phases = in_phases.fold(0, u64::saturating_add).max(self.wall.is_none().into());
        in_workers.fold(in_phases, u64::saturating_add)
    }

    /// What each worker did when, if the recorder [keeps
    /// spans](crate::RecorderBuilder::spans_per_worker).
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.spans.iter().map(|&raw| Span { raw, rate: self.layout.rate })
    }

    /// Workers' spans and repeats of phases that are missing from the timeline, for lack of room or
    /// through a clock error. Lack of room affects no count or time.
    pub fn spans_lost(&self) -> u64 {
        self.spans_lost
    }

    /// The part of [`spans_lost`](Self::spans_lost) that is repeats of phases.
    pub(crate) fn unlisted_runs(&self) -> u64 {
        let timed = self.samples.iter().map(Sample::timed_runs).fold(0, u64::saturating_add);
        timed.saturating_sub(self.intervals.len() as u64)
    }

    /// How many records the recorder's [queue](crate::RecorderBuilder::queue) had turned away, in
    /// all, before this one.
    pub fn records_lost(&self) -> u64 {
        self.records_lost
    }

    /// How many of the recorder's cycles had been dropped or had failed, in all, when this one
    /// finished. They leave no record, but have used up their [numbers](Self::number).
    pub fn cycles_abandoned(&self) -> u64 {
        self.cycles_abandoned
    }

    fn pause_samples(&self) -> impl Iterator<Item = &Sample> {
        let phases = self.layout.phases.nodes().iter().zip(&self.samples);
        phases.filter(|(node, _)| node.is_whole_pause).map(|(_, sample)| sample)
    }

    pub(super) fn intervals_where(
        &self,
        wanted: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = (usize, Range<Duration>)> {
        let intervals = self.intervals.iter().filter(move |(phase, _)| wanted(*phase));
        intervals.map(|&(phase, interval)| (phase, interval.to_range(self.layout.rate)))
    }
}
