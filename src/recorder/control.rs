//! What open cycles share: the rules for whose slot counts and CPU time are whose.

use std::sync::atomic::Ordering::Relaxed;

use super::Shared;
use super::desk::Run;
use super::ledger::{Incident, Reading};
use crate::cpu::{CpuGroup, CpuSnapshot, MAX_GROUPS};
use crate::phase::Distribution;
use crate::record::{FIGURES, Figure, FigureSet, Layout};
use crate::tick::Stamp;

/// What is kept for one open cycle, apart from its record.
pub(super) struct Lane {
    /// The cycle's number; `None` while the lane is free.
    cycle: Option<u64>,
    run: Option<Run>,
    pub(super) has_run_concurrently: bool,
    /// Nanoseconds.
    pub(super) group_cpu: [u64; MAX_GROUPS],
    /// What each slot has done in the open run.
    pub(super) slot_readings: Box<[Reading]>,
    /// Pauses that the record had no room to list.
    pub(super) unlisted_pauses: Distribution,
}

/// How far a slot has been read.
#[derive(Clone)]
struct Bookmark {
    figures: [u64; FIGURES],
    cpu_nanos: u64,
    /// It is in a scan that belongs to an abandoned cycle.
    is_straggler: bool,
}

pub(super) struct Control {
    pub(super) lanes: Box<[Lane]>,
    /// Every figure that has ever moved, and so is known to be measured.
    pub(super) seen: FigureSet,
    cycles_begun: u64,
    runs_begun: u64,
    bookmarks: Box<[Bookmark]>,
    /// What the slots count before the next phase is the tail of an abandoned cycle.
    discard_unclaimed: bool,
    /// Each group's nanoseconds when a cycle last began or ended.
    cpu_shared_out: [u64; MAX_GROUPS],
}

impl Control {
    pub(super) fn new(layout: &Layout, lanes: usize) -> Self {
        let lane = |_| Lane {
            cycle: None,
            run: None,
            has_run_concurrently: false,
            group_cpu: [0; MAX_GROUPS],
            slot_readings: vec![Reading::NONE; layout.workers].into(),
            unlisted_pauses: Distribution::new(layout.rate),
        };
        let bookmark = Bookmark { figures: [0; FIGURES], cpu_nanos: 0, is_straggler: false };
        Self {
            lanes: (0..lanes).map(lane).collect(),
            seen: FigureSet::counters(layout.counters.len()),
            cycles_begun: 0,
            runs_begun: 0,
            bookmarks: vec![bookmark; layout.workers].into(),
            discard_unclaimed: false,
            cpu_shared_out: [0; MAX_GROUPS],
        }
    }

    pub(super) fn free_lane(&self) -> Option<usize> {
        self.lanes.iter().position(|lane| lane.cycle.is_none())
    }

    /// Gives a free lane to a new cycle, and returns the cycle's number.
    pub(super) fn occupy(&mut self, lane: usize) -> u64 {
        self.cycles_begun += 1;
        let lane = &mut self.lanes[lane];
        lane.cycle = Some(self.cycles_begun);
        lane.has_run_concurrently = false;
        lane.group_cpu = [0; MAX_GROUPS];
        lane.unlisted_pauses.clear();
        self.cycles_begun
    }

    pub(super) fn vacate(&mut self, lane: usize) {
        self.lanes[lane].cycle = None;
    }

    /// Gives each group's CPU time since the last call to one open cycle, if there is any.
    pub(super) fn share_out_cpu(&mut self, shared: &Shared) -> CpuSnapshot {
        let snapshot = shared.instruments.cpu.snapshot();
        for (group, (now, before)) in
            snapshot.times.iter().zip(&mut self.cpu_shared_out).enumerate()
        {
            let Some(now) = *now else { continue };
            let used = now.saturating_sub(std::mem::replace(before, now));
            // A young pause doesn't own the concurrent marking that goes on around it.
            let prefers_concurrent = CpuGroup(group) == CpuGroup::GC_CONC_MARK;
            let open = self.lanes.iter_mut().filter(|lane| lane.cycle.is_some());
            if let Some(lane) = open
                .max_by_key(|lane| (prefers_concurrent && lane.has_run_concurrently, lane.cycle))
            {
                lane.group_cpu[group] = lane.group_cpu[group].saturating_add(used);
            }
        }
        snapshot
    }

