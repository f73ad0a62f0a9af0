//! A thread's spans, on their way to the owner that ends the phase.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::record::Activity;
use crate::sync::{AtomicU64, Word};
use crate::tick::{Stamp, Ticks};

// A span's second word holds its length above its cycle, and that above its activity.
const ACTIVITY_BITS: u32 = 2;
const CYCLE_BITS: u32 = 4;
const LENGTH_SHIFT: u32 = ACTIVITY_BITS + CYCLE_BITS;

/// A ring for one writer and one reader. When it is full, new spans are counted and dropped.
///
/// A slot's ring can hold the spans of several open cycles. So the reader assigns each span to a
/// cycle, by position, and takes out only those of the one that it wants.
#[derive(Debug)]
pub(crate) struct SpanRing {
    cells: Box<[[Word; 2]]>,
    written: AtomicU64,
    read: AtomicU64,
    lost: AtomicU64,
}

impl SpanRing {
    pub(crate) const BYTES_PER_SPAN: usize = size_of::<[Word; 2]>();

    pub(crate) fn new(capacity: usize) -> Self {
        let cells: Box<[[Word; 2]]> = (0..capacity).map(|_| Default::default()).collect();
        // Zeros may come from pages that are not there yet, and a pause must not be the first on them.
        cells.iter().for_each(|[start, _]: &[Word; 2]| start.set(1));
        Self { cells, written: AtomicU64::new(0), read: AtomicU64::new(0), lost: AtomicU64::new(0) }
    }

    pub(crate) fn is_enabled(&self) -> bool {
        !self.cells.is_empty()
    }

    fn cell(&self, position: u64) -> &[Word; 2] {
        &self.cells[(position % self.cells.len() as u64) as usize]
    }

    pub(crate) fn push(&self, activity: Activity, start: Stamp, length: Ticks) {
        let written: u64 = self.written.load(Relaxed);
        // Acquire, from `drain`: the cell has been read.
        if written.wrapping_sub(self.read.load(Acquire)) >= self.cells.len() as u64 {
            self.lost.fetch_add(1, Relaxed);
            return;
        }
        let [first, second]: &[Word; 2] = self.cell(written);
        first.set(start.raw());
        second.set(length.raw().min(u64::MAX >> LENGTH_SHIFT) << LENGTH_SHIFT | activity as u64);
        // Release, to `waiting`.
        self.written.store(written + 1, Release);
    }

    /// The positions that are the reader's.
    fn waiting(&self) -> std::ops::Range<u64> {
        // Acquire, from `push`.
        self.read.load(Relaxed)..self.written.load(Acquire)
    }

    /// Gives `cycle` every span that has none yet.
    pub(crate) fn assign(&self, cycle: usize) {
        let newest_first = self.waiting().rev().map(|position: u64| &self.cell(position)[1]);
        for packed in newest_first.take_while(|packed: &&Word| cycle_in(packed.get()).is_none()) {
            packed.add((cycle as u64 + 1) << ACTIVITY_BITS);
        }
    }

    /// Hands over, oldest first, the spans whose cycle is `wanted`. The others stay.
    pub(crate) fn drain(
        &self,
        wanted: impl Fn(Option<usize>) -> bool,
        mut take: impl FnMut(Activity, Stamp, Ticks),
    ) {
        let (waiting, span) =
            (self.waiting(), |position: u64| self.cell(position).each_ref().map(Word::get));
        if waiting.is_empty() {
            return;
        }
        for [start, packed] in
            waiting.clone().map(span).filter(|&[_, it]: &[u64; 2]| wanted(cycle_in(it)))
        {
            if let Some(&activity) = Activity::ALL.get((packed % (1 << ACTIVITY_BITS)) as usize) {
                take(activity, Stamp::from_raw(start), Ticks::from_raw(packed >> LENGTH_SHIFT));
            }
        }
        let mut first_kept: u64 = waiting.end;
        for kept in
            waiting.rev().map(span).filter(|&[_, packed]: &[u64; 2]| !wanted(cycle_in(packed)))
        {
            first_kept -= 1;
            self.cell(first_kept)
                .iter()
                .zip(kept)
                .for_each(|(word, value): (&Word, u64)| word.set(value));
        }
        // Release, to `push`.
        self.read.store(first_kept, Release);
    }

    /// How many were dropped since the last call.
    pub(crate) fn take_lost(&self) -> u64 {
        if self.is_enabled() { self.lost.swap(0, Relaxed) } else { 0 }
    }
}

fn cycle_in(packed: u64) -> Option<usize> {
    (((packed >> ACTIVITY_BITS) % (1 << CYCLE_BITS)) as usize).checked_sub(1)
}
