//! The search for one kind's or one phase's worker count.
//!
//! Most cycles run with the *choice*, and keep the [`Level`] true. Each of the others is a *trial*,
//! and adds a point to the [`Curve`]. Trials come every other cycle while the curve leaves a doubt,
//! and rarely once it doesn't. A lasting surprise at the choice starts the search again.

use super::curve::{Curve, Point, STEP, TOLERANCE, step};
use super::level::Level;

/// Cycles between trials once settled. It leaves 5 of the promised 30 for following a change that
/// only a trial can see, such as a list that became a tree under one worker.
const TRIAL_INTERVAL: u32 = 25;
/// Those trials try more workers, since a need for fewer shows in the time of the choice itself.
/// Fewer are tried this often too, which keeps all trials under one cycle in 20.
const FEWER_INTERVAL: u32 = 6 * TRIAL_INTERVAL;
/// The most trials that one search may take.
const SEARCH_TRIALS: u8 = 14;
/// The same after a rare trial that did well, but on a machine too noisy to call it a surprise.
const CONFIRMING_TRIALS: u8 = 2;
/// The choice's cost is fixed after this many cycles, so that noise alone never moves the advice.
const SETTLED_SAMPLES: f32 = 6.0;
/// A trial outweighs older ones at its count by counting as one of at most this many.
const TRIAL_MEMORY: f32 = 4.0;
/// This many surprises in a row, all one way, are a change. Two happen on any busy machine.
const SURPRISES_IN_A_CHANGE: i8 = 3;
/// Fewer workers are tried next once a unit of work has slowly become this much dearer.
const DEARER: f32 = 0.2;
/// Or once the work has shrunk by this much, which is to a half.
const SMALLER: f32 = 0.7;

/// One cycle. Its time and work are logarithms.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    workers: usize,
    time: f32,
    work: f32,
    /// How many workers were at work on average. Where that is far from all, it is a good guess.
    busy: usize,
}

impl Sample {
    /// `time` and `work` may be in any unit. Where nothing is counted, the work is always 0.
    pub(super) fn new(workers: usize, time: u64, work: u64, busy: usize) -> Self {
        let [time, work] = [time, work].map(|amount| (amount.max(1) as f32).ln());
        Self { workers, time, work, busy }
    }

