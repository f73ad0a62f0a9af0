//! Merging the records of many workers into one.

use std::hint::black_box;
use std::time::Duration;

use mark_stats::MarkStats;

use crate::marking::measured_region;
use crate::marking::omr::OmrStats;
use crate::marking::placement::{PLACEMENTS, place};
use crate::rounds::{Median, Rounds};

const RECORDS: u64 = 256;
/// Enough to last about a millisecond.
const REPEATS: u64 = 4096;
/// The bytes in all records together: record `n` holds `n`.
const BYTES: u64 = RECORDS * (RECORDS - 1) / 2;

/// The same counts in both layouts.
struct Records {
    ours: Vec<MarkStats>,
    omr: Vec<OmrStats>,
}

impl Records {
    fn new() -> Self {
        let ours = |bytes: u64| {
            let mut stats: MarkStats = MarkStats::new();
            stats.add_scanned(0, bytes);
            stats
        };
        let omr = |bytes: u64| OmrStats { bytes_scanned: bytes.into(), ..OmrStats::default() };
        Self { ours: (0..RECORDS).map(ours).collect(), omr: (0..RECORDS).map(omr).collect() }
    }

    /// Times [`REPEATS`] merges of all the records.
    fn time_ours(&self, placement: usize) -> Duration {
        let copies: [_; PLACEMENTS] =
            [merge_ours::<0>, merge_ours::<1>, merge_ours::<2>, merge_ours::<3>];
        let mut total: MarkStats = MarkStats::new();
        let time: Duration =
            time(|| copies[placement](black_box(&mut total), black_box(&self.ours)));
        assert_eq!(total.bytes_scanned(), REPEATS * BYTES);
        time
    }

    fn time_omr(&self, placement: usize) -> Duration {
        let copies: [_; PLACEMENTS] =
            [merge_omr::<0>, merge_omr::<1>, merge_omr::<2>, merge_omr::<3>];
        let mut total: OmrStats = OmrStats::default();
        let time: Duration =
            time(|| copies[placement](black_box(&mut total), black_box(&self.omr)));
        assert_eq!(total.bytes_scanned.get(), REPEATS * BYTES);
        time
    }
}

fn time(mut merge: impl FnMut()) -> Duration {
    measured_region(&mut || (0..REPEATS).for_each(|_| merge()))
}

#[inline(never)]
fn merge_ours<const PLACE: usize>(total: &mut MarkStats, records: &[MarkStats]) {
    place::<PLACE, 0>();
    records.iter().for_each(|record: &MarkStats| total.merge(record));
}

/// `&mut` lets the total stay in registers, as this crate's does, so that only the layouts differ.
#[inline(never)]
fn merge_omr<const PLACE: usize>(total: &mut OmrStats, records: &[OmrStats]) {
    place::<PLACE, 0>();
    records.iter().for_each(|record: &OmrStats| total.merge(record));
}

pub fn compare(budget: Duration) {
    let records: Records = Records::new();
    let rounds: Rounds = Rounds::run(2 * PLACEMENTS, budget, |contender: usize| {
        [Records::time_ours, Records::time_omr][contender / PLACEMENTS](
            &records,
            contender % PLACEMENTS,
        )
    })
    .grouped(PLACEMENTS);

    let (nanos, ratio): (f64, Median) =
        (rounds.seconds(0) * 1e9 / REPEATS as f64, rounds.ratio(0, 1));
    println!("\nmerge: {nanos:.0} ns for {RECORDS} records; {} rounds", rounds.count());
    println!("  against OMR's layout  {ratio}");
}
