//! The program's hold on a recorder's outputs.

use std::sync::Arc;
use std::{fmt, io};

use static_assertions::assert_impl_all;

use super::exporter::Task;
use super::life::{Life, Opener};
use super::plan::Plan;
use super::registry::{self, Key};
use super::stderr::Stderr;

/// Keeps the outputs of [`start`](crate::RecorderBuilder::start) running.
///
/// Dropping it writes the remaining cycles, completes the files and stops the thread. If it is
/// never dropped, as in a `static`, the same happens when the process exits. Within 5 seconds,
/// either gives up on a pipe that nobody reads, and completes the other outputs.
///
/// The thread has signals blocked. A process with no such thread writes for itself.
///
/// # Exits
///
/// - `exec` and `_exit` run no handlers, so call [`prepare_exit`](Self::prepare_exit) before them.
/// - The outputs are completed by a destructor. A collection in the destructor of a shared library
///   that is finalised later is not stored.
/// - When the program's last thread ends, the process ends within 0.2 s, and its exit handlers run
///   on the exporting thread. On Linux this needs `/proc` when that thread starts.
/// - After `exec`, a process knows its own run by the header, and its other files by an extended
///   attribute. Both need Linux.
///
/// # Forks
///
/// A fork first waits, for up to 0.25 s, until the finished cycles are written. The child never
/// touches its parent's files, and gains no thread and no file until it begins a cycle.
///
/// A child that has dropped its rights or changed its root by then can't make its files. One that
/// has started other threads gets no exporting thread, because starting one allocates, which is
/// unsafe while another is stopped. [`start_thread`](Self::start_thread) prevents both.
///
/// # Descriptors
///
/// - The crate keeps its descriptors from 768 up, or in the top quarter of a lower limit. It checks
///   each before use, and opens the file again if the program has closed or replaced it.
/// - A file is opened at the lowest free number and moved at once. Another thread that closes that
///   number and reuses it within those microseconds would lose it.
/// - Once descriptor 2 means another file, nothing more is written to it, since it may be the
///   program's data.
#[must_use = "the outputs stop when this is dropped"]
pub struct Outputs {
    /// `None` if there are no outputs.
    key: Option<Key>,
    stderr: Stderr,
}

assert_impl_all!(Outputs: Send, Sync);

impl Outputs {
    pub(super) fn none() -> Self {
        Self { key: None, stderr: Stderr::current() }
    }

    /// Returns once the files exist, and any mistake has been reported.
    pub(super) fn start(plan: Plan, opener: Opener) -> Self {
        let stderr: Stderr = plan.stderr;
        let open = || {
            let (key, life): (Key, Arc<Life>) = registry::insert(plan);
            if opener == Opener::Thread {
                life.start_thread();
            }
            // A failure is on standard error already.
            let _ = life.run(Task::Flush);
            key
        };
        Self { key: registry::enter(open), stderr }
    }

    pub(super) fn is_open(&self) -> bool {
        self.with_life(|life: &Life| !life.is_closed()).unwrap_or(false)
    }

    /// Starts the exporting thread, if this process has none. Call it outside any pause.
    ///
    /// It is needed after [`open_from_env`](crate::RecorderBuilder::open_from_env), and in a forked
    /// child that starts threads, drops its rights or changes its root before its first cycle. Without the thread, cycles wait
    /// in the queue until a [`flush`](Self::flush) or the end, and only the totals are kept of
    /// those that find no room.
    pub fn start_thread(&self) {
        self.with_key(registry::start_thread);
    }

    /// Waits until every finished cycle has been written. The thread writes many times a second
    /// without it. Call it outside any pause.
    ///
    /// # Errors
    /// The kind of the first failure to open or write an output, whose message is on standard
    /// error; or [`TimedOut`](io::ErrorKind::TimedOut) if an output takes nothing for 5 seconds.
    pub fn flush(&self) -> io::Result<()> {
        self.run(Task::Flush)
    }

    /// Like [`flush`](Self::flush), and also gives the stored run its closing line. Call it before
    /// `exec` or `_exit`, which run no handlers. If the process goes on after all, so does the run.
    ///
    /// # Errors
    /// As [`flush`](Self::flush).
    pub fn prepare_exit(&self) -> io::Result<()> {
        self.run(Task::PrepareExit)
    }

    /// Tells the program's user of a problem with the statistics, in one line on standard error.
    ///
    /// Unlike `eprintln!`, it raises no signal at a closed pipe. It writes nothing once descriptor 2
    /// means another file than it did at the start, since that may be the program's data.
    pub fn warn(&self, message: impl fmt::Display) {
        self.stderr.say_promptly(message);
    }

    fn run(&self, task: Task) -> io::Result<()> {
        self.with_life(|life: &Life| life.run(task)).unwrap_or(Ok(()))
    }

    fn with_life<R>(&self, action: impl FnOnce(&Life) -> R) -> Option<R> {
        self.with_key(|key: Key| registry::find(key).as_deref().map(action))?
    }

    fn with_key<R>(&self, action: impl FnOnce(Key) -> R) -> Option<R> {
        registry::enter(|| self.key.map(action))?
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        self.with_key(registry::close);
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outputs").field("is_running", &self.is_open()).finish()
    }
}
