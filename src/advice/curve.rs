//! What each worker count that was tried costs, and which count is worth trying next.
//!
//! A cost is the logarithm of a time, so a difference of 0.05 is about 5%. Returns are taken to
//! diminish: the curve never falls faster than it did with fewer workers, nor than perfect scaling.

use std::ops::Range;

/// Counts within this of the best are as good. The promise is about 5%, and noise takes the rest.
pub(super) const TOLERANCE: f32 = 0.04;
/// A search over 4096 counts needs no more points than this near its answer.
const MAX_POINTS: usize = 14;
/// The first step away from a lone point: large enough to show through noise, and no larger, since
/// a step the wrong way is paid for in a pause.
pub(super) const STEP: f32 = 1.5;
/// The step once the last one has clearly paid. It crosses 64 counts in three cycles.
const LEAP: f32 = 4.0;
/// A step up has clearly paid if it gave this part of perfect scaling.
const GOOD_SCALING: f32 = 0.7;
/// Counts closer than this, as a logarithm, differ by less than a few cycles can show.
const RESOLUTION: f32 = 0.05;
/// Saving fewer of the workers than this is not worth a trial.
const LEAST_SAVING: f32 = 0.12;
/// A doubtful point is measured up to this often.
const MOST_SAMPLES: f32 = 4.0;
/// A point is doubtful within this many standard errors of changing the choice.
const DOUBT: f32 = 1.2;
/// One slow cycle is common enough that a count this near the choice gets a second chance.
const SECOND_CHANCE: f32 = 0.3;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Point {
    pub(super) workers: usize,
    pub(super) cost: f32,
    /// How many cycles the cost stands for.
    pub(super) samples: f32,
}

/// Points in rising order of workers.
#[derive(Clone, Debug, Default)]
pub(super) struct Curve {
    points: [Point; MAX_POINTS],
    len: usize,
}

/// The logarithm of `a` / `b`.
fn distance(a: usize, b: usize) -> f32 {
    (a as f32 / b as f32).ln()
}

fn middle(counts: Range<usize>) -> usize {
    (counts.start * (counts.end - 1)).isqrt()
}

/// `workers` × `factor`, and at least one worker away.
pub(super) fn step(workers: usize, factor: f32) -> usize {
    let scaled = (workers as f32 * factor).round() as usize;
    if factor > 1.0 { scaled.max(workers + 1) } else { scaled.min(workers - 1).max(1) }
}

impl Curve {
    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn get(&mut self, workers: usize) -> Option<&mut Point> {
        self.points[..self.len].iter_mut().find(|point| point.workers == workers)
    }

    /// Adds a new count. With no room, it replaces the one furthest from `keep`.
    pub(super) fn insert(&mut self, point: Point, keep: usize) {
        if self.len == MAX_POINTS {
            let [first, last] = [0, MAX_POINTS - 1].map(|index| self.points[index].workers);
            let furthest = if distance(keep, first) > distance(last, keep) { first } else { last };
            self.retain(|workers| workers != furthest);
        }
        let position = self.points[..self.len].partition_point(|it| it.workers < point.workers);
        self.points.copy_within(position..self.len, position + 1);
        self.points[position] = point;
        self.len += 1;
    }

    pub(super) fn retain(&mut self, is_kept: impl Fn(usize) -> bool) {
        let Self { points, len } = std::mem::take(self);
        for point in points.into_iter().take(len).filter(|point| is_kept(point.workers)) {
            self.points[self.len] = point;
            self.len += 1;
        }
    }

    /// A count that was tried and can stand in for `workers`, or else `workers`.
    pub(super) fn near(&self, workers: usize, most: usize) -> usize {
        let mut tried = self.up_to(most).iter().map(|point| point.workers);
        tried.rfind(|&it| distance(it, workers).abs() < LEAST_SAVING).unwrap_or(workers)
    }

    /// The points that may be chosen, where one cycle's cost varies by `noise`. The `earlier`
    /// choice has the benefit of the doubt.
    pub(super) fn view(&self, most: usize, noise: f32, earlier: usize) -> Option<View<'_>> {
        let points = self.up_to(most);
        // The least of many noisy costs is too low, so each is taken with some of its error.
        let cautious =
            |index: usize| points[index].cost + 0.5 * noise / points[index].samples.sqrt();
        let best = (0..points.len()).min_by(|&a, &b| cautious(a).total_cmp(&cautious(b)))?;
        let good_enough = cautious(best) + TOLERANCE;
        let is_good = |&index: &usize| match points[index] {
            point if point.workers == earlier => point.cost <= good_enough + TOLERANCE / 4.0,
            _ => cautious(index) <= good_enough,
        };
        let choice = (0..points.len()).find(is_good)?;
        Some(View { points, most, noise, best, choice, good_enough })
    }

    fn up_to(&self, most: usize) -> &[Point] {
        let points = &self.points[..self.len];
        &points[..points.partition_point(|point| point.workers <= most)]
    }
}

