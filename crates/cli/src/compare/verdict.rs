//! A comparison in words: the headline, the gate, and what may have swayed them.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use mark_stats::Share;

use super::tables::signed;
use super::{Change, Comparison, LEAST_RUNS, NOTABLE_RATIO, Totals, Unit};
use crate::args::Figure;
use crate::units::percent;

/// From this share of the workers' time without a CPU, the machine's load may decide the result.
const NOTABLE_OFF_CPU: f64 = 0.1;
/// A change of this much, in the cycles' number, mix or heap, is more than runs vary by.
const NOTABLE_CHANGE: f64 = 0.05;

impl Unit {
    pub(super) fn per(self) -> &'static str {
        match self {
            Self::Run => "per run",
            Self::GibibyteAllocated => "per GiB allocated",
            Self::Cycle => "per cycle",
            Self::MebibyteScanned => "per MiB scanned",
            Self::ThousandObjects => "per 1,000 objects",
        }
    }

    /// The name of a figure in this unit.
    pub(super) fn label(self, figure: Figure) -> String {
        match (figure, self) {
            (Figure::LongestPause, _) => "longest pause".to_owned(),
            (Figure::PeakHeap, _) => "peak heap".to_owned(),
            (Figure::Pause, Self::Run) => "total pause".to_owned(),
            (Figure::Wall, Self::Run) => "total wall time".to_owned(),
            (Figure::Elapsed, Self::Run) => "elapsed time".to_owned(),
            (Figure::Pause, _) => format!("pause time {}", self.per()),
            (Figure::Wall, _) => format!("wall time {}", self.per()),
            (Figure::Elapsed, _) => format!("elapsed time {}", self.per()),
        }
    }
}

/// What a fall or a rise in a figure means to a user.
fn meaning(figure: Figure, direction: Ordering) -> &'static str {
    let [fall, rise]: [&str; 2] = match figure {
        Figure::Pause => ["shorter pauses in all", "longer pauses in all"],
        Figure::Wall => ["less time in cycles", "more time in cycles"],
        Figure::Elapsed => ["a faster program", "a slower program"],
        Figure::LongestPause => ["a shorter worst pause", "a longer worst pause"],
        Figure::PeakHeap => ["a smaller heap", "a larger heap"],
    };
    if direction == Less { fall } else { rise }
}

impl Comparison {
    pub(super) fn verdict(&self) -> String {
        let sentences = [self.headline()].into_iter().chain(self.gate()).chain(self.notes());
        sentences.collect::<Vec<String>>().join("\n")
    }

    fn ratio(&self, figure: Figure, change: Change) -> String {
        let label: String = self.unit.label(figure);
        match change.interval().map(|interval: RangeInclusive<f64>| interval.into_inner()) {
            _ if change.old.mean == 0.0 => format!("the old runs have no {label}"),
            Some((low, high)) => format!(
                "{label} is {:.3}× the old (95% interval {low:.3} to {high:.3})",
                change.ratio()
            ),
            None => format!("{label} is {:.3}× the old", change.ratio()),
        }
    }

    fn headline(&self) -> String {
        let ratio: String = self.ratio(self.figure, self.judged);
        let Some(direction) = self.judged.direction() else { return self.no_verdict(&ratio) };
        let against: Vec<(Figure, Change, Ordering)> = (self.others().into_iter())
            .map(|(figure, change): (Figure, Change)| {
                (figure, change, change.direction_beyond(NOTABLE_RATIO))
            })
            .filter(|&(.., own)| own != Equal && own != direction)
            .collect();
        // "Faster" would be untrue of a program that takes longer.
        let is_time: bool = self.figure.is_of_cycles() || self.figure == Figure::Elapsed;
        let is_plain: bool =
            is_time && against.iter().all(|&(figure, ..)| figure != Figure::Elapsed);
        let mut lead: String = match direction {
            Equal => "no difference shown",
            Less if is_plain => "faster",
            Greater if is_plain => "slower",
            _ => meaning(self.figure, direction),
        }
        .to_owned();
        lead[..1].make_ascii_uppercase();
        if against.is_empty() {
            return format!("{lead}: {ratio}.");
        }
        let (meanings, ratios): (Vec<&str>, Vec<String>) = (against.into_iter())
            .map(|(figure, change, own): (Figure, Change, Ordering)| {
                (meaning(figure, own), self.ratio(figure, change))
            })
            .unzip();
        format!("{lead}, but {}: {ratio}; {}.", meanings.join(" and "), ratios.join("; "))
    }

    fn no_verdict(&self, ratio: &str) -> String {
        if self.judged.old.mean == 0.0 && self.figure == Figure::Pause {
            return format!("No verdict: {ratio}. Try --figure wall.");
        }
        if self.has_enough_runs() {
            return format!("No verdict: {ratio}, but the runs vary too much for an interval.");
        }
        let [old, new]: [usize; 2] =
            self.sides.each_ref().map(|runs: &Vec<Totals>| LEAST_RUNS.saturating_sub(runs.len()));
        format!(
            "No verdict: {ratio}, but too few runs can't show how much processes vary.\n\
             It needs {LEAST_RUNS} runs a side ({old} more old, {new} more new), and 10 are better."
        )
    }

