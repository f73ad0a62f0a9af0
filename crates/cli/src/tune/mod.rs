//! `mark-stats tune`: records a command, picks [`settings`] from its findings, and runs [`trials`]
//! of them in turn with the default.

mod page;
mod settings;
mod trials;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use self::settings::Setting;
use self::trials::{Trial, Trials};
use crate::compare::LEAST_RUNS;
use crate::findings::{self, Finding, Sizes};
use crate::record::{Launcher, RecordedRun, Recording};
use crate::report::parts;
use crate::run::Run;
use crate::units::{duration, plural};
use crate::{args, output};

/// A round runs each setting once. A winner ends the rounds from the first of these numbers.
const ENOUGH_ROUNDS: usize = 6;
const MOST_ROUNDS: usize = 12;
/// Once there are enough runs for a verdict, no round begins that would end after this.
const TIME_LIMIT: Duration = Duration::from_secs(110);
/// The bytes of a failed command's standard error that are shown.
const SHOWN_ERRORS: u64 = 2000;
/// A shell's status for a command that was interrupted.
const INTERRUPTED: u8 = 130;

pub fn main(args: &args::Tune) -> Result<ExitCode> {
    args.html.as_deref().map(output::check_folder_of).transpose()?;
    say(&format!(
        "This runs the command many times, with no input, and discards its output. That takes about \
         two minutes at most, or for a long command, up to {} runs. Ctrl-C stops it.",
        4 * LEAST_RUNS + 1
    ))?;
    let mut runner: Runner<'_> =
        Runner { args, launcher: Launcher::new()?, libraries: String::new() };
    match tune(&mut runner) {
        Err(_) if runner.launcher.was_signalled() => {
            say("Interrupted, so there is no verdict.")?;
            Ok(ExitCode::from(INTERRUPTED))
        }
        outcome => outcome.map(|()| ExitCode::SUCCESS),
    }
}

fn say(text: &str) -> Result<()> {
    output::print_to_stderr(&format!("{text}\n"))
}

fn tune(runner: &mut Runner<'_>) -> Result<()> {
    let started: Instant = Instant::now();
    // This run may find the system's caches cold, so it is not among the default's trials.
    let (trial, run): (Trial, Run) = runner.run(&Setting::default())?;
    say(&parts::headline(&run))?;
    let html: Option<&Path> = runner.args.html.as_deref();
    let write_page = |all: &[Trials], winner: Option<&Trials>, verdict: &str| {
        html.map_or(Ok(()), |path: &Path| page::of(&run, all, winner, verdict).write(path))
    };
    let peak: u64 = run.heap.peak.unwrap_or(0);
    let bound: u64 = runner.args.max_heap.unwrap_or(Sizes::usual_bound(peak));
    let settings: Vec<Setting> =
        if run.is_libgc { settings::worth_trying(&run, bound) } else { Vec::new() };
    if settings.is_empty() {
        let why: &str =
            if run.is_libgc { "none is likely to help" } else { "only libgc's are known" };
        let first: Option<Finding> = findings::of(&run).into_iter().next();
        let first: String =
            first.map_or(String::new(), |it: Finding| format!(" {} {}", it.claim, it.action));
        let verdict: String = format!("There is no setting to try: {why}.{first}");
        say(&verdict)?;
        let only: Trials = Trials { setting: Setting::default(), all: vec![trial] };
        return write_page(&[only], None, &verdict);
    }
    say(&format!("Trying {} in turn with the default.", plural(settings.len() as u64, "setting")))?;

    // libgc adds a little to the size that it is given, and a program may add some of its own.
    let most_heap: u64 = bound.max(peak).saturating_add(bound / 8);
    let mut all: Vec<Trials> =
        [Setting::default()].into_iter().chain(settings).map(Trials::of).collect();
    for round in 1..=MOST_ROUNDS {
        let (began, count): (Instant, usize) = (Instant::now(), all.len());
        // Each round begins with another setting, so that none always follows the same one.
        for index in (round..round + count).map(|index: usize| index % count) {
            let (trial, _): (Trial, Run) = runner.run(&all[index].setting)?;
            all[index].all.push(trial);
        }
        say(&format!(
            "Round {round} of at most {MOST_ROUNDS} took {}.",
            duration(began.elapsed())
        ))?;
        let has_won: bool = trials::winner(&all[0], &all[1..], most_heap).is_some();
        let is_late: bool = started.elapsed() + began.elapsed() > TIME_LIMIT;
        if round >= ENOUGH_ROUNDS && has_won || round >= LEAST_RUNS && is_late {
            break;
        }
    }

    output::print_to_stderr(&format!("\n{}\n", trials::table(&all)))?;
    let winner: Option<&Trials> = trials::winner(&all[0], &all[1..], most_heap);
    let no_winner: &str =
        "No setting is shown to be faster than the default, within the bound on the heap.";
    let verdict: String = winner.map_or(no_winner.to_owned(), |it: &Trials| it.describe(&all[0]));
    say(&verdict)?;
    if let Some(Trials { setting, .. }) = winner {
        let mut words: Vec<String> = setting.words();
        words.extend(setting.starts_markers.then(|| format!("LD_PRELOAD={}", runner.libraries)));
        output::print(&format!("{}\n", words.join(" ")))?;
    }
    write_page(&all, winner, &verdict)
}

