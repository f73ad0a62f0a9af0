//! How users describe and name a phase.

use super::tree::{Mode, PhaseDecl, Shape};
use crate::declare::Issuer;

/// A declared phase, for timing it. Records and summaries are searched by path instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Phase {
    pub(crate) issuer: Issuer,
    pub(crate) index: usize,
}

/// A declared part of a parallel phase, which each [`Worker`](crate::Worker) times for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part(pub(crate) Phase);

/// Describes a phase to [`RecorderBuilder::phase`](crate::RecorderBuilder::phase).
///
/// A phase is serial and at the top level unless said otherwise.
///
/// A phase begins inside its parent and ends before it. Others may overlap, but a cycle is in only
/// one pause and one parallel phase at a time. `build` refuses a concurrent phase within a pause,
/// and a parallel phase within another. Each run of an outermost pause counts as one pause.
///
/// What didn't run is absent from the record, and adds no sample to the summary. A parallel phase
/// has run only if a worker joined it. If the phase has parts, that worker must also have run a
/// part, or timed or counted something. An outermost pause counts as a pause even if no worker
/// joined it.
#[derive(Clone, Debug)]
#[must_use = "a phase is declared by passing this to `RecorderBuilder::phase`"]
pub struct PhaseSpec {
    name: String,
    mode: Mode,
    shape: Shape,
    parent: Option<Phase>,
}

impl PhaseSpec {
    /// A phase in which the mutators are stopped. Unless it lies within another, it is one pause.
    pub fn pause(name: impl Into<String>) -> Self {
        Self { name: name.into(), mode: Mode::Pause, shape: Shape::Serial, parent: None }
    }

    /// A phase that runs beside the mutators. It can't lie within a pause.
    pub fn concurrent(name: impl Into<String>) -> Self {
        Self { mode: Mode::Concurrent, ..Self::pause(name) }
    }

    /// Makes it a phase that workers join and count in, even if there is only one worker.
    ///
    /// It can't lie within another parallel phase.
    pub fn parallel(self) -> Self {
        Self { shape: Shape::Parallel, ..self }
    }

    /// Nests it in `parent`, so that its path is the parent's, a `/`, and its name.
    pub fn within(self, parent: Phase) -> Self {
        Self { parent: Some(parent), ..self }
    }

    /// A part takes its parent's mode when the tree is built.
    pub(crate) fn part(parent: Phase, name: impl Into<String>) -> Self {
        Self { shape: Shape::Part, ..Self::pause(name).within(parent) }
    }

    pub(crate) fn resolve(self, issuer: Issuer) -> PhaseDecl {
        let Self { name, mode, shape, parent } = self;
        // No phase has the last index, so the tree refuses another builder's parent.
        let parent: Option<usize> = parent
            .map(|parent: Phase| if parent.issuer == issuer { parent.index } else { usize::MAX });
        PhaseDecl { name, mode, shape, parent }
    }
}
