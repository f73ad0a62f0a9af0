//! One file, or standard input.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use mark_stats::CycleRecord;

use super::entry::{Entry, Header};
use super::progress::Progress;
use super::values::Values;

pub struct Source {
    pub name: String,
    values: Values,
    /// The first two entries, with their lines. They say which run it belongs to, and where.
    opening: VecDeque<(usize, Entry)>,
}

impl Source {
    pub fn open(path: &Path, progress: &Progress) -> Result<Self> {
        let (name, mut values) = if path == Path::new("-") {
            ensure!(!io::stdin().is_terminal(), "name a run, or pipe one in; see --help");
            ("standard input".to_owned(), Values::new(progress.watch(io::stdin())))
        } else {
            let name = path.display().to_string();
            let file = File::open(path).with_context(|| name.clone())?;
            (name, Values::new(progress.watch(file)))
        };
        let opening = std::iter::from_fn(|| values.next().transpose()).take(2);
        let opening = opening.collect::<Result<_>>().with_context(|| name.clone())?;
        Ok(Self { name, values, opening })
    }

    /// The next entry, and the line that it begins on.
    pub fn next(&mut self) -> Result<Option<(usize, Entry)>> {
        self.opening.pop_front().map_or_else(|| self.values.next(), |entry| Ok(Some(entry)))
    }

    // These hold until `next` is first called.

    pub fn is_empty(&self) -> bool {
        self.opening.is_empty()
    }

    pub fn first_record(&self) -> Option<&CycleRecord> {
        self.opening.iter().find_map(|(_, entry)| match entry {
            Entry::Record(record) => Some(&**record),
            _ => None,
        })
    }

    fn header(&self) -> Option<&Header> {
        match self.opening.front()? {
            (_, Entry::Header(header)) => Some(header),
            _ => None,
        }
    }

    pub fn is_of_same_run(&self, other: &Self) -> bool {
        let origin = |source: &Self| source.first_record()?.recorder_started_at();
        match self.header().zip(other.header()) {
            Some((own, others)) => own.is_of_same_run(others),
            None => origin(self).is_some() && origin(self) == origin(other),
        }
    }
}
