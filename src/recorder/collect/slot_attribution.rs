//! Decides which pass gets a slot's counts, since slots never join one.
//!
//! Each slot has a cursor, which says how far it has been read and whose its next counts are.
//! "Scanning" is whether the slot is in a scan at that moment, and a dash is no change.
//!
//! | [`Recipient`] | a cycle begins | a pass begins | a pass ends | the last pass fails or is abandoned |
//! |---|---|---|---|---|
//! | `Newest` | - | scanning for an older pass: `Cycle` | scanning for it: the pass fails, `DiscardUntilScanEnds` | scanning: `DiscardUntilScanEnds`; else `Discard` |
//! | `Cycle` | - | not scanning: `Newest` | its own: as for `Newest`, or else `Newest` | the same |
//! | `Discard` | `Newest` | `Newest` | - | the same |
//! | `DiscardUntilScanEnds` | not scanning: `Newest` | not scanning: `Newest` | the pass fails | the same |
//!
//! A slot is read before each change of recipient, so what it has counted goes to the former.

use std::time::Duration;

use super::slot_threads::SlotThreads;
use super::{OpenCycles, Sources};
use crate::cpu::Refreshed;
use crate::record::{Activity, FIGURES, Figure, FigureSet, Figures};
use crate::recorder::thread::{Clocks, Flag, SlotState, StatsDelta, blocked_figure};
use crate::tick::{Stamp, TickRate, Ticks};

/// Whose a slot's next counts are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Recipient {
    /// The newest open pass's; or if there is none, the newest open cycle's or the next one's.
    Newest,
    /// This cycle's, for whose pass the slot was in a scan when a newer one began.
    Cycle(usize),
    /// Nobody's until the next cycle or pass begins: they are the tail of an abandoned cycle.
    Discard,
    /// Nobody's: the slot is in a scan that began in a failed cycle.
    DiscardUntilScanEnds,
}

/// The beginning or end of a pass.
#[derive(Clone, Copy)]
pub(super) struct Edge<'a> {
    clocks: &'a Clocks,
    cycle: usize,
    /// The cycle whose pass was the newest until now.
    newest: Option<usize>,
    pub(super) now: Stamp,
}

impl<'a> Edge<'a> {
    pub(super) fn at(sources: Sources<'a>, cycle: usize, now: Stamp) -> Self {
        Self { clocks: sources.clocks, cycle, newest: sources.cycles.with_newest_pass(), now }
    }
}

pub(super) struct SlotAttribution {
    cursors: Box<[SlotCursor]>,
    /// For each open cycle, what the slots have counted while no pass was open.
    unphased: Box<[Figures]>,
}

impl SlotAttribution {
    pub(super) fn new(cycles: usize, workers: usize) -> Self {
        let cursor = |_| SlotCursor {
            recipient: Recipient::Newest,
            figures: [0; FIGURES],
            threads: SlotThreads::default(),
            passes: vec![StatsDelta::NONE; cycles].into(),
        };
        Self {
            cursors: (0..workers).map(cursor).collect(),
            unphased: vec![Figures::NONE; cycles].into(),
        }
    }

    /// What each slot did in the pass of `cycle` that has just ended.
    pub(super) fn passes(&self, cycle: usize) -> impl Iterator<Item = &StatsDelta> + Clone {
        self.cursors.iter().map(move |cursor: &SlotCursor| &cursor.passes[cycle])
    }

    pub(super) fn unphased(&self, cycle: usize) -> &Figures {
        &self.unphased[cycle]
    }

    /// Ends the tail of an abandoned cycle, unless that is still in a scan.
    pub(super) fn begin_cycle(&mut self, sources: Sources<'_>, cycle: usize) {
        self.unphased[cycle] = Figures::NONE;
        self.each(sources, |cursor: &mut SlotCursor, slot: &SlotState| {
            let is_over: bool =
                cursor.recipient == Recipient::DiscardUntilScanEnds && !slot.is_scanning();
            if is_over || cursor.recipient == Recipient::Discard {
                cursor.take_unclaimed(slot);
                cursor.recipient = Recipient::Newest;
            }
        });
    }

