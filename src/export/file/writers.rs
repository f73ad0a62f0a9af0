//! Remembers which process began each file.
//!
//! A lock guards a file only while its writer has it open. But a recording must also be safe from
//! the same process after it has started another recorder or called `exec`, and from the children
//! of a daemon's parent. So the writer is noted twice: in a table, which a child inherits, and on
//! Linux in an attribute of the file, which outlasts `exec`.

use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use super::os;
use crate::export::process::{Lifetime, Process};

/// Past this many files, the oldest are forgotten. The table takes 8 KiB.
const REMEMBERED: usize = 1024;

/// A hash of a path, and the id of the process that began it; 0 for none. It has no lock, since a
/// fork could leave that held.
static BEGUN: [[AtomicU32; 2]; REMEMBERED] =
    [const { [AtomicU32::new(0), AtomicU32::new(0)] }; REMEMBERED];
static NEXT: AtomicUsize = AtomicUsize::new(0);

/// Who is known to have begun a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writer {
    ThisProcess,
    /// A process that this one was forked from.
    Ancestor,
}

/// Notes that this process began `file`, which is or will be at `path`.
pub(super) fn note(path: &Path, file: &File) {
    if writer_of(path).is_none() {
        let [hash, process]: &[AtomicU32; 2] = &BEGUN[NEXT.fetch_add(1, Relaxed) % REMEMBERED];
        hash.store(hash_of(path), Relaxed);
        process.store(Process::current().id(), Relaxed);
    }
    if let Some(lifetime) = Lifetime::current() {
        os::set_writer(file, &lifetime.to_string());
    }
}

pub(super) fn writer_of(path: &Path) -> Option<Writer> {
    let wanted: u32 = hash_of(path);
    let [_, process] =
        BEGUN.iter().find(|[hash, _]: &&[AtomicU32; 2]| hash.load(Relaxed) == wanted)?;
    match process.load(Relaxed) {
        0 => None,
        id if id == Process::current().id() => Some(Writer::ThisProcess),
        _ => Some(Writer::Ancestor),
    }
}

/// Whether `path` holds something that was written by this process, or by one that still runs.
pub(super) fn holds_current_recording(path: &Path) -> bool {
    let noted = || os::writer(path).as_deref().and_then(Lifetime::parse);
    fs::metadata(path).is_ok_and(|file: Metadata| file.is_file() && file.len() > 0)
        && (writer_of(path).is_some() || noted().is_some_and(Lifetime::is_running))
}

fn hash_of(path: &Path) -> u32 {
    let mut hasher: DefaultHasher = DefaultHasher::new();
    path.canonicalize().as_deref().unwrap_or(path).hash(&mut hasher);
    hasher.finish() as u32
}
