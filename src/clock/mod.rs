//! Where ticks come from.

mod calendar;
// On this target `quanta` needs `wasm-bindgen`, and linking that keeps every other host from
// instantiating the module.
#[cfg_attr(all(target_family = "wasm", target_os = "unknown"), path = "no_counter.rs")]
mod counter;
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
mod kernel;
mod manual;
mod stopwatch;
mod tsc;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

pub(crate) use calendar::Moment;
use counter::Counter;
pub use manual::ManualClock;
pub(crate) use stopwatch::Stopwatch;
pub(crate) use tsc::Tsc;

use crate::tick::{Stamp, TickRate, Ticks};

/// A source of ticks, for a recorder that should not use the processor's counter.
///
/// Every GC thread reads it, inside pauses, so it should be quick. It must agree between threads
/// and must not panic.
/// It may wrap at 2^64. An interval that runs backward is dropped and counted as a clock error.
///
/// `wasm32-unknown-unknown` has no clock of its own. A recorder that is given none there still
/// counts, but has no times, and shows each interval as a clock error.
///
/// ```
/// use std::time::Instant;
/// use mark_stats::{Clock, Recorder, Stamp, TickRate};
///
/// struct Monotonic(Instant);
///
/// impl Clock for Monotonic {
///     fn now(&self) -> Stamp {
///         Stamp::from_raw(self.0.elapsed().as_nanos() as u64)
///     }
///     fn rate(&self) -> TickRate {
///         TickRate::NANOSECONDS
///     }
/// }
///
/// let recorder = Recorder::builder(4).clock(Monotonic(Instant::now())).build()?;
/// # Ok::<(), mark_stats::BuildError>(())
/// ```
pub trait Clock: Send + Sync + 'static {
    /// The current reading.
    fn now(&self) -> Stamp;

    /// How fast it ticks. A recorder asks once, when it is built.
    fn rate(&self) -> TickRate;
}

/// A recorder's clock. An enum, so that the default costs a branch and no virtual call.
#[derive(Clone)]
pub(crate) enum Ticker {
    /// `quanta` has chosen the time-stamp counter and knows its rate, but it is read directly.
    Tsc(Tsc, Counter),
    Counter(Counter),
    Custom(Arc<dyn Clock>),
    Manual(ManualClock),
}

// A clock must not panic, and holds nothing that another panic could leave half done.
impl std::panic::RefUnwindSafe for Ticker {}

impl Ticker {
    /// The first call in a process calibrates the counter, which takes up to 200 ms.
    pub(crate) fn calibrated() -> Self {
        let counter: Counter = Counter::calibrated();
        match Tsc::behind(|| counter.now().raw()) {
            Some(tsc) => Self::Tsc(tsc, counter),
            None => Self::Counter(counter),
        }
    }

    pub(crate) fn of(clock: impl Clock) -> Self {
        match (&clock as &dyn Any).downcast_ref::<ManualClock>() {
            Some(manual) => Self::Manual(manual.clone()),
            None => Self::Custom(Arc::new(clock)),
        }
    }

    /// A clock that the user gave need not follow real time.
    pub(crate) fn is_default(&self) -> bool {
        matches!(self, Self::Tsc(..) | Self::Counter(_))
    }

    /// For a caller that asks once which clock it is, and reads it many times.
    pub(crate) fn tsc(&self) -> Option<Tsc> {
        match self {
            Self::Tsc(tsc, _) => Some(*tsc),
            Self::Counter(_) | Self::Custom(_) | Self::Manual(_) => None,
        }
    }

    #[inline]
    pub(crate) fn now(&self) -> Stamp {
        match self {
            Self::Tsc(tsc, _) => tsc.now(),
            Self::Counter(counter) => counter.now(),
            Self::Custom(clock) => clock.now(),
            Self::Manual(clock) => clock.now(),
        }
    }

    pub(crate) fn rate(&self) -> TickRate {
        match self {
            Self::Tsc(_, counter) | Self::Counter(counter) => counter.rate(),
            Self::Custom(clock) => clock.rate(),
            Self::Manual(clock) => clock.rate(),
        }
    }
}

impl fmt::Debug for Ticker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tsc(..) => "Tsc",
            Self::Counter(_) => "Counter",
            Self::Custom(_) => "Custom",
            Self::Manual(_) => "Manual",
        })
    }
}

/// The ticks from `start` to `end`, or `None` if the clock ran backward.
///
/// A wrapping counter has no order, so the shorter way round is taken as the true one.
#[inline]
pub(crate) fn forward(start: Stamp, end: Stamp) -> Option<Ticks> {
    let length: Ticks = end.since(start);
    (length.raw() <= u64::MAX / 2).then_some(length)
}
