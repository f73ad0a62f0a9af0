//! The command line.

use std::num::NonZero;
use std::path::PathBuf;
use std::thread::available_parallelism;
use std::{fmt, iter, process};

use clap::{Parser, ValueEnum, value_parser};

use crate::heap::{Heap, MAX_OBJECTS, Shape};

const MAX_WORKERS: usize = 1024;
const CYCLES: u64 = 3;
/// Enough for the advice to settle.
const ADVISED_CYCLES: u64 = 30;
/// Enough that one odd cycle doesn't decide a row of the scaling table.
const CYCLES_PER_COUNT: u64 = 5;

/// Marks a heap on several threads, and reports what that did, what it cost and what held it back.
///
/// The variable MARK_STATS names more outputs, as in MARK_STATS=run=gc.jsonl,log=stderr.
#[derive(Debug, Parser)]
#[command(name = "parallel_mark", version, allow_negative_numbers = true)]
pub struct Options {
    /// A V8 heap snapshot from Node.js, Chrome or Julia; without one, a heap is generated
    #[arg(value_name = "HEAP.heapsnapshot")]
    pub heap: Option<PathBuf>,

    /// The shape of the generated heap
    #[arg(long, default_value = "mixed", conflicts_with = "heap")]
    pub shape: Shape,

    /// Live objects in the generated heap, up to 100,000,000
    #[arg(long, value_name = "N", default_value_t = 2_000_000, conflicts_with = "heap")]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(MAX_OBJECTS)))]
    pub objects: u32,

    /// Marking threads, up to 1024; or `auto`, for as many of the cores as the recorder advises
    #[arg(long, value_name = "N|auto", default_value_t = Workers::Fixed(cores()))]
    #[arg(value_parser = Workers::parse)]
    pub workers: Workers,

    /// Take turns with 1, 2, 4 and so on up to the workers, and print what each count gains
    #[arg(long)]
    pub scaling: bool,

    /// How many times to mark the heap, with a summary after; Ctrl-C stops after the current cycle
    /// [default: 3; with `auto`, 30; with --scaling, 5 for each count]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    cycles: Option<u64>,

    /// Allocate this much garbage, and mark whenever the heap is full
    #[arg(long, value_name = "MIB", conflicts_with_all = ["cycles", "scaling"])]
    pub allocate: Option<u32>,

    /// The size of that heap [default: half as much again as its first objects]
    #[arg(long, value_name = "MIB", requires = "allocate")]
    pub capacity: Option<u32>,

    /// Mark beside a mutator thread, between two short pauses
    #[arg(long)]
    pub concurrent: bool,

    /// How to print the cycles and the summary
    #[arg(long, default_value = "table")]
    pub format: Format,

    /// Write a Java Flight Recorder file, for `jfr print` and `jfr view`
    #[arg(long, value_name = "FILE")]
    pub jfr: Option<PathBuf>,

    /// Write a timeline for DevTools or Perfetto (needs the feature `trace`)
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,

    /// Publish counters for `jps`, `jstat` and `jcmd` while running (needs the feature `hsperf`)
    #[arg(long)]
    pub hsperf: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For a person: a brief line for each cycle, then the last one's report
    Table,
    /// Lines of key=value pairs for a program
    Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workers {
    Fixed(usize),
    Auto,
}

impl Workers {
    fn parse(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(count @ 1..=MAX_WORKERS) => Ok(Self::Fixed(count)),
            _ if text == "auto" => Ok(Self::Auto),
            _ => Err(format!("it is neither `auto` nor in 1..={MAX_WORKERS}")),
        }
    }

    /// The size of the pool.
    pub fn most(self) -> usize {
        match self {
            Self::Fixed(count) => count,
            Self::Auto => cores(),
        }
    }
}

impl fmt::Display for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(count) => count.fmt(f),
            Self::Auto => f.write_str("auto"),
        }
    }
}

fn cores() -> usize {
    available_parallelism().map_or(1, |cores: NonZero<usize>| cores.get().min(MAX_WORKERS))
}

impl Options {
    /// Exits with help, or with a mistake's cause on one line.
    pub fn from_command_line() -> Self {
        Self::try_parse().unwrap_or_else(|error: clap::error::Error| {
            if !error.use_stderr() {
                error.exit();
            }
            let message: String = error.to_string();
            let cause = message.lines().take_while(|line: &&str| !line.is_empty()).map(str::trim);
            eprintln!("{} (see --help)", cause.collect::<Vec<_>>().join(" "));
            process::exit(error.exit_code());
        })
    }

    /// The counts of workers that cycles take in turn; none where they follow the advice.
    pub fn worker_counts(&self) -> Vec<usize> {
        let most: usize = self.workers.most();
        let doubled = |&count: &usize| (count < most).then(|| most.min(2 * count));
        match self.workers {
            _ if self.scaling => iter::successors(Some(1), doubled).collect(),
            Workers::Fixed(count) => vec![count],
            Workers::Auto => Vec::new(),
        }
    }

    pub fn cycles(&self) -> u64 {
        self.cycles.unwrap_or_else(|| match self.workers {
            _ if self.allocate.is_some() => u64::MAX,
            _ if self.scaling => CYCLES_PER_COUNT * self.worker_counts().len() as u64,
            Workers::Fixed(_) => CYCLES,
            Workers::Auto => ADVISED_CYCLES,
        })
    }

    /// The few cycles of a plain run need none, and without it they fit on a screen.
    pub fn wants_summary(&self) -> bool {
        self.cycles.is_some() || self.cycles() > CYCLES
    }

    /// What is about to be marked, to head the tables.
    pub fn describe(&self, heap: &Heap) -> String {
        let source: &str = if self.heap.is_some() { "a heap snapshot" } else { "a generated heap" };
        format!(
            "Marking {source} of {} objects, live and dead. A dash means \"not measured\".",
            heap.object_count()
        )
    }
}
