//! The page of one run: the answer, the findings, and then the evidence.

use std::cmp::Reverse;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use askama::Template;
use mark_stats::{CycleRecord, PhaseRecord, Price, Scaling, ScalingRow, Summary, WorkerRecord};

use super::answer::Answer;
use super::chart::{Chart, Ink};
use super::curves;
use super::losses::{self, Losses};
use super::timeline::Timeline;
use crate::findings::{self, Finding};
use crate::heap::Prediction;
use crate::report::parts;
use crate::report::scaling::{self, Conclusion};
use crate::run::{Blame, Run, Series, Stops, WINDOWS};
use crate::shares::{LostTime, queued_time};
use crate::table::Table;
use crate::units::{self, bytes, clipped, count, dash_or, duration, name, offset, percent, time};

/// Each is as many as a reader will look through.
const FINDINGS: usize = 16;
const PHASE_ROWS: usize = 64;
const PHASES_OF_A_CYCLE: usize = 6;
const WORKER_ROWS: usize = 24;
const CAUSES_IN_A_ROW: usize = 2;
/// No verdict of the library's comes near this, unless it quotes a very long name.
const SENTENCE_CHARS: usize = 600;

#[derive(Template)]
#[template(path = "run.html")]
struct Page {
    title: String,
    subtitle: &'static str,
    setting: Vec<String>,
    warnings: Vec<String>,
    answer: Answer,
    findings: Vec<(Finding, Option<Chart>)>,
    scalings: Vec<ScalingSection>,
    has_cycles: bool,
    has_several_kinds: bool,
    /// A label and a figure each.
    figures: Vec<(&'static str, String)>,
    timeline: Option<Timeline>,
    percentiles: Table,
    totals: Vec<String>,
    losses: Option<Losses>,
    worst: Vec<Cycle>,
    phases: Table,
    utilisation: Option<Chart>,
    windows: Table,
    why_no_utilisation: String,
}

struct ScalingSection {
    kind: String,
    conclusion: Conclusion,
    chart: Chart,
    table: Table,
}

struct Cycle {
    number: u64,
    length: String,
    place: String,
    has_pause: bool,
    ink: Ink,
    why: String,
    evidence: String,
    advice: String,
    facts: Vec<String>,
    phases: Vec<String>,
    losses: Option<Losses>,
    workers: Table,
    workers_left_out: usize,
}

pub fn write_run(run: &Run, path: &Path) -> Result<()> {
    let empty: Series = Series::default();
    let series: &Series = run.cycles.series.as_ref().unwrap_or(&empty);
    let findings: Vec<Finding> = findings::of(run);
    let prices: Vec<Price<'_>> = run.cycles.summary.iter().flat_map(Summary::prices).collect();
    let with_curve = |finding: Finding| {
        let curve: Option<Chart> = finding.advised.and_then(|it: Prediction| curves::heap(run, it));
        (finding, curve)
    };
    let page: Page = Page {
        title: parts::title(run),
        subtitle: "GC report",
        setting: parts::setting(run),
        warnings: run.all_warnings(),
        answer: Answer::of(run, &findings),
        findings: findings.into_iter().take(FINDINGS).map(with_curve).collect(),
        scalings: parts::scalings(run).into_iter().map(scaling_section).collect(),
        has_cycles: run.cycles.count > 0,
        has_several_kinds: run.cycles.kinds.len() > 1,
        figures: figures(run),
        timeline: Timeline::of(run, series),
        percentiles: parts::pauses(run),
        totals: parts::totals(run),
        losses: Losses::of(&series.lost, &prices),
        worst: run.cycles.worst.iter().map(|record: &CycleRecord| cycle(run, record)).collect(),
        phases: parts::phases(run, PHASE_ROWS),
        utilisation: curves::utilisation(run),
        windows: windows(run),
        why_no_utilisation: match run.stops {
            Err(_) if run.utilisation(WINDOWS[0].1).is_some() => parts::utilisation(run),
            Err(cause) => format!("Not measured, as {cause}."),
            Ok(_) => "No pause took any of the program's time.".to_owned(),
        },
    };
    super::write(&page, path)
}

fn figures(run: &Run) -> Vec<(&'static str, String)> {
    let pauses: &crate::run::Pauses = &run.cycles.pauses;
    let length = |nanos: Option<u64>| dash_or(nanos, |nanos: u64| time(nanos as f64));
    vec![
        ("Time paused", dash_or(parts::share_paused(run), String::from)),
        ("Pauses", count(pauses.count)),
        ("Median pause", length(pauses.percentile(500))),
        ("p99 pause", length(pauses.percentile(990))),
        ("Longest pause", length(pauses.longest)),
        ("Peak heap", dash_or(run.heap.peak, |peak: u64| bytes(peak as f64))),
    ]
}

fn windows(run: &Run) -> Table {
    let mut table: Table = Table::new(&["window"], &["left to the program", "worst began at"], &[]);
    for (label, window) in WINDOWS {
        if let Some((share, start)) =
            run.stops.as_ref().ok().and_then(|it: &Stops| it.worst_window(window))
        {
            table.row([label.to_owned(), percent(share), offset(start)]);
        }
    }
    table
}

fn scaling_section((kind, scaling): (String, Scaling<'_>)) -> ScalingSection {
    let rows: Vec<ScalingRow<'_>> = scaling.rows().collect();
    let mut table: Table = Table::new(&[""], &["cycles", "pause", "speedup"], &["lost to"]);
    for row in &rows {
        let losses = scaling::losses(row).into_iter().take(CAUSES_IN_A_ROW);
        let losses = losses.map(|(cause, lost): (&str, f64)| format!("{cause} ({lost:.2})"));
        table.row([
            scaling::crew(row),
            count(row.cycles()),
            duration(row.pause()),
            format!("{:.2}×", row.speedup()),
            losses.collect::<Vec<String>>().join(", "),
        ]);
    }
    let conclusion: Conclusion = Conclusion::of(&scaling);
    let chart: Chart = curves::scaling(&rows, conclusion.workers);
    ScalingSection { kind, conclusion, chart, table: table.without_blank_columns() }
}

fn cycle(run: &Run, record: &CycleRecord) -> Cycle {
    let size = |size: u64| bytes(size as f64);
    let heap: Option<(u64, u64)> = record.heap_before().zip(record.heap_after());
    let facts: [Option<String>; 4] = [
        Some(name(record.kind())),
        record.cause().map(name),
        record.started_at().and_then(units::date).map(|date: String| format!("began {date}")),
        heap.map(|(before, after): (u64, u64)| format!("heap {} to {}", size(before), size(after))),
    ];
    let mut phases: Vec<PhaseRecord<'_>> =
        record.phases().filter(|it: &PhaseRecord<'_>| !it.is_part()).collect();
    phases.sort_by_key(|phase: &PhaseRecord<'_>| Reverse(phase.time()));
    let phases = phases.iter().take(PHASES_OF_A_CYCLE).map(|phase: &PhaseRecord<'_>| {
        format!("{} {}", clipped(phase.path(), 48), dash_or(phase.time(), duration))
    });
    let lost: LostTime = LostTime::of(record);
    Cycle {
        number: record.number(),
        length: dash_or(record.longest_pause().or(record.wall()), duration),
        place: parts::place(record),
        has_pause: record.longest_pause().and(record.start()).is_some(),
        ink: losses::ink_of(Blame::of(record.verdict())),
        why: parts::why(run, record),
        evidence: clipped(&losses::evidence(record, &lost), SENTENCE_CHARS),
        advice: record.verdict().advice().to_string(),
        facts: facts.into_iter().flatten().collect(),
        phases: phases.collect(),
        losses: Losses::of(&lost, &record.prices()),
        workers: workers(record),
        workers_left_out: record.workers().count().saturating_sub(WORKER_ROWS),
    }
}

/// Of many workers, only the busiest and the idlest.
fn workers(record: &CycleRecord) -> Table {
    let mut workers: Vec<WorkerRecord<'_>> = record.workers().collect();
    if let left_out @ 1.. = workers.len().saturating_sub(WORKER_ROWS) {
        workers.sort_by_key(|it: &WorkerRecord<'_>| (it.work().scan_time(), it.work().cpu_time()));
        workers.drain(WORKER_ROWS / 2..WORKER_ROWS / 2 + left_out);
        workers.sort_by_key(WorkerRecord::index);
    }
    let numbers: [&str; 5] = ["objects", "scanned", "in scans", "on a CPU", "queued"];
    let mut table: Table = Table::new(&["over the whole cycle"], &numbers, &[]);
    for worker in &workers {
        let work: &mark_stats::Work<'_> = worker.work();
        let times: [Option<Duration>; 3] = [work.scan_time(), work.cpu_time(), queued_time(work)];
        let cells: [String; 3] = [
            format!("worker {}", worker.index()),
            dash_or(work.objects_scanned().or(work.objects_marked()), count),
            dash_or(work.bytes_scanned(), |scanned: u64| bytes(scanned as f64)),
        ];
        table.row(cells.into_iter().chain(times.map(|it: Option<Duration>| dash_or(it, duration))));
    }
    table.without_blank_columns()
}
