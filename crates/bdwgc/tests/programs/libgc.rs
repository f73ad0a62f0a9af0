//! Each way in which a C program can use libgc.

use std::fs;
use std::sync::LazyLock;

use crate::run::{Line, Run, compile, cycles};

static SCENES: LazyLock<String> = LazyLock::new(|| {
    let early = compile("early", &["-shared", "-fPIC", "-lgc"]);
    compile("scenes", &[&early, "-lgc", "-lm", "-pthread", "-rdynamic"])
});
static LATE: LazyLock<String> = LazyLock::new(|| compile("late", &[]));

fn workers(cycles: &[Line]) -> Vec<u64> {
    cycles.iter().map(|cycle| cycle.number("workers")).collect()
}

#[test]
#[ignore = "needs libgc-dev"]
fn the_program_keeps_a_callback_set_before_or_after_whether_or_not_it_is_recorded() {
    assert_eq!(Run::of(&[&SCENES, "callbacks"]).all_cycles().len(), 6);
    let off = Run::of(&["MARK_STATS=", &SCENES, "callbacks"]);
    assert_eq!((off.status, &*off.stdout, &*off.stderr), (Some(0), "count=6\n", ""));
}

#[test]
#[ignore = "needs libgc-dev"]
fn threads_that_come_and_go_collect_without_allocating_and_are_all_measured() {
    let cycles = Run::of(&[&SCENES, "threads"]).all_cycles();
    assert_eq!(workers(&cycles), [vec![1; 2], vec![2; 900]].concat());
    assert!(cycles.iter().all(|cycle| cycle.get("gc_cpu_ns").is_some()));
}

#[test]
#[ignore = "needs libgc-dev"]
fn a_threads_first_collection_does_not_wait_for_the_loader() {
    let plugin = compile("plugin", &["-shared", "-fPIC"]);
    Run::of(&[&SCENES, "loading", &plugin]).all_cycles();
}

#[test]
#[ignore = "needs libgc-dev"]
fn collections_that_are_given_up_count_as_abandoned() {
    let cycles = Run::of(&[&SCENES, "giving up"]).all_cycles();
    assert!(cycles.last().unwrap().number("cycles_abandoned") >= 2);
}

#[test]
#[ignore = "needs libgc-dev"]
fn incremental_collections_are_counted_as_libgc_counts_them() {
    let cycles = Run::of(&[&SCENES, "incremental"]).all_cycles();
    let of_kind = |kind| cycles.iter().filter(move |cycle| cycle.get("kind") == Some(kind));
    assert!(of_kind("full").count() >= 6);
    assert!(of_kind("incremental").any(|cycle| cycle.number("pauses") > 1));
    assert_eq!(cycles.last().unwrap().get("cycles_abandoned"), None);
}

#[test]
#[ignore = "needs libgc-dev"]
fn a_forked_child_that_collects_has_its_own_file_and_finds_its_own_markers() {
    for outputs in ["MARK_STATS=log=gc-%p.log", "MARK_STATS=log=gc.log"] {
        let run = Run::of(&[outputs, &SCENES, "fork"]);
        assert_eq!(run.own_figures().number("count"), 4);
        let files = fs::read_dir(&run.folder).unwrap();
        let logs = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
        let mut found: Vec<_> = logs.map(|log| workers(&cycles(&log))).collect();
        found.sort();
        assert_eq!(found, [vec![1, 1, 2, 2], vec![1, 2]], "{outputs}");
    }
}

#[test]
#[ignore = "needs libgc-dev"]
fn no_way_of_ending_loses_a_collection_or_changes_the_status() {
    for (scene, status) in [("exit", 4), ("_exit", 3), ("exec", 1)] {
        let run = Run::of(&[&SCENES, scene]);
        let found = (run.status, &*run.stdout, cycles(&run.stderr).len());
        assert_eq!(found, (Some(status), "count=2\n", 2), "{scene}");
    }
}

#[test]
#[ignore = "needs libgc-dev"]
fn libgc_is_recorded_when_it_is_loaded_later() {
    assert_eq!(Run::of(&[&LATE]).all_cycles().len(), 4);
}

#[test]
#[ignore = "needs libgc-dev"]
fn collections_after_the_callback_was_taken_away_are_reported_missing() {
    let run = Run::of(&[&LATE, "take"]);
    assert!(run.stderr.contains("the last 3 collections are missing"), "{run:?}");
}

