//! Turns what the threads wrote in one pass of a parallel phase into the record's rows.

use super::clock_checks::{SCAN_RATE, drop_overlong, pair_scan_rate};
use super::cpu_checks::OF_CPU;
use super::estimates::RowRates;
use super::progress::{Fault, Progress};
use crate::clock::forward;
use crate::cpu::StayRules;
use crate::phase::{Mode, PhaseNode};
use crate::record::{
    Activity, CycleRecord, Figure, FigureSet, Figures, Idle, Interval, RawSpan, Row,
};
use crate::recorder::thread::{
    Clocks, Flag, JoinOutcome, SlotState, SpanRing, StatsDelta, WorkerState,
};
use crate::sync::Word;
use crate::tick::{Stamp, Ticks};

const CPU_TIME: FigureSet = FigureSet::of(&[Figure::CPU_NANOS]);
const BLOCKED_TIMES: FigureSet =
    FigureSet::of(&[Figure::WORK_BLOCKED_NANOS, Figure::SYNC_BLOCKED_NANOS]);
const OF_A_WORKERS_QUEUE: FigureSet =
    FigureSet::of(&[Figure::QUEUED_NANOS, Figure::WAIT_QUEUED_NANOS, Figure::LATE_QUEUED_NANOS]);
const OF_A_SLOTS_QUEUE: FigureSet = FigureSet::of(&[Figure::QUEUED_NANOS, Figure::TIMESLICES]);
const OF_USAGE: FigureSet = FigureSet::of(&[
    Figure::VOLUNTARY_SWITCHES,
    Figure::INVOLUNTARY_SWITCHES,
    Figure::WAIT_SWITCHES,
    Figure::MINOR_FAULTS,
    Figure::MAJOR_FAULTS,
    Figure::SYSTEM_NANOS,
]);

/// The merge of a pass that has just ended.
pub(super) struct PassMerge<'a> {
    pub(super) clocks: &'a Clocks,
    pub(super) record: &'a mut CycleRecord,
    pub(super) progress: &'a mut Progress,
    /// The cycle's, among the open ones.
    pub(super) position: usize,
    pub(super) phase: usize,
    /// `None` if the pass's own time was dropped, which leaves nothing to check the workers' by.
    pub(super) pass: Option<Interval>,
    /// The most ticks that the recorder took from any one worker.
    pub(super) own_ticks: u64,
}

