//! The stored forms of records and summaries.
//!
//! Each has `of`, which makes it, and `load`, which checks it. Both name every field of the type in
//! memory, so a new field is a compile error until someone decides how it is stored.
//!
//! No field may be added to a released form, since a format without keys couldn't skip it. What is
//! new gets a name in `figures` or `labels`, and readers skip the names that they don't know.

mod body;
mod cpu;
mod cycle;
mod distribution;
mod figures;
mod invalid;
mod judgement;
mod layout;
mod named;
mod needed;
mod overview;
mod packed;
mod phase;
mod summary;
mod timeline;
mod totals;
mod versioned;

pub use packed::BriefCycles;
#[cfg(feature = "setup")]
pub(crate) use packed::{BriefLine, PackedLine, PackedNames};
