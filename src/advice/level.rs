//! What a cycle is expected to cost now, whatever its workers: heaps grow and machines drift.
//!
//! Times and amounts of work are logarithms.

/// The part of a cycle's error that the level follows. More would follow noise, less would lag.
const LEVEL_GAIN: f32 = 0.3;
/// The same for the trend, which keeps a heap that grows uncounted from making trials look slow.
const TREND_GAIN: f32 = 0.02;
/// The same for the usual work.
const WORK_GAIN: f32 = 0.2;
/// Noise and elasticity are averages over about this many cycles.
const MEMORY: f32 = 20.0;
/// The noise that is assumed at first, and how many cycles that guess counts for.
const FIRST_NOISE: (f32, f32) = (0.04, 2.0);
/// Time is taken to be proportional to work until work has varied by about this much, squared.
const PROPORTION_PRIOR: f32 = 0.05;
/// Work always takes some time, which fewer workers would show.
const LEAST_ELASTICITY: f32 = 0.1;
/// A smaller error is never a surprise, since it could hardly change the best count.
const LEAST_SURPRISE: f32 = 0.1;
/// Nor is one within this many times the noise.
const SURPRISE_DEVIATIONS: f32 = 2.5;

#[derive(Clone, Debug)]
pub(super) struct Level {
    /// The time for the usual `work`, less the cost of the worker count.
    pub(super) time: f32,
    pub(super) work: f32,
    trend: f32,
    variance: f32,
    variance_samples: f32,
    /// Sums over changes between like cycles: of work × time, and of work squared.
    products: [f32; 2],
}

impl Level {
    pub(super) fn new() -> Self {
        let (noise, variance_samples) = FIRST_NOISE;
        let variance = noise * noise;
        Self { time: 0.0, work: 0.0, trend: 0.0, variance, variance_samples, products: [0.0; 2] }
    }

    /// Starts again from one cycle. Noise and elasticity are the collector's, and are kept.
    pub(super) fn restart(&mut self, time: f32, work: f32) {
        (self.time, self.work, self.trend) = (time, work, 0.0);
    }

    /// Moves on by a cycle, and gives what is left of its time for its worker count to explain.
    /// It had `ratio` times the usual workers.
    pub(super) fn advance(&mut self, time: f32, work: f32, ratio: f32) -> f32 {
        let (elasticity, extra_work) = (self.elasticity(), work - self.work);
        // With more workers, less of the time is the work's, and more is waking them.
        let own = elasticity / (elasticity + (1.0 - elasticity) * ratio.powi(2));
        let cost = time - own * extra_work - (self.time + self.trend);
        self.work += WORK_GAIN * extra_work;
        self.time += self.trend + elasticity * WORK_GAIN * extra_work;
        cost
    }

    pub(super) fn follow(&mut self, error: f32) {
        self.time += LEVEL_GAIN * error;
        self.trend += TREND_GAIN * error;
    }

    pub(super) fn learn_noise(&mut self, error: f32) {
        self.variance_samples = (self.variance_samples + 1.0).min(MEMORY);
        self.variance += (error * error - self.variance) / self.variance_samples;
    }

    /// Takes the changes from one cycle to the next, which had as many workers.
    pub(super) fn learn_elasticity(&mut self, time: f32, work: f32) {
        for (sum, product) in self.products.iter_mut().zip([work * time, work * work]) {
            *sum += product - *sum / MEMORY;
        }
    }

    pub(super) fn noise(&self) -> f32 {
        self.variance.sqrt()
    }

    /// The error beyond which a cycle is an outlier, or the first sign of a change.
    pub(super) fn surprise(&self) -> f32 {
        (SURPRISE_DEVIATIONS * self.noise()).max(LEAST_SURPRISE)
    }

    /// How time grows with work: 1 in proportion, and 0 where fixed costs are all that counts.
    fn elasticity(&self) -> f32 {
        let [mixed, squared] = self.products.map(|sum| sum + PROPORTION_PRIOR);
        (mixed / squared).clamp(LEAST_ELASTICITY, 1.0)
    }
}
