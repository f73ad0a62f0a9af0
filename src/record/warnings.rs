//! Counts of what a recorder missed.

use super::CycleRecord;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Warnings {
    pub(crate) clock_errors: u64,
    pub(crate) spans: u64,
    pub(crate) records: u64,
    pub(crate) cycles: u64,
    /// The recorder's running totals, in the order of [`Self::SO_FAR`].
    pub(crate) so_far: [u64; 4],
}

impl Warnings {
    /// The stored names of the running totals.
    #[cfg(feature = "serde")]
    pub(crate) const SO_FAR: [&str; 4] =
        ["calls_refused", "threads_unmeasured", "cycles_disturbed", "clock_steps"];

    pub(crate) fn of(record: &CycleRecord) -> Self {
        Self {
            clock_errors: record.clock_errors(),
            // Unlisted passes are a loss only to exports: the table's totals hold them.
            spans: record.spans_lost().saturating_sub(record.unlisted_passes()),
            records: record.records_lost(),
            cycles: record.cycles_abandoned(),
            ..Self::so_far(record)
        }
    }

    pub(super) fn so_far(record: &CycleRecord) -> Self {
        let CycleRecord {
            calls_refused, threads_unmeasured, cycles_disturbed, clock_steps, ..
        } = *record;
        let so_far: [u64; 4] = [calls_refused, threads_unmeasured, cycles_disturbed, clock_steps];
        Self { so_far, ..Self::default() }
    }

    pub(super) fn keep_greatest(&mut self, other: &Self) {
        self.so_far =
            std::array::from_fn(|index: usize| self.so_far[index].max(other.so_far[index]));
    }
}
