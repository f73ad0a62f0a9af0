//! Remembers where the mutator has written.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::stripe;
use crate::heap::ObjectId;

const OBJECTS_PER_CARD: usize = 16;

pub struct CardTable {
    is_dirty: Box<[AtomicBool]>,
    objects: usize,
}

impl CardTable {
    pub fn new(objects: usize) -> Self {
        let cards: usize = objects.div_ceil(OBJECTS_PER_CARD);
        Self { is_dirty: (0..cards).map(|_| AtomicBool::new(false)).collect(), objects }
    }

    /// To be called after the store, so that whoever cleans the card sees the new reference.
    pub fn dirty(&self, holder: ObjectId) {
        self.is_dirty[holder.index() / OBJECTS_PER_CARD].store(true, Release);
    }

    /// Cleans the dirty cards in worker `index`'s part of the table, and gives their objects.
    pub fn clean(&self, index: usize, workers: usize) -> impl Iterator<Item = ObjectId> {
        let (first, cards): (usize, &[AtomicBool]) = stripe(&self.is_dirty, index, workers);
        let dirty = (first..)
            .zip(cards)
            .filter(|(_, card): &(_, &AtomicBool)| card.load(Relaxed) && card.swap(false, Acquire));
        let objects = dirty.flat_map(|(card, _): (usize, _)| {
            card * OBJECTS_PER_CARD..self.objects.min((card + 1) * OBJECTS_PER_CARD)
        });
        objects.map(|object: usize| ObjectId::new(object as u32))
    }
}
