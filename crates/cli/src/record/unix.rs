//! Runs the command so that whoever started us can signal it and wait for it as if it were us.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// Those that people and supervisors send, and that would otherwise end us and leave the command.
const PASSED_ON: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    // A handler would undo `nohup`, since only an ignored signal stays ignored in the command.
    let caught: Vec<_> = PASSED_ON.into_iter().filter(|&signal| !is_ignored(signal)).collect();
    let has_ended = Arc::new(AtomicBool::new(false));
    for &signal in &caught {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&has_ended))?;
    }
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(caught.iter().chain(&[SIGCHLD]))?;

    // One thread both signals and reaps, so no signal can go to a process id that has been reused.
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            has_ended.store(true, Ordering::SeqCst);
            return Ok(status);
        }
        let ours = signals.wait().filter(|it| it.si_signo != SIGCHLD && !is_from_keyboard(it));
        for signal in ours.filter_map(|it| Signal::from_named_raw(it.si_signo)) {
            // It fails if the command has become another user's, and then there is nothing to do.
            let _ = kill_process(Pid::from_child(&child), signal);
        }
    }
}

/// Ends as the command did, by the same signal if it was killed.
pub fn pass_on(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8));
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

#[allow(unsafe_code, reason = "no safe call reads a signal's disposition")]
fn is_ignored(signal: c_int) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action, the call only writes the current one to `action`.
    unsafe { libc::sigaction(signal, ptr::null(), action.as_mut_ptr()) };
    // SAFETY: all zeros is a valid `sigaction`, as is whatever the call wrote.
    unsafe { action.assume_init() }.sa_sigaction == libc::SIG_IGN
}
