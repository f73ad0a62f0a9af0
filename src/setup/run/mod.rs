//! The stored run: a header, a line of JSON for each cycle, and a closing line.
//!
//! Between the records go [`lines`] for what has none: the totals of records that were lost, and
//! cycles that have been open for long.

mod lines;
mod replacing;

use std::io;
use std::time::{Duration, Instant};

use self::lines::{Line, OpenLine, nanos};
use super::output::{Batch, Output};
use super::plan::{Fork, Plan};
use super::rotation::RotatingFile;
use super::settings::Pattern;
use crate::recorder::{OpenCycle, PauseTotals, QueuedCycle};
use crate::stored::{BriefLine, PackedLine};
use crate::{CpuSnapshot, Recorder};

/// A cycle is traced once it has been open this long, so one that is open for a second always is.
/// Less would flag the ordinary cycle that a killed program happened to be in.
const LONG_OPEN_NANOS: u64 = 500_000_000;
/// An open cycle is traced again when it has grown by this part, so an hour's hang takes 300 lines.
const GROWTH_DIVISOR: u64 = 50;
/// A process that is still here this long after it prepared to exit has gone on, as after a failed
/// `exec`. A later line then takes back the closing one.
const EXIT_TIME: Duration = Duration::from_secs(1);
/// Records share a write until it has this many bytes, since a write costs as much as a record.
const WRITE_BYTES: u64 = 64 << 10;

pub(super) struct RunFile {
    file: RotatingFile,
    /// The lines of the records that are being written.
    lines: Vec<u8>,
    recorder: Recorder,
    /// Zeros in the process that started the recorder.
    fork: Fork,
    /// Every cycle that has come here, and how many of them have a record.
    finished: PauseTotals,
    written: u64,
    /// For each kind, the cycles that have neither a record nor a line of totals yet.
    lost: Vec<PauseTotals>,
    /// When `lost` was last empty, in nanoseconds from the recorder's start.
    lost_since: u64,
    /// The open cycles in the last line of progress, and whether no other line has followed it.
    shown: Vec<OpenLine>,
    is_progress_current: bool,
    /// The records can't give utilisation, as some pause is in none of their lists.
    lacks_pauses: bool,
    /// When the closing line was written, if the file ends with it.
    closed_at: Option<Instant>,
}

impl RunFile {
    pub(super) fn create(name: &Pattern, plan: &Plan) -> io::Result<Self> {
        let header: Vec<u8> = line_of(&Line::header(plan))?;
        let fork: Fork = plan.fork.unwrap_or_default();
        Ok(Self {
            file: RotatingFile::new(replacing::create(name, &plan.naming)?, plan, header),
            lines: Vec::new(),
            recorder: plan.recorder.clone(),
            fork,
            finished: PauseTotals::default(),
            written: 0,
            lost: vec![PauseTotals::default(); plan.recorder.layout().kinds.len()],
            lost_since: fork.uptime.map_or(0, nanos),
            shown: Vec::new(),
            is_progress_current: false,
            lacks_pauses: false,
            closed_at: None,
        })
    }

    fn append(&mut self, line: &Line<'_>) -> io::Result<()> {
        self.file.append(&line_of(line)?)?;
        (self.is_progress_current, self.closed_at) = (false, None);
        Ok(())
    }

    /// Writes the first of `cycles`, and those after it that fit in the same write and file.
    /// Returns how many that is.
    fn append_records(&mut self, cycles: &[QueuedCycle]) -> io::Result<usize> {
        self.lines.clear();
        let mut count: usize = 0;
        while count < cycles.len() && (self.lines.len() as u64) < WRITE_BYTES {
            let start: usize = self.lines.len();
            let on_line: usize = self.add_line(&cycles[count], &cycles[count + 1..])?;
            if count > 0 && self.lines.len() as u64 > self.file.room() {
                self.lines.truncate(start);
                break;
            }
            count += on_line;
        }
        self.file.append(&self.lines)?;
        (self.is_progress_current, self.closed_at) = (false, None);
        Ok(count)
    }

