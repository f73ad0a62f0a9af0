//! What two sets of runs show, with one figure from each process.
//!
//! Cycles of one process share its memory layout and the load of the moment, so they are not
//! independent, and a test over them finds differences that aren't there.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// With fewer, the variance between processes is little more than a guess.
pub const LEAST_RUNS: usize = 4;

/// The chance of error that is allowed, to an interval or to a test.
const ALPHA: f64 = 0.05;

/// The mean of one side's runs.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub mean: f64,
    /// The variance of that mean, and its degrees of freedom.
    variance: f64,
    freedom: f64,
}

impl Estimate {
    pub fn of(runs: &[f64]) -> Self {
        let count: f64 = runs.len() as f64;
        Self { mean: runs.mean(), variance: runs.variance() / count, freedom: count - 1.0 }
    }

    fn half_width(self) -> Option<f64> {
        Some(quantile(self.freedom, 1.0 - ALPHA / 2.0)? * self.variance.sqrt())
    }
}

fn quantile(freedom: f64, probability: f64) -> Option<f64> {
    Some(StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(probability))
}

/// Fieller's 95% interval for new over old, as Kalibera and Jones use it. There is none if the old
/// runs vary so much that their mean could be 0. From nothing at all, any sure rise is infinite.
fn interval(old: Estimate, new: Estimate) -> Option<RangeInclusive<f64>> {
    let (a, h, b, k): (f64, f64, f64, f64) =
        (old.mean, old.half_width()?, new.mean, new.half_width()?);
    if a == 0.0 && b > k {
        return Some(f64::INFINITY..=f64::INFINITY);
    }
    let divisor: f64 = a * a - h * h;
    // (ab)² − (a² − h²)(b² − k²), in a form that rounding can't take below 0.
    let root: f64 = (divisor * k * k + h * h * b * b).sqrt();
    (a > h).then(|| ((a * b - root) / divisor).max(0.0)..=(a * b + root) / divisor)
}

/// Whether the new runs are shown to take more than `ratio` times as long.
///
/// Two things must hold. The interval lies above 1, so that an unchanged program fails at most one
/// time in 40 whatever the ratio. And Welch's one-sided test puts the new mean above `ratio` times
/// the old: asking that of the two-sided interval would miss five times as many real slowdowns.
fn is_shown_above(old: Estimate, new: Estimate, ratio: f64) -> bool {
    let (excess, scaled): (f64, f64) = (new.mean - ratio * old.mean, ratio * ratio * old.variance);
    let variance: f64 = scaled + new.variance;
    let freedom: f64 =
        variance.powi(2) / (scaled.powi(2) / old.freedom + new.variance.powi(2) / new.freedom);
    // Runs that don't vary at all have no degrees of freedom, and need no margin.
    let margin: f64 = quantile(freedom, 1.0 - ALPHA).unwrap_or(0.0) * variance.sqrt();
    interval(old, new).is_some_and(|interval: RangeInclusive<f64>| *interval.start() > 1.0)
        && excess > margin
}

/// One figure in the old runs and the new.
#[derive(Clone, Copy)]
pub struct Change {
    pub old: Estimate,
    pub new: Estimate,
}

impl Change {
    pub fn of(old: &[f64], new: &[f64]) -> Self {
        Self { old: Estimate::of(old), new: Estimate::of(new) }
    }

    pub fn ratio(self) -> f64 {
        self.new.mean / self.old.mean
    }

    /// `None` with too few runs, or old ones that vary too much.
    pub fn interval(self) -> Option<RangeInclusive<f64>> {
        let has_enough_runs: bool =
            self.old.freedom.min(self.new.freedom) + 1.0 >= LEAST_RUNS as f64;
        interval(self.old, self.new).filter(|_| has_enough_runs)
    }

    /// Where the interval lies from 1; `Equal` if it holds 1.
    pub fn direction(self) -> Option<Ordering> {
        let (low, high): (f64, f64) = self.interval()?.into_inner();
        Some((low > 1.0).cmp(&(high < 1.0)))
    }

    pub fn is_shown_above(self, ratio: f64) -> bool {
        self.interval().is_some() && is_shown_above(self.old, self.new, ratio)
    }

    /// The direction of a change that is shown to be beyond `ratio`, either way.
    pub fn direction_beyond(self, ratio: f64) -> Ordering {
        let reversed: Self = Self { old: self.new, new: self.old };
        self.is_shown_above(ratio).cmp(&reversed.is_shown_above(ratio))
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::Normal;

    use super::*;

    const TRIALS: usize = 2000;

    /// In how many trials of 100 the gate fails, with 8 runs a side that vary by 3%.
    fn alarms(slowdown: f64, fail_above: f64) -> f64 {
        let mut random = fastrand::Rng::with_seed(1);
        let noise = Normal::new(1.0, 0.03).unwrap();
        let mut side =
            |mean: f64| Estimate::of(&[(); 8].map(|()| mean * noise.inverse_cdf(random.f64())));
        let mut trial = || is_shown_above(side(1.0), side(1.0 + slowdown), 1.0 + fail_above);
        (0..TRIALS).filter(|_| trial()).count() as f64 * 100.0 / TRIALS as f64
    }

    #[test]
    fn an_unchanged_program_raises_at_most_5_alarms_in_100() {
        for fail_above in [0.0, 0.02, 0.05] {
            let alarms = alarms(0.0, fail_above);
            println!("unchanged, above {fail_above}: {alarms} in 100");
            assert!(alarms <= 5.0);
        }
    }

    #[test]
    fn a_slowdown_of_12_percent_is_caught_99_times_in_100() {
        for fail_above in [0.0, 0.02, 0.05] {
            let alarms = alarms(0.12, fail_above);
            println!("12% slower, above {fail_above}: {alarms} in 100");
            assert!(alarms >= 99.0);
        }
    }

    #[test]
    fn a_slowdown_that_is_real_but_allowed_seldom_fails() {
        assert!(alarms(0.09, 0.1) <= 5.0);
    }

    #[test]
    fn the_interval_is_that_of_the_worked_example() {
        let old = Estimate::of(&[10.0, 10.4, 9.8, 10.2, 9.6]);
        let found = interval(old, Estimate::of(&[9.0, 9.5, 8.8, 9.3, 8.9])).unwrap();
        assert_eq!(format!("{found:.4?}"), "0.8605..=0.9623");
    }

    #[test]
    fn old_runs_whose_mean_could_be_0_give_no_interval() {
        assert_eq!(interval(Estimate::of(&[1.0, 1.0, 1.0, 90.0]), Estimate::of(&[1.0; 4])), None);
    }

    #[test]
    fn runs_that_never_vary_are_judged_by_their_ratio() {
        let (old, new) = (Estimate::of(&[100.0; 4]), Estimate::of(&[110.0; 4]));
        assert_eq!([1.05, 1.15].map(|ratio| is_shown_above(old, new, ratio)), [true, false]);
        assert!(!is_shown_above(old, old, 1.0));
    }
}
