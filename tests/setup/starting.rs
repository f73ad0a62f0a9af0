//! The variable, the thread and the guard.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::{io, process};

use mark_stats::{ManualCpuClock, Recorder};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use crate::process::{Collector, alone, wait_until};
use crate::support::{Clocks, number};
use crate::written::{ALL, FILES, assert_all_hold, cycles_in, json_lines, names_in};

/// The exporting thread's folder in procfs.
fn exporting_thread() -> Option<PathBuf> {
    let mut threads = fs::read_dir("/proc/self/task").unwrap().map(|it| it.unwrap().path());
    threads.find(|it| fs::read_to_string(it.join("comm")).is_ok_and(|name| name == "mark-stats\n"))
}

fn redirect_stderr(to: &impl AsRawFd) {
    // SAFETY: both descriptors are open, and standard error stays so.
    assert_eq!(unsafe { libc::dup2(to.as_raw_fd(), 2) }, 2);
}

fn make_pipe() {
    // SAFETY: the name ends in NUL.
    assert_eq!(unsafe { libc::mkfifo(c"pipe".as_ptr(), 0o600) }, 0);
}

#[test]
fn with_no_variable_the_recorder_is_off_and_no_thread_starts() {
    let ended = alone(None, || {
        let (recorder, outputs) = Recorder::builder(2).start_from_env().unwrap();
        assert!(!recorder.is_enabled() && exporting_thread().is_none());
        assert_eq!(recorder.worker(0).scan(|_| 7), 7);
        outputs.flush().unwrap();
        assert!(Recorder::builder(0).start_from_env().is_err());
    });
    ended.assert_quiet();
    assert_eq!(names_in(ended.folder()), [""; 0]);
}

#[test]
fn a_recorder_that_the_program_turned_off_stays_off() {
    let ended = alone(Some(ALL), || {
        assert!(!Recorder::builder(1).enabled(false).start_from_env().unwrap().0.is_enabled());
    });
    ended.assert_quiet();
    assert_eq!(names_in(ended.folder()), [""; 0]);
}

#[test]
fn the_variable_feeds_every_output_until_the_guard_is_dropped() {
    let ended = alone(Some(&format!("{ALL},log=stderr,hsperf,summary")), || {
        let clocks = Clocks::default();
        let mut builder = clocks.builder(2);
        builder.kind("major");
        let (recorder, outputs) = builder.start_from_env().unwrap();
        let has_counters = || {
            let mut folders = fs::read_dir("/tmp").unwrap().flatten();
            folders.any(|it| {
                it.file_name().as_encoded_bytes().starts_with(b"hsperfdata_")
                    && it.path().join(process::id().to_string()).exists()
            })
        };
        assert!(has_counters());
        assert_all_hold(".", "", &[]);
        let collector = Collector { clocks, recorder, outputs };
        collector.collect(3);
        drop(collector);
        assert!(!has_counters());
        wait_until(|| exporting_thread().is_none());
    });
    let messages = ended.messages();
    assert!(messages[..3].iter().map(|line| number(line, "gc")).eq(1..=3));
    assert!(messages[3..].contains(&"3 cycles of kind major"), "{messages:?}");
    assert_all_hold(ended.folder(), "", &[1, 2, 3]);
    assert!(fs::read_to_string(ended.folder().join("gc.json")).unwrap().contains("worker 0"));
}

