//! The stored form of a worker's figures, or of a sum of them.

use serde::{Deserialize, Serialize};

use super::invalid::Invalid;
use super::named::Named;
use super::versioned::{FIRST, Version};
use crate::record::{BUILT_IN, Figure, FigureSpec, Figures, Layout, MAX_COUNTERS};

/// The user's counters have a map of their own, so that they may have any name.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Work")]
pub(super) struct StoredWork {
    figures: Named,
    counters: Named,
}

impl StoredWork {
    pub(super) fn of(figures: &Figures, layout: &Layout) -> Self {
        let counters = layout.counters.iter().map(String::as_str).zip((0..).map(Figure::counter));
        Self {
            figures: Named::of(
                BUILT_IN.iter().map(|spec: &FigureSpec| (spec.stored, figures.get(spec.figure))),
            ),
            counters: Named::of(
                counters.map(|(name, figure): (&str, Figure)| (name, figures.get(figure))),
            ),
        }
    }

    pub(super) fn load(self, layout: &Layout, version: Version) -> Result<Figures, Invalid> {
        let names = BUILT_IN.iter().map(|spec: &FigureSpec| spec.stored);
        let built_in: [_; BUILT_IN.len()] = self.figures.load("figure", names, version)?;
        // The file declares its own counters, so in no version may there be others.
        let names = layout.counters.iter().map(String::as_str);
        let counters: [_; MAX_COUNTERS] = self.counters.load("counter", names, FIRST)?;
        let all =
            BUILT_IN.iter().map(|spec: &FigureSpec| spec.figure).chain((0..).map(Figure::counter));

        let mut figures: Figures = Figures::NONE;
        for (figure, value) in all.zip(built_in.into_iter().chain(counters)) {
            if let Some(value) = value {
                figures.set(figure, value);
            }
        }
        Ok(figures)
    }
}
