//! The warning about what a table lacks.

use std::fmt::{self, Display};

use super::grid::list;
use super::units::plural;
use crate::record::CycleRecord;

/// Prints a line for those that are not 0, if any.
#[derive(Default)]
pub(super) struct Losses {
    pub(super) clock_errors: u64,
    pub(super) spans: u64,
    pub(super) records: u64,
    pub(super) cycles: u64,
    pub(super) calls: u64,
    pub(super) threads: u64,
    pub(super) disturbed: u64,
    pub(super) clock_steps: u64,
}

impl Losses {
    pub(super) fn of(record: &CycleRecord) -> Self {
        Self {
            clock_errors: record.clock_errors(),
            // Unlisted runs are a loss only to exports: the table's totals hold them.
            spans: record.spans_lost().saturating_sub(record.unlisted_runs()),
            records: record.records_lost(),
            cycles: record.cycles_abandoned(),
            calls: record.calls_refused(),
            threads: record.threads_unmeasured(),
            disturbed: record.cycles_disturbed(),
            clock_steps: record.clock_steps(),
        }
    }
}

impl Display for Losses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let losses = [
            (self.clock_errors, "clock error", ""),
            (self.spans, "span", " lost from the timeline"),
            (self.records, "record", " lost to a full queue"),
            (self.cycles, "cycle", " abandoned so far"),
            (self.calls, "call", " refused so far"),
            (self.threads, "thread", " without CPU time so far (raise `max_threads`)"),
            (self.disturbed, "cycle", " so far lost figures to a thread stopped in the recorder"),
            (self.clock_steps, "step", " so far between the clock and the calendar"),
        ];
        let losses = losses.into_iter().filter(|&(number, ..)| number > 0);
        list(f, "warning", losses.map(|(number, noun, rest)| plural(number, noun) + rest))
    }
}
