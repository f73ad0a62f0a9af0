//! The handle of a GC thread in a parallel phase.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use static_assertions::assert_not_impl_any;

use super::burst::Burst;
use super::error::RecordError;
use super::presence::Presence;
use super::thread::{Clocks, PanicGuard, PartTimer, ThreadStats};
use crate::clock::Tsc;
use crate::mark::{MarkStats, gate};
use crate::phase::Part;
use crate::record::{Activity, Counter, Figure, mark_stats};
use crate::tick::Stamp;

/// One GC thread's handle, from [joining](crate::Recorder::worker) a parallel phase until it is
/// dropped. It must leave before the phase ends, so make its last barrier a
/// [`last_sync`](Self::last_sync).
///
/// Wrap the thread's work in [`scan`](Self::scan), and its waits in
/// [`wait_for_work`](Self::wait_for_work) and [`sync`](Self::sync). Meanwhile its CPU time goes to
/// `gc_parallel_workers`, or in a concurrent phase to `gc_conc_mark`.
///
/// ```
/// # let recorder = mark_stats::Recorder::new(1)?;
/// # let cycle = recorder.cycle();
/// # let mut queue = vec![16, 24];
/// # let steal = |_: &mut Vec<u64>| false;
/// # let barrier = std::sync::Barrier::new(1);
/// let mut worker = recorder.worker(0);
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
/// worker.last_sync(|| barrier.wait());
/// # assert_eq!(cycle.finish()?.work().bytes_scanned(), Some(40));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "the worker leaves its phase when this is dropped"]
pub struct Worker<'a> {
    /// All that a burst needs, if it can read the clock directly and interrupts no open span.
    direct: Option<(Tsc, &'a ThreadStats)>,
    /// `None` for a worker that records nothing.
    presence: Option<Presence<'a>>,
    index: usize,
    /// The spans that have begun and not ended, the innermost first.
    open: [Option<Activity>; 2],
    /// Since when the innermost has been so.
    since: Stamp,
    on_this_thread: PhantomData<*const ()>,
}

