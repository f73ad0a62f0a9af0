//! Decides which phase the slots' counts belong to, since slots never join one.

use std::time::Duration;

use crate::cpu::GroupTimes;
use crate::record::{Activity, FIGURES, Figure, FigureSet, Figures};
use crate::recorder::slot::SlotState;
use crate::recorder::thread::blocked_time::blocked_figure;
use crate::recorder::thread::stats::{Incident, Reading};
use crate::tick::{Stamp, TickRate, Ticks};

/// Whose a slot's next counts are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Claim {
    /// The newest open run's; or if there is none, the newest open cycle's or the next one's.
    Newest,
    /// The run's in this lane, for which the slot was in a scan when a newer one began.
    Lane(usize),
    /// Nobody's until the next cycle or run begins: they are the tail of an abandoned cycle.
    Tail,
    /// Nobody's: the slot is in a scan that began in a failed cycle.
    Straggler,
}

/// How far one slot has been read, and what it has done in the open run of each lane.
pub(in crate::recorder) struct SlotBook {
    claim: Claim,
    figures: [u64; FIGURES],
    cpu: GroupTimes,
    readings: Box<[Reading]>,
}

impl SlotBook {
    pub(in crate::recorder) fn new(lanes: usize) -> Self {
        Self {
            claim: Claim::Newest,
            figures: [0; FIGURES],
            cpu: GroupTimes::default(),
            readings: vec![Reading::NONE; lanes].into(),
        }
    }

    pub(in crate::recorder) fn reading(&self, lane: usize) -> &Reading {
        &self.readings[lane]
    }

    /// A cycle begins, which ends the tail of an abandoned one, unless that is still in a scan.
    pub(in crate::recorder) fn begin_cycle(&mut self, slot: &SlotState) {
        if self.claim == Claim::Tail || self.claim == Claim::Straggler && !slot.is_scanning() {
            self.take_unclaimed(slot);
            self.claim = Claim::Newest;
        }
    }

    /// A run begins in `lane` at `start`. Until now, that in `newest` was the newest.
    ///
    /// Returns the counts that no run has a claim on.
    pub(in crate::recorder) fn begin_run(
        &mut self,
        slot: &SlotState,
        lane: usize,
        newest: Option<usize>,
        start: Stamp,
        rate: TickRate,
    ) -> Figures {
        self.readings[lane] = Reading::NONE;
        let is_scanning = slot.is_scanning();
        let owner = self.owner(newest);
        if let Some(owner) = owner.filter(|_| is_scanning) {
            self.claim = Claim::Lane(owner);
            return Figures::NONE;
        }

        if is_scanning {
            self.readings[lane].note(Incident::ScanBeganEarlier);
        }
        let reading = self.read(slot, start, rate);
        let unclaimed = match owner {
            Some(owner) => {
                self.readings[owner].merge(&reading);
                Figures::NONE
            }
            None => {
                slot.ledger.spans.discard();
                self.counts_of(reading)
            }
        };
        if !(self.claim == Claim::Straggler && is_scanning) {
            self.claim = Claim::Newest;
        }
        unclaimed
    }

    /// Takes what the slot has counted while no run was open.
    pub(in crate::recorder) fn take_unclaimed(&mut self, slot: &SlotState) -> Figures {
        let reading = slot.ledger.read_since(&mut self.figures);
        self.counts_of(reading)
    }

    /// Outside a run there is nothing to check a time against, so only counts are kept.
    fn counts_of(&self, Reading { mut figures, .. }: Reading) -> Figures {
        figures
            .forget(FigureSet::TIMES | FigureSet::of(&[Figure::CPU_NANOS, Figure::CLOCK_ERRORS]));
        if self.claim == Claim::Newest { figures } else { Figures::NONE }
    }

    /// The run in `lane` ends. Until now, that in `newest` was the newest.
    pub(in crate::recorder) fn end_run(
        &mut self,
        slot: &SlotState,
        lane: usize,
        newest: Option<usize>,
        now: Stamp,
        rate: TickRate,
    ) {
        if self.claim == Claim::Straggler {
            // What it has done for this run can't be told from what it did for the failed one.
            self.readings[lane].note(Incident::StillScanning);
        } else if self.owner(newest) == Some(lane) {
            self.claim = Claim::Newest;
            if slot.is_scanning() {
                self.readings[lane].note(Incident::StillScanning);
                self.claim = Claim::Straggler;
            }
            let reading = self.read(slot, now, rate);
            self.readings[lane].merge(&reading);
        }
    }

    /// A cycle is abandoned, and no run is left open.
    pub(in crate::recorder) fn disown(&mut self, slot: &SlotState) {
        self.claim = if slot.is_scanning() { Claim::Straggler } else { Claim::Tail };
    }

    fn owner(&self, newest: Option<usize>) -> Option<usize> {
        match self.claim {
            Claim::Newest => newest,
            Claim::Lane(lane) => Some(lane),
            Claim::Tail | Claim::Straggler => None,
        }
    }

    /// What the slot has done from when it was last read until `now`.
    fn read(&mut self, slot: &SlotState, now: Stamp, rate: TickRate) -> Reading {
        let floor = slot.raise_floor(now);
        let mut reading = slot.ledger.read_since(&mut self.figures);

        let earlier = std::mem::replace(&mut self.cpu, slot.cpu.group_times());
        let used = self.cpu.since(&earlier).nanos.into_iter().flatten().reduce(u64::saturating_add);
        // With no thread attached any more, a total that stands still is not a measured 0.
        match used.filter(|&used| used > 0 || slot.cpu.has_threads()) {
            Some(used) => reading.figures.set(Figure::CPU_NANOS, used),
            None => reading.note(Incident::CpuUnread),
        }
        if let Some((wait, length)) = slot.open_wait(floor, now) {
            add_open_wait(&mut reading.figures, wait, length, rate);
        }
        reading
    }
}

/// The waiting thread can't say how much of its wait was blocked. It is taken to have spun for the
/// CPU time that its scans and finished waits don't explain.
fn add_open_wait(figures: &mut Figures, wait: Activity, length: Ticks, rate: TickRate) {
    let time = |figure| rate.to_duration(figures.ticks(figure).unwrap_or_default());
    let nanos = |figure| Duration::from_nanos(figures.get(figure).unwrap_or(0));
    let timed = Activity::ALL
        .map(|activity| time(activity.figures()[1]))
        .into_iter()
        .fold(Duration::ZERO, Duration::saturating_add);
    let explained =
        timed.saturating_sub(nanos(Figure::WORK_BLOCKED_NANOS) + nanos(Figure::SYNC_BLOCKED_NANOS));
    let blocked =
        rate.to_duration(length).saturating_sub(nanos(Figure::CPU_NANOS).saturating_sub(explained));

    figures.add(wait.figures()[1], length.raw());
    figures.add(blocked_figure(wait), blocked.as_nanos() as u64);
}
