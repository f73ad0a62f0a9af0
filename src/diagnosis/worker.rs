//! What one worker saw: its time in a phase, by cause. Times are nanoseconds.

use super::{fraction, ramp};
use crate::record::{ByCause, Cause, Divisible, Figure, Figures, Idle, WorkerTime};

/// A thread that is woken on an idle core is queued until that core is up: a few microseconds on
/// hardware, and up to this in a virtual machine. A lower value would take wake-ups for a lack of
/// CPUs, and a higher one would miss brief queueing.
pub(super) const WAKE_UP: f64 = 100_000.0;

/// A wait on a condition variable may sleep on its mutex, on the variable, and on the mutex again.
/// Only more sleeps than this show that a worker polls.
const SLEEPS_IN_ONE_WAIT: f64 = 3.0;

/// Steal time comes in bursts. So once the machine as a whole has lost this share to a hypervisor,
/// it explains any time that a worker was off its CPU without blocking or being queued.
const TELLING_STEAL: f64 = 0.01;

/// Waking one more worker takes no longer than this. A worker that joins later still, in a
/// collector whose workers leave when idle, was not wanted sooner.
const SLOWEST_WAKE_UP: f64 = 300_000.0;

/// Falling asleep and waking take at least this long, so a scan can hold no more blocks than its
/// time off the CPU has room for.
const BRIEFEST_BLOCK: f64 = 2_000.0;

/// What holds for all of a phase's workers.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub(super) idle: Option<Idle>,
    workers: f64,
    /// How long a worker may be queued at the end of a wait, with no lack of CPUs.
    wake_up: f64,
    /// The share of the machine's running time that a hypervisor took.
    steal: f64,
}

impl Setting {
    pub(super) fn new(idle: Option<Idle>, workers: f64, cpus: Option<usize>, steal: f64) -> Self {
        // Of workers that are woken together, only as many as there are CPUs find an idle one.
        let wake_up: f64 = WAKE_UP * fraction(cpus.unwrap_or(usize::MAX) as f64, workers);
        Self { idle, workers, wake_up, steal }
    }
}

/// Time that was given to one cause, and may be another's.
#[derive(Clone, Copy, Default)]
pub(super) struct Doubts {
    /// Given to queueing, and may be waiting. From 6.12, Linux can count the sleep of a thread that
    /// it moves to another CPU as time queued.
    pub(super) queued_in_waits: f64,
    /// Given to a late start, and may be a lack of work.
    pub(super) late_or_unwanted: f64,
    /// The sleeps and wake-ups of workers that time nothing. They may have slept on a lock.
    pub(super) asleep: f64,
}

pub(super) struct Worker<'a> {
    pub(super) figures: &'a Figures,
    pub(super) time: WorkerTime,
    pub(super) setting: Setting,
}

pub(super) fn whole(share: Option<Divisible<u64>>) -> f64 {
    share.map_or(0.0, |share: Divisible<u64>| share.whole as f64)
}

fn off_cpu(share: Option<Divisible<u64>>) -> f64 {
    share.and_then(|share: Divisible<u64>| Some(share.whole - share.on_cpu?)).unwrap_or(0) as f64
}