// Its CPU clock is that of the thread that joined.
assert_not_impl_any!(Worker<'_>: Send, Sync);

impl<'a> Worker<'a> {
    #[inline]
    pub(super) fn new(index: usize, presence: Option<Presence<'a>>) -> Self {
        let direct: Option<(Tsc, &ThreadStats)> = presence.as_ref().and_then(direct);
        Self {
            direct,
            presence,
            index,
            open: [None; 2],
            since: Stamp::default(),
            on_this_thread: PhantomData,
        }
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
        match self.direct {
            Some((tsc, stats)) => {
                stats.begin_burst(tsc.now());
                let result: R = Burst::run(stats, scan);
                stats.end_burst(tsc.now());
                result
            }
            None if self.presence.is_none() => Burst::count(None, scan),
            None => self.scan_on_any_clock(scan),
        }
    }

    /// Kept apart, so that the usual path saves no registers for calls to a clock.
    #[inline(never)]
    fn scan_on_any_clock<R>(&mut self, scan: impl FnOnce(&mut Burst<'_>) -> R) -> R {
        let Some(stats) = self.thread_stats() else { return Burst::count(None, scan) };
        self.begin_span(Activity::Scan);
        let result: R = Burst::run(stats, scan);
        self.end_span(|_| true);
        result
    }

    /// Runs and times a wait for work: stealing, or agreeing that none is left.
    ///
    /// Without `parallel-stats` it only runs it.
    #[doc(alias = "work_stall", alias = "out_of_work")]
    #[inline]
    pub fn wait_for_work<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.wait(Activity::OutOfWork, wait)
    }

    /// Runs and times a wait at a sync point, such as a barrier.
    ///
    /// Without `parallel-stats` it only runs it.
    #[doc(alias = "sync_stall", alias = "barrier")]
    #[inline]
    pub fn sync<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.wait(Activity::Barrier, wait)
    }

    /// Leaves the phase, and then waits at its last barrier.
    ///
    /// Whoever passes that barrier may end the phase at once, which would race with a worker that
    /// had yet to leave. The wait counts in the barrier's share, until the last worker has left.
    #[inline]
    pub fn last_sync<R>(self, wait: impl FnOnce() -> R) -> R {
        if let Some(stats) = self.thread_stats().filter(|_| gate::ENABLED) {
            stats.add(Figure::SYNC_STALLS, 1);
        }
        drop(self);
        wait()
    }

    #[inline]
    fn wait<R>(&mut self, activity: Activity, wait: impl FnOnce() -> R) -> R {
        let stats: Option<&ThreadStats> = self.thread_stats().filter(|_| gate::ENABLED);
        // With no span open, as is usual, there is none to put aside and take up again.
        let alone: Option<(&ThreadStats, &Clocks)> = stats
            .filter(|_| self.open[0].is_none())
            .zip(self.presence.as_ref().map(|it: &Presence<'_>| &it.shared.clocks));
        let start: Option<(&ThreadStats, &Clocks, Stamp)> =
            alone.map(|(stats, clocks): (&ThreadStats, &Clocks)| {
                (stats, clocks, stats.begin_wait(clocks))
            });
        if start.is_none() {
            self.begin_wait(activity);
        }
        let result: R = PanicGuard::around(stats, wait);
        match start {
            Some((stats, clocks, start)) => stats.end_wait(clocks, activity, start),
            None => self.end_wait(),
        }
        result
    }

    /// Begins a burst of scanning, for a loop that can't be put in a closure.
    ///
    /// One burst or wait may lie within another, and each moment counts for the inner one. A third
    /// level, or an end that doesn't match, is counted as [refused](crate::Recorder::calls_refused),
    /// and loses no count.
    ///
    /// ```
    /// # let recorder = mark_stats::Recorder::new(1)?;
    /// # let cycle = recorder.cycle();
    /// let mut worker = recorder.worker(0);
    /// let mut counts = mark_stats::MarkStats::new();
    /// worker.begin_scan();
    /// counts.add_scanned(1, 48); // in your mark loop
    /// worker.end_scan(&counts);
    /// # drop(worker);
    /// # assert_eq!(cycle.finish()?.work().bytes_scanned(), Some(48));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn begin_scan(&mut self) {
        self.begin_span(Activity::Scan);
    }

    /// Ends that burst, and adds the objects, bytes and splits in `counts`. Its times are ignored.
    pub fn end_scan(&mut self, counts: &MarkStats) {
        self.end_span(|activity: Activity| activity == Activity::Scan);
        if let Some(stats) = self.thread_stats() {
            stats.add_counts(counts);
        }
    }

    /// Begins a [wait for work](Self::wait_for_work), which lasts until [`end_wait`](Self::end_wait).
    #[inline]
    pub fn begin_wait_for_work(&mut self) {
        self.begin_wait(Activity::OutOfWork);
    }

    /// Begins a [wait at a sync point](Self::sync), which lasts until [`end_wait`](Self::end_wait).
    #[inline]
    pub fn begin_sync(&mut self) {
        self.begin_wait(Activity::Barrier);
    }

    /// Ends the wait that has begun.
    #[inline]
    pub fn end_wait(&mut self) {
        if gate::ENABLED {
            self.end_span(|activity: Activity| activity != Activity::Scan);
        }
    }

    #[inline]
    fn begin_wait(&mut self, activity: Activity) {
        if gate::ENABLED {
            self.begin_span(activity);
        }
    }

    fn begin_span(&mut self, activity: Activity) {
        let Some(Presence { shared, state, .. }) = self.presence else { return };
        let [inner, outer]: [Option<Activity>; 2] = self.open;
        if outer.is_some() {
            state.stats.refuse();
        }
        let since: Stamp = self.since;
        self.since =
            state.stats.switch(&shared.clocks, inner, |_| since, outer.is_some(), Some(activity));
        (self.open, self.direct) = ([Some(activity), outer.or(inner)], None);
    }

    fn end_span(&mut self, is_expected: fn(Activity) -> bool) {
        let Some(presence @ Presence { shared, state, .. }) = &self.presence else { return };
        let ([inner, outer], since): ([Option<Activity>; 2], Stamp) = (self.open, self.since);
        if !inner.is_some_and(is_expected) {
            return state.stats.refuse();
        }
        self.since = state.stats.switch(&shared.clocks, inner, |_| since, true, outer);
        (self.open, self.direct) = ([outer, None], direct(presence).filter(|_| outer.is_none()));
    }

    /// Adds to a declared counter, outside a burst.
    #[inline]
    pub fn add(&mut self, counter: Counter, amount: u64) {
        if let Some(stats) = self.thread_stats() {
            stats.add_to_counter(stats.issuer, counter, amount);
        }
    }

    /// This worker's counts and times so far, in this run of the phase.
    ///
    /// They are all 0 for a worker that records nothing, so keep a budget that the collector
    /// depends on in a count of your own.
    pub fn stats(&self) -> MarkStats {
        mark_stats(|figure: Figure| {
            self.thread_stats().map_or(0, |stats: &ThreadStats| stats.get(figure))
        })
    }

    /// Begins this worker's time in a [part](crate::RecorderBuilder::part) of its phase. The part
    /// ends at [`end`](Self::end), or when the worker leaves.
    ///
    /// # Errors
    /// If it is not a part of this phase, is open, or already has this worker's time, which stays.
    pub fn begin(&mut self, part: Part) -> Result<(), RecordError> {
        let Some(presence) = &self.presence else { return Ok(()) };
        if timer(presence, part)?.time().is_some() {
            return Err(presence.shared.set_twice(part.0.index));
        }
        self.repeat(part)
    }

    /// Like [`begin`](Self::begin), for a part that the worker may do many times. The times add up.
    ///
    /// # Errors
    /// If it is not a part of this phase, or is open.
    pub fn repeat(&mut self, part: Part) -> Result<(), RecordError> {
        let Some(presence @ Presence { shared, .. }) = &self.presence else { return Ok(()) };
        let timer: &PartTimer = timer(presence, part)?;
        if timer.is_running() {
            return Err(shared.out_of_order(part.0.index, "is already open"));
        }
        timer.start(shared.clocks.ticker.now());
        Ok(())
    }

    /// Ends this worker's time in a part.
    ///
    /// # Errors
    /// If the part is not open.
    pub fn end(&mut self, part: Part) -> Result<(), RecordError> {
        let Some(presence @ Presence { shared, .. }) = &self.presence else { return Ok(()) };
        let timer: &PartTimer = timer(presence, part)?;
        if !timer.is_running() {
            return Err(shared.out_of_order(part.0.index, "is not open"));
        }
        timer.stop(shared.clocks.ticker.now());
        Ok(())
    }

    #[inline]
    fn thread_stats(&self) -> Option<&'a ThreadStats> {
        self.presence.as_ref().map(|presence: &Presence<'_>| &presence.state.stats)
    }
}

#[inline]
fn direct<'a>(presence: &Presence<'a>) -> Option<(Tsc, &'a ThreadStats)> {
    Some((presence.shared.clocks.ticker.tsc()?, &presence.state.stats))
}

fn timer<'a>(presence: &Presence<'a>, part: Part) -> Result<&'a PartTimer, RecordError> {
    let Presence { shared, state, phase, .. } = *presence;
    shared.check_phase(part.0)?;
    match shared.layout.phases[phase].parts.binary_search(&part.0.index) {
        Ok(position) => Ok(&state.parts[position]),
        Err(_) => {
            Err(shared
                .out_of_order(part.0.index, "is not a part of the phase that the worker joined"))
        }
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        while self.open[0].is_some() {
            self.end_span(|_| true);
        }
        if let Some(presence) = &self.presence {
            presence.leave();
        }
    }
}

impl fmt::Debug for Worker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phase: Option<&Arc<str>> =
            self.presence.as_ref().map(|it: &Presence<'_>| &it.shared.layout.phases[it.phase].path);
        f.debug_struct("Worker")
            .field("index", &self.index)
            .field("phase", &phase)
            .finish_non_exhaustive()
    }
}
