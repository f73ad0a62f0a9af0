//! What a cycle learns from the system about the whole process: by reading it, or by estimate.

use std::array;

use super::Sources;
use super::budget::CycleRates;
use crate::cpu::{
    CpuSample, CpuSnapshot, GroupTimes, MAX_GROUPS, ProcessTime, Refreshed, Throttling,
};
use crate::fork::Generation;
use crate::record::CycleRecord;
use crate::recorder::thread::Clocks;
use crate::tick::{Stamp, Ticks};

const USER: usize = MAX_GROUPS;
const SYSTEM: usize = MAX_GROUPS + 1;

/// What the system said at the beginning of a cycle. Under a budget it serves later ones too.
pub(super) struct Opening {
    /// Just before the CPU clocks were read, if the recorder has a budget.
    pub(super) at: Stamp,
    pub(super) generation: Generation,
    pub(super) cpus: Option<usize>,
    pub(super) sample: CpuSample,
    /// Threads that had found no room in the counters.
    pub(super) refusals: u64,
    throttling: Option<Throttling>,
    /// As of the last cycle that was read at its end.
    steal_ppm: u64,
}

impl Opening {
    pub(super) fn read(sources: Sources<'_>, last: Option<&Self>) -> (Self, Refreshed) {
        let clocks: &Clocks = sources.clocks;
        let cpus: Option<usize> = clocks.limits.as_ref().and_then(|limits| limits.cpus());
        let (refusals, throttling): (u64, Option<Throttling>) =
            (clocks.cpu.refusals(), clocks.throttling());
        let at: Stamp = clocks.own_time();
        let refreshed: Refreshed = clocks.cpu.refresh();
        let opening: Self = Self {
            at,
            generation: Generation::current(),
            cpus,
            sample: clocks.cpu.sample(refreshed),
            refusals,
            throttling,
            steal_ppm: last.map_or(0, |last: &Self| last.steal_ppm),
        };
        (opening, refreshed)
    }

    /// Gives `record` what held the process back since this was read.
    pub(super) fn read_limits(&mut self, sources: Sources<'_>, record: &mut CycleRecord) {
        let throttling: Option<(Throttling, Throttling)> =
            self.throttling.zip(sources.clocks.throttling());
        let throttled =
            throttling.map(|(before, after): (Throttling, Throttling)| after.since(before));
        record.throttled = throttled.as_ref().map(|it| it.was_hit);
        record.throttled_nanos = throttled.filter(|it| it.was_hit).and_then(|it| it.nanos);
        self.steal_ppm = (sources.clocks.steal_share().unwrap_or(0.0) * 1e6) as u64;
        record.steal_ppm = self.steal_ppm;
    }

    /// A quota stops a process for milliseconds, so it can't have stopped a cycle that was brief.
    pub(super) fn estimate_limits(&self, record: &mut CycleRecord) {
        (record.throttled, record.throttled_nanos) = (self.throttling.map(|_| false), None);
        record.steal_ppm = self.steal_ppm;
    }
}

/// The nanoseconds that a cycle's threads used, other than as its `Worker`s.
pub(super) struct CycleUsage {
    /// `None` for a group that is not measured.
    others: [Option<u64>; MAX_GROUPS],
    process: Option<ProcessTime>,
}

impl CycleUsage {
    /// From the `opening` until `end`. `others` is the cycle's share, unless an edge was missed.
    pub(super) fn read(
        opening: &Opening,
        end: &CpuSample,
        others: Option<[u64; MAX_GROUPS]>,
    ) -> Self {
        let used: CpuSnapshot = end.snapshot.since(&opening.sample.snapshot);
        let share = |group: usize| used.times.nanos[group].and(Some(others?[group]));
        Self { others: array::from_fn(share), process: used.process }
    }

    #[inline]
    pub(super) fn estimate(rates: &mut CycleRates, record: &CycleRecord, length: Ticks) -> Self {
        let mut others: [Option<u64>; MAX_GROUPS] = [None; MAX_GROUPS];
        for (group, nanos) in others.iter_mut().enumerate().take(record.cpu.groups.len()) {
            *nanos = rates.estimate(group, length);
        }
        let process: Option<(u64, u64)> =
            rates.estimate(USER, length).zip(rates.estimate(SYSTEM, length));
        Self {
            others,
            process: process.map(|(user, system): (u64, u64)| ProcessTime { user, system }),
        }
    }

    /// One for each of `record`'s groups.
    pub(super) fn others(&self, record: &CycleRecord) -> &[Option<u64>] {
        &self.others[..record.cpu.groups.len()]
    }

    pub(super) fn teach(&self, rates: &mut CycleRates, length: Ticks) {
        let amount = |position: usize| match position {
            USER => self.process.map(|time: ProcessTime| time.user),
            SYSTEM => self.process.map(|time: ProcessTime| time.system),
            group => self.others[group],
        };
        rates.learn(length, array::from_fn(amount));
    }

    /// Takes off what the process is estimated to have used before the cycle began.
    pub(super) fn leave_out(&mut self, before: &Self) {
        if let (Some(time), Some(before)) = (&mut self.process, before.process) {
            time.user = time.user.saturating_sub(before.user);
            time.system = time.system.saturating_sub(before.system);
        }
    }

    /// `workers` is what they billed to the first two groups; `None` if some of that is missing.
    pub(super) fn store(&self, record: &mut CycleRecord, workers: Option<[u64; 2]>) {
        let mut nanos: [Option<u64>; MAX_GROUPS] =
            workers.map_or([None; MAX_GROUPS], |_| self.others);
        for (total, by_workers) in nanos.iter_mut().zip(workers.unwrap_or_default()) {
            *total = total.map(|others: u64| others.saturating_add(by_workers));
        }
        record.cpu.times = GroupTimes::of(nanos);
        record.cpu.process = self.process;
    }
}
