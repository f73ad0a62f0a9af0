//! Chooses the cycles that are worth asking the system about.
//!
//! Counts and wall times are cheap, and every cycle has them. CPU clocks, the scheduler's files and
//! the verdict take tens of microseconds, so each is had only as often as about 1% of the time
//! pays for:
//!
//! - A *sampled* cycle has everything. Samples are paced by what they were measured to cost.
//! - Between samples, one reading serves for a window of time: a worker's for itself, and the
//!   owner's for the process and the slots. What is not read is [estimated](super::estimates).
//! - A cycle, pass or stay that proves long ends with a reading, and counts from the last one.

use std::time::Duration;

use super::estimates::Rates;
use crate::clock::forward;
use crate::cpu::MAX_GROUPS;
use crate::tick::{Stamp, TickRate, Ticks};

/// A worker's two readings take 2 to 8 µs, so this keeps them to about 0.5% of its time.
pub(crate) const WINDOW: Duration = Duration::from_millis(1);
/// The owner's window grows by this for each thread that it reads, at up to 4 µs a reading.
const WINDOW_FOR_A_THREAD: Duration = Duration::from_micros(500);
/// However many threads there are, a cycle that is this long is measured in full.
const ALWAYS_LONG: Duration = Duration::from_millis(10);
/// Samples get one part in this many of the time. The windows' readings take about as much again.
const PARTS: u64 = 200;
/// What it takes another thread to write a sample out. It stands for the whole cost on a manual
/// clock.
const EXPORT_COST: Duration = Duration::from_micros(10);
/// A program that was idle has saved up at most this much time, which pays for 1 ms of samples.
const MOST_SAVED: Duration = Duration::from_millis(200);
/// The first cycles of each kind are all sampled, so that a short run has no estimate in it.
const FIRST_SAMPLES: u32 = 32;

/// The CPU time of each group outside its workers, and then the process's user and system time.
pub(super) type CycleRates = Rates<{ MAX_GROUPS + 2 }>;

pub(crate) fn ticks_in(time: Duration, rate: TickRate) -> Ticks {
    let ticks: u128 = time.as_nanos() * u128::from(rate.hz()) / 1_000_000_000;
    Ticks::from_raw(ticks.try_into().unwrap_or(u64::MAX))
}

/// One owner's budget. Cycles that are open at once each have their own.
pub(super) struct Budget {
    window: Ticks,
    window_for_a_thread: Ticks,
    always_long: Ticks,
    export_cost: Ticks,
    most_saved: Ticks,
    /// Each kind has an equal part, so that a common one can't crowd out a rare one.
    pub(super) kinds: Box<[KindBudget]>,
}

#[derive(Clone, Default)]
pub(super) struct KindBudget {
    /// Cycles that are sampled whatever they cost, from here on.
    owed: u32,
    paid_at: Stamp,
    /// Ticks from `paid_at` until the next sample is paid for; below 0 if it is already.
    debt: i64,
    last_cost: Option<u64>,
    pub(super) rates: CycleRates,
}

impl Budget {
    pub(super) fn new(rate: TickRate, kinds: usize) -> Self {
        let kind: KindBudget = KindBudget { owed: FIRST_SAMPLES, ..KindBudget::default() };
        Self {
            window: ticks_in(WINDOW, rate),
            window_for_a_thread: ticks_in(WINDOW_FOR_A_THREAD, rate),
            always_long: ticks_in(ALWAYS_LONG, rate),
            export_cost: ticks_in(EXPORT_COST, rate),
            most_saved: ticks_in(MOST_SAVED, rate),
            kinds: vec![kind; kinds].into(),
        }
    }

    /// For how long the owner's reading of that many threads serves.
    pub(super) fn window(&self, threads: usize) -> Ticks {
        let further: u64 = self.window_for_a_thread.raw().saturating_mul(threads as u64);
        Ticks::from_raw(self.window.raw().saturating_add(further))
    }

    /// From what length a cycle or a pass is read at its end, though it was not at its beginning.
    pub(super) fn long(&self, threads: usize) -> Ticks {
        Ticks::from_raw(self.window(threads).raw().saturating_mul(2)).min(self.always_long)
    }

    pub(super) fn is_due(&self, kind: usize, now: Stamp) -> bool {
        let kind: &KindBudget = &self.kinds[kind];
        kind.owed > 0 || kind.debt_at(now) <= 0
    }

    /// After a long cycle, the next is likely to be long too.
    pub(super) fn expect_long(&mut self, kind: usize) {
        self.kinds[kind].owed = self.kinds[kind].owed.max(1);
    }

    /// Takes the `cost` of a sample out of the budget.
    pub(super) fn pay(&mut self, kind: usize, now: Stamp, cost: Ticks) {
        let parts: u64 = PARTS * self.kinds.len() as u64;
        let kind: &mut KindBudget = &mut self.kinds[kind];
        // A thread that lost its CPU while it read would otherwise stop the samples for seconds.
        let most: u64 = kind.last_cost.map_or(u64::MAX, |last: u64| last.saturating_mul(2));
        let cost: u64 = cost.raw().saturating_add(self.export_cost.raw()).min(most);
        let left: i64 = kind.debt_at(now).max(-signed(self.most_saved.raw()));
        let earlier: i64 = if kind.owed > 0 { 0 } else { left };
        kind.debt = earlier.saturating_add(signed(cost.saturating_mul(parts)));
        (kind.owed, kind.paid_at, kind.last_cost) = (kind.owed.saturating_sub(1), now, Some(cost));
    }
}

impl KindBudget {
    /// A clock that has run backward can't be waited for, so the debt is then forgotten.
    fn debt_at(&self, now: Stamp) -> i64 {
        let passed: Option<Ticks> = forward(self.paid_at, now);
        passed.map_or(0, |passed: Ticks| self.debt.saturating_sub(signed(passed.raw())))
    }
}

fn signed(ticks: u64) -> i64 {
    ticks.try_into().unwrap_or(i64::MAX)
}
