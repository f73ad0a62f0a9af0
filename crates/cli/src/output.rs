//! Standard output, standard error, and files that are written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::units::clipped;

/// Room for two long paths and a cause. A message may quote input of any length.
const MESSAGE_CHARS: usize = 1000;

/// A reader that has closed its pipe has all that it wants, which is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out: io::StdoutLock<'_> = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("standard output"),
    }
}

pub fn print_to_stderr(text: &str) -> Result<()> {
    // If this fails, there is nowhere left to say so.
    let _ = io::stderr().write_all(text.as_bytes());
    Ok(())
}

/// Gives `path` what `write` writes. If that fails, a file that was there stays as it was.
pub fn replace(path: &Path, write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    // The name may be a link, which must stay one.
    let old: Option<PathBuf> = path.canonicalize().ok().filter(|old: &PathBuf| old.is_file());
    let draft_beside = |old: &PathBuf| NamedTempFile::new_in(old.parent()?).ok();
    let written: io::Result<()> = match old.as_ref().zip(old.as_ref().and_then(draft_beside)) {
        Some((old, mut draft)) => write(&mut draft)
            .and_then(|()| draft.as_file().set_permissions(fs::metadata(old)?.permissions()))
            .and_then(|()| Ok(draft.persist(old).map(drop)?)),
        // It is new, a pipe or a device, or in a folder that takes no new files.
        None => File::create(path).and_then(|mut file: File| write(&mut file)),
    };
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.with_context(|| path.display().to_string()),
    }
}

pub fn warn(warning: &str) {
    say(&format!("warning: {warning}"));
}

pub fn complain(error: &anyhow::Error) {
    say(&format!("{error:#}"));
}

fn say(message: &str) {
    // If this fails, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "mark-stats: {}", clipped(message, MESSAGE_CHARS));
}

/// Refuses a file that could not be made, for want of its folder.
pub fn check_folder_of(path: &Path) -> Result<()> {
    let folder: Option<&Path> = path.parent().filter(|it: &&Path| !it.as_os_str().is_empty());
    ensure!(folder.is_none_or(Path::is_dir), "{}: there is no such folder", path.display());
    Ok(())
}

/// Refuses to write over a file that is to be read.
pub fn check_not_among(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    // Telling files apart opens them, which would wait on a named pipe or use it up.
    let is_output = |input: &PathBuf| match input.to_str() {
        Some("-") => same_file::Handle::stdin().ok() == same_file::Handle::from_path(output).ok(),
        _ => input.is_file() && same_file::is_same_file(input, output).unwrap_or(false),
    };
    ensure!(
        !(output.is_file() && inputs.iter().any(is_output)),
        "{}: this is the run itself, so it can't be written to",
        output.display()
    );
    Ok(())
}
