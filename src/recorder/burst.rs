//! The counts of one scan burst.

use std::fmt;

use super::thread::{PanicGuard, ThreadStats};
use crate::declare::Issuer;
use crate::mark::MarkStats;
use crate::record::Counter;

/// Counts what one scan burst does.
///
/// The built-in counts are locals, which stay in registers if the mark loop's helpers are inlined.
/// They are added to the worker's figures when the burst ends.
pub struct Burst<'a> {
    counts: MarkStats,
    /// `None` for a worker that records nothing.
    stats: Option<(&'a ThreadStats, Issuer)>,
}

impl Burst<'_> {
    #[inline(always)]
    pub(super) fn run<R>(stats: &ThreadStats, scan: impl FnOnce(&mut Burst<'_>) -> R) -> R {
        PanicGuard::around(Some(stats), || Self::count(Some(stats), scan))
    }

    /// The mark loop gets a function of its own. Inlined, it would share its registers with the
    /// timing and the guard's landing pad, and the counts would be the first to be spilled.
    /// There is only the one, even for a recorder that is off: with two callers, the compiler might
    /// not inline the loop into either.
    #[inline(never)]
    pub(super) fn count<R>(
        stats: Option<&ThreadStats>,
        scan: impl FnOnce(&mut Burst<'_>) -> R,
    ) -> R {
        let mut burst: Burst<'_> = Burst {
            counts: MarkStats::new(),
            stats: stats.map(|it: &ThreadStats| (it, it.issuer)),
        };
        let result: R = scan(&mut burst);
        if let Some(stats) = stats {
            stats.add_counts(&burst.counts);
        }
        result
    }

    /// Counts objects whose mark bit this thread set.
    #[inline]
    pub fn add_marked(&mut self, objects: u64) {
        self.counts.add_marked(objects);
    }

    /// Counts scanned objects and their size. A later chunk of a split array is 0 objects.
    #[inline]
    pub fn add_scanned(&mut self, objects: u64, bytes: u64) {
        self.counts.add_scanned(objects, bytes);
        compute_now(self.counts.objects_scanned());
        compute_now(self.counts.bytes_scanned());
    }

    /// Counts marked objects that were scanned again from a dirty card, and their size.
    #[inline]
    pub fn add_card_clean(&mut self, objects: u64, bytes: u64) {
        self.counts.add_card_clean(objects, bytes);
    }

    /// Counts splits of arrays: one scanned in `k` chunks makes `k - 1`.
    #[inline]
    pub fn add_split_arrays(&mut self, splits: u64) {
        self.counts.add_split_arrays(splits);
    }

    /// Adds to a declared counter, with one add to memory that only this thread writes.
    #[inline]
    pub fn add(&mut self, counter: Counter, amount: u64) {
        if let Some((stats, issuer)) = self.stats {
            stats.add_to_counter(issuer, counter, amount);
        }
    }

    /// The counts of this burst so far, such as for yielding on a byte budget.
    ///
    /// It holds no times. [`Worker::stats`](crate::Worker::stats) has the earlier bursts.
    #[inline]
    pub fn stats(&self) -> MarkStats {
        self.counts.clone()
    }
}

/// Makes the compiler work out `sum` at this point, at the cost of no instruction.
///
/// LLVM would otherwise put off counting an object until after the loop over its children, and
/// spill to keep its size until then.
#[allow(unsafe_code, reason = "the safe `black_box` would force the sum out to memory")]
#[inline(always)]
fn compute_now(sum: u64) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: the assembly is only a comment.
    unsafe {
        std::arch::asm!("/* {} */", in(reg) sum, options(nomem, nostack, preserves_flags));
    }
    let _ = sum;
}

impl fmt::Debug for Burst<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Burst").field("stats", &self.counts).finish_non_exhaustive()
    }
}