    /// Gives the newest open cycle what the slots have counted outside any pass. With no cycle open,
    /// the counts wait for the next.
    pub(super) fn collect_unphased(&mut self, sources: Sources<'_>) {
        if sources.cycles.with_newest_pass().is_none() {
            self.collect(sources, SlotCursor::take_unclaimed);
        }
    }

    /// Asks the system about the slots' threads, for the edge that comes next. That is apart from
    /// the edge, so that it can be left out, or done outside the pass.
    pub(super) fn read_threads(&mut self, sources: Sources<'_>, refreshed: Option<Refreshed>) {
        self.each(sources, |cursor: &mut SlotCursor, slot: &SlotState| {
            if slot.is_used() {
                cursor.threads.read(sources.clocks, slot, refreshed);
            }
        });
    }

    pub(super) fn begin_pass(&mut self, sources: Sources<'_>, edge: Edge<'_>) {
        self.collect(sources, |cursor: &mut SlotCursor, slot: &SlotState| {
            cursor.begin_pass(sources.cycles, slot, edge)
        });
    }

    pub(super) fn end_pass(&mut self, sources: Sources<'_>, edge: Edge<'_>) {
        self.each(sources, |cursor: &mut SlotCursor, slot: &SlotState| cursor.end_pass(slot, edge));
    }

    /// Discards what the slots go on to count for a pass that has failed.
    pub(super) fn disown(&mut self, sources: Sources<'_>) {
        if sources.cycles.with_newest_pass().is_none() {
            self.each(sources, SlotCursor::disown);
        }
    }

    /// Throws away what the slots have counted across a missed edge.
    pub(super) fn discard(&mut self, sources: Sources<'_>) {
        self.each(sources, |cursor: &mut SlotCursor, slot: &SlotState| {
            cursor.take_unclaimed(slot);
            if matches!(cursor.recipient, Recipient::Cycle(at) if sources.cycles[at].pass().is_none()) {
                cursor.disown(slot);
            }
        });
    }

    fn collect(
        &mut self,
        sources: Sources<'_>,
        mut counts: impl FnMut(&mut SlotCursor, &SlotState) -> Option<Figures>,
    ) {
        let Some(newest) = sources.cycles.newest(false) else { return };
        for (cursor, slot) in self.cursors.iter_mut().zip(sources.slots.used()) {
            counts(cursor, slot).inspect(|counts: &Figures| self.unphased[newest].merge(counts));
        }
    }

    fn each(&mut self, sources: Sources<'_>, mut visit: impl FnMut(&mut SlotCursor, &SlotState)) {
        self.cursors.iter_mut().zip(sources.slots.used()).for_each(|(it, slot)| visit(it, slot));
    }
}

/// How far one slot has been read.
struct SlotCursor {
    recipient: Recipient,
    figures: [u64; FIGURES],
    threads: SlotThreads,
    /// What it has done in the open pass of each cycle.
    passes: Box<[StatsDelta]>,
}

impl SlotCursor {
    /// Returns the counts that no pass has a claim on.
    fn begin_pass(
        &mut self,
        cycles: &OpenCycles,
        slot: &SlotState,
        edge: Edge<'_>,
    ) -> Option<Figures> {
        if !slot.is_used() {
            slot.mark_read(edge.now);
            self.recipient = Recipient::Newest;
            return None;
        }
        self.passes[edge.cycle] = StatsDelta::NONE;
        let (recipient, is_scanning): (Option<usize>, bool) =
            (self.owning_cycle(edge), slot.is_scanning());
        if let Some(recipient) = recipient.filter(|_| is_scanning) {
            self.recipient = Recipient::Cycle(recipient);
            return None;
        }
        if is_scanning {
            self.passes[edge.cycle].raise(Flag::ScanBeganEarlier);
        }
        let delta: StatsDelta = self.read(slot, edge);
        let unclaimed: Option<Figures> = match recipient {
            Some(recipient) => {
                self.give(recipient, slot, &delta);
                None
            }
            None => self.counts_of(delta),
        };
        // The rest were made outside any pass, or in one that failed.
        slot.stats.spans.drain(
            |cycle: Option<usize>| cycle.is_none_or(|at: usize| cycles[at].pass().is_none()),
            |_, _, _| {},
        );
        if !(self.recipient == Recipient::DiscardUntilScanEnds && is_scanning) {
            self.recipient = Recipient::Newest;
        }
        unclaimed
    }

