//! What one GC thread writes, with no lock.

pub(super) mod blocked_time;
pub(super) mod span_ring;
pub(super) mod stats;
pub(super) mod worker_state;
