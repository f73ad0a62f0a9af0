//! The user's directory, which JVMs and other writers share.
//!
//! A file there is alive while someone holds its `flock`. Every call is relative to the descriptor
//! that was checked, so the path can't be swapped in between.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use rustix::fs::{self, AtFlags, CWD, FileType, FlockOperation, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::ATTEMPTS;

const DIRECTORY_MODE: Mode = Mode::from_raw_mode(0o755);
const FILE_MODE: Mode = Mode::from_raw_mode(0o600);

#[derive(Debug)]
pub(super) struct Directory {
    handle: OwnedFd,
    /// Whose stale files may be replaced.
    pub(super) user: u32,
}

impl Directory {
    /// Makes the directory if it is missing, and refuses one that the tools would refuse.
    pub(super) fn open(path: &Path, user: u32) -> io::Result<Self> {
        let refuse = |reason: &str| Err(io::Error::new(ErrorKind::PermissionDenied, reason));
        match fs::mkdir(path, DIRECTORY_MODE) {
            Ok(()) | Err(Errno::EXIST) => {}
            Err(error) => return Err(error.into()),
        }
        // Not `DIRECTORY`, with which gVisor follows a link in spite of `NOFOLLOW`.
        let flags: OFlags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let directory: OwnedFd = fs::open(path, flags, Mode::empty())?;
        let status: fs::Stat = fs::fstat(&directory)?;
        if FileType::from_raw_mode(status.st_mode) != FileType::Directory {
            refuse("the directory is a link or a file")
        } else if status.st_uid != user {
            refuse("the directory is another user's")
        } else if Mode::from_raw_mode(status.st_mode).intersects(Mode::WGRP | Mode::WOTH) {
            refuse("other users can write to the directory")
        } else {
            Ok(Self { handle: directory, user })
        }
    }

    /// A draft that leaves nothing behind, even if the process is killed.
    pub(super) fn unnamed_draft(&self) -> io::Result<Draft<'_>> {
        let file: File = self.open_file(".", OFlags::TMPFILE | OFlags::RDWR)?;
        Ok(Draft { directory: self, file, temporary_name: None })
    }

    /// A draft under a name that is not a number, so that no tool lists it.
    pub(super) fn named_draft(&self) -> io::Result<Draft<'_>> {
        let name: String = format!("draft-{:x}", RandomState::new().hash_one(()));
        let file: File = self.open_file(&name, OFlags::CREATE | OFlags::EXCL | OFlags::RDWR)?;
        Ok(Draft { directory: self, file, temporary_name: Some(name) })
    }

    /// Removes `name` if it still refers to `file`.
    pub(super) fn remove(&self, name: &str, file: &File) -> rustix::io::Result<()> {
        let (named, held) =
            (fs::statat(&self.handle, name, AtFlags::SYMLINK_NOFOLLOW)?, fs::fstat(file)?);
        if (named.st_dev, named.st_ino) == (held.st_dev, held.st_ino) {
            fs::unlinkat(&self.handle, name, AtFlags::empty())?;
        }
        Ok(())
    }

    /// Removes what a dead process of this user left at `name`. Anything else there is `EEXIST`.
    fn remove_stale(&self, name: &str) -> rustix::io::Result<()> {
        // Without `NONBLOCK`, opening a FIFO would wait for a writer.
        let file: File = self.open_file(name, OFlags::RDONLY | OFlags::NONBLOCK)?;
        let status: fs::Stat = fs::fstat(&file)?;
        let is_regular: bool = FileType::from_raw_mode(status.st_mode) == FileType::RegularFile;
        if !is_regular || status.st_uid != self.user {
            return Err(Errno::EXIST);
        }
        lock(&file)?;
        self.remove(name, &file)
    }

    fn open_file(&self, name: &str, flags: OFlags) -> rustix::io::Result<File> {
        let flags: OFlags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        fs::openat(&self.handle, name, flags, FILE_MODE).map(File::from)
    }
}

/// A file that no reader can find yet.
pub(super) struct Draft<'a> {
    directory: &'a Directory,
    file: File,
    temporary_name: Option<String>,
}

impl Draft<'_> {
    pub(super) fn file(&self) -> &File {
        &self.file
    }

    /// Marks the file as alive and gives it `name`, which it takes only from a stale file.
    pub(super) fn lock_and_name(&self, name: &str) -> io::Result<()> {
        let taken = |reason: &str| Err(io::Error::new(ErrorKind::AlreadyExists, reason));
        lock(&self.file)?;
        for _ in 0..ATTEMPTS {
            match self.name_if_free(name) {
                Err(Errno::EXIST) => {}
                named => return Ok(named?),
            }
            match self.directory.remove_stale(name) {
                Ok(()) | Err(Errno::NOENT) => {}
                Err(Errno::WOULDBLOCK) => return taken("a running process has it locked"),
                Err(Errno::EXIST | Errno::LOOP | Errno::ACCESS | Errno::NXIO) => break,
                Err(error) => return Err(error.into()),
            }
        }
        taken("the name is taken, and not by a file that this user left behind")
    }

    fn name_if_free(&self, name: &str) -> rustix::io::Result<()> {
        let directory: &OwnedFd = &self.directory.handle;
        if let Some(draft) = &self.temporary_name {
            let status = || fs::statat(directory, name, AtFlags::SYMLINK_NOFOLLOW);
            match fs::renameat_with(directory, draft, directory, name, RenameFlags::NOREPLACE) {
                // gVisor goes on refusing a name after its file is removed.
                Err(Errno::EXIST) if matches!(status(), Err(Errno::NOENT)) => {
                    fs::renameat(directory, draft, directory, name)
                }
                renamed => renamed,
            }
        } else {
            let link: String = format!("/proc/self/fd/{}", self.file.as_raw_fd());
            fs::linkat(CWD, link, directory, name, AtFlags::SYMLINK_FOLLOW)
        }
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if let Some(name) = &self.temporary_name {
            // After a rename there is nothing to remove.
            let _ = self.directory.remove(name, &self.file);
        }
    }
}

fn lock(file: &File) -> rustix::io::Result<()> {
    fs::flock(file, FlockOperation::NonBlockingLockExclusive)
}
