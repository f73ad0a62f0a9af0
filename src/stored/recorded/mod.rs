//! The stored forms of records and summaries.
//!
//! Each has `of`, which makes it, and `load`, which checks it. Both name every field of the type in
//! memory, so a new field is a compile error until someone decides how it is stored.

mod cpu;
mod cycle;
mod distribution;
mod figures;
mod invalid;
mod layout;
mod named;
mod phase;
mod summary;
mod timeline;
