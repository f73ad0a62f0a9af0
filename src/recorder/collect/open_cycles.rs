//! What any thread can see of the cycles that are open.

use std::iter::repeat_with;
use std::ops::Index;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use crate::cpu::Coverage;
use crate::recorder::thread::{JoinOutcome, PassId, StatsSpec, WorkerState};
use crate::sync::{AtomicBool, AtomicU64, Word};

/// Room for one open cycle. Its owner writes the words, and other owners read them.
pub(crate) struct OpenCycle {
    /// 0 while no cycle is open here.
    number: Word,
    /// The open pass of a parallel phase, or 0. Each pass writes it, and each worker reads its
    /// neighbours.
    pass: CachePadded<Word>,
    has_run_concurrently: AtomicBool,
    pub(super) workers: Box<[CachePadded<WorkerState>]>,
}

impl OpenCycle {
    pub(super) fn pass(&self) -> Option<PassId> {
        PassId::from_raw(self.pass.get())
    }

    pub(super) fn note_concurrent_phase(&self) {
        self.has_run_concurrently.store(true, Relaxed);
    }

    /// Keeps workers from joining any more, and notes where each of them was.
    pub(super) fn close_joins(&self, outcomes: &mut [JoinOutcome]) {
        outcomes.iter_mut().zip(&self.workers).for_each(
            |(found, it): (&mut JoinOutcome, &CachePadded<WorkerState>)| *found = it.join.close(),
        );
    }

    pub(super) fn end_pass(&self) {
        self.pass.set(0);
    }

    pub(super) fn close(&self) {
        self.number.set(0);
    }
}

/// An open cycle is known by its position here.
pub(crate) struct OpenCycles {
    all: Box<[OpenCycle]>,
    cycles_begun: CachePadded<AtomicU64>,
    passes_begun: CachePadded<AtomicU64>,
}

impl OpenCycles {
    pub(crate) fn new(cycles: usize, workers: usize, parts: usize, spec: &StatsSpec) -> Self {
        let worker = || CachePadded::new(WorkerState::new(parts, spec));
        let cycle = || OpenCycle {
            number: Word::default(),
            pass: CachePadded::default(),
            has_run_concurrently: AtomicBool::new(false),
            workers: repeat_with(worker).take(workers).collect(),
        };
        let all: Box<[OpenCycle]> = repeat_with(cycle).take(cycles).collect();
        Self { all, cycles_begun: AtomicU64::new(0).into(), passes_begun: AtomicU64::new(0).into() }
    }

    /// Returns the new cycle's number.
    pub(super) fn open(&self, position: usize) -> u64 {
        let number: u64 = self.cycles_begun.fetch_add(1, Relaxed) + 1;
        self[position].has_run_concurrently.store(false, Relaxed);
        self[position].number.set(number);
        number
    }

    pub(crate) fn begun(&self) -> u64 {
        self.cycles_begun.load(Relaxed)
    }

    /// Lets workers join `phase`.
    pub(super) fn begin_pass(&self, position: usize, phase: usize, coverage: Coverage) {
        let pass: PassId =
            PassId::new(self.passes_begun.fetch_add(1, Relaxed) + 1, phase, coverage);
        self[position].pass.set(pass.raw());
        self[position]
            .workers
            .iter()
            .for_each(|worker: &CachePadded<WorkerState>| worker.join.open(pass));
    }

    /// The newest pass that worker `index` can join, of `phase` if that is given.
    pub(crate) fn newest_pass_of(
        &self,
        index: usize,
        phase: Option<usize>,
    ) -> Option<(PassId, &WorkerState)> {
        let states = self.all.iter().filter_map(|cycle: &OpenCycle| cycle.workers.get(index));
        let open = states.filter_map(|state: &CachePadded<WorkerState>| {
            Some((state.join.open_pass()?, &**state))
        });
        open.filter(|(pass, _): &(PassId, _)| phase.is_none_or(|it: usize| it == pass.phase()))
            .max_by_key(|&(pass, _): &(PassId, _)| pass)
    }

    /// The cycle whose open pass began last.
    pub(super) fn with_newest_pass(&self) -> Option<usize> {
        self.open_ones()
            .filter_map(|at: usize| Some((self[at].pass()?, at)))
            .max()
            .map(|(_, at): (_, usize)| at)
    }

    pub(super) fn has_run_beside(&self, position: usize) -> bool {
        self.open_ones().any(|at: usize| at != position && self[at].pass().is_some())
    }

    /// The newest open cycle; or with `prefers_concurrent`, the newest that has had such a phase.
    pub(super) fn newest(&self, prefers_concurrent: bool) -> Option<usize> {
        self.open_ones().max_by_key(|&at: &usize| {
            (
                prefers_concurrent && self[at].has_run_concurrently.load(Relaxed),
                self[at].number.get(),
            )
        })
    }

    pub(super) fn open_ones(&self) -> impl Iterator<Item = usize> {
        (0..self.all.len()).filter(|&at: &usize| self[at].number.get() != 0)
    }
}

impl Index<usize> for OpenCycles {
    type Output = OpenCycle;

    fn index(&self, position: usize) -> &OpenCycle {
        &self.all[position]
    }
}
