//! What a slot's thread writes, and how the cycle's owner sees the span that it is in.

use std::iter::repeat_with;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

use super::clocks::Clocks;
use super::stats::ThreadStats;
use crate::clock::forward;
use crate::cpu::AttachedThreads;
use crate::record::Activity;
use crate::sync::{AtomicBool, AtomicUsize, Word, fence};
use crate::tick::{Stamp, Ticks};

/// A slot for each worker.
pub(crate) struct Slots {
    all: Box<[CachePadded<SlotState>]>,
    /// Spares a collector that has no use for slots the cost of reading them.
    are_used: AtomicBool,
}

impl Slots {
    pub(crate) fn new(workers: usize, spans: usize) -> Self {
        let all = repeat_with(|| CachePadded::new(SlotState::new(spans))).take(workers).collect();
        Self { all, are_used: AtomicBool::new(false) }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<&SlotState> {
        let slot = self.all.get(index)?;
        if !self.are_used.load(Relaxed) {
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
    open_spans: AtomicUsize,
    open_scans: AtomicUsize,
}

impl SlotState {
    fn new(spans: usize) -> Self {
        Self {
            stats: ThreadStats::new(spans),
            threads: Arc::default(),
            read_until: Word::default(),
            activity: Word::default(),
            since: Word::default(),
            open_spans: AtomicUsize::new(0),
            open_scans: AtomicUsize::new(0),
        }
    }

    /// If not, the counts of every earlier burst are in its statistics.
    pub(crate) fn is_scanning(&self) -> bool {
        // Acquire, from the drop of an `OpenSpan`.
        self.open_scans.load(Acquire) != 0
    }

    /// Returns until when it had been read before.
    pub(crate) fn mark_read(&self, now: Stamp) -> Stamp {
        let former = Stamp::from_raw(self.read_until.get());
        self.read_until.set(now.raw());
        former
    }

    /// The wait that the slot is in, and how much of it lies between `from` and `now`.
    ///
    /// Asked after the statistics are read, it is never one that the reading already holds.
    pub(crate) fn open_wait(&self, from: Stamp, now: Stamp) -> Option<(Activity, Ticks)> {
        // Acquire, from the first fence in `switch`.
        fence(Acquire);
        let wait = self.innermost().filter(|&activity| activity != Activity::Scan)?;
        // Acquire, from the second.
        fence(Acquire);
        Some((wait, forward(self.start_after(from, now), now)?))
    }

    pub(crate) fn begin_span<'a>(&'a self, clocks: &'a Clocks, activity: Activity) -> OpenSpan<'a> {
        let is_scan = activity == Activity::Scan;
        self.open_spans.fetch_add(1, Relaxed);
        if is_scan {
            self.open_scans.fetch_add(1, Relaxed);
        }
        OpenSpan {
            slot: self,
            clocks,
            is_scan,
            enclosing: self.switch(clocks, Some(activity), false),
        }
    }

    /// Adds the innermost span up to now, makes `next` the innermost, and returns the former.
    fn switch(&self, clocks: &Clocks, next: Option<Activity>, completes: bool) -> Option<Activity> {
        // Loaded as late as can be: a phase may begin while the CPU clock is read.
        let start = |end| self.start_after(Stamp::from_raw(self.read_until.get()), end);

        let current = self.innermost();
        self.activity.set(0);
        // Release, to `open_wait`: whoever sees this stretch added must not also see it as open.
        fence(Release);
        let now = match current {
            None => clocks.ticker.now(),
            Some(Activity::Scan) => {
                let now = clocks.ticker.now();
                self.stats.add_interval(Activity::Scan, start(now), now, completes);
                now
            }
            Some(wait) => self.stats.end_wait(clocks, wait, start, completes),
        };
        if next.is_some_and(|next| next != Activity::Scan) {
            self.stats.begin_wait(clocks, now);
        }
        self.since.set(now.raw());
        // Release, to `open_wait`: whoever sees the span sees when it began.
        fence(Release);
        self.activity.set(next.map_or(0, |next| next as u64 + 1));
        current
    }

    fn innermost(&self) -> Option<Activity> {
        Activity::ALL.get((self.activity.get() as usize).wrapping_sub(1)).copied()
    }

    /// When the innermost span began, or `from` if that came later.
    fn start_after(&self, from: Stamp, end: Stamp) -> Stamp {
        let since = Stamp::from_raw(self.since.get());
        if forward(since, from).and(forward(from, end)).is_some() { from } else { since }
    }
}

/// Gives the slot back to the enclosing span when dropped, on a panic too.
pub(crate) struct OpenSpan<'a> {
    slot: &'a SlotState,
    clocks: &'a Clocks,
    is_scan: bool,
    enclosing: Option<Activity>,
}

impl Drop for OpenSpan<'_> {
    fn drop(&mut self) {
        self.slot.switch(self.clocks, self.enclosing, true);
        // Two threads' spans don't nest, so the one that was open when this began may have ended.
        // AcqRel, with the other thread's: its last store of the activity comes before this one.
        if self.slot.open_spans.fetch_sub(1, AcqRel) == 1 {
            self.slot.activity.set(0);
        }
        if self.is_scan {
            // Release, to `is_scanning`.
            self.slot.open_scans.fetch_sub(1, Release);
        }
    }
}
