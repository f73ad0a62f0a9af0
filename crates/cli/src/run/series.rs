//! What only the page needs: pauses, heap sizes and allocation over time, and the workers' time.
//!
//! Times are nanoseconds, and places count from the run's start. The points are thinned, so no
//! total may be taken from them.

use std::cmp::Reverse;
use std::ops::{Range, RangeFrom};
use std::time::Duration;

use mark_stats::{CycleRecord, Limit, Loss, PhaseRecord, Verdict};

use super::thin::{Point, Thinned};
use crate::shares::LostTime;
use crate::units::nanos;

/// A pause keeps its longest phases, up to as many as can be told apart in one window.
const SPANS_OF_A_PAUSE: usize = 32;
/// Pauses within a cell stand for one another if their lengths are in the same part of an octave.
const PARTS_OF_AN_OCTAVE: f64 = 4.0;
/// A length and the difference of its two ends are each rounded from ticks.
const ROUNDING: u64 = 2;

#[derive(Default)]
pub struct Series {
    pub pauses: Thinned<PausePoint>,
    pub heap: Thinned<HeapPoint>,
    pub allocation: Thinned<Allocation>,
    pub names: Names,
    pub lost: LostTime,
    /// The cycle that was added last: its number, its start, and the bytes that it left in use.
    last: Option<(u64, u64, Option<u64>)>,
}

/// What the pauses refer to by index, each in the order first seen.
#[derive(Clone, Default)]
pub struct Names {
    /// A verdict's headline, and the loss that it is about.
    pub verdicts: Vec<(&'static str, Blame)>,
    pub phases: Vec<PhaseName>,
}

#[derive(Clone)]
pub struct PhaseName {
    pub path: String,
    pub depth: usize,
    pub is_pause: bool,
    pub is_parallel: bool,
}

/// What a cycle's verdict blames.
#[derive(Clone, Copy, PartialEq)]
pub enum Blame {
    /// A serial phase has no path here, as all of them are drawn alike.
    Loss(Loss<'static>),
    SmallLosses,
    NotJudged,
}

#[derive(Clone)]
pub struct PausePoint {
    pub number: u64,
    pub at: u64,
    pub length: u64,
    /// If not, the record doesn't say when it came, and `at` is its cycle's start.
    pub is_placed: bool,
    /// Indexes into the names' verdicts and the run's kinds.
    pub verdict: usize,
    pub kind: usize,
    /// The phases within it, by their index among the names. A cycle's longest pause also holds the
    /// concurrent ones.
    pub spans: Vec<(usize, Range<u64>)>,
}

pub struct HeapPoint {
    pub number: u64,
    pub during: Range<u64>,
    /// Bytes in use before, in use after, and of capacity.
    pub sizes: [Option<u64>; 3],
}

/// What was allocated from one cycle's start to a later one's.
pub struct Allocation {
    pub during: Range<u64>,
    pub bytes: u64,
    /// The time in which those bytes were counted. Cycles with no record leave gaps in `during`.
    pub counted: u64,
}

impl Series {
    pub fn add(&mut self, record: &CycleRecord, kind: usize) {
        self.lost.add(record);
        let Some(start) = record.start().map(nanos) else { return };
        for pause in self.names.pauses_of(record, kind) {
            self.pauses.push(pause);
        }

        let number: u64 = record.number();
        let sizes: [Option<u64>; 3] =
            [record.heap_before(), record.heap_after(), record.heap_capacity()];
        if sizes.iter().any(Option::is_some) {
            let end: u64 = start.saturating_add(record.wall().map_or(0, nanos));
            self.heap.push(HeapPoint { number, during: start..end, sizes });
        }

        let last: (u64, u64, Option<u64>) =
            self.last.replace((number, start, record.heap_after())).unwrap_or((0, 0, Some(0)));
        let (previous, from, left): (u64, u64, Option<u64>) = last;
        let derived: Option<u64> =
            record.heap_before().zip(left).map(|(now, left): (u64, u64)| now.saturating_sub(left));
        let follows: bool = previous.checked_add(1) == Some(number) && from < start;
        if let Some(bytes) = record.allocated_bytes().or(derived).filter(|_| follows) {
            self.allocation.push(Allocation { during: from..start, bytes, counted: start - from });
        }
    }

