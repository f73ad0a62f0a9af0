//! A run as `key=value` pairs, by the rules of the library's own lines.

use std::fmt::{self, Display};

use mark_stats::{CycleRecord, Loss, Reason, Summary};

use crate::findings;
use crate::input::{End, OpenCycle};
use crate::run::{Run, WINDOWS};
use crate::units::{encoded, nanos};

/// The `run=` line, the summary's `phase=` lines, and a `finding=` line for each finding.
pub struct Lines<'a>(pub &'a Run);

impl Display for Lines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(run) = *self;
        let (cycles, pauses) = (&run.cycles, &run.cycles.pauses);
        write!(f, "run={}", encoded(&run.facts.name))?;
        let worst: Option<&CycleRecord> = cycles.worst.first().filter(|record: &&CycleRecord| {
            pauses.longest.is_some() && record.longest_pause().map(nanos) == pauses.longest
        });
        let end: Option<End> = run.facts.coverage.end;
        let numbers: [(&str, Option<u64>); 9] = [
            ("cycles", Some(cycles.count)),
            ("elapsed_ns", Some(run.length())),
            ("pauses", Some(pauses.count)),
            ("pause_ns", pauses.sum()),
            ("pause_p50_ns", pauses.percentile(500)),
            ("pause_p99_ns", pauses.percentile(990)),
            ("longest_pause_ns", pauses.longest),
            ("worst_gc", worst.map(|record: &CycleRecord| record.number())),
            ("cycles_missing", Some(run.missing).filter(|&missing: &u64| missing > 0)),
        ];
        numbers
            .into_iter()
            .try_for_each(|(key, number): (&str, Option<u64>)| pair(f, key, number))?;
        for (name, window) in WINDOWS {
            pair(f, format_args!("mmu_{}", name.replace(' ', "")), run.utilisation(window))?;
        }
        match cycles.summary.as_ref().map(findings::dearest_loss) {
            Some(Some(Loss::SerialPhase(path))) => {
                pair(f, "serial_phase", Some(encoded(path)))?;
            }
            Some(Some(Loss::Workers(limit, reason))) => {
                pair(f, "limit", Some(limit.name()))?;
                pair(f, "reason", reason.map(|reason: Reason| reason.name()))?;
            }
            Some(_) => pair(f, "limit", Some(cycles.limit_without_loss().name()))?,
            None => {}
        }
        pair(f, "pause_share", run.share_paused())?;
        let later: [(&str, Option<u64>); 8] = [
            ("open_cycle_ns", run.open.iter().map(|open: &OpenCycle| open.length_ns).max()),
            ("allocated_bytes", run.heap.allocated),
            ("peak_heap_bytes", run.heap.peak),
            ("process_cpu_ns", end.and_then(|end: End| end.process_cpu_ns)),
            ("peak_resident_bytes", end.and_then(|end: End| end.peak_resident_bytes)),
            (
                "estimated_cycles",
                cycles
                    .summary
                    .as_ref()
                    .map(|it: &Summary| it.estimated_cycles())
                    .filter(|&it: &u64| it > 0),
            ),
            ("records_lost", Some(run.lost.cycles).filter(|&lost: &u64| lost > 0)),
            ("complete", Some(run.facts.coverage.is_complete().into())),
        ];
        later
            .into_iter()
            .try_for_each(|(key, number): (&str, Option<u64>)| pair(f, key, number))?;
        writeln!(f)?;
        cycles
            .summary
            .iter()
            .try_for_each(|summary: &Summary| writeln!(f, "{}", summary.lines()))?;
        findings::of(run)
            .iter()
            .try_for_each(|finding: &findings::Finding| writeln!(f, "{}", finding.line))
    }
}

fn pair(f: &mut fmt::Formatter<'_>, key: impl Display, value: Option<impl Display>) -> fmt::Result {
    value.map_or(Ok(()), |value| write!(f, " {key}={value}"))
}
