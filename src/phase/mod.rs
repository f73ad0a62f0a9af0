//! Named phases, and statistics over their times.

mod distribution;
mod spec;
mod spread;
mod tree;

pub use distribution::Distribution;
pub use spec::{Part, Phase, PhaseSpec};
pub use spread::Spread;

pub(crate) use tree::{Mode, PhaseDecl, PhaseNode, PhaseTree, Shape};
