//! A comparison in words and tables.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use mark_stats::Share;

use super::sample::Sample;
use super::statistics::{Estimate, LEAST_RUNS};
use super::{Comparison, Unit, bounds};
use crate::args::Figure;
use crate::shares::Shares;
use crate::table::{Table, paragraph};
use crate::units::{DASH, bytes, clipped, count, name, percent, time};

/// From this share of the workers' time without a CPU, the machine's load may decide the result.
const NOTABLE_OFF_CPU: f64 = 0.1;
/// A change of this much, in the cycles' number, mix or heap, is more than runs vary by.
const NOTABLE_CHANGE: f64 = 0.05;
/// What one screen has room for.
const SPLIT_ROWS: usize = 10;

/// A label, and the old and new means.
type Row = (String, [f64; 2]);

impl Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sentences = [self.verdict()].into_iter().chain(self.gate()).chain(self.notes());
        writeln!(f, "{}", paragraph(&sentences.collect::<Vec<_>>().join("\n")))?;
        write!(f, "{}", self.overview())?;
        if !self.has_enough_runs() {
            write!(f, "\n{}", self.spreads())?;
        }
        for (heading, rows) in [("by phase", self.phases()), ("workers' time", self.shares())] {
            if !rows.is_empty() {
                write!(f, "\n{}", split(&format!("{heading}, {}", self.per()), rows))?;
            }
        }
        Ok(())
    }
}

fn means(runs: [Vec<f64>; 2]) -> [f64; 2] {
    runs.map(|runs| Estimate::of(&runs).mean)
}

/// `fraction` as a percentage with its sign, or a dash if it came of dividing by 0.
fn signed(fraction: f64) -> String {
    if fraction.is_finite() { format!("{:+.1}%", fraction * 100.0) } else { DASH.to_owned() }
}

