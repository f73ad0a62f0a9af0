//! The stored form of a summary's totals. They are names in its `figures` and `labels`, which
//! earlier releases skip.

use std::borrow::Cow;

use super::judgement::{LOSSES, MISSING};
use super::named::Named;
use crate::record::{
    CauseTotals, CountTotals, KindTotals, Missing, OverallTotals, Saving, Summary, Warnings,
};

/// A summary that has this figure was stored with its prices.
const IS_PRICED: &str = "priced";

/// Each number that is left out while it is 0, with its name.
fn numbers(summary: &mut Summary) -> Vec<(String, &mut u64)> {
    let OverallTotals {
        prices,
        serial_phases,
        workers,
        cpus,
        warnings,
        estimated_cycles,
        recorder_ticks,
        ..
    } = &mut summary.totals;
    let parallel = LOSSES.into_iter().map(str::to_owned).zip(prices.parallel.values_mut());
    let serial = serial_phases
        .iter_mut()
        .enumerate()
        .map(|(index, it): (usize, &mut Saving)| (format!("phase.{index}"), it));
    let prices = parallel.chain(serial).chain([("one_worker".to_owned(), &mut prices.one_worker)]);
    let prices =
        prices.flat_map(|(name, Saving { least, likely, most }): (String, &mut Saving)| {
            [("least", least), ("likely", likely), ("most", most)]
                .map(|(end, nanos): (&str, &mut u64)| (format!("price.{name}.{end}_ns"), nanos))
        });
    let counts = [
        ("most_workers", workers),
        ("cpus", cpus),
        ("estimated_cycles", estimated_cycles),
        ("recorder_ticks", recorder_ticks),
    ]
    .into_iter();
    let counts = counts.chain(Warnings::SO_FAR.into_iter().zip(&mut warnings.so_far));
    let scaling =
        summary.kinds.iter_mut().enumerate().flat_map(|(index, kind): (usize, &mut KindTotals)| {
            let heaps = kind.scaling.counts.values_mut().map(move |totals: &mut CountTotals| {
                (format!("scaling.{index}.{}.heap_bytes", totals.workers), &mut totals.heap)
            });
            heaps.chain([(format!("scaling.{index}.changes"), &mut kind.scaling.changes)])
        });
    prices
        .chain(counts.map(|(name, count): (&str, &mut u64)| (name.to_owned(), count)))
        .chain(scaling)
        .collect()
}

fn sizes(totals: &mut OverallTotals) -> [(&'static str, &mut Option<u64>); 5] {
    [
        ("allocated_bytes", &mut totals.allocated),
        ("peak_heap_bytes", &mut totals.peak_heap),
        ("peak_live_bytes", &mut totals.peak_live),
        ("peak_heap_after_bytes", &mut totals.peak_after),
        ("peak_heap_after_counted_bytes", &mut totals.peak_after_counted),
    ]
}

pub(super) fn store(summary: &Summary, figures: &mut Named, labels: &mut Named<String>) {
    let mut copy: Summary = summary.clone();
    let totals: &OverallTotals = &summary.totals;
    figures.add(IS_PRICED, Some(1));
    figures.add("several_runs", totals.has_several_recorders.then_some(1));
    for (name, &mut number) in numbers(&mut copy) {
        figures.add(&name, (number > 0).then_some(number));
    }
    sizes(&mut copy.totals)
        .into_iter()
        .for_each(|(name, size): (&str, &mut Option<u64>)| figures.add(name, *size));
    for CauseTotals { name, cycles, paused } in &totals.causes {
        figures.add(&format!("cause.cycles.{name}"), Some(*cycles));
        figures.add(&format!("cause.pause_ns.{name}"), Some(*paused));
    }
    for (name, missing) in MISSING {
        figures.add(&format!("missing.{name}"), (totals.missing == Some(missing)).then_some(1));
    }
    labels.add("single_threaded", totals.single_threaded.as_deref().map(str::to_owned));
}

/// Returns false, and does nothing, if the summary was stored without totals.
pub(super) fn load(summary: &mut Summary, figures: &Named, labels: &Named<String>) -> bool {
    if figures.get(IS_PRICED).is_none() {
        return false;
    }
    let number = |name: &str| -> u64 { figures.get(name).copied().unwrap_or(0) };
    numbers(summary)
        .into_iter()
        .for_each(|(name, value): (String, &mut u64)| *value = number(&name));
    let totals: &mut OverallTotals = &mut summary.totals;
    sizes(totals)
        .into_iter()
        .for_each(|(name, size): (&str, &mut Option<u64>)| *size = figures.get(name).copied());
    for (name, &cycles) in figures.under("cause.cycles.").take(OverallTotals::MAX_CAUSES) {
        let paused: u64 = number(&format!("cause.pause_ns.{name}"));
        totals.add_cause(CauseTotals { name: Cow::Owned(name.to_owned()), cycles, paused });
    }
    let missing: Option<(&str, Missing)> = MISSING
        .into_iter()
        .find(|(name, _): &(&str, Missing)| number(&format!("missing.{name}")) > 0);
    totals.missing = missing.map(|(_, missing): (&str, Missing)| missing);
    totals.single_threaded = labels.get("single_threaded").cloned().map(Cow::Owned);
    totals.has_several_recorders = number("several_runs") > 0;
    true
}
