//! What the scheduler says of a thread, and of the CPUs that the process may use.

use std::fmt::Debug;
use std::num::NonZero;
use std::panic::RefUnwindSafe;

use super::os::KeptFile;
use super::source::ThreadToken;

/// The calling thread's counts so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub(crate) voluntary_switches: u64,
    pub(crate) involuntary_switches: u64,
    pub(crate) minor_faults: u64,
    pub(crate) major_faults: u64,
    /// Sampled at the kernel's ticks, so it can be trusted only over tens of milliseconds.
    pub(crate) system_nanos: u64,
}

impl Usage {
    pub(super) fn switches(self) -> u64 {
        self.voluntary_switches.wrapping_add(self.involuntary_switches)
    }
}

/// A thread's waits for a CPU so far. A wait is added when it ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Queued {
    pub(crate) nanos: u64,
    /// Times that it was put on a CPU.
    pub(crate) timeslices: u64,
}

/// Where one thread's [`Queued`] is read from.
#[derive(Debug)]
pub(crate) struct QueueReader {
    pub(crate) thread: ThreadToken,
    /// Opened at the first read.
    #[allow(dead_code, reason = "only Linux has the file")]
    pub(super) file: Option<KeptFile>,
}

impl QueueReader {
    pub(crate) fn new(thread: ThreadToken) -> Self {
        Self { thread, file: None }
    }
}

/// What the process may use, as it is read in each cycle. Reading doesn't allocate.
pub(crate) trait CpuLimits: Debug + Send + Sync + RefUnwindSafe {
    /// CPUs, by affinity and quota.
    fn cpus(&self) -> Option<usize>;

    /// The quota, in CPUs.
    fn quota(&self) -> Option<f64> {
        None
    }

    /// A number that grows whenever a quota holds the process back.
    fn throttling(&self) -> Option<u64> {
        None
    }
}

/// The limits of a system that can be asked only once, since asking may allocate.
#[derive(Debug)]
pub(super) struct FixedLimits(Option<usize>);

impl FixedLimits {
    pub(super) fn new() -> Self {
        Self(std::thread::available_parallelism().ok().map(NonZero::get))
    }
}

impl CpuLimits for FixedLimits {
    fn cpus(&self) -> Option<usize> {
        self.0
    }
}
