//! Records and summaries as text: tables for people, and `key=value` lines for programs.

mod cycle_table;
mod diagnosis;
pub(crate) mod fields;
mod grid;
mod line;
mod losses;
mod scaling_table;
mod summary_table;
mod units;
mod verdict;

pub use verdict::Verdict;
