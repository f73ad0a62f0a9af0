//! How the pause changes with the number of workers, and where the lost speedup went.
//!
//! With m workers, m × the pause is divided among the [`USES`]. With perfect scaling that sum would
//! be the same at every count, so whatever a use has gained is its part of the lost speedup.

use std::fmt;
use std::time::Duration;

use super::count;
use crate::phase::Mode;
use crate::record::{ByWorkers, Cause, Conclusion, CycleRecord, Load, LostTime, Outcome};

/// Covers every count that the advice tries in a search, or each power of two and those between.
const MAX_ROWS: usize = 32;
/// With no work counted, counts that changed this often in one run have each met the same heaps.
/// Markers that start after a program's first cycles change the count once.
const ALTERNATING: u64 = 4;
/// With no work counted, mean heaps within this factor can be compared. A pause grows only roughly
/// with the heap in use, so a wider limit would show the heap as a speedup.
const LIKE_HEAP: f64 = 2.0;

/// The names of the uses of the workers' time, as causes of lost speedup, and what each holds.
pub(crate) const USES: [(&str, Option<Cause>); 12] = [
    ("serial", None),
    ("slow_scan", None),
    ("unattributed", Some(Cause::Unattributed)),
    ("out_of_work", Some(Cause::OutOfWork)),
    ("barrier", Some(Cause::Barrier)),
    ("late_start", Some(Cause::LateStart)),
    ("queued", Some(Cause::Queued)),
    ("throttled", Some(Cause::Throttled)),
    ("lock", Some(Cause::Lock)),
    ("paging", Some(Cause::Disk)),
    ("off_cpu", Some(Cause::OffCpu)),
    ("stolen", Some(Cause::Stolen)),
];
const SERIAL: usize = 0;
const SCANNING: usize = 1;
const UNATTRIBUTED: usize = 2;

/// Sums over the cycles that had one number of workers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct CountTotals {
    pub(crate) workers: usize,
    pub(crate) cycles: u64,
    /// Those in which too little was measured to tell scanning from waiting.
    pub(crate) unclear_cycles: u64,
    /// In the unit of [`Load::work`]; 0 if nothing is counted.
    pub(crate) work: u64,
    /// Bytes in use after the cycles, which stand in for uncounted work; 0 if they are not known.
    pub(crate) heap: u64,
    /// Nanoseconds in each of the [`USES`].
    pub(crate) uses: [u64; USES.len()],
}

impl CountTotals {
    /// `None` unless workers took part in a pause, and every time was kept.
    pub(super) fn of(record: &CycleRecord) -> Option<Self> {
        let pause: Duration =
            record.pause_time().filter(|_| record.samples.iter().all(|it| it.dropped == 0))?;
        let (mut load, mut losses, mut is_unclear): (Load, LostTime, bool) =
            (Load::default(), LostTime::default(), false);
        for (phase, node) in record.layout.phases.nodes().iter().enumerate() {
            if node.is_parallel() && node.decl.mode == Mode::Pause {
                let conclusion: &Conclusion = &record.judgement.phases[phase];
                load.merge(Load::of(record, phase));
                losses.merge(&conclusion.losses);
                is_unclear |=
                    conclusion.losses.total > 0 && matches!(conclusion.outcome, Outcome::Lacks(_));
            }
        }
        let all: u64 = u64::try_from(pause.as_nanos() * load.workers as u128)
            .ok()
            .filter(|&it: &u64| it > 0)?;
        let mut uses: [u64; USES.len()] = USES.map(|(_, cause): (_, Option<Cause>)| {
            cause.map_or(0, |cause: Cause| losses.by_cause[cause])
        });
        uses[SCANNING] = uses.into_iter().fold(losses.total, u64::saturating_sub);
        uses[SERIAL] = all.saturating_sub(losses.total);
        let work: u64 = load.work.unwrap_or(0);
        Some(Self {
            workers: load.workers,
            cycles: 1,
            unclear_cycles: is_unclear.into(),
            work,
            heap: record.heap.after.unwrap_or(0),
            uses,
        })
    }

    /// Makes the uses add up to at least `nanos`.
    #[cfg(feature = "serde")]
    pub(crate) fn attribute_rest(&mut self, nanos: u64) {
        self.uses[UNATTRIBUTED] += self.uses.into_iter().fold(nanos, u64::saturating_sub);
    }

