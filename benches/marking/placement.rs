//! Puts copies of a function at different places in a cache line.
//!
//! Where a loop happens to lie moves its time by up to 15%, which is more than the costs being
//! compared. The compiler aligns a loop to 16 bytes, so a line of 64 has four places for it. Timing
//! all four shows what an ordinary release build can give, whatever the linker does.

pub const PLACEMENTS: usize = 4;

/// Starts the rest of the calling function in quarter `PLACE` of a cache line, for one jump.
///
/// Functions that differ only in `COPY` lie alike, and are not merged into one.
#[allow(unsafe_code, reason = "only the assembler can place code")]
#[inline(always)]
pub fn place<const PLACE: usize, const COPY: usize>() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it jumps over its own padding, and touches no register, flag or memory.
    unsafe {
        std::arch::asm!(
            "jmp 2f",
            ".p2align 6",
            ".skip {bytes}",
            "2:",
            bytes = const 16 * PLACE + 64 * COPY,
            options(nomem, nostack, preserves_flags),
        );
    }
    // Elsewhere the copies lie where the linker puts them.
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box((PLACE, COPY));
}
