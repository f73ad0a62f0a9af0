//! All that a recorder's handles share. Only they know the whole of it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use super::collect::{Attribution, OpenCycles, Progress, RecordBuilder, SeenFigures, Sources};
use super::error::RecordError;
use super::exporting::ExportState;
use super::publish::{CycleTrace, History, LivePeriod, LiveSummary, Queue};
use super::thread::{Clocks, SlotState, Slots};
use crate::declare::Issuer;
use crate::phase::Phase;
use crate::record::{CycleKind, CycleRecord, Layout, Summary};
use crate::sync::{AtomicU64, Pool};

pub(super) struct Shared {
    pub(super) clocks: Clocks,
    pub(super) layout: Arc<Layout>,
    pub(super) issuer: Issuer,
    /// As declared. The layout of a recorder that is off has only one.
    pub(super) workers: usize,
    /// The user declared no phase, so phase 0 lasts as long as each cycle.
    pub(super) has_implicit_phase: bool,
    pub(super) slots: Slots,
    pub(super) cycles: OpenCycles,
    /// Whoever takes one of these owns the open cycle at its position.
    pub(super) progress: Pool<Progress>,
    pub(super) records: Pool<CycleRecord>,
    /// What a handle shows that has no record.
    pub(super) empty_record: CycleRecord,
    pub(super) attribution: Attribution,
    pub(super) seen: SeenFigures,
    /// Cycles abandoned so far, whatever the summary's window.
    pub(super) abandoned: AtomicU64,
    pub(super) refusals: Arc<AtomicU64>,
    pub(super) history: History,
    /// `None` for a recorder that is off.
    pub(super) period: Option<LivePeriod>,
    pub(super) summary: LiveSummary,
    pub(super) queue: Queue,
    pub(super) export: ExportState,
}

impl Shared {
    pub(super) fn sources(&self) -> Sources<'_> {
        let Self { clocks, cycles, slots, attribution, seen, .. } = self;
        let has_implicit_phase: bool = self.has_implicit_phase;
        Sources { clocks, cycles, slots, attribution, seen, has_implicit_phase }
    }

    /// Shows other threads that the owner of a cycle has begun `phase`.
    pub(super) fn publish_begin(&self, builder: &RecordBuilder, phase: usize) {
        let trace: &CycleTrace = &self.export.traces[builder.position];
        trace.set_phase(Some(phase));
        if self.layout.phases[phase].is_whole_pause {
            trace.begin_pause(builder.progress.began(phase));
        }
    }

    /// Shows them that it has ended a phase, and the pause if it was one.
    pub(super) fn publish_end(&self, builder: &mut RecordBuilder) {
        let trace: &CycleTrace = &self.export.traces[builder.position];
        // A phase is declared after its parent, so the last that is open lies deepest.
        trace.set_phase(builder.open_phases().last());
        if let Some(((start, end), period)) =
            builder.progress.ended_pause.take().zip(self.period.as_ref())
        {
            trace.end_pause(start, end);
            period.add_pause(&self.layout, start, end);
        }
    }

    /// Judges a finished cycle if it is worth that, and gives it to the queue and the summary.
    pub(super) fn publish_record(&self, builder: &mut RecordBuilder) {
        let record: &mut CycleRecord = &mut builder.record;
        record.cycles_abandoned = self.abandoned.load(Relaxed);
        record.calls_refused = self.refusals.load(Relaxed);
        if let Some(period) = self.period.as_ref().filter(|_| record.has_dropped_pause()) {
            period.miss_pause();
        }
        self.export.traces[builder.position].end();
        self.summary.update(|mut summary: Option<&mut Summary>| {
            let is_longest = |summary: &&mut Summary| summary.worst.has_room_for(record);
            record.is_judged = !record.is_estimated || summary.as_ref().is_some_and(is_longest);
            self.history.add(record);
            let is_lost: bool = !self.queue.push(record);
            if is_lost {
                self.export.lost[record.kind].add(record);
            }
            match &mut summary {
                Some(summary) => {
                    summary.add_record(record);
                    summary.records_lost += u64::from(is_lost);
                }
                None => drop(self.attribution.disturbed.fetch_add(1, Relaxed)),
            }
        });
    }

    /// With `is_taken`, a fresh window begins.
    pub(super) fn summary(&self, is_taken: bool) -> Summary {
        let Self { layout, clocks, .. } = self;
        let mut summary: Summary =
            self.summary.read(layout, if is_taken { Summary::clear } else { |_| () });
        if let Some(period) = &self.period {
            summary.period =
                period.read(layout, clocks.ticker.now(), &clocks.cpu.snapshot(), is_taken);
        }
        summary
    }

    #[cold]
    pub(super) fn refuse(&self) {
        self.refusals.fetch_add(1, Relaxed);
    }

    /// A builder can go on declaring after it has built, so the issuer alone is not enough.
    pub(super) fn check_handle(&self, issuer: Issuer, was_built: bool) -> Result<(), RecordError> {
        if issuer == self.issuer && was_built { Ok(()) } else { Err(RecordError::ForeignHandle) }
    }

    pub(super) fn check_kind(
        &self,
        CycleKind { issuer, index }: CycleKind,
    ) -> Result<(), RecordError> {
        self.check_handle(issuer, index < self.layout.kinds.len())
    }

    pub(super) fn check_phase(&self, Phase { issuer, index }: Phase) -> Result<(), RecordError> {
        self.check_handle(
            issuer,
            !self.has_implicit_phase && index < self.layout.phases.nodes().len(),
        )
    }

    #[cold]
    pub(super) fn no_such_worker(&self, index: usize) -> RecordError {
        RecordError::NoSuchWorker { index, workers: self.workers }
    }

    pub(super) fn out_of_order(&self, phase: usize, reason: &'static str) -> RecordError {
        RecordError::OutOfOrder { phase: Arc::clone(&self.layout.phases[phase].path), reason }
    }

    pub(super) fn set_twice(&self, phase: usize) -> RecordError {
        RecordError::SetTwice { phase: Arc::clone(&self.layout.phases[phase].path) }
    }
}

impl Drop for Shared {
    /// The counters may live on, and such a thread won't leave them by itself.
    fn drop(&mut self) {
        self.slots
            .used()
            .iter()
            .for_each(|slot: &CachePadded<SlotState>| self.clocks.cpu.detach_other(&slot.threads));
    }
}
