//! The ways of counting.
//!
//! Each has its burst in a function that is never inlined, so that the compiler treats the loops
//! alike and each can be found in the assembly. Setting up and reading the counts is not timed.

mod by_hand;
mod shared;
mod this_crate;

use std::time::Duration;

use super::heap::Counts;
use super::job::Job;
use super::work_list::WorkList;

/// A run's time, and its counts if it kept any.
type Outcome = (Duration, Option<Counts>);

/// A way to count marked objects, scanned objects and scanned bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    None,
    /// A second copy of `None`. Any difference between the two is noise.
    Control,
    Locals,
    Worker,
    /// `Worker`, and a declared counter that goes up for each object.
    Declared,
    /// `Worker`, with each burst kept as a span.
    Spans,
    Slot,
    OmrPointer,
    Atomics,
    Metrics,
    PrometheusClient,
}

impl Way {
    /// In the order of the discriminants.
    pub const ALL: [Self; 11] = [
        Self::None,
        Self::Control,
        Self::Locals,
        Self::Worker,
        Self::Declared,
        Self::Spans,
        Self::Slot,
        Self::OmrPointer,
        Self::Atomics,
        Self::Metrics,
        Self::PrometheusClient,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Control => "control",
            Self::Locals => "locals",
            Self::Worker => "worker",
            Self::Declared => "worker+counter",
            Self::Spans => "worker+spans",
            Self::Slot => "slot",
            Self::OmrPointer => "omr-pointer",
            Self::Atomics => "atomics",
            Self::Metrics => "metrics",
            Self::PrometheusClient => "prometheus-client",
        }
    }

    /// Times one run of `job`, and panics if the counts are not those of the graph.
    pub fn run(self, job: &Job<'_, impl WorkList>) -> Duration {
        let (time, counts) = match self {
            Self::None => by_hand::none(job),
            Self::Control => by_hand::control(job),
            Self::Locals => by_hand::locals(job),
            Self::Worker => this_crate::worker(job, 0),
            Self::Declared => this_crate::declared(job),
            Self::Spans => this_crate::worker(job, job.bursts()),
            Self::Slot => this_crate::slot(job),
            Self::OmrPointer => by_hand::omr_pointer(job),
            Self::Atomics => shared::atomics(job),
            Self::Metrics => shared::metrics(job),
            Self::PrometheusClient => shared::prometheus_client(job),
        };
        let expected = (!matches!(self, Self::None | Self::Control)).then(|| job.expected());
        assert_eq!(counts, expected, "{} miscounted", self.name());
        time
    }
}
