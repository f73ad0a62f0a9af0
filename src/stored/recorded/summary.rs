//! The stored form of a [`Summary`].

use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::distribution::StoredDistribution;
use super::figures::StoredWork;
use super::invalid::{Invalid, check_length};
use super::layout::StoredLayout;
use super::named::Named;
use super::overview::{StoredScaling, StoredWorst, load_period, store_period};
use super::totals;
use super::versioned::{NEWEST, Version, Versioned};
use crate::diagnosis::price_old_summary;
use crate::record::{
    Cause, KindTotals, LastSample, Layout, Limit, OverallTotals, Reason, Series, Summary, WorstList,
};

/// How many fields versions 1 and 2 have after `version`.
const FIELDS: [usize; 2] = [3, 7];

#[derive(Serialize, Deserialize)]
#[serde(rename = "Summary", expecting = "a stored summary")]
struct StoredSummary {
    version: Version,
    recorder: StoredLayout,
    /// One for each of the recorder's.
    kinds: Vec<StoredKind>,
    records_lost: u64,
    // Version 2 adds the rest.
    #[serde(default)]
    worst_cycles: Vec<StoredWorst>,
    #[serde(default)]
    scaling: Vec<StoredScaling>,
    #[serde(default)]
    figures: Named,
    #[serde(default)]
    labels: Named<String>,
}

impl StoredSummary {
    fn of(summary: &Summary) -> Self {
        let Summary { layout, kinds, records_lost, worst, totals: _, samples: _, period } = summary;
        let (mut figures, mut labels): (Named, Named<String>) =
            (store_period(*period), StoredLayout::labels(layout));
        totals::store(summary, &mut figures, &mut labels);
        let scaling = kinds.iter().enumerate().flat_map(|(index, kind): (usize, &KindTotals)| {
            kind.scaling
                .counts
                .rows()
                .iter()
                .map(move |(_, totals)| StoredScaling::of(index, totals))
        });
        Self {
            version: NEWEST,
            recorder: StoredLayout::of(layout),
            kinds: kinds.iter().map(|kind: &KindTotals| StoredKind::of(kind, layout)).collect(),
            records_lost: *records_lost,
            worst_cycles: worst.iter().map(StoredWorst::of).collect(),
            scaling: scaling.collect(),
            figures,
            labels,
        }
    }

