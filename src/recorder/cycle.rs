//! An open cycle and its phases.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use static_assertions::assert_impl_all;

use super::collect::{Fault, RecordBuilder};
use super::error::RecordError;
use super::finished::FinishedCycle;
use super::shared::Shared;
use crate::phase::{Phase, PhaseNode, PhaseTree};
use crate::record::{Counter, CycleKind, CycleRecord, Summary};
use crate::tick::Stamp;

/// One collection, from [`Recorder::cycle`](crate::Recorder::cycle) until
/// [`finish`](Self::finish).
///
/// It borrows nothing and can move between threads, so it may wait in a `Mutex` from one callback
/// to the next. If it is dropped instead of finished, it counts as abandoned and adds no sample.
/// Nothing from its parallel phases then reaches another cycle. A group's CPU time, and what a slot
/// counts outside those phases, go to a cycle that is open at the time.
///
/// An error from one of its calls concerns only the statistics. A collector may ignore it, and go
/// on to `finish`, which says whether there is a record.
///
/// ```
/// use mark_stats::{PhaseSpec, Recorder};
///
/// let mut builder = Recorder::builder(1);
/// let pause = builder.phase(PhaseSpec::pause("pause"));
/// let mark = builder.phase(PhaseSpec::pause("mark").parallel().within(pause));
/// let recorder = builder.build()?;
///
/// let mut cycle = recorder.cycle();
/// cycle.set_cause("allocation failure");
/// cycle.begin(pause)?;
/// cycle.begin(mark)?;
/// recorder.worker(0).scan(|burst| burst.add_marked(3));
/// cycle.end(mark)?;
/// cycle.end(pause)?;
/// let record = cycle.finish()?;
///
/// assert_eq!(record.phase("pause/mark").unwrap().work().objects_marked(), Some(3));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a cycle that is dropped counts as abandoned; call `finish`"]
pub struct Cycle {
    shared: Arc<Shared>,
    /// `None` if it records nothing, or has finished.
    builder: Option<RecordBuilder>,
    /// Where its record came from in the recorder's pool.
    record_position: usize,
    /// Why it records nothing, unless that is because the recorder is off.
    refusal: Option<RecordError>,
}

assert_impl_all!(Cycle: Send, Sync);

impl Cycle {
    pub(super) fn open(shared: &Arc<Shared>, kind: usize) -> Result<Self, RecordError> {
        if shared.clocks.is_off() {
            return Ok(Self::unrecorded(shared, None));
        }
        shared.export.before_cycle();
        let (position, progress) = shared.progress.take().ok_or(RecordError::TooManyCycles)?;
        let Some((record_position, record)) = shared.records.take() else {
            shared.progress.put_back(position, progress);
            return Err(RecordError::RecordsInUse);
        };
        let mut builder: RecordBuilder = RecordBuilder { position, record, progress };
        builder.begin(shared.sources(), kind);
        shared.export.traces[position].begin(builder.record.number, builder.record.start);
        if shared.has_implicit_phase {
            shared.publish_begin(&builder, 0);
        }
        Ok(Self {
            shared: Arc::clone(shared),
            builder: Some(builder),
            record_position,
            refusal: None,
        })
    }

    pub(super) fn unrecorded(shared: &Arc<Shared>, refusal: Option<RecordError>) -> Self {
        Self { shared: Arc::clone(shared), builder: None, record_position: 0, refusal }
    }

    fn edit(&mut self, edit: impl FnOnce(&mut CycleRecord)) {
        if let Some(builder) = &mut self.builder {
            edit(&mut builder.record);
        }
    }

    /// The cycle's number. A recorder counts from 1, in the order that cycles begin. It is 0 for a
    /// cycle that records nothing.
    pub fn number(&self) -> u64 {
        self.builder.as_ref().map_or(0, |builder: &RecordBuilder| builder.record.number)
    }

    /// Says why the cycle runs, such as `"allocation failure"`.
    pub fn set_cause(&mut self, cause: &'static str) {
        self.edit(|record: &mut CycleRecord| record.cause = Some(Cow::Borrowed(cause)));
    }

