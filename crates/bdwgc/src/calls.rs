//! Stands in for the functions of libgc whose effects its events don't show.
//!
//! Each notes what the program asks for, and then calls libgc's own. A finalizer may unwind or jump
//! out through these, so they hold nothing that needs dropping.

#![allow(unsafe_code, reason = "the program calls these functions by name")]

use std::cell::Cell;
use std::ffi::{OsString, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::{env, mem, ptr};

use crate::loader::{Scope, is_named_libgc, libgc_scope};
use crate::shield::shielded;

/// `GC_stop_func`.
type StopFunction = extern "C-unwind" fn() -> c_int;
/// `GC_start_callback_proc`.
type StartCallback = Option<extern "C-unwind" fn()>;

/// An object, a finalizer or a link, which is only passed on.
type Address = *mut c_void;
/// `GC_register_finalizer` and its kin.
type RegisterFinalizer = extern "C-unwind" fn(Address, Address, Address, Address, Address);
/// `GC_general_register_disappearing_link` and its kin.
type RegisterLink = extern "C-unwind" fn(Address, Address) -> c_int;

/// The call by which the program brought a collection about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    Plain,
    WithStopFunction,
    /// libgc collects before it enlarges its table of finalizers, however empty the heap is.
    Finalizer,
    /// It does the same for its tables of weak links.
    WeakLink,
}

thread_local! {
    /// Set from the program's call until its collection begins.
    static REQUEST: Cell<Option<Request>> = const { Cell::new(None) };
}

/// In bytes; 0 if there is none.
static HEAP_LIMIT: AtomicUsize = AtomicUsize::new(0);
/// The program has replaced the stop function of all collections.
static HAS_STOP_FUNCTION: AtomicBool = AtomicBool::new(false);
/// libgc has called its start callback, and the marking that follows has not begun.
static IS_FULL_MARK_NEXT: AtomicBool = AtomicBool::new(false);
/// libgc's start callback is [`on_full_mark`], which calls [`PROGRAMS_START_CALLBACK`].
static SHARES_START_CALLBACK: AtomicBool = AtomicBool::new(false);
static PROGRAMS_START_CALLBACK: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// libgc's own functions. A version may lack any of them.
struct Originals {
    init: Option<extern "C-unwind" fn()>,
    start_mark_threads: Option<extern "C" fn()>,
    collect: Option<extern "C-unwind" fn()>,
    collect_and_unmap: Option<extern "C-unwind" fn()>,
    try_to_collect: Option<extern "C-unwind" fn(StopFunction) -> c_int>,
    set_max_heap_size: Option<extern "C" fn(usize)>,
    set_stop_function: Option<extern "C" fn(StopFunction)>,
    get_stop_function: Option<extern "C" fn() -> StopFunction>,
    set_start_callback: Option<extern "C" fn(StartCallback)>,
    get_start_callback: Option<extern "C" fn() -> StartCallback>,
    finalizer: Option<RegisterFinalizer>,
    finalizer_ignore_self: Option<RegisterFinalizer>,
    finalizer_no_order: Option<RegisterFinalizer>,
    finalizer_unreachable: Option<RegisterFinalizer>,
    own_link: Option<extern "C-unwind" fn(Address) -> c_int>,
    short_link: Option<RegisterLink>,
    long_link: Option<RegisterLink>,
}

impl Originals {
    #[allow(clippy::multiple_unsafe_ops_per_block, reason = "one argument serves them all")]
    fn within(scope: Scope) -> Self {
        // SAFETY: each field has the type that libgc's headers give the function.
        unsafe {
            Self {
                init: scope.function(c"GC_init"),
                start_mark_threads: scope.function(c"GC_start_mark_threads"),
                collect: scope.function(c"GC_gcollect"),
                collect_and_unmap: scope.function(c"GC_gcollect_and_unmap"),
                try_to_collect: scope.function(c"GC_try_to_collect"),
                set_max_heap_size: scope.function(c"GC_set_max_heap_size"),
                set_stop_function: scope.function(c"GC_set_stop_func"),
                get_stop_function: scope.function(c"GC_get_stop_func"),
                set_start_callback: scope.function(c"GC_set_start_callback"),
                get_start_callback: scope.function(c"GC_get_start_callback"),
                finalizer: scope.function(c"GC_register_finalizer"),
                finalizer_ignore_self: scope.function(c"GC_register_finalizer_ignore_self"),
                finalizer_no_order: scope.function(c"GC_register_finalizer_no_order"),
                finalizer_unreachable: scope.function(c"GC_register_finalizer_unreachable"),
                own_link: scope.function(c"GC_register_disappearing_link"),
                short_link: scope.function(c"GC_general_register_disappearing_link"),
                long_link: scope.function(c"GC_register_long_link"),
            }
        }
    }
}

