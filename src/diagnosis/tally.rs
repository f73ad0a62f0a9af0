//! Adds up a phase's workers, giving each stretch of time the cause that its own worker saw.

use super::conclude::Assessment;
use super::cost::Cost;
use super::{is_nearly, is_small, portion};
use crate::record::{Cause, CycleRecord, Divisible, Figure, Figures, Idle, TickScale, WorkerTime};

/// A thread that is woken on an idle core is queued until that core is up: a few microseconds on
/// hardware, and up to this in a virtual machine. Only time beyond it shows a lack of CPUs.
const WAKE_UP_NANOS: u64 = 100_000;

/// A wait on a condition variable may sleep on its mutex, on the variable, and on the mutex again.
/// Only more sleeps than this show that a worker polls.
const SLEEPS_IN_ONE_WAIT: u64 = 3;

/// The first touch of a page costs about 1 µs on hardware, and 2 to 4 µs in a virtual machine.
const FIRST_TOUCH_NANOS: u64 = 1_500;
/// No more system time than this is put down to one fault: locks use system time too.
pub(super) const DEAREST_FIRST_TOUCH_NANOS: u64 = 10_000;
/// System time is sampled at ticks of up to 10 ms, so it means little in less CPU time than this.
const SAMPLED_WELL_NANOS: u64 = 40_000_000;

/// The sums over one phase's workers. Times are nanoseconds.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) assessment: Assessment,
    pub(super) workers: usize,
    /// The phase's wall time.
    pub(super) wall: u64,
    /// CPU time outside waits.
    pub(super) work: Amount,
    /// Time in which a worker had work, or would have had, and didn't run.
    pub(super) held_up: Amount,
    /// The part of `held_up` that came after joining.
    pub(super) held_up_at_work: u64,
    /// The part of that for which it was queued, in or between its scans.
    pub(super) queued_at_work: u64,
    pub(super) unattributed: Amount,
    /// Unattributed time in which the worker didn't run, as after the last one has left.
    pub(super) unattributed_off_cpu: u64,
    /// Voluntary switches outside waits.
    pub(super) blocks: u64,
    /// All CPU time, in waits too.
    pub(super) cpu: u64,
    pub(super) minor_faults: u64,
    /// That of the workers who ran for long enough to have it sampled well.
    pub(super) system: u64,
    /// CPU time in scanning.
    scan_cpu: u64,
    lacks_scan_cpu: bool,
    counts: [u64; 3],
    joins: u64,
    present: u64,
}

/// A time over all the workers, and the most that one had.
#[derive(Clone, Copy, Default)]
pub(super) struct Amount {
    pub(super) sum: u64,
    pub(super) most: u64,
}

impl Amount {
    fn add(&mut self, nanos: u64) {
        grow(&mut self.sum, nanos);
        self.most = self.most.max(nanos);
    }
}

fn grow(sum: &mut u64, amount: u64) {
    *sum = sum.saturating_add(amount);
}

fn value(figures: &Figures, figure: Figure) -> u64 {
    figures.get(figure).unwrap_or(0)
}

fn beyond_wake_ups(queued: u64, wake_ups: u64) -> u64 {
    queued.saturating_sub(wake_ups.saturating_mul(WAKE_UP_NANOS))
}

fn off_cpu(share: Option<Divisible<u64>>) -> u64 {
    share.and_then(|share| Some(share.whole - share.on_cpu?)).unwrap_or(0)
}

impl Tally {
    pub(super) fn of(
        record: &CycleRecord,
        phase: usize,
        scale: TickScale,
        idle: Option<Idle>,
    ) -> Self {
        let mut tally = Self::default();
        tally.assessment.has_clock_error = record.samples[phase].dropped > 0;
        tally.assessment.sees_idling = idle.is_some();
        let was_throttled = record.throttled == Some(true);
        let rows = record.rows[record.layout.rows_of(phase)].iter().flatten();
        // Of workers that are woken together, only as many as there are CPUs find an idle one.
        let wake_up = match record.cpus.filter(|&cpus| cpus < record.layout.workers) {
            Some(cpus) => portion(WAKE_UP_NANOS, cpus as u64, rows.clone().count() as u64),
            None => WAKE_UP_NANOS,
        };
        for row in rows {
            let figures = &row.figures;
            tally.assessment.has_clock_error |= figures.get(Figure::CLOCK_ERRORS).is_some();
            if let Some(time) = WorkerTime::of(figures, scale, idle) {
                tally.add_counts(figures);
                tally.add_time(&Worker { figures, time, idle, was_throttled, wake_up });
            }
        }
        tally.present = scale.nanos(tally.present);
        tally
    }

    /// Whether workers joined more than once a run, and one or another was nearly always there.
    pub(super) fn workers_took_turns(&self, runs: u64) -> bool {
        self.joins > runs.saturating_mul(self.workers as u64) && is_nearly(self.present, self.wall)
    }

