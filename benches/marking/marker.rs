//! The mark loop.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::heap::object;

/// Where the loop reports what it does.
pub trait Count {
    fn marked(&mut self);
    fn scanned(&mut self, bytes: u64);
}

/// One thread's state, as a burst begins.
pub struct Marker<'a> {
    pub heap: &'a [u32],
    /// A bit for each word of the heap, shared between the threads.
    pub marks: &'a [AtomicU64],
    /// Room for every object, since a collector can't allocate while it marks.
    pub stack: &'a mut [u32],
    pub root: u32,
}

impl Marker<'_> {
    /// Marks all that the root reaches, depth first.
    #[inline(always)]
    pub fn drain(self, count: &mut impl Count) {
        let Self { heap, marks, stack, root } = self;
        let mut stack = Stack { slots: stack, depth: 0 };
        if try_mark(marks, root) {
            count.marked();
            stack.push(root);
        }
        while let Some(address) = stack.pop() {
            let (bytes, references) = object(heap, address);
            count.scanned(bytes);
            for &child in references {
                if try_mark(marks, child) {
                    count.marked();
                    stack.push(child);
                }
            }
        }
    }
}

struct Stack<'a> {
    slots: &'a mut [u32],
    depth: usize,
}

impl Stack<'_> {
    #[inline(always)]
    fn push(&mut self, address: u32) {
        self.slots[self.depth] = address;
        self.depth += 1;
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<u32> {
        // At depth 0 this is out of bounds, so one comparison serves both checks.
        let top = *self.slots.get(self.depth.wrapping_sub(1))?;
        self.depth -= 1;
        Some(top)
    }
}

/// Whether this thread set the bit. The plain load spares a marked object the locked instruction.
#[inline(always)]
fn try_mark(marks: &[AtomicU64], address: u32) -> bool {
    let (word, bit) = (&marks[address as usize / 64], 1 << (address % 64));
    word.load(Relaxed) & bit == 0 && word.fetch_or(bit, Relaxed) & bit == 0
}
