//! Version 3 of a record, which only a stored run has. It takes a third of version 2's bytes.
//!
//! What describes the whole cycle stays under its key of version 2. The rest is in `packed`, as
//! lists with no keys. A line still holds its recorder's declarations, so it loads alone.
//!
//! | Key of `packed` | Holds |
//! |---|---|
//! | `recorder` | `[origin_stamp, [seconds, nanos], workers, phases, kinds, counters, CPU groups]`, as [`declared`] describes |
//! | `phases` | `[runs, dropped_runs, total_ticks, longest_ticks, workers]` for each phase |
//! | | A worker is `[index, start_ticks, figures, counters]`. |
//! | `runs` | `[phase, start_ticks, length_ticks]` for each |
//! | `spans` | `[worker, activity, start_ticks, length_ticks]` for each |
//! | `cpu_ns` | `[groups, [user, system]]` |
//! | `outside` | `[figures, counters]` that were counted outside the parallel phases |
//! | `verdict` | a conclusion for the cycle, then `[phase, conclusion]` for each phase that has one. A phase's is `null` if it equals the cycle's. |
//!
//! `figures` follow the order of [`BUILT_IN`], which a run's header repeats. `counters` and
//! `groups` follow the order of their declarations. All three are [`Values`].

mod brief;
mod conclusion;
mod declared;
#[cfg(feature = "setup")]
mod line;
mod values;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::brief::BriefCycles;
#[cfg(feature = "setup")]
pub(crate) use self::brief::BriefLine;
use self::conclusion::PackedConclusion;
use self::declared::Declared;
#[cfg(feature = "setup")]
pub(crate) use self::line::{PackedLine, PackedNames};
use self::values::Values;
use super::body::Body;
use super::invalid::{Invalid, check_index, check_length, ensure};
use super::phase::load_phase;
use super::timeline::{StoredActivity, load_pass, load_span};
use crate::cpu::{CpuSnapshot, GroupSpec, GroupTimes, ProcessTime};
use crate::record::{
    BUILT_IN, Conclusion, Figure, Figures, Idle, Judgement, Layout, PhaseTimes, Row,
};
use crate::tick::Ticks;

#[derive(Serialize, Deserialize)]
pub(super) struct Packed<'a> {
    #[serde(borrow)]
    recorder: Declared<'a>,
    phases: Vec<PackedPhase>,
    runs: Vec<(usize, u64, u64)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    spans: Vec<(usize, StoredActivity, u64, u64)>,
    cpu_ns: (Values, Option<(u64, u64)>),
    #[serde(default, skip_serializing_if = "Option::is_none")]
    outside: Option<(Values, Values)>,
    #[serde(borrow)]
    verdict: PackedVerdict<'a>,
}

type PackedVerdict<'a> = (PackedConclusion<'a>, Vec<(usize, Option<PackedConclusion<'a>>)>);

#[derive(Serialize, Deserialize)]
struct PackedPhase(u64, u64, u64, u64, Vec<PackedWorker>);

#[derive(Serialize, Deserialize)]
struct PackedWorker(usize, Option<u64>, Values, Values);

impl Packed<'_> {
    pub(super) fn load(self, tick_hz: u64, idle: Option<Idle>) -> Result<Body, Invalid> {
        let Self { recorder, phases, runs, spans, cpu_ns: (times, process), outside, verdict } =
            self;
        let (layout, groups): (Arc<Layout>, Arc<[GroupSpec]>) = recorder.load(tick_hz, idle)?;
        check_length("phases", phases.len(), layout.phases.nodes().len())?;
        ensure(times.len() <= groups.len(), "there are more CPU times than groups")?;

        let mut rows: Vec<Option<Row>> = vec![None; layout.phases.sheets() * layout.workers];
        let mut samples: Vec<PhaseTimes> = Vec::with_capacity(phases.len());
        for (phase, PackedPhase(runs, dropped, total, longest, workers)) in
            phases.iter().enumerate()
        {
            let [total, longest]: [Ticks; 2] = [*total, *longest].map(Ticks::from_raw);
            let sample: PhaseTimes =
                PhaseTimes { passes: *runs, dropped: *dropped, total, longest };
            let workers = workers.iter().map(|PackedWorker(index, start, figures, counters)| {
                let figures: Figures = load_work(figures, counters, &layout)?;
                Ok((*index, Row { start: start.map(Ticks::from_raw), figures }))
            });
            samples.push(load_phase(&layout, phase, sample, workers, &mut rows)?);
        }
        let intervals = runs.into_iter().map(|run: (usize, u64, u64)| load_pass(run, &layout));
        let spans = spans
            .into_iter()
            .map(|span: (usize, StoredActivity, u64, u64)| load_span(span, &layout));
        Ok(Body {
            intervals: intervals.collect::<Result<_, _>>()?,
            spans: spans.collect::<Result<_, _>>()?,
            cpu: CpuSnapshot {
                groups,
                times: GroupTimes::of(std::array::from_fn(|group: usize| times.get(group))),
                process: process.map(|(user, system): (u64, u64)| ProcessTime { user, system }),
            },
            unphased: match outside {
                Some((figures, counters)) => load_work(&figures, &counters, &layout)?,
                None => Figures::NONE,
            },
            judgement: load_verdict(verdict, samples.len())?,
            layout,
            samples,
            rows,
        })
    }
}

/// Figures past the known ones are a later release's, and are skipped.
fn load_work(built_in: &Values, counters: &Values, layout: &Layout) -> Result<Figures, Invalid> {
    ensure(counters.len() <= layout.counters.len(), "a worker has a counter that is undeclared")?;
    let mut figures: Figures = Figures::NONE;
    for (index, value) in
        built_in.measured().take_while(|&(index, _): &(usize, _)| index < BUILT_IN.len())
    {
        figures.set(BUILT_IN[index].figure, value);
    }
    for (index, value) in counters.measured() {
        figures.set(Figure::counter(index), value);
    }
    Ok(figures)
}

/// `None` if a later release named an outcome that this one doesn't know.
fn load_verdict(
    (cycle, judged): PackedVerdict<'_>,
    phase_count: usize,
) -> Result<Option<Judgement>, Invalid> {
    let Some(cycle) = cycle.load() else { return Ok(None) };
    let mut phases: Vec<Conclusion> = vec![Conclusion::default(); phase_count];
    for (phase, conclusion) in judged {
        let Some(conclusion) = conclusion.map_or(Some(cycle), PackedConclusion::load) else {
            return Ok(None);
        };
        phases[check_index("phase", phase, phase_count)?] = conclusion;
    }
    Ok(Some(Judgement { cycle, phases, ..Judgement::default() }))
}
