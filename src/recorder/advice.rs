//! Asking a recorder how many workers to use.

use super::{RecordError, Recorder};
use crate::advice::position;
use crate::phase::{Phase, Shape};
use crate::record::CycleKind;

impl Recorder {
    /// How many workers to use in the next cycle of the first kind: the fewest whose pause is
    /// within about 5% of the best.
    ///
    /// It is from 1 to [`workers`](Self::workers), and never more than the CPUs that the process
    /// may use. It neither allocates nor waits, and changes only when a cycle finishes.
    ///
    /// The recorder finds out by advising other counts now and then: often at first and after a
    /// change, and otherwise in at most one cycle in 20. So ask before every cycle, and have that
    /// many workers take part. One that is [off](crate::RecorderBuilder::enabled) advises them all.
    ///
    /// ```
    /// # use mark_stats::Recorder;
    /// let recorder = Recorder::new(8)?;
    ///
    /// let cycle = recorder.begin_cycle()?;
    /// std::thread::scope(|scope| {
    ///     for index in 0..recorder.advised_workers() {
    ///         let recorder = &recorder;
    ///         scope.spawn(move || recorder.worker(index).scan(|burst| burst.add_marked(1)));
    ///     }
    /// });
    /// cycle.finish()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn advised_workers(&self) -> usize {
        self.advice(0, None)
    }

    /// Like [`advised_workers`](Self::advised_workers), for the next cycle of `kind`.
    ///
    /// Where no worker takes part in a pause, it goes by the time of the concurrent phases. A kind
    /// of another recorder is a refused call, and gets the advice for the first kind.
    pub fn advised_workers_for_kind(&self, kind: CycleKind) -> usize {
        self.advice(self.index_of_kind(kind), None)
    }

    /// Like [`advised_workers`](Self::advised_workers), for the time of one parallel phase in the
    /// next cycle of `kind`. Use it where each phase can have its own number of workers.
    ///
    /// For a serial phase it is 1. A phase of another recorder is a refused call, and gets the
    /// advice for the kind.
    pub fn advised_workers_for_phase(&self, kind: CycleKind, phase: Phase) -> usize {
        let phase: Result<usize, RecordError> = self.0.check_phase(phase).map(|()| phase.index);
        match phase.inspect_err(|_| self.0.refuse()).ok() {
            Some(index) if self.0.layout.phases[index].decl.shape == Shape::Serial => 1,
            phase => self.advice(self.index_of_kind(kind), phase),
        }
    }

    fn index_of_kind(&self, kind: CycleKind) -> usize {
        self.0.check_kind(kind).inspect_err(|_| self.0.refuse()).map_or(0, |()| kind.index)
    }

    fn advice(&self, kind: usize, phase: Option<usize>) -> usize {
        match self.is_enabled() {
            true => self.0.history.advice(position(&self.0.layout, kind, phase)),
            false => self.workers(),
        }
    }
}
