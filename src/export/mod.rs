//! Finished records and snapshots in the formats of other tools.

#[cfg(feature = "hsperf")]
mod hsperf;
#[cfg(feature = "metrics")]
mod metrics;

#[cfg(feature = "metrics")]
pub use self::metrics::MetricsExporter;
#[cfg(feature = "hsperf")]
pub use hsperf::HsperfFile;
