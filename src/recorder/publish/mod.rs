//! What other threads read.

pub(super) mod live_summary;
pub(super) mod queue;
pub(super) mod record_pool;
