//! One cycle, for a person.

use std::fmt::{self, Display};
use std::time::Duration;

use super::causes::HOW_TO_GET_A_BASELINE;
use super::cycle_words::{Advice, Cost, Evidence, Subject, headline};
use super::grid::{Grid, list, paragraph};
use super::units::{byte_rate, bytes, count, or_dash, percent, plural, text, time};
use crate::cpu::{CpuSnapshot, GroupTime};
use crate::record::{
    Baseline, Cause, CycleRecord, Limit, LostTime, PhaseRecord, Share, TimeSplit, Warnings, Work,
    WorkerRecord,
};
use crate::recorder::FinishedCycle;
use crate::stats::Spread;

const BAR_COLUMNS: f64 = 50.0;
const MOVED_WAITS: &str =
    "(In the verdict, time spent waiting for a CPU, or for a worker with none, counts as off CPU.)";
const ESTIMATED: &str =
    "(Its CPU times are estimated from sampled cycles, and the verdict rests on them.)";

/// A report within 100 columns: the verdict, the workers, the phases, and where the time went.
///
/// It is for people, and its layout may change. Programs should read [`CycleRecord::line`].
impl Display for CycleRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_off() {
            return f.write_str("The recorder is off, so nothing was measured.");
        }
        heading(f, self)?;
        writeln!(f)?;
        verdict(f, self)?;
        if self.workers().next().is_some() {
            write!(f, "\n{}", workers(self))?;
        }
        counts(f, &self.work())?;
        if has_phases_to_show(self) {
            write!(f, "\n{}", phases(self))?;
        }
        if let Some(shares) = shares(self) {
            write!(f, "\n{shares}")?;
            if has_moved_waits(self) {
                writeln!(f, "{MOVED_WAITS}")?;
            }
        }
        writeln!(f)?;
        cpu(f, self)?;
        if self.is_estimated() {
            writeln!(f, "{ESTIMATED}")?;
        }
        Warnings::of(self).fmt(f)?;
        limit(f, self)
    }
}

impl Display for FinishedCycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        CycleRecord::fmt(self, f)
    }
}

fn heading(f: &mut fmt::Formatter<'_>, record: &CycleRecord) -> fmt::Result {
    let pauses: String =
        match (record.pause_count(), record.pause_time().zip(record.longest_pause())) {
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
    let items: [Option<String>; 5] = [
        Some(text(record.kind())),
        record.cause().map(text),
        record.wall().map(time),
        Some(plural(record.workers().count() as u64, "worker")),
        Some(pauses),
    ];
    list(f, &format!("GC {}", record.number()), items.into_iter().flatten())
}

fn verdict(f: &mut fmt::Formatter<'_>, record: &CycleRecord) -> fmt::Result {
    let mut say = |lead: &str, subject: Subject<'_>| {
        writeln!(f, "{lead}{}.", headline(subject))?;
        paragraph(f, &Evidence(subject).to_string())?;
        paragraph(f, &Advice(subject).to_string())
    };
    let subject: Subject<'_> = record.verdict().subject();
    say("", subject)?;
    if matches!(subject, Subject::Serial(_) | Subject::Pause(_)) && record.split().is_some() {
        say("\nOver the parallel phases: ", Subject::Parallel(record, None))?;
    }
    Ok(())
}

/// The last lines, with no newline after them.
fn limit(f: &mut fmt::Formatter<'_>, record: &CycleRecord) -> fmt::Result {
    // A verdict of `none` has said this already.
    if record.most_workers() > 1 && !matches!(record.limit(), Limit::None | Limit::Unknown) {
        let lacking = |why: &str| format!("not measured, as {why}. {HOW_TO_GET_A_BASELINE}");
        let comparison: String = match record.judgement.cycle.baseline {
            Baseline::Compared(comparison) => Cost(comparison).to_string(),
            Baseline::Absent => lacking("no cycle had fewer workers"),
            Baseline::Unlike => lacking("no recent cycle did the same work with fewer"),
        };
        paragraph(f, &format!("slower scanning: {comparison}"))?;
    }
    write!(f, "limit: {}", record.limit())?;
    if let Some(reason) = record.reason() {
        write!(f, ", {reason}")?;
    }
    let inferred: &str = if record.verdict().is_inferred() { "inferred, " } else { "" };
    let busy: String =
        or_dash(record.split().and_then(|split: TimeSplit| split.efficiency()), percent);
    let imbalance: String = or_dash(record.imbalance(), |ratio: f64| format!("{ratio:.2}×"));
    write!(f, " ({inferred}scanning on CPU {busy}, imbalance {imbalance})")
}

