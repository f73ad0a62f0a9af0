//! Named phases, as declared.

mod spec;
mod tree;

pub use spec::{Part, Phase, PhaseSpec};

pub(crate) use tree::{Mode, PhaseDecl, PhaseNode, PhaseTree, Shape};
