//! The `parallel_mark` example, run as a user runs it.

mod support;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use support::{GATE, marker, number, value};
use tempfile::tempdir;

/// The root holds object 1, which holds object 2 weakly. Object 3 is garbage.
const SNAPSHOT: &str = r#"{"snapshot": {"meta": {"node_fields": ["self_size", "edge_count"],
    "edge_fields": ["type", "to_node"], "edge_types": [["property", "weak"], "node"]}},
    "nodes": [1,1, 20,1, 300,0, 4000,1], "edges": [0,2, 1,4, 0,0]}"#;

fn with(arguments: &str) -> Command {
    let mut command = marker();
    command.args(arguments.split_whitespace());
    command
}

fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    String::from_utf8(output.stdout).unwrap()
}

fn cycle_lines(output: &str) -> Vec<&str> {
    output.lines().filter(|line| line.starts_with("gc=")).collect()
}

#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)) && output.stdout.is_empty(), "{message}");
    assert!(message.lines().count() == 1 && message.contains(cause), "{message}");
}

/// Starts a marker that would run for ever, and waits for its first cycle.
fn endless(command: &mut Command) -> (Child, BufReader<ChildStdout>) {
    command.args(["--objects", "2000", "--format", "line", "--cycles", &u64::MAX.to_string()]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap());
    assert!(lines.fill_buf().unwrap().starts_with(b"gc=1 "));
    (child, lines)
}

fn jfr_cycles(path: &Path) -> usize {
    let mut file = jfrs::reader::JfrReader::new(fs::File::open(path).unwrap());
    let in_chunks = file.chunks().map(Result::unwrap).map(|(mut reader, chunk)| {
        reader
            .events(&chunk)
            .filter(|event| event.as_ref().unwrap().class.name() == "jdk.GCCPUTime")
            .count()
    });
    in_chunks.sum()
}

#[test]
fn lines_give_each_cycle_and_then_each_phase() {
    let output = stdout(&mut with("--objects 5000 --workers 3 --cycles 4 --format line"));
    let cycles = cycle_lines(&output);
    assert!(cycles.iter().map(|line| number(line, "gc")).eq(1..=4));
    for line in &cycles {
        assert_eq!(
            ["workers", "objects_marked", "objects_scanned"].map(|key| number(line, key)),
            [3, 5000, 5000]
        );
        assert_eq!(value(line, "sync_stall_ns").is_some(), GATE);
    }

    let phases: Vec<_> = output
        .lines()
        .skip(4)
        .map(|line| (value(line, "phase").unwrap(), number(line, "count")))
        .collect();
    assert_eq!(
        phases,
        ["cycle", "pauses", "mark", "mark/clear_marks", "mark/roots", "mark/trace"]
            .map(|name| (name, 4))
    );
    let wall: u64 = cycles.iter().map(|line| number(line, "wall_ns")).sum();
    // The sum is of ticks, so it keeps the fraction of a nanosecond that each line drops.
    assert!((wall..wall + 4).contains(&number(output.lines().nth(4).unwrap(), "sum_ns")));
}

#[test]
fn a_concurrent_mark_finds_what_a_stopped_one_does_and_reports_its_cards_and_pauses() {
    let run =
        |flag| stdout(&mut with(&format!("--objects 30000 --workers 2 --format line {flag}")));
    let bytes = number(cycle_lines(&run(""))[0], "bytes_scanned");
    for line in cycle_lines(&run("--concurrent")) {
        assert_eq!(
            ["objects_marked", "bytes_scanned", "pauses"].map(|key| number(line, key)),
            [30_000, bytes, 2]
        );
        assert!(
            number(line, "objects_card_clean") > 0 && value(line, "cpu.gc_conc_mark_ns").is_some(),
            "{line}"
        );
    }
    let table = stdout(&mut with("--objects 30000 --concurrent --cycles 1"));
    for expected in [
        "\ninitial_pause ",
        "\nfinal_pause ",
        "card cleaning",
        "gc_conc_mark",
        "\nlimit: ",
        "1 cycle finished",
    ] {
        assert!(table.contains(expected), "{expected} in {table}");
    }
    assert!(table.lines().all(|line| line.chars().count() <= 100), "{table}");
}

