//! What real programs do to a process. Recorded or not, each must have the same files, standard
//! output and status, and when it is recorded its cycles must be stored.
//!
//! `.ci/checks/habits` builds the libraries that these need, and runs them as root.

#![cfg(target_os = "linux")]

mod programs;

use std::os::unix::fs::{PermissionsExt, chown};
use std::path::Path;
use std::process::Command;
use std::{fs, thread};

use programs::Way::{self, CApi, Preloaded};
use programs::{Outcome, built, run};

/// Every output, with a run that rotates every few cycles.
const ALL: &str = "run=@/gc.jsonl,log=@/gc.log,log=stderr,jfr=@/gc.jfr,trace=@/gc.json,hsperf,\
                   summary,max_size=6K,keep=100";
const BOTH: &[Way] = &[CApi, Preloaded];
const CLOSED: bool = true;
const CUT_OFF: bool = false;

#[track_caller]
fn both_ways(way: Way, habit: &str) -> Outcome {
    let [plain, recorded] =
        [None, Some(ALL)].map(|items| run(way, &[way.program(), habit.as_ref()], items));
    assert_eq!((&*plain.stderr, plain.effects.status.code() == Some(99)), ("", false), "{way:?}");
    assert_eq!(recorded.effects, plain.effects, "{way:?}: {}", recorded.stderr);
    recorded
}

macro_rules! habits {
    ($($habit:ident: $ways:expr => $runs:expr;)*) => {$(
        #[test]
        #[ignore = "needs gcc, libgc-dev and root"]
        fn $habit() {
            for &way in $ways {
                let recorded = both_ways(way, stringify!($habit));
                let messages = recorded.stderr.lines().filter(|it| it.starts_with("MARK_STATS"));
                assert_eq!(recorded.runs(), $runs, "{way:?}: {:?}", Vec::from_iter(messages));
            }
        }
    )*};
}

habits! {
    returning: BOTH => [(3, CLOSED)];
    exiting: BOTH => [(3, CLOSED)];
    exiting_quickly: BOTH => [(3, CLOSED)];
    exiting_abruptly: BOTH => [(3, CLOSED)];
    exiting_in_a_handler: BOTH => [(3, CLOSED)];
    collecting_at_exit: BOTH => [(5, CLOSED)];
    ending_main_first: BOTH => [(3, CLOSED)];
    ending_main_with_a_plugin: &[CApi] => [(2, CLOSED), (3, CLOSED)];
    terminated: BOTH => [(3, CUT_OFF)];

    opening_files: BOTH => [(5, CLOSED)];
    closing_all_but_the_streams: BOTH => [(5, CLOSED)];
    closing_all: BOTH => [(5, CLOSED)];
    taking_every_open_number: BOTH => [(5, CLOSED)];

    never_collecting: &[Preloaded] => [(0, CLOSED)];
    needing_one_thread_in_a_child: BOTH => [(3, CLOSED)];
    forking: BOTH => [(2, CLOSED), (4, CLOSED)];
    jailing_a_child: BOTH => [(3, CLOSED)];
    spawning: BOTH => [(3, CLOSED), (4, CLOSED)];
    executing: BOTH => [(3, CLOSED), (3, CLOSED)];
    failing_to_execute: BOTH => [(5, CLOSED)];
    starting_more_recorders: &[CApi] => [1, 1, 1, 1, 3].map(|cycles| (cycles, CLOSED));
    unloading_a_plugin: &[CApi] => [(2, CLOSED), (2, CLOSED), (4, CLOSED)];

    changing_directory: BOTH => [(23, CLOSED)];
    changing_root: BOTH => [(23, CLOSED)];
    having_no_threads_to_spare: BOTH => [(2, CLOSED), (3, CLOSED)];
    having_few_descriptors: BOTH => [(5, CLOSED)];
    having_small_files: BOTH => [(3, CUT_OFF)];

    waiting_for_a_signal: BOTH => [(3, CLOSED)];
    cancelling_a_thread: &[CApi] => [(5, CLOSED)];
    trapping_on_floats: BOTH => [(5, CLOSED)];
}