    fn end_pass(&mut self, slot: &SlotState, edge: Edge<'_>) {
        if self.recipient == Recipient::DiscardUntilScanEnds {
            // What it has done for this pass can't be told from what it did for the failed one.
            self.passes[edge.cycle].raise(Flag::StillScanning);
        } else if slot.is_used() && self.owning_cycle(edge) == Some(edge.cycle) {
            self.recipient = Recipient::Newest;
            if slot.is_scanning() {
                self.passes[edge.cycle].raise(Flag::StillScanning);
                self.recipient = Recipient::DiscardUntilScanEnds;
            }
            let delta: StatsDelta = self.read(slot, edge);
            self.give(edge.cycle, slot, &delta);
        }
    }

    fn give(&mut self, cycle: usize, slot: &SlotState, delta: &StatsDelta) {
        self.passes[cycle].merge(delta);
        slot.stats.spans.assign(cycle);
    }

    fn disown(&mut self, slot: &SlotState) {
        self.recipient =
            if slot.is_scanning() { Recipient::DiscardUntilScanEnds } else { Recipient::Discard };
    }

    /// Takes what the slot has counted while no pass was open.
    fn take_unclaimed(&mut self, slot: &SlotState) -> Option<Figures> {
        let delta: StatsDelta = slot.is_used().then(|| slot.stats.read_since(&mut self.figures))?;
        self.counts_of(delta)
    }

    /// Outside a pass there is nothing to check a time against, so only counts are kept.
    fn counts_of(&self, StatsDelta { mut figures, .. }: StatsDelta) -> Option<Figures> {
        figures.forget(
            FigureSet::TIMES | FigureSet::ATTENDANCE | FigureSet::of(&[Figure::CLOCK_ERRORS]),
        );
        (self.recipient == Recipient::Newest).then_some(figures)
    }

    fn owning_cycle(&self, edge: Edge<'_>) -> Option<usize> {
        match self.recipient {
            Recipient::Newest => edge.newest,
            Recipient::Cycle(cycle) => Some(cycle),
            Recipient::Discard | Recipient::DiscardUntilScanEnds => None,
        }
    }

    /// What the slot has done from when it was last read until `edge`.
    fn read(&mut self, slot: &SlotState, edge: Edge<'_>) -> StatsDelta {
        let Edge { clocks, now, .. } = edge;
        let from: Stamp = slot.mark_read(now);
        let mut delta: StatsDelta = slot.stats.read_since(&mut self.figures);
        self.threads.take(&mut delta);
        if let Some((wait, length)) = slot.open_wait(from, now) {
            add_open_wait(&mut delta.figures, wait, length, clocks.rate);
        }
        delta
    }
}

/// The waiting thread can't say how much of its wait was blocked. It is taken to have spun for the
/// CPU time that its scans and finished waits don't explain.
fn add_open_wait(figures: &mut Figures, wait: Activity, length: Ticks, rate: TickRate) {
    let time = |figure: Figure| rate.to_duration(figures.ticks(figure).unwrap_or_default());
    let nanos = |figure: Figure| Duration::from_nanos(figures.get(figure).unwrap_or(0));
    let timed: Duration = Activity::ALL
        .map(|activity: Activity| time(activity.figures()[1]))
        .into_iter()
        .fold(Duration::ZERO, Duration::saturating_add);
    let explained: Duration =
        timed.saturating_sub(nanos(Figure::WORK_BLOCKED_NANOS) + nanos(Figure::SYNC_BLOCKED_NANOS));
    let blocked: Duration =
        rate.to_duration(length).saturating_sub(nanos(Figure::CPU_NANOS).saturating_sub(explained));

    figures.add(wait.figures()[1], length.raw());
    figures.add(blocked_figure(wait), blocked.as_nanos() as u64);
}
