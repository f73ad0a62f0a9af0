//! The C API of `mark-stats`. The comments on public items become `include/mark_stats.h`.
//!
//! | Module | Job |
//! |---|---|
//! | `config`, `recorder` | from declarations to a running recorder, and back |
//! | `cycle`, `worker`, `read` | the calls of a cycle's owner, a GC thread and a reader |
//! | `status` | what a call returns |
//! | `handles`, `session`, `last` | what a handle stands for |
//! | `boundary` | panics, and memory that C owns |
//!
//! Nothing that C passes as a handle is dereferenced. A recorder is a number in a table, a cycle a
//! number in its recorder, and a worker an entry in its own thread. So a stale or stray one is only
//! a failed look-up. Every lock is tried and never waited for, since its holder may be stopped.

#![allow(unsafe_code, reason = "C calls these functions by name, with raw pointers")]
#![allow(clippy::missing_safety_doc, reason = "the header has one rule for all pointers")]

pub mod config;
pub mod recorder;

pub mod cycle;
pub mod worker;

pub mod read;
pub mod status;

mod boundary;
mod handles;
mod last;
mod session;
