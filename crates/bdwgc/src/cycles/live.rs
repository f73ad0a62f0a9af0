//! Decides in which cycles to count the live bytes.
//!
//! A count visits every object's mark bit, and takes about a fifth as long as a pause.

use std::time::{Duration, Instant};

/// The share of all pause time that counts may take.
const SHARE_OF_PAUSES: f64 = 0.04;
/// The seconds that counts may take however short the pauses are, so that a small heap gets one.
const LEAST_BUDGET: f64 = 0.000_5;
/// The most of a pause that a count is expected to add.
const MOST_OF_A_PAUSE: f64 = 0.25;
/// The share of the run past which even a sparse heap is not counted.
const SHARE_OF_RUN: f64 = 0.01;
/// A count is due when the heap in use has changed by this ratio, or after this many cycles.
const NOTABLE_CHANGE: f64 = 1.25;
const LONGEST_GAP: u32 = 16;
/// A heap has become sparse when a pause covers this many times more bytes in a second than at the
/// last count. A smaller ratio would be reached by a busy machine alone.
const SPARSE: f64 = 4.0;
/// Below this many bytes in use, the roots decide the length of a pause, and not the heap.
const LEAST_SPARSE_HEAP: f64 = (8 << 20) as f64;

/// A heap as one collection left it.
#[derive(Clone, Copy)]
struct Collection {
    /// Bytes in blocks that aren't wholly free.
    used: f64,
    /// In seconds.
    pause: f64,
}

pub(super) struct LiveBudget {
    started: Instant,
    /// The seconds in all pauses, and in all counts.
    paused: f64,
    spent: f64,
    /// The collection that was counted last, and the seconds that its count took. Until there is
    /// one, the first collection stands in for it, at the most that a count is expected to take.
    last: Option<(Collection, f64)>,
    cycles_since: u32,
}

impl LiveBudget {
    pub(super) fn new() -> Self {
        let cycles_since: u32 = LONGEST_GAP;
        Self { started: Instant::now(), paused: 0.0, spent: 0.0, last: None, cycles_since }
    }

    /// Calls `count` if that is due and can be afforded. `pause` is the last pause so far.
    pub(super) fn count(
        &mut self,
        used: u64,
        pause: Duration,
        count: impl FnOnce() -> Option<u64>,
    ) -> Option<u64> {
        let now: Collection = Collection { used: used as f64, pause: pause.as_secs_f64() };
        let began: Instant = Instant::now();
        if !self.allows(now, (began - self.started).as_secs_f64()) {
            return None;
        }
        let live: Option<u64> = count();
        self.charge(now, began.elapsed().as_secs_f64());
        live
    }

    fn allows(&mut self, now: Collection, elapsed: f64) -> bool {
        self.paused += now.pause;
        self.cycles_since = self.cycles_since.saturating_add(1);
        if now.used == 0.0 {
            return false;
        }
        let (last, cost): (Collection, f64) = *self.last.get_or_insert((now, f64::INFINITY));
        let growth: f64 = now.used / last.used;
        let is_due: bool =
            growth.max(growth.recip()) >= NOTABLE_CHANGE || self.cycles_since >= LONGEST_GAP;
        // The last count may have lost its CPU, or been of a heap too small to go by.
        let expected: f64 = (cost * growth).min(MOST_OF_A_PAUSE * now.pause);
        let budget: f64 = LEAST_BUDGET.max(SHARE_OF_PAUSES * self.paused);
        let is_affordable: bool = self.spent + expected <= budget;
        // Only a count tells a fragmented heap from a full one, and its pauses are too short to pay.
        let is_sparse: bool =
            now.used >= LEAST_SPARSE_HEAP && growth >= SPARSE * now.pause / last.pause;
        is_due && is_affordable || is_sparse && self.spent <= SHARE_OF_RUN * elapsed
    }

    fn charge(&mut self, now: Collection, cost: f64) {
        (self.last, self.cycles_since) = (Some((now, cost)), 0);
        self.spent += cost;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: f64 = (1 << 20) as f64;

    /// Plays collections of so many MiB in use and live. A pause takes 1 ms for a live MiB, a count
    /// 0.2 ms for one in use, and the program 5 ms for one in use. Gives the indexes of those
    /// counted, and the counts' share of the pauses.
    fn play(heaps: impl Iterator<Item = (f64, f64)>) -> (Vec<usize>, f64) {
        let (mut budget, mut counted, mut elapsed) = (LiveBudget::new(), Vec::new(), 0.0);
        for (index, (used, live)) in heaps.enumerate() {
            let now = Collection { used: used * MIB, pause: live * 1e-3 };
            elapsed += used * 5e-3;
            if budget.allows(now, elapsed) {
                budget.charge(now, used * 0.2e-3);
                counted.push(index);
            }
        }
        (counted, budget.spent / budget.paused)
    }

    fn growing(ratio: f64) -> impl Iterator<Item = (f64, f64)> {
        (0..).map(move |step| 0.1 * ratio.powi(step)).map(|size| (size, size))
    }

    #[test]
    fn counts_take_under_5_percent_of_the_pauses_however_fast_the_heap_grows() {
        for ratio in [1.05, 1.2, 1.7] {
            let (counted, share) = play(growing(ratio).take_while(|&(used, _)| used < 1000.0));
            assert!(share < 0.05 && !counted.is_empty(), "{ratio}: {share}");
        }
    }

    #[test]
    fn a_steady_heap_is_counted_every_16_cycles() {
        assert_eq!(play([(20.0, 20.0); 50].into_iter()).0, [6, 22, 38]);
        assert_eq!(play([(1.0, 1.0); 40].into_iter()).0, [0, 16, 32]);
    }

    #[test]
    fn a_large_heap_with_few_cycles_pays_no_more_than_any_other() {
        for cycles in 1..20 {
            let (_, share) = play([(100.0, 100.0)].repeat(cycles).into_iter());
            assert!(share < 0.05, "{cycles}: {share}");
        }
    }

    #[test]
    fn a_heap_that_becomes_sparse_is_counted_once_at_once() {
        let (counted, _) = play(growing(1.7).take(14).chain([(100.0, 1.0); 3]));
        assert_eq!(counted.last(), Some(&14));
    }
}
