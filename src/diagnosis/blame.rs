//! Moves lost time from its symptom to its cause.

use super::tally::Tally;
use super::{is_nearly, is_small, portion};
use crate::record::{Cause, Losses};

const WAITS: [Cause; 2] = [Cause::OutOfWork, Cause::Barrier];
const HOLD_UPS: [Cause; 5] =
    [Cause::Queued, Cause::Lock, Cause::Disk, Cause::LateStart, Cause::OffCpu];

/// Slow scanning is a lock's doing if workers block once in this much CPU time. A contended mutex
/// mostly spins, and sleeps a few times a millisecond, while shared cache lines never block.
const CPU_NANOS_FOR_EACH_BLOCK: u64 = 2_000_000;

pub(super) fn blame(tally: &mut Tally, cpus: Option<usize>, was_throttled: bool) {
    let waited_for_hold_ups = waited_for_hold_ups(tally);
    let has_no_cpu_to_spare = cpus.is_some_and(|cpus| has_no_cpu_to_spare(tally, cpus));
    let (work, losses) = (tally.work.sum, &mut tally.assessment.losses);

    if has_no_cpu_to_spare {
        move_all(losses, [Cause::OutOfWork, Cause::Barrier, Cause::LateStart], Cause::Queued);
    } else {
        move_in_proportion(losses, waited_for_hold_ups);
    }
    // The holder of a lock is queued for as much of its time as any other worker with work.
    let queued = tally.queued_at_work;
    let holder_queued = portion(losses[Cause::Lock], queued, queued.saturating_add(work));
    losses[Cause::Lock] -= holder_queued;
    losses.add(Cause::Queued, holder_queued);

    // The kernel says only whether a quota was hit. To a thread, it is like any lack of CPUs.
    if was_throttled {
        move_all(losses, [Cause::Queued, Cause::LateStart, Cause::OffCpu], Cause::Throttled);
    }
}

/// Adds the CPU time that scanning took beyond what fewer workers needed.
pub(super) fn add_slowdown(tally: &mut Tally, nanos: u64) {
    let losses = &mut tally.assessment.losses;
    if tally.blocks > tally.work.sum / CPU_NANOS_FOR_EACH_BLOCK {
        losses.add(Cause::LockContention, nanos);
    } else {
        losses.add(Cause::Interference, nanos);
    }
}

/// How much of the workers' waiting would have gone, had no worker been held up.
fn waited_for_hold_ups(tally: &Tally) -> u64 {
    let Tally { wall, work, held_up, held_up_at_work, workers, .. } = *tally;
    // The phase was delayed by one straggler, or by all in turn, each at the common rate.
    let in_turn = portion(wall, held_up_at_work, held_up_at_work.saturating_add(work.sum));
    let delay = held_up.most.max(in_turn.min(held_up_at_work));
    // With CPUs to spare, it would still have lasted as long as its busiest worker ran.
    let delay = delay.min(wall.saturating_sub(work.most));
    delay.saturating_mul(workers as u64).saturating_sub(held_up.sum)
}

/// Whether workers queued while every CPU had work, so that more work would only have queued too.
fn has_no_cpu_to_spare(tally: &Tally, cpus: usize) -> bool {
    // However narrow the heap, it has work for one.
    let all_had_work =
        cpus == 1 || is_nearly(tally.work.sum, tally.wall.saturating_mul(cpus as u64));
    let queued = !is_small(tally.assessment.queued, tally.assessment.losses.total);
    tally.workers > cpus && all_had_work && queued
}

fn move_all(losses: &mut Losses, from: [Cause; 3], to: Cause) {
    for cause in from {
        let nanos = std::mem::take(&mut losses[cause]);
        losses.add(to, nanos);
    }
}

/// Takes up to `nanos` from the waits and gives it to the hold-ups, to each by its size.
fn move_in_proportion(losses: &mut Losses, nanos: u64) {
    let (waits, hold_ups) = (losses.sum(WAITS), losses.sum(HOLD_UPS));
    let moved = nanos.min(waits);
    for cause in WAITS {
        losses[cause] -= portion(losses[cause], moved, waits);
    }
    for cause in HOLD_UPS {
        losses.add(cause, portion(moved, losses[cause], hold_ups));
    }
}
