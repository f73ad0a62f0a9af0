//! The packed form of the conclusion about a cycle or a phase.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::values::Values;
use crate::record::{ByCause, Cause, Conclusion, Missing, Outcome};
use crate::stored::recorded::judgement::{FIGURES, LOSSES, MISSING, conclusion_of};

/// The name of the outcome in which no loss is notable.
const SMALL_LOSSES: &str = "none";

/// The outcome, the [`FIGURES`], and the nanoseconds lost to each of the [`LOSSES`].
///
/// The outcome is the name of a loss, of what was [`MISSING`], or [`SMALL_LOSSES`].
#[derive(Serialize, Deserialize)]
pub(super) struct PackedConclusion<'a>(#[serde(borrow)] Cow<'a, str>, Values, Values);

impl PackedConclusion<'_> {
    #[cfg(feature = "setup")]
    pub(super) fn of(conclusion: &Conclusion) -> Self {
        let name: Option<(&str, Outcome)> =
            outcomes().find(|&(_, it): &(&str, Outcome)| it == conclusion.outcome);
        let lost: [u64; Cause::ALL.len()] =
            Cause::ALL.map(|it: Cause| conclusion.losses.by_cause[it]);
        let count: usize =
            lost.iter().rposition(|&it: &u64| it > 0).map_or(0, |last: usize| last + 1);
        Self(
            Cow::Borrowed(name.map_or("", |(name, _): (&str, Outcome)| name)),
            Values::of(crate::stored::recorded::judgement::figures_of(conclusion).into_iter()),
            Values::of(lost.into_iter().take(count).map(Some)),
        )
    }

    /// `None` if its outcome is a later release's.
    pub(super) fn load(self) -> Option<Conclusion> {
        let Self(name, figures, lost) = self;
        let (_, outcome): (&str, Outcome) =
            outcomes().find(|&(known, _): &(&'static str, _)| known == name)?;
        let figures: [Option<u64>; FIGURES.len()] =
            std::array::from_fn(|at: usize| figures.get(at));
        let lost: ByCause<u64> = ByCause::from_fn(|it: Cause| lost.get(it as usize).unwrap_or(0));
        Some(conclusion_of(outcome, figures, lost))
    }
}

fn outcomes() -> impl Iterator<Item = (&'static str, Outcome)> {
    let losses = LOSSES.into_iter().zip(Cause::ALL.map(Outcome::LostTo));
    let missing: [(&str, Outcome); 6] =
        MISSING.map(|(name, it): (&str, Missing)| (name, Outcome::Lacks(it)));
    [(SMALL_LOSSES, Outcome::SmallLosses)].into_iter().chain(losses).chain(missing)
}
