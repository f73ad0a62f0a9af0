//! Records cycles under abuse while readers never rest, and checks that nothing is lost or torn.
//!
//! ```text
//! cargo run --release -p mark-stats-interop --example stress -- --snapshots 100000000 --time-limit 1800
//! ```
//!
//! The first violation ends the process with its cause and status 1.

mod checks;
mod clock;
mod collector;
mod crew;
mod readers;
#[cfg(unix)]
mod stops;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{panic, process, thread};

use clap::Parser;

use checks::Totals;
use collector::{Collector, Events, Rig};
use readers::{Quota, Seen};

/// Stresses a recorder and its CPU counters, and fails if a count is lost or a reading is torn.
#[derive(Debug, Parser)]
struct Options {
    /// CPU snapshots to take and check.
    #[arg(long, default_value_t = 300_000)]
    snapshots: u64,
    /// Pauses to run while a signal holds other threads inside the crate, with slots and without.
    #[arg(long, default_value_t = 10_000)]
    stops: u64,
    /// Workers in the largest cycles.
    #[arg(long, default_value_t = 256)]
    workers: usize,
    /// Seeds the plan of each cycle. How the threads interleave is up to the system.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Seconds after which the run fails, as it would in a deadlock.
    #[arg(long, default_value_t = 1800)]
    time_limit: u64,
}

fn main() -> anyhow::Result<()> {
    let options: Options = Options::parse();
    let rig: Rig = Rig::new(options.workers)?;
    exit_at_any_panic(options.seed);
    thread::spawn(move || {
        thread::sleep(Duration::from_secs(options.time_limit));
        panic!("the run took more than {} s", options.time_limit);
    });

    // First, while threads are few: a stopped one must not share the C library's heap with another.
    #[cfg(unix)]
    for (uses_slots, what) in [(false, "workers"), (true, "slots")] {
        let lost: u64 = stops::run(options.stops, uses_slots)?;
        println!(
            "{} pauses with threads stopped, on {what}: {lost} lost their counts",
            options.stops
        );
    }

    let started: Instant = Instant::now();
    let (quota, readers_done): (Quota, AtomicBool) =
        (Quota::new(options.snapshots), AtomicBool::new(false));
    let (events, mut seen): (Events, Seen) = thread::scope(|scope: &thread::Scope<'_, '_>| {
        let collector: thread::ScopedJoinHandle<'_, Events> = scope.spawn(|| {
            let mut collector: Collector<'_> = Collector::new(&rig, options.seed);
            while !readers_done.load(Relaxed) {
                collector.collect();
                if collector.has_tried_everything() {
                    quota.allow_end();
                }
            }
            collector.into_events()
        });
        let seen: Seen = readers::read_without_rest(&rig.recorder, &quota);
        readers_done.store(true, Relaxed);
        (collector.join().expect("a panic ends the process"), seen)
    });
    seen.drain_queue(&rig.recorder);
    seen.take_window(&rig.recorder);

    check_books(&events, &seen);
    report(&events, &seen, rig.clock.jumps(), started.elapsed());
    Ok(())
}

/// Any other thread may be waiting for the one that failed. Planned panics don't run the hook.
fn exit_at_any_panic(seed: u64) {
    panic::set_hook(Box::new(move |cause: &panic::PanicHookInfo<'_>| {
        eprintln!("FAILED with seed {seed}: {cause}");
        process::exit(1);
    }));
}

fn check_books(events: &Events, seen: &Seen) {
    let Totals { finished, abandoned, objects, records_lost } = seen.windows;
    assert_eq!(finished, events.finished, "the summaries lost or doubled a finished cycle");
    assert_eq!(abandoned, events.abandoned(), "the summaries lost or doubled an abandoned cycle");
    assert_eq!(objects, events.objects, "the summaries lost or doubled a count");
    assert_eq!(seen.records + records_lost, finished, "the queue lost or doubled a record");
}

fn report(events: &Events, seen: &Seen, jumps: u64, elapsed: Duration) {
    let seconds: f64 = elapsed.as_secs_f64();
    println!("no violation in {seconds:.1} s\n{:<24}{:>14}{:>14}", "", "in all", "each second");
    for (what, count) in [
        ("CPU snapshots", seen.snapshots),
        ("summaries", seen.summaries),
        ("records received", seen.records),
        ("records turned away", seen.windows.records_lost),
        ("cycles finished", events.finished),
        ("cycles dropped", events.dropped),
        ("cycles with a panic", events.panicked),
        ("cycles overstayed", events.overstayed),
        ("cycles inside another", events.nested),
        ("cycles with all workers", events.crowded),
        ("threads", events.threads),
        ("objects counted", events.objects),
        ("clock jumps", jumps),
        ("clock errors", events.clock_errors),
    ] {
        println!("{what:<24}{count:>14}{:>14.1}", count as f64 / seconds);
    }
}
