//! How long the queue is, and how often the exporting thread looks at it.
//!
//! A pause never wakes the thread, which would cost it a system call. So the queue must hold what
//! comes during the thread's longest nap, and the naps shorten as the cycles quicken.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::settings::Settings;
use crate::RecorderBuilder;

/// Holds over 200 records of a collector with a few phases, and 1024 of one with none.
const QUEUE_BYTES: u64 = 8 << 20;
/// Large records come from many workers, whose cycles are long. Small ones need no more than this.
const QUEUED_RECORDS: RangeInclusive<usize> = 16..=1024;
/// 40 wake-ups a second cost an idle program next to nothing.
const LONGEST_NAP: Duration = Duration::from_millis(25);
const SHORTEST_NAP: Duration = Duration::from_millis(1);

/// Gives the recorder a queue, and spans if a timeline is wanted. A program can ask for more.
pub(super) fn make_room(builder: &mut RecorderBuilder, settings: &Settings) {
    if settings.outputs.is_empty() {
        return;
    }
    builder.max_listed_runs(builder.listed_passes.max(settings.listed_passes));
    let records: usize = (QUEUE_BYTES / builder.record_bytes().max(1)) as usize;
    let records: usize = records.clamp(*QUEUED_RECORDS.start(), *QUEUED_RECORDS.end());
    builder.queue(records.max(builder.queued_records));
    builder.reserved_records = builder.queued_records / 8;

    // Spans come on top of the queue's bytes, so that a timeline doesn't shorten the queue.
    #[cfg(feature = "trace")]
    if builder.spans_per_worker == 0
        && settings
            .outputs
            .iter()
            .any(|it: &super::settings::Wanted| matches!(it, super::settings::Wanted::Trace(_)))
    {
        /// In the whole queue: 32 MiB, and a few thousand for each cycle.
        const SPANS: usize = 1 << 20;
        builder.spans_per_worker(SPANS / builder.queued_records / builder.workers.max(1));
    }
}

/// The time that the thread sleeps between two looks at the queue.
pub(super) struct Nap {
    capacity: usize,
    length: Duration,
}

impl Nap {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, length: SHORTEST_NAP }
    }

    pub(super) fn length(&self) -> Duration {
        self.length
    }

    /// Sets the next nap, after a look that found `records`. It aims to find the queue an eighth
    /// full, which leaves the rest for a slow write, or a wait for a CPU.
    pub(super) fn adjust(&mut self, records: usize) {
        let aimed: Duration = self.length * (self.capacity / 8) as u32 / records.max(1) as u32;
        self.length = aimed.min(self.length * 2).clamp(SHORTEST_NAP, LONGEST_NAP);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn naps_lengthen_while_the_queue_is_empty_and_shorten_at_once_when_it_fills() {
        let mut nap = Nap::new(256);
        let micros = [0, 0, 0, 0, 0, 0, 128, 32, 256].map(|records| {
            nap.adjust(records);
            nap.length().as_micros()
        });
        assert_eq!(micros, [2000, 4000, 8000, 16_000, 25_000, 25_000, 6250, 6250, 1000]);
    }
}
