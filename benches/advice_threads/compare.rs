//! The cases, and the comparison of one.

use std::time::Duration;

use anyhow::{Context, Result};
use fastrand::Rng;
use mark_stats::{CycleRecord, Recorder};

use crate::crew::{Crew, Rest};
use crate::jobs::{self, Job, Memory, Round};

const POOL: usize = 8;
const CYCLES: u32 = 300;
const FIXED: [usize; 6] = [1, 2, 3, 4, 6, 8];

/// Each has enough objects for a pause of a few milliseconds.
const CASES: [(&str, Job, usize); 4] = [
    ("tree", jobs::tree, 2_000_000),
    ("chain", jobs::list_spinning, 1_000_000),
    ("contended counter", jobs::one_counter, 400_000),
    ("mutex", jobs::one_brief_lock, 200_000),
];

/// Prints one case.
fn compare(name: &str, job: Job, objects: usize) -> Result<()> {
    let recorder: Recorder = Recorder::new(POOL)?;
    let advised: Crew = Crew::start(recorder.clone(), job, Rest::Sleep, None);
    let fixed: Crew = Crew::start(Recorder::new(POOL)?, job, Rest::Sleep, None);
    let pause = |crew: &Crew, workers: usize| {
        let record: CycleRecord =
            crew.collect(Round::new(workers, objects, Duration::ZERO, Memory::None)?);
        record.pause_time().context("the clock ran backward")
    };

    let (mut totals, mut advised_total): ([Duration; 6], Duration) =
        ([Duration::ZERO; FIXED.len()], Duration::ZERO);
    let mut cycles_with: [i32; 8] = [0; POOL];
    // The cycle before leaves the scheduler and the caches in its own state, so the order varies.
    let mut order: Vec<_> = (0..=FIXED.len()).collect();
    let mut random: Rng = fastrand::Rng::with_seed(1);
    for _ in 0..CYCLES {
        random.shuffle(&mut order);
        for &policy in &order {
            if let Some(&workers) = FIXED.get(policy) {
                totals[policy] += pause(&fixed, workers)?;
            } else {
                let workers: usize = recorder.advised_workers();
                cycles_with[workers - 1] += 1;
                advised_total += pause(&advised, workers)?;
            }
        }
    }

    let (best_total, best): (Duration, usize) =
        totals.into_iter().zip(FIXED).min().context("no fixed count")?;
    let ratio: f64 = advised_total.div_duration_f64(best_total);
    println!("{name}: {ratio:.3}× the pause of {best} fixed, which is {:.2?}", best_total / CYCLES,);
    println!("     mean pauses with {FIXED:?}: {:.2?}", totals.map(|total| total / CYCLES));
    println!("     cycles advised 1 to {POOL}: {cycles_with:?}");
    Ok(())
}

pub fn run() -> Result<()> {
    let filter: String =
        std::env::args().skip(1).find(|it: &String| !it.starts_with('-')).unwrap_or_default();
    for (name, job, objects) in CASES
        .into_iter()
        .filter(|case: &(&str, fn(&Recorder, usize, &Round), usize)| case.0.contains(&filter))
    {
        compare(name, job, objects)?;
    }
    Ok(())
}
