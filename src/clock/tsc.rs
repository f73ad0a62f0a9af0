//! The time-stamp counter of x86-64.

use crate::tick::Stamp;

/// Reads the counter in three instructions.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(crate) struct Tsc(());

#[cfg(target_arch = "x86_64")]
impl Tsc {
    /// The counter, if it is what `clock` reads: that reading then falls between two direct ones.
    ///
    /// A wrong `None`, as across a wrap, costs only speed.
    pub(super) fn behind(clock: impl FnOnce() -> u64) -> Option<Self> {
        let tsc: Tsc = Self(());
        let (before, reading, after): (u64, u64, u64) = (tsc.now().raw(), clock(), tsc.now().raw());
        (before..=after).contains(&reading).then_some(tsc)
    }

    /// One block of assembly: given the intrinsic, the compiler may keep the two halves in a
    /// register each all through a burst.
    #[allow(unsafe_code, reason = "`quanta`'s safe read of this counter is never inlined")]
    #[inline]
    pub(crate) fn now(self) -> Stamp {
        let ticks: u64;
        // SAFETY: every x86-64 processor has `rdtsc`, and all that this writes is declared.
        unsafe {
            std::arch::asm!(
                "rdtsc",
                "shl rdx, 32",
                "lea {ticks}, [rax + rdx]",
                ticks = lateout(reg) ticks,
                out("rax") _,
                out("rdx") _,
                options(nostack),
            );
        }
        Stamp::from_raw(ticks)
    }
}

/// The twin for other processors. It has no value, so the code that uses one compiles to nothing.
#[cfg(not(target_arch = "x86_64"))]
#[derive(Clone, Copy)]
pub(crate) enum Tsc {}

#[cfg(not(target_arch = "x86_64"))]
impl Tsc {
    pub(super) fn behind(_clock: impl FnOnce() -> u64) -> Option<Self> {
        None
    }

    #[inline]
    pub(crate) fn now(self) -> Stamp {
        match self {}
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_reads_the_counter_is_recognized() {
        assert!(Tsc::behind(|| Tsc(()).now().raw()).is_some());
    }

    #[test]
    fn another_clock_is_not_taken_for_the_counter() {
        assert!(Tsc::behind(|| 0).is_none());
        assert!(Tsc::behind(|| u64::MAX).is_none());
    }
}
