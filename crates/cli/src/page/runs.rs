//! The page of `compare` and `tune`: a verdict, and each run as a point.

use std::path::Path;

use anyhow::Result;
use askama::Template;

use super::answer::Tone;
use super::chart::{Axis, Chart, Ink, Point, Series, Style, Unit};
use crate::table::Table;
use crate::units::{bytes, time};

/// A group's runs lie side by side over this part of its place on the axis.
const SPREAD: f64 = 0.56;

#[derive(Template)]
#[template(path = "runs.html")]
pub struct Runs {
    pub title: String,
    pub subtitle: &'static str,
    pub setting: Vec<String>,
    pub warnings: Vec<String>,
    pub tone: Tone,
    /// The verdict in a few words, and then in full.
    pub lead: String,
    pub sentences: Vec<String>,
    pub charts: Vec<Chart>,
    pub tables: Vec<Table>,
}

/// One figure from runs that were made alike.
pub struct Group {
    pub label: String,
    /// A shorter label, for the axis.
    pub tick: String,
    pub ink: Ink,
    /// Each one's name and figure, from the first to the last.
    pub runs: Vec<(String, f64)>,
}

impl Runs {
    pub fn write(&self, path: &Path) -> Result<()> {
        super::write(self, path)
    }
}

impl Group {
    pub fn chart(mut title: String, unit: Unit, groups: Vec<Self>) -> Chart {
        title[..1].make_ascii_uppercase();
        let show: fn(f64) -> String = if matches!(unit, Unit::Bytes) { bytes } else { time };
        let placed = || groups.iter().zip(0..).map(|(it, at): (&Self, u32)| (it, f64::from(at)));
        let figures =
            groups.iter().flat_map(|group: &Self| &group.runs).map(|run: &(String, f64)| run.1);
        let dots = placed().map(|(group, at): (&Self, f64)| group.dots(at, show));
        Chart {
            title,
            x: Axis {
                ticks: placed().map(|(group, at): (&Self, f64)| (at, group.tick.clone())).collect(),
                ..Axis::new(Unit::Count, [-0.5, groups.len() as f64 - 0.5])
            },
            y: Axis::up_to(unit, figures.fold(0.0, f64::max)),
            series: dots.chain(placed().map(|(group, at): (&Self, f64)| group.mean(at))).collect(),
            notes: Vec::new(),
        }
    }

    fn dots(&self, middle: f64, show: fn(f64) -> String) -> Series {
        let count: f64 = self.runs.len() as f64;
        let point = |((name, figure), index): (&(String, f64), u32)| -> Point {
            let x: f64 = middle + SPREAD * ((f64::from(index) + 0.5) / count - 0.5);
            (x, *figure, format!("{}\n{}\n{name}", show(*figure), self.label))
        };
        let points: Vec<Point> = self.runs.iter().zip(0..).map(point).collect();
        Series::new(&self.label, self.ink, Style::Dots, points)
    }

    fn mean(&self, middle: f64) -> Series {
        let mean: f64 =
            self.runs.iter().map(|run: &(String, f64)| run.1).sum::<f64>() / self.runs.len() as f64;
        let ends: [Point; 2] =
            [-0.6, 0.6].map(|it: f64| (middle + it * SPREAD, mean, String::new()));
        Series::new("mean", Ink::Text, Style::Dashes, ends.into())
    }
}
