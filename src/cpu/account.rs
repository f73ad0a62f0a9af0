//! A total that follows a clock while it runs: one thread starts and stops it, and any may read it.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::sync::AtomicU64;

/// An entry's first accounts are for `Worker`s, in the groups with the same indexes. They stand
/// apart because that time goes to the worker's own cycle, and the rest to whichever is open.
pub(super) const WORKER_ACCOUNTS: usize = 2;

const RUNNING: u64 = 1;

/// In nanoseconds.
#[derive(Debug, Default)]
pub(super) struct Account {
    /// Bit 0 is [`RUNNING`]; the rest is the balance, or while running the balance less the
    /// clock at the start. One word, so that a reader never sees half a change.
    state: AtomicU64,
    /// The highest balance that anyone has seen, plus 1; 0 if none was ever measured.
    ///
    /// Readers report this. It holds the balance up when a clock fails, and when a reader's
    /// reading falls just after the one with which the thread is about to stop the account.
    highest: AtomicU64,
}

impl Account {
    pub(super) fn balance(&self) -> Option<u64> {
        // Acquire, from `raise`: whoever sees a balance sees the earlier ones of other accounts.
        self.highest.load(Acquire).checked_sub(1)
    }

    pub(super) fn is_running(&self) -> bool {
        // Acquire, from `stop`: whoever sees it stopped sees its last balance.
        self.state.load(Acquire) & RUNNING != 0
    }

    pub(super) fn start(&self, now: u64) {
        let stopped: u64 = self.state.load(Relaxed);
        if self.balance().is_none() {
            self.raise(0);
        }
        // Release, to `refresh`, which then reads the clock no earlier than `now`.
        self.state.store(stopped.wrapping_sub(now << 1) | RUNNING, Release);
    }

    pub(super) fn stop(&self, now: Option<u64>) {
        let state: u64 = self.state.load(Relaxed);
        if state & RUNNING != 0 {
            let read: Option<u64> = now.and_then(|now: u64| balance_at(state, now));
            let balance: u64 = read.or_else(|| self.balance()).unwrap_or(0);
            self.raise(balance);
            // Release, to `is_running` and `refresh`.
            self.state.store(balance << 1, Release);
        }
    }

    /// Raises a running account to what `clock` reads. Returns false if that could not be read.
    pub(super) fn refresh(&self, clock: impl FnOnce() -> Option<u64>) -> bool {
        // Acquire, both times, from `start` and `stop`.
        let state: u64 = self.state.load(Acquire);
        if state & RUNNING == 0 {
            return true;
        }
        let now: Option<u64> = clock();
        // A stop in between has recorded the balance, and `now` may hold another account's time.
        if self.state.load(Acquire) != state {
            return true;
        }
        if let Some(balance) = now.and_then(|now: u64| balance_at(state, now)) {
            self.raise(balance);
        }
        now.is_some()
    }

    /// For a forked child, in which no other thread uses it yet.
    pub(super) fn reset(&self) {
        self.state.store(0, Relaxed);
        self.highest.store(0, Relaxed);
    }

    fn raise(&self, balance: u64) {
        // Release, to `balance`; Acquire, from itself, which keeps that chain whole.
        self.highest.fetch_max(balance + 1, AcqRel);
    }
}

/// The balance of a running `state` when the clock shows `now`.
fn balance_at(state: u64, now: u64) -> Option<u64> {
    let doubled: i64 = (state & !RUNNING).wrapping_add(now << 1).cast_signed();
    u64::try_from(doubled >> 1).ok()
}
