//! Workers and cycles, from the first count to a finished record.
//!
//! Each worker writes a [`Ledger`](thread::stats::Ledger) that no other thread writes. The thread that
//! ends a phase reads the ledgers into the cycle's record, so workers share no cache line and take
//! no lock.

mod builder;
mod burst;
mod collect;
mod cycle;
mod error;
#[cfg(all(test, mark_stats_loom))]
mod loom_tests;
mod publish;
mod slot;
mod thread;
mod worker;

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;
use static_assertions::assert_impl_all;

pub use builder::RecorderBuilder;
pub use burst::Burst;
pub use cycle::Cycle;
pub use error::RecordError;
pub use publish::record_pool::FinishedCycle;
pub use slot::Slot;
pub use worker::Worker;

use crate::cpu::CpuCounters;
use crate::declare::{BuildError, Owner};
use crate::phase::Phase;
use crate::record::{CycleKind, CycleRecord, Layout, Summary};
use crate::sync::{AtomicBool, Mutex, Word};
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

struct Shared {
    instruments: thread::stats::Instruments,
    layout: Arc<Layout>,
    owner: Owner,
    /// The user declared no phase, so phase 0 lasts as long as each cycle.
    has_implicit_phase: bool,
    /// A lane for each cycle that can be open, with a desk for each worker.
    lanes: Box<[Box<[CachePadded<thread::worker_state::Desk>]>]>,
    /// For each lane, the CPU time that its workers have lent.
    lane_cpu: Box<[CpuCounters]>,
    slots: Box<[CachePadded<slot::SlotState>]>,
    /// Spares a collector that has no use for slots the cost of reading them.
    slots_used: AtomicBool,
    /// Taken by threads that begin and end cycles and phases; never by workers or readers.
    control: Mutex<collect::open_cycles::Control>,
    /// Cycles abandoned so far, whatever the summary's window.
    abandoned: Word,
    shelves: publish::record_pool::Shelves,
    tallies: publish::live_summary::Tallies,
    queue: publish::queue::Queue,
}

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
        if !shared.slots_used.load(Relaxed) {
            shared.slots_used.store(true, Relaxed);
        }
        Ok(Slot::new(&shared.instruments, state))
    }

    /// The rate of its clock, for converting the ticks in a [`MarkStats`](crate::MarkStats).
    pub fn tick_rate(&self) -> TickRate {
        self.0.layout.rate
    }

    /// The CPU counters that cycles are measured with, for other GC threads to join.
    pub fn cpu(&self) -> &CpuCounters {
        &self.0.instruments.cpu
    }

    /// Statistics over every cycle since the recorder was built or the summary was last
    /// [taken](Self::take_summary).
    ///
    /// Any thread may ask at any time, and never holds up a cycle. It allocates, so ask outside a
    /// pause.
    pub fn summary(&self) -> Summary {
        self.0.tallies.read()
    }

    /// Like [`summary`](Self::summary), and starts a fresh window, such as after warm-up. Each
    /// cycle falls in exactly one window: that in which it finishes.
    pub fn take_summary(&self) -> Summary {
        self.0.tallies.take(&self.0.layout)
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
}

#[cfg(any(feature = "hsperf", feature = "metrics"))]
impl Recorder {
    pub(crate) fn layout(&self) -> &Arc<Layout> {
        &self.0.layout
    }

    /// Records that the queue has turned away so far, those since its newest record included.
    pub(crate) fn records_lost(&self) -> u64 {
        self.0.queue.lost()
    }

    pub(crate) fn cycles_abandoned(&self) -> u64 {
        self.0.abandoned.get()
    }

    /// Time since the recorder was built; `None` if the clock ran backward.
    #[cfg(feature = "hsperf")]
    pub(crate) fn uptime(&self) -> Option<std::time::Duration> {
        let Shared { layout, instruments, .. } = &*self.0;
        let ticks = crate::clock::forward(layout.origin, instruments.ticker.now())?;
        Some(layout.rate.to_duration(ticks))
    }
}

impl Shared {
    /// None, for a collector that has never asked for a slot.
    fn used_slots(&self) -> &[CachePadded<slot::SlotState>] {
        if self.slots_used.load(Relaxed) { &self.slots } else { &[] }
    }

    /// A builder can go on declaring after it has built, so the owner alone is not enough.
    fn check_handle(&self, owner: Owner, was_built: bool) -> Result<(), RecordError> {
        if owner == self.owner && was_built { Ok(()) } else { Err(RecordError::ForeignHandle) }
    }

    fn check_phase(&self, Phase { owner, index }: Phase) -> Result<(), RecordError> {
        self.check_handle(
            owner,
            !self.has_implicit_phase && index < self.layout.phases.nodes().len(),
        )
    }

    #[cold]
    fn no_such_worker(&self, index: usize) -> RecordError {
        RecordError::NoSuchWorker { index, workers: self.layout.workers }
    }

    fn out_of_order(&self, phase: usize, reason: &'static str) -> RecordError {
        RecordError::OutOfOrder { phase: Arc::clone(&self.layout.phases[phase].path), reason }
    }

    fn set_twice(&self, phase: usize) -> RecordError {
        RecordError::SetTwice { phase: Arc::clone(&self.layout.phases[phase].path) }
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
