//! The stored form of a [`Distribution`].

use serde::{Deserialize, Serialize};

use super::invalid::{Invalid, ensure};
use crate::stats::{Distribution, Spread};
use crate::tick::{TickRate, Ticks};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Distribution")]
pub(super) struct StoredDistribution {
    count: u64,
    /// `None` if the count is 0.
    samples: Option<StoredSamples>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Samples")]
struct StoredSamples {
    min_ticks: u64,
    max_ticks: u64,
    /// The sum is `sum_ticks` + 2^64 × `sum_wraps`, since many formats have no 128-bit integers.
    sum_ticks: u64,
    sum_wraps: u64,
    /// The least ticks and the count of each bucket that holds a sample, in rising order.
    buckets: Vec<(u64, u64)>,
}

impl StoredDistribution {
    pub(super) fn of(distribution: &Distribution) -> Self {
        let Distribution { spread: Spread { rate: _, count, sum, bounds }, histogram } =
            distribution;
        let buckets = histogram.iter_recorded().map(
            |bucket: hdrhistogram::iterators::IterationValue<u64>| {
                (histogram.lowest_equivalent(bucket.value_iterated_to()), bucket.count_at_value())
            },
        );
        let samples: Option<StoredSamples> =
            bounds.map(|(min, max): (Ticks, Ticks)| StoredSamples {
                min_ticks: min.raw(),
                max_ticks: max.raw(),
                sum_ticks: *sum as u64,
                sum_wraps: (sum >> u64::BITS) as u64,
                buckets: buckets.collect(),
            });
        Self { count: *count, samples }
    }

    pub(super) fn load(self, rate: TickRate) -> Result<Distribution, Invalid> {
        let Self { count, samples } = self;
        ensure(samples.is_some() == (count > 0), "times have samples only if their count isn't 0")?;
        samples.map_or_else(
            || Ok(Distribution::new(rate)),
            |samples: StoredSamples| samples.load(count, rate),
        )
    }
}

impl StoredSamples {
    fn load(self, count: u64, rate: TickRate) -> Result<Distribution, Invalid> {
        let Self { min_ticks: min, max_ticks: max, sum_ticks, sum_wraps, buckets } = self;
        let sum: u128 = u128::from(sum_wraps) << u64::BITS | u128::from(sum_ticks);
        let [least_sum, most_sum]: [u128; 2] =
            [min, max].map(|ticks: u64| u128::from(ticks) * u128::from(count));
        ensure((least_sum..=most_sum).contains(&sum), "a mean is not between its min and max")?;

        // This also keeps the histogram's own sums, which are unchecked, from overflowing.
        let in_buckets: u128 = buckets.iter().map(|&(_, count): &(_, u64)| u128::from(count)).sum();
        ensure(in_buckets == count.into(), "the buckets don't add up to their count")?;
        ensure(buckets.iter().all(|&(_, count): &(_, u64)| count > 0), "a bucket is empty")?;
        ensure(
            buckets.is_sorted_by(|a: &(u64, u64), b: &(u64, u64)| a.0 < b.0),
            "the buckets are not in rising order",
        )?;

        let mut loaded: Distribution = Distribution::new(rate);
        let holds = |bucket: Option<&(u64, u64)>, ticks: u64| {
            bucket.is_some_and(|&(least, _): &(u64, _)| loaded.histogram.equivalent(least, ticks))
        };
        let ends_agree: bool = holds(buckets.first(), min) && holds(buckets.last(), max);
        ensure(ends_agree, "the first and last buckets don't hold the min and max")?;
        for (ticks, count) in buckets {
            loaded.count_in_bucket(ticks, count);
        }
        let bounds: Option<(Ticks, Ticks)> = Some((Ticks::from_raw(min), Ticks::from_raw(max)));
        Ok(Distribution { spread: Spread { rate, count, sum, bounds }, ..loaded })
    }
}
