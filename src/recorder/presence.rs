//! What a [`Worker`](super::Worker) that records does as it joins and as it leaves.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use super::error::RecordError;
use super::shared::Shared;
use super::thread::{Clocks, Flag, PartTimer, PassId, ThreadStats, WorkerState};
use crate::cpu::{Coverage, CpuGroup, EntryId, Stay, ThreadSample};
use crate::phase::Mode;
use crate::record::Figure;
use crate::tick::{Stamp, Ticks};

/// A thread's hold on a worker's state, in one pass of a phase.
pub(super) struct Presence<'a> {
    pub(super) shared: &'a Shared,
    pub(super) state: &'a WorkerState,
    pub(super) phase: usize,
    stay: Stay,
    joined: Stamp,
    /// What joining took, before the collector had its thread back.
    joining: Ticks,
    /// A collection may run in a destructor while an unrelated panic unwinds.
    joined_in_panic: bool,
}

impl<'a> Presence<'a> {
    #[inline]
    pub(super) fn join(
        shared: &'a Shared,
        index: usize,
        phase: Option<usize>,
    ) -> Result<Self, RecordError> {
        if index >= shared.workers {
            return Err(shared.no_such_worker(index));
        }
        let (pass, state): (PassId, &WorkerState) =
            shared.cycles.newest_pass_of(index, phase).ok_or(RecordError::NoOpenPhase)?;
        let is_first_join: bool = match state.join.enter(pass) {
            Some(is_first_join) => is_first_join,
            None => enter_taken(shared, state, pass, index)?,
        };
        // Before any system call, which would otherwise pass for a late start in a brief phase.
        let clocks: &Clocks = &shared.clocks;
        let joined: Stamp = clocks.ticker.now();
        if is_first_join {
            state.clear();
            state.first_joined.set(joined.raw());
        }

        let group: CpuGroup = match shared.layout.phases[pass.phase()].decl.mode {
            Mode::Pause => CpuGroup::GC_PARALLEL_WORKERS,
            Mode::Concurrent => CpuGroup::GC_CONC_MARK,
        };
        // A worker that was away for longer has slept, and how it woke is evidence.
        let is_just_back =
            || clocks.rules.is_brief(joined.since(Stamp::from_raw(state.last_left.get())));
        let coverage: Coverage = match pass.coverage() {
            Coverage::All if !is_first_join && is_just_back() => Coverage::AllButBrief,
            coverage => coverage,
        };
        let (stay, queued_before): (Stay, Option<u64>) =
            clocks.cpu.begin_stay(index, group, joined, coverage, &clocks.rules);
        state.holder.store(stay.entry().map_or(0, |entry: EntryId| entry.0), Relaxed);
        state.stats.add(Figure::JOINS, 1);
        state.stats.add(Figure::LATE_QUEUED_NANOS, queued_before.unwrap_or(0));
        let patience: Ticks =
            if stay.began_with_reading() { Ticks::ZERO } else { clocks.rules.window };
        state.stats.blocked_time.restart(joined, stay.start, patience);
        let (joined_in_panic, joining): (bool, Ticks) =
            (thread::panicking(), clocks.own_time_since(joined));
        Ok(Self { shared, state, phase: pass.phase(), stay, joined, joining, joined_in_panic })
    }

