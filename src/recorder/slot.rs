//! Counting through a shared reference, for threads that a framework owns.

use std::fmt;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use static_assertions::assert_impl_all;

use super::burst::Burst;
use super::thread::stats::{Instruments, Ledger, Tripwire};
use crate::clock::forward;
use crate::cpu::{CpuCounters, CpuError, CpuGroup};
use crate::mark::gate;
use crate::record::{Activity, Counter, Figure};
use crate::sync::{AtomicUsize, Word, fence};
use crate::tick::{Stamp, Ticks};

/// A thread that replaces another may attach before the old one has quite ended.
const THREADS_PER_SLOT: usize = 4;

/// A slot's figures only ever grow. Those of a phase are the difference between two readings.
#[derive(Debug)]
pub(super) struct SlotState {
    pub(super) ledger: Ledger,
    /// The CPU time of every thread that was ever attached.
    pub(super) cpu: CpuCounters,
    /// The raw stamp up to which the slot has been read. No interval reaches back past it.
    floor: Word,
    /// The position in [`Activity::ALL`] of the innermost open span, plus 1; 0 if there is none.
    activity: Word,
    /// The raw stamp since which that span has been innermost.
    since: Word,
    open_spans: AtomicUsize,
    open_scans: AtomicUsize,
}

impl SlotState {
    pub(super) fn new(cpu: &CpuCounters, spans: usize) -> Self {
        Self {
            ledger: Ledger::new(spans),
            cpu: cpu.sibling(THREADS_PER_SLOT),
            floor: Word::default(),
            activity: Word::default(),
            since: Word::default(),
            open_spans: AtomicUsize::new(0),
            open_scans: AtomicUsize::new(0),
        }
    }

    /// If not, the counts of every earlier burst are in the ledger.
    pub(super) fn is_scanning(&self) -> bool {
        self.open_scans.load(Acquire) != 0
    }

    /// Returns the floor until now.
    pub(super) fn raise_floor(&self, now: Stamp) -> Stamp {
        let former = Stamp::from_raw(self.floor.get());
        self.floor.set(now.raw());
        former
    }

    /// The wait that the slot is in, and how much of it lies between `floor` and `now`.
    ///
    /// Asked after the ledger is read, it is never one that the reading already holds.
    pub(super) fn open_wait(&self, floor: Stamp, now: Stamp) -> Option<(Activity, Ticks)> {
        fence(Acquire);
        let wait = self.innermost().filter(|&activity| activity != Activity::Scan)?;
        fence(Acquire);
        Some((wait, forward(self.start_above(floor, now), now)?))
    }

    fn innermost(&self) -> Option<Activity> {
        Activity::ALL.get((self.activity.get() as usize).wrapping_sub(1)).copied()
    }

    /// When the innermost span began, or `floor` if that came later.
    fn start_above(&self, floor: Stamp, end: Stamp) -> Stamp {
        let since = Stamp::from_raw(self.since.get());
        if forward(since, floor).and(forward(floor, end)).is_some() { floor } else { since }
    }
}

/// One worker's figures, written through a shared reference.
///
/// This is for a framework that owns the GC threads and offers only callbacks, such as MMTk or
/// rayon. There is no joining or leaving: a count goes to the open parallel phase that began last,
/// and the thread that ends the phase collects every slot. A count made outside any parallel phase
/// is only in the totals of the open cycle, or if there is none, of the next.
///
/// A slot that is in a scan when a newer cycle's phase begins stays with its own phase. Any other
/// goes to the newer one, so cycles that run side by side need [`Worker`](crate::Worker)s.
///
/// **One thread at a time may write a slot.** Two at once are safe, but counts and times are then
/// wrong in that phase, and in the next if they go on as it ends.
///
/// Timing is optional, and what is never timed is reported as not measured. Spans may nest, as when
/// a waiting thread runs another task, and each moment then counts for the innermost only. A wait
/// may outlast a phase, which gets its own part of it, but a scan may not.
///
/// ```
/// use mark_stats::{CpuGroup, Recorder};
///
/// let recorder = Recorder::new(4)?;
/// recorder.slot(2)?.attach(CpuGroup::GC_PARALLEL_WORKERS)?; // when thread 2 starts
///
/// let cycle = recorder.begin_cycle()?;
/// recorder.slot(2)?.add_scanned(1, 32); // in its callback
/// let record = cycle.finish()?;
///
/// assert_eq!(record.work().bytes_scanned(), Some(32));
/// assert_eq!(record.work().objects_marked(), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    instruments: &'a Instruments,
    state: &'a SlotState,
}

