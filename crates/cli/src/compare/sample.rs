//! One process's totals.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use mark_stats::CycleRecord;

use crate::args::Figure;
use crate::input::StoredRun;
use crate::run::{Findings, Selection};
use crate::shares::Shares;
use crate::units::nanos;

/// Times are nanoseconds.
#[derive(Default)]
pub struct Sample {
    pub name: String,
    pub warnings: Vec<String>,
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
    pub findings: Findings,
    pub cpus: Option<u64>,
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

impl Sample {
    pub fn read(stored: StoredRun, selection: &Selection) -> Result<Self> {
        let (mut sample, mut reading) = (Self::default(), selection.read(stored)?);
        while let Some(record) = reading.next_chosen()? {
            // Otherwise it would add its work, and only part of its time.
            if record.clock_errors() == 0 {
                sample.add(&record);
            }
        }
        let (facts, _) = reading.finish()?;
        ensure!(sample.cycles > 0, "{}: there are no timed cycles to compare", facts.name);
        let cpus = facts.header.and_then(|header| header.cpus);
        Ok(Self { cpus, warnings: facts.warnings, name: facts.name, ..sample })
    }

    pub fn times(&self, figure: Figure) -> Times {
        match figure {
            Figure::Pause => self.pause,
            Figure::Wall => self.wall,
        }
    }

    fn add(&mut self, record: &CycleRecord) {
        self.cycles += 1;
        self.pause.add(record.pause_time().map_or(0, nanos) as f64);
        self.wall.add(record.wall().map_or(0, nanos) as f64);
        let work = record.work();
        let objects = work.objects_scanned().or(work.objects_marked());
        accumulate(&mut self.bytes, [work.bytes_scanned(), work.bytes_card_clean()]);
        accumulate(&mut self.objects, [objects, work.objects_card_clean()]);
        accumulate(&mut self.heap_after, [record.heap_after()]);
        accumulate(&mut self.cpu, [record.cpu().gc_total().map(nanos)]);
        accumulate(&mut self.queued, [work.queued_time().map(nanos)]);
        self.workers.insert(record.workers().count());
        *self.kinds.entry(record.kind().to_owned()).or_default() += 1;
        self.shares.add(record.split());
        self.findings.add(record);

        // The depth and index of each phase that the one in hand may lie within.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for phase in record.phases().filter(|phase| !phase.is_part()) {
            let index = self.phases.iter().position(|known| known.path == phase.path());
            let index = index.unwrap_or_else(|| {
                let (path, is_pause) = (phase.path().to_owned(), phase.is_pause());
                self.phases.push(PhaseTime { path, is_pause, has_children: false, own: 0.0 });
                self.phases.len() - 1
            });
            let time = phase.time().map_or(0, nanos) as f64;
            self.phases[index].own += time;
            open.retain(|&(depth, outer)| {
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

impl Times {
    fn add(&mut self, time: f64) {
        let (least, most) = self.bounds.unwrap_or((time, time));
        *self = Self { sum: self.sum + time, bounds: Some((least.min(time), most.max(time))) };
    }
}

fn accumulate<const N: usize>(total: &mut Option<f64>, amounts: [Option<u64>; N]) {
    amounts.into_iter().flatten().for_each(|amount| *total.get_or_insert(0.0) += amount as f64);
}
