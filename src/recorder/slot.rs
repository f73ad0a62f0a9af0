//! Counting through a shared reference, for threads that a framework owns.

use std::fmt;

use static_assertions::assert_impl_all;

use super::burst::Burst;
use super::thread::{Clocks, PanicGuard, SlotState};
use crate::cpu::{CpuError, CpuGroup};
use crate::mark::gate;
use crate::record::{Activity, Counter, Figure};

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
/// A slot can't time parts, and only bytes that are counted on a burst enter the scan rate.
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
    clocks: &'a Clocks,
    state: &'a SlotState,
}

assert_impl_all!(Slot<'_>: Send, Sync);

impl<'a> Slot<'a> {
    #[inline]
    pub(super) fn new(clocks: &'a Clocks, state: &'a SlotState) -> Self {
        Self { clocks, state }
    }

    /// Makes the calling thread's CPU time this worker's and `group`'s, until it detaches or ends.
    ///
    /// Call it once, when a thread that does only GC work starts. A thread that replaces it
    /// attaches to the same slot, and the time goes on from where it was. From then on it is a
    /// worker of every parallel phase in which any slot is used, even if it sleeps throughout. A
    /// thread is attached to one slot at a time, so this takes it from any other.
    ///
    /// # Errors
    /// If the group is unknown or there is no room for the thread; see [`CpuError`].
    pub fn attach(&self, group: CpuGroup) -> Result<(), CpuError> {
        self.clocks.cpu.attach(&self.state.threads, group)
    }

    /// Like [`attach`](Self::attach), for a thread that runs none of your code, on Linux.
    ///
    /// `id` is the kernel's, as in `/proc/self/task`. The thread's CPU time and time queued are read
    /// from outside. It replaces any thread that was attached to this slot in the same way.
    ///
    /// The thread may end at any time. What it used after it was last read can't be known, so the
    /// cycle in which it ends has no CPU time.
    ///
    /// # Errors
    /// As [`attach`](Self::attach), or if the process has no such thread, or it is in a group
    /// already. One that later joins a group or a phase itself is no longer read from outside.
    pub fn attach_thread(&self, id: u32, group: CpuGroup) -> Result<(), CpuError> {
        self.clocks.cpu.attach_other(&self.state.threads, id, group)
    }

    /// Undoes [`attach`](Self::attach) for the calling thread. A thread that ends need not call it.
    pub fn detach(&self) {
        self.clocks.cpu.leave();
    }

    /// Counts objects whose mark bit this thread set.
    #[inline]
    pub fn add_marked(&self, objects: u64) {
        self.state.stats.add(Figure::OBJECTS_MARKED, objects);
    }

    /// Counts scanned objects and their size. A later chunk of a split array is 0 objects.
    #[inline]
    pub fn add_scanned(&self, objects: u64, bytes: u64) {
        self.state.stats.add(Figure::OBJECTS_SCANNED, objects);
        self.state.stats.add(Figure::BYTES_SCANNED, bytes);
    }

    /// Counts marked objects that were scanned again from a dirty card, and their size.
    #[inline]
    pub fn add_card_clean(&self, objects: u64, bytes: u64) {
        self.state.stats.add(Figure::OBJECTS_CARD_CLEAN, objects);
        self.state.stats.add(Figure::BYTES_CARD_CLEAN, bytes);
    }

    /// Counts splits of arrays: one scanned in `k` chunks makes `k - 1`.
    #[inline]
    pub fn add_split_arrays(&self, splits: u64) {
        if gate::ENABLED {
            self.state.stats.add(Figure::SPLIT_ARRAYS, splits);
        }
    }

    /// Adds to a declared counter.
    #[inline]
    pub fn add(&self, counter: Counter, amount: u64) {
        self.state.stats.add_to_counter(self.state.stats.issuer, counter, amount);
    }

    /// Runs and times one burst of scanning, which counts into the [`Burst`].
    #[inline]
    pub fn scan<R>(&self, scan: impl FnOnce(&mut Burst<'_>) -> R) -> R {
        if self.clocks.is_off() {
            return Burst::count(None, scan);
        }
        let _span = self.state.begin_span(self.clocks, Activity::Scan);
        Burst::run(&self.state.stats, scan)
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
        let is_timed: bool = gate::ENABLED && !self.clocks.is_off();
        let _span = is_timed.then(|| self.state.begin_span(self.clocks, activity));
        PanicGuard::around(is_timed.then_some(&self.state.stats), wait)
    }
}

impl fmt::Debug for Slot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slot").finish_non_exhaustive()
    }
}
