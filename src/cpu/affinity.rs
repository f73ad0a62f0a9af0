//! How many CPUs a thread may run on.

/// The calling thread's. The standard library's count is capped by a quota, so it isn't used here.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(crate) fn allowed_cpus() -> Option<usize> {
    cpus_of(0)
}

/// The calling thread's. It may allocate.
#[cfg(not(any(target_os = "linux", target_os = "android")))]
pub(crate) fn allowed_cpus() -> Option<usize> {
    std::thread::available_parallelism().ok().map(usize::from)
}

/// Those of `thread`; 0 is the caller.
#[cfg(any(target_os = "linux", target_os = "android"))]
#[allow(unsafe_code, reason = "the affinity is reached through the system's C interface")]
pub(super) fn cpus_of(thread: libc::pid_t) -> Option<usize> {
    // Room for 8192 CPUs, the most that a kernel can be built for.
    let mut mask: [u64; 128] = [0; 128];
    // SAFETY: the call writes at most the size that it is given, which is that of `mask`.
    let status: libc::c_int =
        unsafe { libc::sched_getaffinity(thread, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    (status == 0).then(|| mask.iter().map(|word: &u64| word.count_ones() as usize).sum())
}
