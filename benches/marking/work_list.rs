//! Where the mark loop keeps the objects that it has yet to scan.

/// One thread's list, kept from run to run.
pub trait WorkList: Send + 'static {
    fn with_room_for(objects: usize) -> Self;

    /// The empty list, as a burst uses it.
    fn open(&mut self) -> impl Pending;
}

pub trait Pending {
    fn push(&mut self, address: u32);
    fn pop(&mut self) -> Option<u32>;
}

/// A work-stealing deque, as in `parallel_mark`, MMTk and rayon. Nobody steals, so it is at its
/// cheapest.
pub type Deque = crossbeam_deque::Worker<u32>;

impl WorkList for Deque {
    fn with_room_for(_objects: usize) -> Self {
        Self::new_lifo()
    }

    #[inline(always)]
    fn open(&mut self) -> impl Pending {
        &*self
    }
}

impl Pending for &Deque {
    #[inline(always)]
    fn push(&mut self, address: u32) {
        Deque::push(self, address);
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<u32> {
        Deque::pop(self)
    }
}

/// A stack that can neither grow nor be stolen from: the least that a mark loop can have.
pub struct Stack(Box<[u32]>);

impl WorkList for Stack {
    fn with_room_for(objects: usize) -> Self {
        Self(vec![0; objects].into())
    }

    #[inline(always)]
    fn open(&mut self) -> impl Pending {
        OpenStack { slots: &mut self.0, depth: 0 }
    }
}

struct OpenStack<'a> {
    slots: &'a mut [u32],
    depth: usize,
}

impl Pending for OpenStack<'_> {
    #[inline(always)]
    fn push(&mut self, address: u32) {
        self.slots[self.depth] = address;
        self.depth += 1;
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<u32> {
        // At depth 0 this is out of bounds, so one comparison serves both checks.
        let top: u32 = *self.slots.get(self.depth.wrapping_sub(1))?;
        self.depth -= 1;
        Some(top)
    }
}
