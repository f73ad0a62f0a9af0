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
use shared::Each;

/// A run's time, and its counts if it kept any.
type Outcome = (Duration, Option<Counts>);

/// A way to count marked objects, scanned objects and scanned bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    None,
    Locals,
    /// A second copy of `Locals`. Any difference between the two is noise.
    Control,
    Worker,
    /// `Worker`, and a declared counter that goes up for each object.
    Declared,
    /// `Worker`, with each burst kept as a span.
    Spans,
    /// `Worker`, in the same code, on a recorder that is off.
    Off,
    /// A slot that is looked up for each object.
    Slot,
    OmrPointer,
    MetricsEachBurst,
    MetricsEachObject,
    PrometheusEachBurst,
    PrometheusEachObject,
}

impl Way {
    /// In the order of the discriminants.
    pub const ALL: [Self; 13] = [
        Self::None,
        Self::Locals,
        Self::Control,
        Self::Worker,
        Self::Declared,
        Self::Spans,
        Self::Off,
        Self::Slot,
        Self::OmrPointer,
        Self::MetricsEachBurst,
        Self::MetricsEachObject,
        Self::PrometheusEachBurst,
        Self::PrometheusEachObject,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Locals => "locals",
            Self::Control => "control",
            Self::Worker => "worker",
            Self::Declared => "worker+counter",
            Self::Spans => "worker+spans",
            Self::Off => "worker, off",
            Self::Slot => "slot+lookup",
            Self::OmrPointer => "omr-pointer",
            Self::MetricsEachBurst => "metrics/burst",
            Self::MetricsEachObject => "metrics/object",
            Self::PrometheusEachBurst => "prometheus-client/burst",
            Self::PrometheusEachObject => "prometheus-client/object",
        }
    }

    /// Times one run of `job` by the copy at `PLACE`, and panics if the counts are not those of the graph.
    pub fn run<const PLACE: usize>(self, job: &Job<'_, impl WorkList>) -> Duration {
        let (time, counts): (Duration, Option<Counts>) = self.at::<PLACE>(job);
        let expected: Option<Counts> =
            (!matches!(self, Self::None | Self::Off)).then(|| job.expected());
        assert_eq!(counts, expected, "{} miscounted", self.name());
        time
    }

    fn at<const PLACE: usize>(self, job: &Job<'_, impl WorkList>) -> Outcome {
        match self {
            Self::None => by_hand::none::<PLACE>(job),
            Self::Locals => by_hand::locals::<PLACE, 0>(job),
            Self::Control => by_hand::locals::<PLACE, 1>(job),
            Self::Worker => this_crate::worker::<PLACE>(job, 0),
            Self::Declared => this_crate::declared::<PLACE>(job),
            Self::Spans => this_crate::worker::<PLACE>(job, job.bursts()),
            Self::Off => this_crate::off::<PLACE>(job),
            Self::Slot => this_crate::slot::<PLACE>(job),
            Self::OmrPointer => by_hand::omr_pointer::<PLACE>(job),
            Self::MetricsEachBurst => shared::metrics::<PLACE>(job, Each::Burst),
            Self::MetricsEachObject => shared::metrics::<PLACE>(job, Each::Object),
            Self::PrometheusEachBurst => shared::prometheus_client::<PLACE>(job, Each::Burst),
            Self::PrometheusEachObject => shared::prometheus_client::<PLACE>(job, Each::Object),
        }
    }
}
