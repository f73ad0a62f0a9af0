//! Decides which cycle gets the CPU time of threads that are not its `Worker`s.

use super::open_cycles::OpenCycles;
use crate::cpu::{CpuGroup, CpuSample, MAX_GROUPS};

/// In nanoseconds, for each group.
pub(super) struct CpuAttribution {
    shared_out: [u64; MAX_GROUPS],
    /// What cycles have taken by estimate since then, and so is no other's.
    estimated: [u64; MAX_GROUPS],
    /// For each open cycle.
    shares: Box<[[u64; MAX_GROUPS]]>,
}

impl CpuAttribution {
    pub(super) fn new(cycles: usize) -> Self {
        let none: [u64; MAX_GROUPS] = [0; MAX_GROUPS];
        Self { shared_out: none, estimated: none, shares: vec![none; cycles].into() }
    }

    /// Gives the newest open cycle what was used since the last call.
    pub(super) fn share_out(&mut self, cycles: &OpenCycles, sample: &CpuSample) {
        let estimated: [u64; MAX_GROUPS] = std::mem::take(&mut self.estimated);
        let groups = self.shared_out.iter_mut().zip(sample.outside_workers).enumerate();
        // Another owner's sample may have been the newer, though it came here first.
        for (group, (before, now)) in
            groups.filter(|(_, (before, now)): &(_, (&mut u64, u64))| *now > **before)
        {
            let used: u64 = (now - std::mem::replace(before, now)).saturating_sub(estimated[group]);
            // A young pause doesn't own the concurrent marking that goes on around it.
            if let Some(cycle) = cycles.newest(group == CpuGroup::GC_CONC_MARK.index) {
                self.shares[cycle][group] = self.shares[cycle][group].saturating_add(used);
            }
        }
    }

    pub(super) fn add_estimate(&mut self, nanos: &[Option<u64>]) {
        for (sum, nanos) in self.estimated.iter_mut().zip(nanos) {
            *sum = sum.saturating_add(nanos.unwrap_or(0));
        }
    }

    /// A forked child's groups start from 0.
    pub(super) fn restart(&mut self) {
        self.shared_out = [0; MAX_GROUPS];
    }

    pub(super) fn take(&mut self, cycle: usize) -> [u64; MAX_GROUPS] {
        std::mem::take(&mut self.shares[cycle])
    }
}