#[test]
fn a_wide_array_is_one_object_in_several_chunks() {
    let output = stdout(&mut with("--shape array --objects 10000 --cycles 1 --format line"));
    let line = cycle_lines(&output)[0];
    assert_eq!(
        (number(line, "objects_scanned"), value(line, "split_arrays_processed")),
        (10_000, GATE.then_some("2"))
    );
}

#[test]
fn a_snapshot_is_marked_over_its_strong_edges() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("small.heapsnapshot");
    fs::write(&path, SNAPSHOT).unwrap();
    let output = stdout(with("--format line --cycles 1").arg(&path));
    assert_eq!(
        ["objects_marked", "bytes_scanned", "heap_before_bytes", "heap_after_bytes"]
            .map(|key| number(cycle_lines(&output)[0], key)),
        [2, 21, 4321, 21]
    );
}

#[test]
fn a_mistake_gets_one_line_that_names_it() {
    for (arguments, cause) in [
        ("--workers 0", "--workers"),
        ("--workers 1025", "1..=1024"),
        ("--workers -1", "--workers"),
        ("--objects 0", "--objects"),
        ("--objects 100000001", "1..=100000000"),
        ("--cycles 0", "--cycles"),
        ("--shape ring", "mixed, tree, chain, array"),
        ("a.heapsnapshot --shape tree", "cannot be used with"),
        ("missing.heapsnapshot", "missing.heapsnapshot"),
        ("--jfr missing/out.jfr", "can't write \"missing/out.jfr\""),
        (
            "--trace missing/out.json",
            if cfg!(feature = "trace") { "can't write" } else { "the feature `trace`" },
        ),
        (
            "--hsperf missing.heapsnapshot",
            if cfg!(feature = "hsperf") { "missing" } else { "the feature `hsperf`" },
        ),
    ] {
        assert_refused(&mut with(arguments), cause);
    }
}

#[test]
fn a_refused_run_harms_no_file() {
    let folder = tempdir().unwrap();
    let [heap, cut, earlier, new] =
        ["a.heapsnapshot", "cut.heapsnapshot", "earlier.jfr", "new.jfr"]
            .map(|name| folder.path().join(name));
    fs::write(&heap, SNAPSHOT).unwrap();
    fs::write(&cut, &SNAPSHOT[..150]).unwrap();
    fs::write(&earlier, "kept").unwrap();

    assert_refused(marker().arg(&heap).arg("--jfr").arg(&heap), "named twice");
    assert_refused(marker().arg(&cut).arg("--jfr").arg(&earlier), "cut.heapsnapshot");
    assert_refused(marker().arg(&cut).arg("--jfr").arg(&new), "cut.heapsnapshot");
    assert_eq!(
        [&heap, &earlier, &new].map(|path| fs::read_to_string(path).ok()),
        [Some(SNAPSHOT.into()), Some("kept".into()), None]
    );
}

#[test]
fn every_one_of_many_quick_cycles_is_exported() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("out.jfr");
    stdout(with("--objects 10 --cycles 300 --format line --jfr").arg(&path));
    assert_eq!(jfr_cycles(&path), 300);
}

