//! Made-up heaps. The same arguments always give the same heap.

use std::ops::Range;

use fastrand::Rng;

use super::{Heap, HeapBuilder, MAX_OBJECTS, ObjectId};

const SEED: u64 = 0x6d61_726b;
const HEADER_BYTES: u64 = 16;
const REFERENCE_BYTES: u64 = 8;

/// The shape of a generated heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shape {
    /// Like a program's heap: records, short lists, wide arrays, sharing, cycles and garbage
    Mixed,
    /// A balanced binary tree, which is easy to mark in parallel
    Tree,
    /// One linked list, which only one worker at a time can follow
    Chain,
    /// One array of all the other objects, which must be split to be shared
    Array,
}

/// Makes a heap in which exactly `live_objects` are reachable, the root included.
///
/// Panics unless that is from 1 to [`MAX_OBJECTS`].
pub fn generate(shape: Shape, live_objects: u32) -> Heap {
    assert!(
        (1..=MAX_OBJECTS).contains(&live_objects),
        "a generated heap has from 1 to {MAX_OBJECTS} live objects"
    );
    let mut heap: HeapBuilder = HeapBuilder::default();
    match shape {
        Shape::Mixed => mixed(&mut heap, live_objects),
        Shape::Tree => tree(&mut heap, live_objects),
        Shape::Chain => chain(&mut heap, live_objects),
        Shape::Array => array(&mut heap, live_objects),
    }
    heap.finish()
}

fn size_with(references: usize) -> u64 {
    HEADER_BYTES + REFERENCE_BYTES * references as u64
}

fn chain(heap: &mut HeapBuilder, objects: u32) {
    for next in 1..=objects {
        heap.push(size_with(1), (next < objects).then_some(ObjectId::new(next)));
    }
}

fn array(heap: &mut HeapBuilder, objects: u32) {
    let elements = (1..objects).map(ObjectId::new);
    heap.push(size_with(elements.len()), elements.clone());
    elements.for_each(|_| heap.push(size_with(0), []));
}

/// Depth-first order: a subtree is a range of ids, and the first is its root.
fn tree(heap: &mut HeapBuilder, objects: u32) {
    let mut pending: Vec<Range<u32>> = Vec::new();
    pending.push(0..objects);
    while let Some(subtree) = pending.pop() {
        let first: u32 = subtree.start + 1;
        let middle: u32 = first + (subtree.end - first).div_ceil(2);
        let children = [first..middle, middle..subtree.end]
            .into_iter()
            .filter(|child: &Range<u32>| !child.is_empty());
        heap.push(
            size_with(2),
            children.clone().map(|child: Range<u32>| ObjectId::new(child.start)),
        );
        pending.extend(children.rev());
    }
}

/// One dead object follows each run of this many live ones.
const LIVE_RUN: u32 = 4;
const ROOT_WIDTH: u32 = 8;
/// Wide enough that a marker has to split the array.
const MIN_ARRAY_WIDTH: u32 = 5000;
const MAX_LIST_LENGTH: u32 = 32;

#[derive(Clone, Copy)]
enum Kind {
    Root,
    Array,
    List,
    Record,
}

/// The live objects numbered `first..end`. The first, of this `kind`, keeps the others alive.
struct Subtree {
    kind: Kind,
    first: u32,
    end: u32,
}

