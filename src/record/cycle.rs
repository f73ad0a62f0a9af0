//! The record of one finished cycle.

use std::borrow::Cow;
use std::hint::black_box;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use static_assertions::assert_impl_all;

use super::layout::Layout;
use super::timeline::{Activity, Interval, RawSpan, Span};
use super::worker::Row;
use super::{Conclusion, Figure, Figures, Judgement};
use crate::clock::forward;
use crate::cpu::CpuSnapshot;
use crate::phase::{Mode, PhaseNode, PhaseTree};
use crate::tick::{Stamp, TickRate, Ticks};

/// The passes of one phase in one cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PhaseTimes {
    /// Passes that ended, whether or not their time could be kept.
    pub(crate) passes: u64,
    /// Passes whose time was dropped as a clock error.
    pub(crate) dropped: u64,
    pub(crate) total: Ticks,
    pub(crate) longest: Ticks,
}

impl PhaseTimes {
    pub(crate) fn timed_passes(&self) -> u64 {
        self.passes.saturating_sub(self.dropped)
    }

    pub(crate) fn time(&self) -> Option<Ticks> {
        (self.timed_passes() > 0).then_some(self.total)
    }
}

/// What the collector said of its heap. All but the divisor are bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct HeapSizes {
    pub(crate) before: Option<u64>,
    pub(crate) after: Option<u64>,
    pub(crate) capacity: Option<u64>,
    pub(crate) allocated: Option<u64>,
    pub(crate) live: Option<u64>,
    pub(crate) limit: Option<u64>,
    pub(crate) divisor: Option<u64>,
}

/// The number of the last cycle that was seen, and the bytes in use after it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LastHeap(Option<(u64, u64)>);

impl LastHeap {
    /// What was allocated before `record`: as its collector said, or else by the heap's growth.
    pub(crate) fn allocated_before(&mut self, record: &CycleRecord) -> Option<u64> {
        let next: Option<(u64, u64)> = record.heap.after.map(|after: u64| (record.number, after));
        let last: Option<(u64, u64)> = std::mem::replace(&mut self.0, next);
        let last: Option<(u64, u64)> =
            last.filter(|it: &(u64, u64)| it.0.wrapping_add(1) == record.number);
        record.heap.allocated.or_else(|| record.heap.before?.checked_sub(last?.1))
    }
}

