//! The stored forms of what version 2 adds to a summary.

use serde::{Deserialize, Serialize};

use super::invalid::{Invalid, check_index, ensure};
use super::layout::UnixTime;
use super::named::Named;
use super::versioned::NEWEST;
use crate::record::{Cause, CountTotals, Layout, Limit, Period, Reason, USES, Worst};
use crate::tick::Ticks;

const PERIOD: [&str; 7] = [
    "elapsed_ns",
    "gc_cpu_ns",
    "process_cpu_ns",
    "most_paused_in_1ms_ns",
    "most_paused_in_10ms_ns",
    "most_paused_in_100ms_ns",
    "most_paused_in_1s_ns",
];

pub(super) fn store_period(period: Period) -> Named {
    let Period { elapsed, gc_cpu, process_cpu, most_paused, last_heap: _ } = period;
    Named::of(PERIOD.into_iter().zip([elapsed, gc_cpu, process_cpu].into_iter().chain(most_paused)))
}

pub(super) fn load_period(figures: Named) -> Result<Period, Invalid> {
    let loaded: [_; PERIOD.len()] = figures.load("figure", PERIOD.into_iter(), NEWEST)?;
    let [elapsed, gc_cpu, process_cpu, most_paused @ ..] = loaded;
    Ok(Period { elapsed, gc_cpu, process_cpu, most_paused, ..Period::default() })
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "WorstCycle")]
pub(super) struct StoredWorst {
    number: u64,
    kind: usize,
    longest_pause_ticks: u64,
    start_time: Option<UnixTime>,
    limit: String,
    reason: Option<String>,
}

impl StoredWorst {
    pub(super) fn of(cycle: Worst) -> Self {
        let Worst { number, kind, longest_pause, started_at, limit, reason } = cycle;
        Self {
            number,
            kind,
            longest_pause_ticks: longest_pause.raw(),
            start_time: started_at.and_then(UnixTime::of),
            limit: limit.name().to_owned(),
            reason: reason.map(|reason: Reason| reason.name().to_owned()),
        }
    }

    pub(super) fn load(self, layout: &Layout) -> Result<Worst, Invalid> {
        Ok(Worst {
            number: self.number,
            kind: check_index("kind", self.kind, layout.kinds.len())?,
            longest_pause: Ticks::from_raw(self.longest_pause_ticks),
            started_at: self.start_time.map(UnixTime::load).transpose()?,
            limit: Limit::ALL
                .into_iter()
                .find(|it: &Limit| it.name() == self.limit)
                .unwrap_or(Limit::Unknown),
            reason: Cause::ALL
                .into_iter()
                .filter_map(Cause::reason)
                .find(|it: &Reason| Some(it.name()) == self.reason.as_deref()),
        })
    }
}

/// The cycles of one kind that had one number of workers.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Scaling")]
pub(super) struct StoredScaling {
    kind: usize,
    workers: usize,
    cycles: u64,
    unclear_cycles: u64,
    work: u64,
    /// Workers × pause.
    total_ns: u64,
    /// What that went to. Any rest, as of names that a later release adds, is unattributed.
    uses_ns: Named,
}

impl StoredScaling {
    pub(super) fn of(kind: usize, totals: &CountTotals) -> Self {
        let CountTotals { workers, cycles, unclear_cycles, work, heap: _, uses } = *totals;
        let total_ns: u64 = uses.into_iter().fold(0, u64::saturating_add);
        let uses = USES
            .into_iter()
            .zip(uses)
            .map(|((name, _), it): ((&str, _), u64)| (name, (it > 0).then_some(it)));
        Self { kind, workers, cycles, unclear_cycles, work, total_ns, uses_ns: Named::of(uses) }
    }

    pub(super) fn load(self, layout: &Layout) -> Result<(usize, CountTotals), Invalid> {
        let Self { kind, workers, cycles, unclear_cycles, work, total_ns, uses_ns } = self;
        ensure(workers > 0 && cycles > 0 && total_ns > 0, "a row of scaling is empty")?;
        let uses: [Option<u64>; USES.len()] =
            uses_ns.load("use", USES.into_iter().map(|(name, _): (&str, _)| name), NEWEST)?;
        let mut totals: CountTotals = CountTotals {
            workers,
            cycles,
            unclear_cycles,
            work,
            heap: 0,
            uses: uses.map(Option::unwrap_or_default),
        };
        totals.attribute_rest(total_ns);
        Ok((check_index("kind", kind, layout.kinds.len())?, totals))
    }
}
