//! macOS: the kernel's two timers for each thread, in steps of 1 µs or less.
//!
//! Mach's `thread_info` reads them as they stand, which for a running thread can be as old as its
//! last entry into the kernel or its last time slice. The POSIX clock brings the same timers up to
//! date first, but only for the caller.

use std::mem::MaybeUninit;

use super::unix::{nanos, process_time, read};
use crate::cpu::source::{CpuSource, ProcessTime, ThreadToken};

#[derive(Debug, Default)]
pub(crate) struct SystemClocks;

impl CpuSource for SystemClocks {
    fn current_thread(&self) -> Option<u64> {
        read(libc::CLOCK_THREAD_CPUTIME_ID)
    }

    fn open(&self) -> Option<ThreadToken> {
        // SAFETY: `pthread_self` takes nothing and always succeeds.
        let thread: libc::pthread_t = unsafe { libc::pthread_self() };
        // Unlike `mach_thread_self`, this takes no reference on the port: there is none to close.
        // SAFETY: `thread` is the caller, so it is alive.
        let port: libc::mach_port_t = unsafe { libc::pthread_mach_thread_np(thread) };
        Some(ThreadToken(port.into()))
    }

    fn thread(&self, token: ThreadToken) -> Option<u64> {
        let port: libc::mach_port_t = token.0.try_into().ok()?;
        let flavor: libc::thread_flavor_t = libc::THREAD_BASIC_INFO.cast_unsigned();
        let mut info: MaybeUninit<libc::thread_basic_info> = MaybeUninit::zeroed();
        let mut words: libc::mach_msg_type_number_t = libc::THREAD_BASIC_INFO_COUNT;
        // SAFETY: the call writes at most `words` integers, which is the size of `info`.
        let status: libc::kern_return_t =
            unsafe { libc::thread_info(port, flavor, info.as_mut_ptr().cast(), &mut words) };
        if status != libc::KERN_SUCCESS {
            return None;
        }
        // SAFETY: the struct holds only integers, and every byte was zeroed or written since.
        let libc::thread_basic_info { user_time, system_time, .. } = unsafe { info.assume_init() };
        let user: u64 = nanos(user_time.seconds, user_time.microseconds, 1_000)?;
        user.checked_add(nanos(system_time.seconds, system_time.microseconds, 1_000)?)
    }

    fn process(&self) -> Option<ProcessTime> {
        process_time()
    }

    fn is_costly(&self) -> bool {
        true
    }
}
