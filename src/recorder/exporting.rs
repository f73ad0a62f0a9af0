//! What the exporting thread needs of a recorder, besides its records.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::Recorder;
use super::publish::{CycleTrace, LostRecords, PauseTotals, QueuedCycle};
#[cfg(feature = "setup")]
use super::publish::{LivePeriod, OpenCycle};

/// In place of a size that was not given.
const NO_BYTES: u64 = u64::MAX;

type Hook = Box<dyn Fn() + Send + Sync + UnwindSafe + RefUnwindSafe>;

pub(super) struct ExportState {
    /// One for each cycle that can be open.
    pub(super) traces: Box<[CycleTrace]>,
    /// One for each kind of cycle.
    pub(super) lost: Box<[LostRecords]>,
    /// Bytes allocated after the last cycle, and the heap's capacity.
    final_heap: [AtomicU64; 2],
    hook: OnceLock<Hook>,
    is_hook_due: AtomicBool,
}

impl ExportState {
    pub(super) fn new(open_cycles: usize, kinds: usize) -> Self {
        Self {
            traces: (0..open_cycles).map(|_: usize| CycleTrace::default()).collect(),
            lost: (0..kinds).map(|_: usize| LostRecords::default()).collect(),
            final_heap: [NO_BYTES; 2].map(AtomicU64::new),
            hook: OnceLock::new(),
            is_hook_due: AtomicBool::new(false),
        }
    }

    pub(super) fn before_cycle(&self) {
        if self.is_hook_due.load(Relaxed)
            && self.is_hook_due.swap(false, Relaxed)
            && let Some(hook) = self.hook.get()
        {
            hook();
        }
    }
}

impl Recorder {
    /// Says, as the program ends, how many bytes it has `allocated` since its last cycle began, and
    /// the heap's `capacity` in bytes.
    ///
    /// They go into the stored run. Without them, a run with a large heap and few cycles seems to
    /// have allocated less than it did.
    pub fn set_final_heap(&self, allocated: u64, capacity: u64) {
        let [own_allocated, own_capacity]: &[AtomicU64; 2] = &self.0.export.final_heap;
        own_allocated.store(allocated, Relaxed);
        own_capacity.store(capacity, Relaxed);
    }

    pub(crate) fn final_heap(&self) -> [Option<u64>; 2] {
        let given =
            |bytes: &AtomicU64| Some(bytes.load(Relaxed)).filter(|&it: &u64| it != NO_BYTES);
        self.0.export.final_heap.each_ref().map(given)
    }

    /// Gives the recorder what a forked child is to do just before its first cycle.
    pub(crate) fn on_first_cycle_after_fork(&self, hook: Hook) {
        let _ = self.0.export.hook.set(hook);
    }

    /// For a child that has just been forked. It only stores to atomics.
    pub(crate) fn note_fork(&self) {
        self.0.queue.clear_after_fork();
        self.take_lost().for_each(drop);
        self.0.export.is_hook_due.store(true, Relaxed);
    }

    /// Like [`take_queued`](Self::take_queued), but it leaves brief cycles as they are.
    pub(crate) fn take_cycles(&self) -> impl Iterator<Item = QueuedCycle> {
        std::iter::from_fn(|| self.0.queue.pop()).take(self.0.queue.len())
    }

    pub(crate) fn cycles_begun(&self) -> u64 {
        self.0.cycles.begun()
    }

    pub(crate) fn cycles_finished(&self) -> u64 {
        self.0.queue.offered()
    }

    /// The totals of the records turned away since the last call, with the index of their kind.
    pub(crate) fn take_lost(&self) -> impl Iterator<Item = (usize, PauseTotals)> {
        let kinds = self.0.export.lost.iter().enumerate();
        kinds.filter_map(|(kind, lost): (usize, &LostRecords)| Some((kind, lost.take()?)))
    }
}

#[cfg(feature = "setup")]
impl Recorder {
    /// The CPUs that the process may use, and its quota in CPUs.
    pub(crate) fn allowance(&self) -> (Option<usize>, Option<f64>) {
        self.0.clocks.limits.as_ref().map_or((None, None), |limits| (limits.cpus(), limits.quota()))
    }

    pub(crate) fn open_cycles(&self) -> impl Iterator<Item = OpenCycle> {
        let now: crate::Stamp = self.0.clocks.ticker.now();
        self.0.export.traces.iter().filter_map(move |trace: &CycleTrace| trace.read(now))
    }

    /// For each window of utilisation, in nanoseconds, the most time paused in it since the start.
    pub(crate) fn most_paused(&self) -> Vec<(u64, u64)> {
        let (layout, now) = (&self.0.layout, self.0.clocks.ticker.now());
        self.0
            .period
            .iter()
            .flat_map(|period: &LivePeriod| period.most_paused_ever(layout, now))
            .collect()
    }
}
