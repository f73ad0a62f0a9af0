//! What each thread remembers of its seats, so that it gives them up however it ends.

use std::cell::RefCell;
use std::ptr;
use std::sync::{Arc, Weak};

use super::group::MAX_GROUPS;
use super::thread_table::{CpuError, Table};

/// Sets of counters that can measure one thread at once. Inline, so that joining never allocates.
const MAX_TENANCIES: usize = 16;

crate::sync::thread_local! {
    static TENANCIES: RefCell<[Option<Tenancy>; MAX_TENANCIES]> =
        const { RefCell::new([const { None }; MAX_TENANCIES]) };
}

/// Which group a thread's time goes to.
#[derive(Debug, Default)]
pub(super) struct Billing {
    /// The group that the thread joined.
    pub(super) home: Option<usize>,
    /// The group of the innermost loan.
    borrower: Option<usize>,
    /// Open loans to each group, so that loans may end in any order.
    loans: [u32; MAX_GROUPS],
}

impl Billing {
    fn group(&self) -> Option<usize> {
        self.borrower.or(self.home)
    }

    /// Returns the group that the loan interrupts.
    pub(super) fn begin_loan(&mut self, group: usize) -> Option<usize> {
        self.loans[group] = self.loans[group].saturating_add(1);
        self.borrower.replace(group)
    }

    pub(super) fn end_loan(&mut self, group: usize, interrupted: Option<usize>) {
        self.loans[group] = self.loans[group].saturating_sub(1);
        if self.borrower == Some(group) {
            let mut candidates = interrupted.into_iter().chain([group]).chain(0..MAX_GROUPS);
            self.borrower = candidates.find(|&candidate| self.loans[candidate] > 0);
        }
    }
}

/// A thread's hold on a seat.
#[derive(Debug)]
struct Tenancy {
    /// Weak, so that a long-lived thread keeps no dropped counters alive.
    table: Weak<Table>,
    seat: usize,
    billing: Billing,
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        if let Some(table) = self.table.upgrade() {
            let (seat, source) = (&table.seats[self.seat], &*table.source);
            seat.switch(self.billing.group(), None, seat.now(source));
            seat.vacate(source);
        }
    }
}

/// Arranges the calling thread's clean-up now. The C library allocates for that, once a thread.
pub(super) fn prepare_thread() {
    let _ = TENANCIES.try_with(|_| ());
}

/// Applies `change` to the calling thread's billing in `table`, as of its clock reading `now`.
///
/// The thread takes a seat if it has none, and gives it up once it bills no group.
pub(super) fn rebill<R>(
    table: &Arc<Table>,
    preferred_seat: usize,
    now: Option<u64>,
    change: impl FnOnce(&mut Billing) -> R,
) -> Result<R, CpuError> {
    let rebill = |tenancies: &RefCell<[Option<Tenancy>; MAX_TENANCIES]>| {
        let mut tenancies = tenancies.try_borrow_mut().map_err(|_| CpuError::ThreadEnding)?;
        let entry = find_entry(&mut *tenancies, table).ok_or(CpuError::TooManyCounters)?;
        let tenancy = match entry {
            Some(tenancy) => tenancy,
            None => entry.insert(Tenancy {
                seat: table.take_seat(preferred_seat)?,
                table: Arc::downgrade(table),
                billing: Billing::default(),
            }),
        };

        let before = tenancy.billing.group();
        let result = change(&mut tenancy.billing);
        let seat = &table.seats[tenancy.seat];
        seat.switch(before, tenancy.billing.group(), now);

        // With a reader at the clock the seat is kept, for the next loan or the thread's end.
        if tenancy.billing.group().is_none() && seat.try_vacate(&*table.source) {
            tenancy.table = Weak::new();
            *entry = None;
        }
        Ok(result)
    };
    TENANCIES.try_with(rebill).unwrap_or(Err(CpuError::ThreadEnding))
}

/// The entry for `table`, or else an empty one.
fn find_entry<'a>(
    tenancies: &'a mut [Option<Tenancy>],
    table: &Arc<Table>,
) -> Option<&'a mut Option<Tenancy>> {
    let position = |wanted: &dyn Fn(&Weak<Table>) -> bool| {
        tenancies.iter().position(|entry| entry.as_ref().is_some_and(|held| wanted(&held.table)))
    };
    if let Some(own) = position(&|held| ptr::eq(held.as_ptr(), Arc::as_ptr(table))) {
        return tenancies.get_mut(own);
    }
    let free = tenancies.iter().position(Option::is_none);
    let entry = tenancies.get_mut(free.or_else(|| position(&|held| held.strong_count() == 0))?)?;
    *entry = None;
    Some(entry)
}
