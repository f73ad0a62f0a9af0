//! The warning about what a table lacks.

use std::fmt::{self, Display};
use std::time::Duration;

use super::grid::list;
use super::units::{percent, plural};
use crate::record::{KindSummary, Summary, Warnings};
use crate::tick::Ticks;

/// Above this part of the pauses, the recorder's own work can pass for a cost or a gain of the
/// collector's.
const NOTABLE_COST: f64 = 0.05;

impl Warnings {
    /// A phrase for each count that is not 0.
    fn phrases(&self) -> impl Iterator<Item = String> + use<> {
        let [calls, threads, disturbed, clock_steps]: [u64; 4] = self.so_far;
        let counts: [(u64, &str, &str); 8] = [
            (self.clock_errors, "clock error", ""),
            (self.spans, "span", " lost from the timeline"),
            (self.records, "record", " lost to a full queue"),
            (self.cycles, "cycle", " abandoned so far"),
            (calls, "call", " refused so far"),
            (threads, "thread", " without CPU time so far (raise `max_threads`)"),
            (
                disturbed,
                "cycle",
                " so far with missing figures, as a thread was stopped in the recorder",
            ),
            (clock_steps, "step", " so far between the clock and the calendar"),
        ];
        let counts = counts.into_iter().filter(|&(number, ..): &(u64, &str, &str)| number > 0);
        counts.map(|(number, noun, rest): (u64, &str, &str)| plural(number, noun) + rest)
    }
}

impl Display for Warnings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        list(f, "warning", self.phrases())
    }
}

impl Summary {
    /// What its recorder missed, estimated or added to the pauses, such as
    /// `3 calls refused so far`. The words are for people, and may change.
    pub fn warnings(&self) -> Vec<String> {
        let errors = self.kinds().map(|kind: KindSummary<'_>| kind.clock_errors());
        let clock_errors: u64 = errors.fold(0, u64::saturating_add);
        let missed: Warnings =
            Warnings { clock_errors, records: self.records_lost, ..self.totals.warnings };
        missed.phrases().chain(self.estimates()).chain(self.own_cost()).collect()
    }

    fn estimates(&self) -> Option<String> {
        let estimated: u64 = Some(self.estimated_cycles()).filter(|&cycles: &u64| cycles > 0)?;
        Some(format!(
            "CPU times and verdicts of {} are estimated from a sample",
            plural(estimated, "brief cycle")
        ))
    }

    fn own_cost(&self) -> Option<String> {
        let own: Duration =
            self.tick_rate().to_duration(Ticks::from_raw(self.totals.recorder_ticks));
        let share: f64 = (own.as_nanos() as f64 / self.paused_nanos().max(1) as f64).min(1.0);
        (share > NOTABLE_COST)
            .then(|| format!("recording itself took at least {} of the pauses", percent(share)))
    }
}
