//! The handle of a GC thread in a parallel phase.

use std::marker::PhantomData;
use std::{fmt, thread};

use static_assertions::assert_not_impl_any;

use super::burst::Burst;
use super::error::RecordError;
use super::shared::Shared;
use super::thread::{Flag, PanicGuard, PartTimer, WorkerState};
use crate::clock::Tsc;
use crate::cpu::{CpuGroup, WorkerLoan};
use crate::mark::{MarkStats, gate};
use crate::phase::{Mode, Part};
use crate::record::{Activity, Counter, Figure, mark_stats};
use crate::tick::Stamp;

/// One GC thread's handle, from [joining](crate::Recorder::join) a parallel phase until it is
/// dropped. Drop it before telling the phase's owner that the thread is done.
///
/// Wrap the thread's work in [`scan`](Self::scan), and its waits in
/// [`wait_for_work`](Self::wait_for_work) and [`sync`](Self::sync). Meanwhile its CPU time goes to
/// `gc_parallel_workers`, or in a concurrent phase to `gc_conc_mark`.
///
/// ```
/// # let recorder = mark_stats::Recorder::new(1)?;
/// # let cycle = recorder.begin_cycle()?;
/// # let mut queue = vec![16, 24];
/// # let steal = |_: &mut Vec<u64>| false;
/// let mut worker = recorder.join(0)?;
/// loop {
///     worker.scan(|burst| {
///         while let Some(size) = queue.pop() {
///             burst.add_scanned(1, size);
///         }
///     });
///     if !worker.wait_for_work(|| steal(&mut queue)) {
///         break;
///     }
/// }
/// drop(worker);
/// # assert_eq!(cycle.finish()?.work().bytes_scanned(), Some(40));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "the worker leaves its phase when this is dropped"]
pub struct Worker<'a> {
    shared: &'a Shared,
    state: &'a WorkerState,
    /// The recorder's clock, if a burst can read it directly.
    tsc: Option<Tsc>,
    index: usize,
    phase: usize,
    joined: Stamp,
    cpu_at_join: Option<u64>,
    loan: Option<WorkerLoan>,
    /// A collection may run in a destructor while an unrelated panic unwinds.
    joined_in_panic: bool,
    on_this_thread: PhantomData<*const ()>,
}

