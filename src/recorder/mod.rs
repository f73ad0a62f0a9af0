//! Workers and cycles, from the first count to a finished record.
//!
//! The files here are the handles that users hold. A folder says which thread may touch it:
//! [`thread`] a GC thread, [`collect`] the *owner*, which is whoever holds a [`Cycle`], and
//! [`publish`] any reader. Any of them may be stopped at any instruction, for as long as a pause
//! lasts, so:
//!
//! 1. A GC thread's statistics have one writer. Counting takes no lock and shares no cache line.
//! 2. A `WorkerState` is the worker's from joining to leaving, and the owner's once it has closed
//!    the join word and found the worker gone. Otherwise the cycle fails, and nobody waits.
//! 3. A slot's statistics only grow. An owner reads them at any time, by difference.
//! 4. A span ring has that one writer, and one reader: the owner, as rules 2 and 6 allow.
//! 5. An open cycle and its record belong to the owner that took them from their pools. Other
//!    owners read only its number and its open pass.
//! 6. What open cycles share out among themselves lies behind one lock, which owners only try. One
//!    that finds it taken does without, and the cycles that were open lose those figures.
//! 7. A cell of the queue belongs to the writer or reader whose turn it is. A full queue turns a
//!    record away.
//! 8. The summary has a shard more than there can be owners. Owners try them; readers take turns,
//!    and are the only threads that ever wait.
//!
//! Each has a model in `loom_tests.rs`. The rules for CPU time are in [`crate::cpu`].

mod advice;
mod builder;
mod burst;
mod collect;
mod cycle;
mod error;
mod exporting;
mod finished;
#[cfg(all(test, mark_stats_loom))]
mod loom_tests;
mod presence;
mod publish;
mod shared;
mod sizes;
mod slot;
mod thread;
mod worker;

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use static_assertions::assert_impl_all;

pub use builder::RecorderBuilder;
pub use burst::Burst;
pub use cycle::Cycle;
pub use error::RecordError;
pub use finished::FinishedCycle;
pub(crate) use publish::QueuedCycle;
#[cfg(feature = "setup")]
pub(crate) use publish::{OpenCycle, PauseTotals};
pub use slot::Slot;
pub use worker::Worker;

use self::presence::Presence;
use self::shared::Shared;
use self::sizes::SLOTS_WHEN_OFF;
use crate::clock::forward;
use crate::cpu::CpuCounters;
use crate::declare::BuildError;
use crate::phase::Phase;
use crate::record::{CycleKind, CycleRecord, Layout, Summary};
use crate::tick::{TickRate, Ticks};

/// Records the cycles of one collector. Clones share the recorder.
///
/// One thread [begins](Self::cycle) a [`Cycle`]. GC threads [join](Self::worker) it as
/// [`Worker`]s, or count into [`Slot`]s where a framework owns them. [Finishing](Cycle::finish) it
/// gives a [`CycleRecord`] and adds to the [`Summary`]. All memory is taken when the recorder is
/// built: nothing from the beginning of a cycle to its record allocates, touches a disk or waits for another
/// thread, even one that a signal has stopped inside the recorder.
///
/// In a forked child it shows none of its parent's cycles or CPU time, and no call hangs. A cycle
/// that another thread had open is lost with that thread, so to go on recording there,
/// [build](RecorderBuilder::build) another from the same builder. Its handles stay valid.
///
/// ```
/// use mark_stats::Recorder;
///
/// let recorder = Recorder::new(1)?;
///
/// let cycle = recorder.cycle();
/// recorder.worker(0).scan(|burst| burst.add_scanned(1, 64));
/// let record = cycle.finish()?;
///
/// assert_eq!(record.work().bytes_scanned(), Some(64));
/// assert_eq!(recorder.summary().cycles(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

assert_impl_all!(Recorder: Send, Sync, UnwindSafe, RefUnwindSafe);

impl Recorder {
    /// A recorder for `workers` GC threads, which takes each cycle as one parallel pause, `mark`.
    ///
    /// The first in a process calibrates the clock, which takes up to about 200 ms, and on x86-64
    /// Linux usually 2.
    ///
    /// # Errors
    /// If `workers` is not from 1 to 4096.
    pub fn new(workers: usize) -> Result<Self, BuildError> {
        Self::builder(workers).build()
    }

