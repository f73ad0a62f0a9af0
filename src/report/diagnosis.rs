//! The end of a cycle's report: its limit, and what to try.

use std::fmt;
use std::time::Duration;

use super::units::{or_dash, percent};
use crate::mark::gate;
use crate::record::{CycleRecord, Limit, PhaseRecord, Share};

/// Serial time is pointed out from this part of the phases' time up.
const NOTABLE_SERIAL_FRACTION: f64 = 0.15;

pub(super) fn diagnosis(f: &mut fmt::Formatter<'_>, record: &CycleRecord) -> fmt::Result {
    let efficiency = or_dash(record.split().and_then(|split| split.efficiency()), percent);
    let imbalance = or_dash(record.imbalance(), |ratio| format!("{ratio:.2}×"));
    writeln!(
        f,
        "limit: {} (parallel efficiency {efficiency}, imbalance {imbalance})",
        record.limit()
    )?;
    f.write_str(advice(record))?;
    match serial_fraction(record).filter(|&serial| serial >= NOTABLE_SERIAL_FRACTION) {
        Some(serial) => write!(
            f,
            "\n{} of the time in phases was serial, where more workers can't help.",
            percent(serial)
        ),
        None => Ok(()),
    }
}

/// Time between phases is left out, since the mutator may own it.
fn serial_fraction(record: &CycleRecord) -> Option<f64> {
    let total = |wanted: fn(&PhaseRecord<'_>) -> bool| {
        record
            .phases()
            .filter(wanted)
            .filter_map(|phase| phase.time())
            .reduce(Duration::saturating_add)
    };
    let is_worth_saying = record.layout.workers > 1 && record.clock_errors() == 0;
    let all = total(|phase| phase.depth() == 0).filter(|all| is_worth_saying && !all.is_zero())?;
    Some(all.saturating_sub(total(|phase| phase.is_parallel())?).div_duration_f64(all))
}

fn advice(record: &CycleRecord) -> &'static str {
    let measured = |share| record.split().and_then(|split| split.get(share));
    match record.limit() {
        Limit::None => {
            "Workers kept busy: if more don't help, compare scan rates, as memory or shared lines slow each one."
        }
        Limit::OutOfWork => {
            "Workers ran out of work: share it sooner or in smaller pieces, or use fewer on a heap this narrow."
        }
        Limit::Barrier => {
            "Workers waited for one another: shorten the serial steps, or spread the work before each barrier."
        }
        Limit::OffCpu if measured(Share::LateStart) > measured(Share::OffCpu) => {
            "Workers started late: wake them sooner, or use fewer for a phase this short or cores this busy."
        }
        Limit::OffCpu => {
            "Workers had work but no CPU: use no more than there are free cores, and check quotas and paging."
        }
        Limit::Unknown if record.clock_errors() > 0 => {
            "The clock jumped, so these times can't be judged: if it recurs, supply another clock."
        }
        Limit::Unknown if record.layout.workers == 1 => {
            "With one worker, there is no parallelism to judge."
        }
        Limit::Unknown if record.split().is_none() => {
            "No worker took part in a parallel phase, so there is nothing to judge."
        }
        Limit::Unknown if measured(Share::OutOfWork).or(measured(Share::Barrier)).is_none() => {
            if gate::ENABLED {
                "No wait was timed: where the collector can see its waits, wrap them in `wait_for_work` and `sync`."
            } else {
                "Waits are not timed in this build: turn on the feature `parallel-stats`."
            }
        }
        Limit::Unknown
            if measured(Share::Scanning).is_some() && measured(Share::OnCpu).is_none() =>
        {
            "Waits don't explain the time, and without a fine CPU clock, time off the CPU can't be seen."
        }
        Limit::Unknown => {
            "Much of the workers' time is unattributed: wrap more of it in `scan`, `wait_for_work` and `sync`."
        }
    }
}
