//! Hands copies of records to an exporting thread, in fixed memory.
//!
//! `crossbeam`'s `ArrayQueue` won't do: its `push` spins while a reader is in the middle of a `pop`.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{PauseTotals, QueuedCycle};
use crate::fork::Generation;
use crate::record::{BriefRoom, CycleRecord};
use crate::sync::{AtomicU64, Mutex, MutexGuard};

/// `turn` says who may use the record, so the lock is free, unless a fork has left it held.
struct Cell {
    /// Twice the position that is to be written here next, plus 1 once it has been.
    turn: AtomicU64,
    contents: Mutex<Contents>,
}

struct Contents {
    generation: Generation,
    /// The cycle's kind and totals, if it is in `brief` and not in `record`.
    brief_totals: Option<(usize, PauseTotals)>,
    brief: BriefRoom,
    record: Box<CycleRecord>,
}

impl Contents {
    fn overwrite(&mut self, record: &CycleRecord) {
        let is_brief: bool = !record.is_judged && self.brief.overwrite(record);
        self.brief_totals = is_brief.then(|| (record.kind, PauseTotals::of(record)));
        self.generation = Generation::current();
        if !is_brief {
            self.record.overwrite(record);
        }
    }

    /// `None` for a cycle that is a parent's, and not this process's own.
    fn copy(&self) -> Option<QueuedCycle> {
        self.generation.is_current().then(|| match self.brief_totals {
            Some((kind, totals)) => QueuedCycle::brief(kind, totals, self.brief.to_cycle()),
            None => QueuedCycle::whole(self.record.clone()),
        })
    }
}

/// A ring for any number of writers and readers. One that stops in a cell makes the ring seem full
/// or empty from there on, and nobody waits for it.
pub(crate) struct Queue {
    cells: Box<[Cell]>,
    /// This many of them are only for judged records, which those of the longest pauses are.
    reserved: usize,
    written: AtomicU64,
    read: AtomicU64,
    lost: AtomicU64,
}

impl Queue {
    pub(crate) fn new(
        records: impl Iterator<Item = (CycleRecord, BriefRoom)>,
        reserved: usize,
    ) -> Self {
        let cell = |(at, (record, brief)): (u64, (CycleRecord, BriefRoom))| Cell {
            turn: AtomicU64::new(2 * at),
            contents: Mutex::new(Contents {
                generation: Generation::current(),
                brief_totals: None,
                brief,
                record: Box::new(record),
            }),
        };
        let [written, read, lost]: [AtomicU64; 3] = [0; 3].map(AtomicU64::new);
        Self { cells: (0..).zip(records).map(cell).collect(), reserved, written, read, lost }
    }

    /// Notes the losses so far in `record`, and queues a copy. Returns false if it was turned away.
    pub(crate) fn push(&self, record: &mut CycleRecord) -> bool {
        record.records_lost = self.lost();
        let may_enter: bool = record.is_judged || self.len() + self.reserved < self.cells.len();
        let Some((position, cell)) = may_enter.then(|| self.claim(&self.written, 0)).flatten()
        else {
            // If no queue was asked for, nothing is lost.
            self.lost.fetch_add((!self.cells.is_empty()).into(), Relaxed);
            return self.cells.is_empty();
        };
        let is_queued: bool = cell
            .contents
            .try_lock()
            .map(|mut it: MutexGuard<'_, Contents>| it.overwrite(record))
            .is_some();
        if !is_queued {
            self.lost.fetch_add(1, Relaxed);
        }
        // Release, to a reader's `claim`.
        cell.turn.store(2 * position + 1, Release);
        is_queued
    }

    /// Empties the ring in a child that has just been forked. A thread that the child lacks may have
    /// been in a cell, which would otherwise block the ring for good.
    pub(crate) fn clear_after_fork(&self) {
        let (first, cells): (u64, u64) = (self.written.load(Relaxed), self.cells.len() as u64);
        self.read.store(first, Relaxed);
        for position in first..first + cells {
            self.cells[(position % cells) as usize].turn.store(2 * position, Relaxed);
        }
    }

    /// The oldest record that is this process's own, and not its parent's.
    pub(crate) fn pop(&self) -> Option<QueuedCycle> {
        loop {
            let (position, cell): (u64, &Cell) = self.claim(&self.read, 1)?;
            let copy: Option<QueuedCycle> =
                cell.contents.try_lock().and_then(|it: MutexGuard<'_, Contents>| it.copy());
            // Release, to a writer's `claim`.
            cell.turn.store(2 * (position + self.cells.len() as u64), Release);
            if copy.is_some() {
                return copy;
            }
        }
    }

    /// How many records are waiting, or about to be.
    pub(crate) fn len(&self) -> usize {
        let read: u64 = self.read.load(Relaxed);
        self.cells.len().min(self.written.load(Relaxed).saturating_sub(read) as usize)
    }

    /// How many records it has taken or turned away so far.
    pub(crate) fn offered(&self) -> u64 {
        self.written.load(Relaxed) + self.lost()
    }

    pub(crate) fn lost(&self) -> u64 {
        self.lost.load(Relaxed)
    }

    /// Takes the `next` position of writers (`side` 0) or readers (1), if its cell is ready.
    fn claim(&self, next: &AtomicU64, side: u64) -> Option<(u64, &Cell)> {
        let cell =
            |position: u64| self.cells.get(position.checked_rem(self.cells.len() as u64)? as usize);
        // Acquire, from the other side's store. A later turn means that `position` is stale, and
        // the exchange then fails and gives a fresh one.
        let advance = |at: u64| (cell(at)?.turn.load(Acquire) >= 2 * at + side).then_some(at + 1);
        let position: u64 = next.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some((position, cell(position)?))
    }
}
