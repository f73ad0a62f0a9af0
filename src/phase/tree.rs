//! The checked tree of a recorder's phases.

use std::ops::Index;
use std::sync::Arc;

use crate::declare::{BuildError, check_name, check_range, refuse};

/// A set of phases is one `u128`.
const MAX_PHASES: usize = 128;
/// JFR has events for a pause and four levels below it.
const MAX_LEVELS: usize = 5;
/// Summaries list whole cycles and pauses under these names, beside the top-level phases.
const RESERVED_NAMES: [&str; 2] = ["cycle", "pauses"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Pause,
    Concurrent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Serial,
    Parallel,
    /// A step of a parallel phase, which each worker times for itself.
    Part,
}

/// A phase as declared, not yet checked. A parent comes before its children.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PhaseDecl {
    pub(crate) name: String,
    pub(crate) mode: Mode,
    pub(crate) shape: Shape,
    pub(crate) parent: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PhaseNode {
    pub(crate) decl: PhaseDecl,
    /// Shared, so that an error can name the phase without allocating.
    pub(crate) path: Arc<str>,
    pub(crate) depth: usize,
    /// A pause that lies within no other: each of its runs counts as one pause.
    pub(crate) is_whole_pause: bool,
    /// Its position among the phases that have figures for each worker.
    pub(crate) row_block: Option<usize>,
    /// Its parts, in the order declared.
    pub(crate) parts: Vec<usize>,
}

impl PhaseNode {
    pub(crate) fn is_parallel(&self) -> bool {
        self.decl.shape == Shape::Parallel
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PhaseTree {
    nodes: Vec<PhaseNode>,
    /// Each phase followed by its descendants.
    outline: Vec<usize>,
}

impl PhaseTree {
    pub(crate) fn new(decls: &[PhaseDecl]) -> Result<Self, BuildError> {
        check_range("phases and parts", decls.len(), 1..=MAX_PHASES)?;
        let mut tree: PhaseTree =
            Self { nodes: Vec::with_capacity(decls.len()), outline: Vec::new() };
        for decl in decls {
            tree.add(decl.clone())?;
        }
        let mut outline: Vec<usize> = (0..decls.len()).collect();
        outline.sort_by_cached_key(|&index: &usize| {
            let mut from_the_top: Vec<usize> = tree.lineage(Some(index)).collect();
            from_the_top.reverse();
            from_the_top
        });
        Ok(Self { outline, ..tree })
    }

    fn add(&mut self, mut decl: PhaseDecl) -> Result<(), BuildError> {
        self.check(&decl)?;
        let (index, row_blocks): (usize, usize) = (self.nodes.len(), self.sheets());
        let mut parent: Option<&mut PhaseNode> =
            decl.parent.map(|parent: usize| &mut self.nodes[parent]);
        if let (Shape::Part, Some(parent)) = (decl.shape, &mut parent) {
            decl.mode = parent.decl.mode;
            parent.parts.push(index);
        }
        let parent: Option<&PhaseNode> = parent.as_deref();
        let node: PhaseNode = PhaseNode {
            path: parent
                .map_or(decl.name.clone(), |parent: &PhaseNode| {
                    format!("{}/{}", parent.path, decl.name)
                })
                .into(),
            depth: parent.map_or(0, |parent: &PhaseNode| parent.depth + 1),
            is_whole_pause: decl.mode == Mode::Pause
                && parent.is_none_or(|parent: &PhaseNode| parent.decl.mode != Mode::Pause),
            row_block: (decl.shape != Shape::Serial).then_some(row_blocks),
            parts: Vec::new(),
            decl,
        };
        self.nodes.push(node);
        Ok(())
    }

    fn check(&self, decl: &PhaseDecl) -> Result<(), BuildError> {
        let name: &str = &decl.name;
        let siblings =
            self.nodes.iter().filter(|node: &&PhaseNode| node.decl.parent == decl.parent);
        check_name(name, siblings.map(|node: &PhaseNode| &*node.decl.name))?;
        if name.contains('/') {
            return refuse(
                name,
                "a phase's name can't hold `/`, which separates the names in a path",
            );
        }
        let Some(parent) = decl.parent else {
            return match decl.shape {
                _ if RESERVED_NAMES.contains(&name) => {
                    refuse(name, "summaries use this name for their own rows")
                }
                Shape::Part => refuse(name, "a part must belong to a parallel phase"),
                Shape::Serial | Shape::Parallel => Ok(()),
            };
        };
        let Some(parent) = self.nodes.get(parent) else {
            return refuse(name, "its parent was not declared before it, on the same builder");
        };
        check_range("levels of phases", parent.depth + 2, 1..=MAX_LEVELS)?;
        let in_parallel: bool =
            self.lineage(decl.parent).any(|above: usize| self[above].is_parallel());
        match (decl.shape, parent.decl.shape) {
            (_, Shape::Part) => refuse(name, "nothing can lie within a part"),
            (Shape::Part, Shape::Serial) => refuse(name, "a part must belong to a parallel phase"),
            (Shape::Parallel, _) if in_parallel => {
                refuse(name, "a parallel phase can't lie within another; make it a part")
            }
            _ if (decl.mode, parent.decl.mode) == (Mode::Concurrent, Mode::Pause) => {
                refuse(name, "a concurrent phase can't lie within a pause")
            }
            _ => Ok(()),
        }
    }

    /// `phase`, its parent, and so on up.
    pub(crate) fn lineage(&self, phase: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(phase, |&index: &usize| self[index].decl.parent)
    }

    /// The phases just within `phase`. Its parts are not among them.
    pub(crate) fn children(&self, phase: usize) -> impl Iterator<Item = usize> {
        (phase + 1..self.nodes.len()).filter(move |&index: &usize| {
            self[index].decl.parent == Some(phase) && self[index].decl.shape != Shape::Part
        })
    }

    pub(crate) fn is_leaf(&self, node: &PhaseNode) -> bool {
        self.find(&node.path).is_some_and(|phase: usize| self.children(phase).next().is_none())
    }

    /// In the order declared, which is the order of indexes.
    pub(crate) fn nodes(&self) -> &[PhaseNode] {
        &self.nodes
    }

    pub(crate) fn outline(&self) -> impl Iterator<Item = usize> {
        self.outline.iter().copied()
    }

    pub(crate) fn find(&self, path: &str) -> Option<usize> {
        self.nodes.iter().position(|node: &PhaseNode| &*node.path == path)
    }

    /// How many phases have figures for each worker.
    pub(crate) fn sheets(&self) -> usize {
        self.nodes.iter().filter(|node: &&PhaseNode| node.row_block.is_some()).count()
    }
}

impl Index<usize> for PhaseTree {
    type Output = PhaseNode;

    fn index(&self, index: usize) -> &PhaseNode {
        &self.nodes[index]
    }
}
