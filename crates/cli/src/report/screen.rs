//! A run on one screen.

use std::fmt::{self, Display};

use super::parts;
use crate::run::{Run, WINDOWS};
use crate::table::paragraph;
use crate::units::percent;

/// What one screen has room for.
const PHASE_ROWS: usize = 10;
const OTHER_FINDINGS: usize = 2;

pub struct Screen<'a>(pub &'a Run);

impl Display for Screen<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(run) = *self;
        let heading = format!("{}: {}", parts::title(run), parts::setting(run).join(", "));
        writeln!(f, "{}", paragraph(&heading))?;
        if run.cycles.count == 0 {
            return writeln!(f, "There are no cycles to judge.");
        }
        writeln!(f, "{}", paragraph(&verdict(run)))?;
        writeln!(f, "{}{}", parts::pauses(run), paragraph(&time_left(run)))?;
        writeln!(f, "{}", parts::worst(run))?;
        write!(f, "{}", parts::phases(run, PHASE_ROWS))?;
        match &parts::scalings(run)[..] {
            [] => Ok(()),
            [(kind, scaling), others @ ..] => {
                let hint = if others.is_empty() { "" } else { " (--kind shows the others)" };
                write!(f, "\nFor {kind} cycles{hint}:\n{scaling}")
            }
        }
    }
}

fn verdict(run: &Run) -> String {
    let ranked = run.cycles.findings.ranked();
    let mut lines = Vec::new();
    for (rank, finding) in ranked.iter().take(1 + OTHER_FINDINGS).enumerate() {
        let (words, extent) = (finding.typical(), parts::extent(run, finding));
        if rank == 0 {
            lines.push(format!("{} ({extent}).", words.headline));
            lines.push(format!("In cycle {}, for example: {}", words.number, words.evidence));
            lines.push(words.advice.clone());
        } else {
            lines.push(format!("Also: {} ({extent}).", words.headline));
        }
    }
    lines.join("\n")
}

fn time_left(run: &Run) -> String {
    let paused = parts::share_paused(run).map(|share| format!("Paused for {share} of the time.\n"));
    let windows = WINDOWS.iter().filter_map(|&(length, window)| {
        Some(format!("{} in {length}", percent(run.utilisation(window)?)))
    });
    let windows = windows.collect::<Vec<_>>().join(", ");
    let figures = match run.stops {
        Err(cause) => format!("not measured, as {cause}"),
        Ok(_) if windows.is_empty() => "not measured, as the run is under 1 ms".to_owned(),
        Ok(_) => windows,
    };
    let counted = if run.kind.is_some() { "pauses of every kind" } else { "pauses only" };
    format!("{}Minimum utilisation, counting {counted}: {figures}.", paused.unwrap_or_default())
}
