//! A file that one process appends whole pieces to.
//!
//! Others may empty, move or replace it. The program may close its descriptor, drop the rights that
//! it was made with, or change its root.

#[cfg_attr(any(target_os = "linux", target_os = "android", target_os = "macos"), path = "unix.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "android", target_os = "macos")),
    path = "portable.rs"
)]
mod os;
mod writers;

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::mem;
use std::path::{self, Path, PathBuf};

use self::writers::Writer;
use super::process::Process;
use crate::descriptor::{FileId, OwnFile, write_to_stream};

/// Call [`refresh`](Self::refresh) before each round of writes. Every error names the path.
#[derive(Debug)]
pub(crate) struct OutputFile {
    /// Absolute, since the program may change its directory.
    path: PathBuf,
    /// Under any other root, `path` names some other file.
    root: Option<FileId>,
    file: OwnFile,
    process: Process,
    /// Bytes in whole pieces.
    length: u64,
    /// A pipe, a device or the program's own output, which is only ever written to.
    is_stream: bool,
    /// What others put in the file doesn't spoil it, as with a log of lines.
    accepts_others: bool,
}

impl OutputFile {
    /// Makes the file, or empties one that an ended process left. Fails with `ResourceBusy`, and
    /// leaves the file alone, if it is the work of this process, an ancestor or a running one.
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        let create = || {
            let _pipe: Option<File> = os::probe_pipe(path)?;
            if writers::holds_current_recording(path) { Err(taken()) } else { Self::open(path) }
        };
        create().map_err(|error: io::Error| cannot_write(path, &error))
    }

    /// Like [`create`](Self::create), but also replaces this process's own file, and any that no
    /// writer has open. It waits for the reader of a pipe.
    pub(crate) fn take_over(path: &Path) -> io::Result<Self> {
        let opened: io::Result<Self> = Self::open(path).or_else(|error: io::Error| {
            let is_freed: bool = error.kind() == ErrorKind::ResourceBusy
                && writers::writer_of(path) == Some(Writer::ThisProcess)
                && path.canonicalize().and_then(fs::remove_file).is_ok();
            if is_freed { Self::open(path) } else { Err(error) }
        });
        opened.map_err(|error: io::Error| cannot_write(path, &error))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let path: PathBuf = path::absolute(path)?;
        let stream: Option<OwnFile> = open_stream(&path)?;
        let is_stream: bool = stream.is_some();
        let file: OwnFile = match stream {
            Some(stream) => stream,
            None if writers::writer_of(&path) == Some(Writer::Ancestor) => return Err(taken()),
            None => open_empty(&path, &path)?,
        };
        let (root, process): (Option<FileId>, Process) = (os::root(), Process::current());
        Ok(Self { path, root, file, process, length: 0, is_stream, accepts_others: false })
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
    /// If the process can no longer reach the name, writing goes on in the file that is open. In a
    /// forked child this fails.
    pub(crate) fn refresh(&mut self) -> io::Result<()> {
        self.naming_path(|this: &mut Self| {
            this.process.check_current()?;
            if this.file.get().is_none() {
                this.reopen()?;
            }
            if this.is_stream {
                return Ok(());
            }
            match this.follow_name() {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
                followed => followed?,
            }
            this.length = held(&this.file)?.seek(SeekFrom::End(0))?;
            Ok(())
        })
    }

    /// Opens the file again after the program has closed its descriptor. If the name now leads
    /// elsewhere, that is left to [`follow_name`](Self::follow_name).
    fn reopen(&mut self) -> io::Result<()> {
        if !self.is_at(self.reachable_path()?) {
            return if self.is_stream { Err(closed()) } else { Ok(()) };
        }
        let _pipe: Option<File> = os::probe_pipe(&self.path)?;
        self.file = match open_stream(&self.path)? {
            Some(stream) if self.is_stream => stream,
            None if self.is_stream => return Err(closed()),
            _ => {
                let file: OwnFile = OwnFile::new(os::open(&self.path)?)?;
                // A child may still share the old lock, which then guards the file as well.
                os::try_lock(held(&file)?);
                file
            }
        };
        Ok(())
    }

    fn follow_name(&mut self) -> io::Result<()> {
        let is_same: bool = self.is_at(self.reachable_path()?);
        let other: Option<OwnFile> = (!is_same).then(|| open_locked(&self.path)).transpose()?;
        let length: u64 = held(other.as_ref().unwrap_or(&self.file))?.metadata()?.len();
        if length > 0 && !self.accepts_others && (!is_same || length != self.length) {
            let target: PathBuf = self.path.canonicalize()?;
            fs::rename(&target, suffixed(&target, "changed"))?;
            self.replace_file(open_empty(&self.path, &self.path)?);
        } else if let Some(other) = other {
            writers::note(&self.path, held(&other)?);
            self.replace_file(other);
        }
        Ok(())
    }

    /// Adds `piece` in one write. If that fails, a file is cut back to the pieces before it.
    pub(crate) fn append(&mut self, piece: &[u8]) -> io::Result<()> {
        if self.file.get().is_none() {
            self.naming_path(Self::reopen)?;
        }
        let write = |mut file: &File| {
            if self.is_stream { write_to_stream(file, piece) } else { file.write_all(piece) }
        };
        if let Err(error) = held(&self.file).and_then(write) {
            // The write's error says more. If this fails too, `refresh` sets the torn file aside.
            let _ = self.cut_to(self.length);
            return Err(cannot_write(&self.path, &error));
        }
        self.length += piece.len() as u64;
        Ok(())
    }

    /// Drops all after `length` bytes. A stream can't take anything back, and is left as it is.
    pub(crate) fn cut_to(&mut self, length: u64) -> io::Result<()> {
        self.naming_path(|this: &mut Self| {
            if !this.is_stream {
                let mut file: &File = held(&this.file)?;
                file.set_len(length)?;
                this.length = file.seek(SeekFrom::End(0))?;
            }
            Ok(())
        })
    }

    /// Moves the file to `PATH.1`, that one to `PATH.2` and so on up to `keep`, and starts afresh.
    /// After an error, writing can go on in the file that is open.
    pub(crate) fn rotate(&mut self, keep: u32) -> io::Result<()> {
        self.naming_path(|this: &mut Self| {
            let path: PathBuf = this.reachable_path()?.canonicalize()?;
            // The draft is hidden, so that `PATH*` doesn't match it.
            let mut name: OsString = OsString::from(".");
            name.push(path.file_name().unwrap_or_default());
            let draft: PathBuf = suffixed(&path.with_file_name(name), "next");
            let next: OwnFile = open_empty(&draft, &path)?;
            let moved: io::Result<()> = shift(&path, keep).and_then(|()| fs::rename(&draft, &path));
            moved.inspect_err(|_: &io::Error| drop(fs::remove_file(&draft)))?;
            this.replace_file(next);
            this.length = 0;
            Ok(())
        })
        // Emptying the file takes no rights, but would cut off anyone who is reading it.
        .or_else(|error: io::Error| if keep == 0 { self.cut_to(0) } else { Err(error) })
    }

    fn reachable_path(&self) -> io::Result<&Path> {
        if os::root() != self.root {
            return Err(io::Error::new(
                ErrorKind::PermissionDenied,
                "the process changed its root directory",
            ));
        }
        Ok(&self.path)
    }

    fn is_at(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|found: Metadata| self.file.is(&found))
    }

    fn replace_file(&mut self, file: OwnFile) {
        mem::replace(&mut self.file, file).get().map(os::unlock);
    }

    fn naming_path(&mut self, work: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        work(self).map_err(|error: io::Error| cannot_write(&self.path, &error))
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.process.is_current() && !self.is_stream {
            self.file.get().map(os::unlock);
        }
    }
}

