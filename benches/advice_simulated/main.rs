//! Advice beyond two cores. A simulated work-stealing marker drives a real recorder, and following
//! its advice is compared with the best fixed count, all cores, and OMR's formula.
//!
//! The arguments are the first seed and how many to try. It exits non-zero on a miss.

mod marker;
mod replay;
mod workloads;

use std::ops::Range;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use mark_stats::{CycleRecord, Share};

use replay::Replay;
use workloads::{CYCLES, HALFWAY, Workload};

const TARGET: f64 = 1.10;
/// Every count is tried on one cycle in this many, and the few best on all.
const SAMPLING: usize = 20;
const FINALISTS: usize = 4;

/// Sums over a run, in microseconds.
#[derive(Clone, Copy, Default)]
struct Cost {
    pause: f64,
    cpu: f64,
}

impl Cost {
    fn plus(self, cycle: &marker::Cycle) -> Self {
        Self { pause: self.pause + cycle.pause(), cpu: self.cpu + cycle.cpu() }
    }
}

fn fixed(
    workload: &Workload,
    workers: usize,
    seed: u64,
    cycles: impl Iterator<Item = usize>,
) -> Cost {
    cycles.fold(Cost::default(), |cost, cycle| cost.plus(&workload.mark(cycle, workers, seed)))
}

/// Each count with its pauses in a sample of `cycles`, the shortest first.
fn ranking(workload: &Workload, seed: u64, cycles: Range<usize>) -> Vec<(usize, f64)> {
    let pause = |workers| fixed(workload, workers, seed, cycles.clone().step_by(SAMPLING)).pause;
    let mut counts: Vec<_> =
        (1..=workload.cores).map(|workers| (workers, pause(workers))).collect();
    counts.sort_by(|a, b| a.1.total_cmp(&b.1));
    counts
}

/// Runs with the count that `next` gives after each cycle. Returns the counts too.
fn follow(
    workload: &Workload,
    seed: u64,
    next: fn(&Replay, &CycleRecord) -> usize,
) -> Result<(Cost, Vec<usize>)> {
    let replay = Replay::new(workload.cores, workload.counts)?;
    let (mut cost, mut counts) = (Cost::default(), vec![replay.recorder.advised_workers()]);
    for number in 0..CYCLES {
        let cycle = workload.mark(number, counts[number], seed);
        let record = replay.play(&cycle)?;
        ensure!(record.clock_errors() == 0, "the recorder refused some times:\n{record}");
        cost = cost.plus(&cycle);
        counts.push(next(&replay, &record));
    }
    Ok((cost, counts))
}

/// OMR's adaptive threading, with its default weights, and a guard for no stalls.
fn omr(replay: &Replay, record: &CycleRecord) -> usize {
    let stalls = [Share::LateStart, Share::OutOfWork, Share::Barrier];
    let stalled: f64 = stalls.iter().filter_map(|&share| record.split()?.fraction(share)).sum();
    let workers = record.workers().count() as f64;
    let ideal = workers * (1.0 / stalled.clamp(1e-6, 1.0) - 1.0).sqrt();
    ((0.5 * workers + 0.5 * ideal + 0.85) as usize).clamp(2, replay.recorder.workers())
}

/// How many cycles after the change the advice first came within the target of the new best.
fn cycles_to_follow(workload: &Workload, seed: u64, counts: &[usize]) -> usize {
    let ranking = ranking(workload, seed, HALFWAY..CYCLES);
    let is_good = |&workers: &usize| {
        ranking.iter().any(|it| it.0 == workers && it.1 <= TARGET * ranking[0].1)
    };
    counts[HALFWAY..].iter().position(is_good).unwrap_or(CYCLES - HALFWAY)
}

/// Prints a row. Gives the costs of advice, all cores and OMR, over those of the best fixed count.
fn compare(workload: &Workload, seed: u64) -> Result<[Cost; 3]> {
    let whole_run = |workers| (workers, fixed(workload, workers, seed, 0..CYCLES));
    let finalists = ranking(workload, seed, 0..CYCLES).into_iter().take(FINALISTS);
    let best = finalists
        .map(|(workers, _)| whole_run(workers))
        .min_by(|a, b| a.1.pause.total_cmp(&b.1.pause));
    let (best_count, best) = best.context("no count")?;

    let (advised, counts) = follow(workload, seed, |replay, _| replay.recorder.advised_workers())?;
    let costs = [advised, whole_run(workload.cores).1, follow(workload, seed, omr)?.0];
    let ratios =
        costs.map(|cost| Cost { pause: cost.pause / best.pause, cpu: cost.cpu / best.cpu });

    let mut last = counts[CYCLES - 20..].to_vec();
    last.sort_unstable();
    print!("{:24} {seed:4} {:5} {best_count:4} {:7}", workload.name, workload.cores, last[10]);
    ratios.iter().for_each(|ratio| print!(" {:8.2} {:6.2}", ratio.pause, ratio.cpu));
    if workload.second.is_some() {
        print!("  followed in {}", cycles_to_follow(workload, seed, &counts));
    }
    println!("{}", if ratios[0].pause <= TARGET { "" } else { "  MISS" });
    Ok(ratios)
}

fn main() -> Result<ExitCode> {
    let mut numbers = std::env::args().skip(1).filter(|it| !it.starts_with('-'));
    let mut number = |default| numbers.next().map_or(Ok(default), |it| it.parse::<u64>());
    let (first_seed, seeds) = (number(1000)?, number(1)?);

    println!("Pause and CPU time, over those of the best fixed count");
    println!("{:24} seed cores best advised   advice    CPU      all    CPU      OMR    CPU", "");
    let mut runs = Vec::new();
    for workload in workloads::all() {
        for seed in first_seed..first_seed + seeds {
            runs.push(compare(&workload, seed)?);
        }
    }
    let mean = |policy: usize, of: fn(Cost) -> f64| {
        (runs.iter().map(|run| of(run[policy]).ln()).sum::<f64>() / runs.len() as f64).exp()
    };
    let means = [0, 1, 2]
        .map(|policy| Cost { pause: mean(policy, |it| it.pause), cpu: mean(policy, |it| it.cpu) });
    print!("{:48}", "geometric mean");
    means.iter().for_each(|ratio| print!(" {:8.2} {:6.2}", ratio.pause, ratio.cpu));

    let worst = runs.iter().map(|run| run[0].pause).fold(0.0, f64::max);
    let beats_omr = means[0].pause < means[2].pause && means[0].cpu < means[2].cpu;
    println!(
        "\nworst pause with advice: {worst:.3} (at most {TARGET}); beats OMR on both: {beats_omr}"
    );
    Ok(if worst <= TARGET && beats_omr { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