/// A random tree spans the live objects, which makes their number exact. Further references
/// lead only to live objects, so they add sharing and cycles but revive no garbage.
fn mixed(heap: &mut HeapBuilder, live: u32) {
    let id = |number: u32| ObjectId::new(number + number / LIVE_RUN);
    let mut rng: Rng = Rng::with_seed(SEED);
    let mut targets: Vec<ObjectId> = Vec::new();
    let mut pending: Vec<Subtree> = vec![Subtree { kind: Kind::Root, first: 0, end: live }];
    while let Some(subtree) = pending.pop() {
        let number: u32 = subtree.first;
        let siblings = pending.len();
        push_children(&subtree, &mut pending, &mut rng);
        targets.extend(pending[siblings..].iter().rev().map(|child| id(child.first)));

        // Most shared objects were allocated just before the one that refers to them.
        match rng.u32(..32) {
            0 => targets.push(id(rng.u32(..live))),
            1..12 => targets.push(id(rng.u32(number.saturating_sub(64)..=number))),
            _ => {}
        }
        heap.push(size_with(targets.len()) + payload_bytes(&mut rng), targets.drain(..));

        if (number + 1).is_multiple_of(LIVE_RUN) {
            heap.push(size_with(1) + payload_bytes(&mut rng), [id(rng.u32(..live))]);
        }
    }
}

/// Divides the rest of a subtree among children, last first, so that they pop in order.
fn push_children(parent: &Subtree, pending: &mut Vec<Subtree>, rng: &mut Rng) {
    let start: u32 = parent.first + 1;
    let descendants: u32 = parent.end - start;
    let width: u32 = match parent.kind {
        Kind::Root => ROOT_WIDTH,
        Kind::Array => MIN_ARRAY_WIDTH.max(descendants / 16),
        Kind::List => 1,
        Kind::Record => rng.u32(2..=5),
    };
    let mut end: u32 = parent.end;
    for child in (0..width.min(descendants)).rev() {
        let even_share: u32 = (end - start) / (child + 1);
        let share: u32 = match parent.kind {
            Kind::Record if child > 0 => rng.u32(even_share.div_ceil(4)..=even_share),
            _ => even_share,
        };
        let kind: Kind = match parent.kind {
            Kind::Root if child % 3 == 0 => Kind::Array,
            Kind::List => Kind::List,
            _ if share <= MAX_LIST_LENGTH && rng.u32(..8) == 0 => Kind::List,
            _ => Kind::Record,
        };
        pending.push(Subtree { kind, first: end - share, end });
        end -= share;
    }
}

/// Mostly a few fields, now and then a string or a buffer.
fn payload_bytes(rng: &mut Rng) -> u64 {
    let most_words: u64 = if rng.u32(..64) == 0 { 256 } else { 4 };
    8 * rng.u64(..=most_words)
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    fn targets(heap: &Heap) -> Vec<Vec<usize>> {
        (0..heap.object_count() as u32)
            .map(|index| heap.references(ObjectId::new(index)))
            .map(|references| references.iter().map(|r| r.load().index()).collect())
            .collect()
    }

    #[test]
    fn every_shape_has_exactly_the_live_objects_asked_for() {
        for &shape in Shape::value_variants() {
            for live in (1..200).chain([4097, 50_001]) {
                let (objects, _) = generate(shape, live).reachable();
                assert_eq!(objects, u64::from(live), "{shape:?}");
            }
        }
    }

    #[test]
    fn the_plain_shapes_are_laid_out_in_depth_first_order() {
        let layout = |shape, live| format!("{:?}", targets(&generate(shape, live)));
        assert_eq!(layout(Shape::Tree, 6), "[[1, 4], [2, 3], [], [], [5], []]");
        assert_eq!(layout(Shape::Chain, 3), "[[1], [2], []]");
        assert_eq!(layout(Shape::Array, 3), "[[1, 2], [], []]");
    }

    #[test]
    fn a_mixed_heap_is_the_same_every_time() {
        let [first, second] = [(); 2].map(|()| generate(Shape::Mixed, 1000));
        assert_eq!(targets(&first), targets(&second));
        assert_eq!(first.reachable(), second.reachable());
    }

    #[test]
    fn a_mixed_heap_has_garbage_and_wide_arrays() {
        let targets = targets(&generate(Shape::Mixed, 40_000));
        assert_eq!(targets.len(), 50_000);
        assert_eq!(targets.iter().filter(|t| t.len() > 4096).count(), 3);
    }
}