impl Worker<'_> {
    /// The time in which it didn't scan on a CPU. What of that is in doubt is added to `doubts`.
    pub(super) fn lost(&self, doubts: &mut Doubts) -> ByCause<f64> {
        let mut lost: ByCause<f64> = ByCause::default();
        lost[Cause::OutOfWork] = whole(self.time.out_of_work);
        lost[Cause::Barrier] = whole(self.time.barrier);
        lost[Cause::LateStart] = self.time.late_start.unwrap_or(0) as f64;
        lost[Cause::OffCpu] = off_cpu(self.time.scanning);
        lost[Cause::Unattributed] =
            self.time.unattributed().saturating_sub(self.time.recorder) as f64;
        if self.has(Figure::QUEUED_NANOS) {
            doubts.queued_in_waits += self.find_queueing(&mut lost);
            self.explain_blocking(&mut lost);
        }
        doubts.late_or_unwanted +=
            lost.shift(Cause::OutOfWork, Cause::LateStart, self.late_for_work());
        if self.is_only_seen_awake() {
            doubts.asleep += lost.sum([Cause::OutOfWork, Cause::Disk, Cause::LateStart]);
        }
        lost
    }

    /// Finds the time for which it was queued with work to do, in whichever share that lies.
    /// Returns the part of it that came at the ends of waits.
    fn find_queueing(&self, lost: &mut ByCause<f64>) -> f64 {
        let leaves: bool = self.setting.idle == Some(Idle::Leave);
        let joins: f64 = if leaves { self.value(Figure::JOINS) } else { 1.0 };
        let before_joining: f64 = self.value(Figure::LATE_QUEUED_NANOS).min(lost[Cause::LateStart]);
        lost.shift(Cause::LateStart, Cause::Queued, before_joining - joins * WAKE_UP);

        let queued: f64 = self.value(Figure::QUEUED_NANOS);
        let in_waits: f64 = match self.figures.get(Figure::WAIT_QUEUED_NANOS) {
            Some(in_waits) => queued.min(in_waits as f64),
            None if self.setting.idle.is_some() => 0.0,
            // A slot is read from outside, so only time off the CPU in its scans is surely at work.
            None => (queued - lost[Cause::OffCpu]).max(0.0),
        };
        let wake_ups: f64 = match self.is_only_seen_awake() && self.has(Figure::TIMESLICES) {
            true => self.value(Figure::TIMESLICES),
            false => self.blocks(),
        };
        let at_work: f64 = queued - in_waits - wake_ups * self.setting.wake_up;
        let in_scans: f64 = lost.shift(Cause::OffCpu, Cause::Queued, at_work);
        lost.shift(Cause::Unattributed, Cause::Queued, at_work - in_scans);

        let (for_work, at_syncs): (f64, f64) =
            (off_cpu(self.time.out_of_work), off_cpu(self.time.barrier));
        let after_waits: f64 =
            fraction(self.queued_after_waits(in_waits, queued), for_work + at_syncs);
        lost.shift(Cause::OutOfWork, Cause::Queued, for_work * after_waits)
            + lost.shift(Cause::Barrier, Cause::Queued, at_syncs * after_waits)
    }

    /// The part of its time queued `in_waits` that came after a wait was over.
    ///
    /// A worker that yields or naps is queued again and again. Each time but the last it then ran,
    /// and found that it still had to wait. So only one stretch in each wait kept it from work.
    fn queued_after_waits(&self, in_waits: f64, queued: f64) -> f64 {
        // A slot's wait that is still open has not been counted.
        let waits: f64 =
            (self.value(Figure::WORK_STALLS) + self.value(Figure::SYNC_STALLS)).max(1.0);
        let sleeps: f64 = self.value(Figure::WAIT_SWITCHES);
        // Preemptions are not counted apart for waits, so they are divided as the time queued is.
        let preemptions: f64 =
            self.value(Figure::INVOLUNTARY_SWITCHES).max(self.value(Figure::TIMESLICES));
        let stretches: f64 = sleeps / SLEEPS_IN_ONE_WAIT + preemptions * fraction(in_waits, queued);
        in_waits * waits / stretches.max(waits) - self.setting.wake_up * sleeps.min(waits)
    }

    /// Says why it was off the CPU in its scans, when it was not queued.
    fn explain_blocking(&self, lost: &mut ByCause<f64>) {
        let steal: f64 = self.setting.steal;
        let usual_steal: f64 = self.work() * steal / (1.0 - steal);
        let between_scans: f64 = (self.work() - whole(self.time.scanning)).max(0.0);
        let unseen: f64 = lost[Cause::Unattributed] - between_scans;
        let beyond_scans: f64 = usual_steal - lost[Cause::OffCpu];
        lost.shift(Cause::Unattributed, Cause::Stolen, unseen.min(beyond_scans));
        let disk: f64 = fraction(self.value(Figure::MAJOR_FAULTS), self.blocks().max(1.0));
        if self.is_only_seen_awake() {
            // Its "scans" hold its wake-ups, and its "sleep" holds whatever else stopped it.
            lost.shift(Cause::OffCpu, Cause::LateStart, f64::INFINITY);
            lost.shift(Cause::OutOfWork, Cause::Stolen, usual_steal);
            lost.shift(Cause::OutOfWork, Cause::Disk, lost[Cause::OutOfWork] * disk);
        } else if self.blocks() + self.value(Figure::MAJOR_FAULTS) > 0.0 {
            lost.shift(Cause::OffCpu, Cause::Stolen, usual_steal);
            lost.shift(Cause::OffCpu, Cause::Disk, lost[Cause::OffCpu] * disk);
            lost.shift(Cause::OffCpu, Cause::Lock, f64::INFINITY);
        } else {
            let stolen: f64 = lost[Cause::OffCpu] * ramp(steal, [0.0, TELLING_STEAL]);
            lost.shift(Cause::OffCpu, Cause::Stolen, stolen);
        }
    }

    /// A worker that leaves when idle counts as out of work until it first joins. It was late
    /// instead, as far as it then found work for the rest of the phase.
    fn late_for_work(&self) -> f64 {
        if self.setting.idle != Some(Idle::Leave) {
            return 0.0;
        }
        let (late, pass): (f64, f64) =
            (self.value(Figure::LATE_TICKS), self.value(Figure::PASS_TICKS));
        let asleep: f64 = self.time.total as f64 * fraction(late, pass)
            - self.time.late_start.unwrap_or(0) as f64;
        asleep.min(SLOWEST_WAKE_UP * self.setting.workers)
            * fraction(self.value(Figure::PRESENT_TICKS), pass - late)
    }

    /// How often it blocked in its scans, other than for the disk.
    pub(super) fn blocks_in_scans(&self, lost: &ByCause<f64>) -> f64 {
        let blocks: f64 = (self.blocks() - self.value(Figure::MAJOR_FAULTS)).max(0.0);
        let off_cpu: f64 = off_cpu(self.time.scanning) - lost.sum([Cause::Stolen, Cause::Disk]);
        blocks.min(off_cpu.max(0.0) / BRIEFEST_BLOCK)
    }

    /// Whether its scanning is only known as the time for which it was awake.
    fn is_only_seen_awake(&self) -> bool {
        let leaves: bool = self.setting.idle == Some(Idle::Leave) && self.has(Figure::JOINS);
        self.time.is_inferred && !leaves && !self.has(Figure::SCAN_TICKS)
    }

    /// Its CPU time outside waits, or with no CPU clock, its time in scans.
    pub(super) fn work(&self) -> f64 {
        self.time.working_cpu.map_or(whole(self.time.scanning), |nanos: u64| nanos as f64)
    }

    /// How often it gave up its CPU outside its timed waits.
    fn blocks(&self) -> f64 {
        (self.value(Figure::VOLUNTARY_SWITCHES) - self.value(Figure::WAIT_SWITCHES)).max(0.0)
    }

    pub(super) fn has(&self, figure: Figure) -> bool {
        self.figures.get(figure).is_some()
    }

    pub(super) fn value(&self, figure: Figure) -> f64 {
        self.figures.get(figure).unwrap_or(0) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::super::examples::{assert_lost, figures, worker};
    use super::Cause::*;
    use super::*;

    const PASS: Figure = Figure::PASS_TICKS;
    const SCAN: Figure = Figure::SCAN_TICKS;
    const WAIT: Figure = Figure::WORK_STALL_TICKS;
    const CPU: Figure = Figure::CPU_NANOS;
    const QUEUED: Figure = Figure::QUEUED_NANOS;
    const BLOCKS: Figure = Figure::VOLUNTARY_SWITCHES;

    fn setting(idle: Option<Idle>) -> Setting {
        Setting::new(idle, 8.0, None, 0.0)
    }

    fn in_micros(times: &[(Figure, u64)], counts: &[(Figure, u64)]) -> Figures {
        let nanos = times.iter().map(|&(figure, micros)| (figure, micros * 1000));
        figures(&nanos.chain(counts.iter().copied()).collect::<Vec<_>>())
    }

    /// Returns the doubts, in the order of their fields. All times are microseconds.
    #[track_caller]
    fn assert_loses(figures: &Figures, setting: Setting, expected: &[(Cause, u32)]) -> [f64; 3] {
        let mut doubts = Doubts::default();
        let lost = worker(figures, setting).lost(&mut doubts);
        assert_lost(&ByCause::from_fn(|cause| lost[cause] / 1e3), expected);
        let Doubts { queued_in_waits, late_or_unwanted, asleep } = doubts;
        [queued_in_waits, late_or_unwanted, asleep].map(|nanos| (nanos / 1e3).round())
    }

    #[test]
    fn fewer_wake_ups_are_harmless_where_workers_outnumber_the_cpus() {
        let wake_up = |cpus| Setting::new(None, 8.0, cpus, 0.0).wake_up;
        assert_eq!([None, Some(16), Some(2)].map(wake_up), [WAKE_UP, WAKE_UP, WAKE_UP / 4.0]);
    }

    #[test]
    fn a_slots_time_queued_beyond_its_scans_lies_in_its_waits_unless_idling_is_declared() {
        let times = [(PASS, 10_000), (SCAN, 4000), (WAIT, 6000), (CPU, 3000), (QUEUED, 2500)];
        let figures = in_micros(&times, &[]);
        let doubts = assert_loses(&figures, setting(None), &[(Queued, 2500), (OutOfWork, 4500)]);
        assert_eq!(doubts, [1500.0, 0.0, 0.0]);
        assert_loses(&figures, setting(Some(Idle::Sleep)), &[(Queued, 1000), (OutOfWork, 6000)]);
    }

    #[test]
    fn time_queued_at_work_less_a_wake_up_for_each_block_fills_the_scans_and_then_the_gaps() {
        let times = [(PASS, 10_000), (SCAN, 4000), (WAIT, 0), (CPU, 3000), (QUEUED, 3000)];
        let counts = [(Figure::WAIT_QUEUED_NANOS, 0), (BLOCKS, 2), (Figure::TIMESLICES, 7)];
        let lost = [(Queued, 2800), (Unattributed, 4200)];
        assert_loses(&in_micros(&times, &counts), setting(None), &lost);
    }

    #[test]
    fn a_worker_that_polls_is_kept_from_work_by_one_stretch_in_each_wait() {
        let waits = [(WAIT, 10_000), (Figure::SYNC_STALL_TICKS, 6000)];
        let queued = [(QUEUED, 8000), (Figure::WAIT_QUEUED_NANOS, 4000)];
        let times = [&[(PASS, 20_000), (SCAN, 4000), (CPU, 4000)][..], &waits, &queued].concat();
        let counts = [
            (Figure::WORK_STALLS, 3),
            (Figure::SYNC_STALLS, 1),
            (Figure::WAIT_SWITCHES, 12),
            (BLOCKS, 12),
            (Figure::INVOLUNTARY_SWITCHES, 8),
        ];
        // Its 4 waits had 4 stretches after sleeps and 4 after preemptions, and 4 wake-ups.
        let lost = [(Queued, 4000 / 2 - 400), (OutOfWork, 9000), (Barrier, 5400)];
        assert_eq!(assert_loses(&in_micros(&times, &counts), setting(None), &lost)[0], 1600.0);
    }

    #[test]
    fn a_worker_that_leaves_needs_a_wake_up_for_each_join() {
        let stays = [(Figure::PRESENT_TICKS, 6000), (Figure::LATE_QUEUED_NANOS, 1000)];
        let times = [&[(PASS, 10_000), (CPU, 6000), (QUEUED, 0)][..], &stays].concat();
        let figures = in_micros(&times, &[(Figure::JOINS, 3)]);
        let lost = [(LateStart, 300), (Queued, 700), (OutOfWork, 3000)];
        assert_eq!(assert_loses(&figures, setting(Some(Idle::Leave)), &lost), [0.0; 3]);
    }

    #[test]
    fn its_first_absence_is_a_late_start_as_far_as_it_then_stayed_and_waking_can_take() {
        let stay = [(Figure::PRESENT_TICKS, 4000), (Figure::LATE_TICKS, 2000), (CPU, 4000)];
        let times = [&[(PASS, 10_000), (Figure::LATE_QUEUED_NANOS, 100)][..], &stay].concat();
        let figures = in_micros(&times, &[(Figure::JOINS, 1)]);
        for (workers, late) in [(8.0, 1900 / 2), (2.0, 600 / 2)] {
            let setting = Setting::new(Some(Idle::Leave), workers, None, 0.0);
            let lost = [(LateStart, 100 + late), (OutOfWork, 5900 - late)];
            assert_eq!(assert_loses(&figures, setting, &lost), [0.0, late.into(), 0.0]);
        }
    }

    #[test]
    fn a_hypervisor_takes_its_usual_share_wherever_that_can_have_been() {
        let stolen = |idle| Setting::new(idle, 8.0, None, 0.2);
        let play = |times: &[_]| {
            let times = [&[(PASS, 10_000), (QUEUED, 0)], times].concat();
            in_micros(&times, &[(BLOCKS, 1), (Figure::JOINS, 1)])
        };
        let in_scans = play(&[(SCAN, 5000), (WAIT, 0), (CPU, 4400)]);
        assert_loses(&in_scans, stolen(None), &[(Stolen, 1100), (Unattributed, 4500)]);
        let between = play(&[(SCAN, 4000), (WAIT, 5000), (CPU, 4800)]);
        let lost = [(Stolen, 200), (Unattributed, 800), (OutOfWork, 5000)];
        assert_loses(&between, stolen(None), &lost);
        let (untimed, lost) = (play(&[(CPU, 4000)]), [(Stolen, 1000), (OutOfWork, 5000)]);
        assert_eq!(assert_loses(&untimed, stolen(Some(Idle::Sleep)), &lost), [0.0, 0.0, 5000.0]);
    }

    #[test]
    fn blocks_in_scans_leave_out_the_disk_and_need_time_off_the_cpu() {
        let blocks = |all, for_disk| {
            let times = [(PASS, 5000), (SCAN, 5000), (WAIT, 0), (CPU, 4000), (QUEUED, 0)];
            let figures = in_micros(&times, &[(BLOCKS, all), (Figure::MAJOR_FAULTS, for_disk)]);
            let worker = worker(&figures, setting(None));
            worker.blocks_in_scans(&worker.lost(&mut Doubts::default())).round()
        };
        assert_eq!([blocks(10, 4), blocks(1000, 400)], [6.0, 300.0]);
    }
}
