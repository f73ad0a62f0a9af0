//! The CPUs that the process may use, and what keeps it from using them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::cgroup::Cgroup;
use super::steal::Steal;
use crate::cpu::affinity::{allowed_cpus, cpus_of};
use crate::cpu::scheduler::{CpuLimits, Throttling};

/// Another thread's affinity seldom changes, so it is read only in one cycle of this many. That is
/// well within the 30 cycles in which advice follows a change.
const CYCLES_PER_READ: u64 = 16;

#[derive(Debug)]
pub(super) struct Limits {
    /// The thread that built the recorder. One that begins a cycle may be pinned to a single CPU.
    builder: libc::pid_t,
    builders_cpus: AtomicUsize,
    cycles: AtomicU64,
    cgroup: Option<Cgroup>,
    steal: Steal,
}

impl Limits {
    pub(super) fn new(builder: libc::pid_t) -> Self {
        Self {
            builder,
            builders_cpus: AtomicUsize::new(0),
            cycles: AtomicU64::new(0),
            cgroup: Cgroup::of_caller(),
            steal: Steal::new(),
        }
    }
}

impl CpuLimits for Limits {
    fn cpus(&self) -> Option<usize> {
        if self.cycles.fetch_add(1, Relaxed).is_multiple_of(CYCLES_PER_READ) {
            self.builders_cpus.store(cpus_of(self.builder).unwrap_or(0), Relaxed);
        }
        Some(allowed_cpus()?.max(self.builders_cpus.load(Relaxed)))
    }

    fn quota(&self) -> Option<f64> {
        self.cgroup.as_ref()?.quota()
    }

    fn throttling(&self) -> Option<Throttling> {
        self.cgroup.as_ref()?.throttling()
    }

    fn steal_share(&self) -> Option<f64> {
        self.steal.share()
    }
}
