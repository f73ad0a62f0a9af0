//! The command line.

use std::path::PathBuf;
use std::process;
use std::thread::available_parallelism;

use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum, value_parser};

use crate::heap::{Heap, MAX_OBJECTS, Shape};

const MAX_WORKERS: usize = 1024;

/// Marks a heap on several threads, and reports what that did, what it cost and what held it back.
#[derive(Debug, Parser)]
#[command(name = "parallel_mark", version, allow_negative_numbers = true)]
pub struct Options {
    /// A V8 heap snapshot from Node.js or Chrome; without one, a heap is generated
    #[arg(value_name = "HEAP.heapsnapshot")]
    pub heap: Option<PathBuf>,

    /// The shape of the generated heap
    #[arg(long, default_value = "mixed", conflicts_with = "heap")]
    pub shape: Shape,

    /// Live objects in the generated heap, up to 100,000,000
    #[arg(long, value_name = "N", default_value_t = 2_000_000, conflicts_with = "heap")]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(MAX_OBJECTS)))]
    pub objects: u32,

    /// Marking threads, up to 1024; by default, the cores available
    #[arg(long, value_name = "N", default_value_t = cores())]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_WORKERS as u64))]
    pub workers: usize,

    /// How many times to mark the heap; Ctrl-C stops after the current cycle
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u64).range(1..))]
    pub cycles: u64,

    /// Mark beside a mutator thread, between two short pauses
    #[arg(long)]
    pub concurrent: bool,

    /// How to print each cycle, and the summary at exit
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
    /// Tables for a person
    Table,
    /// Lines of key=value pairs for a program
    Line,
}

fn cores() -> usize {
    available_parallelism().map_or(1, |cores| cores.get().min(MAX_WORKERS))
}

impl Options {
    /// Exits with help, or with a mistake's cause on one line.
    pub fn from_command_line() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            if !error.use_stderr() {
                error.exit();
            }
            let message = error.to_string();
            let cause = message.lines().take_while(|line| !line.is_empty()).map(str::trim);
            eprintln!("{} (see --help)", cause.collect::<Vec<_>>().join(" "));
            process::exit(error.exit_code());
        })
    }

    /// What is about to be marked, to head the tables.
    pub fn describe(&self, heap: &Heap) -> String {
        let source = if self.heap.is_some() { "a heap snapshot" } else { "a generated heap" };
        format!(
            "Marking {source} of {} objects, live and dead. A dash means \"not measured\".\n",
            heap.object_count()
        )
    }
}
