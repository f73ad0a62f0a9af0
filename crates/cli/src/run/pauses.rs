//! The lengths of single pauses.

use mark_stats::CycleRecord;

use crate::input::PauseTotals;
use crate::units::nanos;

/// Times are nanoseconds.
#[derive(Clone, Default)]
pub struct Pauses {
    pub count: u64,
    /// `None` if there were pauses, and none has a time.
    sum: Option<u64>,
    pub longest: Option<u64>,
    /// Each length with how often it came. In order after `sort`.
    lengths: Vec<(u64, u64)>,
    /// Some pauses were timed and their lengths not kept, so percentiles would be of the others.
    lacks_lengths: bool,
}

impl Pauses {
    pub fn add(&mut self, record: &CycleRecord) {
        self.count = self.count.saturating_add(record.pause_count());
        if let Some(time) = record.pause_time() {
            self.sum = Some(self.sum.unwrap_or(0).saturating_add(nanos(time)));
        }
        self.longest = self.longest.max(record.longest_pause().map(nanos));
        let mut accounted_for: u64 = record.clock_errors();
        for (length, count) in record.pause_lengths() {
            self.lengths.push((nanos(length), count));
            accounted_for = accounted_for.saturating_add(count);
        }
        self.lacks_lengths |= accounted_for < record.pause_count();
    }

    /// The percentiles stay those of the pauses that have records.
    pub fn add_lost(&mut self, lost: PauseTotals) {
        if lost.pauses > 0 {
            self.count = self.count.saturating_add(lost.pauses);
            self.sum = Some(self.sum.unwrap_or(0).saturating_add(lost.pause_ns));
            self.longest = self.longest.max(Some(lost.longest_pause_ns));
        }
    }

    pub fn sort(&mut self) {
        self.lengths.sort_unstable();
    }

    pub fn sum(&self) -> Option<u64> {
        self.sum.or((self.count == 0).then_some(0))
    }

    /// The least length that `per_mille` of every thousand pauses don't exceed.
    pub fn percentile(&self, per_mille: u16) -> Option<u64> {
        percentile(self.lengths.iter().copied(), per_mille).filter(|_| !self.lacks_lengths)
    }
}

/// The same, of rising lengths with how often each came.
pub fn percentile(
    mut lengths: impl Iterator<Item = (u64, u64)> + Clone,
    per_mille: u16,
) -> Option<u64> {
    let all: u128 = lengths.clone().map(|(_, count): (u64, u64)| u128::from(count)).sum();
    let (rank, mut passed): (u128, u128) = ((all * u128::from(per_mille)).div_ceil(1000), 0);
    let reaches_rank = |&(_, count): &(u64, u64)| {
        passed += u128::from(count);
        passed >= rank
    };
    lengths.find(reaches_rank).map(|(length, _): (u64, _)| length)
}
