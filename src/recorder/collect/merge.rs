//! Turns what workers wrote into a record's rows, dropping each time that can't be true.

use crate::clock::forward;
use crate::record::{
    Activity, CycleRecord, FIGURES, Figure, FigureSet, Figures, Interval, RawSpan, Row,
};
use crate::recorder::Shared;
use crate::recorder::collect::open_cycles::Control;
use crate::recorder::error::RecordError;
use crate::recorder::thread::stats::{Incident, Ledger, Reading};
use crate::recorder::thread::worker_state::{Attendance, Desk};
use crate::tick::{Stamp, Ticks};

const CPU_TIME: FigureSet = FigureSet::of(&[Figure::CPU_NANOS]);
const SCAN_RATE: FigureSet = FigureSet::of(&[Figure::RATED_BYTES, Figure::RATED_TICKS]);
const BLOCKED_TIMES: FigureSet =
    FigureSet::of(&[Figure::WORK_BLOCKED_NANOS, Figure::SYNC_BLOCKED_NANOS]);

/// The audit of one run of a parallel phase, which has just ended.
pub(in crate::recorder) struct RunAudit<'a> {
    pub(in crate::recorder) shared: &'a Shared,
    pub(in crate::recorder) record: &'a mut CycleRecord,
    pub(in crate::recorder) phase: usize,
    /// `None` if the run's own time was dropped, which leaves nothing to check the workers' by.
    pub(in crate::recorder) run: Option<Interval>,
    /// Set if some worker's CPU time is missing from its group.
    pub(in crate::recorder) cpu_unbilled: &'a mut bool,
}

