//! The program's hold on the exporting thread.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{fmt, io, mem};

use static_assertions::assert_impl_all;

use super::control::Control;
use super::settings::Settings;
use super::{exporter, os, say};
use crate::Recorder;
use crate::export::process::Process;

/// Rust's usual size. Naming one also spares the new thread a look at the environment.
const STACK_BYTES: usize = 2 << 20;

/// Keeps the outputs of [`start`](crate::RecorderBuilder::start) running.
///
/// Dropping it writes the remaining cycles, completes the files and stops the thread. It gives up
/// on an output that takes nothing for 5 seconds, such as a pipe that nobody reads. In a forked
/// child it does nothing.
#[must_use = "the outputs stop when this is dropped"]
pub struct Outputs(Option<Thread>);

assert_impl_all!(Outputs: Send, Sync);

struct Thread {
    handle: JoinHandle<()>,
    control: Arc<Control>,
    owner: Process,
}

impl Outputs {
    /// Returns once the files exist, and any mistake has been reported.
    pub(super) fn start(recorder: &Recorder, capacity: usize, settings: Settings) -> Self {
        if settings.outputs.is_empty() && settings.mistake.is_none() {
            return Self(None);
        }
        let control = Arc::<Control>::default();
        let (recorder, theirs) = (recorder.clone(), Arc::clone(&control));
        let export = move || exporter::run(&recorder, capacity, settings, &theirs);
        let thread = thread::Builder::new().name("mark-stats".to_owned()).stack_size(STACK_BYTES);
        match os::with_signals_blocked(|| thread.spawn(export)) {
            Ok(handle) => {
                control.flush();
                Self(Some(Thread { handle, control, owner: Process::current() }))
            }
            Err(error) => {
                say(format_args!("can't start the exporting thread: {error}"));
                Self(None)
            }
        }
    }

    pub(super) fn is_running(&self) -> bool {
        self.control().is_some_and(|control| !control.has_stopped())
    }

    /// Waits until every finished cycle has been written, as before `exec` or an abrupt exit. The
    /// thread writes several times a second without it. Call it outside any pause.
    ///
    /// # Errors
    /// The kind of the first failure to open or write an output, whose message is on standard
    /// error; or [`TimedOut`](io::ErrorKind::TimedOut) if an output takes nothing for 5 seconds.
    pub fn flush(&self) -> io::Result<()> {
        let Some(control) = self.control() else { return Ok(()) };
        if !control.flush() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        control.first_failure().map_or(Ok(()), |kind| Err(kind.into()))
    }

    fn control(&self) -> Option<&Control> {
        self.0.as_ref().filter(|thread| thread.owner.is_current()).map(|thread| &*thread.control)
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        let Some(thread) = self.0.take() else { return };
        if !thread.owner.is_current() {
            // The thread is the parent's. It may have held the lock when this process was forked.
            mem::forget(thread);
        } else if thread.control.stop() {
            let _ = thread.handle.join();
        }
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outputs").field("is_running", &self.is_running()).finish()
    }
}
