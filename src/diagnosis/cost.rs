//! Remembers what scanning cost at each worker count, to tell when workers slow one another down.
//!
//! Scanning also gets dearer when the heap changes. So a rise is put down to the workers only as
//! far as all of this holds:
//!
//! 1. The baseline, a cycle with fewer workers, did about as much work by every count.
//! 2. The rise is more than the growth of any count explains.
//! 3. The rise came as soon as the workers were added. One that comes later is the heap's.
//! 4. The rise was there before the baseline too, if that many workers ran then. Otherwise the
//!    machine has changed speed, as a shared one does. If none ran, the heap must not have grown,
//!    since it may have outgrown a cache.

use std::ops::Range;

use super::ramp;
use crate::record::{Baseline, ByWorkers, Comparison, Layout};

/// Worker counts remembered for each kind and phase: enough for the powers of two up to 128.
const COUNTS: usize = 8;
/// A baseline must be this recent, in cycles, when first used: one round of all the counts.
const FRESH_CYCLES: u64 = COUNTS as u64;
/// It then serves for this long, which spans two or three of the advisor's trials.
const STALE_CYCLES: u64 = 64;
/// Two cycles did like work if no count differs by more than this factor. More would compare
/// heaps that fit a cache with heaps that don't, and less would seldom find a baseline.
const LIKE_WORK: f64 = 1.25;
/// They did the same work if none differs by more than this.
const SAME_WORK: f64 = 1.03;
/// Over these factors, a rise in cost goes from having no likely price to having all of it. A lower
/// range would blame healthy runs for their baseline's noise, and a higher one miss real losses.
const SLOWER: [f64; 2] = [1.13, 1.33];
/// One cycle's verdict names a rise only from this factor. On a shared machine, two cycles with the
/// same workers and heap often differ by 1.2 or 1.3.
const SURELY_SLOWER: f64 = 1.4;
/// Where only a slight rise came with the workers, a later one is theirs up to this many times it.
/// Interference varies from cycle to cycle, but a far larger rise is the heap's.
const LATER_RISE: f64 = 3.0;
/// Nanoseconds that each worker may spend on warming its caches, which is no interference.
const WARM_UP: f64 = 20_000.0;

/// What one phase's scanning did and cost.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub(super) workers: usize,
    /// Nanoseconds.
    pub(super) cpu: f64,
    /// Objects marked, objects scanned and bytes scanned, cards included.
    pub(super) counts: [f64; 3],
    /// Whether workers lacked CPUs, and so may have had no chance to interfere.
    pub(super) was_held_up: bool,
}

impl Cost {
    fn is_within(&self, factor: f64, other: &Self) -> bool {
        let mut pairs = self.counts.into_iter().zip(other.counts);
        pairs.all(|(a, b): (f64, f64)| a.max(b) <= a.min(b) * factor)
    }

    /// What the baseline's workers would have needed for this work. Whatever objects and bytes
    /// each cost, their sum grows no more than the count that grew most.
    fn expected(&self, baseline: &Self) -> f64 {
        let pairs =
            self.counts.into_iter().zip(baseline.counts).filter(|it: &(f64, f64)| it.1 > 0.0);
        baseline.cpu * pairs.map(|(now, then): (f64, f64)| now / then).fold(0.0, f64::max)
    }

    /// How many times the baseline's cost it took.
    fn rise(&self, baseline: &Self) -> f64 {
        ((self.cpu - self.workers as f64 * WARM_UP) / self.expected(baseline).max(1.0)).max(1.0)
    }
}

/// The CPU time that `cost` took beyond the `expected`, as far as that stands out from noise.
pub(super) fn slowdown(cost: f64, expected: f64) -> f64 {
    (cost - expected) * ramp(cost / expected, SLOWER)
}

/// Whether one cycle alone shows that its `workers` slowed one another.
pub(super) fn is_surely_slower(baseline: Baseline, workers: usize) -> bool {
    let Baseline::Compared(Comparison { expected, cost, .. }) = baseline else { return false };
    cost as f64 >= expected as f64 * SURELY_SLOWER + workers as f64 * WARM_UP
}

/// One cycle's cost, and its place among the cycles of its kind.
#[derive(Clone, Copy, Default)]
struct Observation {
    cost: Cost,
    cycle: u64,
}

/// A baseline, and what was seen just after it.
#[derive(Clone, Copy)]
struct Pairing {
    baseline: Observation,
    /// The rise that came with the added workers; `None` until a cycle shows it either way.
    proven_rise: Option<f64>,
}

