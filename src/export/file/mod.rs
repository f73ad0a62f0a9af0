//! A file that one process appends whole pieces to, while others may empty, move or replace it.

mod claims;
#[cfg_attr(any(target_os = "linux", target_os = "android", target_os = "macos"), path = "unix.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "android", target_os = "macos")),
    path = "portable.rs"
)]
mod os;

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{self, Path, PathBuf};

use super::process::Process;

/// Call [`refresh`](Self::refresh) before each round of writes. Every error names the path.
#[derive(Debug)]
pub(crate) struct OutputFile {
    /// Absolute, since the program may change its directory.
    path: PathBuf,
    file: File,
    owner: Process,
    /// Bytes in whole pieces.
    length: u64,
    /// A pipe, a device or the program's own output, which is only ever written to.
    is_stream: bool,
    /// What others put in the file doesn't spoil it, as with a log of lines.
    accepts_others: bool,
}

impl OutputFile {
    /// Makes or empties the file. Fails with `ResourceBusy`, leaving it alone, if it has another
    /// writer or was begun by a process that this one is forked from.
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        Self::open(path).map_err(|error| cannot_write(path, &error))
    }

    /// Like [`create`](Self::create), but takes the name from an earlier writer in this process.
    pub(crate) fn take_over(path: &Path) -> io::Result<Self> {
        Self::create(path).or_else(|error| {
            let is_own = claims::owner(path) == Some(Process::current().id());
            let is_freed = error.kind() == ErrorKind::ResourceBusy
                && is_own
                && path.canonicalize().and_then(fs::remove_file).is_ok();
            if is_freed { Self::create(path) } else { Err(error) }
        })
    }

    fn open(path: &Path) -> io::Result<Self> {
        let (path, owner) = (path::absolute(path)?, Process::current());
        let stream = match fs::metadata(&path) {
            Ok(found) if found.is_file() => os::standard_stream(&found),
            Ok(found) => Some(os::standard_stream(&found).map_or_else(|| os::open(&path), Ok)?),
            Err(_) => None,
        };
        let is_stream = stream.is_some();
        let file = match stream {
            Some(stream) => stream,
            None if claims::owner(&path).is_some_and(|id| id != owner.id()) => return Err(taken()),
            None => {
                let file = open_locked(&path)?;
                file.set_len(0)?;
                claims::claim(&path);
                file
            }
        };
        Ok(Self { path, file, owner, length: 0, is_stream, accepts_others: false })
    }

    /// Goes on after whatever others write, where [`refresh`](Self::refresh) would start afresh.
    pub(crate) fn accepting_others(mut self) -> Self {
        self.accepts_others = true;
        self
    }

    pub(crate) fn len(&self) -> u64 {
        self.length
    }

    pub(crate) fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// Catches up with what others did. If the file was emptied, removed or moved, it is now empty.
    /// Contents that are not as they were left are first kept as `PATH.changed`.
    ///
    /// Fails in a forked child.
    pub(crate) fn refresh(&mut self) -> io::Result<()> {
        self.naming_path(|this| {
            this.owner.check_current()?;
            if this.is_stream {
                return Ok(());
            }
            let is_ours = has_name(&this.file, &this.path);
            if !is_ours {
                this.replace_file(open_locked(&this.path)?);
            }
            let mut length = this.file.seek(SeekFrom::End(0))?;
            if length > 0 && !this.accepts_others && (!is_ours || length != this.length) {
                let target = this.path.canonicalize()?;
                fs::rename(&target, suffixed(&target, "changed"))?;
                this.replace_file(open_locked(&this.path)?);
                length = 0;
            }
            this.length = length;
            Ok(())
        })
    }

    /// Adds `piece` in one write. If that fails, a file is cut back to the pieces before it.
    pub(crate) fn append(&mut self, piece: &[u8]) -> io::Result<()> {
        if let Err(error) = self.file.write_all(piece) {
            // The write's error says more. If this fails too, `refresh` sets the torn file aside.
            let _ = self.cut_to(self.length);
            return Err(cannot_write(&self.path, &error));
        }
        self.length += piece.len() as u64;
        Ok(())
    }

    /// Drops all after `length` bytes. A stream can't take anything back, and is left as it is.
    pub(crate) fn cut_to(&mut self, length: u64) -> io::Result<()> {
        self.naming_path(|this| {
            if !this.is_stream {
                this.file.set_len(length)?;
                this.length = this.file.seek(SeekFrom::End(0))?;
            }
            Ok(())
        })
    }

    /// Moves the file to `PATH.1`, that one to `PATH.2` and so on up to `keep`, and starts afresh.
    pub(crate) fn rotate(&mut self, keep: u32) -> io::Result<()> {
        if keep == 0 {
            return self.cut_to(0);
        }
        self.naming_path(|this| {
            let path = this.path.canonicalize()?;
            let (older, draft) = (|age: u32| suffixed(&path, age), suffixed(&path, "next"));
            let next = open_locked(&draft)?;
            next.set_len(0)?;
            let oldest = (1..keep).find(|&age| !older(age).exists()).unwrap_or(keep);
            let _ = fs::remove_file(older(oldest));
            (1..oldest).rev().try_for_each(|age| fs::rename(older(age), older(age + 1)))?;
            // With a link the name is never free, for a child with the same settings to take.
            if !(cfg!(unix) && fs::hard_link(&path, older(1)).is_ok()) {
                fs::rename(&path, older(1))?;
            }
            fs::rename(&draft, &path)?;
            this.replace_file(next);
            this.length = 0;
            Ok(())
        })
    }

    fn replace_file(&mut self, file: File) {
        os::unlock(&std::mem::replace(&mut self.file, file));
    }

    fn naming_path(&mut self, work: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        work(self).map_err(|error| cannot_write(&self.path, &error))
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.owner.is_current() && !self.is_stream {
            os::unlock(&self.file);
        }
    }
}

/// `path`, a dot and `suffix`.
pub(crate) fn suffixed(path: &Path, suffix: impl Display) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{suffix}"));
    name.into()
}

pub(crate) fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("can't write {path:?}: {error}"))
}

fn open_locked(path: &Path) -> io::Result<File> {
    // Opening a pipe would wait for its reader.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("something other than a file has taken the name"));
    }
    let file = os::open(path)?;
    // Its writer may have rotated it away, and unlocked it, since it was opened.
    if os::try_lock(&file) && has_name(&file, path) { Ok(file) } else { Err(taken()) }
}

fn has_name(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), fs::metadata(path)), (Ok(a), Ok(b)) if os::is_same(&a, &b))
}

fn taken() -> io::Error {
    io::Error::new(ErrorKind::ResourceBusy, "another writer has it")
}
