//! Which cycles to look at.

use std::ops::Range;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use mark_stats::{CycleRecord, KindSummary, Summary};

use super::gaps;
use crate::input::{Facts, Records, StoredRun};
use crate::units::{name, nanos, offset};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Choosing cycles")]
pub struct Selection {
    /// Only cycles of this kind
    #[arg(long, value_name = "NAME")]
    pub kind: Option<String>,
    /// Only cycles that began at or after this time: from the run's start (1.5s, 2m30s), or by the
    /// calendar (2026-03-01T14:05Z)
    #[arg(long, value_name = "TIME")]
    from: Option<Moment>,
    /// Only cycles that began before this time
    #[arg(long, value_name = "TIME")]
    to: Option<Moment>,
}

#[derive(Clone, Copy)]
enum Moment {
    FromStart(Duration),
    Calendar(SystemTime),
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let seconds = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
        let length = || text.parse::<SignedDuration>().ok()?.try_into().ok();
        let calendar = || Some(Self::Calendar(text.parse::<Timestamp>().ok()?.try_into().ok()?));
        (seconds().or_else(length).map(Self::FromStart).or_else(calendar))
            .ok_or("expected a time such as 250ms, 1.5s, 2m30s or 2026-03-01T14:05Z")
    }
}

impl Moment {
    fn nanos_from(self, origin: Option<SystemTime>) -> Result<u64> {
        Ok(nanos(match self {
            Self::FromStart(time) => time,
            Self::Calendar(time) => {
                let origin: SystemTime =
                    origin.context("this run has no time of day; count from its start")?;
                time.duration_since(origin).unwrap_or_default()
            }
        }))
    }
}

impl Selection {
    fn limits_time(&self) -> bool {
        self.from.or(self.to).is_some()
    }

    pub fn has_kind_of(&self, record: &CycleRecord) -> bool {
        self.kind.as_ref().is_none_or(|kind: &String| kind == record.kind())
    }

    /// Whether the cycle began before the time that was asked for, and lasted into it.
    pub fn is_reached_by(&self, record: &CycleRecord) -> bool {
        let from: Option<u64> =
            self.stretch(record.recorder_started_at()).ok().map(|it: Range<u64>| it.start);
        let cycle: Option<(Duration, Duration)> = record.start().zip(record.wall());
        let cycle: Option<Range<u64>> = cycle.map(|(start, wall): (Duration, Duration)| {
            nanos(start)..nanos(start.saturating_add(wall))
        });
        self.has_kind_of(record)
            && cycle
                .zip(from)
                .is_some_and(|(it, from): (Range<u64>, u64)| it.start < from && from < it.end)
    }

    pub fn read(&self, stored: StoredRun) -> Result<Reading<'_>> {
        Ok(Reading { selection: self, records: stored.records()?, kinds: None })
    }

    fn stretch(&self, origin: Option<SystemTime>) -> Result<Range<u64>> {
        let edge = |moment: Option<Moment>, open: u64| {
            moment.map_or(Ok(open), |it: Moment| it.nanos_from(origin))
        };
        Ok(edge(self.from, 0)?..edge(self.to, u64::MAX)?)
    }
}

/// A run that is being read.
pub struct Reading<'a> {
    selection: &'a Selection,
    records: Records,
    /// Those declared, if one was chosen.
    kinds: Option<Vec<String>>,
}

impl Reading<'_> {
    /// The next record, and whether it is chosen.
    pub fn next(&mut self) -> Result<Option<(Box<CycleRecord>, bool)>> {
        let (Some(record), selection) = (self.records.next()?, self.selection) else {
            return Ok(None);
        };
        if selection.kind.is_some() && self.kinds.is_none() {
            self.kinds = Some(
                Summary::of(&record)
                    .kinds()
                    .map(|it: KindSummary<'_>| it.name().to_owned())
                    .collect(),
            );
        }
        let asked: Range<u64> = selection.stretch(record.recorder_started_at())?;
        let is_in_time =
            || record.start().is_some_and(|start: Duration| asked.contains(&nanos(start)));
        let is_chosen: bool =
            selection.has_kind_of(&record) && (!selection.limits_time() || is_in_time());
        Ok(Some((record, is_chosen)))
    }

    pub fn next_chosen(&mut self) -> Result<Option<Box<CycleRecord>>> {
        while let Some((record, is_chosen)) = self.next()? {
            if is_chosen {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// The file and line of the last record.
    pub fn place(&self) -> String {
        self.records.place()
    }

    /// Also gives the stretch that was asked for, as far as the input reaches, in nanoseconds from
    /// the run's start.
    pub fn finish(self) -> Result<(Facts, Range<u64>)> {
        let (selection, mut facts): (&Selection, Facts) =
            (self.selection, self.records.into_facts());
        if let Some((kind, kinds)) = selection.kind.as_ref().zip(self.kinds) {
            let known: String =
                kinds.iter().map(|kind: &String| name(kind)).collect::<Vec<_>>().join(", ");
            ensure!(
                kinds.contains(kind),
                "{}: there is no kind {kind:?}, only {known}",
                facts.name
            );
        }
        let (asked, span): (Range<u64>, Range<u64>) =
            (selection.stretch(facts.origin)?, facts.coverage.span());
        let stretch: Range<u64> = asked.start.max(span.start)..asked.end.min(span.end);
        ensure!(
            !(selection.limits_time() && stretch.is_empty()),
            "{}: --from and --to leave none of the run, which goes from {} to {}",
            facts.name,
            offset(span.start),
            offset(span.end)
        );
        facts.warnings = gaps::warnings(&facts, &stretch);
        Ok((facts, stretch))
    }
}
