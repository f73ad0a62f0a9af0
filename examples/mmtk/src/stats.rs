//! All of the binding's statistics.

#![forbid(unsafe_code)]

use std::sync::{LazyLock, Mutex};

use mark_stats::{CpuGroup, Cycle, Phase, PhaseSpec, RecordError, Recorder};

pub static STATS: LazyLock<Stats> = LazyLock::new(|| {
    let mut builder = Recorder::builder(crate::binding::WORKERS);
    let pause = builder.phase(PhaseSpec::pause("pause").parallel());
    let concurrent = builder.phase(PhaseSpec::concurrent("concurrent").parallel());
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
    pub fn worker_started(&self, worker: usize) -> Result<(), Box<dyn std::error::Error>> {
        Ok(self.recorder.slot(worker)?.attach(CpuGroup::GC_PARALLEL_WORKERS)?)
    }

    pub fn object_scanned(&self, worker: usize, bytes: usize) -> Result<(), RecordError> {
        self.recorder.slot(worker).map(|slot| slot.add_scanned(1, bytes as u64))
    }

    /// Begins a cycle, unless this is the pause that follows concurrent marking.
    pub fn pause_began(&self, cause: &'static str) -> Result<(), RecordError> {
        let mut open = CYCLE.lock().unwrap();
        match &mut *open {
            Some(cycle) => cycle.end(self.concurrent)?,
            None => open.insert(self.recorder.begin_cycle()?).set_cause(cause),
        }
        open.as_mut().map_or(Ok(()), |cycle| cycle.repeat(self.pause))
    }

    /// Finishes the cycle, unless MMTk `marks_on` beside the mutator.
    pub fn pause_ended(&self, marks_on: bool) -> Result<(), RecordError> {
        let mut open = CYCLE.lock().unwrap();
        let mut cycle = open.take().expect("a pause ends only after it began");
        cycle.end(self.pause)?;
        if marks_on { open.insert(cycle).repeat(self.concurrent) } else { cycle.finish().map(drop) }
    }
}
