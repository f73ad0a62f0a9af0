//! Corrects what no worker can see for itself, such as that its queueing was a quota's doing.
//!
//! Each correction moves lost time from one cause to another, as far as the evidence for it goes.
//! Times are nanoseconds.

use super::parallel::Model;
use super::tally::{Amount, Tally};
use super::worker::Doubts;
use super::{cost, fraction, ramp};
use crate::record::{Cause, CycleRecord};

/// Slow scanning goes from no sign of a lock to a sure one, over this many blocks in 10 ms of CPU
/// time. A contended mutex sleeps now and then, while shared cache lines never block.
const BLOCKS_OF_A_LOCK: [f64; 2] = [0.4, 1.5];
/// The same for the part of CPU time that is in the kernel. A mutex that is freed before its waiter
/// falls asleep costs system calls, and no switch.
const SYSTEM_TIME_OF_A_LOCK: [f64; 2] = [0.08, 0.25];
/// Over these lengths, a block goes from waiting for a lock's holder to being the cost of handing
/// the lock over.
const BRIEF_BLOCK: [f64; 2] = [300_000.0, 150_000.0];

/// Brief blocks are part of a lock's cost in CPU time, once that is this part of the work. Less
/// would move them into a slowdown that one cycle is too little to be sure of.
const DEAR_LOCK: [f64; 2] = [0.28, 0.45];

/// The three signs of work that changes hands, each from absent to sure. Sharper edges would make
/// prices jump, and softer ones would take an overloaded machine for a narrow heap. The first is in
/// workers running: about one, less the time that waking the next takes.
const ALWAYS_RUNNING: [f64; 2] = [0.4, 0.75];
/// The part of the CPUs that ran a worker.
const CPUS_UNUSED: [f64; 2] = [0.95, 0.65];
/// Workers awake, over those that a wide heap would keep awake: half of them, or one on each CPU.
const FEW_AWAKE: [f64; 2] = [1.25, 0.85];

/// Two signs that time queued in waits was sleep, each from absent to sure: the part of the phase
/// for which the busiest worker ran, and other time queued as a part of the work. Wider ranges
/// would doubt the queueing that a busy neighbour causes.
const RAN_THROUGHOUT: [f64; 2] = [0.6, 1.0];
const QUEUED_ELSEWHERE: [f64; 2] = [0.15, 0.0];

/// The likely reading of a phase's figures, and another in which each doubt goes the other way.
///
/// `slowdown` is the CPU time that scanning took beyond what fewer workers needed.
pub(super) fn models<'a>(record: &CycleRecord, tally: &'a Tally, slowdown: u64) -> [Model<'a>; 2] {
    let workers: f64 = (tally.total / tally.wall).max(1.0);
    let cpus: f64 = workers.min(record.cpus.unwrap_or(usize::MAX).max(1) as f64);
    let steal: f64 = record.steal_share();
    let mut likely: Model<'a> =
        Model { tally, lost: tally.lost, wall: tally.wall, workers, cpus, steal };
    likely.lost[Cause::FirstTouch] = tally.first_touches()[1];
    likely.find_serial_step();

    let mut other: Model<'a> = likely;
    other.take_doubts(tally.doubts);
    other.lost[Cause::Interference] = slowdown as f64;

    likely.find_miscounted_sleep();
    likely.find_queueing_behind_others();
    likely.find_hand_overs();
    if record.throttled == Some(true) {
        likely.find_throttling(record.throttled_nanos);
        other.find_throttling(record.throttled_nanos);
    }
    let cost: f64 = tally.scan_cost();
    likely.divide_slowdown(cost::slowdown(cost, (cost - slowdown as f64).max(1.0)));
    [likely, other]
}

