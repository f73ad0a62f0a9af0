//! Clock readings, the lengths between them, and their conversion to time.

use core::iter::Sum;
use core::num::NonZeroU64;
use core::ops::{Add, AddAssign};
use core::time::Duration;

use static_assertions::{assert_eq_size, assert_not_impl_any};

const NANOS_PER_SECOND: u128 = 1_000_000_000;

/// One reading of a tick counter.
///
/// The counter may wrap, so readings have no order. Subtract them with [`Stamp::since`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp(u64);

assert_eq_size!(Stamp, u64);
assert_not_impl_any!(Stamp: PartialOrd, Ord);

impl Stamp {
    /// The reading at which the counter showed `raw`.
    #[inline]
    pub const fn from_raw(raw: u64) -> Self {
        Self(raw)
    }

    /// What the counter showed.
    #[inline]
    pub const fn raw(self) -> u64 {
        self.0
    }

    /// The ticks from `earlier` to this reading, modulo 2^64.
    ///
    /// One wrap of the counter in between is harmless. Swapped readings give a length near 2^64.
    #[inline]
    #[must_use]
    pub const fn since(self, earlier: Stamp) -> Ticks {
        Ticks(self.0.wrapping_sub(earlier.0))
    }
}

/// A length of time in raw ticks. Sums wrap; a [`TickRate`] turns it into a [`Duration`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticks(u64);

assert_eq_size!(Ticks, u64);

impl Ticks {
    /// No time at all.
    pub const ZERO: Self = Self(0);

    /// A length of `raw` ticks.
    #[inline]
    pub const fn from_raw(raw: u64) -> Self {
        Self(raw)
    }

    /// The number of ticks.
    #[inline]
    pub const fn raw(self) -> u64 {
        self.0
    }
}

impl Add for Ticks {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl AddAssign for Ticks {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Ticks {
    fn sum<I: Iterator<Item = Self>>(lengths: I) -> Self {
        lengths.fold(Self::ZERO, Add::add)
    }
}

/// How many ticks a counter makes in a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TickRate(NonZeroU64);

impl TickRate {
    /// One tick a nanosecond.
    pub const NANOSECONDS: Self = Self::from_hz(NANOS_PER_SECOND as u64).unwrap();

    /// A rate of `hz` ticks a second; `None` for 0.
    pub const fn from_hz(hz: u64) -> Option<Self> {
        match NonZeroU64::new(hz) {
            Some(hz) => Some(Self(hz)),
            None => None,
        }
    }

    /// Ticks in a second.
    pub const fn hz(self) -> u64 {
        self.0.get()
    }

    /// The whole nanoseconds in `ticks`: exact for every count and rate, with the fraction dropped.
    ///
    /// ```
    /// use core::time::Duration;
    /// use mark_stats::{TickRate, Ticks};
    ///
    /// let rate = TickRate::from_hz(3).unwrap();
    /// assert_eq!(rate.to_duration(Ticks::from_raw(5)), Duration::new(1, 666_666_666));
    /// ```
    #[inline]
    pub const fn to_duration(self, ticks: Ticks) -> Duration {
        let (seconds, rest): (u64, u64) = (ticks.0 / self.hz(), ticks.0 % self.hz());
        // `rest` is below the rate, so this is below a second and `Duration::new` carries nothing.
        let nanos: u64 = match rest.checked_mul(NANOS_PER_SECOND as u64) {
            // Every rate up to 18 GHz gets this division, which is much the faster.
            Some(product) => product / self.hz(),
            None => (rest as u128 * NANOS_PER_SECOND / self.hz() as u128) as u64,
        };
        Duration::new(seconds, nanos as u32)
    }
}