#[test]
fn a_run_has_a_header_and_a_closing_line() {
    let ended = alone(None, || {
        let clocks = Clocks { cpu: ManualCpuClock::with_scheduler(3), ..Clocks::default() };
        let (recorder, outputs) = clocks.builder(2).start("run=%p.jsonl").unwrap();
        let collector = Collector { clocks, recorder, outputs };
        collector.collect(2);
        drop(collector.recorder.cycle());
        collector.clocks.idle(7);
        collector.recorder.set_final_heap(300, 5000);
        drop(collector);

        let lines = json_lines(format!("{}.jsonl", process::id()));
        let header = &lines[0]["run"];
        assert!(header["program"].as_str().unwrap().starts_with("setup-"));
        assert_eq!(
            [&header["pid"], &header["workers"]],
            [process::id(), 2].map(|it| json!(it)).each_ref()
        );
        assert_eq!((&header["cpus"], header.get("quota")), (&json!(3), Some(&json!(null))));
        let record: mark_stats::CycleRecord = serde_json::from_value(lines[1].clone()).unwrap();
        let start = serde_json::to_value(record.recorder_started_at()).unwrap();
        assert_eq!(header["start_time"]["seconds"], start["secs_since_epoch"]);
        assert_eq!(header["start_time"]["nanos"], start["nanos_since_epoch"]);
        assert_eq!(record.heap_after(), Some(4096));
        let resident = &lines[3]["end"]["peak_resident_bytes"];
        // gVisor keeps no such figure.
        let status = std::fs::read_to_string("/proc/self/status");
        let is_kept = status.map_or(true, |status| status.contains("VmHWM:"));
        assert_eq!(resident.as_u64().map(|bytes| bytes > 1 << 20), is_kept.then_some(true));
        let end = json!({
            "elapsed_ns": 2_000_007, "cycles": 2, "records_lost": 0, "cycles_abandoned": 1,
            "finished": {"cycles": 2, "pauses": 2, "pause_ns": 2_000_000, "longest_pause_ns": 1_000_000},
            "process_cpu_ns": 2_000_000, "process_system_ns": 0, "peak_resident_bytes": resident,
            "final_allocated_bytes": 300, "final_capacity_bytes": 5000,
        });
        assert_eq!(lines[3..], [json!({"end": end})]);
    });
    ended.assert_quiet();
}

#[test]
fn the_thread_blocks_signals_and_its_starter_keeps_its_own() {
    let ended = alone(None, || {
        let blocked = |thread: PathBuf| {
            let status = fs::read_to_string(thread.join("status")).unwrap();
            let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:\t")).unwrap();
            u64::from_str_radix(mask, 16).unwrap()
        };
        let before = blocked("/proc/thread-self".into());
        let _collector = Collector::start("log=gc.log");
        assert_eq!(blocked("/proc/thread-self".into()), before);
        let mask = blocked(exporting_thread().unwrap());
        for signal in [libc::SIGINT, libc::SIGPIPE, libc::SIGPWR, libc::SIGXCPU, libc::SIGRTMIN()] {
            assert_ne!(mask & (1 << (signal - 1)), 0, "{signal}");
        }
    });
    ended.assert_quiet();
}

#[test]
fn each_line_of_the_log_is_one_write() {
    let ended = alone(None, || {
        // A datagram holds exactly what one call wrote.
        let (writer, reader) = UnixDatagram::pair().unwrap();
        redirect_stderr(&writer);
        Collector::start("log=stderr").collect(3);
        for cycle in 1..=3 {
            let mut buffer = [0; 8192];
            let length = reader.recv(&mut buffer).unwrap();
            let line = str::from_utf8(&buffer[..length]).unwrap();
            assert_eq!((number(line, "gc"), line.find('\n')), (cycle, Some(length - 1)));
        }
    });
    ended.assert_quiet();
}

#[test]
fn a_mistake_gets_one_message_and_the_other_outputs_go_on() {
    let ended = alone(None, || Collector::start("lgo=a,log=gc.log,sumary").collect(1));
    let [message] = ended.messages()[..] else { panic!("{}", ended.stderr) };
    assert!(message.starts_with("MARK_STATS: ignoring \"lgo=a\" (and 1 more): the items are run="));
    assert_eq!(cycles_in(ended.folder().join("gc.log")), [1]);
}

