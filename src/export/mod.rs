//! Finished records in the formats of other tools.
//!
//! [`start_from_env`](crate::RecorderBuilder::start_from_env) runs most of them for you. To run one
//! yourself, build the recorder with a queue, and have a thread of yours hand it
//! [what is queued](crate::Recorder::take_queued) a few times a second: exports allocate and do
//! I/O, which has no place in a pause. What was not measured is left out, and never written as 0.
//!
//! The feature `serde` needs no type here: it implements the traits for the records themselves.

pub(crate) mod file;
#[cfg(feature = "hsperf")]
mod hsperf;
mod jfr;
#[cfg(feature = "metrics")]
mod metrics;
pub(crate) mod process;
#[cfg(feature = "trace")]
mod trace;

#[cfg(feature = "metrics")]
pub use self::metrics::MetricsExporter;
#[cfg(feature = "hsperf")]
pub use hsperf::HsperfFile;
pub use jfr::JfrWriter;
#[cfg(feature = "trace")]
pub use trace::TraceWriter;
#[cfg(feature = "trace")]
pub(crate) use trace::file::TraceFile;
