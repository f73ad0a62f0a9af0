//! Percentiles over any number of times, in fixed memory.

use std::fmt;
use std::hint::black_box;
use std::time::Duration;

use hdrhistogram::Histogram;

use super::spread::Spread;
use crate::tick::{TickRate, Ticks};

/// Two decimal digits make buckets at most 1/128 of their value wide.
const SIGNIFICANT_DIGITS: u8 = 2;

/// Statistics over any number of times: exact but for the percentiles, which are within 1%.
///
/// With no samples the count is 0 and all else is `None`. A time of 0 is a sample.
#[derive(Clone, PartialEq)]
pub struct Distribution {
    pub(crate) spread: Spread,
    pub(crate) histogram: Histogram<u64>,
}

impl Distribution {
    /// Takes 58 KiB, which covers every `u64`, so recording never allocates or fails.
    pub(crate) fn new(rate: TickRate) -> Self {
        let histogram: Result<Histogram<u64>, hdrhistogram::CreationError> =
            Histogram::new_with_max(u64::MAX, SIGNIFICANT_DIGITS);
        let mut histogram: Histogram<u64> =
            black_box(histogram.expect("the bounds are constant and valid"));
        // Writes to every page now, so that no pause is the first to.
        histogram.reset();
        Self { spread: Spread::new(rate), histogram }
    }

    pub(crate) fn record(&mut self, sample: Ticks) {
        self.record_many(sample, 1);
    }

    pub(crate) fn record_many(&mut self, sample: Ticks, count: u64) {
        // The histogram's own total is unchecked.
        let count: u64 = count.min(u64::MAX - self.count());
        if count > 0 {
            self.spread.record_many(sample, count);
            self.count_in_bucket(sample.raw(), count);
        }
    }

    pub(crate) fn count_in_bucket(&mut self, ticks: u64, count: u64) {
        // A histogram that holds `u64::MAX` itself can't be added to another.
        self.histogram.saturating_record_n(ticks.min(u64::MAX - 1), count);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        if other.count() > 0 {
            self.spread.merge(&other.spread);
            // Adding fails only for a value out of range, and none is.
            let _ = self.histogram.add(&other.histogram);
        }
    }

    pub(crate) fn clear(&mut self) {
        if self.count() > 0 {
            self.spread = Spread::new(self.spread.rate);
            self.histogram.reset();
        }
    }

    /// How many samples there are.
    pub fn count(&self) -> u64 {
        self.spread.count()
    }

    /// All samples together.
    pub fn sum(&self) -> Option<Duration> {
        self.spread.sum()
    }

    /// The shortest sample.
    pub fn min(&self) -> Option<Duration> {
        self.spread.min()
    }

    /// The sum over the count.
    pub fn mean(&self) -> Option<Duration> {
        self.spread.mean()
    }

    /// The longest sample.
    pub fn max(&self) -> Option<Duration> {
        self.spread.max()
    }

    /// The least sample that `percent` of all samples don't exceed, to within 1%, and never outside
    /// the minimum and maximum. `None` if `percent` is not from 0 to 100.
    pub fn percentile(&self, percent: f64) -> Option<Duration> {
        let (least, greatest): (Ticks, Ticks) =
            self.spread.bounds.filter(|_| (0.0..=100.0).contains(&percent))?;
        // The histogram rounds a product of floats up, which takes 99.9% of 1000 to rank 1000. So
        // the rank is found here, allowing for that error, and asked for by its middle.
        let count: f64 = self.count() as f64;
        let rank: f64 = (percent / 100.0 * count * (1.0 - 4.0 * f64::EPSILON)).ceil().max(1.0);
        let ticks: Ticks = Ticks::from_raw(self.histogram.value_at_quantile((rank - 0.5) / count));
        Some(self.spread.rate.to_duration(ticks.max(least).min(greatest)))
    }
}

impl fmt::Debug for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Distribution")
            .field("count", &self.count())
            .field("sum", &self.sum())
            .field("min", &self.min())
            .field("max", &self.max())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(samples: &[u64]) -> Distribution {
        let mut distribution = Distribution::new(TickRate::NANOSECONDS);
        samples.iter().for_each(|&sample| distribution.record(Ticks::from_raw(sample)));
        distribution
    }

    fn nanos(count: u64) -> Option<Duration> {
        Some(Duration::from_nanos(count))
    }

    #[test]
    fn merging_with_an_empty_distribution_changes_nothing_in_either_order() {
        let (mut full_first, mut empty_first) = (of(&[9, 5, 7]), of(&[]));
        full_first.merge(&of(&[]));
        empty_first.merge(&of(&[9, 5, 7]));
        for merged in [of(&[9, 5, 7]), full_first, empty_first] {
            assert_eq!(merged.count(), 3);
            assert_eq!([merged.min(), merged.mean(), merged.max()], [5, 7, 9].map(nanos));
            assert_eq!(merged.percentile(50.0), nanos(7));
        }
    }

    #[test]
    fn the_greatest_sample_survives_a_merge() {
        let mut merged = of(&[1]);
        merged.merge(&of(&[u64::MAX, u64::MAX]));
        assert_eq!(merged, of(&[1, u64::MAX, u64::MAX]));
    }

    #[test]
    fn a_lone_sample_on_any_bucket_edge_is_its_own_minimum_maximum_and_percentile() {
        let powers = (0..64).map(|n| 1u64 << n).chain((0..20).map(|n| 10u64.pow(n)));
        for sample in
            powers.flat_map(|power| [power - 1, power, power + 1]).chain([u64::MAX - 1, u64::MAX])
        {
            let alone = of(&[sample]);
            assert_eq!(alone.count(), 1);
            let [p0, p50, p100] = [0.0, 50.0, 100.0].map(|percent| alone.percentile(percent));
            assert_eq!([alone.min(), alone.max(), alone.sum(), p0, p50, p100], [nanos(sample); 6]);

            // Between two far samples the bounds can't hide a wrong bucket.
            let median = of(&[0, sample, u64::MAX]).percentile(50.0).unwrap().as_nanos();
            assert!(median.abs_diff(sample.into()) * 100 <= sample.into(), "{median} for {sample}");
        }
    }

    #[test]
    fn a_percentile_that_falls_on_a_whole_rank_takes_that_rank() {
        for rank in 1..1000 {
            let samples: Vec<_> =
                (0..1000).map(|index| if index < rank { 1 } else { 100 }).collect();
            let percentile = |rank: f64| of(&samples).percentile(rank / 10.0);
            assert_eq!(
                [f64::from(rank), f64::from(rank) + 0.1].map(percentile),
                [1, 100].map(nanos)
            );
        }
    }

    #[test]
    fn a_sum_goes_past_the_range_of_one_sample() {
        let distribution = of(&[u64::MAX, u64::MAX]);
        assert_eq!(distribution.sum(), Some(Duration::from_nanos(u64::MAX) * 2));
        assert_eq!(distribution.mean(), nanos(u64::MAX));
    }

    #[test]
    fn a_percent_out_of_range_has_no_percentile() {
        for percent in [-0.1, 100.1, f64::NAN] {
            assert_eq!(of(&[1]).percentile(percent), None);
        }
    }

    #[test]
    fn a_cleared_distribution_equals_a_new_one() {
        let mut distribution = of(&[3, 4000]);
        distribution.clear();
        assert_eq!(distribution, of(&[]));
    }
}
