//! A worker's spans, on their way to the thread that ends the phase.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::record::Activity;
use crate::sync::{AtomicU64, Word};
use crate::tick::{Stamp, Ticks};

/// Low bits of a span's second word, which hold its activity. The rest is its length.
const ACTIVITY_BITS: u32 = 2;

/// A ring for one writer and one reader. When it is full, new spans are counted and dropped.
#[derive(Debug)]
pub(crate) struct SpanRing {
    cells: Box<[[Word; 2]]>,
    written: AtomicU64,
    read: AtomicU64,
    lost: AtomicU64,
}

impl SpanRing {
    pub(crate) fn new(capacity: usize) -> Self {
        let cells = (0..capacity).map(|_| Default::default()).collect();
        Self { cells, written: AtomicU64::new(0), read: AtomicU64::new(0), lost: AtomicU64::new(0) }
    }

    pub(crate) fn is_enabled(&self) -> bool {
        !self.cells.is_empty()
    }

    fn cell(&self, position: u64) -> &[Word; 2] {
        &self.cells[(position % self.cells.len() as u64) as usize]
    }

    pub(crate) fn push(&self, activity: Activity, start: Stamp, length: Ticks) {
        let written = self.written.load(Relaxed);
        // Acquire, from `drain`: the cell has been read.
        if written.wrapping_sub(self.read.load(Acquire)) >= self.cells.len() as u64 {
            self.lost.fetch_add(1, Relaxed);
            return;
        }
        let [first, second] = self.cell(written);
        first.set(start.raw());
        second.set(length.raw().min(u64::MAX >> ACTIVITY_BITS) << ACTIVITY_BITS | activity as u64);
        // Release, to `drain`.
        self.written.store(written + 1, Release);
    }

    /// Hands over every span so far, and returns how many more were lost.
    pub(crate) fn drain(&self, mut take: impl FnMut(Activity, Stamp, Ticks)) -> u64 {
        // Acquire, from `push`.
        let written = self.written.load(Acquire);
        for position in self.read.load(Relaxed)..written {
            let [start, packed] = self.cell(position).each_ref().map(Word::get);
            if let Some(&activity) = Activity::ALL.get((packed % (1 << ACTIVITY_BITS)) as usize) {
                take(activity, Stamp::from_raw(start), Ticks::from_raw(packed >> ACTIVITY_BITS));
            }
        }
        // Release, to `push`.
        self.read.store(written, Release);
        self.lost.swap(0, Relaxed)
    }

    pub(crate) fn discard(&self) {
        if self.is_enabled() {
            self.drain(|_, _, _| {});
        }
    }
}
