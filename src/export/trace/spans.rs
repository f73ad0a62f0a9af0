//! What a record has to draw.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use crate::record::{Activity, CycleRecord, PhaseRecord};

/// What a span stands for. A phase is known by its path.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Cycle,
    Pause(&'a str),
    Concurrent(&'a str),
    Worker(Activity),
}

impl<'a> Subject<'a> {
    pub(super) fn name(self, record: &'a CycleRecord, follows_step: bool) -> Cow<'a, str> {
        match self {
            // Said where it can't be missed, since a gap in a track looks like an idle worker.
            Self::Cycle => {
                let mut name: Cow<'_, str> = Cow::from(record.kind());
                if let lost @ 1.. = record.spans_lost() {
                    name = format!("{name} (spans lost: {lost})").into();
                }
                if follows_step { name + " (after a clock step)" } else { name }
            }
            Self::Pause(path) | Self::Concurrent(path) => path.into(),
            Self::Worker(activity) => activity.name().into(),
        }
    }

    /// Whether both are phases, and `other` was declared within this one.
    pub(super) fn is_parent_of(self, other: Subject<'_>) -> bool {
        use Subject::{Concurrent, Pause};
        match (self, other) {
            (Pause(parent) | Concurrent(parent), Pause(path) | Concurrent(path)) => {
                path.rsplit_once('/').is_some_and(|(above, _): (&str, _)| above == parent)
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

/// The cycle and each pass of its phases, every one after those that it was declared within.
pub(super) fn of_cycle(record: &CycleRecord) -> Vec<Bar<'_>> {
    let mut passes: Vec<_> = record.listed_passes().collect();
    passes.sort_by_key(|(phase, _): &(PhaseRecord<'_>, _)| phase.path());

    let cycle: Bar<'_> = Bar::new(Subject::Cycle, Duration::ZERO, record.wall());
    let phases = passes.into_iter().map(|(phase, pass): (PhaseRecord<'_>, Range<Duration>)| {
        let subject = if phase.is_pause() { Subject::Pause } else { Subject::Concurrent };
        bar(subject(phase.path()), pass)
    });
    std::iter::once(cycle).chain(phases).collect()
}

/// Each worker's index and spans.
pub(super) fn of_workers(record: &CycleRecord) -> impl Iterator<Item = (usize, Vec<Bar<'_>>)> {
    let mut workers: Vec<Vec<Bar<'_>>> = Vec::new();
    for span in record.spans() {
        workers.resize_with(workers.len().max(span.worker() + 1), Vec::new);
        workers[span.worker()].push(bar(Subject::Worker(span.activity()), span.interval()));
    }
    workers.into_iter().enumerate()
}

fn bar(subject: Subject<'_>, interval: Range<Duration>) -> Bar<'_> {
    Bar::new(subject, interval.start, Some(interval.end - interval.start))
}
