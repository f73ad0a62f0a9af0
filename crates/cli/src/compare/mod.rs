//! `mark-stats compare`.
//!
//! Each run gives its [`totals`], [`statistics`] judges one figure from each, and [`verdict`],
//! [`tables`] and [`page`] say what came of it.

mod page;
mod statistics;
mod tables;
mod totals;
mod verdict;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

pub use self::statistics::{Change, LEAST_RUNS};
use self::totals::Totals;
use crate::args::{self, Figure};
use crate::input::{Progress, StoredRun};
use crate::table::{Table, paragraph};
use crate::units::name;
use crate::{TROUBLE, output};

/// Cycles whose marking is within this ratio did the same, as far as a verdict can tell.
const SAME_MARKING: f64 = 1.01;
/// Runs whose allocation is within this ratio did the same work. Collections change it a little.
const SAME_ALLOCATION: f64 = 1.05;
/// A figure besides the judged one counts from a change shown to be beyond this ratio. Among
/// several figures, a smaller one would often show by chance.
const NOTABLE_RATIO: f64 = 1.05;

pub fn main(args: &args::Compare) -> Result<ExitCode> {
    let is_of_cycles: bool = args.figure.is_none_or(Figure::is_of_cycles);
    ensure!(is_of_cycles || !args.per_cycle, "--per-cycle takes --figure pause or --figure wall");
    if let Some(html) = &args.html {
        output::check_not_among(html, &args.old)?;
        output::check_not_among(html, &args.new)?;
    }
    let progress: Progress = Progress::over(args.old.iter().chain(&args.new));
    let read = |files: &[PathBuf]| -> Result<Vec<Totals>> {
        let runs: Vec<StoredRun> = StoredRun::open_several(files, &progress)?;
        let read_one = |run: StoredRun| Totals::read(run, &args.selection, args.per_cycle);
        runs.into_iter().map(read_one).collect()
    };
    let sides: [Vec<Totals>; 2] = [read(&args.old)?, read(&args.new)?];
    drop(progress);
    check_sides(&sides)?;

    let comparison: Comparison = Comparison::new(sides, args)?;
    let tables: Vec<String> = comparison.tables().iter().map(Table::to_string).collect();
    output::print(&format!("{}\n{}", paragraph(&comparison.verdict()), tables.join("\n")))?;
    if let Some(html) = &args.html {
        comparison.page().write(html)?;
    }
    Ok(match comparison.judged.interval() {
        None => ExitCode::from(TROUBLE),
        Some(_) if comparison.failure().is_some() => ExitCode::FAILURE,
        Some(_) => ExitCode::SUCCESS,
    })
}

/// Refuses a run that is on both sides, and warns of whatever else is doubtful.
fn check_sides(sides: &[Vec<Totals>; 2]) -> Result<()> {
    let [old, new]: &[Vec<Totals>; 2] = sides;
    for run in new {
        let is_same = |other: &&Totals| {
            other.name == run.name || other.identity.is_some() && other.identity == run.identity
        };
        if let Some(other) = old.iter().find(is_same) {
            bail!("{}: this new run is the old run {}", run.name, other.name);
        }
    }
    warnings(sides).iter().for_each(|warning: &String| output::warn(warning));
    Ok(())
}

fn warnings(sides: &[Vec<Totals>; 2]) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    for Totals { name, warnings, .. } in sides.iter().flatten() {
        let label: String = format!("{name}: ");
        all.extend(
            warnings.iter().map(|it: &String| label.clone() + it.trim_start_matches(&label)),
        );
    }
    if let several @ [_, _, ..] = &programs(sides)[..] {
        all.push(format!("the runs are of different programs: {}", several.join(", ")));
    }
    all
}

fn programs(sides: &[Vec<Totals>; 2]) -> Vec<String> {
    let programs = sides.iter().flatten().filter_map(|run: &Totals| run.program.as_deref());
    programs.collect::<BTreeSet<&str>>().into_iter().map(name).collect()
}

struct Comparison {
    /// Old, then new.
    sides: [Vec<Totals>; 2],
    /// The one figure that the verdict rests on. Among many, one would differ by chance.
    figure: Figure,
    unit: Unit,
    judged: Change,
    /// In percent.
    fail_above: Option<f64>,
    /// The user named no figure, so a slower program fails too.
    gates_elapsed: bool,
}

/// What each run's times are divided by.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Run,
    GibibyteAllocated,
    Cycle,
    MebibyteScanned,
    ThousandObjects,
}

impl Unit {
    /// The run, unless the runs are known to have allocated different amounts.
    fn for_totals(runs: &[&Totals]) -> Self {
        let edges = |run: &&Totals| Some(run.allocated.clone()?.into_inner());
        let edges: Option<(Vec<f64>, Vec<f64>)> = runs.iter().map(edges).collect();
        match edges {
            Some((least, most)) if bounds(&least).1 > bounds(&most).0 * SAME_ALLOCATION => {
                Self::GibibyteAllocated
            }
            _ => Self::Run,
        }
    }

