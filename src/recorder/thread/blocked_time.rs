//! Tells a blocked wait from a spinning one, without a system call for each wait.
//!
//! The CPU clock is read at the edge of a wait only if the last reading is older than a window.
//! The time spent off the CPU since that reading goes to the waits in between, as far as they
//! reach, and the rest is left to the work. All but the last stretch before a reading fits in one
//! window, so no more than a window's length is misplaced for each reading.

use std::time::Duration;

use crate::record::{Activity, Figure};
use crate::sync::Word;
use crate::tick::{Stamp, TickRate, Ticks};

/// A window is 100 µs. A read takes about 0.5 µs, so two for each window cost at most 1%.
const WINDOWS_PER_SECOND: u64 = 10_000;

#[derive(Debug, Default)]
pub(crate) struct BlockedTime {
    read_at: Word,
    /// The last reading in nanoseconds, plus 1; 0 if there is none.
    reading: Word,
    /// Ticks since then in waits for work, and at sync points.
    work_wait: Word,
    sync_wait: Word,
}

impl BlockedTime {
    pub(crate) fn restart(&self, now: Stamp, cpu_nanos: Option<u64>) {
        self.read_at.set(now.raw());
        self.reading.set(cpu_nanos.map_or(0, |nanos| nanos.wrapping_add(1)));
        self.work_wait.set(0);
        self.sync_wait.set(0);
    }

    pub(crate) fn is_due(&self, now: Stamp, rate: TickRate) -> bool {
        self.age(now).raw() > rate.hz() / WINDOWS_PER_SECOND
    }

    fn age(&self, now: Stamp) -> Ticks {
        now.since(Stamp::from_raw(self.read_at.get()))
    }

    pub(crate) fn add_wait(&self, activity: Activity, length: Ticks) {
        let waited = if activity == Activity::Barrier { &self.sync_wait } else { &self.work_wait };
        waited.add(length.raw());
    }

    /// Takes a new reading, and returns the nanoseconds that each kind of wait was blocked for.
    pub(crate) fn sample(
        &self,
        now: Stamp,
        cpu_nanos: Option<u64>,
        rate: TickRate,
    ) -> [(Figure, u64); 2] {
        let used = cpu_nanos
            .zip(self.reading.get().checked_sub(1))
            .map(|(now, last)| now.saturating_sub(last));
        let off_cpu = used
            .map(|used| rate.to_duration(self.age(now)).saturating_sub(Duration::from_nanos(used)));
        let mut off_cpu = off_cpu.unwrap_or_default();

        let mut waits = [
            (Activity::OutOfWork, self.work_wait.get()),
            (Activity::Barrier, self.sync_wait.get()),
        ];
        // The longer kind first: only it can be longer than a window.
        waits.sort_unstable_by_key(|&(_, ticks)| std::cmp::Reverse(ticks));
        self.restart(now, cpu_nanos);
        waits.map(|(wait, ticks)| {
            let blocked = off_cpu.min(rate.to_duration(Ticks::from_raw(ticks)));
            off_cpu -= blocked;
            (blocked_figure(wait), blocked.as_nanos() as u64)
        })
    }
}

/// The figure that holds the part of `wait` that was spent off the CPU.
pub(crate) fn blocked_figure(wait: Activity) -> Figure {
    if wait == Activity::Barrier { Figure::SYNC_BLOCKED_NANOS } else { Figure::WORK_BLOCKED_NANOS }
}
