//! `mark-stats compare`.

mod sample;
mod statistics;
mod text;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use self::sample::Sample;
use self::statistics::{Estimate, LEAST_RUNS};
use crate::args::{self, Figure};
use crate::input::{Progress, StoredRun};
use crate::{TROUBLE, output};

/// Cycles whose work is within this ratio did the same, as far as a verdict can tell.
const SAME_WORK: f64 = 1.01;

pub fn main(args: &args::Compare) -> Result<ExitCode> {
    let progress = Progress::over(args.old.iter().chain(&args.new));
    let read = |files: &[PathBuf]| -> Result<Vec<Sample>> {
        let runs = StoredRun::open_several(files, &progress)?;
        runs.into_iter().map(|run| Sample::read(run, &args.selection)).collect()
    };
    let sides = [read(&args.old)?, read(&args.new)?];
    drop(progress);
    for Sample { name, warnings, .. } in sides.iter().flatten() {
        for warning in warnings {
            output::warn(&format!("{name}: {}", warning.trim_start_matches(&format!("{name}: "))));
        }
    }

    let comparison = Comparison::new(sides, args);
    output::print(&comparison.to_string())?;
    Ok(match comparison.interval() {
        None => ExitCode::from(TROUBLE),
        Some(_) if comparison.fails() => ExitCode::FAILURE,
        Some(_) => ExitCode::SUCCESS,
    })
}

struct Comparison {
    /// Old, then new.
    sides: [Vec<Sample>; 2],
    figure: Figure,
    unit: Unit,
    /// In percent.
    fail_above: Option<f64>,
}

/// What each run's time is divided by.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Cycle,
    Mebibyte,
    ThousandObjects,
}

impl Unit {
    /// The cycle if every run's cycles did the same work, or if none was counted.
    fn for_runs<'a>(runs: impl Iterator<Item = &'a Sample> + Clone) -> Self {
        let counted = [Self::Mebibyte, Self::ThousandObjects].into_iter().find_map(|unit| {
            let in_a_cycle = |run: &Sample| Some(unit.count_in(run)? / run.cycles as f64);
            Some((unit, runs.clone().map(in_a_cycle).collect::<Option<Vec<_>>>()?))
        });
        let differs = |work: &[f64]| {
            let (least, most) = bounds(work);
            most > least * SAME_WORK
        };
        counted.filter(|(_, work)| differs(work)).map_or(Self::Cycle, |(unit, _)| unit)
    }

    fn count_in(self, run: &Sample) -> Option<f64> {
        let count = match self {
            Self::Cycle => run.cycles as f64,
            Self::Mebibyte => run.bytes? / f64::from(1 << 20),
            Self::ThousandObjects => run.objects? / 1000.0,
        };
        (count > 0.0).then_some(count)
    }
}

fn bounds(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::INFINITY, 0.0), |(least, most), &it| (least.min(it), most.max(it)))
}

impl Comparison {
    fn new(sides: [Vec<Sample>; 2], args: &args::Compare) -> Self {
        let runs = || sides.iter().flatten();
        let pauses = runs().any(|run| run.times(Figure::Pause).sum > 0.0);
        Self {
            figure: args.figure.unwrap_or(if pauses { Figure::Pause } else { Figure::Wall }),
            unit: Unit::for_runs(runs()),
            fail_above: args.fail_above,
            sides,
        }
    }

    /// One figure from each old run and each new one; `None` unless every run has it.
    fn each(&self, figure: impl Fn(&Sample) -> Option<f64>) -> Option<[Vec<f64>; 2]> {
        let [old, new] = self.sides.each_ref().map(|runs| runs.iter().map(&figure).collect());
        Option::zip(old, new).map(Into::into)
    }

    /// The same, with each run's total divided by its units.
    fn per_unit(&self, total: impl Fn(&Sample) -> Option<f64>) -> Option<[Vec<f64>; 2]> {
        self.each(|run| Some(total(run)? / self.unit.count_in(run)?))
    }

    /// The one figure that the verdict rests on. Among many, one would differ by chance.
    fn judged(&self) -> [Vec<f64>; 2] {
        let times = self.per_unit(|run| Some(run.times(self.figure).sum));
        times.expect("the unit is one that every run has")
    }

    fn estimates(&self) -> [Estimate; 2] {
        self.judged().map(|runs| Estimate::of(&runs))
    }

    fn has_enough_runs(&self) -> bool {
        self.sides.iter().all(|runs| runs.len() >= LEAST_RUNS)
    }

    /// `None` if there can be no verdict.
    fn interval(&self) -> Option<RangeInclusive<f64>> {
        let [old, new] = self.estimates();
        statistics::interval(old, new).filter(|_| self.has_enough_runs())
    }

    fn fails(&self) -> bool {
        let [old, new] = self.estimates();
        self.fail_above.is_some_and(|it| statistics::is_shown_above(old, new, 1.0 + it / 100.0))
    }
}
