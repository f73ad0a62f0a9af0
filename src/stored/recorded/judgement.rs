//! The stored form of a cycle's verdict.

use serde::{Deserialize, Serialize};

use super::invalid::{Invalid, check_length};
use super::named::Named;
use super::versioned::NEWEST;
use crate::record::{
    Baseline, ByCause, Cause, Comparison, Conclusion, CycleRecord, Judgement, Limit, LostTime,
    Missing, Outcome, Reason, Saving,
};

/// In the order of [`Cause::ALL`]. A packed record relies on it, so a new one goes last.
pub(super) const LOSSES: [&str; Cause::ALL.len()] = [
    "barrier",
    "out_of_work",
    "late_start",
    "off_cpu",
    "lock",
    "disk",
    "queued",
    "throttled",
    "stolen",
    "interference",
    "lock_contention",
    "first_touch",
    "unattributed",
];

pub(super) const MISSING: [(&str, Missing); 6] = [
    ("workers", Missing::Workers),
    ("sound_clock", Missing::SoundClock),
    ("waits", Missing::Waits),
    ("cpu_time", Missing::CpuTime),
    ("some_cpu_time", Missing::SomeCpuTime),
    ("queued_time", Missing::QueuedTime),
];

const LABELS: [&str; 3] = ["limit", "reason", "missing"];

/// A packed record relies on the order, so a new one goes last.
pub(super) const FIGURES: [&str; 7] = [
    "total_ns",
    "inferred",
    "baseline_unlike",
    "baseline_workers",
    "baseline_scan_cpu_ns",
    "scan_cpu_ns",
    "slowdown_ns",
];

#[derive(Serialize, Deserialize)]
#[serde(rename = "Verdict")]
pub(super) struct StoredVerdict {
    /// For other readers. A loaded record words its own, from the findings.
    sentence: String,
    cycle: StoredConclusion,
    /// One for each of the recorder's; `None` where there was nothing to judge.
    phases: Vec<Option<StoredConclusion>>,
}

impl StoredVerdict {
    pub(super) fn of(record: &CycleRecord) -> Self {
        let Judgement { cycle, phases, prices: _ } = &record.judgement;
        let if_judged = |it: &Conclusion| is_judged(it).then(|| StoredConclusion::of(it));
        Self {
            sentence: record.verdict().to_string(),
            cycle: StoredConclusion::of(cycle),
            phases: phases.iter().map(if_judged).collect(),
        }
    }

