//! Counts, merges and formats with no `std` and no allocator.
//!
//! A static library is a final artifact, so it builds only if nothing in it needs either.

#![no_std]

mod board;
mod marker;

use core::fmt::Write;
use core::panic::PanicInfo;
use core::time::Duration;

use board::Console;
use mark_stats::MarkStats;

/// Marks the heap in two increments, and writes their merged statistics to the console.
// SAFETY: no other symbol in the program has this name.
#[unsafe(no_mangle)]
pub extern "C" fn gc_collect() {
    let mut marks: marker::Marks = marker::Marks::default();
    let cycle: MarkStats = marker::ROOTS.into_iter().map(|root| marks.trace(root)).sum();

    let scan: Duration = board::RATE.to_duration(cycle.scan_time());
    // The console can't fail.
    let _ = writeln!(Console, "{cycle} scan_ns={}", scan.as_nanos());
}

#[panic_handler]
fn panic(panic: &PanicInfo<'_>) -> ! {
    let _ = writeln!(Console, "{panic}");
    board::halt()
}
