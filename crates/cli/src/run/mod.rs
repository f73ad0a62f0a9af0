//! One run, summed up in a single pass. Only its worst records are kept whole.

mod gaps;
mod pauses;
mod repeats;
mod selection;
mod series;
mod thin;
mod utilisation;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result};
use mark_stats::{CycleRecord, KindSummary, Limit, Summary};

pub use self::pauses::Pauses;
pub use self::repeats::Repeats;
pub use self::selection::Selection;
pub use self::series::{
    Allocation, Blame, HeapPoint, Names, PausePoint, PhaseName, Series, longest_pause,
};
pub use self::utilisation::Stops;
use crate::heap::{History, Model, Unpredictable};
use crate::input::{Coverage, End, Facts, OpenCycle, PauseTotals, StoredRun};
use crate::libgc;
use crate::shares::Shares;
use crate::units::nanos;

/// As many as fit on one screen with the rest of a report.
const WORST_CYCLES: usize = 5;

/// The windows of utilisation that every report gives: a name, and nanoseconds.
pub const WINDOWS: [(&str, u64); 4] =
    [("1 ms", 1_000_000), ("10 ms", 10_000_000), ("100 ms", 100_000_000), ("1 s", 1_000_000_000)];

pub struct Run {
    pub facts: Facts,
    /// The kind that was chosen, if one was.
    pub kind: Option<String>,
    /// The time that the figures speak for, in nanoseconds from the recorder's start.
    pub stretch: Range<u64>,
    pub cycles: Cycles,
    /// No cycle began in the stretch, so the one among the cycles is the one that reaches into it.
    pub is_within_a_cycle: bool,
    pub heap: History,
    /// The preloaded library recorded it, so its user can change variables, but not the collector.
    pub is_libgc: bool,
    /// The stretch is all of the run, from its start.
    is_whole: bool,
    /// Cycles whose records were lost. They are in the cycles' count and pauses, and nothing else.
    pub lost: PauseTotals,
    /// Cycles that never ended. Their pauses are in the time paused, and nothing else.
    pub open: Vec<OpenCycle>,
    /// Cycles in the stretch that left nothing.
    pub missing: u64,
    /// Nanoseconds of the stretch in which cycles of the chosen kind had the program stopped.
    pub paused: u64,
    /// The pauses of every kind, or why they aren't all known.
    pub stops: Result<Stops, &'static str>,
}

/// Sums over the cycles that were chosen.
#[derive(Default)]
pub struct Cycles {
    pub count: u64,
    /// `None` with no cycles.
    pub summary: Option<Summary>,
    pub pauses: Pauses,
    /// By name, in the order first seen.
    pub kinds: Vec<Kind>,
    /// The cycles and their nanoseconds of pause, for each cause that was given.
    pub causes: BTreeMap<String, (u64, u64)>,
    /// Those with the longest pauses, the worst first.
    pub worst: Vec<CycleRecord>,
    pub shares: Shares,
    /// The fewest and the most that took part in a cycle.
    pub workers: Option<(usize, usize)>,
    /// The cycles in which none did.
    pub without_workers: u64,
    pub series: Option<Series>,
}

/// The cycles of one kind.
#[derive(Default)]
pub struct Kind {
    pub name: String,
    pub pauses: Pauses,
    /// By path.
    pub phases: BTreeMap<String, Repeats>,
}

/// When the program was stopped, whether or not the cycle was chosen.
#[derive(Default)]
struct Timeline {
    every_kind: Vec<Range<u64>>,
    /// Filled only if a kind was chosen.
    chosen_kind: Vec<Range<u64>>,
    /// The cycles in which some pauses have no place.
    unplaced: Vec<Range<u64>>,
    /// The time of those pauses, in the chosen cycles.
    unplaced_nanos: u64,
}

impl Run {
    pub fn read(stored: StoredRun, selection: &Selection, keeps_series: bool) -> Result<Self> {
        Self::read_each(stored, selection, keeps_series, |_| {})
    }

