//! The edges of a pause.

use mmtk::util::{VMMutatorThread, VMThread, VMWorkerThread};
use mmtk::vm::{ActivePlan, Collection, GCThreadContext};
use mmtk::{GcStatus, Mutator};

use super::{Vm, instance, safepoint, workers};
use crate::stats::STATS;

impl Collection<Vm> for Vm {
    fn stop_all_mutators<F: FnMut(&'static mut Mutator<Vm>)>(_: VMWorkerThread, visit: F) {
        // MMTk forgets the cause before `resume_mutators`.
        let cause: &str =
            if instance().is_user_triggered_collection() { "forced" } else { "allocation" };
        STATS.pause_began(cause);
        safepoint::wait_until_parked();
        Self::mutators().for_each(visit);
    }

    fn resume_mutators(_: VMWorkerThread) {
        // The record comes first, so that the mutator finds it when it wakes.
        let marks_on: bool = instance().get_gc_status() == GcStatus::InConcurrentGC;
        STATS.pause_ended(marks_on);
        safepoint::release();
    }

    fn block_for_gc(_: VMMutatorThread) {
        safepoint::park();
    }

    fn spawn_gc_thread(_: VMThread, GCThreadContext::Worker(worker): GCThreadContext<Vm>) {
        workers::spawn(worker);
    }
}
