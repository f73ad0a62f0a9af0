//! The counters as users see them.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use static_assertions::{assert_impl_all, assert_not_impl_any};

use super::ProcessTime;
use super::account::{Account, WORKER_ACCOUNTS};
use super::attached::{AttachedThreads, AttachedTime};
use super::group::{CpuGroup, GroupSpec, MAX_GROUPS};
use super::manual::ManualCpuClock;
use super::os::SystemClocks;
use super::registration::{self, Registration, prepare_thread};
use super::scheduler::{CpuLimits, Queued};
use super::snapshot::{CpuSnapshot, GroupTimes};
use super::source::{CpuSource, NoCpuClocks, QueueReader};
use super::thread_entry::ThreadEntry;
use super::thread_table::{CpuError, EntryId, Refreshed, ThreadTable};
use crate::declare::{BuildError, check_memory, check_range};
use crate::fork;

/// More than any collector has at once, in 200 KiB.
const DEFAULT_THREADS: usize = 1024;
const MAX_THREADS: usize = 65_536;
/// A reading can be a step out, which over this many is a tenth at worst.
const LEAST_STEPS: u64 = 10;

/// CPU time for each group of threads. Clones share the counters.
///
/// A thread [joins](Self::join) a group once, or [lends](Self::lend) it a stretch of its time.
/// Any thread can then take a [snapshot](Self::snapshot), which reads the threads' clocks itself
/// and so is always current. A thread that ends, even by a panic, leaves its time in the group.
///
/// A thread's time goes to one group at a time: that of its innermost loan, or else the one that it
/// joined.
///
/// The counters need no [`Recorder`](crate::Recorder). On systems other than Linux, Android, macOS
/// and Windows, every time is `None`.
///
/// ```
/// use mark_stats::{CpuCounters, CpuGroup};
///
/// let counters = CpuCounters::new();
/// let before = counters.snapshot();
///
/// counters.join(CpuGroup::GC_CONC_MARK)?; // once, on the marking thread
/// // ... mark ...
///
/// let used = counters.snapshot().since(&before);
/// println!("GC used {:?}, a share of {:?}", used.gc_total(), used.gc_share());
/// # Ok::<(), mark_stats::CpuError>(())
/// ```
#[derive(Clone, Debug)]
pub struct CpuCounters {
    pub(super) table: Arc<ThreadTable>,
}

assert_impl_all!(CpuCounters: Send, Sync);

impl CpuCounters {
    /// Counters on the system's clocks, with HotSpot's groups and room for 1024 threads at once.
    pub fn new() -> Self {
        Self::for_threads(DEFAULT_THREADS)
    }

    /// Counters that read no clock: every time is `None`, and no system call is made.
    pub fn unmeasured() -> Self {
        Self::with(Arc::new(NoCpuClocks), GroupSpec::hotspot().into(), DEFAULT_THREADS)
    }

    /// Starts on counters with more groups, another size or a manual clock.
    pub fn builder() -> CpuCountersBuilder {
        CpuCountersBuilder::default()
    }

    pub(crate) fn for_threads(threads: usize) -> Self {
        Self::with(Arc::<SystemClocks>::default(), GroupSpec::hotspot().into(), threads)
    }

    /// Counters with no room, for a recorder that is off. They know the groups of `others`.
    pub(crate) fn off(others: Option<&Self>) -> Self {
        let groups: Arc<[GroupSpec]> = others.map_or_else(
            || GroupSpec::hotspot().into(),
            |it: &CpuCounters| Arc::clone(&it.table.groups),
        );
        Self { table: Arc::new(ThreadTable::new(Arc::new(NoCpuClocks), groups, 0)) }
    }

    /// About how much memory counters for so many threads and groups take.
    pub(crate) fn bytes(threads: usize, groups: usize) -> u64 {
        let entry: usize =
            size_of::<ThreadEntry>() + (WORKER_ACCOUNTS + groups) * size_of::<Account>();
        threads as u64 * entry as u64
    }

    pub(super) fn with(
        source: Arc<dyn CpuSource>,
        groups: Arc<[GroupSpec]>,
        threads: usize,
    ) -> Self {
        fork::watch();
        prepare_thread();
        Self { table: Arc::new(ThreadTable::new(source, groups, threads)) }
    }

    /// Arranges the calling thread's clean-up now, and bills nothing.
    ///
    /// The C library allocates for that, once for each thread. Otherwise it happens when the thread
    /// first joins or lends, which may be in a pause.
    pub fn prepare_thread(&self) {
        prepare_thread();
    }

    /// Bills the calling thread's time to `group`, from now until it leaves, joins another or ends.
    ///
    /// # Errors
    /// If the group is unknown or there is no room for the thread; see [`CpuError`].
    pub fn join(&self, group: CpuGroup) -> Result<(), CpuError> {
        let account: usize = self.account_of(group)?;
        self.update(|thread: &mut Registration| thread.join(account)).map(drop)
    }

