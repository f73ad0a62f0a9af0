//! What each way of counting costs a mark loop, and what merging the counts costs.
//!
//! `cargo bench-aligned --bench mark_loop` gives criterion's times. With `-- --ratios` it prints
//! ratios beside their targets instead. Criterion takes its samples for one benchmark after
//! another, so a machine that drifts by 2% would hide what those targets are about.

#[path = "../marking/mod.rs"]
mod marking;
mod merge;
mod ratios;
mod rounds;

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};

use marking::{Deque, Heap, Job, Stack, Way, WorkList};
use merge::Records;

const THREADS: [usize; 2] = [1, 2];

/// A heap and a work list, and how to measure on them.
struct Workload {
    name: &'static str,
    heap: Heap,
    prepare: for<'a> fn(&'a Workload, threads: usize) -> Prepared<'a>,
    is_cache_resident: bool,
    /// Marks in one timed run; enough to last a millisecond or more.
    passes: usize,
    /// How long `--ratios` spends on it with each number of threads.
    budget: Duration,
}

/// A workload that is ready to run on some number of threads.
struct Prepared<'a> {
    /// Objects scanned in one run.
    objects: u64,
    run: Box<dyn Fn(Way) -> Duration + 'a>,
}

impl Workload {
    fn all() -> [Self; 3] {
        // 16,380 objects in 192 KiB.
        let tree = |name, prepare| Self {
            name,
            heap: Heap::tree(12),
            prepare,
            is_cache_resident: true,
            passes: 16,
            budget: Duration::from_secs(20),
        };
        // A million objects in 20 MiB.
        let graph = Self {
            name: "graph",
            heap: Heap::random_graph(1 << 20),
            prepare: Self::on::<Stack>,
            is_cache_resident: false,
            passes: 1,
            budget: Duration::from_secs(40),
        };
        [tree("tree-deque", Self::on::<Deque>), tree("tree-stack", Self::on::<Stack>), graph]
    }

    fn on<L: WorkList>(&self, threads: usize) -> Prepared<'_> {
        let job = Job::<L>::new(&self.heap, threads, self.passes);
        Prepared { objects: job.expected().scanned, run: Box::new(move |way| way.run(&job)) }
    }
}

fn main() {
    if std::env::args().any(|argument| argument == "--ratios") {
        return ratios::print(&Workload::all());
    }
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(3))
        .configure_from_args();
    Workload::all().iter().for_each(|workload| mark(&mut criterion, workload));
    merge(&mut criterion);
    criterion.final_summary();
}

fn mark(criterion: &mut Criterion, workload: &Workload) {
    for threads in THREADS {
        let Prepared { objects, run } = (workload.prepare)(workload, threads);
        let mut group = criterion.benchmark_group(format!("{}/{threads}", workload.name));
        group.sampling_mode(SamplingMode::Flat);
        group.throughput(Throughput::Elements(objects));
        for way in Way::ALL {
            group.bench_function(way.name(), |bencher| {
                bencher.iter_custom(|runs| (0..runs).map(|_| run(way)).sum());
            });
        }
        group.finish();
    }
}

fn merge(criterion: &mut Criterion) {
    let records = Records::new();
    let mut group = criterion.benchmark_group("merge");
    group.throughput(Throughput::Elements(merge::RECORDS));
    for (name, time) in merge::CONTENDERS {
        group.bench_function(name, |bencher| bencher.iter_custom(|merges| time(&records, merges)));
    }
    group.finish();
}
