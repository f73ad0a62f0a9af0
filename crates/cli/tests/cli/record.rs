use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::{env, fs};

use mark_stats::Recorder;
use rustix::process::{Pid, Signal, kill_process};

use crate::{Folder, Outcome};

/// Records a shell script, in which `collect N` runs a program that collects N times.
fn record(folder: &Folder, flags: &str, script: &str) -> Command {
    let mut command = folder.command(&format!("record {flags} -- sh -c"));
    let collect = r#"collect() { CYCLES=$1 "$0" --ignored --exact record::collect >/dev/null; }"#;
    command.arg(format!("{collect}; {script}")).arg(env::current_exe().unwrap());
    command
}

#[test]
#[ignore = "the program that the other tests record"]
fn collect() {
    let (recorder, _outputs) = Recorder::builder(1).start_from_env().unwrap();
    for _ in 0..env::var("CYCLES").map_or(0, |cycles| cycles.parse().unwrap()) {
        let cycle = recorder.begin_cycle().unwrap();
        recorder.join(0).unwrap().scan(|burst| burst.add_scanned(1, 64));
        cycle.finish().unwrap();
    }
}

#[test]
fn the_output_and_the_status_are_the_commands_and_the_report_goes_to_standard_error() {
    let (folder, scratch) =
        (Folder::new(), tempfile::Builder::new().prefix("a,%p ").tempdir().unwrap());
    let mut command = record(&folder, "--run run --html page", "cd /; collect 3; echo hi; exit 7");
    let outcome = Outcome::of(command.env("TMPDIR", scratch.path()));
    assert_eq!((outcome.code, &*outcome.out), (Some(7), "hi\n"));
    assert!(
        outcome.err.contains("3 cycles") && !outcome.err.contains("mark-stats:"),
        "{outcome:?}"
    );
    assert!(folder.read("page").contains("3 cycles in "));
    assert_eq!(folder.run("report run --format line").values(["cycles"]), [Some("3")]);
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0);
}

#[test]
fn the_users_own_outputs_and_bounds_still_apply() {
    let folder = Folder::new();
    let mut command = record(&folder, "--format line --run run", "collect 30");
    let outcome = Outcome::of(command.env("MARK_STATS", "log=stderr,max_size=2K,keep=99"));
    assert_eq!(outcome.values(["cycles"]), [Some("30")]);
    assert_eq!(outcome.err.lines().filter(|line| line.starts_with("gc=")).count(), 30);
    assert!(folder.read("run").matches("{\"run\":").count() > 10);
    assert_eq!(folder.run("report run --format line").values(["cycles"]), [Some("30")]);
}

#[test]
fn of_several_processes_one_is_reported_and_each_is_kept() {
    let folder = Folder::new();
    let script = "collect 2; collect 0; collect 2";
    let outcome = Outcome::of(&mut record(&folder, "--format line --run a.jsonl", script));
    assert_eq!(outcome.values(["cycles"]), [Some("2")]);
    let other = outcome.err.trim_end().split_once(" also ran 2 cycles, kept as ").unwrap().1;
    assert_ne!(folder.read(other), folder.read("a.jsonl"));
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
}

#[test]
fn the_other_processes_are_named_even_if_the_report_fails() {
    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("pages")).unwrap();
    let script = "collect 2; collect 2; rmdir pages";
    let mut command = record(&folder, "--run a.jsonl --html pages/a.html", script);
    let outcome = Outcome::of(command.env("TMPDIR", folder.0.path()));
    for expected in [" also ran 2 cycles, kept as a-", "pages/a.html: ", "what was recorded is in"]
    {
        assert!(outcome.err.contains(expected), "{outcome:?}");
    }
}

#[test]
fn a_command_that_records_nothing_or_cannot_start_is_explained() {
    let outcome = Folder::new().run("record true");
    assert!(outcome.code == Some(0) && outcome.err.contains("nothing was recorded"), "{outcome:?}");
    let outcome = Folder::new().run("record -- ./absent");
    assert!(outcome.code == Some(127) && outcome.err.starts_with("mark-stats: ./absent: "));
    assert_eq!(Folder::with("").run("record -- ./run").code, Some(126));
    let outcome = Folder::new().run("record --html absent/page -- echo ran");
    assert_eq!(outcome.refusal(), "absent/page: there is no such folder");
}

#[test]
fn a_signal_reaches_the_command_and_its_death_by_it_comes_after_the_report() {
    let folder = Folder::new();
    let mut command = record(&folder, "", "collect 2; echo ready; read line");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut out, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    out.read_line(&mut text).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    child.stderr.take().unwrap().read_to_string(&mut text).unwrap();
    assert!(text.contains("2 cycles"), "{text}");
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn a_signal_that_was_ignored_stays_ignored_in_the_command() {
    let script =
        r#"trap '' HUP PIPE; "$0" record -- sh -c 'kill -HUP $$; kill -PIPE $$; echo alive'"#;
    let outcome =
        Outcome::of(Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_mark-stats")]));
    assert_eq!((outcome.code, &*outcome.out), (Some(0), "alive\n"));
}

#[test]
fn the_preload_has_a_whole_path_and_comes_before_the_users_own() {
    let folder = Folder::with("");
    let mut command = record(&folder, "--preload=run", "echo $LD_PRELOAD");
    let library = folder.0.path().canonicalize().unwrap().join("run");
    let outcome = Outcome::of(command.env("LD_PRELOAD", "libm.so.6"));
    assert_eq!(outcome.out, format!("{}:libm.so.6\n", library.display()));
    assert!(folder.run("record --preload=absent true").refusal().starts_with("absent: "));
}

#[test]
#[cfg(shared_preload)]
fn the_library_that_is_built_with_the_program_is_found_and_loads() {
    let outcome = Folder::new().run("record --preload -- cat /proc/self/maps");
    let library = fs::canonicalize(env!("CARGO_BIN_EXE_libmark_stats_preload")).unwrap();
    assert!(outcome.out.contains(library.to_str().unwrap()), "{outcome:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_that_the_command_leaves_behind_is_waited_for_briefly_and_then_left_its_folder() {
    let (folder, scratch) = (Folder::new(), tempfile::tempdir().unwrap());
    let (reader, _writer) = std::io::pipe().unwrap();
    let mut command =
        record(&folder, "--format line", "collect 1; exec 3<&0 >&- 2>&-; read line <&3 &");
    let outcome = Outcome::of(command.env("TMPDIR", scratch.path()).stdin(reader));
    assert_eq!(outcome.values(["cycles"]), [Some("1")]);
    let kept = outcome.err.trim_end().split_once("their runs go on in ").unwrap().1;
    assert_eq!(fs::read_dir(kept).unwrap().count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_from_before_the_command_is_not_taken_for_its_daemon() {
    let script = r#"exec 3<&0; (exec >&- 2>&-; read line <&3) & exec "$0" record -- true"#;
    let (reader, _writer) = std::io::pipe().unwrap();
    let mut shell = Command::new("sh");
    let outcome =
        Outcome::of(shell.args(["-c", script, env!("CARGO_BIN_EXE_mark-stats")]).stdin(reader));
    let can_tell = fs::exists("/proc/thread-self/children").unwrap();
    assert_eq!(outcome.err.contains("left processes running"), !can_tell, "{outcome:?}");
}