    /// Takes the calling thread out of the group that it joined, if any. Its time so far stays.
    pub fn leave(&self) {
        if registration::has_entry(&self.table) {
            // Only taking an entry can fail.
            let _ = self.update(|thread: &mut Registration| thread.leave(&self.table));
        }
    }

    /// Bills the calling thread's time to `group`, and to no other, until the loan is dropped.
    ///
    /// This is for a thread that does GC work only now and then, such as a mutator that helps to
    /// mark. Loans may nest. Each costs two reads of the thread's CPU clock.
    ///
    /// # Errors
    /// If the group is unknown or there is no room for the thread; see [`CpuError`].
    pub fn lend(&self, group: CpuGroup) -> Result<CpuLoan<'_>, CpuError> {
        let account: usize = self.account_of(group)?;
        let interrupted: Option<usize> =
            self.update(|thread: &mut Registration| thread.begin_loan(account))?.flatten();
        Ok(CpuLoan { counters: self, account, interrupted, on_this_thread: PhantomData })
    }

    /// Every group's time so far, and the process's. No group ever goes down.
    ///
    /// It takes no lock and doesn't allocate. It makes one system call for each thread that is in
    /// a group, and one for the process. Taken just as a thread changes groups, it can credit the old
    /// one with that instant, which that group's next growth absorbs.
    pub fn snapshot(&self) -> CpuSnapshot {
        self.sample(self.refresh()).snapshot
    }

    /// Reads each thread's clock, once.
    pub(crate) fn refresh(&self) -> Refreshed {
        self.table.refresh()
    }

    /// Threads come first because on Linux that brings their time up to date in the process's sum.
    pub(crate) fn sample(&self, refreshed: Refreshed) -> CpuSample {
        let (times, outside_workers): (GroupTimes, [u64; MAX_GROUPS]) = self.table.sums(refreshed);
        let process: Option<ProcessTime> = self.table.source.process();
        CpuSample {
            snapshot: CpuSnapshot { times, process, ..self.blank_snapshot() },
            outside_workers,
        }
    }

    /// A snapshot in which nothing is measured.
    pub(crate) fn blank_snapshot(&self) -> CpuSnapshot {
        CpuSnapshot {
            groups: Arc::clone(&self.table.groups),
            times: GroupTimes::default(),
            process: None,
        }
    }

    /// Joins `group`, and makes the calling thread's time that of `slot` too.
    pub(crate) fn attach(
        &self,
        slot: &Arc<AttachedThreads>,
        group: CpuGroup,
    ) -> Result<(), CpuError> {
        let account: usize = self.account_of(group)?;
        self.update(|thread: &mut Registration| {
            thread.attach(&self.table, slot).map(|()| thread.join(account))
        })?
        .unwrap_or(Ok(()))
    }

    pub(crate) fn time_of(
        &self,
        slot: &AttachedThreads,
        refreshed: Option<Refreshed>,
    ) -> AttachedTime {
        slot.time(&self.table, refreshed)
    }

    /// Joins the thread with this id to `group`, and makes its time that of `slot` too.
    pub(crate) fn attach_other(
        &self,
        slot: &AttachedThreads,
        thread: u32,
        group: CpuGroup,
    ) -> Result<(), CpuError> {
        if self.is_off() {
            Ok(())
        } else {
            slot.add_outside(&self.table, thread, self.account_of(group)?)
        }
    }

    /// Stops billing the thread that was attached in that way, if any.
    pub(crate) fn detach_other(&self, slot: &AttachedThreads) {
        slot.replace_outside(&self.table, 0);
    }

    /// Whether the thread that had this entry still has it.
    pub(crate) fn is_held(&self, entry: EntryId) -> bool {
        self.table.is_held(entry)
    }

    /// The most threads that a snapshot may have to read.
    pub(crate) fn threads(&self) -> usize {
        self.table.threads()
    }

    /// Whether a reading takes a system call.
    pub(crate) fn is_costly(&self) -> bool {
        self.table.source.is_costly()
    }

    /// Times that a thread has found no room.
    pub(crate) fn refusals(&self) -> u64 {
        self.table.refusals()
    }

    pub(crate) fn queued(&self, reader: &mut QueueReader) -> Option<Queued> {
        self.table.source.queued(reader)
    }

    pub(crate) fn limits(&self) -> Box<dyn CpuLimits> {
        self.table.source.limits()
    }

    /// Whether the clocks are fine enough to tell what one wait cost.
    pub(crate) fn resolves_waits(&self) -> bool {
        self.table.source.step() == 0
    }

    /// Whether they are fine enough to measure a stretch that took this long.
    pub(crate) fn resolves(&self, length: impl FnOnce() -> Option<Duration>) -> bool {
        let least: Duration =
            Duration::from_nanos(self.table.source.step().saturating_mul(LEAST_STEPS));
        least.is_zero() || length().is_some_and(|length: Duration| length >= least)
    }

    fn is_off(&self) -> bool {
        self.table.entries.is_empty()
    }

    /// Counters that are off take every thread, and change nothing.
    fn update<R>(
        &self,
        change: impl FnOnce(&mut Registration) -> R,
    ) -> Result<Option<R>, CpuError> {
        if self.is_off() {
            return Ok(None);
        }
        let now: Option<u64> = self.table.source.current_thread();
        registration::update(&self.table, 0, |_: &Registration| now, change).map(Some)
    }

    fn account_of(&self, group: CpuGroup) -> Result<usize, CpuError> {
        Ok(WORKER_ACCOUNTS + group.among(&self.table.groups).ok_or(CpuError::UnknownGroup)?)
    }
}

