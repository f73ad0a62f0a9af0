//! The stored form of a [`CycleRecord`].

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::body::Body;
use super::cpu::StoredCpu;
use super::figures::StoredWork;
use super::invalid::{Invalid, check_index, check_length};
use super::judgement::StoredVerdict;
use super::layout::{StoredLayout, UnixTime};
use super::named::Named;
use super::needed::Needed::{self, Present};
use super::packed::Packed;
use super::phase::StoredPhase;
use super::timeline::{StoredPass, StoredSpan};
use super::versioned::{FIRST, NEWEST, Version, Versioned};
use crate::diagnosis::{judge, judge_as_version_1, price_stored_record};
use crate::record::{Conclusion, CycleRecord, HeapSizes, Judgement, Layout, Row};
use crate::recorder::FinishedCycle;
use crate::stored::version;
use crate::tick::{Stamp, Ticks};

/// How many fields versions 1 and 2 have after `version`.
const FIELDS: [usize; 2] = [14, 19];
/// The version of a [packed](super::packed) record.
pub(super) const PACKED: u32 = 3;

const FIGURES: [&str; 13] = [
    "heap_before_bytes",
    "heap_after_bytes",
    "heap_capacity_bytes",
    "allocated_bytes",
    "live_bytes",
    "heap_limit_bytes",
    "free_space_divisor",
    "cpus",
    "throttled",
    "clock_steps",
    "calls_refused",
    "threads_unmeasured",
    "cycles_disturbed",
];

#[derive(Serialize, Deserialize)]
#[serde(rename = "CycleRecord", expecting = "a stored cycle record")]
struct StoredCycle<'a> {
    version: version::Version<PACKED>,
    recorder: StoredLayout,
    number: u64,
    kind: usize,
    cause: Option<String>,
    start_stamp: u64,
    wall_ticks: Option<u64>,
    /// One for each of the recorder's.
    #[serde(default)]
    phases: Needed<Vec<StoredPhase>>,
    #[serde(default)]
    runs: Needed<Vec<StoredPass>>,
    #[serde(default)]
    spans: Needed<Vec<StoredSpan>>,
    #[serde(default)]
    spans_lost: Needed<u64>,
    #[serde(default)]
    records_lost: Needed<u64>,
    #[serde(default)]
    cycles_abandoned: Needed<u64>,
    #[serde(default)]
    cpu: Needed<StoredCpu>,
    #[serde(default)]
    outside_parallel_phases: Needed<StoredWork>,
    // Version 2 adds the rest.
    #[serde(default)]
    start_time: Option<UnixTime>,
    /// Ticks, and how many pauses took about that long.
    #[serde(default)]
    unlisted_pauses: Vec<(u64, u64)>,
    #[serde(default)]
    verdict: Option<StoredVerdict>,
    /// By the names in [`FIGURES`].
    #[serde(default)]
    figures: Named,
    #[serde(default)]
    labels: Named<String>,
    /// Version 3 has this in place of all that a [`Body`] is loaded from.
    #[serde(default, borrow, skip_serializing)]
    packed: Option<Packed<'a>>,
}

