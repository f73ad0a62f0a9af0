//! One cycle, for a person.

use std::fmt::{self, Display};
use std::time::Duration;

use super::diagnosis::diagnosis;
use super::grid::{Grid, list};
use super::losses::Losses;
use super::units::{byte_rate, bytes, count, or_dash, percent, plural, text, time};
use crate::record::{CycleRecord, PhaseRecord, Share, TimeSplit, Work};
use crate::recorder::FinishedCycle;

const BAR_COLUMNS: f64 = 50.0;

/// A report within 100 columns: the workers, the phases, where the time went, and what to try.
///
/// It is for people, and its layout may change. Programs should read [`CycleRecord::line`].
impl Display for CycleRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        heading(f, self)?;
        if self.workers().next().is_some() {
            write!(f, "\n{}", workers(self))?;
        }
        counts(f, &self.work())?;
        if has_phases_to_show(self) {
            write!(f, "\n{}", phases(self))?;
        }
        if let Some(split) = self.split() {
            write!(f, "\n{}", shares(&split))?;
        }
        writeln!(f)?;
        cpu(f, self)?;
        Losses::of(self).fmt(f)?;
        diagnosis(f, self)
    }
}

impl Display for FinishedCycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        CycleRecord::fmt(self, f)
    }
}

fn heading(f: &mut fmt::Formatter<'_>, record: &CycleRecord) -> fmt::Result {
    let pauses = match (record.pause_count(), record.pause_time().zip(record.longest_pause())) {
        (1, Some((total, _))) => format!("1 pause of {}", time(total)),
        (pauses, Some((total, longest))) => {
            format!(
                "{} of {} in all (longest {})",
                plural(pauses, "pause"),
                time(total),
                time(longest)
            )
        }
        (pauses, None) => plural(pauses, "pause"),
    };
    let items = [
        Some(text(record.kind())),
        record.cause().map(text),
        record.wall().map(time),
        Some(plural(record.workers().count() as u64, "worker")),
        Some(pauses),
    ];
    list(f, &format!("GC {}", record.number()), items.into_iter().flatten())
}

fn workers(record: &CycleRecord) -> Grid {
    let mut grid = Grid::new(&[
        "worker",
        "marked",
        "scanned",
        "bytes",
        "scan",
        "work wait",
        "sync wait",
        "CPU",
        "on CPU",
        "",
    ]);
    let mut row = |label, work: &Work<'_>, split: Option<TimeSplit>| {
        let counts =
            [work.objects_marked(), work.objects_scanned()].map(|objects| or_dash(objects, count));
        let times =
            [work.scan_time(), work.work_stall_time(), work.sync_stall_time(), work.cpu_time()];
        let efficiency = or_dash(split.and_then(|split| split.efficiency()), percent);
        let cells = [label].into_iter().chain(counts).chain([or_dash(work.bytes_scanned(), bytes)]);
        grid.row(
            cells.chain(times.map(|value| or_dash(value, time))).chain([efficiency, String::new()]),
        );
    };
    for worker in record.workers() {
        row(worker.index().to_string(), worker.work(), worker.split());
    }
    row("total".to_owned(), &record.work(), record.split());
    grid
}

/// The measured counts that have no column.
pub(super) fn counts(f: &mut fmt::Formatter<'_>, work: &Work<'_>) -> fmt::Result {
    let cards = work.objects_card_clean().zip(work.bytes_card_clean());
    let built_in = [
        work.scan_rate().map(|rate| format!("scan rate {} a thread", byte_rate(rate))),
        cards.map(|(objects, size)| {
            format!("card cleaning {} ({})", plural(objects, "object"), bytes(size))
        }),
        work.split_arrays_processed().map(|splits| format!("array splits {}", count(splits))),
    ];
    let declared = work.counters().map(|(name, value)| format!("{} {}", text(name), count(value)));
    list(f, "counts", built_in.into_iter().flatten().chain(declared))
}

/// A lone phase that is the whole cycle would only repeat the heading.
fn has_phases_to_show(record: &CycleRecord) -> bool {
    let is_whole_cycle =
        |phase: PhaseRecord<'_>| phase.name() == "mark" && phase.time() == record.wall();
    !record.phases().all(is_whole_cycle)
}

fn phases(record: &CycleRecord) -> Grid {
    let mut grid = Grid::new(&["phase", "time", "", "workers", "least", "mean", "most", "limit"]);
    for phase in record.phases() {
        let mode = match phase.runs() {
            _ if phase.is_part() => "summed".to_owned(),
            runs => {
                let mode = if phase.is_pause() { "pause" } else { "concurrent" };
                if runs > 1 { format!("{} × {mode}", count(runs)) } else { mode.to_owned() }
            }
        };
        let (workers, times) = (phase.workers().count(), phase.worker_times());
        let spread = [times.min(), times.mean(), times.max()].map(|value| or_dash(value, time));
        let by_worker = [workers.to_string()].into_iter().chain(spread);
        let by_worker = by_worker.map(|cell| if workers == 0 { String::new() } else { cell });
        let limit = if phase.is_parallel() { phase.limit().name() } else { "" };
        let label = "  ".repeat(phase.depth()) + &text(phase.name());
        grid.row(
            [label, or_dash(phase.time(), time), mode]
                .into_iter()
                .chain(by_worker)
                .chain([limit.to_owned()]),
        );
    }
    let outside = ["(outside phases)".to_owned(), or_dash(record.time_outside_phases(), time)];
    grid.row(outside.into_iter().chain(std::iter::repeat_n(String::new(), 6)));
    grid
}

fn shares(split: &TimeSplit) -> Grid {
    let mut grid = Grid::new(&["workers' time", &time(split.total()), "", ""]);
    for (share, length) in split.shares() {
        let fraction = split.fraction(share);
        let bar = "#".repeat((fraction.unwrap_or(0.0) * BAR_COLUMNS).round() as usize);
        grid.row([label(share).to_owned(), time(length), or_dash(fraction, percent), bar]);
    }
    grid
}

fn label(share: Share) -> &'static str {
    match share {
        Share::Scanning => "scanning",
        Share::OnCpu => "scanning, on CPU",
        Share::OffCpu => "scanning, off CPU",
        Share::LateStart => "late start",
        Share::OutOfWork => "out of work",
        Share::OutOfWorkSpinning => "out of work, spinning",
        Share::OutOfWorkBlocked => "out of work, blocked",
        Share::Barrier => "barrier",
        Share::BarrierSpinning => "barrier, spinning",
        Share::BarrierBlocked => "barrier, blocked",
        Share::Unattributed => "unattributed",
    }
}

fn cpu(f: &mut fmt::Formatter<'_>, record: &CycleRecord) -> fmt::Result {
    let cpu = record.cpu();
    let named =
        |name: &str, value: Option<Duration>| Some(format!("{} {}", text(name), time(value?)));
    let groups = |is_gc| cpu.groups().filter(move |group| group.is_gc() == is_gc);
    let total = or_dash(cpu.gc_total(), |total| format!("{} in all", time(total)));
    list(
        f,
        "GC CPU",
        [total]
            .into_iter()
            .chain(groups(true).filter_map(|group| named(group.name(), group.time()))),
    )?;
    list(f, "other CPU", groups(false).filter_map(|group| named(group.name(), group.time())))?;
    list(
        f,
        "process CPU",
        [named("user", cpu.user()), named("system", cpu.system())].into_iter().flatten(),
    )
}
