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
    /// One for each number of workers, from 1.
    barriers: Vec<Barrier>,
    steals: Counter,
}

impl<'a> Marking<'a> {
    pub fn new(heap: &'a Heap, workers: usize, steals: Counter) -> Self {
        Self {
            heap,
            bits: MarkBits::new(heap.object_count()),
            cards: CardTable::new(heap.object_count()),
            market: Market::new(workers),
            barriers: (1..=workers).map(Barrier::new).collect(),
            steals,
        }
    }

    /// One tracer for each worker, on the first call.
    pub fn tracers(&self) -> impl Iterator<Item = Tracer<'_>> {
        let queues = self.market.take_queues().into_iter().enumerate();
        queues.map(|(index, queue)| Tracer::new(self, index, queue))
    }

    /// To be called before each job, while no worker runs, with the number that will share it.
    pub fn rearm(&self, workers: usize) {
        self.market.rearm(workers);
    }

    /// The mutator's write barrier: stores into a reference of `holder`, and dirties its card.
    pub fn write(&self, holder: ObjectId, reference: &Reference, target: ObjectId) {
        reference.store(target);
        self.cards.dirty(holder);
    }
}

/// Worker `index`'s part of `items`, and the position at which it starts.
fn stripe<T>(items: &[T], index: usize, workers: usize) -> (usize, &[T]) {
    let length: usize = items.len().div_ceil(workers);
    (index * length, items.chunks(length).nth(index).unwrap_or_default())
}
