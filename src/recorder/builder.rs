//! Declaring what a recorder will record, and taking its memory.

use std::iter::repeat_with;
use std::sync::Arc;

use super::Recorder;
use super::collect::{Attribution, OpenCycles, Progress, SeenFigures, WINDOW, ticks_in};
use super::exporting::ExportState;
use super::finished::SPARE_RECORDS;
use super::publish::{History, LivePeriod, LiveSummary, Queue};
use super::shared::Shared;
use super::sizes::Sizes;
use super::thread::{Clocks, Slots, StatsSpec};
use crate::clock::{Clock, ManualClock, Moment, Ticker};
use crate::cpu::{CpuCounters, StayRules, allowed_cpus};
use crate::declare::{BuildError, Issuer, check_memory, check_range};
use crate::phase::{Part, Phase, PhaseDecl, PhaseNode, PhaseSpec, PhaseTree};
use crate::record::{BriefRoom, Counter, CycleKind, CycleRecord, Idle, KindSpec, Layout, touched};
use crate::sync::{AtomicU64, Pool};
use crate::tick::{Stamp, TickRate, Ticks};

// Far above any collector's need. They let a mistaken size fail quickly, and with a message.
const MAX_OPEN_CYCLES: usize = 8;
const MAX_QUEUED_RECORDS: usize = 4096;
const MAX_SPANS_PER_WORKER: usize = 1 << 20;
const MAX_LISTED_PASSES: usize = 1 << 20;
const MAX_RECORD_MIB: usize = 1024;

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
/// | all records together | about 1 GiB |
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
#[derive(Clone, Debug)]
pub struct RecorderBuilder {
    issuer: Issuer,
    pub(crate) workers: usize,
    phases: Vec<PhaseDecl>,
    kinds: Vec<KindSpec>,
    counters: Vec<String>,
    ticker: Option<Ticker>,
    cpu: Option<CpuCounters>,
    open_cycles: usize,
    pub(crate) queued_records: usize,
    /// The part of the queue that is kept for sampled cycles and the longest pauses.
    pub(crate) reserved_records: usize,
    pub(crate) listed_passes: usize,
    pub(crate) spans_per_worker: usize,
    idle: Option<Idle>,
    asks_scheduler: bool,
    /// `None` leaves it to the clocks.
    has_budget: Option<bool>,
    is_enabled: bool,
}

impl RecorderBuilder {
    pub(super) fn new(workers: usize) -> Self {
        Self {
            issuer: Issuer::unique(),
            workers,
            phases: Vec::new(),
            kinds: Vec::new(),
            counters: Vec::new(),
            ticker: None,
            cpu: None,
            open_cycles: 2,
            queued_records: 0,
            reserved_records: 0,
            listed_passes: 1024,
            spans_per_worker: 0,
            idle: None,
            asks_scheduler: true,
            has_budget: None,
            is_enabled: true,
        }
    }

    /// Declares a phase. With none declared, each cycle is one parallel pause, called `mark`.
    ///
    /// Nearly all of a phase's memory is two histograms, so that one is free for a cycle while a
    /// reader has the other.
    #[must_use]
    pub fn phase(&mut self, spec: PhaseSpec) -> Phase {
        self.phases.push(spec.resolve(self.issuer));
        Phase { issuer: self.issuer, index: self.phases.len() - 1 }
    }

