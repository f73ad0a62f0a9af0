//! The mark loop.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::heap::object;
use super::work_list::{Pending, WorkList};

/// Where the loop reports what it does.
pub trait Count {
    fn marked(&mut self);
    fn scanned(&mut self, bytes: u64);
}

/// One thread's state, as a burst begins.
pub struct Marker<'a, L> {
    pub heap: &'a [u32],
    /// A bit for each word of the heap, shared between the threads.
    pub marks: &'a [AtomicU64],
    pub list: &'a mut L,
    pub root: u32,
}

impl<L: WorkList> Marker<'_, L> {
    /// Marks all that the root reaches, depth first.
    #[inline(always)]
    pub fn drain(self, count: &mut impl Count) {
        let Self { heap, marks, list, root } = self;
        let mut pending = list.open();
        if try_mark(marks, root) {
            count.marked();
            pending.push(root);
        }
        while let Some(address) = pending.pop() {
            let (bytes, references): (u64, &[u32]) = object(heap, address);
            count.scanned(bytes);
            for &child in references {
                if try_mark(marks, child) {
                    count.marked();
                    pending.push(child);
                }
            }
        }
    }
}

/// Whether this thread set the bit. The plain load spares a marked object the locked instruction.
#[inline(always)]
fn try_mark(marks: &[AtomicU64], address: u32) -> bool {
    let (word, bit): (&AtomicU64, u64) = (&marks[address as usize / 64], 1 << (address % 64));
    word.load(Relaxed) & bit == 0 && word.fetch_or(bit, Relaxed) & bit == 0
}
