//! The few functions of libgc that are needed, as `gc.h` has declared them since version 7.6.

#![allow(unsafe_code, reason = "libgc's interface is C")]

use std::ffi::{CStr, c_int, c_uint, c_ulong, c_void};
use std::ptr;

use crate::calls::{self, Request};
use crate::loader::{Scope, libgc_scope};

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
        let collection: [Event; 6] = [Start, MarkStart, MarkEnd, ReclaimStart, ReclaimEnd, End];
        let world: [Event; 4] = [PreStopWorld, PostStopWorld, PreStartWorld, PostStartWorld];
        collection.into_iter().chain(world).nth(raw as usize)
    }
}

/// What libgc says of itself at an event.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Status {
    /// Bytes, with those given back to the system, which libgc takes again without a collection.
    pub(crate) capacity: u64,
    /// Bytes in blocks that aren't wholly free.
    pub(crate) used: u64,
    /// Bytes ever allocated. It stands still for as long as a collection holds the lock.
    pub(crate) allocated: u64,
    /// Bytes that the program has freed itself since the last collection.
    pub(crate) freed: u64,
    pub(crate) divisor: u64,
    /// The most bytes that the heap may grow to.
    pub(crate) limit: Option<u64>,
    /// Collections that have finished marking.
    pub(crate) collections: u64,
    /// Threads that mark beside the collecting one.
    pub(crate) markers: usize,
    pub(crate) is_incremental: bool,
    /// In incremental mode with a time limit, how often a marking may be tried again under it.
    pub(crate) timed_retries: Option<u32>,
    /// The program has a stop function for all its collections.
    pub(crate) has_stop_function: bool,
}

/// What can be asked of libgc in a collection, besides its [`Status`].
pub(crate) trait Probe: Sync {
    /// The request that the calling thread's collection answers, if any. It is given once.
    fn take_request(&self) -> Option<Request>;
    /// Whether libgc has announced a mark of the whole heap since this was last asked.
    fn take_full_mark(&self) -> bool;
    /// The bytes in all marked objects. It visits every block, and allocates nothing.
    fn live_bytes(&self) -> Option<u64>;
}

/// `GC_TIME_UNLIMITED`.
const NO_TIME_LIMIT: c_ulong = 999_999;

type Enumerate = unsafe extern "C" fn(extern "C" fn(*mut c_void, usize, &mut u64), &mut u64);

impl Status {
    /// Whether this is the collection that libgc runs as it starts, on an empty heap.
    pub(crate) fn is_start_up(&self) -> bool {
        self.collections == 0 && self.allocated == 0
    }
}

type WithLock =
    unsafe extern "C" fn(extern "C" fn(*mut c_void) -> *mut c_void, *mut c_void) -> *mut c_void;

/// A loaded libgc. Only the first three functions take its lock.
pub(crate) struct Libgc {
    pub(crate) set_callback: extern "C" fn(Callback),
    pub(crate) get_callback: extern "C" fn() -> Callback,
    with_lock: WithLock,
    pub(crate) collections: extern "C" fn() -> usize,
    heap_size: extern "C" fn() -> usize,
    free_bytes: extern "C" fn() -> usize,
    total_bytes: extern "C" fn() -> usize,
    unmapped_bytes: extern "C" fn() -> usize,
    divisor: extern "C" fn() -> usize,
    time_limit: extern "C" fn() -> c_ulong,
    /// Missing from a build without threads.
    parallel: Option<extern "C" fn() -> c_int>,
    /// This and the rest are missing from older versions.
    incremental: Option<extern "C" fn() -> c_int>,
    freed_bytes: Option<extern "C" fn() -> usize>,
    prior_attempts: Option<extern "C" fn() -> c_int>,
    enumerate_marked: Option<Enumerate>,
}

impl Libgc {
    /// The libgc in [`scope`], unless it is too old.
    pub(crate) fn find(may_hold_it: impl Fn(&CStr) -> bool) -> Option<Self> {
        Self::within(libgc_scope(may_hold_it)?)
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
                heap_size: scope.function(c"GC_get_heap_size")?,
                free_bytes: scope.function(c"GC_get_free_bytes")?,
                total_bytes: scope.function(c"GC_get_total_bytes")?,
                unmapped_bytes: scope.function(c"GC_get_unmapped_bytes")?,
                divisor: scope.function(c"GC_get_free_space_divisor")?,
                time_limit: scope.function(c"GC_get_time_limit")?,
                parallel: scope.function(c"GC_get_parallel"),
                incremental: scope.function(c"GC_is_incremental_mode"),
                freed_bytes: scope.function(c"GC_get_expl_freed_bytes_since_gc"),
                prior_attempts: scope.function(c"GC_get_max_prior_attempts"),
                enumerate_marked: scope.function(c"GC_enumerate_reachable_objects_inner"),
            })
        }
    }

    /// Consistent only while the lock is held, as it is at an event.
    pub(crate) fn status(&self) -> Status {
        let mapped: u64 = (self.heap_size)() as u64;
        let is_incremental: bool = self.incremental.is_some_and(|is_on| is_on() != 0);
        let retries = || self.prior_attempts.map_or(1, |most| most().unsigned_abs());
        Status {
            capacity: mapped + (self.unmapped_bytes)() as u64,
            used: mapped.saturating_sub((self.free_bytes)() as u64),
            allocated: (self.total_bytes)() as u64,
            freed: self.freed_bytes.map_or(0, |freed| freed() as u64),
            divisor: (self.divisor)() as u64,
            limit: calls::heap_limit(),
            collections: (self.collections)() as u64,
            markers: self.parallel.map_or(0, |markers| markers().try_into().unwrap_or(0)),
            is_incremental,
            timed_retries: (is_incremental && (self.time_limit)() != NO_TIME_LIMIT).then(retries),
            has_stop_function: calls::has_stop_function(),
        }
    }

    pub(crate) fn has_threads(&self) -> bool {
        self.parallel.is_some()
    }

    /// Runs `action` with the lock held, and so while no event is being sent.
    pub(crate) fn with_lock<F: FnMut()>(&self, mut action: F) {
        extern "C" fn run<F: FnMut()>(action: *mut c_void) -> *mut c_void {
            // SAFETY: this is the closure below, which outlives the call.
            let action: &mut F = unsafe { &mut *action.cast::<F>() };
            action();
            ptr::null_mut()
        }
        // SAFETY: libgc passes the pointer to `run`, once, before it returns.
        unsafe { (self.with_lock)(run::<F>, (&raw mut action).cast()) };
    }
}

impl Probe for Libgc {
    fn take_request(&self) -> Option<Request> {
        calls::take_request()
    }

    fn take_full_mark(&self) -> bool {
        calls::take_full_mark()
    }

    fn live_bytes(&self) -> Option<u64> {
        extern "C" fn add(_object: *mut c_void, bytes: usize, sum: &mut u64) {
            *sum = sum.wrapping_add(bytes as u64);
        }
        let (enumerate, mut sum): (Enumerate, u64) = (self.enumerate_marked?, 0);
        // SAFETY: a probe is used only at an event, when libgc's lock is held.
        unsafe { enumerate(add, &mut sum) };
        Some(sum)
    }
}