impl Model<'_> {
    fn take_doubts(&mut self, Doubts { queued_in_waits, late_or_unwanted, mut asleep }: Doubts) {
        self.lost.shift(Cause::LateStart, Cause::OutOfWork, late_or_unwanted);
        for cause in [Cause::OutOfWork, Cause::Disk, Cause::LateStart] {
            asleep -= self.lost.shift(cause, Cause::Lock, asleep);
        }
        self.lost.shift(Cause::Queued, Cause::OutOfWork, queued_in_waits * self.unused_cpus());
    }

    /// The part of the CPUs that the workers' own work left free.
    fn unused_cpus(&self) -> f64 {
        1.0 - fraction(self.tally.work.sum, self.wall * self.cpus)
    }

    /// Time queued in waits was probably sleep if nothing else shows a lack of CPUs: some were
    /// free, the busiest worker ran throughout, and no worker was queued outside its waits.
    fn find_miscounted_sleep(&mut self) {
        let (in_waits, work): (f64, Amount) = (self.tally.doubts.queued_in_waits, self.tally.work);
        let elsewhere: f64 = (self.lost[Cause::Queued] - in_waits) / work.sum;
        let is_unsupported: f64 = self.unused_cpus()
            * ramp(work.most / self.wall, RAN_THROUGHOUT)
            * ramp(elsewhere, QUEUED_ELSEWHERE);
        self.lost.shift(Cause::Queued, Cause::OutOfWork, in_waits * is_unsupported);
    }

    /// What one worker ran outside its scans, while the others waited at a barrier, was a serial
    /// step. The others' wait is the loss, and the step's own time is none.
    fn find_serial_step(&mut self) {
        let (most, sum): (f64, f64) = (self.tally.between_scans.most, self.tally.between_scans.sum);
        let others: f64 = (self.workers - 1.0).max(1.0);
        let step: f64 = (most - (sum - most) / others).min(self.lost[Cause::Barrier] / others);
        self.lost[Cause::Unattributed] = (self.lost[Cause::Unattributed] - step).max(0.0);
    }

    /// Where idle time is inferred, a worker that is awake seems to have work. But on a narrow heap
    /// it often queues only to fall asleep, or to find nothing. The signs are that one worker or
    /// another always ran, that CPUs went unused, and that few workers were awake or stayed long.
    fn find_hand_overs(&mut self) {
        let running: f64 = self.tally.work.sum / self.wall;
        let awake: f64 = running + self.lost[Cause::Queued] / self.wall;
        let were_few: f64 = ramp(awake / self.cpus.max(self.workers / 2.0), FEW_AWAKE);
        let signs: f64 = ramp(running, ALWAYS_RUNNING)
            * ramp(running / self.cpus, CPUS_UNUSED)
            * were_few.max(self.tally.returns);
        if self.tally.coverage.is_inferred {
            let idle: f64 = self.lost[Cause::Queued] * signs * self.crowding();
            self.lost.shift(Cause::Queued, Cause::OutOfWork, idle);
        }
    }

    /// A lack of CPUs also holds up a lock's holder, and the thread that wakes the workers.
    fn find_queueing_behind_others(&mut self) {
        let (queued, work): (f64, f64) = (self.tally.coverage.queued, self.tally.work.sum);
        let pressure: f64 = fraction(work + queued, self.wall * self.cpus).max(self.queued_share());
        let for_waker: f64 = self.lost[Cause::LateStart] * self.crowding() * pressure;
        let for_holder: f64 = self.lost[Cause::Lock] * self.queued_share();
        self.lost.shift(Cause::LateStart, Cause::Queued, for_waker);
        self.lost.shift(Cause::Lock, Cause::Queued, for_holder);
    }

    /// To a thread, a quota is like any lack of CPUs. The kernel says how much of that it caused.
    fn find_throttling(&mut self, nanos: Option<u64>) {
        // The thread that ends the phase is stopped too, which no worker sees.
        let unseen: f64 = self.lost[Cause::Unattributed] - self.tally.between_scans.sum;
        let Some(nanos) = nanos else {
            // With no time from the kernel, the quota is taken to explain whatever it could.
            self.lost.shift(Cause::Unattributed, Cause::Throttled, unseen);
            for cause in [Cause::Queued, Cause::LateStart, Cause::OffCpu] {
                self.lost.shift(cause, Cause::Throttled, f64::INFINITY);
            }
            return;
        };
        // The kernel counts each CPU once, however many workers were queued for it.
        let queued: f64 = self.tally.coverage.queued;
        let on_each_cpu: f64 = (self.tally.work.sum + queued) / (self.wall * self.cpus);
        let throttled: f64 = nanos as f64 * on_each_cpu.max(1.0);
        let at_work: f64 = self.lost[Cause::Queued] * fraction(throttled, queued);
        self.lost.shift(Cause::Queued, Cause::Throttled, at_work);
        let rest: f64 = (throttled - queued) * self.workers;
        self.lost.shift(Cause::Unattributed, Cause::Throttled, unseen.min(rest));
    }

    /// Slower scanning is put down to page faults as far as they can explain it, since they get
    /// dearer when several threads take them at once. The rest is a lock's if there are signs of one.
    fn divide_slowdown(&mut self, slowdown: f64) {
        let tally: &Tally = self.tally;
        let (faulting, most_faulting): (f64, f64) =
            (self.lost[Cause::FirstTouch], tally.most_faulting());
        let by_faults: f64 = slowdown.min(most_faulting - faulting).max(0.0);
        let are_brief: f64 = ramp(self.lost[Cause::Lock] / tally.blocks.max(1.0), BRIEF_BLOCK);
        let blocks: f64 = tally.blocks * are_brief * 10_000_000.0 / tally.work.sum;
        let system: f64 = fraction(tally.system - most_faulting, tally.work.sum);
        let by_lock: f64 = ramp(blocks, BLOCKS_OF_A_LOCK).max(ramp(system, SYSTEM_TIME_OF_A_LOCK));
        self.lost[Cause::FirstTouch] = faulting + by_faults;
        self.lost[Cause::LockContention] = (slowdown - by_faults) * by_lock;
        self.lost[Cause::Interference] = (slowdown - by_faults) * (1.0 - by_lock);

        let handing_over: f64 =
            are_brief * ramp(self.lost[Cause::LockContention] / tally.work.sum, DEAR_LOCK);
        self.lost.shift(Cause::Lock, Cause::LockContention, self.lost[Cause::Lock] * handing_over);
    }
}

