//! Where the workers' time went.

use std::fmt;
use std::time::Duration;

use super::worker_time::{Divisible, WorkerTime};

/// One use of a worker's time in a parallel phase.
///
/// Three shares have two halves each, which are known only where CPU time was measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Share {
    /// In a scan burst: [`OnCpu`](Self::OnCpu) plus [`OffCpu`](Self::OffCpu).
    Scanning,
    /// Scanning, and running.
    OnCpu,
    /// Scanning, but descheduled or faulting.
    OffCpu,
    /// The phase had begun, and the worker had not joined.
    LateStart,
    /// Waiting for work, spinning or blocked.
    OutOfWork,
    /// Waiting for work, on the CPU.
    OutOfWorkSpinning,
    /// Waiting for work, off the CPU.
    OutOfWorkBlocked,
    /// Waiting at a sync point or done early, spinning or blocked.
    Barrier,
    /// Waiting at a sync point, on the CPU.
    BarrierSpinning,
    /// Waiting at a sync point off the CPU, or gone from a phase in which others still worked.
    BarrierBlocked,
    /// The rest.
    Unattributed,
}

impl Share {
    pub(crate) const ALL: [Self; 11] = [
        Self::Scanning,
        Self::OnCpu,
        Self::OffCpu,
        Self::LateStart,
        Self::OutOfWork,
        Self::OutOfWorkSpinning,
        Self::OutOfWorkBlocked,
        Self::Barrier,
        Self::BarrierSpinning,
        Self::BarrierBlocked,
        Self::Unattributed,
    ];

    /// The name that lines and exports use, such as `out_of_work_spinning`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scanning => "scanning",
            Self::OnCpu => "on_cpu",
            Self::OffCpu => "off_cpu",
            Self::LateStart => "late_start",
            Self::OutOfWork => "out_of_work",
            Self::OutOfWorkSpinning => "out_of_work_spinning",
            Self::OutOfWorkBlocked => "out_of_work_blocked",
            Self::Barrier => "barrier",
            Self::BarrierSpinning => "barrier_spinning",
            Self::BarrierBlocked => "barrier_blocked",
            Self::Unattributed => "unattributed",
        }
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Divisible<Duration> {
    fn of(Divisible { whole, on_cpu }: Divisible<u64>) -> Self {
        Self { whole: Duration::from_nanos(whole), on_cpu: on_cpu.map(Duration::from_nanos) }
    }

    fn off_cpu(self) -> Option<Duration> {
        Some(self.whole.saturating_sub(self.on_cpu?))
    }

    /// The halves of a sum are known only if those of both terms are.
    fn plus(self, other: Self) -> Self {
        let on_cpu: Option<Duration> =
            self.on_cpu.zip(other.on_cpu).map(|(a, b): (Duration, Duration)| a.saturating_add(b));
        Self { whole: self.whole.saturating_add(other.whole), on_cpu }
    }
}

/// Workers × wall time, divided into [shares](Share) that add up to it exactly.
///
/// A share that was not measured is `None`, and its time is unattributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeSplit {
    total: Duration,
    scanning: Option<Divisible<Duration>>,
    late_start: Option<Duration>,
    out_of_work: Option<Divisible<Duration>>,
    barrier: Option<Divisible<Duration>>,
    is_inferred: bool,
}

impl TimeSplit {
    pub(super) fn of_worker(time: WorkerTime) -> Self {
        Self {
            total: Duration::from_nanos(time.total),
            scanning: time.scanning.map(Divisible::of),
            late_start: time.late_start.map(Duration::from_nanos),
            out_of_work: time.out_of_work.map(Divisible::of),
            barrier: time.barrier.map(Divisible::of),
            is_inferred: time.is_inferred,
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            total: self.total.saturating_add(other.total),
            scanning: either(self.scanning, other.scanning, Divisible::plus),
            late_start: either(self.late_start, other.late_start, Duration::saturating_add),
            out_of_work: either(self.out_of_work, other.out_of_work, Divisible::plus),
            barrier: either(self.barrier, other.barrier, Divisible::plus),
            is_inferred: self.is_inferred || other.is_inferred,
        }
    }

    /// Workers × wall time, counting each run of a phase only for the workers that took part in it.
    pub fn total(&self) -> Duration {
        self.total
    }

    /// Whether some shares were not timed, but follow from CPU time, time queued, and what
    /// [idle workers](crate::RecorderBuilder::idle_workers) were declared to do.
    pub fn is_inferred(&self) -> bool {
        self.is_inferred
    }

    /// The time in one share.
    pub fn get(&self, share: Share) -> Option<Duration> {
        match share {
            Share::Scanning => Some(self.scanning?.whole),
            Share::OnCpu => self.scanning?.on_cpu,
            Share::OffCpu => self.scanning?.off_cpu(),
            Share::LateStart => self.late_start,
            Share::OutOfWork => Some(self.out_of_work?.whole),
            Share::OutOfWorkSpinning => self.out_of_work?.on_cpu,
            Share::OutOfWorkBlocked => self.out_of_work?.off_cpu(),
            Share::Barrier => Some(self.barrier?.whole),
            Share::BarrierSpinning => self.barrier?.on_cpu,
            Share::BarrierBlocked => self.barrier?.off_cpu(),
            Share::Unattributed => {
                let known: [Share; 4] =
                    [Share::Scanning, Share::LateStart, Share::OutOfWork, Share::Barrier];
                Some(
                    known
                        .into_iter()
                        .filter_map(|share: Share| self.get(share))
                        .fold(self.total, Duration::saturating_sub),
                )
            }
        }
    }

    /// One share as a part of the total, from 0 to 1; `None` also if the total is 0.
    pub fn fraction(&self, share: Share) -> Option<f64> {
        self.get(share)
            .filter(|_| !self.total.is_zero())
            .map(|time: Duration| time.div_duration_f64(self.total))
    }

    /// The finest shares that were measured. They don't overlap, and add up to the total.
    pub fn shares(&self) -> impl Iterator<Item = (Share, Duration)> + use<> {
        let split: TimeSplit = *self;
        let is_halved = move |share: Share| match share {
            Share::Scanning => split.get(Share::OnCpu).is_some(),
            Share::OutOfWork => split.get(Share::OutOfWorkSpinning).is_some(),
            Share::Barrier => split.get(Share::BarrierSpinning).is_some(),
            _ => false,
        };
        self.measured().filter(move |&(share, _): &(Share, _)| !is_halved(share))
    }

    /// Every share that was measured, wholes beside their halves.
    pub(crate) fn measured(&self) -> impl Iterator<Item = (Share, Duration)> + use<> {
        let split: TimeSplit = *self;
        Share::ALL.into_iter().filter_map(move |share: Share| Some((share, split.get(share)?)))
    }

    /// The part of the total that was spent scanning on a CPU, from 0 to 1.
    ///
    /// It is an upper bound on parallel efficiency: workers that slow one another down still look
    /// busy. [`Limit::SlowScan`](crate::Limit::SlowScan) finds that.
    pub fn efficiency(&self) -> Option<f64> {
        self.fraction(Share::OnCpu)
    }
}

/// Whichever is there, or both combined.
pub(super) fn either<T>(a: Option<T>, b: Option<T>, combine: impl FnMut(T, T) -> T) -> Option<T> {
    a.into_iter().chain(b).reduce(combine)
}