/// Everything that was measured in one cycle. It never changes, and every total is derived from
/// the workers' and phases' own figures when asked for.
///
/// It displays as a table; [`line`](Self::line) gives it as `key=value` pairs.
///
/// ```
/// use std::time::Duration;
/// use mark_stats::{CycleRecord, ManualClock, Recorder, Ticks};
///
/// let clock = ManualClock::new(); // in nanoseconds, so that the times below are exact
/// let recorder = Recorder::builder(1).clock(clock.clone()).build()?;
///
/// let mut cycle = recorder.cycle();
/// recorder.worker(0).scan(|burst| {
///     burst.add_scanned(2, 96);
///     clock.advance(Ticks::from_raw(3_000_000));
/// });
/// cycle.set_heap_after(4096);
/// // `finish` lends the record. A copy, which allocates, can be kept.
/// let record: CycleRecord = cycle.finish()?.to_record();
///
/// assert_eq!(record.pause_time(), Some(Duration::from_millis(3)));
/// assert_eq!(record.heap_after(), Some(4096));
/// assert_eq!(record.work().bytes_scanned(), Some(96));
/// assert_eq!(record.work().objects_marked(), None); // it was never counted
/// assert_eq!(record.phase("mark").unwrap().workers().count(), 1);
/// println!("{}", record.verdict());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct CycleRecord {
    pub(crate) layout: Arc<Layout>,
    pub(crate) number: u64,
    pub(crate) kind: usize,
    pub(crate) cause: Option<Cow<'static, str>>,
    pub(crate) start: Stamp,
    pub(crate) wall: Option<Ticks>,
    /// One for each phase.
    pub(crate) samples: Vec<PhaseTimes>,
    /// See [`Layout::rows_of`].
    pub(crate) rows: Vec<Option<Row>>,
    /// Counts made outside the parallel phases, which belong to no worker.
    pub(crate) unphased: Figures,
    /// Passes of phases, each with its phase's index, in the order that they ended.
    pub(crate) intervals: Vec<(usize, Interval)>,
    pub(crate) spans: Vec<RawSpan>,
    pub(crate) spans_lost: u64,
    pub(crate) records_lost: u64,
    pub(crate) cycles_abandoned: u64,
    pub(crate) cpu: CpuSnapshot,
    pub(crate) heap: HeapSizes,
    /// The calendar at `start`. Without it, the time is counted on from the recorder's origin.
    pub(crate) time: Option<SystemTime>,
    pub(crate) clock_steps: u64,
    pub(crate) cpus: Option<usize>,
    pub(crate) throttled: Option<bool>,
    /// The kernel's time throttled, summed over the CPUs, if a quota was hit.
    pub(crate) throttled_nanos: Option<u64>,
    /// The millionths of the machine's running time that a hypervisor took, around this cycle.
    pub(crate) steal_ppm: u64,
    /// Why the collector kept to one thread, if it said.
    pub(crate) single_threaded: Option<Cow<'static, str>>,
    pub(crate) calls_refused: u64,
    pub(crate) threads_unmeasured: u64,
    pub(crate) cycles_disturbed: u64,
    /// The pauses that had no room in `intervals`: a length for each bucket, and how many it holds.
    pub(crate) unlisted_pauses: Vec<(Ticks, u64)>,
    /// The ticks of its pauses that the recorder was measured to take.
    pub(crate) recorder_ticks: u64,
    pub(crate) is_estimated: bool,
    /// If not, `judgement` is left over from another cycle. No user sees such a record.
    pub(crate) is_judged: bool,
    pub(crate) judgement: Judgement,
}

assert_impl_all!(CycleRecord: Send, Sync);