assert_impl_all!(Slot<'_>: Send, Sync);

impl<'a> Slot<'a> {
    #[inline]
    pub(super) fn new(instruments: &'a Instruments, state: &'a SlotState) -> Self {
        Self { instruments, state }
    }

    /// Makes the calling thread's CPU time this worker's and `group`'s, until it detaches or ends.
    ///
    /// Call it once, when a thread that does only GC work starts. A thread that replaces it
    /// attaches to the same slot, and the time goes on from where it was. From then on it is a
    /// worker of every parallel phase in which any slot is used, even if it sleeps throughout.
    ///
    /// # Errors
    /// If the group is unknown or there is no room for the thread; see [`CpuError`].
    pub fn attach(&self, group: CpuGroup) -> Result<(), CpuError> {
        self.state.cpu.join(group)?;
        self.instruments.cpu.join(group).inspect_err(|_| self.state.cpu.leave())
    }

    /// Undoes [`attach`](Self::attach) for the calling thread. A thread that ends need not call it.
    pub fn detach(&self) {
        self.state.cpu.leave();
        self.instruments.cpu.leave();
    }

    /// Counts objects whose mark bit this thread set.
    #[inline]
    pub fn add_marked(&self, objects: u64) {
        self.state.ledger.add(Figure::OBJECTS_MARKED, objects);
    }

    /// Counts scanned objects and their size. A later chunk of a split array is 0 objects.
    #[inline]
    pub fn add_scanned(&self, objects: u64, bytes: u64) {
        self.state.ledger.add(Figure::OBJECTS_SCANNED, objects);
        self.state.ledger.add(Figure::BYTES_SCANNED, bytes);
    }

    /// Counts marked objects that were scanned again from a dirty card, and their size.
    #[inline]
    pub fn add_card_clean(&self, objects: u64, bytes: u64) {
        self.state.ledger.add(Figure::OBJECTS_CARD_CLEAN, objects);
        self.state.ledger.add(Figure::BYTES_CARD_CLEAN, bytes);
    }

    /// Counts splits of arrays: one scanned in `k` chunks makes `k - 1`.
    #[inline]
    pub fn add_split_arrays(&self, splits: u64) {
        if gate::ENABLED {
            self.state.ledger.add(Figure::SPLIT_ARRAYS, splits);
        }
    }

    /// Adds to a declared counter.
    #[inline]
    pub fn add(&self, counter: Counter, amount: u64) {
        self.state.ledger.add(counter.figure(), amount);
    }

    /// Runs and times one burst of scanning, which counts into the [`Burst`].
    #[inline]
    pub fn scan<R>(&self, scan: impl FnOnce(&mut Burst<'_>) -> R) -> R {
        let _span = OpenSpan::new(*self, Activity::Scan);
        Burst::run(&self.state.ledger, scan)
    }

    /// Runs and times a wait for work. Without `parallel-stats` it only runs it.
    #[inline]
    pub fn wait_for_work<R>(&self, wait: impl FnOnce() -> R) -> R {
        self.stall(Activity::OutOfWork, wait)
    }

    /// Runs and times a wait at a sync point. Without `parallel-stats` it only runs it.
    #[inline]
    pub fn sync<R>(&self, wait: impl FnOnce() -> R) -> R {
        self.stall(Activity::Barrier, wait)
    }

    #[inline]
    fn stall<R>(&self, activity: Activity, wait: impl FnOnce() -> R) -> R {
        if !gate::ENABLED {
            return wait();
        }
        let _span = OpenSpan::new(*self, activity);
        Tripwire::around(&self.state.ledger, wait)
    }

    /// Credits the innermost span up to now, makes `next` the innermost, and returns the former.
    fn switch(&self, next: Option<Activity>, completes: bool) -> Option<Activity> {
        let Self { instruments, state } = *self;
        // The floor is loaded as late as can be: a phase may begin while the CPU clock is read.
        let start = |end| state.start_above(Stamp::from_raw(state.floor.get()), end);

        let current = state.innermost();
        // Whoever sees this stretch in the ledger must not also see it as open.
        state.activity.set(0);
        fence(Release);
        let now = match current {
            None => instruments.ticker.now(),
            Some(Activity::Scan) => {
                let now = instruments.ticker.now();
                state.ledger.credit(Activity::Scan, start(now), now, completes);
                now
            }
            Some(wait) => state.ledger.end_wait(instruments, wait, start, completes),
        };
        if next.is_some_and(|next| next != Activity::Scan) {
            state.ledger.begin_wait(instruments, now);
        }
        state.since.set(now.raw());
        fence(Release);
        state.activity.set(next.map_or(0, |next| next as u64 + 1));
        current
    }
}

impl fmt::Debug for Slot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slot").finish_non_exhaustive()
    }
}

/// Gives the slot back to the enclosing span when dropped, on a panic too.
struct OpenSpan<'a> {
    slot: Slot<'a>,
    is_scan: bool,
    enclosing: Option<Activity>,
}

impl<'a> OpenSpan<'a> {
    fn new(slot: Slot<'a>, activity: Activity) -> Self {
        let is_scan = activity == Activity::Scan;
        slot.state.open_spans.fetch_add(1, Relaxed);
        if is_scan {
            slot.state.open_scans.fetch_add(1, Relaxed);
        }
        Self { slot, is_scan, enclosing: slot.switch(Some(activity), false) }
    }
}

impl Drop for OpenSpan<'_> {
    fn drop(&mut self) {
        let state = self.slot.state;
        self.slot.switch(self.enclosing, true);
        // Two threads' spans don't nest, so the one that was open when this began may have ended.
        if state.open_spans.fetch_sub(1, AcqRel) == 1 {
            state.activity.set(0);
        }
        if self.is_scan {
            state.open_scans.fetch_sub(1, Release);
        }
    }
}
