//! Puts prices in order, and chooses which are named. No threshold here changes a price.

use std::cmp::Reverse;

use crate::phase::{Mode, PhaseNode};
use crate::record::{
    ByCause, Cause, Conclusion, CycleRecord, Judgement, Layout, Loss, Outcome, Price, Prices,
    Saving,
};

/// A loss is small under this part of the whole. Well-balanced markers lose 5 to 10% to waking,
/// stealing and agreeing to stop, so a lower value would blame healthy ones.
const SMALL: f64 = 0.15;
/// A cure that may save more than a small loss is named if it likely saves this part. More would
/// miss real losses whose estimate is low, and less would name those that are only possible.
const LIKELY_ENOUGH: f64 = 0.11;

pub(crate) fn is_small(part: f64, whole: f64) -> bool {
    part < whole * SMALL
}

/// Whether a cure is worth naming, in pauses of `paused` nanoseconds.
pub(super) fn is_notable(saving: Saving, paused: f64) -> bool {
    !is_small(saving.most as f64, paused) && saving.likely as f64 > paused * LIKELY_ENOUGH
}

/// Every loss that has a price. `by_phase` has one for each phase.
pub(super) fn losses<'a>(
    layout: &'a Layout,
    prices: &Prices,
    by_phase: impl Iterator<Item = Saving>,
) -> Vec<(Loss<'a>, Saving)> {
    let parallel: [(Loss<'a>, Saving); Cause::ALL.len()] =
        Cause::ALL.map(|cause: Cause| (cause.loss(), prices.parallel[cause]));
    let serial = layout
        .phases
        .nodes()
        .iter()
        .zip(by_phase)
        .filter(|it: &(&PhaseNode, Saving)| !it.0.is_parallel());
    let serial = serial
        .map(|(node, saving): (&'a PhaseNode, Saving)| (Loss::SerialPhase(&node.path), saving));
    parallel.into_iter().chain([(Loss::OneWorker, prices.one_worker)]).chain(serial).collect()
}

/// The dearest first. It is named if it is notable, and so is any other that may be as dear.
pub(super) fn ranked<'a>(mut losses: Vec<(Loss<'a>, Saving)>, paused: f64) -> Vec<Price<'a>> {
    losses.retain(|(_, saving): &(Loss<'_>, Saving)| saving.most > 0);
    losses.sort_by_key(|(_, saving): &(Loss<'_>, Saving)| Reverse(saving.likely));
    let mut savings = losses.iter().map(|(_, saving): &(Loss<'_>, Saving)| *saving);
    let dearest: Saving = savings.find(|it: &Saving| is_notable(*it, paused)).unwrap_or_default();
    let price = |(loss, saving): (Loss<'a>, Saving)| -> Price<'a> {
        let is_named: bool = is_notable(saving, paused) && saving.most >= dearest.least;
        Price { loss, saving, is_named }
    };
    losses.into_iter().map(price).collect()
}

impl CycleRecord {
    /// What curing each loss would save of its pauses, the dearest first. It allocates.
    pub fn prices(&self) -> Vec<Price<'_>> {
        let by_phase = self.judgement.phases.iter().map(|conclusion: &Conclusion| conclusion.price);
        ranked(losses(&self.layout, &self.judgement.prices, by_phase), paused(self))
    }
}

fn paused(record: &CycleRecord) -> f64 {
    record.pause_time().unwrap_or_default().as_nanos() as f64
}

/// What a cycle's verdict is about.
#[derive(Clone, Copy)]
pub(crate) enum Lead {
    /// All the parallel phases together, and the other cause that may be as dear, if there is one.
    Parallel(Option<Cause>),
    /// One phase, by its index: a serial one, or a parallel pause beside concurrent phases.
    Phase(usize),
    OneWorker,
}

/// Chooses the dearest loss in a cycle's pauses, without allocating.
pub(crate) fn lead(record: &CycleRecord) -> Lead {
    let Judgement { prices, phases, .. } = &record.judgement;
    let nodes: &[PhaseNode] = record.layout.phases.nodes();
    // The cycle's limit covers its concurrent phases too. If any ran, each pause stands alone.
    let is_concurrent: bool = (0..nodes.len()).any(|phase: usize| {
        nodes[phase].decl.mode == Mode::Concurrent && phases[phase].losses.total > 0
    });

    let together: Lead = Lead::Parallel(rival(record));
    let (mut lead, mut highest): (Lead, u64) = (together, 0);
    let mut consider = |candidate: Lead, price: Saving| {
        if price.likely >= highest && is_notable(price, paused(record)) {
            (lead, highest) = (candidate, price.likely);
        }
    };
    for (phase, node) in nodes.iter().enumerate() {
        if node.decl.mode == Mode::Pause && (is_concurrent || !node.is_parallel()) {
            consider(Lead::Phase(phase), phases[phase].price);
        }
    }
    // With no CPU time, a lone worker may have lacked a CPU, which its verdict says instead.
    if prices.one_worker.most > 0 && record.work().cpu_time().is_some() {
        consider(Lead::OneWorker, prices.one_worker);
    }
    if !is_concurrent {
        Cause::ALL.into_iter().for_each(|cause: Cause| consider(together, prices.parallel[cause]));
    }
    if record.clock_errors() > 0 { together } else { lead }
}

/// The dearest other cause whose range reaches that of the cycle's limit.
fn rival(record: &CycleRecord) -> Option<Cause> {
    let Outcome::LostTo(named) = record.judgement.cycle.outcome else { return None };
    let prices: &ByCause<Saving> = &record.judgement.prices.parallel;
    let others = Cause::ALL.into_iter().filter(|&cause: &Cause| {
        cause != named
            && is_notable(prices[cause], paused(record))
            && prices[cause].most >= prices[named].least
    });
    others.max_by_key(|&cause: &Cause| prices[cause].likely)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saving([least, likely, most]: [u64; 3]) -> Saving {
        Saving { least, likely, most }
    }

    #[test]
    fn a_cure_is_notable_if_it_may_save_15_percent_and_likely_saves_over_11() {
        let all = [[0, 111, 150], [0, 111, 149], [0, 110, 500]];
        assert_eq!(all.map(|it| is_notable(saving(it), 1000.0)), [true, false, false]);
    }

    #[test]
    fn a_notable_cure_is_not_named_if_the_dearest_surely_saves_more() {
        let all = [[0, 200, 399], [400, 500, 600], [0, 300, 400]];
        let prices = ranked(all.map(|it| (Loss::OneWorker, saving(it))).into(), 1000.0);
        assert_eq!(prices.iter().map(Price::is_named).collect::<Vec<_>>(), [true, true, false]);
    }
}
