//! The figures that one thread writes while it works.

use std::array;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::blocked_time::BlockedTime;
use super::clocks::Clocks;
use super::span_ring::SpanRing;
use crate::clock::forward;
use crate::cpu::{End, ThreadSample};
use crate::declare::Issuer;
use crate::mark::MarkStats;
use crate::record::{Activity, Counter, FIGURES, Figure, Figures};
use crate::sync::{AtomicU64, AtomicUsize, Word};
use crate::tick::{Stamp, Ticks};

/// Something that the owner needs to know in order to read a thread's figures.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Flag {
    Panicked = 1,
    /// A read of the thread's CPU clock failed.
    CpuUnread = 2,
    /// The thread's CPU time could not be billed to a group.
    CpuUnbilled = 4,
    /// A slot was in a scan when its phase ended.
    StillScanning = 8,
    /// A slot was in a scan when its phase began, which gets all the counts but part of the time.
    ScanBeganEarlier = 16,
    /// The scheduler gave the time queued, so that none is a real 0.
    QueueRead = 32,
    /// The same for switches and faults.
    UsageRead = 64,
    /// A slot's thread was not read at the end of the pass.
    SlotUnread = 128,
    /// It was read at the end, and so counts from before the pass began.
    SlotReadEarly = 256,
}

/// What was read from a thread's statistics for one pass of a phase, not yet checked.
#[derive(Clone, Debug)]
pub(crate) struct StatsDelta {
    pub(crate) figures: Figures,
    /// The longest interval of each activity, in ticks.
    pub(crate) longest: [u64; Activity::ALL.len()],
    pub(crate) spans_lost: u64,
    flags: usize,
}

impl StatsDelta {
    pub(crate) const NONE: Self =
        Self { figures: Figures::NONE, longest: [0; 3], spans_lost: 0, flags: 0 };

    pub(crate) fn has(&self, flag: Flag) -> bool {
        self.flags & flag as usize != 0
    }

    pub(crate) fn raise(&mut self, flag: Flag) {
        self.flags |= flag as usize;
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        let Self { figures, longest, spans_lost, flags } = other;
        self.spans_lost += spans_lost;
        self.figures.merge(figures);
        self.longest =
            array::from_fn(|activity: usize| self.longest[activity].max(longest[activity]));
        self.flags |= flags;
    }
}

/// What all of a recorder's [`ThreadStats`] are made with.
#[derive(Clone, Debug)]
pub(crate) struct StatsSpec {
    pub(crate) issuer: Issuer,
    pub(crate) spans: usize,
    /// The recorder's count of calls that it could do nothing with.
    pub(crate) refusals: Arc<AtomicU64>,
}

#[derive(Debug)]
pub(crate) struct ThreadStats {
    figures: [Word; FIGURES],
    /// Kept so that an interval that proves to outlast its phase can be taken out again.
    longest: [Word; Activity::ALL.len()],
    /// A burst shorter than this ran forward, is not the longest and needs no span: one comparison
    /// stands for all three checks.
    plain_burst_below: Word,
    /// In a register it would have to be saved by every caller, even on a recorder that is off.
    burst_start: Word,
    flags: AtomicUsize,
    pub(crate) blocked_time: BlockedTime,
    pub(crate) spans: SpanRing,
    pub(crate) issuer: Issuer,
    refusals: Arc<AtomicU64>,
    /// A slot's doesn't, since the owner asks about its thread.
    may_ask_scheduler: bool,
}

impl ThreadStats {
    pub(crate) fn new(spec: &StatsSpec, may_ask_scheduler: bool) -> Self {
        Self {
            figures: array::from_fn(|_| Word::default()),
            longest: Default::default(),
            plain_burst_below: Word::default(),
            burst_start: Word::default(),
            flags: AtomicUsize::new(0),
            blocked_time: BlockedTime::default(),
            spans: SpanRing::new(spec.spans),
            issuer: spec.issuer,
            refusals: Arc::clone(&spec.refusals),
            may_ask_scheduler,
        }
    }

    #[inline]
    pub(crate) fn add(&self, figure: Figure, amount: u64) {
        self.figures[figure.index()].add(amount);
    }

    #[inline]
    pub(crate) fn get(&self, figure: Figure) -> u64 {
        self.figures[figure.index()].get()
    }

