//! Objects and their references, in two flat arrays.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use static_assertions::{assert_impl_all, const_assert_eq};

/// The most objects in a snapshot, and the most live objects in a generated heap.
pub const MAX_OBJECTS: u32 = 100_000_000;

/// An object's position in its heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectId(u32);

impl ObjectId {
    /// Where marking starts. Every heap has one.
    pub const ROOT: Self = Self(0);

    #[inline]
    pub const fn new(index: u32) -> Self {
        Self(index)
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A strong reference, never null, which a mutator may rewire while markers read it.
///
/// Relaxed access is enough: all objects exist before marking starts, so a store publishes nothing.
#[derive(Debug)]
pub struct Reference(AtomicU32);

impl Reference {
    #[inline]
    pub fn load(&self) -> ObjectId {
        ObjectId(self.0.load(Relaxed))
    }

    #[inline]
    pub fn store(&self, target: ObjectId) {
        self.0.store(target.0, Relaxed);
    }
}

/// All that a scan needs to know of an object, aligned so that it costs one cache miss at most.
#[derive(Debug)]
#[repr(align(16))]
struct Object {
    size: u64,
    references_start: u32,
    references_end: u32,
}

const_assert_eq!(size_of::<Object>(), 16);

/// A graph of objects. Only the targets of its references can change.
#[derive(Debug)]
pub struct Heap {
    objects: Vec<Object>,
    references: Vec<Reference>,
}

assert_impl_all!(Heap: Send, Sync);

impl Heap {
    /// Live objects and garbage together.
    #[inline]
    pub fn object_count(&self) -> usize {
        self.objects.len()
    }

    /// The sizes of all objects together.
    pub fn bytes(&self) -> u64 {
        self.objects.iter().map(|object: &Object| object.size).sum()
    }

    /// The object's own size in bytes.
    #[inline]
    pub fn size(&self, id: ObjectId) -> u64 {
        self.objects[id.index()].size
    }

    #[inline]
    pub fn references(&self, id: ObjectId) -> &[Reference] {
        let object: &Object = &self.objects[id.index()];
        &self.references[object.references_start as usize..object.references_end as usize]
    }

    /// The live objects and their bytes, by a walk too plain to share a bug with the marker.
    #[cfg(test)]
    pub fn reachable(&self) -> (u64, u64) {
        let mut seen: Vec<bool> = vec![false; self.object_count()];
        let mut stack: Vec<ObjectId> = vec![ObjectId::ROOT];
        let (mut objects, mut bytes): (u64, u64) = (0, 0);
        while let Some(id) = stack.pop() {
            if !std::mem::replace(&mut seen[id.index()], true) {
                objects += 1;
                bytes += self.size(id);
                stack.extend(self.references(id).iter().map(Reference::load));
            }
        }
        (objects, bytes)
    }
}

/// Builds a heap in the order of its ids, so the first object pushed is the root.
#[derive(Debug, Default)]
pub struct HeapBuilder {
    objects: Vec<Object>,
    references: Vec<Reference>,
}

impl HeapBuilder {
    /// Adds an object of `size` bytes. Its targets may be objects that are still to come.
    pub fn push(&mut self, size: u64, targets: impl IntoIterator<Item = ObjectId>) {
        let references_start: u32 = self.reference_count();
        let references = targets.into_iter().map(|id: ObjectId| Reference(id.0.into()));
        self.references.extend(references);
        self.objects.push(Object {
            size,
            references_start,
            references_end: self.reference_count(),
        });
    }

    /// Panics if there is no root, or if a target was never pushed.
    pub fn finish(self) -> Heap {
        let Self { objects, references } = self;
        assert!(!objects.is_empty(), "a heap needs a root");
        assert!(
            references.iter().all(|r| r.load().index() < objects.len()),
            "a reference points outside the heap"
        );
        Heap { objects, references }
    }

    fn reference_count(&self) -> u32 {
        u32::try_from(self.references.len()).expect("a heap has fewer than 2^32 references")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewiring_a_reference_changes_what_is_live() {
        let mut builder = HeapBuilder::default();
        builder.push(1, [ObjectId::new(1)]);
        builder.push(10, [ObjectId::ROOT]);
        builder.push(100, []);
        let heap = builder.finish();
        assert_eq!(heap.reachable(), (2, 11));

        heap.references(ObjectId::ROOT)[0].store(ObjectId::new(2));
        assert_eq!(heap.reachable(), (2, 101));
    }

    #[test]
    #[should_panic(expected = "outside the heap")]
    fn a_dangling_reference_is_caught_before_marking() {
        let mut builder = HeapBuilder::default();
        builder.push(8, [ObjectId::new(1)]);
        builder.finish();
    }
}
