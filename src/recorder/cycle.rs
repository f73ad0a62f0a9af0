//! An open cycle and its phases.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use static_assertions::assert_impl_all;

use super::Shared;
use super::collect::record_builder::{Draft, LaneClaim};
use super::error::RecordError;
use super::publish::record_pool::FinishedCycle;
use crate::phase::{Mode, Phase};
use crate::record::Counter;

/// One collection, from [`Recorder::begin_cycle`](crate::Recorder::begin_cycle) until
/// [`finish`](Self::finish).
///
/// It borrows nothing and can move between threads, so it may wait in a `Mutex` from one callback
/// to the next. If it is dropped instead of finished, it counts as abandoned and adds no sample.
///
/// ```
/// use mark_stats::{PhaseSpec, Recorder};
///
/// let mut builder = Recorder::builder(1);
/// let pause = builder.phase(PhaseSpec::pause("pause"));
/// let mark = builder.phase(PhaseSpec::pause("mark").parallel().within(pause));
/// let recorder = builder.build()?;
///
/// let mut cycle = recorder.begin_cycle()?;
/// cycle.set_cause("allocation failure");
/// cycle.begin(pause)?;
/// cycle.begin(mark)?;
/// recorder.join(0)?.scan(|burst| burst.add_marked(3));
/// cycle.end(mark)?;
/// cycle.end(pause)?;
/// let record = cycle.finish()?;
///
/// assert_eq!(record.phase("pause/mark").unwrap().work().objects_marked(), Some(3));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a cycle that is dropped counts as abandoned; call `finish`"]
pub struct Cycle {
    /// Dropped first, so that whoever takes the lane next finds a record for it.
    draft: Draft,
    lane: LaneClaim,
}

assert_impl_all!(Cycle: Send, Sync);

impl Cycle {
    pub(super) fn open(shared: &Arc<Shared>, kind: usize) -> Result<Self, RecordError> {
        let mut control = shared.control.lock();
        let index = control.free_lane().ok_or(RecordError::TooManyCycles)?;
        let storage = FinishedCycle::take(shared).ok_or(RecordError::RecordsInUse)?;
        let mut draft = Draft::new(storage);

        let record = draft.storage.record_mut();
        record.reset(kind);
        // Until the cycle finishes, this is the snapshot that it began with.
        record.cpu = control.share_out_cpu(shared);
        record.number = control.occupy(shared, index);
        if shared.has_implicit_phase {
            let start = control.begin_run(shared, index, 0);
            record.start = start;
            draft.start(0, start);
        } else {
            record.start = shared.instruments.ticker.now();
        }
        drop(control);
        Ok(Self {
            lane: LaneClaim { shared: Arc::clone(shared), index, kind, is_released: false },
            draft,
        })
    }

    /// The cycle's number. A recorder counts from 1, in the order that cycles begin.
    pub fn number(&self) -> u64 {
        self.draft.storage.number()
    }

    /// Says why the cycle runs, such as `"allocation failure"`.
    pub fn set_cause(&mut self, cause: &'static str) {
        self.draft.storage.record_mut().cause = Some(Cow::Borrowed(cause));
    }

    /// Adds to a declared counter from the thread that holds the cycle, as in a serial sweep.
    ///
    /// The count is the cycle's, and no phase's or worker's.
    pub fn add(&mut self, counter: Counter, amount: u64) {
        self.draft.storage.record_mut().unphased.add(counter.figure(), amount);
    }

    /// Begins a phase that runs once in this cycle. If it is parallel, workers can now join it.
    ///
    /// # Errors
    /// If it has already run in this cycle, in which case it keeps its time. Otherwise as
    /// [`repeat`](Self::repeat).
    pub fn begin(&mut self, phase: Phase) -> Result<(), RecordError> {
        self.lane.shared.check_phase(phase)?;
        if self.draft.storage.samples[phase.index].runs > 0 {
            return Err(self.lane.shared.set_twice(phase.index));
        }
        self.repeat(phase)
    }

    /// Begins one of any number of runs of a phase, such as an increment or a round of card
    /// cleaning. Their times and counts add up, and each run of a pause is a pause of its own.
    ///
    /// # Errors
    /// If the phase is open, or its parent is not. Phases may overlap, except that a
    /// cycle is in one pause and one parallel phase at a time.
    pub fn repeat(&mut self, phase: Phase) -> Result<(), RecordError> {
        let shared = &*self.lane.shared;
        shared.check_phase(phase)?;
        let (phases, index) = (&shared.layout.phases, phase.index);
        let node = &phases[index];
        let open = || self.draft.open_phases();
        let obstacle = if open().any(|other| other == index) {
            Some("is already open")
        } else if node.decl.parent.is_some_and(|parent| open().all(|other| other != parent)) {
            Some("can't begin while its parent is not open")
        } else if node.is_parallel() && open().any(|other| phases[other].is_parallel()) {
            Some("can't begin while another parallel phase is open")
        } else if node.is_whole_pause && open().any(|other| phases[other].is_whole_pause) {
            Some("can't begin while another pause is open; declare it within that one")
        } else {
            None
        };
        if let Some(reason) = obstacle {
            return Err(shared.out_of_order(index, reason));
        }

        if node.decl.mode == Mode::Concurrent {
            shared.control.lock().lanes[self.lane.index].has_run_concurrently = true;
        }
        let start = if node.is_parallel() {
            shared.control.lock().begin_run(shared, self.lane.index, index)
        } else {
            shared.instruments.ticker.now()
        };
        self.draft.start(index, start);
        Ok(())
    }

    /// Ends a phase. If it is parallel, its workers' figures are merged.
    ///
    /// # Errors
    /// If it is not open, or a phase within it is. Also if a worker has not left it or has panicked
    /// in it: the phase then ends, but the cycle can't be finished.
    pub fn end(&mut self, phase: Phase) -> Result<(), RecordError> {
        let shared = &*self.lane.shared;
        shared.check_phase(phase)?;
        let (phases, index) = (&shared.layout.phases, phase.index);
        if self.draft.open_phases().all(|open| open != index) {
            return Err(shared.out_of_order(index, "is not open"));
        }
        if self.draft.open_phases().any(|open| phases[open].decl.parent == Some(index)) {
            return Err(shared.out_of_order(index, "can't end while a phase within it is open"));
        }

        let unlisted_pause = if phases[index].is_parallel() {
            self.draft.end_run(&self.lane, &mut shared.control.lock(), index)?.1
        } else {
            self.draft.stop(index, shared.instruments.ticker.now()).unlisted
        };
        if let Some(pause) = unlisted_pause.filter(|_| phases[index].is_whole_pause) {
            shared.control.lock().lanes[self.lane.index].unlisted_pauses.record(pause.length);
        }
        Ok(())
    }

    /// Ends the cycle, adds it to the summary and the queue, and gives its record.
    ///
    /// The record is a loan: drop it, or keep a [copy](FinishedCycle::to_record). Holding more than
    /// four can make a later cycle fail to begin.
    ///
    /// # Errors
    /// If a phase is still open, or a worker had not left its phase or panicked in it. The cycle
    /// then counts as abandoned.
    pub fn finish(self) -> Result<FinishedCycle, RecordError> {
        let Self { mut lane, mut draft } = self;
        if let Some(fault) = draft.fault.take() {
            return Err(fault);
        }
        draft.complete(&lane)?;
        lane.is_released = true;
        Ok(draft.storage)
    }
}

impl fmt::Debug for Cycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cycle").field("number", &self.number()).finish_non_exhaustive()
    }
}
