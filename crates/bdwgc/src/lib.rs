//! Records the collections of an unchanged program that uses libgc, on Linux:
//!
//! ```text
//! MARK_STATS=log=stderr LD_PRELOAD=libmark_stats_bdwgc.so guile program.scm
//! ```
//!
//! | In a record | Under libgc |
//! |---|---|
//! | phases | `pause`, with `prepare`, `stop_world`, `mark`, `start_world` and `reclaim`. In the first and last, threads that don't allocate still run. |
//! | kinds | `full` if it marks the whole heap, or else `incremental`. libgc hides the steps between pauses. |
//! | causes | `requested` by `GC_gcollect` or its kin; `finalizers` or `weak-links`, if it began while the program registered one, which is how a full table of them shows; `start-up`; or `allocation` |
//! | workers | 0 is the collecting thread. It marks alone under a stop function or a time limit. Finding the markers needs `/proc`, and libgc 8.2 with thread names; otherwise a line says so, and workers and CPU time are absent. |
//! | shares and verdict | inferred from CPU time and time queued |
//! | heap in use | blocks that aren't wholly free. Sweeping is lazy, so it overstates what is live. |
//! | heap | its capacity, with what was given back to the system; the bytes allocated; the divisor; and its limit, if one is set. The counter `freed_bytes` has what the program freed itself. |
//! | live bytes | counted now and then, so that counting takes at most 4% of the pause time, or 0.5 ms. A heap that has become sparse is counted regardless, until counting has taken 1% of the run. |
//! | counts, waits | absent |
//!
//! # Modules
//!
//! | Module | Job |
//! |---|---|
//! | `hook` | gets libgc's events, however it is loaded, and shares them with the program |
//! | `process` | opens the outputs, and starts their thread in each process that collects |
//! | `cycles` | turns events into cycles and phases |
//! | `calls` | learns what the program asks of libgc: collections, finalizers, limits and stop functions |
//! | `markers` | finds libgc's marker threads |
//! | `exits` | completes the run when the program ends abruptly or is replaced |
//! | `shield`, `float` | keeps panics, floating-point traps and `errno` from the program |
//! | `libgc`, `loader` | libgc's functions, found without its headers |
//!
//! libgc sends each event on the collecting thread, with its lock held. Between stopping the world
//! and starting it, other threads may stand anywhere, inside `malloc` too. So whatever allocates is
//! done at a collection's first event, which comes before the stop.

#![cfg(target_os = "linux")]

mod calls;
mod cycles;
mod exits;
mod float;
mod hook;
mod libgc;
mod loader;
mod markers;
mod process;
mod shield;
