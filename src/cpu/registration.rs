//! What each thread remembers of its entries, so that it gives them up however it ends.

use std::cell::{Ref, RefCell, RefMut};
use std::ptr;
use std::sync::{Arc, Weak};

use super::account::WORKER_ACCOUNTS;
use super::attached::AttachedThreads;
use super::group::MAX_GROUPS;
use super::thread_table::{CpuError, ThreadTable};
use crate::fork::Generation;

/// Sets of counters that can measure one thread at once. Inline, so that joining never allocates.
const MAX_REGISTRATIONS: usize = 16;
const MAX_ACCOUNTS: usize = WORKER_ACCOUNTS + MAX_GROUPS;

type Registrations = [Option<Registration>; MAX_REGISTRATIONS];

crate::sync::thread_local! {
    static REGISTRATIONS: RefCell<Registrations> =
        const { RefCell::new([const { None }; MAX_REGISTRATIONS]) };
}

/// A thread's hold on an entry, and which account its time goes to.
///
/// It stays when the entry is given up, so that a thread that lends often finds it at once.
#[derive(Debug)]
pub(super) struct Registration {
    /// Weak, so that a long-lived thread keeps no dropped counters alive.
    table: Weak<ThreadTable>,
    generation: Generation,
    pub(super) entry: usize,
    has_entry: bool,
    /// The account of the group that the thread joined.
    home: Option<usize>,
    /// The account of the innermost loan.
    borrower: Option<usize>,
    /// Open loans to each account, so that loans may end in any order.
    loans: [u32; MAX_ACCOUNTS],
    open_loans: u32,
    /// The slot that the thread is attached to, and its place there.
    attached: Option<(Arc<AttachedThreads>, usize)>,
    /// The thread's clock at the last change.
    since: Option<u64>,
    /// Nanoseconds in the workers' accounts that no worker has yet taken for its cycle.
    pub(super) unclaimed: u64,
}

impl Registration {
    #[inline]
    fn is_in(&self, table: &ThreadTable) -> bool {
        ptr::eq(self.table.as_ptr(), table) && self.generation.is_current()
    }

    /// The thread's clock at the last change.
    pub(super) fn clock(&self) -> Option<u64> {
        self.since
    }

    fn account(&self) -> Option<usize> {
        self.borrower.or(self.home)
    }

    pub(super) fn join(&mut self, account: usize) {
        self.home = Some(account);
    }

    pub(super) fn leave(&mut self, table: &ThreadTable) {
        self.detach(table);
        self.home = None;
    }

    /// Returns the account that the loan interrupts.
    pub(super) fn begin_loan(&mut self, account: usize) -> Option<usize> {
        self.loans[account] = self.loans[account].saturating_add(1);
        self.open_loans = self.open_loans.saturating_add(1);
        self.borrower.replace(account)
    }

    pub(super) fn end_loan(&mut self, account: usize, interrupted: Option<usize>) {
        // A loan from before a fork has no count here.
        let Some(left) = self.loans[account].checked_sub(1) else { return };
        (self.loans[account], self.open_loans) = (left, self.open_loans - 1);
        if self.open_loans == 0 {
            self.borrower = None;
        } else if self.borrower == Some(account) {
            let mut candidates = interrupted.into_iter().chain([account]).chain(0..MAX_ACCOUNTS);
            self.borrower = candidates.find(|&candidate: &usize| self.loans[candidate] > 0);
        }
    }

    pub(super) fn is_worker(&self) -> bool {
        self.loans[..WORKER_ACCOUNTS].iter().any(|&loans: &u32| loans > 0)
    }

    /// A thread's time is one slot's, so it leaves any other.
    pub(super) fn attach(
        &mut self,
        table: &ThreadTable,
        slot: &Arc<AttachedThreads>,
    ) -> Result<(), CpuError> {
        self.detach(table);
        self.attached = Some((Arc::clone(slot), slot.add(self.entry, self.total(table))?));
        Ok(())
    }

    fn detach(&mut self, table: &ThreadTable) {
        if let Some((slot, place)) = self.attached.take() {
            slot.remove(place, self.total(table));
        }
    }

    /// The entry's total as of the change in hand.
    fn total(&self, table: &ThreadTable) -> Option<u64> {
        let (entry, now) = (&table.entries[self.entry], self.since?);
        if let Some(account) = self.account() {
            entry.accounts[account].refresh(|| Some(now));
        }
        entry.total()
    }