    fn gate(&self) -> Option<String> {
        let (allowed, high): (f64, f64) = (self.fail_above?, *self.judged.interval()?.end());
        let rise = |figure: Figure| format!("rise in {}", self.unit.label(figure));
        Some(match self.failure() {
            Some(figure) => {
                format!("Fails: the {} is above {allowed}%, with 95% confidence.", rise(figure))
            }
            None if high > 1.0 + allowed / 100.0 => format!(
                "Passes: a {} above {allowed}% is not shown, though it would take more runs to \
                 rule one out.",
                rise(self.figure)
            ),
            None => format!("Passes: a {} above {allowed}% is ruled out.", rise(self.figure)),
        })
    }

    /// What else differs between the sides, or may have swayed the verdict.
    fn notes(&self) -> Vec<String> {
        let verdicts: Option<String> =
            match self.sides.each_ref().map(|runs: &Vec<Totals>| usual_verdict(runs)) {
                [Some(old), Some(new)] if old != new => {
                    Some(format!("The workers' largest loss changed from \"{old}\" to \"{new}\"."))
                }
                _ => None,
            };
        let notes: [Option<String>; 5] =
            [verdicts, self.work_note(), self.cycles_note(), self.kinds_note(), self.load_note()];
        notes.into_iter().flatten().collect()
    }

    /// The change in a figure as a percentage, if it is notable.
    fn notable(&self, figure: impl Fn(&Totals) -> Option<f64>) -> Option<String> {
        let change: f64 = self.change(figure)?.ratio() - 1.0;
        (change.is_finite() && change.abs() >= NOTABLE_CHANGE).then(|| signed(change))
    }

    fn work_note(&self) -> Option<String> {
        let per: &str = self.unit.per();
        match self.unit {
            Unit::Run
                if self.sides.iter().flatten().all(|run: &Totals| run.allocated.is_some()) =>
            {
                None
            }
            Unit::Run => {
                let marked = |run: &Totals| run.bytes.or(run.objects).or(Some(run.cycles as f64));
                self.notable(marked).map(|_| {
                    "No allocation shows that the runs did the same work. If they didn't, their \
                     totals are not comparable: --per-cycle judges the marking alone."
                        .to_owned()
                })
            }
            Unit::GibibyteAllocated => {
                let whole: Change = self.change(|run: &Totals| run.get(self.figure))?;
                Some(format!(
                    "The runs did different amounts of work, so times are compared {per}. For a \
                     whole run, {} is {:.3}× the old.",
                    Unit::Run.label(self.figure),
                    whole.ratio()
                ))
            }
            Unit::Cycle if self.change(|run: &Totals| run.bytes.or(run.objects)).is_some() => None,
            Unit::Cycle => {
                let change: String =
                    self.notable(|run: &Totals| Some(run.heap_after? / run.cycles as f64))?;
                Some(format!(
                    "The heap changed by {change}, and no work was counted to allow for that."
                ))
            }
            _ => Some(format!("The work differs, so times are compared {per}.")),
        }
    }

    fn cycles_note(&self) -> Option<String> {
        let cycles: String = self.notable(|run: &Totals| Some(run.all_cycles as f64))?;
        if self.unit.is_of_marking() {
            return Some(format!(
                "The number of cycles changed by {cycles}, which the verdict leaves out."
            ));
        }
        let each: Change = self.change(|run: &Totals| Unit::Cycle.figure_of(run, self.figure))?;
        let each: String = signed(each.ratio() - 1.0);
        let note: String =
            format!("The number of cycles changed by {cycles}, and a cycle's time by {each}.");
        self.figure.is_of_cycles().then_some(note)
    }

    fn kinds_note(&self) -> Option<String> {
        let runs = self.sides.iter().flatten();
        let kinds: BTreeSet<&String> = runs.flat_map(|run: &Totals| run.kinds.keys()).collect();
        let has_shifted = |kind: &&String| {
            let share =
                |run: &Totals| Some(*run.kinds.get(*kind).unwrap_or(&0) as f64 / run.cycles as f64);
            self.change(share)
                .is_some_and(|it: Change| (it.new.mean - it.old.mean).abs() >= NOTABLE_CHANGE)
        };
        let note: &str = "The mix of kinds differs: compare each with --kind.";
        kinds.iter().any(has_shifted).then(|| note.to_owned())
    }

    fn load_note(&self) -> Option<String> {
        let Change { old, new } = self.change(|run: &Totals| {
            let lost: Option<f64> =
                run.queued.into_iter().chain(run.shares.get(Share::OffCpu)).reduce(f64::max);
            Some((lost? / run.shares.total()).min(1.0)).filter(|_| run.shares.total() > 0.0)
        })?;
        (old.mean.max(new.mean) >= NOTABLE_OFF_CPU).then(|| {
            format!(
                "Workers had no CPU for {} of their time in the old runs and {} in the new, so the \
                 machine's load may have swayed this.",
                percent(old.mean),
                percent(new.mean)
            )
        })
    }
}

/// The verdict that most of these runs share.
fn usual_verdict(runs: &[Totals]) -> Option<&str> {
    let verdicts: Vec<&str> =
        runs.iter().filter_map(|run: &Totals| run.verdict.as_deref()).collect();
    let is_usual =
        |own: &&str| verdicts.iter().filter(|it: &&&str| *it == own).count() * 2 > runs.len();
    verdicts.iter().copied().find(is_usual)
}
