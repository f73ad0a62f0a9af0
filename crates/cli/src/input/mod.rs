//! From files to records.
//!
//! [`values`] finds the JSON objects in a [`source`], [`ahead`] of their use, and [`entry`] says
//! what each is. [`files`]
//! opens the sources, and [`coverage`] tells what they lack. A
//! [`StoredRun`] is the sources of one process, in order.

mod ahead;
mod coverage;
mod entry;
mod files;
mod progress;
mod source;
mod values;

use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use mark_stats::CycleRecord;

pub use self::coverage::Coverage;
use self::entry::Entry;
pub use self::entry::{End, Fork, Header, OpenCycle, PauseTotals};
pub use self::progress::Progress;
use self::source::Source;

const OTHER_RUN: &str = "this is from another run; report on each alone, or use compare";

/// The files of one run, opened and not yet read.
pub struct StoredRun(Vec<Source>);

/// What the files said besides their records.
#[derive(Default)]
pub struct Facts {
    /// The file and line that were read last. In the end, the file is the newest.
    pub name: String,
    line: usize,
    pub header: Option<Header>,
    /// When the recorder started.
    pub origin: Option<SystemTime>,
    pub coverage: Coverage,
    pub warnings: Vec<String>,
    has_cut_record: bool,
}

impl StoredRun {
    pub fn open(files: &[PathBuf]) -> Result<Self> {
        files::open_all(files, &Progress::over(files)).map(Self)
    }

    /// Sorts `files` into their runs.
    pub fn open_several(files: &[PathBuf], progress: &Progress) -> Result<Vec<Self>> {
        let mut runs: Vec<Self> = Vec::new();
        for source in files::open_all(files, progress)? {
            let mut opened = runs.iter().flat_map(|run: &Self| &run.0);
            if let Some(original) = opened.find(|other: &&Source| other.is_copy_of(&source)) {
                bail!("{}: this is the same run as {}", source.name, original.name);
            }
            match runs.iter_mut().find(|run: &&mut StoredRun| run.is_continued_by(&source)) {
                Some(run) => run.0.push(source),
                None => runs.push(Self(vec![source])),
            }
        }
        Ok(runs)
    }

    fn is_continued_by(&self, source: &Source) -> bool {
        self.0
            .iter()
            .all(|own: &Source| own.is_of_same_run(source) && own.place() != source.place())
    }

    pub fn records(mut self) -> Result<Records> {
        ensure!(!self.0.iter().all(Source::is_empty), "{}: this is empty", self.0[0].name);
        self.0.retain(|source: &Source| !source.is_empty());
        self.0.sort_by_key(|source: &Source| Reverse(source.place()));
        Ok(Records { facts: Facts::default(), sources: self.0 })
    }
}

/// A run's records, from its oldest file to its newest.
pub struct Records {
    /// Those not yet read to their end, the oldest last.
    sources: Vec<Source>,
    facts: Facts,
}

impl Records {
    pub fn next(&mut self) -> Result<Option<Box<CycleRecord>>> {
        while let Some(source) = self.sources.last_mut() {
            self.facts.name.clone_from(&source.name);
            let Some((line, entry)) = source.next().with_context(|| source.name.clone())? else {
                self.sources.pop();
                continue;
            };
            self.facts.line = line;
            if let Some(record) = self.facts.note(entry).with_context(|| self.place())? {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// The file and line of the last record.
    pub fn place(&self) -> String {
        self.facts.place()
    }

    pub fn into_facts(mut self) -> Facts {
        let facts: &mut Facts = &mut self.facts;
        facts.origin = facts.origin.or_else(|| facts.header.as_ref()?.started_at());
        self.facts
    }
}

impl Facts {
    /// Whether records that the recorder wrote have since been cut short, or cut out.
    pub fn is_damaged(&self) -> bool {
        self.has_cut_record || self.coverage.lacks_written_records()
    }

    fn place(&self) -> String {
        format!("{}: line {}", self.name, self.line)
    }

    fn note(&mut self, entry: Entry) -> Result<Option<Box<CycleRecord>>> {
        match entry {
            Entry::Header(header) => {
                ensure!(
                    self.header.as_ref().is_none_or(|it| it.is_of_same_run(&header)),
                    OTHER_RUN
                );
                self.coverage.fork = header.fork.unwrap_or_default();
                self.header = Some(header);
            }
            Entry::Record(record) => {
                let origin: Option<SystemTime> = record.recorder_started_at();
                ensure!(self.origin.is_none() || self.origin == origin, OTHER_RUN);
                self.origin = origin;
                self.coverage.add_record(&record)?;
                return Ok(Some(record));
            }
            Entry::Lost(lost) => self.coverage.add_lost(lost),
            Entry::Standing(standing) => self.coverage.add_standing(standing),
            Entry::End(end) => self.coverage.end = Some(end),
            Entry::Cut => {
                self.has_cut_record = true;
                let place: String = self.place();
                self.warnings
                    .push(format!("{place}: the last record is cut short, and was left out"));
            }
        }
        Ok(None)
    }
}
