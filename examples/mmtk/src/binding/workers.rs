//! The threads that MMTk's workers run on.

use std::sync::Mutex;
use std::thread::{self, JoinHandle};

use mmtk::memory_manager;
use mmtk::scheduler::GCWorker;
use mmtk::util::{Address, OpaquePointer, VMThread, VMWorkerThread};

use super::{Vm, WORKERS, instance};
use crate::stats::STATS;

static THREADS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

/// A worker's thread handle is the address of its own byte here.
static IDENTITIES: [u8; WORKERS] = [0; WORKERS];

/// The ordinal of the worker with this handle; `None` for any other thread.
pub fn ordinal(VMWorkerThread(VMThread(handle)): VMWorkerThread) -> Option<usize> {
    let offset: Option<usize> =
        handle.to_address().as_usize().checked_sub(IDENTITIES.as_ptr().addr());
    offset.filter(|&offset: &usize| offset < WORKERS)
}

pub fn spawn(worker: Box<GCWorker<Vm>>) {
    let thread: JoinHandle<()> = thread::spawn(move || {
        STATS.worker_started(worker.ordinal);
        let handle: OpaquePointer =
            OpaquePointer::from_address(Address::from_ref(&IDENTITIES[worker.ordinal]));
        memory_manager::start_worker(instance(), VMWorkerThread(VMThread(handle)), worker);
    });
    THREADS.lock().unwrap().push(thread);
}

/// Ends every worker's thread and starts a new one, as a runtime does around `fork`.
pub fn respawn_workers() {
    instance().prepare_to_fork();
    join_all();
    instance().after_fork(VMThread::UNINITIALIZED);
}

pub fn join_all() {
    for thread in THREADS.lock().unwrap().drain(..) {
        thread.join().expect("a panic ends the process");
    }
}
