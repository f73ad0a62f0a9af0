//! The figures that one thread writes while it works.

use std::array;
use std::sync::atomic::Ordering::Relaxed;

use super::blocked_time::BlockedTime;
use super::clocks::Clocks;
use super::span_ring::SpanRing;
use crate::clock::forward;
use crate::record::{Activity, FIGURES, Figure, Figures};
use crate::sync::{AtomicUsize, Word};
use crate::tick::{Stamp, Ticks};

/// Something that makes a thread's figures less than whole.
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
}

/// What was read from a thread's statistics for one run of a phase, not yet checked.
#[derive(Clone, Debug)]
pub(crate) struct StatsDelta {
    pub(crate) figures: Figures,
    /// The longest interval of each activity, in ticks.
    pub(crate) longest: [u64; Activity::ALL.len()],
    flags: usize,
}

impl StatsDelta {
    pub(crate) const NONE: Self = Self { figures: Figures::NONE, longest: [0; 3], flags: 0 };

    pub(crate) fn has(&self, flag: Flag) -> bool {
        self.flags & flag as usize != 0
    }

    pub(crate) fn raise(&mut self, flag: Flag) {
        self.flags |= flag as usize;
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        let Self { figures, longest, flags } = other;
        self.figures.merge(figures);
        self.longest = array::from_fn(|activity| self.longest[activity].max(longest[activity]));
        self.flags |= flags;
    }
}

#[derive(Debug)]
pub(crate) struct ThreadStats {
    figures: [Word; FIGURES],
    /// Kept so that an interval that proves to outlast its phase can be taken out again.
    longest: [Word; Activity::ALL.len()],
    /// A burst shorter than this ran forward, is not the longest and needs no span: one comparison
    /// stands for all three checks.
    plain_burst_below: Word,
    flags: AtomicUsize,
    pub(crate) blocked_time: BlockedTime,
    pub(crate) spans: SpanRing,
}

impl ThreadStats {
    pub(crate) fn new(spans: usize) -> Self {
        Self {
            figures: array::from_fn(|_| Word::default()),
            longest: Default::default(),
            plain_burst_below: Word::default(),
            flags: AtomicUsize::new(0),
            blocked_time: BlockedTime::default(),
            spans: SpanRing::new(spans),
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

    pub(crate) fn raise(&self, flag: Flag) {
        self.flags.fetch_or(flag as usize, Relaxed);
    }

    /// Adds a whole scan burst.
    #[inline]
    pub(crate) fn add_burst(&self, start: Stamp, end: Stamp) {
        let length = end.since(start).raw();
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
        let [count, ticks] = activity.figures();
        self.add(count, completes.into());
        self.add(ticks, length.raw());
        let longest = &self.longest[activity as usize];
        if length.raw() > longest.get() {
            longest.set(length.raw());
        }
        if self.spans.is_enabled() {
            self.spans.push(activity, start, length);
        }
        length
    }

    /// To be called as a wait begins, at `now`.
    pub(crate) fn begin_wait(&self, clocks: &Clocks, now: Stamp) {
        if self.wants_cpu_time(clocks, now) {
            self.sample_waits(clocks, now, clocks.cpu.thread_time());
        }
    }

    /// Ends a stretch of waiting, and returns when. `start` is told that time, and gives its own.
    pub(crate) fn end_wait(
        &self,
        clocks: &Clocks,
        activity: Activity,
        start: impl FnOnce(Stamp) -> Stamp,
        completes: bool,
    ) -> Stamp {
        let mut end = clocks.ticker.now();
        let cpu_nanos = self.wants_cpu_time(clocks, end).then(|| {
            let nanos = clocks.cpu.thread_time();
            // The kernel may switch threads on the way out of that call, which belongs to the wait.
            end = clocks.ticker.now();
            nanos
        });
        self.blocked_time
            .add_wait(activity, self.add_interval(activity, start(end), end, completes));
        if let Some(cpu_nanos) = cpu_nanos {
            self.sample_waits(clocks, end, cpu_nanos);
        }
        end
    }

    fn wants_cpu_time(&self, clocks: &Clocks, now: Stamp) -> bool {
        self.blocked_time.is_due(now, clocks.rate) && clocks.cpu.resolves_waits()
    }

    pub(crate) fn sample_waits(&self, clocks: &Clocks, now: Stamp, cpu_nanos: Option<u64>) {
        if cpu_nanos.is_none() {
            self.raise(Flag::CpuUnread);
        }
        for (figure, nanos) in self.blocked_time.sample(now, cpu_nanos, clocks.rate) {
            self.add(figure, nanos);
        }
    }

    /// For the writer, while no other thread reads.
    pub(crate) fn clear(&self) {
        self.figures.iter().chain(&self.longest).for_each(|word| word.set(0));
        self.plain_burst_below.set(0);
        self.flags.store(0, Relaxed);
        self.spans.discard();
    }

    /// What was added since the figures stood at `baseline`, which is moved up to now.
    ///
    /// The writer may go on meanwhile: each count falls in this reading or the next.
    pub(crate) fn read_since(&self, baseline: &mut [u64; FIGURES]) -> StatsDelta {
        let added = array::from_fn(|index| {
            let now = self.figures[index].get();
            now.wrapping_sub(std::mem::replace(&mut baseline[index], now))
        });
        StatsDelta {
            figures: Figures::from_nonzero(added),
            longest: self.longest.each_ref().map(Word::take),
            flags: self.flags.swap(0, Relaxed),
        }
    }
}

/// Notes a panic that unwinds through a timed closure, even if the collector catches it.
pub(crate) struct PanicGuard<'a>(&'a ThreadStats);

impl PanicGuard<'_> {
    #[inline(always)]
    pub(crate) fn around<R>(stats: &ThreadStats, run: impl FnOnce() -> R) -> R {
        let guard = PanicGuard(stats);
        let result = run();
        std::mem::forget(guard);
        result
    }
}

impl Drop for PanicGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.raise(Flag::Panicked);
    }
}
