//! One file, or standard input.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::{iter, mem};

use anyhow::{Context, Result, ensure};
use mark_stats::CycleRecord;

use super::ahead::ReadAhead;
use super::entry::{Entry, Header};
use super::progress::Progress;
use super::values::Values;

/// Entries with their lines.
type Entries = VecDeque<(usize, Entry)>;

/// A file's first record comes after its header and a few lines of totals, if it has any records.
const OPENING_ENTRIES: usize = 16;

pub struct Source {
    pub name: String,
    pub path: PathBuf,
    progress: Progress,
    rest: Rest,
    /// The entries up to the first record. They say which run it belongs to, and where.
    opening: Entries,
}

/// What follows a file's opening entries.
enum Rest {
    /// It spares its descriptor until it is read.
    Closed,
    Open(Values),
    Reading(ReadAhead),
}

impl Source {
    pub fn open(path: &Path, progress: &Progress) -> Result<Self> {
        let (name, mut values): (String, Values) = if path == Path::new("-") {
            ensure!(!io::stdin().is_terminal(), "name a run, or pipe one in; see --help");
            ("standard input".to_owned(), Values::new(progress.watch(io::stdin())))
        } else {
            let name: String = path.display().to_string();
            let file: File = File::open(path).with_context(|| name.clone())?;
            (name, Values::new(progress.watch(file)))
        };
        let mut opening: Entries = Entries::new();
        for entry in iter::from_fn(|| values.next().transpose()).take(OPENING_ENTRIES) {
            opening.push_back(entry.with_context(|| name.clone())?);
            if matches!(opening.back(), Some((_, Entry::Record(_)))) {
                break;
            }
        }
        let (path, progress): (PathBuf, Progress) = (path.to_owned(), progress.clone());
        Ok(Self { name, path, progress, rest: Rest::Open(values), opening })
    }

    /// Closes the file until it is read, unless it is a pipe, which can't be opened again.
    pub fn close(&mut self) {
        if self.path != Path::new("-") && self.path.is_file() {
            self.rest = Rest::Closed;
        }
    }

    /// The next entry, and the line that it begins on.
    pub fn next(&mut self) -> Result<Option<(usize, Entry)>> {
        loop {
            if let Rest::Reading(rest) = &mut self.rest {
                return self
                    .opening
                    .pop_front()
                    .map_or_else(|| rest.next(), |it: (usize, Entry)| Ok(Some(it)));
            }
            if let Rest::Open(values) = mem::replace(&mut self.rest, Rest::Closed) {
                self.rest = Rest::Reading(ReadAhead::start(values)?);
            } else {
                let again: Self = Self::open(&self.path, &self.progress)?;
                let is_same: bool = again.first_record() == self.first_record();
                ensure!(is_same, "it changed while the other files were being read");
                *self = again;
            }
        }
    }

    // These hold until `next` is first called.

    pub fn is_empty(&self) -> bool {
        self.opening.is_empty()
    }

    pub fn first_record(&self) -> Option<&CycleRecord> {
        match self.opening.back()? {
            (_, Entry::Record(record)) => Some(record),
            _ => None,
        }
    }

    /// Where it comes among the files of its run: by its first cycle, or with none, last.
    pub fn place(&self) -> u64 {
        self.first_record().map_or(u64::MAX, CycleRecord::number)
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

    pub fn is_copy_of(&self, other: &Self) -> bool {
        self.is_of_same_run(other) && self.first_record() == other.first_record()
    }
}
