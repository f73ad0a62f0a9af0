//! The same on a real work-stealing marker, `parallel_mark`, and checks of its times against the
//! kernel's. It needs `taskset` and `bash`.

#[path = "../../tests/support/mod.rs"]
mod support;

use std::borrow::Cow;
use std::process::{Command, Output};

use crate::machine::cores;
use crate::score::{CYCLES, FEWEST_RIGHT, MOST_FALSE_ALARMS, Outcome, Score, median};
use support::{number, value};

/// What a run of the marker printed.
struct Run {
    lines: Vec<String>,
}

impl Run {
    fn of(core_count: usize, cycles: usize, arguments: &str) -> Self {
        let cores: Vec<usize> = cores(core_count).expect("there are cores to run on");
        let cores: &String = &cores.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
        let mut command: Command = Command::new("taskset");
        command.args(["--cpu-list", cores]).arg(support::marker().get_program());
        command.args(["--format", "line", "--cycles", &cycles.to_string()]);
        Self::from_output(command.args(arguments.split(' '))).0
    }

    /// Also gives the last line, for a command that adds its own.
    fn from_output(command: &mut Command) -> (Self, String) {
        let output: Output = command.output().expect("the command starts");
        assert!(output.status.success(), "{output:?}");
        let text: Cow<'_, str> = String::from_utf8_lossy(&output.stdout);
        let lines: Vec<String> =
            text.lines().filter(|line: &&str| line.starts_with("gc=")).map(str::to_owned).collect();
        (Self { lines }, text.lines().last().unwrap_or_default().to_owned())
    }

    fn values(&self, key: &str) -> impl Iterator<Item = f64> {
        self.lines.iter().map(move |line: &String| number(line, key) as f64)
    }

    fn median_wall(&self) -> f64 {
        median(self.values("wall_ns"))
    }
}

/// The median over pairs of runs, since a shared machine's speed drifts from second to second.
fn speedup() -> f64 {
    let wall = |workers: i32| {
        Run::of(2, 3, &format!("--shape tree --objects 10000000 --workers {workers}")).median_wall()
    };
    median((0..11).map(|_| wall(1) / wall(2)))
}

/// The cycles' `gc_cpu_ns` over what the kernel charged a process that did little else.
fn gc_cpu_over_kernels() -> f64 {
    // The shell's `times` ends with the user and system time of its children, as `1m2.345s`.
    let script: &str = r#""$0" --objects 500000 --workers 2 --cycles 1000 --format line && times"#;
    let (run, times): (Run, String) = Run::from_output(
        Command::new("bash")
            .args(["-c", script])
            .arg(support::marker().get_program())
            .env("LC_ALL", "C"),
    );
    let seconds = |time: &str| {
        time.trim_end_matches('s')
            .split('m')
            .fold(0.0, |sum: f64, part: &str| sum * 60.0 + part.parse::<f64>().unwrap())
    };
    run.values("gc_cpu_ns").sum::<f64>() / 1e9 / times.split(' ').map(seconds).sum::<f64>()
}

pub fn run(score: &mut Score) {
    let cases: [(&str, i32, usize, &str, Option<&str>); 5] = [
        ("chain", 2, 2, "out_of_work", None),
        ("chain", 8, 2, "out_of_work", None),
        ("tree", 8, 1, "off_cpu", Some("queued")),
        ("tree", 1, 2, "none", None),
        ("tree", 2, 2, "none", None),
    ];
    for (shape, workers, cores, limit, reason) in cases {
        for objects in [100_000, 1_000_000, 10_000_000] {
            let name: String =
                format!("parallel_mark, {shape} of {objects}, {workers} workers on {cores}");
            score.check(&name, || {
                // The first cycle touches the mark bits and the queues for the first time.
                let arguments: String =
                    format!("--shape {shape} --objects {objects} --workers {workers}");
                let mut run: Run = Run::of(cores, CYCLES + 1, &arguments);
                run.lines.remove(0);
                let is_wrong = |line: &&String| {
                    (value(line, "limit"), value(line, "reason")) != (Some(limit), reason)
                };
                let wrong: Vec<_> = run.lines.iter().filter(is_wrong).collect();
                let (right, wall): (usize, f64) =
                    (run.lines.len() - wrong.len(), run.median_wall() / 1e6);
                let fewest: usize =
                    if limit == "none" { CYCLES - MOST_FALSE_ALARMS } else { FEWEST_RIGHT };
                let text: String = format!("{limit} in {right} of {CYCLES} cycles of {wall:.1} ms");
                Ok(Outcome {
                    holds: right >= fewest,
                    text,
                    details: wrong.into_iter().cloned().collect(),
                })
            });
        }
    }
    score.check("parallel_mark, speedup", || {
        let speedup: f64 = speedup();
        let text: String = format!("2 workers mark the tree {speedup:.2}× as fast as 1");
        Ok(Outcome { holds: speedup >= 1.6, text, details: Vec::new() })
    });
    score.check("parallel_mark, CPU time", || {
        let ratio: f64 = gc_cpu_over_kernels();
        let text: String = format!("gc_cpu_ns is {ratio:.4}× what the kernel charged");
        Ok(Outcome { holds: (ratio - 1.0).abs() <= 0.02, text, details: Vec::new() })
    });
}
