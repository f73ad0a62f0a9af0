//! CPU clocks for tests.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use super::source::{CpuSource, ProcessTime, ThreadToken};

/// CPU clocks that move only when told to, for tests. Clones share the clocks.
///
/// Each thread has its own, which starts at 0. Unlike the system's, these lock and allocate.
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

#[derive(Debug, Default)]
struct Readings {
    /// Nanoseconds, or `None` once the clock has failed. A token is a position here.
    threads: Vec<(ThreadId, Option<u64>)>,
    process: ProcessTime,
}

impl Readings {
    fn position_of_caller(&mut self) -> usize {
        let caller = thread::current().id();
        self.threads.iter().rposition(|(thread, _)| *thread == caller).unwrap_or_else(|| {
            self.threads.push((caller, Some(0)));
            self.threads.len() - 1
        })
    }

    fn of_caller(&mut self) -> &mut Option<u64> {
        let position = self.position_of_caller();
        &mut self.threads[position].1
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

    /// Bills `time` to the calling thread. The process's clock stays where it is.
    pub fn advance_thread(&self, time: Duration) {
        if let Some(nanos) = self.readings().of_caller() {
            advance(nanos, time);
        }
    }

    /// Bills time to the process.
    pub fn advance_process(&self, user: Duration, system: Duration) {
        let process = &mut self.readings().process;
        advance(&mut process.user, user);
        advance(&mut process.system, system);
    }

    /// Makes every later read of the calling thread's clock fail.
    pub fn fail_thread(&self) {
        *self.readings().of_caller() = None;
    }

    fn readings(&self) -> MutexGuard<'_, Readings> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CpuSource for ManualCpuClock {
    fn current_thread(&self) -> Option<u64> {
        *self.readings().of_caller()
    }

    fn open(&self) -> Option<ThreadToken> {
        Some(ThreadToken(self.readings().position_of_caller() as u64))
    }

    fn thread(&self, token: ThreadToken) -> Option<u64> {
        self.readings().threads.get(token.0 as usize)?.1
    }

    fn process(&self) -> Option<ProcessTime> {
        Some(self.readings().process)
    }
}
