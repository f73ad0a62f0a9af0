//! Merging the records of many workers into one.

use std::hint::black_box;
use std::time::Duration;

use mark_stats::MarkStats;

use crate::marking::measured_region;
use crate::marking::omr::OmrStats;

pub const RECORDS: u64 = 256;
/// The bytes in all records together: record `n` holds `n`.
const BYTES: u64 = RECORDS * (RECORDS - 1) / 2;

/// Times a number of merges of all the records.
type Timer = fn(&Records, u64) -> Duration;

/// This crate comes first.
pub const CONTENDERS: [(&str, Timer); 3] = [
    ("mark-stats", Records::time_ours),
    ("omr-pointer", |records, repeats| {
        records.time_omr(repeats, |total, all| merge_omr_through_pointer(total, all))
    }),
    ("omr-registers", |records, repeats| records.time_omr(repeats, merge_omr_in_registers)),
];

/// The same counts in both layouts.
pub struct Records {
    ours: Vec<MarkStats>,
    omr: Vec<OmrStats>,
}

impl Records {
    pub fn new() -> Self {
        let ours = |bytes| {
            let mut stats = MarkStats::new();
            stats.add_scanned(0, bytes);
            stats
        };
        let omr = |bytes: u64| OmrStats { bytes_scanned: bytes.into(), ..OmrStats::default() };
        Self { ours: (0..RECORDS).map(ours).collect(), omr: (0..RECORDS).map(omr).collect() }
    }

    fn time_ours(&self, repeats: u64) -> Duration {
        let mut total = MarkStats::new();
        let time = time(repeats, || merge_ours(black_box(&mut total), black_box(&self.ours)));
        assert_eq!(total.bytes_scanned(), repeats * BYTES);
        time
    }

    fn time_omr(&self, repeats: u64, merge: impl Fn(&mut OmrStats, &[OmrStats])) -> Duration {
        let mut total = OmrStats::default();
        let time = time(repeats, || merge(black_box(&mut total), black_box(&self.omr)));
        assert_eq!(total.bytes_scanned.get(), repeats * BYTES);
        time
    }
}

fn time(repeats: u64, mut merge: impl FnMut()) -> Duration {
    measured_region(&mut || (0..repeats).for_each(|_| merge()))
}

#[inline(never)]
fn merge_ours(total: &mut MarkStats, records: &[MarkStats]) {
    records.iter().for_each(|record| total.merge(record));
}

/// As in C++, where the total may be one of the records, and so is stored after each.
#[inline(never)]
fn merge_omr_through_pointer(total: &OmrStats, records: &[OmrStats]) {
    records.iter().for_each(|record| total.merge(record));
}

/// `&mut` lets the total stay in registers, as this crate's does, so that only the layouts differ.
#[inline(never)]
fn merge_omr_in_registers(total: &mut OmrStats, records: &[OmrStats]) {
    records.iter().for_each(|record| total.merge(record));
}