    /// Puts the points in order of time. Cycles that overlap are stored out of it.
    pub fn sort(&mut self) {
        self.pauses.settle();
        self.heap.settle();
        self.allocation.settle();
    }
}

/// The cycle's longest pause, from the run's start. There is none if the record doesn't list it.
pub fn longest_pause(record: &CycleRecord) -> Option<Range<u64>> {
    let (start, longest): (u64, u64) = (nanos(record.start()?), nanos(record.longest_pause()?));
    let mut listed = record.pauses().map(|(_, it): (&str, Range<Duration>)| placed(start, it));
    listed.find(|it: &Range<u64>| length(it).saturating_add(ROUNDING) >= longest)
}

fn placed(start: u64, range: Range<Duration>) -> Range<u64> {
    start.saturating_add(nanos(range.start))..start.saturating_add(nanos(range.end))
}

fn length(range: &Range<u64>) -> u64 {
    range.end.saturating_sub(range.start)
}

fn index_of<T>(all: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: impl FnOnce() -> T) -> usize {
    all.iter().position(is_it).unwrap_or_else(|| {
        all.push(new());
        all.len() - 1
    })
}

impl Names {
    /// Each pause that the record lists, and its longest in any case.
    pub fn pauses_of(&mut self, record: &CycleRecord, kind: usize) -> Vec<PausePoint> {
        let Some(start) = record.start().map(nanos) else { return Vec::new() };
        let own: (&str, Blame) = (record.verdict().headline(), Blame::of(record.verdict()));
        let verdict: usize = index_of(&mut self.verdicts, |it: &(&str, Blame)| *it == own, || own);
        let [concurrent, paused]: [Vec<(usize, Range<u64>)>; 2] = self.spans_of(record, start);
        let longest: Option<Range<u64>> = longest_pause(record);
        let point = |at: u64, length: u64, is_placed: bool, mut spans: Vec<(usize, Range<u64>)>| {
            spans.sort_by_key(|(_, it): &(usize, Range<u64>)| Reverse(self::length(it)));
            spans.truncate(SPANS_OF_A_PAUSE);
            PausePoint { number: record.number(), at, length, is_placed, verdict, kind, spans }
        };

        let mut points: Vec<PausePoint> = Vec::new();
        for pause in record.pauses().map(|(_, it): (&str, Range<Duration>)| placed(start, it)) {
            let first: usize =
                paused.partition_point(|(_, it): &(_, Range<u64>)| it.start < pause.start);
            let within = paused[first..]
                .iter()
                .take_while(|(_, it): &&(_, Range<u64>)| it.start < pause.end);
            let beside = concurrent.iter().filter(|_| Some(&pause) == longest.as_ref());
            let spans: Vec<(usize, Range<u64>)> = within.chain(beside).cloned().collect();
            points.push(point(pause.start, length(&pause), true, spans));
        }
        if let Some(unlisted) = record.longest_pause().filter(|_| longest.is_none()) {
            points.push(point(start, nanos(unlisted), false, concurrent));
        }
        points
    }

    /// The runs of the concurrent phases, and of those in pauses, each in order of time.
    fn spans_of(&mut self, record: &CycleRecord, start: u64) -> [Vec<(usize, Range<u64>)>; 2] {
        let mut spans: [Vec<(usize, Range<u64>)>; 2] = Default::default();
        for phase in record.phases().filter(|phase: &PhaseRecord<'_>| !phase.is_part()) {
            let new = || PhaseName {
                path: phase.path().to_owned(),
                depth: phase.depth(),
                is_pause: phase.is_pause(),
                is_parallel: phase.is_parallel(),
            };
            let index: usize =
                index_of(&mut self.phases, |it: &PhaseName| it.path == phase.path(), new);
            let runs = phase.intervals().map(|it: Range<Duration>| (index, placed(start, it)));
            spans[usize::from(phase.is_pause())].extend(runs);
        }
        for spans in &mut spans {
            spans.sort_by_key(|(_, it): &(usize, Range<u64>)| it.start);
        }
        spans
    }
}

impl Blame {
    pub fn of(verdict: Verdict<'_>) -> Self {
        let limit: Limit =
            verdict.phase().map_or(verdict.limit(), |it: PhaseRecord<'_>| it.limit());
        match verdict.loss() {
            Some(Loss::Workers(limit, reason)) => Self::Loss(Loss::Workers(limit, reason)),
            Some(Loss::SerialPhase(_)) => Self::Loss(Loss::SerialPhase("")),
            Some(Loss::OneWorker) => Self::Loss(Loss::OneWorker),
            None if limit == Limit::None => Self::SmallLosses,
            _ => Self::NotJudged,
        }
    }
}

impl Point for PausePoint {
    /// Each unit takes up to about 28 bytes of a page.
    const ROOM: usize = 36_000;

