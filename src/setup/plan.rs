//! What a recorder's outputs are opened from.

use std::time::Duration;

use super::naming::Naming;
use super::settings::Settings;
use super::stderr::Stderr;
use crate::export::process::Process;
use crate::recorder::Recorder;

/// All that it takes to open the outputs, in the process that started them or in a forked child.
#[derive(Clone)]
pub(super) struct Plan {
    pub(super) recorder: Recorder,
    /// The records that the recorder's queue holds.
    pub(super) capacity: usize,
    pub(super) settings: Settings,
    pub(super) naming: Naming,
    pub(super) stderr: Stderr,
    /// `None` in the process that started the outputs.
    pub(super) fork: Option<Fork>,
}

impl Plan {
    pub(super) fn new(recorder: Recorder, capacity: usize, settings: Settings) -> Self {
        let stderr: Stderr = Stderr::current();
        let naming: Naming = Naming::new(&settings, stderr);
        Self { recorder, capacity, settings, naming, stderr, fork: None }
    }
}

/// Where a recorder stood when its process forked. The child's own figures count from here.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(feature = "setup"), allow(dead_code, reason = "a stored run needs the rest"))]
pub(super) struct Fork {
    pub(super) parent: u32,
    pub(super) uptime: Option<Duration>,
    /// Cycles that had begun, and those of them that had finished.
    pub(super) cycles: u64,
    pub(super) finished: u64,
    pub(super) records_lost: u64,
    pub(super) cycles_abandoned: u64,
}

impl Fork {
    pub(super) fn of(recorder: &Recorder) -> Self {
        Self {
            parent: Process::current().id(),
            uptime: recorder.uptime(),
            cycles: recorder.cycles_begun(),
            finished: recorder.cycles_finished(),
            records_lost: recorder.records_lost(),
            cycles_abandoned: recorder.cycles_abandoned(),
        }
    }
}
