//! Adds up what a phase's workers saw. Times are nanoseconds.

use super::cost::Cost;
use super::coverage::Coverage;
use super::worker::{Doubts, Setting, Worker, whole};
use super::{fraction, is_small};
use crate::record::{
    ByCause, Cause, CycleRecord, Figure, Figures, Idle, Row, TickScale, WorkerTime,
};

/// What the first touch of a page costs: about 1 µs on hardware, and 2 to 4 µs in a virtual
/// machine. These are the least, the likely and the most.
const FIRST_TOUCH: [f64; 3] = [1_000.0, 2_000.0, 4_000.0];
/// No more time than this is put down to one fault. More would take a lock's system time for it.
const DEAREST_FIRST_TOUCH: f64 = 10_000.0;
/// The kernel samples system time at its ticks. This much of it is a few ticks, and counts for as
/// much as [`FIRST_TOUCH`] does. Less would follow the sampling's noise.
const TELLING_SYSTEM_TIME: f64 = 8_000_000.0;

/// The causes that keep a worker from running while it has work.
pub(super) const HOLD_UPS: [Cause; 6] =
    [Cause::Queued, Cause::Throttled, Cause::Stolen, Cause::Lock, Cause::Disk, Cause::OffCpu];

/// The sums over one phase's workers.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) coverage: Coverage,
    pub(super) workers: usize,
    pub(super) wall: f64,
    /// Workers × wall time.
    pub(super) total: f64,
    pub(super) lost: ByCause<f64>,
    pub(super) doubts: Doubts,
    /// CPU time outside waits.
    pub(super) work: Amount,
    pub(super) held_up: Amount,
    /// Time before first joining.
    pub(super) late: Amount,
    /// Unattributed time on a CPU.
    pub(super) between_scans: Amount,
    /// Voluntary switches in scans, other than for the disk.
    pub(super) blocks: f64,
    /// The part of the workers' joins that were returns, after they had left for lack of work.
    pub(super) returns: f64,
    pub(super) minor_faults: f64,
    pub(super) system: f64,
    pub(super) scan_cpu: f64,
    lacks_scan_cpu: bool,
    counts: [f64; 3],
    present: f64,
}

/// A time over all the workers, and the most that one had.
#[derive(Clone, Copy, Default)]
pub(super) struct Amount {
    pub(super) sum: f64,
    pub(super) most: f64,
}

impl Amount {
    fn add(&mut self, nanos: f64) {
        self.sum += nanos;
        self.most = self.most.max(nanos);
    }
}

impl Tally {
    pub(super) fn of(record: &CycleRecord, phase: usize, scale: TickScale) -> Self {
        let rows = record.rows[record.layout.rows_of(phase)].iter().flatten();
        let rows = rows.map(|row: &Row| &row.figures);
        let habits: Habits = Habits::of(rows.clone());
        let returns: f64 = habits.returns(record.samples[phase].passes);
        let seems_to_leave: bool =
            record.layout.idle.is_none() && (returns > 0.0 || habits.would_show_leaving());
        let idle: Option<Idle> = record.layout.idle.or(seems_to_leave.then_some(Idle::Leave));
        let setting: Setting =
            Setting::new(idle, habits.workers, record.cpus, record.steal_share());

        let mut tally: Self = Self { returns, ..Self::default() };
        tally.coverage.has_clock_error = record.samples[phase].dropped > 0;
        tally.coverage.sees_idling = habits.times_waits || record.layout.idle.is_some();
        tally.coverage.sees_leaving = seems_to_leave;
        for figures in rows {
            tally.coverage.has_clock_error |= figures.get(Figure::CLOCK_ERRORS).is_some();
            if let Some(time) = WorkerTime::of(figures, scale, setting.idle) {
                let worker: Worker<'_> = Worker { figures, time, setting };
                tally.add_counts(&worker);
                tally.add_time(&worker);
            }
        }
        if seems_to_leave {
            tally.bound_absences(habits.workers);
        }
        if tally.workers == 1 {
            // A lone worker has done all the work when it finds none.
            tally.lost[Cause::OutOfWork] = 0.0;
        }
        tally
    }

    /// Workers that are away can have been out of work only while another had some.
    fn bound_absences(&mut self, workers: f64) {
        let at_work: f64 = self.present + self.lost[Cause::LateStart] + self.held_up.sum;
        let unexplained: f64 = self.lost[Cause::OutOfWork] - at_work * (workers - 1.0);
        self.lost.shift(Cause::OutOfWork, Cause::Unattributed, unexplained);
    }

    fn add_counts(&mut self, worker: &Worker<'_>) {
        let value = |figure: Figure| -> f64 { worker.value(figure) };
        self.workers += 1;
        self.counts[0] += value(Figure::OBJECTS_MARKED);
        self.counts[1] += value(Figure::OBJECTS_SCANNED) + value(Figure::OBJECTS_CARD_CLEAN);
        self.counts[2] += value(Figure::BYTES_SCANNED) + value(Figure::BYTES_CARD_CLEAN);
        self.minor_faults += value(Figure::MINOR_FAULTS);
        self.system += value(Figure::SYSTEM_NANOS);
    }

