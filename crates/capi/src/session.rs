//! What a recorder's handle stands for.

use std::sync::Mutex;

use mark_stats::{Counter, CycleKind, Outputs, Phase, Recorder};

use crate::config::MARK_STATS_ANY;
use crate::cycle::OpenCycles;
use crate::last::LastRecord;
use crate::status::Outcome;
use crate::status::Status::MarkStatsNotDeclared;

pub(crate) struct Session {
    pub(crate) recorder: Recorder,
    pub(crate) names: Names,
    pub(crate) cycles: OpenCycles,
    pub(crate) last: LastRecord,
    /// Taken by the one call that stops the recorder.
    pub(crate) outputs: Mutex<Option<Outputs>>,
}

impl Session {
    pub(crate) fn new(recorder: Recorder, names: Names, outputs: Outputs) -> Self {
        let (cycles, last) = Default::default();
        Self { recorder, names, cycles, last, outputs: Mutex::new(Some(outputs)) }
    }

    /// Makes reports show a call that failed, since a collector is free to ignore statuses.
    #[cold]
    pub(crate) fn count_refusal(&self) {
        // The recorder counts each join that it refuses, and has no such worker.
        drop(self.recorder.worker(usize::MAX));
    }
}

/// What the indices in calls stand for.
#[derive(Default)]
pub(crate) struct Names {
    pub(crate) kinds: Vec<CycleKind>,
    pub(crate) phases: Vec<Phase>,
    pub(crate) causes: Vec<&'static str>,
    pub(crate) counters: Vec<Counter>,
    /// Records give their counters by name.
    pub(crate) counter_names: Vec<String>,
}

pub(crate) fn pick<T: Copy>(declared: &[T], index: u32) -> Outcome<T> {
    declared.get(index as usize).copied().ok_or(MarkStatsNotDeclared)
}

/// `None` for [`MARK_STATS_ANY`].
pub(crate) fn pick_or_any<T: Copy>(declared: &[T], index: u32) -> Outcome<Option<T>> {
    (index != MARK_STATS_ANY).then(|| pick(declared, index)).transpose()
}
