//! Prices each cause in a parallel phase: how much shorter would the phase be without it?
//!
//! Each price is one function of a [`Model`], which [`evidence`](super::evidence) has made from the
//! workers' figures. Times are nanoseconds.

use super::tally::{HOLD_UPS, Tally};
use super::{fraction, ramp};
use crate::record::{ByCause, Cause, Saving};

/// Each range is widened by this part of itself, for what the model leaves out. A wider range
/// holds the truth more often, and tells two causes apart less often.
const MARGIN: f64 = 0.15;
/// Its low end is also lowered by this part of the phase, which starting and stopping always take.
const OVERHEAD: f64 = 0.04;
/// A cure may only uncover another cause. Once the others cost this part of the phase, it may save
/// nothing at all.
const HIDING: f64 = 0.5;
/// Over these parts of the phase, a cause's price goes from a brief stop to what sets the pace.
const BINDING: [f64; 2] = [0.03, 0.25];
/// The cures that it holds back then lose this part of their prices. They keep the rest for the
/// pauses in which it doesn't bind. More would leave a real loss unnamed.
const HELD_BACK: f64 = 0.65;

/// A parallel phase, as the prices see it.
#[derive(Clone, Copy)]
pub(super) struct Model<'a> {
    pub(super) tally: &'a Tally,
    /// The workers' time, by the cause that it was lost to.
    pub(super) lost: ByCause<f64>,
    pub(super) wall: f64,
    /// How many took part, on average over the phase's passes.
    pub(super) workers: f64,
    /// How many of them could run at once, on a machine with nothing else to do.
    pub(super) cpus: f64,
    /// The share of the machine's running time that a hypervisor took.
    pub(super) steal: f64,
}

/// The price of each cause. It is the `likely` model's, with a range that holds the `other` one's.
pub(super) fn prices(likely: &Model<'_>, other: &Model<'_>) -> ByCause<Saving> {
    let prices: ByCause<Saving> = ByCause::from_fn(|cause: Cause| likely.price(cause));
    let (all, wall): (f64, f64) = (prices.sum(Cause::ALL).likely as f64, likely.wall);
    ByCause::from_fn(|cause: Cause| {
        let (price, otherwise): (Saving, Saving) = (prices[cause], other.price(cause));
        if price == Saving::default() && otherwise == price {
            return price;
        }
        let uncovered: f64 = 1.0 - ramp((all - price.likely as f64) / wall, [0.0, HIDING]);
        let least: f64 = price.least.min(otherwise.least) as f64 * (1.0 - MARGIN) * uncovered;
        let most: f64 = price.most.max(otherwise.most) as f64 * (1.0 + MARGIN);
        let binding: f64 = prices.sum(bottlenecks(cause).iter().copied()).likely as f64 / wall;
        let kept: f64 = 1.0 - HELD_BACK * ramp(binding, BINDING);
        Saving::new(least * kept - wall * OVERHEAD, price.likely as f64 * kept, most).at_most(wall)
    })
}

/// The causes that would take back what curing `cause` gains. Workers that run more only use a
/// quota up sooner, come to a lock sooner, or slow one another more.
fn bottlenecks(cause: Cause) -> &'static [Cause] {
    match cause {
        Cause::Queued | Cause::Disk => &[Cause::Throttled, Cause::Lock],
        Cause::Lock => &[Cause::Throttled, Cause::Interference],
        Cause::FirstTouch => &[Cause::Lock],
        _ => &[],
    }
}

