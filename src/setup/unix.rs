//! What set-up asks of Linux, Android and macOS.

#![allow(
    unsafe_code,
    reason = "signals, fork and exit handlers and user ids have no safe interface"
)]

use std::ffi::{CStr, OsString, c_int, c_void};
use std::fs::File;
use std::io;
use std::mem::{self, ManuallyDrop};
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStringExt;
use std::ptr;

use libc::{SIG_BLOCK, SIG_SETMASK, pthread_attr_t, pthread_t, sigset_t};

#[cfg(feature = "setup")]
pub(super) use self::system::peak_resident_bytes;
pub(super) use self::system::{ThreadCount, on_exit};
use crate::descriptor::{FileId, write_to_stream};

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
mod system;

pub(super) const THREAD_NAME: &CStr = c"mark-stats";
/// Rust's usual size.
const STACK_BYTES: usize = 2 << 20;
/// A thread raises these itself, and a runtime may depend on handling them.
const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
/// A write raises these on its own thread: at a closed pipe, and at the limit on a file's size.
const WRITE_SIGNALS: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

/// How the exporting thread ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Alone,
    /// It is the last thread, so the program's exit handlers are about to run on it.
    WithProcess,
}

type Body = Box<dyn FnOnce() -> Ending + Send>;

/// A thread that no signal reaches.
///
/// It is not the standard library's, which asks the dynamic loader for a symbol. A collector may
/// hold its lock here, while a library that is being loaded waits for that lock.
pub(super) struct Thread(usize);

impl Thread {
    pub(super) fn spawn(body: Body) -> io::Result<Self> {
        extern "C" fn enter(start: *mut c_void) -> *mut c_void {
            // SAFETY: `spawn` gave up this box to the one thread that it started.
            let (body, starters_mask): (Body, sigset_t) = *unsafe { Box::from_raw(start.cast()) };
            system::name_thread(THREAD_NAME);
            if body() == Ending::WithProcess {
                WRITE_SIGNALS.into_iter().for_each(discard);
                change_mask(SIG_SETMASK, &starters_mask);
            }
            ptr::null_mut()
        }

        // The new thread inherits the mask.
        let before: sigset_t = change_mask(SIG_BLOCK, &all_but(&FAULTS));
        let start: *mut (Body, sigset_t) = Box::into_raw(Box::new((body, before)));
        // SAFETY: both are plain bits, which the calls below fill in.
        let (mut thread, mut attributes): (pthread_t, pthread_attr_t) = unsafe { mem::zeroed() };
        // SAFETY: each call is given locals that nothing else borrows, and `enter` expects `start`.
        #[allow(clippy::multiple_unsafe_ops_per_block, reason = "one argument serves them all")]
        let status: c_int = unsafe {
            libc::pthread_attr_init(&mut attributes);
            libc::pthread_attr_setstacksize(&mut attributes, STACK_BYTES);
            let status: c_int = libc::pthread_create(&mut thread, &attributes, enter, start.cast());
            libc::pthread_attr_destroy(&mut attributes);
            status
        };
        change_mask(SIG_SETMASK, &before);
        if status != 0 {
            // SAFETY: no thread started, so the box is still this one's.
            drop(unsafe { Box::from_raw(start) });
            return Err(io::Error::from_raw_os_error(status));
        }
        // An id is a pointer on some systems, which could not be sent to another thread.
        #[allow(clippy::unnecessary_cast, reason = "its type differs between systems")]
        Ok(Self(thread as usize))
    }

    pub(super) fn join(self) {
        // SAFETY: the thread was started by `spawn`, and this consumes its only handle.
        unsafe { libc::pthread_join(self.0 as pthread_t, ptr::null_mut()) };
    }

    /// Exit handlers run here while the other threads still do.
    pub(super) fn was_killed(&self) -> bool {
        false
    }
}

/// Runs `write` so that it fails where it would otherwise raise a signal.
pub(super) fn without_write_signals<R>(write: impl FnOnce() -> R) -> R {
    let before: sigset_t = change_mask(SIG_BLOCK, &only(&WRITE_SIGNALS));
    let was_pending: [bool; 2] = WRITE_SIGNALS.map(is_pending);
    let result: R = write();
    for (signal, was_pending) in WRITE_SIGNALS.into_iter().zip(was_pending) {
        if !was_pending {
            discard(signal);
        }
    }
    change_mask(SIG_SETMASK, &before);
    result
}

/// Takes `signal`, which the calling thread has blocked, if it is pending.
fn discard(signal: c_int) {
    if is_pending(signal) {
        system::take_signal(&only(&[signal]));
    }
}

fn is_pending(signal: c_int) -> bool {
    let mut pending: sigset_t = only(&[]);
    // SAFETY: the call writes one set, which nothing else borrows.
    unsafe { libc::sigpending(&mut pending) };
    // SAFETY: the call reads that set.
    unsafe { libc::sigismember(&pending, signal) == 1 }
}

/// Returns the calling thread's mask as it was.
fn change_mask(how: c_int, signals: &sigset_t) -> sigset_t {
    let mut before: sigset_t = only(&[]);
    // SAFETY: the call reads one set, and writes another that nothing else borrows.
    unsafe { libc::pthread_sigmask(how, signals, &mut before) };
    before
}

fn only(signals: &[c_int]) -> sigset_t {
    // SAFETY: a set is plain bits, and all zeros is the empty one.
    let mut set: sigset_t = unsafe { mem::zeroed() };
    for &signal in signals {
        // SAFETY: the call writes one set, which nothing else borrows.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}

fn all_but(signals: &[c_int]) -> sigset_t {
    let mut set: sigset_t = only(&[]);
    // SAFETY: the call writes one set, which nothing else borrows.
    unsafe { libc::sigfillset(&mut set) };
    for &signal in signals {
        // SAFETY: as above.
        unsafe { libc::sigdelset(&mut set, signal) };
    }
    set
}

pub(super) fn on_fork(before: extern "C" fn(), parent: extern "C" fn(), child: extern "C" fn()) {
    // SAFETY: the handlers are safe functions. The C library forgets them if this code is unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(parent), Some(child)) };
}

pub(super) fn stderr_file() -> Option<FileId> {
    FileId::behind(libc::STDERR_FILENO)
}

/// Bypasses the standard library's lock, which would stay held for ever in a child forked meanwhile.
pub(super) fn write_to_stderr(text: &[u8]) -> io::Result<()> {
    // SAFETY: the descriptor is only written to, as the standard library does, and never closed.
    write_to_stream(&ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) }), text)
}

/// Whether the program has rights that its user lacks, or was started with any.
pub(super) fn is_privileged() -> bool {
    let [user, effective_user, group, effective_group]: [u32; 4] =
        [libc::getuid, libc::geteuid, libc::getgid, libc::getegid]
            // SAFETY: these calls touch no memory, and can't fail.
            .map(|id: unsafe extern "C" fn() -> u32| unsafe { id() });
    system::was_started_privileged() || user != effective_user || group != effective_group
}

pub(super) fn name_of(bytes: Vec<u8>) -> Option<OsString> {
    Some(OsString::from_vec(bytes))
}
