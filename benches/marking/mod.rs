//! One mark loop, and every way of counting what it does. Shared by the benchmarks.

mod heap;
mod job;
mod marker;
pub mod omr;
pub mod placement;
mod ways;
mod work_list;

pub use heap::Heap;
pub use job::Job;
pub use ways::Way;
pub use work_list::{Deque, Stack, WorkList};

use std::time::{Duration, Instant};

/// Times `run`. Callgrind finds this function by its name, and counts only what runs inside it.
#[inline(never)]
pub fn measured_region(run: &mut dyn FnMut()) -> Duration {
    let start: Instant = Instant::now();
    run();
    start.elapsed()
}
