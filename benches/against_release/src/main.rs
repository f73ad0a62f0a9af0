//! Today's costs against those of the latest release. `./run` runs it.

#![allow(clippy::duplicate_mod, reason = "both versions run the same source")]

#[path = "../../support/rounds.rs"]
mod rounds;
mod stored;

#[path = "."]
mod today {
    use mark_stats as library;
    pub mod runs;
    pub mod workloads;
}

#[path = "."]
mod released {
    use release as library;
    pub mod runs;
    pub mod workloads;
}

use std::env;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use released::workloads as old;
use rounds::Rounds;
use today::workloads as new;

const BUDGET: Duration = Duration::from_secs(3);
/// Each of these makes a timed run last some milliseconds.
const INCREMENTS: u32 = 10_000;
const CYCLES: u32 = 4;

fn main() {
    let args: Vec<String> = env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    match args[..] {
        ["today", line] => return print!("{}", new::gain_in_kib(line)),
        ["release", line] => return print!("{}", old::gain_in_kib(line)),
        _ => println!("{:<36}{:>12}{:>12}   ratio (95% interval)", "", "today", "release"),
    }
    match args[..] {
        ["stored", folder] => stored::compare(Path::new(folder)),
        _ => compare_costs(),
    }
}

fn compare_costs() {
    let (new, old) = (new::Collector::new(1, 1), old::Collector::new(1, 1));
    compare("an increment", INCREMENTS, [&|n| new.increments(n), &|n| old.increments(n)]);
    compare("a whole cycle, 1 worker", 500, [&|n| new.whole_cycles(n), &|n| old.whole_cycles(n)]);

    let (new, old) = (new::Collector::new(64, 8), old::Collector::new(64, 8));
    let name: &str = "the owner's part, 64 workers × 8";
    compare(name, CYCLES, [&|n| new.owners_part(n), &|n| old.owners_part(n)]);
    let name: &str = "a whole cycle, 64 workers × 8";
    compare(name, CYCLES, [&|n| new.whole_cycles(n), &|n| old.whole_cycles(n)]);

    for (name, line) in
        [("Recorder::new(1), resident data", "Anonymous:"), ("the same, with its code", "Rss:")]
    {
        let [new, old] = ["today", "release"].map(|version| kib_in_a_new_process(version, line));
        println!("{name:<36}{new:>8} KiB{old:>8} KiB");
    }
}

fn compare(name: &str, count: u32, versions: [&dyn Fn(u32) -> Duration; 2]) {
    let rounds: Rounds = Rounds::run(2, BUDGET, |version: usize| versions[version](count));
    let [new, old] = [0, 1].map(|version| rounds.seconds(version) * 1e6 / f64::from(count));
    println!("{name:<36}{new:>9.2} µs{old:>9.2} µs  {}", rounds.ratio(0, 1));
}

/// A process that has freed memory would reuse it, and seem to need none.
fn kib_in_a_new_process(version: &str, line: &str) -> u64 {
    let output: Output =
        Command::new(env::current_exe().unwrap()).args([version, line]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().parse().unwrap()
}
