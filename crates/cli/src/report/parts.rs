//! The sentences and tables that the terminal and the page share.

use std::cmp::Reverse;
use std::time::Duration;

use mark_stats::{CycleRecord, Distribution, KindSummary, PhaseSummary, Scaling, Summary, Work};

use crate::input::{End, Header};
use crate::run::{Kind, Pauses, Repeats, Run, WINDOWS, longest_pause};
use crate::table::Table;
use crate::units::{
    self, bytes, count, dash_or, duration, name, nanos, offset, percent, plural, time,
};

/// A cycle's work is named as a cause from this many times its kind's mean. Heaps vary by less.
const UNUSUAL_WORK: f64 = 1.5;

/// As many causes or counters as fit on a line or two.
const LISTED: usize = 4;

/// Ways to count work, the best first.
const MEASURES: [fn(&Work<'_>) -> Option<u64>; 3] = [
    |work: &Work<'_>| work.bytes_scanned(),
    |work: &Work<'_>| work.objects_scanned(),
    |work: &Work<'_>| work.objects_marked(),
];

pub fn title(run: &Run) -> String {
    let program: Option<&str> =
        run.facts.header.as_ref().and_then(|header: &Header| header.program.as_deref());
    name(program.unwrap_or(&run.facts.name))
}

/// What was read, and where it ran.
pub fn setting(run: &Run) -> Vec<String> {
    let header: Header = run.facts.header.clone().unwrap_or_default();
    let kind: String = run
        .kind
        .as_ref()
        .map(|kind: &String| format!(" of kind {}", name(kind)))
        .unwrap_or_default();
    let during: String = match run.stretch.start {
        _ if run.length() == 0 && run.cycles.count == 0 => String::new(),
        0 => format!(" in {}", time(run.length() as f64)),
        start => format!(" from {} to {}", offset(start), offset(run.stretch.end)),
    };
    // A few cycles' workers would pass for those of the run.
    let are_known: bool = run.cycles.without_workers <= run.cycles.count / 2;
    let workers: Option<String> =
        run.cycles.workers.filter(|_| are_known).map(|(fewest, most): (usize, usize)| {
            match most - fewest {
                0 => plural(most as u64, "worker"),
                _ => format!("{fewest} to {most} workers"),
            }
        });
    let items: [Option<String>; 7] = [
        Some(format!("{}{kind}{during}", plural(run.cycles.count, "cycle"))),
        (!run.facts.coverage.is_complete()).then(|| "partial run".to_owned()),
        workers,
        header.cpus.map(|cpus: u64| plural(cpus, "CPU")),
        header.quota.map(|quota: f64| format!("a quota of {quota:.2} CPUs")),
        header.pid.map(|pid: u64| format!("pid {pid}")),
        run.facts.origin.and_then(units::date),
    ];
    items.into_iter().flatten().collect()
}

/// How much of the run GC took, and what the heap held.
pub fn headline(run: &Run) -> String {
    match (&run.cycles.summary, run.cycles.worst.first()) {
        (_, Some(record)) if run.is_within_a_cycle => format!(
            "This stretch was paused for {} of its time by cycle {}, which began before it.",
            dash_or(share_paused(run), String::from),
            record.number()
        ),
        _ if run.differs_from_summary() => format!(
            "GC took {} of this run: {} of {}, in {}.",
            dash_or(share_paused(run), String::from),
            time(run.paused as f64),
            time(run.length() as f64),
            plural(run.cycles.count.saturating_add(run.open.len() as u64), "cycle")
        ),
        (Some(summary), _) => summary.headline(),
        (None, _) if !run.open.is_empty() => "No cycle has finished.".to_owned(),
        (None, _) => "There are no cycles to judge.".to_owned(),
    }
}

/// A sentence each on the heap, the process, the causes and the counters, as far as the run has them.
pub fn totals(run: &Run) -> Vec<String> {
    let (heap, size) = (&run.heap, |size: u64| bytes(size as f64));
    let rate = |all: u64| bytes(all as f64 / run.length().max(1) as f64 * 1e9);
    let derived: &str = if heap.is_derived { " (judging by the heap's growth)" } else { "" };
    let of_heap: [Option<String>; 3] = [
        heap.peak.map(|peak: u64| format!("{} at its peak", size(peak))),
        heap.limit.map(|limit: u64| format!("a limit of {}", size(limit))),
        heap.allocated.map(|all: u64| format!("{}/s allocated{derived}", rate(all))),
    ];

    let mut causes: Vec<(&String, &(u64, u64))> = run.cycles.causes.iter().collect();
    causes.sort_by_key(|&(_, &(_, paused)): &(_, &(_, u64))| Reverse(paused));
    let causes =
        causes.iter().take(LISTED).map(|&(cause, &(cycles, paused)): &(&String, &(u64, u64))| {
            format!("{} {} in {}", name(cause), time(paused as f64), plural(cycles, "cycle"))
        });
    let counters =
        run.cycles.summary.iter().flat_map(|summary: &Summary| summary.work().counters());
    let counters = counters.filter(|&(_, total): &(&str, u64)| total > 0);
    let counters =
        counters.map(|(counter, total): (&str, u64)| format!("{} {}", name(counter), count(total)));
    let end: Option<End> = run.facts.coverage.end;
    let of_process: [Option<String>; 2] = [
        end.and_then(|end: End| end.process_cpu_ns)
            .map(|cpu: u64| format!("{} of CPU time", time(cpu as f64))),
        end.and_then(|end: End| end.peak_resident_bytes)
            .map(|peak: u64| format!("{} resident at its peak", size(peak))),
    ];
    let lists: [(&str, Vec<String>); 4] = [
        ("Heap", of_heap.into_iter().flatten().collect()),
        ("Process", of_process.into_iter().flatten().collect()),
        ("Pause time by cause", causes.collect()),
        ("Counters", counters.collect()),
    ];
    let lists = lists.into_iter().filter(|(_, items): &(_, Vec<String>)| !items.is_empty());
    lists
        .map(|(label, items): (&str, Vec<String>)| format!("{label}: {}.", items.join(", ")))
        .collect()
}

/// A row for each of several runs of one program.
pub fn runs(run: &Run, others: &[Run]) -> Table {
    let numbers: [&str; 6] = ["workers", "cycles", "elapsed", "paused", "longest", "peak heap"];
    let mut table: Table = Table::new(&["run"], &numbers, &[""]);
    for (run, note) in others.iter().map(|other: &Run| (other, "")).chain([(run, "shown above")]) {
        let times: [Option<u64>; 3] =
            [Some(run.length()), run.cycles.pauses.sum(), run.cycles.pauses.longest];
        let workers: String = dash_or(run.cycles.workers, |(_, most): (_, usize)| most.to_string());
        let cells = [name(&run.facts.name), workers, count(run.cycles.count)].into_iter();
        let cells = cells
            .chain(times.map(|nanos: Option<u64>| dash_or(nanos, |nanos: u64| time(nanos as f64))));
        table.row(
            cells.chain([dash_or(run.heap.peak, |peak: u64| bytes(peak as f64)), note.to_owned()]),
        );
    }
    table.without_blank_columns()
}

pub fn share_paused(run: &Run) -> Option<String> {
    let bound: &str = if run.missing > 0 || !run.open.is_empty() { "at least " } else { "" };
    Some(format!("{bound}{}", percent(run.share_paused()?)))
}

/// The share of the time paused, and the least that any window left to the program.
pub fn utilisation(run: &Run) -> String {
    let windows = WINDOWS.iter().filter_map(|&(length, window): &(&str, u64)| {
        Some(format!("{} in {length}", percent(run.utilisation(window)?)))
    });
    let windows: String = windows.collect::<Vec<String>>().join(", ");
    let figures: String = match run.stops {
        _ if !windows.is_empty() => windows,
        Err(cause) => format!("not measured, as {cause}"),
        Ok(_) => "not measured, as the run is under 1 ms".to_owned(),
    };
    let paused: Option<String> =
        share_paused(run).map(|share: String| format!("Paused for {share} of the time. "));
    let counted: &str = if run.kind.is_some() { ", counting pauses of every kind" } else { "" };
    format!("{}Minimum utilisation{counted}: {figures}.", paused.unwrap_or_default())
}

/// A row for all pauses, and one for each kind if there are several.
pub fn pauses(run: &Run) -> Table {
    let numbers: [&str; 7] = ["count", "total", "p50", "p90", "p99", "p99.9", "longest"];
    let mut table: Table = Table::new(&["pauses"], &numbers, &[]);
    let mut row = |label: String, pauses: &Pauses| {
        let [p50, p90, p99, p999]: [Option<u64>; 4] =
            [500, 900, 990, 999].map(|rank: u16| pauses.percentile(rank));
        let times: [Option<u64>; 6] = [pauses.sum(), p50, p90, p99, p999, pauses.longest];
        let times: [String; 6] =
            times.map(|nanos: Option<u64>| dash_or(nanos, |nanos: u64| time(nanos as f64)));
        table.row([label, count(pauses.count)].into_iter().chain(times));
    };
    if run.cycles.kinds.len() > 1 {
        row("all".to_owned(), &run.cycles.pauses);
    }
    run.cycles.kinds.iter().for_each(|kind: &Kind| row(name(&kind.name), &kind.pauses));
    table
}

pub fn worst(run: &Run) -> Table {
    let length: &str = if run.cycles.pauses.longest.is_some() { "pause" } else { "wall" };
    let kind: &[&str] = if run.cycles.kinds.len() > 1 { &["kind", "why"][..] } else { &["why"] };
    let mut table: Table = Table::new(&[], &["worst cycle", "at", length], kind);
    for record in &run.cycles.worst {
        let length: Option<Duration> =
            record.longest_pause().or(record.wall().filter(|_| length == "wall"));
        let cells: [String; 3] =
            [record.number().to_string(), place(record), dash_or(length, duration)];
        let kind: Option<String> = (kind.len() > 1).then(|| name(record.kind()));
        table.row(cells.into_iter().chain(kind).chain([why(run, record)]));
    }
    table
}

/// When the cycle's longest pause began, or with no pause, the cycle itself.
pub fn place(record: &CycleRecord) -> String {
    match (longest_pause(record), record.start().map(nanos)) {
        (Some(pause), _) => offset(pause.start),
        (None, Some(start)) if record.longest_pause().is_some() => {
            format!("after {}", offset(start))
        }
        (None, start) => dash_or(start, offset),
    }
}

/// The cycle's verdict, after its work and its workers if they were unusual: busy workers lose
/// nothing, and may still be slow.
pub fn why(run: &Run, record: &CycleRecord) -> String {
    let headline: &str = record.verdict().headline();
    let kind: Option<KindSummary<'_>> =
        run.cycles.summary.as_ref().and_then(|summary: &Summary| summary.kind(record.kind()));
    let times_usual: Option<f64> = kind.and_then(|kind: KindSummary<'_>| {
        let (own, all): (u64, u64) =
            MEASURES.iter().find_map(|of: &fn(&Work<'_>) -> Option<u64>| {
                of(&record.work()).zip(of(&kind.work()))
            })?;
        let others: u64 = all.checked_sub(own).filter(|&others: &u64| others > 0)?;
        Some(own as f64 * kind.cycles().saturating_sub(1) as f64 / others as f64)
    });
    let work: Option<f64> = times_usual.filter(|&times: &f64| times >= UNUSUAL_WORK);
    let work: Option<String> = work.map(|times: f64| format!("{times:.1}× the usual work. "));
    let workers: usize = record.workers().count();
    let workers: Option<String> =
        (run.cycles.workers.is_some_and(|(_, most): (_, usize)| (1..most).contains(&workers)))
            .then(|| format!("Only {}. ", plural(workers as u64, "worker")));
    work.into_iter().chain(workers).collect::<String>() + headline
}

