//! One run's totals, which are one observation for the statistics.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use mark_stats::{CycleRecord, Loss, PhaseRecord, Work};

use crate::args::Figure;
use crate::findings;
use crate::input::{Header, OpenCycle, StoredRun};
use crate::run::{Run, Selection};
use crate::shares::{Shares, queued_time};
use crate::units::{name, nanos};

/// Times are nanoseconds, and sizes bytes.
#[derive(Default)]
pub struct Totals {
    pub name: String,
    pub program: Option<String>,
    /// The same only for two copies of one run.
    pub identity: Option<(SystemTime, Option<u64>, [u64; 3])>,
    pub warnings: Vec<String>,
    pub cpus: Option<u64>,
    /// The name of the run's dearest loss.
    pub verdict: Option<String>,

    /// These are of the whole run, with the cycles that left no record.
    pub all_cycles: u64,
    pause_in_all: Option<f64>,
    elapsed: Option<f64>,
    longest_pause: Option<f64>,
    peak_heap: Option<f64>,
    /// The least and the most that it may have allocated, if its cycles follow from that.
    pub allocated: Option<RangeInclusive<f64>>,

    /// The rest are of the cycles that were timed without error.
    pub cycles: u64,
    pause: Times,
    wall: Times,
    pub bytes: Option<f64>,
    pub objects: Option<f64>,
    pub heap_after: Option<f64>,
    pub cpu: Option<f64>,
    pub queued: Option<f64>,
    pub workers: BTreeSet<usize>,
    /// Cycles by kind.
    pub kinds: BTreeMap<String, u64>,
    /// In the order first seen.
    pub phases: Vec<PhaseTime>,
    pub shares: Shares,
}

/// One figure over a process's cycles.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub sum: f64,
    /// The least and the most in a cycle.
    pub bounds: Option<(f64, f64)>,
}

pub struct PhaseTime {
    pub path: String,
    pub is_pause: bool,
    pub has_children: bool,
    /// Its time less that of the phases within it, so that the phases add up.
    pub own: f64,
}

impl Totals {
    /// `needs_cycles` refuses even a complete run that never collected.
    pub fn read(stored: StoredRun, selection: &Selection, needs_cycles: bool) -> Result<Self> {
        let mut totals: Self = Self::default();
        let run: Run = Run::read_each(stored, selection, false, |record: &CycleRecord| {
            // Otherwise it would add its work, and only part of its time.
            if record.clock_errors() == 0 {
                totals.add(record);
            }
        })?;
        let is_complete: bool = run.facts.coverage.end.is_some();
        ensure!(
            totals.cycles > 0 || is_complete && run.cycles.count == 0 && !needs_cycles,
            "{}: there are no timed cycles to compare",
            run.facts.name
        );
        let open: f64 = run.open.iter().map(|open: &OpenCycle| open.pause_ns as f64).sum();
        let header: Header = run.facts.header.clone().unwrap_or_default();
        let figures: [u64; 3] = [run.stretch.start, run.stretch.end, totals.pause.sum as u64];
        Ok(Self {
            program: header.program,
            identity: run.facts.origin.map(|origin: SystemTime| (origin, header.pid, figures)),
            cpus: header.cpus,
            verdict: verdict(&run),
            all_cycles: run.cycles.count.saturating_add(run.missing),
            pause_in_all: run.cycles.pauses.sum().map(|sum: u64| sum as f64 + open),
            elapsed: is_complete.then(|| run.length() as f64),
            longest_pause: Some(run.cycles.pauses.longest.unwrap_or(0) as f64),
            peak_heap: run.heap.peak.map(|peak: u64| peak as f64),
            allocated: run.heap.work(run.is_libgc),
            warnings: run.all_warnings(),
            name: run.facts.name,
            ..totals
        })
    }

    /// The figure for the whole run.
    pub fn get(&self, figure: Figure) -> Option<f64> {
        match figure {
            Figure::Pause => self.pause_in_all,
            Figure::Wall => Some(self.wall.sum),
            Figure::Elapsed => self.elapsed,
            Figure::LongestPause => self.longest_pause,
            Figure::PeakHeap => self.peak_heap,
        }
    }

    /// The wall times of the timed cycles for that figure, and their pauses for any other.
    pub fn times(&self, figure: Figure) -> Times {
        if figure == Figure::Wall { self.wall } else { self.pause }
    }

    fn add(&mut self, record: &CycleRecord) {
        self.cycles += 1;
        self.pause.add(record.pause_time().map_or(0, nanos) as f64);
        self.wall.add(record.wall().map_or(0, nanos) as f64);
        let work: Work<'_> = record.work();
        let objects: Option<u64> = work.objects_scanned().or(work.objects_marked());
        accumulate(&mut self.bytes, [work.bytes_scanned(), work.bytes_card_clean()]);
        accumulate(&mut self.objects, [objects, work.objects_card_clean()]);
        accumulate(&mut self.heap_after, [record.heap_after()]);
        accumulate(&mut self.cpu, [record.cpu().gc_total().map(nanos)]);
        accumulate(&mut self.queued, [queued_time(&work).map(nanos)]);
        self.workers.insert(record.workers().count());
        *self.kinds.entry(record.kind().to_owned()).or_default() += 1;
        self.shares.add(record.split());

        // The depth and index of each phase that the one in hand may lie within.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for phase in record.phases().filter(|phase: &PhaseRecord<'_>| !phase.is_part()) {
            let index: Option<usize> =
                self.phases.iter().position(|known: &PhaseTime| known.path == phase.path());
            let index: usize = index.unwrap_or_else(|| {
                let (path, is_pause): (String, bool) = (phase.path().to_owned(), phase.is_pause());
                self.phases.push(PhaseTime { path, is_pause, has_children: false, own: 0.0 });
                self.phases.len() - 1
            });
            let time: f64 = phase.time().map_or(0, nanos) as f64;
            self.phases[index].own += time;
            open.retain(|&(depth, outer): &(usize, usize)| {
                depth < phase.depth() && phase.path().starts_with(&self.phases[outer].path)
            });
            if let Some(&(_, parent)) = open.last() {
                self.phases[parent].own -= time;
                self.phases[parent].has_children = true;
            }
            open.push((phase.depth(), index));
        }
    }
}

fn verdict(run: &Run) -> Option<String> {
    Some(match findings::dearest_loss(run.cycles.summary.as_ref()?) {
        Some(Loss::Workers(limit, _)) => limit.name().replace('_', " "),
        Some(Loss::SerialPhase(path)) => format!("serial phase {}", name(path)),
        _ => "none".to_owned(),
    })
}

impl Times {
    fn add(&mut self, time: f64) {
        let (least, most): (f64, f64) = self.bounds.unwrap_or((time, time));
        *self = Self { sum: self.sum + time, bounds: Some((least.min(time), most.max(time))) };
    }
}

fn accumulate<const N: usize>(total: &mut Option<f64>, amounts: [Option<u64>; N]) {
    amounts
        .into_iter()
        .flatten()
        .for_each(|amount: u64| *total.get_or_insert(0.0) += amount as f64);
}