// Its CPU clock is that of the thread that joined.
assert_not_impl_any!(Worker<'_>: Send, Sync);

impl<'a> Worker<'a> {
    pub(super) fn join(
        shared: &'a Shared,
        index: usize,
        phase: Option<usize>,
    ) -> Result<Self, RecordError> {
        if index >= shared.layout.workers {
            return Err(shared.no_such_worker(index));
        }
        let (run, state) =
            shared.cycles.newest_run_of(index, phase).ok_or(RecordError::NoOpenPhase)?;
        let Some(is_first_join) = state.join.enter(run) else {
            let is_open = state.join.open_run() == Some(run);
            return Err(if is_open {
                RecordError::WorkerInUse { index }
            } else {
                RecordError::NoOpenPhase
            });
        };
        // Before the system call, which would otherwise pass for a late start in a brief phase.
        let joined = shared.clocks.ticker.now();
        if is_first_join {
            state.clear();
            state.first_joined.set(joined.raw());
        }

        let group = match shared.layout.phases[run.phase()].decl.mode {
            Mode::Pause => CpuGroup::GC_PARALLEL_WORKERS,
            Mode::Concurrent => CpuGroup::GC_CONC_MARK,
        };
        let cpu_at_join = shared.clocks.cpu.thread_time();
        // A lack of room for statistics must not keep a thread from collecting.
        let loan = shared.clocks.cpu.begin_worker(index, group, cpu_at_join);
        state.stats.blocked_time.restart(shared.clocks.ticker.now(), cpu_at_join);
        let joined_in_panic = thread::panicking();
        Ok(Self {
            shared,
            state,
            tsc: shared.clocks.ticker.tsc(),
            index,
            phase: run.phase(),
            joined,
            cpu_at_join,
            loan,
            on_this_thread: PhantomData,
            joined_in_panic,
        })
    }

    /// The index that it joined with.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Runs and times one burst of scanning, which counts into the [`Burst`].
    ///
    /// A burst costs two reads of the tick counter, so make it last until the thread's own work
    /// runs out, and not just for one object.
    #[inline]
    pub fn scan<R>(&mut self, scan: impl FnOnce(&mut Burst<'_>) -> R) -> R {
        match self.tsc {
            Some(tsc) => self.time_burst(|| tsc.now(), scan),
            None => self.scan_on_any_clock(scan),
        }
    }

    /// Kept apart, so that the usual path saves no registers for calls to a clock.
    #[inline(never)]
    fn scan_on_any_clock<R>(&self, scan: impl FnOnce(&mut Burst<'_>) -> R) -> R {
        self.time_burst(|| self.shared.clocks.ticker.now(), scan)
    }

    #[inline(always)]
    fn time_burst<R>(&self, now: impl Fn() -> Stamp, scan: impl FnOnce(&mut Burst<'_>) -> R) -> R {
        let stats = &self.state.stats;
        let start = now();
        let result = Burst::run(stats, scan);
        stats.add_burst(start, now());
        result
    }

    /// Runs and times a wait for work: stealing, or agreeing that none is left.
    ///
    /// Without `parallel-stats` it only runs it.
    #[inline]
    pub fn wait_for_work<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.stall(Activity::OutOfWork, wait)
    }

    /// Runs and times a wait at a sync point, such as a barrier.
    ///
    /// Without `parallel-stats` it only runs it.
    #[inline]
    pub fn sync<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.stall(Activity::Barrier, wait)
    }

    #[inline]
    fn stall<R>(&mut self, activity: Activity, wait: impl FnOnce() -> R) -> R {
        if !gate::ENABLED {
            return wait();
        }
        let (clocks, stats) = (&self.shared.clocks, &self.state.stats);
        let start = clocks.ticker.now();
        stats.begin_wait(clocks, start);
        let result = PanicGuard::around(stats, wait);
        stats.end_wait(clocks, activity, |_| start, true);
        result
    }

    /// Adds to a declared counter, outside a burst.
    #[inline]
    pub fn add(&mut self, counter: Counter, amount: u64) {
        self.state.stats.add(counter.figure(), amount);
    }

    /// This worker's counts and times so far, in this run of the phase.
    pub fn stats(&self) -> MarkStats {
        mark_stats(|figure| self.state.stats.get(figure))
    }

    /// Begins this worker's time in a [part](crate::RecorderBuilder::part) of its phase. The part
    /// ends at [`end`](Self::end), or when the worker leaves.
    ///
    /// # Errors
    /// If it is not a part of this phase, is open, or already has this worker's time, which stays.
    pub fn begin(&mut self, part: Part) -> Result<(), RecordError> {
        if self.timer(part)?.time().is_some() {
            return Err(self.shared.set_twice(part.0.index));
        }
        self.repeat(part)
    }

    /// Like [`begin`](Self::begin), for a part that the worker may do many times. The times add up.
    ///
    /// # Errors
    /// If it is not a part of this phase, or is open.
    pub fn repeat(&mut self, part: Part) -> Result<(), RecordError> {
        let timer = self.timer(part)?;
        if timer.is_running() {
            return Err(self.shared.out_of_order(part.0.index, "is already open"));
        }
        timer.start(self.shared.clocks.ticker.now());
        Ok(())
    }

    /// Ends this worker's time in a part.
    ///
    /// # Errors
    /// If the part is not open.
    pub fn end(&mut self, part: Part) -> Result<(), RecordError> {
        let timer = self.timer(part)?;
        if !timer.is_running() {
            return Err(self.shared.out_of_order(part.0.index, "is not open"));
        }
        timer.stop(self.shared.clocks.ticker.now());
        Ok(())
    }

    fn timer(&self, part: Part) -> Result<&'a PartTimer, RecordError> {
        self.shared.check_phase(part.0)?;
        let position = self.shared.layout.phases[self.phase].parts.binary_search(&part.0.index);
        let stranger = |_| {
            self.shared
                .out_of_order(part.0.index, "is not a part of the phase that the worker joined")
        };
        position.map(|position| &self.state.parts[position]).map_err(stranger)
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let (clocks, WorkerState { join, stats, last_left, billed, parts, .. }) =
            (&self.shared.clocks, self.state);
        let now = clocks.ticker.now();
        parts.iter().filter(|timer| timer.is_running()).for_each(|timer| timer.stop(now));

        let cpu_now = clocks.cpu.thread_time();
        stats.sample_waits(clocks, now, cpu_now);
        match cpu_now.zip(self.cpu_at_join) {
            Some((now, at_join)) => stats.add(Figure::CPU_NANOS, now.saturating_sub(at_join)),
            None => stats.raise(Flag::CpuUnread),
        }
        match self.loan.and_then(|loan| clocks.cpu.end_worker(loan, cpu_now)) {
            Some(nanos) => billed.add(nanos),
            None => stats.raise(Flag::CpuUnbilled),
        }
        if thread::panicking() && !self.joined_in_panic {
            stats.raise(Flag::Panicked);
        }

        // After the system call, which would otherwise pass for being done early.
        let left = clocks.ticker.now();
        last_left.set(left.raw());
        stats.add(Figure::PRESENT_TICKS, left.since(self.joined).raw());
        join.leave();
    }
}

impl fmt::Debug for Worker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phase = &self.shared.layout.phases[self.phase].path;
        f.debug_struct("Worker")
            .field("index", &self.index)
            .field("phase", phase)
            .finish_non_exhaustive()
    }
}
