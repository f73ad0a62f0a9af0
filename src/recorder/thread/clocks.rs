//! What a thread reads the time from.

use crate::clock::Ticker;
use crate::cpu::CpuCounters;
use crate::tick::TickRate;

#[derive(Debug)]
pub(crate) struct Clocks {
    pub(crate) ticker: Ticker,
    pub(crate) rate: TickRate,
    pub(crate) cpu: CpuCounters,
}