/// The kinds that ran.
pub fn kinds(run: &Run) -> impl Iterator<Item = KindSummary<'_>> {
    run.cycles
        .summary
        .iter()
        .flat_map(|summary: &Summary| summary.kinds())
        .filter(|kind: &KindSummary<'_>| kind.cycles() > 0)
}

/// The kinds that ran with several numbers of workers, the one that paused longest first.
pub fn scalings(run: &Run) -> Vec<(String, Scaling<'_>)> {
    let mut kinds: Vec<KindSummary<'_>> = kinds(run).collect();
    kinds.sort_by_key(|kind: &KindSummary<'_>| Reverse(kind.pause_times().sum()));
    kinds
        .into_iter()
        .filter_map(|kind: KindSummary<'_>| Some((name(kind.name()), kind.scaling()?)))
        .collect()
}

/// The kinds share `most` rows, which go to their longest phases. A share is of its kind's pause
/// time, or if that has none, of its wall time. A percentile is of single repeats.
pub fn phases(run: &Run, most: usize) -> Table {
    let numbers: [&str; 7] = ["cycles", "repeats", "total", "share", "p50", "p99", "longest"];
    let mut table: Table = Table::new(&["phases"], &numbers, &[]);
    let most: usize = most / kinds(run).count().max(1);
    for summary in kinds(run) {
        let Some(kind) = run.cycles.kinds.iter().find(|it: &&Kind| it.name == summary.name())
        else {
            continue;
        };
        let paused: Option<u64> = kind.pauses.sum().filter(|&sum: &u64| sum > 0);
        let whole: Option<u64> =
            paused.or(summary.wall_times().sum().map(nanos)).filter(|&it: &u64| it > 0);
        let mut row = |label: String, times: &Distribution, repeats: Option<&Repeats>| {
            let total: Option<u64> = times.sum().map(nanos);
            let has_share: bool =
                paused.is_none() || repeats.is_some_and(|it: &Repeats| it.is_pause);
            let share: Option<f64> =
                total.zip(whole).map(|(own, whole): (u64, u64)| own as f64 / whole as f64);
            let repeats: Option<&Repeats> =
                repeats.filter(|it: &&Repeats| it.count > times.count());
            let lengths: [Option<u64>; 3] = [500, 990, 1000].map(|rank: u16| match repeats {
                // The phase is all of its kind's pauses, whose lengths are kept even if unlisted.
                Some(it) if it.count == kind.pauses.count && total == paused => {
                    kind.pauses.percentile(rank)
                }
                Some(it) => it.percentile(rank),
                None if rank == 1000 => times.max().map(nanos),
                None => times.percentile(f64::from(rank) / 10.0).map(nanos),
            });
            let show = |nanos: Option<u64>| dash_or(nanos, |nanos: u64| time(nanos as f64));
            let repeats: String = repeats.map(|it: &Repeats| count(it.count)).unwrap_or_default();
            let share: String = if has_share { dash_or(share, percent) } else { String::new() };
            table.row(
                [label, count(times.count()), repeats, show(total), share]
                    .into_iter()
                    .chain(lengths.map(show)),
            );
        };
        row(format!("{} cycle", name(summary.name())), summary.wall_times(), None);

        // A part's time is summed over workers, so it has no place among wall times.
        let ran = summary
            .phases()
            .filter(|phase: &PhaseSummary<'_>| !phase.is_part() && phase.times().count() > 0);
        let mut ran: Vec<(usize, PhaseSummary<'_>)> = ran.enumerate().collect();
        let left_out: usize = ran.len().saturating_sub(most);
        ran.sort_by_key(|(_, phase): &(_, PhaseSummary<'_>)| Reverse(phase.times().sum()));
        ran.truncate(most);
        ran.sort_by_key(|&(position, _): &(usize, _)| position);
        for (_, phase) in ran {
            let label: String = "  ".repeat(phase.depth() + 1) + &name(phase.name());
            row(label, phase.times(), kind.phases.get(phase.path()));
        }
        if left_out > 0 {
            let label: String = format!("  ({left_out} shorter)");
            table.row([label].into_iter().chain(numbers.map(|_| String::new())));
        }
    }
    table.without_blank_columns()
}