struct Runner<'a> {
    args: &'a args::Tune,
    launcher: Launcher,
    /// What the command had as `LD_PRELOAD`.
    libraries: String,
}

impl Runner<'_> {
    /// Also gives the run of the process that paused longest.
    fn run(&mut self, setting: &Setting) -> Result<(Trial, Run)> {
        let errors: File = tempfile::tempfile()?;
        let mut command: Command = Command::new(&self.args.command[0]);
        command.args(&self.args.command[1..]).envs(setting.variables.iter().cloned());
        command.env("MARK_STATS", setting.items());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(errors.try_clone()?);
        let recording: Recording = Recording::prepare(&mut command, self.args.preload.as_ref())?;
        let own: Option<(&OsStr, Option<&OsStr>)> =
            command.get_envs().find(|&(name, _): &(&OsStr, _)| name == "LD_PRELOAD");
        let libraries: Option<OsString> =
            own.and_then(|(_, value): (_, Option<&OsStr>)| value.map(OsStr::to_owned));
        let libraries: OsString =
            libraries.or_else(|| std::env::var_os("LD_PRELOAD")).unwrap_or_default();
        self.libraries = libraries.to_string_lossy().replace(' ', ":");

        let program: String = self.args.command[0].display().to_string();
        let began: Instant = Instant::now();
        let status: ExitStatus =
            self.launcher.run(&mut command).with_context(|| program.clone())?;
        let elapsed: Duration = began.elapsed();
        if self.launcher.was_signalled() {
            bail!("interrupted");
        }
        if !status.success() {
            show_end(errors)?;
            bail!("{program} failed ({status}) with this setting: {}", setting.label());
        }

        let runs: Vec<Run> =
            recording.runs(false)?.into_iter().map(|it: RecordedRun| it.run).collect();
        let trial: Trial = Trial {
            elapsed: elapsed.as_nanos() as f64,
            paused: runs
                .iter()
                .filter_map(|run: &Run| run.cycles.pauses.sum())
                .map(|it: u64| it as f64)
                .sum(),
            peak_heap: runs.iter().filter_map(|run: &Run| run.heap.peak).max(),
            peak_resident: runs
                .iter()
                .filter_map(|run: &Run| run.facts.coverage.end?.peak_resident_bytes)
                .max(),
        };
        let nothing: &str = "nothing was recorded: a command that uses libgc.so needs --preload";
        Ok((trial, runs.into_iter().next_back().context(nothing)?))
    }
}

fn show_end(mut errors: File) -> io::Result<()> {
    errors.seek(SeekFrom::Start(errors.metadata()?.len().saturating_sub(SHOWN_ERRORS)))?;
    io::copy(&mut errors, &mut io::stderr()).map(drop)
}
