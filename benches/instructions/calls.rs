//! Single calls around no work.
//!
//! Each is alone in a function that is not inlined. Nothing can be hoisted out of the loop that
//! repeats it, and saving registers counts against it.

use std::hint::black_box;

use mark_stats::{Cycle, MarkStats, Recorder, Slot, Stamp, Worker};

use crate::marking::measured_region;

/// Enough that rare paths, such as a new longest burst, round to nothing.
pub const REPEATS: u64 = 200_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    /// The baseline: the work alone.
    Nothing,
    WorkerScan,
    /// `WorkerScan`, on a recorder that is off.
    OffScan,
    SlotScan,
    WorkerSync,
    WorkerWait,
    SlotSync,
    SlotWait,
    AddSyncStall,
}

/// Stands for the work that is timed. It is no instruction, but the compiler can't remove it, and
/// must assume that it writes to memory.
fn work() {
    black_box(());
}

impl Call {
    /// In the order of the discriminants.
    pub const ALL: [Self; 9] = [
        Self::Nothing,
        Self::WorkerScan,
        Self::OffScan,
        Self::SlotScan,
        Self::WorkerSync,
        Self::WorkerWait,
        Self::SlotSync,
        Self::SlotWait,
        Self::AddSyncStall,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Nothing => "nothing",
            Self::WorkerScan => "Worker::scan",
            Self::OffScan => "Worker::scan, off",
            Self::SlotScan => "Slot::scan",
            Self::WorkerSync => "Worker::sync",
            Self::WorkerWait => "Worker::wait_for_work",
            Self::SlotSync => "Slot::sync",
            Self::SlotWait => "Slot::wait_for_work",
            Self::AddSyncStall => "MarkStats::add_sync_stall",
        }
    }

    /// Makes the call [`REPEATS`] times, in one measured region.
    pub fn run(self) {
        let call: fn(&mut Worker<'_>, &Slot<'_>, &mut MarkStats, Stamp, Stamp) = match self {
            Self::Nothing => |_, _, _, _, _| work(),
            Self::WorkerScan | Self::OffScan => {
                |worker: &mut Worker<'_>, _, _, _, _| worker.scan(|_| work())
            }
            Self::SlotScan => |_, slot: &Slot<'_>, _, _, _| slot.scan(|_| work()),
            Self::WorkerSync => |worker: &mut Worker<'_>, _, _, _, _| worker.sync(work),
            Self::WorkerWait => |worker: &mut Worker<'_>, _, _, _, _| worker.wait_for_work(work),
            Self::SlotSync => |_, slot: &Slot<'_>, _, _, _| slot.sync(work),
            Self::SlotWait => |_, slot: &Slot<'_>, _, _, _| slot.wait_for_work(work),
            Self::AddSyncStall => |_, _, stats: &mut MarkStats, start: Stamp, end: Stamp| {
                work();
                stats.add_sync_stall(start, end);
            },
        };
        let call: fn(&mut Worker<'_>, &Slot<'_>, &mut MarkStats, Stamp, Stamp) = black_box(call);

        let recorder: Recorder =
            Recorder::builder(2).enabled(self != Self::OffScan).build().unwrap();
        let _cycle: Cycle = recorder.begin_cycle().unwrap();
        let (mut worker, slot): (Worker<'_>, Slot<'_>) =
            (recorder.join(0).unwrap(), recorder.slot(1).unwrap());
        let mut stats: MarkStats = MarkStats::new();
        let [start, end]: [Stamp; 2] = [1, 2].map(Stamp::from_raw);
        measured_region(&mut || {
            (0..REPEATS).for_each(|_| call(&mut worker, &slot, &mut stats, start, end));
        });
    }
}
