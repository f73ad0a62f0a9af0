//! Names the largest loss, and claims no more than was measured.

use super::is_small;
use crate::record::{Baseline, Cause, Finding, Limit, Losses, Missing, Outcome};

/// The losses of one parallel phase or several, and how far they can be trusted. Times are
/// nanoseconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Assessment {
    pub(super) losses: Losses,
    pub(super) baseline: Baseline,
    pub(super) has_clock_error: bool,
    /// Waits were timed, or idle workers were declared to sleep or leave.
    pub(super) sees_idling: bool,
    pub(super) is_inferred: bool,
    /// Some worker that sleeps when idle has no time queued to tell sleep by.
    pub(super) lacks_queued_time: bool,
    /// The scanning of the workers that have a CPU time, and all of their time.
    pub(super) measured: u64,
    pub(super) measured_total: u64,
    /// The scanning of the others, which may hide a loss of any size.
    pub(super) unmeasured: u64,
    /// All time queued, harmless or not.
    pub(super) queued: u64,
}

impl Assessment {
    pub(super) fn merge(&mut self, other: &Self) {
        let Self {
            losses,
            baseline,
            has_clock_error,
            sees_idling,
            is_inferred,
            lacks_queued_time,
            measured,
            measured_total,
            unmeasured,
            queued,
        } = *other;
        // The baseline of the phase that was slowed most, or else of one that is most of the time.
        let weight = |losses: &Losses| (losses.of_limit(Limit::SlowScan), losses.total);
        if weight(&losses) > weight(&self.losses) {
            self.baseline = baseline;
        }
        self.losses.merge(&losses);
        self.has_clock_error |= has_clock_error;
        self.sees_idling |= sees_idling;
        self.is_inferred |= is_inferred;
        self.lacks_queued_time |= lacks_queued_time;
        self.measured = self.measured.saturating_add(measured);
        self.measured_total = self.measured_total.saturating_add(measured_total);
        self.unmeasured = self.unmeasured.saturating_add(unmeasured);
        self.queued = self.queued.saturating_add(queued);
    }

    pub(super) fn conclude(&self) -> Finding {
        let outcome = self.outcome();
        // The workers with no CPU time are then taken to have fared like the others.
        let is_partial = outcome == Outcome::SmallLosses && self.unmeasured > 0;
        Finding {
            outcome,
            is_inferred: self.is_inferred || is_partial,
            losses: self.losses,
            baseline: self.baseline,
        }
    }

    fn outcome(&self) -> Outcome {
        let losses = &self.losses;
        let cpu_time = match self.measured_total {
            0 => Missing::CpuTime,
            _ => Missing::SomeCpuTime,
        };
        if self.has_clock_error {
            return Outcome::Lacks(Missing::SoundClock);
        } else if losses.total == 0 {
            return Outcome::Lacks(Missing::Workers);
        } else if !self.sees_idling {
            return Outcome::Lacks(Missing::Waits);
        } else if is_small(losses.sum(Cause::ALL), losses.total) {
            let is_mostly_measured = self.measured >= self.unmeasured;
            return if is_mostly_measured {
                Outcome::SmallLosses
            } else {
                Outcome::Lacks(cpu_time)
            };
        }
        match largest(losses) {
            Cause::Unattributed if self.lacks_queued_time => Outcome::Lacks(Missing::QueuedTime),
            Cause::OutOfWork | Cause::Barrier if self.may_hide_a_hold_up() => {
                Outcome::Lacks(cpu_time)
            }
            cause => Outcome::LostTo(cause),
        }
    }

    /// Whether the workers that were measured lacked CPUs, and those they waited for may have too.
    fn may_hide_a_hold_up(&self) -> bool {
        let off_cpu = self.losses.sum([Cause::OffCpu, Cause::Queued, Cause::Throttled]);
        let is_notable = |part, whole| part > 0 && !is_small(part, whole);
        is_notable(self.unmeasured, self.measured.saturating_add(self.unmeasured))
            && (is_notable(off_cpu, self.measured) || is_notable(self.queued, self.measured_total))
    }
}

/// The largest cause within the largest limit. Of equals, the last wins.
fn largest(losses: &Losses) -> Cause {
    let limits = [Limit::Barrier, Limit::OutOfWork, Limit::OffCpu, Limit::SlowScan, Limit::Unknown];
    let limit = limits.into_iter().max_by_key(|&limit| losses.of_limit(limit));
    let causes = Cause::ALL.into_iter().filter(|cause| Some(cause.limit()) == limit);
    causes.max_by_key(|&cause| losses[cause]).unwrap_or(Cause::Unattributed)
}
