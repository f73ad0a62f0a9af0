//! Real programs, with the library preloaded.

#![cfg(target_os = "linux")]

mod libgc;
mod run;
mod runtimes;

use run::Run;

#[test]
fn a_process_without_libgc_gets_no_thread_file_or_message() {
    let script = "ls /proc/$$/task | wc -l; ls; exit 7";
    let run = Run::of(&["MARK_STATS=run=run.jsonl,summary,mistake", "sh", "-c", script]);
    assert_eq!((run.status, &*run.stdout, &*run.stderr), (Some(7), "1\n", ""));
}