#[test]
fn with_no_output_that_works_the_recorder_is_off() {
    let ended = alone(None, || {
        make_pipe();
        for text in ["yes", "run=missing/gc.jsonl", "jfr=.", "log=pipe"] {
            let collector = Collector::start(text);
            assert!(!collector.recorder.is_enabled());
            assert_eq!(collector.outputs.flush().is_ok(), text == "yes");
            collector.collect(1);
        }
    });
    let causes = ["\"yes\"", "missing/gc.jsonl\": No such", "Is a directory", "nothing reads"];
    assert_eq!(ended.messages().len(), causes.len());
    assert!(ended.messages().iter().zip(causes).all(|(line, cause)| line.contains(cause)));
}

#[test]
fn a_wrong_declaration_is_an_error_and_harms_no_file() {
    let ended = alone(None, || {
        fs::write("gc.log", "kept").unwrap();
        assert!(Recorder::builder(0).start("log=gc.log").is_err());
        assert_eq!(fs::read("gc.log").unwrap(), b"kept");
    });
    ended.assert_quiet();
}

#[test]
fn no_text_makes_anything_panic() {
    let ended = alone(None, || {
        // With no slash, spelled out or escaped, every name stays in the test's folder.
        let name = "(run|log|jfr|trace|hsperf|summary|keep|max_size|[^/%]{0,3})";
        let value = "(stderr|%p|%00|%2C|%FF|%z|[0-9]{1,21}|[KMG.= ]|[^/%]|x{300}){0,3}";
        let texts =
            proptest::string::string_regex(&format!("({name}(={value})?,){{0,6}}")).unwrap();
        let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
        let config = Config { cases: 200, rng_seed, failure_persistence, ..Config::default() };
        let run = |text: String| {
            Collector::start(&text).collect(2);
            Ok(())
        };
        TestRunner::new(config).run(&texts, run).unwrap();
    });
    assert!(ended.messages().len() > 100 && !ended.stderr.contains("panicked"), "{}", ended.stderr);
}

#[test]
fn a_killed_process_leaves_whole_files_with_what_the_thread_had_time_for() {
    let ended = alone(None, || {
        let collector = Collector::start(ALL);
        collector.collect(3);
        // The timeline is written last.
        let is_written = |text: String| text.contains("\"gc\":3") && text.ends_with("]\n");
        wait_until(|| fs::read_to_string(FILES[3]).is_ok_and(is_written));
        // SAFETY: it only ends the process.
        unsafe { libc::raise(libc::SIGKILL) };
    });
    assert_eq!(ended.status.signal(), Some(libc::SIGKILL));
    assert_all_hold(ended.folder(), "", &[1, 2, 3]);
}

#[test]
fn a_closed_pipe_does_not_kill_a_program_that_has_not_ignored_its_signal() {
    let ended = alone(None, || {
        // SAFETY: it restores what a C program starts with.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        redirect_stderr(&io::pipe().unwrap().1);
        Collector::start("mistake,log=stderr,summary,run=gc.jsonl").collect(2);
    });
    ended.assert_quiet();
    assert_eq!(cycles_in(ended.folder().join("gc.jsonl")), [1, 2]);
}

#[test]
fn a_pipe_that_nobody_empties_holds_up_neither_cycles_nor_the_exit() {
    let ended = alone(None, || {
        make_pipe();
        let reader = File::options().read(true).custom_flags(libc::O_NONBLOCK).open("pipe");
        // Open until the process ends, or the blocked thread would report a broken pipe.
        std::mem::forget(reader.unwrap());
        let collector = Collector::start("run=pipe");
        while collector.recorder.records_lost() == 0 {
            collector.collect(1000);
        }
        assert_eq!(collector.outputs.flush().unwrap_err().kind(), ErrorKind::TimedOut);
    });
    let [given_up, lost] = ended.messages()[..] else { panic!("{}", ended.stderr) };
    assert!(given_up.ends_with("pipe\": it isn't being read"), "{given_up}");
    assert!(lost.contains("missing, except in the totals"), "{lost}");
}
