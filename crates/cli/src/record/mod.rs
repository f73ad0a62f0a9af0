//! `mark-stats record`.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "portable.rs")]
mod child;
mod recording;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Error, Result, ensure};

pub use self::child::Launcher;
pub use self::recording::{RecordedRun, Recording};
use crate::args::{self, Format, View};
use crate::input::{Fork, Header};
use crate::run::Run;
use crate::units::plural;
use crate::{output, report};

/// A shell's statuses for a command that can't be run, and for one that isn't there.
const NOT_RUNNABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// How long processes that the command left behind are given to end. A daemon may never do so.
const GRACE: Duration = Duration::from_secs(2);

/// As many reports as a person will scroll through.
const MAX_TABLES: usize = 4;

pub fn main(args: &args::Record) -> Result<ExitCode> {
    // The command may run for hours, so find out now that its results have somewhere to go.
    for path in args.run.iter().chain(&args.view.html) {
        output::check_folder_of(path)?;
    }
    ensure!(args.run.is_none() || args.run != args.view.html, "--run and --html need a file each");

    let mut command: Command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    let recording: Recording = Recording::prepare(&mut command, args.preload.as_ref())?;
    let mut launcher: Launcher = Launcher::new()?;
    let status: std::process::ExitStatus = match launcher.run(&mut command) {
        Ok(status) => status,
        Err(error) => {
            let is_absent: bool = error.kind() == ErrorKind::NotFound;
            output::complain(&Error::new(error).context(args.command[0].display().to_string()));
            return Ok(ExitCode::from(if is_absent { NOT_FOUND } else { NOT_RUNNABLE }));
        }
    };
    let goes_on: bool = launcher.has_descendants_after(GRACE);
    drop(launcher);

    // Statistics never change the fate of the program that they measure.
    let shown: Result<()> = show(&recording, args, goes_on).inspect_err(output::complain);
    if goes_on {
        let folder: PathBuf = recording.keep();
        output::warn(&format!(
            "the command left processes running, so this may not be all; their runs go on in {}",
            folder.display()
        ));
    } else if shown.is_err() {
        output::warn(&format!("what was recorded is in {}", recording.keep().display()));
    } else {
        drop(recording);
    }
    Ok(child::pass_on(status))
}

/// Reports on the run that paused longest, and on the others of its process: the command may be a
/// script that starts several.
fn show(recording: &Recording, args: &args::Record, goes_on: bool) -> Result<()> {
    let mut runs: Vec<RecordedRun> = recording.runs(args.view.html.is_some())?;
    let Some(mut first) = runs.pop() else {
        if !goes_on {
            output::warn(match args.preload {
                Some(_) => {
                    "nothing was recorded: the library must load, and the command use libgc.so. If \
                     libgc is linked into it statically, link it with the shared library, or set \
                     GC_PRINT_STATS=1 for libgc's own log"
                }
                None => {
                    "nothing was recorded: the command must read MARK_STATS, or use --preload for \
                     libgc"
                }
            });
        }
        return Ok(());
    };
    let command: &Path = args.command[0].as_ref();
    first.run.facts.name = args.run.as_deref().unwrap_or(command).display().to_string();
    args.run.iter().try_for_each(|path: &PathBuf| keep(&first.files, path))?;

    runs.retain(|other: &RecordedRun| has_cycles(&other.run));
    let mut mentions: Vec<String> = Vec::new();
    for RecordedRun { name, files, run } in runs.iter_mut().rev() {
        let path: PathBuf = beside(args.run.as_deref().unwrap_or(command), name);
        run.facts.name = path.display().to_string();
        let place: String = match args.run {
            Some(_) => keep(files, &path).map(|()| format!("kept as {}", path.display()))?,
            None => "which --run would keep".to_owned(),
        };
        let cycles: String = plural(run.cycles.count, "cycle");
        mentions.push(format!("process {name} also ran {cycles}, {place}"));
    }

    let others = runs.iter().rev().map(|other: &RecordedRun| &other.run);
    let related = others.filter(|other: &&Run| are_related(other, &first.run));
    let reported: Result<()> = report_on(&first.run, related, &args.view);
    mentions.iter().for_each(|mention: &String| output::warn(mention));
    reported
}

fn report_on<'a>(first: &Run, others: impl Iterator<Item = &'a Run>, view: &View) -> Result<()> {
    // Standard output is the command's, unless a program is to read the report from it.
    let (print, most): (fn(&str) -> Result<()>, usize) = match view.format {
        Format::Table => (output::print_to_stderr, MAX_TABLES),
        Format::Line => (output::print, usize::MAX),
    };
    report::show(first, view, print)?;
    for other in others.take(most - 1) {
        if matches!(view.format, Format::Table) {
            print("\n")?;
        }
        report::show(other, &View { format: view.format, html: None }, print)?;
    }
    Ok(())
}

fn has_cycles(run: &Run) -> bool {
    run.cycles.count > 0 || !run.facts.coverage.open.is_empty()
}

/// Whether they come from one process, or from one recorder that went on in forked children.
fn are_related(one: &Run, other: &Run) -> bool {
    let family = |run: &Run| {
        let header: Header = run.facts.header.clone().unwrap_or_default();
        [header.pid, header.fork.map(|fork: Fork| fork.parent)]
    };
    one.facts.origin == other.facts.origin
        || family(one).into_iter().flatten().any(|pid: u64| family(other).contains(&Some(pid)))
}

/// `path`, with a dash and `name` before its extension.
fn beside(path: &Path, name: &str) -> PathBuf {
    let mut own: OsString = path.file_stem().unwrap_or_default().to_owned();
    own.push(format!("-{name}"));
    own.extend(path.extension().into_iter().flat_map(|it: &OsStr| [".".as_ref(), it]));
    path.with_file_name(own)
}

fn keep(files: &[PathBuf], path: &Path) -> Result<()> {
    output::replace(path, &mut |whole: &mut dyn Write| {
        files
            .iter()
            .try_for_each(|file: &PathBuf| io::copy(&mut File::open(file)?, whole).map(drop))
    })
}
