//! Runs the binary, since MMTk allows a process only one plan.

use std::process::{Command, Output};

const OBJECTS: u64 = 96_000;
/// A quarter of the objects each have 32, 40, 48 and 56 bytes.
const BYTES: u64 = 24_000 * (32 + 40 + 48 + 56);

/// What happens inside MMTk, with no callback.
const UNSEEN: [&str; 6] = [
    "objects_marked",
    "scan_ns",
    "work_stall_ns",
    "sync_stall_ns",
    "objects_card_clean",
    "split_arrays_processed",
];

fn spawn(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_mark-stats-mmtk")).args(arguments).output().unwrap()
}

fn value<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split(' ').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
}

fn number(line: &str, key: &str) -> u64 {
    value(line, key).unwrap_or_else(|| panic!("no {key} in {line}")).parse().unwrap()
}

struct Run(String);

impl Run {
    /// Runs the binary, and asserts all that holds however its cycles come about.
    fn checked(arguments: &[&str]) -> Self {
        let output = spawn(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let run = Self(String::from_utf8(output.stdout).unwrap());
        run.assert_exact_counts();
        run.assert_nothing_unseen_is_reported();
        run.assert_nine_in_ten_have_an_inferred_limit();
        run.assert_cpu_time_survives_the_respawn();
        run
    }

    fn cycles(&self) -> Vec<&str> {
        self.0.lines().filter(|line| line.starts_with("gc=")).collect()
    }

    fn line(&self, key: &str, name: &str) -> &str {
        let line = self.0.lines().find(|line| value(line, key) == Some(name));
        line.unwrap_or_else(|| panic!("no {key}={name} in {}", self.0))
    }

    fn assert_exact_counts(&self) {
        assert_eq!(self.cycles().len(), 20, "{}", self.0);
        for (line, gc) in self.cycles().into_iter().zip(1..) {
            let found = ["gc", "objects_scanned", "bytes_scanned"].map(|key| number(line, key));
            assert_eq!(found, [gc, OBJECTS, BYTES], "{line}");
            assert_eq!(value(line, "clock_errors"), None, "{line}");
        }
        assert_eq!(number(self.line("phase", "cycle"), "abandoned"), 0);
    }

    fn assert_nothing_unseen_is_reported(&self) {
        for line in self.0.lines() {
            assert_eq!(UNSEEN.map(|key| value(line, key)), [None; UNSEEN.len()], "{line}");
        }
    }

    /// Which limit it is depends on the machine and its load.
    fn assert_nine_in_ten_have_an_inferred_limit(&self) {
        assert!(
            self.cycles().iter().all(|line| value(line, "inferred") == Some("1")),
            "{}",
            self.0
        );
        assert!(self.cycles_limited_by("unknown") <= 2, "{}", self.0);
    }

    fn cycles_limited_by(&self, limit: &str) -> usize {
        self.cycles().iter().filter(|line| value(line, "limit") == Some(limit)).count()
    }

    fn assert_cpu_time_survives_the_respawn(&self) {
        let cycles: Vec<_> = self.cycles().iter().map(|line| number(line, "gc_cpu_ns")).collect();
        assert!(cycles.iter().all(|&nanos| nanos > 0), "{cycles:?}");

        let [before, after, last] = ["before_respawn", "after_respawn", "at_exit"]
            .map(|moment| number(self.line("cpu", moment), "gc_cpu_ns"));
        let (old_threads, new_threads) = cycles.split_at(10);
        assert!(before >= old_threads.iter().sum(), "{}", self.0);
        assert!(after >= before, "{}", self.0);
        assert!(last >= after + new_threads.iter().sum::<u64>(), "{}", self.0);
    }
}

fn assert_forced_cycles_are_exact(plan: &str) {
    let run = Run::checked(&[plan]);
    for line in run.cycles() {
        assert_eq!((value(line, "cause"), number(line, "pauses")), (Some("forced"), 1), "{line}");
    }
    assert_eq!(number(run.line("phase", "concurrent"), "count"), 0);
}

#[test]
fn mark_sweep_scans_the_known_heap_in_every_cycle() {
    assert_forced_cycles_are_exact("MarkSweep");
}

#[test]
fn immix_scans_the_known_heap_in_every_cycle() {
    assert_forced_cycles_are_exact("Immix");
}

#[test]
fn semi_space_scans_the_known_heap_in_every_cycle() {
    assert_forced_cycles_are_exact("SemiSpace");
}

#[test]
fn gen_immix_scans_the_known_heap_in_every_cycle() {
    assert_forced_cycles_are_exact("GenImmix");
}

#[test]
fn sticky_immix_scans_the_known_heap_in_every_cycle() {
    assert_forced_cycles_are_exact("StickyImmix");
}

#[test]
fn concurrent_immix_scans_the_known_heap_in_every_cycle() {
    assert_forced_cycles_are_exact("ConcurrentImmix");
}

#[test]
fn two_pauses_and_the_marking_between_them_are_one_cycle() {
    let run = Run::checked(&["ConcurrentImmix", "--concurrent"]);
    for line in run.cycles() {
        let found = (value(line, "cause"), number(line, "pauses"));
        assert_eq!(found, (Some("allocation"), 2), "{line}");
        assert!(number(line, "pause_ns") < number(line, "wall_ns"), "{line}");
    }
    assert_eq!(number(run.line("phase", "pauses"), "count"), 40);

    let [pause, concurrent] = ["pause", "concurrent"].map(|phase| run.line("phase", phase));
    assert_eq!(number(concurrent, "count"), 20);
    let scanned = |line| value(line, "objects_scanned").map_or(0, |count| count.parse().unwrap());
    assert!(scanned(concurrent) > 0, "{concurrent}");
    assert_eq!(scanned(pause) + scanned(concurrent), 20 * OBJECTS);
}

#[test]
fn a_list_is_out_of_work_unless_its_worker_had_no_cpu() {
    let run = Run::checked(&["Immix", "--list"]);
    // Beside other programs, the one busy worker may be queued for so long that this is the larger
    // loss. The kernel's own figure says when that can be so.
    let is_right = |line: &&str| match value(line, "limit") {
        Some("off_cpu") => number(line, "queued_ns") > number(line, "wall_ns") / 3,
        limit => limit == Some("out_of_work"),
    };
    assert!(run.cycles().into_iter().filter(is_right).count() >= 18, "{}", run.0);
}

#[test]
fn wrong_arguments_are_answered_with_the_list_of_plans() {
    for arguments in [&[][..], &["NoGC"], &["Immix", "--concurrent"]] {
        let output = spawn(arguments);
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("MarkSweep, Immix"));
    }
}

#[test]
fn the_statistics_take_under_forty_lines_of_code() {
    let lines = include_str!("../src/stats.rs").lines().map(str::trim);
    let code = lines.filter(|line| !line.is_empty() && !line.starts_with("//")).count();
    assert!(code < 40, "{code} lines");
}