impl StoredCycle<'_> {
    fn of(record: &CycleRecord) -> Self {
        let CycleRecord {
            layout,
            number,
            kind,
            cause,
            start,
            wall,
            samples,
            // Each phase stores its own.
            rows: _,
            unphased,
            intervals,
            spans,
            spans_lost,
            records_lost,
            cycles_abandoned,
            cpu,
            time,
            // These are in `figures_of` and `labels_of`, which a packed record shares.
            heap: _,
            clock_steps: _,
            cpus: _,
            throttled: _,
            throttled_nanos: _,
            steal_ppm: _,
            single_threaded: _,
            calls_refused: _,
            threads_unmeasured: _,
            cycles_disturbed: _,
            recorder_ticks: _,
            is_estimated: _,
            unlisted_pauses,
            // It is stored with its words, which take the whole record.
            judgement: _,
            is_judged: _,
        } = record;
        Self {
            version: version::Version(NEWEST.0),
            recorder: StoredLayout::of(layout),
            number: *number,
            kind: *kind,
            cause: cause.as_deref().map(str::to_owned),
            start_stamp: start.raw(),
            wall_ticks: wall.map(Ticks::raw),
            phases: Present(
                (0..samples.len()).map(|it: usize| StoredPhase::of(record, it)).collect(),
            ),
            runs: Present(intervals.iter().map(StoredPass::of).collect()),
            spans: Present(spans.iter().map(StoredSpan::of).collect()),
            spans_lost: Present(*spans_lost),
            records_lost: Present(*records_lost),
            cycles_abandoned: Present(*cycles_abandoned),
            cpu: Present(StoredCpu::of(cpu)),
            outside_parallel_phases: Present(StoredWork::of(unphased, layout)),
            start_time: time.and_then(UnixTime::of),
            unlisted_pauses: unlisted_pauses
                .iter()
                .map(|&(it, count): &(Ticks, u64)| (it.raw(), count))
                .collect(),
            verdict: Some(StoredVerdict::of(record)),
            figures: figures_of(record),
            labels: labels_of(&record.layout, record.single_threaded.as_deref()),
            packed: None,
        }
    }

    fn load(self) -> Result<CycleRecord, Invalid> {
        let single_threaded: Option<String> = self.labels.get("single_threaded").cloned();
        let [throttled_nanos, steal_ppm, recorder_ticks, estimated]: [Option<u64>; 4] =
            ["throttled_ns", "steal_ppm", "recorder_ticks", "estimated"]
                .map(|name: &str| self.figures.get(name).copied());
        let is_packed: bool = self.version.0 == PACKED;
        let body: Body = if is_packed {
            let packed: Packed<'_> = self.packed.ok_or("missing field `packed`")?;
            packed.load(self.recorder.tick_hz, StoredLayout::idle(self.labels)?)?
        } else {
            let version: Version = version::Version(self.version.0);
            let layout: Layout = self.recorder.load(self.labels)?;
            let (phases, count): (Vec<StoredPhase>, usize) =
                (self.phases.get("phases")?, layout.phases.nodes().len());
            check_length("phases", phases.len(), count)?;
            let mut rows: Vec<Option<Row>> = vec![None; layout.phases.sheets() * layout.workers];
            let phases = phases.into_iter().enumerate();
            let samples = phases.map(|(index, it): (usize, StoredPhase)| {
                it.load(&layout, version, index, &mut rows)
            });
            let intervals =
                self.runs.get("runs")?.into_iter().map(|run: StoredPass| run.load(&layout));
            let spans =
                self.spans.get("spans")?.into_iter().map(|span: StoredSpan| span.load(&layout));
            let outside: StoredWork =
                self.outside_parallel_phases.get("outside_parallel_phases")?;
            Body {
                samples: samples.collect::<Result<_, _>>()?,
                rows,
                intervals: intervals.collect::<Result<_, _>>()?,
                spans: spans.collect::<Result<_, _>>()?,
                cpu: self.cpu.get("cpu")?.load()?,
                unphased: outside.load(&layout, version)?,
                judgement: self
                    .verdict
                    .map(|it: StoredVerdict| it.load(count))
                    .transpose()?
                    .flatten(),
                layout: Arc::new(layout),
            }
        };
        let Body { layout, samples, rows, intervals, spans, cpu, unphased, judgement } = body;
        let count = |count: Needed<u64>, key: &str| match count {
            Needed::Absent if is_packed => Ok(0),
            count => count.get(key),
        };
        let has_verdict: bool = judgement.is_some();
        let unjudged = || Judgement {
            phases: vec![Conclusion::default(); samples.len()],
            ..Judgement::default()
        };
        let unlisted = self.unlisted_pauses.into_iter();
        let figures: [Option<u64>; FIGURES.len()] =
            self.figures.load("figure", FIGURES.into_iter(), NEWEST)?;
        let [before, after, capacity, allocated, live, limit, divisor, others @ ..] = figures;
        let [cpus, throttled, steps, refused, unmeasured, disturbed]: [Option<u64>; 6] = others;
        let mut record: CycleRecord = CycleRecord {
            number: self.number,
            kind: check_index("kind", self.kind, layout.kinds.len())?,
            cause: self.cause.map(Cow::Owned),
            start: Stamp::from_raw(self.start_stamp),
            wall: self.wall_ticks.map(Ticks::from_raw),
            judgement: judgement.unwrap_or_else(unjudged),
            samples,
            rows,
            intervals,
            spans,
            spans_lost: count(self.spans_lost, "spans_lost")?,
            records_lost: count(self.records_lost, "records_lost")?,
            cycles_abandoned: count(self.cycles_abandoned, "cycles_abandoned")?,
            cpu,
            unphased,
            layout,
            heap: HeapSizes { before, after, capacity, allocated, live, limit, divisor },
            time: self.start_time.map(UnixTime::load).transpose()?,
            clock_steps: steps.unwrap_or(0),
            cpus: cpus.map(usize::try_from).transpose()?,
            throttled: throttled.map(|flag: u64| flag > 0),
            throttled_nanos,
            steal_ppm: steal_ppm.unwrap_or(0),
            recorder_ticks: recorder_ticks.unwrap_or(0),
            is_estimated: estimated > Some(0),
            is_judged: has_verdict,
            single_threaded: single_threaded.map(Cow::Owned),
            calls_refused: refused.unwrap_or(0),
            threads_unmeasured: unmeasured.unwrap_or(0),
            cycles_disturbed: disturbed.unwrap_or(0),
            unlisted_pauses: unlisted
                .map(|(it, count): (u64, u64)| (Ticks::from_raw(it), count))
                .collect(),
        };
        match self.version.0 {
            _ if has_verdict => {}
            version if version == FIRST.0 => judge_as_version_1(&mut record),
            _ => judge(&mut record, None),
        }
        price_stored_record(&mut record);
        Ok(record)
    }
}