    /// Declares a part of a parallel phase, which each worker [times](crate::Worker::begin) for
    /// itself, such as the scanning of thread stacks.
    ///
    /// ```
    /// use mark_stats::{PhaseSpec, Recorder};
    ///
    /// let mut builder = Recorder::builder(1);
    /// let roots = builder.phase(PhaseSpec::pause("roots").parallel());
    /// let stacks = builder.part(roots, "stacks");
    /// let recorder = builder.build()?;
    ///
    /// let mut cycle = recorder.cycle();
    /// cycle.begin(roots)?;
    /// let mut worker = recorder.worker(0);
    /// worker.begin(stacks)?;
    /// worker.scan(|burst| burst.add_marked(12));
    /// worker.end(stacks)?;
    /// drop(worker);
    /// cycle.end(roots)?;
    ///
    /// assert!(cycle.finish()?.phase("roots/stacks").is_some());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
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
        CycleKind { issuer: self.issuer, index: self.kinds.len() - 1 }
    }

    /// Declares a counter that is cleared, merged and reported with the built-in counts.
    #[must_use]
    pub fn counter(&mut self, name: impl Into<String>) -> Counter {
        self.counters.push(name.into());
        Counter { issuer: self.issuer, index: self.counters.len() - 1 }
    }

    /// Reads `clock` in place of the processor's counter.
    pub fn clock(&mut self, clock: impl Clock) -> &mut Self {
        self.ticker = Some(Ticker::of(clock));
        self
    }

    /// Measures CPU time with `counters`. By default the recorder has its own, with HotSpot's
    /// groups and room for its workers and 256 more threads.
    ///
    /// If a thread finds no room in them, its cycle's CPU time by group is not measured, and
    /// reports [say so](CycleRecord::threads_unmeasured).
    pub fn cpu(&mut self, counters: CpuCounters) -> &mut Self {
        self.cpu = Some(counters);
        self
    }

    /// How many cycles can be open at once; 2 by default, for a young cycle inside an old one.
    ///
    /// While cycles overlap, a worker's CPU time goes to its own cycle. That of other threads goes
    /// to the newest cycle, or for `gc_conc_mark` to the newest that has had a concurrent phase.
    /// The process's time appears in every open cycle.
    pub fn max_open_cycles(&mut self, cycles: usize) -> &mut Self {
        self.open_cycles = cycles;
        self
    }

    /// Keeps copies of up to `records` finished cycles for
    /// [`take_queued`](Recorder::take_queued); none by default.
    ///
    /// When the queue is full, recording goes on. The new record is turned away, and the loss is
    /// counted in later records and in the summary.
    pub fn queue(&mut self, records: usize) -> &mut Self {
        self.queued_records = records;
        self
    }

    /// How many runs of phases a record lists, with when each began and ended; 1024 by default.
    ///
    /// Past that it lists the first run of each phase, gives its last 64 places to the longest
    /// repeats, and counts the rest as
    /// [lost spans](CycleRecord::spans_lost). Exports then lack those runs, but every total and the
    /// summary stay exact. Raise it for an incremental collector. A run takes 24 bytes in each
    /// record, of which there are six besides the queue's.
    pub fn max_listed_runs(&mut self, runs: usize) -> &mut Self {
        self.listed_passes = runs;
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

    /// Says what workers do when they have no work, in a collector that can't time its waits.
    ///
    /// Where their time went is then inferred from their CPU time and time queued, and marked so.
    pub fn idle_workers(&mut self, idle: Idle) -> &mut Self {
        self.idle = Some(idle);
        self
    }

    /// Whether to ask the scheduler why workers had no CPU; on by default, and only Linux answers.
    ///
    /// It gives each worker's time queued, switches and page faults, and whether a quota held the
    /// process back. That costs a few microseconds at each end of a worker's phase, and keeps up to
    /// 128 files open in a process; further threads open theirs for each reading.
    /// Without it, too few cores can read as too little work.
    pub fn scheduler_evidence(&mut self, is_wanted: bool) -> &mut Self {
        self.asks_scheduler = is_wanted;
        self
    }

    /// Whether to ask the system only as often as about 1% of the time pays for. It is on by
    /// default, unless the recorder is given a [clock](Self::clock) or manual CPU clocks.
    ///
    /// Counts and wall times are exact either way. Under the budget, where cycles are brief and
    /// come close together, most are [estimated](CycleRecord::is_estimated) from a sample, and so
    /// are most brief repeats of a phase. Without it, each costs several microseconds for each
    /// worker. `budget=off` in `MARK_STATS` lifts it too.
    pub fn budget(&mut self, is_kept: bool) -> &mut Self {
        self.has_budget = Some(is_kept);
        self
    }

    /// Whether to record at all; on by default.
    ///
    /// A recorder that is off has the same types and runs the same mark loop. It reads no clock,
    /// makes no system call and takes little memory. Its declarations are still checked.
    pub fn enabled(&mut self, is_enabled: bool) -> &mut Self {
        self.is_enabled = is_enabled;
        self
    }

    /// Makes the recorder, with the memory that its cycles will use, and calibrates the clock.
    ///
    /// # Errors
    /// If a limit is passed, a name is empty or taken, a phase lies where it can't, or the memory
    /// can't be had.
    pub fn build(&self) -> Result<Recorder, BuildError> {
        let declared: Layout = self.layout()?;
        let sizes: Sizes = self.sizes(&declared);
        self.check_limits(&sizes)?;
        if !self.is_enabled {
            let ticker: Ticker = Ticker::Manual(ManualClock::new());
            let layout: Layout = Layout { workers: 1, ..declared };
            return Ok(self.assemble(
                layout,
                ticker,
                CpuCounters::off(self.cpu.as_ref()),
                sizes.when_off(),
            ));
        }

        check_memory(sizes.bytes())?;
        let own_cpu = || CpuCounters::for_threads(sizes.threads());
        let cpu: CpuCounters = self.cpu.clone().unwrap_or_else(own_cpu);
        let ticker: Ticker = self.ticker.clone().unwrap_or_else(Ticker::calibrated);
        let Moment { stamp: origin, time: origin_time } = ticker.moment(ticker.now(), None);
        let layout: Layout = Layout { rate: ticker.rate(), origin, origin_time, ..declared };
        Ok(self.assemble(layout, ticker, cpu, sizes))
    }

    /// About what one more queued record would take.
    pub(crate) fn record_bytes(&self) -> u64 {
        self.layout().map_or(0, |layout: Layout| self.sizes(&layout).record_bytes())
    }

    /// The declarations, with no clock yet.
    fn layout(&self) -> Result<Layout, BuildError> {
        let implicit: [PhaseDecl; 1] = [PhaseSpec::pause("mark").parallel().resolve(self.issuer)];
        let only_kind = || vec![KindSpec { name: "full".to_owned(), is_young: false }];
        Layout {
            rate: TickRate::NANOSECONDS,
            origin: Stamp::default(),
            origin_time: None,
            workers: self.workers,
            phases: PhaseTree::new(if self.phases.is_empty() { &implicit } else { &self.phases })?,
            kinds: if self.kinds.is_empty() { only_kind() } else { self.kinds.clone() },
            counters: self.counters.clone(),
            idle: self.idle,
        }
        .checked()
    }

    fn sizes(&self, layout: &Layout) -> Sizes {
        Sizes {
            workers: self.workers,
            open_cycles: self.open_cycles,
            spare_records: SPARE_RECORDS,
            queued_records: self.queued_records,
            listed_passes: (!self.phases.is_empty()).then_some(self.listed_passes),
            spans: self.spans_per_worker,
            row_blocks: layout.phases.sheets(),
            distributions: layout.kinds.len() * (layout.phases.nodes().len() + 2),
        }
    }

    fn check_limits(&self, sizes: &Sizes) -> Result<(), BuildError> {
        check_range("open cycles", self.open_cycles, 1..=MAX_OPEN_CYCLES)?;
        check_range("queued records", self.queued_records, 0..=MAX_QUEUED_RECORDS)?;
        check_range("spans for each worker", self.spans_per_worker, 0..=MAX_SPANS_PER_WORKER)?;
        check_range("listed runs", self.listed_passes, 0..=MAX_LISTED_PASSES)?;
        let what: &str =
            "MiB for records (set by the workers, parallel phases, runs, spans and queue)";
        let mebibytes: u64 = Sizes { listed_passes: Some(self.listed_passes), ..*sizes }
            .nominal_record_bytes()
            .div_ceil(1 << 20);
        check_range(what, mebibytes.try_into().unwrap_or(usize::MAX), 0..=MAX_RECORD_MIB)
    }

    fn assemble(&self, layout: Layout, ticker: Ticker, cpu: CpuCounters, sizes: Sizes) -> Recorder {
        let Sizes { workers, open_cycles: cycles, listed_passes, spans, .. } = sizes;
        let (one_worker, layout): (Arc<Layout>, Arc<Layout>) =
            (Arc::new(Layout { workers: 1, ..layout.clone() }), Arc::new(layout));
        let spec: StatsSpec =
            StatsSpec { issuer: self.issuer, spans, refusals: Arc::new(AtomicU64::new(0)) };
        let parts: usize = layout
            .phases
            .nodes()
            .iter()
            .map(|node: &PhaseNode| node.parts.len())
            .max()
            .unwrap_or(0);
        let record = || {
            let passes: usize = listed_passes.unwrap_or(0);
            let mut record: CycleRecord =
                CycleRecord::allocate(&layout, cpu.blank_snapshot(), passes, workers * spans);
            record.unlisted_pauses = touched(sizes.unlisted_buckets(), (Ticks::ZERO, 0));
            record
        };
        let has_budget: bool =
            self.is_enabled && self.has_budget.unwrap_or(Clocks::are_real(&ticker, &cpu));
        let window: Ticks = if has_budget { ticks_in(WINDOW, layout.rate) } else { Ticks::ZERO };
        let rules: StayRules =
            StayRules { rate: layout.rate, window, asks_scheduler: self.asks_scheduler };
        let clocks: Clocks = Clocks::new(ticker, cpu.clone(), self.is_enabled, rules);
        let brief = || if has_budget { BriefRoom::new(&layout) } else { BriefRoom::default() };
        // Made one after another, they lie side by side, where the processor fetches them ahead.
        let briefs: Vec<BriefRoom> = repeat_with(brief).take(sizes.queued_records).collect();
        let progress = || Progress::new(&layout, listed_passes, has_budget);
        // Advice keeps within the real CPUs even where the CPU clocks say nothing of them.
        let cpus: Option<usize> =
            clocks.limits.as_ref().and_then(|limits| limits.cpus().or_else(allowed_cpus));
        Recorder(Arc::new(Shared {
            issuer: self.issuer,
            workers: self.workers,
            has_implicit_phase: self.phases.is_empty(),
            slots: Slots::new(workers, &spec),
            cycles: OpenCycles::new(cycles, workers, parts, &spec),
            progress: Pool::new(repeat_with(progress).take(cycles)),
            records: Pool::new(repeat_with(record).take(cycles + sizes.spare_records)),
            empty_record: CycleRecord::allocate(&one_worker, cpu.blank_snapshot(), 0, 0),
            attribution: Attribution::new(cycles, workers * cycles.min(1), layout.origin_moment()),
            seen: SeenFigures::default(),
            abandoned: AtomicU64::new(0),
            refusals: spec.refusals,
            history: History::new(&layout, cpus),
            period: self.is_enabled.then(|| LivePeriod::new(&layout, &cpu.snapshot())),
            summary: LiveSummary::new(&layout, cycles),
            queue: Queue::new(
                briefs.into_iter().map(|brief: BriefRoom| (record(), brief)),
                self.reserved_records,
            ),
            export: ExportState::new(cycles, layout.kinds.len()),
            clocks,
            layout,
        }))
    }
}
