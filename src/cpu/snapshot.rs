//! CPU times at one moment, or between two.

use std::array;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::group::{CpuGroup, GroupSpec, MAX_GROUPS};
use super::source::ProcessTime;
use crate::fork::Generation;

/// The CPU time of each group and of the process: so far, or [since](Self::since) a snapshot.
///
/// A group that no thread's clock was ever read for is `None`. The GC total is not stored: it is
/// the sum of this snapshot's own groups, so the two can't disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuSnapshot {
    pub(crate) groups: Arc<[GroupSpec]>,
    pub(crate) times: GroupTimes,
    pub(crate) process: Option<ProcessTime>,
}

/// One group in a [`CpuSnapshot`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupTime<'a> {
    spec: &'a GroupSpec,
    time: Option<Duration>,
}

impl<'a> GroupTime<'a> {
    /// The group's name, such as `gc_conc_mark`.
    pub fn name(&self) -> &'a str {
        &self.spec.name
    }

    /// Whether the group is part of the GC total.
    pub fn is_gc(&self) -> bool {
        self.spec.is_gc
    }

    /// User plus system time of the group's threads.
    pub fn time(&self) -> Option<Duration> {
        self.time
    }
}

impl CpuSnapshot {
    /// User plus system time of one group's threads; `None` also if it is not one of these
    /// groups.
    pub fn group(&self, group: CpuGroup) -> Option<Duration> {
        self.times.nanos[group.among(&self.groups)?].map(Duration::from_nanos)
    }

    /// Every group, measured or not, in the order declared.
    pub fn groups(&self) -> impl Iterator<Item = GroupTime<'_>> {
        let times =
            self.times.nanos.iter().map(|time: &Option<u64>| time.map(Duration::from_nanos));
        self.groups
            .iter()
            .zip(times)
            .map(|(spec, time): (&GroupSpec, Option<Duration>)| GroupTime { spec, time })
    }

    /// The sum of the groups that count as GC; `None` if none of them was measured.
    pub fn gc_total(&self) -> Option<Duration> {
        let times =
            self.groups().filter(GroupTime::is_gc).filter_map(|group: GroupTime<'_>| group.time);
        times.reduce(Duration::saturating_add)
    }

    /// The whole process's time in user mode.
    ///
    /// Kernels sample the split between user and system time, so over a few milliseconds trust only
    /// their sum. On Linux, a running thread that is in no group counts as of its last scheduler
    /// tick, up to 10 ms ago.
    pub fn user(&self) -> Option<Duration> {
        self.process.map(|process: ProcessTime| Duration::from_nanos(process.user))
    }

    /// The whole process's time in the kernel.
    pub fn system(&self) -> Option<Duration> {
        self.process.map(|process: ProcessTime| Duration::from_nanos(process.system))
    }

    /// GC's part of the process's CPU time, from 0 to 1; `None` if the process used none.
    ///
    /// The clocks are read one after another, so GC can read a little above the process. That is 1.
    pub fn gc_share(&self) -> Option<f64> {
        let process: Duration =
            Some(self.user()? + self.system()?).filter(|time: &Duration| !time.is_zero())?;
        Some(self.gc_total()?.div_duration_f64(process).min(1.0))
    }

    /// The time used after `earlier`, a snapshot of the same counters. Nothing goes below 0.
    ///
    /// If a thread's clock failed in either snapshot or between them, every group is `None`.
    /// Across a fork, everything is.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        if self.times.generation != earlier.times.generation {
            return Self { times: GroupTimes::default(), process: None, ..self.clone() };
        }
        let times: GroupTimes = self.times.since(&earlier.times);
        let process: Option<ProcessTime> =
            self.process.zip(earlier.process).map(|(now, before): (ProcessTime, ProcessTime)| {
                ProcessTime {
                    user: now.user.saturating_sub(before.user),
                    system: now.system.saturating_sub(before.system),
                }
            });
        Self { groups: Arc::clone(&self.groups), times, process }
    }
}

/// What each group's clocks add up to, and whether all of them could be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct GroupTimes {
    /// In the order of the groups.
    pub(crate) nanos: [Option<u64>; MAX_GROUPS],
    /// How many reads of a clock had failed as these began to be read, and by the end.
    pub(super) failed_reads: Range<u64>,
    pub(super) generation: Generation,
}

impl GroupTimes {
    pub(crate) fn of(nanos: [Option<u64>; MAX_GROUPS]) -> Self {
        Self { nanos, ..Self::default() }
    }

    /// A group stands still while a clock fails, which must not pass for no time used.
    fn since(&self, earlier: &Self) -> Self {
        if self.failed_reads.end > earlier.failed_reads.start {
            return Self::default();
        }
        Self::of(array::from_fn(|group: usize| {
            Some(self.nanos[group]?.saturating_sub(earlier.nanos[group].unwrap_or(0)))
        }))
    }
}