    /// `owner` is this one's, which a loop may keep in a register.
    #[inline]
    pub(crate) fn add_to_counter(&self, issuer: Issuer, counter: Counter, amount: u64) {
        if counter.issuer == issuer { self.add(counter.figure(), amount) } else { self.refuse() }
    }

    /// Adds the counts of a burst.
    #[inline(always)]
    pub(crate) fn add_counts(&self, counts: &MarkStats) {
        // The test lets the compiler drop the counts that a loop never touches.
        let add = |figure: Figure, amount: u64| {
            if amount != 0 {
                self.add(figure, amount);
            }
        };
        add(Figure::OBJECTS_MARKED, counts.objects_marked());
        add(Figure::OBJECTS_SCANNED, counts.objects_scanned());
        add(Figure::BYTES_SCANNED, counts.bytes_scanned());
        add(Figure::OBJECTS_CARD_CLEAN, counts.objects_card_clean());
        add(Figure::BYTES_CARD_CLEAN, counts.bytes_card_clean());
        add(Figure::RATED_BYTES, counts.bytes_scanned().wrapping_add(counts.bytes_card_clean()));
        add(Figure::SPLIT_ARRAYS, counts.split_arrays_processed().unwrap_or(0));
    }

    /// Inline, since even a cold call would cost the loop around it its registers.
    #[inline]
    pub(crate) fn refuse(&self) {
        self.refusals.fetch_add(1, Relaxed);
    }

