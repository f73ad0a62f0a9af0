//! The least that MMTk asks of a runtime: one mutator, one shape of object, and static roots.

mod active_plan;
mod collection;
mod mutator;
mod object;
mod object_model;
mod reference_glue;
mod roots;
mod safepoint;
mod scanning;
mod workers;

use std::sync::OnceLock;

use mmtk::util::VMThread;
use mmtk::vm::VMBinding;
use mmtk::vm::slot::{SimpleSlot, UnimplementedMemorySlice};
use mmtk::{MMTK, MMTKBuilder, memory_manager};

pub use mutator::Mutator;
pub use roots::ROOT_COUNT;
pub use workers::respawn_workers;

pub const WORKERS: usize = 4;
const WORD: usize = size_of::<usize>();

/// MMTk's tables are process-wide, so a process has one instance and one plan.
static INSTANCE: OnceLock<Box<MMTK<Vm>>> = OnceLock::new();

#[derive(Default)]
struct Vm;

impl VMBinding for Vm {
    type VMObjectModel = Self;
    type VMScanning = Self;
    type VMCollection = Self;
    type VMActivePlan = Self;
    type VMReferenceGlue = Self;
    type VMSlot = SimpleSlot;
    type VMMemorySlice = UnimplementedMemorySlice;

    const MIN_ALIGNMENT: usize = WORD;
    const MAX_ALIGNMENT: usize = WORD;
}

fn instance() -> &'static MMTK<Vm> {
    INSTANCE.get().expect("`start` comes first")
}

/// Starts MMTk and its workers, and makes the calling thread the mutator. Call it once.
pub fn start(plan: &str) -> Mutator {
    let mut builder: MMTKBuilder = MMTKBuilder::new_no_env_vars();
    let threads: String = WORKERS.to_string();
    let options: [(&str, &str); 3] =
        [("plan", plan), ("threads", &threads), ("gc_trigger", "FixedHeapSize:64m")];
    for (name, value) in options {
        assert!(builder.set_option(name, value), "MMTk refuses {name}={value}");
    }
    assert!(INSTANCE.set(memory_manager::mmtk_init(&builder)).is_ok(), "MMTk has already started");
    memory_manager::initialize_collection(instance(), VMThread::UNINITIALIZED);
    Mutator::bind()
}

pub fn stop(mutator: Mutator) {
    mutator.destroy();
    memory_manager::mmtk_shutdown(instance());
    workers::join_all();
}
