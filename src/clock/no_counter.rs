//! The twin of `counter.rs`, for a target with no clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::tick::{Stamp, TickRate};

/// Runs backward, so that every interval is dropped. One that stood still would report times of 0.
#[derive(Clone)]
pub(crate) struct Counter(Arc<AtomicU64>);

impl Counter {
    pub(super) fn calibrated() -> Self {
        Self(Arc::default())
    }

    pub(super) fn now(&self) -> Stamp {
        Stamp::from_raw(self.0.fetch_sub(1, Ordering::Relaxed))
    }

    pub(super) fn rate(&self) -> TickRate {
        TickRate::NANOSECONDS
    }
}
