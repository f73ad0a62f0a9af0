use std::path::Path;
use std::process::Command;

use crate::collector::{Collector, MS, Plan, closing, header, workload};
use crate::{Folder, three_cycles};

const HOSTILE: [&str; 6] = [
    "<img src=x onerror=alert(1)>",
    "\"><script>alert(2)<!--",
    "' onpointermove='alert(3)",
    "{{7*7}} &amp; ]]> \\\"",
    "<svg onload=a()>",
    "\"]]\u{2028}<b>",
];

fn page_of(run: &str) -> String {
    let folder = Folder::with(run);
    let outcome = folder.run("report run --html page");
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
    folder.read("page")
}

fn run_of(collector: &Collector, program: &str, plans: impl Iterator<Item = Plan>) -> String {
    [header(program, 7)].into_iter().chain(plans.map(|plan| collector.line(&plan))).collect()
}

fn hostile_run() -> String {
    let collector = Collector::named(4, HOSTILE, "</style></script><iframe src=//localhost>");
    run_of(&collector, "</title><script>alert(4)</script>", workload(400).take(400))
}

#[test]
fn the_verdict_comes_first_and_each_section_follows() {
    let page = page_of(&run_of(&Collector::new(4), "demo", workload(40).take(40)));
    let sections =
        ["verdict", "pauses", "heap", "utilisation", "shares", "scaling", "worst", "phases"];
    assert!(sections.map(|id| page.find(&format!("<section id=\"{id}\"")).unwrap()).is_sorted());
    for axis in ["Pause (", "Time in the run (s)", "Heap (MiB)", "Left to the program (%)"] {
        assert!(page.contains(axis), "{axis}");
    }
}

#[test]
fn what_was_not_measured_is_said_and_not_drawn() {
    let [header, first, _, third, end] = three_cycles();
    let page = page_of(&[header, first, third, end].concat());
    assert!(page.contains("Not measured: the collector gave no heap sizes"));
    assert!(page.contains("Not measured, as some cycles are missing"));
    assert_eq!(page.matches("<figure").count(), 1);
}

#[test]
fn names_stay_text() {
    let page = page_of(&hostile_run());
    assert!(page.contains("&#60;img src=x onerror=alert(1)&#62;"));
    assert_eq!(["<script", "<img", "<iframe"].map(|tag| page.matches(tag).count()), [1, 0, 0]);
}

#[test]
fn a_page_of_scattered_pauses_and_the_longest_names_is_under_2_mb_and_keeps_its_extremes() {
    let names = ["a", "b", "c", "d", "e", "f"].map(|last| "\"".repeat(60) + last);
    let collector = Collector::named(2, names.each_ref().map(String::as_str), "");
    let mut random = fastrand::Rng::with_seed(1);
    let plans = (1..=4000).map(|number| {
        let length = match number {
            1234 => 10 * MS + MS / 10,
            2345 => MS / 2,
            _ => random.u64(MS..10 * MS),
        };
        let peak = if number == 3456 { 3 << 30 } else { random.u64(..2 << 30) };
        let heap = Some([peak, random.u64(..2 << 30), random.u64(..2 << 30)]);
        Plan { heap, scans: vec![length, 0], ..Plan::pause(number * 20 * MS, 0) }
    });
    let page = page_of(&run_of(&collector, "demo", plans));
    assert!(page.len() < 2_000_000, "{}", page.len());
    assert!(page.contains("of 4,000 pauses are drawn"));
    for tip in [r"10.1 ms\ncycle 1234", r"500 µs\ncycle 2345", r"3.00 GiB\nused before\ncycle 3456"]
    {
        assert!(page.contains(tip), "{tip}");
    }
}

/// With `SCREENSHOTS` set to a folder, it leaves a picture of each page there.
#[test]
#[ignore = "needs Chromium, and playwright-core on NODE_PATH"]
fn in_chromium_pages_fit_their_window_show_values_and_run_no_name() {
    let folder = Folder::new();
    let varied =
        |cycles| run_of(&Collector::new(4), "demo", workload(cycles).take(cycles as usize));
    folder.write("empty.html", page_of(&(header("demo", 7) + &closing(MS, 0))));
    folder.write("one.html", page_of(&varied(1)));
    folder.write("thinned.html", page_of(&varied(4000)));
    folder.write("hostile.html", page_of(&hostile_run()));
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser.js");
    let status = Command::new("node").arg(script).arg(folder.0.path()).args(HOSTILE).status();
    assert!(status.unwrap().success());
}
