//! Finds free tracks, in bounded memory.
//!
//! An old cycle arrives after the young ones within it, when their spans are already written. So
//! a track is free only from the end of all that is on it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

/// The tracks of a row that are remembered and used again. A clock that runs backward, or records
/// out of order, can call for any number more, and each of those is used once.
const TRACKS_PER_ROW: usize = 100;
/// Above the ids of all the rows that a recorder can have.
const SINGLE_USE_IDS: usize = 1_000_000;

/// Tracks that show the same thing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Row {
    Cycles,
    Worker(usize),
}

impl Row {
    /// Perfetto sorts tracks by id, and takes the one that equals the `pid` for a main thread.
    fn first_id(self) -> usize {
        match self {
            Self::Cycles => TRACKS_PER_ROW,
            Self::Worker(index) => (index + 2) * TRACKS_PER_ROW,
        }
    }

    fn track_name(self, position: usize) -> String {
        let row = match self {
            Self::Cycles => "cycles".to_owned(),
            Self::Worker(index) => format!("worker {index}"),
        };
        if position == 0 { row } else { format!("{row} #{}", position + 1) }
    }
}

pub(super) struct Track {
    pub(super) id: usize,
    /// Its name, the first time that it is used.
    pub(super) new_name: Option<String>,
}

#[derive(Default)]
pub(super) struct Tracks {
    busy_until: BTreeMap<Row, Vec<Duration>>,
    used_once: usize,
}

impl Tracks {
    /// Takes the first track of `row` that is free for `time`.
    pub(super) fn claim(&mut self, row: Row, time: Range<Duration>) -> Track {
        let ends = self.busy_until.entry(row).or_default();
        if let Some(position) = ends.iter().position(|&end| end <= time.start) {
            ends[position] = time.end;
            return Track { id: row.first_id() + position, new_name: None };
        }
        let position = ends.len();
        let id = if position < TRACKS_PER_ROW {
            ends.push(time.end);
            row.first_id() + position
        } else {
            self.used_once += 1;
            SINGLE_USE_IDS + self.used_once
        };
        Track { id, new_name: Some(row.track_name(position)) }
    }
}
