//! What the counters need from a system.

use std::fmt::Debug;

use super::affinity::allowed_cpus;
#[cfg(any(target_os = "linux", target_os = "android"))]
use super::kept_file::KeptFile;
use super::scheduler::{CpuLimits, FixedLimits, Queued, Usage};
use crate::declare::Issuer;

/// Names a thread's CPU clock to other threads. Only its [`CpuSource`] knows what it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ThreadToken(pub(crate) u64);

/// Where one thread's [`Queued`] is read from.
#[derive(Debug)]
pub(crate) struct QueueReader {
    pub(crate) thread: ThreadToken,
    /// Opened at the first read.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub(super) file: Option<KeptFile>,
}

impl QueueReader {
    pub(crate) fn new(thread: ThreadToken) -> Self {
        Self {
            thread,
            #[cfg(any(target_os = "linux", target_os = "android"))]
            file: None,
        }
    }
}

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

    /// A token for the thread that the system knows by this id.
    fn open_other(&self, _thread: u32) -> Option<ThreadToken> {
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

    /// The nanoseconds by which readings move; 0 if that is fine enough to tell what a wait cost.
    fn step(&self) -> u64 {
        0
    }

    /// Whether a reading takes a system call, and so needs a budget.
    fn is_costly(&self) -> bool {
        false
    }

    /// Tells it from other sources. Those that ask the system are all the same.
    fn identity(&self) -> Option<Issuer> {
        None
    }

    /// The calling thread's.
    fn usage(&self) -> Option<Usage> {
        None
    }

    fn own_queue(&self) -> Option<QueueReader> {
        None
    }

    fn queued(&self, _reader: &mut QueueReader) -> Option<Queued> {
        None
    }

    /// It allocates, and may open files.
    fn limits(&self) -> Box<dyn CpuLimits> {
        Box::new(FixedLimits(allowed_cpus()))
    }
}

/// No CPU clocks at all.
#[derive(Debug, Default)]
pub(crate) struct NoCpuClocks;

impl CpuSource for NoCpuClocks {
    fn identity(&self) -> Option<Issuer> {
        Some(Issuer::NOBODY)
    }
}
