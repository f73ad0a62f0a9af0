//! Names the dearest cause in the parallel phases, and claims no more than was measured.

use super::coverage::Coverage;
use super::parallel::Model;
use super::tally::Tally;
use super::{cost, fraction, is_small};
use crate::record::{
    Baseline, ByCause, Cause, Conclusion, Limit, LostTime, Missing, Outcome, Prices, Saving,
};

/// Where no cure saves anything, as on one CPU, the cause that took most of the workers' time is
/// named. That time counts for this much beside a price: too little to outrank a real saving.
const TIE_BREAK: f64 = 0.01;

/// The prices of one parallel phase or several, and how far they can be trusted.
#[derive(Clone, Copy, Default)]
pub(super) struct Assessment {
    pub(super) coverage: Coverage,
    pub(super) lost: LostTime,
    /// What causes are ranked by.
    pub(super) ranks: ByCause<f64>,
    prices: ByCause<Saving>,
    baseline: Baseline,
    slowdown: u64,
}

impl Assessment {
    pub(super) fn new(
        model: &Model<'_>,
        prices: ByCause<Saving>,
        baseline: Baseline,
        slowdown: u64,
    ) -> Self {
        let tally: &Tally = model.tally;
        let is_doubtful = |cause: Cause| -> bool {
            matches!(cause, Cause::Interference | Cause::LockContention)
                && !cost::is_surely_slower(baseline, tally.workers)
        };
        let ranks: ByCause<f64> = ByCause::from_fn(|cause: Cause| {
            if is_doubtful(cause) {
                return 0.0;
            }
            (prices[cause].likely as f64)
                .max(TIE_BREAK * model.lost[cause] / tally.workers.max(1) as f64)
        });
        // The time in which workers didn't scan is divided among its causes as their prices are.
        let stops = Cause::ALL.into_iter().filter(|cause: &Cause| cause.limit() != Limit::SlowScan);
        let (stopped, all_ranks): (f64, f64) = (model.lost.sum(stops.clone()), ranks.sum(stops));
        let by_cause: ByCause<u64> = ByCause::from_fn(|cause: Cause| match cause.limit() {
            _ if is_doubtful(cause) => 0,
            Limit::SlowScan => model.lost[cause].round() as u64,
            _ => (stopped * fraction(ranks[cause], all_ranks)).round() as u64,
        });
        let lost: LostTime = LostTime { total: tally.total as u64, by_cause };
        Self { coverage: tally.coverage, lost, ranks, prices, baseline, slowdown }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        // The baseline of the phase that was slowed most, or else of the longest.
        let weight =
            |lost: &LostTime| -> (u64, u64) { (lost.of_limit(Limit::SlowScan), lost.total) };
        if weight(&other.lost) > weight(&self.lost) {
            self.baseline = other.baseline;
        }
        self.coverage.merge(&other.coverage);
        self.lost.merge(&other.lost);
        self.ranks.merge(&other.ranks);
        self.prices.merge(&other.prices);
    }

    pub(super) fn conclude(&self) -> Conclusion {
        let outcome: Outcome = self.outcome();
        let Coverage { is_inferred, sees_idling, unmeasured, .. } = self.coverage;
        let is_inferred: bool = match outcome {
            // The workers with no CPU time are taken to have fared like the others.
            Outcome::SmallLosses => is_inferred || unmeasured > 0.0,
            Outcome::LostTo(_) => is_inferred,
            Outcome::Lacks(_) => is_inferred && sees_idling,
        };
        let price: Saving = match outcome {
            Outcome::LostTo(cause) => self.prices[cause],
            Outcome::SmallLosses | Outcome::Lacks(_) => Saving::default(),
        };
        let Self { lost: losses, baseline, slowdown, .. } = *self;
        Conclusion { outcome, is_inferred, losses, baseline, slowdown, price }
    }

    /// The prices that the measurements bear out. Where idle workers can't be told from busy ones,
    /// or some workers can't be seen at all, no cause has a price, and the loss is unexplained.
    pub(super) fn trusted_prices(&self) -> Prices {
        let Coverage { has_clock_error, sees_idling, sees_leaving, .. } = self.coverage;
        let is_blind: bool = !(sees_idling || sees_leaving) || self.may_hide_a_hold_up();
        let mut prices: Prices = Prices::default();
        if is_blind && !has_clock_error {
            prices.parallel[Cause::Unattributed] =
                Saving { least: 0, ..self.prices[self.dearest()] };
        } else if !has_clock_error {
            prices.parallel = self.prices;
        }
        prices
    }

    fn outcome(&self) -> Outcome {
        let coverage: &Coverage = &self.coverage;
        let cpu_time: Missing =
            if coverage.measured_total > 0.0 { Missing::SomeCpuTime } else { Missing::CpuTime };
        let is_little: bool = is_small(self.lost.sum(Cause::ALL) as f64, self.lost.total as f64);
        let dearest: Cause = self.dearest();
        let is_explained: bool = !is_little && dearest != Cause::Unattributed;
        match dearest {
            _ if coverage.has_clock_error => Outcome::Lacks(Missing::SoundClock),
            _ if self.lost.total == 0 => Outcome::Lacks(Missing::Workers),
            _ if !(coverage.sees_idling || coverage.sees_leaving && is_explained) => {
                Outcome::Lacks(Missing::Waits)
            }
            _ if is_little && coverage.measured < coverage.unmeasured => Outcome::Lacks(cpu_time),
            _ if is_little => Outcome::SmallLosses,
            Cause::Unattributed if coverage.lacks_queued_time => {
                Outcome::Lacks(Missing::QueuedTime)
            }
            _ if self.may_hide_a_hold_up() => Outcome::Lacks(cpu_time),
            cause => Outcome::LostTo(cause),
        }
    }

