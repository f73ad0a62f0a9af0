//! The one way in which the crate keeps a file open.
//!
//! Descriptors belong to the whole process. A program may close them all, as a daemon does, and
//! then open files of its own under the same numbers. So an [`OwnFile`] moves to a number that the
//! program is unlikely to reach, and checks that the number still means its file before each use.

#[cfg_attr(any(target_os = "linux", target_os = "android", target_os = "macos"), path = "unix.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "android", target_os = "macos")),
    path = "portable.rs"
)]
mod os;
mod stream;

pub(crate) use os::*;
pub(crate) use stream::{IsAwaited, with_stall_limit, write_to_stream};

/// Runs `work` so that a pending `pthread_cancel` can't unwind through it, which would abort. Each
/// `open`, `read`, `write` and `close` acts on one, even in a thread that is already ending.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the `libc` crate doesn't declare the call")]
pub(crate) fn without_cancellation<R>(work: impl FnOnce() -> R) -> R {
    use std::ffi::c_int;

    const DISABLED: c_int = 1;
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: c_int, before: &mut c_int) -> c_int;
    }
    let mut before: c_int = DISABLED;
    pthread_setcancelstate(DISABLED, &mut before);
    let result: R = work();
    pthread_setcancelstate(before, &mut 0);
    result
}

/// Android and Windows have no cancellation, and macOS doesn't unwind for it.
#[cfg(not(target_os = "linux"))]
pub(crate) fn without_cancellation<R>(work: impl FnOnce() -> R) -> R {
    work()
}
