//! Parallel marking by work stealing.

mod bits;
mod cards;
mod stealing;
mod tracer;

use std::sync::Barrier;

use mark_stats::Counter;

use crate::heap::{Heap, ObjectId, Reference};
use bits::MarkBits;
use cards::CardTable;
use stealing::Market;
pub use tracer::Tracer;

/// What the marking threads and the mutator share.
pub struct Marking<'a> {
    pub heap: &'a Heap,
    bits: MarkBits,
    cards: CardTable,
    market: Market,
    barrier: Barrier,
    workers: usize,
    steals: Counter,
}

impl<'a> Marking<'a> {
    pub fn new(heap: &'a Heap, workers: usize, steals: Counter) -> Self {
        Self {
            heap,
            bits: MarkBits::new(heap.object_count()),
            cards: CardTable::new(heap.object_count()),
            market: Market::new(workers),
            barrier: Barrier::new(workers),
            workers,
            steals,
        }
    }

    /// One tracer for each worker, on the first call.
    pub fn tracers(&self) -> impl Iterator<Item = Tracer<'_>> {
        let queues = self.market.take_queues().into_iter().enumerate();
        queues.map(|(index, queue)| Tracer::new(self, index, queue))
    }

    /// To be called before each job, while no worker runs.
    pub fn rearm(&self) {
        self.market.rearm();
    }

    /// The mutator's write barrier: stores into a reference of `holder`, and dirties its card.
    pub fn write(&self, holder: ObjectId, reference: &Reference, target: ObjectId) {
        reference.store(target);
        self.cards.dirty(holder);
    }
}

/// Worker `index`'s part of `items`, and the position at which it starts.
fn stripe<T>(items: &[T], index: usize, workers: usize) -> (usize, &[T]) {
    let length = items.len().div_ceil(workers);
    (index * length, items.chunks(length).nth(index).unwrap_or_default())
}
