//! Runs the mark loop on some threads, and times it.

use std::iter::{repeat_n, repeat_with};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::heap::{Counts, Heap};
use super::marker::Marker;
use super::measured_region;
use super::work_list::WorkList;

/// Marks a heap several times over, with the roots divided between the threads.
pub struct Job<'a, L> {
    heap: &'a Heap,
    /// A bitmap for each pass, so that none is cleared while the clock runs.
    bitmaps: Vec<Box<[AtomicU64]>>,
    /// Kept from run to run, so that every way of counting works on the same memory.
    lists: Vec<CachePadded<Mutex<L>>>,
}

impl<'a, L: WorkList> Job<'a, L> {
    pub fn new(heap: &'a Heap, threads: usize, passes: usize) -> Self {
        assert_eq!(heap.roots.len() % threads, 0, "the threads can't share the roots evenly");
        let (words, objects): (usize, usize) = (heap.words.len(), heap.live.marked as usize);
        let bitmap = || repeat_with(AtomicU64::default).take(words.div_ceil(64)).collect();
        let list = || CachePadded::new(Mutex::new(L::with_room_for(objects)));
        Self {
            heap,
            bitmaps: repeat_with(bitmap).take(passes).collect(),
            lists: repeat_with(list).take(threads).collect(),
        }
    }

    /// What one run must count.
    pub fn expected(&self) -> Counts {
        repeat_n(self.heap.live, self.bitmaps.len()).sum()
    }

    pub(super) fn threads(&self) -> usize {
        self.lists.len()
    }

    /// Bursts in one run, on all threads together.
    pub fn bursts(&self) -> usize {
        self.bitmaps.len() * self.heap.roots.len()
    }

    /// Calls `work` on each thread, and returns the slowest thread's time.
    pub(super) fn run(&self, work: impl Fn(Share<'_, L>) -> Duration + Sync) -> Duration {
        let words = || self.bitmaps.iter().flatten();
        words().for_each(|word: &AtomicU64| word.store(0, Relaxed));

        let ready: AtomicUsize = AtomicUsize::new(0);
        let work = |thread: usize| {
            let list: MutexGuard<'_, L> = self.lists[thread].lock().unwrap();
            work(Share { job: self, thread, list, ready: &ready })
        };
        let time: Duration = thread::scope(|scope: &thread::Scope<'_, '_>| {
            let spawn = |thread: usize| scope.spawn(move || work(thread));
            let others: Vec<_> = (1..self.threads()).map(spawn).collect();
            others.into_iter().fold(
                work(0),
                |slowest: Duration, other: thread::ScopedJoinHandle<'_, Duration>| {
                    slowest.max(other.join().unwrap())
                },
            )
        });

        let marked: u64 =
            words().map(|word: &AtomicU64| u64::from(word.load(Relaxed).count_ones())).sum();
        assert_eq!(marked, self.expected().marked, "the mark bits disagree with the graph");
        time
    }
}

/// One thread's part of a run.
pub(super) struct Share<'a, L> {
    job: &'a Job<'a, L>,
    pub(super) thread: usize,
    list: MutexGuard<'a, L>,
    ready: &'a AtomicUsize,
}

impl<L: WorkList> Share<'_, L> {
    /// Waits for the other threads, then times one call of `burst` for each root in each pass.
    pub(super) fn mark(self, burst: &mut dyn FnMut(Marker<'_, L>)) -> Duration {
        let Self { job, thread, mut list, ready } = self;
        // A barrier that sleeps would wake the threads too far apart for them to contend.
        ready.fetch_add(1, Relaxed);
        while ready.load(Relaxed) < job.threads() {
            thread::yield_now();
        }

        let each: usize = job.heap.roots.len() / job.threads();
        let roots: &[u32] = &job.heap.roots[thread * each..][..each];
        measured_region(&mut || {
            for marks in &job.bitmaps {
                for &root in roots {
                    burst(Marker { heap: &job.heap.words, marks, list: &mut *list, root });
                }
            }
        })
    }
}
