//! One table of ratios, with the bounds that the crate is held to.

use std::time::Duration;

use crate::marking::placement::PLACEMENTS;
use crate::marking::{Job, Way, WorkList};
use crate::rounds::Rounds;

/// The most that `way` may take against three locals, with that many objects in a burst.
fn bound(way: Way, burst: u64) -> Option<f64> {
    match way {
        Way::Worker if burst >= 256 => Some(1.01),
        Way::Off if burst >= 16 => Some(1.02),
        Way::Slot => Some(1.03),
        _ => None,
    }
}

pub fn compare(name: &str, job: &Job<'_, impl WorkList>, budget: Duration) {
    let copies = Rounds::run(Way::ALL.len() * PLACEMENTS, budget, |copy| {
        Way::ALL[copy / PLACEMENTS].run(job, copy % PLACEMENTS)
    });
    let ways = copies.grouped(PLACEMENTS);
    let (objects, locals) = (job.expected().scanned, ways.seconds(Way::Locals as usize));
    let nanos = locals * 1e9 / objects as f64;
    println!("\n{name}: {nanos:.2} ns an object with locals; {} rounds", ways.count());

    for way in Way::ALL {
        let ratio = ways.ratio(way as usize, Way::Locals as usize);
        let mut placed: [_; PLACEMENTS] =
            std::array::from_fn(|place| copies.seconds(way as usize * PLACEMENTS + place) / locals);
        placed.sort_by(f64::total_cmp);
        let [fastest, .., slowest] = placed;
        let bound = bound(way, objects / job.bursts() as u64);
        let verdict = bound.map(|bound| format!("  {}", ratio.against(bound))).unwrap_or_default();
        println!("  {:<25}{ratio}  [{fastest:.2}, {slowest:.2}]{verdict}", way.name());
    }
}
