//! Finds libgc's marker threads, which run none of this library's code.

use std::fs;

use mark_stats::{CpuGroup, RecordError, Recorder, Slot};

const THREADS: &str = "/proc/self/task";

/// Gives a slot to each of libgc's `expected` markers, and returns how many of them are left
/// unmeasured. Worker 0 is whichever thread collects. It allocates.
pub(crate) fn attach(recorder: &Recorder, expected: usize) -> usize {
    let attaches = |&(number, thread): &(usize, u32)| {
        let slot: Result<Slot<'_>, RecordError> = recorder.slot(number.saturating_add(1));
        slot.is_ok_and(|slot: Slot<'_>| {
            slot.attach_thread(thread, CpuGroup::GC_PARALLEL_WORKERS).is_ok()
        })
    };
    expected.saturating_sub(list().filter(attaches).count())
}

pub(crate) fn describe_hidden(hidden: usize, expected: usize) -> String {
    format!(
        "{hidden} of libgc's {expected} marker threads can't be found, so workers and CPU time are \
         left out. That needs /proc, and libgc 8.2 with thread names."
    )
}

/// The number and thread id of each marker.
///
/// libgc holds its lock until new markers have named themselves, so at an event none is missed.
fn list() -> impl Iterator<Item = (usize, u32)> {
    fs::read_dir(THREADS).into_iter().flatten().filter_map(
        |thread: std::io::Result<fs::DirEntry>| {
            let thread: fs::DirEntry = thread.ok()?;
            let name: String = fs::read_to_string(thread.path().join("comm")).ok()?;
            let number: usize = name.trim_end().strip_prefix("GC-marker-")?.parse().ok()?;
            Some((number, thread.file_name().to_str()?.parse().ok()?))
        },
    )
}
