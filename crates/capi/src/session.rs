//! What a recorder's handle stands for.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use mark_stats::{Counter, CycleKind, Outputs, Phase, Recorder};

use crate::config::MARK_STATS_ANY;
use crate::cycle::OpenCycles;
use crate::last::LastRecord;
use crate::status::Status::MarkStatsNotDeclared;
use crate::status::{Outcome, Status, message};

pub(crate) struct Session {
    pub(crate) recorder: Recorder,
    pub(crate) names: Names,
    pub(crate) cycles: OpenCycles,
    pub(crate) last: LastRecord,
    /// Taken by the one call that stops the recorder.
    outputs: Mutex<Option<Outputs>>,
    /// The status of the first call that failed, or 0.
    first_refusal: AtomicI32,
}

impl Session {
    pub(crate) fn new(recorder: Recorder, names: Names, outputs: Outputs) -> Self {
        let (cycles, last, first_refusal) = Default::default();
        Self { recorder, names, cycles, last, outputs: Mutex::new(Some(outputs)), first_refusal }
    }

    /// Completes the outputs, and tells the programmer of a misuse that no record may have shown.
    pub(crate) fn close(&self) {
        self.cycles.abandon_all();
        drop(self.outputs.try_lock().ok().and_then(|mut outputs| outputs.take()));
        let first = self.first_refusal.load(Relaxed);
        if first != 0 {
            let (count, cause) = (self.recorder.calls_refused(), message(first).to_string_lossy());
            let line = format!("MARK_STATS: calls that failed: {count}; the first: {cause}\n");
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }

    /// Makes reports show a call that failed, since a collector is free to ignore statuses.
    #[cold]
    pub(crate) fn count_refusal(&self, status: Status) {
        let _ = self.first_refusal.compare_exchange(0, status as i32, Relaxed, Relaxed);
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
