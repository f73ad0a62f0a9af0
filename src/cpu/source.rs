//! What the counters need from a system.

use std::fmt::Debug;

/// Names a thread's CPU clock to other threads. Only its [`CpuSource`] knows what it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ThreadToken(pub(crate) u64);

/// CPU time of all the process's threads, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ProcessTime {
    pub(crate) user: u64,
    pub(crate) system: u64,
}

/// A system's CPU clocks. Thread times are user plus system, in nanoseconds.
///
/// The defaults describe a system that has none.
pub(crate) trait CpuSource: Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// The calling thread's time.
    fn current_thread(&self) -> Option<u64> {
        None
    }

    /// A token for the calling thread, to be [closed](Self::close) before the thread ends.
    fn open(&self) -> Option<ThreadToken> {
        None
    }

    /// The time of the thread whose token is open, on the same scale as its own reading.
    fn thread(&self, _token: ThreadToken) -> Option<u64> {
        None
    }

    fn close(&self, _token: ThreadToken) {}

    fn process(&self) -> Option<ProcessTime> {
        None
    }

    /// Whether readings move in steps fine enough to tell what one wait cost.
    fn resolves_waits(&self) -> bool {
        true
    }
}

/// No CPU clocks at all.
#[derive(Debug, Default)]
pub(crate) struct NoCpuClocks;

impl CpuSource for NoCpuClocks {}