    pub(super) fn leave(&self) {
        let (clocks, WorkerState { join, stats, parts, .. }) = (&self.shared.clocks, self.state);
        let mut left: Stamp = clocks.ticker.now();
        parts
            .iter()
            .filter(|timer: &&PartTimer| timer.is_running())
            .for_each(|timer: &PartTimer| timer.stop(left));
        if thread::panicking() && !self.joined_in_panic {
            stats.raise(Flag::Panicked);
        }

        // First, or the entry's release would pass for the end of the thread.
        self.state.holder.store(0, Relaxed);
        let length: Ticks =
            Ticks::from_raw(left.since(self.joined).raw().saturating_sub(self.joining.raw()));
        let cpu_share: f32 = f32::from_bits(self.state.cpu_share.get() as u32);
        let outcome = clocks.cpu.end_stay(&self.stay, left, length, cpu_share, &clocks.rules);
        stats.add(Figure::RECORDER_TICKS, self.joining.raw());
        match outcome.cpu_nanos {
            Some(nanos) => stats.add(Figure::CPU_NANOS, nanos),
            None => stats.raise(Flag::CpuUnread),
        }
        match outcome.billed_nanos {
            Some(nanos) => self.state.billed.add(nanos),
            None => stats.raise(Flag::CpuUnbilled),
        }
        if let Some(end) = outcome.end {
            // After the system calls, which would otherwise pass for being done early.
            let done: Stamp = std::mem::replace(&mut left, clocks.ticker.now());
            stats.add(Figure::RECORDER_TICKS, clocks.own_time_between(done, left).raw());
            stats.sample_waits(clocks, left, end);
            if let Some(cpu) = outcome.cpu_nanos {
                let stayed: Duration = clocks.rate.to_duration(left.since(self.joined));
                let off_cpu: u64 = (stayed.as_nanos() as u64).saturating_sub(cpu);
                let most_queued: u64 =
                    if self.stay.began_with_reading() { u64::MAX } else { off_cpu };
                add_evidence(stats, self.stay.start, end, most_queued);
            }
        } else {
            stats.add(Figure::ESTIMATED_CPU_NANOS, outcome.cpu_nanos.unwrap_or(0));
            self.state.unread.add(length.raw());
        }
        self.state.last_left.set(left.raw());
        stats.add(Figure::PRESENT_TICKS, left.since(self.joined).raw());
        join.leave();
    }
}

/// Joins in place of a thread that forgot its `Worker` in an earlier pass, and has since ended.
#[cold]
fn enter_taken(
    shared: &Shared,
    state: &WorkerState,
    pass: PassId,
    index: usize,
) -> Result<bool, RecordError> {
    let holder: u64 = state.holder.load(Relaxed);
    let has_ended: bool =
        holder != 0 && state.join.is_overstayed() && !shared.clocks.cpu.is_held(EntryId(holder));
    // A holder that is merely leaving has cleared the word by now, and only one rival can.
    if has_ended && state.holder.compare_exchange(holder, 0, Relaxed, Relaxed).is_ok() {
        state.join.leave();
    }
    state.join.enter(pass).ok_or_else(|| match state.join.open_pass() == Some(pass) {
        true => RecordError::WorkerInUse { index },
        false => RecordError::NoOpenPhase,
    })
}

/// `start` may be from before the stay. Nanoseconds queued past the most that the stay has room for
/// then came before it.
fn add_evidence(stats: &ThreadStats, start: ThreadSample, end: ThreadSample, most_queued: u64) {
    if let Some((start, end)) = start.queued.zip(end.queued) {
        stats.raise(Flag::QueueRead);
        let queued: u64 = end.saturating_sub(start);
        stats.add(Figure::QUEUED_NANOS, queued.min(most_queued));
        stats.add(Figure::LATE_QUEUED_NANOS, queued.saturating_sub(most_queued));
    }
    if let Some((start, end)) = start.usage.zip(end.usage) {
        stats.raise(Flag::UsageRead);
        for (figure, start, end) in [
            (Figure::VOLUNTARY_SWITCHES, start.voluntary_switches, end.voluntary_switches),
            (Figure::INVOLUNTARY_SWITCHES, start.involuntary_switches, end.involuntary_switches),
            (Figure::MINOR_FAULTS, start.minor_faults, end.minor_faults),
            (Figure::MAJOR_FAULTS, start.major_faults, end.major_faults),
            (Figure::SYSTEM_NANOS, start.system_nanos, end.system_nanos),
        ] {
            stats.add(figure, end.saturating_sub(start));
        }
    }
}
