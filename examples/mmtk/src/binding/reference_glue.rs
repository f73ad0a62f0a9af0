//! The runtime has no weak references and no finalizers, so MMTk calls none of this.

use mmtk::util::{ObjectReference, VMWorkerThread};
use mmtk::vm::ReferenceGlue;

use super::Vm;

impl ReferenceGlue<Vm> for Vm {
    type FinalizableType = ObjectReference;

    fn clear_referent(_: ObjectReference) {
        unreachable!()
    }

    fn get_referent(_: ObjectReference) -> Option<ObjectReference> {
        unreachable!()
    }

    fn set_referent(_: ObjectReference, _: ObjectReference) {
        unreachable!()
    }

    fn enqueue_references(_: &[ObjectReference], _: VMWorkerThread) {
        unreachable!()
    }
}
