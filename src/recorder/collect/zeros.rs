//! Tells a real 0 from what was not measured.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::phase::PhaseNode;
use crate::record::{Activity, CycleRecord, Figure, FigureSet, Figures, Layout, Row};
use crate::sync::AtomicU64;

/// If one count of a set is measured, so is the other. A mark loop may count only the objects that
/// it scans, or only their bytes.
const COUNTED_TOGETHER: [FigureSet; 5] = [
    FigureSet::of(&[Figure::OBJECTS_MARKED]),
    FigureSet::of(&[Figure::OBJECTS_SCANNED]),
    FigureSet::of(&[Figure::BYTES_SCANNED]),
    FigureSet::of(&[Figure::OBJECTS_CARD_CLEAN, Figure::BYTES_CARD_CLEAN]),
    FigureSet::of(&[Figure::SPLIT_ARRAYS]),
];

/// Every figure that has ever moved, and so is known to be measured.
#[derive(Debug, Default)]
pub(crate) struct SeenFigures(AtomicU64);

impl SeenFigures {
    /// Adds those of `record`, and takes each that it could have moved and didn't as 0.
    pub(super) fn set_zeros(&self, record: &mut CycleRecord) {
        let rows = record.rows.iter().flatten().map(|row: &Row| &row.figures);
        let moved: FigureSet = rows
            .fold(record.unphased.measured(), |all: FigureSet, figures: &Figures| {
                all | figures.measured()
            });
        let mut seen: FigureSet = FigureSet::from_bits(self.0.load(Relaxed));
        // A new figure is rare, and the load is much cheaper than the exchange.
        if moved.without(seen) != FigureSet::default() {
            seen = moved | FigureSet::from_bits(self.0.fetch_or(moved.bits(), Relaxed));
        }
        let layout: &Arc<Layout> = &record.layout;
        let counted =
            COUNTED_TOGETHER.into_iter().filter(|&together: &FigureSet| seen.meets(together));
        let counts: FigureSet = counted.fold(
            FigureSet::counters(layout.counters.len()),
            |all: FigureSet, together: FigureSet| all | together,
        );
        if record.unphased.measured() != FigureSet::default() {
            record.unphased.admit(counts);
        }
        let timed_together: [FigureSet; 3] =
            Activity::ALL.map(|activity: Activity| FigureSet::of(&activity.figures()));

        for (phase, _) in layout
            .phases
            .nodes()
            .iter()
            .enumerate()
            .filter(|(_, node): &(_, &PhaseNode)| node.is_parallel())
        {
            let phase_is_sound: bool = record.samples[phase].dropped == 0;
            for Row { figures, .. } in record.rows[layout.rows_of(phase)].iter_mut().flatten() {
                let has_counted: bool = COUNTED_TOGETHER
                    .into_iter()
                    .any(|counted: FigureSet| figures.measured().meets(counted));
                figures.admit(counts);
                // After a clock error, no time may mean that the only interval was dropped.
                let is_sound: bool = phase_is_sound && figures.get(Figure::CLOCK_ERRORS).is_none();
                let elsewhere: FigureSet = if is_sound { seen } else { FigureSet::default() };
                // A slot that counts without timing has scanned, for a time that is not known.
                let untimed: FigureSet = if has_counted {
                    timed_together[Activity::Scan as usize]
                } else {
                    FigureSet::default()
                };
                let evidence: FigureSet = figures.measured() | elsewhere.without(untimed);
                timed_together
                    .into_iter()
                    .filter(|&timed: &FigureSet| evidence.meets(timed))
                    .for_each(|timed: FigureSet| figures.admit(timed));
            }
        }
    }
}
