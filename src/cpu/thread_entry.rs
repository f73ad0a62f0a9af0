//! One thread's place in the counters: written by that thread, read by any, with no lock.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use super::source::{CpuSource, ThreadToken};
use crate::sync::{AtomicU64, AtomicUsize, Word, yield_now};

/// The time that a seat's threads have billed to one group, in nanoseconds.
#[derive(Debug)]
struct Account {
    /// Bit 0 is [`RUNNING`]; the rest is the balance, or while running the balance less the
    /// thread's clock at the start. One word, so that a reader never sees half a change.
    state: AtomicU64,
    /// The highest balance anyone has seen, plus 1; 0 if none was ever measured.
    ///
    /// Readers report this. It holds the balance up when a clock fails, and when a reader's
    /// reading falls just after the one with which the thread is about to stop the account.
    highest: AtomicU64,
}

const RUNNING: u64 = 1;

impl Account {
    fn balance(&self) -> Option<u64> {
        self.highest.load(Acquire).checked_sub(1)
    }

    /// The balance of a running `state` when the thread's clock shows `now`.
    fn balance_at(state: u64, now: u64) -> Option<u64> {
        let doubled = (state & !RUNNING).wrapping_add(now << 1).cast_signed();
        u64::try_from(doubled >> 1).ok()
    }

    fn witness(&self, balance: u64) {
        self.highest.fetch_max(balance + 1, AcqRel);
    }

    fn start(&self, now: u64) {
        let stopped = self.state.load(Relaxed);
        self.witness(stopped >> 1);
        self.state.store(stopped.wrapping_sub(now << 1) | RUNNING, Release);
    }

    fn stop(&self, now: Option<u64>) {
        let state = self.state.load(Relaxed);
        if state & RUNNING != 0 {
            let read = now.and_then(|now| Self::balance_at(state, now));
            let balance = read.or_else(|| self.balance()).unwrap_or(0);
            self.witness(balance);
            self.state.store(balance << 1, Release);
        }
    }
}

/// A place for one thread at a time. Its accounts outlive each thread, so nothing is handed over.
#[derive(Debug)]
pub(super) struct Seat {
    /// [`TAKEN`], [`READABLE`], and a [`READER`] for each thread that is reading the clock.
    state: AtomicUsize,
    token: Word,
    accounts: Box<[Account]>,
    failed_reads: AtomicU64,
}

const TAKEN: usize = 1;
const READABLE: usize = 2;
const READER: usize = 4;

const READER_PATIENCE: Duration = Duration::from_secs(10);

impl Seat {
    pub(super) fn new(groups: usize) -> Self {
        let account = |_| Account { state: AtomicU64::new(0), highest: AtomicU64::new(0) };
        Self {
            state: AtomicUsize::new(0),
            token: Word::default(),
            accounts: (0..groups).map(account).collect(),
            failed_reads: AtomicU64::new(0),
        }
    }

    /// Seats the calling thread, if the seat is free.
    pub(super) fn try_take(&self, source: &dyn CpuSource) -> bool {
        if self.state.load(Relaxed) != 0
            || self.state.compare_exchange(0, TAKEN, Acquire, Relaxed).is_err()
        {
            return false;
        }
        if let Some(token) = source.open() {
            self.token.set(token.0);
            self.state.store(TAKEN | READABLE, Release);
        }
        true
    }

    /// Moves the seated thread's billing between groups, as of its own clock reading `now`.
    pub(super) fn switch(&self, from: Option<usize>, to: Option<usize>, now: Option<u64>) {
        if from == to {
            return;
        }
        if now.is_none() {
            self.failed_reads.fetch_add(1, Relaxed);
        }
        if let Some(account) = from.and_then(|group| self.accounts.get(group)) {
            account.stop(now);
        }
        if let (Some(account), Some(now)) = (to.and_then(|group| self.accounts.get(group)), now) {
            account.start(now);
        }
    }

    /// Frees the seat, unless a reader is at its clock. Never waits.
    pub(super) fn try_vacate(&self, source: &dyn CpuSource) -> bool {
        let unread = |state| (state < READER).then_some(TAKEN);
        let closed = self.state.fetch_update(AcqRel, Relaxed, unread);
        closed.map(|before| self.release(before, source)).is_ok()
    }

    /// Frees the seat for a thread that is ending. Waits out any read of its clock that has begun,
    /// since the system may give the clock's id to another thread next.
    pub(super) fn vacate(&self, source: &dyn CpuSource) {
        self.vacate_within(READER_PATIENCE, source);
    }

    /// A reader may never finish: `fork` and Windows' `ExitProcess` leave only the calling thread.
    /// The seat then stays taken and its token open.
    pub(super) fn vacate_within(&self, patience: Duration, source: &dyn CpuSource) {
        let before = self.state.fetch_and(!READABLE, AcqRel);
        let mut waiting_since = None;
        while self.state.load(Acquire) >= READER {
            if waiting_since.get_or_insert_with(Instant::now).elapsed() >= patience {
                return;
            }
            yield_now();
        }
        self.release(before, source);
    }

    fn release(&self, before: usize, source: &dyn CpuSource) {
        if before & READABLE != 0 {
            source.close(ThreadToken(self.token.get()));
        }
        self.state.store(0, Release);
    }

    /// Runs `read` with the seated thread's token, which stays open meanwhile.
    fn with_token<R>(&self, read: impl FnOnce(ThreadToken) -> Option<R>) -> Option<R> {
        let enter = |state| (state & READABLE != 0).then_some(state + READER);
        // A reader that is turned away must see the balance that the thread left.
        self.state.fetch_update(Acquire, Acquire, enter).ok()?;
        let result = read(ThreadToken(self.token.get()));
        self.state.fetch_sub(READER, Release);
        result
    }

    pub(super) fn is_billing(&self) -> bool {
        self.accounts.iter().any(|account| account.state.load(Relaxed) & RUNNING != 0)
    }

    /// The seated thread's clock.
    pub(super) fn now(&self, source: &dyn CpuSource) -> Option<u64> {
        self.with_token(|token| source.thread(token))
    }

    pub(super) fn failed_reads(&self) -> u64 {
        self.failed_reads.load(Relaxed)
    }

    /// Adds each account's current balance to its group's entry in `totals`.
    pub(super) fn add_to(&self, totals: &mut [Option<u64>], source: &dyn CpuSource) {
        for (account, total) in self.accounts.iter().zip(totals) {
            let state = account.state.load(Acquire);
            let is_unread = state & RUNNING != 0 && self.refresh(account, source).is_none();
            // A thread that has left meanwhile can't be read either, but has left its balance.
            if is_unread && account.state.load(Acquire) == state {
                self.failed_reads.fetch_add(1, Relaxed);
            }
            if let Some(balance) = account.balance() {
                *total = Some(total.unwrap_or(0).saturating_add(balance));
            }
        }
    }

    /// `None` if the clock could not be read.
    fn refresh(&self, account: &Account, source: &dyn CpuSource) -> Option<()> {
        let balance = self.with_token(|token| {
            // Loaded only now, so that the state and the token belong to the same thread.
            let state = account.state.load(Acquire);
            let now = source.thread(token)?;
            // A stop in between has recorded the balance, and `now` may include another group's
            // time.
            let still_running = state & RUNNING != 0 && account.state.load(Acquire) == state;
            Some(Account::balance_at(state, now).filter(|_| still_running))
        })?;
        balance.inspect(|&balance| account.witness(balance));
        Some(())
    }
}
