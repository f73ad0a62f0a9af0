//! What the Performance panel of Chromium's DevTools draws.

#[path = "../../../tests/support/cycles.rs"]
mod cycles;
#[path = "../../../tests/support/mod.rs"]
mod support;
#[path = "../../../tests/trace/timeline.rs"]
#[allow(dead_code, reason = "the library's own tests use the rest")]
mod timeline;

use std::process::Command;

use mark_stats::CycleRecord;

use crate::cycles::{MS, tangle};
use crate::support::{GATE, outside};
use crate::timeline::written;

/// The viewer's account of each track. It fails unless it drew every span.
fn drawn(records: &[CycleRecord]) -> String {
    let file = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    std::fs::write(&file, written(records)).unwrap();
    let script = outside("SHARED_DIR").join("tools/view-trace.js");
    let output = Command::new("node").arg(script).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_has(output: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(output.contains(part), "no {part:?} in:\n{output}"));
}

#[test]
#[ignore = "needs Chromium, Node and playwright-core"]
fn devtools_draws_serial_cycles() {
    let parts = [
        "\"cycles (100)\" spans=6 levels=3\n",
        "\"full\" count=2 total_ns=20000012\n",
        "\"stop\" count=2 total_ns=15999996\n",
        "\"stop/sweep\" count=2 total_ns=5999994\n",
        "tracks=1 spans=6\n",
    ];
    assert_has(&drawn(&cycles::serial()), &parts);
}

#[test]
#[ignore = "needs Chromium, Node and playwright-core"]
fn devtools_draws_a_parallel_cycle() {
    let output = drawn(&cycles::parallel());
    assert_has(&output, &["\"worker 0 (200)\"", "\"scan\" count=1 total_ns=7999999\n"]);
    if GATE {
        assert_has(&output, &["\"barrier\" count=1 total_ns=499999\n", "tracks=3 spans=8\n"]);
    } else {
        assert_has(&output, &["tracks=3 spans=4\n"]);
    }
}

#[test]
#[ignore = "needs Chromium, Node and playwright-core"]
fn devtools_draws_a_young_cycle_inside_a_concurrent_one() {
    let parts = [
        "\"cycles (100)\" spans=2 levels=2\n",
        "\"cycles #2 (101)\" spans=6 levels=4\n",
        "\"worker 0 #2 (201)\" spans=1 levels=1\n",
        "tracks=4 spans=10\n",
    ];
    assert_has(&drawn(&cycles::concurrent()), &parts);
}

#[test]
#[ignore = "needs Chromium, Node and playwright-core"]
fn devtools_draws_odd_names() {
    let parts = [r#""a\u0000b" count=1"#, r#""%s%n" count=1"#, "\"größe\"", "tracks=1 spans=17\n"];
    assert_has(&drawn(&cycles::oddly_named()), &parts);
}

#[test]
#[ignore = "needs Chromium, Node and playwright-core"]
fn devtools_draws_thousands_of_spans_that_touch_and_overlap_even_after_ten_days() {
    let mut random = fastrand::Rng::with_seed(1);
    let steps: Vec<u8> = (0..3000).map(|_| random.u8(..)).collect();
    let (early, early_spans) = tangle(0, 1, &steps);
    let (late, late_spans) = tangle(10 * 86_400_000 * MS, 1237, &steps);
    let total = format!(" spans={}\n", early_spans + late_spans);
    assert!(drawn(&[early, late].concat()).ends_with(&total));
}
