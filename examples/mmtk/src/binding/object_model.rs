//! Where MMTk keeps its bits, and how it moves an object.

use mmtk::util::copy::{CopySemantics, GCWorkerCopyContext};
use mmtk::util::{Address, ObjectReference};
use mmtk::vm::{
    ObjectModel, VMGlobalLogBitSpec, VMLocalForwardingBitsSpec, VMLocalForwardingPointerSpec,
    VMLocalLOSMarkNurserySpec, VMLocalMarkBitSpec,
};

use super::{Vm, WORD, object};

impl ObjectModel<Vm> for Vm {
    const GLOBAL_LOG_BIT_SPEC: VMGlobalLogBitSpec = VMGlobalLogBitSpec::side_first();
    const LOCAL_FORWARDING_POINTER_SPEC: VMLocalForwardingPointerSpec =
        VMLocalForwardingPointerSpec::in_header(0);
    const LOCAL_FORWARDING_BITS_SPEC: VMLocalForwardingBitsSpec =
        VMLocalForwardingBitsSpec::in_header(0);
    const LOCAL_MARK_BIT_SPEC: VMLocalMarkBitSpec = VMLocalMarkBitSpec::side_first();
    const LOCAL_LOS_MARK_NURSERY_SPEC: VMLocalLOSMarkNurserySpec =
        VMLocalLOSMarkNurserySpec::side_after(Self::LOCAL_MARK_BIT_SPEC.as_spec());

    const UNIFIED_OBJECT_REFERENCE_ADDRESS: bool = true;
    const OBJECT_REF_OFFSET_LOWER_BOUND: isize = 0;

    fn copy(
        from: ObjectReference,
        semantics: CopySemantics,
        context: &mut GCWorkerCopyContext<Vm>,
    ) -> ObjectReference {
        let bytes: usize = object::size(from);
        let start: Address = context.alloc_copy(from, bytes, WORD, 0, semantics);
        // Other workers may be polling the first word, so it is not copied: it holds only
        // forwarding state, and a copy starts with none.
        let (source, target): (Address, Address) = (from.to_raw_address() + WORD, start + WORD);
        // SAFETY: `start` is a fresh, aligned allocation of `bytes`, which only this worker knows.
        unsafe { start.store(0_usize) };
        // SAFETY: both ranges lie within allocations of `bytes`, and the new one overlaps nothing.
        // MMTk lets one worker copy an object, in a pause, so nothing writes the source.
        unsafe {
            std::ptr::copy_nonoverlapping(source.to_ptr::<u8>(), target.to_mut_ptr(), bytes - WORD)
        };
        let to: ObjectReference =
            ObjectReference::from_raw_address(start).expect("MMTk reserves room for copies");
        context.post_copy(to, bytes, semantics);
        to
    }

    fn get_current_size(object: ObjectReference) -> usize {
        object::size(object)
    }

    fn ref_to_object_start(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn ref_to_header(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    // The rest serve compacting plans and debugging.

    fn copy_to(_: ObjectReference, _: ObjectReference, _: Address) -> Address {
        unreachable!()
    }

    fn get_reference_when_copied_to(_: ObjectReference, _: Address) -> ObjectReference {
        unreachable!()
    }

    fn get_size_when_copied(_: ObjectReference) -> usize {
        unreachable!()
    }

    fn get_align_when_copied(_: ObjectReference) -> usize {
        unreachable!()
    }

    fn get_align_offset_when_copied(_: ObjectReference) -> usize {
        unreachable!()
    }

    fn get_type_descriptor(_: ObjectReference) -> &'static [i8] {
        unreachable!()
    }

    fn dump_object(_: ObjectReference) {
        unreachable!()
    }
}