    /// Adds the line of `first`, which brief cycles share. Returns how many cycles it holds.
    fn add_line(&mut self, first: &QueuedCycle, rest: &[QueuedCycle]) -> io::Result<usize> {
        let mut count: usize = 1;
        if let Some(first) = first.as_brief() {
            let cpu: CpuSnapshot = self.recorder.cpu().blank_snapshot();
            let rest = rest.iter().map_while(QueuedCycle::as_brief);
            let line: BriefLine<'_> =
                BriefLine::of((self.recorder.layout(), &cpu.groups), first, rest);
            count = line.cycles();
            serde_json::to_writer(&mut self.lines, &Line::Brief(line))?;
        } else if let Some(record) = first.record(&self.recorder) {
            self.lacks_pauses |= (record.pauses().count() as u64) < record.pause_count();
            serde_json::to_writer(&mut self.lines, &PackedLine::of(record))?;
        }
        self.lines.push(b'\n');
        Ok(count)
    }

    /// Totals that can't be written now, as on a full disk, wait for the next call.
    fn write_lost(&mut self) -> io::Result<()> {
        let recorder: Recorder = self.recorder.clone();
        for (kind, totals) in recorder.take_lost() {
            self.finished.merge(totals);
            self.lost[kind].merge(totals);
        }
        let now: u64 = recorder.uptime().map_or(self.lost_since, nanos);
        for (index, kind) in recorder.layout().kinds.iter().enumerate() {
            let (totals, from_ns): (PauseTotals, u64) = (self.lost[index], self.lost_since);
            if totals.cycles > 0 {
                self.lacks_pauses = true;
                self.append(&Line::Lost { kind: &kind.name, from_ns, to_ns: now, totals })?;
                self.lost[index] = PauseTotals::default();
            }
        }
        self.lost_since = now;
        Ok(())
    }

    /// With `is_last`, the figures are brought up to date however little they have changed.
    fn write_progress(&mut self, is_last: bool) -> io::Result<()> {
        // A cycle that another thread had open at a fork stays so for ever in the child.
        let own = self.recorder.open_cycles().filter(|it: &OpenCycle| it.number > self.fork.cycles);
        let lines = own.map(|cycle: OpenCycle| OpenLine::of(&cycle, &self.recorder));
        let open: Vec<OpenLine> =
            lines.filter(|it: &OpenLine| it.length_ns >= LONG_OPEN_NANOS).collect();
        let is_shown = |(now, shown): (&OpenLine, &OpenLine)| {
            let is_recent: bool =
                now.length_ns <= shown.length_ns + shown.length_ns / GROWTH_DIVISOR;
            (now.number, &now.phase) == (shown.number, &shown.phase) && is_recent
        };
        let has_changed: bool =
            open.len() != self.shown.len() || !open.iter().zip(&self.shown).all(is_shown);
        let is_due: bool = has_changed
            || self.lacks_pauses && (is_last || !self.is_progress_current)
            || is_last && !open.is_empty();
        let has_gone_on: bool = self.closed_at.is_some_and(|at: Instant| at.elapsed() > EXIT_TIME);
        if is_due || has_gone_on {
            let elapsed_ns: Option<u64> = self.recorder.uptime().map(nanos);
            let most_paused_ns: Vec<(u64, u64)> = self.recorder.most_paused();
            self.append(&Line::Progress { elapsed_ns, open: &open, most_paused_ns })?;
            (self.shown, self.is_progress_current) = (open, true);
        }
        Ok(())
    }
}

impl Output for RunFile {
    fn write(&mut self, Batch { cycles, .. }: Batch<'_>) -> io::Result<()> {
        let mut outcome: io::Result<()> = self.file.refresh();
        let mut unwritten: &[QueuedCycle] = cycles;
        while outcome.is_ok() && !unwritten.is_empty() {
            outcome =
                self.append_records(unwritten).map(|count: usize| unwritten = &unwritten[count..]);
        }
        self.written += (cycles.len() - unwritten.len()) as u64;
        unwritten.iter().for_each(|cycle: &QueuedCycle| self.lost[cycle.kind].merge(cycle.totals));
        cycles.iter().for_each(|cycle: &QueuedCycle| self.finished.merge(cycle.totals));
        outcome
    }

    fn is_prompt(&self) -> bool {
        true
    }

    fn catch_up(&mut self) -> io::Result<()> {
        self.file.refresh()?;
        self.write_lost()?;
        self.write_progress(false)
    }

    fn prepare_exit(&mut self) -> io::Result<()> {
        self.file.refresh()?;
        self.write_lost()?;
        self.write_progress(true)?;
        self.append(&Line::end(&self.recorder, self.fork, self.finished, self.written))?;
        (self.closed_at, self.is_progress_current) = (Some(Instant::now()), true);
        Ok(())
    }
}

fn line_of(value: &Line<'_>) -> io::Result<Vec<u8>> {
    let mut line: Vec<u8> = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
