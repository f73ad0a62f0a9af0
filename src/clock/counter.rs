//! The fastest clock that the system has, as `quanta` chooses it.

use crate::tick::{Stamp, TickRate};

#[derive(Clone)]
pub(crate) struct Counter(quanta::Clock);

impl Counter {
    pub(super) fn calibrated() -> Self {
        Self(quanta::Clock::new())
    }

    #[inline]
    pub(super) fn now(&self) -> Stamp {
        Stamp::from_raw(self.0.raw())
    }

    pub(super) fn rate(&self) -> TickRate {
        // `quanta` shows its rate only by converting. A long probe keeps every digit.
        const PROBE_TICKS: u64 = 1 << 48;
        let nanos = self.0.delta_as_nanos(0, PROBE_TICKS).max(1);
        let hz = u128::from(PROBE_TICKS) * 1_000_000_000 / u128::from(nanos);
        u64::try_from(hz).ok().and_then(TickRate::from_hz).unwrap_or(TickRate::NANOSECONDS)
    }
}
