//! A comparison in tables: each side's means, and the change by phase and by the workers' time.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use mark_stats::Share;

use super::totals::{PhaseTime, Times};
use super::{Change, Comparison, Totals, Unit, bounds, each};
use crate::args::Figure;
use crate::shares::Shares;
use crate::table::Table;
use crate::units::{DASH, bytes, clipped, count, name, time};

/// What one screen has room for.
const SPLIT_ROWS: usize = 10;

/// A label, and the old and new means.
type Row = (String, [f64; 2]);

/// Gives a figure its unit.
type Show = fn(f64) -> String;

fn means(change: Change) -> [f64; 2] {
    [change.old.mean, change.new.mean]
}

/// `fraction` as a percentage with its sign, or a dash if it came of dividing by 0.
pub(super) fn signed(fraction: f64) -> String {
    if fraction.is_finite() { format!("{:+.1}%", fraction * 100.0) } else { DASH.to_owned() }
}

fn show_for(figure: Figure) -> Show {
    if figure == Figure::PeakHeap { bytes } else { time }
}

impl Comparison {
    pub(super) fn tables(&self) -> Vec<Table> {
        let mut tables: Vec<Table> = vec![self.overview()];
        tables.extend((!self.has_enough_runs()).then(|| self.spreads()));
        for (heading, rows) in [("by phase", self.phases()), ("workers' time", self.shares())] {
            let heading: String = format!("{heading}, {}", self.unit.per());
            tables.extend((!rows.is_empty()).then(|| split(&heading, rows)));
        }
        tables
    }

    fn overview(&self) -> Table {
        let mut table: Table =
            Table::new(&["mean of runs"], &["old", "new", "change"], &["95% interval"]);
        let plain = |table: &mut Table, label: &str, [old, new]: [String; 2]| {
            table.row([label.to_owned(), old, new, String::new(), String::new()]);
        };
        let row = |table: &mut Table,
                   label: &str,
                   change: Option<Change>,
                   show: Show,
                   is_judged: bool| {
            let Some(change) =
                change.filter(|it: &Change| it.old.mean.is_finite() && it.new.mean.is_finite())
            else {
                return;
            };
            let interval: Option<String> =
                (change.interval().filter(|_| is_judged)).map(|it: RangeInclusive<f64>| {
                    format!("{} to {}", signed(it.start() - 1.0), signed(it.end() - 1.0))
                });
            let ([old, new], rise): ([String; 2], String) =
                (means(change).map(show), signed(change.ratio() - 1.0));
            table.row([label.to_owned(), old, new, rise, interval.unwrap_or_default()]);
        };
        let show: Show = show_for(self.figure);
        row(&mut table, &self.unit.label(self.figure), Some(self.judged), show, true);
        if let Some(runs) = each(&self.sides, |run: &Totals| self.unit.figure_of(run, self.figure))
        {
            plain(&mut table, "  least to most", runs.map(|runs: Vec<f64>| range(&runs, show)));
        }
        for (figure, change) in self.others() {
            row(&mut table, &self.unit.label(figure), Some(change), show_for(figure), true);
        }

        let in_a_cycle = |total: fn(&Totals) -> Option<f64>| {
            self.change(|run: &Totals| Some(total(run)? / run.cycles as f64))
        };
        let whole: Show = |number: f64| count(number.round() as u64);
        let in_all: Option<Change> = self.change(|run: &Totals| run.get(self.figure));
        let allocated: Option<Change> =
            self.change(|run: &Totals| Some(*run.allocated.as_ref()?.start()));
        let is_divided: bool = self.unit.label(self.figure) != Unit::Run.label(self.figure);
        let explaining: [(String, Option<Change>, Show); 7] = [
            (Unit::Run.label(self.figure), in_all.filter(|_| is_divided), time),
            (
                format!("GC CPU time {}", self.unit.per()),
                self.per_unit(|run: &Totals| run.cpu),
                time,
            ),
            ("allocated".to_owned(), allocated, bytes),
            ("cycles".to_owned(), self.change(|run: &Totals| Some(run.all_cycles as f64)), whole),
            ("objects per cycle".to_owned(), in_a_cycle(|run: &Totals| run.objects), whole),
            ("scanned per cycle".to_owned(), in_a_cycle(|run: &Totals| run.bytes), bytes),
            ("heap after a cycle".to_owned(), in_a_cycle(|run: &Totals| run.heap_after), bytes),
        ];
        for (label, change, show) in explaining {
            row(&mut table, &label, change, show, false);
        }

        let workers = |runs: &Vec<Totals>| {
            let counts: Vec<f64> = runs
                .iter()
                .flat_map(|run: &Totals| &run.workers)
                .map(|&it: &usize| it as f64)
                .collect();
            if counts.is_empty() { DASH.to_owned() } else { range(&counts, whole) }
        };
        plain(&mut table, "workers", self.sides.each_ref().map(workers));
        if let Some(cpus) = each(&self.sides, |run: &Totals| Some(run.cpus? as f64)) {
            plain(&mut table, "CPUs", cpus.map(|cpus: Vec<f64>| range(&cpus, whole)));
        }
        plain(
            &mut table,
            "runs",
            self.sides.each_ref().map(|runs: &Vec<Totals>| count(runs.len() as u64)),
        );
        table
    }

