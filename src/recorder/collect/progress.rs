//! What a cycle has only until it finishes.

use super::pass_list::PassList;
use super::sampler::Sampler;
use crate::record::Layout;
use crate::recorder::thread::JoinOutcome;
use crate::tick::Stamp;

/// What spoils a cycle, with the worker's index.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    StillWorking(usize),
    Panicked(usize),
}

/// What only an unfinished cycle has. It is made once, and used by one cycle after another.
pub(crate) struct Progress {
    /// A bit for each open phase.
    pub(super) open: u128,
    /// When each phase's open pass began.
    pub(super) began: Box<[Stamp]>,
    /// When the last pause began and ended, until its owner has published that.
    pub(crate) ended_pause: Option<(Stamp, Stamp)>,
    /// Where each worker was when the last pass ended.
    pub(super) outcomes: Box<[JoinOutcome]>,
    pub(super) passes: PassList,
    /// Nanoseconds that its workers billed, in pauses and in concurrent phases.
    pub(super) worker_cpu: [u64; 2],
    pub(crate) has_unbilled_cpu: bool,
    pub(super) sampler: Sampler,
    /// The edges missed before it began; `None` if it missed its own first.
    pub(super) missed_edges: Option<u64>,
    pub(crate) fault: Option<Fault>,
}

impl Progress {
    /// `listed_passes` is `None` if no phase can repeat.
    pub(crate) fn new(layout: &Layout, listed_passes: Option<usize>, has_budget: bool) -> Self {
        Self {
            open: 0,
            began: vec![Stamp::default(); layout.phases.nodes().len()].into(),
            ended_pause: None,
            outcomes: vec![JoinOutcome::NeverJoined; layout.workers].into(),
            passes: PassList::new(listed_passes, layout.rate),
            sampler: Sampler::new(layout, has_budget),
            worker_cpu: [0; 2],
            has_unbilled_cpu: false,
            missed_edges: None,
            fault: None,
        }
    }

    /// When the open pass of `phase` began.
    pub(crate) fn began(&self, phase: usize) -> Stamp {
        self.began[phase]
    }
}