/// `path`, a dot and `suffix`.
pub(crate) fn suffixed(path: &Path, suffix: impl Display) -> PathBuf {
    let mut name: OsString = path.as_os_str().to_owned();
    name.push(format!(".{suffix}"));
    name.into()
}

/// Gives `path` the name `PATH.1` too, after making room among the `keep` older files.
fn shift(path: &Path, keep: u32) -> io::Result<()> {
    if keep == 0 {
        return Ok(());
    }
    let older = |age: u32| suffixed(path, age);
    let oldest: u32 = (1..keep).find(|&age: &u32| !older(age).exists()).unwrap_or(keep);
    let _ = fs::remove_file(older(oldest));
    (1..oldest).rev().try_for_each(|age: u32| fs::rename(older(age), older(age + 1)))?;
    // With a link the name is never free, for a child with the same settings to take.
    if cfg!(unix) && fs::hard_link(path, older(1)).is_ok() {
        return Ok(());
    }
    fs::rename(path, older(1))
}

/// `None` if `path` is missing, or an ordinary file that isn't the program's own output.
fn open_stream(path: &Path) -> io::Result<Option<OwnFile>> {
    let Ok(found) = fs::metadata(path) else { return Ok(None) };
    match OwnFile::standard_stream(&found) {
        Some(stream) => Ok(Some(stream)),
        None if found.is_file() => Ok(None),
        None => OwnFile::new(os::open(path)?).map(Some),
    }
}

/// Begins the file at `path`, which is to be known as `name`.
fn open_empty(path: &Path, name: &Path) -> io::Result<OwnFile> {
    let file: OwnFile = open_locked(path)?;
    held(&file)?.set_len(0)?;
    writers::note(name, held(&file)?);
    Ok(file)
}

fn open_locked(path: &Path) -> io::Result<OwnFile> {
    // Opening a pipe would wait for its reader.
    if fs::metadata(path).is_ok_and(|found: Metadata| !found.is_file()) {
        return Err(io::Error::other("something other than a file has taken the name"));
    }
    let file: OwnFile = OwnFile::new(os::open(path)?)?;
    // Its writer may have rotated it away, and unlocked it, since it was opened.
    let has_name = || fs::metadata(path).is_ok_and(|found: Metadata| file.is(&found));
    if os::try_lock(held(&file)?) && has_name() { Ok(file) } else { Err(taken()) }
}

fn held(file: &OwnFile) -> io::Result<&File> {
    file.get().ok_or_else(closed)
}

fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("can't write {path:?}: {error}"))
}

fn closed() -> io::Error {
    io::Error::new(ErrorKind::BrokenPipe, "the program closed it, and it can't be opened again")
}

fn taken() -> io::Error {
    io::Error::new(ErrorKind::ResourceBusy, "it is in use by another process or recorder")
}
