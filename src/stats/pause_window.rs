//! The time paused in a sliding window, in fixed memory however many pauses it holds.

use std::collections::VecDeque;
use std::ops::Range;

/// Pauses that begin within one of this many parts of the window are kept as one, which ends where
/// the last did. That bounds the memory, and the error, at 0.4% of the window.
const PARTS: u64 = 256;

/// Times are ticks since some origin.
pub(crate) struct PauseWindow {
    length: u64,
    /// In order, and apart.
    pauses: VecDeque<Range<u64>>,
    /// Their lengths together.
    paused: u64,
    /// Until when a pause that begins is joined to the last.
    joins_until: u64,
}

impl PauseWindow {
    /// One for each part, one that began before the window, and the new one.
    const CAPACITY: usize = PARTS as usize + 2;

    pub(crate) fn new(length: u64) -> Self {
        // Filled once, so that no pause is the first to touch its memory.
        let mut pauses: VecDeque<Range<u64>> =
            std::hint::black_box(VecDeque::from(vec![0..1; Self::CAPACITY]));
        pauses.clear();
        Self { length, pauses, paused: 0, joins_until: 0 }
    }

    /// Adds a pause that has just ended, and gives the time paused in the window that ends with
    /// it, leaving out what came before `since`. Pauses may overlap.
    pub(crate) fn add(&mut self, pause: Range<u64>, since: u64) -> u64 {
        let Range { mut start, end } = pause;
        let from: u64 = end.saturating_sub(self.length).max(since).min(end);
        let first: Range<u64> = self.pauses.front().cloned().unwrap_or_default();
        // Where pauses come close together, most only lengthen the last, and none leaves the window.
        if let Some(last) = self.pauses.back_mut()
            && (last.end..self.joins_until).contains(&start)
            && first.end > from
        {
            *last = start - (last.end - last.start)..end;
            self.paused += end - start;
            return self.paused - from.saturating_sub(self.pauses[0].start);
        }
        let (part, count): (u64, usize) = (self.length.div_ceil(PARTS), self.pauses.len());
        while let Some(last) = self.pauses.back().filter(|last: &&Range<u64>| last.end > start) {
            // If it lies wholly ahead, the clock has been set back, and it is forgotten.
            start = start.min(last.start);
            self.take_last();
        }
        if self.pauses.len() < count {
            self.joins_until = self.joins_until.min(start.saturating_add(part));
        } else if start < self.joins_until {
            start -= self.take_last();
        } else {
            self.joins_until = start.saturating_add(part);
        }

        while let Some(first) = self.pauses.front() {
            // It is full only after overlaps, which can leave pauses closer than a part.
            if first.end > from && self.pauses.len() < Self::CAPACITY {
                break;
            }
            let Range { start: first_start, end: first_end } = *first;
            self.pauses.pop_front();
            match self.pauses.front_mut() {
                Some(next) if first_end > from => next.start -= first_end - first_start,
                _ => self.paused -= first_end - first_start,
            }
        }
        self.pauses.push_back(start..end);
        self.paused += end - start;
        self.paused - from.saturating_sub(self.pauses[0].start)
    }

    /// Removes the last pause, and gives its length.
    fn take_last(&mut self) -> u64 {
        let length: u64 =
            self.pauses.pop_back().map_or(0, |last: Range<u64>| last.end - last.start);
        self.paused -= length;
        length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn most_paused(length: u64, pauses: &[Range<u64>]) -> u64 {
        let mut window = PauseWindow::new(length);
        let capacity = window.pauses.capacity();
        let most = pauses.iter().map(|pause| window.add(pause.clone(), 0)).max().unwrap();
        assert_eq!(window.pauses.capacity(), capacity);
        most
    }

    #[test]
    fn pauses_that_bunch_together_fill_a_window_more_than_the_longest() {
        let most = |length| most_paused(length, &[20..22, 25..28, 60..68]);
        assert_eq!([5, 10, 20, 50, 100].map(most), [5, 8, 8, 13, 13]);
    }

    #[test]
    fn time_in_two_pauses_at_once_counts_once() {
        assert_eq!(most_paused(100, &[20..30, 25..40, 50..55, 45..60]), 35);
    }

    #[test]
    fn any_pauses_give_nearly_what_trying_every_window_gives() {
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..60 {
            let (length, gap, longest) =
                (random.u64(1..3000), random.u64(1..40), random.u64(1..40));
            let (mut pauses, mut end, mut last_length) = (Vec::new(), 0, 0);
            for _ in 0..600 {
                let (earlier, own) = (end, random.u64(..longest));
                end += random.u64(..gap) + own;
                let overlaps = round % 2 == 1 && random.u8(..4) == 0;
                pauses.push(if overlaps { earlier - last_length / 2 } else { end - own }..end);
                last_length = own;
            }
            let mut is_paused = vec![0; end as usize + 1];
            pauses.iter().cloned().flatten().for_each(|tick| is_paused[tick as usize + 1] = 1);
            let so_far: Vec<u64> = is_paused
                .iter()
                .scan(0, |sum, tick| {
                    *sum += tick;
                    Some(*sum)
                })
                .collect();
            let in_window =
                |end: u64| so_far[end as usize] - so_far[end.saturating_sub(length) as usize];
            let (exact, found) =
                ((0..=end).map(in_window).max().unwrap(), most_paused(length, &pauses));
            let allowed = length.div_ceil(PARTS) - 1;
            assert!(
                found.abs_diff(exact) <= allowed,
                "{found} for {exact} in {length}, round {round}"
            );
        }
    }

    #[test]
    fn pauses_in_any_order_stay_within_the_window() {
        let mut random = fastrand::Rng::with_seed(4);
        for scale in [100, 10_000, u64::MAX] {
            let mut pause = || {
                let start = random.u64(..scale);
                start..start.saturating_add(random.u64(..scale / 50))
            };
            assert!(most_paused(1000, &(0..5000).map(|_| pause()).collect::<Vec<_>>()) <= 1000);
        }
    }
}
