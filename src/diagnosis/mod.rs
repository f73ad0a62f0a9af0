//! Says what made a pause long. **A cause's price is the time that curing it would save.**
//!
//! Everything here is a function of figures, with no clock and no thread. [`judge`] runs as a
//! cycle finishes, and doesn't allocate. It takes each parallel phase through five steps:
//!
//! 1. [`tally`] gives each stretch of each worker's time the cause that the worker itself saw.
//! 2. [`cost`] compares the CPU time of scanning with that of a cycle that had fewer workers.
//! 3. [`evidence`] corrects what no worker could see for itself, such as a quota.
//! 4. [`parallel`] prices each cause, with one function for each.
//! 5. [`outcome`] names the dearest cause, or what would have had to be measured.
//!
//! [`serial`] then prices the time in which one thread worked. A summary adds the cycles' prices
//! up, and [`rank`] puts a cycle's or a run's in order and says which are named.
//!
//! For example, 8 workers on 2 CPUs mark a list in 8 ms. One scans, and 7 wait for work, so the tally
//! has 56 ms out of work and nothing else. That is 8 ms in which one worker ran alone, and 2 CPUs
//! would have taken 4, so `wait` in [`parallel`] prices it at 4 ms. The limit is `out_of_work`. Had
//! the 8 each run for 2 ms and been queued for 6, `hold_up` would price queueing at 6 ms. Both
//! cases are in `tests/recorder/causes/prices.rs`.
//!
//! Prices are continuous in the figures: where evidence grows from weak to strong, a [`ramp`] lets
//! it in by degrees. Thresholds only choose what is named.

mod cost;
mod coverage;
mod evidence;
#[cfg(test)]
mod examples;
mod outcome;
mod parallel;
mod rank;
mod serial;
#[cfg(feature = "serde")]
mod stored;
mod tally;
mod topics;
mod worker;

pub(crate) use cost::CostHistory;
pub(crate) use rank::{Lead, is_small, lead};
pub(crate) use serial::stops_the_world;
#[cfg(feature = "serde")]
pub(crate) use stored::{judge_as_version_1, price_old_summary, price_stored_record};
pub(crate) use topics::{Topic, is_request};

use crate::phase::Mode;
use crate::record::{Baseline, ByCause, Conclusion, CycleRecord, Prices, Saving, TickScale};
use outcome::Assessment;
use tally::Tally;

/// Fills in the record's judgement. With no `history`, nothing is compared or remembered.
pub(crate) fn judge(record: &mut CycleRecord, mut history: Option<&mut CostHistory>) {
    let kind: usize = record.kind;
    judge_with(record, |phase: usize, tally: &Tally| match (&mut history, tally.cost()) {
        (Some(history), Some(cost)) => history.compare(kind, phase, cost),
        _ => (Baseline::Absent, 0),
    });
}

/// Judges a record that the budget left without a verdict.
pub(crate) fn complete(record: &mut CycleRecord) {
    if !record.is_judged {
        judge(record, None);
    }
}

/// `compare` gives a phase's baseline, and the nanoseconds by which its workers slowed the scan.
fn judge_with(record: &mut CycleRecord, mut compare: impl FnMut(usize, &Tally) -> (Baseline, u64)) {
    let scale: TickScale = TickScale::new(record.layout.rate);
    let mut all: Assessment = Assessment::default();
    let mut paused: Prices = Prices::default();
    let mut team: serial::Team = serial::Team::default();
    for phase in 0..record.samples.len() {
        record.judgement.phases[phase] = Conclusion::default();
        if !record.layout.phases[phase].is_parallel() || record.samples[phase].passes == 0 {
            continue;
        }
        let tally: Tally = Tally::of(record, phase, scale);
        let (baseline, slowdown): (Baseline, u64) = compare(phase, &tally);
        let [model, other]: [parallel::Model<'_>; 2] = evidence::models(record, &tally, slowdown);
        let prices: ByCause<Saving> = parallel::prices(&model, &other);
        let assessment: Assessment = Assessment::new(&model, prices, baseline, slowdown);
        record.judgement.phases[phase] = assessment.conclude();
        all.merge(&assessment);
        team.add(&tally, &model);
        if record.layout.phases[phase].decl.mode == Mode::Pause {
            paused.merge(&assessment.trusted_prices());
            serial::price_unshared_phase(record, phase, &tally, &mut paused);
        }
    }
    serial::price_serial_phases(record, &team, &mut paused);
    record.judgement.cycle = all.conclude();
    record.judgement.prices = paused;
    record.judgement.cycle.is_inferred |= record.is_estimated;
    record.is_judged = true;
}

/// 0 where `value` is at `none` or beyond it, 1 at `all` or beyond it, and in a line between.
fn ramp(value: f64, [none, all]: [f64; 2]) -> f64 {
    fraction((value - none) / (all - none), 1.0)
}

/// `part` of `whole`, from 0 to 1. It is 0 if the whole is.
fn fraction(part: f64, whole: f64) -> f64 {
    if whole > 0.0 && part > 0.0 { (part / whole).min(1.0) } else { 0.0 }
}
