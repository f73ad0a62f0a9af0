//! Linux: the scheduler's own count of each thread's run time, in steps of 1 ns, and its evidence.
//!
//! A read brings a running thread's count up to date, whichever thread asks.

mod cgroup;
mod limits;
mod steal;

use std::ffi::CStr;

use self::limits::Limits;
use super::unix::{nanos, process_time, read, resource_usage};
use crate::cpu::kept_file::{self, KeptFile};
use crate::cpu::scheduler::{CpuLimits, Queued, Usage};
use crate::cpu::source::{CpuSource, ProcessTime, QueueReader, ThreadToken};

/// A sandbox may sample CPU time at its own tick, whatever `clock_getres` says. gVisor's is this.
const SAMPLED_STEP_NANOS: u64 = 10_000_000;

/// `libc` lacks it on Android, whose kernel has it all the same.
const RUSAGE_THREAD: libc::c_int = 1;

#[derive(Debug)]
pub(crate) struct SystemClocks {
    step: u64,
}

impl Default for SystemClocks {
    /// A true clock moves with every call. A sampled one can move once among so few.
    fn default() -> Self {
        let readings: [Option<u64>; 5] = [(); 5].map(|()| read(libc::CLOCK_THREAD_CPUTIME_ID));
        let moves: usize =
            readings.windows(2).filter(|pair: &&[Option<u64>]| pair[0] != pair[1]).count();
        Self { step: if moves > 1 { 0 } else { SAMPLED_STEP_NANOS } }
    }
}

impl CpuSource for SystemClocks {
    fn current_thread(&self) -> Option<u64> {
        read(libc::CLOCK_THREAD_CPUTIME_ID)
    }

    fn open(&self) -> Option<ThreadToken> {
        // SAFETY: `pthread_self` takes nothing and always succeeds.
        let thread: libc::pthread_t = unsafe { libc::pthread_self() };
        let mut clock: libc::clockid_t = 0;
        // SAFETY: `thread` is the caller, so it is alive, and the call writes one id into `clock`.
        let status: libc::c_int = unsafe { libc::pthread_getcpuclockid(thread, &mut clock) };
        (status == 0).then_some(ThreadToken(clock.cast_unsigned().into()))
    }

    /// The kernel makes a clock's id from the thread's. It refuses one of another process.
    fn open_other(&self, thread: u32) -> Option<ThreadToken> {
        const THREAD_RUN_TIME: u32 = 6;
        // 0 would stand for whichever thread reads it.
        (1..1 << 28).contains(&thread).then(|| ThreadToken((!thread << 3 | THREAD_RUN_TIME).into()))
    }

    fn thread(&self, token: ThreadToken) -> Option<u64> {
        read(u32::try_from(token.0).ok()?.cast_signed())
    }

    fn process(&self) -> Option<ProcessTime> {
        process_time()
    }

    fn step(&self) -> u64 {
        self.step
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn usage(&self) -> Option<Usage> {
        // A system that samples CPU time makes these up too.
        let usage: libc::rusage = (self.step == 0).then(|| resource_usage(RUSAGE_THREAD))??;
        Some(Usage {
            voluntary_switches: usage.ru_nvcsw.try_into().ok()?,
            involuntary_switches: usage.ru_nivcsw.try_into().ok()?,
            minor_faults: usage.ru_minflt.try_into().ok()?,
            major_faults: usage.ru_majflt.try_into().ok()?,
            system_nanos: nanos(usage.ru_stime.tv_sec, usage.ru_stime.tv_usec, 1_000)?,
        })
    }

    fn own_queue(&self) -> Option<QueueReader> {
        self.open().map(QueueReader::new)
    }

    fn queued(&self, reader: &mut QueueReader) -> Option<Queued> {
        let mut buffer: [u8; 64] = [0; 64];
        let path: &CStr = kept_file::schedstat_path(thread_id(reader.thread), &mut buffer)?;
        if reader.file.is_none() && self.step == 0 {
            reader.file = KeptFile::open(path);
        }
        (self.step == 0).then(|| kept_file::parse(reader.file.as_ref(), path, parse_schedstat))?
    }

    fn limits(&self) -> Box<dyn CpuLimits> {
        kept_file::make_room();
        Box::new(Limits::new(self.open().map_or(0, thread_id).cast_signed()))
    }
}

fn thread_id(token: ThreadToken) -> u32 {
    !(token.0 as u32) >> 3
}

/// A kernel that keeps no such figures prints zeros.
fn parse_schedstat(text: &str) -> Option<Queued> {
    let mut fields = text.split_ascii_whitespace().skip(1).map(|field: &str| field.parse().ok());
    let queued: Queued = Queued { nanos: fields.next()??, timeslices: fields.next()?? };
    (queued.timeslices > 0).then_some(queued)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedstat_of_zeros_is_not_a_measurement() {
        assert_eq!(parse_schedstat("900 40 3\n"), Some(Queued { nanos: 40, timeslices: 3 }));
        assert_eq!([parse_schedstat("0 0 0\n"), parse_schedstat("900\n")], [None; 2]);
    }
}
