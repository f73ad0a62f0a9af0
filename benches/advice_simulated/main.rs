//! Advice beyond two cores. A simulated marker drives a real recorder, and following its advice is
//! compared with the best fixed count, all cores, and OMR's formula.

#[path = "../support/limits.rs"]
mod limits;
mod policies;
#[path = "../simulation/mod.rs"]
mod simulation;
mod workloads;

use std::ops::Range;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use rayon::prelude::*;

use limits::Breaches;
use policies::{Cost, best_fixed_count, fixed, follow, ranking};
use workloads::{CYCLES, HALFWAY, TARGET, Workload};

#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 1000)]
    first_seed: u64,
    /// How many runs of each workload follow the advice.
    #[arg(long, default_value_t = 2)]
    seeds: u64,
    /// By what part the machine's speed varies from cycle to cycle.
    #[arg(long, num_args = 1.., default_values_t = [0.03, 0.10])]
    noise: Vec<f64>,
    /// Run only the workloads with this in their names.
    #[arg(long, default_value = "")]
    only: String,
    /// Print the counts advised in each run whose pauses are over their limit.
    #[arg(long)]
    verbose: bool,
    /// Fail if a figure is outside its limit.
    #[arg(long)]
    check: bool,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// One run that followed the advice.
struct Advised {
    cost: Cost,
    counts: Vec<usize>,
}

/// One workload's costs, over those of its best fixed count.
struct Comparison {
    best_count: usize,
    target: f64,
    /// One for each seed. The other policies learn little or nothing, so one seed does for them.
    advised: Vec<Advised>,
    all_cores: Cost,
    omr: Cost,
    /// The most cycles that the advice took to come within the target after a change.
    slowest_to_follow: Option<usize>,
}

impl Comparison {
    fn of(workload: &Workload, seeds: Range<u64>) -> Result<Self> {
        let first: u64 = seeds.start;
        let best_count: usize = best_fixed_count(workload, first);
        let best = |seed: u64| -> Cost { fixed(workload, best_count, seed, 0..CYCLES) };
        let advise = |seed: u64| -> Result<Advised> {
            let (cost, counts): (Cost, Vec<usize>) = follow(workload, seed, policies::advice)?;
            Ok(Advised { cost: cost.over(best(seed)), counts })
        };
        let advised: Vec<Advised> = seeds.map(advise).collect::<Result<_>>()?;
        let first_best: Cost = best(first);
        Ok(Self {
            best_count,
            target: workload.target,
            all_cores: fixed(workload, workload.cores, first, 0..CYCLES).over(first_best),
            omr: follow(workload, first, policies::omr)?.0.over(first_best),
            slowest_to_follow: workload.second.and_then(|_| follow_time(workload, first, &advised)),
            advised,
        })
    }

    /// Those of the advice, all cores and OMR.
    fn means(&self) -> [Cost; 3] {
        let advised = self.advised.iter().map(|run: &Advised| run.cost);
        [Cost::geometric_mean(advised), self.all_cores, self.omr]
    }

    fn worst(&self) -> f64 {
        self.advised.iter().map(|run: &Advised| run.cost.pause).fold(0.0, f64::max)
    }

    fn misses(&self) -> impl Iterator<Item = &Advised> {
        self.advised.iter().filter(|run: &&Advised| run.cost.pause > self.target)
    }
}

fn follow_time(workload: &Workload, seed: u64, runs: &[Advised]) -> Option<usize> {
    let ranking: Vec<(usize, f64)> = ranking(workload, seed, HALFWAY..CYCLES);
    let is_good = |workers: &usize| -> bool {
        ranking.iter().any(|it: &(usize, f64)| it.0 == *workers && it.1 <= TARGET * ranking[0].1)
    };
    let cycles = |run: &Advised| -> usize {
        run.counts[HALFWAY..].iter().position(is_good).unwrap_or(CYCLES - HALFWAY)
    };
    runs.iter().map(cycles).max()
}

fn print_costs(costs: [Cost; 3]) {
    costs.iter().for_each(|cost: &Cost| print!(" {:8.2} {:5.2}", cost.pause, cost.cpu));
}

/// Prints a table.
fn compare_all(options: &Options, noise: f64, breaches: &mut Breaches) -> Result<()> {
    let seeds: Range<u64> = options.first_seed..options.first_seed + options.seeds;
    let mut workloads: Vec<Workload> = workloads::all(noise);
    workloads.retain(|workload: &Workload| workload.name.contains(&options.only));
    let compare = |workload: &Workload| Comparison::of(workload, seeds.clone());
    let rows: Vec<Comparison> = workloads.par_iter().map(compare).collect::<Result<_>>()?;

    println!("Pause and CPU time, over those of the best fixed count, with noise of {noise}");
    println!("{:24} cores best   advice   CPU      all   CPU      OMR   CPU  worst", "");
    for (workload, row) in workloads.iter().zip(&rows) {
        print!("{:24} {:5} {:4}", workload.name, workload.cores, row.best_count);
        print_costs(row.means());
        print!(" {:6.2}", row.worst());
        row.slowest_to_follow.inspect(|cycles: &usize| print!("  followed in {cycles}"));
        println!();
        let (name, worst, limit): (&&str, f64, f64) = (&workload.name, row.worst(), row.target);
        breaches.unless(worst <= limit, format!("{name}: {worst:.2}× the pause, over {limit}×"));
        for run in row.misses().filter(|_| options.verbose) {
            println!("    {:.2}: {:?}", run.cost.pause, run.counts);
        }
    }
    let means: [Cost; 3] = std::array::from_fn(|policy: usize| {
        Cost::geometric_mean(rows.iter().map(|row: &Comparison| row.means()[policy]))
    });
    print!("{:35}", "geometric mean");
    print_costs(means);
    println!("\n");
    let beats_omr: bool = means[0].pause < means[2].pause && means[0].cpu < means[2].cpu;
    breaches.unless(beats_omr, "the advice doesn't beat OMR in both pause and CPU time".to_owned());
    Ok(())
}

fn main() -> Result<ExitCode> {
    let options: Options = Options::parse();
    let mut breaches: Breaches = Breaches::default();
    for &noise in &options.noise {
        compare_all(&options, noise, &mut breaches)?;
    }
    Ok(breaches.status(options.check))
}
