//! Completes the outputs when the program exits, and flushes them when it leaves without running
//! destructors: by `exec` or `_exit`.

#![allow(unsafe_code, reason = "it stands in for functions of the C library")]

use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, OnceLock};

use mark_stats::Outputs;

use crate::loader::Scope;

/// Only ever tried: its holder may be the code that a signal interrupted, or a thread that a
/// `fork` left behind.
static OUTPUTS: Mutex<Option<Outputs>> = Mutex::new(None);

/// Keeps `outputs` running until the program ends.
pub(crate) fn keep(outputs: Outputs) {
    if let Ok(mut kept) = OUTPUTS.try_lock() {
        *kept = Some(outputs);
    }
}

pub(crate) fn close_outputs() {
    drop(OUTPUTS.try_lock().ok().and_then(|mut kept| kept.take()));
}

fn flush_outputs() {
    if let Ok(Some(outputs)) = OUTPUTS.try_lock().as_deref() {
        // A failure is on standard error already.
        let _ = outputs.flush();
    }
}

type Strings = *const *const c_char;

/// Defines each function to flush the outputs, and then call the C library's.
macro_rules! flush_before {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case, reason = "the names are the C library's")]
        struct Originals {
            $($name: Option<unsafe extern "C" fn($($type),*) -> $result>,)*
        }

        fn originals() -> &'static Originals {
            static ORIGINALS: OnceLock<Originals> = OnceLock::new();
            ORIGINALS.get_or_init(|| Originals {
                $($name: {
                    let name = const { c_name(concat!(stringify!($name), "\0")) };
                    // SAFETY: the signature is the C library's.
                    unsafe { Scope::NEXT.function(name) }
                },)*
            })
        }

        $(#[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            flush_outputs();
            let original = originals().$name.expect("the C library has the function");
            // SAFETY: the arguments are the program's, as it would have passed them.
            unsafe { original($($argument),*) }
        })*
    };
}

// Stable Rust can't define `execl` and its kin, which are variadic.
flush_before! {
    fn execv(path: *const c_char, arguments: Strings) -> c_int;
    fn execve(path: *const c_char, arguments: Strings, environment: Strings) -> c_int;
    fn execvp(file: *const c_char, arguments: Strings) -> c_int;
    fn execvpe(file: *const c_char, arguments: Strings, environment: Strings) -> c_int;
    fn fexecve(file: c_int, arguments: Strings, environment: Strings) -> c_int;
    fn _exit(status: c_int) -> !;
    fn _Exit(status: c_int) -> !;
}

/// Looks the originals up now, since the loader can't be asked in a signal handler or after `vfork`.
pub(crate) fn prepare() {
    originals();
}

const fn c_name(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a name ends at its only NUL"),
    }
}