    /// Also shows each chosen record to `visit`.
    pub fn read_each(
        stored: StoredRun,
        selection: &Selection,
        keeps_series: bool,
        mut visit: impl FnMut(&CycleRecord),
    ) -> Result<Self> {
        let mut cycles: Cycles =
            Cycles { series: keeps_series.then(Series::default), ..Cycles::default() };
        let (mut timeline, mut reading) = (Timeline::default(), selection.read(stored)?);
        let (mut heap, mut is_libgc): (History, bool) = (History::default(), false);
        let mut reaching_in: Option<Box<CycleRecord>> = None;
        while let Some((record, is_chosen)) = reading.next()? {
            timeline.add(&record, selection, is_chosen);
            heap.add(&record, is_chosen);
            is_libgc = is_libgc || libgc::recorded(&record);
            if is_chosen {
                cycles.add(&record).with_context(|| reading.place())?;
                visit(&record);
            } else if selection.is_reached_by(&record) {
                reaching_in = Some(record);
            }
        }
        let (facts, stretch): (Facts, Range<u64>) = reading.finish()?;
        let reaching_in: Option<Box<CycleRecord>> = reaching_in.filter(|_| cycles.count == 0);
        reaching_in.iter().try_for_each(|record| cycles.add(record))?;
        let coverage: &Coverage = &facts.coverage;
        let lost: PauseTotals = coverage.lost_in(&stretch, selection.kind.as_deref());
        cycles.finish(lost, utilisation::length(&stretch));
        heap.system_nanos_per_byte = coverage.end.and_then(End::system_nanos_per_byte);
        if let Some(end) = coverage.end.filter(|_| stretch.end == coverage.span().end) {
            heap.close(end.final_allocated_bytes, end.final_capacity_bytes);
            if let (Some(summary), Some(allocated), Some(capacity)) =
                (&mut cycles.summary, end.final_allocated_bytes, end.final_capacity_bytes)
            {
                summary.add_final_heap(allocated, capacity);
            }
        }
        let is_in_stretch = |open: &&OpenCycle| {
            open.start_ns < stretch.end
                && open.start_ns.saturating_add(open.length_ns) >= stretch.start
        };
        let open: Vec<OpenCycle> = coverage.open.iter().filter(is_in_stretch).cloned().collect();
        open.iter().for_each(|open: &OpenCycle| timeline.add_open(open));

        let stops: Stops = Stops::new(timeline.every_kind, stretch.clone());
        let placed: u64 = match selection.kind {
            Some(_) => Stops::new(timeline.chosen_kind, stretch.clone()).total(),
            None => stops.total(),
        };
        let missing: u64 = coverage.missing_in(&stretch);
        let touches = |cycle: &Range<u64>| cycle.start <= stretch.end && cycle.end >= stretch.start;
        let stops: Result<Stops, &str> =
            if missing > 0 || coverage.lost_in(&stretch, None).cycles > 0 {
                Err("some cycles are missing")
            } else if timeline.unplaced.iter().any(touches) {
                Err("some pauses went unlisted, past max_listed_runs or through a clock error")
            } else {
                Ok(stops)
            };
        Ok(Self {
            kind: selection.kind.clone(),
            paused: placed.saturating_add(timeline.unplaced_nanos).saturating_add(lost.pause_ns),
            is_whole: stretch == coverage.span() && coverage.skipped() == 0,
            lost,
            open,
            facts,
            stretch,
            cycles,
            is_within_a_cycle: reaching_in.is_some(),
            heap,
            is_libgc,
            missing,
            stops,
        })
    }

    /// What the recorder missed, estimated or added to the pauses, in the chosen cycles.
    pub fn recorder_warnings(&self) -> Vec<String> {
        self.cycles.summary.iter().flat_map(Summary::warnings).collect()
    }

    /// The warnings about the input, and then those about the recorder.
    pub fn all_warnings(&self) -> Vec<String> {
        [self.facts.warnings.clone(), self.recorder_warnings()].concat()
    }

    /// In nanoseconds.
    pub fn length(&self) -> u64 {
        utilisation::length(&self.stretch)
    }

    /// Pauses that overlap count once. With cycles missing, the truth is at least this.
    pub fn share_paused(&self) -> Option<f64> {
        self.cycles.pauses.sum()?;
        (self.length() > 0).then(|| (self.paused as f64 / self.length() as f64).min(1.0))
    }

    /// Whether the summary, which has only whole records, is far out on the time paused.
    pub fn differs_from_summary(&self) -> bool {
        let summed: u64 = self.cycles.pauses.sum().unwrap_or(0).saturating_sub(self.lost.pause_ns);
        self.lost.cycles > 0 || summed.abs_diff(self.paused) > self.length() / 200
    }

    /// The model that replays it with other heap sizes.
    pub fn model(&self) -> Result<Model<'_>, Unpredictable> {
        if self.is_libgc && self.cycles.kinds.iter().any(|it: &Kind| it.name == libgc::INCREMENTAL)
        {
            return Err(Unpredictable::Incremental);
        }
        Model::of(&self.heap, self.missing.saturating_add(self.lost.cycles), self.is_libgc)
    }

    pub fn utilisation(&self, window: u64) -> Option<f64> {
        match &self.stops {
            Ok(stops) => Some(stops.worst_window(window)?.0),
            Err(_) => self.facts.coverage.recorders_utilisation(window).filter(|_| self.is_whole),
        }
    }
}

