//! What a record has to draw.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use crate::record::{Activity, CycleRecord};

/// What a span stands for. A phase is known by its path.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Cycle,
    Pause(&'a str),
    Concurrent(&'a str),
    Worker(Activity),
}

impl<'a> Subject<'a> {
    pub(super) fn name(self, record: &'a CycleRecord) -> Cow<'a, str> {
        match (self, record.spans_lost()) {
            (Self::Cycle, 0) => record.kind().into(),
            // Said where it can't be missed, since a gap in a track looks like an idle worker.
            (Self::Cycle, lost) => format!("{} (spans lost: {lost})", record.kind()).into(),
            (Self::Pause(path) | Self::Concurrent(path), _) => path.into(),
            (Self::Worker(activity), _) => activity.name().into(),
        }
    }

    /// Whether both are phases, and `other` was declared within this one.
    pub(super) fn is_parent_of(self, other: Subject<'_>) -> bool {
        use Subject::{Concurrent, Pause};
        match (self, other) {
            (Pause(parent) | Concurrent(parent), Pause(path) | Concurrent(path)) => {
                path.rsplit_once('/').is_some_and(|(above, _)| above == parent)
            }
            _ => false,
        }
    }

    pub(super) fn category(self) -> &'static str {
        match self {
            Self::Cycle => "cycle",
            Self::Pause(_) => "pause",
            Self::Concurrent(_) => "concurrent",
            Self::Worker(_) => "worker",
        }
    }
}

/// A span to be drawn.
pub(super) struct Bar<'a> {
    pub(super) subject: Subject<'a>,
    /// From the start of the cycle.
    pub(super) start: Duration,
    /// `None` if the clock ran backward, which leaves an instant.
    pub(super) length: Option<Duration>,
    /// How many bars of its strand it lies within.
    pub(super) depth: usize,
}

impl<'a> Bar<'a> {
    fn new(subject: Subject<'a>, start: Duration, length: Option<Duration>) -> Self {
        Self { subject, start, length, depth: 0 }
    }

    /// Short by a nanosecond for each level, so that it touches neither the next bar nor the end
    /// of the one around it.
    pub(super) fn drawn_length(&self) -> Option<Duration> {
        Some(self.length?.saturating_sub(Duration::from_nanos(self.depth as u64 + 1)))
    }

    pub(super) fn end(&self) -> Duration {
        self.start.saturating_add(self.length.unwrap_or_default())
    }
}

/// The cycle and each run of its phases, every one after those that it was declared within.
pub(super) fn of_cycle(record: &CycleRecord) -> Vec<Bar<'_>> {
    let mut runs: Vec<_> = record.listed_runs().collect();
    runs.sort_by_key(|(phase, _)| phase.path());

    let cycle = Bar::new(Subject::Cycle, Duration::ZERO, record.wall());
    let phases = runs.into_iter().map(|(phase, run)| {
        let subject = if phase.is_pause() { Subject::Pause } else { Subject::Concurrent };
        bar(subject(phase.path()), run)
    });
    std::iter::once(cycle).chain(phases).collect()
}

/// Each worker's spans, by its index.
pub(super) fn of_workers(record: &CycleRecord) -> BTreeMap<usize, Vec<Bar<'_>>> {
    let mut workers = BTreeMap::<_, Vec<_>>::new();
    for span in record.spans() {
        let bars = workers.entry(span.worker()).or_default();
        bars.push(bar(Subject::Worker(span.activity()), span.interval()));
    }
    workers
}

fn bar(subject: Subject<'_>, interval: Range<Duration>) -> Bar<'_> {
    Bar::new(subject, interval.start, Some(interval.end - interval.start))
}