impl Comparison {
    fn subject(&self) -> &'static str {
        match self.figure {
            Figure::Pause => "pause time",
            Figure::Wall => "wall time",
        }
    }

    fn per(&self) -> &'static str {
        match self.unit {
            Unit::Cycle => "per cycle",
            Unit::Mebibyte => "per MiB scanned",
            Unit::ThousandObjects => "per 1,000 objects",
        }
    }

    fn verdict(&self) -> String {
        let ([old, new], subject, per) = (means(self.judged()), self.subject(), self.per());
        if old == 0.0 {
            return format!("No verdict: the old runs have no {subject}. Try --figure wall.");
        }
        let ratio = format!("{subject} {per} is {:.3}× the old", new / old);
        match self.interval().map(|interval| interval.into_inner()) {
            Some((low, high)) => {
                let verdict = match (low > 1.0, high < 1.0) {
                    (true, _) => "Slower",
                    (_, true) => "Faster",
                    _ => "No difference shown",
                };
                format!("{verdict}: {ratio} (95% interval {low:.3} to {high:.3}).")
            }
            None if self.has_enough_runs() => {
                format!("No verdict: {ratio}, but the old runs vary too much for an interval.")
            }
            None => {
                let [old, new] =
                    self.sides.each_ref().map(|it| LEAST_RUNS.saturating_sub(it.len()));
                format!(
                    "No verdict: {ratio}, but too few runs can't show how much processes vary.\n\
                     It needs {LEAST_RUNS} runs a side ({old} more old, {new} more new), and 10 are \
                     better."
                )
            }
        }
    }

    fn gate(&self) -> Option<String> {
        let (allowed, high) = (self.fail_above?, *self.interval()?.end());
        Some(if self.fails() {
            format!("Fails: the slowdown is above {allowed}%, with 95% confidence.")
        } else if high > 1.0 + allowed / 100.0 {
            format!(
                "Passes: a slowdown above {allowed}% is not shown, though it would take more runs \
                 to rule one out."
            )
        } else {
            format!("Passes: a slowdown above {allowed}% is ruled out.")
        })
    }

    /// What else differs between the sides, or may have swayed the verdict.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let change = |runs: Option<[Vec<f64>; 2]>| {
            let [old, new] = means(runs?);
            Some(new / old - 1.0).filter(|change| change.abs() >= NOTABLE_CHANGE).map(signed)
        };
        if let [Some(old), Some(new)] = self.sides.each_ref().map(|runs| shared_headline(runs))
            && old != new
        {
            notes.push(format!("The runs' own verdict changed from \"{old}\" to \"{new}\"."));
        }
        if self.unit != Unit::Cycle {
            notes.push(format!("The work differs, so times are compared {}.", self.per()));
        } else if self.each(|run| run.bytes.or(run.objects)).is_none() {
            let heap = change(self.each(|run| Some(run.heap_after? / run.cycles as f64)));
            notes.extend(heap.map(|change| {
                format!("The heap changed by {change}, and no work was counted to allow for that.")
            }));
        }
        notes.extend(change(self.each(|run| Some(run.cycles as f64))).map(|change| {
            format!("The number of cycles changed by {change}, which the verdict leaves out.")
        }));

        let kinds: BTreeSet<_> =
            self.sides.iter().flatten().flat_map(|it| it.kinds.keys()).collect();
        let has_shifted = |kind: &&String| {
            let share =
                |run: &Sample| *run.kinds.get(*kind).unwrap_or(&0) as f64 / run.cycles as f64;
            let shares = self.each(|run| Some(share(run))).map(means);
            shares.is_some_and(|[old, new]| (new - old).abs() >= NOTABLE_CHANGE)
        };
        if kinds.iter().any(has_shifted) {
            notes.push("The mix of kinds differs: compare each with --kind.".to_owned());
        }

        let off_cpu = self.each(|run| {
            let lost = run.queued.into_iter().chain(run.shares.get(Share::OffCpu)).reduce(f64::max);
            Some((lost? / run.shares.total()).min(1.0)).filter(|_| run.shares.total() > 0.0)
        });
        let off_cpu = off_cpu.map(means).filter(|it| it.iter().any(|&it| it >= NOTABLE_OFF_CPU));
        notes.extend(off_cpu.map(|shares| {
            let [old, new] = shares.map(percent);
            format!(
                "Workers had no CPU for {old} of their time in the old runs and {new} in the new, \
                 so the machine's load may have swayed this."
            )
        }));
        notes
    }

    fn overview(&self) -> Table {
        let mut table = Table::new(&["mean of runs"], &["old", "new", "change"], &[]);
        let mut plain = |label: &str, [old, new]: [String; 2]| {
            table.row([label.to_owned(), old, new, String::new()]);
        };
        plain("runs", self.sides.each_ref().map(|runs| count(runs.len() as u64)));
        let workers = |runs: &Vec<Sample>| {
            let counts = runs.iter().flat_map(|run| &run.workers).map(|&it| it as f64);
            range(&counts.collect::<Vec<_>>(), |count| count.to_string())
        };
        plain("workers", self.sides.each_ref().map(workers));
        if let Some(cpus) = self.each(|run| Some(run.cpus? as f64)) {
            plain("CPUs", cpus.map(|cpus| range(&cpus, |count| count.to_string())));
        }

        let mut row = |label: String, runs: Option<[Vec<f64>; 2]>, show: fn(f64) -> String| {
            if let Some([old, new]) = runs.map(means) {
                table.row([label, show(old), show(new), signed(new / old - 1.0)]);
            }
        };
        let in_a_cycle = |total: fn(&Sample) -> Option<f64>| {
            self.each(|run| Some(total(run)? / run.cycles as f64))
        };
        let whole = |number: f64| count(number.round() as u64);
        let (subject, per) = (self.subject(), self.per());
        row("cycles".to_owned(), self.each(|run| Some(run.cycles as f64)), whole);
        row("objects per cycle".to_owned(), in_a_cycle(|run| run.objects), whole);
        row("scanned per cycle".to_owned(), in_a_cycle(|run| run.bytes), bytes);
        row("heap after a cycle".to_owned(), in_a_cycle(|run| run.heap_after), bytes);
        row(format!("GC CPU time {per}"), self.per_unit(|run| run.cpu), time);
        row(format!("{subject} in all"), self.each(|run| Some(run.times(self.figure).sum)), time);
        row(format!("{subject} {per}"), Some(self.judged()), time);
        let [old, new] = self.judged().map(|runs| range(&runs, time));
        table.row(["  least to most".to_owned(), old, new, String::new()]);
        table
    }

    /// All that a few runs can show of how steady they are.
    fn spreads(&self) -> Table {
        let heading = format!("{} of a cycle", self.subject());
        let mut table = Table::new(&[&heading], &["cycles", "least", "mean", "most"], &[]);
        for (side, runs) in ["old", "new"].into_iter().zip(&self.sides) {
            for run in runs {
                let times = run.times(self.figure);
                let (least, most) = times.bounds.unwrap_or_default();
                let spread = [least, times.sum / run.cycles as f64, most].map(time);
                let label = format!("{side}: {}", name(&run.name));
                table.row([label, count(run.cycles)].into_iter().chain(spread));
            }
        }
        table
    }

    /// They add up to the judged figure.
    fn phases(&self) -> Vec<Row> {
        let counts = |is_pause| is_pause || self.figure == Figure::Wall;
        let all = self.sides.iter().flatten().flat_map(|run| &run.phases);
        let all: Vec<_> = all.filter(|phase| counts(phase.is_pause)).collect();
        let mut seen = BTreeSet::new();
        let mut rows = Vec::new();
        for path in all.iter().map(|phase| &phase.path).filter(|&path| seen.insert(path)) {
            let own = |run: &Sample| {
                let phase = run.phases.iter().find(|it| it.path == *path && counts(it.is_pause));
                Some(phase.map_or(0.0, |phase| phase.own))
            };
            let has_children = all.iter().any(|it| it.path == *path && it.has_children);
            let label = clipped(path, 44) + if has_children { " (itself)" } else { "" };
            rows.extend(self.per_unit(own).map(|runs| (label, means(runs))));
        }
        let (whole, listed) = (means(self.judged()), sum(&rows));
        let rest = [0, 1].map(|side| whole[side] - listed[side]);
        // Less than a thousandth is rounding, or too little to show.
        if [0, 1].into_iter().any(|side| rest[side].abs() > whole[side] / 1000.0) {
            rows.push(("(outside phases)".to_owned(), rest));
        }
        rows
    }

    /// They add up to workers × wall time, over the parallel phases.
    fn shares(&self) -> Vec<Row> {
        let is_measured =
            |share| self.sides.iter().flatten().any(|it| it.shares.get(share).is_some());
        let row = |(share, label): (Share, &str)| {
            let runs = self.per_unit(|run| Some(run.shares.get(share).unwrap_or(0.0)))?;
            Some((label.to_owned(), means(runs)))
        };
        Shares::labels().filter(|&(share, _)| is_measured(share)).filter_map(row).collect()
    }
}

