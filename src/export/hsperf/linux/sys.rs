//! Safe forms of the two things that the file needs `unsafe` for.

#![allow(unsafe_code, reason = "fork handlers and the account database have no safe interface")]

use std::ffi::CStr;
use std::fs::File;
use std::mem::{self, MaybeUninit};
use std::os::fd::AsRawFd;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};

use crate::export::process::Process;

/// Room for an account's strings: 16 times what glibc suggests.
const ACCOUNT_BYTES: usize = 16 * 1024;

/// The descriptor that a forked child closes. One is enough, as a process has one such file.
static UNSHARED: AtomicI32 = AtomicI32::new(NONE);
const NONE: i32 = -1;

/// A file that a forked child closes at once.
///
/// The child would share its lock. After a daemon's parent has exited, that would keep the file
/// alive, and `jps` would go on listing the parent.
#[derive(Debug)]
pub(super) struct UnsharedFile {
    file: Option<File>,
    owner: Process,
}

impl UnsharedFile {
    pub(super) fn new(file: File) -> Self {
        static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
        if !HAS_HANDLER.swap(true, SeqCst) {
            // SAFETY: the handler makes one system call, which is safe in a forked child.
            unsafe { libc::pthread_atfork(None, None, Some(close_in_child)) };
        }
        UNSHARED.store(file.as_raw_fd(), SeqCst);
        Self { file: Some(file), owner: Process::current() }
    }

    /// `None` in a forked child.
    pub(super) fn get(&self) -> Option<&File> {
        self.file.as_ref().filter(|_| self.owner.is_current())
    }
}

impl Drop for UnsharedFile {
    fn drop(&mut self) {
        match self.get() {
            // Before the file closes, and its number is free for another.
            Some(file) => drop(UNSHARED.compare_exchange(file.as_raw_fd(), NONE, SeqCst, SeqCst)),
            None => mem::forget(self.file.take()),
        }
    }
}

extern "C" fn close_in_child() {
    let descriptor = UNSHARED.swap(NONE, SeqCst);
    if descriptor != NONE {
        // SAFETY: it is open, and in a child its `UnsharedFile` neither uses nor closes it.
        unsafe { libc::close(descriptor) };
    }
}

/// The name that a JVM of this user gives its directory, from any source of accounts.
pub(super) fn account_name(uid: libc::uid_t) -> Option<String> {
    let mut account = MaybeUninit::uninit();
    let mut strings = vec![0; ACCOUNT_BYTES];
    let mut found = ptr::null_mut();
    // SAFETY: each pointer is to a local that nothing else borrows, and the length is the buffer's.
    unsafe {
        libc::getpwuid_r(uid, account.as_mut_ptr(), strings.as_mut_ptr(), strings.len(), &mut found)
    };
    // SAFETY: `found` is null on any failure, and otherwise points to `account`, now filled in.
    let name = unsafe { found.as_ref() }.filter(|account| !account.pw_name.is_null())?.pw_name;
    // SAFETY: the name ends in NUL and lies in `strings`, which lives until the function returns.
    let name = unsafe { CStr::from_ptr(name) }.to_str().ok()?;
    (!name.is_empty() && !name.contains('/')).then(|| name.to_owned())
}
