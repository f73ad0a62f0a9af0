//! The heap to mark: an object graph that is generated, or loaded from a V8 heap snapshot.

#[cfg(test)]
pub mod arbitrary;
mod generate;
mod graph;
mod progress;
mod snapshot;

pub use generate::{Shape, generate};
pub use graph::{Heap, HeapBuilder, MAX_OBJECTS, ObjectId, Reference};
pub use snapshot::load;
#[cfg(test)]
pub use snapshot::read;
