//! Remembers what scanning cost at each worker count, to tell when workers slow one another down.
//!
//! Scanning also gets dearer when the heap changes, so a rise is put down to the workers only if
//! all of this holds:
//!
//! 1. The baseline, a cycle with fewer workers, did about as much work by every count.
//! 2. The rise is more than the growth of any count explains.
//! 3. It was there as soon as the workers were added. One that comes later is the heap's.
//! 4. It was there before the baseline too, if that many workers ran then. Otherwise the machine
//!    has changed speed, as a shared one does. If none ran, the heap must not have grown at all,
//!    since it may have outgrown a cache.

use crate::record::{Baseline, Comparison, Layout};

/// Worker counts remembered for each kind and phase: enough for the powers of two up to 128.
const COUNTS: usize = 8;
/// A baseline must be this recent, in cycles, when first used: one round of all the counts.
const FRESH_CYCLES: u64 = COUNTS as u64;
/// It then serves for this long, which spans two or three of the advisor's trials.
const STALE_CYCLES: u64 = 64;
/// Two cycles did like work if no count differs by more than this factor.
const LIKE_WORK: f64 = 1.25;
/// They did the same work if none differs by more than this.
const SAME_WORK: f64 = 1.03;
/// The least factor that counts as slower. On a shared machine, two cycles with the same workers
/// and heap often differ by 1.2 or 1.3.
const SLOWER: f64 = 1.4;
/// What each worker may spend on warming its caches, which is no interference.
const WARM_UP_NANOS: f64 = 20_000.0;

/// What one phase's scanning did and cost.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub(super) workers: usize,
    /// Nanoseconds.
    pub(super) cpu: u64,
    /// Objects marked, objects scanned and bytes scanned, cards included.
    pub(super) counts: [u64; 3],
    /// Whether workers lacked CPUs, and so may have had no chance to interfere.
    pub(super) was_held_up: bool,
}

impl Cost {
    fn is_within(&self, factor: f64, other: &Self) -> bool {
        let mut pairs = self.counts.into_iter().zip(other.counts);
        pairs.all(|(a, b)| a.max(b) as f64 <= a.min(b) as f64 * factor)
    }

    /// Whatever objects and bytes each cost, the sum grows no more than the count that grew most.
    fn against(&self, baseline: &Self) -> Comparison {
        let pairs = self.counts.into_iter().zip(baseline.counts).filter(|&(_, then)| then > 0);
        let growth = pairs.map(|(now, then)| now as f64 / then as f64).fold(0.0, f64::max);
        let expected = (baseline.cpu as f64 * growth) as u64;
        Comparison { workers: baseline.workers, expected, cost: self.cpu }
    }

    fn is_slower_than(&self, baseline: &Self) -> bool {
        self.is_within(LIKE_WORK, baseline) && slowdown(self.against(baseline), self.workers) > 0
    }
}

/// The CPU time that `workers` spent beyond the baseline's; 0 if that is too little to be sure of.
pub(super) fn slowdown(Comparison { expected, cost, .. }: Comparison, workers: usize) -> u64 {
    let is_sure = cost as f64 >= expected as f64 * SLOWER + workers as f64 * WARM_UP_NANOS;
    if is_sure { cost.saturating_sub(expected) } else { 0 }
}

#[derive(Clone, Copy, Default)]
struct Sample {
    cost: Cost,
    /// Counts the cycles of one kind and phase, from 1. With 0 there is no sample.
    cycle: u64,
}

/// A baseline, and what was seen just after it.
#[derive(Clone, Copy)]
struct Pairing {
    baseline: Sample,
    /// `None` until a cycle shows it either way.
    was_slower: Option<bool>,
}

/// What is known of one worker count.
#[derive(Clone, Copy, Default)]
struct Entry {
    last: Sample,
    pairing: Option<Pairing>,
}

/// One phase in one kind of cycle.
#[derive(Clone, Default)]
struct Series {
    cycles: u64,
    entries: [Entry; COUNTS],
}

