//! CPU time of threads, of groups of threads, and of the process.
//!
//! Time is booked once. Each measured thread has one [entry](thread_entry) in a
//! [table](thread_table), with an [account] for each group, and bills one account at a time. A
//! group's time, a cycle's and a [slot's](attached) are all sums or differences of those accounts.
//!
//! Who may touch what:
//!
//! 1. Only the thread that has taken an entry starts and stops its accounts. It remembers the entry
//!    in a thread-local [registration], which gives it up however the thread ends. For a thread
//!    that runs none of our code, whoever attached it starts them, and the first to try stops them.
//! 2. Any thread may read the clock of an entry's thread, and raise the running account to that
//!    reading. It discards the reading if the account has changed meanwhile.
//! 3. An entry's clock stays open while anyone is reading it. The last to let go closes it.
//! 4. Accounts outlive their threads, so nothing is handed over and no sum ever goes down.
//! 5. Nobody locks or waits.
//! 6. After a fork, the parent's entries count for nothing. The first thread to want one empties it.
//!
//! A worker also reads itself, as its [stay] begins and ends: its clock, and what the [scheduler]
//! says. That goes through a thread-local [probe], which nobody else touches.

mod account;
mod affinity;
mod attached;
mod counters;
mod group;
#[cfg(any(target_os = "linux", target_os = "android"))]
mod kept_file;
#[cfg(all(test, mark_stats_loom))]
mod loom_tests;
mod manual;
mod os;
mod probe;
mod registration;
mod scheduler;
mod snapshot;
mod source;
mod stay;
#[cfg(all(test, not(mark_stats_loom)))]
mod tests;
mod thread_entry;
mod thread_table;

pub use counters::{CpuCounters, CpuCountersBuilder, CpuLoan};
pub use group::CpuGroup;
pub use manual::ManualCpuClock;
pub use snapshot::{CpuSnapshot, GroupTime};
pub use thread_table::CpuError;

pub(crate) use affinity::allowed_cpus;
pub(crate) use attached::{AttachedThreads, AttachedTime};
pub(crate) use counters::CpuSample;
#[cfg(feature = "serde")]
pub(crate) use group::GroupSpec;
pub(crate) use group::MAX_GROUPS;
pub(crate) use probe::{End, ThreadSample};
pub(crate) use scheduler::{CpuLimits, Queued, Throttling};
pub(crate) use snapshot::GroupTimes;
pub(crate) use source::{ProcessTime, QueueReader, ThreadToken};
pub(crate) use stay::{Coverage, Stay, StayRules};
pub(crate) use thread_table::{EntryId, Refreshed};
