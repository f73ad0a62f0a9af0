//! One table of ratios.

use std::time::Duration;

use crate::marking::placement::PLACEMENTS;
use crate::marking::{Job, Way, WorkList};
use crate::rounds::{Median, Rounds};

pub fn compare(name: &str, job: &Job<'_, impl WorkList>, budget: Duration) {
    let runs: [_; PLACEMENTS] = [Way::run::<0>, Way::run::<1>, Way::run::<2>, Way::run::<3>];
    let copies: Rounds = Rounds::run(Way::ALL.len() * PLACEMENTS, budget, |copy: usize| {
        runs[copy % PLACEMENTS](Way::ALL[copy / PLACEMENTS], job)
    });
    let ways: Rounds = copies.grouped(PLACEMENTS);
    let (objects, locals): (u64, f64) =
        (job.expected().scanned, ways.seconds(Way::Locals as usize));
    let nanos: f64 = locals * 1e9 / objects as f64;
    println!("\n{name}: {nanos:.2} ns an object with locals; {} rounds", ways.count());

    for way in Way::ALL {
        let ratio: Median = ways.ratio(way as usize, Way::Locals as usize);
        let mut placed: [_; PLACEMENTS] = std::array::from_fn(|place: usize| {
            copies.seconds(way as usize * PLACEMENTS + place) / locals
        });
        placed.sort_by(f64::total_cmp);
        let [fastest, .., slowest] = placed;
        println!("  {:<25}{ratio}  [{fastest:.2}, {slowest:.2}]", way.name());
    }
}
