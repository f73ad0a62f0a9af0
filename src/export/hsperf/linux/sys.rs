//! Safe forms of the two things that the file needs `unsafe` for.

#![allow(unsafe_code, reason = "fork handlers and the account database have no safe interface")]

use std::ffi::CStr;
use std::fs::{File, Metadata};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};
use std::{io, ptr};

use crate::descriptor::{FileId, OwnFile};

/// Room for an account's strings: 16 times what glibc suggests.
const ACCOUNT_BYTES: usize = 16 * 1024;

/// The descriptor that a forked child closes, if it still means the file with this device and
/// inode. One is enough, as a process has one such file.
static UNSHARED: AtomicI32 = AtomicI32::new(-1);
static DEVICE: AtomicU64 = AtomicU64::new(0);
static INODE: AtomicU64 = AtomicU64::new(0);

/// Keeps `file` open in this process, and has each forked child close it at once.
///
/// The child would share its lock. After a daemon's parent has exited, that would keep the file
/// alive, and `jps` would go on listing the parent.
pub(super) fn keep_from_children(file: File) -> io::Result<OwnFile> {
    static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
    if !HAS_HANDLER.swap(true, SeqCst) {
        // SAFETY: the handler makes two system calls, which are safe in a forked child.
        unsafe { libc::pthread_atfork(None, None, Some(close_in_child)) };
    }
    let status: Metadata = file.metadata()?;
    let file: OwnFile = OwnFile::new(file)?;
    let FileId { device, inode } = FileId::of(&status);
    UNSHARED.store(file.get().map_or(-1, File::as_raw_fd), SeqCst);
    DEVICE.store(device, SeqCst);
    INODE.store(inode, SeqCst);
    Ok(file)
}

extern "C" fn close_in_child() {
    let descriptor: RawFd = UNSHARED.swap(-1, SeqCst);
    let id: FileId = FileId { device: DEVICE.load(SeqCst), inode: INODE.load(SeqCst) };
    if descriptor >= 0 && FileId::behind(descriptor) == Some(id) {
        // SAFETY: it is the crate's own, and its `OwnFile` will find it closed.
        unsafe { libc::close(descriptor) };
    }
}

/// The name that a JVM of this user gives its directory, from any source of accounts.
pub(super) fn account_name(uid: libc::uid_t) -> Option<String> {
    let mut account: MaybeUninit<libc::passwd> = MaybeUninit::uninit();
    let mut strings: Vec<libc::c_char> = vec![0; ACCOUNT_BYTES];
    let mut found: *mut libc::passwd = ptr::null_mut();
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
