//! What other threads read. None of them can hold up a cycle.

mod history;
mod live_summary;
mod queue;

pub(super) use history::History;
pub(super) use live_summary::LiveSummary;
pub(super) use queue::Queue;
