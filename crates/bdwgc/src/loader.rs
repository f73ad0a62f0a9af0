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
        let handle: *mut c_void =
            unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        found(handle).map(|handle: NonNull<c_void>| Self(handle.as_ptr()))
    }

    /// # Safety
    /// `F` must be the type of a pointer to the function `name`.
    pub(crate) unsafe fn function<F: Copy>(self, name: &CStr) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: `name` is a C string, and no handle is ever closed.
        let address: NonNull<c_void> = found(unsafe { libc::dlsym(self.0, name.as_ptr()) })?;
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
fn loaded_objects() -> Vec<CString> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, out: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description.
        let name: *const libc::c_char = unsafe { (*info).dlpi_name };
        // SAFETY: this is the vector below, which nothing else borrows during the walk.
        let paths: &mut Vec<CString> = unsafe { &mut *out.cast::<Vec<CString>>() };
        if !name.is_null() {
            // SAFETY: an object's name is a C string.
            paths.push(unsafe { CStr::from_ptr(name) }.to_owned());
        }
        0
    }
    let mut paths: Vec<CString> = Vec::new();
    // SAFETY: `visit` expects this type of data.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut paths).cast()) };
    paths
}

/// Where the libgc is that the program binds to, or else one in a loaded object that `may_hold_it`.
///
/// Looking into an object runs its constructors if they haven't run, so while libraries are being
/// loaded, ask only for [those named for libgc](is_named_libgc).
pub(crate) fn libgc_scope(may_hold_it: impl Fn(&CStr) -> bool) -> Option<Scope> {
    // This library stands in for some of libgc's functions, but not for this one.
    let holds_libgc = |scope: &Scope| {
        // SAFETY: that is the function's type.
        unsafe { scope.function::<extern "C" fn() -> usize>(c"GC_get_heap_size") }.is_some()
    };
    Some(Scope::NEXT).filter(holds_libgc).or_else(|| {
        let objects = loaded_objects().into_iter();
        let libraries = objects.filter(|path: &CString| !path.is_empty() && may_hold_it(path));
        libraries.filter_map(|path: CString| Scope::of_object(&path)).find(holds_libgc)
    })
}

/// `libgc.so.1` is, and so is a bundled `libgc-1a2b.so`, but `libgcc_s.so.1` isn't.
pub(crate) fn is_named_libgc(path: &CStr) -> bool {
    let file: &[u8] = path.to_bytes().rsplit(|&byte: &u8| byte == b'/').next().unwrap_or_default();
    file.starts_with(b"libgc.") || file.starts_with(b"libgc-")
}
