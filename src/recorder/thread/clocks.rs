//! What a thread reads the time from.

use crate::clock::Ticker;
use crate::cpu::{CpuCounters, CpuLimits, StayRules};
use crate::tick::TickRate;

#[derive(Debug)]
pub(crate) struct Clocks {
    pub(crate) ticker: Ticker,
    pub(crate) rate: TickRate,
    pub(crate) cpu: CpuCounters,
    pub(crate) rules: StayRules,
    /// `None` for a recorder that is off.
    pub(crate) limits: Option<Box<dyn CpuLimits>>,
}

impl Clocks {
    #[inline]
    pub(crate) fn is_off(&self) -> bool {
        self.limits.is_none()
    }

    pub(crate) fn throttling(&self) -> Option<u64> {
        self.limits.as_ref().filter(|_| self.rules.asks_scheduler)?.throttling()
    }
}
