//! Prices the parts of a pause in which one thread works. Times are nanoseconds.

use super::parallel::Model;
use super::tally::Tally;
use super::worker::WAKE_UP;
use super::{fraction, ramp};
use crate::phase::{Mode, PhaseNode, PhaseTree};
use crate::record::{Cause, CycleRecord, Prices, Saving};
use crate::tick::Ticks;

/// The part of perfect scaling that is expected of work which has never been shared. Nothing has
/// been measured of it, so its least price is 0. More would put guesses above measured losses.
const UNTRIED_SCALING: f64 = 0.6;
/// The least part of perfect scaling that a collector's workers reach on work that is new to them.
const LEAST_SCALING: f64 = 0.75;

/// Over these parts of its time queued, a lone worker goes from having idle CPUs beside it to none.
/// A scheduler leaves a thread queued only briefly while a CPU is idle.
const BUSY_MACHINE: [f64; 2] = [0.05, 0.35];

/// What a cycle's parallel phases show of the workers that could share a serial one.
#[derive(Default)]
pub(super) struct Team {
    /// These are of the phase that had most workers.
    workers: usize,
    usable_cpus: f64,
    /// The part of a lone thread's time for which other programs would keep it queued.
    queued_share: f64,
    /// The workers' time queued, in all the phases.
    queued: f64,
}

impl Team {
    pub(super) fn add(&mut self, tally: &Tally, model: &Model<'_>) {
        self.queued += tally.coverage.queued;
        if tally.workers > self.workers {
            self.workers = tally.workers;
            self.queued_share = model.queued_share() * (1.0 - model.crowding());
            self.usable_cpus = model.usable_cpus() / (1.0 - self.queued_share).max(f64::EPSILON);
        }
    }
}

/// Whether a phase's name says that it waits for the mutators to stop. Workers can't share that.
pub(crate) fn stops_the_world(node: &PhaseNode) -> bool {
    let name: &[u8] = node.decl.name.as_bytes();
    let has = |word: &str| -> bool {
        name.windows(word.len()).any(|part: &[u8]| part.eq_ignore_ascii_case(word.as_bytes()))
    };
    let stops: bool = has("stop") && ["world", "thread", "mutator"].into_iter().any(has);
    !node.is_whole_pause && (stops || ["safepoint", "suspend", "handshake"].into_iter().any(has))
}

/// What sharing `time` among `cpus` might save, where no work has been shared yet.
pub(super) fn untried(time: f64, cpus: f64) -> Saving {
    let most: f64 = time * (1.0 - 1.0 / cpus.max(1.0));
    Saving::new(0.0, most * UNTRIED_SCALING, most)
}

/// What a serial phase's `time` would shrink by, with `workers` that have `cpus` to run on.
pub(super) fn serial_phase(node: &PhaseNode, time: f64, workers: usize, cpus: f64) -> Saving {
    let shared: f64 = time * (1.0 - 1.0 / cpus.max(1.0));
    match workers {
        // A prompt stop takes microseconds.
        _ if stops_the_world(node) => Saving::new(time * LEAST_SCALING, time, time),
        0 | 1 => untried(time, cpus),
        _ => Saving::new(shared * LEAST_SCALING, shared, shared),
    }
}

/// Whether a phase is in a pause, and neither is parallel nor lies within a parallel pause.
pub(super) fn is_serial_pause(phases: &PhaseTree, phase: usize) -> bool {
    let is_parallel_pause = |above: usize| -> bool {
        phases[above].is_parallel() && phases[above].decl.mode == Mode::Pause
    };
    phases[phase].decl.mode == Mode::Pause && !phases.lineage(Some(phase)).any(is_parallel_pause)
}

