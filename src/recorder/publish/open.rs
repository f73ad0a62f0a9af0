//! How far an open cycle has come, so that one that never ends can still be reported.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::clock::forward;
use crate::tick::{Stamp, Ticks};

const NO_PHASE: usize = usize::MAX;

/// Written by the cycle's owner with plain stores, and read by the exporting thread.
#[derive(Default)]
pub(crate) struct CycleTrace {
    /// 0 while no cycle is open here. A reader checks that it is the same before and after.
    number: AtomicU64,
    start: AtomicU64,
    /// The innermost phase that is known to be open.
    phase: AtomicUsize,
    /// Ticks in the pauses that have ended.
    paused: AtomicU64,
    /// One more than the ticks from `start` to the pause that is open; 0 with none.
    pause_offset: AtomicU64,
}

/// A cycle that has not ended yet.
#[cfg(feature = "setup")]
pub(crate) struct OpenCycle {
    pub(crate) number: u64,
    pub(crate) start: Stamp,
    pub(crate) length: Ticks,
    pub(crate) phase: Option<usize>,
    /// Its pauses so far, with the one that is open.
    pub(crate) paused: Ticks,
}

impl CycleTrace {
    pub(crate) fn begin(&self, number: u64, start: Stamp) {
        // Each is Release, so that a reader that sees it also sees that the last cycle has ended.
        self.start.store(start.raw(), Release);
        self.phase.store(NO_PHASE, Release);
        self.paused.store(0, Release);
        self.pause_offset.store(0, Release);
        self.number.store(number, Release);
    }

    pub(crate) fn set_phase(&self, phase: Option<usize>) {
        self.phase.store(phase.unwrap_or(NO_PHASE), Release);
    }

    pub(crate) fn begin_pause(&self, start: Stamp) {
        let offset: Option<Ticks> = forward(Stamp::from_raw(self.start.load(Relaxed)), start);
        self.pause_offset.store(offset.map_or(0, |offset: Ticks| offset.raw() + 1), Release);
    }

    pub(crate) fn end_pause(&self, start: Stamp, end: Stamp) {
        // In this order, and read in the other, a pause is never counted twice.
        self.pause_offset.store(0, Release);
        let length: u64 = forward(start, end).map_or(0, Ticks::raw);
        self.paused.store(self.paused.load(Acquire).saturating_add(length), Release);
    }

    pub(crate) fn end(&self) {
        self.number.store(0, Release);
    }

    /// The cycle that is open here, as it stood at `now`.
    #[cfg(feature = "setup")]
    pub(crate) fn read(&self, now: Stamp) -> Option<OpenCycle> {
        let number: u64 = self.number.load(Acquire);
        let start: Stamp = Stamp::from_raw(self.start.load(Acquire));
        let length: Ticks = forward(start, now)?;
        let phase: Option<usize> =
            Some(self.phase.load(Acquire)).filter(|&it: &usize| it != NO_PHASE);
        let ended: u64 = self.paused.load(Acquire);
        let offset: Option<u64> = self.pause_offset.load(Acquire).checked_sub(1);
        let open: u64 = offset.map_or(0, |offset: u64| length.raw().saturating_sub(offset));
        let paused: Ticks = Ticks::from_raw(ended.saturating_add(open)).min(length);
        let is_same_cycle: bool = number != 0 && number == self.number.load(Acquire);
        is_same_cycle.then_some(OpenCycle { number, start, length, phase, paused })
    }
}