impl Cycles {
    fn add(&mut self, record: &CycleRecord) -> Result<()> {
        match &mut self.summary {
            Some(summary) => summary.add(record)?,
            None => self.summary = Some(Summary::of(record)),
        }
        self.count += 1;
        self.pauses.add(record);
        self.shares.add(record.split());
        let kind: Option<usize> =
            self.kinds.iter().position(|kind: &Kind| kind.name == record.kind());
        let kind: usize = kind.unwrap_or_else(|| {
            self.kinds.push(Kind { name: record.kind().to_owned(), ..Kind::default() });
            self.kinds.len() - 1
        });
        self.kinds[kind].pauses.add(record);
        Repeats::add_all(&mut self.kinds[kind].phases, record);
        if let Some(cause) = record.cause() {
            let (cycles, paused): &mut (u64, u64) = match self.causes.get_mut(cause) {
                Some(totals) => totals,
                None => self.causes.entry(cause.to_owned()).or_default(),
            };
            *cycles += 1;
            *paused = paused.saturating_add(record.pause_time().map_or(0, nanos));
        }
        if let Some(series) = &mut self.series {
            series.add(record, kind);
        }
        if let workers @ 1.. = record.workers().count() {
            let (fewest, most): (usize, usize) = self.workers.unwrap_or((workers, workers));
            self.workers = Some((fewest.min(workers), most.max(workers)));
        } else {
            self.without_workers += 1;
        }

        let own: (Option<Duration>, Option<Duration>, Reverse<u64>) = badness(record);
        if self.worst.get(WORST_CYCLES - 1).is_none_or(|least: &CycleRecord| badness(least) <= own)
        {
            let rank: usize =
                self.worst.partition_point(|other: &CycleRecord| badness(other) > own);
            self.worst.insert(rank, record.clone());
            self.worst.truncate(WORST_CYCLES);
        }
        Ok(())
    }

    /// The run's limit if no loss is notable: none, unless most cycles couldn't be judged.
    pub fn limit_without_loss(&self) -> Limit {
        let limits = self
            .summary
            .iter()
            .flat_map(Summary::kinds)
            .flat_map(|kind: KindSummary<'_>| kind.limits());
        let unknown: u64 = limits
            .filter(|&(limit, _): &(Limit, _)| limit == Limit::Unknown)
            .map(|(_, count): (_, u64)| count)
            .sum();
        if unknown * 2 > self.count { Limit::Unknown } else { Limit::None }
    }

    /// `length` is the stretch's, in nanoseconds.
    fn finish(&mut self, lost: PauseTotals, length: u64) {
        self.count = self.count.saturating_add(lost.cycles);
        self.pauses.add_lost(lost);
        if let [only] = &mut self.kinds[..] {
            only.pauses.add_lost(lost);
        }
        self.series.iter_mut().for_each(Series::sort);
        self.pauses.sort();
        self.kinds.iter_mut().for_each(|kind: &mut Kind| kind.pauses.sort());
        // A cycle counts whole, though it may reach outside the stretch.
        let elapsed: Duration = Duration::from_nanos(length.max(self.pauses.sum().unwrap_or(0)));
        self.summary.iter_mut().for_each(|summary: &mut Summary| summary.set_elapsed(elapsed));
    }
}

/// Cycles with no pause come last, by their length. Of equals, the first is the worst.
fn badness(record: &CycleRecord) -> (Option<Duration>, Option<Duration>, Reverse<u64>) {
    let longest: Option<Duration> = record.longest_pause();
    (longest, record.wall().filter(|_| longest.is_none()), Reverse(record.number()))
}

impl Timeline {
    /// Its pauses are taken to be one, at its end, which is so if they fill it.
    fn add_open(&mut self, open: &OpenCycle) {
        let end: u64 = open.start_ns.saturating_add(open.length_ns);
        self.every_kind.push(end.saturating_sub(open.pause_ns)..end);
        if (1..open.length_ns - open.length_ns / 100).contains(&open.pause_ns) {
            self.unplaced.push(open.start_ns..end);
        }
    }

    fn add(&mut self, record: &CycleRecord, selection: &Selection, is_chosen: bool) {
        let start: Option<u64> = record.start().map(nanos);
        let (mut placed, mut placed_nanos): (u64, u64) = (0, 0u64);
        for (start, (_, pause)) in start.into_iter().cycle().zip(record.pauses()) {
            let [from, to]: [u64; 2] =
                [pause.start, pause.end].map(|at: Duration| start.saturating_add(nanos(at)));
            self.every_kind.push(from..to);
            if selection.kind.is_some() && selection.has_kind_of(record) {
                self.chosen_kind.push(from..to);
            }
            placed += 1;
            placed_nanos = placed_nanos.saturating_add(to.saturating_sub(from));
        }
        if placed < record.pause_count() {
            let finish: Option<u64> = start
                .zip(record.wall())
                .map(|(at, wall): (u64, Duration)| at.saturating_add(nanos(wall)));
            self.unplaced.push(start.unwrap_or(0)..finish.unwrap_or(u64::MAX));
            let time: u64 = record.pause_time().filter(|_| is_chosen).map_or(0, nanos);
            self.unplaced_nanos =
                self.unplaced_nanos.saturating_add(time.saturating_sub(placed_nanos));
        }
    }
}