    fn load(self) -> Result<Summary, Invalid> {
        let layout: Layout = self.recorder.load(self.labels.clone())?;
        check_length("kinds", self.kinds.len(), layout.kinds.len())?;
        let kinds = self.kinds.into_iter().map(|kind: StoredKind| kind.load(&layout, self.version));
        let mut kinds: Vec<KindTotals> = kinds.collect::<Result<Vec<_>, _>>()?;
        for row in self.scaling {
            let (kind, totals) = row.load(&layout)?;
            kinds[kind].scaling.add(&totals);
        }
        let mut worst: WorstList = WorstList::default();
        for cycle in self.worst_cycles {
            worst.insert(cycle.load(&layout)?);
        }
        let mut summary: Summary = Summary {
            kinds,
            worst,
            totals: OverallTotals::new(&layout),
            samples: LastSample::for_each_kind(&layout),
            period: load_period(self.figures.clone())?,
            layout: Arc::new(layout),
            records_lost: self.records_lost,
        };
        if !totals::load(&mut summary, &self.figures, &self.labels) {
            price_old_summary(&mut summary);
        }
        Ok(summary)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Kind")]
struct StoredKind {
    cycles: u64,
    abandoned: u64,
    clock_errors: u64,
    gc_cpu_ns: Option<u64>,
    whole: StoredSeries,
    pauses: StoredDistribution,
    /// One for each of the recorder's.
    phases: Vec<StoredSeries>,
}

impl StoredKind {
    fn of(kind: &KindTotals, layout: &Layout) -> Self {
        // The scaling stands at the end of the summary, with the rest of version 2.
        let KindTotals {
            cycles,
            abandoned,
            clock_errors,
            gc_cpu_nanos,
            whole,
            pauses,
            phases,
            scaling: _,
        } = kind;
        Self {
            cycles: *cycles,
            abandoned: *abandoned,
            clock_errors: *clock_errors,
            gc_cpu_ns: *gc_cpu_nanos,
            whole: StoredSeries::of(whole, layout),
            pauses: StoredDistribution::of(pauses),
            phases: phases.iter().map(|series: &Series| StoredSeries::of(series, layout)).collect(),
        }
    }

    fn load(self, layout: &Layout, version: Version) -> Result<KindTotals, Invalid> {
        // Before any of them takes the memory for a histogram.
        check_length("phases", self.phases.len(), layout.phases.nodes().len())?;
        let phases =
            self.phases.into_iter().map(|series: StoredSeries| series.load(layout, version));
        Ok(KindTotals {
            cycles: self.cycles,
            abandoned: self.abandoned,
            clock_errors: self.clock_errors,
            gc_cpu_nanos: self.gc_cpu_ns,
            whole: self.whole.load(layout, version)?,
            pauses: self.pauses.load(layout.rate)?,
            phases: phases.collect::<Result<_, _>>()?,
            scaling: Default::default(),
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Series")]
struct StoredSeries {
    times: StoredDistribution,
    work: StoredWork,
    /// The limits that some cycle named, alone and with their reasons.
    limits: Named,
}

/// Each limit, and then each cause, as in `off_cpu.queued`.
fn limit_names() -> Vec<String> {
    let causes: [String; Cause::ALL.len()] = Cause::ALL
        .map(|it: Cause| format!("{}.{}", it.limit(), it.reason().map_or("", Reason::name)));
    Limit::ALL.map(|limit: Limit| limit.to_string()).into_iter().chain(causes).collect()
}

impl StoredSeries {
    fn of(series: &Series, layout: &Layout) -> Self {
        let Series { times, figures, limits, causes } = series;
        let named = limits.iter().chain(causes).map(|&cycles: &u64| (cycles > 0).then_some(cycles));
        Self {
            times: StoredDistribution::of(times),
            work: StoredWork::of(figures, layout),
            limits: Named::of(limit_names().iter().map(String::as_str).zip(named)),
        }
    }

    fn load(self, layout: &Layout, version: Version) -> Result<Series, Invalid> {
        let names: Vec<String> = limit_names();
        let named: [_; Limit::ALL.len() + Cause::ALL.len()] =
            self.limits.load("limit", names.iter().map(String::as_str), version)?;
        let cycles = |position: usize| named[position].unwrap_or(0);
        Ok(Series {
            times: self.times.load(layout.rate)?,
            figures: self.work.load(layout, version)?,
            limits: std::array::from_fn(cycles),
            causes: std::array::from_fn(|cause: usize| cycles(Limit::ALL.len() + cause)),
        })
    }
}

/// Stores the recorder's names and tick rate too, and only the buckets that hold a sample.
///
/// Version 1 has `version`, `recorder`, `kinds` and `records_lost`. Version 2 adds `worst_cycles`,
/// `scaling`, `figures` and `labels`.
///
/// | Key | Holds |
/// |---|---|
/// | `recorder`, `labels` | as in a record. The lists of `kinds` and `phases` follow the recorder's order. |
/// | `times`, `pauses` | a distribution. Its sum is `sum_ticks` + 2^64 × `sum_wraps`, and its `buckets` are `[least ticks, count]`. |
/// | `scaling` | for each kind and number of workers, workers × pause as `total_ns`, and what that went to |
/// | `figures` | the CPU times behind GC's share, `elapsed_ns`, the most time paused in each window, `price.LOSS.{least,likely,most}_ns`, the heap's peaks, and the cycles and pause time of each cause |
impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredSummary::of(self).serialize(serializer)
    }
}

/// Keeps every figure, with or without `parallel-stats`. Inconsistent input is an error, such as
/// a bad length or a histogram at odds with itself.
///
/// A summary that was stored without prices gets rougher ones from its sums, whose least is 0.
impl<'de> Deserialize<'de> for Summary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let loaded = StoredSummary::deserialize(Versioned(deserializer, FIELDS))?.load();
        loaded.map_err(|why| D::Error::custom(format_args!("invalid summary: {why}")))
    }
}
