//! Declaring what a recorder will record, and taking its memory.

use std::iter::repeat_with;
use std::sync::Arc;
use std::time::SystemTime;

use super::Recorder;
use super::collect::{Attribution, OpenCycles, Progress, SeenFigures};
use super::finished::SPARE_RECORDS;
use super::publish::{LiveSummary, Queue};
use super::shared::Shared;
use super::thread::{Clocks, Slots};
use crate::clock::{Clock, Ticker};
use crate::cpu::CpuCounters;
use crate::declare::{BuildError, Owner, check_range};
use crate::phase::{Part, Phase, PhaseDecl, PhaseSpec, PhaseTree};
use crate::record::{Counter, CycleKind, CycleRecord, Interval, KindSpec, Layout, RawSpan, Row};
use crate::sync::{AtomicU64, Pool};

// Far above any collector's need. They let a mistaken size fail quickly, and with a message.
const MAX_OPEN_CYCLES: usize = 8;
const MAX_QUEUED_RECORDS: usize = 4096;
const MAX_SPANS_PER_WORKER: usize = 1 << 20;
const MAX_LISTED_RUNS: usize = 1 << 20;
const MAX_RECORD_MIB: usize = 1024;
/// Room in a recorder's own CPU counters for threads other than its workers.
const OTHER_THREADS: usize = 256;

/// Declares a [`Recorder`]'s phases, kinds of cycle, counters and sizes.
///
/// Each declaration gives a handle to record with. Mistakes are reported by [`build`](Self::build).
///
/// | What | Limit |
/// |---|---|
/// | workers | 4096 |
/// | phases and parts together | 128, in 5 levels |
/// | kinds of cycle | 8 |
/// | counters | 16 |
/// | a name | 1 to 64 bytes; a phase's has no `/`, and at the top level is not `cycle` or `pauses` |
/// | open cycles | 8 |
/// | queued records | 4096 |
/// | listed runs, and spans for each worker | 2^20 |
/// | all records together | 1 GiB |
///
/// ```
/// use mark_stats::{PhaseSpec, Recorder};
///
/// let mut builder = Recorder::builder(8);
/// let young = builder.young_kind("young");
/// let old = builder.kind("old");
/// let roots = builder.phase(PhaseSpec::pause("roots").parallel());
/// let stacks = builder.part(roots, "thread stacks");
/// let mark = builder.phase(PhaseSpec::concurrent("mark").parallel());
/// let steals = builder.counter("steals");
/// let recorder = builder.queue(64).build()?;
/// # Ok::<(), mark_stats::BuildError>(())
/// ```
#[derive(Debug)]
pub struct RecorderBuilder {
    owner: Owner,
    workers: usize,
    phases: Vec<PhaseDecl>,
    kinds: Vec<KindSpec>,
    counters: Vec<String>,
    ticker: Option<Ticker>,
    cpu: Option<CpuCounters>,
    open_cycles: usize,
    queued_records: usize,
    listed_runs: usize,
    spans_per_worker: usize,
}

impl RecorderBuilder {
    pub(super) fn new(workers: usize) -> Self {
        Self {
            owner: Owner::unique(),
            workers,
            phases: Vec::new(),
            kinds: Vec::new(),
            counters: Vec::new(),
            ticker: None,
            cpu: None,
            open_cycles: 2,
            queued_records: 0,
            listed_runs: 1024,
            spans_per_worker: 0,
        }
    }

    /// Declares a phase. With none declared, each cycle is one parallel pause, called `mark`.
    #[must_use]
    pub fn phase(&mut self, spec: PhaseSpec) -> Phase {
        self.phases.push(spec.resolve(self.owner));
        Phase { owner: self.owner, index: self.phases.len() - 1 }
    }

    /// Declares a part of a parallel phase, which each worker [times](crate::Worker::begin) for
    /// itself, such as the scanning of thread stacks.
    #[must_use]
    pub fn part(&mut self, parallel_phase: Phase, name: impl Into<String>) -> Part {
        Part(self.phase(PhaseSpec::part(parallel_phase, name)))
    }

    /// Declares a kind of cycle. With none declared there is one, called `full`.
    pub fn kind(&mut self, name: impl Into<String>) -> CycleKind {
        self.declare_kind(KindSpec { name: name.into(), is_young: false })
    }

    /// Declares a kind of cycle that collects only the young generation, for tools that ask.
    pub fn young_kind(&mut self, name: impl Into<String>) -> CycleKind {
        self.declare_kind(KindSpec { name: name.into(), is_young: true })
    }

    fn declare_kind(&mut self, kind: KindSpec) -> CycleKind {
        self.kinds.push(kind);
        CycleKind { owner: self.owner, index: self.kinds.len() - 1 }
    }

    /// Declares a counter that is cleared, merged and reported with the built-in counts.
    #[must_use]
    pub fn counter(&mut self, name: impl Into<String>) -> Counter {
        self.counters.push(name.into());
        Counter(self.counters.len() - 1)
    }

    /// Reads `clock` in place of the processor's counter.
    pub fn clock(&mut self, clock: impl Clock) -> &mut Self {
        self.ticker = Some(Ticker::Custom(Arc::new(clock)));
        self
    }

    /// Measures CPU time with `counters`. By default the recorder has its own, with HotSpot's
    /// groups and room for its workers and 256 more threads.
    ///
    /// If a worker finds no room in them, its cycle's CPU time by group is not measured.
    pub fn cpu(&mut self, counters: CpuCounters) -> &mut Self {
        self.cpu = Some(counters);
        self
    }