    fn merge(&mut self, other: &Self) {
        let Self { workers: _, cycles, unclear_cycles, work, heap, uses } = *other;
        let sums = [&mut self.cycles, &mut self.unclear_cycles, &mut self.work, &mut self.heap]
            .into_iter();
        let amounts = [cycles, unclear_cycles, work, heap].into_iter().chain(uses);
        sums.chain(&mut self.uses)
            .zip(amounts)
            .for_each(|(sum, it): (&mut u64, u64)| *sum = sum.saturating_add(it));
    }

    /// Workers × pause, in nanoseconds.
    fn all(&self) -> f64 {
        self.uses.iter().map(|&nanos: &u64| nanos as f64).sum()
    }
}

/// One kind's totals.
#[derive(Clone, Debug, Default)]
pub(crate) struct ScalingTotals {
    pub(crate) counts: ByWorkers<CountTotals, MAX_ROWS>,
    /// How often a cycle had another number of workers than the one before.
    pub(crate) changes: u64,
    last_workers: Option<usize>,
}

impl PartialEq for ScalingTotals {
    fn eq(&self, other: &Self) -> bool {
        (&self.counts, self.changes) == (&other.counts, other.changes)
    }
}

impl ScalingTotals {
    pub(super) fn add_cycle(&mut self, totals: &CountTotals) {
        let last: Option<usize> = self.last_workers.replace(totals.workers);
        count(&mut self.changes, last.is_some_and(|last: usize| last != totals.workers).into());
        self.add(totals);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.counts.rows().iter().for_each(|(_, totals): &Row| self.add(totals));
        count(&mut self.changes, other.changes);
    }

    /// With no room, a new count replaces the one with the fewest cycles, but never the lowest.
    pub(crate) fn add(&mut self, totals: &CountTotals) {
        if let Some(row) = self.counts.get_mut(totals.workers) {
            return row.merge(totals);
        }
        let lowest: Option<usize> = self.counts.rows().first().map(|row: &Row| row.0);
        let worth = |workers: usize, row: &CountTotals| (Some(workers) == lowest, row.cycles);
        self.counts.insert(totals.workers, *totals, worth);
    }
}

type Row = (usize, CountTotals);

/// How one kind's pause changed with the number of workers. It displays as a table.
///
/// Each count is compared with the lowest, for equal work: by the objects and bytes that were
/// counted, or else by the heap in use, or else cycle for cycle.
/// Alternate the counts, so that each meets the same heaps.
#[derive(Clone, Copy)]
pub struct Scaling<'a>(&'a [Row]);

impl<'a> Scaling<'a> {
    pub(super) fn of(totals: &'a ScalingTotals, has_several_recorders: bool) -> Option<Self> {
        let table: Self = Self(totals.counts.rows());
        let met_the_same_heaps: bool = has_several_recorders || totals.changes >= ALTERNATING;
        // Otherwise only a gain that the workers could have made is shown. Heaps grow, so what
        // looks like a loss is as likely to be the heap's.
        let is_possible = |row: ScalingRow<'_>| row.speedup() > 1.0 && row.speedup() <= row.ideal();
        let is_fair: bool =
            table.is_work_counted() || met_the_same_heaps || table.rows().skip(1).all(is_possible);
        (is_fair && table.rows().count() > 1).then_some(table)
    }

    /// Whether work was counted at every count. If not, a heap that changed between the counts may
    /// show as a speedup or a loss.
    pub fn is_work_counted(&self) -> bool {
        self.0.iter().all(|(_, row): &Row| row.work > 0)
    }

    /// A row for each count, from the lowest. Of more than 32 counts, the rarest are left out. With
    /// no work counted, so are those that met a much smaller or larger heap than most cycles did.
    pub fn rows(&self) -> impl Iterator<Item = ScalingRow<'a>> + use<'a> {
        let all = self.0.iter().map(|(_, row): &Row| row);
        let heap = |row: &CountTotals| -> f64 { row.heap as f64 / row.cycles as f64 };
        let usual: f64 = all.clone().max_by_key(|row: &&CountTotals| row.cycles).map_or(0.0, heap);
        let is_counted: bool = self.is_work_counted();
        let fair = all.filter(move |row: &&CountTotals| {
            is_counted || heap(row).max(usual) <= heap(row).min(usual) * LIKE_HEAP
        });
        let lowest: Option<&CountTotals> = fair.clone().next();
        fair.filter_map(move |own: &CountTotals| Some(ScalingRow { own, lowest: lowest? }))
    }
}

