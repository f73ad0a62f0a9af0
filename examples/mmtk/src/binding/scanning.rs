//! Lists the roots and each object's fields.

use mmtk::Mutator;
use mmtk::util::{ObjectReference, VMWorkerThread};
use mmtk::vm::slot::SimpleSlot;
use mmtk::vm::{RootsWorkFactory, Scanning, SlotVisitor};

use super::roots::{ROOT_COUNT, root};
use super::{Vm, object, workers};
use crate::stats::STATS;

/// Several packets of roots spread the marking over the workers.
const ROOT_PACKETS: usize = 16;

impl Scanning<Vm> for Vm {
    /// Without this, MarkSweep may scan an object with several parents twice.
    const UNIQUE_OBJECT_ENQUEUING: bool = true;

    fn scan_object<V: SlotVisitor<SimpleSlot>>(
        tls: VMWorkerThread,
        object: ObjectReference,
        visitor: &mut V,
    ) {
        // ConcurrentImmix's write barrier calls this on the mutator too, which is not marking.
        if let Some(worker) = workers::ordinal(tls) {
            STATS.object_scanned(worker, object::size(object));
        }
        object::fields(object).for_each(|field: SimpleSlot| visitor.visit_slot(field));
    }

    fn scan_vm_specific_roots(_: VMWorkerThread, mut factory: impl RootsWorkFactory<SimpleSlot>) {
        for first in 0..ROOT_PACKETS {
            let packet = (first..ROOT_COUNT).step_by(ROOT_PACKETS).map(root);
            factory.create_process_roots_work(packet.collect());
        }
    }

    fn scan_roots_in_mutator_thread(
        _: VMWorkerThread,
        _: &'static mut Mutator<Vm>,
        _: impl RootsWorkFactory<SimpleSlot>,
    ) {
    }

    fn notify_initial_thread_scan_complete(_: bool, _: VMWorkerThread) {}

    fn supports_return_barrier() -> bool {
        unreachable!()
    }

    fn prepare_for_roots_re_scanning() {
        unreachable!()
    }
}
