//! What the program can do to the heap.
//!
//! Any allocation may move objects, so the program names them by their roots and holds no
//! reference.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;
use std::{ptr, thread};

use mmtk::util::options::PlanSelector;
use mmtk::util::{Address, ObjectReference, OpaquePointer, VMMutatorThread, VMThread};
use mmtk::vm::slot::{SimpleSlot, Slot};
use mmtk::{AllocationSemantics, GcStatus, memory_manager};

use super::roots::root;
use super::{Vm, WORD, instance, object};

/// Set once and never freed.
static CONTEXT: AtomicPtr<mmtk::Mutator<Vm>> = AtomicPtr::new(ptr::null_mut());

pub(super) fn tls() -> VMMutatorThread {
    VMMutatorThread(VMThread(OpaquePointer::from_address(Address::from_ref(&CONTEXT))))
}

/// MMTk's state for the mutator.
///
/// # Safety
/// The caller must be the mutator, or a worker while the mutator is parked.
pub(super) unsafe fn context() -> &'static mut mmtk::Mutator<Vm> {
    // SAFETY: the pointer is null or a leaked box. The mutator and the workers take turns with it,
    // as MMTk requires of every binding, and the safepoint's lock orders the turns.
    unsafe { CONTEXT.load(Acquire).as_mut() }.expect("the mutator is bound")
}

/// The right to use the heap. There is only one.
pub struct Mutator(());

impl Mutator {
    pub(super) fn bind() -> Self {
        CONTEXT.store(Box::into_raw(memory_manager::bind_mutator(instance(), tls())), Release);
        Self(())
    }

    pub(super) fn destroy(mut self) {
        memory_manager::destroy_mutator(self.context());
    }

    /// Points root `index` to a new object with that many `fields`. The first of them point to
    /// what the roots in `children` pointed to.
    pub fn push(&mut self, index: usize, fields: usize, children: &[usize]) {
        root(index).store(self.allocate_linked(fields, children));
    }

    /// Like [`push`](Self::push), but nothing points to the object.
    pub fn litter(&mut self, fields: usize, children: &[usize]) {
        self.allocate_linked(fields, children);
    }

    /// Stores each reference in root `index`'s object again: the barrier runs, and nothing changes.
    pub fn rewrite(&mut self, index: usize) {
        let Some(parent) = root(index).load() else { return };
        object::fields(parent)
            .for_each(|field: SimpleSlot| self.write(parent, field, field.load()));
    }

    /// Collects the whole heap in one pause.
    pub fn collect(&mut self) {
        assert!(
            instance().handle_user_collection_request(tls(), true, true),
            "MMTk didn't collect"
        );
    }

    /// Collects, and turns on whatever statistics MMTk itself was built with.
    pub fn begin_harness(&mut self) {
        memory_manager::harness_begin(instance(), tls());
    }

    /// Allocates nothing until any concurrent marking, and the pause that ends it, is over.
    pub fn wait_for_marking(&mut self) {
        while instance().get_gc_status() == GcStatus::InConcurrentGC {
            thread::sleep(Duration::from_micros(200));
            // MMTk begins the last pause only when the mutator asks.
            memory_manager::gc_poll(instance(), tls());
        }
    }

    fn allocate_linked(&mut self, fields: usize, children: &[usize]) -> ObjectReference {
        let (bytes, semantics): (usize, AllocationSemantics) =
            (object::size_with(fields), AllocationSemantics::Default);
        assert!(bytes < instance().get_plan().constraints().max_non_los_default_alloc_bytes);
        let start: Address = memory_manager::alloc(self.context(), bytes, WORD, 0, semantics);
        // SAFETY: MMTk has just allocated and zeroed that many bytes, aligned to a word.
        let parent: ObjectReference = unsafe { object::initialize(start, fields) };
        memory_manager::post_alloc(self.context(), parent, bytes, semantics);
        for (field, &child) in object::fields(parent).zip(children) {
            self.write(parent, field, root(child).load());
        }
        parent
    }

    fn write(
        &mut self,
        parent: ObjectReference,
        field: SimpleSlot,
        child: Option<ObjectReference>,
    ) {
        let Some(target) = child else { return };
        memory_manager::object_reference_write_pre(self.context(), parent, field, child);
        field.store(target);
        // ConcurrentImmix has no barrier after a store, and panics if asked for one.
        if *instance().get_options().plan != PlanSelector::ConcurrentImmix {
            memory_manager::object_reference_write_post(self.context(), parent, field, child);
        }
    }

    fn context(&mut self) -> &mut mmtk::Mutator<Vm> {
        // SAFETY: `self` is the only mutator, and the borrow of it keeps this the only reference.
        unsafe { context() }
    }
}
