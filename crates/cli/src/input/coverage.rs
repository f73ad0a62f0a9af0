//! Which of a run's cycles the input holds, and so which stretch of time it can speak for.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use mark_stats::CycleRecord;

use super::entry::{End, Fork, Lost, OpenCycle, PauseTotals, Standing};
use crate::units::nanos;

/// Times are nanoseconds from the recorder's start.
#[derive(Default)]
pub struct Coverage {
    /// Each cycle's start, by its number. Cycles that overlap are stored out of order.
    starts: BTreeMap<u64, Option<u64>>,
    /// The last moment that any line speaks of.
    reach: u64,
    /// Zeros unless the process is a forked child.
    pub(super) fork: Fork,
    lost: Vec<Lost>,
    /// The cycles that began and, as far as the input goes, never ended. The oldest is first.
    pub open: Vec<OpenCycle>,
    /// The recorder's own figures, unless more cycles have come since it gave them.
    most_paused: Vec<(u64, u64)>,
    /// The closing line, unless the run went on after it.
    pub end: Option<End>,
}

impl Coverage {
    pub(super) fn add_record(&mut self, record: &CycleRecord) -> Result<()> {
        let (number, start): (u64, Option<u64>) = (record.number(), record.start().map(nanos));
        ensure!(self.starts.insert(number, start).is_none(), "cycle {number} was read already");
        self.open.retain(|open: &OpenCycle| open.number != number);
        self.go_on_to(start.unwrap_or(0).saturating_add(record.wall().map_or(0, nanos)));
        Ok(())
    }

    pub(super) fn add_lost(&mut self, lost: Lost) {
        self.go_on_to(lost.to_ns);
        self.lost.push(lost);
    }

    pub(super) fn add_standing(&mut self, Standing { elapsed_ns, open, most_paused_ns }: Standing) {
        self.go_on_to(elapsed_ns.unwrap_or(0));
        (self.open, self.most_paused) = (open, most_paused_ns);
        // A cycle may have finished, and been written, just after the recorder looked.
        self.open.retain(|open: &OpenCycle| !self.starts.contains_key(&open.number));
        self.open.sort_by_key(|open: &OpenCycle| open.number);
    }

    fn go_on_to(&mut self, moment: u64) {
        (self.reach, self.end) = (self.reach.max(moment), None);
        self.most_paused.clear();
    }

    pub fn numbers(&self) -> Option<(u64, u64)> {
        Some((*self.starts.first_key_value()?.0, *self.starts.last_key_value()?.0))
    }

    /// Cycles from before the first that was read, which rotation has usually removed.
    pub fn skipped(&self) -> u64 {
        let first: u64 = self.numbers().map_or(0, |(first, _): (u64, u64)| first);
        let before: u64 = first.saturating_sub(self.fork.cycles.saturating_add(1));
        before.saturating_sub(self.open_among(0..first))
    }

    /// From the run's start to its closing line. Where the input lacks either end of the run, it
    /// reaches only as far as its lines do.
    pub fn span(&self) -> Range<u64> {
        let first_start: Option<u64> = self.starts.values().find_map(|&start: &Option<u64>| start);
        let start: Option<u64> = first_start.filter(|_: &u64| self.skipped() > 0);
        let closed: u64 = self.end.and_then(|end: End| end.elapsed_ns).unwrap_or(0);
        start.or(self.fork.elapsed_ns).unwrap_or(0)..self.reach.max(closed)
    }

    /// The totals of the cycles in `stretch` whose records the recorder lost; of `kind`, if given.
    pub fn lost_in(&self, stretch: &Range<u64>, kind: Option<&str>) -> PauseTotals {
        let is_in = |lost: &&Lost| stretch.start <= lost.from_ns && lost.to_ns <= stretch.end;
        let is_of_kind = |lost: &&Lost| kind.is_none_or(|kind: &str| kind == lost.kind);
        let chosen = self.lost.iter().filter(is_in).filter(is_of_kind);
        chosen.map(|lost: &Lost| lost.totals).fold(PauseTotals::default(), PauseTotals::merged)
    }

    /// How many cycles that may have begun during `stretch` left nothing: no record, and no totals.
    pub fn missing_in(&self, stretch: &Range<u64>) -> u64 {
        let mut missing: u64 = 0;
        for ((&earlier, from), (&later, to)) in self.starts.iter().zip(self.starts.iter().skip(1)) {
            if from.unwrap_or(0) < stretch.end && to.unwrap_or(u64::MAX) > stretch.start {
                missing += (later - earlier - 1).saturating_sub(self.open_among(earlier..later));
            }
        }
        let last_start: Option<u64> = self.starts.values().next_back().copied().flatten();
        let trailing: u64 = if last_start.unwrap_or(0) < stretch.end { self.trailing() } else { 0 };
        missing.saturating_add(trailing).saturating_sub(self.lost_in(stretch, None).cycles)
    }

    /// Cycles after the last record leave no gap in the numbers, but the closing line counts them.
    fn trailing(&self) -> u64 {
        let Some(end) = self.end else { return 0 };
        let last: u64 =
            self.numbers().map_or(0, |(_, last): (u64, u64)| last).max(self.fork.cycles);
        let written: u64 = end.cycles.unwrap_or(self.starts.len() as u64);
        let open: u64 = self.open_among(0..last);
        let begun: [u64; 5] =
            [self.fork.cycles, written, end.records_lost, end.cycles_abandoned, open];
        begun.into_iter().fold(0, u64::saturating_add).saturating_sub(last)
    }

    fn open_among(&self, numbers: Range<u64>) -> u64 {
        self.open.iter().filter(|open: &&OpenCycle| numbers.contains(&open.number)).count() as u64
    }

    /// The least share of any `window` that pauses left to the program, as the recorder measured it.
    /// That covers the whole run, with the pauses that no record lists, and is at most 0.004 too low.
    pub fn recorders_utilisation(&self, window: u64) -> Option<f64> {
        let &(_, paused): &(_, u64) =
            self.most_paused.iter().find(|&&(length, _): &&(u64, _)| length == window)?;
        // It counts a pause only when that ends.
        let is_whole: bool = self.open.iter().all(|open: &OpenCycle| open.pause_ns == 0);
        (is_whole && window > 0).then(|| window.saturating_sub(paused) as f64 / window as f64)
    }

    /// Whether the closing line counts more records than there are from the run's start on.
    pub(super) fn lacks_written_records(&self) -> bool {
        let written: Option<u64> = self.end.and_then(|end: End| end.cycles);
        self.skipped() == 0 && written > Some(self.starts.len() as u64)
    }

    /// Whether the input has the run's start and its end, and a record of each cycle that finished.
    pub fn is_complete(&self) -> bool {
        let is_stored = |end: End| {
            end.records_lost == 0 && end.cycles.is_none_or(|it: u64| it == self.starts.len() as u64)
        };
        self.end.is_some_and(is_stored) && self.skipped() == 0
    }
}