impl Series {
    fn compare(&mut self, cost: Cost) -> Baseline {
        self.cycles += 1;
        let now = self.cycles;
        let serves = |sample: &Sample, cycles| {
            now - sample.cycle <= cycles && cost.is_within(LIKE_WORK, &sample.cost)
        };
        let is_own = |entry: &Entry| entry.last.cost.workers == cost.workers;
        let own = self.entries.iter().copied().find(is_own).unwrap_or_default();

        let samples = self.entries.iter().map(|entry| entry.last);
        let fewer = samples.filter(|it| it.cycle > 0 && it.cost.workers < cost.workers);
        let has_fewer = fewer.clone().next().is_some();
        let fresh = fewer.filter(|it| it.cycle > own.last.cycle && serves(it, FRESH_CYCLES));
        let kept = own.pairing.filter(|it| serves(&it.baseline, STALE_CYCLES));
        let mut pairing = match (fresh.min_by_key(|it| it.cost.workers), kept) {
            // A trial of nearly as many workers says less than a proof against far fewer.
            (Some(fresh), Some(Pairing { baseline, was_slower: Some(true) }))
                if baseline.cost.workers < fresh.cost.workers =>
            {
                kept
            }
            (Some(baseline), _) => Some(Pairing { baseline, was_slower: None }),
            (None, kept) => kept,
        };

        let result = match &mut pairing {
            Some(pairing) => pairing.judge(Sample { cost, cycle: now }, own.last),
            None if has_fewer => Baseline::Unlike,
            None => Baseline::Absent,
        };
        let own_or_oldest = self.entries.iter_mut().min_by_key(|it| (!is_own(it), it.last.cycle));
        if let Some(entry) = own_or_oldest {
            *entry = Entry { last: Sample { cost, cycle: now }, pairing };
        }
        result
    }
}

impl Pairing {
    /// `earlier` is the last sample with as many workers as `now`.
    fn judge(&mut self, now: Sample, earlier: Sample) -> Baseline {
        let baseline = &self.baseline.cost;
        let is_slower = now.cost.is_slower_than(baseline);
        if self.was_slower.is_none() && (is_slower || !now.cost.was_held_up) {
            let is_soon = now.cycle - self.baseline.cycle <= FRESH_CYCLES;
            let tells_of_before = earlier.cycle < self.baseline.cycle
                && self.baseline.cycle - earlier.cycle <= STALE_CYCLES
                && earlier.cost.is_within(LIKE_WORK, baseline)
                && !earlier.cost.was_held_up;
            let is_the_workers = match tells_of_before {
                true => earlier.cost.is_slower_than(baseline),
                false => now.cost.is_within(SAME_WORK, baseline),
            };
            self.was_slower = Some(is_slower && is_soon && is_the_workers);
        }
        match self.was_slower {
            Some(false) if is_slower => Baseline::Unlike,
            _ => Baseline::Compared(now.cost.against(baseline)),
        }
    }
}

/// The recent cost of scanning in each kind and parallel phase, in fixed memory.
pub(crate) struct CostHistory {
    /// The indexes of the parallel phases, in order.
    phases: Box<[usize]>,
    /// For each kind, one for each of `phases`.
    series: Box<[Series]>,
}

impl CostHistory {
    pub(crate) fn new(layout: &Layout) -> Self {
        let indexes = 0..layout.phases.nodes().len();
        let phases: Box<[_]> =
            indexes.filter(|&phase| layout.phases[phase].is_parallel()).collect();
        Self { series: vec![Series::default(); layout.kinds.len() * phases.len()].into(), phases }
    }

    /// Compares `cost` with what fewer workers needed, and remembers it.
    pub(super) fn compare(&mut self, kind: usize, phase: usize, cost: Cost) -> Baseline {
        match self.phases.binary_search(&phase) {
            Ok(position) => self.series[kind * self.phases.len() + position].compare(cost),
            Err(_) => Baseline::Absent,
        }
    }
}