/// What is known of one worker count.
#[derive(Clone, Copy, Default)]
struct Entry {
    last: Observation,
    pairing: Option<Pairing>,
}

/// One phase in one kind of cycle.
#[derive(Clone, Default)]
struct PhaseCosts {
    cycles: u64,
    entries: ByWorkers<Entry, COUNTS>,
}

impl PhaseCosts {
    fn compare(&mut self, cost: Cost) -> (Baseline, u64) {
        self.cycles += 1;
        let now: Observation = Observation { cost, cycle: self.cycles };
        let own: Entry = self.entries.get_mut(cost.workers).copied().unwrap_or_default();
        let serves = |baseline: &Observation, cycles: u64| -> bool {
            now.cycle - baseline.cycle <= cycles && cost.is_within(LIKE_WORK, &baseline.cost)
        };
        let all = self.entries.rows().iter().map(|(_, entry): &(usize, Entry)| entry.last);
        let mut fewer =
            all.take_while(|it: &Observation| it.cost.workers < cost.workers).peekable();
        let has_fewer: bool = fewer.peek().is_some();
        let fresh: Option<Observation> =
            fewer.find(|it: &Observation| it.cycle > own.last.cycle && serves(it, FRESH_CYCLES));
        let kept: Option<Pairing> =
            own.pairing.filter(|it: &Pairing| serves(&it.baseline, STALE_CYCLES));
        let mut pairing: Option<Pairing> = match (fresh, kept) {
            // A trial of nearly as many workers says less than a proof against far fewer.
            (Some(fresh), Some(Pairing { baseline, proven_rise: Some(rise) }))
                if rise >= SURELY_SLOWER && baseline.cost.workers < fresh.cost.workers =>
            {
                kept
            }
            (Some(baseline), _) => Some(Pairing { baseline, proven_rise: None }),
            (None, kept) => kept,
        };

        let result: (Baseline, u64) = match &mut pairing {
            Some(pairing) => pairing.compare(now, own.last),
            None if has_fewer => (Baseline::Unlike, 0),
            None => (Baseline::Absent, 0),
        };
        let entry: Entry = Entry { last: now, pairing };
        self.entries.insert(cost.workers, entry, |_, entry: &Entry| entry.last.cycle);
        result
    }
}

impl Pairing {
    /// `earlier` is the last cycle with as many workers as `now`.
    fn compare(&mut self, now: Observation, earlier: Observation) -> (Baseline, u64) {
        let baseline: Cost = self.baseline.cost;
        let rise: f64 = now.cost.rise(&baseline);
        let proven: f64 = self.proven_rise.unwrap_or_else(|| self.rise_by_workers(now, earlier));
        if rise >= SURELY_SLOWER || !now.cost.was_held_up {
            self.proven_rise = Some(proven);
        }
        let expected: f64 = now.cost.expected(&baseline);
        let most: f64 = match proven {
            SURELY_SLOWER.. => f64::INFINITY,
            _ => expected * (1.0 + (proven - 1.0) * LATER_RISE),
        };
        let comparison: Comparison = Comparison {
            workers: baseline.workers,
            expected: expected as u64,
            cost: now.cost.cpu as u64,
        };
        let is_unlike: bool = now.cost.cpu > most.max(expected * SURELY_SLOWER);
        let baseline: Baseline =
            if is_unlike { Baseline::Unlike } else { Baseline::Compared(comparison) };
        (baseline, (now.cost.cpu.min(most) - expected) as u64)
    }

    /// The rise that can be the workers' doing: one that came soon after the baseline, and that was
    /// there before it too or came on an unchanged heap.
    fn rise_by_workers(&self, now: Observation, earlier: Observation) -> f64 {
        let Observation { cost: baseline, cycle } = self.baseline;
        let tells_of_before: bool = (1..cycle).contains(&earlier.cycle)
            && cycle - earlier.cycle <= STALE_CYCLES
            && earlier.cost.is_within(LIKE_WORK, &baseline)
            && !earlier.cost.was_held_up;
        match now.cost.rise(&baseline) {
            _ if now.cycle - cycle > FRESH_CYCLES => 1.0,
            rise if tells_of_before => rise.min(earlier.cost.rise(&baseline)),
            rise if now.cost.is_within(SAME_WORK, &baseline) => rise,
            _ => 1.0,
        }
    }
}