impl Model<'_> {
    fn price(&self, cause: Cause) -> Saving {
        match cause {
            _ if self.lost[cause] <= 0.0 => Saving::default(),
            Cause::OutOfWork | Cause::Barrier => self.wait(cause),
            Cause::Queued | Cause::Throttled | Cause::OffCpu => self.hold_up(cause),
            Cause::Lock | Cause::Disk => self.hold_up(cause).at_most(self.room()),
            Cause::Stolen => self.steal(),
            Cause::LateStart => self.late_start().at_most(self.room()),
            Cause::Interference | Cause::LockContention => self.extra_cpu([self.lost[cause]; 3]),
            Cause::FirstTouch => self.first_touch(),
            Cause::Unattributed => self.unattributed(),
        }
    }

    /// With the work shared evenly, the time in which one worker ran alone is divided among the
    /// CPUs. But waits for a worker that was held up would stay.
    fn wait(&self, cause: Cause) -> Saving {
        let alone: f64 = self.lost[cause] / (self.workers - 1.0).max(f64::EPSILON);
        let shared: f64 = alone * (1.0 - 1.0 / self.cpus);
        let for_hold_ups: f64 = self.delay() * self.workers - self.held_up();
        let own: f64 = 1.0 - fraction(for_hold_ups, self.waits());
        let likely: f64 = (shared * own).min(self.room());
        let most: f64 = shared.min(self.wall - self.tally.work.sum / self.cpus);
        Saving::new(likely, likely, most)
    }

    /// A hold-up costs at least its own time, spread over the workers. It costs more where the
    /// others had to wait for the worker that was held up.
    fn hold_up(&self, cause: Cause) -> Saving {
        let part: f64 = fraction(self.lost[cause], self.held_up());
        let least: f64 = (self.held_up() / self.workers).min(self.slack());
        let if_all_waited: f64 =
            self.lost[cause].min((self.lost[cause] + self.waits()) / self.workers);
        let most: f64 =
            (self.delay().max(self.delay_in_turn()) * part).max(if_all_waited.min(self.slack()));
        Saving::new(least * part, self.delay() * part, most)
    }

    /// A hypervisor stretches whatever runs, a lock's holder and a spinning worker too. It doesn't
    /// stretch the time before the workers start.
    fn steal(&self) -> Saving {
        let Saving { least, likely, most } = self.hold_up(Cause::Stolen);
        let stretched: f64 = (self.wall - self.lost[Cause::LateStart] / self.workers) * self.steal;
        let seen: f64 = stretched.min(self.lost[Cause::Stolen]);
        Saving::new(least as f64, seen.max(likely as f64), stretched.max(most as f64))
    }

    /// Prompt workers would have shared the work sooner, as far as there was any to share. And
    /// nobody would have waited for the last of them.
    fn late_start(&self) -> Saving {
        let with_work: f64 = self.tally.work.sum + self.held_up();
        let spread: f64 = self.lost[Cause::LateStart] / self.workers;
        let waits: f64 = (self.waits() - self.delay_by_latecomer() * (self.workers - 1.0)).max(0.0);
        let shared: f64 = spread * fraction(with_work, with_work + waits);
        let waited: f64 = self.delay_by_latecomer();
        Saving::new(shared.min(spread * 0.5), shared.max(waited), spread + waited)
    }

    /// Extra CPU time costs least if all the CPUs shared it, and most if it stretched the whole
    /// phase. `nanos` is the least, the likely and the most of it.
    fn extra_cpu(&self, [least, likely, most]: [f64; 3]) -> Saving {
        let stretch = |nanos: f64| -> f64 { self.wall * fraction(nanos, self.tally.work.sum) };
        let spread = |nanos: f64| -> f64 { stretch(nanos).min(nanos / self.usable_cpus()) };
        Saving::new(spread(least), (spread(likely) + stretch(likely)) / 2.0, stretch(most))
    }

    fn first_touch(&self) -> Saving {
        let [least, likely, most]: [f64; 3] = self.tally.first_touches();
        let contended: f64 = self.lost[Cause::FirstTouch] - likely;
        self.extra_cpu([least, likely + contended, most + contended])
    }

    /// Nothing says what this time was, so nothing may be saved.
    fn unattributed(&self) -> Saving {
        let spread: f64 = self.lost[Cause::Unattributed] / self.workers;
        Saving::new(0.0, spread, spread)
    }

    /// How much longer all the hold-ups together made the phase. The others waited either for one
    /// straggler, or for each worker in turn.
    fn delay(&self) -> f64 {
        let with_waits: f64 = (self.held_up() + self.waits()) / self.workers;
        let straggler: f64 = self.tally.held_up.most.min(self.held_up()).min(with_waits);
        straggler.max(self.delay_in_turn()).min(self.slack()).max(self.held_up() / self.workers)
    }

    /// The delay if whichever worker the phase depended on was held up at the common rate.
    fn delay_in_turn(&self) -> f64 {
        self.wall * fraction(self.held_up(), self.held_up() + self.tally.work.sum)
    }

    /// How long the other workers waited for the last one to start.
    fn delay_by_latecomer(&self) -> f64 {
        let late: f64 = self.tally.late.most.min(self.lost[Cause::LateStart]);
        let late: f64 = late * fraction(self.lost[Cause::LateStart], self.tally.late.sum);
        late.min(self.slack() - self.tally.held_up.most).max(0.0)
    }

    /// What is left of the phase beyond its busiest worker's CPU time.
    fn slack(&self) -> f64 {
        (self.wall - self.tally.work.most).max(0.0)
    }

    /// The most that a cure can save without more CPUs: the work takes its time on those it has.
    fn room(&self) -> f64 {
        (self.wall - self.tally.work.sum / self.usable_cpus()).max(0.0)
    }

    /// The CPUs that the workers could have had, if each were queued as much as those with work.
    pub(super) fn usable_cpus(&self) -> f64 {
        self.cpus.min(self.workers * (1.0 - self.queued_share())).max(f64::EPSILON)
    }

    /// The part of the time for which a worker that wanted a CPU had none.
    pub(super) fn queued_share(&self) -> f64 {
        let queued: f64 =
            self.lost.sum([Cause::Queued, Cause::Throttled]).min(self.tally.lost[Cause::Queued]);
        fraction(queued, queued + self.tally.work.sum)
    }

    fn held_up(&self) -> f64 {
        self.lost.sum(HOLD_UPS)
    }

    fn waits(&self) -> f64 {
        self.lost.sum([Cause::OutOfWork, Cause::Barrier])
    }

    /// From 0 with a CPU for each worker, to 1 with two workers for each CPU.
    pub(super) fn crowding(&self) -> f64 {
        ramp(self.workers / self.cpus, [1.0, 2.0])
    }
}

