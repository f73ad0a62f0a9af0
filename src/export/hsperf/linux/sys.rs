//! Safe forms of the two things that the file needs `unsafe` for.

#![allow(unsafe_code, reason = "shared memory and the account database have no safe interface")]

use std::ffi::CStr;
use std::fs::File;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU64;
use std::{io, ptr, slice};

use memmap2::MmapRaw;

/// Room for an account's strings: 16 times what glibc suggests.
const ACCOUNT_BYTES: usize = 16 * 1024;

/// A whole file, mapped so that other processes see each store.
#[derive(Debug)]
pub(super) struct Mapping(MmapRaw);

impl Mapping {
    pub(super) fn new(file: &File) -> io::Result<Self> {
        MmapRaw::map_raw(file).map(Self)
    }

    pub(super) fn words(&self) -> &[AtomicU64] {
        let words = self.0.len() / size_of::<AtomicU64>();
        // SAFETY: the mapping starts on a page boundary, is readable and writable for that many
        // words, and outlives the borrow. Any bits are a valid `AtomicU64`, which allows for other
        // writers, and this process reaches the memory in no other way.
        unsafe { slice::from_raw_parts(self.0.as_mut_ptr().cast(), words) }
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
