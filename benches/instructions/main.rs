//! Counts instructions with callgrind. With `-- --check`, it fails if one is over its limit.
//!
//! Unlike times, the counts don't depend on the machine's load. Run it both ways:
//!
//! ```text
//! cargo bench -p mark-stats-benches --bench instructions
//! cargo bench -p mark-stats-benches --bench instructions --no-default-features
//! ```

mod callgrind;
mod calls;
#[path = "../support/limits.rs"]
mod limits;
#[expect(dead_code, reason = "the random graph and the other placements are only for timing")]
#[path = "../marking/mod.rs"]
mod marking;

use std::process::ExitCode;

use anyhow::{Result, ensure};

use calls::Call;
use limits::Breaches;
use marking::{Deque, Heap, Job, Stack, Way, WorkList};

/// Large enough that what is done once in a burst rounds to nothing for each object.
const BURST_OBJECTS: usize = (1 << 16) - 1;

/// What the first release took.
const MAX_BURST_INSTRUCTIONS: f64 = 24.0;
const MAX_OFF_BURST_INSTRUCTIONS: f64 = 10.0;

fn main() -> Result<ExitCode> {
    if cfg!(debug_assertions) {
        println!("skipped: the counts are for optimized builds; use `cargo bench`");
        return Ok(ExitCode::SUCCESS);
    }
    let heap: Heap = Heap::forest(4, BURST_OBJECTS);
    if std::env::args().any(|argument: String| argument == callgrind::INSIDE) {
        run_ways::<Deque>(&heap);
        run_ways::<Stack>(&heap);
        Call::ALL.into_iter().for_each(Call::run);
        return Ok(ExitCode::SUCCESS);
    }

    let regions: Vec<u64> = callgrind::count_regions()?;
    let (found, expected): (usize, usize) = (regions.len(), 2 * Way::ALL.len() + Call::ALL.len());
    ensure!(found == expected, "callgrind counted {found} regions, not {expected}");
    let (ways, calls): (&[u64], &[u64]) = regions.split_at(2 * Way::ALL.len());
    let (deque, stack): (&[u64], &[u64]) = ways.split_at(Way::ALL.len());
    let objects: u64 = heap.live.scanned;
    let mut breaches: Breaches = Breaches::default();
    report_ways("deque", deque, objects, &mut breaches);
    report_ways("stack", stack, objects, &mut breaches);
    report_calls(calls, &mut breaches);
    Ok(breaches.status(std::env::args().any(|argument: String| argument == "--check")))
}

fn run_ways<L: WorkList>(heap: &Heap) {
    let job: Job<'_, L> = Job::new(heap, 1, 1);
    for way in Way::ALL {
        way.run::<0>(&job);
    }
}

fn report_ways(list: &str, counts: &[u64], objects: u64, breaches: &mut Breaches) {
    let bare: u64 = counts[Way::None as usize];
    let added = |way: Way| added_to_each(counts[way as usize], bare, objects);
    println!(
        "\nInstructions added to each object's {:.2}, with a {list}:",
        bare as f64 / objects as f64
    );
    for way in Way::ALL.into_iter().filter(|&way: &Way| way != Way::None) {
        let limit: Option<f64> =
            matches!(way, Way::Worker | Way::Spans | Way::Off).then(|| added(Way::Locals));
        report(way.name(), added(way), limit, breaches);
    }
}

fn report_calls(counts: &[u64], breaches: &mut Breaches) {
    let has_stalls: bool = cfg!(feature = "parallel-stats");
    let gate: &str = if has_stalls { "on" } else { "off" };
    println!("\nInstructions added by each call, with parallel-stats {gate}:");
    for call in Call::ALL {
        let limit: Option<f64> = match call {
            Call::Nothing => continue,
            Call::WorkerScan => Some(MAX_BURST_INSTRUCTIONS),
            Call::OffScan => Some(MAX_OFF_BURST_INSTRUCTIONS),
            Call::SlotScan => None,
            _stall => (!has_stalls).then_some(0.0),
        };
        let added: f64 =
            added_to_each(counts[call as usize], counts[Call::Nothing as usize], calls::REPEATS);
        report(call.name(), added, limit, breaches);
    }
}

/// Rounded to hundredths, which drops what is done once in a region.
fn added_to_each(count: u64, baseline: u64, repeats: u64) -> f64 {
    let hundredths: f64 = (count as f64 - baseline as f64) * 100.0 / repeats as f64;
    // By way of an integer, which has no negative zero to print.
    hundredths.round() as i64 as f64 / 100.0
}

fn report(name: &str, instructions: f64, limit: Option<f64>, breaches: &mut Breaches) {
    println!("  {name:<26}{instructions:>7.2}");
    let limit: f64 = limit.unwrap_or(f64::INFINITY);
    breaches.unless(instructions <= limit, format!("{name} adds {instructions}, over {limit}"));
}
