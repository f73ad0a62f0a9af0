//! Counts and times of a worker, a phase, a cycle or many cycles.

use std::fmt;
use std::time::Duration;

use super::{BUILT_IN, Figure, FigureSpec, Figures, Layout, Unit};
use crate::mark::MarkStats;
use crate::tick::{Stamp, Ticks};

/// What marking did: of one worker, or summed over a phase, a cycle or many cycles.
///
/// A figure that was not measured is `None`. A recorder takes a count as measured once any worker
/// has added to it, so a collector with no card table never reports 0 cards. Times are thread time:
/// summed over workers, they may exceed the wall time.
#[derive(Clone)]
pub struct Work<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) figures: Figures,
}

/// One of the built-in figures of a [`Work`], as every output shows it.
#[derive(Clone, Copy)]
pub(crate) enum Quantity {
    Count(Option<u64>),
    Bytes(Option<u64>),
    Time(Option<Duration>),
}

impl<'a> Work<'a> {
    /// Objects whose mark bit was set.
    pub fn objects_marked(&self) -> Option<u64> {
        self.figures.get(Figure::OBJECTS_MARKED)
    }

    /// Objects scanned, card cleaning aside.
    pub fn objects_scanned(&self) -> Option<u64> {
        self.figures.get(Figure::OBJECTS_SCANNED)
    }

    /// Bytes scanned, card cleaning aside.
    pub fn bytes_scanned(&self) -> Option<u64> {
        self.figures.get(Figure::BYTES_SCANNED)
    }

    /// Objects scanned again from dirty cards.
    pub fn objects_card_clean(&self) -> Option<u64> {
        self.figures.get(Figure::OBJECTS_CARD_CLEAN)
    }

    /// Bytes scanned again from dirty cards.
    pub fn bytes_card_clean(&self) -> Option<u64> {
        self.figures.get(Figure::BYTES_CARD_CLEAN)
    }

    /// Splits of arrays.
    pub fn split_arrays_processed(&self) -> Option<u64> {
        self.figures.get(Figure::SPLIT_ARRAYS)
    }

    /// Time in scan bursts.
    pub fn scan_time(&self) -> Option<Duration> {
        self.duration(Figure::SCAN_TICKS)
    }

    /// Waits for work.
    pub fn work_stall_count(&self) -> Option<u64> {
        self.figures.get(Figure::WORK_STALLS)
    }

    /// Time spent waiting for work.
    pub fn work_stall_time(&self) -> Option<Duration> {
        self.duration(Figure::WORK_STALL_TICKS)
    }

    /// Waits at sync points.
    pub fn sync_stall_count(&self) -> Option<u64> {
        self.figures.get(Figure::SYNC_STALLS)
    }

    /// Time spent waiting at sync points.
    pub fn sync_stall_time(&self) -> Option<Duration> {
        self.duration(Figure::SYNC_STALL_TICKS)
    }

    /// User plus system time that the workers used while in their phases.
    pub fn cpu_time(&self) -> Option<Duration> {
        self.figures.get(Figure::CPU_NANOS).map(Duration::from_nanos)
    }

    /// The part of [`cpu_time`](Self::cpu_time) that was not read from a CPU clock. A worker that
    /// is not read, under the [budget](crate::RecorderBuilder::budget), is taken to have run for as
    /// much of its stay as it did when it was.
    pub fn estimated_cpu_time(&self) -> Option<Duration> {
        self.figures.get(Figure::ESTIMATED_CPU_NANOS).map(Duration::from_nanos)
    }

    /// Time that the workers were ready to run, and had no CPU.
    ///
    /// This, the switches and the faults are evidence from the scheduler, which only Linux gives.
    ///
    /// From 6.12, Linux can count a sleeper's sleep here, if it moves the thread to another CPU. A
    /// price's range allows for that.
    pub fn queued_time(&self) -> Option<Duration> {
        self.figures.get(Figure::QUEUED_NANOS).map(Duration::from_nanos)
    }

    /// Time that the workers were ready to run, and had no CPU, before they joined a phase that had
    /// begun. It is not part of [`queued_time`](Self::queued_time).
    pub fn late_queued_time(&self) -> Option<Duration> {
        self.figures.get(Figure::LATE_QUEUED_NANOS).map(Duration::from_nanos)
    }

