//! Turns libgc's events into cycles and phases.
//!
//! Below, `stop`, `mark`, `start` and `reclaim` each stand for a pair of events, and `mark…` for a
//! marking that is given up, which has no end event.
//!
//! | Collection | Events |
//! |---|---|
//! | full | `Start stop mark start reclaim End` |
//! | incremental | any number of `stop mark… start`, then `stop mark start reclaim` |
//! | full, in incremental mode | the same as an incremental one, after the start callback |
//! | full, begun during an incremental one | `Start`, the rest of that one, then its own from `stop` |
//! | given up by the program's stop function | `Start` alone, or `Start stop mark… start` |
//!
//! A build without threads sends no `stop` or `start`. A cycle is recorded for each `reclaim`,
//! which is how libgc counts them. One that is given up for good counts as abandoned.

mod live;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use mark_stats::{
    Counter, CpuGroup, CpuLoan, Cycle, CycleKind, Phase, PhaseSpec, RecordError, Recorder,
    RecorderBuilder, Worker,
};

use self::live::LiveBudget;
use crate::calls::Request;
use crate::libgc::{Event, Probe, Status};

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
    freed_bytes: Counter,
}

impl Names {
    pub(crate) fn declare(builder: &mut RecorderBuilder) -> Self {
        // The world runs during `prepare` and `reclaim`. They are part of the pause all the same,
        // since they hold up the collecting thread, and any other that needs libgc's lock.
        let pause: Phase = builder.phase(PhaseSpec::pause("pause"));
        let steps: [PhaseSpec; 5] = [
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
            steps: steps.map(|step: PhaseSpec| builder.phase(step.within(pause))),
            freed_bytes: builder.counter("freed_bytes"),
        }
    }
}

pub(crate) struct Cycles {
    recorder: &'static Recorder,
    names: Names,
    probe: &'static dyn Probe,
    open: Option<Open>,
    /// [`Status::allocated`] when the last recorded cycle began.
    allocated: u64,
    live: LiveBudget,
    /// Some of libgc's markers are not attached. The collecting thread's time would pass for all.
    pub(crate) has_hidden_markers: bool,
}

/// A collection that has begun.
struct Open {
    cycle: Cycle,
    pause: Option<Pause>,
    has_marked: bool,
    /// It marks the whole heap.
    is_full: bool,
    /// It began with `Start`, so its first marking has no time limit.
    was_announced: bool,
    request: Option<Request>,
    /// Markings that have begun.
    attempts: u32,
    /// [`Status::allocated`] when it began.
    allocated: u64,
    /// A full collection has announced its start, and waits for this one to end.
    holds_up_full: bool,
}

impl Open {
    /// Why libgc keeps its markers out of the next marking, if it does.
    fn why_alone(&self, status: Status) -> Option<&'static str> {
        if self.was_announced && self.attempts == 0 {
            let may_stop: bool =
                self.request == Some(Request::WithStopFunction) || status.has_stop_function;
            return may_stop.then_some("libgc keeps its markers out under a stop function");
        }
        // libgc doesn't count the first attempt at a full mark.
        let counted: u32 = self.attempts.saturating_sub(u32::from(self.is_full));
        let is_timed: bool =
            status.timed_retries.is_some_and(|most: u32| self.attempts == 0 || counted < most);
        is_timed.then_some("libgc keeps its markers out under a time limit")
    }
}

struct Pause {
    began: Instant,
    /// The step that began last.
    step: Step,
    is_in_step: bool,
    /// [`Status::allocated`] when the pause began.
    allocated: u64,
}

impl Cycles {
    pub(crate) fn new(
        recorder: &'static Recorder,
        names: Names,
        probe: &'static dyn Probe,
    ) -> Self {
        let live: LiveBudget = LiveBudget::new();
        Self { recorder, names, probe, open: None, allocated: 0, live, has_hidden_markers: false }
    }

    /// Gives the run what was allocated after its last cycle began, and the heap's size.
    pub(crate) fn finish_run(&self, status: Status) {
        let allocated: u64 = status.allocated.saturating_sub(self.allocated);
        self.recorder.set_final_heap(allocated, status.capacity);
    }

