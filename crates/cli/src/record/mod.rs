//! `mark-stats record`.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "portable.rs")]
mod child;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::input::StoredRun;
use crate::run::{Run, Selection};
use crate::units::plural;
use crate::{args, output, report};

const LIBRARY: &str = "libmark_stats_bdwgc.so";

/// Enough for about a million cycles over the rotated files, and still a bound on the disk used.
const ROTATION: &str = "max_size=1G";

/// A shell's statuses for a command that can't be run, and for one that isn't there.
const NOT_RUNNABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

pub fn main(args: &args::Record) -> Result<ExitCode> {
    // The command may run for hours, so find out now that its results have somewhere to go.
    for path in args.run.iter().chain(&args.view.html) {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        ensure!(folder.is_none_or(Path::is_dir), "{}: there is no such folder", path.display());
    }
    ensure!(args.run.is_none() || args.run != args.view.html, "--run and --html need a file each");

    let folder = tempfile::Builder::new().prefix("mark-stats-").tempdir()?;
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]).env("MARK_STATS", variable(&path::absolute(&folder)?));
    if let Some(library) = &args.preload {
        command.env("LD_PRELOAD", preload(library.as_deref())?);
    }
    let status = match child::run(&mut command) {
        Ok(status) => status,
        Err(error) => {
            let code = if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE };
            output::complain(
                &anyhow::Error::new(error).context(args.command[0].display().to_string()),
            );
            return Ok(ExitCode::from(code));
        }
    };
    // Statistics never change the fate of the program that they measure.
    if let Err(error) = show(folder.path(), args) {
        let kept = folder.keep();
        output::complain(&error);
        output::warn(&format!("what was recorded is in {}", kept.display()));
    } else {
        drop(folder);
    }
    Ok(child::pass_on(status))
}

/// The user's own items follow ours, so their outputs stay and their bounds win.
fn variable(folder: &Path) -> OsString {
    let folder = percent_encode(folder.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let mut text = OsString::from(format!("run={folder}/%p,{ROTATION},"));
    text.extend(env::var_os("MARK_STATS"));
    text
}

fn preload(given: Option<&Path>) -> Result<OsString> {
    let installed = || {
        let bin = env::current_exe().ok()?.parent()?.to_owned();
        [".", "../lib"]
            .map(|folder| bin.join(folder).join(LIBRARY))
            .into_iter()
            .find(|it| it.is_file())
    };
    let mut libraries = match given.map(Path::to_owned).or_else(installed) {
        // The command may change its directory before it starts another.
        Some(path) => fs::canonicalize(&path).with_context(|| path.display().to_string())?.into(),
        None => OsString::from(LIBRARY),
    };
    ensure!(
        !libraries.as_encoded_bytes().iter().any(|byte| b" :".contains(byte)),
        "{}: the loader can't preload from a path with a space or a colon",
        libraries.display()
    );
    libraries.extend(env::var_os("LD_PRELOAD").into_iter().flat_map(|own| [":".into(), own]));
    Ok(libraries)
}

/// Reports on the process that paused longest: the command may be a script that starts several.
fn show(folder: &Path, args: &args::Record) -> Result<()> {
    let mut runs = Vec::new();
    for (process, files) in files_by_process(folder)? {
        let keeps_series = args.view.html.is_some();
        let mut run = Run::read(StoredRun::open(&files)?, &Selection::default(), keeps_series)?;
        run.facts.name =
            args.run.as_deref().unwrap_or(args.command[0].as_ref()).display().to_string();
        runs.push((process, files, run));
    }
    runs.sort_by_key(|(.., run)| (run.cycles.pauses.sum(), run.cycles.count));
    let Some((_, files, run)) = runs.pop() else {
        output::warn(match args.preload {
            Some(_) => "nothing was recorded: the library must load, and the command use libgc.so",
            None => {
                "nothing was recorded: the command must read MARK_STATS, or use --preload for libgc"
            }
        });
        return Ok(());
    };

    if let Some(path) = &args.run {
        keep(&files, path)?;
    }
    for (process, files, run) in runs.iter().filter(|(.., run)| run.cycles.count > 0) {
        let place = match &args.run {
            Some(path) => {
                let mut name = path.file_stem().unwrap_or_default().to_owned();
                name.push(format!("-{process}"));
                name.extend(path.extension().into_iter().flat_map(|it| [".".as_ref(), it]));
                keep(files, &path.with_file_name(&name))?;
                format!("kept as {}", path.with_file_name(name).display())
            }
            None => "which --run would keep".to_owned(),
        };
        output::warn(&format!(
            "process {process} also ran {}, {place}",
            plural(run.cycles.count, "cycle")
        ));
    }
    report::show(&run, &args.view)
}

/// Each process's files, the oldest first. They are named `PID`, and when rotated `PID.AGE`.
fn files_by_process(folder: &Path) -> io::Result<BTreeMap<String, Vec<PathBuf>>> {
    let mut files =
        fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
    // A process may be killed before it has written anything.
    files.retain(|path| path.metadata().is_ok_and(|it| it.len() > 0));
    files.sort_by_key(|path| path.extension().and_then(|age| age.to_str()?.parse::<u32>().ok()));
    let mut processes = BTreeMap::<_, Vec<_>>::new();
    for path in files.into_iter().rev() {
        let process = path.file_stem().unwrap_or_default().display().to_string();
        processes.entry(process).or_default().push(path);
    }
    Ok(processes)
}

fn keep(files: &[PathBuf], path: &Path) -> Result<()> {
    let join = || {
        let mut whole = File::create(path)?;
        files.iter().try_for_each(|file| io::copy(&mut File::open(file)?, &mut whole).map(drop))
    };
    join().with_context(|| path.display().to_string())
}
