//! What the worked examples in this module's tests are made from.

use super::parallel::Model;
use super::tally::{Amount, Tally};
use super::worker::{Setting, Worker};
use crate::record::{ByCause, Cause, Figure, Figures, Saving, TickScale, WorkerTime};
use crate::tick::TickRate;

/// `work` is that of all the workers, and that of the busiest.
pub(super) fn tally(wall: u32, work: [u32; 2], lost: &[(Cause, u32)]) -> Tally {
    let mut tally = Tally::default();
    (tally.wall, tally.work) = (wall.into(), amount(work));
    lost.iter().for_each(|&(cause, time)| tally.lost[cause] = time.into());
    tally
}

pub(super) fn amount([sum, most]: [u32; 2]) -> Amount {
    Amount { sum: sum.into(), most: most.into() }
}

pub(super) fn model(tally: &Tally, workers: u32, cpus: u32) -> Model<'_> {
    let (workers, cpus) = (workers.into(), cpus.into());
    Model { tally, lost: tally.lost, wall: tally.wall, workers, cpus, steal: 0.0 }
}

/// A worker whose waits, if it has any, are all sleep.
pub(super) fn figures(values: &[(Figure, u64)]) -> Figures {
    let mut figures = Figures::NONE;
    values.iter().for_each(|&(figure, value)| figures.set(figure, value));
    for (wait, asleep) in [
        (Figure::WORK_STALL_TICKS, Figure::WORK_BLOCKED_NANOS),
        (Figure::SYNC_STALL_TICKS, Figure::SYNC_BLOCKED_NANOS),
    ] {
        figures.set(asleep, figures.get(wait).unwrap_or(0));
    }
    figures
}

pub(super) fn worker(figures: &Figures, setting: Setting) -> Worker<'_> {
    let time = WorkerTime::of(figures, TickScale::new(TickRate::NANOSECONDS), setting.idle);
    Worker { figures, time: time.unwrap(), setting }
}

/// Every other cause must have nothing.
#[track_caller]
pub(super) fn assert_lost(lost: &ByCause<f64>, expected: &[(Cause, u32)]) {
    let rounded = ByCause::from_fn(|cause| lost[cause].round());
    assert_eq!(rounded, tally(0, [0; 2], expected).lost);
}

/// The least, the likely and the most. Each may have been rounded down.
#[track_caller]
pub(super) fn assert_saves(saving: Saving, expected: [u64; 3]) {
    let mut pairs = [saving.least, saving.likely, saving.most].into_iter().zip(expected);
    assert!(pairs.all(|(found, exact)| found == exact || found + 1 == exact), "{saving:?}");
}