    /// Says why only one thread can mark in this cycle, such as `"it marks under a time limit"`.
    ///
    /// [Attached](crate::Slot::attach) threads that only sleep then take no part in its phases,
    /// where they would otherwise be out of work. The report quotes `why`.
    pub fn set_single_threaded(&mut self, why: &'static str) {
        self.edit(|record: &mut CycleRecord| record.single_threaded = Some(Cow::Borrowed(why)));
    }

    /// Says that some GC threads are in no CPU group, as when they can't be found. The cycle's GC
    /// CPU time is then absent, rather than too low.
    pub fn set_threads_hidden(&mut self) {
        if let Some(builder) = &mut self.builder {
            builder.progress.has_unbilled_cpu = true;
        }
    }

    /// Changes its kind, for a collector that decides on it only once the world has stopped.
    ///
    /// # Errors
    /// If `kind` is another recorder's.
    pub fn set_kind(&mut self, kind: CycleKind) -> Result<(), RecordError> {
        if self.builder.is_some() {
            self.shared.check_kind(kind)?;
        }
        self.edit(|record: &mut CycleRecord| record.kind = kind.index);
        Ok(())
    }

    /// Says how many bytes of the heap were in use before the cycle.
    pub fn set_heap_before(&mut self, bytes: u64) {
        self.edit(|record: &mut CycleRecord| record.heap.before = Some(bytes));
    }

    /// Says how many bytes of the heap are in use after it.
    pub fn set_heap_after(&mut self, bytes: u64) {
        self.edit(|record: &mut CycleRecord| record.heap.after = Some(bytes));
    }

    /// Says how many bytes the heap has room for.
    pub fn set_heap_capacity(&mut self, bytes: u64) {
        self.edit(|record: &mut CycleRecord| record.heap.capacity = Some(bytes));
    }

    /// Says how many bytes the program has allocated since the cycle before this one began.
    pub fn set_allocated(&mut self, bytes: u64) {
        self.edit(|record: &mut CycleRecord| record.heap.allocated = Some(bytes));
    }

    /// Says how many bytes of objects the cycle found live, in the whole heap.
    ///
    /// That is less than the [heap in use](Self::set_heap_after) where sweeping is lazy or blocks
    /// are partly empty. If it is dear to count, give it only for some cycles.
    pub fn set_live(&mut self, bytes: u64) {
        self.edit(|record: &mut CycleRecord| record.heap.live = Some(bytes));
    }

    /// Says how many bytes the heap may grow to.
    pub fn set_heap_limit(&mut self, bytes: u64) {
        self.edit(|record: &mut CycleRecord| record.heap.limit = Some(bytes));
    }

    /// For a collector that sizes its heap as libgc does: it collects, rather than grow, once the
    /// program has allocated the size of the work of a cycle over `divisor`.
    pub fn set_free_space_divisor(&mut self, divisor: u64) {
        self.edit(|record: &mut CycleRecord| record.heap.divisor = Some(divisor));
    }

    /// Adds to a declared counter from the thread that holds the cycle, as in a serial sweep.
    ///
    /// The count is the cycle's, and no phase's or worker's.
    pub fn add(&mut self, counter: Counter, amount: u64) {
        if counter.issuer == self.shared.issuer {
            self.edit(|record: &mut CycleRecord| record.unphased.add(counter.figure(), amount));
        } else {
            self.shared.refuse();
        }
    }

