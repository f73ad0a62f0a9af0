//! What one GC thread does in its short life.

use std::sync::Barrier;
use std::{mem, panic};

use fastrand::Rng;
use mark_stats::{Burst, CpuGroup, RecordError, Slot, Worker};

use crate::checks::OBJECT_BYTES;
use crate::collector::{Generation, Rig};

/// The point halfway through a phase at which the collector has all its workers standing still.
#[derive(Debug)]
pub struct Halt(Barrier);

impl Halt {
    pub fn new(workers: usize) -> Self {
        Self(Barrier::new(workers + 1))
    }

    /// Runs `meanwhile` once everyone is here, and lets nobody go before it returns.
    pub fn attend<R>(&self, meanwhile: impl FnOnce() -> R) -> R {
        self.0.wait();
        let result: R = meanwhile();
        self.0.wait();
        result
    }
}

/// One thread's orders.
#[derive(Debug)]
pub struct Member {
    pub index: usize,
    pub uses_slot: bool,
    /// It stands still inside a burst, where the others wait at a sync point.
    pub halts_in_scan: bool,
    /// It leaves after the halt, and comes back.
    pub rejoins: bool,
    pub panics: bool,
    pub jumps_clock: bool,
    pub rng: Rng,
}

/// The two ways in.
enum Way<'a> {
    Handle(Worker<'a>),
    Slot(Slot<'a>),
}

impl Way<'_> {
    fn scan(&mut self, scan: impl FnOnce(&mut Burst<'_>)) {
        match self {
            Self::Handle(worker) => worker.scan(scan),
            Self::Slot(slot) => slot.scan(scan),
        }
    }

    fn wait_for_work(&mut self, wait: impl FnOnce()) {
        match self {
            Self::Handle(worker) => worker.wait_for_work(wait),
            Self::Slot(slot) => slot.wait_for_work(wait),
        }
    }

    fn sync(&mut self, wait: impl FnOnce()) {
        match self {
            Self::Handle(worker) => worker.sync(wait),
            Self::Slot(slot) => slot.sync(wait),
        }
    }
}

impl Member {
    /// Returns the objects that it counted.
    pub fn run(mut self, rig: &Rig, generation: Generation, halt: &Halt) -> u64 {
        let mut way: Way<'_> = self.enter(rig, generation);
        let mut objects: u64 = self.work(rig, &mut way);
        if self.halts_in_scan {
            way.scan(|_| halt.attend(|| ()));
        } else {
            way.sync(|| halt.attend(|| ()));
        }

        if self.rejoins && !self.uses_slot {
            drop(way);
            way = self.enter(rig, generation);
        }
        objects += self.work(rig, &mut way);
        if self.panics {
            // Unlike `panic!`, this doesn't run the hook.
            way.scan(|_| panic::resume_unwind(Box::new(())));
        }
        match (self.rng.u8(..4), way) {
            (0, _) => mem::forget(rig.recorder.cpu().lend(CpuGroup::CONC_DEDUP).expect("a seat")),
            (1, Way::Slot(slot)) => slot.detach(),
            _ => {}
        }
        objects
    }

    fn enter<'a>(&self, rig: &'a Rig, generation: Generation) -> Way<'a> {
        if self.uses_slot {
            let slot: Slot<'_> = rig.recorder.slot(self.index).expect("the index is in range");
            slot.attach(CpuGroup::GC_PARALLEL_WORKERS).expect("the slot's last thread has ended");
            Way::Slot(slot)
        } else {
            let joined: Result<Worker<'_>, RecordError> =
                rig.recorder.join_phase(self.index, generation.phase);
            let mut worker: Worker<'_> = joined.expect("the phase is open, and the index is free");
            worker.repeat(generation.part).expect("leaving ends the part");
            Way::Handle(worker)
        }
    }

    fn work(&mut self, rig: &Rig, way: &mut Way<'_>) -> u64 {
        let mut counted: u64 = 0;
        for _ in 0..self.rng.u8(1..8) {
            let objects: u64 = self.rng.u64(1..1000);
            match way {
                Way::Slot(slot) if self.rng.bool() => {
                    slot.add_marked(objects);
                    slot.add_scanned(objects, objects * OBJECT_BYTES);
                }
                _ => way.scan(|burst: &mut Burst<'_>| {
                    burst.add_marked(objects);
                    self.meddle(rig);
                    burst.add_scanned(objects, objects * OBJECT_BYTES);
                }),
            }
            way.wait_for_work(|| self.meddle(rig));
            counted += objects;
        }
        counted
    }

    fn meddle(&mut self, rig: &Rig) {
        let lend = |group: CpuGroup| rig.recorder.cpu().lend(group).expect("the thread has a seat");
        match self.rng.u8(..8) {
            0 if self.jumps_clock => rig.clock.jump(&mut self.rng),
            1 => drop(lend(CpuGroup::GC_SERVICE)),
            // A tuple drops its first loan first, so these end out of order.
            2 => drop((lend(CpuGroup::GC_CONC_REFINE), lend(CpuGroup::VM))),
            _ => {}
        }
    }
}