#[test]
fn a_flags_file_may_have_any_name() {
    let folder = tempdir().unwrap();
    for name in ["stderr", "a,b=%p 100%.jfr"] {
        stdout(with("--objects 10 --jfr").arg(name).current_dir(&folder));
        assert_eq!(jfr_cycles(&folder.path().join(name)), 3);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_fails_a_flag_but_not_the_variable() {
    assert_refused(&mut with("--objects 10 --jfr /dev/full"), "can't write \"/dev/full\"");

    let output = with("--objects 10 --format line").env("MARK_STATS", "jfr=/dev/full").output();
    let Output { status, stdout, stderr } = output.unwrap();
    assert!(status.success() && str::from_utf8(&stderr).unwrap().lines().count() == 1);
    assert_eq!(cycle_lines(str::from_utf8(&stdout).unwrap()).len(), 3);
}

#[test]
fn the_variable_adds_to_the_flags_and_logs_the_lines_that_are_printed() {
    let folder = tempdir().unwrap();
    for flags in ["", "--jfr gc.jfr"] {
        let mut command = with(&format!("--objects 100 --cycles 100 --format line {flags}"));
        let output = stdout(command.env("MARK_STATS", "log=gc.log").current_dir(&folder));
        let log = fs::read_to_string(folder.path().join("gc.log")).unwrap();
        assert_eq!(Vec::from_iter(log.lines()), cycle_lines(&output));
    }
    assert_eq!(jfr_cycles(&folder.path().join("gc.jfr")), 100);
}

#[test]
fn a_program_that_inherits_the_variable_leaves_a_running_ones_file_alone() {
    let folder = tempdir().unwrap();
    let (first, lines) = endless(marker().env("MARK_STATS", "log=gc.log").current_dir(&folder));
    let mut second = with("--objects 10");
    second.env("MARK_STATS", "log=gc.log").current_dir(&folder).stdout(Stdio::null());
    let second = second.stderr(Stdio::piped()).spawn().unwrap();
    let own = format!("gc-{}.log", second.id());
    assert!(String::from_utf8(second.wait_with_output().unwrap().stderr).unwrap().contains(&own));
    drop(lines);
    assert!(first.wait_with_output().unwrap().status.success());

    for (name, objects) in [("gc.log", 2000), (&own, 10)] {
        let log = fs::read_to_string(folder.path().join(name)).unwrap();
        assert!(log.starts_with("gc=1 "));
        assert!(log.lines().all(|line| number(line, "objects_marked") == objects));
    }
}

#[test]
fn a_plain_run_fits_on_a_screen() {
    let output = stdout(&mut with("--objects 5000 --workers 2"));
    let lines: Vec<_> = output.lines().collect();
    assert!((1..=3).all(|cycle| lines[cycle].starts_with(&format!("gc {cycle}: paused "))));
    assert_eq!(output.matches("\nlimit: ").count(), 1);
    // About 40, as the verdict takes more lines or fewer.
    assert!(lines.len() <= 48, "{output}");
}

#[test]
fn scaling_takes_the_counts_in_turn() {
    let output = stdout(&mut with("--objects 5000 --workers 5 --scaling --format line"));
    let counts: Vec<_> = cycle_lines(&output).iter().map(|line| number(line, "workers")).collect();
    assert_eq!(counts, [1, 2, 4, 5].repeat(5));
    let table = stdout(&mut with("--objects 5000 --workers 2 --scaling"));
    assert!(table.contains("speedup"), "{table}");
}

#[test]
fn auto_tries_fewer_workers_than_the_cores_and_never_more() {
    let output = stdout(&mut with("--objects 5000 --shape chain --workers auto --format line"));
    let counts: Vec<_> = cycle_lines(&output).iter().map(|line| number(line, "workers")).collect();
    let cores = std::thread::available_parallelism().unwrap().get() as u64;
    assert!(counts.len() == 30 && counts.iter().all(|&count| count <= cores), "{counts:?}");
    assert!(counts.iter().any(|&count| count < cores.max(2)), "{counts:?}");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (child, lines) = endless(&mut marker());
    drop(lines);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[cfg(all(target_os = "linux", feature = "trace", feature = "hsperf"))]
#[test]
fn ctrl_c_finishes_the_cycle_prints_the_summary_and_closes_every_file() {
    use rustix::process::{Pid, Signal, kill_process};

    let folder = tempdir().unwrap();
    let [jfr, trace] = ["out.jfr", "out.json"].map(|name| folder.path().join(name));
    let (mut child, lines) =
        endless(with("--concurrent --hsperf --jfr").arg(&jfr).arg("--trace").arg(&trace));
    let folders = fs::read_dir("/tmp")
        .unwrap()
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("hsperfdata_"));
    let counters = folders
        .map(|entry| entry.path().join(child.id().to_string()))
        .find(|path| path.exists())
        .unwrap();

    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = std::io::read_to_string(lines).unwrap();
    assert!(child.wait().unwrap().success());

    let cycles = cycle_lines(&output).len();
    assert!(output.contains(&format!("\nphase=cycle count={cycles} ")));
    assert_eq!(jfr_cycles(&jfr), cycles);
    let events: Vec<serde_json::Value> = serde_json::from_slice(&fs::read(trace).unwrap()).unwrap();
    assert_eq!(events.iter().filter(|event| event["name"] == "final_pause").count(), cycles);
    assert!(!counters.exists());
}
