//! Speedup against the number of workers, and what took the rest.

use anyhow::Result;
use mark_stats::ScalingRow;

use super::axis::Axis;
use super::ink::{Ink, Shape};
use super::plot::{Chart, Mark, Plot};
use crate::report::parts;
use crate::run::Run;
use crate::table::Table;
use crate::units::{count, duration, plural};

/// A cause is named from this much lost speedup; less is noise.
const NOTABLE_LOSS: f64 = 0.02;
const CAUSES_IN_A_ROW: usize = 3;

pub struct Section {
    pub kind: String,
    pub chart: Chart,
    pub table: Table,
}

pub fn sections(run: &Run) -> Result<Vec<Section>> {
    let sections = parts::scalings(run).into_iter().map(|(kind, scaling)| {
        let rows: Vec<_> = scaling.rows().collect();
        Ok(Section { kind, chart: plot(&rows).finish()?, table: table(&rows) })
    });
    sections.collect()
}

/// Takes at least two rows, in rising order of workers.
fn plot(rows: &[ScalingRow<'_>]) -> Plot {
    let points: Vec<_> = rows.iter().map(|row| (row.workers() as f64, row.speedup())).collect();
    let (fewest, most) = (points[0].0, points[points.len() - 1].0);
    let highest = points.iter().map(|point| point.1).fold(most / fewest, f64::max);
    let baseline = format!("× {}", plural(rows[0].workers() as u64, "worker"));
    let y = Axis::linear("Speedup", 0.0..highest * 1.05, &[(1.0, &baseline)]);
    let mut plot = Plot::new(Axis::counting("Workers", fewest..most), y);
    for (row, &point) in rows.iter().zip(&points) {
        let (workers, pause) = (plural(row.workers() as u64, "worker"), duration(row.pause()));
        plot.tips.push((point, format!("{:.2}×\nwith {workers}\nmean pause {pause}", point.1)));
    }
    plot.marks = vec![
        Mark::Line(Ink::Grey, vec![(fewest, 1.0), (most, most / fewest)]),
        Mark::Line(Ink::Blue, points.clone()),
        Mark::Dots(Ink::Blue, Shape::Circle, 4.0, points),
    ];
    plot.key(Ink::Blue, "line", "measured, for equal work");
    plot.key(Ink::Grey, "line", "perfect");
    plot
}

fn table(rows: &[ScalingRow<'_>]) -> Table {
    let mut table =
        Table::new(&[], &["workers", "cycles", "pause", "speedup"], &["speedup lost to"]);
    for row in rows {
        let mut lost: Vec<_> = row.lost().filter(|&(_, lost)| lost >= NOTABLE_LOSS).collect();
        lost.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        let causes = lost.iter().take(CAUSES_IN_A_ROW);
        let causes = causes.map(|(cause, lost)| format!("{lost:.2} {}", cause.replace('_', " ")));
        table.row([
            row.workers().to_string(),
            count(row.cycles()),
            duration(row.pause()),
            format!("{:.2}×", row.speedup()),
            causes.collect::<Vec<_>>().join("\n"),
        ]);
    }
    table
}
