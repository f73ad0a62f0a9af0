//! A run as `key=value` pairs, by the rules of the library's own lines.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::run::{Blame, Run, WINDOWS};

/// All but what plain paths are made of.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The `run=` line, then the summary's `phase=` lines.
pub struct Lines<'a>(pub &'a Run);

impl Display for Lines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(run) = *self;
        let (cycles, pauses) = (&run.cycles, &run.cycles.pauses);
        write!(f, "run={}", utf8_percent_encode(&run.facts.name, ENCODED))?;
        let worst = cycles.worst.first().filter(|record| record.longest_pause().is_some());
        let numbers = [
            ("cycles", Some(cycles.count)),
            ("elapsed_ns", Some(run.length())),
            ("pauses", Some(pauses.count)),
            ("pause_ns", pauses.sum()),
            ("pause_p50_ns", pauses.percentile(500)),
            ("pause_p99_ns", pauses.percentile(990)),
            ("longest_pause_ns", pauses.longest),
            ("worst_gc", worst.map(|record| record.number())),
            ("cycles_missing", Some(run.missing).filter(|&missing| missing > 0)),
        ];
        numbers.into_iter().try_for_each(|(key, number)| pair(f, key, number))?;
        for (name, window) in WINDOWS {
            pair(f, format_args!("mmu_{}", name.replace(' ', "")), run.utilisation(window))?;
        }
        match cycles.findings.ranked().first().map(|finding| &finding.blame) {
            Some(Blame::Serial(path)) => {
                pair(f, "serial_phase", Some(utf8_percent_encode(path, ENCODED)))?;
            }
            Some(Blame::Parallel(limit, reason)) => {
                pair(f, "limit", Some(limit.name()))?;
                pair(f, "reason", reason.map(|reason| reason.name()))?;
            }
            None => {}
        }
        writeln!(f)?;
        cycles.summary.iter().try_for_each(|summary| writeln!(f, "{}", summary.lines()))
    }
}

fn pair(f: &mut fmt::Formatter<'_>, key: impl Display, value: Option<impl Display>) -> fmt::Result {
    value.map_or(Ok(()), |value| write!(f, " {key}={value}"))
}