    /// Times that the workers gave up their CPUs, to sleep or to wait for a lock or a disk.
    pub fn voluntary_switches(&self) -> Option<u64> {
        self.figures.get(Figure::VOLUNTARY_SWITCHES)
    }

    /// Times that the workers were taken off their CPUs while they could still run.
    pub fn involuntary_switches(&self) -> Option<u64> {
        self.figures.get(Figure::INVOLUNTARY_SWITCHES)
    }

    /// Page faults that needed no disk, such as first touches of memory.
    pub fn minor_faults(&self) -> Option<u64> {
        self.figures.get(Figure::MINOR_FAULTS)
    }

    /// Page faults that waited for a disk.
    pub fn major_faults(&self) -> Option<u64> {
        self.figures.get(Figure::MAJOR_FAULTS)
    }

    /// Bytes scanned and card-cleaned in bursts, for each second of their time.
    pub fn scan_rate(&self) -> Option<f64> {
        let ticks: u64 = self.figures.get(Figure::RATED_TICKS).filter(|&ticks: &u64| ticks > 0)?;
        Some(
            self.figures.get(Figure::RATED_BYTES)? as f64 * self.layout.rate.hz() as f64
                / ticks as f64,
        )
    }

    /// The declared counter of that name.
    pub fn counter(&self, name: &str) -> Option<u64> {
        self.counters()
            .find(|&(declared, _): &(&str, _)| declared == name)
            .map(|(_, value): (_, u64)| value)
    }

    /// The declared counters by name, in the order declared.
    pub fn counters(&self) -> impl Iterator<Item = (&'a str, u64)> + use<'a> {
        let (names, figures) = (self.layout.counters.iter().enumerate(), self.figures.clone());
        names.filter_map(move |(position, name): (usize, &String)| {
            Some((&**name, figures.get(Figure::counter(position))?))
        })
    }

    /// The same sums as OMR's record, in raw ticks. It has no way to say "not measured" but 0.
    pub fn to_mark_stats(&self) -> MarkStats {
        mark_stats(|figure: Figure| self.figures.get(figure).unwrap_or(0))
    }

    /// The figures that outputs show, each with its name in lines.
    pub(crate) fn quantities(&self) -> impl Iterator<Item = (&'static str, Quantity)> + use<'a> {
        let work: Work<'_> = self.clone();
        BUILT_IN
            .iter()
            .filter_map(move |spec: &FigureSpec| Some((spec.shown?[0], work.quantity(spec))))
    }

    pub(crate) fn quantity(&self, spec: &FigureSpec) -> Quantity {
        let value: Option<u64> = self.figures.get(spec.figure);
        match spec.unit {
            Unit::Count => Quantity::Count(value),
            Unit::Bytes => Quantity::Bytes(value),
            Unit::Ticks => Quantity::Time(self.duration(spec.figure)),
            Unit::Nanos => Quantity::Time(value.map(Duration::from_nanos)),
        }
    }

    fn duration(&self, figure: Figure) -> Option<Duration> {
        self.figures.ticks(figure).map(|ticks: Ticks| self.layout.rate.to_duration(ticks))
    }
}

pub(crate) fn mark_stats(value: impl Fn(Figure) -> u64) -> MarkStats {
    let mut stats: MarkStats = MarkStats::new();
    stats.add_marked(value(Figure::OBJECTS_MARKED));
    stats.add_scanned(value(Figure::OBJECTS_SCANNED), value(Figure::BYTES_SCANNED));
    stats.add_card_clean(value(Figure::OBJECTS_CARD_CLEAN), value(Figure::BYTES_CARD_CLEAN));
    stats.add_split_arrays(value(Figure::SPLIT_ARRAYS));
    stats.add_scan_time(Stamp::from_raw(0), Stamp::from_raw(value(Figure::SCAN_TICKS)));
    stats.add_sync_stalls(
        value(Figure::SYNC_STALLS),
        Ticks::from_raw(value(Figure::SYNC_STALL_TICKS)),
    );
    stats
}

impl fmt::Debug for Work<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Work")
            .field("objects_marked", &self.objects_marked())
            .field("objects_scanned", &self.objects_scanned())
            .field("bytes_scanned", &self.bytes_scanned())
            .field("scan_time", &self.scan_time())
            .field("cpu_time", &self.cpu_time())
            .finish_non_exhaustive()
    }
}