#[test]
#[ignore = "needs gcc, libgc-dev and root"]
fn ending_main_in_a_jail() {
    // `pthread_exit` loads the unwinder, which the jail lacks.
    for &way in BOTH {
        let unwinder = "LD_PRELOAD=\"$LD_PRELOAD libgcc_s.so.1\" exec \"$0\" ending_main_in_a_jail";
        let command = ["sh".as_ref(), "-c".as_ref(), unwinder.as_ref(), way.program()];
        let recorded = run(way, &command, Some("run=@/gc.jsonl"));
        assert_eq!((recorded.effects.status.code(), recorded.runs()), (Some(0), vec![(3, CLOSED)]));
    }
}

#[test]
#[ignore = "needs gcc, libgc-dev and root"]
fn a_pipe_that_is_never_read_neither_keeps_a_process_alive_nor_costs_it_its_run() {
    let script = r#"pipe=$OUTPUTS/pipe; mkfifo "$pipe"; exec 2<>"$pipe"
        dd if=/dev/zero of="$pipe" bs=4096 oflag=nonblock 2>/dev/null; exec "$0" "$1""#;
    let cases: [(&str, &[Way], &[usize]); 5] = [
        ("returning", BOTH, &[3]),
        ("exiting_abruptly", BOTH, &[3]),
        ("ending_main_first", BOTH, &[3]),
        ("never_collecting", &[Preloaded], &[0]),
        ("having_no_threads_to_spare", BOTH, &[2, 3]),
    ];
    let check = |way: Way, habit: &str, cycles: &[usize]| {
        let command =
            ["sh".as_ref(), "-c".as_ref(), script.as_ref(), way.program(), habit.as_ref()];
        let items = "log=stderr,summary,run=@/gc.jsonl";
        let [plain, recorded] = [None, Some(items)].map(|items| run(way, &command, items));
        assert_eq!(recorded.effects, plain.effects, "{way:?} {habit}");
        let expected: Vec<_> = cycles.iter().map(|&cycles| (cycles, CLOSED)).collect();
        assert_eq!(recorded.runs(), expected, "{way:?} {habit}");
    };
    // They only wait, so they run side by side.
    thread::scope(|scope| {
        for (habit, ways, cycles) in cases {
            ways.iter().for_each(|&way| drop(scope.spawn(move || check(way, habit, cycles))));
        }
    });
}

#[test]
#[ignore = "needs gcc, libgc-dev and root"]
fn a_daemons_cycles_are_written_while_it_runs_and_so_are_its_parents() {
    for habit in ["becoming_a_daemon", "becoming_a_daemon_with_threads"] {
        // Only the preloaded library can know that a fork is `daemon`'s.
        assert_eq!(both_ways(CApi, habit).runs(), [(2, CUT_OFF), (3, CUT_OFF)]);
        assert_eq!(both_ways(Preloaded, habit).runs(), [(2, CUT_OFF), (3, CLOSED)]);
    }
}

#[test]
#[ignore = "needs gcc, libgc-dev and root"]
fn without_its_rights_a_program_goes_on_in_its_files_and_says_so_once_for_each() {
    for &way in BOTH {
        let recorded = both_ways(way, "dropping_rights");
        assert_eq!(recorded.runs(), [(23, CLOSED)]);
        let messages = recorded.stderr.lines().filter(|line| line.starts_with("MARK_STATS"));
        let [message] = messages.filter(|it| it.contains("gc.jsonl")).collect::<Vec<_>>()[..]
        else {
            panic!("{}", recorded.stderr)
        };
        assert!(message.contains("can't rotate"), "{message}");
    }
}

