//! How often the answers were right. Savings are parts of the run's pauses.

use std::collections::BTreeMap;

use clap::ValueEnum;

use crate::cause::Cause;
use crate::limits::Breaches;
use crate::trial::Trial;

/// A cure that saves this much must be named. The library may keep quiet about a smaller loss.
const NOTABLE: f64 = 0.2;
/// A cure that saves less must not be named first. Its range is scored only if it claims more, as
/// the many ranges of 0 to 0 would otherwise pad the score.
const NEGLIGIBLE: f64 = 0.05;
/// The experiment has noise of its own, so a range may miss the saving by this much.
const SLACK: f64 = 0.01;
const WIDEST_MEDIAN: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Check {
    /// One cure saves at least twice any other, and it is named first.
    Clear,
    /// In a closer call, the best cure is among those named.
    Close,
    /// The best cure is of a lock that no figure shows, and its range reaches the saving.
    Hidden,
    /// The cause that is named first is worth curing.
    Blame,
    /// Where no cure saves much, none is named.
    Healthy,
    /// The true saving lies in the range.
    Range,
}

impl Check {
    fn target(self) -> f64 {
        match self {
            Self::Clear | Self::Blame => 0.99,
            Self::Close | Self::Healthy => 0.95,
            Self::Hidden | Self::Range => 0.90,
        }
    }
}

/// One check of one cause in one trial.
pub struct Mark {
    pub check: Check,
    /// `None` for a healthy run.
    pub cause: Option<Cause>,
    pub is_right: bool,
}

fn scored_ranges(trial: &Trial) -> impl Iterator<Item = Cause> {
    let is_scored = |cause: &Cause| -> bool {
        trial.saving(*cause).max(*trial.price(*cause).end()) >= NEGLIGIBLE
    };
    Cause::ALL.into_iter().filter(is_scored)
}

pub fn marks(trial: &Trial) -> Vec<Mark> {
    let ((best, most), (_, next)): ((Cause, f64), (_, f64)) = (trial.savings[0], trial.savings[1]);
    let first: Option<Cause> = trial.answer.named.first().copied();
    let mut marks: Vec<Mark> = Vec::new();
    let mut mark = |check: Check, cause: Option<Cause>, is_right: bool| {
        marks.push(Mark { check, cause, is_right });
    };
    let is_hidden: bool = most >= NOTABLE && best == Cause::Lock && trial.case.has_hidden_lock();
    if is_hidden {
        mark(Check::Hidden, Some(best), trial.price(best).end() + SLACK >= most);
    } else if most >= NOTABLE && most >= 2.0 * next {
        mark(Check::Clear, Some(best), first == Some(best));
    } else if most >= NOTABLE {
        mark(Check::Close, Some(best), trial.answer.named.contains(&best));
    } else if most < NEGLIGIBLE {
        mark(Check::Healthy, None, first.is_none());
    }
    if let Some(cause) = first.filter(|_| !is_hidden) {
        mark(Check::Blame, first, trial.saving(cause) >= NEGLIGIBLE);
    }
    for cause in scored_ranges(trial) {
        let (least, most): (f64, f64) = trial.price(cause).into_inner();
        let is_within: bool = (least - SLACK..=most + SLACK).contains(&trial.saving(cause));
        mark(Check::Range, Some(cause), is_within);
    }
    marks
}

#[derive(Clone, Copy, Default)]
struct Count {
    right: u32,
    all: u32,
}

impl Count {
    fn add(&mut self, is_right: bool) {
        self.right += u32::from(is_right);
        self.all += 1;
    }
}

/// Prints the score, with `by_cause` each cause's too. A score is a breach if it falls short of its
/// limit by more than `allowance` standard errors.
pub fn report(trials: &[Trial], by_cause: bool, allowance: f64, breaches: &mut Breaches) {
    let mut totals: BTreeMap<Check, Count> = BTreeMap::new();
    let mut details: BTreeMap<(Check, Cause), Count> = BTreeMap::new();
    for Mark { check, cause, is_right } in trials.iter().flat_map(marks) {
        totals.entry(check).or_default().add(is_right);
        if let Some(cause) = cause.filter(|_| by_cause) {
            details.entry((check, cause)).or_default().add(is_right);
        }
    }
    for &check in Check::value_variants() {
        let Count { right, all } = totals.get(&check).copied().unwrap_or_default();
        let part: f64 = f64::from(right) / f64::from(all);
        let error: f64 = (check.target() * (1.0 - check.target()) / f64::from(all)).sqrt();
        let holds: bool = part >= check.target() - allowance * error;
        let (name, least): (String, f64) = (format!("{check:?}"), 100.0 * check.target());
        println!("  {name:8}{right:5} of {all:5} {:6.1}%", 100.0 * part);
        breaches.unless(holds, format!("{name} is right in {right} of {all}, under {least}%"));
        for ((_, cause), Count { right, all }) in
            details.iter().filter(|it: &(&(Check, Cause), &Count)| it.0.0 == check)
        {
            println!("          {right:5} of {all:5}  {cause:?}");
        }
    }

    let mut widths: Vec<f64> = Vec::new();
    for trial in trials {
        let width = |cause: Cause| -> f64 { trial.price(cause).end() - trial.price(cause).start() };
        widths.extend(scored_ranges(trial).map(width));
    }
    widths.sort_by(f64::total_cmp);
    let median: f64 = widths.get(widths.len() / 2).copied().unwrap_or(f64::NAN);
    let is_narrow: bool = median < WIDEST_MEDIAN;
    let [median, widest]: [f64; 2] = [median, WIDEST_MEDIAN].map(|part: f64| 100.0 * part);
    println!("  median width of a range: {median:.1}% of the pause");
    breaches.unless(is_narrow, format!("the median range is {median:.1}%, not under {widest}%"));
    // Naming every cause would pass the close calls, so the reader is told how many are named.
    let counts: Vec<usize> = trials.iter().map(|trial: &Trial| trial.answer.named.len()).collect();
    let naming: usize = counts.iter().filter(|count: &&usize| **count > 0).count();
    println!(
        "  causes named, where any is: {:.2}",
        counts.iter().sum::<usize>() as f64 / naming as f64
    );
}
