//! All of the binding's statistics. Errors are ignored, since statistics must never stop a
//! collection: at worst a cycle is lost, which later records count.
//!
//! | Hook | Does |
//! |---|---|
//! | the thread from `spawn_gc_thread` | attaches to the slot of `GCWorker::ordinal` |
//! | `scan_object` | counts, unless a write barrier called it on the mutator |
//! | `stop_all_mutators` | begins a cycle, or ends its concurrent phase; begins a pause |
//! | `resume_mutators` | ends the pause; finishes the cycle, unless the status is `InConcurrentGC` |
//!
//! In a pause, `scan_object` only lists fields, so it is not timed. The same threads mark in pauses
//! and between them, so their CPU time is in one group. Each phase's own is
//! `phase.work().cpu_time()`.

#![forbid(unsafe_code)]

use std::sync::{LazyLock, Mutex, MutexGuard};

use mark_stats::{CpuGroup, Cycle, Idle, Phase, PhaseSpec, Recorder, RecorderBuilder, Slot};

pub static STATS: LazyLock<Stats> = LazyLock::new(|| {
    let mut builder: RecorderBuilder = Recorder::builder(crate::binding::WORKERS);
    let pause: Phase = builder.phase(PhaseSpec::pause("pause").parallel());
    let concurrent: Phase = builder.phase(PhaseSpec::concurrent("concurrent").parallel());
    // MMTk parks a worker that has no packet, and offers no callback for that.
    builder.idle_workers(Idle::Sleep);
    // Records wait in the queue, so that the mutator prints them outside the pause.
    Stats { recorder: builder.queue(8).build().expect("valid declarations"), pause, concurrent }
});

/// One worker begins a pause and another ends it, so the open cycle waits here.
static CYCLE: Mutex<Option<Cycle>> = Mutex::new(None);

pub struct Stats {
    pub recorder: Recorder,
    pause: Phase,
    concurrent: Phase,
}

impl Stats {
    /// A respawned worker takes over the slot, and the CPU time goes on from where it was.
    pub fn worker_started(&self, worker: usize) {
        let slot: Option<Slot<'_>> = self.recorder.slot(worker).ok();
        _ = slot.map(|slot: Slot<'_>| slot.attach(CpuGroup::GC_PARALLEL_WORKERS));
    }

    pub fn object_scanned(&self, worker: usize, bytes: usize) {
        _ = self.recorder.slot(worker).map(|slot: Slot<'_>| slot.add_scanned(1, bytes as u64));
    }

    /// Begins a cycle, unless this is the pause that follows concurrent marking.
    pub fn pause_began(&self, cause: &'static str) {
        let mut open: MutexGuard<'_, Option<Cycle>> = CYCLE.lock().unwrap();
        match &mut *open {
            Some(cycle) => _ = cycle.end(self.concurrent),
            None => open.insert(self.recorder.cycle()).set_cause(cause),
        }
        _ = open.as_mut().map(|cycle: &mut Cycle| cycle.repeat(self.pause));
    }

    /// Finishes the cycle, unless MMTk `goes_on` marking beside the mutator.
    pub fn pause_ended(&self, goes_on: bool) {
        let mut open: MutexGuard<'_, Option<Cycle>> = CYCLE.lock().unwrap();
        _ = open.as_mut().map(|cycle: &mut Cycle| cycle.end(self.pause));
        _ = open.take_if(|_| !goes_on).map(Cycle::finish);
        _ = open.as_mut().map(|cycle: &mut Cycle| cycle.repeat(self.concurrent));
    }
}
