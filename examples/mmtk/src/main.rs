//! Collects a known heap with MMTk, and prints a line for each cycle.
//!
//! The statistics are all in `stats.rs`. The rest is what any binding needs.

mod binding;
mod heap;
#[cfg_attr(feature = "no-stats", path = "no_stats.rs")]
mod stats;

use std::ffi::OsString;
use std::process::{self, ExitCode};
use std::time::{Duration, Instant};
use std::{env, panic};

use binding::Mutator;
use stats::STATS;

const PLANS: [&str; 6] =
    ["MarkSweep", "Immix", "SemiSpace", "GenImmix", "StickyImmix", "ConcurrentImmix"];
const CYCLES: usize = 20;

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(|argument: &OsString| argument.to_str()).collect();
    match arguments[..] {
        [Some(plan)] if PLANS.contains(&plan) => run(plan, heap::build, Mutator::collect),
        [Some(plan), Some("--list")] if PLANS.contains(&plan) => {
            run(plan, heap::build_list, Mutator::collect)
        }
        [Some(plan), Some("--time")] if PLANS.contains(&plan) => time_pauses(plan),
        [Some(plan @ "ConcurrentImmix"), Some("--concurrent")] => {
            run(plan, heap::build, heap::churn)
        }
        _ => {
            eprintln!("usage: mark-stats-mmtk PLAN [--list | --time]");
            eprintln!("       mark-stats-mmtk ConcurrentImmix --concurrent");
            eprintln!("PLAN is one of {}", PLANS.join(", "));
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

/// `provoke` is called until enough cycles have finished.
fn run(plan: &str, build: fn(&mut Mutator), provoke: fn(&mut Mutator)) {
    exit_on_panic();
    let mut mutator: Mutator = binding::start(plan);
    build(&mut mutator);

    print_cycles(CYCLES / 2, &mut mutator, provoke);
    print_cpu("before_respawn");
    binding::respawn_workers();
    print_cpu("after_respawn");
    print_cycles(CYCLES / 2, &mut mutator, provoke);

    binding::stop(mutator);
    print_cpu("at_exit");
    println!("{}", STATS.recorder.summary().lines());
}

/// Prints the median pause in nanoseconds, as the mutator sees it.
fn time_pauses(plan: &str) {
    exit_on_panic();
    let mut mutator: Mutator = binding::start(plan);
    heap::build(&mut mutator);
    if cfg!(feature = "work-packet-stats") {
        mutator.begin_harness()
    } else {
        mutator.collect()
    }

    let mut pauses: [Duration; 2 * CYCLES + 1] = [(); 2 * CYCLES + 1].map(|()| {
        drop(STATS.recorder.take_queued());
        let start: Instant = Instant::now();
        mutator.collect();
        start.elapsed()
    });
    pauses.sort_unstable();
    println!("{}", pauses[CYCLES].as_nanos());
    binding::stop(mutator);
}

fn print_cycles(count: usize, mutator: &mut Mutator, provoke: fn(&mut Mutator)) {
    let mut printed: usize = 0;
    while printed < count {
        provoke(mutator);
        for record in STATS.recorder.take_queued() {
            println!("{}", record.line());
            printed += 1;
        }
    }
}

/// The CPU time of every worker that there has been.
fn print_cpu(moment: &str) {
    if let Some(total) = STATS.recorder.cpu().snapshot().gc_total() {
        println!("cpu={moment} gc_cpu_ns={}", total.as_nanos());
    }
}

/// A panic on a worker would leave the mutator parked for ever.
fn exit_on_panic() {
    let report: Box<dyn Fn(&panic::PanicHookInfo<'_>) + Send + Sync> = panic::take_hook();
    panic::set_hook(Box::new(move |panic: &panic::PanicHookInfo<'_>| {
        report(panic);
        process::exit(101);
    }));
}
