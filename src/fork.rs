//! Tells a forked child from its parent, with no system call.
//!
//! A child inherits its parent's memory but only one of its threads. Whatever holds a thread's
//! state or the parent's figures notes its [`Generation`], and treats any other's as stale.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// A fork happens to the whole process, so this can't belong to a recorder.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between the program's start and this process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Generation(u32);

impl Generation {
    #[inline]
    pub(crate) fn current() -> Self {
        Self(FORKS.load(Relaxed))
    }

    #[inline]
    pub(crate) fn is_current(self) -> bool {
        self == Self::current()
    }

    /// For a shared word.
    pub(crate) fn raw(self) -> u64 {
        self.0.into()
    }
}

/// Counts forks from now on.
#[allow(unsafe_code, reason = "the standard library has no hook for a fork")]
pub(crate) fn watch() {
    #[cfg(any(target_os = "linux", target_os = "android", target_os = "macos"))]
    {
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Relaxed);
        }
        // Not a `Once`, which a child could inherit half done and wait on for ever.
        static IS_WATCHING: std::sync::atomic::AtomicBool =
            std::sync::atomic::AtomicBool::new(false);
        if !IS_WATCHING.swap(true, Relaxed) {
            // SAFETY: the handler only adds to an atomic, which a child may do at once.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        }
    }
}
