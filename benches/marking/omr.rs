//! The layout of OMR's `MM_MarkVLHGCStatsCore`, from `gc/stats/MarkVLHGCStatsCore.hpp`.

use std::cell::Cell;

/// The fields are in the header's order, with its parallel statistics on. They are cells because,
/// like a C++ pointer and unlike `&mut`, a reference to a cell may alias the heap.
#[derive(Default)]
#[repr(C)]
pub struct OmrStats {
    pub scan_time: Cell<u64>,
    pub gc_count: Cell<u64>,
    pub start_time: Cell<u64>,
    pub end_time: Cell<u64>,
    pub objects_marked: Cell<u64>,
    pub objects_scanned: Cell<u64>,
    pub bytes_scanned: Cell<u64>,
    pub objects_card_clean: Cell<u64>,
    pub bytes_card_clean: Cell<u64>,
    pub split_arrays_processed: Cell<u64>,
    pub sync_stall_count: Cell<u64>,
    pub sync_stall_time: Cell<u64>,
}

impl OmrStats {
    /// The header's eight sums, in its order. It leaves out the split arrays, which `MarkStats`
    /// sums too.
    #[inline]
    pub fn merge(&self, other: &Self) {
        add(&self.scan_time, other.scan_time.get());
        add(&self.objects_marked, other.objects_marked.get());
        add(&self.objects_scanned, other.objects_scanned.get());
        add(&self.bytes_scanned, other.bytes_scanned.get());
        add(&self.objects_card_clean, other.objects_card_clean.get());
        add(&self.bytes_card_clean, other.bytes_card_clean.get());
        add(&self.sync_stall_count, other.sync_stall_count.get());
        add(&self.sync_stall_time, other.sync_stall_time.get());
    }
}

#[inline]
pub(super) fn add(field: &Cell<u64>, amount: u64) {
    field.set(field.get().wrapping_add(amount));
}
