//! One thread's place in the counters: written by that thread, read by any, with no lock.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::account::Account;
use super::source::{CpuSource, ThreadToken};
use crate::fork::Generation;
use crate::sync::{AtomicBool, AtomicU64, Word};

/// A place for one thread at a time.
#[derive(Debug)]
pub(super) struct ThreadEntry {
    /// The flags below, and a [`READER`] for each thread that is reading the clock.
    state: AtomicU64,
    /// Twice the generation that it belongs to, plus 1 while that is making it its own.
    generation: AtomicU64,
    /// How many threads have taken it.
    serial: Word,
    token: Word,
    /// Its thread runs none of our code, and so won't say when it ends.
    is_outside: AtomicBool,
    pub(super) accounts: Box<[Account]>,
    failed_reads: AtomicU64,
    /// Threads that ended some time after their last reading.
    unseen_ends: Word,
    last_read_failed: AtomicBool,
}

const TAKEN: u64 = 1;
/// The token is open, and new readers may use it.
const READABLE: u64 = 2;
/// The thread has gone, and left its token for the last reader to close.
const ENDED: u64 = 4;
const READER: u64 = 8;

impl ThreadEntry {
    pub(super) fn new(accounts: usize) -> Self {
        Self {
            state: AtomicU64::new(0),
            generation: AtomicU64::new(2 * Generation::current().raw()),
            serial: Word::default(),
            token: Word::default(),
            is_outside: AtomicBool::new(false),
            unseen_ends: Word::default(),
            accounts: (0..accounts).map(|_| Account::default()).collect(),
            failed_reads: AtomicU64::new(0),
            last_read_failed: AtomicBool::new(false),
        }
    }

    /// If not, it holds a parent's time, and a thread that this process doesn't have.
    pub(super) fn is_current(&self) -> bool {
        // Acquire, from `adopt`.
        self.generation.load(Acquire) == 2 * Generation::current().raw()
    }

    /// Empties an inherited entry. Returns false if another thread is at it.
    #[cold]
    fn adopt(&self) -> bool {
        let current: u64 = 2 * Generation::current().raw();
        let begin = |word: u64| (word & !1 != current).then_some(current + 1);
        let is_first: bool = self.generation.fetch_update(Relaxed, Relaxed, begin).is_ok();
        if is_first {
            self.accounts.iter().for_each(Account::reset);
            self.is_outside.store(false, Relaxed);
            self.state.store(0, Relaxed);
            // Release, to `is_current`.
            self.generation.store(current, Release);
        }
        is_first
    }

    /// Gives the entry, if it is free, to the thread whose token `open` gives.
    pub(super) fn try_take(&self, open: impl FnOnce() -> Option<ThreadToken>) -> bool {
        if !self.is_current() && !self.adopt() {
            return false;
        }
        // Acquire, from `free`: the accounts stand as the last thread left them.
        if self.state.load(Relaxed) != 0
            || self.state.compare_exchange(0, TAKEN, Acquire, Relaxed).is_err()
        {
            return false;
        }
        self.last_read_failed.store(false, Relaxed);
        self.serial.add(1);
        if let Some(token) = open() {
            self.token.set(token.0);
            // Release, to `with_token`.
            self.state.store(TAKEN | READABLE, Release);
        }
        true
    }

    /// Moves the thread's billing between accounts, as of its own clock reading `now`.
    pub(super) fn switch(&self, from: Option<usize>, to: Option<usize>, now: Option<u64>) {
        if from == to {
            return;
        }
        if now.is_none() {
            self.failed_reads.fetch_add(1, Relaxed);
        }
        if let Some(account) = from.and_then(|index: usize| self.accounts.get(index)) {
            account.stop(now);
        }
        if let (Some(account), Some(now)) =
            (to.and_then(|index: usize| self.accounts.get(index)), now)
        {
            account.start(now);
        }
    }

    /// Frees the entry, unless a reader is at its clock.
    pub(super) fn try_release(&self, source: &dyn CpuSource) -> bool {
        let unread = |state: u64| (state < READER).then_some(TAKEN);
        // Acquire, from readers as they leave; Release, to those that are turned away.
        let closed: Result<u64, u64> = self.state.fetch_update(AcqRel, Relaxed, unread);
        closed.map(|before: u64| self.free(before & READABLE != 0, source)).is_ok()
    }

