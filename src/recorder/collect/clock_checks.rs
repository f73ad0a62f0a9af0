//! The corrections to a record that must wait until its cycle has finished.

use crate::record::{Activity, CycleRecord, Figure, FigureSet, Figures, Row};
use crate::recorder::Shared;
use crate::tick::Ticks;

/// Counts that one call writes, so that if either is measured, both are.
const COUNTED_TOGETHER: [FigureSet; 4] = [
    FigureSet::of(&[Figure::OBJECTS_MARKED]),
    FigureSet::of(&[Figure::OBJECTS_SCANNED, Figure::BYTES_SCANNED]),
    FigureSet::of(&[Figure::OBJECTS_CARD_CLEAN, Figure::BYTES_CARD_CLEAN]),
    FigureSet::of(&[Figure::SPLIT_ARRAYS]),
];

/// Drops the times of each phase that outlasted the finished cycle. Returns whether any did.
pub(in crate::recorder) fn drop_overlong_phases(
    shared: &Shared,
    record: &mut CycleRecord,
    wall: Ticks,
) -> bool {
    let mut overlong = 0u128;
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
    for phase in (0..record.samples.len()).filter(|&phase| is_overlong(phase)) {
        let sample = &mut record.samples[phase];
        (sample.dropped, sample.total, sample.longest) = (sample.runs, Ticks::ZERO, Ticks::ZERO);
        for &sheet in shared.layout.phases[phase].parts.iter().chain([&phase]) {
            for row in record.rows[shared.layout.rows_of(sheet)].iter_mut().flatten() {
                row.start = None;
                row.figures.forget(FigureSet::TIMES);
            }
        }
    }
    record.intervals.retain(|&(phase, _)| !is_overlong(phase));
    let spans = record.spans.len();
    record.spans.retain(|span| span.interval.ends_by(wall));
    record.spans_lost += (spans - record.spans.len()) as u64;
    true
}

/// Tells a real 0 from what was not measured: a figure is measured once any worker has moved it.
///
/// `seen` holds those that have moved in earlier cycles, and gains this cycle's.
pub(in crate::recorder) fn admit_zeros(
    shared: &Shared,
    record: &mut CycleRecord,
    seen: &mut FigureSet,
) {
    let layout = &shared.layout;
    let rows = record.rows.iter().flatten().map(|row| &row.figures);
    *seen = rows.chain([&record.unphased]).fold(*seen, |seen, figures| seen | figures.measured());
    let counted = COUNTED_TOGETHER.into_iter().filter(|&together| seen.meets(together));
    let counts =
        counted.fold(FigureSet::counters(layout.counters.len()), |all, together| all | together);
    if record.unphased != Figures::NONE {
        record.unphased.admit(counts);
    }
    let timed_together = Activity::ALL.map(|activity| FigureSet::of(&activity.figures()));

    for (phase, _) in
        layout.phases.nodes().iter().enumerate().filter(|(_, node)| node.is_parallel())
    {
        let phase_is_sound = record.samples[phase].dropped == 0;
        for Row { figures, .. } in record.rows[layout.rows_of(phase)].iter_mut().flatten() {
            let has_counted =
                COUNTED_TOGETHER.into_iter().any(|counted| figures.measured().meets(counted));
            figures.admit(counts);
            // After a clock error, no time may mean that the only interval was dropped.
            let is_sound = phase_is_sound && figures.get(Figure::CLOCK_ERRORS).is_none();
            let elsewhere = if is_sound { *seen } else { FigureSet::default() };
            // A slot that counts without timing has scanned, for a time that is not known.
            let untimed = if has_counted {
                timed_together[Activity::Scan as usize]
            } else {
                FigureSet::default()
            };
            let evidence = figures.measured() | elsewhere.without(untimed);
            timed_together
                .into_iter()
                .filter(|&timed| evidence.meets(timed))
                .for_each(|timed| figures.admit(timed));
        }
    }
}
