//! How idle workers find work, and agree that none is left.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use crossbeam_deque::{Stealer, Worker as Deque};
use crossbeam_utils::{Backoff, CachePadded};

use crate::heap::ObjectId;

/// An idle worker sleeps this long for each worker there is, so that together they poll at a steady
/// rate and leave the cores to those with work.
const NAP_PER_WORKER: Duration = Duration::from_micros(20);

/// The references of a marked object that are still to be followed.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub object: ObjectId,
    /// Not 0 only for the rest of a split array.
    pub first_reference: u32,
    /// The object was scanned before, and has been written to since.
    pub from_card: bool,
}

impl Task {
    #[inline]
    pub fn new(object: ObjectId) -> Self {
        Self { object, first_reference: 0, from_card: false }
    }
}

pub struct Market {
    unclaimed_queues: Mutex<Vec<Deque<Task>>>,
    stealers: Vec<Stealer<Task>>,
    /// Workers that may hold work. One stops counting only when its own queue is empty, and counts
    /// again before it steals, so at 0 there is no work anywhere.
    busy: CachePadded<AtomicUsize>,
}

impl Market {
    pub fn new(workers: usize) -> Self {
        // An owner goes depth first, while thieves take the oldest and so largest pieces.
        let queues: Vec<_> = (0..workers).map(|_| Deque::new_lifo()).collect();
        let stealers: Vec<Stealer<Task>> = queues.iter().map(Deque::stealer).collect();
        Self { unclaimed_queues: Mutex::new(queues), stealers, busy: CachePadded::default() }
    }

    pub fn take_queues(&self) -> Vec<Deque<Task>> {
        std::mem::take(&mut self.unclaimed_queues.lock().expect("nothing panics under this lock"))
    }

    pub fn rearm(&self, workers: usize) {
        self.busy.store(workers, SeqCst);
    }

    /// Waits until worker `thief` has stolen into its empty `queue`, or all `workers` are out of
    /// work.
    pub fn steal_or_terminate(&self, thief: usize, workers: usize, queue: &Deque<Task>) -> bool {
        // Each thief starts at its neighbour, so that they don't all rob the same victim.
        let victims = || self.stealers[thief + 1..workers].iter().chain(&self.stealers[..thief]);
        let backoff: Backoff = Backoff::new();
        while self.busy.fetch_sub(1, SeqCst) > 1 {
            while victims().all(Stealer::is_empty) {
                if self.busy.load(SeqCst) == 0 {
                    return false;
                } else if backoff.is_completed() {
                    thread::sleep(NAP_PER_WORKER * workers as u32);
                } else {
                    backoff.snooze();
                }
            }
            self.busy.fetch_add(1, SeqCst);
            if victims().any(|victim: &Stealer<Task>| victim.steal_batch(queue).is_success()) {
                return true;
            }
        }
        false
    }
}
