//! The numbers that are kept for each worker, each of them measured or not.

use std::ops::BitOr;

use crate::tick::Ticks;

pub(crate) const MAX_COUNTERS: usize = 16;
const FIRST_COUNTER: usize = 22;
pub(crate) const FIGURES: usize = FIRST_COUNTER + MAX_COUNTERS;

/// Names one of a worker's numbers. All of them add up across workers, phases and cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Figure(usize);

impl Figure {
    pub(crate) const OBJECTS_MARKED: Self = Self(0);
    pub(crate) const OBJECTS_SCANNED: Self = Self(1);
    pub(crate) const BYTES_SCANNED: Self = Self(2);
    pub(crate) const OBJECTS_CARD_CLEAN: Self = Self(3);
    pub(crate) const BYTES_CARD_CLEAN: Self = Self(4);
    pub(crate) const SPLIT_ARRAYS: Self = Self(5);
    pub(crate) const SCAN_BURSTS: Self = Self(6);
    pub(crate) const SCAN_TICKS: Self = Self(7);
    pub(crate) const WORK_STALLS: Self = Self(8);
    pub(crate) const WORK_STALL_TICKS: Self = Self(9);
    /// The part of the waits for work that was spent off the CPU.
    pub(crate) const WORK_BLOCKED_NANOS: Self = Self(10);
    pub(crate) const SYNC_STALLS: Self = Self(11);
    pub(crate) const SYNC_STALL_TICKS: Self = Self(12);
    pub(crate) const SYNC_BLOCKED_NANOS: Self = Self(13);
    pub(crate) const CPU_NANOS: Self = Self(14);
    /// From joining to leaving; or in a part, from its beginning to its end.
    pub(crate) const PRESENT_TICKS: Self = Self(15);
    /// From the phase's beginning to joining.
    pub(crate) const LATE_TICKS: Self = Self(16);
    /// From leaving until the last worker left.
    pub(crate) const EARLY_TICKS: Self = Self(17);
    pub(crate) const CLOCK_ERRORS: Self = Self(18);
    /// The wall time of the runs that the worker took part in.
    pub(crate) const RUN_TICKS: Self = Self(19);
    /// The two sides of the scan rate: bytes scanned and card-cleaned in bursts, and those bursts'
    /// time. A run is in neither if the worker had a clock error, or was in a burst when it began.
    pub(crate) const RATED_BYTES: Self = Self(20);
    pub(crate) const RATED_TICKS: Self = Self(21);

    /// The user's counter at `position`. The remainder lets the compiler drop bounds checks.
    #[inline]
    pub(crate) const fn counter(position: usize) -> Self {
        Self(FIRST_COUNTER + position % MAX_COUNTERS)
    }

    #[inline]
    pub(crate) const fn index(self) -> usize {
        self.0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FigureSet(u64);

impl FigureSet {
    /// Everything that is read off the tick counter, or only means something beside such a reading.
    pub(crate) const TIMES: Self = Self::of(&[
        Figure::SCAN_BURSTS,
        Figure::SCAN_TICKS,
        Figure::WORK_STALLS,
        Figure::WORK_STALL_TICKS,
        Figure::WORK_BLOCKED_NANOS,
        Figure::SYNC_STALLS,
        Figure::SYNC_STALL_TICKS,
        Figure::SYNC_BLOCKED_NANOS,
        Figure::PRESENT_TICKS,
        Figure::LATE_TICKS,
        Figure::EARLY_TICKS,
        Figure::RUN_TICKS,
        Figure::RATED_BYTES,
        Figure::RATED_TICKS,
    ]);

    /// What any worker has merely by being there.
    pub(crate) const ATTENDANCE: Self = Self::of(&[
        Figure::CPU_NANOS,
        Figure::PRESENT_TICKS,
        Figure::LATE_TICKS,
        Figure::EARLY_TICKS,
        Figure::RUN_TICKS,
    ]);

    pub(crate) const fn of(mut figures: &[Figure]) -> Self {
        let mut bits = 0;
        while let [figure, rest @ ..] = figures {
            bits |= 1 << figure.0;
            figures = rest;
        }
        Self(bits)
    }

    /// The user's first `count` counters.
    pub(crate) const fn counters(count: usize) -> Self {
        Self(((1 << count) - 1) << FIRST_COUNTER)
    }

    pub(crate) const fn contains(self, figure: Figure) -> bool {
        self.meets(Self::of(&[figure]))
    }

    pub(crate) const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(crate) const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for FigureSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A value for each figure that was measured. The others hold 0, so sums need no branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Figures {
    values: [u64; FIGURES],
    measured: FigureSet,
}

impl Figures {
    pub(crate) const NONE: Self = Self { values: [0; FIGURES], measured: FigureSet(0) };

    /// Takes every value that is not 0 as measured.
    pub(crate) fn from_nonzero(values: [u64; FIGURES]) -> Self {
        let bits = values.iter().rev().fold(0, |bits, &value| bits << 1 | u64::from(value != 0));
        Self { values, measured: FigureSet(bits) }
    }

    pub(crate) fn get(&self, figure: Figure) -> Option<u64> {
        self.measured.contains(figure).then(|| self.values[figure.0])
    }

    pub(crate) fn ticks(&self, figure: Figure) -> Option<Ticks> {
        self.get(figure).map(Ticks::from_raw)
    }

    pub(crate) fn set(&mut self, figure: Figure, value: u64) {
        self.values[figure.0] = value;
        self.admit(FigureSet::of(&[figure]));
    }

    pub(crate) fn add(&mut self, figure: Figure, amount: u64) {
        self.set(figure, self.values[figure.0].wrapping_add(amount));
    }

    /// Whether some figure that is not in `ignored` is above 0.
    pub(crate) fn has_any_but(&self, ignored: FigureSet) -> bool {
        Self::from_nonzero(self.values).measured.without(ignored) != FigureSet::default()
    }

    pub(crate) fn measured(&self) -> FigureSet {
        self.measured
    }

    /// Takes `figures` as measured, so that those without a value are a real 0.
    pub(crate) fn admit(&mut self, figures: FigureSet) {
        self.measured = self.measured | figures;
    }

    pub(crate) fn forget(&mut self, figures: FigureSet) {
        self.measured = self.measured.without(figures);
        for (index, value) in self.values.iter_mut().enumerate() {
            if figures.contains(Figure(index)) {
                *value = 0;
            }
        }
    }

    /// Adds `other`, wrapping. A sum is measured if either side was.
    pub(crate) fn merge(&mut self, other: &Self) {
        for (total, amount) in self.values.iter_mut().zip(&other.values) {
            *total = total.wrapping_add(*amount);
        }
        self.admit(other.measured);
    }

    pub(crate) fn sum<'a>(all: impl Iterator<Item = &'a Self>) -> Self {
        let mut total = Self::NONE;
        all.for_each(|figures| total.merge(figures));
        total
    }
}
