//! A collector's mark phase, with `mark-stats` built in: it marks a heap on several threads, and
//! reports what that did, what it cost and what held it back.
//!
//! To see the statistics at work, read `collector.rs` (cycles and phases) and `mark/tracer.rs` (a
//! worker's bursts and waits).
//!
//! To install it, run `cargo install --path . --example parallel_mark --all-features`, or give
//! `--git URL mark-stats` in place of the path.

mod arena;
mod cli;
mod collector;
mod heap;
mod mark;
mod mutator;
mod outputs;
mod plan;
mod pool;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use mark_stats::{CycleRecord, FinishedCycle, Outputs, Recorder, RecorderBuilder};

use arena::Arena;
use cli::{Format, Options};
use collector::Collector;
use heap::Heap;
use mark::Marking;
use plan::Plan;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn main() -> ExitCode {
    match run(&Options::from_command_line()) {
        Ok(status) => status,
        Err(error) if error.is::<ReaderGone>() => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<ExitCode> {
    outputs::check(options)?;
    let heap: Heap = match &options.heap {
        Some(path) => heap::load(path)?,
        None => heap::generate(options.shape, options.objects),
    };

    let mut builder: RecorderBuilder = Recorder::builder(options.workers.most());
    let plan: Plan = Plan::declare(&mut builder, options.concurrent);
    ctrlc::set_handler(|| INTERRUPTED.store(true, Relaxed))?;
    // Dropping `outputs` completes the files, whatever becomes of the marking.
    let (recorder, outputs): (Recorder, Outputs) = outputs::start(&builder, options)?;
    if !keep_up(&outputs, options) {
        return Ok(ExitCode::FAILURE);
    }

    let marking: Marking<'_> = Marking::new(&heap, recorder.workers(), plan.steals);
    thread::scope(|scope: &thread::Scope<'_, '_>| {
        let collector: Collector<'_> = Collector::start(scope, &marking, &recorder, plan)?;
        mark(options, &heap, collector, &recorder, &outputs)
    })?;
    match options.format {
        Format::Table if options.wants_summary() => {
            print(format_args!("\n{}", recorder.summary()))?
        }
        Format::Table => {}
        Format::Line => print(recorder.summary().lines())?,
    }
    Ok(if keep_up(&outputs, options) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn mark(
    options: &Options,
    heap: &Heap,
    mut collector: Collector<'_>,
    recorder: &Recorder,
    outputs: &Outputs,
) -> Result<()> {
    let mut arena: Arena = Arena::new(heap.bytes(), options)?;
    if options.format == Format::Table {
        print(options.describe(heap))?;
    }
    let (mut counts, cycles) = (options.worker_counts().into_iter().cycle(), options.cycles());
    for cycle in 1..=cycles {
        if !arena.fill() {
            break;
        }
        let workers: usize = counts.next().unwrap_or_else(|| recorder.advised_workers());
        let record: FinishedCycle = collector.collect(&mut arena, workers)?;
        let is_last: bool = cycle == cycles
            || INTERRUPTED.load(Relaxed)
            || (cycle.is_multiple_of(outputs::CYCLES_PER_FLUSH) && !keep_up(outputs, options));
        match options.format {
            Format::Table if is_last => print(format_args!("{}\n\n{record}", brief(&record)))?,
            Format::Table => print(brief(&record))?,
            Format::Line => print(record.line())?,
        }
        if is_last {
            break;
        }
    }
    Ok(())
}

/// Waits for the outputs. Returns false if a required one has failed, which it has said itself.
fn keep_up(outputs: &Outputs, options: &Options) -> bool {
    outputs.flush().is_ok() || !outputs::are_required(options)
}

fn brief(record: &CycleRecord) -> String {
    let pause: String =
        record.pause_time().map_or("-".to_owned(), |pause: Duration| format!("{pause:.2?}"));
    let (number, workers): (u64, usize) = (record.number(), record.workers().count());
    let plural: &str = if workers == 1 { "" } else { "s" };
    format!("gc {number}: paused {pause}, {workers} worker{plural}, limit {}", record.limit())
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
    writeln!(io::stdout(), "{text}").map_err(|error: io::Error| match error.kind() {
        io::ErrorKind::BrokenPipe => anyhow::Error::msg(ReaderGone),
        _ => anyhow::Error::new(error).context("can't write to standard output"),
    })
}
