//! The stored forms of what happened when. Starts are counted from the cycle's.

use serde::{Deserialize, Serialize};

use super::invalid::{Invalid, check_index};
use crate::record::{Activity, Interval, Layout, RawSpan};
use crate::tick::Ticks;

/// One pass of a phase.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Run")]
pub(super) struct StoredPass {
    phase: usize,
    start_ticks: u64,
    length_ticks: u64,
}

impl StoredPass {
    pub(super) fn of(&(phase, Interval { start, length }): &(usize, Interval)) -> Self {
        Self { phase, start_ticks: start.raw(), length_ticks: length.raw() }
    }

    pub(super) fn load(self, layout: &Layout) -> Result<(usize, Interval), Invalid> {
        load_pass((self.phase, self.start_ticks, self.length_ticks), layout)
    }
}

pub(super) fn load_pass(
    (phase, start, length): (usize, u64, u64),
    layout: &Layout,
) -> Result<(usize, Interval), Invalid> {
    Ok((check_index("phase", phase, layout.phases.nodes().len())?, interval(start, length)))
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Span")]
pub(super) struct StoredSpan {
    worker: usize,
    activity: StoredActivity,
    start_ticks: u64,
    length_ticks: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct StoredActivity(#[serde(with = "ActivityForm")] pub(super) Activity);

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
        let activity: StoredActivity = StoredActivity(activity);
        Self { worker, activity, start_ticks: start.raw(), length_ticks: length.raw() }
    }

    pub(super) fn load(self, layout: &Layout) -> Result<RawSpan, Invalid> {
        load_span((self.worker, self.activity, self.start_ticks, self.length_ticks), layout)
    }
}

pub(super) fn load_span(
    (worker, StoredActivity(activity), start, length): (usize, StoredActivity, u64, u64),
    layout: &Layout,
) -> Result<RawSpan, Invalid> {
    let worker: usize = check_index("worker", worker, layout.workers)?;
    Ok(RawSpan { worker, activity, interval: interval(start, length) })
}

fn interval(start: u64, length: u64) -> Interval {
    Interval { start: Ticks::from_raw(start), length: Ticks::from_raw(length) }
}
