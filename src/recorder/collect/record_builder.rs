//! A cycle's record in the making, and its hold on a lane.

use std::sync::Arc;

use crate::clock::forward;
use crate::record::Interval;
use crate::recorder::Shared;
use crate::recorder::collect::clock_checks::{admit_zeros, drop_overlong_phases};
use crate::recorder::collect::merge::RunAudit;
use crate::recorder::collect::open_cycles::Control;
use crate::recorder::error::RecordError;
use crate::recorder::publish::record_pool::FinishedCycle;
use crate::tick::{Stamp, Ticks};

/// Frees the lane when dropped, and counts the cycle as abandoned unless it finished.
pub(in crate::recorder) struct LaneClaim {
    pub(in crate::recorder) shared: Arc<Shared>,
    pub(in crate::recorder) index: usize,
    pub(in crate::recorder) kind: usize,
    pub(in crate::recorder) is_released: bool,
}

impl Drop for LaneClaim {
    fn drop(&mut self) {
        if !self.is_released {
            let mut control = self.shared.control.lock();
            control.abandon(&self.shared, self.index);
            self.shared.abandoned.add(1);
            self.shared.tallies.update(|summary| summary.add_abandoned(self.kind));
        }
    }
}

/// The record in the making.
pub(in crate::recorder) struct Draft {
    pub(in crate::recorder) storage: FinishedCycle,
    /// A bit for each open phase.
    open: u128,
    /// What spoiled the cycle.
    pub(in crate::recorder) fault: Option<RecordError>,
    cpu_unbilled: bool,
}

/// What became of a run's time.
pub(in crate::recorder) struct Stopped {
    /// `None` if it was dropped.
    run: Option<Interval>,
    /// The same, if the record had no room to list it.
    pub(in crate::recorder) unlisted: Option<Interval>,
}

impl Draft {
    pub(in crate::recorder) fn new(storage: FinishedCycle) -> Self {
        Self { storage, open: 0, fault: None, cpu_unbilled: false }
    }

    pub(in crate::recorder) fn open_phases(&self) -> impl Iterator<Item = usize> + use<> {
        let without_lowest = |bits: &u128| Some(bits & bits.wrapping_sub(1));
        let remaining = std::iter::successors(Some(self.open), without_lowest);
        remaining.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }

    pub(in crate::recorder) fn start(&mut self, phase: usize, now: Stamp) {
        self.open |= 1 << phase;
        self.storage.record_mut().samples[phase].running_since = Some(now);
    }

    pub(in crate::recorder) fn stop(&mut self, phase: usize, now: Stamp) -> Stopped {
        self.open &= !(1 << phase);
        let record = self.storage.record_mut();
        // The rest of the list is kept for the first run of each phase.
        let has_room = record.intervals.len() + record.samples.len() < record.intervals.capacity();
        let sample = &mut record.samples[phase];
        let interval = |start| {
            Some(Interval { start: forward(record.start, start)?, length: forward(start, now)? })
        };
        sample.runs += 1;
        let Some(run) = sample.running_since.take().and_then(interval) else {
            sample.dropped += 1;
            return Stopped { run: None, unlisted: None };
        };
        sample.total = Ticks::from_raw(sample.total.raw().saturating_add(run.length.raw()));
        sample.longest = sample.longest.max(run.length);

        let is_listed = has_room || sample.timed_runs() == 1;
        if is_listed {
            record.intervals.push((phase, run));
        } else {
            record.spans_lost += 1;
        }
        Stopped { run: Some(run), unlisted: (!is_listed).then_some(run) }
    }

    /// Ends a run of a parallel phase, and returns when, with the run if it went unlisted.
    pub(in crate::recorder) fn end_run(
        &mut self,
        lane: &LaneClaim,
        control: &mut Control,
        phase: usize,
    ) -> Result<(Stamp, Option<Interval>), RecordError> {
        let shared = &*lane.shared;
        control.end_run(shared, lane.index);
        // Read after the doors and slots, so that no interval of theirs ends later than the phase.
        let end = shared.instruments.ticker.now();
        let Stopped { run, unlisted } = self.stop(phase, end);

        let (record, cpu_unbilled) = (self.storage.record_mut(), &mut self.cpu_unbilled);
        let mut audit = RunAudit { shared, record, phase, run, cpu_unbilled };
        let outcome = audit.take_in(control, lane.index);
        if let Err(fault) = &outcome {
            control.disown_slots(shared);
            self.fault.get_or_insert_with(|| fault.clone());
        }
        outcome.map(|()| (end, unlisted))
    }

    pub(in crate::recorder) fn complete(&mut self, lane: &LaneClaim) -> Result<(), RecordError> {
        let shared = &*lane.shared;
        let mut control = shared.control.lock();
        let end = match self.open_phases().last() {
            Some(phase) if shared.has_implicit_phase => self.end_run(lane, &mut control, phase)?.0,
            Some(phase) => {
                return Err(shared.out_of_order(phase, "is still open at the end of the cycle"));
            }
            None => shared.instruments.ticker.now(),
        };

        let record = self.storage.record_mut();
        record.wall = forward(record.start, end);
        record.cpu = control.share_out_cpu(shared).since(&record.cpu);
        if !shared.has_implicit_phase {
            control.collect_unphased(shared);
        }
        let state = &mut control.lanes[lane.index];
        record.unphased.merge(&state.unphased);
        for (time, own) in record.cpu.times.nanos.iter_mut().zip(state.group_cpu) {
            *time = time.and(Some(own)).filter(|_| !self.cpu_unbilled);
        }
        if record.wall.is_some_and(|wall| drop_overlong_phases(shared, record, wall)) {
            // They can't be told apart, and the one that is wrong may be among them.
            state.unlisted_pauses.clear();
        }
        admit_zeros(shared, record, &mut control.seen);

        record.cycles_abandoned = shared.abandoned.get();
        let is_lost = !shared.queue.push(record);
        shared.tallies.update(|summary| {
            summary.add_cycle(record, &control.lanes[lane.index].unlisted_pauses);
            summary.records_lost += u64::from(is_lost);
        });
        control.vacate(lane.index);
        Ok(())
    }
}
