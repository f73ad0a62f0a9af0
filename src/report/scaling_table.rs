//! A summary's scaling, for a person.

use std::fmt::{self, Display};

use super::grid::Grid;
use super::units::{count, plural, time};
use crate::record::{Scaling, ScalingRow};

/// As many as fit beside the figures.
const MOST_CAUSES: usize = 3;
/// A cause is listed from this part of perfect speedup up. Less is noise.
const LEAST_CAUSE: f64 = 0.01;

/// A table within 100 columns, with the largest causes of each loss. It ends in a newline.
///
/// It is for people, and its layout may change.
impl Display for Scaling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid: Grid =
            Grid::new(&["scaling", "cycles", "pause", "speedup", "lost", "lost to"]);
        for row in self.rows() {
            grid.row([
                plural(row.workers() as u64, "worker"),
                count(row.cycles()),
                time(row.pause()),
                format!("{:.2}×", row.speedup()),
                format!("{:.2}", row.ideal() - row.speedup()),
                causes(row),
            ]);
        }
        grid.fmt(f)?;
        if !self.is_work_counted() {
            writeln!(
                f,
                "warning: no work was counted, so this assumes that each number of workers had equal work"
            )?;
        }
        Ok(())
    }
}

fn causes(row: ScalingRow<'_>) -> String {
    let mut causes: Vec<_> = row
        .lost()
        .filter(|it: &(&'static str, f64)| it.1.abs() >= LEAST_CAUSE * row.ideal())
        .collect();
    causes.sort_by(|a: &(&str, f64), b: &(&str, f64)| b.1.abs().total_cmp(&a.1.abs()));
    let largest = causes
        .iter()
        .take(MOST_CAUSES)
        .map(|(name, lost): &(&str, f64)| format!("{name} {lost:.2}"));
    largest.collect::<Vec<_>>().join(", ")
}
