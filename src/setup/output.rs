//! What an exporter feeds.

use std::io;

use super::stderr::Stderr;
use crate::export::JfrWriter;
use crate::recorder::QueuedCycle;
use crate::{CycleRecord, Recorder};

/// Cycles that have come out of a recorder's queue, oldest first.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub(super) recorder: &'a Recorder,
    pub(super) cycles: &'a [QueuedCycle],
}

impl<'a> Batch<'a> {
    pub(super) fn records(self) -> impl Iterator<Item = &'a CycleRecord> {
        self.cycles.iter().filter_map(move |cycle: &QueuedCycle| cycle.record(self.recorder))
    }
}

/// Each method is called again after a failure.
pub(super) trait Output: Send {
    fn write(&mut self, batch: Batch<'_>) -> io::Result<()>;

    /// Whether it is given records as soon as they are found, so that a killed process loses little.
    /// Any other is written a few times a second, with records or without, since each write has a
    /// cost: a JFR file repeats its types.
    fn is_prompt(&self) -> bool {
        false
    }

    /// Called a few times a second, and at each flush, when all the records so far have been given.
    fn catch_up(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// The process may be about to end with no call of [`close`](Self::close).
    fn prepare_exit(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        self.prepare_exit()
    }
}

impl Output for JfrWriter {
    fn write(&mut self, batch: Batch<'_>) -> io::Result<()> {
        self.append(batch.records())
    }
}

#[cfg(feature = "trace")]
impl Output for crate::export::TraceFile {
    fn write(&mut self, batch: Batch<'_>) -> io::Result<()> {
        self.append(&batch.records().collect::<Vec<&CycleRecord>>())
    }

    fn close(&mut self) -> io::Result<()> {
        self.finish()
    }
}

#[cfg(feature = "hsperf")]
impl Output for crate::export::HsperfFile {
    fn write(&mut self, batch: Batch<'_>) -> io::Result<()> {
        batch.records().for_each(|record: &CycleRecord| self.add_cycle(record));
        self.try_publish()
    }
}

/// The recorder's own summary, which also counts the cycles that the queue had no room for.
pub(super) struct FinalSummary(pub(super) Recorder, pub(super) Stderr);

impl Output for FinalSummary {
    fn write(&mut self, _batch: Batch<'_>) -> io::Result<()> {
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        let Self(recorder, stderr) = self;
        let warning: String = match recorder.calls_refused() {
            0 => String::new(),
            calls => format!("warning: figures may be missing; calls refused: {calls}\n"),
        };
        stderr.write(&format!("{}\n{warning}", recorder.summary()))
    }
}
