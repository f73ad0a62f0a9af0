//! CPU time of threads, of groups of threads, and of the process.

mod counters;
mod group;
mod manual;
#[cfg(all(test, mark_stats_loom))]
mod models;
mod os;
mod seat;
mod snapshot;
mod source;
mod table;
mod tenancy;
#[cfg(all(test, not(mark_stats_loom)))]
mod tests;
mod times;

pub use counters::{CpuCounters, CpuCountersBuilder, CpuLoan};
pub use group::CpuGroup;
pub use manual::ManualCpuClock;
pub use snapshot::{CpuSnapshot, GroupTime};
pub use table::CpuError;

pub(crate) use group::MAX_GROUPS;
pub(crate) use times::GroupTimes;
#[cfg(feature = "serde")]
pub(crate) use {group::GroupSpec, source::ProcessTime};
