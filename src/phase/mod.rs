//! Named phases, and statistics over their times.

mod distribution;
mod spec;
mod spread;
mod tree;

pub use distribution::Distribution;
pub use spec::{Phase, PhaseSpec};
pub use spread::Spread;

pub(crate) use spec::Owner;
pub(crate) use tree::{Mode, PhaseDecl, PhaseNode, PhaseTree, Shape};
