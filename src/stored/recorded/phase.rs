//! The stored form of one phase of a cycle, with its workers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::figures::StoredWork;
use super::invalid::{Invalid, check_index, ensure};
use super::versioned::Version;
use crate::phase::Shape;
use crate::record::{CycleRecord, Layout, PhaseTimes, Row};
use crate::tick::Ticks;

const TIME_WITHOUT_PASS: &str = "a phase has a time only if it kept a run";

#[derive(Serialize, Deserialize)]
#[serde(rename = "Phase")]
pub(super) struct StoredPhase {
    runs: u64,
    dropped_runs: u64,
    /// `None` unless some pass's time was kept.
    time: Option<StoredTime>,
    /// Those that took part.
    workers: Vec<StoredWorker>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "PhaseTime")]
struct StoredTime {
    total_ticks: u64,
    longest_ticks: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Worker")]
struct StoredWorker {
    index: usize,
    start_ticks: Option<u64>,
    work: StoredWork,
}

impl StoredPhase {
    pub(super) fn of(record: &CycleRecord, phase: usize) -> Self {
        let (layout, sample): (&Arc<Layout>, PhaseTimes) = (&record.layout, record.samples[phase]);
        let PhaseTimes { passes: runs, dropped, total, longest } = sample;
        let time: StoredTime =
            StoredTime { total_ticks: total.raw(), longest_ticks: longest.raw() };
        let rows = record.rows[layout.rows_of(phase)].iter().enumerate();
        let workers = rows.filter_map(|(index, row): (usize, &Option<Row>)| {
            let Row { start, figures } = row.as_ref()?;
            let work: StoredWork = StoredWork::of(figures, layout);
            Some(StoredWorker { index, start_ticks: start.map(Ticks::raw), work })
        });
        Self {
            runs,
            dropped_runs: dropped,
            time: sample.time().and(Some(time)),
            workers: workers.collect(),
        }
    }

    /// Fills in the phase's own among all the record's `rows`.
    pub(super) fn load(
        self,
        layout: &Layout,
        version: Version,
        phase: usize,
        rows: &mut [Option<Row>],
    ) -> Result<PhaseTimes, Invalid> {
        let Self { runs, dropped_runs: dropped, time, workers } = self;
        let is_timed: bool = time.is_some();
        let ticks = |time: StoredTime| [time.total_ticks, time.longest_ticks];
        let [total, longest]: [Ticks; 2] = time.map_or([0; 2], ticks).map(Ticks::from_raw);
        let workers = workers.into_iter().map(|StoredWorker { index, start_ticks, work }| {
            let start: Option<Ticks> = start_ticks.map(Ticks::from_raw);
            Ok((index, Row { start, figures: work.load(layout, version)? }))
        });
        ensure(dropped > runs || is_timed == (dropped < runs), TIME_WITHOUT_PASS)?;
        load_phase(
            layout,
            phase,
            PhaseTimes { passes: runs, dropped, total, longest },
            workers,
            rows,
        )
    }
}

/// Checks `sample`, and puts the phase's `workers` among all the record's `rows`.
pub(super) fn load_phase(
    layout: &Layout,
    phase: usize,
    sample: PhaseTimes,
    workers: impl ExactSizeIterator<Item = Result<(usize, Row), Invalid>>,
    rows: &mut [Option<Row>],
) -> Result<PhaseTimes, Invalid> {
    let PhaseTimes { passes: runs, dropped, total, longest } = sample;
    ensure(dropped <= runs, "a phase has more dropped runs than runs")?;
    ensure(dropped < runs || total == Ticks::ZERO, TIME_WITHOUT_PASS)?;
    ensure(longest <= total, "a phase's longest run exceeds its total")?;
    let (has_run, has_workers): (bool, bool) = (runs > 0, workers.len() > 0);
    match layout.phases[phase].decl.shape {
        Shape::Serial => ensure(!has_workers, "a serial phase has workers")?,
        Shape::Parallel => ensure(has_run || !has_workers, "a phase has workers but no run")?,
        Shape::Part => ensure(!has_run, "a part has runs of its own")?,
    }

    let rows: &mut [Option<Row>] = &mut rows[layout.rows_of(phase)];
    for worker in workers {
        let (index, row): (usize, Row) = worker?;
        let place: &mut Option<Row> = &mut rows[check_index("worker", index, rows.len())?];
        ensure(place.is_none(), "a worker stands twice in one phase")?;
        *place = Some(row);
    }
    Ok(sample)
}
