//! What open cycles share: their lanes, their runs, and whose CPU time is whose.

use crate::cpu::{CpuGroup, CpuSnapshot, MAX_GROUPS};
use crate::record::{FigureSet, Figures, Layout};
use crate::recorder::Shared;
use crate::recorder::collect::slot_attribution::SlotBook;
use crate::recorder::slot::SlotState;
use crate::recorder::thread::worker_state::{Attendance, Run};
use crate::stats::Distribution;
use crate::tick::Stamp;

/// What is kept for one open cycle, apart from its record.
pub(in crate::recorder) struct Lane {
    /// The cycle's number; `None` while the lane is free.
    cycle: Option<u64>,
    run: Option<Run>,
    pub(in crate::recorder) has_run_concurrently: bool,
    /// Nanoseconds.
    pub(in crate::recorder) group_cpu: [u64; MAX_GROUPS],
    /// The nanoseconds that its workers had lent when CPU time was last shared out.
    lent: [u64; MAX_GROUPS],
    /// What the slots have counted while no run was open.
    pub(in crate::recorder) unphased: Figures,
    /// What each door found when the last run ended.
    pub(in crate::recorder) attendance: Box<[Attendance]>,
    /// Pauses that the record had no room to list.
    pub(in crate::recorder) unlisted_pauses: Distribution,
}

pub(in crate::recorder) struct Control {
    pub(in crate::recorder) lanes: Box<[Lane]>,
    /// Every figure that has ever moved, and so is known to be measured.
    pub(in crate::recorder) seen: FigureSet,
    cycles_begun: u64,
    runs_begun: u64,
    pub(in crate::recorder) slot_books: Box<[SlotBook]>,
    /// Each group's nanoseconds when a cycle last began or ended.
    cpu_shared_out: [u64; MAX_GROUPS],
}

impl Control {
    pub(in crate::recorder) fn new(layout: &Layout, lanes: usize) -> Self {
        let lane = |_| Lane {
            cycle: None,
            run: None,
            has_run_concurrently: false,
            group_cpu: [0; MAX_GROUPS],
            lent: [0; MAX_GROUPS],
            unphased: Figures::NONE,
            attendance: vec![Attendance::Absent; layout.workers].into(),
            unlisted_pauses: Distribution::new(layout.rate),
        };
        Self {
            lanes: (0..lanes).map(lane).collect(),
            seen: FigureSet::counters(layout.counters.len()),
            cycles_begun: 0,
            runs_begun: 0,
            slot_books: (0..layout.workers).map(|_| SlotBook::new(lanes)).collect(),
            cpu_shared_out: [0; MAX_GROUPS],
        }
    }

    pub(in crate::recorder) fn free_lane(&self) -> Option<usize> {
        self.lanes.iter().position(|lane| lane.cycle.is_none())
    }

    /// Gives a free lane to a new cycle, and returns the cycle's number.
    pub(in crate::recorder) fn occupy(&mut self, shared: &Shared, lane: usize) -> u64 {
        self.collect_unphased(shared);
        self.cycles_begun += 1;
        let lane = &mut self.lanes[lane];
        lane.cycle = Some(self.cycles_begun);
        lane.has_run_concurrently = false;
        lane.group_cpu = [0; MAX_GROUPS];
        lane.unphased = Figures::NONE;
        lane.unlisted_pauses.clear();
        self.slots(shared).for_each(|(book, slot)| book.begin_cycle(slot));
        self.cycles_begun
    }

    pub(in crate::recorder) fn vacate(&mut self, lane: usize) {
        self.lanes[lane].cycle = None;
    }

    /// Shares each group's CPU time since the last call among the open cycles. Each gets what its
    /// workers lent, and one gets the rest.
    pub(in crate::recorder) fn share_out_cpu(&mut self, shared: &Shared) -> CpuSnapshot {
        let snapshot = shared.instruments.cpu.snapshot();
        let mut unshared = advance(&mut self.cpu_shared_out, snapshot.times.nanos);
        for (lane, counters) in self.lanes.iter_mut().zip(&shared.lane_cpu) {
            let lent = advance(&mut lane.lent, counters.group_times().nanos);
            for ((own, unshared), lent) in lane.group_cpu.iter_mut().zip(&mut unshared).zip(lent) {
                let share = lent.min(*unshared);
                (*own, *unshared) = (own.saturating_add(share), *unshared - share);
            }
        }
        for (group, rest) in unshared.into_iter().enumerate().filter(|&(_, rest)| rest > 0) {
            // A young pause doesn't own the concurrent marking that goes on around it.
            let prefers_concurrent = group == CpuGroup::GC_CONC_MARK.index;
            let open = self.lanes.iter_mut().filter(|lane| lane.cycle.is_some());
            if let Some(lane) = open
                .max_by_key(|lane| (prefers_concurrent && lane.has_run_concurrently, lane.cycle))
            {
                lane.group_cpu[group] = lane.group_cpu[group].saturating_add(rest);
            }
        }
        snapshot
    }