fn workers(record: &CycleRecord) -> Grid {
    let mut grid: Grid = Grid::new(&[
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
    let mut row = |label: String, work: &Work<'_>, split: Option<TimeSplit>| {
        let counts: [String; 2] = [work.objects_marked(), work.objects_scanned()]
            .map(|objects: Option<u64>| or_dash(objects, count));
        let times: [Option<Duration>; 4] =
            [work.scan_time(), work.work_stall_time(), work.sync_stall_time(), work.cpu_time()];
        let efficiency: String =
            or_dash(split.and_then(|split: TimeSplit| split.efficiency()), percent);
        let cells = [label].into_iter().chain(counts).chain([or_dash(work.bytes_scanned(), bytes)]);
        grid.row(
            cells
                .chain(times.map(|value: Option<Duration>| or_dash(value, time)))
                .chain([efficiency, String::new()]),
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
    let cards: Option<(u64, u64)> = work.objects_card_clean().zip(work.bytes_card_clean());
    let built_in: [Option<String>; 3] = [
        work.scan_rate().map(|rate: f64| format!("scan rate {} a thread", byte_rate(rate))),
        cards.map(|(objects, size): (u64, u64)| {
            format!("card cleaning {} ({})", plural(objects, "object"), bytes(size))
        }),
        work.split_arrays_processed().map(|splits: u64| format!("array splits {}", count(splits))),
    ];
    let declared = work
        .counters()
        .map(|(name, value): (&str, u64)| format!("{} {}", text(name), count(value)));
    list(f, "counts", built_in.into_iter().flatten().chain(declared))
}

/// A lone phase that is the whole cycle would only repeat the heading.
fn has_phases_to_show(record: &CycleRecord) -> bool {
    let is_whole_cycle =
        |phase: PhaseRecord<'_>| phase.name() == "mark" && phase.time() == record.wall();
    !record.phases().all(is_whole_cycle)
}

fn phases(record: &CycleRecord) -> Grid {
    let mut grid: Grid =
        Grid::new(&["phase", "time", "", "workers", "least", "mean", "most", "limit"]);
    let time_only = |label: String, length: Option<Duration>| {
        [label, or_dash(length, time)].into_iter().chain(std::iter::repeat_n(String::new(), 6))
    };
    for phase in record.phases() {
        let mode: String = match phase.runs() {
            _ if phase.is_part() => "summed".to_owned(),
            runs => {
                let mode: &str = if phase.is_pause() { "pause" } else { "concurrent" };
                if runs > 1 { format!("{} × {mode}", count(runs)) } else { mode.to_owned() }
            }
        };
        let (workers, times): (usize, Spread) = (phase.workers().count(), phase.worker_times());
        let spread: [String; 3] = [times.min(), times.mean(), times.max()]
            .map(|value: Option<Duration>| or_dash(value, time));
        let by_worker = [workers.to_string()].into_iter().chain(spread);
        let by_worker =
            by_worker.map(|cell: String| if workers == 0 { String::new() } else { cell });
        let limit: &str = if phase.is_parallel() { phase.limit().name() } else { "" };
        let label: String = "  ".repeat(phase.depth()) + &text(phase.name());
        grid.row(
            [label, or_dash(phase.time(), time), mode]
                .into_iter()
                .chain(by_worker)
                .chain([limit.to_owned()]),
        );
        if phase.has_phases_within() {
            grid.row(time_only("  ".repeat(phase.depth() + 1) + "(own time)", phase.own_time()));
        }
    }
    grid.row(time_only("(outside phases)".to_owned(), record.time_outside_phases()));
    grid
}

/// Workers with no CPU time are left out if others have it, so that those keep their finer shares.
fn shares(record: &CycleRecord) -> Option<Grid> {
    let all: Vec<_> =
        record.workers().filter_map(|worker: WorkerRecord<'_>| worker.split()).collect();
    let is_coarse = |split: &&TimeSplit| {
        split.get(Share::Scanning).is_some() && split.get(Share::OnCpu).is_none()
    };
    let fine = all.iter().filter(|split: &&TimeSplit| !is_coarse(split));
    let (whose, split): (String, TimeSplit) = match fine.clone().copied().reduce(TimeSplit::plus) {
        Some(split) if split.get(Share::OnCpu).is_some() && fine.clone().count() < all.len() => {
            (format!("time of {} of {} workers", fine.count(), all.len()), split)
        }
        _ => ("workers' time".to_owned(), record.split()?),
    };
    let inferred: &str = if split.is_inferred() { "(inferred)" } else { "" };
    let mut grid: Grid = Grid::new(&[&whose, &time(split.total()), "", inferred]);
    for (share, length) in split.shares() {
        let fraction: Option<f64> = split.fraction(share);
        let bar: String = "#".repeat((fraction.unwrap_or(0.0) * BAR_COLUMNS).round() as usize);
        grid.row([label(share).to_owned(), time(length), or_dash(fraction, percent), bar]);
    }
    Some(grid)
}

/// Whether the verdict's figures differ visibly from the shares.
fn has_moved_waits(record: &CycleRecord) -> bool {
    let losses: &LostTime = &record.judgement.cycle.losses;
    let waits: [Option<Duration>; 2] =
        [Share::OutOfWork, Share::Barrier].map(|share: Share| record.split()?.get(share));
    let shown: u128 = waits.into_iter().flatten().map(|time: Duration| time.as_nanos()).sum();
    let blamed: u64 = losses.sum([Cause::OutOfWork, Cause::Barrier]);
    record.most_workers() > 1
        && shown.saturating_sub(blamed.into()) > u128::from(losses.total / 200)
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
    let cpu: &CpuSnapshot = record.cpu();
    let named =
        |name: &str, value: Option<Duration>| Some(format!("{} {}", text(name), time(value?)));
    let groups =
        |is_gc: bool| cpu.groups().filter(move |group: &GroupTime<'_>| group.is_gc() == is_gc);
    let total: String =
        or_dash(cpu.gc_total(), |total: Duration| format!("{} in all", time(total)));
    list(
        f,
        "GC CPU",
        [total].into_iter().chain(
            groups(true).filter_map(|group: GroupTime<'_>| named(group.name(), group.time())),
        ),
    )?;
    unbilled(f, record.serial_time(), cpu.gc_total(), record.work().cpu_time())?;
    list(
        f,
        "other CPU",
        groups(false).filter_map(|group: GroupTime<'_>| named(group.name(), group.time())),
    )?;
    list(
        f,
        "process CPU",
        [named("user", cpu.user()), named("system", cpu.system())].into_iter().flatten(),
    )
}

/// Says so if the GC's CPU time is mostly without the serial time of the pauses. Only workers are
/// billed by default, since a cycle's owner may be any thread, and may change.
pub(super) fn unbilled(
    f: &mut fmt::Formatter<'_>,
    serial: Option<Duration>,
    gc_cpu: Option<Duration>,
    of_workers: Option<Duration>,
) -> fmt::Result {
    let Some((serial, gc_cpu)) = serial.zip(gc_cpu) else { return Ok(()) };
    let of_others: Duration = gc_cpu.saturating_sub(of_workers.unwrap_or_default());
    if of_others >= serial / 2 || serial <= gc_cpu / 10 {
        return Ok(());
    }
    let serial: String = time(serial);
    paragraph(
        f,
        &format!(
            "(GC CPU leaves out {serial} of serial pause time. To count it, have the thread that runs it join a CPU group, or lend it to one.)"
        ),
    )
}
