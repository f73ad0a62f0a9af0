//! Plants each cause of a slow parallel mark on real threads, and checks that the record names it.
//!
//! It needs Linux, `taskset` and two otherwise idle cores, and exits non-zero on a miss.

#[path = "../tests/support/mod.rs"]
mod support;

use std::hint::black_box;
use std::process::{Command, ExitCode};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use mark_stats::Recorder;
use support::{number, value};

const CYCLES: usize = 20;
const SHORTEST_CYCLE: Duration = Duration::from_millis(50);
/// Enough for a cycle of the shortest length on a fast core.
const OBJECTS: &str = "30000000";

/// What a run of the marker printed.
struct Run {
    lines: Vec<String>,
}

impl Run {
    fn of(cores: &str, cycles: usize, arguments: &str) -> Self {
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", cores]).arg(support::marker().get_program());
        command.args(["--format", "line", "--cycles", &cycles.to_string(), "--objects", OBJECTS]);
        Self::from_output(command.args(arguments.split(' '))).0
    }

    /// Also gives the last line, for a command that adds its own.
    fn from_output(command: &mut Command) -> (Self, String) {
        let output = command.output().expect("the command starts");
        assert!(output.status.success(), "{output:?}");
        let text = String::from_utf8_lossy(&output.stdout);
        let lines =
            text.lines().filter(|line| line.starts_with("gc=")).map(str::to_owned).collect();
        (Self { lines }, text.lines().last().unwrap_or_default().to_owned())
    }

    fn values(&self, key: &str) -> impl Iterator<Item = f64> {
        self.lines.iter().map(move |line| number(line, key) as f64)
    }

    fn median_wall(&self) -> f64 {
        median(self.values("wall_ns"))
    }

    fn most_unattributed(&self) -> f64 {
        let share = |line: &String| {
            number(line, "unattributed_ns") as f64
                / (number(line, "wall_ns") * number(line, "workers")) as f64
        };
        self.lines.iter().map(share).fold(0.0, f64::max)
    }
}

fn spin(time: Duration) {
    let start = Instant::now();
    while black_box(start.elapsed()) < time {}
}

/// One worker does long serial work while the other waits at a sync point.
fn serial_step() -> Run {
    let (recorder, barrier) = (Recorder::new(2).unwrap(), Barrier::new(2));
    let work = |index| {
        let mut worker = recorder.join(index).unwrap();
        worker.scan(|_| spin(if index == 0 { SHORTEST_CYCLE } else { Duration::ZERO }));
        worker.sync(|| barrier.wait());
        worker.scan(|_| spin(SHORTEST_CYCLE / 5));
    };
    let cycle = |_| {
        let cycle = recorder.begin_cycle().unwrap();
        thread::scope(|scope| [0, 1].map(|index| scope.spawn(move || work(index))).map(drop));
        cycle.finish().unwrap().line().to_string()
    };
    Run { lines: (0..CYCLES).map(cycle).collect() }
}

/// The median over pairs of runs, since a shared machine's speed drifts from second to second.
fn speedup() -> f64 {
    let wall =
        |workers| Run::of("0,1", 3, &format!("--shape tree --workers {workers}")).median_wall();
    median((0..11).map(|_| wall(1) / wall(2)))
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The cycles' `gc_cpu_ns` over what the kernel charged a process that did little else.
fn gc_cpu_over_kernels() -> f64 {
    // The shell's `times` ends with the user and system time of its children, as `1m2.345s`.
    let script = r#""$0" --objects 500000 --workers 2 --cycles 1000 --format line && times"#;
    let (run, times) = Run::from_output(
        Command::new("bash")
            .args(["-c", script])
            .arg(support::marker().get_program())
            .env("LC_ALL", "C"),
    );
    let seconds = |time: &str| {
        time.trim_end_matches('s')
            .split('m')
            .fold(0.0, |sum, part| sum * 60.0 + part.parse::<f64>().unwrap())
    };
    run.values("gc_cpu_ns").sum::<f64>() / 1e9 / times.split(' ').map(seconds).sum::<f64>()
}

fn main() -> ExitCode {
    let cases = [
        (
            "chain, 2 workers, 2 cores",
            "out_of_work",
            Run::of("0,1", CYCLES, "--shape chain --workers 2"),
        ),
        ("tree, 8 workers, 1 core", "off_cpu", Run::of("0", CYCLES, "--shape tree --workers 8")),
        ("tree, 1 worker", "none", Run::of("0,1", CYCLES, "--shape tree --workers 1")),
        ("tree, 2 workers, 2 cores", "none", Run::of("0,1", CYCLES, "--shape tree --workers 2")),
        ("a serial step, 2 workers", "barrier", serial_step()),
    ];
    let mut all_hold = true;
    let mut report = |holds: bool, text: String| {
        println!("{} {text}", if holds { "ok  " } else { "MISS" });
        all_hold &= holds;
    };
    for (name, limit, run) in &cases {
        let is_right = |line: &&String| {
            value(line, "limit") == Some(limit)
                && u128::from(number(line, "wall_ns")) >= SHORTEST_CYCLE.as_nanos()
        };
        let (right, unattributed) =
            (run.lines.iter().filter(is_right).count(), run.most_unattributed() * 100.0);
        let wall = run.median_wall() / 1e6;
        let text = format!(
            "{name}: {limit} in {right} of {CYCLES} cycles of {wall:.0} ms, at most {unattributed:.2}% unattributed"
        );
        report(right >= CYCLES - 1 && unattributed < 5.0, text);
    }
    let speedup = speedup();
    report(
        speedup >= 1.6,
        format!("2 workers mark the tree {speedup:.2}× as fast as 1 (at least 1.6)"),
    );
    let ratio = gc_cpu_over_kernels();
    report(
        (ratio - 1.0).abs() <= 0.02,
        format!("gc_cpu_ns is {ratio:.4}× what the kernel charged (within 0.02 of 1)"),
    );
    if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