    /// Begins a phase that runs once in this cycle. If it is parallel, workers can now join it.
    ///
    /// # Errors
    /// If it has already run in this cycle, in which case it keeps its time. Otherwise as
    /// [`repeat`](Self::repeat).
    pub fn begin(&mut self, phase: Phase) -> Result<(), RecordError> {
        let Self { shared, builder: Some(builder), .. } = self else { return Ok(()) };
        shared.check_phase(phase)?;
        if builder.record.samples[phase.index].passes > 0 {
            return Err(shared.set_twice(phase.index));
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
        let Self { shared, builder: Some(builder), .. } = self else { return Ok(()) };
        shared.check_phase(phase)?;
        let (phases, index): (&PhaseTree, usize) = (&shared.layout.phases, phase.index);
        let node: &PhaseNode = &phases[index];
        let open = || builder.open_phases();
        let obstacle: Option<&str> = if open().any(|other: usize| other == index) {
            Some("is already open")
        } else if node
            .decl
            .parent
            .is_some_and(|parent: usize| open().all(|other: usize| other != parent))
        {
            Some("can't begin while its parent is not open")
        } else if node.is_parallel() && open().any(|other: usize| phases[other].is_parallel()) {
            Some("can't begin while another parallel phase is open")
        } else if node.is_whole_pause && open().any(|other: usize| phases[other].is_whole_pause) {
            Some("can't begin while another pause is open; declare it within that one")
        } else {
            None
        };
        if let Some(reason) = obstacle {
            return Err(shared.out_of_order(index, reason));
        }
        builder.begin_phase(shared.sources(), index);
        shared.publish_begin(builder, index);
        Ok(())
    }

    /// Ends a phase. If it is parallel, its workers' figures are merged.
    ///
    /// # Errors
    /// If it is not open, or a phase within it is. Also if a worker has not left it or has panicked
    /// in it: the phase then ends, but the cycle can't be finished.
    pub fn end(&mut self, phase: Phase) -> Result<(), RecordError> {
        let Self { shared, builder: Some(builder), .. } = self else { return Ok(()) };
        shared.check_phase(phase)?;
        let (phases, index): (&PhaseTree, usize) = (&shared.layout.phases, phase.index);
        if builder.open_phases().all(|open: usize| open != index) {
            return Err(shared.out_of_order(index, "is not open"));
        }
        if builder.open_phases().any(|open: usize| phases[open].decl.parent == Some(index)) {
            return Err(shared.out_of_order(index, "can't end while a phase within it is open"));
        }
        let outcome: Result<(), Fault> = builder.end_phase(shared.sources(), index);
        shared.publish_end(builder);
        Ok(outcome?)
    }

    /// Ends the cycle, adds it to the summary and the queue, and gives its record.
    ///
    /// The record is a loan: drop it, or keep a [copy](FinishedCycle::to_record). Holding more than
    /// four can make a later cycle fail to begin.
    ///
    /// # Errors
    /// If a phase is still open, or a worker had not left its phase or panicked in it. The cycle
    /// then counts as abandoned. Also if the cycle could not begin.
    ///
    /// A recorder that is off gives an empty record, numbered 0.
    pub fn finish(mut self) -> Result<FinishedCycle, RecordError> {
        let shared: &Arc<Shared> = &self.shared;
        self.refusal.take().map_or(Ok(()), Err)?;
        let mut end: Stamp = Stamp::default();
        if let Some(builder) = &mut self.builder {
            builder.progress.fault.map_or(Ok(()), Err)?;
            if let Some(phase) = builder.open_phases().last().filter(|_| !shared.has_implicit_phase)
            {
                return Err(shared.out_of_order(phase, "is still open at the end of the cycle"));
            }
            let outcome: Result<Stamp, Fault> = builder.finish(shared.sources());
            shared.publish_end(builder);
            end = outcome?;
        }
        let record: Option<Box<CycleRecord>> =
            self.builder.take().map(|mut builder: RecordBuilder| {
                shared.publish_record(&mut builder);
                builder.pay(shared.sources(), end);
                shared.progress.put_back(builder.position, builder.progress);
                builder.record
            });
        Ok(FinishedCycle::new(Arc::clone(shared), self.record_position, record))
    }
}

impl Drop for Cycle {
    fn drop(&mut self) {
        let (shared, Some(mut builder)) = (&self.shared, self.builder.take()) else { return };
        builder.abandon(shared.sources());
        shared.export.traces[builder.position].end();
        shared.abandoned.fetch_add(1, Relaxed);
        let kind: usize = builder.record.kind;
        shared.summary.update(|summary: Option<&mut Summary>| {
            summary.into_iter().for_each(|it: &mut Summary| it.add_abandoned(kind))
        });
        // The record first, so that whoever takes this cycle's place finds one.
        shared.records.put_back(self.record_position, builder.record);
        shared.progress.put_back(builder.position, builder.progress);
    }
}

impl fmt::Debug for Cycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cycle").field("number", &self.number()).finish_non_exhaustive()
    }
}
