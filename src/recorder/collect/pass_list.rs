//! Chooses the passes that a record lists, when a cycle has more than there is room for.
//!
//! It lists the earliest passes and the first of each phase, which make an unbroken timeline. Its last
//! places go to the longest of the rest, since those are the ones that a reader looks for. Pauses
//! that get no place are kept by their length alone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use crate::record::{CycleRecord, Interval, touched};
use crate::stats::Distribution;
use crate::tick::{TickRate, Ticks};

/// Buckets are under 1% wide, so this many hold lengths from 1 to 250 with no gap between them. If
/// more are in use, neighbours are merged.
pub(crate) const UNLISTED_BUCKETS: usize = 1024;

/// More than any report shows of the worst pauses, with the phases within them.
const PLACES_FOR_LONGEST: usize = 64;

pub(crate) struct PassList {
    /// The repeats in the last places, by length and by place in the record's list.
    shortest: BinaryHeap<Reverse<(Ticks, usize)>>,
    room: usize,
    is_in_order: bool,
    /// `None` if no phase can repeat.
    unlisted_pauses: Option<Distribution>,
}

impl PassList {
    pub(super) fn new(room: Option<usize>, rate: TickRate) -> Self {
        let mut places: Vec<Reverse<(Ticks, usize)>> =
            touched(PLACES_FOR_LONGEST, Reverse((Ticks::ZERO, 0)));
        places.clear();
        let unlisted_pauses: Option<Distribution> = room.map(|_| Distribution::new(rate));
        Self {
            shortest: places.into(),
            room: room.unwrap_or(0),
            is_in_order: true,
            unlisted_pauses,
        }
    }

    pub(super) fn clear(&mut self) {
        self.shortest.clear();
        self.is_in_order = true;
        self.forget_unlisted();
    }

    pub(super) fn forget_unlisted(&mut self) {
        self.unlisted_pauses.iter_mut().for_each(Distribution::clear);
    }

    pub(super) fn add(&mut self, record: &mut CycleRecord, phase: usize, pass: Interval) {
        let is_first: bool = record.samples[phase].timed_passes() == 1;
        // The record has further room for the first pass of each phase.
        if is_first || record.intervals.len() < self.room {
            if !is_first && record.intervals.len() + PLACES_FOR_LONGEST >= self.room {
                self.shortest.push(Reverse((pass.length, record.intervals.len())));
            }
            return record.intervals.push((phase, pass));
        }

        let mut unlisted: (usize, Interval) = (phase, pass);
        if let Some(mut shortest) = self
            .shortest
            .peek_mut()
            .filter(|it: &PeekMut<'_, Reverse<(Ticks, usize)>>| it.0.0 < pass.length)
        {
            std::mem::swap(&mut unlisted, &mut record.intervals[shortest.0.1]);
            shortest.0.0 = pass.length;
            self.is_in_order = false;
        }
        record.spans_lost += 1;
        let is_pause: bool = record.layout.phases[unlisted.0].is_whole_pause;
        if let Some(pauses) = self.unlisted_pauses.as_mut().filter(|_| is_pause) {
            pauses.record(unlisted.1.length);
        }
    }

    /// Puts the list back in the order in which the passes ended, and adds the unlisted pauses.
    pub(super) fn finish(&self, record: &mut CycleRecord) {
        if !self.is_in_order {
            let order =
                |&(phase, pass): &(usize, Interval)| (pass.start + pass.length, Reverse(phase));
            record.intervals.sort_unstable_by_key(order);
        }
        if let Some(pauses) = &self.unlisted_pauses {
            list_by_length(pauses, &mut record.unlisted_pauses);
        }
    }
}

/// The shortest and the longest stand alone, so that they stay exact.
fn list_by_length(pauses: &Distribution, list: &mut Vec<(Ticks, u64)>) {
    let (histogram, Some((least, most))) = (&pauses.histogram, pauses.spread.bounds) else {
        return;
    };
    let merged: usize = histogram.iter_recorded().count().div_ceil(UNLISTED_BUCKETS - 2);
    for (position, bucket) in histogram.iter_recorded().enumerate() {
        let middle: u64 = histogram.median_equivalent(bucket.value_iterated_to());
        let (length, count): (Ticks, u64) =
            (Ticks::from_raw(middle).clamp(least, most), bucket.count_at_value());
        match list.last_mut().filter(|_| position % merged != 0) {
            Some((mean, total)) => {
                *total += count;
                let pull: f64 =
                    length.raw().abs_diff(mean.raw()) as f64 * count as f64 / *total as f64;
                *mean = length.min(*mean + Ticks::from_raw(pull as u64));
            }
            None => list.push((length, count)),
        }
    }
    for (bucket, exact) in [(0, least), (list.len() - 1, most)] {
        if list[bucket].0 != exact && list[bucket].1 > 0 {
            list[bucket].1 -= 1;
            list.push((exact, 1));
        }
    }
    list.retain(|&(_, count): &(_, u64)| count > 0);
}
