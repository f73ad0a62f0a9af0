//! The rule of the first release. Its records were stored with no judgement, and keep their limits.

use std::time::Duration;

use super::conclude::Assessment;
use crate::record::{Cause, CycleRecord, Figure, Finding, Outcome, Share, TimeSplit};

pub(crate) fn judge_as_version_1(record: &mut CycleRecord) {
    let mut any_clock_error = false;
    for phase in 0..record.samples.len() {
        if record.layout.phases[phase].is_parallel() {
            let mut rows = record.rows[record.layout.rows_of(phase)].iter().flatten();
            let has_clock_error = record.samples[phase].dropped > 0
                || rows.any(|row| row.figures.get(Figure::CLOCK_ERRORS).is_some());
            any_clock_error |= has_clock_error;
            record.judgement.phases[phase] = judge(record.phase_at(phase).split(), has_clock_error);
        }
    }
    record.judgement.cycle = judge(record.split(), any_clock_error);
}

/// Each share is its own cause, and one worker with no CPU time leaves all without.
fn judge(split: Option<TimeSplit>, has_clock_error: bool) -> Finding {
    let mut found = Assessment { has_clock_error, ..Assessment::default() };
    if let Some(split) = split {
        let nanos = |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX);
        let time = |share| split.get(share).map_or(0, nanos);
        found.losses.total = nanos(split.total());
        found.losses.add(Cause::Barrier, time(Share::Barrier));
        found.losses.add(Cause::OutOfWork, time(Share::OutOfWork));
        found.losses.add(Cause::OffCpu, time(Share::OffCpu));
        found.losses.add(Cause::LateStart, time(Share::LateStart));
        found.losses.add(Cause::Unattributed, time(Share::Unattributed));
        found.sees_idling = split.get(Share::OutOfWork).or(split.get(Share::Barrier)).is_some();
        if split.get(Share::OnCpu).is_none() {
            found.unmeasured = time(Share::Scanning);
        }
    }
    match found.conclude() {
        // That release gave no reasons.
        finding @ Finding { outcome: Outcome::LostTo(Cause::LateStart), .. } => {
            Finding { outcome: Outcome::LostTo(Cause::OffCpu), ..finding }
        }
        finding => finding,
    }
}