    /// Applies `change` as of the thread's clock reading `now`.
    fn update<R>(
        &mut self,
        table: &ThreadTable,
        now: Option<u64>,
        change: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let (before, since): (Option<usize>, Option<u64>) =
            (self.account(), std::mem::replace(&mut self.since, now));
        if before.is_some_and(|account: usize| account < WORKER_ACCOUNTS) {
            self.unclaimed +=
                now.zip(since).map_or(0, |(now, since): (u64, u64)| now.saturating_sub(since));
        }
        let result: R = change(self);
        table.entries[self.entry].switch(before, self.account(), now);
        result
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if let Some(table) =
            self.table.upgrade().filter(|_| self.has_entry && self.generation.is_current())
        {
            let (entry, source) = (&table.entries[self.entry], &*table.source);
            self.update(&table, entry.now(source), |thread: &mut Registration| {
                thread.leave(&table);
                thread.borrower = None;
            });
            entry.release(source);
        }
    }
}

/// Arranges the calling thread's clean-up now. The C library allocates for that, once a thread.
pub(super) fn prepare_thread() {
    super::probe::prepare_thread();
    let _ = REGISTRATIONS.try_with(|_| ());
}

/// Applies `change` to the calling thread's registration in `table`, as of the clock reading
/// that `now` gives.
///
/// The thread takes an entry if it has none, and gives it up once it bills no account.
pub(super) fn update<R>(
    table: &Arc<ThreadTable>,
    preferred_entry: usize,
    now: impl FnOnce(&Registration) -> Option<u64>,
    change: impl FnOnce(&mut Registration) -> R,
) -> Result<R, CpuError> {
    let update = |registrations: &RefCell<Registrations>| {
        let mut all: RefMut<'_, Registrations> =
            registrations.try_borrow_mut().map_err(|_| CpuError::ThreadEnding)?;
        let thread: &mut Registration = find(&mut all, table).ok_or(CpuError::TooManyCounters)?;
        if !thread.has_entry {
            (thread.entry, thread.has_entry) = (table.take_entry(preferred_entry, None)?, true);
        }
        let result: R = thread.update(table, now(thread), change);
        // With a reader at the clock the entry is kept, for the next loan or the thread's end.
        if thread.account().is_none() && table.entries[thread.entry].try_release(&*table.source) {
            (thread.has_entry, thread.unclaimed) = (false, 0);
        }
        Ok(result)
    };
    REGISTRATIONS.try_with(update).unwrap_or(Err(CpuError::ThreadEnding))
}

/// Whether the calling thread has an entry in `table`.
pub(super) fn has_entry(table: &Arc<ThreadTable>) -> bool {
    let look = |all: &RefCell<Registrations>| {
        all.try_borrow().is_ok_and(|all: Ref<'_, Registrations>| {
            all.iter().flatten().any(|it: &Registration| it.is_in(table) && it.has_entry)
        })
    };
    REGISTRATIONS.try_with(look).unwrap_or(false)
}

#[inline]
fn find<'a>(all: &'a mut Registrations, table: &Arc<ThreadTable>) -> Option<&'a mut Registration> {
    match all.iter().position(|place: &Option<Registration>| {
        place.as_ref().is_some_and(|it: &Registration| it.is_in(table))
    }) {
        Some(position) => all[position].as_mut(),
        None => register(all, table),
    }
}

#[cold]
fn register<'a>(
    all: &'a mut Registrations,
    table: &Arc<ThreadTable>,
) -> Option<&'a mut Registration> {
    super::probe::prepare_thread();
    let is_in_use = |it: &Registration| {
        it.has_entry && it.generation.is_current() && it.table.strong_count() > 0
    };
    // An empty place first, since dropping a registration may free memory.
    let empty: Option<usize> = all.iter().position(Option::is_none);
    let position: usize =
        empty.or_else(|| all.iter().flatten().position(|it: &Registration| !is_in_use(it)))?;
    Some(all[position].insert(Registration {
        table: Arc::downgrade(table),
        generation: Generation::current(),
        entry: 0,
        has_entry: false,
        home: None,
        borrower: None,
        loans: [0; MAX_ACCOUNTS],
        open_loans: 0,
        attached: None,
        since: None,
        unclaimed: 0,
    }))
}
