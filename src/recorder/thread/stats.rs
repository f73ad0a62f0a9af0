//! The figures that one thread writes while it works.

use std::array;
use std::sync::atomic::Ordering::Relaxed;

use crate::clock::{Ticker, forward};
use crate::cpu::CpuCounters;
use crate::record::{Activity, FIGURES, Figure, Figures};
use crate::recorder::thread::blocked_time::WaitMeter;
use crate::recorder::thread::span_ring::SpanRing;
use crate::sync::{AtomicUsize, Word};
use crate::tick::{Stamp, TickRate, Ticks};

/// A recorder's clocks.
#[derive(Debug)]
pub(in crate::recorder) struct Instruments {
    pub(in crate::recorder) ticker: Ticker,
    pub(in crate::recorder) rate: TickRate,
    pub(in crate::recorder) cpu: CpuCounters,
}

/// Something that makes a ledger's figures less than whole.
#[derive(Clone, Copy, Debug)]
pub(in crate::recorder) enum Incident {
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

/// What was read from a ledger for one run of a phase, not yet checked.
#[derive(Clone, Debug)]
pub(in crate::recorder) struct Reading {
    pub(in crate::recorder) figures: Figures,
    /// The longest interval of each activity, in ticks.
    pub(in crate::recorder) longest: [u64; Activity::ALL.len()],
    incidents: usize,
}

impl Reading {
    pub(in crate::recorder) const NONE: Self =
        Self { figures: Figures::NONE, longest: [0; 3], incidents: 0 };

    pub(in crate::recorder) fn had(&self, incident: Incident) -> bool {
        self.incidents & incident as usize != 0
    }

    pub(in crate::recorder) fn note(&mut self, incident: Incident) {
        self.incidents |= incident as usize;
    }

    pub(in crate::recorder) fn merge(&mut self, other: &Self) {
        let Self { figures, longest, incidents } = other;
        self.figures.merge(figures);
        self.longest = array::from_fn(|activity| self.longest[activity].max(longest[activity]));
        self.incidents |= incidents;
    }
}

#[derive(Debug)]
pub(in crate::recorder) struct Ledger {
    figures: [Word; FIGURES],
    /// Kept so that an interval that proves to outlast its phase can be taken out again.
    longest: [Word; Activity::ALL.len()],
    /// A burst shorter than this ran forward, is not the longest and needs no span: one comparison
    /// stands for all three checks.
    plain_burst_below: Word,
    incidents: AtomicUsize,
    pub(in crate::recorder) meter: WaitMeter,
    pub(in crate::recorder) spans: SpanRing,
}

impl Ledger {
    pub(in crate::recorder) fn new(spans: usize) -> Self {
        Self {
            figures: array::from_fn(|_| Word::default()),
            longest: Default::default(),
            plain_burst_below: Word::default(),
            incidents: AtomicUsize::new(0),
            meter: WaitMeter::default(),
            spans: SpanRing::new(spans),
        }
    }

    #[inline]
    pub(in crate::recorder) fn add(&self, figure: Figure, amount: u64) {
        self.figures[figure.index()].add(amount);
    }

    #[inline]
    pub(in crate::recorder) fn get(&self, figure: Figure) -> u64 {
        self.figures[figure.index()].get()
    }

    pub(in crate::recorder) fn note(&self, incident: Incident) {
        self.incidents.fetch_or(incident as usize, Relaxed);
    }

    /// Credits a whole scan burst.
    #[inline]
    pub(in crate::recorder) fn credit_burst(&self, start: Stamp, end: Stamp) {
        let length = end.since(start).raw();
        if length < self.plain_burst_below.get() {
            self.add(Figure::SCAN_BURSTS, 1);
            self.add(Figure::SCAN_TICKS, length);
        } else {
            self.credit_notable_burst(start, length);
        }
    }

    #[cold]
    fn credit_notable_burst(&self, start: Stamp, length: u64) {
        self.credit(Activity::Scan, start, Stamp::from_raw(start.raw().wrapping_add(length)), true);
        if !self.spans.is_enabled() {
            self.plain_burst_below.set(self.longest[Activity::Scan as usize].get());
        }
    }

    /// Credits a stretch of `activity`, which is counted only if this `completes` it.
    pub(in crate::recorder) fn credit(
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
    pub(in crate::recorder) fn begin_wait(&self, instruments: &Instruments, now: Stamp) {
        if self.wants_cpu_time(instruments, now) {
            self.settle_waits(instruments, now, instruments.cpu.thread_time());
        }
    }

    /// Ends a stretch of waiting, and returns when. `start` is told that time, and gives its own.
    pub(in crate::recorder) fn end_wait(
        &self,
        instruments: &Instruments,
        activity: Activity,
        start: impl FnOnce(Stamp) -> Stamp,
        completes: bool,
    ) -> Stamp {
        let mut end = instruments.ticker.now();
        let cpu_nanos = self.wants_cpu_time(instruments, end).then(|| {
            let nanos = instruments.cpu.thread_time();
            // The kernel may switch threads on the way out of that call, which belongs to the wait.
            end = instruments.ticker.now();
            nanos
        });
        self.meter.add_wait(activity, self.credit(activity, start(end), end, completes));
        if let Some(cpu_nanos) = cpu_nanos {
            self.settle_waits(instruments, end, cpu_nanos);
        }
        end
    }

    fn wants_cpu_time(&self, instruments: &Instruments, now: Stamp) -> bool {
        self.meter.is_due(now, instruments.rate) && instruments.cpu.resolves_waits()
    }

    pub(in crate::recorder) fn settle_waits(
        &self,
        instruments: &Instruments,
        now: Stamp,
        cpu_nanos: Option<u64>,
    ) {
        if cpu_nanos.is_none() {
            self.note(Incident::CpuUnread);
        }
        for (figure, nanos) in self.meter.settle(now, cpu_nanos, instruments.rate) {
            self.add(figure, nanos);
        }
    }

    /// For the writer, while no other thread reads.
    pub(in crate::recorder) fn clear(&self) {
        self.figures.iter().chain(&self.longest).for_each(|word| word.set(0));
        self.plain_burst_below.set(0);
        self.incidents.store(0, Relaxed);
        self.spans.discard();
    }

    /// What was added since the figures stood at `baseline`, which is moved up to now.
    ///
    /// The writer may go on meanwhile: each count falls in this reading or the next.
    pub(in crate::recorder) fn read_since(&self, baseline: &mut [u64; FIGURES]) -> Reading {
        let added = array::from_fn(|index| {
            let now = self.figures[index].get();
            now.wrapping_sub(std::mem::replace(&mut baseline[index], now))
        });
        Reading {
            figures: Figures::from_nonzero(added),
            longest: self.longest.each_ref().map(Word::take),
            incidents: self.incidents.swap(0, Relaxed),
        }
    }
}

/// Notes a panic that unwinds through a timed closure, even if the collector catches it.
pub(in crate::recorder) struct Tripwire<'a>(&'a Ledger);

impl Tripwire<'_> {
    #[inline(always)]
    pub(in crate::recorder) fn around<R>(ledger: &Ledger, run: impl FnOnce() -> R) -> R {
        let tripwire = Tripwire(ledger);
        let result = run();
        std::mem::forget(tripwire);
        result
    }
}

impl Drop for Tripwire<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.note(Incident::Panicked);
    }
}
