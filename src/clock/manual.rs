//! A clock for tests.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use super::Clock;
use crate::tick::{Stamp, TickRate, Ticks};

/// A clock that moves only when told to, for tests. Clones share one reading.
///
/// Pair it with a [`ManualCpuClock`](crate::ManualCpuClock), or with
/// [`CpuCounters::unmeasured`](crate::CpuCounters::unmeasured), to make every figure repeatable.
/// Its calendar locks, so a test that forks or stops threads while they record needs a real clock.
///
/// ```
/// use std::time::Duration;
/// use mark_stats::{ManualClock, Recorder, Ticks};
///
/// let clock = ManualClock::new();
/// let recorder = Recorder::builder(1).clock(clock.clone()).build()?;
///
/// let cycle = recorder.begin_cycle()?;
/// clock.advance(Ticks::from_raw(500));
/// assert_eq!(cycle.finish()?.wall(), Some(Duration::from_nanos(500)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ManualClock {
    reading: Arc<AtomicU64>,
    rate: TickRate,
    calendar: Arc<Mutex<Option<SystemTime>>>,
}

impl ManualClock {
    /// A clock at 0, whose ticks are nanoseconds.
    pub fn new() -> Self {
        Self::with_rate(TickRate::NANOSECONDS)
    }

    /// A clock at 0, whose ticks convert at `rate`.
    pub fn with_rate(rate: TickRate) -> Self {
        Self { reading: Arc::default(), rate, calendar: Arc::default() }
    }

    /// Moves the clock forward, wrapping at 2^64.
    pub fn advance(&self, ticks: Ticks) {
        self.reading.fetch_add(ticks.raw(), Ordering::Relaxed);
    }

    /// Makes the clock jump to `reading`, forward or back.
    pub fn set(&self, reading: Stamp) {
        self.reading.store(reading.raw(), Ordering::Relaxed);
    }

    /// Makes the time of day stand at `time`, whatever the ticks do.
    ///
    /// Until this is called the time of day follows the ticks, so that tests repeat, unless they
    /// take it over half an hour from the system's.
    pub fn set_calendar(&self, time: SystemTime) {
        *self.calendar.lock().unwrap_or_else(PoisonError::into_inner) = Some(time);
    }

    pub(super) fn calendar(&self) -> Option<SystemTime> {
        *self.calendar.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::new()
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Stamp {
        Stamp::from_raw(self.reading.load(Ordering::Relaxed))
    }

    fn rate(&self) -> TickRate {
        self.rate
    }
}
