//! The table of ratios and their targets.

use std::time::Duration;

use crate::marking::Way;
use crate::merge::{CONTENDERS, RECORDS, Records};
use crate::rounds::{Median, Rounds};
use crate::{Prepared, THREADS, Workload};

#[derive(Clone, Copy)]
enum Target {
    AtMost(f64),
    AtLeast(f64),
}

impl Target {
    /// `noise` is how far the control is from 1. It widens the ratio's own interval.
    fn judge(self, ratio: &Median, noise: f64) -> String {
        let [low, high] = [ratio.interval[0] / (1.0 + noise), ratio.interval[1] * (1.0 + noise)];
        let (sign, bound, is_met, is_missed) = match self {
            Self::AtMost(bound) => ('≤', bound, high <= bound, low > bound),
            Self::AtLeast(bound) => ('≥', bound, low >= bound, high < bound),
        };
        let verdict = match (is_met, is_missed) {
            (true, _) => "met",
            (_, true) => "MISSED",
            _ => "hidden by noise",
        };
        format!("{sign} {bound:<5} {verdict}")
    }
}

/// Each way, what it is compared with, and the target if it has one.
fn comparisons(workload: &Workload, threads: usize) -> Vec<(Way, Way, Option<Target>)> {
    let against_none = |way| match way {
        Way::Worker => Some(Target::AtMost(if threads == 1 { 1.02 } else { 1.04 })),
        Way::Spans => Some(Target::AtMost(1.05)),
        Way::Slot => Some(Target::AtMost(1.07)),
        _ => None,
    };
    let on_the_tree = |target| workload.is_cache_resident.then_some(target);
    let others = Way::ALL.into_iter().filter(|&way| way != Way::None);
    others
        .map(|way| (way, Way::None, against_none(way)))
        .chain([
            (Way::Worker, Way::Locals, None),
            (Way::Worker, Way::OmrPointer, on_the_tree(Target::AtMost(0.95))),
            (Way::Metrics, Way::Worker, on_the_tree(Target::AtLeast(10.0))),
            (Way::PrometheusClient, Way::Worker, on_the_tree(Target::AtLeast(10.0))),
        ])
        .collect()
}

pub fn print(workloads: &[Workload]) {
    println!("Medians of ratios of times within a round, with their 95% intervals.");
    for workload in workloads {
        THREADS.into_iter().for_each(|threads| print_marking(workload, threads));
    }
    print_merging();
}

fn print_marking(workload: &Workload, threads: usize) {
    let Prepared { objects, run } = (workload.prepare)(workload, threads);
    let rounds = Rounds::run(Way::ALL.len(), workload.budget, |way| run(Way::ALL[way]));
    let ratio = |way: Way, baseline: Way| rounds.ratio(way as usize, baseline as usize);

    let Median { value: control, quartiles: [low, high], .. } = ratio(Way::Control, Way::None);
    let nanos = rounds.seconds(Way::None as usize) * 1e9 / objects as f64;
    println!("\n{}, threads: {threads}, rounds: {}", workload.name, rounds.count());
    println!("  none: {nanos:.2} ns an object; middle half of the control: {low:.3} to {high:.3}");
    for (way, baseline, target) in comparisons(workload, threads) {
        let label = format!("{} / {}", way.name(), baseline.name());
        print_row(&label, &ratio(way, baseline), target, (control - 1.0).abs());
    }
}

fn print_merging() {
    const REPEATS: u64 = 4096;
    let records = Records::new();
    let rounds = Rounds::run(CONTENDERS.len(), Duration::from_secs(3), |contender| {
        CONTENDERS[contender].1(&records, REPEATS)
    });

    let ours = CONTENDERS[0].0;
    println!("\nmerging {RECORDS} records, rounds: {}", rounds.count());
    println!("  {ours}: {:.0} ns", rounds.seconds(0) * 1e9 / REPEATS as f64);
    for (peer, (name, _)) in CONTENDERS.iter().enumerate().skip(1) {
        let ratio = rounds.ratio(0, peer);
        print_row(&format!("{ours} / {name}"), &ratio, Some(Target::AtMost(0.7)), 0.0);
    }
}

fn print_row(label: &str, ratio: &Median, target: Option<Target>, noise: f64) {
    let Median { value, interval: [low, high], .. } = ratio;
    let verdict = target.map(|target| target.judge(ratio, noise)).unwrap_or_default();
    let row = format!("  {label:<28}{value:>7.3}  ({low:>6.3} to {high:>6.3})  {verdict}");
    println!("{}", row.trim_end());
}
