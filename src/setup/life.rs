//! Who drives a recorder's [`Exporter`] in one process, from its start to its end.
//!
//! ```text
//!                                  start_thread
//!   Resting ─────────────────────────────────────────────────────────────> Running
//!      │    <─────────────────────────────────────────────────────────────    │
//!      │             the program has no thread of its own left                │
//!      └────────────────────────────> Closed <────────────────────────────────┘
//! ```
//!
//! While it is running, the exporting thread does all the I/O, and callers wait for it only as long
//! as it gets on. While it rests, a caller drives it on its own thread. No pause touches any of this.
//!
//! A stream that isn't read is given up once it holds up a caller that drives, or the program's end.

use std::io::{self, ErrorKind};
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::exporter::{Exporter, Outcome, Task};
use super::os::{self, Ending, Thread};
use super::threads::{self, ProgramWatch};
use crate::descriptor::{IsAwaited, with_stall_limit};

/// How long the program waits for a thread that gets nowhere, as with a disk that hangs. A stream
/// is given up sooner, so that the other outputs can still be completed.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// The thread that opens the outputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Opener {
    Caller,
    Thread,
}

pub(super) struct Life {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    stage: Stage,
    /// The last thread that was started, until it is joined.
    thread: Option<Thread>,
    /// The exporter, on its way to that thread.
    handed_over: Option<Box<Exporter>>,
    /// The greatest task that is waiting for the thread.
    task: Task,
    /// Requests for a task: those made, and those served.
    asked: u64,
    served: u64,
    /// The latest request that is to end the run.
    ending: u64,
    /// Writes that the thread has come back from.
    writes: u64,
    first_failure: Option<ErrorKind>,
}

enum Stage {
    Resting(Box<Exporter>),
    Running,
    Closed,
}

impl Life {
    pub(super) fn new(exporter: Exporter) -> Arc<Self> {
        let state: State = State {
            stage: Stage::Resting(Box::new(exporter)),
            thread: None,
            handed_over: None,
            task: Task::Poll,
            asked: 0,
            served: 0,
            ending: 0,
            writes: 0,
            first_failure: None,
        };
        Arc::new(Self { state: Mutex::new(state), changed: Condvar::new() })
    }

    /// Starts the thread, if the exporter rests and the system has a thread to give.
    pub(super) fn start_thread(self: &Arc<Self>) {
        let mut state: MutexGuard<'_, State> = self.lock();
        let Some(mut exporter) = state.take_exporter() else { return };
        let life: Arc<Self> = Arc::clone(self);
        match Thread::spawn(Box::new(move || life.serve())) {
            Ok(thread) => (state.thread, state.handed_over) = (Some(thread), Some(exporter)),
            Err(error) => {
                exporter.explain_missing_thread(&error);
                state.put_back(exporter);
            }
        }
    }

    /// Has `task` done, and waits for that as long as the outputs get on.
    ///
    /// # Errors
    /// The kind of the first failure so far, or `TimedOut`.
    pub(super) fn run(&self, task: Task) -> io::Result<()> {
        let mut state: MutexGuard<'_, State> = self.lock();
        let request: u64 = self.ask(&mut state, task);
        while !state.has_served(request) {
            let writes: u64 = state.writes;
            state = self.await_service(state, request, PATIENCE);
            if !state.has_served(request) && state.writes == writes && state.is_running() {
                return Err(ErrorKind::TimedOut.into());
            }
        }
        state.first_failure.map_or(Ok(()), |kind: ErrorKind| Err(kind.into()))
    }

    /// Has what is queued written, but waits only `at_most`, and not at all if the thread is behind.
    pub(super) fn flush_briefly(&self, at_most: Duration) {
        let mut state: MutexGuard<'_, State> = self.lock();
        if state.has_served(state.asked) {
            let request: u64 = self.ask(&mut state, Task::Flush);
            drop(self.await_service(state, request, at_most));
        }
    }

    fn ask(&self, state: &mut State, task: Task) -> u64 {
        (state.task, state.asked) = (state.task.max(task), state.asked + 1);
        if task >= Task::PrepareExit {
            state.ending = state.asked;
        }
        self.changed.notify_all();
        state.asked
    }