/// Asks the loader only until libgc is found, which is at the latest when it is initialised.
fn originals() -> Option<&'static Originals> {
    static ORIGINALS: OnceLock<Originals> = OnceLock::new();
    if ORIGINALS.get().is_none() {
        shielded(|| {
            if let Some(scope) = libgc_scope(is_named_libgc).or_else(|| libgc_scope(|_| true)) {
                let _ = ORIGINALS.set(Originals::within(scope));
            }
        });
    }
    ORIGINALS.get()
}

/// Begins to listen for full marks, and reads the heap's limit. It takes libgc's lock.
pub(crate) fn listen() {
    // libgc has no getter for the limit, and some builds set it without going through this file.
    let variable: Option<String> = env::var("GC_MAXIMUM_HEAP_SIZE").ok();
    if let Some(limit) = variable.as_deref().and_then(parse_size) {
        let _ = HEAP_LIMIT.compare_exchange(0, limit, Relaxed, Relaxed);
    }
    if let Some(Originals {
        set_start_callback: Some(set), get_start_callback: Some(get), ..
    }) = originals()
    {
        keep_programs_start_callback(get());
        SHARES_START_CALLBACK.store(true, Relaxed);
        set(Some(on_full_mark));
    }
}

/// As libgc reads a size: a whole number, and at most one of `K`, `M` and `G`.
fn parse_size(text: &str) -> Option<usize> {
    let unit: Option<usize> = ["kK", "mM", "gG"]
        .iter()
        .position(|letters: &&str| text.ends_with(|last: char| letters.contains(last)));
    match unit {
        Some(unit) => {
            text[..text.len() - 1].parse::<usize>().ok()?.checked_mul(1024 << (10 * unit))
        }
        None => text.parse().ok(),
    }
}

/// The request that the calling thread's collection answers, if any. It is given once.
pub(crate) fn take_request() -> Option<Request> {
    REQUEST.take()
}

/// Whether libgc has announced a mark of the whole heap since this was last asked.
pub(crate) fn take_full_mark() -> bool {
    IS_FULL_MARK_NEXT.swap(false, Relaxed)
}

pub(crate) fn heap_limit() -> Option<u64> {
    Some(HEAP_LIMIT.load(Relaxed) as u64).filter(|&limit: &u64| limit > 0)
}

pub(crate) fn has_stop_function() -> bool {
    HAS_STOP_FUNCTION.load(Relaxed)
}

/// Starts the markers if `MARK_STATS` has the item `markers`. libgc 8.2 would wait for a second thread.
#[unsafe(no_mangle)]
extern "C-unwind" fn GC_init() {
    static WAS_CALLED: AtomicBool = AtomicBool::new(false);
    let Some(originals) = originals() else { return };
    let is_first: bool = !WAS_CALLED.swap(true, Relaxed);
    originals.init.inspect(|init| init());
    if let Some(start) = originals.start_mark_threads.filter(|_| is_first) {
        shielded(|| {
            let items: OsString = env::var_os("MARK_STATS").unwrap_or_default();
            if items.to_string_lossy().split(',').any(|item: &str| item.trim() == "markers") {
                start();
            }
        });
    }
}

fn requesting<R>(request: Request, collect: impl FnOnce(&Originals) -> Option<R>) -> Option<R> {
    // libgc runs waiting finalizers before a requested collection, and they may call again.
    let outer: Option<Request> = REQUEST.replace(Some(request));
    let result: Option<R> = originals().and_then(collect);
    REQUEST.set(outer);
    result
}

