//! What the `jfr` tool of JDK 17 and JDK 25 reads.

#[path = "../../../tests/support/cycles.rs"]
mod cycles;
#[path = "../../../tests/jfr/reader.rs"]
#[allow(dead_code, reason = "the library's own tests use the rest")]
mod reader;
#[path = "../../../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use mark_stats::CycleRecord;
use serde_json::Value;

use crate::reader::{Events, recording};
use crate::support::outside;

const JDK_17: &str = "JDK17_HOME";
const JDK_25: &str = "JDK25_HOME";
/// How `jfr print --json` gives a time that is `N/A`.
const NO_TIME: &str = "PT-2562047788015215H-30M-8S";

fn jfr(jdk: &str, arguments: &str, file: &Path) -> String {
    let output = Command::new(outside(jdk).join("bin/jfr"))
        .args(["-J-Duser.language=en", "-J-Duser.country=US", "-J-Dfile.encoding=UTF-8"])
        .args(arguments.split(' '))
        .arg(file)
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Asserts that the output has each of `lines`, however it is padded.
#[track_caller]
fn assert_lines(output: &str, lines: &[&str]) {
    for line in lines {
        let is_there = output.lines().any(|own| own.split_whitespace().eq(line.split_whitespace()));
        assert!(is_there, "no {line:?} in:\n{output}");
    }
}

/// `jfr print --json`, in the form that [`Events::read`] gives.
fn printed(jdk: &str, file: &Path) -> Events {
    let json: Value = serde_json::from_str(&jfr(jdk, "print --json", file)).unwrap();
    let events = json["recording"]["events"].as_array().unwrap().iter().map(|event| {
        let fields = event["values"].as_object().unwrap().iter();
        let fields = fields.map(|(name, value)| (name.as_str(), plain(name, value)));
        (event["type"].as_str().unwrap().to_owned(), fields.collect())
    });
    Events(events.collect())
}

fn plain(field: &str, value: &Value) -> Value {
    match value {
        Value::Object(_) if field == "heapSpace" => plain("", &value["committedSize"]),
        Value::Object(thread) => thread["osName"].clone(),
        Value::String(text) if field == "startTime" => {
            text.parse::<jiff::Timestamp>().map(|time| time.as_nanosecond() as i64).unwrap().into()
        }
        Value::String(text) if text == NO_TIME => Value::Null,
        Value::String(text) if text.starts_with("PT") => {
            text.parse::<jiff::SignedDuration>().map(|time| time.as_nanos() as i64).unwrap().into()
        }
        _ if *value == i64::MIN => Value::Null,
        _ => value.clone(),
    }
}

/// The other tests pin the values that `jfrs` reads, so this pins the JDKs' to the nanosecond.
#[track_caller]
fn assert_both_jdks_read_what_jfrs_reads(records: &[CycleRecord]) {
    let sorted = |Events(mut events)| {
        events.sort_by_cached_key(|(name, fields)| format!("{name} {fields}"));
        events
    };
    let file = recording(records);
    for jdk in [JDK_17, JDK_25] {
        assert_eq!(sorted(printed(jdk, &file)), sorted(Events::read(&file)), "{jdk}");
    }
}

fn view(name: &str, file: &Path) -> String {
    jfr(JDK_25, &format!("view --width 160 {name}"), file)
}

#[test]
#[ignore = "needs JDK 17 and JDK 25"]
fn both_jdks_read_a_recording_with_no_cycles() {
    let file = recording(&[]);
    for jdk in [JDK_17, JDK_25] {
        assert_lines(&jfr(jdk, "summary", &file), &["Version: 2.1", "Chunks: 1"]);
        assert_eq!(jfr(jdk, "print", &file).trim(), "");
    }
}

#[test]
#[ignore = "needs JDK 17 and JDK 25"]
fn both_jdks_read_serial_cycles() {
    assert_both_jdks_read_what_jfrs_reads(&cycles::serial());
    let file = recording(&cycles::serial());
    for jdk in [JDK_17, JDK_25] {
        let summary = jfr(jdk, "summary", &file);
        assert_lines(&summary, &["Chunks: 3"]);
        let row = summary.lines().find(|line| line.contains("jdk.GCCPUTime")).unwrap();
        assert_eq!(row.split_whitespace().nth(1), Some("2"));
        let lines = ["userTime = 7.00 ms", "realTime = 10.0 ms", "cause = \"allocation failure\""];
        assert_lines(&jfr(jdk, "print", &file), &lines);
    }
    assert_lines(
        &view("gc-cpu-time", &file),
        &[
            "GC User Time: 14.0 ms",
            "GC System Time: 2.00 ms",
            "GC Wall Clock Time: 20.0 ms",
            "Total Time: 1.00 s",
            "GC Count: 2",
        ],
    );
    assert_lines(&view("gc-pauses", &file), &["Total Pause Time: 16.0 ms", "Number of Pauses: 2"]);
    assert_lines(
        &view("gc-pause-phases", &file),
        &[
            "GC Phase Pause stop 8.00 ms 8.00 ms 8.00 ms 2 16.0 ms",
            "GC Phase Pause Level 1 stop/sweep 3.00 ms 3.00 ms 3.00 ms 2 6.00 ms",
        ],
    );
}

#[test]
#[ignore = "needs JDK 17 and JDK 25"]
fn both_jdks_read_a_parallel_cycle() {
    assert_both_jdks_read_what_jfrs_reads(&cycles::parallel());
    let file = recording(&cycles::parallel());
    for jdk in [JDK_17, JDK_25] {
        let lines =
            ["bytesScanned = 8.0 kB", "eventThread = \"gc-worker-2\" (osThreadId = 10000002)"];
        assert_lines(&jfr(jdk, "print", &file), &lines);
    }
    assert_lines(
        &view("gc-parallel-phases", &file),
        &[
            "mark 6.00 ms 9.50 ms 9.50 ms 2 12.0 ms",
            "mark/stacks 1.00 ms 1.00 ms 1.00 ms 1 1.00 ms",
        ],
    );
}

#[test]
#[ignore = "needs JDK 17 and JDK 25"]
fn both_jdks_read_a_concurrent_cycle() {
    assert_both_jdks_read_what_jfrs_reads(&cycles::concurrent());
    let file = recording(&cycles::concurrent());
    assert_lines(
        &view("gc-concurrent-phases", &file),
        &["mark 14.0 ms 14.0 ms 14.0 ms 1 14.0 ms", "mark/trace 10.0 ms 10.0 ms 10.0 ms 1 10.0 ms"],
    );
    assert_lines(&view("gc-pauses", &file), &["Total Pause Time: 5.00 ms", "Number of Pauses: 2"]);
}

#[test]
#[ignore = "needs JDK 17 and JDK 25"]
fn both_jdks_read_odd_names_and_losses() {
    assert_both_jdks_read_what_jfrs_reads(&[cycles::oddly_named(), cycles::lossy()].concat());
}

#[test]
#[ignore = "needs JDK 17 and JDK 25"]
fn both_jdks_show_what_was_not_measured_as_not_available() {
    let records = [cycles::without_cpu_clocks(), cycles::backward()].concat();
    assert_both_jdks_read_what_jfrs_reads(&records);
    for jdk in [JDK_17, JDK_25] {
        let fields = ["gcCpuTime", "objectsScanned", "bytesScanned", "duration", "cause"];
        let output = jfr(jdk, "print", &recording(&records));
        fields.iter().for_each(|field| assert_lines(&output, &[&format!("{field} = N/A")]));
    }
}

#[test]
#[ignore = "needs JDK 25"]
fn cycles_with_unmeasured_times_leave_the_views_totals_right() {
    let records = [cycles::serial(), cycles::without_cpu_clocks(), cycles::backward()].concat();
    let file = recording(&records);
    assert_lines(
        &view("gc-cpu-time", &file),
        &["GC User Time: 14.0 ms", "GC Wall Clock Time: 20.0 ms", "GC Count: 2"],
    );
    assert_lines(&view("gc-pauses", &file), &["Total Pause Time: 21.0 ms", "Number of Pauses: 3"]);
    assert!(view("markstats.CycleStatistics", &file).contains("N/A"));
}

#[test]
#[ignore = "needs JDK 17 and JDK 25"]
fn the_view_of_collections_shows_their_generations_and_heap_sizes() {
    assert_both_jdks_read_what_jfrs_reads(&cycles::with_heap_sizes());
    let rows = |records: Vec<CycleRecord>| {
        let table = view("gc", &recording(&records));
        let rows = table.lines().skip_while(|line| !line.starts_with('-')).skip(1);
        // Without the time of day.
        Vec::from_iter(rows.map(|row| Vec::from_iter(row.split_whitespace().skip(1)).join(" ")))
    };
    assert_eq!(
        rows(cycles::with_heap_sizes()),
        [
            "1 Young Garbage Collection 3.0 MB 1.0 MB 5.00 ms",
            "2 Old Garbage Collection N/A 2.0 MB 5.00 ms"
        ]
    );
    assert_eq!(rows(cycles::serial())[0], "1 Old Garbage Collection N/A N/A 8.00 ms");
}

#[test]
#[ignore = "needs JDK 17 and JDK 25"]
fn both_jdks_read_the_times_of_day_across_steps_of_either_clock() {
    assert_both_jdks_read_what_jfrs_reads(&cycles::at_times(&[(1, 1), (86_402, 2), (-50, -3600)]));
}
