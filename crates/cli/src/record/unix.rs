//! Runs the command so that whoever started us can signal it and wait for it as if it were us.

#![allow(unsafe_code, reason = "no safe call reads a signal's disposition, or sets it in a child")]

use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{fs, io, ptr, thread};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions, kill_process, setrlimit};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// Those that people and supervisors send, and that would otherwise end us and leave the command.
const PASSED_ON: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

/// Rust's runtime ignores the signal before `main`, and restores its default in each child. A
/// service manager may have meant the command to ignore it.
static IGNORED_SIGPIPE: AtomicBool = AtomicBool::new(false);

#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_sigpipe() {
        IGNORED_SIGPIPE.store(is_ignored(SIGPIPE), SeqCst);
    }
    note_sigpipe
};

/// Runs commands one at a time. Until it is dropped, signals go to the command and don't end us.
pub struct Launcher {
    signals: SignalsInfo<WithRawSiginfo>,
    /// Signals that we were started to ignore, and whose handling we have changed.
    to_ignore: Vec<c_int>,
    /// Children that a shell gave us before any command, as for `2> >(tee log)`.
    inherited: Vec<String>,
    is_over: Arc<AtomicBool>,
    was_signalled: bool,
}

impl Launcher {
    pub fn new() -> io::Result<Self> {
        // A handler would undo `nohup`, since only an ignored signal stays ignored in the command.
        let caught: Vec<c_int> =
            PASSED_ON.into_iter().filter(|&it: &c_int| !is_ignored(it)).collect();
        let changed: [(c_int, bool); 2] =
            [(SIGPIPE, IGNORED_SIGPIPE.load(SeqCst)), (SIGCHLD, is_ignored(SIGCHLD))];
        let to_ignore: Vec<c_int> = changed
            .iter()
            .filter(|it: &&(c_int, bool)| it.1)
            .map(|it: &(c_int, bool)| it.0)
            .collect();
        let is_over: Arc<AtomicBool> = Arc::default();
        for &signal in &caught {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_over))?;
        }
        // Orphans then become our children, which is how we learn of a daemon.
        #[cfg(target_os = "linux")]
        let _ = process::set_child_subreaper(Some(process::getpid()));
        let signals: SignalsInfo<WithRawSiginfo> =
            SignalsInfo::new(caught.iter().chain(&[SIGCHLD]))?;
        Ok(Self { signals, to_ignore, inherited: children(), is_over, was_signalled: false })
    }

    pub fn run(&mut self, command: &mut Command) -> io::Result<ExitStatus> {
        for signal in self.to_ignore.clone() {
            let ignore = move || {
                // SAFETY: ignoring a signal installs no code.
                unsafe { libc::signal(signal, libc::SIG_IGN) };
                Ok(())
            };
            // SAFETY: the closure makes one call, which is safe between `fork` and `exec`.
            unsafe { command.pre_exec(ignore) };
        }
        #[allow(clippy::zombie_processes, reason = "the loop below reaps every child")]
        let child: Child = command.spawn()?;
        let id: Pid = Pid::from_child(&child);
        // One thread both signals and reaps, so no signal can go to a process id that has been reused.
        loop {
            while let Some((ended, status)) = process::wait(WaitOptions::NOHANG)? {
                if ended == id {
                    return Ok(ExitStatus::from_raw(status.as_raw()));
                }
            }
            for signal in
                self.signals.wait().filter(|signal: &libc::siginfo_t| signal.si_signo != SIGCHLD)
            {
                self.was_signalled = true;
                let ours: Option<Signal> = Signal::from_named_raw(signal.si_signo);
                if let Some(ours) = ours.filter(|_: &Signal| !is_from_keyboard(&signal)) {
                    // It fails if the command has become another user's, and then nothing can be done.
                    let _ = kill_process(id, ours);
                }
            }
        }
    }

    /// Whether any signal but a child's ending has come so far.
    pub fn was_signalled(&mut self) -> bool {
        self.was_signalled |=
            self.signals.pending().any(|signal: libc::siginfo_t| signal.si_signo != SIGCHLD);
        self.was_signalled
    }

    /// Whether any process that a command started still runs, once they have had `grace` to end.
    pub fn has_descendants_after(&mut self, grace: Duration) -> bool {
        const POLL: Duration = Duration::from_millis(10);
        let deadline: Instant = Instant::now() + grace;
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                Ok(None) if self.has_only_inherited_children() => return false,
                Ok(None) if self.was_signalled() || Instant::now() >= deadline => return true,
                Ok(None) => thread::sleep(POLL),
                Err(_) => return false,
            }
        }
    }

    fn has_only_inherited_children(&self) -> bool {
        !self.inherited.is_empty()
            && children().iter().all(|id: &String| self.inherited.contains(id))
    }
}

/// The ids of our children, where Linux lists them.
fn children() -> Vec<String> {
    let ids: String = fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
    ids.split_whitespace().map(str::to_owned).collect()
}

impl Drop for Launcher {
    fn drop(&mut self) {
        self.is_over.store(true, SeqCst);
    }
}

/// Ends as the command did, by the same signal if it was killed.
pub fn pass_on(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return status.code().map_or(ExitCode::FAILURE, |code: i32| ExitCode::from(code as u8));
    };
    // Our core would replace the command's.
    if setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).is_ok() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    ExitCode::from(128 + signal as u8)
}

/// The terminal sends these to the command too, and many programs take a second as "quit now".
#[cfg(target_os = "linux")]
fn is_from_keyboard(signal: &libc::siginfo_t) -> bool {
    signal.si_code == libc::SI_KERNEL && matches!(signal.si_signo, SIGINT | SIGQUIT)
}

#[cfg(not(target_os = "linux"))]
fn is_from_keyboard(_signal: &libc::siginfo_t) -> bool {
    false
}

fn is_ignored(signal: c_int) -> bool {
    let mut action: MaybeUninit<libc::sigaction> = MaybeUninit::zeroed();
    // SAFETY: with no new action, the call only writes the current one to `action`.
    unsafe { libc::sigaction(signal, ptr::null(), action.as_mut_ptr()) };
    // SAFETY: all zeros is a valid `sigaction`, as is whatever the call wrote.
    unsafe { action.assume_init() }.sa_sigaction == libc::SIG_IGN
}
