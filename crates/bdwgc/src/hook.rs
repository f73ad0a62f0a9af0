//! Takes libgc's one callback, and passes each event on to the program's.

#![allow(unsafe_code, reason = "the loader and the program call these functions by name")]

use std::ffi::c_uint;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::{env, mem, ptr};

use crate::libgc::{Callback, Event, Libgc};
use crate::loader::is_named_libgc;
use crate::shield::shielded;
use crate::{calls, exits, process};

/// Set while outputs are wanted and libgc has not been found.
static IS_LOOKING: AtomicBool = AtomicBool::new(false);
/// The libgc whose callback is [`on_event`].
static HOOKED: OnceLock<&'static Libgc> = OnceLock::new();
/// The [`Callback`] that the program thinks it has set. libgc's lock orders its uses.
static PROGRAMS_CALLBACK: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());
/// libgc's count of collections at its last event.
static COLLECTIONS_SEEN: AtomicUsize = AtomicUsize::new(0);

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn construct() {
        shielded(|| {
            exits::prepare();
            IS_LOOKING.store(env::var_os("MARK_STATS").is_some(), Relaxed);
        });
        __gmon_start__();
    }
    construct
};

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = {
    extern "C" fn destruct() {
        shielded(|| {
            process::note_final_heap();
            warn_if_displaced();
        });
    }
    destruct
};

/// Looks for libgc whenever an object is loaded.
///
/// glibc's start-up code in each object calls this, if it exists, before the constructors: it is
/// meant for `gprof`. Wrapping `dlopen` instead would change where the program's libraries are
/// searched for, since that depends on who calls it.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    if IS_LOOKING.load(Relaxed) {
        shielded(|| Libgc::find(is_named_libgc).into_iter().for_each(hook));
    }
}

fn hook(libgc: Libgc) {
    let libgc: &'static Libgc = Box::leak(Box::new(libgc));
    if IS_LOOKING.swap(false, Relaxed) && process::start(libgc) {
        let _ = HOOKED.set(libgc);
        calls::listen();
        COLLECTIONS_SEEN.store((libgc.collections)(), Relaxed);
        keep_programs_callback((libgc.get_callback)());
        (libgc.set_callback)(Some(on_event));
    }
}

extern "C" fn on_event(raw: c_uint) {
    if let Some((libgc, event)) = HOOKED.get().zip(Event::from_raw(raw)) {
        COLLECTIONS_SEEN.store((libgc.collections)(), Relaxed);
        shielded(|| process::record(event));
    }
    if let Some(callback) = programs_callback() {
        callback(raw);
    }
}

#[unsafe(no_mangle)]
extern "C" fn GC_set_on_collection_event(callback: Callback) {
    if let Some(libgc) = HOOKED.get() {
        libgc.with_lock(|| keep_programs_callback(callback));
    } else if let Some(libgc) = Libgc::find(|_| true) {
        (libgc.set_callback)(callback);
    }
}

#[unsafe(no_mangle)]
extern "C" fn GC_get_on_collection_event() -> Callback {
    match HOOKED.get() {
        Some(_) => programs_callback(),
        None => (Libgc::find(|_| true)?.get_callback)(),
    }
}

fn keep_programs_callback(callback: Callback) {
    PROGRAMS_CALLBACK.store(callback.map_or(ptr::null_mut(), |it| it as *mut ()), Relaxed);
}

fn programs_callback() -> Callback {
    // SAFETY: only a `Callback` is ever stored there, and null is `None`.
    unsafe { mem::transmute::<*mut (), Callback>(PROGRAMS_CALLBACK.load(Relaxed)) }
}

/// A program that finds libgc's own setter with `dlsym` takes the callback away.
fn warn_if_displaced() {
    let Some(libgc) = HOOKED.get() else { return };
    let unseen: usize = (libgc.collections)().saturating_sub(COLLECTIONS_SEEN.load(Relaxed));
    // Another thread may have counted one collection and not yet announced it.
    if unseen > 1 {
        let cause: &str = "the program replaced libgc's callback";
        process::warn(format_args!("the last {unseen} collections are missing: {cause}"));
    }
}