#[test]
#[ignore = "needs gcc, libgc-dev and root"]
fn a_program_that_was_started_with_more_rights_than_its_user_ignores_the_variable() {
    let copy = CApi.program().with_file_name("set-group-id");
    // A child of this process would hold the copy open for writing, and so keep it from running.
    assert!(Command::new("cp").args([CApi.program(), &copy]).status().unwrap().success());
    let runs = || run(CApi, &[&copy, "making_its_ids_equal".as_ref()], Some(ALL)).runs();
    chown(&copy, None, Some(65534)).unwrap();
    fs::set_permissions(&copy, PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(runs(), [(3, CLOSED)]);
    fs::set_permissions(&copy, PermissionsExt::from_mode(0o2755)).unwrap();
    assert_eq!(runs(), []);
}

#[test]
#[ignore = "needs gcc, libgc-dev and root"]
fn a_handler_that_exits_in_the_middle_of_a_fork_never_hangs() {
    for way in BOTH.repeat(15) {
        let habit = "exiting_in_a_handler_while_forking".as_ref();
        let recorded = run(way, &[way.program(), habit], Some("run=@/gc.jsonl"));
        assert_eq!(recorded.effects.status.code(), Some(libc::SIGALRM), "{way:?}");
    }
}

#[test]
#[ignore = "needs gcc, libgc-dev and root"]
fn a_log_on_standard_output_does_not_follow_a_child_into_its_data() {
    let command = [CApi.program(), "redirecting_a_childs_output".as_ref()];
    let [plain, recorded] = [None, Some("log=/dev/stdout")].map(|items| run(CApi, &command, items));
    assert_eq!(recorded.effects.files, plain.effects.files);
    assert_eq!(recorded.effects.stdout.matches("gc=").count(), 3);
}

/// The lines of `mark-stats record --format line` on a habit.
fn record(way: Way, habit: &str) -> Vec<String> {
    let preload = format!("--preload={}", built("libmark_stats_bdwgc.so").display());
    let (program, flag) = (built("mark-stats"), if way == CApi { "--" } else { &preload });
    let flags = ["record", "--format=line", flag].map(Path::new);
    let command = [&[&*program], &flags[..], &[way.program(), habit.as_ref()]].concat();
    let outcome = run(way, &command, None);
    assert_eq!(fs::read_dir(&outcome.outputs).unwrap().count(), 0, "{}", outcome.stderr);
    outcome.effects.stdout.lines().filter(|line| line.contains('=')).map(String::from).collect()
}

fn number(line: &str, key: &str) -> f64 {
    let value = line.split(' ').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
    value.unwrap_or_else(|| panic!("no {key} in {line}")).parse().unwrap()
}

#[test]
#[ignore = "needs gcc, libgc-dev and root"]
fn the_report_of_a_collector_that_hangs_or_crashes_leads_with_its_open_cycle() {
    for (way, habit) in BOTH.iter().flat_map(|&way| [(way, "hanging"), (way, "crashing")]) {
        assert_eq!(both_ways(way, habit).runs(), [(3, CUT_OFF)]);
        let lines = record(way, habit);
        assert!(number(&lines[0], "open_cycle_ns") >= 5e8, "{lines:?}");
        assert!(number(&lines[0], "pause_share") > 0.5, "{lines:?}");
        assert_eq!(number(&lines[0], "complete"), 0.0);
        let first = lines.iter().find(|line| line.starts_with("finding=")).unwrap();
        assert!(first.starts_with("finding=open_cycle"), "{lines:?}");
    }
}

#[test]
#[ignore = "needs gcc, libgc-dev and root"]
fn record_reports_on_the_runs_before_and_after_an_exec_or_a_daemons_fork() {
    for (habit, expected) in [("executing", [3.0, 3.0]), ("becoming_a_daemon", [2.0, 3.0])] {
        let lines = record(CApi, habit);
        let runs = || lines.iter().filter(|line| line.starts_with("run="));
        let mut cycles: Vec<_> = runs().map(|line| number(line, "cycles")).collect();
        cycles.sort_by(f64::total_cmp);
        assert_eq!(cycles, expected, "{lines:?}");
        assert!(runs().all(|line| !line.contains("cycles_missing")), "{lines:?}");
    }
}
