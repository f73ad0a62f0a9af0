//! One run, summed up in a single pass. Only its worst records are kept whole.

mod doubts;
mod findings;
mod pauses;
mod selection;
mod series;
mod utilisation;

use std::cmp::Reverse;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result};
use mark_stats::{CycleRecord, Summary};

pub use self::findings::{Blame, Finding, Findings, Words};
pub use self::pauses::Pauses;
pub use self::selection::Selection;
pub use self::series::{HeapPoint, PausePoint, Series};
pub use self::utilisation::Stops;
use crate::input::{Facts, StoredRun};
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
    /// Cycles in the stretch that left no record.
    pub missing: u64,
    /// Nanoseconds of the stretch in which cycles of the chosen kind had the program stopped.
    paused: u64,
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
    pub kinds: Vec<(String, Pauses)>,
    pub findings: Findings,
    /// Those with the longest pauses, the worst first.
    pub worst: Vec<CycleRecord>,
    pub shares: Shares,
    /// The fewest and the most that took part in a cycle.
    pub workers: Option<(usize, usize)>,
    /// How many took part in the last cycle, and how often that number has changed.
    last_workers: usize,
    pub worker_changes: u64,
    pub series: Option<Series>,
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
        let mut cycles = Cycles { series: keeps_series.then(Series::default), ..Cycles::default() };
        let (mut timeline, mut reading) = (Timeline::default(), selection.read(stored)?);
        while let Some((record, is_chosen)) = reading.next()? {
            timeline.add(&record, selection, is_chosen);
            if is_chosen {
                cycles.add(&record).with_context(|| reading.place())?;
            }
        }
        let (facts, stretch) = reading.finish()?;
        cycles.series.iter_mut().for_each(Series::sort);
        cycles.pauses.sort();
        cycles.kinds.iter_mut().for_each(|(_, pauses)| pauses.sort());

        let stops = Stops::new(timeline.every_kind, stretch.clone());
        let placed = match selection.kind {
            Some(_) => Stops::new(timeline.chosen_kind, stretch.clone()).total(),
            None => stops.total(),
        };
        let missing = facts.coverage.missing_in(&stretch);
        let touches = |cycle: &Range<u64>| cycle.start <= stretch.end && cycle.end >= stretch.start;
        let stops = if missing > 0 {
            Err("some cycles are missing")
        } else if timeline.unplaced.iter().any(touches) {
            Err("some pauses went unlisted, past max_listed_runs or through a clock error")
        } else {
            Ok(stops)
        };
        Ok(Self {
            kind: selection.kind.clone(),
            paused: placed.saturating_add(timeline.unplaced_nanos),
            facts,
            stretch,
            cycles,
            missing,
            stops,
        })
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

    pub fn utilisation(&self, window: u64) -> Option<f64> {
        Some(self.stops.as_ref().ok()?.worst_window(window)?.0)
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
        let kind = self.kinds.iter().position(|(name, _)| name == record.kind());
        let kind = kind.unwrap_or_else(|| {
            self.kinds.push((record.kind().to_owned(), Pauses::default()));
            self.kinds.len() - 1
        });
        self.kinds[kind].1.add(record);
        let finding = self.findings.add(record);
        if let Some(series) = &mut self.series {
            series.add(record, finding, kind);
        }
        if let workers @ 1.. = record.workers().count() {
            self.worker_changes +=
                u64::from(self.workers.is_some() && workers != self.last_workers);
            self.last_workers = workers;
            let (fewest, most) = self.workers.unwrap_or((workers, workers));
            self.workers = Some((fewest.min(workers), most.max(workers)));
        }

        let own = badness(record);
        let rank = self.worst.partition_point(|other| badness(other) > own);
        if rank < WORST_CYCLES {
            self.worst.insert(rank, record.clone());
            self.worst.truncate(WORST_CYCLES);
        }
        Ok(())
    }
}

/// Cycles with no pause come last, by their length. Of equals, the first is the worst.
fn badness(record: &CycleRecord) -> (Option<Duration>, Option<Duration>, Reverse<u64>) {
    let longest = record.longest_pause();
    (longest, record.wall().filter(|_| longest.is_none()), Reverse(record.number()))
}

impl Timeline {
    fn add(&mut self, record: &CycleRecord, selection: &Selection, is_chosen: bool) {
        let start = record.start().map(nanos);
        let (mut placed, mut placed_nanos) = (0, 0u64);
        for (start, (_, pause)) in start.into_iter().cycle().zip(record.pauses()) {
            let [from, to] = [pause.start, pause.end].map(|at| start.saturating_add(nanos(at)));
            self.every_kind.push(from..to);
            if selection.kind.is_some() && selection.has_kind_of(record) {
                self.chosen_kind.push(from..to);
            }
            placed += 1;
            placed_nanos = placed_nanos.saturating_add(to.saturating_sub(from));
        }
        if placed < record.pause_count() {
            let finish = start.zip(record.wall()).map(|(at, wall)| at.saturating_add(nanos(wall)));
            self.unplaced.push(start.unwrap_or(0)..finish.unwrap_or(u64::MAX));
            let time = record.pause_time().filter(|_| is_chosen).map_or(0, nanos);
            self.unplaced_nanos =
                self.unplaced_nanos.saturating_add(time.saturating_sub(placed_nanos));
        }
    }
}