    /// Starts on a recorder with phases, kinds of cycle, counters, a queue or other clocks.
    pub fn builder(workers: usize) -> RecorderBuilder {
        RecorderBuilder::new(workers)
    }

    /// Begins a cycle of the first kind declared, or of another once that is
    /// [set](Cycle::set_kind). It may run inside another cycle.
    ///
    /// This can't fail. Where [`begin_cycle`](Self::begin_cycle) would, the call is counted as
    /// [refused](Self::calls_refused), the cycle records nothing, and its `finish` says why.
    pub fn cycle(&self) -> Cycle {
        self.begin_cycle().unwrap_or_else(|error: RecordError| {
            self.0.refuse();
            Cycle::unrecorded(&self.0, Some(error))
        })
    }

    /// Like [`cycle`](Self::cycle), for a caller that wants the error at once.
    ///
    /// # Errors
    /// If too many cycles are open, or too many [`FinishedCycle`]s are still held.
    pub fn begin_cycle(&self) -> Result<Cycle, RecordError> {
        Cycle::open(&self.0, 0)
    }

    /// Like [`begin_cycle`](Self::begin_cycle), for a cycle of a declared kind.
    ///
    /// # Errors
    /// As [`begin_cycle`](Self::begin_cycle), or if `kind` is another recorder's.
    pub fn begin_cycle_of(&self, kind: CycleKind) -> Result<Cycle, RecordError> {
        self.0.check_kind(kind)?;
        Cycle::open(&self.0, kind.index)
    }