    fn add_time(&mut self, worker: &Worker<'_>) {
        let (time, mut lost): (WorkerTime, ByCause<f64>) =
            (worker.time, worker.lost(&mut self.doubts));
        let (total, scanning): (f64, f64) = (time.total as f64, whole(time.scanning));
        let coverage: &mut Coverage = &mut self.coverage;
        coverage.is_inferred |= time.is_inferred;
        coverage.queued += worker.value(Figure::QUEUED_NANOS);
        coverage.queued += worker.value(Figure::LATE_QUEUED_NANOS);
        coverage.lacks_queued_time |= time.is_inferred
            && worker.setting.idle == Some(Idle::Sleep)
            && !worker.has(Figure::QUEUED_NANOS);
        if time.working_cpu.is_some() {
            coverage.measured += scanning;
            coverage.measured_total += total;
        } else if worker.setting.idle.is_some() && time.scanning.is_none() {
            // Nothing says what this worker did, so its time is no evidence of any loss.
            coverage.unmeasured += std::mem::take(&mut lost[Cause::Unattributed]);
        } else {
            coverage.unmeasured += scanning;
        }

        self.blocks += worker.blocks_in_scans(&lost);
        self.wall = self.wall.max(total);
        self.total += total;
        self.present += scanning + lost[Cause::Unattributed];
        self.work.add(worker.work());
        self.held_up.add(lost.sum(HOLD_UPS));
        self.late.add(lost[Cause::LateStart]);
        self.between_scans.add((worker.work() - scanning).clamp(0.0, lost[Cause::Unattributed]));
        self.scan_cpu += worker.work().min(scanning);
        self.lacks_scan_cpu |= time.scanning.and(time.working_cpu).is_none();
        self.lost.merge(&lost);
    }

    /// The least, the likely and the most CPU time in scans that went to first touches of pages.
    pub(super) fn first_touches(&self) -> [f64; 3] {
        let sampled: f64 = self.system.min(self.minor_faults * DEAREST_FIRST_TOUCH);
        let trust: f64 = self.trust_in_system_time();
        // The faults may have come between the scans, so that time is taken off first.
        let outside_scans: f64 = self.work.sum - self.scan_cpu;
        FIRST_TOUCH.map(|each: f64| {
            let cost: f64 = trust * sampled + (1.0 - trust) * each * self.minor_faults;
            (cost - outside_scans * fraction(cost, self.work.sum)).min(self.scan_cpu)
        })
    }

    /// The most CPU time that page faults can have taken.
    pub(super) fn most_faulting(&self) -> f64 {
        let (dearest, trust): (f64, f64) =
            (self.minor_faults * DEAREST_FIRST_TOUCH, self.trust_in_system_time());
        trust * self.system.min(dearest) + (1.0 - trust) * dearest
    }

    fn trust_in_system_time(&self) -> f64 {
        self.system / (self.system + TELLING_SYSTEM_TIME)
    }

    /// The CPU time in scans, less the likely cost of first touches.
    pub(super) fn scan_cost(&self) -> f64 {
        self.scan_cpu - self.first_touches()[1]
    }

    /// `None` unless all of the scanning has both a count and a CPU time.
    pub(super) fn cost(&self) -> Option<Cost> {
        let is_known: bool =
            !self.lacks_scan_cpu && !self.coverage.has_clock_error && self.counts != [0.0; 3];
        is_known.then(|| Cost {
            workers: self.workers,
            cpu: self.scan_cost(),
            counts: self.counts,
            was_held_up: !is_small(self.held_up.sum + self.late.sum, self.total),
        })
    }
}

/// What a phase's workers measure, and how often they join.
#[derive(Default)]
struct Habits {
    workers: f64,
    joins: f64,
    times_scans: bool,
    times_waits: bool,
    /// The scheduler's evidence was read by workers that joined.
    has_evidence: bool,
}

impl Habits {
    fn of<'a>(rows: impl Iterator<Item = &'a Figures>) -> Self {
        let mut habits: Self = Self::default();
        for figures in rows {
            let has = |figure: Figure| -> bool { figures.get(figure).is_some() };
            habits.workers += 1.0;
            habits.joins += figures.get(Figure::JOINS).unwrap_or(0) as f64;
            habits.times_scans |= has(Figure::SCAN_TICKS);
            habits.times_waits |= has(Figure::WORK_STALL_TICKS) || has(Figure::SYNC_STALL_TICKS);
            habits.has_evidence |= has(Figure::LATE_QUEUED_NANOS);
        }
        habits
    }

    /// Whether workers that time no waits measure enough to be judged by when they were away.
    fn would_show_leaving(&self) -> bool {
        self.times_scans && self.has_evidence && !self.times_waits
    }

    fn returns(&self, passes: u64) -> f64 {
        fraction(self.joins - passes as f64 * self.workers, self.joins)
    }
}

