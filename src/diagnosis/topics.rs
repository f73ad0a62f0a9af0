//! A run's prices, and which of them are findings. Times are nanoseconds.

use super::rank::{self, is_notable};
use super::{cost, is_small};
use crate::phase::Mode;
use crate::record::{
    Cause, CauseTotals, KindSummary, Limit, Loss, Outcome, PhaseSummary, Price, Prices, Saving,
    Scaling, ScalingRow, Summary,
};

/// A cure that saves under this part of a run is not worth a reader's time.
const LEAST_FINDING: f64 = 0.02;
/// GC is cheap under this part of a run. Halving it would then save little more than the least
/// finding.
const CHEAP: f64 = 0.05;
/// Cycles of one cause are few if they are at most this part of all. A common cause is only the
/// collector's way of working.
const FEW_CYCLES: f64 = 0.25;

/// Waking a thread, a timer's tick or a cold cache can each cost a cycle this much, and differently
/// from run to run. A smaller loss is put down to a cause only if it is much of the pause.
const BRIEF_LOSS: f64 = 300_000.0;
const MUCH_OF_A_PAUSE: f64 = 0.33;

/// What a finding is about.
#[derive(Clone, Copy)]
pub(crate) enum Topic<'a> {
    Cheap,
    Priced(Price<'a>),
    /// Much time in the parallel pauses is lost to something that was not measured.
    Unexplained(Price<'a>),
    /// Some time is lost in the parallel pauses, but they are too brief to tell to what.
    TooBrief,
    /// What a concurrent phase, by its path, usually lost time to, and in how many cycles. Curing
    /// that shortens no pause.
    Concurrent(&'a str, Cause, u64),
}

/// Whether a cycle's cause says that the program asked for it.
pub(crate) fn is_request(cause: &str) -> bool {
    let cause: String = cause.to_ascii_lowercase();
    let words: [&str; 5] = ["request", "explicit", "forced", "manual", "system.gc"];
    !cause.contains("alloc") && words.into_iter().any(|word: &str| cause.contains(word))
}

impl Summary {
    /// What curing each loss would save of all the pauses, the dearest first.
    pub fn prices(&self) -> Vec<Price<'_>> {
        let mut prices: Prices = self.totals.prices;
        let by_table: Saving = self.slow_scan_by_scaling();
        if by_table.likely > prices.parallel.sum(Cause::of_limit(Limit::SlowScan)).likely {
            prices.parallel[Cause::Interference] = by_table;
        }
        prices.one_worker = self.one_worker_price();
        let mut losses: Vec<(Loss<'_>, Saving)> =
            rank::losses(&self.layout, &prices, self.totals.serial_phases.iter().copied());
        let causes: &[CauseTotals] = &self.totals.causes;
        losses.extend(
            causes.iter().map(|it: &CauseTotals| (Loss::Cause(&it.name), self.cause_price(it))),
        );
        rank::ranked(losses, self.paused_nanos() as f64)
    }

    /// A collector that had more workers in other cycles used one by choice, unless it said that it
    /// had to. Where another run has tried more, the gain is known.
    fn one_worker_price(&self) -> Saving {
        if self.totals.workers > 1 && self.totals.single_threaded.is_none() {
            return Saving::default();
        }
        let Some(speedup) = self.best_speedup() else { return self.totals.prices.one_worker };
        let gain: f64 = self.paused_nanos() as f64 * (1.0 - 1.0 / speedup);
        let most: f64 = self.totals.prices.one_worker.most as f64;
        Saving::new(gain / 2.0, gain, most).at_most(most)
    }

    /// The most that any number of workers has been measured to gain over one.
    pub(crate) fn best_speedup(&self) -> Option<f64> {
        let tables = self.kinds().filter_map(|kind: KindSummary<'_>| kind.scaling());
        let from_one = tables.filter(|table: &Scaling<'_>| {
            table.rows().any(|row: ScalingRow<'_>| row.workers() == 1)
        });
        from_one
            .flat_map(|table: Scaling<'_>| table.rows())
            .map(|row: ScalingRow<'_>| row.speedup())
            .reduce(f64::max)
    }

    /// Cycles from separate runs never met as baselines, but the scaling table compares them.
    fn slow_scan_by_scaling(&self) -> Saving {
        let mut sum: Saving = Saving::default();
        for kind in self.kinds().filter(|_| self.totals.has_several_recorders) {
            let mut rows = kind.scaling().into_iter().flat_map(|table: Scaling<'_>| table.rows());
            let own: Option<ScalingRow<'_>> =
                rows.find(|row: &ScalingRow<'_>| row.workers() as u64 == self.totals.workers);
            if let Some((cost, expected)) = own.and_then(|row: ScalingRow<'_>| row.scanning()) {
                let paused: f64 = kind.pause_times().sum().unwrap_or_default().as_nanos() as f64;
                sum += Saving::new(
                    0.0,
                    cost::slowdown(cost, expected) * paused,
                    (cost - expected) * paused,
                );
            }
        }
        sum
    }

    /// Requests, or a few cycles of one cause, that hold most of the pause time. Without them, the
    /// collector would likely run as many of its usual cycles in their place.
    fn cause_price(&self, cause: &CauseTotals) -> Saving {
        let (own, all): (f64, f64) = (cause.paused as f64, self.paused_nanos() as f64);
        let (cycles, all_cycles): (f64, f64) = (cause.cycles as f64, self.cycles() as f64);
        let are_few: bool =
            cycles <= all_cycles * FEW_CYCLES && !cause.name.to_ascii_lowercase().contains("alloc");
        if own <= all / 2.0 || !(are_few || is_request(&cause.name)) {
            return Saving::default();
        }
        let in_their_place: f64 = cycles * (all - own) / (all_cycles - cycles);
        Saving::new(0.0, own - in_their_place.min(own / 2.0), own)
    }

    /// Whether the pauses, and the CPU time of concurrent phases, are a small part of the run.
    pub(crate) fn is_cheap(&self) -> bool {
        let Some(elapsed) = self.period.elapsed.filter(|_| self.cycles() > 0) else { return false };
        let beside: f64 = self.concurrent_nanos() as f64 / self.totals.cpus.max(1) as f64;
        self.paused_nanos() as f64 + beside < elapsed as f64 * CHEAP
    }

    /// What the findings are about, in their order.
    pub(crate) fn topics(&self) -> Vec<Topic<'_>> {
        let paused: f64 = self.paused_nanos() as f64;
        let elapsed: f64 = self.period.elapsed.map_or(paused, |elapsed: u64| elapsed as f64);
        let mut topics: Vec<Topic<'_>> =
            self.is_cheap().then_some(Topic::Cheap).into_iter().collect();
        let (noise, mut has_brief_loss): (f64, bool) = (self.cycles() as f64 * BRIEF_LOSS, false);
        for price in self.prices() {
            let likely: f64 = price.saving.likely as f64;
            match price.loss {
                _ if likely < elapsed * LEAST_FINDING => {}
                // Every marker loses a little to its workers, and no cure would remove that.
                Loss::Workers(..) if !is_notable(price.saving, paused) => {}
                Loss::Workers(..) if likely < (paused * MUCH_OF_A_PAUSE).min(noise) => {
                    has_brief_loss = true
                }
                Loss::Workers(Limit::Unknown, _) => topics.push(Topic::Unexplained(price)),
                _ => topics.push(Topic::Priced(price)),
            }
        }
        // Beside a finding that names the workers' loss, this one would deny it.
        let is_named: bool = topics.iter().any(|topic: &Topic<'_>| {
            matches!(topic, Topic::Priced(Price { loss: Loss::Workers(..), .. }))
        });
        topics.extend((has_brief_loss && !is_named).then_some(Topic::TooBrief));
        let phases = self.kinds().flat_map(|kind: KindSummary<'_>| kind.phases());
        for phase in
            phases.filter(|phase: &PhaseSummary<'_>| phase.node.decl.mode == Mode::Concurrent)
        {
            let time: f64 = phase.times().sum().unwrap_or_default().as_nanos() as f64;
            if let Some((Outcome::LostTo(cause), cycles)) = phase.series.usual_outcome()
                && !is_small(time, elapsed)
            {
                topics.push(Topic::Concurrent(phase.path(), cause, cycles));
            }
        }
        topics
    }
}
