//! Scores the diagnosis on simulated runs. The truth about each is found by experiment: it is run
//! again with one cause cured, to see what that saves.
//!
//! Interference is planted only with a baseline, and a serial step only where waits are timed.

mod answer;
mod case;
mod cause;
#[path = "../support/limits.rs"]
mod limits;
mod score;
#[path = "../simulation/mod.rs"]
mod simulation;
mod trial;

use std::ops::Range;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use mark_stats::{CycleRecord, Summary};
use rayon::prelude::*;

use case::Case;
use limits::Breaches;
use score::{Check, Mark};
use trial::Trial;

/// Seeds from here on are only ever scored, so that no rule gets fitted to their cases.
const FIRST_HELD_OUT_SEED: u64 = 1 << 40;
/// By how many standard errors their score may fall short. Nobody may mend those cases, and a
/// diagnosis that is exactly on target would fall short in half of all samples.
const HELD_OUT_ALLOWANCE: f64 = 2.0;

/// The part of the brief runs that the budget may turn from right to wrong. A sample has noise.
const BUDGET_ALLOWANCE: f64 = 0.01;

#[derive(Parser)]
struct Options {
    /// How many runs to draw from each range of seeds.
    #[arg(long, default_value_t = 2000)]
    runs: u64,
    /// Score each cause, and list the runs that fail these checks. Leaves out the held-out seeds.
    #[arg(long, num_args = 0.., value_name = "CHECK")]
    verbose: Option<Vec<Check>>,
    /// Show one run: its world, its last cycle's report and its summary.
    #[arg(long, value_parser = clap::value_parser!(u64).range(..FIRST_HELD_OUT_SEED))]
    seed: Option<u64>,
    /// Fail if a figure is outside its limit.
    #[arg(long)]
    check: bool,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn show(seed: u64) -> Result<()> {
    let trial: Trial = Trial::run(Case::new(seed, false))?;
    let (records, summary): (Vec<CycleRecord>, Summary) = trial::record(&trial.case, true)?;
    println!("{trial}\n{:?}\n", trial.case.world);
    records.last().inspect(|record: &&CycleRecord| println!("{record}"));
    println!("{summary}");
    Ok(())
}

fn trials(seeds: Range<u64>, is_brief: bool) -> Result<Vec<Trial>> {
    seeds.into_par_iter().map(|seed: u64| Trial::run(Case::new(seed, is_brief))).collect()
}

/// Pauses this brief are harder to judge, so the budget is held to what a recorder without it says.
fn score_brief(seeds: Range<u64>, breaches: &mut Breaches) -> Result<()> {
    let kept: Vec<Trial> = trials(seeds, true)?;
    let estimated: u64 = kept.iter().map(|trial: &Trial| trial.answer.estimated_cycles).sum();
    let cycles: u64 = kept.iter().map(|trial: &Trial| trial.case.cycles).sum();
    println!("Brief cycles, {estimated} of {cycles} estimated: right with the budget, and without");
    breaches.unless(estimated > cycles / 4, "the budget hardly applies".to_owned());
    let with: Vec<Mark> = kept.iter().flat_map(score::marks).collect();
    let lifted: Vec<Trial> =
        kept.into_par_iter().map(Trial::without_budget).collect::<Result<_>>()?;
    let without: Vec<Mark> = lifted.iter().flat_map(score::marks).collect();
    for &check in Check::value_variants() {
        let [(right, all), (right_without, all_without)]: [(usize, usize); 2] = [&with, &without]
            .map(|marks: &Vec<Mark>| {
                let own = marks.iter().filter(|mark: &&Mark| mark.check == check);
                (own.clone().filter(|mark: &&Mark| mark.is_right).count(), own.count())
            });
        println!("  {check:?}: {right} of {all}, and {right_without} of {all_without}");
        let further_misses: usize = (all - right).saturating_sub(all_without - right_without);
        let is_kept: bool = further_misses as f64 <= (BUDGET_ALLOWANCE * all as f64).ceil();
        breaches.unless(is_kept, format!("{check:?}: the budget adds {further_misses} misses"));
    }
    Ok(())
}

fn score(
    title: &str,
    seeds: Range<u64>,
    listed: Option<&[Check]>,
    breaches: &mut Breaches,
) -> Result<()> {
    let allowance: f64 = if seeds.start < FIRST_HELD_OUT_SEED { 0.0 } else { HELD_OUT_ALLOWANCE };
    let trials: Vec<Trial> = trials(seeds, false)?;
    for trial in &trials {
        for Mark { check, cause, is_right } in score::marks(trial) {
            if !is_right && listed.is_some_and(|checks: &[Check]| checks.contains(&check)) {
                let cause: String =
                    cause.map(|it: cause::Cause| format!("{it:?}")).unwrap_or_default();
                println!("{check:?} {cause}: {trial}");
            }
        }
    }
    println!("{title}");
    score::report(&trials, listed.is_some(), allowance, breaches);
    Ok(())
}

fn main() -> Result<ExitCode> {
    let Options { runs, verbose, seed, check, .. } = Options::parse();
    if let Some(seed) = seed {
        return show(seed).map(|()| ExitCode::SUCCESS);
    }
    let mut breaches: Breaches = Breaches::default();
    score("Open seeds", 0..runs, verbose.as_deref(), &mut breaches)?;
    if verbose.is_none() {
        score(
            "Held-out seeds",
            FIRST_HELD_OUT_SEED..FIRST_HELD_OUT_SEED + runs,
            None,
            &mut breaches,
        )?;
        score_brief(0..runs / 10, &mut breaches)?;
    }
    Ok(breaches.status(check))
}