/// Prices a parallel pause that had one worker. If it had none, who ran it is not known.
pub(super) fn price_unshared_phase(
    record: &CycleRecord,
    phase: usize,
    tally: &Tally,
    prices: &mut Prices,
) {
    let cpus: f64 = record.cpus.unwrap_or(1) as f64;
    match tally.workers {
        0 => {
            let time: f64 = nanos(record, record.samples[phase].total);
            prices.parallel[Cause::Unattributed] += untried(time, cpus);
        }
        1 => {
            // If this worker was queued, the other CPUs were not idle.
            let queued: f64 = fraction(tally.lost[Cause::Queued], tally.wall);
            let running: f64 = tally.wall - tally.held_up.sum;
            let price: Saving = untried(running, cpus).times(1.0 - ramp(queued, BUSY_MACHINE));
            // Further workers must be woken for each pass, which can cost more than a brief one saves.
            let waking: u64 = record.samples[phase].passes.saturating_mul(WAKE_UP as u64);
            prices.one_worker += Saving { likely: price.likely.saturating_sub(waking), ..price };
        }
        _ => {}
    }
}

/// Prices each serial phase of the pauses, and adds what held its thread up to that cause's price.
pub(super) fn price_serial_phases(record: &mut CycleRecord, team: &Team, prices: &mut Prices) {
    // What ran beside a parallel phase didn't lengthen the pause.
    let serial: f64 = record.serial_time().unwrap_or_default().as_nanos() as f64;
    if serial == 0.0 {
        return;
    }
    let throttled: f64 =
        (record.throttled_nanos.unwrap_or(0) as f64 - team.queued).clamp(0.0, serial);
    let (queued, stolen): (f64, f64) = (serial * team.queued_share, serial * record.steal_share());
    prices.parallel[Cause::Throttled] += Saving::new(0.0, throttled, throttled);
    prices.parallel[Cause::Queued] += Saving::new(0.0, queued, queued);
    prices.parallel[Cause::Stolen] += Saving::new(0.0, stolen, stolen);

    let cpus: f64 = match team.workers {
        0 | 1 => record.cpus.unwrap_or(record.layout.workers) as f64,
        _ => team.usable_cpus,
    };
    for phase in 0..record.samples.len() {
        if record.samples[phase].passes > 0 && is_serial_pause(&record.layout.phases, phase) {
            let time: f64 = nanos(record, collectors_ticks(record, phase));
            let price: Saving =
                serial_phase(&record.layout.phases[phase], time.min(serial), team.workers, cpus);
            let running: Saving = price.times(1.0 - throttled / serial);
            record.judgement.phases[phase].price = Saving { most: price.most, ..running };
        }
    }
}

/// A phase's own time. The recorder begins and ends the parallel phases within it in that time, and
/// no cure of the collector's would save that.
fn collectors_ticks(record: &CycleRecord, phase: usize) -> Ticks {
    let phases: &PhaseTree = &record.layout.phases;
    let has_parallel: bool = phases.children(phase).any(|it: usize| phases[it].is_parallel());
    let recorders: u64 = if has_parallel { record.recorder_ticks } else { 0 };
    let own: Ticks = record.phase_at(phase).own_ticks().unwrap_or_default();
    Ticks::from_raw(own.raw().saturating_sub(recorders))
}

fn nanos(record: &CycleRecord, ticks: Ticks) -> f64 {
    ticks.raw() as f64 * 1e9 / record.layout.rate.hz() as f64
}

#[cfg(test)]
mod tests {
    use super::super::examples::{model, tally};
    use super::*;

    #[test]
    fn the_first_phase_with_most_workers_says_what_cpus_a_serial_one_could_have() {
        let mut team = Team::default();
        for (queued, cpus) in [(250, 2), (50, 3)] {
            let mut tally = tally(1000, [1000, 400], &[(Cause::Queued, queued)]);
            (tally.workers, tally.coverage.queued) = (3, queued.into());
            team.add(&tally, &model(&tally, 3, cpus));
        }
        // Workers were queued for a fifth of the time, and half of that was their own crowding.
        let Team { queued_share, usable_cpus, queued, .. } = team;
        assert_eq!(format!("{queued_share:.2} {usable_cpus:.2} {queued}"), "0.10 2.22 300");
    }
}
