//! Compares times on a machine whose speed drifts.

#![allow(dead_code, reason = "each benchmark uses its own part")]

use std::fmt;
use std::time::{Duration, Instant};

use fastrand::Rng;

/// Fewer would leave a median without a 95% interval.
const MIN_ROUNDS: usize = 9;

/// Seconds for each contender in each round. A round runs them all once, in a fresh order.
pub struct Rounds(Vec<Vec<f64>>);

impl Rounds {
    pub fn run(
        contenders: usize,
        budget: Duration,
        mut time: impl FnMut(usize) -> Duration,
    ) -> Self {
        let start: Instant = Instant::now();
        let mut random: Rng = fastrand::Rng::with_seed(1);
        let mut order: Vec<usize> = (0..contenders).collect();
        let mut round = || {
            random.shuffle(&mut order);
            let mut seconds: Vec<f64> = vec![0.0; contenders];
            for &contender in &order {
                seconds[contender] = time(contender).as_secs_f64();
            }
            seconds
        };

        let _warm_up: Vec<f64> = round();
        let mut rounds: Vec<Vec<f64>> = Vec::new();
        while rounds.len() < MIN_ROUNDS || start.elapsed() < budget {
            rounds.push(round());
        }
        Self(rounds)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Makes one contender of every `size` in a row, whose time in a round is their median.
    pub fn grouped(&self, size: usize) -> Self {
        let median = |group: &[f64]| Median::of(group.iter().copied()).value;
        Self(
            self.0
                .iter()
                .map(|round: &Vec<f64>| round.chunks(size).map(median).collect())
                .collect(),
        )
    }

    pub fn seconds(&self, contender: usize) -> f64 {
        Median::of(self.0.iter().map(|round: &Vec<f64>| round[contender])).value
    }

    /// Each round gives one ratio, so that drift between rounds cancels.
    pub fn ratio(&self, contender: usize, baseline: usize) -> Median {
        Median::of(self.0.iter().map(|round: &Vec<f64>| round[contender] / round[baseline]))
    }
}

pub struct Median {
    pub value: f64,
    /// Holds the true median with a confidence of about 95%.
    pub interval: [f64; 2],
}

impl Median {
    pub fn of(samples: impl Iterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = samples.collect();
        sorted.sort_by(f64::total_cmp);
        let count: usize = sorted.len();
        let from_each_end = |rank: usize| [sorted[rank], sorted[count - 1 - rank]];
        // The number of samples below the true median is binomial, with a deviation of √n / 2.
        let rank: f64 = (count as f64 - 1.96 * (count as f64).sqrt()) / 2.0;
        let [below, above]: [f64; 2] = from_each_end((count - 1) / 2);
        Self {
            value: below.midpoint(above),
            interval: from_each_end((rank.round() as usize).saturating_sub(1)),
        }
    }
}

impl fmt::Display for Median {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { value, interval: [low, high] } = self;
        write!(f, "{value:>6.3} ({low:.3} to {high:.3})")
    }
}
