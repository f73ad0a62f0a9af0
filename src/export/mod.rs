//! Finished records in the formats of other tools.
//!
//! Exports allocate and do I/O, so run them outside any pause. Build the recorder with a queue, and
//! have a thread of yours drain it into them a few times a second. What was not measured is left
//! out, and never written as 0.
//!
//! The feature `serde` needs no type here: it implements the traits for the records themselves.

#[cfg(feature = "hsperf")]
mod hsperf;
mod jfr;
#[cfg(feature = "metrics")]
mod metrics;
#[cfg(feature = "trace")]
mod trace;

#[cfg(feature = "metrics")]
pub use self::metrics::MetricsExporter;
#[cfg(feature = "hsperf")]
pub use hsperf::HsperfFile;
pub use jfr::JfrWriter;
#[cfg(feature = "trace")]
pub use trace::TraceWriter;
