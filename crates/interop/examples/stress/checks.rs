//! What must hold of any snapshot, record or summary, whenever it was read.

use std::ops::Add;
use std::time::Duration;

use mark_stats::{CpuSnapshot, CycleRecord, PhaseSummary, Summary, TimeSplit, Work, WorkerRecord};

/// Every object has this size, so that a torn pair of counts shows.
pub const OBJECT_BYTES: u64 = 24;

/// What one or more summaries hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub finished: u64,
    pub abandoned: u64,
    pub objects: u64,
    pub records_lost: u64,
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            finished: self.finished + other.finished,
            abandoned: self.abandoned + other.abandoned,
            objects: self.objects + other.objects,
            records_lost: self.records_lost + other.records_lost,
        }
    }
}

pub fn snapshot(now: &CpuSnapshot, earlier: &CpuSnapshot) {
    let mut gc_groups: Option<Duration> = None;
    for (group, before) in now.groups().zip(earlier.groups()) {
        assert!(group.time() >= before.time(), "a group went down: {before:?}, then {group:?}");
        if let Some(time) = group.time().filter(|_| group.is_gc()) {
            *gc_groups.get_or_insert(Duration::ZERO) += time;
        }
    }
    assert_eq!(now.gc_total(), gc_groups, "the GC total is not the sum of its groups: {now:?}");
}

/// Returns the objects counted.
pub fn record(record: &CycleRecord) -> u64 {
    for phase in record.phases() {
        let Some(whole) = phase.split() else { continue };
        shares(&whole);
        let workers: usize = phase
            .workers()
            .filter_map(|worker: WorkerRecord<'_>| worker.split())
            .inspect(shares)
            .count();
        let expected: Option<Duration> = phase.time().map(|time: Duration| time * workers as u32);
        assert_eq!(Some(whole.total()), expected, "the split is not workers × wall: {record:?}");
    }
    record.split().inspect(shares);
    objects(&record.work())
}

pub fn summary(summary: &Summary) -> Totals {
    for kind in summary.kinds() {
        let in_phases: u64 =
            kind.phases().map(|phase: PhaseSummary<'_>| objects(&phase.work())).sum();
        assert_eq!(in_phases, objects(&kind.work()), "the phases' counts are not their cycles'");
        let limits: u64 = kind.limits().map(|(_, cycles): (_, u64)| cycles).sum();
        assert_eq!(limits, kind.cycles(), "a summary holds part of a cycle: {summary:?}");
    }
    Totals {
        finished: summary.cycles(),
        abandoned: summary.abandoned(),
        objects: objects(&summary.work()),
        records_lost: summary.records_lost(),
    }
}

/// Workers mark and scan each object once, so the counts must agree. Returns the objects.
pub fn objects(work: &Work<'_>) -> u64 {
    let counts: [Option<u64>; 3] =
        [work.objects_marked(), work.objects_scanned(), work.bytes_scanned()];
    let [marked, scanned, bytes]: [u64; 3] = counts.map(Option::unwrap_or_default);
    assert_eq!((scanned, bytes), (marked, marked * OBJECT_BYTES), "the counts are torn: {work:?}");
    marked
}

fn shares(split: &TimeSplit) {
    let sum: Duration = split.shares().map(|(_, time): (_, Duration)| time).sum();
    assert_eq!(sum, split.total(), "the shares don't add up: {split:?}");
}