/// What a cycle reads at each of its ends.
pub(crate) struct CpuSample {
    pub(crate) snapshot: CpuSnapshot,
    /// Each group's nanoseconds that were not spent as a `Worker`.
    pub(crate) outside_workers: [u64; MAX_GROUPS],
}

impl Default for CpuCounters {
    fn default() -> Self {
        Self::new()
    }
}

/// A stretch of one thread's time, billed to a group until this is dropped.
#[derive(Debug)]
#[must_use = "the loan ends when this is dropped"]
pub struct CpuLoan<'a> {
    counters: &'a CpuCounters,
    account: usize,
    interrupted: Option<usize>,
    on_this_thread: PhantomData<*const ()>,
}

assert_not_impl_any!(CpuLoan<'_>: Send);

impl Drop for CpuLoan<'_> {
    fn drop(&mut self) {
        // An error means that the thread is ending, which has ended the loan.
        let _ = self
            .counters
            .update(|thread: &mut Registration| thread.end_loan(self.account, self.interrupted));
    }
}

/// Declares the groups and size of [`CpuCounters`].
///
/// There can be 16 groups, HotSpot's six among them, with names of 1 to 64 bytes, and up to 65,536
/// threads at once.
///
/// ```
/// use mark_stats::CpuCounters;
///
/// let mut builder = CpuCounters::builder();
/// let sweepers = builder.gc_group("gc_sweep");
/// let counters = builder.build()?;
/// counters.join(sweepers)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct CpuCountersBuilder {
    source: Arc<dyn CpuSource>,
    groups: Vec<GroupSpec>,
    max_threads: usize,
}

impl Default for CpuCountersBuilder {
    fn default() -> Self {
        Self {
            source: Arc::<SystemClocks>::default(),
            groups: GroupSpec::hotspot(),
            max_threads: DEFAULT_THREADS,
        }
    }
}

impl CpuCountersBuilder {
    /// Declares a group that is part of the GC total.
    #[must_use]
    pub fn gc_group(&mut self, name: impl Into<String>) -> CpuGroup {
        self.declare(GroupSpec { name: name.into(), is_gc: true })
    }

    /// Declares a group that is not part of the GC total.
    #[must_use]
    pub fn other_group(&mut self, name: impl Into<String>) -> CpuGroup {
        self.declare(GroupSpec { name: name.into(), is_gc: false })
    }

    /// How many threads can be in groups at once; 1024 by default. A thread that ends makes room.
    ///
    /// So does one that leaves its last group, unless a snapshot is reading its clock just then. It
    /// keeps its place until it next leaves or ends, so allow for every thread that lends.
    pub fn max_threads(&mut self, threads: usize) -> &mut Self {
        self.max_threads = threads;
        self
    }

    /// Reads `clock` in place of the system's CPU clocks.
    pub fn manual_clock(&mut self, clock: ManualCpuClock) -> &mut Self {
        self.source = Arc::new(clock);
        self
    }

    /// Makes the counters, with all the memory that they will ever use.
    ///
    /// # Errors
    /// If a limit is passed, a name is empty or taken, or the memory can't be had.
    pub fn build(&self) -> Result<CpuCounters, BuildError> {
        GroupSpec::check_all(&self.groups)?;
        check_range("threads", self.max_threads, 1..=MAX_THREADS)?;
        check_memory(CpuCounters::bytes(self.max_threads, self.groups.len()))?;
        let groups: Arc<[GroupSpec]> = self.groups.as_slice().into();
        Ok(CpuCounters::with(Arc::clone(&self.source), groups, self.max_threads))
    }

    fn declare(&mut self, spec: GroupSpec) -> CpuGroup {
        let group: CpuGroup = CpuGroup::declared(self.groups.len(), &spec);
        self.groups.push(spec);
        group
    }
}