    /// How many cycles can be open at once; 2 by default, for a young cycle inside an old one.
    pub fn max_open_cycles(&mut self, cycles: usize) -> &mut Self {
        self.open_cycles = cycles;
        self
    }

    /// Keeps copies of up to `records` finished cycles for
    /// [`drain_queue`](Recorder::drain_queue); none by default.
    ///
    /// When the queue is full, recording goes on. The new record is turned away, and the loss is
    /// counted in later records and in the summary.
    pub fn queue(&mut self, records: usize) -> &mut Self {
        self.queued_records = records;
        self
    }

    /// How many runs of phases a record lists, with when each began and ended; 1024 by default.
    ///
    /// Past that it lists only the first run of each phase, and counts the rest as
    /// [lost spans](CycleRecord::spans_lost). Exports then lack those runs, but every total and the
    /// summary stay exact. Raise it for an incremental collector.
    pub fn max_listed_runs(&mut self, runs: usize) -> &mut Self {
        self.listed_runs = runs;
        self
    }

    /// Keeps each worker's bursts and waits as [spans](CycleRecord::spans), for a timeline; none by
    /// default, which costs nothing.
    ///
    /// A worker has room for this many in each run of a phase, and a cycle for this many times the
    /// workers. The rest are counted as lost.
    pub fn spans_per_worker(&mut self, spans: usize) -> &mut Self {
        self.spans_per_worker = spans;
        self
    }

    /// Makes the recorder, with all the memory that it will ever use, and calibrates the clock.
    ///
    /// # Errors
    /// If a limit is passed, a name is empty or taken, or a phase lies where it can't.
    pub fn build(&self) -> Result<Recorder, BuildError> {
        let ticker = self.ticker.clone().unwrap_or_else(Ticker::calibrated);
        let layout = Arc::new(self.layout(&ticker)?);
        self.check_sizes(&layout)?;

        let (workers, cycles, spans) = (self.workers, self.open_cycles, self.spans_per_worker);
        let own_cpu = || CpuCounters::for_threads(workers * cycles + OTHER_THREADS);
        let cpu = self.cpu.clone().unwrap_or_else(own_cpu);
        let parts = layout.phases.nodes().iter().map(|node| node.parts.len()).max().unwrap_or(0);
        let record =
            |runs, spans| CycleRecord::allocate(&layout, cpu.blank_snapshot(), runs, spans);
        let records = |count| repeat_with(|| record(self.listed_runs, workers * spans)).take(count);
        Ok(Recorder(Arc::new(Shared {
            owner: self.owner,
            has_implicit_phase: self.phases.is_empty(),
            slots: Slots::new(workers, spans),
            cycles: OpenCycles::new(cycles, workers, parts, spans),
            progress: Pool::new(repeat_with(|| Progress::new(&layout)).take(cycles)),
            records: Pool::new(records(cycles + SPARE_RECORDS)),
            empty_record: record(0, 0),
            attribution: Attribution::new(cycles, workers),
            seen: SeenFigures::default(),
            abandoned: AtomicU64::new(0),
            summary: LiveSummary::new(&layout, cycles),
            queue: Queue::new(records(self.queued_records)),
            clocks: Clocks { ticker, rate: layout.rate, cpu },
            layout,
        })))
    }

    fn layout(&self, ticker: &Ticker) -> Result<Layout, BuildError> {
        let implicit = [PhaseSpec::pause("mark").parallel().resolve(self.owner)];
        let only_kind = || vec![KindSpec { name: "full".to_owned(), is_young: false }];
        // The standard library panics for want of a calendar on this one target.
        let has_calendar = !cfg!(all(target_family = "wasm", target_os = "unknown"));
        Layout {
            rate: ticker.rate(),
            origin: ticker.now(),
            origin_time: has_calendar.then(SystemTime::now),
            workers: self.workers,
            phases: PhaseTree::new(if self.phases.is_empty() { &implicit } else { &self.phases })?,
            kinds: if self.kinds.is_empty() { only_kind() } else { self.kinds.clone() },
            counters: self.counters.clone(),
            idle: None,
        }
        .checked()
    }

    fn check_sizes(&self, layout: &Layout) -> Result<(), BuildError> {
        check_range("open cycles", self.open_cycles, 1..=MAX_OPEN_CYCLES)?;
        check_range("queued records", self.queued_records, 0..=MAX_QUEUED_RECORDS)?;
        check_range("spans for each worker", self.spans_per_worker, 0..=MAX_SPANS_PER_WORKER)?;
        check_range("listed runs", self.listed_runs, 0..=MAX_LISTED_RUNS)?;
        let per_worker = layout.phases.sheets() * size_of::<Option<Row>>()
            + self.spans_per_worker * size_of::<RawSpan>();
        let records = self.open_cycles + SPARE_RECORDS + self.queued_records;
        let runs = self.listed_runs * size_of::<(usize, Interval)>();
        let per_record = per_worker as u64 * self.workers as u64 + runs as u64;
        let mebibytes = (per_record * records as u64).div_ceil(1 << 20);
        let what = "MiB for records (set by the workers, parallel phases, runs, spans and queue)";
        check_range(what, mebibytes.try_into().unwrap_or(usize::MAX), 0..=MAX_RECORD_MIB)
    }
}
