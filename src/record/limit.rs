//! The rule that names why more threads didn't help.

use std::fmt;
use std::time::Duration;

use super::split::{Share, TimeSplit, either};

/// Time that isn't scanning on a CPU is small while it is under this part of the total.
const SMALL_LOSS_PERCENT: u128 = 15;

/// The loss that kept a parallel phase from going faster.
///
/// If under 15% of the workers' time went to anything but scanning on a CPU, it is
/// [`None`](Self::None). Otherwise it is the largest of the three losses, unless more time is
/// unattributed than that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The losses are small.
    None,
    /// Workers waited for work.
    OutOfWork,
    /// Workers waited at sync points, or were done long before the phase ended.
    Barrier,
    /// Workers had work but no CPU, or started late.
    OffCpu,
    /// Too little was measured to say.
    Unknown,
}

impl Limit {
    pub(crate) const ALL: [Self; 5] =
        [Self::None, Self::OutOfWork, Self::Barrier, Self::OffCpu, Self::Unknown];

    /// The name that lines and exports use, such as `out_of_work`.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::OutOfWork => "out_of_work",
            Self::Barrier => "barrier",
            Self::OffCpu => "off_cpu",
            Self::Unknown => "unknown",
        }
    }

    fn of(split: &TimeSplit) -> Self {
        let stalls_visible = split.get(Share::OutOfWork).or(split.get(Share::Barrier)).is_some();
        if !stalls_visible || split.total().is_zero() {
            return Self::Unknown;
        }
        let time = |share| split.get(share).unwrap_or_default();
        let is_small =
            |loss: Duration| loss.as_nanos() * 100 < split.total().as_nanos() * SMALL_LOSS_PERCENT;

        // Without CPU time, scanning may hide a loss of any size: only a large one elsewhere is
        // sure.
        let (useful, if_small) = match split.get(Share::OnCpu) {
            Some(on_cpu) => (on_cpu, Self::None),
            None => (time(Share::Scanning), Self::Unknown),
        };
        if is_small(split.total().saturating_sub(useful)) {
            return if_small;
        }
        // Of equal losses the last wins.
        let losses = [
            (Self::Barrier, time(Share::Barrier)),
            (Self::OutOfWork, time(Share::OutOfWork)),
            (Self::OffCpu, time(Share::OffCpu).saturating_add(time(Share::LateStart))),
            (Self::Unknown, time(Share::Unattributed)),
        ];
        losses.into_iter().max_by_key(|&(_, loss)| loss).map_or(Self::Unknown, |(limit, _)| limit)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a limit is judged by, for one parallel phase or several.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    pub(super) split: Option<TimeSplit>,
    pub(super) has_clock_error: bool,
}

impl Evidence {
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            split: either(self.split, other.split, TimeSplit::plus),
            has_clock_error: self.has_clock_error || other.has_clock_error,
        }
    }

    pub(super) fn limit(self) -> Limit {
        self.split.filter(|_| !self.has_clock_error).map_or(Limit::Unknown, |it| Limit::of(&it))
    }
}
