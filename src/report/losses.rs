//! The warning about what a table lacks.

use std::fmt::{self, Display};

use super::grid::list;
use super::units::plural;

/// Prints a line for those that are not 0, if any.
#[derive(Default)]
pub(super) struct Losses {
    pub(super) clock_errors: u64,
    pub(super) spans: u64,
    pub(super) records: u64,
    pub(super) cycles: u64,
}

impl Display for Losses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let losses = [
            (self.clock_errors, "clock error", ""),
            (self.spans, "span", " lost from the timeline"),
            (self.records, "record", " lost to a full queue"),
            (self.cycles, "cycle", " abandoned so far"),
        ];
        let losses = losses.into_iter().filter(|&(number, ..)| number > 0);
        list(f, "warning", losses.map(|(number, noun, rest)| plural(number, noun) + rest))
    }
}
