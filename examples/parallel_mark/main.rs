//! A collector's mark phase, with `mark-stats` built in: it marks a heap on several threads, and
//! reports what that did, what it cost and what held it back.
//!
//! To see the statistics at work, read `collector.rs` (cycles and phases) and `mark/tracer.rs` (a
//! worker's bursts and waits).

mod cli;
mod collector;
mod export;
mod heap;
mod mark;
mod mutator;
mod plan;
mod pool;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use anyhow::Result;
use mark_stats::Recorder;

use cli::{Format, Options};
use collector::Collector;
use export::Exports;
use heap::Heap;
use mark::Marking;
use plan::Plan;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn main() -> ExitCode {
    match run(&Options::from_command_line()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<ReaderGone>() => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    export::check(options)?;
    let heap = match &options.heap {
        Some(path) => heap::load(path)?,
        None => heap::generate(options.shape, options.objects),
    };

    let mut builder = Recorder::builder(options.workers);
    let plan = Plan::declare(&mut builder, options.concurrent);
    export::configure(&mut builder, options);
    let recorder = builder.build()?;

    ctrlc::set_handler(|| INTERRUPTED.store(true, Relaxed))?;
    let marking = Marking::new(&heap, options.workers, plan.steals);
    thread::scope(|scope| {
        let mut collector = Collector::start(scope, &marking, &recorder, plan)?;
        let mut exports = Exports::start(scope, &recorder, options)?;
        let marked =
            mark(options, &heap, &mut collector, &mut exports).and_then(|()| {
                match options.format {
                    Format::Table => print(recorder.summary()),
                    Format::Line => print(recorder.summary().lines()),
                }
            });
        // The files are closed first, whatever became of the marking.
        exports.finish().and(marked)
    })
}

fn mark(
    options: &Options,
    heap: &Heap,
    collector: &mut Collector<'_>,
    exports: &mut Exports<'_>,
) -> Result<()> {
    if options.format == Format::Table {
        print(options.describe(heap))?;
    }
    for _ in 0..options.cycles {
        let record = collector.collect()?;
        match options.format {
            Format::Table => print(format_args!("{record}\n"))?,
            Format::Line => print(record.line())?,
        }
        if !exports.keep_up() || INTERRUPTED.load(Relaxed) {
            break;
        }
    }
    Ok(())
}

/// Standard output is a pipe that was closed, as by `head`.
#[derive(Debug)]
struct ReaderGone;

impl std::fmt::Display for ReaderGone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("standard output was closed")
    }
}

fn print(text: impl std::fmt::Display) -> Result<()> {
    writeln!(io::stdout(), "{text}").map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => anyhow::Error::msg(ReaderGone),
        _ => anyhow::Error::new(error).context("can't write to standard output"),
    })
}