    /// All that a few runs can show of how steady they are.
    fn spreads(&self) -> Table {
        let subject: &str = if self.figure == Figure::Wall { "wall" } else { "pause" };
        let heading: String = format!("{subject} time of a cycle");
        let mut table: Table = Table::new(&[&heading], &["cycles", "least", "mean", "most"], &[]);
        for (side, runs) in ["old", "new"].into_iter().zip(&self.sides) {
            for run in runs {
                let times: Times = run.times(self.figure);
                let spread: [String; 3] = match times.bounds {
                    Some((least, most)) => [least, times.sum / run.cycles as f64, most].map(time),
                    None => [DASH; 3].map(str::to_owned),
                };
                let label: String = format!("{side}: {}", name(&run.name));
                table.row([label, count(run.cycles)].into_iter().chain(spread));
            }
        }
        table
    }

    /// They add up to the timed cycles' wall time if that is judged, and otherwise to their pauses.
    fn phases(&self) -> Vec<Row> {
        let counts = |phase: &&PhaseTime| phase.is_pause || self.figure == Figure::Wall;
        let runs = self.sides.iter().flatten();
        let all: Vec<&PhaseTime> =
            runs.flat_map(|run: &Totals| &run.phases).filter(counts).collect();
        let mut seen: BTreeSet<&String> = BTreeSet::new();
        let mut rows: Vec<Row> = Vec::new();
        for path in all
            .iter()
            .map(|phase: &&PhaseTime| &phase.path)
            .filter(|&path: &&String| seen.insert(path))
        {
            let own = |run: &Totals| {
                let phase: Option<&PhaseTime> =
                    run.phases.iter().filter(counts).find(|it: &&PhaseTime| it.path == *path);
                Some(phase.map_or(0.0, |phase: &PhaseTime| phase.own))
            };
            let has_children: bool =
                all.iter().any(|it: &&PhaseTime| it.path == *path && it.has_children);
            let label: String = clipped(path, 44) + if has_children { " (itself)" } else { "" };
            rows.extend(self.per_unit(own).map(|change: Change| (label, means(change))));
        }
        let whole: Option<Change> = self.per_unit(|run: &Totals| Some(run.times(self.figure).sum));
        let (whole, listed): ([f64; 2], [f64; 2]) = (whole.map_or([0.0; 2], means), sum(&rows));
        let rest: [f64; 2] = [0, 1].map(|side: usize| whole[side] - listed[side]);
        // Less than a thousandth is rounding, or too little to show.
        if [0, 1].into_iter().any(|side: usize| rest[side].abs() > whole[side] / 1000.0) {
            rows.push(("(outside phases)".to_owned(), rest));
        }
        rows
    }

    /// They add up to workers × wall time, over the parallel phases.
    fn shares(&self) -> Vec<Row> {
        let is_measured = |share: Share| {
            self.sides.iter().flatten().any(|it: &Totals| it.shares.get(share).is_some())
        };
        let row = |(share, label): (Share, &str)| {
            let change: Change =
                self.per_unit(|run: &Totals| Some(run.shares.get(share).unwrap_or(0.0)))?;
            Some((label.to_owned(), means(change)))
        };
        Shares::labels()
            .filter(|&(share, _): &(Share, _)| is_measured(share))
            .filter_map(row)
            .collect()
    }
}

fn range(values: &[f64], show: impl Fn(f64) -> String) -> String {
    let (least, most): (f64, f64) = bounds(values);
    if least == most { show(least) } else { format!("{} to {}", show(least), show(most)) }
}

fn sum(rows: &[Row]) -> [f64; 2] {
    [0, 1].map(|side| rows.iter().map(|(_, means): &(_, [f64; 2])| means[side]).sum())
}

/// The largest change comes first. Each is given as a part of the old total, so they add up.
fn split(heading: &str, mut rows: Vec<Row>) -> Table {
    let change = |[old, new]: [f64; 2]| new - old;
    rows.retain(|(_, means): &(_, [f64; 2])| *means != [0.0; 2]);
    rows.sort_by(|(_, a), (_, b): &(_, [f64; 2])| change(*b).abs().total_cmp(&change(*a).abs()));
    let total: [f64; 2] = sum(&rows);
    if rows.len() > SPLIT_ROWS {
        let rest: Vec<(String, [f64; 2])> = rows.split_off(SPLIT_ROWS - 1);
        rows.push((format!("({} others)", rest.len()), sum(&rest)));
    }
    if rows.len() > 1 {
        rows.push(("total".to_owned(), total));
    }
    let mut table: Table = Table::new(&[heading], &["old", "new", "change", "of old total"], &[]);
    for (label, means) in rows {
        let (change, [old, new]): (f64, [String; 2]) = (change(means), means.map(time));
        let sign: &str = if change < 0.0 { "" } else { "+" };
        table.row([label, old, new, format!("{sign}{}", time(change)), signed(change / total[0])]);
    }
    table
}