    fn guess(&self) -> Option<usize> {
        Some(self.busy.max(1)).filter(|&busy| busy as f32 * STEP < self.workers as f32)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Search {
    curve: Curve,
    level: Level,
    last: Option<Sample>,
    /// The most workers that may be advised.
    most: usize,
    choice: usize,
    /// What the next cycle is asked to try.
    trial: Option<usize>,
    trials_left: u8,
    /// The last trial was not taken up, so there is no point in asking for the next at once.
    is_ignored: bool,
    fewer_first: bool,
    /// Surprises in a row: above 0 for slow cycles, below for fast ones.
    surprises: i8,
    /// Cycles since the search's last trial.
    settled_for: u32,
    /// The level's time and work when fewer workers were last considered.
    checked_at: (f32, f32),
}

impl Search {
    pub(super) fn new(most: usize) -> Self {
        Self {
            curve: Curve::default(),
            level: Level::new(),
            last: None,
            most,
            choice: most,
            trial: None,
            trials_left: 0,
            is_ignored: false,
            fewer_first: true,
            surprises: 0,
            settled_for: 0,
            checked_at: (0.0, 0.0),
        }
    }

    /// The workers for the next cycle.
    pub(super) fn advice(&self) -> usize {
        self.trial.unwrap_or(self.choice)
    }

    /// Learns from a cycle, whether or not it followed the advice.
    pub(super) fn observe(&mut self, sample: Sample, most: usize) {
        let was_asked_otherwise = self.trial.take().is_some_and(|trial| trial != sample.workers);
        let Some(last) = self.last.replace(sample) else {
            // The first cycle starts threads and warms caches, so its time says little.
            (self.most, self.choice) = (most, sample.guess().unwrap_or(most).min(most));
            self.fewer_first = self.choice == most;
            return;
        };
        if last.workers == sample.workers {
            self.level.learn_elasticity(sample.time - last.time, sample.work - last.work);
        }
        // A collector that ignores the advice has a usual count of its own.
        let is_usual = sample.workers == self.choice || sample.workers == last.workers;
        self.is_ignored = is_usual && (self.is_ignored || was_asked_otherwise);
        self.settled_for = self.settled_for.wrapping_add(1);

        let cost = self.level.advance(
            sample.time,
            sample.work,
            sample.workers as f32 / self.choice as f32,
        );
        let has_news = if most != self.most || self.curve.is_empty() {
            self.fewer_first &= most <= self.most;
            self.most = most;
            self.restart(sample)
        } else if is_usual && self.curve.get(sample.workers).is_some() {
            self.add_usual(sample, cost)
        } else {
            self.add_trial(sample.workers, cost)
        };
        if has_news || self.trials_left > 0 {
            self.choose(sample, is_usual, has_news);
        }
        if self.trial.is_none() {
            self.trial = self.rare_trial();
        }
    }

    /// Forgets every count but this cycle's. Like the two below, it tells if the curve changed.
    fn restart(&mut self, sample: Sample) -> bool {
        self.level.restart(sample.time, sample.work);
        self.curve = Curve::default();
        self.curve.insert(Point { workers: sample.workers, cost: 0.0, samples: 1.0 }, self.choice);
        (self.surprises, self.trials_left) = (0, SEARCH_TRIALS);
        true
    }

    fn add_usual(&mut self, sample: Sample, cost: f32) -> bool {
        let Some(point) = self.curve.get(sample.workers) else { return false };
        let (error, surprise) = (cost - point.cost, self.level.surprise());
        self.surprises = match error {
            _ if error > surprise => self.surprises.max(0) + 1,
            _ if error < -surprise => self.surprises.min(0) - 1,
            _ => 0,
        };
        if self.surprises.abs() == SURPRISES_IN_A_CHANGE {
            self.fewer_first = error > 0.0;
            return self.restart(sample);
        }
        let error = error.clamp(-surprise, surprise);
        // A run of surprises must not widen what counts as one.
        if self.surprises.abs() < 2 {
            self.level.learn_noise(error);
        }
        let is_unsettled = point.samples < SETTLED_SAMPLES;
        if is_unsettled {
            point.samples += 1.0;
            point.cost += error / point.samples;
        } else if self.surprises == 0 {
            self.level.follow(error);
        }
        is_unsettled
    }

    fn add_trial(&mut self, workers: usize, cost: f32) -> bool {
        let (choice, surprise) = (self.choice, self.level.surprise());
        let to_beat = self.curve.get(choice).map_or(cost, |point| point.cost);
        let expected = self.curve.get(workers).map_or(to_beat - TOLERANCE, |point| point.cost);
        if self.trials_left == 0 && cost < (expected - surprise).min(to_beat - 2.0 * TOLERANCE) {
            // Something has changed that the choice couldn't feel.
            self.curve.retain(|workers| workers == choice);
            (self.trials_left, self.fewer_first) = (SEARCH_TRIALS, workers < choice);
        }
        let is_promising =
            self.trials_left == 0 && cost < to_beat - (surprise / 2.0).max(2.0 * TOLERANCE);
        if is_promising {
            self.trials_left = CONFIRMING_TRIALS;
        }
        match self.curve.get(workers) {
            // Noise makes a cycle much slower far more often than much faster.
            Some(point) if cost < point.cost - 2.0 * surprise => {
                (point.cost, point.samples) = (cost, 1.0)
            }
            Some(point) => {
                point.samples =
                    (point.samples + 1.0).min(if is_promising { 2.0 } else { TRIAL_MEMORY });
                point.cost += (cost - point.cost) / point.samples;
            }
            None => self.curve.insert(Point { workers, cost, samples: 1.0 }, choice),
        }
        true
    }

    /// Makes the choice, and the search's next trial.
    fn choose(&mut self, last: Sample, was_usual: bool, has_news: bool) {
        let Some(view) = self.curve.view(self.most, self.level.noise(), self.choice) else {
            self.choice = self.most;
            return;
        };
        if view.choice() != self.choice {
            (self.choice, self.surprises) = (view.choice(), 0);
        }
        // After a trial that lost, a cycle with the choice shows whether the level has moved.
        let may_try = (was_usual || last.workers == self.choice) && self.surprises == 0;
        if self.trials_left > 0 && may_try && !self.is_ignored {
            let is_first = self.trials_left == SEARCH_TRIALS;
            let guess =
                last.guess().filter(|&guess| is_first && self.fewer_first && guess <= self.most);
            self.trial = guess.or_else(|| view.next_trial(self.fewer_first));
            if self.trial.is_some() {
                (self.trials_left, self.settled_for) = (self.trials_left - 1, 0);
                self.checked_at = (self.level.time, self.level.work);
            } else if !has_news {
                self.trials_left = 0;
            }
        }
    }

    fn rare_trial(&mut self) -> Option<usize> {
        let (time, work) =
            (self.level.time - self.checked_at.0, self.level.work - self.checked_at.1);
        let tries_fewer = match self.settled_for {
            0 => return None,
            cycles if cycles % TRIAL_INTERVAL == 0 => {
                let has_drifted = time - work > DEARER || work < -SMALLER;
                self.choice == self.most || (has_drifted && self.choice > 1)
            }
            cycles
                if cycles % FEWER_INTERVAL == FEWER_INTERVAL / 2 + TRIAL_INTERVAL / 2
                    && self.choice < self.most =>
            {
                true
            }
            _ => return None,
        };
        let workers = if tries_fewer {
            self.checked_at = (self.level.time, self.level.work);
            step(self.choice, 1.0 / STEP.sqrt())
        } else {
            step(self.choice, STEP).min(self.most)
        };
        Some(self.curve.near(workers, self.most)).filter(|&workers| workers != self.choice)
    }
}
