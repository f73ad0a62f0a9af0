//! Processes for tests that change what a whole process shares.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};

use mark_stats::{Outputs, Recorder};
use tempfile::TempDir;

use crate::support::Clocks;

const IS_ALONE: &str = "SETUP_TEST_IS_ALONE";
/// Only a hang takes this long.
const DEADLINE_SECONDS: u32 = 120;

pub struct Ended {
    pub status: ExitStatus,
    pub stderr: String,
    folder: TempDir,
}

impl Ended {
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Its standard error, if it succeeded.
    #[track_caller]
    pub fn messages(&self) -> Vec<&str> {
        assert!(self.status.success(), "{}: {}", self.status, self.stderr);
        self.stderr.lines().collect()
    }

    #[track_caller]
    pub fn assert_quiet(&self) {
        assert_eq!(self.messages(), [""; 0]);
    }
}

/// Runs the calling test again in an empty folder, as a process that does `work` and exits.
pub fn alone(variable: Option<&str>, work: impl FnOnce()) -> Ended {
    if env::var_os(IS_ALONE).is_some() {
        exit_after(work);
    }
    let folder = TempDir::new().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env(IS_ALONE, "1").env_remove("MARK_STATS").current_dir(&folder);
    let output = command.envs(variable.map(|text| ("MARK_STATS", text))).output().unwrap();
    assert!(output.stdout.windows(14).any(|text| text == b"running 1 test"));
    Ended { status: output.status, stderr: String::from_utf8_lossy(&output.stderr).into(), folder }
}

/// Does `work` in a forked child. Returns its id.
pub fn fork(work: impl FnOnce()) -> i32 {
    // SAFETY: the caller is `alone`, so the only other threads are those that the test is about.
    match unsafe { libc::fork() } {
        0 => exit_after(work),
        child => child,
    }
}

#[track_caller]
pub fn assert_succeeds(child: i32) {
    let mut status = -1;
    // SAFETY: the call writes one integer, and nothing else borrows `status`.
    let ended = unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!((ended, status), (child, 0));
}

fn exit_after(work: impl FnOnce()) -> ! {
    // SAFETY: it only sets a timer.
    unsafe { libc::alarm(DEADLINE_SECONDS) };
    let failed = panic::catch_unwind(AssertUnwindSafe(work)).is_err();
    // SAFETY: it only ends the process.
    unsafe { libc::_exit(failed.into()) }
}

/// For what the exporting thread does in its own time.
pub fn wait_until(mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(DEADLINE_SECONDS.into());
    while !done() {
        assert!(Instant::now() < deadline);
        thread::sleep(Duration::from_millis(10));
    }
}

pub struct Collector {
    pub clocks: Clocks,
    pub recorder: Recorder,
    pub outputs: Outputs,
}

impl Collector {
    pub fn start(text: &str) -> Self {
        let clocks = Clocks::default();
        let (recorder, outputs) = clocks.builder(2).start(text).unwrap();
        Self { clocks, recorder, outputs }
    }

    /// Runs cycles of 1 ms.
    pub fn collect(&self, cycles: u64) {
        for _ in 0..cycles {
            let mut cycle = self.recorder.cycle();
            self.recorder.worker(0).scan(|_| self.clocks.busy(1_000_000));
            cycle.set_heap_after(4096);
            cycle.finish().unwrap();
        }
    }

    pub fn collect_and_flush(&self, cycles: u64) {
        self.collect(cycles);
        self.outputs.flush().unwrap();
    }
}
