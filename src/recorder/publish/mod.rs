//! What other threads read. None of them can hold up a cycle.

mod history;
mod live_summary;
mod period;
mod queue;

pub(super) use history::History;
pub(super) use live_summary::LiveSummary;
pub(super) use period::LivePeriod;
pub(super) use queue::Queue;