    /// Serves `request` on the calling thread if the exporter rests, or else waits for its driver.
    fn await_service<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        request: u64,
        at_most: Duration,
    ) -> MutexGuard<'a, State> {
        if let Some(mut exporter) = state.take_exporter() {
            let is_awaited: IsAwaited = Box::new(|| true);
            state = os::without_write_signals(|| self.step(state, &mut exporter, is_awaited));
            state.put_back(exporter);
            self.changed.notify_all();
        } else if !state.thread.as_ref().is_some_and(Thread::was_killed) {
            let is_over = |state: &State| state.has_served(request) || !state.is_running();
            state = self.wait(state, at_most, &is_over);
        }
        state
    }

    /// Completes the outputs, and sees the thread end, since its code may be about to be unloaded.
    ///
    /// It starts none for this. If the process is exiting because its last thread has ended, the C
    /// library would call `exit` a second time when that one did.
    pub(super) fn close(&self) {
        let _ = self.run(Task::Close);
        let mut state: MutexGuard<'_, State> = self.lock();
        let ended: Option<Thread> =
            matches!(state.stage, Stage::Closed).then(|| state.thread.take()).flatten();
        drop(state);
        ended.into_iter().for_each(Thread::join);
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self.lock().stage, Stage::Closed)
    }

    /// The body of the exporting thread.
    fn serve(self: &Arc<Self>) -> Ending {
        let _counted: threads::Counted = threads::count_exporting_thread();
        let mut state: MutexGuard<'_, State> = self.lock();
        let Some(mut exporter) = state.handed_over.take() else { return Ending::Alone };
        loop {
            state = self.wait(state, exporter.nap(), &|state: &State| state.asked > state.served);
            let life: Arc<Self> = Arc::clone(self);
            state = self.step(state, &mut exporter, Box::new(move || life.is_program_ending()));
            if matches!(state.stage, Stage::Closed) {
                return Ending::Alone;
            }
            if exporter.has_outlived_program() {
                // The process exits when this thread ends, and its handlers may still collect.
                state.put_back(exporter);
                self.changed.notify_all();
                return Ending::WithProcess;
            }
        }
    }

    fn is_program_ending(&self) -> bool {
        let state: MutexGuard<'_, State> = self.lock();
        let is_asked_to_end: bool = !state.has_served(state.ending);
        drop(state);
        is_asked_to_end || ProgramWatch::new().has_ended()
    }

    /// Does the task that is waiting, without the lock, and reports it as served.
    fn step<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        exporter: &mut Exporter,
        is_awaited: IsAwaited,
    ) -> MutexGuard<'a, State> {
        let (task, request): (Task, u64) = (mem::replace(&mut state.task, Task::Poll), state.asked);
        drop(state);
        let report = |failure: Option<ErrorKind>| {
            let mut state: MutexGuard<'_, State> = self.lock();
            state.writes += 1;
            state.first_failure = state.first_failure.or(failure);
        };
        // Only the program's own clock can panic here.
        let work = AssertUnwindSafe(|| exporter.run(task, &report));
        let outcome: Outcome =
            with_stall_limit(is_awaited, || panic::catch_unwind(work)).unwrap_or(Outcome::Closed);

        let mut state: MutexGuard<'a, State> = self.lock();
        state.served = request;
        if outcome == Outcome::Closed {
            state.stage = Stage::Closed;
        }
        self.changed.notify_all();
        state
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait<'a>(
        &self,
        state: MutexGuard<'a, State>,
        at_most: Duration,
        until: &dyn Fn(&State) -> bool,
    ) -> MutexGuard<'a, State> {
        let is_early = |state: &mut State| !until(state);
        let woken = self.changed.wait_timeout_while(state, at_most, is_early);
        woken.unwrap_or_else(PoisonError::into_inner).0
    }
}

impl State {
    fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running)
    }

    fn has_served(&self, request: u64) -> bool {
        self.served >= request || matches!(self.stage, Stage::Closed)
    }

    /// Makes the calling thread the one that drives, if nobody does.
    fn take_exporter(&mut self) -> Option<Box<Exporter>> {
        match mem::replace(&mut self.stage, Stage::Running) {
            Stage::Resting(exporter) => Some(exporter),
            other => {
                self.stage = other;
                None
            }
        }
    }

    fn put_back(&mut self, exporter: Box<Exporter>) {
        if self.is_running() {
            self.stage = Stage::Resting(exporter);
        }
    }
}
