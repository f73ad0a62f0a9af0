//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

use crate::run::Selection;

/// Reports on, compares and converts the runs that a garbage collector stores with mark-stats.
#[derive(Parser)]
#[command(
    name = "mark-stats",
    version,
    after_help = "\
Examples:
  MARK_STATS=run=gc.jsonl ./program            store a run
  mark-stats report gc.jsonl --html gc.html    read it, and write a page
  mark-stats record -- ./program               store and read in one step
  mark-stats compare --old a/* --new b/*       did the change help?
  mark-stats tune --preload -- guile a.scm     find a faster setting of libgc
  mark-stats export gc.jsonl --jfr gc.jfr      for the JDK's tools"
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Say whether GC matters to a run, what would save most, and which pauses were worst
    Report(Report),
    /// Say whether a change helped, and why, from several runs of each build
    Compare(Compare),
    /// Turn a run into a JFR file or a timeline
    Export(Export),
    /// Run a command with recording on, and report on it
    Record(Record),
    /// Run a program on libgc with several settings, and print the one that is shown to be fastest
    Tune(Tune),
}

#[derive(clap::Args)]
#[command(after_help = "\
A run lasts from its recorder's start, or from its first cycle if earlier ones are gone, to its
closing line or last cycle. Bare records need no header. A last record that is cut short is a
warning. Other damage, or a record over 64 MiB, ends with status 2.

Utilisation is the least share of any window that pauses of every kind left to the program. If a
pause is missing, only the recorder's own figure is given. A phase's share is of its kind's pause
time, and its percentiles are of single repeats.

Examples:
  mark-stats report gc.jsonl
  mark-stats report gc.jsonl* --html gc.html          rotated files, as one page
  mark-stats report one-worker.jsonl two.jsonl        several runs, with one scaling table
  mark-stats report gc.jsonl --cycle 412              one cycle in full
  mark-stats report gc.jsonl --kind old --from 90s --to 2m
  zcat gc.jsonl.gz | mark-stats report - --format line")]
pub struct Report {
    /// The files of a run, or of several runs of one program, in any order; - is standard input
    #[arg(value_name = "RUN", default_value = "-")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub view: View,
    /// Show this cycle in full
    #[arg(long, alias = "gc", value_name = "NUMBER")]
    #[arg(conflicts_with_all = ["kind", "from", "to", "html"])]
    pub cycle: Option<u64>,
    #[command(flatten)]
    pub selection: Selection,
}

/// How a run is shown.
#[derive(clap::Args)]
pub struct View {
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Also write a page with charts, which needs no network
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    /// Tables, for people
    #[default]
    Table,
    /// key=value pairs, for programs
    Line,
}

#[derive(clap::Args)]
#[command(after_help = "\
It judges a run's total pause, and says if elapsed time, the longest pause or the peak heap went the
other way by over 5%. It takes 4 runs a side to judge, and 10 are better. Run old and new in turn,
so that both meet the same load. No run may be on both sides.

Exit status: 1 for a slowdown shown to be above --fail-above, 2 for bad input or no verdict,
otherwise 0.

Examples:
  for i in $(seq 10); do
    MARK_STATS=run=old-%p.jsonl ./before; MARK_STATS=run=new-%p.jsonl ./after
  done
  mark-stats compare --old old-* --new new-* --fail-above 5")]
pub struct Compare {
    /// Runs from before the change; rotated files are joined into their runs
    #[arg(long, value_name = "RUN", num_args = 1.., required = true)]
    pub old: Vec<PathBuf>,
    /// Runs from after it
    #[arg(long, value_name = "RUN", num_args = 1.., required = true)]
    pub new: Vec<PathBuf>,
    /// Exit with 1 if the judged figure is shown to have risen by more than this
    ///
    /// Without --figure or --per-cycle, elapsed time fails too, if it rose by more than this and 5%.
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub fail_above: Option<f64>,
    /// The figure to judge by [default: pause, or wall if nothing pauses]
    #[arg(long, value_enum)]
    pub figure: Option<Figure>,
    /// Judge the marking itself: time per cycle, or per unit of marking if that differs by over 1%
    #[arg(long)]
    pub per_cycle: bool,
    /// Also write a page with each run as a point, which needs no network
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Figure {
    /// The time that the program was stopped
    Pause,
    /// Whole cycles, with their concurrent phases
    Wall,
    /// The whole run, from its recorder's start to its closing line
    Elapsed,
    /// A run's longest single pause
    LongestPause,
    /// The heap's greatest capacity
    PeakHeap,
}

impl Figure {
    /// Whether it is a sum over cycles.
    pub fn is_of_cycles(self) -> bool {
        matches!(self, Self::Pause | Self::Wall)
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("output").required(true).multiple(true), after_help = "\
Examples:
  mark-stats export gc.jsonl --jfr gc.jfr && jfr view gc gc.jfr
  mark-stats export gc.jsonl --trace gc.json --from 90s --to 91s
  mark-stats export gc.jsonl --records /dev/stdout | jq .verdict.sentence")]
pub struct Export {
    /// The files of one run, in any order; - is standard input
    #[arg(value_name = "RUN", default_value = "-")]
    pub files: Vec<PathBuf>,
    /// Write a Java Flight Recorder file
    #[arg(long, value_name = "FILE", group = "output")]
    pub jfr: Option<PathBuf>,
    /// Write a timeline, for Perfetto or Chrome's DevTools
    #[arg(long, value_name = "FILE", group = "output")]
    pub trace: Option<PathBuf>,
    /// Write each cycle as a line of JSON with a key for every figure, as serde stores a record
    #[arg(long, value_name = "FILE", group = "output")]
    pub records: Option<PathBuf>,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(clap::Args)]
#[command(after_help = "\
The report follows the command's own output. The exit status is the command's.

The report is of the process that paused longest. That has several runs if it restarted a recorder,
called exec or became a daemon. Processes left behind get 2 s to end. If they don't, the folder with
their runs is kept and named.

Examples:
  mark-stats record --run gc.jsonl -- ./program input.txt
  mark-stats record --preload --html gc.html -- guile program.scm")]
pub struct Record {
    /// Record any program that uses libgc, by preloading a library into it
    ///
    /// Without a path, the library is libmark_stats_preload, which is installed beside this program.
    /// If that is missing, libmark_stats_bdwgc.so is looked for there, in ../lib, and then wherever
    /// the system's loader looks.
    #[arg(long, value_name = "LIBRARY", num_args = 0..=1, require_equals = true)]
    pub preload: Option<Option<PathBuf>>,
    /// Keep the run in this file
    #[arg(long, value_name = "FILE")]
    pub run: Option<PathBuf>,
    #[command(flatten)]
    pub view: View,
    /// The command and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(clap::Args)]
#[command(after_help = "\
The command is run many times, so it must be safe to repeat. Standard output has only the winning
VARIABLE=value words, or nothing if no setting is shown to win. The rest goes to standard error.

Exit status: 2 if the command fails, 130 if interrupted, otherwise 0.

Examples:
  mark-stats tune --preload -- guile program.scm
  env $(mark-stats tune --preload --max-heap 1G -- ./program small.txt) ./program large.txt")]
pub struct Tune {
    /// Preload the library for libgc, as for record
    #[arg(long, value_name = "LIBRARY", num_args = 0..=1, require_equals = true)]
    pub preload: Option<Option<PathBuf>>,
    /// The largest heap to try, such as 512M [default: three times today's peak, or 64M]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_heap: Option<u64>,
    /// Also write a page with each run as a point, which needs no network
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// The command and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

fn size(text: &str) -> Result<u64, &'static str> {
    let bytes: Option<u64> = parse_size::Config::new().with_binary().parse_size(text).ok();
    bytes.filter(|&bytes: &u64| bytes > 0).ok_or("expected a size such as 512M or 1.5G")
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number: Option<f64> = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number
        .filter(|it: &f64| it.is_finite() && *it >= 0.0)
        .ok_or("expected a percentage such as 5 or 2.5")
}
