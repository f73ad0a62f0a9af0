//! One thread's mark statistics, as in OMR's `MM_MarkVLHGCStatsCore`.

pub(crate) mod gate;

use core::fmt;
use core::iter::Sum;

use num_traits::WrappingAdd;
use static_assertions::{assert_eq_align, assert_impl_all, const_assert_eq};

use crate::tick::{Stamp, TickRate, Ticks};
use gate::Gated;

/// What one thread did in a mark phase, or the sum of several such records.
///
/// Each thread counts into its own, with no atomics, and the records are [merged](Self::merge) at
/// a barrier. Every sum wraps at 2^64 and nothing is checked, so no call can panic. It needs
/// neither `std` nor an allocator.
///
/// It follows OMR's `MM_MarkVLHGCStatsCore` bit for bit. Its one departure is that `clear` and
/// `merge` include the split-array count, as OpenJ9's subclass does.
///
/// With the feature `parallel-stats` off, sync stalls and split arrays take no space, their
/// writers do nothing and their getters give `None`.
///
/// ```
/// use mark_stats::{MarkStats, Stamp};
///
/// let mut worker = MarkStats::new();
/// worker.add_marked(2);
/// worker.add_scanned(1, 48);
/// worker.add_scan_time(Stamp::from_raw(100), Stamp::from_raw(350));
///
/// let mut phase = MarkStats::new();
/// phase.merge(&worker);
/// worker.clear();
///
/// assert_eq!(phase.bytes_scanned(), 48);
/// assert_eq!(phase.scan_time().raw(), 250);
/// ```
// The summed fields are contiguous, so that `merge` is a few vector adds. Fields that a mark loop
// writes together are not neighbours: LLVM would pack their adds into one slower vector operation.
#[derive(Clone, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct MarkStats {
    objects_marked: u64,
    objects_card_clean: u64,
    objects_scanned: u64,
    scan_ticks: u64,
    bytes_scanned: u64,
    bytes_card_clean: u64,
    sync_stall_count: Gated<u64>,
    split_arrays_processed: Gated<u64>,
    sync_stall_ticks: Gated<u64>,
    gc_count: u64,
    start_time: Stamp,
    end_time: Stamp,
}

const_assert_eq!(size_of::<MarkStats>(), if gate::ENABLED { 96 } else { 72 });
assert_eq_align!(MarkStats, u64);
assert_impl_all!(MarkStats: Send, Sync);

#[inline]
fn accumulate<T: WrappingAdd>(total: &mut T, amount: T) {
    *total = total.wrapping_add(&amount);
}

#[inline]
fn accumulate_gated(total: &mut Gated<u64>, amount: Option<u64>) {
    total.update(|total: &mut u64| accumulate(total, amount.unwrap_or(0)));
}

impl MarkStats {
    /// A record with every field at 0.
    #[inline]
    pub const fn new() -> Self {
        Self {
            objects_marked: 0,
            objects_card_clean: 0,
            objects_scanned: 0,
            scan_ticks: 0,
            bytes_scanned: 0,
            bytes_card_clean: 0,
            sync_stall_count: Gated::new(0),
            split_arrays_processed: Gated::new(0),
            sync_stall_ticks: Gated::new(0),
            gc_count: 0,
            start_time: Stamp::from_raw(0),
            end_time: Stamp::from_raw(0),
        }
    }

    /// Zeroes every sum. The GC count and the start and end times stay.
    #[inline]
    pub fn clear(&mut self) {
        *self = Self {
            gc_count: self.gc_count,
            start_time: self.start_time,
            end_time: self.end_time,
            ..Self::new()
        };
    }