#[cfg(test)]
mod tests {
    use super::super::examples::{assert_lost, figures, tally, worker};
    use super::*;

    fn of_one(idle: Option<Idle>, values: &[(Figure, u64)]) -> Tally {
        let figures = figures(&[&[(Figure::PASS_TICKS, 1000)], values].concat());
        let worker = worker(&figures, Setting::new(idle, 1.0, None, 0.0));
        let mut tally = Tally::default();
        tally.add_counts(&worker);
        tally.add_time(&worker);
        tally
    }

    #[test]
    fn cards_count_as_scanned_and_cpu_time_beyond_the_scans_lies_between_them() {
        let tally = of_one(
            None,
            &[
                (Figure::OBJECTS_SCANNED, 10),
                (Figure::OBJECTS_CARD_CLEAN, 3),
                (Figure::BYTES_SCANNED, 100),
                (Figure::BYTES_CARD_CLEAN, 30),
                (Figure::SCAN_TICKS, 500),
                (Figure::WORK_STALL_TICKS, 0),
                (Figure::CPU_NANOS, 600),
                (Figure::SYSTEM_NANOS, 7),
                (Figure::QUEUED_NANOS, 20),
                (Figure::LATE_QUEUED_NANOS, 5),
            ],
        );
        assert_eq!((tally.cost().unwrap().counts, tally.system), ([0.0, 13.0, 130.0], 7.0));
        assert_eq!([tally.present, tally.between_scans.sum], [1000.0, 100.0]);
        assert_eq!(tally.coverage.queued, 25.0);
    }

    #[test]
    fn a_worker_with_no_cpu_time_is_unmeasured_for_its_scans_or_else_throughout() {
        let scans = [(Figure::SCAN_TICKS, 400), (Figure::OBJECTS_MARKED, 1)];
        let timed = of_one(Some(Idle::Sleep), &scans);
        assert_eq!((timed.coverage.unmeasured, timed.coverage.lacks_queued_time), (400.0, false));
        assert!(timed.cost().is_none());
        let untimed = of_one(Some(Idle::Sleep), &[]);
        assert_eq!(untimed.coverage.unmeasured, 1000.0);
        assert_lost(&untimed.lost, &[]);
    }

    #[test]
    fn absences_are_a_lack_of_work_only_while_another_worker_had_some() {
        let mut tally = tally(1000, [0; 2], &[(Cause::OutOfWork, 2500), (Cause::LateStart, 50)]);
        (tally.present, tally.held_up.sum) = (400.0, 30.0);
        tally.bound_absences(3.0);
        let left = [(Cause::OutOfWork, 960), (Cause::Unattributed, 1540), (Cause::LateStart, 50)];
        assert_lost(&tally.lost, &left);
    }

    #[test]
    fn two_ticks_of_system_time_count_as_much_as_the_usual_cost_of_a_fault() {
        let mut tally = tally(0, [40_000_000; 2], &[]);
        (tally.minor_faults, tally.system, tally.scan_cpu) = (1000.0, 8e6, 30e6);
        // The means of 8 ms and of 1, 2 and 4 ms, of which three quarters fell in the scans.
        assert_eq!(tally.first_touches(), [3.375e6, 3.75e6, 4.5e6]);
        assert_eq!([tally.most_faulting(), tally.scan_cost()], [9e6, 26.25e6]);
    }

    #[test]
    fn late_starts_and_hold_ups_add_up_to_spoil_a_cost() {
        let mut tally = Tally { total: 1000.0, counts: [1.0; 3], ..Tally::default() };
        tally.held_up.sum = 100.0;
        assert!(!tally.cost().unwrap().was_held_up);
        tally.late.sum = 100.0;
        assert!(tally.cost().unwrap().was_held_up);
    }

    #[test]
    fn habits_are_those_of_any_worker_and_joins_past_one_a_pass_are_returns() {
        let habits = |rows: &[&[(Figure, u64)]]| {
            Habits::of(rows.iter().map(|row| figures(row)).collect::<Vec<_>>().iter())
        };
        let (scans, evidence) = ((Figure::SCAN_TICKS, 1), (Figure::LATE_QUEUED_NANOS, 0));
        let both = habits(&[&[(Figure::JOINS, 5), scans], &[(Figure::JOINS, 3), evidence]]);
        assert_eq!((both.returns(2), both.would_show_leaving()), (0.5, true));
        for row in [&[scans][..], &[evidence], &[scans, evidence, (Figure::SYNC_STALL_TICKS, 1)]] {
            assert!(!habits(&[row]).would_show_leaving());
        }
    }
}
