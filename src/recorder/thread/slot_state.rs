//! What a slot's thread writes, and how the cycle's owner sees the span that it is in.

use std::iter::repeat_with;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

use super::clocks::Clocks;
use super::stats::{Flag, StatsSpec, ThreadStats};
use crate::clock::forward;
use crate::cpu::AttachedThreads;
use crate::record::Activity;
use crate::sync::{AtomicBool, AtomicU64, Word, fence};
use crate::tick::{Stamp, Ticks};

/// A slot for each worker.
pub(crate) struct Slots {
    all: Box<[CachePadded<SlotState>]>,
    /// Spares a collector that has no use for slots the cost of reading them.
    are_used: AtomicBool,
}

impl Slots {
    pub(crate) fn new(workers: usize, spec: &StatsSpec) -> Self {
        let all: Box<[CachePadded<SlotState>]> =
            repeat_with(|| CachePadded::new(SlotState::new(spec))).take(workers).collect();
        Self { all, are_used: AtomicBool::new(false) }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<&SlotState> {
        let slot: &CachePadded<SlotState> = self.all.get(index)?;
        if !slot.is_used() {
            slot.is_used.store(true, Relaxed);
            self.are_used.store(true, Relaxed);
        }
        Some(slot)
    }

    /// None, for a collector that has never asked for one.
    pub(crate) fn used(&self) -> &[CachePadded<SlotState>] {
        if self.are_used.load(Relaxed) { &self.all } else { &[] }
    }
}

/// A slot's figures only ever grow. Those of a phase are the difference between two readings.
#[derive(Debug)]
pub(crate) struct SlotState {
    pub(crate) stats: ThreadStats,
    pub(crate) threads: Arc<AttachedThreads>,
    /// The raw stamp up to which the slot has been read. No interval reaches back past it.
    read_until: Word,
    /// The position in [`Activity::ALL`] of the innermost open span, plus 1; 0 if there is none.
    activity: Word,
    /// The raw stamp since which that span has been innermost.
    since: Word,
    /// Open spans in the low half, and the scans among them in the high.
    open: AtomicU64,
    /// Spares the owner the cost of reading a slot that nobody has asked for.
    is_used: AtomicBool,
}

const ONE_SPAN: u64 = 1;
const ONE_SCAN: u64 = 1 << 32;

impl SlotState {
    fn new(spec: &StatsSpec) -> Self {
        Self {
            stats: ThreadStats::new(spec, false),
            threads: Arc::default(),
            read_until: Word::default(),
            activity: Word::default(),
            since: Word::default(),
            open: AtomicU64::new(0),
            is_used: AtomicBool::new(false),
        }
    }

    #[inline]
    pub(crate) fn is_used(&self) -> bool {
        self.is_used.load(Relaxed)
    }

    pub(crate) fn has_open_span(&self) -> bool {
        self.open.load(Relaxed) != 0
    }

    /// If not, the counts of every earlier burst are in its statistics.
    pub(crate) fn is_scanning(&self) -> bool {
        // Acquire, from the drop of an `OpenSpan`.
        self.open.load(Acquire) >= ONE_SCAN
    }

    /// Returns until when it had been read before.
    pub(crate) fn mark_read(&self, now: Stamp) -> Stamp {
        let former: Stamp = Stamp::from_raw(self.read_until.get());
        self.read_until.set(now.raw());
        former
    }

    /// The wait that the slot is in, and how much of it lies between `from` and `now`.
    ///
    /// Asked after the statistics are read, it is never one that the reading already holds.
    pub(crate) fn open_wait(&self, from: Stamp, now: Stamp) -> Option<(Activity, Ticks)> {
        // Acquire, from the first fence in `switch`.
        fence(Acquire);
        let wait: Activity =
            self.innermost().filter(|&activity: &Activity| activity != Activity::Scan)?;
        // Acquire, from the second.
        fence(Acquire);
        Some((wait, forward(self.start_after(from, now), now)?))
    }

    pub(crate) fn begin_span<'a>(&'a self, clocks: &'a Clocks, activity: Activity) -> OpenSpan<'a> {
        let count: u64 = if activity == Activity::Scan { ONE_SPAN + ONE_SCAN } else { ONE_SPAN };
        self.open.fetch_add(count, Relaxed);
        // Whatever CPU time the pass goes on to have, it lacks this span's.
        if self.threads.is_empty() {
            self.stats.raise(Flag::CpuUnread);
        }
        OpenSpan {
            slot: self,
            clocks,
            count,
            enclosing: self.switch(clocks, Some(activity), false),
        }
    }

    /// Adds the innermost span up to now, makes `next` the innermost, and returns the former.
    #[inline(always)]
    fn switch(&self, clocks: &Clocks, next: Option<Activity>, completes: bool) -> Option<Activity> {
        // A lone burst begins and ends without the code for waits, or the registers that it needs.
        let current: Option<Activity> = self.innermost();
        match (current, next) {
            (None, Some(Activity::Scan)) | (Some(Activity::Scan), None) => {
                self.toggle_scan(clocks, current.is_some())
            }
            _ => self.switch_any(clocks, current, next, completes),
        }
        current
    }

    #[inline(never)]
    fn toggle_scan(&self, clocks: &Clocks, is_open: bool) {
        match is_open {
            true => self.switch_from(clocks, Some(Activity::Scan), None, true),
            false => self.switch_from(clocks, None, Some(Activity::Scan), false),
        }
    }

    #[inline(never)]
    fn switch_any(
        &self,
        clocks: &Clocks,
        current: Option<Activity>,
        next: Option<Activity>,
        completes: bool,
    ) {
        self.switch_from(clocks, current, next, completes);
    }

    #[inline(always)]
    fn switch_from(
        &self,
        clocks: &Clocks,
        current: Option<Activity>,
        next: Option<Activity>,
        completes: bool,
    ) {
        // Loaded as late as can be: a phase may begin while the CPU clock is read.
        let start = |end: Stamp| self.start_after(Stamp::from_raw(self.read_until.get()), end);

        self.activity.set(0);
        // Release, to `open_wait`: whoever sees this stretch added must not also see it as open.
        fence(Release);
        let now: Stamp = self.stats.switch(clocks, current, start, completes, next);
        self.since.set(now.raw());
        // Release, to `open_wait`: whoever sees the span sees when it began.
        fence(Release);
        self.activity.set(next.map_or(0, |next: Activity| next as u64 + 1));
    }

    fn innermost(&self) -> Option<Activity> {
        Activity::ALL.get((self.activity.get() as usize).wrapping_sub(1)).copied()
    }

    /// When the innermost span began, or `from` if that came later.
    fn start_after(&self, from: Stamp, end: Stamp) -> Stamp {
        let since: Stamp = Stamp::from_raw(self.since.get());
        if forward(since, from).and(forward(from, end)).is_some() { from } else { since }
    }
}

/// Gives the slot back to the enclosing span when dropped, on a panic too.
pub(crate) struct OpenSpan<'a> {
    slot: &'a SlotState,
    clocks: &'a Clocks,
    /// What it added to the open spans.
    count: u64,
    enclosing: Option<Activity>,
}

impl Drop for OpenSpan<'_> {
    fn drop(&mut self) {
        self.slot.switch(self.clocks, self.enclosing, true);
        // Two threads' spans don't nest, so the one that was open when this began may have ended.
        // Release, to `is_scanning`; Acquire, from that thread's, whose last store comes before.
        if self.slot.open.fetch_sub(self.count, AcqRel) == self.count {
            self.slot.activity.set(0);
        }
    }
}
