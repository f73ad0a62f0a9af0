//! Asks the dynamic loader for symbols, and leaves the program no error to find.

#![allow(unsafe_code, reason = "the loader's interface is C")]

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::NonNull;

/// Where to look for a symbol.
#[derive(Clone, Copy)]
pub(crate) struct Scope(*mut c_void);

impl Scope {
    /// What the program would bind to if this library weren't there.
    pub(crate) const NEXT: Self = Self(libc::RTLD_NEXT);

    /// A loaded object and its dependencies, which then stay loaded.
    pub(crate) fn of_object(path: &CStr) -> Option<Self> {
        // SAFETY: `path` is a C string, and `RTLD_NOLOAD` brings in no new code.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        found(handle).map(|handle| Self(handle.as_ptr()))
    }

    /// # Safety
    /// `F` must be the type of a pointer to the function `name`.
    pub(crate) unsafe fn function<F: Copy>(self, name: &CStr) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: `name` is a C string, and no handle is ever closed.
        let address = found(unsafe { libc::dlsym(self.0, name.as_ptr()) })?;
        // SAFETY: the caller vouches for the type.
        Some(unsafe { std::mem::transmute_copy(&address) })
    }
}

fn found(result: *mut c_void) -> Option<NonNull<c_void>> {
    if result.is_null() {
        // SAFETY: it takes no argument, and clears this thread's error alone.
        unsafe { libc::dlerror() };
    }
    NonNull::new(result)
}

/// The path of each loaded object. The program's own is empty.
pub(crate) fn loaded_objects() -> Vec<CString> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, out: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description.
        let name = unsafe { (*info).dlpi_name };
        // SAFETY: this is the vector below, which nothing else borrows during the walk.
        let paths = unsafe { &mut *out.cast::<Vec<CString>>() };
        if !name.is_null() {
            // SAFETY: an object's name is a C string.
            paths.push(unsafe { CStr::from_ptr(name) }.to_owned());
        }
        0
    }
    let mut paths = Vec::<CString>::new();
    // SAFETY: `visit` expects this type of data.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut paths).cast()) };
    paths
}
