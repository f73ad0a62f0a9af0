//! Guile and ECL, as the distribution ships them. Run these one at a time.

use std::fs;

use crate::run::{Line, Run, cycles, source};

/// The runtime's own figures, and the cycles that they cover.
fn measured(command: &[&str]) -> (Line, Vec<Line>) {
    let run = Run::of(command);
    let own = run.own_figures();
    let cycles = cycles(&run.stderr).split_off(own.number("before") as usize);
    assert_eq!(cycles.len() as u64, own.number("count"));
    (own, cycles)
}

fn assert_within_2_percent(cycles: &[Line], key: &str, own: u64) {
    let ratio = cycles.iter().map(|cycle| cycle.number(key)).sum::<u64>() as f64 / own as f64;
    println!("{key}: {ratio:.4} of the runtime's own figure");
    assert!((0.98..=1.02).contains(&ratio));
}

/// Twenty collections under Guile.
fn collections(prefix: &[&str], shape: &str) -> Vec<Line> {
    let script = source("examples/heap.scm");
    measured(&[prefix, &["guile", &script, shape, "30", "20"]].concat()).1
}

fn count(cycles: &[Line], limit: &str) -> usize {
    cycles.iter().filter(|cycle| cycle.get("limit") == Some(limit)).count()
}

#[test]
#[ignore = "needs Guile"]
fn guile_agrees_on_the_count_and_the_time_of_its_collections() {
    // Guile counts the whole process's CPU time, and so the exporting thread's too. In a debug
    // build, only a large heap makes that small beside a collection.
    let (own, cycles) = measured(&["guile", &source("examples/heap.scm"), "list", "400", "10"]);
    assert_within_2_percent(&cycles, "wall_ns", own.number("wall_ms") * 1_000_000);
    assert_within_2_percent(&cycles, "gc_cpu_ns", own.number("cpu_ns"));
    for cycle in &cycles {
        assert!(
            (400_000_000..=cycle.number("heap_capacity_bytes"))
                .contains(&cycle.number("heap_after_bytes"))
        );
        assert!(cycle.number("phase.pause/stop_world_ns") < cycle.number("pause_ns"));
        assert_eq!((cycle.number("workers"), cycle.get("objects_marked")), (2, None));
    }
}

#[test]
#[ignore = "needs ECL"]
fn ecl_agrees_on_the_count_and_the_time_of_its_collections() {
    let (own, cycles) =
        measured(&["ecl", "--norc", "--shell", &source("tests/programs/heap.lisp")]);
    assert_within_2_percent(&cycles, "wall_ns", own.number("wall_ms") * 1_000_000);
}

#[test]
#[ignore = "needs Guile"]
fn four_allocating_threads_get_through_10_000_collections_and_none_is_lost() {
    let run = Run::of(&["guile", &source("tests/programs/threads.scm")]);
    assert!(run.all_cycles().len() >= 10_000);
}

/// The shares of two markers' time in which they were queued for a CPU, and asleep.
fn queued_and_asleep(cycle: &Line) -> (f64, f64) {
    let share = |key| cycle.number(key) as f64 / (2 * cycle.number("phase.pause/mark_ns")) as f64;
    (share("queued_ns"), 1.0 - share("queued_ns") - share("worker_cpu_ns"))
}

/// Whether the system's own figures for the cycle bear out its verdict.
fn is_borne_out(cycle: &&Line) -> bool {
    let (queued, asleep) = queued_and_asleep(cycle);
    match cycle.get("limit") {
        Some("none") => queued + asleep < 0.25,
        // libgc shares a tree's last tenth badly, so even a tree's markers may sleep that much.
        Some("out_of_work") => asleep > 0.1,
        Some("off_cpu") => queued > 0.05 || cycle.get("reason") == Some("stolen"),
        _ => false,
    }
}

#[test]
#[ignore = "needs Guile"]
fn a_list_is_out_of_work_and_a_tree_is_not() {
    let (list, tree) = (collections(&[], "list"), collections(&[], "tree"));
    for cycles in [&list, &tree] {
        assert!(cycles.iter().filter(is_borne_out).count() >= 18, "{cycles:?}");
    }
    // On a busy machine, the list's one working marker may truly lack a CPU.
    assert!(count(&list, "out_of_work") + count(&list, "off_cpu") >= 18, "{list:?}");
    // How often a tree's markers do sleep is up to libgc and the machine.
    assert!(count(&tree, "none") + count(&tree, "off_cpu") > 10, "{tree:?}");
}

#[test]
#[ignore = "needs Guile"]
fn eight_markers_on_one_core_are_off_cpu() {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let core = allowed.trim().split([',', '-']).next().unwrap();
    let found = collections(&["GC_MARKERS=8", "taskset", "--cpu-list", core], "tree");
    assert!(count(&found, "off_cpu") >= 18, "{found:?}");
}
