//! The `parallel_mark` example, with real snapshots and with the JDK.

#[path = "../../../tests/support/mod.rs"]
mod support;

use std::process::Command;

use support::{marker, number, outside};
use tempfile::tempdir;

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

#[test]
#[ignore = "needs Node.js, Python and the tools under SHARED_DIR"]
fn real_snapshots_give_what_an_independent_walk_gives() {
    let (tools, folder) = (outside("SHARED_DIR").join("tools"), tempdir().unwrap());
    for shape in ["plain", "records", "list", "array"] {
        let path = folder.path().join(shape);
        stdout(
            Command::new("node")
                .arg(tools.join("make-snapshot.js"))
                .arg(&path)
                .args([shape, "50000"]),
        );
        let expected = stdout(Command::new("python3").arg(tools.join("reachable.py")).arg(&path));
        for flags in ["--workers 1", "--workers 2", "--workers 3", "--workers 8", "--concurrent"] {
            let output = stdout(with(&format!("--format line {flags}")).arg(&path));
            let totals = |line| ["objects_marked", "bytes_scanned"].map(|key| number(line, key));
            let found: Vec<_> = cycle_lines(&output).into_iter().map(totals).collect();
            assert_eq!(found, [totals(expected.trim()); 3], "{shape} {flags}");
        }
    }
}

#[test]
#[ignore = "needs JDK 17 and JDK 25"]
fn the_jdk_reads_each_lines_cpu_times_to_the_nanosecond() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("out.jfr");
    for flags in ["--workers 1", "--workers 3", "--concurrent"] {
        let output =
            stdout(with(&format!("--objects 50000 --format line {flags} --jfr")).arg(&path));
        let expected: Vec<_> = cycle_lines(&output)
            .iter()
            .map(|line| ["gc", "user_ns", "system_ns", "wall_ns"].map(|key| number(line, key)))
            .collect();
        for jdk in ["JDK17_HOME", "JDK25_HOME"] {
            let mut jfr = Command::new(outside(jdk).join("bin/jfr"));
            let json: serde_json::Value =
                stdout(jfr.args(["print", "--json", "--events", "jdk.GCCPUTime"]).arg(&path))
                    .parse()
                    .unwrap();
            let read = |event: &serde_json::Value| {
                let seconds = |key: &str| {
                    event["values"][key]
                        .as_str()
                        .unwrap()
                        .trim_matches(['P', 'T', 'S'])
                        .parse::<f64>()
                        .unwrap()
                };
                let [user, system, real] = ["userTime", "systemTime", "realTime"]
                    .map(|key| (seconds(key) * 1e9).round() as u64);
                [event["values"]["gcId"].as_u64().unwrap(), user, system, real]
            };
            assert_eq!(
                json["recording"]["events"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(read)
                    .collect::<Vec<_>>(),
                expected
            );
        }
    }
}
