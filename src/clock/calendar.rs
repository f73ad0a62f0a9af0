//! The time of day, and whether it has kept step with the ticks.

use std::time::{Duration, SystemTime, SystemTimeError};

use super::{Ticker, forward};
use crate::tick::{Stamp, TickRate};

/// A thread that loses its CPU between its two readings is seldom away for longer.
const TOLERANCE_SECONDS: f64 = 1.0;
/// Ten times the worst error seen in the counter's rate.
const RATE_TOLERANCE: f64 = 0.01;
/// Further than any test moves a manual clock to stand for time that passes.
const MANUAL_REACH: Duration = Duration::from_secs(30 * 60);

/// One instant by both clocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub(crate) stamp: Stamp,
    pub(crate) time: Option<SystemTime>,
}

impl Moment {
    /// The moment at a later `stamp`, by the ticks alone.
    pub(crate) fn counted_on_to(self, stamp: Stamp, rate: TickRate) -> Self {
        let passed: Duration = rate.to_duration(forward(self.stamp, stamp).unwrap_or_default());
        Self { stamp, time: self.time.and_then(|time: SystemTime| time.checked_add(passed)) }
    }

    /// Whether either clock has stepped since `earlier`: they differ in direction, or by too much.
    pub(crate) fn has_stepped_since(self, earlier: Self, rate: TickRate) -> bool {
        let Some((now, then)) = self.time.zip(earlier.time) else { return false };
        let by_calendar: f64 = match now.duration_since(then) {
            Ok(after) => after.as_secs_f64(),
            Err(before) => -before.duration().as_secs_f64(),
        };
        let by_ticks: f64 =
            self.stamp.since(earlier.stamp).raw().cast_signed() as f64 / rate.hz() as f64;
        let tolerance: f64 = TOLERANCE_SECONDS + RATE_TOLERANCE * by_calendar.abs();
        by_calendar * by_ticks < 0.0 || (by_calendar - by_ticks).abs() > tolerance
    }
}

impl Ticker {
    /// The time of day at `stamp`, which was just read. `origin` is when the recorder was built.
    pub(crate) fn moment(&self, stamp: Stamp, origin: Option<Moment>) -> Moment {
        // The standard library panics for want of a calendar on this one target.
        let has_calendar: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));
        let system: Option<SystemTime> = has_calendar.then(SystemTime::now);
        let Self::Manual(manual) = self else { return Moment { stamp, time: system } };
        let by_ticks = || {
            let elapsed: Duration = self.rate().to_duration(forward(origin?.stamp, stamp)?);
            let time: SystemTime = origin?.time?.checked_add(elapsed)?;
            let apart: Duration = time
                .duration_since(system?)
                .unwrap_or_else(|behind: SystemTimeError| behind.duration());
            (apart <= MANUAL_REACH).then_some(time)
        };
        Moment { stamp, time: manual.calendar().or_else(by_ticks).or(system) }
    }
}
