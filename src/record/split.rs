//! Where the workers' time went.

use std::fmt;
use std::time::Duration;

use super::{Figure, Figures};
use crate::tick::{TickRate, Ticks};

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

/// A share that CPU time divides in two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Divisible {
    whole: Duration,
    on_cpu: Option<Duration>,
}

impl Divisible {
    fn off_cpu(self) -> Option<Duration> {
        Some(self.whole.saturating_sub(self.on_cpu?))
    }

    /// The halves of a sum are known only if those of both terms are.
    fn plus(self, other: Self) -> Self {
        let on_cpu = self.on_cpu.zip(other.on_cpu).map(|(a, b)| a.saturating_add(b));
        Self { whole: self.whole.saturating_add(other.whole), on_cpu }
    }
}

/// Workers × wall time, divided into [shares](Share) that add up to it exactly.
///
/// A share that was not measured is `None`, and its time is unattributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeSplit {
    total: Duration,
    scanning: Option<Divisible>,
    late_start: Option<Duration>,
    out_of_work: Option<Divisible>,
    barrier: Option<Divisible>,
}

impl TimeSplit {
    /// The split of one worker with these `figures` in a phase that took `wall`.
    pub(super) fn of_worker(figures: &Figures, wall: Ticks, rate: TickRate) -> Self {
        let total = rate.to_duration(wall);
        // Each share is cut to what the earlier ones left, so the rest is never negative.
        let mut left = total;
        let mut take = |figure| {
            let time = rate.to_duration(figures.ticks(figure)?).min(left);
            left -= time;
            Some(time)
        };
        let scanning = take(Figure::SCAN_TICKS);
        let out_of_work = take(Figure::WORK_STALL_TICKS);
        let sync = take(Figure::SYNC_STALL_TICKS);
        let late_start = take(Figure::LATE_TICKS);
        // Where no wait was seen, one may hide in any share, and CPU time can't be placed.
        let stalls_visible = out_of_work.or(sync).is_some();
        let done_early = take(Figure::EARLY_TICKS).filter(|_| stalls_visible);

        let nanos = |figure| figures.get(figure).map(Duration::from_nanos);
        let spinning = |wait: Option<Duration>, blocked| {
            Some(wait.unwrap_or_default().saturating_sub(nanos(blocked)?))
        };
        let work_spinning = spinning(out_of_work, Figure::WORK_BLOCKED_NANOS);
        let sync_spinning = spinning(sync, Figure::SYNC_BLOCKED_NANOS);
        // The CPU clock isn't read around bursts. All CPU time outside waits is credited to them
        // first, so what remains as off CPU is certain.
        let outside_waits = || {
            let in_waits = work_spinning?.saturating_add(sync_spinning?);
            Some(nanos(Figure::CPU_NANOS).filter(|_| stalls_visible)?.saturating_sub(in_waits))
        };
        Self {
            total,
            scanning: scanning.map(|whole| Divisible {
                whole,
                on_cpu: outside_waits().map(|cpu| cpu.min(whole)),
            }),
            late_start,
            out_of_work: out_of_work.map(|whole| Divisible { whole, on_cpu: work_spinning }),
            barrier: either(sync, done_early, Duration::saturating_add)
                .map(|whole| Divisible { whole, on_cpu: sync_spinning }),
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            total: self.total.saturating_add(other.total),
            scanning: either(self.scanning, other.scanning, Divisible::plus),
            late_start: either(self.late_start, other.late_start, Duration::saturating_add),
            out_of_work: either(self.out_of_work, other.out_of_work, Divisible::plus),
            barrier: either(self.barrier, other.barrier, Divisible::plus),
        }
    }

    /// Workers × wall time, counting each run of a phase only for the workers that took part in it.
    pub fn total(&self) -> Duration {
        self.total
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
                let known = [Share::Scanning, Share::LateStart, Share::OutOfWork, Share::Barrier];
                Some(
                    known
                        .into_iter()
                        .filter_map(|share| self.get(share))
                        .fold(self.total, Duration::saturating_sub),
                )
            }
        }
    }

    /// One share as a part of the total, from 0 to 1; `None` also if the total is 0.
    pub fn fraction(&self, share: Share) -> Option<f64> {
        self.get(share)
            .filter(|_| !self.total.is_zero())
            .map(|time| time.div_duration_f64(self.total))
    }

    /// The finest shares that were measured. They don't overlap, and add up to the total.
    pub fn shares(&self) -> impl Iterator<Item = (Share, Duration)> + use<> {
        let split = *self;
        let is_halved = move |share| match share {
            Share::Scanning => split.get(Share::OnCpu).is_some(),
            Share::OutOfWork => split.get(Share::OutOfWorkSpinning).is_some(),
            Share::Barrier => split.get(Share::BarrierSpinning).is_some(),
            _ => false,
        };
        self.measured().filter(move |&(share, _)| !is_halved(share))
    }

    /// Every share that was measured, wholes beside their halves.
    pub(crate) fn measured(&self) -> impl Iterator<Item = (Share, Duration)> + use<> {
        let split = *self;
        Share::ALL.into_iter().filter_map(move |share| Some((share, split.get(share)?)))
    }

    /// Parallel efficiency, from 0 to 1: the part of the total that was spent scanning on a CPU.
    pub fn efficiency(&self) -> Option<f64> {
        self.fraction(Share::OnCpu)
    }
}

/// Whichever is there, or both combined.
pub(super) fn either<T>(a: Option<T>, b: Option<T>, combine: impl FnMut(T, T) -> T) -> Option<T> {
    a.into_iter().chain(b).reduce(combine)
}
