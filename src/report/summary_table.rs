//! Many cycles, for a person.

use std::fmt::{self, Display};
use std::time::Duration;

use super::cycle_table::{counts, unbilled};
use super::grid::{Grid, list, paragraph};
use super::units::{bytes, count, or_dash, percent, plural, text, time};
use crate::record::{KindSummary, Summary, UTILISATION_WINDOWS, Work, WorstCycle};
use crate::stats::Distribution;

/// The headline and the findings, and then a table for each kind of cycle, within 100 columns.
///
/// It is for people, and its layout may change. Programs should read [`Summary::lines`].
impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        findings(f, self)?;
        for kind in self.kinds().filter(|kind: &KindSummary<'_>| kind.cycles() > 0) {
            writeln!(f, "{} of kind {}", plural(kind.cycles(), "cycle"), text(kind.name()))?;
            write!(f, "{}", times(kind))?;
            totals(f, kind)?;
            if let Some(scaling) = kind.scaling() {
                write!(f, "\n{scaling}")?;
            }
            writeln!(f)?;
        }
        overview(f, self)?;
        list(f, "warning", self.warnings())?;
        write!(
            f,
            "{} finished, {} abandoned",
            plural(self.cycles(), "cycle"),
            count(self.abandoned())
        )
    }
}

fn findings(f: &mut fmt::Formatter<'_>, summary: &Summary) -> fmt::Result {
    if summary.cycles() == 0 {
        return Ok(());
    }
    paragraph(f, &summary.headline())?;
    for (rank, finding) in (1..).zip(summary.findings()) {
        paragraph(f, &format!("{rank}. {finding}"))?;
    }
    writeln!(f)
}

/// What holds for all kinds together.
fn overview(f: &mut fmt::Formatter<'_>, summary: &Summary) -> fmt::Result {
    let worst = summary.worst_cycles().filter(|_| summary.cycles() > 1);
    let worst = worst.map(|cycle: WorstCycle<'_>| {
        format!("{} in GC {}", time(cycle.longest_pause()), cycle.number())
    });
    list(f, "longest pauses", worst)?;
    let utilisation =
        UTILISATION_WINDOWS.into_iter().filter_map(|(window, name): (Duration, &str)| {
            Some(format!("{} of any {name}", percent(summary.mutator_utilisation(window)?)))
        });
    list(f, "least time left to the program", utilisation)?;
    list(f, "GC's share of CPU time", summary.gc_cpu_share().map(percent))
}

fn times(kind: KindSummary<'_>) -> Grid {
    let mut grid: Grid =
        Grid::new(&["in each cycle", "count", "total", "min", "p50", "p99", "max", ""]);
    let mut row = |label: String, times: &Distribution| {
        let values: [Option<Duration>; 5] =
            [times.sum(), times.min(), times.percentile(50.0), times.percentile(99.0), times.max()];
        let cells = [label, count(times.count())]
            .into_iter()
            .chain(values.map(|value: Option<Duration>| or_dash(value, time)));
        grid.row(cells.chain([String::new()]));
    };
    row("cycle".to_owned(), kind.wall_times());
    for phase in kind.phases() {
        let note: &str = if phase.is_part() { " (summed)" } else { "" };
        row("  ".repeat(phase.depth()) + &text(phase.name()) + note, phase.times());
    }
    row("(single pauses)".to_owned(), kind.pause_times());
    grid
}

fn totals(f: &mut fmt::Formatter<'_>, kind: KindSummary<'_>) -> fmt::Result {
    let work: Work<'_> = kind.work();
    let totals: [Option<String>; 4] = [
        work.objects_marked().map(|objects: u64| format!("marked {}", count(objects))),
        work.objects_scanned().map(|objects: u64| format!("scanned {}", count(objects))),
        work.bytes_scanned().map(bytes),
        kind.gc_cpu().map(|cpu: Duration| format!("GC CPU {}", time(cpu))),
    ];
    list(f, "totals", totals.into_iter().flatten())?;
    unbilled(f, kind.serial_time(), kind.gc_cpu(), work.cpu_time())?;
    counts(f, &work)?;
    let named = kind.limits().filter(|&(_, cycles): &(_, u64)| cycles > 0);
    list(f, "limits", named.map(|(limit, cycles)| format!("{limit} {}", count(cycles))))?;
    let named = kind.reasons().filter(|&(.., cycles)| cycles > 0);
    list(
        f,
        "reasons",
        named.map(|(limit, reason, cycles)| format!("{reason} ({limit}) {}", count(cycles))),
    )
}
