//! What a cycle's owner does, from the threads' figures to a record.

mod attribution;
mod budget;
mod clock_checks;
mod cpu_attribution;
mod cpu_checks;
mod cycle_cpu;
mod estimates;
mod merge;
mod open_cycles;
mod pass_list;
mod passes;
mod progress;
mod record_builder;
mod sampler;
mod slot_attribution;
mod slot_threads;
mod zeros;

pub(super) use attribution::Attribution;
pub(super) use budget::{WINDOW, ticks_in};
pub(super) use open_cycles::OpenCycles;
pub(super) use pass_list::UNLISTED_BUCKETS;
pub(super) use progress::{Fault, Progress};
pub(super) use record_builder::RecordBuilder;
pub(super) use zeros::SeenFigures;

use super::thread::{Clocks, Slots};

/// What an owner needs of its recorder.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub(super) clocks: &'a Clocks,
    pub(super) cycles: &'a OpenCycles,
    pub(super) slots: &'a Slots,
    pub(super) attribution: &'a Attribution,
    pub(super) seen: &'a SeenFigures,
    pub(super) has_implicit_phase: bool,
}

impl<'a> Sources<'a> {
    /// Without slots, a pass's edge has nothing to share out.
    fn edge_of_pass(self) -> Option<crate::sync::MutexGuard<'a, attribution::Unassigned>> {
        if self.slots.used().is_empty() { None } else { self.attribution.edge(self) }
    }
}