#[cfg(test)]
mod tests {
    use super::super::examples::{amount, assert_saves, model, tally};
    use super::Cause::*;
    use super::*;

    #[test]
    fn sharing_saves_no_wait_for_a_worker_that_was_held_up_and_no_more_than_the_cpus_allow() {
        let mut tally = tally(1000, [1300, 700], &[(Queued, 300), (OutOfWork, 2400)]);
        tally.held_up.most = 300.0;
        // Half of the 800 in which one ran alone, but 900 of the 2400 were waits for the queued one.
        assert_saves(model(&tally, 4, 2).price(OutOfWork), [250, 250, 1000 - 1300 / 2]);
    }

    #[test]
    fn hold_ups_divide_a_stragglers_delay_by_their_times() {
        let mut tally = tally(1000, [2400, 600], &[(Queued, 300), (OffCpu, 100), (Barrier, 1200)]);
        tally.held_up.most = 300.0;
        assert_saves(model(&tally, 4, 4).price(Queued), [75, 225, 300]);
        assert_saves(model(&tally, 4, 4).price(OffCpu), [25, 75, 100]);
    }

    #[test]
    fn a_hypervisor_stretches_all_but_the_late_start() {
        let tally = tally(1000, [2800, 900], &[(LateStart, 800), (Stolen, 400)]);
        let model = Model { steal: 0.25, ..model(&tally, 4, 4) };
        assert_saves(model.price(Stolen), [100, 200, 200]);
    }

    #[test]
    fn a_late_start_costs_the_wait_for_the_latecomer_as_far_as_the_phase_has_slack() {
        let price = |busiest| {
            let lost = [(LateStart, 300), (OffCpu, 100), (Barrier, 1700)];
            let mut tally = tally(1000, [900, busiest], &lost);
            // Half of the time before joining has been put down to another cause.
            (tally.late, tally.held_up) = (amount([600, 400]), amount([100, 100]));
            model(&tally, 3, 3).price(LateStart)
        };
        assert_saves(price(600), [100 * 1000 / 2400, 150, 250]);
        assert_saves(price(800), [100 * 1000 / 2500, 100, 200]);
    }

    #[test]
    fn extra_cpu_time_is_shared_only_among_the_cpus_that_could_be_had() {
        let tally = tally(1000, [1500, 400], &[(Queued, 500), (Interference, 300)]);
        assert_saves(model(&tally, 4, 4).price(Interference), [300 / 3, 150, 200]);
    }

    #[test]
    fn faults_that_slowed_one_another_cost_more_than_first_touches_do() {
        let mut tally = tally(1_000_000, [2_000_000, 1_000_000], &[(FirstTouch, 300_000)]);
        (tally.minor_faults, tally.scan_cpu) = (100.0, 2e6);
        assert_saves(model(&tally, 2, 2).price(FirstTouch), [50_000, 150_000, 250_000]);
    }

    #[test]
    fn a_range_is_widened_for_the_other_causes_and_holds_the_other_reading() {
        let tally = tally(10_000, [20_000, 5000], &[(Lock, 4000), (Interference, 2000)]);
        let (likely, mut other) = (model(&tally, 4, 4), model(&tally, 4, 4));
        other.lost[Unattributed] = 4000.0;
        assert_saves(likely.price(Lock), [1000, 1667, 1667]);
        assert_saves(likely.price(Interference), [500, 750, 1000]);
        // Interference may hide 15% of the lock's least price, and takes back 13.3% of any.
        let prices = prices(&likely, &other);
        assert_saves(prices[Lock], [226, 1444, 1916]);
        assert_saves(prices[Interference], [0, 750, 1150]);
        assert_saves(prices[Unattributed], [0, 0, 1150]);
    }

    #[test]
    fn a_cause_that_sets_the_pace_takes_back_most_of_what_more_running_gains() {
        let kept = |cured, (binding, time)| {
            let tally = tally(10_000, [10_000, 2500], &[(cured, 4000), (binding, time)]);
            let model = model(&tally, 4, 4);
            let kept = prices(&model, &model)[cured].likely as f64;
            (100.0 * kept / model.price(cured).likely as f64).round()
        };
        let (quota, lock, slow) = ((Throttled, 16_000), (Lock, 16_000), (Interference, 8000));
        assert_eq!([kept(Queued, quota), kept(Disk, lock), kept(Lock, slow)], [35.0; 3]);
        assert_eq!([kept(FirstTouch, lock), kept(FirstTouch, quota)], [35.0, 100.0]);
    }
}
