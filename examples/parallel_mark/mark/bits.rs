//! A mark bit for each object.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::stripe;
use crate::heap::ObjectId;

/// Relaxed access is enough: a bit only decides who scans an object, and publishes nothing.
pub struct MarkBits(Box<[AtomicU64]>);

impl MarkBits {
    pub fn new(objects: usize) -> Self {
        Self((0..objects.div_ceil(64)).map(|_| AtomicU64::new(0)).collect())
    }

    #[inline]
    fn locate(&self, object: ObjectId) -> (&AtomicU64, u64) {
        (&self.0[object.index() / 64], 1 << (object.index() % 64))
    }

    #[inline]
    pub fn is_marked(&self, object: ObjectId) -> bool {
        let (word, bit): (&AtomicU64, u64) = self.locate(object);
        word.load(Relaxed) & bit != 0
    }

    /// Marks `object`, and says whether this call was the one that did.
    #[inline]
    pub fn mark(&self, object: ObjectId) -> bool {
        let (word, bit): (&AtomicU64, u64) = self.locate(object);
        // Looking first spares an object with many parents the locked instruction.
        !self.is_marked(object) && word.fetch_or(bit, Relaxed) & bit == 0
    }

    /// Clears worker `index`'s part of the bits.
    pub fn clear(&self, index: usize, workers: usize) {
        stripe(&self.0, index, workers)
            .1
            .iter()
            .for_each(|word: &AtomicU64| word.store(0, Relaxed));
    }
}