    /// Adds the sums of `other` to these. The GC count and the start and end times stay.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        let Self {
            objects_marked,
            objects_card_clean,
            objects_scanned,
            scan_ticks,
            bytes_scanned,
            bytes_card_clean,
            sync_stall_count,
            split_arrays_processed,
            sync_stall_ticks,
            // These say which phase a record belongs to, so a sum of two would mean nothing.
            gc_count: _,
            start_time: _,
            end_time: _,
        } = *other;
        accumulate(&mut self.objects_marked, objects_marked);
        accumulate(&mut self.objects_card_clean, objects_card_clean);
        accumulate(&mut self.objects_scanned, objects_scanned);
        accumulate(&mut self.scan_ticks, scan_ticks);
        accumulate(&mut self.bytes_scanned, bytes_scanned);
        accumulate(&mut self.bytes_card_clean, bytes_card_clean);
        accumulate_gated(&mut self.sync_stall_count, sync_stall_count.get());
        accumulate_gated(&mut self.split_arrays_processed, split_arrays_processed.get());
        accumulate_gated(&mut self.sync_stall_ticks, sync_stall_ticks.get());
    }

    /// Counts objects whose mark bit this thread set.
    #[inline]
    pub fn add_marked(&mut self, objects: u64) {
        accumulate(&mut self.objects_marked, objects);
    }

    /// Counts scanned objects and their size. A later chunk of a split array is 0 objects.
    #[inline]
    pub fn add_scanned(&mut self, objects: u64, bytes: u64) {
        accumulate(&mut self.objects_scanned, objects);
        accumulate(&mut self.bytes_scanned, bytes);
    }

    /// Counts marked objects that were scanned again from a dirty card, and their size.
    #[inline]
    pub fn add_card_clean(&mut self, objects: u64, bytes: u64) {
        accumulate(&mut self.objects_card_clean, objects);
        accumulate(&mut self.bytes_card_clean, bytes);
    }

    /// Counts splits of arrays: one scanned in `k` chunks makes `k - 1`.
    #[inline]
    pub fn add_split_arrays(&mut self, splits: u64) {
        accumulate_gated(&mut self.split_arrays_processed, Some(splits));
    }

    /// Adds the ticks from `start` to `end`, modulo 2^64, to the scan time.
    #[inline]
    pub fn add_scan_time(&mut self, start: Stamp, end: Stamp) {
        accumulate(&mut self.scan_ticks, end.since(start).raw());
    }

    /// Counts one wait at a sync point, from `start` to `end` modulo 2^64.
    #[inline]
    pub fn add_sync_stall(&mut self, start: Stamp, end: Stamp) {
        self.add_sync_stalls(1, end.since(start));
    }

    #[inline]
    pub(crate) fn add_sync_stalls(&mut self, count: u64, time: Ticks) {
        accumulate_gated(&mut self.sync_stall_count, Some(count));
        accumulate_gated(&mut self.sync_stall_ticks, Some(time.raw()));
    }

    /// Notes which collection wrote this record.
    #[inline]
    pub fn set_gc_count(&mut self, gc_count: u64) {
        self.gc_count = gc_count;
    }

    /// Notes when the phase began.
    #[inline]
    pub fn set_start_time(&mut self, start: Stamp) {
        self.start_time = start;
    }

    /// Notes when the phase ended.
    #[inline]
    pub fn set_end_time(&mut self, end: Stamp) {
        self.end_time = end;
    }

    /// Objects whose mark bit was set.
    #[inline]
    pub const fn objects_marked(&self) -> u64 {
        self.objects_marked
    }

    /// Objects scanned, card cleaning aside.
    #[inline]
    pub const fn objects_scanned(&self) -> u64 {
        self.objects_scanned
    }

    /// Bytes scanned, card cleaning aside.
    #[inline]
    pub const fn bytes_scanned(&self) -> u64 {
        self.bytes_scanned
    }

    /// Objects scanned again from dirty cards.
    #[inline]
    pub const fn objects_card_clean(&self) -> u64 {
        self.objects_card_clean
    }

    /// Bytes scanned again from dirty cards.
    #[inline]
    pub const fn bytes_card_clean(&self) -> u64 {
        self.bytes_card_clean
    }

    /// Time spent scanning. In a merged record it is thread time, and may exceed wall time.
    #[inline]
    pub const fn scan_time(&self) -> Ticks {
        Ticks::from_raw(self.scan_ticks)
    }

    /// Splits of arrays; `None` without `parallel-stats`.
    #[inline]
    pub const fn split_arrays_processed(&self) -> Option<u64> {
        self.split_arrays_processed.get()
    }

    /// Waits at sync points; `None` without `parallel-stats`.
    #[inline]
    pub const fn sync_stall_count(&self) -> Option<u64> {
        self.sync_stall_count.get()
    }

    /// Time spent waiting at sync points; `None` without `parallel-stats`.
    #[inline]
    pub const fn sync_stall_time(&self) -> Option<Ticks> {
        match self.sync_stall_ticks.get() {
            Some(raw) => Some(Ticks::from_raw(raw)),
            None => None,
        }
    }

    /// The collection that wrote this record.
    #[inline]
    pub const fn gc_count(&self) -> u64 {
        self.gc_count
    }

    /// When the phase began.
    #[inline]
    pub const fn start_time(&self) -> Stamp {
        self.start_time
    }

    /// When the phase ended.
    #[inline]
    pub const fn end_time(&self) -> Stamp {
        self.end_time
    }

    /// Bytes scanned and card-cleaned in each second of scan time; `None` with no scan time.
    pub fn scan_rate(&self, rate: TickRate) -> Option<f64> {
        let bytes: f64 = self.bytes_scanned as f64 + self.bytes_card_clean as f64;
        (self.scan_ticks != 0).then(|| bytes * rate.hz() as f64 / self.scan_ticks as f64)
    }

    /// Every sum by name, with times in raw ticks. Those that the gate leaves out are skipped.
    pub fn counters(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        let Self {
            objects_marked,
            objects_card_clean,
            objects_scanned,
            scan_ticks,
            bytes_scanned,
            bytes_card_clean,
            sync_stall_count,
            split_arrays_processed,
            sync_stall_ticks,
            gc_count: _,
            start_time: _,
            end_time: _,
        } = *self;
        [
            ("objects_marked", Some(objects_marked)),
            ("objects_scanned", Some(objects_scanned)),
            ("bytes_scanned", Some(bytes_scanned)),
            ("objects_card_clean", Some(objects_card_clean)),
            ("bytes_card_clean", Some(bytes_card_clean)),
            ("scan_ticks", Some(scan_ticks)),
            ("split_arrays_processed", split_arrays_processed.get()),
            ("sync_stall_count", sync_stall_count.get()),
            ("sync_stall_ticks", sync_stall_ticks.get()),
        ]
        .into_iter()
        .filter_map(|(name, value): (&str, Option<u64>)| Some((name, value?)))
    }
}

impl Default for MarkStats {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MarkStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields: fmt::DebugStruct<'_, '_> = f.debug_struct("MarkStats");
        for (name, value) in self.counters() {
            fields.field(name, &value);
        }
        fields
            .field("gc_count", &self.gc_count)
            .field("start_time", &self.start_time)
            .field("end_time", &self.end_time)
            .finish()
    }
}

/// The [counters](MarkStats::counters) as `name=value` pairs on one line.
impl fmt::Display for MarkStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator: &str = "";
        for (name, value) in self.counters() {
            write!(f, "{separator}{name}={value}")?;
            separator = " ";
        }
        Ok(())
    }
}

impl<'a> Sum<&'a MarkStats> for MarkStats {
    #[inline]
    fn sum<I: Iterator<Item = &'a MarkStats>>(records: I) -> Self {
        let mut total: MarkStats = Self::new();
        records.for_each(|record: &'a MarkStats| total.merge(record));
        total
    }
}

impl Sum for MarkStats {
    #[inline]
    fn sum<I: Iterator<Item = MarkStats>>(records: I) -> Self {
        let mut total: MarkStats = Self::new();
        records.for_each(|record: MarkStats| total.merge(&record));
        total
    }
}