    /// Lets workers join `phase`, and returns when it began.
    pub(super) fn begin_run(&mut self, shared: &Shared, lane: usize, phase: usize) -> Stamp {
        let start = shared.instruments.ticker.now();
        if shared.slots_used.load(Relaxed) {
            shared.slots.iter().for_each(|slot| slot.floor.set(start.raw()));
            self.lanes[lane].slot_readings.fill(Reading::NONE);
            match self.newest_run() {
                Some(interrupted) => self.read_slots(shared, interrupted),
                None => self.claim_unclaimed(shared, lane),
            }
        }
        self.discard_unclaimed = false;
        self.runs_begun += 1;
        let run = Run::new(self.runs_begun, phase);
        self.lanes[lane].run = Some(run);
        shared.lanes[lane].iter().for_each(|desk| desk.door.open(run));
        start
    }

    /// Counts made between phases go to the next one, so that none is lost. Times stay behind.
    fn claim_unclaimed(&mut self, shared: &Shared, lane: usize) {
        self.read_slots(shared, lane);
        let readings = self.lanes[lane].slot_readings.iter_mut();
        for ((reading, slot), bookmark) in readings.zip(&shared.slots).zip(&self.bookmarks) {
            let mut counts = std::mem::replace(reading, Reading::NONE).figures;
            if !self.discard_unclaimed {
                counts.forget(
                    FigureSet::TIMES | FigureSet::of(&[Figure::CPU_NANOS, Figure::CLOCK_ERRORS]),
                );
                reading.figures = counts;
            }
            if bookmark.is_straggler {
                reading.note(Incident::StillScanning);
            }
            slot.ledger.spans.discard();
        }
    }

    /// Completes the lane's slot readings. Returns whether they hold anything.
    pub(super) fn end_run(&mut self, shared: &Shared, lane: usize) -> bool {
        let slots_used = shared.slots_used.load(Relaxed);
        // Slots count for the newest run. An older one got its last when the newest began.
        if slots_used && self.newest_run() == Some(lane) {
            for (reading, slot) in self.lanes[lane].slot_readings.iter_mut().zip(&shared.slots) {
                if slot.is_scanning() {
                    reading.note(Incident::StillScanning);
                }
            }
            self.read_slots(shared, lane);
        }
        self.lanes[lane].run = None;
        slots_used
    }

    /// Keeps whatever the lane's workers have done, or still do, out of later cycles.
    pub(super) fn disown_run(&mut self, shared: &Shared, lane: usize) {
        if self.lanes[lane].run.is_some() {
            self.end_run(shared, lane);
        }
        for desk in &shared.lanes[lane] {
            desk.door.close();
        }
        if self.newest_run().is_none() {
            self.discard_unclaimed = true;
            for (bookmark, slot) in self.bookmarks.iter_mut().zip(&shared.slots) {
                bookmark.is_straggler = slot.is_scanning();
            }
        }
    }

    fn newest_run(&self) -> Option<usize> {
        let runs =
            self.lanes.iter().enumerate().filter_map(|(index, lane)| Some((lane.run?, index)));
        runs.max().map(|(_, index)| index)
    }

    /// Adds what each slot has done since it was last read to the lane's readings.
    fn read_slots(&mut self, shared: &Shared, lane: usize) {
        let totals = self.lanes[lane].slot_readings.iter_mut();
        for ((total, slot), bookmark) in totals.zip(&shared.slots).zip(&mut self.bookmarks) {
            let still_straggling = bookmark.is_straggler && slot.is_scanning();
            let mut reading = slot.ledger.read_since(&mut bookmark.figures);
            match slot.cpu.total() {
                Some(now) => {
                    let used = now.saturating_sub(std::mem::replace(&mut bookmark.cpu_nanos, now));
                    reading.figures.set(Figure::CPU_NANOS, used);
                }
                None => reading.note(Incident::CpuUnread),
            }
            if !std::mem::replace(&mut bookmark.is_straggler, still_straggling) {
                total.merge(&reading);
            }
        }
    }
}
