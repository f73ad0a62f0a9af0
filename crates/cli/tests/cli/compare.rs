use crate::collector::{Collector, MS, Plan, header};
use crate::{Folder, Outcome};

/// How each of 5 processes differs from their mean.
const NOISE: [f64; 5] = [1.0, 1.01, 0.99, 1.02, 0.98];

/// Writes `count` runs of three cycles, and gives their names.
fn side(folder: &Folder, name: &str, count: usize, plan: &Plan) -> String {
    let names = NOISE[..count].iter().enumerate().map(|(index, noise)| {
        let collector = Collector::new(2);
        let scans = plan.scans.iter().map(|&scan| (scan as f64 * noise) as u64).collect();
        let plan = Plan { scans, ..plan.clone() };
        let cycles = [0, 100, 200].map(|at| collector.line(&Plan { at: at * MS, ..plan.clone() }));
        folder.write(&format!("{name}{index}"), cycles.concat());
        format!("{name}{index}")
    });
    names.collect::<Vec<_>>().join(" ")
}

fn usual() -> Plan {
    Plan::pause(0, 10 * MS)
}

fn compare(runs: usize, new: &Plan, flags: &str) -> Outcome {
    let folder = Folder::new();
    let (old, new) = (side(&folder, "a", runs, &usual()), side(&folder, "b", runs, new));
    folder.run(&format!("compare --old {old} --new {new} {flags}"))
}

#[test]
fn the_status_is_1_only_for_a_slowdown_shown_to_be_above_the_limit() {
    for (micros, flags, code, verdict, gate) in [
        (12_000, "--fail-above 5", 1, "Slower: pause time per cycle is 1.200×", "Fails"),
        (12_000, "--fail-above 30%", 0, "Slower", "above 30% is ruled out"),
        (12_000, "--fail-above 19", 0, "Slower", "above 19% is not shown"),
        (12_000, "", 0, "Slower", ""),
        (10_000, "--fail-above 0", 0, "No difference shown", "Passes"),
        (8_000, "--fail-above 0", 0, "Faster: pause time per cycle is 0.800×", "Passes"),
    ] {
        let outcome = compare(5, &Plan::pause(0, micros * 1000), flags);
        assert_eq!(outcome.says(verdict).says(gate).code, Some(code));
    }
}

#[test]
fn too_few_runs_give_the_ratio_and_each_runs_spread_but_no_verdict() {
    let outcome = compare(1, &Plan::pause(0, 20 * MS), "--fail-above 5");
    outcome.says("No verdict: pause time per cycle is 2.000×").says("(3 more old, 3 more new)");
    assert_eq!(outcome.says("new: b0 3 20.0 ms 20.0 ms 20.0 ms").code, Some(2));
    assert_eq!([3, 4].map(|runs| compare(runs, &usual(), "").code), [Some(2), Some(0)]);
}

#[test]
fn twice_the_work_in_twice_the_time_is_no_slowdown() {
    let outcome = compare(5, &Plan { bytes: 2 << 20, ..Plan::pause(0, 20 * MS) }, "--fail-above 5");
    outcome.says("No difference shown: pause time per MiB scanned is 1.000×");
    assert_eq!(outcome.says("pause time in all 30.0 ms 60.0 ms +100.0%").code, Some(0));
}

#[test]
fn the_change_is_split_among_phases_and_shares() {
    compare(5, &Plan { scans: vec![13 * MS, 7 * MS], sweep: MS, ..usual() }, "")
        .says("pause/mark 10.0 ms 13.0 ms +3.00 ms +30.0% pause/sweep 0 ns 1.00 ms +1.00 ms +10.0%")
        .says("verdict changed from \"Workers kept busy\" to \"Workers ran out of work\"")
        .says("total 10.0 ms 14.0 ms +4.00 ms +40.0%")
        .says("out of work 0 ns 6.00 ms +6.00 ms +30.0%")
        .says("total 20.0 ms 26.0 ms +6.00 ms +30.0%");
}

#[test]
fn a_busy_machine_and_another_mix_of_kinds_are_pointed_out() {
    compare(4, &Plan { off_cpu: 0.5, is_old: true, ..usual() }, "")
        .says("no CPU for 0% of their time in the old runs and 50.0% in the new")
        .says("The mix of kinds differs");
}

#[test]
fn a_process_is_one_sample_however_many_files_or_copies_it_has() {
    let (folder, collector) = (Folder::new(), Collector::new(2));
    for index in 0..4 {
        let cycle = collector.line(&Plan::pause(index * 10 * MS, MS));
        folder.write(&format!("a.{index}"), header("demo", 7) + &cycle);
    }
    let new = side(&folder, "b", 4, &usual());
    folder
        .run(&format!("compare --old a.0 a.1 a.2 a.3 --new {new}"))
        .says("(3 more old, 0 more new)");
    folder.write("copy", folder.read("b1"));
    let outcome = folder.run(&format!("compare --old a.0 --new {new} copy"));
    assert_eq!(outcome.refusal(), "copy: this is the same run as b1");
}

#[test]
fn a_run_with_no_cycles_cannot_be_judged() {
    let outcome = Folder::with(header("demo", 7)).run("compare --old run --new run");
    assert_eq!(outcome.refusal(), "run: there are no timed cycles to compare");
}