    /// Inline, so that a landing pad that calls it saves no register.
    #[inline]
    pub(crate) fn raise(&self, flag: Flag) {
        if self.flags.load(Relaxed) & flag as usize == 0 {
            self.flags.fetch_or(flag as usize, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn begin_burst(&self, start: Stamp) {
        self.burst_start.set(start.raw());
    }

    /// Adds a whole scan burst.
    #[inline]
    pub(crate) fn end_burst(&self, end: Stamp) {
        let start: Stamp = Stamp::from_raw(self.burst_start.get());
        let length: u64 = end.since(start).raw();
        if length < self.plain_burst_below.get() {
            self.add(Figure::SCAN_BURSTS, 1);
            self.add(Figure::SCAN_TICKS, length);
        } else {
            self.add_notable_burst(start, length);
        }
    }

    #[cold]
    fn add_notable_burst(&self, start: Stamp, length: u64) {
        self.add_interval(
            Activity::Scan,
            start,
            Stamp::from_raw(start.raw().wrapping_add(length)),
            true,
        );
        if !self.spans.is_enabled() {
            self.plain_burst_below.set(self.longest[Activity::Scan as usize].get());
        }
    }

    /// Adds a stretch of `activity`, which is counted only if this `completes` it.
    pub(crate) fn add_interval(
        &self,
        activity: Activity,
        start: Stamp,
        end: Stamp,
        completes: bool,
    ) -> Ticks {
        let Some(length) = forward(start, end) else {
            self.add(Figure::CLOCK_ERRORS, 1);
            return Ticks::ZERO;
        };
        let [count, ticks]: [Figure; 2] = activity.figures();
        self.add(count, completes.into());
        self.add(ticks, length.raw());
        let longest: &Word = &self.longest[activity as usize];
        if length.raw() > longest.get() {
            longest.set(length.raw());
        }
        if self.spans.is_enabled() {
            self.spans.push(activity, start, length);
        }
        length
    }

    pub(crate) fn begin_wait(&self, clocks: &Clocks) -> Stamp {
        self.switch(clocks, None, |now: Stamp| now, false, Some(Activity::OutOfWork))
    }

    pub(crate) fn end_wait(&self, clocks: &Clocks, wait: Activity, start: Stamp) {
        self.switch(clocks, Some(wait), |_| start, true, None);
    }

    /// Ends a stretch of `current`, goes on to `next`, and returns when.
    ///
    /// `start` is told that time, and gives the stretch's own.
    #[inline(always)]
    pub(crate) fn switch(
        &self,
        clocks: &Clocks,
        current: Option<Activity>,
        start: impl FnOnce(Stamp) -> Stamp,
        completes: bool,
        next: Option<Activity>,
    ) -> Stamp {
        let is_wait = |activity: Activity| activity != Activity::Scan;
        let mut now: Stamp = clocks.ticker.now();
        let is_due = |now: Stamp| {
            self.blocked_time.is_due(now, clocks.window) && clocks.cpu.resolves_waits()
        };
        match current {
            None => {}
            Some(Activity::Scan) => {
                self.add_interval(Activity::Scan, start(now), now, completes);
            }
            Some(wait) => {
                let sample: Option<ThreadSample> =
                    is_due(now).then(|| self.sample(clocks, End::Closing));
                if sample.is_some() {
                    // The kernel may switch threads on the way out, which belongs to the wait.
                    now = clocks.ticker.now();
                }
                self.blocked_time
                    .add_wait(wait, self.add_interval(wait, start(now), now, completes));
                if let Some(sample) = sample {
                    self.sample_waits(clocks, now, sample);
                }
            }
        }
        if next.is_some_and(is_wait) && is_due(now) {
            self.sample_waits(clocks, now, self.sample(clocks, End::Opening));
        }
        now
    }

    #[cold]
    fn sample(&self, clocks: &Clocks, end: End) -> ThreadSample {
        clocks.cpu.sample_thread(end, self.may_ask_scheduler && clocks.rules.asks_scheduler)
    }

    pub(crate) fn sample_waits(&self, clocks: &Clocks, now: Stamp, sample: ThreadSample) {
        if sample.cpu.is_none() {
            self.raise(Flag::CpuUnread);
        }
        for (figure, amount) in self.blocked_time.sample(now, sample, clocks.rate) {
            self.add(figure, amount);
        }
    }

    /// For the writer, while no other thread reads.
    pub(crate) fn clear(&self) {
        // Most are 0 already, and a write would take their cache line from the owner.
        self.figures
            .iter()
            .filter(|word: &&Word| word.get() != 0)
            .for_each(|word: &Word| word.set(0));
        self.longest.iter().for_each(|word: &Word| word.set(0));
        self.plain_burst_below.set(0);
        self.flags.store(0, Relaxed);
        if self.spans.is_enabled() {
            self.spans.drain(|_| true, |_, _, _| {});
            self.spans.take_lost();
        }
    }

    /// All that was added since it was cleared, for the owner, while no other thread writes.
    #[inline]
    pub(crate) fn read(&self, counters: usize) -> StatsDelta {
        let mut figures: Figures = Figures::NONE;
        // Most are 0, in most collectors. The first loop has a fixed length, so that it unrolls.
        let mut read = |figure: Figure| {
            if let value @ 1.. = self.get(figure) {
                figures.set(figure, value);
            }
        };
        Figure::built_in().for_each(&mut read);
        (0..counters).map(Figure::counter).for_each(read);
        StatsDelta {
            figures,
            longest: self.longest.each_ref().map(Word::get),
            spans_lost: if self.spans.is_enabled() { self.spans.take_lost() } else { 0 },
            flags: self.flags.load(Relaxed),
        }
    }

    /// What was added since the figures stood at `baseline`, which is moved up to now.
    ///
    /// The writer may go on meanwhile: each count falls in this reading or the next.
    pub(crate) fn read_since(&self, baseline: &mut [u64; FIGURES]) -> StatsDelta {
        let added: [u64; FIGURES] = array::from_fn(|index: usize| {
            let now: u64 = self.figures[index].get();
            now.wrapping_sub(std::mem::replace(&mut baseline[index], now))
        });
        StatsDelta {
            figures: Figures::from_nonzero(added),
            longest: self.longest.each_ref().map(Word::take),
            spans_lost: self.spans.take_lost(),
            flags: self.flags.swap(0, Relaxed),
        }
    }
}

/// Notes a panic that unwinds through a timed closure, even if the collector catches it.
pub(crate) struct PanicGuard<'a>(Option<&'a ThreadStats>);

impl PanicGuard<'_> {
    #[inline(always)]
    pub(crate) fn around<R>(stats: Option<&ThreadStats>, work: impl FnOnce() -> R) -> R {
        let guard: PanicGuard<'_> = PanicGuard(stats);
        let result: R = work();
        std::mem::forget(guard);
        result
    }
}

impl Drop for PanicGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.inspect(|stats: &&ThreadStats| stats.raise(Flag::Panicked));
    }
}
