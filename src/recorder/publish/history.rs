//! What is remembered from one cycle to the next, and the advice that follows from it.

use std::mem;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::advice::{Advisor, positions};
use crate::diagnosis::{CostHistory, judge};
use crate::record::{CycleRecord, LastHeap, Layout};

/// The atomics are relaxed: each is a whole answer, and one that is a cycle old does no harm.
pub(in crate::recorder) struct History {
    /// Only ever tried. Of two cycles that finish at once, one does without.
    remembered: Mutex<Remembered>,
    /// By [`position`](crate::advice::position).
    advice: Box<[AtomicUsize]>,
    /// Caps them all, so that a loss of CPUs also reaches the kinds that have not run since.
    most: AtomicUsize,
    /// Until someone asks, the advice learns only from the cycles that are sampled.
    is_asked: AtomicBool,
}

struct Remembered {
    costs: CostHistory,
    advisor: Advisor,
    last_heap: LastHeap,
    /// The recorder's total when the last cycle finished.
    calls_refused: u64,
}

impl History {
    pub(in crate::recorder) fn new(layout: &Layout, cpus: Option<usize>) -> Self {
        let advisor: Advisor = Advisor::new(layout, cpus);
        let history: History = Self {
            advice: (0..positions(layout)).map(|_| usize::MAX.into()).collect(),
            most: advisor.most().into(),
            is_asked: false.into(),
            remembered: Mutex::new(Remembered {
                costs: CostHistory::new(layout),
                advisor,
                last_heap: LastHeap::default(),
                calls_refused: 0,
            }),
        };
        // Where `std` boxes a mutex, it does so at the first lock.
        drop(history.remembered.lock());
        history
    }

    /// Learns from a cycle that has just finished, and judges it if it is to be.
    pub(in crate::recorder) fn add(&self, record: &mut CycleRecord) {
        let Ok(mut remembered) = self.remembered.try_lock() else { return judge(record, None) };
        let Remembered { costs, advisor, last_heap, calls_refused } = &mut *remembered;
        record.heap.allocated = last_heap.allocated_before(record);
        if record.is_judged {
            // An estimate must not become the baseline for what is measured.
            judge(record, Some(costs).filter(|_| !record.is_estimated));
        }
        // A worker that was refused still marked, so the record may have too few workers.
        if record.calls_refused > mem::replace(calls_refused, record.calls_refused) {
            return;
        }
        if record.is_estimated && !self.is_asked.load(Relaxed) {
            return;
        }
        advisor.observe(record, |position: usize, workers: usize| {
            self.advice[position].store(workers, Relaxed)
        });
        self.most.store(advisor.most(), Relaxed);
    }

    pub(in crate::recorder) fn advice(&self, position: usize) -> usize {
        if !self.is_asked.load(Relaxed) {
            self.is_asked.store(true, Relaxed);
        }
        self.advice[position].load(Relaxed).min(self.most.load(Relaxed))
    }
}
