//! Packs a record, as a line of a stored run.

use std::slice::Iter;
use std::time::Duration;

use serde::Serialize;

use super::conclusion::PackedConclusion;
use super::declared::Declared;
use super::values::Values;
use super::{Packed, PackedPhase, PackedWorker};
use crate::cpu::ProcessTime;
use crate::record::{
    BUILT_IN, Conclusion, CycleRecord, Figure, FigureSpec, Figures, Interval, Layout, PhaseTimes,
    RawSpan, Row,
};
use crate::stored::recorded::cycle::{PACKED, figures_of, labels_of};
use crate::stored::recorded::judgement::{LOSSES, is_judged};
use crate::stored::recorded::layout::UnixTime;
use crate::stored::recorded::named::Named;
use crate::stored::recorded::timeline::StoredActivity;
use crate::tick::Ticks;

/// It is read back as a [`CycleRecord`]. What is 0, empty or unknown has no key.
#[derive(Serialize)]
pub(crate) struct PackedLine<'a> {
    version: u32,
    number: u64,
    kind: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<&'a str>,
    /// These two are for other readers. A loaded record derives its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pause_ns: Option<u128>,
    limit: &'static str,
    recorder: Rate,
    start_stamp: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    wall_ticks: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start_time: Option<UnixTime>,
    #[serde(skip_serializing_if = "is_zero")]
    spans_lost: u64,
    #[serde(skip_serializing_if = "is_zero")]
    records_lost: u64,
    #[serde(skip_serializing_if = "is_zero")]
    cycles_abandoned: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unlisted_pauses: Vec<(u64, u64)>,
    #[serde(skip_serializing_if = "Named::is_empty")]
    figures: Named,
    #[serde(skip_serializing_if = "Named::is_empty")]
    labels: Named<String>,
    packed: Packed<'a>,
}

#[derive(Serialize)]
struct Rate {
    tick_hz: u64,
}

/// The names of the places in a line's lists, for other readers.
#[derive(Serialize)]
pub(crate) struct PackedNames {
    figures: Vec<&'static str>,
    losses: &'static [&'static str],
}

impl PackedNames {
    pub(crate) fn new() -> Self {
        let figures = BUILT_IN.iter().map(|spec: &FigureSpec| spec.stored);
        Self { figures: figures.collect(), losses: &LOSSES }
    }
}

impl<'a> PackedLine<'a> {
    pub(crate) fn of(record: &'a CycleRecord) -> Self {
        let unlisted: Iter<'_, (Ticks, u64)> = record.unlisted_pauses.iter();
        Self {
            version: PACKED,
            number: record.number,
            kind: record.kind,
            cause: record.cause.as_deref(),
            pause_ns: record.pause_time().as_ref().map(Duration::as_nanos),
            limit: record.judgement.cycle.limit().name(),
            recorder: Rate { tick_hz: record.layout.rate.hz() },
            start_stamp: record.start.raw(),
            wall_ticks: record.wall.map(Ticks::raw),
            start_time: record.time.and_then(UnixTime::of),
            spans_lost: record.spans_lost,
            records_lost: record.records_lost,
            cycles_abandoned: record.cycles_abandoned,
            unlisted_pauses: unlisted
                .map(|&(it, count): &(Ticks, u64)| (it.raw(), count))
                .collect(),
            figures: figures_of(record),
            labels: labels_of(&record.layout, record.single_threaded.as_deref()),
            packed: pack(record),
        }
    }
}

fn pack(record: &CycleRecord) -> Packed<'_> {
    let CycleRecord { layout, samples, rows, unphased, intervals, spans, cpu, judgement, .. } =
        record;
    let worker = |(index, row): (usize, &Option<Row>)| {
        let Row { start, figures } = row.as_ref()?;
        let (figures, counters): (Values, Values) = pack_work(figures, layout);
        Some(PackedWorker(index, start.map(Ticks::raw), figures, counters))
    };
    let phase = |(phase, sample): (usize, &PhaseTimes)| {
        let PhaseTimes { passes: runs, dropped, total, longest } = *sample;
        let workers = rows[layout.rows_of(phase)].iter().enumerate().filter_map(worker);
        PackedPhase(runs, dropped, total.raw(), longest.raw(), workers.collect())
    };
    let run = |&(phase, run): &(usize, Interval)| (phase, run.start.raw(), run.length.raw());
    let span = |&RawSpan { worker, activity, interval }: &RawSpan| {
        (worker, StoredActivity(activity), interval.start.raw(), interval.length.raw())
    };
    let judged =
        judgement.phases.iter().enumerate().filter(|(_, it): &(_, &Conclusion)| is_judged(it));
    let judged = judged.map(|(phase, it): (usize, &Conclusion)| {
        let differs: bool = Conclusion { price: judgement.cycle.price, ..*it } != judgement.cycle;
        (phase, differs.then(|| PackedConclusion::of(it)))
    });
    Packed {
        recorder: Declared::of(layout, &cpu.groups),
        phases: samples.iter().enumerate().map(phase).collect(),
        runs: intervals.iter().map(run).collect(),
        spans: spans.iter().map(span).collect(),
        cpu_ns: (
            Values::of(cpu.times.nanos.iter().copied().take(cpu.groups.len())),
            cpu.process.map(|ProcessTime { user, system }: ProcessTime| (user, system)),
        ),
        outside: (*unphased != Figures::NONE).then(|| pack_work(unphased, layout)),
        verdict: (PackedConclusion::of(&judgement.cycle), judged.collect()),
    }
}

fn pack_work(figures: &Figures, layout: &Layout) -> (Values, Values) {
    let counters = (0..layout.counters.len()).map(Figure::counter);
    let get = |figure: Figure| figures.get(figure);
    (Values::of(Figure::built_in().map(get)), Values::of(counters.map(get)))
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
