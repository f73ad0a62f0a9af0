//! Finds free tracks, in bounded memory.
//!
//! An old cycle arrives after the young ones within it, when their spans are already written. So
//! a track is free only from the end of all that is on it.

use std::ops::Range;
use std::time::Duration;

/// The tracks of a row that are remembered and used again. A clock that runs backward, or records
/// out of order, can call for any number more, and each of those is used once.
const TRACKS_PER_ROW: usize = 100;
/// Above the ids of all the rows that a recorder can have.
const SINGLE_USE_IDS: usize = 1_000_000;

/// Tracks that show the same thing.
#[derive(Clone, Copy)]
pub(super) enum Row {
    Cycles,
    Worker(usize),
}

impl Row {
    fn index(self) -> usize {
        match self {
            Self::Cycles => 0,
            Self::Worker(index) => index + 1,
        }
    }

    /// Perfetto sorts tracks by id, and takes the one that equals the `pid` for a main thread.
    fn first_id(self) -> usize {
        (self.index() + 1) * TRACKS_PER_ROW
    }

    fn track_name(self, position: usize) -> String {
        let row: String = match self {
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

struct Known {
    busy_until: Duration,
    is_named: bool,
}

#[derive(Default)]
pub(super) struct Tracks {
    /// By [`Row::index`].
    rows: Vec<Vec<Known>>,
    used_once: usize,
}

impl Tracks {
    /// Takes the first track of `row` that is free for `time`.
    pub(super) fn claim(&mut self, row: Row, time: Range<Duration>) -> Track {
        self.rows.resize_with(self.rows.len().max(row.index() + 1), Vec::new);
        let known: &mut Vec<Known> = &mut self.rows[row.index()];
        let free: Option<usize> =
            known.iter().position(|track: &Known| track.busy_until <= time.start);
        let position: usize = free.unwrap_or(known.len());
        let was_named: bool = free.is_some_and(|free: usize| known[free].is_named);
        let claimed: Known = Known { busy_until: time.end, is_named: true };
        let mut id: usize = row.first_id() + position;
        if free.is_some() {
            known[position] = claimed;
        } else if position < TRACKS_PER_ROW {
            known.push(claimed);
        } else {
            self.used_once += 1;
            id = SINGLE_USE_IDS + self.used_once;
        }
        Track { id, new_name: (!was_named).then(|| row.track_name(position)) }
    }

    /// Has each track named again at its next use, after events were lost.
    pub(super) fn forget_names(&mut self) {
        self.rows.iter_mut().flatten().for_each(|track: &mut Known| track.is_named = false);
    }
}
