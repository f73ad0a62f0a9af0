//! Tells a blocked wait from a spinning one, without a system call for each wait.
//!
//! The CPU clock is read at the edge of a wait only if the last reading is older than a window.
//! The time spent off the CPU since that reading goes to the waits in between, as far as they
//! reach, and the rest is left to the work. All but the last stretch before a reading fits in one
//! window, so no more than a window's length is misplaced for each reading. The scheduler's
//! evidence is divided in the same way.

use crate::cpu::ThreadSample;
use crate::record::{Activity, Figure};
use crate::sync::Word;
use crate::tick::{Stamp, TickRate, Ticks};

/// A window is 100 µs. A reading takes 2 to 4 µs, which comes out of the wait.
const WINDOWS_PER_SECOND: u64 = 10_000;

#[derive(Debug, Default)]
pub(crate) struct BlockedTime {
    read_at: Word,
    /// Ticks for which a stay that began with no reading goes on without one.
    patience: Word,
    /// The last reading's CPU time, time queued and voluntary switches, each plus 1, or 0 if unread.
    last: [Word; 3],
    /// Ticks since then in waits for work, and at sync points.
    work_wait: Word,
    sync_wait: Word,
}

impl BlockedTime {
    pub(crate) fn restart(&self, now: Stamp, sample: ThreadSample, patience: Ticks) {
        self.read_at.set(now.raw());
        self.patience.set(patience.raw());
        for (word, value) in self.last.iter().zip(values(sample)) {
            word.set(value.map_or(0, |value: u64| value.wrapping_add(1)));
        }
        self.work_wait.set(0);
        self.sync_wait.set(0);
    }

    pub(crate) fn window(rate: TickRate) -> Ticks {
        Ticks::from_raw(rate.hz() / WINDOWS_PER_SECOND)
    }

    #[inline]
    pub(crate) fn is_due(&self, now: Stamp, window: Ticks) -> bool {
        self.age(now) > window && self.age(now).raw() >= self.patience.get()
    }

    #[inline]
    fn age(&self, now: Stamp) -> Ticks {
        now.since(Stamp::from_raw(self.read_at.get()))
    }

    #[inline]
    pub(crate) fn add_wait(&self, activity: Activity, length: Ticks) {
        let waited: &Word =
            if activity == Activity::Barrier { &self.sync_wait } else { &self.work_wait };
        waited.add(length.raw());
    }

    /// Takes a new reading, and returns what falls to the waits since the last.
    pub(crate) fn sample(
        &self,
        now: Stamp,
        sample: ThreadSample,
        rate: TickRate,
    ) -> [(Figure, u64); 4] {
        let [used, queued, switches]: [Option<u64>; 3] = std::array::from_fn(|index: usize| {
            Some(values(sample)[index]?.saturating_sub(self.last[index].get().checked_sub(1)?))
        });
        let nanos = |ticks: Ticks| rate.to_duration(ticks).as_nanos() as u64;
        let (age, mut waits): (Ticks, [(Activity, u64); 2]) = (
            self.age(now),
            [
                (Activity::OutOfWork, self.work_wait.get()),
                (Activity::Barrier, self.sync_wait.get()),
            ],
        );
        self.restart(now, sample, Ticks::ZERO);

        let off_cpu: u64 = used.map_or(0, |used: u64| nanos(age).saturating_sub(used));
        let mut left: u64 = off_cpu;
        // The longer kind first: only it can be longer than a window.
        waits.sort_unstable_by_key(|&(_, ticks): &(_, u64)| std::cmp::Reverse(ticks));
        let [longer, shorter]: [(Figure, u64); 2] = waits.map(|(wait, ticks): (Activity, u64)| {
            let blocked: u64 = left.min(nanos(Ticks::from_raw(ticks)));
            left -= blocked;
            (blocked_figure(wait), blocked)
        });
        // Switches have no length, so they go to whichever had most of the stretch.
        let was_waiting: bool = waits[0].1.saturating_add(waits[1].1) > age.raw() / 2;
        let queued: (Figure, u64) =
            (Figure::WAIT_QUEUED_NANOS, queued.unwrap_or(0).min(off_cpu - left));
        [
            longer,
            shorter,
            queued,
            (Figure::WAIT_SWITCHES, switches.filter(|_| was_waiting).unwrap_or(0)),
        ]
    }
}

fn values(sample: ThreadSample) -> [Option<u64>; 3] {
    [sample.cpu, sample.queued, sample.usage.map(|usage| usage.voluntary_switches)]
}

/// The figure that holds the part of `wait` that was spent off the CPU.
pub(crate) fn blocked_figure(wait: Activity) -> Figure {
    if wait == Activity::Barrier { Figure::SYNC_BLOCKED_NANOS } else { Figure::WORK_BLOCKED_NANOS }
}