    /// `None` if a later release named something that this one doesn't know.
    pub(super) fn load(self, phase_count: usize) -> Result<Option<Judgement>, Invalid> {
        let Self { sentence: _, cycle, phases } = self;
        check_length("findings", phases.len(), phase_count)?;
        let load =
            |it: Option<_>| it.map_or(Ok(Some(Conclusion::default())), StoredConclusion::load);
        let phases: Option<Vec<Conclusion>> =
            phases.into_iter().map(load).collect::<Result<Option<_>, _>>()?;
        Ok(cycle.load()?.zip(phases).map(|(cycle, phases): (Conclusion, Vec<Conclusion>)| {
            Judgement { cycle, phases, ..Judgement::default() }
        }))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Finding")]
struct StoredConclusion {
    /// By the names in [`LABELS`].
    labels: Named<String>,
    /// By the names in [`FIGURES`].
    figures: Named,
    /// By the names in [`LOSSES`].
    lost_ns: Named,
}

/// The values of [`LABELS`], which tell any two outcomes apart.
fn labels(outcome: Outcome) -> [Option<&'static str>; 3] {
    let conclusion: Conclusion = Conclusion { outcome, ..Conclusion::default() };
    let missing: Option<(&str, Missing)> =
        MISSING.into_iter().find(|&(_, it): &(_, Missing)| outcome == Outcome::Lacks(it));
    [
        Some(Limit::name(conclusion.limit())),
        conclusion.reason().map(Reason::name),
        missing.map(|it: (&str, Missing)| it.0),
    ]
}

impl StoredConclusion {
    fn of(conclusion: &Conclusion) -> Self {
        let labels: [Option<String>; 3] =
            labels(conclusion.outcome).map(|it: Option<&str>| it.map(Into::into));
        let lost: [Option<u64>; Cause::ALL.len()] =
            Cause::ALL.map(|cause: Cause| unless_zero(conclusion.losses.by_cause[cause]));
        Self {
            labels: Named::of(LABELS.into_iter().zip(labels)),
            figures: Named::of(FIGURES.into_iter().zip(figures_of(conclusion))),
            lost_ns: Named::of(LOSSES.into_iter().zip(lost)),
        }
    }

    fn load(self) -> Result<Option<Conclusion>, Invalid> {
        let names: [_; LABELS.len()] = self.labels.load("label", LABELS.into_iter(), NEWEST)?;
        let figures: [_; FIGURES.len()] =
            self.figures.load("figure", FIGURES.into_iter(), NEWEST)?;
        let lost: [_; LOSSES.len()] = self.lost_ns.load("loss", LOSSES.into_iter(), NEWEST)?;
        let lost: ByCause<u64> = ByCause::from_fn(|it: Cause| lost[it as usize].unwrap_or(0));
        let causes = Cause::ALL.map(Outcome::LostTo).into_iter().chain([Outcome::SmallLosses]);
        let mut outcomes =
            causes.chain(MISSING.map(|(_, missing): (_, Missing)| Outcome::Lacks(missing)));
        let outcome: Option<Outcome> =
            outcomes.find(|&it: &Outcome| labels(it) == names.each_ref().map(Option::as_deref));
        Ok(outcome.map(|outcome: Outcome| conclusion_of(outcome, figures, lost)))
    }
}

/// Whether it has anything to store. A price is not stored.
pub(super) fn is_judged(conclusion: &Conclusion) -> bool {
    Conclusion { price: Saving::default(), ..*conclusion } != Conclusion::default()
}

/// The values of [`FIGURES`].
pub(super) fn figures_of(conclusion: &Conclusion) -> [Option<u64>; FIGURES.len()] {
    let Conclusion { outcome: _, is_inferred, losses, baseline, slowdown, price: _ } = *conclusion;
    let [workers, expected, cost]: [Option<u64>; 3] = match baseline {
        Baseline::Compared(it) => [it.workers as u64, it.expected, it.cost].map(Some),
        Baseline::Absent | Baseline::Unlike => [None; 3],
    };
    let slowdown: Option<u64> = (slowdown > 0 || workers.is_some()).then_some(slowdown);
    let [total, inferred, unlike]: [Option<u64>; 3] =
        [losses.total, is_inferred.into(), (baseline == Baseline::Unlike).into()].map(unless_zero);
    [total, inferred, unlike, workers, expected, cost, slowdown]
}

/// The reverse of [`figures_of`].
pub(super) fn conclusion_of(
    outcome: Outcome,
    [total, inferred, unlike, workers, expected, cost, slowdown]: [Option<u64>; FIGURES.len()],
    by_cause: ByCause<u64>,
) -> Conclusion {
    let losses: LostTime = LostTime { total: total.unwrap_or(0), by_cause };
    // The second release kept the slowdown only as time lost.
    let slowdown: u64 =
        slowdown.unwrap_or_else(|| losses.sum([Cause::Interference, Cause::LockContention]));
    let workers: Option<usize> = workers.map(|it: u64| it.try_into().unwrap_or(usize::MAX));
    let baseline: Baseline = match (workers, expected, cost) {
        (Some(workers), Some(expected), Some(cost)) => {
            Baseline::Compared(Comparison { workers, expected, cost })
        }
        _ if unlike > Some(0) => Baseline::Unlike,
        _ => Baseline::Absent,
    };
    let (is_inferred, price): (bool, Saving) = (inferred > Some(0), Saving::default());
    Conclusion { outcome, is_inferred, losses, baseline, slowdown, price }
}

fn unless_zero(value: u64) -> Option<u64> {
    (value > 0).then_some(value)
}
