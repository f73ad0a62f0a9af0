//! Where each cycle goes on the time axis.
//!
//! The axis is the calendar, from the recorder's start, so a suspend leaves a gap and a jump of the
//! tick counter leaves none. Where the calendar goes back or stands still, the axis goes on by
//! the ticks, and all later cycles move with it: cycles stay in the order that they began.

use std::time::{Duration, SystemTime, SystemTimeError};

use crate::record::CycleRecord;

#[derive(Default)]
pub(super) struct Placement {
    /// The cycle with the highest number so far.
    newest: Option<Newest>,
    /// Nanoseconds by which the axis is ahead of the calendar.
    shift: i128,
    /// The shift before its last change, and the first cycle to have the new one. An old cycle
    /// arrives after the young ones within it, and keeps the shift that it began with.
    earlier: (i128, u64),
}

struct Newest {
    recorder: Option<SystemTime>,
    number: u64,
    clock_steps: u64,
    by_ticks: Option<Duration>,
    length: Duration,
    placed: i128,
}

pub(super) struct Place {
    pub(super) start: Duration,
    /// The clocks disagreed since the cycle before it, so the gap between the two is in doubt.
    pub(super) follows_step: bool,
}

impl Placement {
    pub(super) fn place(&mut self, record: &CycleRecord) -> Place {
        let (recorder, number): (Option<SystemTime>, u64) =
            (record.recorder_started_at(), record.number());
        if self.newest.as_ref().is_some_and(|newest: &Newest| newest.recorder != recorder) {
            *self = Self::default();
        }
        let time: Option<i128> = since_start(record);
        let (earliest, by_ticks, steps): (i128, i128, u64) = match &self.newest {
            Some(newest) if number <= newest.number => {
                let (earlier_shift, changed_at): (i128, u64) = self.earlier;
                let shift: i128 = if number < changed_at { earlier_shift } else { self.shift };
                let start: i128 = time.map_or(newest.placed, |time: i128| time + shift);
                return Place { start: duration(start), follows_step: false };
            }
            Some(newest) => {
                let gap: Duration = newest.gap_until(record);
                // It starts at the other's end or after, unless the ticks show it to begin within.
                let least: Duration = gap.min(newest.length);
                (newest.placed + nanos(least), newest.placed + nanos(gap), newest.clock_steps)
            }
            None => (0, record.start().map_or(0, nanos), 0),
        };

        if let Some(time) = time.filter(|time: &i128| time + self.shift < earliest) {
            self.earlier = (self.shift, number);
            self.shift = by_ticks - time;
        }
        let placed: i128 = time.map_or(by_ticks, |time: i128| time + self.shift);
        let (by_ticks, length): (Option<Duration>, Duration) =
            (record.start(), record.wall().unwrap_or_default());
        let clock_steps: u64 = record.clock_steps();
        self.newest = Some(Newest { recorder, number, clock_steps, by_ticks, length, placed });
        Place { start: duration(placed), follows_step: clock_steps > steps }
    }
}

impl Newest {
    /// From its start to a later cycle's, by ticks. Where they ran backward, its own length.
    fn gap_until(&self, later: &CycleRecord) -> Duration {
        let gap: Option<Duration> = later
            .start()
            .zip(self.by_ticks)
            .and_then(|(later, own): (Duration, Duration)| later.checked_sub(own));
        gap.unwrap_or(self.length)
    }
}

/// Nanoseconds from the recorder's start: by the calendar, or by ticks where there is none.
fn since_start(record: &CycleRecord) -> Option<i128> {
    let Some((time, origin)) = record.started_at().zip(record.recorder_started_at()) else {
        return record.start().map(nanos);
    };
    Some(
        time.duration_since(origin)
            .map_or_else(|back: SystemTimeError| -nanos(back.duration()), nanos),
    )
}

fn nanos(time: Duration) -> i128 {
    time.as_nanos().cast_signed()
}

fn duration(nanos: i128) -> Duration {
    Duration::from_nanos(nanos.clamp(0, u64::MAX.into()) as u64)
}
