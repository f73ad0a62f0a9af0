//! Random cycles, against a naive model that keeps every sample.

use std::collections::BTreeMap;
use std::time::Duration;

use mark_stats::{Distribution, PhaseSpec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proptest::{collection, option};

use crate::support::{Clocks, ns};
use crate::{parallel_pause, run};

const KINDS: [&str; 2] = ["young", "old"];

/// A worker's time in a scan, and in a part if it runs that.
type Visit = (u64, Option<u64>);

#[derive(Clone, Debug)]
struct Plan {
    kind: usize,
    sweep: Option<u64>,
    /// Runs of the parallel pause, each with the workers that come.
    runs: Vec<[Option<Visit>; 3]>,
    is_abandoned: bool,
}

fn plans() -> impl Strategy<Value = Plan> {
    let nanos = || (0..1000u64, 0..30u32).prop_map(|(base, shift)| base << shift);
    let workers = prop::array::uniform3(option::of((nanos(), option::of(nanos()))));
    (0..KINDS.len(), option::of(nanos()), collection::vec(workers, 0..3), prop::bool::weighted(0.1))
        .prop_map(|(kind, sweep, runs, is_abandoned)| Plan { kind, sweep, runs, is_abandoned })
}

fn length(run: &[Option<Visit>; 3]) -> u64 {
    run.iter().flatten().map(|(scan, part)| scan + part.unwrap_or(0)).sum()
}

impl Plan {
    fn visits(&self) -> impl Iterator<Item = Visit> {
        self.runs.iter().flatten().flatten().copied()
    }

    /// What the cycle should add to each series.
    fn samples(&self) -> Vec<(&'static str, u64)> {
        let marking: u64 = self.runs.iter().map(length).sum();
        let once = [
            ("cycle", Some(marking + self.sweep.unwrap_or(0))),
            ("sweep", self.sweep),
            ("mark", self.visits().next().map(|_| marking)),
            ("mark/roots", self.visits().filter_map(|(_, part)| part).reduce(|a, b| a + b)),
        ];
        let once = once.into_iter().filter_map(|(series, sample)| Some((series, sample?)));
        once.chain(self.runs.iter().map(|run| ("pauses", length(run)))).collect()
    }
}

fn assert_matches(found: &Distribution, mut samples: Vec<u64>) {
    samples.sort_unstable();
    assert_eq!(found.count(), samples.len() as u64);
    let sum = samples.iter().copied().reduce(|a, b| a + b);
    let expected = [
        sum,
        samples.first().copied(),
        samples.last().copied(),
        sum.map(|sum| sum / found.count()),
    ];
    assert_eq!(
        [found.sum(), found.min(), found.max(), found.mean()],
        expected.map(|nanos| nanos.and_then(ns))
    );
    for percent in [0, 25, 50, 75, 99, 100] {
        let exact = samples
            .get((samples.len() * percent).div_ceil(100).max(1) - 1)
            .map(|&nanos| Duration::from_nanos(nanos));
        let percentile = found.percentile(percent as f64);
        assert!(
            exact <= percentile
                && percentile <= exact.map(|exact| exact + exact / 100).min(found.max())
        );
    }
}

fn check(plans: &[Plan]) {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(3);
    let kinds = KINDS.map(|name| builder.kind(name));
    let mark = parallel_pause(&mut builder, "mark");
    let sweep = builder.phase(PhaseSpec::concurrent("sweep"));
    let roots = builder.part(mark, "roots");
    let recorder = builder.build().unwrap();

    let mut model: BTreeMap<(usize, &str), Vec<u64>> = BTreeMap::new();
    for plan in plans {
        let mut cycle = recorder.begin_cycle_of(kinds[plan.kind]).unwrap();
        for workers in &plan.runs {
            cycle.repeat(mark).unwrap();
            for (index, (scan, part)) in
                workers.iter().enumerate().filter_map(|(index, visit)| Some((index, (*visit)?)))
            {
                let mut worker = recorder.join(index).unwrap();
                worker.scan(|burst| {
                    burst.add_marked(1);
                    clocks.busy(scan);
                });
                worker.sync(|| ());
                if let Some(nanos) = part {
                    worker.begin(roots).unwrap();
                    clocks.idle(nanos);
                }
            }
            cycle.end(mark).unwrap();
        }
        plan.sweep.iter().for_each(|&nanos| run(&clocks, &mut cycle, sweep, nanos));
        if plan.is_abandoned {
            continue;
        }

        let record = cycle.finish().unwrap();
        let present = (0..3).filter(|&index| plan.runs.iter().any(|run| run[index].is_some()));
        assert!(record.workers().map(|worker| worker.index()).eq(present));
        if let Some(split) = record.split() {
            let workers_times_wall =
                plan.runs.iter().map(|run| length(run) * run.iter().flatten().count() as u64).sum();
            assert_eq!(Some(split.shares().map(|(_, time)| time).sum()), ns(workers_times_wall));
        }
        for (series, sample) in plan.samples() {
            model.entry((plan.kind, series)).or_default().push(sample);
        }
    }

    let summary = recorder.summary();
    for (index, kind) in summary.kinds().enumerate() {
        let (abandoned, finished): (Vec<_>, Vec<_>) =
            plans.iter().filter(|plan| plan.kind == index).partition(|plan| plan.is_abandoned);
        assert_eq!(
            (kind.cycles(), kind.abandoned()),
            (finished.len() as u64, abandoned.len() as u64)
        );
        let scans = || finished.iter().flat_map(|plan| plan.visits()).map(|(scan, _)| scan);
        for work in [kind.work(), kind.phase("mark").unwrap().work()] {
            assert_eq!(work.objects_marked(), scans().map(|_| 1).reduce(|a, b| a + b));
            assert_eq!(work.scan_time(), scans().reduce(|a, b| a + b).and_then(ns));
        }
        let whole = [("cycle", kind.wall_times()), ("pauses", kind.pause_times())];
        for (series, found) in
            whole.into_iter().chain(kind.phases().map(|phase| (phase.path(), phase.times())))
        {
            assert_matches(found, model.get(&(index, series)).cloned().unwrap_or_default());
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn the_summary_equals_one_made_from_every_sample(plans in collection::vec(plans(), 0..40)) {
        check(&plans);
    }
}