    /// `None` unless all of the scanning has both a count and a CPU time.
    pub(super) fn cost(&self) -> Option<Cost> {
        let Assessment { losses, has_clock_error, .. } = &self.assessment;
        let is_known = !self.lacks_scan_cpu && !has_clock_error && self.counts != [0; 3];
        is_known.then(|| Cost {
            workers: self.workers,
            cpu: self.scan_cpu.saturating_sub(losses[Cause::FirstTouch]),
            counts: self.counts,
            was_held_up: !is_small(self.held_up.sum, losses.total),
        })
    }

    fn add_counts(&mut self, figures: &Figures) {
        let value = |figure| value(figures, figure);
        let [marked, objects, bytes] = &mut self.counts;
        grow(marked, value(Figure::OBJECTS_MARKED));
        grow(objects, value(Figure::OBJECTS_SCANNED));
        grow(objects, value(Figure::OBJECTS_CARD_CLEAN));
        grow(bytes, value(Figure::BYTES_SCANNED));
        grow(bytes, value(Figure::BYTES_CARD_CLEAN));
        grow(&mut self.cpu, value(Figure::CPU_NANOS));
        grow(&mut self.minor_faults, value(Figure::MINOR_FAULTS));
        if value(Figure::CPU_NANOS) >= SAMPLED_WELL_NANOS {
            grow(&mut self.system, value(Figure::SYSTEM_NANOS));
        }
        grow(&mut self.joins, value(Figure::JOINS));
        grow(&mut self.present, value(Figure::PRESENT_TICKS));
        self.workers += 1;
    }

    fn add_time(&mut self, worker: &Worker<'_>) {
        let Worker { figures, time, idle, .. } = *worker;
        let whole = |share: Option<Divisible<u64>>| share.map_or(0, |share| share.whole);
        let (scanning, mut late) = (whole(time.scanning), time.late_start.unwrap_or(0));
        let mut unattributed = time.unattributed();
        let scan_cpu = time.scanning.and(time.working_cpu).map(|cpu| cpu.min(scanning));
        self.wall = self.wall.max(time.total);
        self.work.add(time.working_cpu.unwrap_or(scanning));
        grow(&mut self.scan_cpu, scan_cpu.unwrap_or(0));
        self.lacks_scan_cpu |= scan_cpu.is_none();

        let found = &mut self.assessment;
        found.sees_idling |= time.out_of_work.or(time.barrier).is_some();
        found.is_inferred |= time.is_inferred;
        if time.working_cpu.is_some() {
            grow(&mut found.measured, scanning);
            grow(&mut found.measured_total, time.total);
        } else if idle.is_some() && time.scanning.is_none() {
            // Nothing says what it did, so it is no evidence of any loss.
            grow(&mut found.unmeasured, std::mem::take(&mut unattributed));
        } else {
            grow(&mut found.unmeasured, scanning);
        }

        let losses = &mut found.losses;
        grow(&mut losses.total, time.total);
        let (mut out_of_work, mut barrier) = (whole(time.out_of_work), whole(time.barrier));
        let stalled = off_cpu(time.scanning);
        let mut held_up_at_work = stalled;
        if let Some(queued) = figures.get(Figure::QUEUED_NANOS) {
            let before_joining = value(figures, Figure::LATE_QUEUED_NANOS).min(late);
            let joins = if idle == Some(Idle::Leave) { value(figures, Figure::JOINS) } else { 1 };
            let queued_late = beyond_wake_ups(before_joining, joins);
            let in_waits = worker.queued_in_waits(queued, stalled);
            let at_work = beyond_wake_ups(queued - in_waits, worker.wake_ups_at_work());
            let in_scans = at_work.min(stalled);
            let between = (at_work - in_scans).min(unattributed);
            let after_waits = worker.queued_after_waits(in_waits, queued);
            let after_syncs =
                portion(after_waits, off_cpu(time.barrier), worker.blocked_in_waits());

            barrier = barrier.saturating_sub(after_syncs);
            out_of_work = out_of_work.saturating_sub(after_waits - after_syncs);
            unattributed -= between;
            held_up_at_work += between + after_waits;
            losses.add(Cause::Queued, queued_late + in_scans + between + after_waits);
            losses.add(Cause::LateStart, late - queued_late);
            losses.add(worker.cause_of_blocking(), stalled - in_scans);
            if idle == Some(Idle::Leave) {
                // Those that leave are woken one after another, and not all at the start.
                (late, held_up_at_work) = (late - queued_late, held_up_at_work + queued_late);
            }
            grow(&mut found.queued, queued.saturating_add(before_joining));
            grow(&mut self.blocks, worker.blocks());
            grow(&mut self.queued_at_work, in_scans + between);
        } else {
            losses.add(Cause::LateStart, late);
            losses.add(Cause::OffCpu, stalled);
            found.lacks_queued_time |= time.is_inferred && idle == Some(Idle::Sleep);
        }
        losses.add(Cause::OutOfWork, out_of_work);
        losses.add(Cause::Barrier, barrier);
        losses.add(Cause::FirstTouch, worker.first_touches(scan_cpu.unwrap_or(0)));

        losses.add(Cause::Unattributed, unattributed);
        self.unattributed.add(unattributed);
        if let Some(cpu) = time.working_cpu {
            let between_bursts = cpu - scan_cpu.unwrap_or(0);
            grow(&mut self.unattributed_off_cpu, unattributed.saturating_sub(between_bursts));
        }
        self.held_up.add(held_up_at_work + late);
        grow(&mut self.held_up_at_work, held_up_at_work);
    }
}