    /// Frees the entry of a thread that is ending, or has the last reader of its clock do so.
    ///
    /// The system may give the clock's id to another thread at once. That does no harm, since the
    /// accounts have stopped and a reading in progress is therefore discarded.
    pub(super) fn release(&self, source: &dyn CpuSource) {
        let end = |state: u64| match state {
            _ if state & TAKEN == 0 => None,
            ..READER => Some(TAKEN),
            _ => Some(state & !READABLE | ENDED),
        };
        // As in `try_release`.
        if let Ok(before @ ..READER) = self.state.fetch_update(AcqRel, Relaxed, end) {
            self.free(before & READABLE != 0, source);
        }
    }

    fn free(&self, has_token: bool, source: &dyn CpuSource) {
        if has_token {
            source.close(self.token());
        }
        // Release, to `try_take`.
        self.state.store(0, Release);
    }

    /// Runs `read` with the thread's token, which stays open meanwhile.
    fn with_token<R>(
        &self,
        source: &dyn CpuSource,
        read: impl FnOnce(ThreadToken) -> R,
    ) -> Option<R> {
        let enter = |state: u64| (state & READABLE != 0).then_some(state + READER);
        // Acquire, from `try_take` for the token, or from a release for the balance that it left.
        self.state.fetch_update(Acquire, Acquire, enter).ok()?;
        let result: R = read(self.token());
        // Release, to whoever closes the token; Acquire, from the others if that is this reader.
        if self.state.fetch_sub(READER, AcqRel) == TAKEN | ENDED | READER {
            self.free(true, source);
        }
        Some(result)
    }

    /// The thread's clock.
    pub(super) fn now(&self, source: &dyn CpuSource) -> Option<u64> {
        self.with_token(source, |token: ThreadToken| source.thread(token))?
    }

    /// Brings the running account up to date, with one read of the clock.
    pub(super) fn refresh(&self, source: &dyn CpuSource) {
        let Some(account) = self.accounts.iter().find(|account: &&Account| account.is_running())
        else {
            return;
        };
        // The token comes first, so that it and the account's start belong to the same thread.
        let read = |token: ThreadToken| {
            let was_read: bool = account.refresh(|| source.thread(token));
            let has_ended: bool = !was_read && self.stop_outside_thread(None);
            (was_read, has_ended)
        };
        let (was_read, has_ended): (bool, bool) = self
            .with_token(source, read)
            .unwrap_or_else(|| (self.state.load(Relaxed) != TAKEN || !account.is_running(), false));
        self.last_read_failed.store(!was_read, Relaxed);
        if !was_read && !has_ended {
            self.failed_reads.fetch_add(1, Relaxed);
        }
    }

    /// Starts an account for a thread that can't do so itself.
    pub(super) fn start_outside_thread(&self, account: usize, now: u64) {
        self.accounts[account].start(now);
        // Release, to `stop_outside_thread`.
        self.is_outside.store(true, Release);
    }

    /// Stops that account, at `now` or with the thread gone. Only the first caller does.
    pub(super) fn stop_outside_thread(&self, now: Option<u64>) -> bool {
        // Acquire, from `start_outside_thread`.
        let is_first: bool = self.is_outside.swap(false, Acquire);
        if is_first {
            self.unseen_ends.add(now.is_none().into());
            self.accounts.iter().for_each(|account: &Account| account.stop(now));
        }
        is_first
    }

    /// Stops it at `now`, and makes its slot let go of it, as of one that has ended.
    pub(super) fn give_up_outside_thread(&self, now: Option<u64>) {
        if self.stop_outside_thread(now) {
            self.last_read_failed.store(true, Relaxed);
        }
    }

    pub(super) fn is_billing(&self) -> bool {
        self.accounts.iter().any(Account::is_running)
    }

    pub(super) fn token(&self) -> ThreadToken {
        ThreadToken(self.token.get())
    }

    pub(super) fn serial(&self) -> u64 {
        self.serial.get()
    }

    /// Whether some thread has it, and has not ended.
    pub(super) fn is_held(&self) -> bool {
        // Acquire, from the releases and `free`: all that the last thread did comes before.
        self.is_current() && self.state.load(Acquire) & (TAKEN | ENDED) == TAKEN
    }

    /// All its accounts together, as of the last refresh; `None` if that failed.
    pub(super) fn total(&self) -> Option<u64> {
        let total: u64 =
            self.accounts.iter().filter_map(Account::balance).fold(0, u64::wrapping_add);
        (!self.last_read_failed.load(Relaxed)).then_some(total)
    }

    pub(super) fn unseen_ends(&self) -> u64 {
        self.unseen_ends.get()
    }

    pub(super) fn failed_reads(&self) -> u64 {
        self.failed_reads.load(Relaxed)
    }
}
