//! Chooses a bounded number of a long run's points, and never drops an extreme.
//!
//! Both functions take each point's place as fractions of the axes, and give indexes in order.

use std::collections::BTreeSet;

use super::plot::Point;

/// Each dot costs about 400 bytes, with its tip and three drawings.
const MOST_DOTS: usize = 2400;
/// So many of the highest dots are kept even where they cover one another.
const HIGHEST_DOTS: usize = 20;
/// About a pixel or two in each cell of the widest drawing.
const FINEST_GRID: (usize, usize) = (600, 120);
const LINE_COLUMNS: usize = 300;

fn cell(fraction: f64, cells: usize) -> usize {
    ((fraction * cells as f64) as usize).min(cells - 1)
}

/// The highest point in each cell of the finest grid that leaves few enough, and the lowest in
/// each of its columns. A point that stands apart has a cell to itself, and so it stays.
pub fn dots(points: &[Point]) -> BTreeSet<usize> {
    if points.len() <= MOST_DOTS {
        return (0..points.len()).collect();
    }
    let mut by_height: Vec<_> = (0..points.len()).collect();
    by_height.select_nth_unstable_by(HIGHEST_DOTS, |&a, &b| points[b].1.total_cmp(&points[a].1));

    let (mut columns, mut rows) = FINEST_GRID;
    loop {
        let in_cell = |(x, y)| cell(x, columns) * rows + cell(y, rows);
        let highest = best(points, columns * rows, in_cell, f64::gt);
        let lowest = best(points, columns, |(x, _)| cell(x, columns), f64::lt);
        let kept: BTreeSet<_> =
            highest.chain(lowest).chain(by_height[..HIGHEST_DOTS].iter().copied()).collect();
        if kept.len() <= MOST_DOTS {
            return kept;
        }
        (columns, rows) = (columns * 7 / 8, rows * 7 / 8);
    }
}

/// The ends of a line, and its highest and lowest point in each column.
pub fn line(points: &[Point]) -> BTreeSet<usize> {
    if points.len() <= 2 * LINE_COLUMNS {
        return (0..points.len()).collect();
    }
    let extremes = |wins| best(points, LINE_COLUMNS, |(x, _)| cell(x, LINE_COLUMNS), wins);
    extremes(f64::gt).chain(extremes(f64::lt)).chain([0, points.len() - 1]).collect()
}

/// For each group, the point whose height `wins` over the others'.
fn best(
    points: &[Point],
    groups: usize,
    group_of: impl Fn(Point) -> usize,
    wins: fn(&f64, &f64) -> bool,
) -> std::iter::Flatten<std::vec::IntoIter<Option<usize>>> {
    let mut winners = vec![None::<usize>; groups];
    for (index, &point) in points.iter().enumerate() {
        let winner = &mut winners[group_of(point)];
        if winner.is_none_or(|held| wins(&point.1, &points[held].1)) {
            *winner = Some(index);
        }
    }
    winners.into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peaks_and_dips_outlast_thinning() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut points: Vec<_> =
            (0..50_000).map(|index| (f64::from(index) / 5e4, 0.2 + random.f64() * 0.4)).collect();
        let planted = [(7, 1.0), (20_000, 0.61), (31_000, 0.0), (40_000, 0.19), (49_000, 0.9)];
        planted.iter().for_each(|&(index, height)| points[index].1 = height);

        for (kept, most) in [(dots(&points), MOST_DOTS), (line(&points), 2 * LINE_COLUMNS + 2)] {
            assert!((most / 2..=most).contains(&kept.len()), "{}", kept.len());
            assert!(planted.iter().all(|(index, _)| kept.contains(index)));
        }
    }

    #[test]
    fn the_highest_dots_stay_even_side_by_side() {
        let mut points = vec![(0.5, 0.1); 5000];
        (points[10].1, points[11].1) = (1.0, 0.9999);
        assert!(dots(&points).is_superset(&[10, 11].into()));
    }
}
