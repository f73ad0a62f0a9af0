//! Drops the times that can't be true, and counts them as clock errors.

use crate::record::{Activity, CycleRecord, Figure, FigureSet, Figures, RawSpan};
use crate::tick::Ticks;

pub(super) const SCAN_RATE: FigureSet = FigureSet::of(&[Figure::RATED_BYTES, Figure::RATED_TICKS]);

/// The bytes of a burst that was dropped or cut can't be told from the others', and would make
/// those seem faster.
pub(super) fn pair_scan_rate(figures: &mut Figures, has_cut_burst: bool) {
    match (figures.get(Figure::SCAN_TICKS), figures.get(Figure::CLOCK_ERRORS)) {
        (Some(ticks), None) if !has_cut_burst => figures.set(Figure::RATED_TICKS, ticks),
        _ => figures.forget(SCAN_RATE),
    }
}

/// One thread's intervals don't overlap, so their sum can't exceed the pass.
///
/// Only the longest is known singly. If dropping it is not enough, all are dropped.
pub(super) fn drop_overlong(figures: &mut Figures, activity: Activity, longest: u64, pass: Ticks) {
    let [count, ticks]: [Figure; 2] = activity.figures();
    let value = |figure: Figure| figures.get(figure).unwrap_or(0);
    let (mut intervals, mut total): (u64, u64) = (value(count), value(ticks));
    if total <= pass.raw() && longest <= pass.raw() {
        return;
    }
    if longest > pass.raw() {
        (intervals, total) = (intervals.saturating_sub(1), total.wrapping_sub(longest));
        figures.add(Figure::CLOCK_ERRORS, 1);
    }
    if total > pass.raw() {
        intervals = 0;
        figures.add(Figure::CLOCK_ERRORS, 1);
    }
    figures.forget(FigureSet::of(&[count, ticks]));
    if intervals > 0 {
        figures.set(count, intervals);
        figures.set(ticks, total);
    }
}

/// Drops the times of each phase that outlasted the finished cycle. Returns whether any did.
pub(super) fn drop_overlong_phases(record: &mut CycleRecord, wall: Ticks) -> bool {
    let mut overlong: u128 = 0u128;
    for (phase, sample) in record.samples.iter().enumerate() {
        overlong |= u128::from(sample.total > wall) << phase;
    }
    for &(phase, interval) in &record.intervals {
        overlong |= u128::from(!interval.ends_by(wall)) << phase;
    }
    if overlong == 0 {
        return false;
    }

    let is_overlong = |phase: usize| overlong >> phase & 1 == 1;
    for phase in (0..record.samples.len()).filter(|&phase: &usize| is_overlong(phase)) {
        let sample = &mut record.samples[phase];
        (sample.dropped, sample.total, sample.longest) = (sample.passes, Ticks::ZERO, Ticks::ZERO);
        for &sheet in record.layout.phases[phase].parts.iter().chain([&phase]) {
            for row in record.rows[record.layout.rows_of(sheet)].iter_mut().flatten() {
                row.start = None;
                row.figures.forget(FigureSet::TIMES);
            }
        }
    }
    record.intervals.retain(|&(phase, _): &(usize, _)| !is_overlong(phase));
    let spans: usize = record.spans.len();
    record.spans.retain(|span: &RawSpan| span.interval.ends_by(wall));
    record.spans_lost += (spans - record.spans.len()) as u64;
    true
}
