//! A mapped file that appears whole under the process's ID, and goes when it is dropped.

mod directory;
mod sys;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process;
use std::sync::atomic::AtomicU64;

use rustix::process::geteuid;

use self::directory::{Directory, Draft};
use self::sys::Mapping;

/// The tools look nowhere else, whatever `TMPDIR` says.
const ROOT: &str = "/tmp";
/// Each retry follows a race with another process, so a few are enough.
const ATTEMPTS: usize = 4;

#[derive(Debug)]
pub(super) struct SharedFile {
    directory: Directory,
    /// Holds the lock that tells JVMs and other writers that the file is alive.
    file: File,
    mapping: Mapping,
    /// The process that made it, and so its name.
    owner: u32,
}

impl SharedFile {
    pub(super) fn create(image: &[u8]) -> io::Result<Self> {
        let uid = geteuid().as_raw();
        let user = sys::account_name(uid).unwrap_or_else(|| uid.to_string());
        Self::create_in(&Path::new(ROOT).join(format!("hsperfdata_{user}")), image)
    }

    fn create_in(path: &Path, image: &[u8]) -> io::Result<Self> {
        let create = || {
            let directory = Directory::open(path, geteuid().as_raw())?;
            let owner = process::id();
            let (file, mapping) = install(&directory, &owner.to_string(), image)?;
            Ok(Self { directory, file, mapping, owner })
        };
        create().map_err(|error: io::Error| {
            let (path, name) = (path.display(), process::id());
            io::Error::new(error.kind(), format!("can't create {path}/{name}: {error}"))
        })
    }

    /// The file's contents; `None` in a forked child, for which the file is its parent's.
    pub(super) fn words(&self) -> Option<&[AtomicU64]> {
        self.is_ours().then(|| self.mapping.words())
    }

    fn is_ours(&self) -> bool {
        process::id() == self.owner
    }
}

impl Drop for SharedFile {
    fn drop(&mut self) {
        if self.is_ours() {
            // If this fails, the next JVM to start sweeps the file away.
            let _ = self.directory.remove(&self.owner.to_string(), &self.file);
        }
    }
}

fn install(directory: &Directory, name: &str, image: &[u8]) -> io::Result<(File, Mapping)> {
    let mut outcome = directory.unnamed_draft().and_then(|draft| complete(&draft, name, image));
    for _ in 0..ATTEMPTS {
        // The file system has no `O_TMPFILE`, procfs is missing, or a JVM swept a named draft away.
        if outcome.as_ref().is_err_and(|error| error.kind() != ErrorKind::AlreadyExists) {
            outcome = directory.named_draft().and_then(|draft| complete(&draft, name, image));
        }
    }
    outcome
}

fn complete(draft: &Draft<'_>, name: &str, image: &[u8]) -> io::Result<(File, Mapping)> {
    // The zeros are written too: with a hole there, a full disk would turn a store into SIGBUS.
    let mut pages = image.to_vec();
    pages.resize(image.len().next_multiple_of(rustix::param::page_size()), 0);
    let mut file = draft.file().try_clone()?;
    file.write_all(&pages)?;
    let mapping = Mapping::new(&file)?;
    draft.lock_and_name(name)?;
    Ok((file, mapping))
}
