//! CPU clocks for tests.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use super::scheduler::{CpuLimits, QueueReader, Queued, Usage};
use super::source::{CpuSource, ProcessTime, ThreadToken};
use crate::declare::Owner;

/// CPU clocks that move only when told to, for tests. Clones share the clocks.
///
/// Each thread has its own, which starts at 0. Unlike the system's, these lock and allocate, so a
/// test that forks or stops threads while they record needs the system's.
///
/// ```
/// use std::time::Duration;
/// use mark_stats::{CpuCounters, CpuGroup, ManualCpuClock};
///
/// let clock = ManualCpuClock::new();
/// let counters = CpuCounters::builder().manual_clock(clock.clone()).build()?;
///
/// counters.join(CpuGroup::GC_SERVICE)?;
/// clock.advance_thread(Duration::from_millis(3));
/// assert_eq!(counters.snapshot().gc_total(), Some(Duration::from_millis(3)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct ManualCpuClock(Arc<Mutex<Readings>>);

#[derive(Debug)]
struct Readings {
    identity: Owner,
    /// A token is a position here.
    threads: Vec<(ThreadId, ThreadReadings)>,
    process: ProcessTime,
    /// Nanoseconds.
    step: u64,
    /// `None` if there is no scheduler to ask.
    cpus: Option<usize>,
    throttling: u64,
}

#[derive(Debug, Default)]
struct ThreadReadings {
    nanos: u64,
    has_failed: bool,
    queued_nanos: u64,
    usage: Usage,
}

impl Default for Readings {
    fn default() -> Self {
        let (identity, process) = (Owner::unique(), ProcessTime::default());
        Self { identity, threads: Vec::new(), process, step: 0, cpus: None, throttling: 0 }
    }
}

impl Readings {
    fn caller(&mut self) -> ThreadToken {
        let caller = thread::current().id();
        let known = self.threads.iter().rposition(|(thread, _)| *thread == caller);
        ThreadToken(known.unwrap_or_else(|| {
            self.threads.push((caller, ThreadReadings::default()));
            self.threads.len() - 1
        }) as u64)
    }

    fn of_caller(&mut self) -> &mut ThreadReadings {
        let ThreadToken(position) = self.caller();
        &mut self.threads[position as usize].1
    }

    fn of(&self, thread: ThreadToken) -> Option<&ThreadReadings> {
        self.threads.get(thread.0 as usize).map(|(_, readings)| readings)
    }

    fn clock(&self, thread: ThreadToken) -> Option<u64> {
        let nanos = self.of(thread).filter(|thread| !thread.has_failed)?.nanos;
        Some(nanos - nanos.checked_rem(self.step).unwrap_or(0))
    }
}

fn advance(nanos: &mut u64, time: Duration) {
    *nanos = nanos.saturating_add(time.as_nanos().try_into().unwrap_or(u64::MAX));
}

impl ManualCpuClock {
    /// Clocks that all stand at 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Like [`new`](Self::new), with a scheduler that gives evidence too, and lets the process use
    /// `cpus` CPUs.
    pub fn with_scheduler(cpus: usize) -> Self {
        let clock = Self::new();
        clock.set_cpus(cpus);
        clock
    }

    /// Bills `time` to the calling thread. The process's clock stays where it is.
    pub fn advance_thread(&self, time: Duration) {
        advance(&mut self.readings().of_caller().nanos, time);
    }

    /// Bills time to the process.
    pub fn advance_process(&self, user: Duration, system: Duration) {
        let process = &mut self.readings().process;
        advance(&mut process.user, user);
        advance(&mut process.system, system);
    }

    /// Makes every later read of the calling thread's clock fail.
    pub fn fail_thread(&self) {
        self.readings().of_caller().has_failed = true;
    }

    /// Makes the threads' clocks move only in whole steps, as on Windows or under gVisor.
    pub fn set_step(&self, step: Duration) {
        self.readings().step = step.as_nanos().try_into().unwrap_or(u64::MAX);
    }

    /// Lets the process use `cpus` CPUs, and makes the scheduler give evidence.
    pub fn set_cpus(&self, cpus: usize) {
        self.readings().cpus = Some(cpus);
    }

    /// Says that the calling thread was ready for `time`, and had no CPU.
    pub fn queue_thread(&self, time: Duration) {
        advance(&mut self.readings().of_caller().queued_nanos, time);
    }

    /// Counts times that the calling thread gave up its CPU, and times that it was taken away.
    pub fn switch_thread(&self, voluntary: u64, involuntary: u64) {
        let mut readings = self.readings();
        let usage = &mut readings.of_caller().usage;
        usage.voluntary_switches = usage.voluntary_switches.saturating_add(voluntary);
        usage.involuntary_switches = usage.involuntary_switches.saturating_add(involuntary);
    }

    /// Counts the calling thread's page faults: those served from memory, and those from disk.
    pub fn fault_thread(&self, minor: u64, major: u64) {
        let mut readings = self.readings();
        let usage = &mut readings.of_caller().usage;
        usage.minor_faults = usage.minor_faults.saturating_add(minor);
        usage.major_faults = usage.major_faults.saturating_add(major);
    }

    /// Says that a quota has just held the process back.
    pub fn throttle(&self) {
        self.readings().throttling += 1;
    }

    fn readings(&self) -> MutexGuard<'_, Readings> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CpuSource for ManualCpuClock {
    fn current_thread(&self) -> Option<u64> {
        self.thread(self.open()?)
    }

    fn open(&self) -> Option<ThreadToken> {
        Some(self.readings().caller())
    }

    fn thread(&self, token: ThreadToken) -> Option<u64> {
        self.readings().clock(token)
    }

    fn process(&self) -> Option<ProcessTime> {
        Some(self.readings().process)
    }

    fn step(&self) -> u64 {
        self.readings().step
    }

    fn identity(&self) -> Option<Owner> {
        Some(self.readings().identity)
    }

    fn usage(&self) -> Option<Usage> {
        let mut readings = self.readings();
        readings.cpus.map(|_| readings.of_caller().usage)
    }

    fn own_queue(&self) -> Option<QueueReader> {
        self.open().map(QueueReader::new)
    }

    fn queued(&self, reader: &mut QueueReader) -> Option<Queued> {
        let readings = self.readings();
        let thread = readings.cpus.and(readings.of(reader.thread))?;
        Some(Queued { nanos: thread.queued_nanos, timeslices: thread.usage.switches() })
    }

    fn limits(&self) -> Box<dyn CpuLimits> {
        Box::new(self.clone())
    }
}

impl CpuLimits for ManualCpuClock {
    fn cpus(&self) -> Option<usize> {
        self.readings().cpus
    }

    fn throttling(&self) -> Option<u64> {
        let readings = self.readings();
        readings.cpus.and(Some(readings.throttling))
    }
}
