//! What one GC thread writes, with no lock.

mod blocked_time;
mod clocks;
mod slot_state;
mod span_ring;
mod stats;
mod worker_state;

pub(super) use blocked_time::blocked_figure;
pub(super) use clocks::Clocks;
pub(super) use slot_state::{SlotState, Slots};
pub(super) use span_ring::SpanRing;
pub(super) use stats::{Flag, PanicGuard, StatsDelta, StatsSpec, ThreadStats};
pub(super) use worker_state::{JoinOutcome, PartTimer, PassId, WorkerState};
