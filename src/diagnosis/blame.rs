//! Moves lost time from its symptom to its cause.

use super::conclude::Assessment;
use super::tally::{Amount, DEAREST_FIRST_TOUCH_NANOS, Tally};
use super::{is_nearly, is_small, portion};
use crate::record::{Cause, Losses};

const WAITS: [Cause; 2] = [Cause::OutOfWork, Cause::Barrier];
const HOLD_UPS: [Cause; 5] =
    [Cause::Queued, Cause::Lock, Cause::Disk, Cause::LateStart, Cause::OffCpu];

/// Slow scanning is a lock's doing if workers block once in this much CPU time. A contended mutex
/// mostly spins, and only now and then sleeps, while shared cache lines never block.
const CPU_NANOS_FOR_EACH_BLOCK: u64 = 10_000_000;

/// A block shorter than this is mostly falling asleep and waking: the cost of handing a lock over,
/// and not of its being held.
const BRIEF_BLOCK_NANOS: u64 = 200_000;

pub(super) fn blame(tally: &mut Tally, cpus: Option<usize>, was_throttled: bool) {
    // Between its limits, a quota lets more threads run at once than it has CPUs for.
    let in_use = portion(tally.cpu, 95, 100).div_ceil(tally.wall.max(1));
    let cpus = cpus.map(|cpus| cpus.max(in_use.try_into().unwrap_or(usize::MAX)));
    let waited_for_hold_ups = waited_for_hold_ups(tally, cpus);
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

    // A lack of CPUs also holds up the thread that wakes the workers and ends the phase, which none
    // of them sees.
    if cpus.is_some_and(|cpus| tally.workers > cpus) && losses[Cause::Queued] > work {
        move_all(losses, [Cause::LateStart], Cause::Queued);
    }
    let (queued, unseen) = (losses[Cause::Queued], tally.unattributed_off_cpu);
    let is_overloaded = queued >= (losses.total.saturating_sub(unseen) / 2).max(unseen / 4);
    if was_throttled || is_overloaded {
        losses[Cause::Unattributed] = losses[Cause::Unattributed].saturating_sub(unseen);
        losses.add(Cause::Queued, unseen);
    }
    // The kernel says only whether a quota was hit. To a thread, it is like any lack of CPUs.
    if was_throttled {
        move_all(losses, [Cause::Queued, Cause::LateStart, Cause::OffCpu], Cause::Throttled);
    }
    excuse_serial_step(tally);
}

/// What one worker did outside any burst while the others waited at a barrier was a serial step.
/// Their wait is the loss, and its own time must not make the limit unknown.
fn excuse_serial_step(tally: &mut Tally) {
    let (Amount { sum, most }, others) =
        (tally.unattributed, tally.workers.saturating_sub(1) as u64);
    let losses = &mut tally.assessment.losses;
    if others > 0 && !is_small(losses[Cause::Barrier], losses.total) {
        let alone = most.saturating_sub((sum - most) / others);
        let step = alone.min(losses[Cause::Barrier] / others);
        losses[Cause::Unattributed] = losses[Cause::Unattributed].saturating_sub(step);
    }
}

/// Adds the CPU time that scanning took beyond what fewer workers needed.
pub(super) fn add_slowdown(tally: &mut Tally, nanos: u64) {
    let losses = &mut tally.assessment.losses;
    // Faults get dearer when several threads take them at once.
    let most_faulting = tally.minor_faults.saturating_mul(DEAREST_FIRST_TOUCH_NANOS);
    let cause = if most_faulting >= nanos.saturating_add(losses[Cause::FirstTouch]) {
        Cause::FirstTouch
    } else if tally.blocks > tally.work.sum / CPU_NANOS_FOR_EACH_BLOCK {
        Cause::LockContention
    } else if !is_small(tally.system.saturating_sub(most_faulting), tally.work.sum) {
        // A mutex that is freed before its waiter can fall asleep costs system calls, and no switch.
        Cause::LockContention
    } else {
        Cause::Interference
    };
    losses.add(cause, nanos);
    let are_blocks_brief = losses[Cause::Lock] < tally.blocks.saturating_mul(BRIEF_BLOCK_NANOS);
    if cause == Cause::LockContention && nanos > 0 && are_blocks_brief {
        move_all(losses, [Cause::Lock], cause);
    }
}

/// How much of the workers' waiting would have gone, had no worker been held up.
fn waited_for_hold_ups(tally: &Tally, cpus: Option<usize>) -> u64 {
    let Tally { wall, work, held_up, held_up_at_work, workers, .. } = *tally;
    // The phase was delayed by one straggler, or by all in turn, each at the common rate.
    let in_turn = match cpus {
        // A parked worker queues behind the one that it hands its work to, so only the time in
        // which none ran is a delay.
        Some(cpus) if workers > cpus && is_handed_on(tally, cpus) => wall.saturating_sub(work.sum),
        // Workers that outnumber the CPUs wake one another in chains, where every delay counts.
        Some(cpus) if workers > cpus && held_up_at_work >= work.sum / 2 => held_up_at_work,
        _ => portion(wall, held_up_at_work, held_up_at_work.saturating_add(work.sum)),
    };
    let delay = held_up.most.max(in_turn.min(held_up_at_work));
    // With CPUs to spare, it would still have lasted as long as its busiest worker ran.
    let delay = delay.min(wall.saturating_sub(work.most));
    delay.saturating_mul(workers as u64).saturating_sub(held_up.sum)
}

/// Whether parked workers ran one at a time because there was work for no more, as on a list.
fn is_handed_on(tally: &Tally, cpus: usize) -> bool {
    let Tally { wall, work, held_up_at_work, workers, .. } = *tally;
    // Had each had a share from the start, and run it in turn, over half would have been ready.
    let ready_if_wide = capacity(wall, cpus.max(workers / 2));
    let ready = work.sum.saturating_add(held_up_at_work);
    tally.assessment.is_inferred && is_nearly(wall, work.sum) && ready < ready_if_wide
}

/// Whether workers queued while every CPU had work, so that more work would only have queued too.
fn has_no_cpu_to_spare(tally: &Tally, cpus: usize) -> bool {
    let Assessment { queued, losses, .. } = &tally.assessment;
    let capacity = capacity(tally.wall, cpus);
    // The late may not have been woken yet, because the thread that wakes them was queued too.
    let kept_out = queued.saturating_add(losses[Cause::LateStart]);
    let were_kept_out = is_nearly(tally.work.sum, capacity) && !is_small(kept_out, capacity);
    // However narrow the heap, it has work for one CPU.
    tally.workers > cpus && (were_kept_out || cpus == 1 && !is_small(*queued, losses.total))
}

/// The CPU time that `cpus` have to give in `wall`.
fn capacity(wall: u64, cpus: usize) -> u64 {
    wall.saturating_mul(cpus as u64)
}

fn move_all(losses: &mut Losses, from: impl IntoIterator<Item = Cause>, to: Cause) {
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
