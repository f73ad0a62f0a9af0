//! What a summary knows of the whole time that it covers, between cycles too.

use std::time::Duration;

use super::Summary;
use crate::record::LastHeap;

/// The lengths of window for which a recorder keeps utilisation, with their names in outputs.
pub(crate) const UTILISATION_WINDOWS: [(Duration, &str); 4] = [
    (Duration::from_millis(1), "1ms"),
    (Duration::from_millis(10), "10ms"),
    (Duration::from_millis(100), "100ms"),
    (Duration::from_secs(1), "1s"),
];

/// Nanoseconds, from the start of a summary's window until it was read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Period {
    pub(crate) elapsed: Option<u64>,
    pub(crate) gc_cpu: Option<u64>,
    pub(crate) process_cpu: Option<u64>,
    /// The most time paused in any one window, for each of the [`UTILISATION_WINDOWS`].
    pub(crate) most_paused: [Option<u64>; UTILISATION_WINDOWS.len()],
    /// For working out the allocation of records that were stored without it.
    pub(crate) last_heap: LastHeap,
}

/// Summaries of the same cycles are equal, whenever each was read.
impl PartialEq for Period {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Summary {
    /// GC's part of the process's CPU time, from 0 to 1, until the summary was read. The time
    /// between cycles counts too.
    ///
    /// `None` if either was not measured, and in a summary [of records](Self::of).
    pub fn gc_cpu_share(&self) -> Option<f64> {
        let process: u64 = self.period.process_cpu.filter(|&nanos: &u64| nanos > 0)?;
        // The clocks are read one after another, so GC can read a little above the process.
        Some((self.period.gc_cpu? as f64 / process as f64).min(1.0))
    }

    /// Minimum mutator utilisation: the least part, from 0 to 1, that pauses left to the program in
    /// any stretch of time as long as `window`. It shows pauses that bunch together.
    ///
    /// It is kept for windows of **1 ms, 10 ms, 100 ms and 1 s**, to within 0.01. Only pauses
    /// count, and not barriers or concurrent work. `None` for any other window, for one longer than
    /// the summary covers, after a clock error in a pause, and in a summary [of records](Self::of).
    pub fn mutator_utilisation(&self, window: Duration) -> Option<f64> {
        let position: usize =
            UTILISATION_WINDOWS.iter().position(|&(length, _): &(Duration, _)| length == window)?;
        let left: Duration =
            window.saturating_sub(Duration::from_nanos(self.period.most_paused[position]?));
        Some(left.div_duration_f64(window))
    }
}