    /// The dearest cause within the dearest limit. Of equals, the last wins.
    fn dearest(&self) -> Cause {
        let limits = Cause::ALL.chunk_by(|a: &Cause, b: &Cause| a.limit() == b.limit());
        // The bits of numbers that are not negative are in the numbers' own order.
        let rank = |causes: &[Cause]| -> u64 { self.ranks.sum(causes.iter().copied()).to_bits() };
        let causes: &[Cause] = limits.max_by_key(|it: &&[Cause]| rank(it)).unwrap_or_default();
        causes.iter().copied().max_by_key(|&it: &Cause| rank(&[it])).unwrap_or(Cause::Unattributed)
    }

    /// Whether waits seem to be the cause, but the measured workers lacked CPUs, and so the
    /// unmeasured ones that they waited for may have too.
    fn may_hide_a_hold_up(&self) -> bool {
        let Coverage { measured, measured_total, unmeasured, queued, .. } = self.coverage;
        let is_notable = |part: f64, whole: f64| -> bool { part > 0.0 && !is_small(part, whole) };
        let off_cpu: u64 = self.lost.sum([Cause::OffCpu, Cause::Queued, Cause::Throttled]);
        is_notable(unmeasured, measured + unmeasured)
            && (is_notable(off_cpu as f64, measured) || is_notable(queued, measured_total))
            && matches!(self.dearest(), Cause::OutOfWork | Cause::Barrier)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 1000 ns of the workers' time, so many were lost to each cause.
    fn assessment(coverage: Coverage, lost: &[(Cause, u64)]) -> Assessment {
        let mut found = Assessment { coverage, ..Assessment::default() };
        found.lost.total = 1000;
        for &(cause, nanos) in lost {
            (found.lost.by_cause[cause], found.ranks[cause]) = (nanos, nanos as f64);
            found.prices[cause] = Saving { least: 10, likely: 20, most: 30 };
        }
        found
    }

    fn seen(measured: f64, unmeasured: f64) -> Coverage {
        let measured_total = measured;
        Coverage { sees_idling: true, measured, measured_total, unmeasured, ..Coverage::default() }
    }

    fn verdict(coverage: Coverage, lost: &[(Cause, u64)]) -> (Outcome, bool) {
        let Conclusion { outcome, is_inferred, .. } = assessment(coverage, lost).conclude();
        (outcome, is_inferred)
    }

    #[test]
    fn small_losses_need_the_cpu_time_of_half_the_scanning() {
        assert_eq!(verdict(seen(100.0, 0.0), &[]), (Outcome::SmallLosses, false));
        assert_eq!(verdict(seen(100.0, 100.0), &[]), (Outcome::SmallLosses, true));
        assert_eq!(verdict(seen(99.0, 100.0), &[]).0, Outcome::Lacks(Missing::SomeCpuTime));
        assert_eq!(verdict(seen(0.0, 100.0), &[]).0, Outcome::Lacks(Missing::CpuTime));
    }

    #[test]
    fn workers_that_only_seem_to_leave_can_show_a_loss_but_not_its_absence() {
        let coverage = Coverage { sees_leaving: true, is_inferred: true, ..Coverage::default() };
        let verdict = |nanos| verdict(coverage, &[(Cause::OutOfWork, nanos)]);
        assert_eq!(verdict(500), (Outcome::LostTo(Cause::OutOfWork), true));
        assert_eq!(verdict(50), (Outcome::Lacks(Missing::Waits), false));
    }

    #[test]
    fn the_causes_of_one_limit_count_together() {
        let lost = [(Cause::OutOfWork, 400), (Cause::Lock, 200), (Cause::Queued, 300)];
        assert_eq!(assessment(seen(1.0, 0.0), &lost).dearest(), Cause::Queued);
    }

    #[test]
    fn a_price_that_was_not_borne_out_is_unexplained_and_a_clock_error_leaves_none() {
        let prices = |coverage| assessment(coverage, &[(Cause::Barrier, 500)]).trusted_prices();
        let mut unexplained = Prices::default();
        unexplained.parallel[Cause::Unattributed] = Saving { least: 0, likely: 20, most: 30 };
        assert_eq!(prices(Coverage::default()), unexplained);
        let has_error = Coverage { has_clock_error: true, ..Coverage::default() };
        assert_eq!(prices(has_error), Prices::default());
    }

    #[test]
    fn time_queued_in_any_phase_casts_doubt_on_waits_for_a_notable_unmeasured_part() {
        let may_hide = |unmeasured| {
            let mut all = assessment(seen(1000.0, unmeasured), &[(Cause::OutOfWork, 500)]);
            all.merge(&assessment(Coverage { queued: 500.0, ..Coverage::default() }, &[]));
            all.may_hide_a_hold_up()
        };
        assert_eq!([160.0, 200.0].map(may_hide), [false, true]);
    }

    #[test]
    fn of_two_equal_phases_the_first_gives_the_baseline() {
        let mut first = assessment(seen(1.0, 0.0), &[]);
        let second = Assessment { baseline: Baseline::Unlike, ..first };
        first.merge(&second);
        assert_eq!(first.baseline, Baseline::Absent);
    }
}