    fn at(&self) -> u64 {
        self.at
    }

    fn weight(&self) -> usize {
        2 + self.spans.len()
    }

    /// Keeps the longest of each size, so a pause that stands apart always stays.
    fn reduce(cell: &mut Vec<Self>) {
        cell.sort_by_key(|pause: &Self| Reverse(pause.length));
        cell.dedup_by_key(|it: &mut Self| ((it.length as f64).log2() * PARTS_OF_AN_OCTAVE) as u32);
    }
}

impl Point for HeapPoint {
    /// Each takes up to about 80 bytes of a page.
    const ROOM: usize = 4000;

    fn at(&self) -> u64 {
        self.during.start
    }

    /// Keeps the cycles in which each size is least and greatest.
    fn reduce(cell: &mut Vec<Self>) {
        let extremes: [[Option<usize>; 2]; 3] = [0, 1, 2].map(|size: usize| {
            let known = cell
                .iter()
                .zip(0..)
                .filter_map(|(it, at): (&HeapPoint, usize)| Some((it.sizes[size]?, at)));
            // Of equals the first is kept, so a size that never changes keeps only one cycle.
            let greatest = known.clone().map(|(bytes, at): (u64, usize)| (Reverse(bytes), at));
            [
                known.min().map(|(_, at): (_, usize)| at),
                greatest.min().map(|(_, at): (_, usize)| at),
            ]
        });
        let mut places: RangeFrom<usize> = 0..;
        cell.retain(|_| extremes.as_flattened().contains(&places.next()));
    }
}

impl Point for Allocation {
    /// Each takes up to about 50 bytes of a page.
    const ROOM: usize = 2000;

    fn at(&self) -> u64 {
        self.during.start
    }

    fn reduce(cell: &mut Vec<Self>) {
        cell.dedup_by(|later: &mut Self, sum: &mut Self| {
            sum.during.end = sum.during.end.max(later.during.end);
            sum.bytes = sum.bytes.saturating_add(later.bytes);
            sum.counted = sum.counted.saturating_add(later.counted);
            true
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: u64 = 86_400_000_000_000;

    fn thinned<T: Point>(points: impl Iterator<Item = T>) -> Thinned<T> {
        let mut thinned = Thinned::default();
        points.for_each(|point| thinned.push(point));
        thinned.settle();
        let weight: usize = thinned.points().iter().map(T::weight).sum();
        assert!((T::ROOM / 3..=T::ROOM).contains(&weight), "{weight}");
        assert!(thinned.points().is_sorted_by_key(T::at) && !thinned.is_whole());
        thinned
    }

    #[test]
    fn a_pause_that_stands_apart_outlasts_thinning() {
        let mut random = fastrand::Rng::with_seed(1);
        let pauses = thinned((0..100_000).map(|number| PausePoint {
            number,
            at: number * (DAY / 100_000),
            length: match number {
                7 => 2001,
                60_000 => 700,
                _ => random.u64(1000..2000),
            },
            is_placed: true,
            verdict: 0,
            kind: 0,
            spans: Vec::new(),
        }));
        assert_eq!(pauses.points().iter().filter(|it| [7, 60_000].contains(&it.number)).count(), 2);
    }

    #[test]
    fn the_heaps_peak_and_dip_outlast_thinning() {
        let mut random = fastrand::Rng::with_seed(1);
        let heap = thinned((0..50_000).map(|number| {
            let before = if number == 20_000 { 901 } else { random.u64(500..900) };
            let after = if number == 31_000 { 99 } else { random.u64(100..500) };
            HeapPoint { number, during: number..number, sizes: [Some(before), Some(after), None] }
        }));
        let is_planted = |it: &&HeapPoint| [20_000, 31_000].contains(&it.number);
        assert_eq!(heap.points().iter().filter(is_planted).count(), 2);
    }

    #[test]
    fn thinning_loses_no_allocated_byte() {
        let each = |at: u64| Allocation { during: at * 10..at * 10 + 10, bytes: 3, counted: 10 };
        let all = thinned((0..50_000).map(each));
        assert_eq!(all.points().iter().map(|it| it.bytes).sum::<u64>(), 150_000);
        assert!(all.points().iter().all(|it| it.counted == length(&it.during)));
    }
}
