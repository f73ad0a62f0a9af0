//! Minimum mutator utilisation: the least share of any window that pauses left to the program.

use std::ops::Range;

/// The times at which the program was stopped, within one stretch of a run. All are nanoseconds.
pub struct Stops {
    stretch: Range<u64>,
    /// In order, apart from one another, and within the stretch.
    stops: Vec<Range<u64>>,
}

impl Stops {
    /// Takes pauses in any order, and joins those that overlap.
    pub fn new(mut pauses: Vec<Range<u64>>, stretch: Range<u64>) -> Self {
        pauses.retain_mut(|pause: &mut Range<u64>| {
            *pause = pause.start.max(stretch.start)..pause.end.min(stretch.end);
            pause.start < pause.end
        });
        pauses.sort_unstable_by_key(|pause: &Range<u64>| pause.start);
        pauses.dedup_by(|later: &mut Range<u64>, earlier: &mut Range<u64>| {
            let overlaps: bool = later.start <= earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        Self { stretch, stops: pauses }
    }

    fn lengths(&self) -> impl Iterator<Item = u64> {
        self.stops.iter().map(length)
    }

    pub fn total(&self) -> u64 {
        self.lengths().sum()
    }

    /// The longest window that can leave the program nothing.
    pub fn longest(&self) -> Option<u64> {
        self.lengths().max()
    }

    /// The utilisation of the worst window of that length, and where it starts. There is none that
    /// is longer than the stretch.
    pub fn worst_window(&self, window: u64) -> Option<(f64, u64)> {
        let latest_start: u64 = self.stretch.end.checked_sub(window)?;
        if window == 0 || latest_start < self.stretch.start {
            return None;
        }
        // A window that starts outside a pause loses nothing by sliding later, and one that starts
        // inside loses nothing by sliding earlier. So some worst window starts where a pause does,
        // or as late as it can.
        let (mut left_edge, mut right_edge) = (self.cursor(), self.cursor());
        let mut worst: (u64, u64) = (0, self.stretch.start);
        for start in self.stops.iter().map(|stop: &Range<u64>| stop.start.min(latest_start)) {
            let stopped: u64 = right_edge(start + window) - left_edge(start);
            if stopped > worst.0 {
                worst = (stopped, start);
            }
        }
        Some(((window - worst.0) as f64 / window as f64, worst.1))
    }

    /// Gives the time stopped before each of a rising series of moments.
    fn cursor(&self) -> impl FnMut(u64) -> u64 {
        let (mut ahead, mut passed) = (self.stops.iter().peekable(), 0);
        move |moment: u64| {
            while let Some(stop) = ahead.next_if(|stop: &&Range<u64>| stop.end <= moment) {
                passed += length(stop);
            }
            passed + ahead.peek().map_or(0, |stop: &&Range<u64>| moment.saturating_sub(stop.start))
        }
    }
}

pub fn length(range: &Range<u64>) -> u64 {
    range.end.saturating_sub(range.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utilisation<const N: usize>(stops: &Stops, windows: [u64; N]) -> [Option<f64>; N] {
        windows.map(|window| Some(stops.worst_window(window)?.0))
    }

    #[test]
    fn utilisation_can_fall_as_the_window_grows() {
        let stops = Stops::new(vec![10..20, 30..40], 0..50);
        let expected = [0.0, 0.5, 1.0 / 3.0, 0.5, 0.6].map(Some);
        assert_eq!(utilisation(&stops, [10, 20, 30, 40, 50]), expected);
    }

    #[test]
    fn the_worst_window_may_hold_one_long_pause_or_several() {
        let stops = Stops::new(vec![60..68, 20..22, 25..28], 0..100);
        let expected = [0.0, 0.2, 0.6, 0.74, 0.87].map(Some);
        assert_eq!(utilisation(&stops, [5, 10, 20, 50, 100]), expected);
        assert_eq!([20, 50].map(|window| stops.worst_window(window).unwrap().1), [60, 20]);
    }

    #[test]
    fn a_window_that_is_empty_or_longer_than_the_stretch_has_no_figure() {
        let stops = Stops::new(Vec::new(), 10..60);
        assert_eq!(utilisation(&stops, [0, 50, 51, 61]), [None, Some(1.0), None, None]);
    }

    #[test]
    fn it_equals_trying_every_window_of_random_runs_whose_pauses_overlap() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1500 {
            let stretch = random.u64(..10)..random.u64(20..80);
            let pauses: Vec<_> = (0..random.usize(..9))
                .map(|_| (random.u64(..80), random.u64(..12)))
                .map(|(start, length)| start..start + length)
                .collect();
            let free: Vec<bool> =
                stretch.clone().map(|at| !pauses.iter().any(|pause| pause.contains(&at))).collect();
            let count = |moments: &[bool]| moments.iter().filter(|&&is_free| is_free).count();

            let stops = Stops::new(pauses, stretch.clone());
            assert_eq!(stops.total() as usize, free.len() - count(&free));
            for window in 1..=free.len() {
                let least = free.windows(window).map(count).min().unwrap();
                let (found, start) = stops.worst_window(window as u64).unwrap();
                assert_eq!(found, least as f64 / window as f64);
                assert_eq!(count(&free[(start - stretch.start) as usize..][..window]), least);
            }
        }
    }
}
