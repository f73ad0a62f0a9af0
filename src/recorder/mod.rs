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
//!    owners read only its number and its open run.
//! 6. What open cycles share out among themselves lies behind one lock, which owners only try. One
//!    that finds it taken does without, and the cycles that were open lose those figures.
//! 7. A cell of the queue belongs to the writer or reader whose turn it is. A full queue turns a
//!    record away.
//! 8. The summary has a shard more than there can be owners. Owners try them; readers take turns,
//!    and are the only threads that ever wait.
//!
//! Each has a model in `loom_tests.rs`. The rules for CPU time are in [`crate::cpu`].

mod builder;
mod burst;
mod collect;
mod cycle;
mod error;
mod finished;
#[cfg(all(test, mark_stats_loom))]
mod loom_tests;
mod publish;
mod shared;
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
pub use slot::Slot;
pub use worker::Worker;

use self::shared::Shared;
use crate::clock::forward;
use crate::cpu::CpuCounters;
use crate::declare::BuildError;
use crate::phase::Phase;
use crate::record::{CycleKind, CycleRecord, Summary};
use crate::tick::TickRate;

/// Records the cycles of one collector. Clones share the recorder.
///
/// One thread [begins](Self::begin_cycle) a [`Cycle`]. GC threads [join](Self::join) it as
/// [`Worker`]s, or count into [`Slot`]s where a framework owns them. [Finishing](Cycle::finish) it
/// gives a [`CycleRecord`] and adds to the [`Summary`]. All memory is taken when the recorder is
/// built: nothing from the beginning of a cycle to its record allocates, does I/O or waits for a
/// reader.
///
/// ```
/// use mark_stats::Recorder;
///
/// let recorder = Recorder::new(1)?;
///
/// let cycle = recorder.begin_cycle()?;
/// recorder.join(0)?.scan(|burst| burst.add_scanned(1, 64));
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

    /// Begins a cycle of the first kind declared.
    ///
    /// # Errors
    /// If too many cycles are open, or too many [`FinishedCycle`]s are still held.
    pub fn begin_cycle(&self) -> Result<Cycle, RecordError> {
        Cycle::open(&self.0, 0)
    }

    /// Begins a cycle of a declared kind. It may run inside another cycle.
    ///
    /// # Errors
    /// As [`begin_cycle`](Self::begin_cycle), or if `kind` is another recorder's.
    pub fn begin_cycle_of(&self, kind: CycleKind) -> Result<Cycle, RecordError> {
        self.0.check_handle(kind.owner, kind.index < self.0.layout.kinds.len())?;
        Cycle::open(&self.0, kind.index)
    }

    /// Makes the calling thread worker `index` of the parallel phase that began last, until the
    /// [`Worker`] is dropped. With no phases declared, that is the newest cycle.
    ///
    /// Where cycles overlap, use [`join_phase`](Self::join_phase): a thread that comes after its
    /// own phase has ended would join the other cycle's.
    ///
    /// The C library allocates once, at a thread's first use of any CPU counters. To keep that out
    /// of a pause, [prepare](CpuCounters::prepare_thread) for it when a GC thread starts.
    ///
    /// # Errors
    /// If there is no such worker, no parallel phase is open, or another thread is that worker.
    pub fn join(&self, index: usize) -> Result<Worker<'_>, RecordError> {
        Worker::join(&self.0, index, None)
    }

    /// Like [`join`](Self::join), for cycles that run side by side: joins `phase` and no other.
    ///
    /// # Errors
    /// As [`join`](Self::join), or if `phase` is another recorder's.
    pub fn join_phase(&self, index: usize, phase: Phase) -> Result<Worker<'_>, RecordError> {
        self.0.check_phase(phase)?;
        Worker::join(&self.0, index, Some(phase.index))
    }

    /// The slot of worker `index`, for a thread that can't hold a [`Worker`].
    ///
    /// # Errors
    /// If there is no such worker.
    #[inline]
    pub fn slot(&self, index: usize) -> Result<Slot<'_>, RecordError> {
        let shared = &*self.0;
        let state = shared.slots.get(index).ok_or_else(|| shared.no_such_worker(index))?;
        Ok(Slot::new(&shared.clocks, state))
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
        self.0.summary.read(&self.0.layout, |_| ())
    }

    /// Like [`summary`](Self::summary), and starts a fresh window, such as after warm-up. Each
    /// cycle falls in exactly one window: that in which it finishes.
    pub fn take_summary(&self) -> Summary {
        self.0.summary.read(&self.0.layout, Summary::clear)
    }

    /// Takes records from the [queue](RecorderBuilder::queue), oldest first, until it is empty.
    ///
    /// This is for the thread that exports. It never holds up a cycle, and it allocates. Each
    /// record comes out once, so collect them if several exports need them.
    ///
    /// **A recorder has no queue unless it is built with one**, and this is then always empty.
    pub fn drain_queue(&self) -> impl Iterator<Item = CycleRecord> {
        std::iter::from_fn(|| self.0.queue.pop())
    }

    /// Records that the queue has turned away so far.
    pub fn records_lost(&self) -> u64 {
        self.0.queue.lost()
    }

    /// Cycles that have been dropped or have failed so far, whatever the summary's window.
    pub fn cycles_abandoned(&self) -> u64 {
        self.0.abandoned.load(Relaxed)
    }

    /// Time since the recorder was built; `None` if its clock has run back past that.
    pub fn uptime(&self) -> Option<Duration> {
        let Shared { layout, clocks, .. } = &*self.0;
        Some(layout.rate.to_duration(forward(layout.origin, clocks.ticker.now())?))
    }

    #[allow(dead_code, reason = "only exports that are features ask")]
    pub(crate) fn layout(&self) -> &Arc<crate::record::Layout> {
        &self.0.layout
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = &self.0.layout;
        f.debug_struct("Recorder")
            .field("workers", &layout.workers)
            .field("rate", &layout.rate)
            .finish_non_exhaustive()
    }
}
