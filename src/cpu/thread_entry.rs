//! One thread's place in the counters: written by that thread, read by any, with no lock.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::account::Account;
use super::source::{CpuSource, ThreadToken};
use crate::sync::{AtomicBool, AtomicU64, Word};

/// A place for one thread at a time.
#[derive(Debug)]
pub(super) struct ThreadEntry {
    /// The flags below, and a [`READER`] for each thread that is reading the clock.
    state: AtomicU64,
    token: Word,
    pub(super) accounts: Box<[Account]>,
    failed_reads: AtomicU64,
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
            token: Word::default(),
            accounts: (0..accounts).map(|_| Account::default()).collect(),
            failed_reads: AtomicU64::new(0),
            last_read_failed: AtomicBool::new(false),
        }
    }

    /// Gives the entry to the calling thread, if it is free.
    pub(super) fn try_take(&self, source: &dyn CpuSource) -> bool {
        // Acquire, from `free`: the accounts stand as the last thread left them.
        if self.state.load(Relaxed) != 0
            || self.state.compare_exchange(0, TAKEN, Acquire, Relaxed).is_err()
        {
            return false;
        }
        self.last_read_failed.store(false, Relaxed);
        if let Some(token) = source.open() {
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
        if let Some(account) = from.and_then(|index| self.accounts.get(index)) {
            account.stop(now);
        }
        if let (Some(account), Some(now)) = (to.and_then(|index| self.accounts.get(index)), now) {
            account.start(now);
        }
    }

    /// Frees the entry, unless a reader is at its clock.
    pub(super) fn try_release(&self, source: &dyn CpuSource) -> bool {
        let unread = |state| (state < READER).then_some(TAKEN);
        // Acquire, from readers as they leave; Release, to those that are turned away.
        let closed = self.state.fetch_update(AcqRel, Relaxed, unread);
        closed.map(|before| self.free(before & READABLE != 0, source)).is_ok()
    }

    /// Frees the entry of a thread that is ending, or has the last reader of its clock do so.
    ///
    /// The system may give the clock's id to another thread at once. That does no harm, since the
    /// accounts have stopped and a reading in progress is therefore discarded.
    pub(super) fn release(&self, source: &dyn CpuSource) {
        let end = |state| match state {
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
            source.close(ThreadToken(self.token.get()));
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
        let enter = |state| (state & READABLE != 0).then_some(state + READER);
        // Acquire, from `try_take` for the token, or from a release for the balance that it left.
        self.state.fetch_update(Acquire, Acquire, enter).ok()?;
        let result = read(ThreadToken(self.token.get()));
        // Release, to whoever closes the token; Acquire, from the others if that is this reader.
        if self.state.fetch_sub(READER, AcqRel) == TAKEN | ENDED | READER {
            self.free(true, source);
        }
        Some(result)
    }

    /// The thread's clock.
    pub(super) fn now(&self, source: &dyn CpuSource) -> Option<u64> {
        self.with_token(source, |token| source.thread(token))?
    }

    /// Brings the running account up to date, with one read of the clock.
    pub(super) fn refresh(&self, source: &dyn CpuSource) {
        let Some(account) = self.accounts.iter().find(|account| account.is_running()) else {
            return;
        };
        // The token comes first, so that it and the account's start belong to the same thread.
        let was_read = self
            .with_token(source, |token| account.refresh(|| source.thread(token)))
            .unwrap_or_else(|| self.state.load(Relaxed) != TAKEN || !account.is_running());
        self.last_read_failed.store(!was_read, Relaxed);
        if !was_read {
            self.failed_reads.fetch_add(1, Relaxed);
        }
    }

    /// All its accounts together, as of the last refresh; `None` if that failed.
    pub(super) fn total(&self) -> Option<u64> {
        let total = self.accounts.iter().filter_map(Account::balance).fold(0, u64::wrapping_add);
        (!self.last_read_failed.load(Relaxed)).then_some(total)
    }

    pub(super) fn failed_reads(&self) -> u64 {
        self.failed_reads.load(Relaxed)
    }
}
