//! The few functions of libgc that are needed, as `gc.h` has declared them since version 7.6.

#![allow(unsafe_code, reason = "libgc's interface is C")]

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::ptr;

use crate::loader::{Scope, loaded_objects};

/// `GC_on_collection_event_proc`.
pub(crate) type Callback = Option<extern "C" fn(c_uint)>;

/// What libgc is about to do, or has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    Start,
    MarkStart,
    MarkEnd,
    ReclaimStart,
    ReclaimEnd,
    End,
    PreStopWorld,
    PostStopWorld,
    PreStartWorld,
    PostStartWorld,
}

impl Event {
    /// From a `GC_EventType`.
    pub(crate) fn from_raw(raw: c_uint) -> Option<Self> {
        use Event::*;
        let collection = [Start, MarkStart, MarkEnd, ReclaimStart, ReclaimEnd, End];
        let world = [PreStopWorld, PostStopWorld, PreStartWorld, PostStartWorld];
        collection.into_iter().chain(world).nth(raw as usize)
    }
}

/// What libgc says of itself at an event.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Status {
    /// Bytes, without those given back to the system.
    pub(crate) capacity: u64,
    /// Bytes in blocks that aren't wholly free.
    pub(crate) used: u64,
    /// Bytes ever allocated. It stands still for as long as a collection holds the lock.
    pub(crate) allocated: u64,
    /// Threads that mark beside the collecting one.
    pub(crate) markers: usize,
    pub(crate) is_incremental: bool,
}

type WithLock =
    unsafe extern "C" fn(extern "C" fn(*mut c_void) -> *mut c_void, *mut c_void) -> *mut c_void;

/// A loaded libgc. Only the first three functions take its lock.
pub(crate) struct Libgc {
    pub(crate) set_callback: extern "C" fn(Callback),
    pub(crate) get_callback: extern "C" fn() -> Callback,
    with_lock: WithLock,
    pub(crate) collections: extern "C" fn() -> usize,
    version: extern "C" fn() -> c_uint,
    heap_size: extern "C" fn() -> usize,
    free_bytes: extern "C" fn() -> usize,
    total_bytes: extern "C" fn() -> usize,
    /// Missing from a build without threads.
    parallel: Option<extern "C" fn() -> c_int>,
    /// New in version 8.
    incremental: Option<extern "C" fn() -> c_int>,
}

impl Libgc {
    /// The libgc that the program binds to, or else one in a loaded object that `may_hold_it`.
    ///
    /// Looking into an object runs its constructors if they haven't run, so while libraries are
    /// being loaded, ask only for [those named for libgc](is_named_libgc).
    pub(crate) fn find(may_hold_it: impl Fn(&CStr) -> bool) -> Option<Self> {
        Self::within(Scope::NEXT).or_else(|| {
            let objects = loaded_objects().into_iter();
            let mut libraries = objects.filter(|path| !path.is_empty() && may_hold_it(path));
            libraries.find_map(|path| Self::within(Scope::of_object(&path)?))
        })
    }

    #[allow(clippy::multiple_unsafe_ops_per_block, reason = "one argument serves them all")]
    fn within(scope: Scope) -> Option<Self> {
        // SAFETY: each field has the type that `gc.h` gives the function.
        unsafe {
            Some(Self {
                collections: scope.function(c"GC_get_gc_no")?,
                set_callback: scope.function(c"GC_set_on_collection_event")?,
                get_callback: scope.function(c"GC_get_on_collection_event")?,
                with_lock: scope.function(c"GC_call_with_alloc_lock")?,
                version: scope.function(c"GC_get_version")?,
                heap_size: scope.function(c"GC_get_heap_size")?,
                free_bytes: scope.function(c"GC_get_free_bytes")?,
                total_bytes: scope.function(c"GC_get_total_bytes")?,
                parallel: scope.function(c"GC_get_parallel"),
                incremental: scope.function(c"GC_is_incremental_mode"),
            })
        }
    }

    /// Consistent only while the lock is held, as it is at an event.
    pub(crate) fn status(&self) -> Status {
        let capacity = (self.heap_size)() as u64;
        Status {
            capacity,
            used: capacity.saturating_sub((self.free_bytes)() as u64),
            allocated: (self.total_bytes)() as u64,
            markers: self.parallel.map_or(0, |markers| markers().try_into().unwrap_or(0)),
            is_incremental: self.incremental.is_some_and(|is_on| is_on() != 0),
        }
    }

    pub(crate) fn has_threads(&self) -> bool {
        self.parallel.is_some()
    }

    /// Whether its marker threads, if it has any, can be told by their names.
    pub(crate) fn names_its_markers(&self) -> bool {
        const VERSION_8_2: c_uint = 0x08_02_00;
        !self.has_threads() || (self.version)() >= VERSION_8_2
    }

    /// Runs `action` with the lock held, and so while no event is being sent.
    pub(crate) fn with_lock<F: FnMut()>(&self, mut action: F) {
        extern "C" fn run<F: FnMut()>(action: *mut c_void) -> *mut c_void {
            // SAFETY: this is the closure below, which outlives the call.
            let action = unsafe { &mut *action.cast::<F>() };
            action();
            ptr::null_mut()
        }
        // SAFETY: libgc passes the pointer to `run`, once, before it returns.
        unsafe { (self.with_lock)(run::<F>, (&raw mut action).cast()) };
    }
}

/// `libgc.so.1` is, and so is a bundled `libgc-1a2b.so`, but `libgcc_s.so.1` isn't.
pub(crate) fn is_named_libgc(path: &CStr) -> bool {
    let file = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    file.starts_with(b"libgc.") || file.starts_with(b"libgc-")
}
