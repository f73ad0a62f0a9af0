//! The POSIX calls that Linux and macOS share.

use std::mem::MaybeUninit;

use num_traits::ToPrimitive;

use crate::cpu::source::ProcessTime;

/// Nanoseconds from a C time's two fields, whose types differ from system to system.
pub(super) fn nanos(
    seconds: impl ToPrimitive,
    fraction: impl ToPrimitive,
    nanos_per_fraction: u64,
) -> Option<u64> {
    let whole: u64 = seconds.to_u64()?.checked_mul(1_000_000_000)?;
    whole.checked_add(fraction.to_u64()?.checked_mul(nanos_per_fraction)?)
}

pub(super) fn read(clock: libc::clockid_t) -> Option<u64> {
    let mut time: libc::timespec = libc::timespec::default();
    // SAFETY: the call writes one `timespec`, into `time`. A stale clock id is only an error.
    if unsafe { libc::clock_gettime(clock, &mut time) } != 0 {
        return None;
    }
    nanos(time.tv_sec, time.tv_nsec, 1)
}

pub(super) fn resource_usage(of: libc::c_int) -> Option<libc::rusage> {
    let mut usage: MaybeUninit<libc::rusage> = MaybeUninit::zeroed();
    // SAFETY: the call writes one `rusage`, and `usage` has room for one.
    if unsafe { libc::getrusage(of, usage.as_mut_ptr()) } != 0 {
        return None;
    }
    // SAFETY: `rusage` holds only integers, and every byte was zeroed or written since.
    Some(unsafe { usage.assume_init() })
}

/// In steps of 1 µs.
pub(super) fn process_time() -> Option<ProcessTime> {
    let libc::rusage { ru_utime, ru_stime, .. } = resource_usage(libc::RUSAGE_SELF)?;
    Some(ProcessTime {
        user: nanos(ru_utime.tv_sec, ru_utime.tv_usec, 1_000)?,
        system: nanos(ru_stime.tv_sec, ru_stime.tv_usec, 1_000)?,
    })
}
