//! The sentences and tables that the terminal and the page share.

use std::cmp::Reverse;

use mark_stats::{CycleRecord, KindSummary, Scaling, Work};

use crate::run::{Finding, Pauses, Run};
use crate::table::Table;
use crate::units::{self, count, dash_or, duration, name, nanos, offset, percent, plural, time};

/// A cycle's work is named as a cause from this many times its kind's mean. Heaps vary by less.
const UNUSUAL_WORK: f64 = 1.5;

/// Where no work is counted, numbers of workers are compared only if they changed this often. A
/// pool that started late would set a young heap against a grown one.
const ALTERNATING: u64 = 4;

/// Ways to count work, the best first.
const MEASURES: [fn(&Work<'_>) -> Option<u64>; 3] =
    [|work| work.bytes_scanned(), |work| work.objects_scanned(), |work| work.objects_marked()];

pub fn title(run: &Run) -> String {
    let program = run.facts.header.as_ref().and_then(|header| header.program.as_deref());
    name(program.unwrap_or(&run.facts.name))
}

/// What was read, and where it ran.
pub fn setting(run: &Run) -> Vec<String> {
    let header = run.facts.header.clone().unwrap_or_default();
    let kind = run.kind.as_ref().map(|kind| format!(" of kind {}", name(kind))).unwrap_or_default();
    let during = match run.stretch.start {
        _ if run.length() == 0 && run.cycles.count == 0 => String::new(),
        0 => format!(" in {}", time(run.length() as f64)),
        start => format!(" from {} to {}", offset(start), offset(run.stretch.end)),
    };
    let workers = run.cycles.workers.map(|(fewest, most)| match most - fewest {
        0 => plural(most as u64, "worker"),
        _ => format!("{fewest} to {most} workers"),
    });
    let items = [
        Some(format!("{}{kind}{during}", plural(run.cycles.count, "cycle"))),
        workers,
        header.cpus.map(|cpus| plural(cpus, "CPU")),
        header.quota.map(|quota| format!("a quota of {quota:.2} CPUs")),
        header.pid.map(|pid| format!("pid {pid}")),
        run.facts.origin.and_then(units::date),
    ];
    items.into_iter().flatten().collect()
}

/// How much of the run a finding speaks for.
pub fn extent(run: &Run, finding: &Finding) -> String {
    let cycles = format!("{} of {}", count(finding.cycles), plural(run.cycles.count, "cycle"));
    match run.cycles.findings.share_of(finding) {
        Some((share, of)) => format!("{cycles}, {} of {of}", percent(share)),
        None => cycles,
    }
}

pub fn share_paused(run: &Run) -> Option<String> {
    let bound = if run.missing > 0 { "at least " } else { "" };
    Some(format!("{bound}{}", percent(run.share_paused()?)))
}

/// A row for all pauses, and one for each kind if there are several.
pub fn pauses(run: &Run) -> Table {
    let numbers = ["count", "total", "p50", "p90", "p99", "p99.9", "longest"];
    let mut table = Table::new(&["pauses"], &numbers, &[]);
    let mut row = |label: String, pauses: &Pauses| {
        let [p50, p90, p99, p999] = [500, 900, 990, 999].map(|rank| pauses.percentile(rank));
        let times = [pauses.sum(), p50, p90, p99, p999, pauses.longest];
        let times = times.map(|nanos| dash_or(nanos, |nanos| time(nanos as f64)));
        table.row([label, count(pauses.count)].into_iter().chain(times));
    };
    if run.cycles.kinds.len() > 1 {
        row("all".to_owned(), &run.cycles.pauses);
    }
    run.cycles.kinds.iter().for_each(|(kind, pauses)| row(name(kind), pauses));
    table
}

pub fn worst(run: &Run) -> Table {
    let length = if run.cycles.pauses.longest.is_some() { "pause" } else { "wall" };
    let kind = if run.cycles.kinds.len() > 1 { &["kind", "why"][..] } else { &["why"] };
    let mut table = Table::new(&[], &["worst cycle", "at", length], kind);
    for record in &run.cycles.worst {
        let length = record.longest_pause().or(record.wall().filter(|_| length == "wall"));
        let place = dash_or(record.start(), |start| offset(nanos(start)));
        let cells = [record.number().to_string(), place, dash_or(length, duration)];
        let kind = (kind.len() > 1).then(|| name(record.kind()));
        table.row(cells.into_iter().chain(kind).chain([why(run, record)]));
    }
    table
}

/// The cycle's verdict, after its work and its workers if they were unusual: busy workers lose
/// nothing, and may still be slow.
pub fn why(run: &Run, record: &CycleRecord) -> String {
    let headline = record.verdict().headline();
    let kind = run.cycles.summary.as_ref().and_then(|summary| summary.kind(record.kind()));
    let times_usual = kind.and_then(|kind| {
        let (own, all) = MEASURES.iter().find_map(|of| of(&record.work()).zip(of(&kind.work())))?;
        let others = all.checked_sub(own).filter(|&others| others > 0)?;
        Some(own as f64 * kind.cycles().saturating_sub(1) as f64 / others as f64)
    });
    let work = times_usual.filter(|&times| times >= UNUSUAL_WORK);
    let work = work.map(|times| format!("{times:.1}× the usual work. "));
    let workers = record.workers().count();
    let workers = (run.cycles.workers.is_some_and(|(_, most)| (1..most).contains(&workers)))
        .then(|| format!("Only {}. ", plural(workers as u64, "worker")));
    work.into_iter().chain(workers).collect::<String>() + headline
}

/// The kinds that ran.
pub fn kinds(run: &Run) -> impl Iterator<Item = KindSummary<'_>> {
    run.cycles.summary.iter().flat_map(|summary| summary.kinds()).filter(|kind| kind.cycles() > 0)
}

/// The kinds that ran with several numbers of workers, the one that paused longest first.
pub fn scalings(run: &Run) -> Vec<(String, Scaling<'_>)> {
    let counts_work = |work: Work<'_>| MEASURES.iter().any(|of| of(&work).is_some());
    let is_fair = |kind: &KindSummary<'_>| {
        counts_work(kind.work()) || run.cycles.worker_changes >= ALTERNATING
    };
    let mut kinds: Vec<_> = kinds(run).filter(is_fair).collect();
    kinds.sort_by_key(|kind| Reverse(kind.pause_times().sum()));
    kinds.into_iter().filter_map(|kind| Some((name(kind.name()), kind.scaling()?))).collect()
}

