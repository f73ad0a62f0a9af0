//! Where the guard and the exporting thread meet. No pause touches it, and nor does a forked child.

use std::io::ErrorKind;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How long the program waits for a thread that gets nowhere, as with a pipe that nobody empties.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Control {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Requests to write all that is queued: those made, and those served.
    asked: u64,
    served: u64,
    /// Writes that the thread has come back from.
    progress: u64,
    should_stop: bool,
    has_stopped: bool,
    first_failure: Option<ErrorKind>,
}

/// What the thread is to do when it wakes.
pub(super) enum Order {
    CarryOn,
    /// Write all that is queued, then report this request as served.
    Flush(u64),
    Stop,
}

/// The guard's side.
impl Control {
    /// Waits until all that is queued has been written. Returns false if the thread is stuck.
    pub(super) fn flush(&self) -> bool {
        let mut state = self.lock();
        state.asked += 1;
        let request = state.asked;
        self.wait_until(state, &|state| state.served >= request || state.has_stopped)
    }

    /// Waits until the outputs are closed. Returns false if the thread is stuck.
    pub(super) fn stop(&self) -> bool {
        let mut state = self.lock();
        state.should_stop = true;
        self.wait_until(state, &|state| state.has_stopped)
    }

    pub(super) fn has_stopped(&self) -> bool {
        self.lock().has_stopped
    }

    pub(super) fn first_failure(&self) -> Option<ErrorKind> {
        self.lock().first_failure
    }

    fn wait_until(&self, mut state: MutexGuard<'_, State>, done: &dyn Fn(&State) -> bool) -> bool {
        self.changed.notify_all();
        loop {
            let progress = state.progress;
            state = self.wait(state, PATIENCE, done);
            if done(&state) || state.progress == progress {
                return done(&state);
            }
        }
    }
}

/// The thread's side.
impl Control {
    pub(super) fn nap(&self, length: Duration) -> Order {
        let is_wanted = |state: &State| state.should_stop || state.asked > state.served;
        match &*self.wait(self.lock(), length, &is_wanted) {
            state if state.should_stop => Order::Stop,
            state if is_wanted(state) => Order::Flush(state.asked),
            _ => Order::CarryOn,
        }
    }

    pub(super) fn report_progress(&self) {
        self.lock().progress += 1;
    }

    pub(super) fn report_failure(&self, kind: ErrorKind) {
        self.lock().first_failure.get_or_insert(kind);
    }

    pub(super) fn report_served(&self, request: u64) {
        self.lock().served = request;
        self.changed.notify_all();
    }

    pub(super) fn report_stopped(&self) {
        self.lock().has_stopped = true;
        self.changed.notify_all();
    }
}

impl Control {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait<'a>(
        &self,
        state: MutexGuard<'a, State>,
        at_most: Duration,
        until: &dyn Fn(&State) -> bool,
    ) -> MutexGuard<'a, State> {
        let woken = self.changed.wait_timeout_while(state, at_most, |state| !until(state));
        woken.unwrap_or_else(PoisonError::into_inner).0
    }
}
