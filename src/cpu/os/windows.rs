//! Windows: `GetThreadTimes` and `GetProcessTimes`.
//!
//! Their unit is 100 ns, but they move only at the clock interrupt, every 15.6 ms by default.
//! `QueryThreadCycleTime` is finer, but its documentation forbids turning cycles into time.

use std::ptr;

use windows_sys::Win32::Foundation::{CloseHandle, FILETIME, HANDLE};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetCurrentThreadId, GetProcessTimes, GetThreadTimes,
    OpenThread, THREAD_QUERY_LIMITED_INFORMATION,
};

use crate::cpu::source::{CpuSource, ProcessTime, ThreadToken};

#[derive(Debug, Default)]
pub(crate) struct SystemClocks;

fn nanos(time: FILETIME) -> u64 {
    (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)).saturating_mul(100)
}

fn handle(token: ThreadToken) -> HANDLE {
    ptr::without_provenance_mut(token.0 as usize)
}

fn thread_time(thread: HANDLE) -> Option<u64> {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the call writes one `FILETIME` through each pointer. A bad handle is only an error.
    let done: i32 =
        unsafe { GetThreadTimes(thread, &mut created, &mut exited, &mut kernel, &mut user) };
    (done != 0).then(|| nanos(user).saturating_add(nanos(kernel)))
}

impl CpuSource for SystemClocks {
    fn current_thread(&self) -> Option<u64> {
        // SAFETY: the call takes nothing, and its pseudo handle needs no closing.
        thread_time(unsafe { GetCurrentThread() })
    }

    fn open(&self) -> Option<ThreadToken> {
        // SAFETY: the call takes nothing and always succeeds.
        let id: u32 = unsafe { GetCurrentThreadId() };
        // SAFETY: the call takes no pointer, and gives null if it fails.
        let thread: HANDLE = unsafe { OpenThread(THREAD_QUERY_LIMITED_INFORMATION, 0, id) };
        (!thread.is_null()).then(|| ThreadToken(thread.addr() as u64))
    }

    fn thread(&self, token: ThreadToken) -> Option<u64> {
        thread_time(handle(token))
    }

    fn close(&self, token: ThreadToken) {
        // SAFETY: the handle came from `open`, and an entry closes it once, after its last reader.
        unsafe { CloseHandle(handle(token)) };
    }

    fn process(&self) -> Option<ProcessTime> {
        // SAFETY: the call takes nothing, and its pseudo handle needs no closing.
        let process: HANDLE = unsafe { GetCurrentProcess() };
        let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: the call writes one `FILETIME` through each pointer.
        let done: i32 =
            unsafe { GetProcessTimes(process, &mut created, &mut exited, &mut kernel, &mut user) };
        (done != 0).then(|| ProcessTime { user: nanos(user), system: nanos(kernel) })
    }

    fn step(&self) -> u64 {
        15_625_000
    }

    fn is_costly(&self) -> bool {
        true
    }
}
