//! Pauses, heap and allocation over time, as the data that `timeline.js` draws.
//!
//! A long run has thousands of each, so they are arrays. Times are nanoseconds, and sizes bytes.

use std::ops::Range;

use mark_stats::{CycleRecord, Limit, Loss};
use serde::Serialize;

use super::chart::Ink;
use super::losses::ink_of;
use crate::run::{Allocation, Blame, HeapPoint, Kind, Names, PausePoint, PhaseName, Run, Series};
use crate::units::{clipped, count, name};

const PATH_CHARS: usize = 48;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timeline {
    range: [u64; 2],
    kinds: Vec<String>,
    /// A headline, its key in the legend, and that key's colour.
    verdicts: Vec<(&'static str, &'static str, Ink)>,
    phases: Vec<Phase>,
    pauses: Vec<Pause>,
    /// A cycle's number, start and length, then the bytes in use before and after, and the capacity.
    heap: Vec<(u64, u64, u64, [Option<u64>; 3])>,
    /// A start, an end, and bytes a second.
    allocation: Vec<[u64; 3]>,
    is_allocation_derived: bool,
    /// What is not drawn, and why, in whole sentences.
    #[serde(skip)]
    pub notes: Vec<String>,
    #[serde(skip)]
    pub is_thinned: bool,
}

#[derive(Serialize)]
struct Phase {
    path: String,
    depth: usize,
    mode: &'static str,
}

/// Its start, length, cycle, kind and verdict, 1 if the start is its own, and its phases. Each of
/// those is an index, a start counted from the pause's, and a length.
type Pause = (u64, u64, u64, usize, usize, u8, Vec<(usize, i128, u64)>);

impl Timeline {
    /// There is none if nothing has a time.
    pub fn of(run: &Run, series: &Series) -> Option<Self> {
        let mut names: Names = series.names.clone();
        let pauses: Vec<PausePoint> = pauses(run, series, &mut names);
        let (heap, allocation): (&[HeapPoint], &[Allocation]) =
            (series.heap.points(), series.allocation.points());
        // A cycle counts whole, though it may reach outside the stretch.
        let ends = pauses.iter().map(|pause: &PausePoint| pause.at.saturating_add(pause.length));
        let ends = ends.chain(heap.iter().map(|cycle: &HeapPoint| cycle.during.end));
        let end: u64 = ends.max()?.max(run.stretch.end);
        let start: u64 =
            pauses.first().map_or(u64::MAX, |it: &PausePoint| it.at).min(run.stretch.start);
        Some(Self {
            range: [start, end.max(start.saturating_add(1))],
            kinds: run.cycles.kinds.iter().map(|kind: &Kind| name(&kind.name)).collect(),
            verdicts: names.verdicts.iter().map(verdict).collect(),
            phases: names.phases.iter().map(phase).collect(),
            pauses: pauses.iter().map(pause).collect(),
            heap: heap.iter().map(heap_point).collect(),
            allocation: allocation.iter().filter(|_| has_allocation(series)).map(rate).collect(),
            is_allocation_derived: run.heap.is_derived,
            notes: notes(run, series, pauses.len() as u64),
            is_thinned: !(series.pauses.is_whole() && series.heap.is_whole()),
        })
    }
}

/// Those that were kept, and the longest of each of the worst cycles, in order of time.
fn pauses(run: &Run, series: &Series, names: &mut Names) -> Vec<PausePoint> {
    let worst = run.cycles.worst.iter().filter_map(|record: &CycleRecord| {
        let kind: usize = run.cycles.kinds.iter().position(|it: &Kind| it.name == record.kind())?;
        names.pauses_of(record, kind).into_iter().max_by_key(|pause: &PausePoint| pause.length)
    });
    let mut all: Vec<PausePoint> = series.pauses.points().iter().cloned().chain(worst).collect();
    all.sort_by_key(|it: &PausePoint| (it.at, it.number, it.length));
    all.dedup_by_key(|it: &mut PausePoint| (it.at, it.number, it.length));
    all
}

fn has_allocation(series: &Series) -> bool {
    series.allocation.points().iter().any(|it: &Allocation| it.bytes > 0)
}

fn notes(run: &Run, series: &Series, drawn: u64) -> Vec<String> {
    let (all, has_heap): (u64, bool) = (run.cycles.pauses.count, !series.heap.points().is_empty());
    let why: &str = match series.pauses.is_whole() {
        true => "The run doesn't say when the others came.",
        false => "The longest of each stretch is among them.",
    };
    let notes: [(bool, String); 5] = [
        (drawn < all, format!("{} of {} pauses are drawn. {why}", count(drawn), count(all))),
        (drawn == 0, "No cycle has a timed pause.".to_owned()),
        (!has_heap, "The collector gave no heap sizes.".to_owned()),
        (!series.heap.is_whole(), "The heap's lines join the extremes of each stretch.".to_owned()),
        (
            has_heap && !has_allocation(series),
            "These cycles show no rate of allocation.".to_owned(),
        ),
    ];
    notes.into_iter().filter_map(|(holds, note): (bool, String)| holds.then_some(note)).collect()
}

/// Headlines that share a colour share a key.
fn verdict(&(headline, blame): &(&'static str, Blame)) -> (&'static str, &'static str, Ink) {
    let key: &str = match blame {
        Blame::SmallLosses => "Workers kept busy",
        Blame::NotJudged | Blame::Loss(Loss::Workers(Limit::Unknown, _)) => "No cause was found",
        Blame::Loss(_) => headline,
    };
    (headline, key, ink_of(blame))
}

fn phase(name: &PhaseName) -> Phase {
    let mode: &str = match name {
        PhaseName { is_pause: false, .. } => "concurrent",
        PhaseName { is_parallel: true, .. } => "parallel pause",
        _ => "pause",
    };
    Phase { path: clipped(&name.path, PATH_CHARS), depth: name.depth, mode }
}

fn length(range: &Range<u64>) -> u64 {
    range.end.saturating_sub(range.start)
}

fn pause(it: &PausePoint) -> Pause {
    let span = |(phase, during): &(usize, Range<u64>)| {
        (*phase, i128::from(during.start) - i128::from(it.at), length(during))
    };
    let spans: Vec<(usize, i128, u64)> = it.spans.iter().map(span).collect();
    (it.at, it.length, it.number, it.kind, it.verdict, it.is_placed.into(), spans)
}

fn heap_point(it: &HeapPoint) -> (u64, u64, u64, [Option<u64>; 3]) {
    (it.number, it.during.start, length(&it.during), it.sizes)
}

fn rate(it: &Allocation) -> [u64; 3] {
    [it.during.start, it.during.end, (it.bytes as f64 * 1e9 / it.counted as f64).round() as u64]
}