/// The kinds share `most` rows, which go to their longest phases.
pub fn phases(run: &Run, most: usize) -> Table {
    let numbers = ["cycles", "total", "share", "p50", "p99", "longest"];
    let mut table = Table::new(&["phases"], &numbers, &[]);
    let most = most / kinds(run).count().max(1);
    for kind in kinds(run) {
        let whole = kind.wall_times().sum().filter(|whole| !whole.is_zero());
        let mut row = |label: String, times: &mark_stats::Distribution| {
            let share = times.sum().zip(whole).map(|(own, whole)| own.div_duration_f64(whole));
            let [p50, p99] = [50.0, 99.0].map(|percent| times.percentile(percent));
            let [total, p50, p99, max] =
                [times.sum(), p50, p99, times.max()].map(|time| dash_or(time, duration));
            table.row([label, count(times.count()), total, dash_or(share, percent), p50, p99, max]);
        };
        row(format!("{} cycle", name(kind.name())), kind.wall_times());

        // A part's time is summed over workers, so it has no place among wall times.
        let ran = kind.phases().filter(|phase| !phase.is_part() && phase.times().count() > 0);
        let mut ran: Vec<_> = ran.enumerate().collect();
        let left_out = ran.len().saturating_sub(most);
        ran.sort_by_key(|(_, phase)| Reverse(phase.times().sum()));
        ran.truncate(most);
        ran.sort_by_key(|&(position, _)| position);
        for (_, phase) in ran {
            row("  ".repeat(phase.depth() + 1) + &name(phase.name()), phase.times());
        }
        if left_out > 0 {
            let label = format!("  ({left_out} shorter)");
            table.row([label].into_iter().chain(numbers.map(|_| String::new())));
        }
    }
    table
}
