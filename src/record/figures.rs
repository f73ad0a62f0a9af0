//! The numbers that are kept for each worker, each of them measured or not.

use std::ops::BitOr;

use static_assertions::const_assert;

use super::table::{self, BUILT_IN, Figure, FigureSpec};
use crate::tick::Ticks;

pub(crate) const MAX_COUNTERS: usize = 16;
const FIRST_COUNTER: usize = BUILT_IN.len();
pub(crate) const FIGURES: usize = FIRST_COUNTER + MAX_COUNTERS;
const_assert!(FIGURES <= u64::BITS as usize);

impl Figure {
    /// The user's counter at `position`. The remainder lets the compiler drop bounds checks.
    #[inline]
    pub(crate) const fn counter(position: usize) -> Self {
        Self(FIRST_COUNTER + position % MAX_COUNTERS)
    }

    #[inline]
    pub(crate) fn built_in() -> impl Iterator<Item = Self> {
        (0..FIRST_COUNTER).map(Self)
    }

    #[inline]
    pub(crate) const fn index(self) -> usize {
        self.0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FigureSet(u64);

impl FigureSet {
    pub(crate) const TIMES: Self = Self::listed_in(table::TIMES);
    pub(crate) const ATTENDANCE: Self = Self::listed_in(table::ATTENDANCE);

    const fn listed_in(set: u8) -> Self {
        let (mut bits, mut specs): (u64, &[FigureSpec]) = (0, BUILT_IN);
        while let [spec, rest @ ..] = specs {
            bits |= ((spec.sets & set != 0) as u64) << spec.figure.0;
            specs = rest;
        }
        Self(bits)
    }

    pub(crate) const fn of(mut figures: &[Figure]) -> Self {
        let mut bits: u64 = 0;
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

    pub(crate) const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub(crate) const fn bits(self) -> u64 {
        self.0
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

    fn indexes(self) -> impl Iterator<Item = usize> {
        let rest =
            std::iter::successors(Some(self.0), |bits: &u64| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits: &u64| bits != 0).map(|bits: u64| bits.trailing_zeros() as usize)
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
        let bits: u64 =
            values.iter().rev().fold(0, |bits: u64, &value| bits << 1 | u64::from(value != 0));
        Self { values, measured: FigureSet(bits) }
    }

    pub(crate) fn get(&self, figure: Figure) -> Option<u64> {
        // Read eagerly: compilers compute ahead with a `None`'s contents, and Valgrind reports
        // that as an error if they are undefined.
        self.measured.contains(figure).then_some(self.values[figure.0])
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
        self.measured.without(ignored).indexes().any(|index: usize| self.values[index] != 0)
    }

    /// The built-in figures and then the counters, each with a bit for those that were measured.
    pub(super) fn lists(&self) -> [(u64, &[u64]); 2] {
        let (built_in, counters): (&[u64], &[u64]) = self.values.split_at(FIRST_COUNTER);
        let of_counters: FigureSet = FigureSet::counters(MAX_COUNTERS);
        let bits: [u64; 2] =
            [self.measured.without(of_counters).0, self.measured.0 >> FIRST_COUNTER];
        [(bits[0], built_in), (bits[1], counters)]
    }

    pub(crate) fn measured(&self) -> FigureSet {
        self.measured
    }

    /// Takes `figures` as measured, so that those without a value are a real 0.
    pub(crate) fn admit(&mut self, figures: FigureSet) {
        self.measured = self.measured | figures;
    }

    pub(crate) fn forget(&mut self, figures: FigureSet) {
        FigureSet(self.measured.0 & figures.0)
            .indexes()
            .for_each(|index: usize| self.values[index] = 0);
        self.measured = self.measured.without(figures);
    }

    /// Adds `other`, wrapping. A sum is measured if either side was.
    pub(crate) fn merge(&mut self, other: &Self) {
        let add = |totals: &mut [u64], amounts: &[u64]| {
            totals
                .iter_mut()
                .zip(amounts)
                .for_each(|(total, it): (&mut u64, &u64)| *total = total.wrapping_add(*it));
        };
        // Many collectors have no use for counters, and count nothing else outside their phases.
        let counters: FigureSet = FigureSet::counters(MAX_COUNTERS);
        if other.measured.without(counters) != FigureSet::default() {
            add(&mut self.values[..FIRST_COUNTER], &other.values[..FIRST_COUNTER]);
        }
        if other.measured.meets(counters) {
            add(&mut self.values[FIRST_COUNTER..], &other.values[FIRST_COUNTER..]);
        }
        self.admit(other.measured);
    }

    pub(crate) fn sum<'a>(all: impl Iterator<Item = &'a Self>) -> Self {
        let mut total: Figures = Self::NONE;
        all.for_each(|figures: &'a Figures| total.merge(figures));
        total
    }
}
