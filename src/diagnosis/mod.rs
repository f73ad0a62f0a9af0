//! Names the cause of lost speedup. These are functions of a record's figures, with no clock, no
//! thread and no allocation, and they run once, as a cycle finishes.
//!
//! Each parallel phase goes through four steps:
//!
//! 1. [`tally`] gives each stretch of each worker's time the cause that the worker itself saw.
//! 2. [`blame`] moves the waits that were only a symptom to the cause behind them.
//! 3. [`cost`] compares the CPU time of scanning with that of a cycle with fewer workers.
//! 4. [`conclude`] names the largest loss, or what is missing. It does so again for the sum of the
//!    phases, which is the cycle's verdict.

mod blame;
mod conclude;
mod cost;
mod tally;
#[cfg(feature = "serde")]
mod version_1;

pub(crate) use cost::CostHistory;
#[cfg(feature = "serde")]
pub(crate) use version_1::judge_as_version_1;

use crate::record::{Baseline, Cause, CycleRecord, Finding, Idle, Limit, Outcome, TickScale};
use conclude::Assessment;
use tally::Tally;

/// A loss is small under this part of the whole. Well-balanced markers lose 5 to 10% to waking,
/// stealing and agreeing to stop, and little is gained by tuning below that.
const SMALL_PERCENT: u128 = 15;

pub(crate) fn is_small(part: u64, whole: u64) -> bool {
    u128::from(part) * 100 < u128::from(whole) * SMALL_PERCENT
}

/// Whether `part` falls short of `whole` by little or nothing.
fn is_nearly(part: u64, whole: u64) -> bool {
    is_small(whole.saturating_sub(part), whole)
}

/// `amount` × `part` / `whole`, and no more than `amount`.
fn portion(amount: u64, part: u64, whole: u64) -> u64 {
    match (amount, part) {
        (0, _) | (_, 0) => 0,
        _ => (u128::from(amount) * u128::from(part) / u128::from(whole.max(part))) as u64,
    }
}

/// Fills in the record's judgement. With no `history`, nothing is compared or remembered.
pub(crate) fn judge(record: &mut CycleRecord, mut history: Option<&mut CostHistory>) {
    let scale = TickScale::new(record.layout.rate);
    let mut all = Assessment::default();
    for phase in 0..record.samples.len() {
        record.judgement.phases[phase] = if record.layout.phases[phase].is_parallel() {
            let assessment = assess(record, phase, scale, history.as_deref_mut());
            all.merge(&assessment);
            assessment.conclude()
        } else {
            Finding::default()
        };
    }
    record.judgement.cycle = all.conclude();
}

fn assess(
    record: &CycleRecord,
    phase: usize,
    scale: TickScale,
    history: Option<&mut CostHistory>,
) -> Assessment {
    if record.samples[phase].runs == 0 {
        return Assessment::default();
    }
    let tally_with = |idle| {
        let mut tally = Tally::of(record, phase, scale, idle);
        blame::blame(&mut tally, record.cpus, record.throttled == Some(true));
        tally
    };
    let mut tally = tally_with(record.layout.idle);
    // Workers that come and go while the work never stops leave when idle, declared or not.
    if record.layout.idle.is_none() && tally.workers_took_turns(record.samples[phase].runs) {
        let leaving = tally_with(Some(Idle::Leave));
        if leaving.assessment.conclude().outcome == Outcome::LostTo(Cause::OutOfWork)
            && tally.assessment.conclude().limit() != Limit::None
        {
            tally = leaving;
        }
    }
    if let Some((history, cost)) = history.zip(tally.cost()) {
        tally.assessment.baseline = history.compare(record.kind, phase, cost);
    }
    if let Baseline::Compared(comparison) = tally.assessment.baseline {
        let slowdown = cost::slowdown(comparison, tally.workers);
        blame::add_slowdown(&mut tally, slowdown);
    }
    tally.assessment
}