#[unsafe(no_mangle)]
extern "C-unwind" fn GC_gcollect() {
    requesting(Request::Plain, |own: &Originals| own.collect.map(|collect| collect()));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn GC_gcollect_and_unmap() {
    requesting(Request::Plain, |own: &Originals| own.collect_and_unmap.map(|collect| collect()));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn GC_try_to_collect(stop: StopFunction) -> c_int {
    let collect = |own: &Originals| own.try_to_collect.map(|collect| collect(stop));
    requesting(Request::WithStopFunction, collect).unwrap_or(0)
}

/// Defines each function that registers a finalizer, from the field of [`Originals`] that it calls.
macro_rules! finalizer_functions {
    ($($name:ident: $field:ident,)*) => {$(
        #[unsafe(no_mangle)]
        extern "C-unwind" fn $name(
            object: Address,
            finalizer: Address,
            data: Address,
            old_finalizer: Address,
            old_data: Address,
        ) {
            requesting(Request::Finalizer, |own: &Originals| {
                own.$field.map(|call| call(object, finalizer, data, old_finalizer, old_data))
            });
        }
    )*};
}

finalizer_functions! {
    GC_register_finalizer: finalizer,
    GC_register_finalizer_ignore_self: finalizer_ignore_self,
    GC_register_finalizer_no_order: finalizer_no_order,
    GC_register_finalizer_unreachable: finalizer_unreachable,
}

fn linking(register: impl FnOnce(&Originals) -> Option<c_int>) -> c_int {
    /// `GC_UNIMPLEMENTED`, for a version of libgc that lacks the function.
    const UNIMPLEMENTED: c_int = 3;
    requesting(Request::WeakLink, register).unwrap_or(UNIMPLEMENTED)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn GC_register_disappearing_link(link: Address) -> c_int {
    linking(|own: &Originals| Some(own.own_link?(link)))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn GC_general_register_disappearing_link(
    link: Address,
    object: Address,
) -> c_int {
    linking(|own: &Originals| Some(own.short_link?(link, object)))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn GC_register_long_link(link: Address, object: Address) -> c_int {
    linking(|own: &Originals| Some(own.long_link?(link, object)))
}

#[unsafe(no_mangle)]
extern "C" fn GC_set_max_heap_size(bytes: usize) {
    HEAP_LIMIT.store(bytes, Relaxed);
    originals().and_then(|own: &Originals| own.set_max_heap_size).inspect(|set| set(bytes));
}

#[unsafe(no_mangle)]
extern "C" fn GC_set_stop_func(stop: StopFunction) {
    /// The address of libgc's own function, which never stops. The program may put it back.
    static NEVER_STOP: OnceLock<usize> = OnceLock::new();
    if let Some(Originals { set_stop_function: Some(set), get_stop_function: Some(get), .. }) =
        originals()
    {
        HAS_STOP_FUNCTION
            .store(stop as usize != *NEVER_STOP.get_or_init(|| get() as usize), Relaxed);
        set(stop);
    }
}

extern "C-unwind" fn on_full_mark() {
    IS_FULL_MARK_NEXT.store(true, Relaxed);
    programs_start_callback().inspect(|callback| callback());
}

#[unsafe(no_mangle)]
extern "C" fn GC_set_start_callback(callback: StartCallback) {
    let shared: StartCallback = if SHARES_START_CALLBACK.load(Relaxed) {
        keep_programs_start_callback(callback);
        Some(on_full_mark)
    } else {
        callback
    };
    // This waits for libgc's lock, so the former callback is not running once it returns.
    originals().and_then(|own: &Originals| own.set_start_callback).inspect(|set| set(shared));
}

#[unsafe(no_mangle)]
extern "C" fn GC_get_start_callback() -> StartCallback {
    if SHARES_START_CALLBACK.load(Relaxed) {
        programs_start_callback()
    } else {
        originals()?.get_start_callback?()
    }
}

fn keep_programs_start_callback(callback: StartCallback) {
    let address: *mut () = callback.map_or(ptr::null_mut(), |callback| callback as *mut ());
    PROGRAMS_START_CALLBACK.store(address, Relaxed);
}

fn programs_start_callback() -> StartCallback {
    // SAFETY: only a `StartCallback` is ever stored there, and null is `None`.
    unsafe { mem::transmute::<*mut (), StartCallback>(PROGRAMS_START_CALLBACK.load(Relaxed)) }
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn a_size_is_read_as_libgc_reads_it() {
        let sizes = ["4096", "2k", "3M", "1G", "1.5G", "3MB", "G", ""].map(parse_size);
        assert_eq!(sizes[..4], [4096, 2 << 10, 3 << 20, 1 << 30].map(Some));
        assert_eq!(sizes[4..], [None; 4]);
    }
}