#[test]
#[ignore = "needs libgc-dev"]
fn cycles_have_their_causes_the_bytes_allocated_and_now_and_then_the_bytes_live() {
    const MIB: f64 = (1 << 20) as f64;
    let variables = ["GC_MAXIMUM_HEAP_SIZE=1G", "GC_FREE_SPACE_DIVISOR=4"];
    let cycles = Run::of(&[&variables[..], &[&SCENES, "heap"]].concat()).all_cycles();
    let causes: Vec<_> = cycles.iter().map(|cycle| cycle.get("cause").unwrap()).collect();
    let between = vec!["allocation"; cycles.len() - 3];
    assert_eq!(causes, [&["start-up", "requested"], &between[..], &["requested"]].concat());

    let allocated: u64 = cycles.iter().map(|cycle| cycle.number("allocated_bytes")).sum();
    assert!((647.0..650.0).contains(&(allocated as f64 / MIB)), "{allocated}");
    // Which later cycles are counted depends on how long each takes.
    let counted: Vec<_> = cycles.iter().filter(|cycle| cycle.get("live_bytes").is_some()).collect();
    assert!((1..cycles.len() / 4).contains(&counted.len()), "{}", counted.len());
    let live = counted[0].number("live_bytes");
    assert!((7.99..8.1).contains(&(live as f64 / MIB)), "{live}");
    let last = cycles.last().unwrap();
    assert_eq!(
        ["heap_limit_bytes", "free_space_divisor"].map(|key| last.number(key)),
        [1 << 30, 4]
    );
}

#[test]
#[ignore = "needs libgc-dev"]
fn a_full_table_of_finalizers_or_weak_links_is_named_as_the_cause() {
    let run = Run::of(&[&SCENES, "tables"]);
    let cycles = run.all_cycles();
    let mut causes: Vec<_> = cycles.iter().map(|cycle| cycle.get("cause").unwrap()).collect();
    causes.dedup();
    assert_eq!(causes, ["start-up", "requested", "finalizers", "weak-links", "requested"]);
    // A stale pointer may keep a few objects alive.
    assert!((49_900..=50_000).contains(&run.own_figures().number("finalized")), "{run:?}");
}

#[test]
#[ignore = "needs libgc-dev"]
fn a_full_mark_in_incremental_mode_is_labelled_full_and_the_program_still_hears_of_it() {
    let run = Run::of(&[&SCENES, "generational"]);
    let cycles = run.all_cycles();
    let full = cycles.iter().filter(|cycle| cycle.get("kind") == Some("full")).count();
    assert_eq!(full as u64, run.own_figures().number("full"));
    assert!((5..cycles.len()).contains(&full), "{full}");
}

#[test]
#[ignore = "needs libgc-dev"]
fn markers_that_cannot_be_found_leave_workers_and_cpu_time_unmeasured() {
    let run = Run::of(&[&SCENES, "no names"]);
    assert!(run.stderr.contains("1 of libgc's 1 marker threads can't be found"), "{run:?}");
    let last = run.all_cycles().pop().unwrap();
    assert_eq!((last.get("workers"), last.get("gc_cpu_ns")), (Some("0"), None), "{last:?}");
}

#[test]
#[ignore = "needs libgc-dev"]
fn the_item_markers_starts_them_in_a_program_with_one_thread() {
    let last = |items| *workers(&Run::of(&[items, &SCENES, "plain"]).all_cycles()).last().unwrap();
    assert_eq!(["MARK_STATS=log=stderr", "MARK_STATS=log=stderr,markers"].map(last), [1, 2]);
    assert_eq!(Run::of(&["MARK_STATS=markers", &SCENES, "fork"]).status, Some(0));
}

#[test]
#[ignore = "needs libgc-dev"]
fn a_program_that_traps_floating_point_exceptions_gets_none_and_keeps_its_flags() {
    Run::of(&[&SCENES, "traps"]).all_cycles();
}

#[test]
#[ignore = "needs libgc-dev"]
fn under_a_stop_function_or_a_time_limit_one_worker_takes_part_and_is_not_out_of_work() {
    let cycles = Run::of(&[&SCENES, "stop function"]).all_cycles();
    assert_eq!(workers(&cycles[cycles.len() - 2..]), [1, 2]);
    assert_ne!(cycles[cycles.len() - 2].get("limit"), Some("out_of_work"));

    let timed = ["MARK_STATS=log=stderr,run=run,markers", "GC_PAUSE_TIME_TARGET=10000"];
    let run = Run::of(&[&timed[..], &[&SCENES, "generational"]].concat());
    assert_eq!(workers(&run.all_cycles()).last(), Some(&1), "{run:?}");
    let stored = fs::read_to_string(run.folder.path().join("run")).unwrap();
    assert!(stored.contains("under a time limit"));
}
