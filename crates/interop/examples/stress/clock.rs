//! A clock that can't be trusted.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use fastrand::Rng;
use mark_stats::{Clock, Stamp, TickRate};

/// Real time, plus an offset that any thread can move. Clones share the offset.
#[derive(Clone, Debug)]
pub struct JumpyClock {
    origin: Instant,
    offset: Arc<AtomicU64>,
    jumps: Arc<AtomicU64>,
}

impl JumpyClock {
    pub fn new() -> Self {
        Self { origin: Instant::now(), offset: Arc::default(), jumps: Arc::default() }
    }

    /// Jumps forward or back. Each order of magnitude, from nanoseconds to centuries, is as likely.
    pub fn jump(&self, rng: &mut Rng) {
        self.offset.fetch_add((rng.i64(..) >> rng.u32(..i64::BITS)).cast_unsigned(), Relaxed);
        self.jumps.fetch_add(1, Relaxed);
    }

    pub fn jumps(&self) -> u64 {
        self.jumps.load(Relaxed)
    }
}

impl Clock for JumpyClock {
    fn now(&self) -> Stamp {
        let real: u64 = self.origin.elapsed().as_nanos() as u64;
        Stamp::from_raw(real.wrapping_add(self.offset.load(Relaxed)))
    }

    fn rate(&self) -> TickRate {
        TickRate::NANOSECONDS
    }
}
