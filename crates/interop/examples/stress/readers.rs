//! Threads that read snapshots, summaries and the queue in turn, and never sleep.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;

use mark_stats::Recorder;

use crate::checks::{self, Totals};

/// A summary costs as much as dozens of snapshots, which would be starved if they took equal turns.
const SNAPSHOTS_PER_TURN: u64 = 512;
const TURNS_PER_WINDOW: u64 = 16;

/// How long the readers go on: for their snapshots, and until the run has been worth making.
#[derive(Debug)]
pub struct Quota {
    snapshots: u64,
    claimed: AtomicU64,
    may_end: AtomicBool,
}

impl Quota {
    pub fn new(snapshots: u64) -> Self {
        Self { snapshots, claimed: AtomicU64::new(0), may_end: AtomicBool::new(false) }
    }

    pub fn allow_end(&self) {
        self.may_end.store(true, Relaxed);
    }

    fn claim_turn(&self) -> bool {
        self.claimed.fetch_add(SNAPSHOTS_PER_TURN, Relaxed) < self.snapshots
            || !self.may_end.load(Relaxed)
    }
}

/// What readers have read and checked.
#[derive(Debug, Default)]
pub struct Seen {
    pub snapshots: u64,
    pub summaries: u64,
    pub records: u64,
    /// The sum of the summaries that were taken.
    pub windows: Totals,
}

impl Seen {
    pub fn drain_queue(&mut self, recorder: &Recorder) {
        for record in recorder.drain_queue() {
            checks::record(&record);
            self.records += 1;
        }
    }

    pub fn take_window(&mut self, recorder: &Recorder) {
        self.windows = self.windows + checks::summary(&recorder.take_summary());
    }

    fn plus(self, other: Self) -> Self {
        Self {
            snapshots: self.snapshots + other.snapshots,
            summaries: self.summaries + other.summaries,
            records: self.records + other.records,
            windows: self.windows + other.windows,
        }
    }
}

/// Runs two readers, so that they race with each other too, until the quota is met.
pub fn read_without_rest(recorder: &Recorder, quota: &Quota) -> Seen {
    thread::scope(|scope: &thread::Scope<'_, '_>| {
        let other: thread::ScopedJoinHandle<'_, Seen> = scope.spawn(|| read(recorder, quota));
        read(recorder, quota).plus(other.join().expect("a panic ends the process"))
    })
}

fn read(recorder: &Recorder, quota: &Quota) -> Seen {
    let mut seen = Seen::default();
    let mut earlier = recorder.cpu().snapshot();
    while quota.claim_turn() {
        for _ in 0..SNAPSHOTS_PER_TURN {
            let now = recorder.cpu().snapshot();
            checks::snapshot(&now, &earlier);
            earlier = now;
        }
        seen.snapshots += SNAPSHOTS_PER_TURN;

        seen.summaries += 1;
        if seen.summaries % TURNS_PER_WINDOW == 0 {
            seen.take_window(recorder);
        } else {
            checks::summary(&recorder.summary());
        }
        seen.drain_queue(recorder);
    }
    seen
}
