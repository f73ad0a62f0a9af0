//! Which of a run's cycles the input holds, and so which stretch of time it can speak for.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use mark_stats::CycleRecord;

use super::entry::End;
use crate::units::nanos;

/// Times are nanoseconds from the recorder's start.
#[derive(Default)]
pub struct Coverage {
    /// Each cycle's start, by its number. Cycles that overlap are stored out of order.
    starts: BTreeMap<u64, Option<u64>>,
    last_finish: u64,
    pub end: Option<End>,
}

impl Coverage {
    pub fn add(&mut self, record: &CycleRecord) -> Result<()> {
        let (number, start) = (record.number(), record.start().map(nanos));
        ensure!(self.starts.insert(number, start).is_none(), "cycle {number} was read already");
        let finish = start.unwrap_or(0).saturating_add(record.wall().map_or(0, nanos));
        self.last_finish = self.last_finish.max(finish);
        Ok(())
    }

    pub fn numbers(&self) -> Option<(u64, u64)> {
        Some((*self.starts.first_key_value()?.0, *self.starts.last_key_value()?.0))
    }

    /// Cycles from before the first that was read, which rotation has usually removed.
    pub fn skipped(&self) -> u64 {
        self.numbers().map_or(0, |(first, _)| first.saturating_sub(1))
    }

    /// From the recorder's start to the closing line. Where the input lacks either end of the run,
    /// it reaches only as far as the cycles.
    pub fn span(&self) -> Range<u64> {
        let first_start = self.starts.values().find_map(|&start| start);
        let closed = self.end.and_then(|end| end.elapsed_ns).unwrap_or(0);
        first_start.filter(|_| self.skipped() > 0).unwrap_or(0)..self.last_finish.max(closed)
    }

    /// How many cycles that may have begun during `stretch` left no record.
    pub fn missing_in(&self, stretch: &Range<u64>) -> u64 {
        let (mut missing, mut accounted_for) = (0, self.skipped());
        for ((earlier, from), (later, to)) in self.starts.iter().zip(self.starts.iter().skip(1)) {
            let gap = later - earlier - 1;
            accounted_for += gap;
            if from.unwrap_or(0) < stretch.end && to.unwrap_or(u64::MAX) > stretch.start {
                missing += gap;
            }
        }
        // Losses after the last record leave no gap in the numbers.
        let last_start = self.starts.values().next_back().and_then(|&start| start);
        let end = self.end.filter(|_| last_start.unwrap_or(0) < stretch.end);
        let lost = end.map_or(0, |end| end.records_lost.saturating_add(end.cycles_abandoned));
        missing + lost.saturating_sub(accounted_for)
    }
}
