//! Linux: the scheduler's own count of each thread's run time, in steps of 1 ns.
//!
//! A read brings a running thread's count up to date, whichever thread asks.

use super::rusage::{nanos, process_time};
use crate::cpu::source::{CpuSource, ProcessTime, ThreadToken};

#[derive(Debug, Default)]
pub(crate) struct SystemClocks;

fn read(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec::default();
    // SAFETY: the call writes one `timespec`, into `time`. A stale clock id is only an error.
    if unsafe { libc::clock_gettime(clock, &mut time) } != 0 {
        return None;
    }
    nanos(time.tv_sec, time.tv_nsec, 1)
}

impl CpuSource for SystemClocks {
    fn current_thread(&self) -> Option<u64> {
        read(libc::CLOCK_THREAD_CPUTIME_ID)
    }

    fn open(&self) -> Option<ThreadToken> {
        // SAFETY: `pthread_self` takes nothing and always succeeds.
        let thread = unsafe { libc::pthread_self() };
        let mut clock: libc::clockid_t = 0;
        // SAFETY: `thread` is the caller, so it is alive, and the call writes one id into `clock`.
        let status = unsafe { libc::pthread_getcpuclockid(thread, &mut clock) };
        (status == 0).then_some(ThreadToken(clock.cast_unsigned().into()))
    }

    fn thread(&self, token: ThreadToken) -> Option<u64> {
        read(u32::try_from(token.0).ok()?.cast_signed())
    }

    fn process(&self) -> Option<ProcessTime> {
        process_time()
    }
}
