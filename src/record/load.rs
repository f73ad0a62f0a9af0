//! How many workers did how much in how long: what is compared across worker counts.

use std::sync::Arc;

use super::{CycleRecord, Figure, FigureSet, Layout};

/// Reaching an object costs about as much as scanning one cache line of it.
const BYTES_FOR_AN_OBJECT: u64 = 64;

const COUNTS: FigureSet = FigureSet::of(&[
    Figure::OBJECTS_MARKED,
    Figure::OBJECTS_SCANNED,
    Figure::OBJECTS_CARD_CLEAN,
    Figure::BYTES_SCANNED,
    Figure::BYTES_CARD_CLEAN,
]);

/// Of one parallel phase, or several. Times are ticks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    /// The most that took part in a phase.
    pub(crate) workers: usize,
    pub(crate) wall: u64,
    /// Objects and bytes in one unit; `None` if the collector counts neither.
    pub(crate) work: Option<u64>,
    /// Time in which a worker may have been scanning on a CPU.
    at_work: u64,
}

impl Load {
    pub(crate) fn of(record: &CycleRecord, phase: usize) -> Self {
        let (layout, wall): (&Arc<Layout>, u64) =
            (&record.layout, record.samples[phase].total.raw());
        let ticks_in_a_nanosecond: f64 = layout.rate.hz() as f64 / 1e9;
        let mut load: Load = Self::default();
        let (mut work, mut is_counted): (u64, bool) = (0, false);
        for row in record.rows[layout.rows_of(phase)].iter().flatten() {
            let get = |figure: Figure| -> Option<u64> { row.figures.get(figure) };
            // Plain numbers, since Valgrind reports sums that a compiler makes of absent values.
            let add = |figures: [Figure; 2]| -> u64 {
                get(figures[0]).unwrap_or(0).saturating_add(get(figures[1]).unwrap_or(0))
            };
            let objects: u64 = get(Figure::OBJECTS_MARKED)
                .unwrap_or(add([Figure::OBJECTS_SCANNED, Figure::OBJECTS_CARD_CLEAN]));
            let bytes: u64 = add([Figure::BYTES_SCANNED, Figure::BYTES_CARD_CLEAN]);
            work = work
                .saturating_add(objects.saturating_mul(BYTES_FOR_AN_OBJECT))
                .saturating_add(bytes);
            is_counted |= row.figures.measured().meets(COUNTS);
            let cpu: u64 = get(Figure::CPU_NANOS)
                .map_or(wall, |it: u64| (it as f64 * ticks_in_a_nanosecond) as u64);
            let at_work: u64 = get(Figure::SCAN_TICKS).unwrap_or(wall).min(cpu);
            load.workers += 1;
            load.wall = wall;
            load.at_work = load.at_work.saturating_add(at_work);
        }
        Self { work: is_counted.then_some(work), ..load }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        let Self { workers, wall, work, at_work } = other;
        self.workers = self.workers.max(workers);
        self.wall = self.wall.saturating_add(wall);
        let sum: u64 = self.work.unwrap_or(0).saturating_add(work.unwrap_or(0));
        self.work = (self.work.is_some() || work.is_some()).then_some(sum);
        self.at_work = self.at_work.saturating_add(at_work);
    }

    /// How many workers were at work on average, at most.
    pub(crate) fn busy(&self) -> usize {
        (self.at_work as f64 / self.wall.max(1) as f64).round() as usize
    }
}
