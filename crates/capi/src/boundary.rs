//! Panics, cancellation, floating-point traps, and memory that C owns.

use std::ffi::c_char;
use std::fmt::{self, Display, Write};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use crate::status::Status::*;
use crate::status::{Outcome, Status};

/// Runs the body of a call. A panic would be a bug here, and must not become the collector's.
#[inline]
pub(crate) fn guarded(call: impl FnOnce() -> Outcome) -> Status {
    without_cancellation(|| without_float_traps(|| catch_unwind(AssertUnwindSafe(call))))
        .unwrap_or(Err(MarkStatsFailed))
        .err()
        .unwrap_or(MarkStatsOk)
}

/// A pending `pthread_cancel` would unwind from a read of `/proc`, and so abort the process.
#[cfg(target_os = "linux")]
#[inline]
fn without_cancellation<R>(call: impl FnOnce() -> R) -> R {
    use std::ffi::c_int;

    const DISABLED: c_int = 1;
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: c_int, before: &mut c_int) -> c_int;
    }
    let mut before: c_int = DISABLED;
    pthread_setcancelstate(DISABLED, &mut before);
    let result: R = call();
    pthread_setcancelstate(before, &mut 0);
    result
}

#[cfg(not(target_os = "linux"))]
#[inline]
fn without_cancellation<R>(call: impl FnOnce() -> R) -> R {
    call()
}

/// A runtime may have the processor trap on a division by zero, which Rust's code assumes it won't.
#[cfg(target_arch = "x86_64")]
#[inline]
fn without_float_traps<R>(call: impl FnOnce() -> R) -> R {
    use std::arch::asm;

    /// The bits of `MXCSR` that each turn one trap off.
    const MASKS: u32 = 0x1f80;
    // SAFETY: the instruction loads the register from a valid value, and touches nothing else.
    let load = |control: u32| unsafe { asm!("ldmxcsr [{}]", in(reg) &control, options(nostack)) };
    let mut own: u32 = MASKS;
    // SAFETY: the instruction writes the four bytes of `own`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut own, options(nostack)) };
    let has_traps: bool = own & MASKS != MASKS;
    has_traps.then(|| load(own | MASKS));
    let result: R = call();
    has_traps.then(|| load(own));
    result
}

/// Few other processors can trap at all.
#[cfg(not(target_arch = "x86_64"))]
#[inline]
fn without_float_traps<R>(call: impl FnOnce() -> R) -> R {
    call()
}

/// A struct to whose end later versions may add fields.
///
/// # Safety
/// All bytes zero must be a valid value, which leaves each field out.
pub(crate) unsafe trait Growing: Sized {
    /// Its size in the first version, which no caller's can be below.
    const FIRST_SIZE: usize;

    /// Fields that the caller doesn't know are zero, and those that only it knows are ignored.
    ///
    /// # Safety
    /// `from` is null, or points to the caller's version of the struct, of `size` bytes.
    #[inline]
    unsafe fn read(from: *const Self, size: usize) -> Outcome<Self> {
        if from.is_null() || size < Self::FIRST_SIZE {
            return Err(MarkStatsBadArgument);
        }
        let mut value: MaybeUninit<Self> = MaybeUninit::zeroed();
        let shared: usize = size.min(size_of::<Self>());
        // SAFETY: both have at least `shared` bytes.
        unsafe { ptr::copy_nonoverlapping(from.cast::<u8>(), value.as_mut_ptr().cast(), shared) };
        // SAFETY: each field is the caller's, or zero.
        Ok(unsafe { value.assume_init() })
    }

    /// Fields that only the caller knows become zero.
    ///
    /// # Safety
    /// `to` is null, or has room for `size` bytes.
    unsafe fn write(&self, to: *mut Self, size: usize) -> Outcome {
        if to.is_null() || size < Self::FIRST_SIZE {
            return Err(MarkStatsBadArgument);
        }
        // SAFETY: the caller vouches for the room.
        unsafe { to.cast::<u8>().write_bytes(0, size) };
        let (from, shared): (*const u8, usize) =
            (ptr::from_ref(self).cast::<u8>(), size.min(size_of::<Self>()));
        // SAFETY: both have at least `shared` bytes.
        unsafe { ptr::copy_nonoverlapping(from, to.cast(), shared) };
        Ok(())
    }
}

/// Writes as much of `text` as fits, in whole characters and with a NUL. Returns its full length.
///
/// # Safety
/// `buffer` is null, or has room for `size` bytes.
pub(crate) unsafe fn write_text(buffer: *mut c_char, size: usize, text: &dyn Display) -> usize {
    struct Cut<'a> {
        room: &'a mut [MaybeUninit<u8>],
        length: usize,
    }
    impl Write for Cut<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            for character in text.chars() {
                let (start, end): (usize, usize) =
                    (self.length, self.length + character.len_utf8());
                if let Some(place) = self.room.get_mut(start..=end) {
                    let mut bytes: [u8; 5] = [0; 5];
                    character.encode_utf8(&mut bytes);
                    place
                        .iter_mut()
                        .zip(bytes)
                        .for_each(|(to, byte): (&mut MaybeUninit<u8>, u8)| _ = to.write(byte));
                }
                self.length = end;
            }
            Ok(())
        }
    }

    let room: &mut [MaybeUninit<u8>] = if buffer.is_null() {
        &mut [][..]
    } else {
        // SAFETY: the caller vouches for the room, whose contents are never read.
        unsafe { slice::from_raw_parts_mut(buffer.cast(), size.min(isize::MAX as usize)) }
    };
    if let Some(first) = room.first_mut() {
        *first = MaybeUninit::new(0);
    }
    let mut cut: Cut<'_> = Cut { room, length: 0 };
    // `Cut` never fails.
    let _ = write!(cut, "{text}");
    cut.length
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guarded(|| panic!("a bug")), MarkStatsFailed);
    }

    #[test]
    fn text_is_cut_between_characters_and_stays_in_its_buffer() {
        for (size, expected) in [(1, ""), (2, "a"), (4, "a"), (5, "a€"), (6, "a€b"), (7, "a€b")]
        {
            let mut buffer = [b'#'; 8];
            // SAFETY: no size passes the buffer's.
            let length = unsafe { write_text(buffer.as_mut_ptr().cast(), size, &"a€b") };
            assert_eq!(CStr::from_bytes_until_nul(&buffer).unwrap().to_str(), Ok(expected));
            assert_eq!((length, buffer[size]), (5, b'#'));
        }
    }
}
