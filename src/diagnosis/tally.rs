//! Adds up what a phase's workers saw. Times are nanoseconds.

use super::cost::Cost;
use super::coverage::Coverage;
use super::worker::{Doubts, Setting, WAKE_UP, Worker, whole};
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
    minor_faults: f64,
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
        let seems_to_leave: bool = record.layout.idle.is_none()
            && (returns > 0.0 || habits.times_scans && habits.has_evidence && !habits.times_waits);
        let setting: Setting = Setting {
            idle: record.layout.idle.or(seems_to_leave.then_some(Idle::Leave)),
            // Of workers that are woken together, only as many as there are CPUs find an idle one.
            wake_up: WAKE_UP * fraction(record.cpus.unwrap_or(usize::MAX) as f64, habits.workers),
            workers: habits.workers,
            steal: record.steal_share(),
        };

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
            // Workers can have been out of work only while another had some.
            let at_work: f64 = tally.present + tally.lost[Cause::LateStart] + tally.held_up.sum;
            let unexplained: f64 = tally.lost[Cause::OutOfWork] - at_work * (habits.workers - 1.0);
            tally.lost.shift(Cause::OutOfWork, Cause::Unattributed, unexplained);
        }
        if tally.workers == 1 {
            // A lone worker has done all the work when it finds none.
            tally.lost[Cause::OutOfWork] = 0.0;
        }
        tally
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

    /// `None` unless all of the scanning has both a count and a CPU time.
    pub(super) fn cost(&self) -> Option<Cost> {
        let is_known: bool =
            !self.lacks_scan_cpu && !self.coverage.has_clock_error && self.counts != [0.0; 3];
        is_known.then(|| Cost {
            workers: self.workers,
            cpu: self.scan_cpu - self.first_touches()[1],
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

    fn returns(&self, passes: u64) -> f64 {
        fraction(self.joins - passes as f64 * self.workers, self.joins)
    }
}
