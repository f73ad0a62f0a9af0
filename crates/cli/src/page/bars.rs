//! Workers' time as stacked bars: for the run, for each phase, and for each worker of a cycle.

use mark_stats::{CycleRecord, Share, WorkerRecord};

use super::ink::Ink;
use super::plot::Key;
use crate::shares::Shares;
use crate::table::Table;
use crate::units::{bytes, clipped, count, dash_or, duration, percent, time};

/// More bars than this are not read one by one.
const MOST_BARS: usize = 24;
/// A segment has room for its figure from this share of a bar.
const LABELLED_FROM: f64 = 0.04;

pub struct Bar {
    pub segments: Vec<Segment>,
}

pub struct Segment {
    pub ink: Ink,
    /// Of the longest bar.
    pub percent: f64,
    pub text: String,
    pub tip: String,
}

/// A table with a bar in each row, after the first cell.
pub struct Bars {
    pub table: Table,
    pub bars: Vec<Bar>,
    pub legend: Vec<Key>,
    /// What was left out, if anything.
    pub note: Option<String>,
}

impl Bar {
    /// A bar of `full` nanoseconds would fill its row.
    fn new(shares: &Shares, full: f64) -> Self {
        let segments = shares.measured().filter(|&(.., nanos)| nanos > 0.0);
        let segments = segments.map(|(share, label, nanos)| {
            let own = nanos / shares.total();
            let has_room = nanos / full >= LABELLED_FROM;
            Segment {
                ink: Ink::of_share(share),
                percent: 100.0 * nanos / full,
                text: if has_room { format!("{:.0}%", own * 100.0) } else { String::new() },
                tip: format!("{}\n{label}\n{}", percent(own), time(nanos)),
            }
        });
        Self { segments: segments.collect() }
    }
}

fn legend(rows: &[&Shares]) -> Vec<Key> {
    let is_drawn = |share: Share| rows.iter().any(|row| row.get(share) > Some(0.0));
    let key = |(share, label): (Share, &str)| Key {
        ink: Ink::of_share(share),
        shape: "square",
        label: label.to_owned(),
    };
    Shares::labels().filter(|&(share, _)| is_drawn(share)).map(key).collect()
}

pub fn of_phases(whole: &Shares, phases: &[(String, Shares)]) -> Option<Bars> {
    let mut rows: Vec<_> =
        phases.iter().map(|(path, shares)| (clipped(path, 48), shares)).collect();
    rows.retain(|(_, shares)| shares.total() > 0.0);
    rows.sort_by(|(_, a), (_, b)| b.total().total_cmp(&a.total()));
    let left_out = rows.len().saturating_sub(MOST_BARS);
    rows.truncate(MOST_BARS);
    if rows.len() > 1 {
        rows.insert(0, ("all".to_owned(), whole));
    }
    let mut table = Table::new(&["parallel phase"], &["workers × time"], &[]);
    rows.iter().for_each(|(path, shares)| table.row([path.clone(), time(shares.total())]));
    (!rows.is_empty()).then(|| Bars {
        table,
        bars: rows.iter().map(|(_, shares)| Bar::new(shares, shares.total())).collect(),
        legend: legend(&[whole]),
        note: (left_out > 0).then(|| format!("{left_out} shorter phases are left out.")),
    })
}

pub fn of_workers(record: &CycleRecord) -> Option<Bars> {
    let mut workers: Vec<_> = record.workers().collect();
    let left_out = workers.len().saturating_sub(MOST_BARS);
    if left_out > 0 {
        workers.sort_by_key(|worker| (worker.work().scan_time(), worker.work().cpu_time()));
        workers.drain(MOST_BARS / 2..MOST_BARS / 2 + left_out);
        workers.sort_by_key(WorkerRecord::index);
    }
    let mut table = Table::new(&["worker"], &["objects", "scanned", "CPU", "queued"], &[]);
    for worker in &workers {
        let work = worker.work();
        table.row([
            worker.index().to_string(),
            dash_or(work.objects_scanned().or(work.objects_marked()), count),
            dash_or(work.bytes_scanned(), |scanned| bytes(scanned as f64)),
            dash_or(work.cpu_time(), duration),
            dash_or(work.queued_time(), duration),
        ]);
    }
    let rows: Vec<_> = workers.iter().map(|worker| Shares::of(worker.split())).collect();
    let full = rows.iter().map(Shares::total).reduce(f64::max)?;
    Some(Bars {
        table: table.without_blank_columns(),
        bars: rows.iter().map(|shares| Bar::new(shares, full)).collect(),
        legend: legend(&rows.iter().collect::<Vec<_>>()),
        note: (left_out > 0).then(|| {
            format!("These are the busiest and the idlest workers. {left_out} more lie between.")
        }),
    })
}
