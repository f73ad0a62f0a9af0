//! How many workers did how much in how long: what is compared across worker counts.

use super::{CycleRecord, Figure};

/// Reaching an object costs about as much as scanning one cache line of it.
const BYTES_FOR_AN_OBJECT: u64 = 64;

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
        let (layout, wall) = (&record.layout, record.samples[phase].total.raw());
        let ticks_in_a_nanosecond = layout.rate.hz() as f64 / 1e9;
        let mut load = Self::default();
        for row in record.rows[layout.rows_of(phase)].iter().flatten() {
            let get = |figure| row.figures.get(figure);
            let marked = get(Figure::OBJECTS_MARKED);
            let objects =
                marked.or(sum(get(Figure::OBJECTS_SCANNED), get(Figure::OBJECTS_CARD_CLEAN)));
            let bytes = sum(get(Figure::BYTES_SCANNED), get(Figure::BYTES_CARD_CLEAN));
            let work = sum(objects.map(|it| it.saturating_mul(BYTES_FOR_AN_OBJECT)), bytes);
            let cpu = get(Figure::CPU_NANOS).map(|it| (it as f64 * ticks_in_a_nanosecond) as u64);
            let at_work = get(Figure::SCAN_TICKS).unwrap_or(wall).min(cpu.unwrap_or(wall));
            load.workers += 1;
            load.wall = wall;
            load.work = sum(load.work, work);
            load.at_work = load.at_work.saturating_add(at_work);
        }
        load
    }

    pub(crate) fn merge(&mut self, other: Self) {
        let Self { workers, wall, work, at_work } = other;
        self.workers = self.workers.max(workers);
        self.wall = self.wall.saturating_add(wall);
        self.work = sum(self.work, work);
        self.at_work = self.at_work.saturating_add(at_work);
    }

    /// How many workers were at work on average, at most.
    pub(crate) fn busy(&self) -> usize {
        (self.at_work as f64 / self.wall.max(1) as f64).round() as usize
    }
}

fn sum(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.or(b).map(|_| a.unwrap_or(0).saturating_add(b.unwrap_or(0)))
}
