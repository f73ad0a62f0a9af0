//! An open cycle and its phases.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use static_assertions::assert_impl_all;

use super::Shared;
use super::audit::{RunAudit, admit_zeros, drop_overlong_phases};
use super::control::Control;
use super::error::RecordError;
use super::shelf::FinishedCycle;
use crate::clock::forward;
use crate::phase::{Mode, Phase, Shape};
use crate::record::{Counter, Interval};
use crate::tick::{Stamp, Ticks};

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

/// Frees the lane when dropped, and counts the cycle as abandoned unless it finished.
struct LaneClaim {
    shared: Arc<Shared>,
    index: usize,
    kind: usize,
    is_released: bool,
}

impl Drop for LaneClaim {
    fn drop(&mut self) {
        if !self.is_released {
            let mut control = self.shared.control.lock();
            control.disown_run(&self.shared, self.index);
            control.share_out_cpu(&self.shared);
            control.vacate(self.index);
            self.shared.tallies.update(|summary| summary.add_abandoned(self.kind));
        }
    }
}

/// The record in the making.
struct Draft {
    storage: FinishedCycle,
    /// A bit for each open phase.
    open: u128,
    /// What spoiled the cycle.
    fault: Option<RecordError>,
    cpu_unbilled: bool,
}

impl Cycle {
    pub(super) fn open(shared: &Arc<Shared>, kind: usize) -> Result<Self, RecordError> {
        let mut control = shared.control.lock();
        let index = control.free_lane().ok_or(RecordError::TooManyCycles)?;
        let storage = FinishedCycle::borrow(shared).ok_or(RecordError::RecordsInUse)?;
        let mut draft = Draft { storage, open: 0, fault: None, cpu_unbilled: false };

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
        self.lane.shared.check_owner(phase.owner)?;
        if self.draft.storage.samples[phase.index].runs > 0 {
            return Err(self.lane.shared.set_twice(phase.index));
        }
        self.repeat(phase)
    }

    /// Begins one of any number of runs of a phase, such as an increment or a round of card
    /// cleaning. Their times and counts add up, and each run of a pause is a pause of its own.
    ///
    /// # Errors
    /// If the phase is open, its parent is not, or it is a part. Phases may overlap, except that a
    /// cycle is in one pause and one parallel phase at a time.
    pub fn repeat(&mut self, phase: Phase) -> Result<(), RecordError> {
        let shared = &*self.lane.shared;
        shared.check_owner(phase.owner)?;
        let (phases, index) = (&shared.layout.phases, phase.index);
        let node = &phases[index];
        let open = || self.draft.open_phases();
        let obstacle = if node.decl.shape == Shape::Part {
            Some("is a part, which each `Worker` times for itself")
        } else if open().any(|other| other == index) {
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
        shared.check_owner(phase.owner)?;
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

/// What became of a run's time.
struct Stopped {
    /// `None` if it was dropped.
    run: Option<Interval>,
    /// The same, if the record had no room to list it.
    unlisted: Option<Interval>,
}

impl Draft {
    fn open_phases(&self) -> impl Iterator<Item = usize> + use<> {
        let without_lowest = |bits: &u128| Some(bits & bits.wrapping_sub(1));
        let remaining = std::iter::successors(Some(self.open), without_lowest);
        remaining.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }

    fn start(&mut self, phase: usize, now: Stamp) {
        self.open |= 1 << phase;
        self.storage.record_mut().samples[phase].running_since = Some(now);
    }

    fn stop(&mut self, phase: usize, now: Stamp) -> Stopped {
        self.open &= !(1 << phase);
        let record = self.storage.record_mut();
        // The rest of the list is kept for the first run of each phase.
        let has_room = record.intervals.len() + record.samples.len() < record.intervals.capacity();
        let sample = &mut record.samples[phase];
        let interval = |start| {
            Some(Interval { start: forward(record.start, start)?, length: forward(start, now)? })
        };
        sample.runs += 1;
        let Some(run) = sample.running_since.take().and_then(interval) else {
            sample.dropped += 1;
            return Stopped { run: None, unlisted: None };
        };
        sample.total = Ticks::from_raw(sample.total.raw().saturating_add(run.length.raw()));
        sample.longest = sample.longest.max(run.length);

        let is_listed = has_room || sample.timed_runs() == 1;
        if is_listed {
            record.intervals.push((phase, run));
        } else {
            record.spans_lost += 1;
        }
        Stopped { run: Some(run), unlisted: (!is_listed).then_some(run) }
    }

    /// Ends a run of a parallel phase, and returns when, with the run if it went unlisted.
    fn end_run(
        &mut self,
        lane: &LaneClaim,
        control: &mut Control,
        phase: usize,
    ) -> Result<(Stamp, Option<Interval>), RecordError> {
        let shared = &*lane.shared;
        control.end_run(shared, lane.index);
        // Read after the doors and slots, so that no interval of theirs ends later than the phase.
        let end = shared.instruments.ticker.now();
        let Stopped { run, unlisted } = self.stop(phase, end);

        let (record, cpu_unbilled) = (self.storage.record_mut(), &mut self.cpu_unbilled);
        let mut audit = RunAudit { shared, record, phase, run, cpu_unbilled };
        let outcome = audit.take_in(control, lane.index);
        if let Err(fault) = &outcome {
            control.disown_run(shared, lane.index);
            self.fault.get_or_insert_with(|| fault.clone());
        }
        outcome.map(|()| (end, unlisted))
    }

    fn complete(&mut self, lane: &LaneClaim) -> Result<(), RecordError> {
        let shared = &*lane.shared;
        let mut control = shared.control.lock();
        let end = match self.open_phases().last() {
            Some(phase) if shared.has_implicit_phase => self.end_run(lane, &mut control, phase)?.0,
            Some(phase) => {
                return Err(shared.out_of_order(phase, "is still open at the end of the cycle"));
            }
            None => shared.instruments.ticker.now(),
        };

        let record = self.storage.record_mut();
        record.wall = forward(record.start, end);
        record.cpu = control.share_out_cpu(shared).since(&record.cpu);
        if !shared.has_implicit_phase {
            control.collect_unphased(shared);
        }
        let state = &mut control.lanes[lane.index];
        record.unphased.merge(&state.unphased);
        for (time, own) in record.cpu.times.iter_mut().zip(state.group_cpu) {
            *time = time.and(Some(own)).filter(|_| !self.cpu_unbilled);
        }
        if record.wall.is_some_and(|wall| drop_overlong_phases(shared, record, wall)) {
            // They can't be told apart, and the one that is wrong may be among them.
            state.unlisted_pauses.clear();
        }
        admit_zeros(shared, record, &mut control.seen);

        let is_lost = !shared.queue.push(record);
        shared.tallies.update(|summary| {
            summary.add_cycle(record, &control.lanes[lane.index].unlisted_pauses);
            summary.records_lost += u64::from(is_lost);
        });
        control.vacate(lane.index);
        Ok(())
    }
}

impl fmt::Debug for Cycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cycle").field("number", &self.number()).finish_non_exhaustive()
    }
}