    /// Makes the calling thread worker `index` of the parallel phase that began last, until the
    /// [`Worker`] is dropped. With no phases declared, that is the newest cycle.
    ///
    /// This can't fail, so the thread always does its share of the collection. Where
    /// [`join`](Self::join) would, the call is counted as [refused](Self::calls_refused), and the
    /// worker runs its closures and records nothing.
    ///
    /// Where cycles overlap, use [`worker_in`](Self::worker_in): a thread that comes after its
    /// own phase has ended would join the other cycle's.
    ///
    /// The C library allocates at a thread's first use of any CPU counters. To keep that out of a
    /// pause, [prepare](CpuCounters::prepare_thread) for it when a GC thread starts.
    pub fn worker(&self, index: usize) -> Worker<'_> {
        self.join(index).unwrap_or_else(|_| self.refused_worker(index))
    }

    /// Like [`worker`](Self::worker), for cycles that run side by side: joins `phase` and no other.
    pub fn worker_in(&self, index: usize, phase: Phase) -> Worker<'_> {
        self.join_phase(index, phase).unwrap_or_else(|_| self.refused_worker(index))
    }

    /// Like [`worker`](Self::worker), for a caller that wants the error. Don't let that skip the
    /// thread's work: the others may be waiting for it at a barrier.
    ///
    /// # Errors
    /// If there is no such worker, no parallel phase is open, or another thread is that worker.
    pub fn join(&self, index: usize) -> Result<Worker<'_>, RecordError> {
        self.join_any(index, None)
    }

    /// Like [`worker_in`](Self::worker_in), for a caller that wants the error.
    ///
    /// # Errors
    /// As [`join`](Self::join), or if `phase` is another recorder's.
    pub fn join_phase(&self, index: usize, phase: Phase) -> Result<Worker<'_>, RecordError> {
        self.0.check_phase(phase)?;
        self.join_any(index, Some(phase.index))
    }

    fn join_any(&self, index: usize, phase: Option<usize>) -> Result<Worker<'_>, RecordError> {
        let presence: Option<Result<Presence<'_>, RecordError>> =
            self.is_enabled().then(|| Presence::join(&self.0, index, phase));
        Ok(Worker::new(index, presence.transpose()?))
    }

    fn refused_worker(&self, index: usize) -> Worker<'_> {
        self.0.refuse();
        Worker::new(index, None)
    }

    /// The slot of worker `index`, for a thread that can't hold a [`Worker`].
    ///
    /// # Errors
    /// If there is no such worker.
    #[inline]
    pub fn slot(&self, index: usize) -> Result<Slot<'_>, RecordError> {
        // This is called for each object, and even a cold call would cost that loop its registers.
        let Shared { clocks, slots, workers, .. } = &*self.0;
        // A recorder that is off has only so many slots, which further workers share.
        let shared = || slots.get(index % SLOTS_WHEN_OFF).filter(|_| index < *workers);
        match slots.get(index).or_else(shared) {
            Some(state) => Ok(Slot::new(clocks, state)),
            None => Err(RecordError::NoSuchWorker { index, workers: *workers }),
        }
    }

    /// Whether it [records](RecorderBuilder::enabled) at all.
    pub fn is_enabled(&self) -> bool {
        !self.0.clocks.is_off()
    }

    /// How many workers it was built for.
    pub fn workers(&self) -> usize {
        self.0.workers
    }

    /// The rate of its clock, for converting the ticks in a [`MarkStats`](crate::MarkStats).
    pub fn tick_rate(&self) -> TickRate {
        self.0.layout.rate
    }

    /// The CPU counters that cycles are measured with, for other GC threads to join.
    pub fn cpu(&self) -> &CpuCounters {
        &self.0.clocks.cpu
    }

    /// Statistics over every cycle since the recorder was built or the summary was last
    /// [taken](Self::take_summary).
    ///
    /// Any thread may ask at any time, and never holds up a cycle. It allocates, so ask outside a
    /// pause.
    pub fn summary(&self) -> Summary {
        let mut summary: Summary = self.0.summary(false);
        if let [Some(allocated), Some(capacity)] = self.final_heap() {
            summary.add_final_heap(allocated, capacity);
        }
        summary
    }

    /// Like [`summary`](Self::summary), and starts a fresh window, such as after warm-up. Each
    /// cycle falls in exactly one window: that in which it finishes.
    pub fn take_summary(&self) -> Summary {
        self.0.summary(true)
    }

    /// Takes the records that are in the [queue](RecorderBuilder::queue) now, oldest first.
    ///
    /// This is for the thread that exports. It never holds up a cycle, and it allocates.
    ///
    /// **A recorder has no queue unless it is built with one**, and this is then always empty.
    pub fn take_queued(&self) -> Vec<CycleRecord> {
        self.drain_queue().take(self.0.queue.len()).collect()
    }

    /// Like [`take_queued`](Self::take_queued), one record at a time until the queue is empty.
    ///
    /// That never happens while cycles come faster than the caller deals with them.
    pub fn drain_queue(&self) -> impl Iterator<Item = CycleRecord> {
        std::iter::from_fn(|| self.0.queue.pop()?.into_record(self))
    }

    /// Records that the queue has turned away so far.
    pub fn records_lost(&self) -> u64 {
        self.0.queue.lost()
    }

    /// Cycles that have been dropped or have failed so far, whatever the summary's window.
    pub fn cycles_abandoned(&self) -> u64 {
        self.0.abandoned.load(Relaxed)
    }

    /// Calls so far that it could do nothing with, and that had no error to return: a
    /// [`worker`](Self::worker) or [`cycle`](Self::cycle) that records nothing, a scan or wait that
    /// ends out of order, or another recorder's [`Counter`](crate::Counter).
    pub fn calls_refused(&self) -> u64 {
        self.0.refusals.load(Relaxed)
    }

    /// Time since the recorder was built; `None` if it is off, or its clock has run back past that.
    pub fn uptime(&self) -> Option<Duration> {
        let Shared { layout, clocks, .. } = &*self.0;
        let ticks: Ticks =
            forward(layout.origin, clocks.ticker.now()).filter(|_| self.is_enabled())?;
        Some(layout.rate.to_duration(ticks))
    }

    pub(crate) fn layout(&self) -> &Arc<crate::record::Layout> {
        &self.0.layout
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout: &Arc<Layout> = &self.0.layout;
        f.debug_struct("Recorder")
            .field("workers", &self.0.workers)
            .field("rate", &layout.rate)
            .finish_non_exhaustive()
    }
}
