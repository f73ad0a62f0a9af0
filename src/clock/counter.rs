//! The fastest clock that the system has, as `quanta` chooses it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::kernel::has_rejected_the_counter;
use crate::fork::Generation;
use crate::tick::{Stamp, TickRate};

/// The generation that began `quanta`'s one calibration, plus 1; 0 before, and [`DONE`] after.
static CALIBRATION: AtomicU64 = AtomicU64::new(0);
const DONE: u64 = u64::MAX;

#[derive(Clone)]
pub(crate) enum Counter {
    Calibrated(quanta::Clock),
    /// The monotonic clock. It serves where the kernel doesn't trust the counter, and in a child
    /// forked in the middle of the calibration, which would wait for that for ever.
    Since(Instant),
}

impl Counter {
    pub(super) fn calibrated() -> Self {
        if has_rejected_the_counter() {
            return Self::Since(Instant::now());
        }
        let own: u64 = Generation::current().raw() + 1;
        match CALIBRATION.compare_exchange(0, own, Relaxed, Relaxed) {
            Err(other) if other != own && other != DONE => Self::Since(Instant::now()),
            _ => {
                let clock: quanta::Clock = quanta::Clock::new();
                CALIBRATION.store(DONE, Relaxed);
                Self::Calibrated(clock)
            }
        }
    }

    #[inline]
    pub(super) fn now(&self) -> Stamp {
        Stamp::from_raw(match self {
            Self::Calibrated(clock) => clock.raw(),
            Self::Since(start) => start.elapsed().as_nanos() as u64,
        })
    }

    pub(super) fn rate(&self) -> TickRate {
        let Self::Calibrated(clock) = self else { return TickRate::NANOSECONDS };
        // `quanta` shows its rate only by converting. A long probe keeps every digit.
        const PROBE_TICKS: u64 = 1 << 48;
        let nanos: u64 = clock.delta_as_nanos(0, PROBE_TICKS).max(1);
        let hz: u128 = u128::from(PROBE_TICKS) * 1_000_000_000 / u128::from(nanos);
        u64::try_from(hz).ok().and_then(TickRate::from_hz).unwrap_or(TickRate::NANOSECONDS)
    }
}
