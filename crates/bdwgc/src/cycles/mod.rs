//! Turns libgc's events into cycles and phases.
//!
//! Below, `stop`, `mark`, `start` and `reclaim` each stand for a pair of events, and `mark…` for a
//! marking that is given up, which has no end event.
//!
//! | Collection | Events |
//! |---|---|
//! | full | `Start stop mark start reclaim End` |
//! | incremental | any number of `stop mark… start`, then `stop mark start reclaim` |
//! | full, begun during an incremental one | `Start`, the rest of that one, then its own from `stop` |
//! | given up by the program's stop function | `Start` alone, or `Start stop mark… start` |
//!
//! A build without threads sends no `stop` or `start`. A cycle is recorded for each `reclaim`,
//! which is how libgc counts them. One that is given up for good counts as abandoned.

#[cfg(test)]
mod tests;

use std::cell::RefCell;

use mark_stats::{
    CpuGroup, CpuLoan, Cycle, CycleKind, Phase, PhaseSpec, RecordError, Recorder, RecorderBuilder,
    Worker,
};

use crate::libgc::{Event, Status};

thread_local! {
    /// The collecting thread is a mutator, whose time is GC's only while these are held.
    static LOAN: RefCell<Option<CpuLoan<'static>>> = const { RefCell::new(None) };
    static WORKER: RefCell<Option<Worker<'static>>> = const { RefCell::new(None) };
}

/// The phases of a pause, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Prepare,
    StopWorld,
    Mark,
    StartWorld,
    Reclaim,
}

/// What is declared for libgc.
#[derive(Clone, Copy)]
pub(crate) struct Names {
    full: CycleKind,
    incremental: CycleKind,
    pause: Phase,
    steps: [Phase; 5],
}

impl Names {
    pub(crate) fn declare(builder: &mut RecorderBuilder) -> Self {
        // The world runs during `prepare` and `reclaim`. They are part of the pause all the same,
        // since they hold up the collecting thread, and any other that needs libgc's lock.
        let pause = builder.phase(PhaseSpec::pause("pause"));
        let steps = [
            PhaseSpec::pause("prepare"),
            PhaseSpec::pause("stop_world"),
            PhaseSpec::pause("mark").parallel(),
            PhaseSpec::pause("start_world"),
            PhaseSpec::pause("reclaim"),
        ];
        Self {
            full: builder.kind("full"),
            incremental: builder.kind("incremental"),
            pause,
            steps: steps.map(|step| builder.phase(step.within(pause))),
        }
    }
}

pub(crate) struct Cycles {
    recorder: &'static Recorder,
    names: Names,
    open: Option<Open>,
}

/// A collection that has begun.
struct Open {
    cycle: Cycle,
    pause: Option<Pause>,
    has_marked: bool,
    /// A full collection has announced its start, and waits for this one to end.
    holds_up_full: bool,
}

struct Pause {
    /// The step that began last.
    step: Step,
    is_in_step: bool,
    /// [`Status::allocated`] when the pause began.
    allocated: u64,
}

impl Cycles {
    pub(crate) fn new(recorder: &'static Recorder, names: Names) -> Self {
        Self { recorder, names, open: None }
    }

    pub(crate) fn advance(&mut self, event: Event, status: Status) {
        let outcome = match event {
            Event::Start => self.begin(Step::Prepare, status),
            Event::PreStopWorld => self.begin(Step::StopWorld, status),
            Event::MarkStart => self.begin(Step::Mark, status),
            Event::PreStartWorld => self.begin(Step::StartWorld, status),
            Event::ReclaimStart => self.begin(Step::Reclaim, status),
            Event::PostStopWorld => self.end_step(),
            Event::MarkEnd => self.end_mark(),
            Event::PostStartWorld => self.resume(status),
            Event::ReclaimEnd => self.finish(status),
            Event::End => Ok(()),
        };
        if outcome.is_err() {
            self.abandon();
        }
    }

    fn begin(&mut self, step: Step, status: Status) -> Result<(), RecordError> {
        // libgc doesn't say when it gives up. It shows in a step that comes again, or in mutators
        // that have allocated in what seemed to be a pause.
        let pause = self.open.as_ref().and_then(|open| open.pause.as_ref());
        let was_given_up = |pause: &Pause| {
            step <= pause.step || step <= Step::Mark && pause.allocated != status.allocated
        };
        if pause.is_some_and(was_given_up) {
            self.abandon();
        }
        self.end_step()?;

        let Self { recorder, names, open } = self;
        let open = match open {
            Some(open) => {
                open.holds_up_full |= step == Step::Prepare;
                open
            }
            // The rest of a collection whose marking wasn't seen is no cycle.
            None if step > Step::Mark => return Ok(()),
            None => {
                let kind = if step == Step::Prepare { names.full } else { names.incremental };
                let mut cycle = recorder.begin_cycle_of(kind)?;
                cycle.set_heap_before(status.used);
                open.insert(Open { cycle, pause: None, has_marked: false, holds_up_full: false })
            }
        };
        if open.pause.is_none() {
            open.cycle.repeat(names.pause)?;
            // A thread's first use of a thread-local may allocate, so all come before the stop.
            recorder.cpu().prepare_thread();
            release_thread();
            let _ =
                LOAN.try_with(|loan| loan.replace(recorder.cpu().lend(CpuGroup::GC_SERVICE).ok()));
        }
        open.cycle.repeat(names.steps[step as usize])?;
        open.pause = Some(Pause { step, is_in_step: true, allocated: status.allocated });
        if step == Step::Mark {
            let _ = WORKER.try_with(|worker| worker.replace(Some(recorder.worker(0))));
        }
        Ok(())
    }

    fn end_step(&mut self) -> Result<(), RecordError> {
        let Some(Open { cycle, pause: Some(pause), .. }) = &mut self.open else { return Ok(()) };
        if !std::mem::take(&mut pause.is_in_step) {
            return Ok(());
        }
        let _ = WORKER.try_with(RefCell::take);
        cycle.end(self.names.steps[pause.step as usize])
    }

    fn end_mark(&mut self) -> Result<(), RecordError> {
        if let Some(open) = &mut self.open {
            open.has_marked = true;
        }
        self.end_step()
    }

    /// The world runs again. Unless marking is complete, so does the collecting thread.
    fn resume(&mut self, status: Status) -> Result<(), RecordError> {
        self.end_step()?;
        match &self.open {
            Some(open) if open.has_marked => {}
            _ if status.is_incremental => self.end_pause()?,
            _ => self.abandon(),
        }
        Ok(())
    }

    fn end_pause(&mut self) -> Result<(), RecordError> {
        self.end_step()?;
        release_thread();
        match &mut self.open {
            Some(open) => open.pause.take().map_or(Ok(()), |_| open.cycle.end(self.names.pause)),
            None => Ok(()),
        }
    }

    fn finish(&mut self, status: Status) -> Result<(), RecordError> {
        self.end_pause()?;
        let Some(Open { mut cycle, holds_up_full, .. }) = self.open.take() else { return Ok(()) };
        cycle.set_heap_after(status.used);
        cycle.set_heap_capacity(status.capacity);
        cycle.finish()?;
        if holds_up_full { self.begin(Step::Prepare, status) } else { Ok(()) }
    }

    fn abandon(&mut self) {
        release_thread();
        self.open = None;
    }
}

/// Makes the calling thread a mutator again.
fn release_thread() {
    // An error means that the thread is ending, which has dropped them.
    let _ = WORKER.try_with(RefCell::take);
    let _ = LOAN.try_with(RefCell::take);
}