/// What most of these runs' reports lead with.
fn shared_headline(runs: &[Sample]) -> Option<&'static str> {
    let leads = runs.iter().filter_map(|run| Some(run.findings.ranked().first()?.headline));
    let leads: Vec<_> = leads.collect();
    let is_usual = |lead: &&str| leads.iter().filter(|it| *it == lead).count() * 2 > runs.len();
    leads.iter().copied().find(is_usual)
}

fn range(values: &[f64], show: impl Fn(f64) -> String) -> String {
    let (least, most) = bounds(values);
    if least == most { show(least) } else { format!("{} to {}", show(least), show(most)) }
}

fn sum(rows: &[Row]) -> [f64; 2] {
    [0, 1].map(|side| rows.iter().map(|(_, means)| means[side]).sum())
}

/// The largest change comes first. Each is given as a part of the old total, so they add up.
fn split(heading: &str, mut rows: Vec<Row>) -> Table {
    let change = |[old, new]: [f64; 2]| new - old;
    rows.retain(|(_, means)| *means != [0.0; 2]);
    rows.sort_by(|(_, a), (_, b)| change(*b).abs().total_cmp(&change(*a).abs()));
    let total = sum(&rows);
    if rows.len() > SPLIT_ROWS {
        let rest = rows.split_off(SPLIT_ROWS - 1);
        rows.push((format!("({} others)", rest.len()), sum(&rest)));
    }
    if rows.len() > 1 {
        rows.push(("total".to_owned(), total));
    }
    let mut table = Table::new(&[heading], &["old", "new", "change", "of old total"], &[]);
    for (label, means) in rows {
        let (change, [old, new]) = (change(means), means.map(time));
        let sign = if change < 0.0 { "" } else { "+" };
        table.row([label, old, new, format!("{sign}{}", time(change)), signed(change / total[0])]);
    }
    table
}
