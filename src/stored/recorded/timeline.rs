//! The stored forms of what happened when. Starts are counted from the cycle's.

use serde::{Deserialize, Serialize};

use super::invalid::{Invalid, check_index};
use crate::record::{Activity, Interval, Layout, RawSpan};
use crate::tick::Ticks;

/// One run of a phase.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Run")]
pub(super) struct StoredRun {
    phase: usize,
    start_ticks: u64,
    length_ticks: u64,
}

impl StoredRun {
    pub(super) fn of(&(phase, Interval { start, length }): &(usize, Interval)) -> Self {
        Self { phase, start_ticks: start.raw(), length_ticks: length.raw() }
    }

    pub(super) fn load(self, layout: &Layout) -> Result<(usize, Interval), Invalid> {
        let phase = check_index("phase", self.phase, layout.phases.nodes().len())?;
        Ok((phase, interval(self.start_ticks, self.length_ticks)))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Span")]
pub(super) struct StoredSpan {
    worker: usize,
    #[serde(with = "ActivityForm")]
    activity: Activity,
    start_ticks: u64,
    length_ticks: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Activity", rename = "Activity", rename_all = "snake_case")]
enum ActivityForm {
    Scan,
    OutOfWork,
    Barrier,
}

impl StoredSpan {
    pub(super) fn of(span: &RawSpan) -> Self {
        let RawSpan { worker, activity, interval: Interval { start, length } } = *span;
        Self { worker, activity, start_ticks: start.raw(), length_ticks: length.raw() }
    }

    pub(super) fn load(self, layout: &Layout) -> Result<RawSpan, Invalid> {
        Ok(RawSpan {
            worker: check_index("worker", self.worker, layout.workers)?,
            activity: self.activity,
            interval: interval(self.start_ticks, self.length_ticks),
        })
    }
}

fn interval(start: u64, length: u64) -> Interval {
    Interval { start: Ticks::from_raw(start), length: Ticks::from_raw(length) }
}
