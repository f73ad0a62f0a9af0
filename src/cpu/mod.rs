//! CPU time of threads, of groups of threads, and of the process.

mod counters;
mod group;
#[cfg(all(test, mark_stats_loom))]
mod loom_tests;
mod manual;
mod os;
mod registration;
mod snapshot;
mod source;
#[cfg(all(test, not(mark_stats_loom)))]
mod tests;
mod thread_entry;
mod thread_table;
mod times;

pub use counters::{CpuCounters, CpuCountersBuilder, CpuLoan};
pub use group::CpuGroup;
pub use manual::ManualCpuClock;
pub use snapshot::{CpuSnapshot, GroupTime};
pub use thread_table::CpuError;

pub(crate) use group::MAX_GROUPS;
pub(crate) use times::GroupTimes;
#[cfg(feature = "serde")]
pub(crate) use {group::GroupSpec, source::ProcessTime};