impl RunAudit<'_> {
    /// Takes in every desk and slot of the lane.
    pub(in crate::recorder) fn take_in(
        &mut self,
        control: &Control,
        lane: usize,
    ) -> Result<(), RecordError> {
        let shared = self.shared;
        let desks = shared.lanes[lane].iter().zip(&control.lanes[lane].attendance);
        let left = desks.clone().filter(|&(_, &attendance)| attendance == Attendance::Left);
        let left = left.filter_map(|(desk, _)| {
            self.within_run(Stamp::from_raw(desk.last_left.get()), Ticks::ZERO)
        });
        let last_left = left.map(|instant| instant.start).max().unwrap_or_default();
        for (index, (desk, &attendance)) in desks.enumerate() {
            self.desk(index, desk, attendance, last_left)?;
        }

        let slots = control.slot_books[..shared.used_slots().len()].iter();
        let slots = slots.map(|book| book.reading(lane)).zip(&control.lanes[lane].attendance);
        let slots = slots.map(|(reading, &attendance)| (reading, attendance != Attendance::Absent));
        let is_used = |reading: &Reading| reading.figures.has_any_but(CPU_TIME);
        let crew_ran = slots.clone().any(|(reading, has_joined)| !has_joined && is_used(reading));
        for (index, (reading, has_joined)) in slots.enumerate() {
            // An attached thread that slept while the others worked is a loss, and not absent.
            let was_there =
                reading.figures.get(Figure::CPU_NANOS).is_some_and(|used| used > 0 || crew_ran);
            self.slot(index, reading, has_joined, is_used(reading) || was_there)?;
        }
        Ok(())
    }

    fn desk(
        &mut self,
        index: usize,
        desk: &Desk,
        attendance: Attendance,
        last_left: Ticks,
    ) -> Result<(), RecordError> {
        match attendance {
            Attendance::Absent => return Ok(()),
            Attendance::StillThere => return Err(RecordError::StillWorking { index }),
            Attendance::Left => {}
        }
        let mut figures = self.checked(index, &desk.ledger.read_since(&mut [0; FIGURES]))?;
        let [joined, left] =
            [&desk.first_joined, &desk.last_left].map(|word| Stamp::from_raw(word.get()));
        let start = self.check_presence(&mut figures, joined, left, last_left);
        self.add_row(self.phase, index, Row { start, figures });

        let parts = &self.shared.layout.phases[self.phase].parts;
        for (&part, timer) in parts.iter().zip(&desk.parts) {
            if let Some((start, length)) = timer.time() {
                let mut figures = Figures::NONE;
                let interval = self.within_run(start, length);
                match interval {
                    Some(_) => figures.set(Figure::PRESENT_TICKS, length.raw()),
                    None if self.run.is_some() => figures.set(Figure::CLOCK_ERRORS, 1),
                    None => {}
                }
                self.add_row(
                    part,
                    index,
                    Row { start: interval.map(|interval| interval.start), figures },
                );
            }
        }
        self.take_spans(index, &desk.ledger);
        Ok(())
    }

    fn slot(
        &mut self,
        index: usize,
        reading: &Reading,
        has_joined: bool,
        took_part: bool,
    ) -> Result<(), RecordError> {
        let mut figures = self.checked(index, reading)?;
        if has_joined {
            // The thread's CPU time and the run's are in the desk's figures already.
            figures.forget(CPU_TIME | FigureSet::of(&[Figure::RUN_TICKS]));
        }
        if took_part {
            self.add_row(self.phase, index, Row { start: None, figures });
            self.take_spans(index, &self.shared.slots[index].ledger);
        }
        Ok(())
    }

    fn checked(&mut self, index: usize, reading: &Reading) -> Result<Figures, RecordError> {
        if reading.had(Incident::Panicked) {
            return Err(RecordError::WorkerPanicked { index });
        }
        if reading.had(Incident::StillScanning) {
            return Err(RecordError::StillWorking { index });
        }
        *self.cpu_unbilled |= reading.had(Incident::CpuUnbilled);

        let mut figures = reading.figures.clone();
        if reading.had(Incident::CpuUnread) {
            figures.forget(CPU_TIME | BLOCKED_TIMES);
        } else if self.shared.instruments.cpu.resolves_waits() {
            figures.admit(CPU_TIME | BLOCKED_TIMES);
        } else {
            figures.admit(CPU_TIME);
            figures.forget(BLOCKED_TIMES);
        }
        match self.run {
            Some(run) => {
                figures.set(Figure::RUN_TICKS, run.length.raw());
                for activity in Activity::ALL {
                    drop_overlong(
                        &mut figures,
                        activity,
                        reading.longest[activity as usize],
                        run.length,
                    );
                }
                pair_scan_rate(&mut figures, reading.had(Incident::ScanBeganEarlier));
            }
            None => figures.forget(FigureSet::TIMES),
        }
        Ok(figures)
    }

    /// Adds how late the worker came and how early it left, and returns when it came.
    ///
    /// Once the last worker has left, nobody is waiting for another, so that time is unattributed.
    fn check_presence(
        &self,
        figures: &mut Figures,
        joined: Stamp,
        left: Stamp,
        last_left: Ticks,
    ) -> Option<Ticks> {
        let run = self.run?;
        let present = figures.get(Figure::PRESENT_TICKS).unwrap_or(0);
        let Some(stay) =
            self.within_run(joined, left.since(joined)).filter(|stay| present <= stay.length.raw())
        else {
            figures.forget(FigureSet::of(&[Figure::PRESENT_TICKS]) | SCAN_RATE);
            // A jump that has already cost the worker an interval is one error, not two.
            figures.set(Figure::CLOCK_ERRORS, figures.get(Figure::CLOCK_ERRORS).unwrap_or(1));
            return None;
        };
        let late = stay.start.raw() - run.start.raw();
        figures.set(Figure::PRESENT_TICKS, present);
        figures.set(Figure::LATE_TICKS, late);
        figures.set(
            Figure::EARLY_TICKS,
            last_left.raw().saturating_sub((stay.start + stay.length).raw()),
        );
        Some(stay.start)
    }

    fn within_run(&self, start: Stamp, length: Ticks) -> Option<Interval> {
        let run = self.run?;
        let interval = Interval { start: forward(self.record.start, start)?, length };
        (interval.start >= run.start && interval.ends_by(run.start + run.length))
            .then_some(interval)
    }

    fn add_row(&mut self, phase: usize, index: usize, row: Row) {
        match &mut self.record.rows[self.shared.layout.rows_of(phase)][index] {
            Some(earlier) => {
                earlier.start = earlier.start.or(row.start);
                earlier.figures.merge(&row.figures);
            }
            none => *none = Some(row),
        }
    }

    fn take_spans(&mut self, worker: usize, ledger: &Ledger) {
        if !ledger.spans.is_enabled() {
            return;
        }
        let overflowed = ledger.spans.drain(|activity, start, length| {
            let has_room = self.record.spans.len() < self.record.spans.capacity();
            match self.within_run(start, length).filter(|_| has_room) {
                Some(interval) => self.record.spans.push(RawSpan { worker, activity, interval }),
                None => self.record.spans_lost += 1,
            }
        });
        self.record.spans_lost += overflowed;
    }
}

/// The bytes of a burst that was dropped or cut can't be told from the others', and would make
/// those seem faster.
fn pair_scan_rate(figures: &mut Figures, has_cut_burst: bool) {
    match (figures.get(Figure::SCAN_TICKS), figures.get(Figure::CLOCK_ERRORS)) {
        (Some(ticks), None) if !has_cut_burst => figures.set(Figure::RATED_TICKS, ticks),
        _ => figures.forget(SCAN_RATE),
    }
}

/// One thread's intervals don't overlap, so their sum can't exceed the run.
///
/// Only the longest is known singly. If dropping it is not enough, all are dropped.
fn drop_overlong(figures: &mut Figures, activity: Activity, longest: u64, run: Ticks) {
    let [count, ticks] = activity.figures();
    let value = |figure| figures.get(figure).unwrap_or(0);
    let (mut intervals, mut total) = (value(count), value(ticks));
    if total <= run.raw() && longest <= run.raw() {
        return;
    }
    if longest > run.raw() {
        (intervals, total) = (intervals.saturating_sub(1), total.wrapping_sub(longest));
        figures.add(Figure::CLOCK_ERRORS, 1);
    }
    if total > run.raw() {
        intervals = 0;
        figures.add(Figure::CLOCK_ERRORS, 1);
    }
    figures.forget(FigureSet::of(&[count, ticks]));
    if intervals > 0 {
        figures.set(count, intervals);
        figures.set(ticks, total);
    }
}
