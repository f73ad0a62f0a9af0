//! Finds libgc's marker threads, which run none of this library's code.

use std::fs;
use std::path::Path;

const THREADS: &str = "/proc/self/task";

/// Whether the system lists this process's threads.
pub(crate) fn can_be_listed() -> bool {
    Path::new(THREADS).is_dir()
}

/// The number and thread id of each marker. It allocates.
///
/// libgc holds its lock until new markers have named themselves, so at an event none is missed.
pub(crate) fn list() -> impl Iterator<Item = (usize, u32)> {
    fs::read_dir(THREADS).into_iter().flatten().filter_map(|thread| {
        let thread = thread.ok()?;
        let name = fs::read_to_string(thread.path().join("comm")).ok()?;
        let number = name.trim_end().strip_prefix("GC-marker-")?.parse().ok()?;
        Some((number, thread.file_name().to_str()?.parse().ok()?))
    })
}
