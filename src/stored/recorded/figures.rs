//! The stored form of a worker's figures, or of a sum of them.

use serde::{Deserialize, Serialize};
use static_assertions::const_assert_eq;

use super::invalid::Invalid;
use super::named::Named;
use crate::record::{Figure, Figures, Layout};

const BUILT_IN: [(&str, Figure); 22] = [
    ("objects_marked", Figure::OBJECTS_MARKED),
    ("objects_scanned", Figure::OBJECTS_SCANNED),
    ("bytes_scanned", Figure::BYTES_SCANNED),
    ("objects_card_clean", Figure::OBJECTS_CARD_CLEAN),
    ("bytes_card_clean", Figure::BYTES_CARD_CLEAN),
    ("split_arrays_processed", Figure::SPLIT_ARRAYS),
    ("scan_count", Figure::SCAN_BURSTS),
    ("scan_ticks", Figure::SCAN_TICKS),
    ("work_stall_count", Figure::WORK_STALLS),
    ("work_stall_ticks", Figure::WORK_STALL_TICKS),
    ("work_blocked_ns", Figure::WORK_BLOCKED_NANOS),
    ("sync_stall_count", Figure::SYNC_STALLS),
    ("sync_stall_ticks", Figure::SYNC_STALL_TICKS),
    ("sync_blocked_ns", Figure::SYNC_BLOCKED_NANOS),
    ("cpu_ns", Figure::CPU_NANOS),
    ("present_ticks", Figure::PRESENT_TICKS),
    ("late_ticks", Figure::LATE_TICKS),
    ("early_ticks", Figure::EARLY_TICKS),
    ("clock_errors", Figure::CLOCK_ERRORS),
    ("run_ticks", Figure::RUN_TICKS),
    ("rated_bytes", Figure::RATED_BYTES),
    ("rated_ticks", Figure::RATED_TICKS),
];

// A new figure needs a name here.
const_assert_eq!(BUILT_IN.len(), Figure::counter(0).index());

/// The user's counters have a map of their own, so that they may have any name.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Work")]
pub(super) struct StoredWork {
    figures: Named,
    counters: Named,
}

impl StoredWork {
    pub(super) fn of(figures: &Figures, layout: &Layout) -> Self {
        let counters = layout.counters.iter().map(String::as_str).zip((0..).map(Figure::counter));
        Self {
            figures: Named::of(BUILT_IN.map(|(name, figure)| (name, figures.get(figure)))),
            counters: Named::of(counters.map(|(name, figure)| (name, figures.get(figure)))),
        }
    }

    pub(super) fn load(self, layout: &Layout) -> Result<Figures, Invalid> {
        let built_in = self.figures.load("figure", &BUILT_IN.map(|(name, _)| name))?;
        let counters = self.counters.load("counter", &layout.counters)?;
        let all = BUILT_IN.into_iter().map(|(_, figure)| figure).chain((0..).map(Figure::counter));

        let mut figures = Figures::NONE;
        for (figure, value) in all.zip(built_in.into_iter().chain(counters)) {
            if let Some(value) = value {
                figures.set(figure, value);
            }
        }
        Ok(figures)
    }
}
