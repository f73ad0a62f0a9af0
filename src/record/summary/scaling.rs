//! How the pause changes with the number of workers, and where the lost speedup went.
//!
//! With m workers, m × the pause is divided among the [`USES`]. With perfect scaling that sum would
//! be the same at every count, so whatever a use has gained is its part of the lost speedup.

use std::fmt;
use std::time::Duration;

use crate::phase::Mode;
use crate::record::{Cause, CycleRecord, Load, Losses, Outcome, touched};

/// Covers every count that the advice tries in a search, or each power of two and those between.
const MAX_ROWS: usize = 32;

/// The names of the uses of the workers' time, as causes of lost speedup, and what each holds.
pub(crate) const USES: [(&str, Option<Cause>); 11] = [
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
    /// Nanoseconds in each of the [`USES`].
    pub(crate) uses: [u64; USES.len()],
}

impl CountTotals {
    /// `None` unless workers took part in a pause, and every time was kept.
    pub(super) fn of(record: &CycleRecord) -> Option<Self> {
        let pause =
            record.pause_time().filter(|_| record.samples.iter().all(|it| it.dropped == 0))?;
        let (mut load, mut losses, mut is_unclear) = (Load::default(), Losses::default(), false);
        for (phase, node) in record.layout.phases.nodes().iter().enumerate() {
            if node.is_parallel() && node.decl.mode == Mode::Pause {
                let finding = &record.judgement.phases[phase];
                load.merge(Load::of(record, phase));
                losses.merge(&finding.losses);
                is_unclear |=
                    finding.losses.total > 0 && matches!(finding.outcome, Outcome::Lacks(_));
            }
        }
        let all =
            u64::try_from(pause.as_nanos() * load.workers as u128).ok().filter(|&it| it > 0)?;
        let mut uses = USES.map(|(_, cause)| cause.map_or(0, |cause| losses[cause]));
        uses[SCANNING] = uses.into_iter().fold(losses.total, u64::saturating_sub);
        uses[SERIAL] = all.saturating_sub(losses.total);
        let work = load.work.unwrap_or(0);
        Some(Self {
            workers: load.workers,
            cycles: 1,
            unclear_cycles: is_unclear.into(),
            work,
            uses,
        })
    }

    /// Makes the uses add up to at least `nanos`.
    #[cfg(feature = "serde")]
    pub(crate) fn attribute_rest(&mut self, nanos: u64) {
        self.uses[UNATTRIBUTED] += self.uses.into_iter().fold(nanos, u64::saturating_sub);
    }

    fn merge(&mut self, other: &Self) {
        let Self { workers: _, cycles, unclear_cycles, work, uses } = *other;
        let sums = [&mut self.cycles, &mut self.unclear_cycles, &mut self.work].into_iter();
        let amounts = [cycles, unclear_cycles, work].into_iter().chain(uses);
        sums.chain(&mut self.uses).zip(amounts).for_each(|(sum, it)| *sum = sum.saturating_add(it));
    }

    /// Workers × pause, in nanoseconds.
    fn all(&self) -> f64 {
        self.uses.iter().map(|&nanos| nanos as f64).sum()
    }
}

/// One kind's totals, in rising order of workers.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ScalingTotals(pub(crate) Vec<CountTotals>);

impl ScalingTotals {
    /// With room for every row, so that adding never allocates.
    pub(super) fn new() -> Self {
        let mut rows = touched(MAX_ROWS, CountTotals::default());
        rows.clear();
        Self(rows)
    }

    /// With no room, a new count replaces the one with the fewest cycles, but never the lowest.
    pub(crate) fn add(&mut self, totals: &CountTotals) {
        let rows = &mut self.0;
        if let Some(row) = rows.iter_mut().find(|row| row.workers == totals.workers) {
            return row.merge(totals);
        }
        let rarest = (1..rows.len()).min_by_key(|&index| rows[index].cycles);
        if let Some(rarest) = rarest.filter(|_| rows.len() == MAX_ROWS) {
            rows.remove(rarest);
        }
        rows.insert(rows.partition_point(|row| row.workers < totals.workers), *totals);
    }
}

/// How one kind's pause changed with the number of workers. It displays as a table.
///
/// Each count is compared with the lowest, for equal work: by the objects and bytes that were
/// counted, or else cycle for cycle. Alternate the counts, so that each meets the same heaps.
#[derive(Clone, Copy)]
pub struct Scaling<'a>(&'a [CountTotals]);

impl<'a> Scaling<'a> {
    pub(super) fn of(totals: &'a ScalingTotals) -> Option<Self> {
        (totals.0.len() > 1).then_some(Self(&totals.0))
    }

    /// Whether work was counted at every count. If not, cycles are taken as equal, and a heap that
    /// changed between the counts shows as a speedup or a loss.
    pub fn is_work_counted(&self) -> bool {
        self.0.iter().all(|row| row.work > 0)
    }

    /// A row for each count, from the lowest. Of more than 32 counts, the rarest are left out.
    pub fn rows(&self) -> impl Iterator<Item = ScalingRow<'a>> + use<'a> {
        let rows = self.0;
        rows.iter().map(|own| ScalingRow { own, lowest: &rows[0] })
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
        let nanos = self.own.all() / self.own.workers as f64 / self.own.cycles as f64;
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
    /// `paging`, `off_cpu` (for no known reason) and `unattributed`. More may be added. Those that
    /// took nothing are left out.
    pub fn lost(&self) -> impl Iterator<Item = (&'static str, f64)> + use<> {
        let Self { own, lowest } = *self;
        let gained = |index: usize| {
            own.uses[index] as f64 - lowest.uses[index] as f64 * self.relative_work()
        };
        let mut lost: [_; USES.len()] =
            std::array::from_fn(|index| self.ideal() * gained(index) / own.all());
        // One worker has nobody to wait for, so its scanning is just that.
        if [own, lowest].iter().any(|it| it.workers > 1 && it.unclear_cycles > it.cycles / 2) {
            lost[UNATTRIBUTED] += std::mem::take(&mut lost[SCANNING]);
        }
        USES.into_iter().map(|(name, _)| name).zip(lost).filter(|&(_, lost)| lost != 0.0)
    }

    pub(crate) fn ideal(&self) -> f64 {
        self.own.workers as f64 / self.lowest.workers as f64
    }

    /// The work of all its cycles, over that of the lowest count's.
    fn relative_work(&self) -> f64 {
        match (self.own.work, self.lowest.work) {
            (0, _) | (_, 0) => self.own.cycles as f64 / self.lowest.cycles as f64,
            (own, lowest) => own as f64 / lowest as f64,
        }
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