impl PassMerge<'_> {
    pub(super) fn workers<'a>(
        &mut self,
        workers: impl Iterator<Item = &'a WorkerState> + Clone,
    ) -> Result<(), Fault> {
        let left = workers.clone().zip(&self.progress.outcomes);
        let left = left
            .filter(|&(_, &outcome): &(_, &JoinOutcome)| outcome == JoinOutcome::Left)
            .filter_map(|(it, _): (&'a WorkerState, _)| {
                self.within_pass(Stamp::from_raw(it.last_left.get()), Ticks::ZERO)
            });
        let last_left: Ticks =
            left.map(|instant: Interval| instant.start).max().unwrap_or_default();
        workers.enumerate().try_for_each(|(index, state): (usize, &'a WorkerState)| {
            match self.progress.outcomes[index] {
                JoinOutcome::NeverJoined => Ok(()),
                JoinOutcome::Left => self.worker(index, state, last_left),
                JoinOutcome::StillJoined => Err(Fault::StillWorking(index)),
            }
        })
    }

    pub(super) fn slots<'a>(
        &mut self,
        slots: impl Iterator<Item = (&'a SlotState, &'a StatsDelta)> + Clone,
    ) -> Result<(), Fault> {
        let is_used = |delta: &StatsDelta| delta.figures.has_any_but(FigureSet::ATTENDANCE);
        let slots =
            slots.enumerate().filter(|(_, (slot, _)): &(_, (&'a SlotState, _))| slot.is_used());
        let mut all = slots.clone();
        // Threads that are said to sleep when idle may work without counting.
        let any_worked: bool = self.record.layout.idle == Some(Idle::Sleep)
            || all.any(|(index, (_, delta)): (usize, (_, &'a StatsDelta))| {
                !self.has_joined(index) && is_used(delta)
            });
        for (index, (slot, delta)) in slots {
            let mut delta: StatsDelta = delta.clone();
            self.estimate_slot(index, slot, &mut delta);
            // An attached thread that slept while the others worked is a loss, and not absent.
            let cpu_time: Option<u64> = delta.figures.get(Figure::CPU_NANOS);
            let was_wanted: bool = any_worked && self.record.single_threaded.is_none();
            let took_part: bool =
                is_used(&delta) || cpu_time.is_some_and(|used: u64| used > 0 || was_wanted);
            self.check(index, &mut delta)?;
            if !took_part {
                continue;
            }
            self.take_spans(index, &slot.stats.spans, Some(self.position), delta.spans_lost);
            let figures: &mut Figures = &mut delta.figures;
            // A wait for a CPU is added whole when it ends, though it may have begun before the pass.
            self.cap(figures, Figure::QUEUED_NANOS, self.pass.map(|pass: Interval| pass.length));
            if self.has_joined(index) {
                // The thread's own times and the pass's are in the worker's figures already.
                let own: [Figure; 2] = [Figure::PASS_TICKS, Figure::ESTIMATED_CPU_NANOS];
                figures.forget(CPU_TIME | OF_A_SLOTS_QUEUE | FigureSet::of(&own));
                self.row_mut(self.phase, index)
                    .iter_mut()
                    .for_each(|it: &mut Row| it.figures.merge(figures));
            } else {
                self.add_row(self.phase, index, None, figures);
            }
        }
        Ok(())
    }

    /// Fills in what was not read of a slot's thread, or learns from what was.
    fn estimate_slot(&mut self, index: usize, slot: &SlotState, delta: &mut StatsDelta) {
        let length: Option<Ticks> = self.pass.map(|pass: Interval| pass.length);
        let is_own: bool = !self.has_joined(index) && !slot.threads.is_empty();
        let is_guess: bool = delta.has(Flag::SlotUnread) || delta.has(Flag::SlotReadEarly);
        if self.record.single_threaded.is_some()
            && !delta.figures.has_any_but(FigureSet::ATTENDANCE)
        {
            // Its thread was kept out, so this pass is like no other, and earlier time is not its own.
            delta.figures.forget(if is_guess { CPU_TIME } else { FigureSet::default() });
        } else if delta.has(Flag::SlotReadEarly) {
            self.cap(&mut delta.figures, Figure::CPU_NANOS, length);
        } else if let Some(length) = length.filter(|_: &Ticks| is_own) {
            match self.rates(index) {
                Some(rates) if delta.has(Flag::SlotUnread) => {
                    rates.fill_slot(length, &mut delta.figures)
                }
                _ => self.learn(index, length, length, &delta.figures),
            }
        }
        if delta.figures.get(Figure::CPU_NANOS).is_none() && delta.has(Flag::SlotUnread) {
            delta.raise(Flag::CpuUnread);
        }
    }

    /// The same for a worker, which had `unread` ticks in stays with no reading.
    fn estimate_worker(
        &mut self,
        index: usize,
        unread: Ticks,
        away: Option<Ticks>,
        figures: &mut Figures,
    ) {
        let [present, own]: [u64; 2] = [Figure::PRESENT_TICKS, Figure::RECORDER_TICKS]
            .map(|figure: Figure| figures.get(figure).unwrap_or(0));
        self.own_ticks = self.own_ticks.max(own);
        if let Some(rates) = self.rates(index).filter(|_| unread > Ticks::ZERO) {
            rates.fill_worker(unread, figures);
        }
        // The thread may have been queued for other work, before the phase began.
        self.cap(figures, Figure::LATE_QUEUED_NANOS, away);
        if unread == Ticks::ZERO {
            let length: Ticks = Ticks::from_raw(present.saturating_sub(own));
            self.learn(index, length, Ticks::from_raw(present), figures);
        }
    }

    /// Only what is brief as a `whole` is like what goes unread, but any stretch is better than none.
    fn learn(&mut self, index: usize, length: Ticks, whole: Ticks, figures: &Figures) {
        let StayRules { rate, window, .. } = self.clocks.rules;
        if let Some(rates) =
            self.rates(index).filter(|rates: &&mut RowRates| whole < window || rates.is_empty())
        {
            rates.learn(length, rate, figures);
        }
    }

    /// `None` with no budget.
    fn rates(&mut self, index: usize) -> Option<&mut RowRates> {
        self.progress.sampler.rates.get_mut(self.record.layout.rows_of(self.phase).start + index)
    }

    fn has_joined(&self, index: usize) -> bool {
        self.progress.outcomes[index] != JoinOutcome::NeverJoined
    }

    fn worker(&mut self, index: usize, state: &WorkerState, last_left: Ticks) -> Result<(), Fault> {
        let mut delta: StatsDelta = state.stats.read(self.record.layout.counters.len());
        self.check(index, &mut delta)?;
        let [joined, left]: [Stamp; 2] =
            [&state.first_joined, &state.last_left].map(|word: &Word| Stamp::from_raw(word.get()));
        let (start, away): (Option<Ticks>, Option<Ticks>) =
            self.check_presence(&mut delta.figures, joined, left, last_left).unzip();
        self.estimate_worker(index, Ticks::from_raw(state.unread.get()), away, &mut delta.figures);
        self.add_row(self.phase, index, start, &delta.figures);
        self.take_spans(index, &state.stats.spans, None, delta.spans_lost);

        let node: &PhaseNode = &self.record.layout.phases[self.phase];
        let billed: &mut u64 =
            &mut self.progress.worker_cpu[usize::from(node.decl.mode == Mode::Concurrent)];
        *billed = billed.saturating_add(state.billed.get());
        for (position, timer) in state.parts.iter().enumerate().take(node.parts.len()) {
            let Some((start, length)) = timer.time() else { continue };
            let (mut figures, interval): (Figures, Option<Interval>) =
                (Figures::NONE, self.within_pass(start, length));
            match interval {
                Some(_) => figures.set(Figure::PRESENT_TICKS, length.raw()),
                None if self.pass.is_some() => figures.set(Figure::CLOCK_ERRORS, 1),
                None => {}
            }
            let part: usize = self.record.layout.phases[self.phase].parts[position];
            self.add_row(part, index, interval.map(|it: Interval| it.start), &figures);
        }
        Ok(())
    }

    /// Leaves only the figures that were measured and can be true.
    fn check(&mut self, index: usize, delta: &mut StatsDelta) -> Result<(), Fault> {
        if delta.has(Flag::Panicked) {
            return Err(Fault::Panicked(index));
        }
        if delta.has(Flag::StillScanning) {
            return Err(Fault::StillWorking(index));
        }
        self.progress.has_unbilled_cpu |= delta.has(Flag::CpuUnbilled);

        let (measured, unmeasured): (FigureSet, FigureSet) = match delta.has(Flag::CpuUnread) {
            false if self.clocks.cpu.resolves_waits() => {
                (CPU_TIME | BLOCKED_TIMES, FigureSet::default())
            }
            false => (CPU_TIME, BLOCKED_TIMES),
            true => (FigureSet::default(), OF_CPU),
        };
        delta.figures.admit(measured);
        delta.figures.forget(unmeasured);
        for (flag, evidence) in [(Flag::QueueRead, OF_A_WORKERS_QUEUE), (Flag::UsageRead, OF_USAGE)]
        {
            if delta.has(flag) {
                delta.figures.admit(evidence);
            }
        }

        let (has_cut_burst, figures): (bool, &mut Figures) =
            (delta.has(Flag::ScanBeganEarlier), &mut delta.figures);
        match self.pass {
            Some(pass) => {
                figures.set(Figure::PASS_TICKS, pass.length.raw());
                for (activity, longest) in Activity::ALL.into_iter().zip(delta.longest) {
                    drop_overlong(figures, activity, longest, pass.length);
                }
                pair_scan_rate(figures, has_cut_burst);
            }
            None => figures.forget(FigureSet::TIMES),
        }
        Ok(())
    }

    fn cap(&self, figures: &mut Figures, figure: Figure, most: Option<Ticks>) {
        if let Some((nanos, most)) = figures.get(figure).filter(|&nanos: &u64| nanos > 0).zip(most)
        {
            figures.set(
                figure,
                self.clocks.rate.to_duration(most).as_nanos().min(nanos.into()) as u64,
            );
        }
    }

    /// Adds how late the worker came and how early it left, and returns when it came and for
    /// how long it was away before it last left.
    ///
    /// Once the last worker has left, nobody is waiting for another, so that time is unattributed.
    fn check_presence(
        &self,
        figures: &mut Figures,
        joined: Stamp,
        left: Stamp,
        last_left: Ticks,
    ) -> Option<(Ticks, Ticks)> {
        let pass: Interval = self.pass?;
        let present: u64 = figures.get(Figure::PRESENT_TICKS).unwrap_or(0);
        let stay: Option<Interval> = self.within_pass(joined, left.since(joined));
        let Some(stay) = stay.filter(|stay: &Interval| present <= stay.length.raw()) else {
            figures.forget(FigureSet::of(&[Figure::PRESENT_TICKS]) | SCAN_RATE);
            // A jump that has already cost the worker an interval is one error, not two.
            figures.set(Figure::CLOCK_ERRORS, figures.get(Figure::CLOCK_ERRORS).unwrap_or(1));
            return None;
        };
        let early: u64 = last_left.raw().saturating_sub((stay.start + stay.length).raw());
        figures.set(Figure::PRESENT_TICKS, present);
        figures.set(Figure::LATE_TICKS, stay.start.raw() - pass.start.raw());
        figures.set(Figure::EARLY_TICKS, early);
        let away: u64 = (stay.start + stay.length).raw() - pass.start.raw() - present;
        Some((stay.start, Ticks::from_raw(away)))
    }

    fn within_pass(&self, start: Stamp, length: Ticks) -> Option<Interval> {
        let pass: Interval = self.pass?;
        let interval: Interval = Interval { start: forward(self.record.start, start)?, length };
        (interval.start >= pass.start && interval.ends_by(pass.start + pass.length))
            .then_some(interval)
    }

    fn row_mut(&mut self, phase: usize, index: usize) -> &mut Option<Row> {
        &mut self.record.rows[self.record.layout.rows_of(phase)][index]
    }

    fn add_row(&mut self, phase: usize, index: usize, start: Option<Ticks>, figures: &Figures) {
        let Some(row) = self.row_mut(phase, index) else {
            return *self.row_mut(phase, index) = Some(Row { start, figures: figures.clone() });
        };
        let (earlier, added): (FigureSet, FigureSet) = (row.figures.measured(), figures.measured());
        row.start = row.start.or(start);
        row.figures.merge(figures);
        // A time that only some of the passes have would be taken for that of all.
        for (figure, set) in [(Figure::CPU_NANOS, OF_CPU), (Figure::TIMESLICES, OF_A_SLOTS_QUEUE)] {
            if earlier.contains(figure) != added.contains(figure) {
                row.figures.forget(set);
            }
        }
    }

    /// Takes the spans that were assigned to `cycle`. A worker's are all its own cycle's, and aren't.
    fn take_spans(&mut self, worker: usize, spans: &SpanRing, cycle: Option<usize>, lost: u64) {
        self.record.spans_lost += lost;
        spans.drain(
            |assigned: Option<usize>| assigned == cycle,
            |activity: Activity, start: Stamp, length: Ticks| {
                let has_room: bool = self.record.spans.len() < self.record.spans.capacity();
                match self.within_pass(start, length).filter(|_| has_room) {
                    Some(interval) => {
                        self.record.spans.push(RawSpan { worker, activity, interval })
                    }
                    None => self.record.spans_lost += 1,
                }
            },
        );
    }
}