    /// Gives the newest open cycle what the slots have counted outside any run. With no cycle open,
    /// the counts wait for the next.
    pub(in crate::recorder) fn collect_unphased(&mut self, shared: &Shared) {
        if self.newest_run().is_none() {
            self.collect(shared, SlotBook::take_unclaimed);
        }
    }

    fn collect(
        &mut self,
        shared: &Shared,
        mut counts: impl FnMut(&mut SlotBook, &SlotState) -> Figures,
    ) {
        let open = self.lanes.iter_mut().filter(|lane| lane.cycle.is_some());
        if let Some(newest) = open.max_by_key(|lane| lane.cycle) {
            for (book, slot) in self.slot_books.iter_mut().zip(shared.used_slots()) {
                newest.unphased.merge(&counts(book, slot));
            }
        }
    }

    /// Lets workers join `phase`, and returns when it began.
    pub(in crate::recorder) fn begin_run(
        &mut self,
        shared: &Shared,
        lane: usize,
        phase: usize,
    ) -> Stamp {
        let (start, newest) = (shared.instruments.ticker.now(), self.newest_run());
        self.collect(shared, |book, slot| {
            book.begin_run(slot, lane, newest, start, shared.layout.rate)
        });
        self.runs_begun += 1;
        let run = Run::new(self.runs_begun, phase);
        self.lanes[lane].run = Some(run);
        shared.lanes[lane].iter().for_each(|desk| desk.door.open(run));
        start
    }

    /// Closes the lane's doors, and completes its slots' readings.
    pub(in crate::recorder) fn end_run(&mut self, shared: &Shared, lane: usize) {
        for (found, desk) in self.lanes[lane].attendance.iter_mut().zip(&shared.lanes[lane]) {
            *found = desk.door.close();
        }
        let (now, newest) = (shared.instruments.ticker.now(), self.newest_run());
        self.slots(shared)
            .for_each(|(book, slot)| book.end_run(slot, lane, newest, now, shared.layout.rate));
        self.lanes[lane].run = None;
    }

    /// Frees the lane of a cycle that won't finish, and keeps its counts out of other cycles.
    pub(in crate::recorder) fn abandon(&mut self, shared: &Shared, lane: usize) {
        if self.lanes[lane].run.is_some() {
            self.end_run(shared, lane);
            self.disown_slots(shared);
        } else if self.lanes.iter().filter(|lane| lane.cycle.is_some()).count() == 1 {
            self.disown_slots(shared);
        } else {
            // No run was cut short, so what the slots count next is the other open cycles'.
            self.collect_unphased(shared);
        }
        self.share_out_cpu(shared);
        self.vacate(lane);
    }

    /// Discards what the slots go on to count for a run that has failed.
    pub(in crate::recorder) fn disown_slots(&mut self, shared: &Shared) {
        if self.newest_run().is_none() {
            self.slots(shared).for_each(|(book, slot)| book.disown(slot));
        }
    }

    fn newest_run(&self) -> Option<usize> {
        let runs =
            self.lanes.iter().enumerate().filter_map(|(index, lane)| Some((lane.run?, index)));
        runs.max().map(|(_, index)| index)
    }

    fn slots<'a>(
        &'a mut self,
        shared: &'a Shared,
    ) -> impl Iterator<Item = (&'a mut SlotBook, &'a SlotState)> {
        self.slot_books.iter_mut().zip(shared.used_slots().iter().map(|slot| &**slot))
    }
}

/// Moves each of `last` up to its new reading, and returns by how much.
fn advance(last: &mut [u64; MAX_GROUPS], now: [Option<u64>; MAX_GROUPS]) -> [u64; MAX_GROUPS] {
    std::array::from_fn(|group| {
        now[group].map_or(0, |now| now.saturating_sub(std::mem::replace(&mut last[group], now)))
    })
}