#[cfg(test)]
mod tests {
    use super::super::examples::{amount, assert_lost, model, tally};
    use super::Cause::*;
    use super::*;

    #[test]
    fn in_the_other_reading_each_doubt_goes_the_other_way() {
        let lost = [(LateStart, 300), (OutOfWork, 200), (Disk, 100), (Queued, 800)];
        let tally = tally(1000, [1000, 500], &lost);
        let mut model = model(&tally, 4, 4);
        model.take_doubts(Doubts {
            queued_in_waits: 400.0,
            late_or_unwanted: 100.0,
            asleep: 450.0,
        });
        assert_lost(&model.lost, &[(LateStart, 150), (Lock, 450), (Queued, 500), (OutOfWork, 300)]);
    }

    #[test]
    fn time_queued_in_waits_is_sleep_as_far_as_all_three_signs_go() {
        let mut tally = tally(1000, [1000, 800], &[(Queued, 460)]);
        tally.doubts.queued_in_waits = 400.0;
        let mut model = model(&tally, 4, 4);
        model.find_miscounted_sleep();
        // The signs are 0.75, 0.5 and 0.6.
        assert_lost(&model.lost, &[(Queued, 370), (OutOfWork, 90)]);
    }

    #[test]
    fn a_serial_step_is_what_one_ran_beyond_the_others_while_they_waited() {
        for (barrier, left) in [(3000, 400), (600, 600)] {
            let mut tally = tally(2000, [4000, 1000], &[(Barrier, barrier), (Unattributed, 800)]);
            tally.between_scans = amount([800, 500]);
            let mut model = model(&tally, 4, 4);
            model.find_serial_step();
            assert_lost(&model.lost, &[(Barrier, barrier), (Unattributed, left)]);
        }
    }

    #[test]
    fn a_lack_of_cpus_takes_its_part_of_late_starts_and_locks() {
        let mut tally = tally(1000, [1000, 400], &[(Queued, 250), (LateStart, 400), (Lock, 100)]);
        tally.coverage.queued = 500.0;
        let mut model = model(&tally, 3, 2);
        model.find_queueing_behind_others();
        // The CPUs were half crowded and three quarters wanted. Workers were queued for a fifth.
        assert_lost(&model.lost, &[(Queued, 420), (LateStart, 250), (Lock, 80)]);
    }

    #[test]
    fn a_quota_explains_time_queued_first_and_then_time_that_no_worker_saw() {
        for (queued, nanos, [still_queued, throttled, unattributed]) in [
            // Two workers wanted each CPU, so the kernel's time counts twice.
            (3000, Some(300), [2400, 600, 500]),
            (200, Some(250), [0, 400, 300]),
            (200, Some(400), [0, 600, 100]),
            (200, None, [0, 600, 100]),
        ] {
            let mut tally = tally(1000, [1000, 400], &[(Queued, queued), (Unattributed, 500)]);
            (tally.coverage.queued, tally.between_scans.sum) = (queued.into(), 100.0);
            let mut model = model(&tally, 4, 2);
            model.find_throttling(nanos);
            let left =
                [(Queued, still_queued), (Throttled, throttled), (Unattributed, unattributed)];
            assert_lost(&model.lost, &left);
        }
    }

    #[test]
    fn a_slowdown_goes_to_faults_first_and_then_to_a_lock_as_far_as_blocks_show_one() {
        let mut tally =
            tally(5_000_000, [10_000_000; 2], &[(FirstTouch, 200_000), (Lock, 450_000)]);
        (tally.minor_faults, tally.blocks) = (100.0, 2.0);
        let mut model = model(&tally, 2, 2);
        model.divide_slowdown(1_900_000.0);
        // Each block counts as half a brief one, and one in 10 ms is 6/11 of the way to sure.
        let divided = [(FirstTouch, 1_000_000), (LockContention, 600_000), (Interference, 500_000)];
        assert_lost(&model.lost, &[&divided[..], &[(Lock, 450_000)]].concat());
    }

    #[test]
    fn system_time_beyond_the_faults_shows_a_lock_and_a_dear_one_takes_its_brief_blocks() {
        let mut tally =
            tally(5_000_000, [10_000_000; 2], &[(FirstTouch, 100_000), (Lock, 225_000)]);
        (tally.minor_faults, tally.blocks, tally.system) = (10.0, 1.0, 1_750_000.0);
        let mut model = model(&tally, 2, 2);
        model.divide_slowdown(7_300_000.0);
        // The system time, the lock's cost and the block's length are each halfway along their ramps.
        let divided = [(LockContention, 3_706_250), (Interference, 3_650_000), (Lock, 168_750)];
        assert_lost(&model.lost, &[&divided[..], &[(FirstTouch, 100_000)]].concat());
    }
}
