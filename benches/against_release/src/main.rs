//! The fixed costs of today's library against those of the first release. `./run` runs it.

#![allow(clippy::duplicate_mod, reason = "both versions run the same source")]

#[path = "../../support/rounds.rs"]
mod rounds;

#[path = "."]
mod today {
    use mark_stats as library;
    pub mod workloads;
}

#[path = "."]
mod first {
    use release as library;
    pub mod workloads;
}

use std::env;
use std::process::Command;
use std::time::Duration;

use first::workloads as old;
use rounds::Rounds;
use today::workloads as new;

const BUDGET: Duration = Duration::from_secs(3);
/// Each of these makes a timed run last some milliseconds.
const INCREMENTS: u32 = 10_000;
const CYCLES: u32 = 4;
const MOST_KIB: u64 = 256;

fn main() {
    if let [_, version, line] = &env::args().collect::<Vec<_>>()[..] {
        let gain = if version == "today" { new::gain_in_kib } else { old::gain_in_kib };
        return print!("{}", gain(line));
    }
    println!("{:<36}{:>12}{:>12}   ratio (95% interval)", "", "today", "release 1");

    let (new, old) = (new::Collector::new(1, 1), old::Collector::new(1, 1));
    compare(
        "an increment",
        INCREMENTS,
        Some(0.2),
        [&|n| new.increments(n), &|n| old.increments(n)],
    );
    compare(
        "a whole cycle, 1 worker",
        500,
        None,
        [&|n| new.whole_cycles(n), &|n| old.whole_cycles(n)],
    );

    let (new, old) = (new::Collector::new(64, 8), old::Collector::new(64, 8));
    let name = "the owner's part, 64 workers × 8";
    compare(name, CYCLES, Some(0.4), [&|n| new.owners_part(n), &|n| old.owners_part(n)]);
    let name = "a whole cycle, 64 workers × 8";
    compare(name, CYCLES, None, [&|n| new.whole_cycles(n), &|n| old.whole_cycles(n)]);

    for (name, line) in
        [("Recorder::new(1), resident data", "Anonymous:"), ("the same, with its code", "Rss:")]
    {
        let [today, first] = ["today", "first"].map(|version| kib_in_a_new_process(version, line));
        let verdict = if today <= MOST_KIB { "met" } else { "MISSED" };
        println!("{name:<36}{today:>8} KiB{first:>8} KiB  ≤ {MOST_KIB} KiB {verdict}");
    }
}

fn compare(name: &str, count: u32, bound: Option<f64>, versions: [&dyn Fn(u32) -> Duration; 2]) {
    let rounds = Rounds::run(2, BUDGET, |version| versions[version](count));
    let [today, first] = [0, 1].map(|version| rounds.seconds(version) * 1e6 / f64::from(count));
    let ratio = rounds.ratio(0, 1);
    let verdict = bound.map(|bound| format!("  {}", ratio.against(bound))).unwrap_or_default();
    println!("{name:<36}{today:>9.2} µs{first:>9.2} µs  {ratio}{verdict}");
}

/// A process that has freed memory would reuse it, and seem to need none.
fn kib_in_a_new_process(version: &str, line: &str) -> u64 {
    let output = Command::new(env::current_exe().unwrap()).args([version, line]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().parse().unwrap()
}