/// What the scheduler's evidence says of one worker.
struct Worker<'a> {
    figures: &'a Figures,
    time: WorkerTime,
    idle: Option<Idle>,
    was_throttled: bool,
    /// How long it may be queued at the end of a wait, with no lack of CPUs.
    wake_up: u64,
}

impl Worker<'_> {
    fn value(&self, figure: Figure) -> u64 {
        value(self.figures, figure)
    }

    fn blocks(&self) -> u64 {
        self.value(Figure::VOLUNTARY_SWITCHES).saturating_sub(self.value(Figure::WAIT_SWITCHES))
    }

    fn blocked_in_waits(&self) -> u64 {
        off_cpu(self.time.out_of_work) + off_cpu(self.time.barrier)
    }

    /// Whether its scanning is only known as the time for which it was awake.
    fn is_only_seen_awake(&self) -> bool {
        let leaves = self.idle == Some(Idle::Leave) && self.value(Figure::JOINS) > 0;
        self.time.is_inferred && !leaves && self.figures.get(Figure::SCAN_TICKS).is_none()
    }

    /// How much of its time `queued` it had no work in hand.
    fn queued_in_waits(&self, queued: u64, stalled: u64) -> u64 {
        match self.figures.get(Figure::WAIT_QUEUED_NANOS) {
            Some(in_waits) => in_waits.min(queued),
            None if self.idle.is_some() => 0,
            // A slot is read from outside, and only its scans' time off the CPU is surely at work.
            None => queued.saturating_sub(stalled),
        }
    }

    fn wake_ups_at_work(&self) -> u64 {
        let slices = self.figures.get(Figure::TIMESLICES).filter(|_| self.is_only_seen_awake());
        slices.unwrap_or_else(|| self.blocks())
    }

    /// The part of its time queued `in_waits` that came after the wait was over.
    ///
    /// A worker that yields or naps is queued again and again. Each time but the last it then ran,
    /// and found that it still had to wait, so only one stretch in each wait kept it from work.
    fn queued_after_waits(&self, in_waits: u64, queued: u64) -> u64 {
        if in_waits == 0 {
            return 0;
        }
        let waits = self.value(Figure::WORK_STALLS).saturating_add(self.value(Figure::SYNC_STALLS));
        let sleeps = self.value(Figure::WAIT_SWITCHES);
        // These are not counted apart for waits, so they are shared out as the time queued is.
        let others = self.value(Figure::INVOLUNTARY_SWITCHES).max(self.value(Figure::TIMESLICES));
        let stretches =
            sleeps.div_ceil(SLEEPS_IN_ONE_WAIT).saturating_add(portion(others, in_waits, queued));
        // A slot's wait that is still open has not been counted. A quota makes one long stretch.
        let last = match waits.max(1) {
            waits if stretches > waits && !self.was_throttled => {
                portion(in_waits, waits, stretches)
            }
            _ => in_waits,
        };
        last.saturating_sub(self.wake_up.saturating_mul(sleeps.min(waits)))
            .min(self.blocked_in_waits())
    }

    /// Why it was off the CPU in its scans, when it was not queued for lack of one.
    fn cause_of_blocking(&self) -> Cause {
        let (blocks, reads) = (self.blocks(), self.value(Figure::MAJOR_FAULTS));
        if self.is_only_seen_awake() {
            // This is the time that its wake-ups took. With few CPUs, most found none idle.
            if self.wake_up < WAKE_UP_NANOS { Cause::Queued } else { Cause::LateStart }
        } else if reads > 0 && reads >= blocks / 2 {
            Cause::Disk
        } else if blocks > 0 {
            Cause::Lock
        } else {
            // The hypervisor's doing, presumably.
            Cause::OffCpu
        }
    }

    /// An estimate of the part of `scan_cpu` that went to page faults.
    fn first_touches(&self, scan_cpu: u64) -> u64 {
        let faults = self.value(Figure::MINOR_FAULTS);
        let cpu = self.time.working_cpu.unwrap_or(0);
        let cost = match self.figures.get(Figure::SYSTEM_NANOS) {
            Some(system) if cpu >= SAMPLED_WELL_NANOS => {
                system.min(faults.saturating_mul(DEAREST_FIRST_TOUCH_NANOS))
            }
            _ => faults.saturating_mul(FIRST_TOUCH_NANOS),
        };
        // Any that can have happened between its bursts are taken to have.
        cost.saturating_sub(cpu - scan_cpu).min(scan_cpu)
    }
}