/// The recent cost of scanning in each kind and parallel phase, in fixed memory.
pub(crate) struct CostHistory {
    /// The indexes of the parallel phases, in order.
    phases: Box<[usize]>,
    /// For each kind, one for each of `phases`.
    costs: Box<[PhaseCosts]>,
}

impl CostHistory {
    pub(crate) fn new(layout: &Layout) -> Self {
        let indexes: Range<usize> = 0..layout.phases.nodes().len();
        let phases: Box<[usize]> =
            indexes.filter(|&phase: &usize| layout.phases[phase].is_parallel()).collect();
        Self {
            costs: vec![PhaseCosts::default(); layout.kinds.len() * phases.len()].into(),
            phases,
        }
    }

    /// Compares `cost` with what fewer workers needed, and remembers it. Also gives the nanoseconds
    /// of CPU time by which the workers slowed one another.
    pub(super) fn compare(&mut self, kind: usize, phase: usize, cost: Cost) -> (Baseline, u64) {
        match self.phases.binary_search(&phase) {
            Ok(position) => self.costs[kind * self.phases.len() + position].compare(cost),
            Err(_) => (Baseline::Absent, 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(workers: usize, millis: f64, objects: f64) -> Cost {
        Cost { workers, cpu: millis * 1e6, counts: [objects, 0.0, 0.0], was_held_up: false }
    }

    /// The last cycle's baseline. Each has so many workers and milliseconds, on the same heap.
    fn baseline(cycles: &[(usize, f64)]) -> Baseline {
        let mut costs = PhaseCosts::default();
        let all = cycles.iter().map(|&(workers, millis)| costs.compare(cost(workers, millis, 1.0)));
        all.fold(Baseline::Absent, |_, (baseline, _)| baseline)
    }

    fn compared(workers: usize, [expected, cost]: [u64; 2]) -> Baseline {
        let [expected, cost] = [expected, cost].map(|millis| millis * 1_000_000);
        Baseline::Compared(Comparison { workers, expected, cost })
    }

    #[test]
    fn each_worker_may_warm_its_caches() {
        assert_eq!(format!("{:.2}", cost(4, 0.28, 1.0).rise(&cost(1, 0.1, 1.0))), "2.00");
        let took = |cost| Baseline::Compared(Comparison { workers: 1, expected: 100_000, cost });
        assert_eq!([219_000, 221_000].map(|it| is_surely_slower(took(it), 4)), [false, true]);
    }

    #[test]
    fn a_baseline_needs_fewer_workers_and_like_work() {
        assert_eq!(baseline(&[(2, 10.0), (2, 10.0)]), Baseline::Absent);
        let mut costs = PhaseCosts::default();
        costs.compare(cost(1, 10.0, 100.0));
        assert_eq!(costs.compare(cost(2, 10.0, 200.0)), (Baseline::Unlike, 0));
    }

    #[test]
    fn a_newer_baseline_wins_unless_the_old_one_proved_a_rise_against_fewer_workers() {
        assert_eq!(baseline(&[(1, 10.0), (4, 20.0), (2, 12.0), (4, 20.0)]), compared(1, [10, 20]));
        assert_eq!(baseline(&[(1, 10.0), (4, 11.0), (2, 12.0), (4, 11.0)]), compared(2, [12, 11]));
        assert_eq!(baseline(&[(1, 10.0), (4, 20.0), (1, 15.0), (4, 20.0)]), compared(1, [15, 20]));
    }

    #[test]
    fn a_sure_rise_that_came_after_the_workers_did_is_the_heaps() {
        assert_eq!(baseline(&[(1, 10.0), (2, 10.0), (2, 13.0)]), compared(1, [10, 13]));
        assert_eq!(baseline(&[(1, 10.0), (2, 10.0), (2, 15.0)]), Baseline::Unlike);
    }

    #[test]
    fn a_recent_and_like_cycle_without_the_rise_clears_the_workers() {
        let at = |cycle, cost| Observation { cost, cycle };
        let pairing = Pairing { baseline: at(100, cost(1, 10.0, 1.0)), proven_rise: None };
        let rise = |now, earlier| pairing.rise_by_workers(at(now, cost(2, 20.0, 1.0)), earlier);
        let (quick, other_work) = (cost(2, 10.0, 1.0), cost(2, 20.0, 2.0));
        let earlier = [at(99, quick), at(30, quick), at(99, other_work)];
        assert_eq!(earlier.map(|earlier| rise(101, earlier).round()), [1.0, 2.0, 2.0]);
        assert_eq!(rise(109, Observation::default()), 1.0);
    }
}