    pub(crate) fn advance(&mut self, event: Event, status: Status) {
        let outcome: Result<(), RecordError> = match event {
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
        let pause: Option<&Pause> = self.open.as_ref().and_then(|open: &Open| open.pause.as_ref());
        let was_given_up = |pause: &Pause| {
            step <= pause.step || step <= Step::Mark && pause.allocated != status.allocated
        };
        if pause.is_some_and(was_given_up) {
            self.abandon();
        }
        self.end_step()?;

        let mut open: Open = match self.open.take() {
            Some(open) => {
                Open { holds_up_full: open.holds_up_full || step == Step::Prepare, ..open }
            }
            // The rest of a collection whose marking wasn't seen is no cycle.
            None if step > Step::Mark => return Ok(()),
            None => self.open_cycle(step == Step::Prepare, status)?,
        };
        let Self { recorder, names, .. } = *self;
        if open.pause.is_none() {
            open.cycle.repeat(names.pause)?;
            // A thread's first use of a thread-local may allocate, so all come before the stop.
            recorder.cpu().prepare_thread();
            release_thread();
            let loan: Option<CpuLoan<'static>> = recorder.cpu().lend(CpuGroup::GC_SERVICE).ok();
            let _ = LOAN.try_with(|held: &RefCell<Option<CpuLoan<'static>>>| held.replace(loan));
        }
        open.cycle.repeat(names.steps[step as usize])?;
        let began: Instant = open.pause.as_ref().map_or_else(Instant::now, |it: &Pause| it.began);
        open.pause = Some(Pause { began, step, is_in_step: true, allocated: status.allocated });
        if step == Step::Mark {
            self.begin_mark(&mut open, status)?;
        }
        self.open = Some(open);
        Ok(())
    }

    fn open_cycle(&self, was_announced: bool, status: Status) -> Result<Open, RecordError> {
        let kind: CycleKind = if was_announced { self.names.full } else { self.names.incremental };
        let mut cycle: Cycle = self.recorder.begin_cycle_of(kind)?;
        let request: Option<Request> = was_announced.then(|| self.probe.take_request()).flatten();
        cycle.set_cause(match request {
            _ if status.is_start_up() => "start-up",
            Some(Request::Plain | Request::WithStopFunction) => "requested",
            Some(Request::Finalizer) => "finalizers",
            Some(Request::WeakLink) => "weak-links",
            None => "allocation",
        });
        cycle.set_heap_before(status.used);
        cycle.set_allocated(status.allocated.saturating_sub(self.allocated));
        cycle.add(self.names.freed_bytes, status.freed);
        cycle.set_free_space_divisor(status.divisor);
        status.limit.inspect(|&limit: &u64| cycle.set_heap_limit(limit));
        Ok(Open {
            cycle,
            pause: None,
            has_marked: false,
            is_full: was_announced,
            was_announced,
            request,
            attempts: 0,
            allocated: status.allocated,
            holds_up_full: false,
        })
    }

    fn begin_mark(&self, open: &mut Open, status: Status) -> Result<(), RecordError> {
        if self.probe.take_full_mark() {
            open.is_full = true;
            open.cycle.set_kind(self.names.full)?;
        }
        if let Some(why) = open.why_alone(status).filter(|_| status.markers > 0) {
            open.cycle.set_single_threaded(why);
        }
        open.attempts = open.attempts.saturating_add(1);
        if self.has_hidden_markers {
            open.cycle.set_threads_hidden();
        } else {
            let _ = WORKER.try_with(|worker: &RefCell<Option<Worker<'static>>>| {
                worker.replace(Some(self.recorder.worker(0)))
            });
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
        self.end_step()?;
        // A partial collection leaves old garbage marked.
        if let Some(Open { cycle, pause: Some(pause), is_full: true, .. }) = &mut self.open {
            let so_far: Duration = pause.began.elapsed();
            let live: Option<u64> =
                self.live.count(status.used, so_far, || self.probe.live_bytes());
            live.inspect(|&bytes: &u64| cycle.set_live(bytes));
        }
        self.end_pause()?;
        let Some(Open { mut cycle, holds_up_full, allocated, .. }) = self.open.take() else {
            return Ok(());
        };
        self.allocated = allocated;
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