/// The cycles that had one number of workers, in a [`Scaling`].
#[derive(Clone, Copy)]
pub struct ScalingRow<'a> {
    own: &'a CountTotals,
    lowest: &'a CountTotals,
}

impl ScalingRow<'_> {
    /// The most workers that took part in a parallel phase of the pause.
    pub fn workers(&self) -> usize {
        self.own.workers
    }

    /// How many cycles had that many.
    pub fn cycles(&self) -> u64 {
        self.own.cycles
    }

    /// The mean of their [times paused](CycleRecord::pause_time).
    pub fn pause(&self) -> Duration {
        let nanos: f64 = self.own.all() / self.own.workers as f64 / self.own.cycles as f64;
        Duration::from_nanos(nanos.round() as u64)
    }

    /// How many times as fast as with the lowest count the same work was done.
    pub fn speedup(&self) -> f64 {
        self.ideal() * self.lowest.all() * self.relative_work() / self.own.all()
    }

    /// What each cause took from perfect speedup. With the [speedup](Self::speedup) they add up to
    /// the ratio of the counts. A cause is below 0 if it cost more with the lowest count.
    ///
    /// The names are `serial` (the pause outside parallel phases), `slow_scan` (the same work took
    /// more scanning), `out_of_work`, `barrier`, `late_start`, `queued`, `throttled`, `lock`,
    /// `paging`, `stolen`, `off_cpu` (for no known reason) and `unattributed`. More may be added. Those that
    /// took nothing are left out.
    pub fn lost(&self) -> impl Iterator<Item = (&'static str, f64)> + use<> {
        let Self { own, lowest } = *self;
        let gained = |index: usize| {
            own.uses[index] as f64 - lowest.uses[index] as f64 * self.relative_work()
        };
        let mut lost: [_; USES.len()] =
            std::array::from_fn(|index: usize| self.ideal() * gained(index) / own.all());
        if self.is_unclear() {
            lost[UNATTRIBUTED] += std::mem::take(&mut lost[SCANNING]);
        }
        USES.into_iter()
            .map(|(name, _): (&str, _)| name)
            .zip(lost)
            .filter(|&(_, lost): &(_, f64)| lost != 0.0)
    }

    pub(crate) fn ideal(&self) -> f64 {
        self.own.workers as f64 / self.lowest.workers as f64
    }

    /// The work of all its cycles, over that of the lowest count's.
    fn relative_work(&self) -> f64 {
        let measures: [fn(&CountTotals) -> u64; 3] =
            [|it: &CountTotals| it.work, |it: &CountTotals| it.heap, |it: &CountTotals| it.cycles];
        let mut pairs =
            measures.into_iter().map(|of: fn(&CountTotals) -> u64| (of(self.own), of(self.lowest)));
        let (own, lowest): (u64, u64) =
            pairs.find(|it: &(u64, u64)| it.0 > 0 && it.1 > 0).unwrap_or((1, 1));
        own as f64 / lowest as f64
    }

    /// The part of its pauses that was scanning, and the part that the same work would have been at
    /// the lowest count's cost. `None` if either count's scanning can't be told from its waiting.
    pub(crate) fn scanning(&self) -> Option<(f64, f64)> {
        let expected: f64 = self.lowest.uses[SCANNING] as f64 * self.relative_work();
        let all: f64 = self.own.all();
        (!self.is_unclear()).then(|| (self.own.uses[SCANNING] as f64 / all, expected / all))
    }

    /// One worker has nobody to wait for, so its scanning is clear even with no wait timed.
    fn is_unclear(&self) -> bool {
        [self.own, self.lowest]
            .iter()
            .any(|it: &&CountTotals| it.workers > 1 && it.unclear_cycles > it.cycles / 2)
    }
}

impl fmt::Debug for Scaling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rows()).finish()
    }
}

impl fmt::Debug for ScalingRow<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScalingRow")
            .field("workers", &self.workers())
            .field("pause", &self.pause())
            .field("speedup", &self.speedup())
            .finish_non_exhaustive()
    }
}
