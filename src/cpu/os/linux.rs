//! Linux: the scheduler's own count of each thread's run time, in steps of 1 ns.
//!
//! A read brings a running thread's count up to date, whichever thread asks.

use super::unix::{process_time, read};
use crate::cpu::source::{CpuSource, ProcessTime, ThreadToken};

#[derive(Debug, Default)]
pub(crate) struct SystemClocks;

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