    /// The cycle if every run's cycles did the same work, or if none was counted.
    fn for_marking(runs: &[&Totals]) -> Self {
        let counted: Option<(Unit, Vec<f64>)> =
            [Self::MebibyteScanned, Self::ThousandObjects].into_iter().find_map(|unit: Unit| {
                let in_a_cycle = |run: &&Totals| Some(unit.count_in(run)? / run.cycles as f64);
                Some((unit, runs.iter().map(in_a_cycle).collect::<Option<Vec<f64>>>()?))
            });
        let differs = |work: &[f64]| {
            let (least, most): (f64, f64) = bounds(work);
            most > least * SAME_MARKING
        };
        counted
            .filter(|(_, work): &(_, Vec<f64>)| differs(work))
            .map_or(Self::Cycle, |(unit, _): (Unit, _)| unit)
    }

    fn is_of_marking(self) -> bool {
        !matches!(self, Self::Run | Self::GibibyteAllocated)
    }

    fn count_in(self, run: &Totals) -> Option<f64> {
        let count: f64 = match self {
            Self::Run => 1.0,
            Self::GibibyteAllocated => run.allocated.as_ref()?.start() / f64::from(1 << 30),
            Self::Cycle => run.cycles as f64,
            Self::MebibyteScanned => run.bytes? / f64::from(1 << 20),
            Self::ThousandObjects => run.objects? / 1000.0,
        };
        (count > 0.0).then_some(count)
    }

    /// The run's figure in this unit. A greatest value is not a sum, so it is never divided.
    fn figure_of(self, run: &Totals, figure: Figure) -> Option<f64> {
        match figure {
            Figure::LongestPause | Figure::PeakHeap => run.get(figure),
            _ if self.is_of_marking() => Some(run.times(figure).sum / self.count_in(run)?),
            _ => Some(run.get(figure)? / self.count_in(run)?),
        }
    }
}

fn bounds(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::INFINITY, 0.0), |(least, most): (f64, f64), &it: &f64| {
        (least.min(it), most.max(it))
    })
}

/// One figure from each old run and each new one; `None` unless every run has it.
fn each(
    sides: &[Vec<Totals>; 2],
    figure: impl Fn(&Totals) -> Option<f64>,
) -> Option<[Vec<f64>; 2]> {
    let [old, new]: [Option<Vec<f64>>; 2] =
        sides.each_ref().map(|runs: &Vec<Totals>| runs.iter().map(&figure).collect());
    Option::zip(old, new).map(Into::into)
}

fn change(sides: &[Vec<Totals>; 2], figure: impl Fn(&Totals) -> Option<f64>) -> Option<Change> {
    each(sides, figure).map(|[old, new]: [Vec<f64>; 2]| Change::of(&old, &new))
}

impl Comparison {
    fn new(sides: [Vec<Totals>; 2], args: &args::Compare) -> Result<Self> {
        let runs: Vec<&Totals> = sides.iter().flatten().collect();
        let pauses: bool = runs.iter().any(|run: &&Totals| run.times(Figure::Pause).sum > 0.0);
        let figure: Figure =
            args.figure.unwrap_or(if pauses { Figure::Pause } else { Figure::Wall });
        let unit: Unit =
            if args.per_cycle { Unit::for_marking(&runs) } else { Unit::for_totals(&runs) };
        let judged: Change = change(&sides, |run: &Totals| unit.figure_of(run, figure))
            .with_context(|| format!("not every run has its {}", unit.label(figure)))?;
        let gates_elapsed: bool = args.figure.is_none();
        Ok(Self { sides, figure, unit, judged, fail_above: args.fail_above, gates_elapsed })
    }

    fn change(&self, figure: impl Fn(&Totals) -> Option<f64>) -> Option<Change> {
        change(&self.sides, figure)
    }

    /// The change in each run's total over its units.
    fn per_unit(&self, total: impl Fn(&Totals) -> Option<f64>) -> Option<Change> {
        self.change(|run: &Totals| Some(total(run)? / self.unit.count_in(run)?))
    }

    /// What else a user feels, as far as every run has it. A judgement of marking has none.
    fn others(&self) -> Vec<(Figure, Change)> {
        let felt: [Figure; 4] =
            [Figure::Pause, Figure::Elapsed, Figure::LongestPause, Figure::PeakHeap];
        let others =
            felt.into_iter().filter(|&it: &Figure| it != self.figure && !self.unit.is_of_marking());
        let with_change = |figure: Figure| {
            Some((figure, self.change(|run: &Totals| self.unit.figure_of(run, figure))?))
        };
        others
            .filter_map(with_change)
            .filter(|(_, it): &(_, Change)| it.old.mean + it.new.mean > 0.0)
            .collect()
    }

    fn has_enough_runs(&self) -> bool {
        self.sides.iter().all(|runs: &Vec<Totals>| runs.len() >= LEAST_RUNS)
    }

    /// The figure that is shown to have risen by more than is allowed.
    fn failure(&self) -> Option<Figure> {
        let allowed: f64 = 1.0 + self.fail_above? / 100.0;
        if self.judged.is_shown_above(allowed) {
            return Some(self.figure);
        }
        let is_slower = |(figure, change): &(Figure, Change)| {
            *figure == Figure::Elapsed && change.is_shown_above(allowed.max(NOTABLE_RATIO))
        };
        (self.gates_elapsed && self.others().iter().any(is_slower)).then_some(Figure::Elapsed)
    }
}
