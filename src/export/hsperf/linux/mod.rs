//! A file that appears whole under the process's ID, and goes when it is dropped.
//!
//! Readers map it, but this side writes to it. A store to a mapping would raise SIGBUS if someone
//! had just emptied the file.

mod directory;
mod sys;
#[cfg(test)]
mod tests;

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::process::geteuid;

use self::directory::{Directory, Draft};
use crate::descriptor::OwnFile;
use crate::export::process::Process;

/// The tools look nowhere else, whatever `TMPDIR` says.
const ROOT: &str = "/tmp";
/// Each retry follows a race with another process, so a few are enough.
const ATTEMPTS: usize = 4;

#[derive(Debug)]
pub(super) struct SharedFile {
    /// The directory's.
    path: PathBuf,
    /// Holds the lock that tells JVMs and other writers that the file is alive.
    file: OwnFile,
    /// The process that made it, and so its name.
    creator: Process,
    /// The last update failed, so the file may lack more than the next one's parts.
    is_behind: bool,
}

impl SharedFile {
    pub(super) fn create(image: &[u8]) -> io::Result<Self> {
        let uid: u32 = geteuid().as_raw();
        let user: String = sys::account_name(uid).unwrap_or_else(|| uid.to_string());
        Self::create_in(&Path::new(ROOT).join(format!("hsperfdata_{user}")), image)
    }

    fn create_in(path: &Path, image: &[u8]) -> io::Result<Self> {
        let creator: Process = Process::current();
        let create = || {
            let directory: Directory = Directory::open(path, geteuid().as_raw())?;
            let file: File = install(&directory, &creator.id().to_string(), image)?;
            let file: OwnFile = sys::keep_from_children(file)?;
            Ok(Self { path: path.to_owned(), file, creator, is_behind: false })
        };
        create().map_err(|error: io::Error| cannot("create", path, &error))
    }

    /// Whether this is a forked child, for which the file is its parent's.
    pub(super) fn is_inherited(&self) -> bool {
        !self.creator.is_current()
    }

    /// Copies those parts of `image` to the file, in order; or all of it, if others interfered.
    pub(super) fn update(&mut self, image: &[u8], parts: &[Range<usize>]) -> io::Result<()> {
        let Some((file, length)) = self.file.get().zip(self.length_if_named()) else {
            self.is_behind = true;
            *self = Self::create_in(&self.path, image)?;
            return Ok(());
        };
        let written: io::Result<()> = if self.is_behind || length != file_length(image) as u64 {
            fill(file, image)
        } else {
            let write =
                |part: &Range<_>| file.write_all_at(&image[part.clone()], part.start as u64);
            parts.iter().try_for_each(write)
        };
        self.is_behind = written.is_err();
        written.map_err(|error: io::Error| cannot("write", &self.path, &error))
    }

    fn name(&self) -> PathBuf {
        self.path.join(self.creator.id().to_string())
    }

    /// `None` if the name no longer leads to the file.
    fn length_if_named(&self) -> Option<u64> {
        let named: Metadata = fs::symlink_metadata(self.name()).ok()?;
        self.file.is(&named).then_some(named.len())
    }
}

impl Drop for SharedFile {
    fn drop(&mut self) {
        // A file that was closed may have passed its inode on to the one that replaces it.
        if !self.is_inherited() && self.file.get().and(self.length_if_named()).is_some() {
            // If this fails, the next JVM to start sweeps the file away.
            let _ = fs::remove_file(self.name());
        }
    }
}

fn cannot(verb: &str, directory: &Path, error: &io::Error) -> io::Error {
    let (directory, name) = (directory.display(), Process::current().id());
    io::Error::new(error.kind(), format!("can't {verb} {directory}/{name}: {error}"))
}

fn install(directory: &Directory, name: &str, image: &[u8]) -> io::Result<File> {
    let mut outcome: io::Result<File> =
        directory.unnamed_draft().and_then(|draft: Draft<'_>| complete(&draft, name, image));
    for _ in 0..ATTEMPTS {
        // The file system has no `O_TMPFILE`, procfs is missing, or a JVM swept a named draft away.
        if outcome.as_ref().is_err_and(|error: &io::Error| error.kind() != ErrorKind::AlreadyExists)
        {
            outcome =
                directory.named_draft().and_then(|draft: Draft<'_>| complete(&draft, name, image));
        }
    }
    outcome
}

fn complete(draft: &Draft<'_>, name: &str, image: &[u8]) -> io::Result<File> {
    fill(draft.file(), image)?;
    let file: File = draft.file().try_clone()?;
    draft.lock_and_name(name).map(|()| file)
}

/// The zeros are written too, so that no later write needs room on the disk.
fn fill(file: &File, image: &[u8]) -> io::Result<()> {
    let mut pages: Vec<u8> = image.to_vec();
    pages.resize(file_length(image), 0);
    file.write_all_at(&pages, 0)?;
    file.set_len(pages.len() as u64)
}

/// Readers demand whole pages.
fn file_length(image: &[u8]) -> usize {
    image.len().next_multiple_of(rustix::param::page_size())
}