impl CycleRecord {
    /// A record with all the storage that a cycle can need, touched so that no pause faults on it.
    pub(crate) fn allocate(
        layout: &Arc<Layout>,
        cpu: CpuSnapshot,
        passes: usize,
        spans: usize,
    ) -> Self {
        let phases: usize = layout.phases.nodes().len();
        let interval: Interval = Interval { start: Ticks::ZERO, length: Ticks::ZERO };
        let row: Option<Row> = Some(Row { start: None, figures: Figures::NONE });
        let mut record: CycleRecord = Self {
            samples: touched(phases, PhaseTimes::default()),
            rows: touched(layout.phases.sheets() * layout.workers, row),
            intervals: touched(phases + passes, (0, interval)),
            spans: touched(spans, RawSpan { worker: 0, activity: Activity::Scan, interval }),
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
            heap: HeapSizes::default(),
            time: None,
            clock_steps: 0,
            cpus: None,
            throttled: None,
            throttled_nanos: None,
            steal_ppm: 0,
            single_threaded: None,
            calls_refused: 0,
            threads_unmeasured: 0,
            cycles_disturbed: 0,
            unlisted_pauses: Vec::new(),
            recorder_ticks: 0,
            is_estimated: false,
            is_judged: true,
            judgement: Judgement {
                phases: touched(phases, Conclusion::default()),
                ..Judgement::default()
            },
        };
        record.reset(0);
        record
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
            clock_steps: _,
            calls_refused: _,
            threads_unmeasured: _,
            cycles_disturbed: _,
            is_judged: _,
            judgement: _,
            throttled_nanos: _,
            steal_ppm: _,
            single_threaded,
            kind: own_kind,
            cause,
            samples,
            rows,
            unphased,
            intervals,
            spans,
            spans_lost,
            heap,
            time,
            cpus,
            throttled,
            unlisted_pauses,
            recorder_ticks,
            is_estimated,
        } = self;
        (*recorder_ticks, *is_estimated) = (0, false);
        (*heap, *time, *cpus, *throttled, *single_threaded) = Default::default();
        unlisted_pauses.clear();
        (*own_kind, *cause, *spans_lost) = (kind, None, 0);
        samples.fill(PhaseTimes::default());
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
            single_threaded: other.single_threaded.clone(),
            samples: refill(&mut self.samples, &other.samples),
            rows: refill(&mut self.rows, &other.rows),
            unphased: other.unphased.clone(),
            intervals: refill(&mut self.intervals, &other.intervals),
            spans: refill(&mut self.spans, &other.spans),
            cpu: other.cpu.clone(),
            unlisted_pauses: refill(&mut self.unlisted_pauses, &other.unlisted_pauses),
            judgement: Judgement {
                phases: refill(&mut self.judgement.phases, &other.judgement.phases),
                ..other.judgement
            },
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
        forward(self.layout.origin, self.start)
            .map(|start: Ticks| self.layout.rate.to_duration(start))
    }

    /// When it began by the calendar; `None` on a system that has none.
    pub fn started_at(&self) -> Option<SystemTime> {
        self.time.or_else(|| self.layout.origin_time?.checked_add(self.start()?))
    }

    /// When its recorder was built, by the calendar. It is the same for every cycle of a run.
    pub fn recorder_started_at(&self) -> Option<SystemTime> {
        self.layout.origin_time
    }

    /// The real time from its beginning to its finish; `None` if the clock ran backward.
    pub fn wall(&self) -> Option<Duration> {
        self.wall.map(|wall: Ticks| self.layout.rate.to_duration(wall))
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

    /// Whether the [budget](crate::RecorderBuilder::budget) kept the recorder from asking the system
    /// about it. Its counts and wall times are exact all the same.
    ///
    /// Its CPU times and the scheduler's evidence are then estimated from sampled cycles like it,
    /// and its verdict rests on those estimates. A cycle of 10 ms or more is never estimated.
    pub fn is_estimated(&self) -> bool {
        self.is_estimated
    }

    /// The part of its pauses that the recorder itself was measured to take: as the slowest worker
    /// joined and left, and as parallel phases began and ended. The truth is a little more.
    ///
    /// `None` where that is not timed, as on a manual clock.
    pub fn recorder_time(&self) -> Option<Duration> {
        let ticks: Ticks = Ticks::from_raw(self.recorder_ticks);
        (ticks > Ticks::ZERO).then(|| self.layout.rate.to_duration(ticks))
    }

    /// How many CPUs the process could use at once, by its affinity. A quota doesn't lower it.
    pub fn cpus(&self) -> Option<usize> {
        self.cpus
    }

    /// Whether a CPU quota stopped the process during it.
    pub fn throttled(&self) -> Option<bool> {
        self.throttled
    }

    /// From 0 to 0.9, since a thread that ran at all can't have had everything stolen.
    pub(crate) fn steal_share(&self) -> f64 {
        (self.steal_ppm as f64 / 1e6).min(0.9)
    }

    /// The bytes in use on the heap before it, if the collector said.
    pub fn heap_before(&self) -> Option<u64> {
        self.heap.before
    }

    /// The bytes in use on the heap after it, if the collector said.
    pub fn heap_after(&self) -> Option<u64> {
        self.heap.after
    }

    /// The bytes that the heap had room for, if the collector said.
    pub fn heap_capacity(&self) -> Option<u64> {
        self.heap.capacity
    }

    /// The bytes that the program allocated since the cycle before began, if that is known.
    ///
    /// Where the collector doesn't say, it is how far the heap in use grew between the two cycles.
    pub fn allocated_bytes(&self) -> Option<u64> {
        self.heap.allocated
    }

    /// The bytes of the objects that it found live, if the collector said.
    pub fn live_bytes(&self) -> Option<u64> {
        self.heap.live
    }

    /// The bytes past which the heap may not grow, if the collector said.
    pub fn heap_limit(&self) -> Option<u64> {
        self.heap.limit
    }

    /// The collector's [divisor](crate::Cycle::set_free_space_divisor), if it said.
    pub fn free_space_divisor(&self) -> Option<u64> {
        self.heap.divisor
    }

    /// How many times it stopped the mutators.
    pub fn pause_count(&self) -> u64 {
        self.pause_samples()
            .fold(0, |count: u64, sample: &PhaseTimes| count.saturating_add(sample.passes))
    }

    /// All its pauses together; `None` if it has no pause with a time.
    pub fn pause_time(&self) -> Option<Duration> {
        self.paused_ticks().map(|total: Ticks| self.layout.rate.to_duration(total))
    }

    /// Its longest pause; `None` if it has no pause with a time.
    pub fn longest_pause(&self) -> Option<Duration> {
        self.longest_pause_ticks().map(|longest: Ticks| self.layout.rate.to_duration(longest))
    }

    /// The part of its pauses that lay outside the parallel phases, where more workers can't help.
    ///
    /// `None` if it has no pause with a time, or if one of these times was a clock error.
    pub fn serial_time(&self) -> Option<Duration> {
        let mut phases = self.layout.phases.nodes().iter().zip(&self.samples);
        let paused: Ticks = self.paused_ticks()?;
        let serial: u64 = phases.try_fold(paused.raw(), |left: u64, (node, sample)| {
            let is_parallel_pause: bool = node.is_parallel() && node.decl.mode == Mode::Pause;
            let is_known: bool = sample.dropped == 0 || !(is_parallel_pause || node.is_whole_pause);
            is_known.then(|| {
                left.saturating_sub(if is_parallel_pause { sample.total.raw() } else { 0 })
            })
        })?;
        Some(self.layout.rate.to_duration(Ticks::from_raw(serial)))
    }

    /// The length of every pause, with how many had it, in no order.
    ///
    /// Unlike [`pauses`](Self::pauses), it has those past
    /// [`max_listed_runs`](crate::RecorderBuilder::max_listed_runs) too, grouped by their rough
    /// length. A record stored as version 1 has only the listed ones.
    pub fn pause_lengths(&self) -> impl Iterator<Item = (Duration, u64)> {
        self.pause_ticks()
            .map(|(length, count): (Ticks, u64)| (self.layout.rate.to_duration(length), count))
    }

    /// Each pause: its phase's path, and when it began and ended, from the start of the cycle.
    ///
    /// A parallel pause that no worker joined is here, though it is not among the
    /// [phases](Self::phases). Repeats past
    /// [`max_listed_runs`](crate::RecorderBuilder::max_listed_runs) are not listed.
    pub fn pauses(&self) -> impl Iterator<Item = (&str, Range<Duration>)> {
        let phases: &PhaseTree = &self.layout.phases;
        let pauses = self.intervals_where(|phase: usize| phases[phase].is_whole_pause);
        pauses.map(|(phase, range): (usize, Range<Duration>)| (&*phases[phase].path, range))
    }

    /// The wall time less that of the top-level phases, and 0 if overlapping phases exceed it.
    ///
    /// `None` if one of those times was dropped as a clock error.
    pub fn time_outside_phases(&self) -> Option<Duration> {
        let phases = self.layout.phases.nodes().iter().zip(&self.samples);
        phases.filter(|(node, _): &(&PhaseNode, _)| node.depth == 0).try_fold(
            self.wall()?,
            |left: Duration, (_, sample)| {
                (sample.dropped == 0)
                    .then(|| left.saturating_sub(self.layout.rate.to_duration(sample.total)))
            },
        )
    }

    /// Intervals that were dropped because they ran backward, or outlasted their phase or cycle.
    pub fn clock_errors(&self) -> u64 {
        let in_phases = self.samples.iter().map(|sample: &PhaseTimes| sample.dropped);
        let in_workers = self
            .rows
            .iter()
            .flatten()
            .filter_map(|row: &Row| row.figures.get(Figure::CLOCK_ERRORS));
        // A phase that is dropped along with the cycle's own time is the same fault.
        let lost_own_time: bool = self.wall.is_none() && !self.is_off();
        let in_phases: u64 = in_phases.fold(0, u64::saturating_add).max(lost_own_time.into());
        in_workers.fold(in_phases, u64::saturating_add)
    }

    /// Whether it is the empty record of a recorder that is off. Others are numbered from 1.
    pub(crate) fn is_off(&self) -> bool {
        self.number == 0 && self.wall.is_none()
    }

    /// What each worker did when, if the recorder [keeps
    /// spans](crate::RecorderBuilder::spans_per_worker).
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.spans.iter().map(|&raw: &RawSpan| Span { raw, rate: self.layout.rate })
    }

    /// Workers' spans and repeats of phases that are missing from the timeline, for lack of room or
    /// through a clock error. Lack of room affects no count or time.
    pub fn spans_lost(&self) -> u64 {
        self.spans_lost
    }

    /// The part of [`spans_lost`](Self::spans_lost) that is repeats of phases.
    pub(crate) fn unlisted_passes(&self) -> u64 {
        let timed: u64 =
            self.samples.iter().map(PhaseTimes::timed_passes).fold(0, u64::saturating_add);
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

    /// How many calls the recorder had refused, in all, when this cycle finished. They come from
    /// misuse, such as joining with no parallel phase open, and what they counted is missing.
    pub fn calls_refused(&self) -> u64 {
        self.calls_refused
    }

    /// How many times so far a thread's CPU time went unmeasured, for want of room under
    /// [`max_threads`](crate::CpuCountersBuilder::max_threads).
    pub fn threads_unmeasured(&self) -> u64 {
        self.threads_unmeasured
    }

    /// How many cycles so far lost figures, rather than wait for a thread that had been stopped
    /// inside the recorder.
    pub fn cycles_disturbed(&self) -> u64 {
        self.cycles_disturbed
    }

    /// How many times so far the tick counter and the calendar disagreed, as after a suspend.
    /// [`start`](Self::start) can't be compared across such a step.
    pub fn clock_steps(&self) -> u64 {
        self.clock_steps
    }

    pub(crate) fn paused_ticks(&self) -> Option<Ticks> {
        self.pause_samples().filter_map(PhaseTimes::time).reduce(|a: Ticks, b: Ticks| a + b)
    }

    pub(super) fn longest_pause_ticks(&self) -> Option<Ticks> {
        self.pause_samples()
            .filter_map(|sample: &PhaseTimes| sample.time().and(Some(sample.longest)))
            .max()
    }

    pub(crate) fn has_dropped_pause(&self) -> bool {
        self.pause_samples().any(|sample: &PhaseTimes| sample.dropped > 0)
    }

    pub(super) fn pause_ticks(&self) -> impl Iterator<Item = (Ticks, u64)> {
        let listed = self
            .intervals
            .iter()
            .filter(|(phase, _): &&(usize, _)| self.layout.phases[*phase].is_whole_pause);
        listed
            .map(|(_, pass): &(_, Interval)| (pass.length, 1))
            .chain(self.unlisted_pauses.iter().copied())
    }

    pub(super) fn pause_samples(&self) -> impl Iterator<Item = &PhaseTimes> {
        let phases = self.layout.phases.nodes().iter().zip(&self.samples);
        phases
            .filter(|(node, _): &(&PhaseNode, _)| node.is_whole_pause)
            .map(|(_, sample): (_, &PhaseTimes)| sample)
    }

    pub(super) fn intervals_where(
        &self,
        wanted: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = (usize, Range<Duration>)> {
        let intervals =
            self.intervals.iter().filter(move |(phase, _): &&(usize, _)| wanted(*phase));
        intervals.map(|&(phase, interval): &(usize, Interval)| {
            (phase, interval.to_range(self.layout.rate))
        })
    }
}

/// `count` of `item`, really written. The compiler would rather take zeros from fresh pages.
pub(crate) fn touched<T: Clone>(count: usize, item: T) -> Vec<T> {
    let mut items: Vec<T> = black_box(Vec::with_capacity(count));
    items.resize(count, item);
    black_box(items)
}
