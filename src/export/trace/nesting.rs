//! Arranges spans so that viewers draw them all.
//!
//! Of two spans on a track that overlap in part, viewers drop one. They add times as doubles, so
//! spans that merely touch can overlap too.

use std::cmp::Reverse;
use std::time::Duration;

use super::spans::{Bar, Subject};

/// Bars that can share a track: any two are apart, or one lies within the other.
pub(super) struct Strand<'a> {
    pub(super) start: Duration,
    pub(super) end: Duration,
    pub(super) bars: Vec<Bar<'a>>,
    /// The bars that a later one may lie within, each with its end, outermost first.
    open: Vec<(Subject<'a>, Duration)>,
}

impl<'a> Strand<'a> {
    fn new(first: Bar<'a>) -> Self {
        let (start, end): (Duration, Duration) = (first.start, first.end());
        Self { start, end, open: vec![(first.subject, end)], bars: vec![first] }
    }

    /// Whether it has room for `bar`, which starts no earlier than those before it.
    fn admits(&self, bar: &Bar<'_>) -> bool {
        self.open.iter().all(|&(_, end): &(_, Duration)| end <= bar.start || bar.end() <= end)
    }

    fn has_parent_of(&self, bar: &Bar<'_>) -> bool {
        self.open.iter().any(|&(subject, end): &(Subject<'_>, Duration)| {
            end > bar.start && subject.is_parent_of(bar.subject)
        })
    }

    fn push(&mut self, bar: Bar<'a>) {
        self.open.retain(|&(_, end): &(_, Duration)| end > bar.start);
        let depth: usize = self.open.len();
        self.open.push((bar.subject, bar.end()));
        self.end = self.end.max(bar.end());
        self.bars.push(Bar { depth, ..bar });
    }
}

/// Puts each bar in its parent's strand if that has room, or else in the first that has. Of bars
/// that coincide, the first is outermost.
pub(super) fn strands(mut bars: Vec<Bar<'_>>) -> Vec<Strand<'_>> {
    bars.sort_by_key(|bar: &Bar<'_>| (bar.start, Reverse(bar.end())));
    let mut strands: Vec<Strand<'_>> = Vec::new();
    for bar in bars {
        let with_room = strands.iter_mut().filter(|strand: &&mut Strand<'_>| strand.admits(&bar));
        match with_room.min_by_key(|strand: &&mut Strand<'_>| !strand.has_parent_of(&bar)) {
            Some(strand) => strand.push(bar),
            None => strands.push(Strand::new(bar)),
        }
    }
    strands
}