pub(super) fn figures_of(record: &CycleRecord) -> Named {
    let (cpus, throttled): (Option<u64>, Option<u64>) =
        (record.cpus.map(|it: usize| it as u64), record.throttled.map(u64::from));
    let HeapSizes { before, after, capacity, allocated, live, limit, divisor } = record.heap;
    let measured: [Option<u64>; 9] =
        [before, after, capacity, allocated, live, limit, divisor, cpus, throttled];
    let CycleRecord { clock_steps, calls_refused, threads_unmeasured, cycles_disturbed, .. } =
        *record;
    let so_far: [u64; 4] = [clock_steps, calls_refused, threads_unmeasured, cycles_disturbed];
    let figures = measured.into_iter().chain(so_far.map(|it: u64| (it > 0).then_some(it)));
    let mut figures: Named = Named::of(FIGURES.into_iter().zip(figures));
    figures.add("throttled_ns", record.throttled_nanos);
    figures.add("steal_ppm", (record.steal_ppm > 0).then_some(record.steal_ppm));
    figures.add("recorder_ticks", (record.recorder_ticks > 0).then_some(record.recorder_ticks));
    figures.add("estimated", record.is_estimated.then_some(1));
    figures
}

pub(super) fn labels_of(layout: &Layout, single_threaded: Option<&str>) -> Named<String> {
    let mut labels: Named<String> = StoredLayout::labels(layout);
    labels.add("single_threaded", single_threaded.map(str::to_owned));
    labels
}

/// Stores the recorder's names and tick rate too. It allocates, so do it outside a pause.
///
/// It writes version 2, which has every key of version 1, and adds `start_time`, `unlisted_pauses`,
/// `verdict`, `figures` and `labels`. In `figures`, `throttled_ns` is the kernel's time throttled,
/// and `steal_ppm` the millionths of the machine's time that a hypervisor took.
impl Serialize for CycleRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredCycle::of(self).serialize(serializer)
    }
}

/// Stores its [`CycleRecord`].
impl Serialize for FinishedCycle {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        CycleRecord::serialize(self, serializer)
    }
}

/// Keeps every figure, with or without `parallel-stats`. Inconsistent input is an error, such as
/// an unknown version, a bad index or length, or a repeated name.
///
/// It also reads the line that a stored run has for a cycle. A record of version 1 keeps the
/// `limit` that it had.
impl<'de> Deserialize<'de> for CycleRecord {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let loaded = StoredCycle::deserialize(Versioned(deserializer, FIELDS))?.load();
        loaded.map_err(|why| D::Error::custom(format_args!("invalid cycle record: {why}")))
    }
}