pub(super) struct View<'a> {
    points: &'a [Point],
    most: usize,
    noise: f32,
    /// Indexes of the fastest point, and of the first that is as good.
    best: usize,
    choice: usize,
    good_enough: f32,
}

impl View<'_> {
    /// The fewest workers that are as good as the best.
    pub(super) fn choice(&self) -> usize {
        self.points[self.choice].workers
    }

    /// A count whose cost could change the choice; `None` once there is none.
    pub(super) fn next_trial(&self, fewer_first: bool) -> Option<usize> {
        let (fewer, more) = (self.below_all(), self.above_all());
        let outside = if fewer_first { fewer.or(more) } else { more.or(fewer) };
        outside
            .or_else(|| self.fewer_between())
            .or_else(|| self.faster_between())
            .or_else(|| self.doubtful())
    }

    fn above_all(&self) -> Option<usize> {
        let top = self.points[self.best];
        let factor = match self.points {
            _ if self.best + 1 < self.points.len() || top.workers == self.most => return None,
            [.., below, _]
                if below.cost - top.cost > GOOD_SCALING * distance(top.workers, below.workers) =>
            {
                LEAP
            }
            _ => STEP,
        };
        Some(step(top.workers, factor).min(self.most))
    }

    fn below_all(&self) -> Option<usize> {
        let factor = match self.points {
            _ if self.choice > 0 || self.choice() == 1 => return None,
            [lowest, above, ..] if lowest.cost < above.cost + TOLERANCE => LEAP,
            _ => STEP,
        };
        Some(step(self.choice(), 1.0 / factor))
    }

    /// A count in the gap that could hide the greatest gain.
    fn faster_between(&self) -> Option<usize> {
        let aim = self.points[self.best].cost - TOLERANCE;
        let gaps = (1..self.points.len()).filter_map(|upper| {
            let counts = self.promising_below(upper, aim, RESOLUTION)?;
            let gain = distance(counts.end, counts.start) * self.steepest_after(upper - 1);
            Some((middle(counts), gain))
        });
        gaps.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(workers, _)| workers)
    }

    /// A count below the choice that could be as good.
    fn fewer_between(&self) -> Option<usize> {
        let counts = self.promising_below(self.choice, self.good_enough, LEAST_SAVING)?;
        // Scaling that was perfect so far tends to stay so until it stops, as on a few lists.
        let was_perfect = self.choice > 1 && self.steepest_after(self.choice - 1) == 1.0;
        Some(if was_perfect { counts.start } else { middle(counts) })
    }

    /// The counts in the gap below a point that could cost as little as `aim`, if they span `width`.
    fn promising_below(&self, upper: usize, aim: f32, width: f32) -> Option<Range<usize>> {
        let (lower, limit) = (self.points[upper.checked_sub(1)?], self.points[upper].workers);
        let factor = ((lower.cost - aim) / self.steepest_after(upper - 1)).exp();
        let least = ((lower.workers as f32 * factor).ceil() as usize).max(lower.workers + 1);
        (distance(limit, least) > width).then_some(least..limit)
    }

    /// The most that more workers could gain after a point, as a part of perfect scaling.
    fn steepest_after(&self, index: usize) -> f32 {
        let point = self.points[index];
        let slopes = self.points[..index].iter().map(|earlier| {
            (earlier.cost - point.cost + 2.0 * self.noise)
                / distance(point.workers, earlier.workers)
        });
        slopes.fold(1.0, f32::min).max(f32::EPSILON)
    }

    /// The point that noise is likeliest to have put on the wrong side of the choice.
    fn doubtful(&self) -> Option<usize> {
        let choice = self.points[self.choice];
        let margin = |(index, point): (usize, &Point)| {
            let gap = match index {
                _ if index == self.choice || point.samples >= MOST_SAMPLES => return None,
                _ if (-LEAST_SAVING..RESOLUTION)
                    .contains(&distance(point.workers, choice.workers)) =>
                {
                    return None;
                }
                _ if index < self.choice => point.cost - self.good_enough,
                _ => point.cost - (choice.cost - TOLERANCE),
            };
            let error = self.noise * (1.0 / point.samples + 1.0 / choice.samples).sqrt();
            let is_owed_another =
                index == self.choice + 1 && point.samples < 2.0 && gap < SECOND_CHANCE;
            (gap < DOUBT * error || is_owed_another).then_some((point.workers, gap / error))
        };
        let doubtful = self.points.iter().enumerate().filter_map(margin);
        doubtful.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(workers, _)| workers)
    }
}
