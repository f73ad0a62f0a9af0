//! Exact statistics over a set of times.

use std::time::Duration;

use crate::tick::{TickRate, Ticks};

/// The exact count, sum, minimum, mean and maximum of some times.
///
/// With no samples there is no sum, minimum, mean or maximum. A time of 0 is a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread {
    pub(crate) rate: TickRate,
    pub(crate) count: u64,
    /// Ticks. Wide enough that no run of samples overflows it.
    pub(crate) sum: u128,
    /// The least and the greatest.
    pub(crate) bounds: Option<(Ticks, Ticks)>,
}

impl Spread {
    pub(crate) fn new(rate: TickRate) -> Self {
        Self { rate, count: 0, sum: 0, bounds: None }
    }

    pub(crate) fn of(samples: impl Iterator<Item = Ticks>, rate: TickRate) -> Self {
        let mut spread: Spread = Self::new(rate);
        samples.for_each(|sample: Ticks| spread.record_many(sample, 1));
        spread
    }

    pub(crate) fn record_many(&mut self, sample: Ticks, count: u64) {
        let sum: u128 = u128::from(sample.raw()) * u128::from(count);
        self.merge(&Self { rate: self.rate, count, sum, bounds: Some((sample, sample)) });
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        let Self { rate: _, count, sum, bounds } = *other;
        self.count = self.count.saturating_add(count);
        self.sum = self.sum.saturating_add(sum);
        let widest = |(a, b): (Ticks, Ticks), (c, d)| (a.min(c), b.max(d));
        self.bounds = self.bounds.into_iter().chain(bounds).reduce(widest);
    }

    /// How many samples there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// All samples together.
    pub fn sum(&self) -> Option<Duration> {
        self.bounds?;
        let hz: u128 = u128::from(self.rate.hz());
        let fraction: Duration = self.rate.to_duration(Ticks::from_raw((self.sum % hz) as u64));
        Some(
            u64::try_from(self.sum / hz)
                .map_or(Duration::MAX, |seconds: u64| Duration::from_secs(seconds) + fraction),
        )
    }

    /// The shortest sample.
    pub fn min(&self) -> Option<Duration> {
        self.bounds.map(|(least, _): (Ticks, _)| self.rate.to_duration(least))
    }

    /// The sum over the count.
    pub fn mean(&self) -> Option<Duration> {
        let nanos: u128 = self.sum()?.as_nanos().checked_div(self.count.into())?;
        Some(Duration::new((nanos / 1_000_000_000) as u64, (nanos % 1_000_000_000) as u32))
    }

    /// The longest sample.
    pub fn max(&self) -> Option<Duration> {
        self.bounds.map(|(_, greatest): (_, Ticks)| self.rate.to_duration(greatest))
    }
}
