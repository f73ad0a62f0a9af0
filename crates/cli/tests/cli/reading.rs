use std::io::{self, Write};
use std::process::Stdio;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::collector::{Collector, MS, Plan, closing, header};
use crate::{Folder, three_cycles};

const LINE: &str = "report run --format line";

fn pretty(line: &str) -> String {
    format!("{:#}\n", serde_json::from_str::<Value>(line).unwrap())
}

#[test]
fn a_run_reads_the_same_however_it_was_saved() {
    let lines = three_cycles();
    let clean = lines.concat();
    let each = |change: fn(&str) -> String| lines.each_ref().map(|line| change(line)).concat();
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        format!("\u{feff}{clean}"),
        each(|line| format!("\u{feff}{line}")),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', ""),
        format!("\n \n{}", clean.replace('\n', " \t\n\n")),
        each(pretty).replace('\n', "\r\n"),
        // A `Value` sorts its keys.
        each(|line| format!("{}\n", serde_json::from_str::<Value>(line).unwrap())),
        each(|line| line.replacen('{', r#"{"note":["later",{}],"#, 1)),
        clean.clone() + "\0\0\0",
    ];
    let expected = Folder::with(&clean).run(LINE);
    assert_eq!(expected.values(["cycles"]), [Some("3")]);
    for form in forms.map(String::into_bytes).into_iter().chain([utf16]) {
        let outcome = Folder::with(form).run(LINE);
        assert_eq!((&outcome.out, &*outcome.err), (&expected.out, ""));
    }
}

#[test]
fn the_first_releases_records_are_a_run_that_ends_with_its_last_cycle() {
    let record = include_str!("../data/v1-record.json");
    for form in [record.to_owned(), pretty(record)] {
        let outcome = Folder::with(form).run(LINE);
        let values = outcome.values(["cycles", "pause_ns", "worst_gc", "elapsed_ns"]);
        assert_eq!(values, ["1", "750", "1", "1100"].map(Some));
    }
}

#[test]
fn the_second_releases_run_has_the_figures_that_it_reported() {
    let outcome = Folder::with(include_str!("../data/v2-run.jsonl")).run(LINE);
    let keys = ["cycles", "elapsed_ns", "pause_ns", "longest_pause_ns", "worst_gc", "mmu_100ms"];
    let reported = ["4", "243103574", "49984558", "23991067", "3", "0.5054891"];
    assert_eq!((outcome.values(keys), &*outcome.err), (reported.map(Some), ""));
}

#[test]
fn standard_input_is_read_for_a_dash_or_for_no_name() {
    for args in ["report - --format line", "report --format line"] {
        let outcome = Folder::new().run_on(three_cycles().concat().as_bytes(), args);
        assert_eq!(outcome.values(["run", "cycles"]), ["standard%20input", "3"].map(Some));
    }
}

fn rotated() -> Folder {
    let [header, first, second, third, end] = three_cycles();
    let folder = Folder::with([&*header, &third, &end].concat());
    folder.write("run.1", header.clone() + &second);
    folder.write("run.2", header + &first);
    folder
}

#[test]
fn rotated_files_in_any_order_are_one_run() {
    let expected = Folder::with(three_cycles().concat()).run(LINE).out;
    for files in ["run run.1 run.2", "run.2 run.1 run", "run.1 run run.2"] {
        let outcome = rotated().run(&format!("report {files} --format line"));
        assert_eq!((&outcome.out, &*outcome.err), (&expected, ""));
    }
}

#[test]
fn time_whose_files_were_rotated_away_is_not_counted_as_free_of_pauses() {
    let outcome = rotated().run("report run run.1 --format line");
    let values = outcome.values(["elapsed_ns", "mmu_10ms", "mmu_100ms"]);
    assert_eq!(values, [Some("75000000"), Some("0.2"), None]);
    assert!(outcome.err.contains("begins with cycle 2"), "{outcome:?}");
}

#[test]
fn a_missing_cycle_leaves_utilisation_unmeasured_where_it_could_have_been() {
    let keys = ["cycles_missing", "mmu_10ms"];
    let outcome = rotated().run("report run run.2 --format line");
    assert_eq!(outcome.values(keys), [Some("1"), None]);
    assert!(outcome.err.contains("1 cycle missing"), "{outcome:?}");
    rotated().run("report run run.2").says("Paused for at least 10.0%").says("not measured");

    let later = rotated().run("report run run.2 --format line --from 60ms");
    assert_eq!(later.values(keys), [None, Some("0.2")]);

    let lost_at_the_end = three_cycles()[..4].concat() + &closing(100 * MS, 2);
    assert_eq!(Folder::with(lost_at_the_end).run(LINE).values(keys), [Some("2"), None]);
}

#[test]
fn a_last_record_that_is_cut_anywhere_is_a_warning() {
    let collector = Collector::named(2, ["größe", "a", "b", "c", "young", "old"], "null");
    let [whole, last] = [0, 5].map(|at| collector.line(&Plan::pause(at * MS, MS)));
    let inside_a_letter = last.find('ö').unwrap() + 1;
    for length in (1..last.len() - 1).step_by(37).chain([inside_a_letter, last.len() - 2]) {
        let ending = ["", "\n", "\r\n", "\0\0"][length % 4].as_bytes();
        let cut = [whole.as_bytes(), &last.as_bytes()[..length], ending].concat();
        let outcome = Folder::with(cut).run(LINE);
        assert_eq!(outcome.values(["cycles"]), [Some("1")]);
        assert!(
            outcome.err.contains("warning: run: line 2: the last record is cut"),
            "{outcome:?}"
        );
    }
}

#[test]
fn other_damage_gets_one_line_with_the_file_the_place_and_the_cause() {
    let [head, first, second, ..] = three_cycles();
    let foreign = Collector::new(2).line(&Plan::pause(0, MS));
    let cut = &second[..second.find("\"phases\":[").unwrap() + 10];
    for (rest, message) in [
        ("hello\n".to_owned(), r#"line 3, column 1: expected a record, found "hello""#),
        ("  {\"a\" 1}".to_owned(), "line 3, column 8: not JSON: expected `:`"),
        ("{\n\"version\": 99}".to_owned(), "line 4, column 14: unknown version 99"),
        ("{}".to_owned(), "line 3, column 2: missing field `version`"),
        (
            second.replace("\"kind\":0", "\"kind\":7"),
            "line 3: invalid cycle record: there is no kind 7",
        ),
        (format!("{cut}\n{second}"), "line 3: this record is cut short, and more follows it"),
        (first.clone(), "line 3: cycle 1 was read already"),
        (foreign, "line 3: this is from another run"),
        (header("demo", 8), "line 3: this is from another run"),
        ("gc=1 wall_ns=5\n".to_owned(), "line 3: this is a log of lines"),
        ("[{}]".to_owned(), "line 3: this is a JSON array"),
        (r#"{"version":1,"kinds":[]}"#.to_owned(), "line 3: this is a stored summary"),
    ] {
        let outcome = Folder::with([&*head, &first, &rest].concat()).run(LINE);
        assert!(outcome.refusal().starts_with(&format!("run: {message}")), "{outcome:?}");
    }
    assert!(Folder::new().run("report absent").refusal().starts_with("absent: "));
    assert!(Folder::new().run("report .").refusal().starts_with(".: "));
}

#[test]
fn a_record_larger_than_the_buffer_is_read_and_lines_are_still_counted() {
    let [head, first, second, ..] = three_cycles();
    let padded = first.replacen('{', &format!("{{{}", "\n".repeat(1 << 20)), 1);
    let folder = Folder::with([&*head, &padded, &second].concat());
    assert_eq!(folder.run(LINE).values(["cycles"]), [Some("2")]);
    folder.write("run", [&*head, &padded, &second, "?"].concat());
    assert!(folder.run(LINE).refusal().starts_with("run: line 1048580, column 1"));
}

#[test]
fn a_long_run_keeps_its_order_and_line_numbers_around_a_line_with_two_records() {
    let collector = Collector::new(2);
    let mut lines: Vec<_> = (0..400).map(|at| collector.line(&Plan::pause(at * MS, MS))).collect();
    lines[250].pop();
    let folder = Folder::with(lines.concat());
    assert_eq!(folder.run(LINE).values(["cycles", "cycles_missing"]), [Some("400"), None]);
    lines[300] = lines[299].clone();
    folder.write("run", lines.concat());
    assert!(folder.run(LINE).refusal().starts_with("run: line 300: cycle 300 was read already"));
}

#[test]
fn a_run_with_a_header_and_no_closing_line_is_a_warning() {
    let [head, first, ..] = three_cycles();
    assert!(Folder::with(head + &first).run(LINE).err.contains("there is no closing line"));
}

#[test]
fn a_record_that_never_ends_is_refused_at_the_limit() {
    let folder = Folder::new();
    let mut command = folder.command("report");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(br#"{"cause":""#).unwrap();
    let mebibyte = vec![b'x'; 1 << 20];
    let taken = (0..100).take_while(|_| input.write_all(&mebibyte).is_ok()).count();
    drop(input);
    let err = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert_eq!(
        err,
        "mark-stats: standard input: line 1: this record is over the limit of 64 MiB\n"
    );
    assert!((63..=65).contains(&taken), "{taken}");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let folder = Folder::with(three_cycles().concat());
    let output = folder.command("report run --html page").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
    assert!(folder.read("page").contains("</html>"));
}

/// Every command either works or refuses in one line.
fn check_survives(run: &[u8]) {
    let folder = Folder::with(run);
    for args in [
        "report run --html page",
        "report run --cycle 2",
        "compare --old run --new run",
        "export run --jfr jfr --trace trace",
    ] {
        let outcome = folder.run(args);
        if outcome.code != Some(0) && !outcome.out.starts_with("No verdict") {
            outcome.refusal();
            // The others read with the same code.
            return;
        }
        assert!(!outcome.out.contains("NaN"), "{outcome:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: std::env::var("PROPTEST_CASES").map_or(64, |cases| cases.parse().unwrap()),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_cut_or_corrupted_run_panics(changes: Vec<(Index, u8)>, kept in 1..4usize, end: Index) {
        let mut run = three_cycles().concat().into_bytes();
        changes.into_iter().take(kept).for_each(|(at, byte)| *at.get_mut(&mut run) = byte);
        run.truncate(end.index(2 * run.len()));
        check_survives(&run);
    }

    /// Most corruption stops at the parser. This reaches the sums and the charts.
    #[test]
    fn no_run_with_absurd_numbers_panics(changes in prop::collection::vec(any::<(Index, Index)>(), 1..8)) {
        let run = three_cycles().concat();
        let mut pieces: Vec<String> = run.split_inclusive(['{', ':', ',']).map(String::from).collect();
        // Changing a declaration or an index would only get the run refused.
        let is_figure = |key: &str| {
            ["_ticks", "_ns", "start_stamp", "number", "runs\"", "_scanned", "_lost"].iter().any(|it| key.contains(it))
        };
        let figures: Vec<_> = (1..pieces.len())
            .filter(|&at| is_figure(&pieces[at - 1]) && pieces[at].starts_with(char::is_numeric))
            .collect();
        for (at, value) in changes {
            let piece = &mut pieces[*at.get(&figures)];
            let value = value.get(&[0, 1, 1 << 40, (1 << 63) - 1, u64::MAX - 1, u64::MAX]);
            *piece = format!("{value}{}", piece.trim_start_matches(char::is_numeric));
        }
        check_survives(pieces.concat().as_bytes());
    }
}

#[test]
fn what_the_recorder_missed_is_told_in_the_words_of_its_own_summary() {
    let folder = Folder::new();
    let mut builder = mark_stats::Recorder::builder(1);
    builder.clock(mark_stats::ManualClock::new());
    let text = format!("run={}", folder.0.path().join("run").display());
    let (recorder, outputs) = builder.start(&text).unwrap();
    let cycle = recorder.cycle();
    drop(recorder.worker(9));
    drop(cycle.finish());
    assert_eq!(recorder.summary().warnings(), ["1 call refused so far"]);
    drop(outputs);

    let warning = "warning: 1 call refused so far\n";
    assert!(folder.run("report run").out.ends_with(warning));
    assert!(folder.run("report run --format line").err.ends_with(warning));
}
