//! How much of everything a recorder is made with, and the memory that this takes.

use super::collect::UNLISTED_BUCKETS;
use super::thread::{SlotState, SpanRing, StatsDelta, WorkerState};
use crate::cpu::{CpuCounters, MAX_GROUPS};
use crate::record::{CycleRecord, Interval, RawSpan, Row};
use crate::tick::Ticks;

/// Room in a recorder's own CPU counters for threads other than its workers: a pool of mutators
/// that help to mark, in 50 KiB.
const OTHER_THREADS: usize = 256;
/// Enough that threads seldom share a cache line, in 40 KiB.
pub(super) const SLOTS_WHEN_OFF: usize = 64;
/// A histogram, and the sums that go with it.
const DISTRIBUTION_BYTES: u64 = 60 << 10;
/// What a worker's row counts for against the limit on records. It stays put as rows gain figures,
/// so that settings which were once allowed always are.
const NOMINAL_ROW_BYTES: usize = 328;

#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    pub(super) workers: usize,
    pub(super) open_cycles: usize,
    pub(super) spare_records: usize,
    pub(super) queued_records: usize,
    /// `None` if no phase can repeat.
    pub(super) listed_passes: Option<usize>,
    /// For each worker.
    pub(super) spans: usize,
    /// Phases and parts that have a row for each worker.
    pub(super) row_blocks: usize,
    /// In one summary.
    pub(super) distributions: usize,
}

impl Sizes {
    /// Only slots are left, since counting into one tests nothing first.
    pub(super) fn when_off(self) -> Self {
        Self { workers: self.workers.min(SLOTS_WHEN_OFF), ..Self::default() }
    }

    pub(super) fn threads(&self) -> usize {
        self.workers * self.open_cycles + OTHER_THREADS
    }

    pub(super) fn unlisted_buckets(&self) -> usize {
        self.listed_passes.map_or(0, |_| UNLISTED_BUCKETS)
    }

    /// What all records together count for against their limit.
    pub(super) fn nominal_record_bytes(&self) -> u64 {
        self.records() * self.lists_bytes(NOMINAL_ROW_BYTES)
    }

    pub(super) fn record_bytes(&self) -> u64 {
        let fixed: usize =
            size_of::<CycleRecord>() + self.unlisted_buckets() * size_of::<(Ticks, u64)>();
        fixed as u64 + self.lists_bytes(size_of::<Option<Row>>())
    }

    /// About all that the recorder takes.
    pub(super) fn bytes(&self) -> u64 {
        let (cycles, ring): (u64, usize) =
            (self.open_cycles as u64, self.spans * SpanRing::BYTES_PER_SPAN);
        let in_a_cycle: u64 = (size_of::<WorkerState>() + ring + size_of::<StatsDelta>()) as u64;
        let worker: u64 = cycles * in_a_cycle + (2 * size_of::<SlotState>() + ring) as u64;
        let cycle: u64 = (self.distributions as u64 + 1) * DISTRIBUTION_BYTES;
        let cpu: u64 = CpuCounters::bytes(self.threads(), MAX_GROUPS);
        self.records() * self.record_bytes() + self.workers as u64 * worker + cycles * cycle + cpu
    }

    fn records(&self) -> u64 {
        (self.open_cycles + self.spare_records + self.queued_records) as u64
    }

    fn lists_bytes(&self, row_bytes: usize) -> u64 {
        let per_worker: usize = self.row_blocks * row_bytes + self.spans * size_of::<RawSpan>();
        let passes: usize = self.listed_passes.unwrap_or(0) * size_of::<(usize, Interval)>();
        per_worker as u64 * self.workers as u64 + passes as u64
    }
}
