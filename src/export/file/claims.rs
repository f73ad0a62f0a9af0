//! Remembers which process began each file.
//!
//! A lock guards a file only while its writer has it open. A daemon's parent closes its files and
//! exits, and the child must still leave them alone. The child inherits this table, which is
//! therefore a static, and has no lock that a fork could leave held.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use crate::export::process::Process;

/// A process writes a handful of files at a time. Past this many, the oldest are forgotten.
const REMEMBERED: usize = 64;

/// A hash of a path, and the id of the process that claimed it; 0 for none.
static CLAIMS: [[AtomicU32; 2]; REMEMBERED] =
    [const { [AtomicU32::new(0), AtomicU32::new(0)] }; REMEMBERED];
static NEXT: AtomicUsize = AtomicUsize::new(0);

pub(super) fn claim(path: &Path) {
    let [hash, owner] = &CLAIMS[NEXT.fetch_add(1, Relaxed) % REMEMBERED];
    hash.store(hash_of(path), Relaxed);
    owner.store(Process::current().id(), Relaxed);
}

/// The id of the process that claimed `path`: this one, or one that it was forked from.
pub(super) fn owner(path: &Path) -> Option<u32> {
    let wanted = hash_of(path);
    let [_, owner] = CLAIMS.iter().find(|[hash, _]| hash.load(Relaxed) == wanted)?;
    Some(owner.load(Relaxed)).filter(|&id| id != 0)
}

fn hash_of(path: &Path) -> u32 {
    let mut hasher = DefaultHasher::new();
    path.canonicalize().as_deref().unwrap_or(path).hash(&mut hasher);
    hasher.finish() as u32
}
