//! What the recorder costs apart from the mark loop, on the real clocks.
//!
//! Where a cost should grow no faster than some size, that size is the benchmark's throughput: the
//! elements per second then don't fall as it grows.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{Bencher, BenchmarkGroup, BenchmarkId, Criterion, Throughput};
use mark_stats::{
    Burst, CpuCounters, CpuError, CpuGroup, Cycle, Phase, PhaseSpec, Recorder, RecorderBuilder,
    Worker,
};

const THREADS: [usize; 3] = [1, 8, 256];
const PHASES: [usize; 3] = [1, 8, 64];

fn main() {
    let mut criterion: Criterion = Criterion::default()
        .sample_size(30)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    whole_cycle(&mut criterion);
    cpu_snapshot(&mut criterion);
    serial_phase(&mut criterion);
    increment(&mut criterion);
    phases_by_workers(&mut criterion);
    burst_and_wait(&mut criterion);
    summary(&mut criterion);
    criterion.final_summary();
}

/// Joins as each worker in turn, for one burst. Real workers would do this side by side.
fn visit(recorder: &Recorder, workers: usize) {
    for index in 0..workers {
        recorder.join(index).unwrap().scan(|burst: &mut Burst<'_>| burst.add_scanned(1, 32));
    }
}

/// A recorder with nothing but parallel pauses.
struct Phased {
    recorder: Recorder,
    phases: Vec<Phase>,
    workers: usize,
}

impl Phased {
    fn new(phases: usize, workers: usize) -> Self {
        let mut builder: RecorderBuilder = Recorder::builder(workers);
        let declare = |n: usize| builder.phase(PhaseSpec::pause(format!("phase {n}")).parallel());
        let phases: Vec<Phase> = (0..phases).map(declare).collect();
        Self { recorder: builder.build().unwrap(), phases, workers }
    }

    /// A cycle that is ready to finish: every worker has been in every phase.
    fn run(&self) -> Cycle {
        let mut cycle: Cycle = self.recorder.begin_cycle().unwrap();
        for &phase in &self.phases {
            cycle.begin(phase).unwrap();
            visit(&self.recorder, self.workers);
            cycle.end(phase).unwrap();
        }
        cycle
    }
}

fn whole_cycle(criterion: &mut Criterion) {
    let mut group: BenchmarkGroup<'_, WallTime> = criterion.benchmark_group("cycle");
    for workers in THREADS {
        let recorder: Recorder = Recorder::new(workers).unwrap();
        group.throughput(Throughput::Elements(workers as u64));
        group.bench_function(BenchmarkId::from_parameter(workers), |bencher: &mut Bencher<'_>| {
            bencher.iter(|| {
                let cycle: Cycle = recorder.begin_cycle().unwrap();
                visit(&recorder, workers);
                cycle.finish().unwrap()
            });
        });
    }
    group.finish();
}

/// The threads are asleep, as most of a collector's are most of the time.
fn cpu_snapshot(criterion: &mut Criterion) {
    const GROUPS: [CpuGroup; 2] = [CpuGroup::GC_PARALLEL_WORKERS, CpuGroup::GC_CONC_MARK];
    let mut group: BenchmarkGroup<'_, WallTime> = criterion.benchmark_group("cpu_snapshot");
    for threads in THREADS {
        let (counters, barrier): (&CpuCounters, &Barrier) =
            (&CpuCounters::new(), &Barrier::new(threads + 1));
        thread::scope(|scope: &thread::Scope<'_, '_>| {
            for cpu_group in GROUPS.into_iter().cycle().take(threads) {
                scope.spawn(move || {
                    let joined: Result<(), CpuError> = counters.join(cpu_group);
                    barrier.wait();
                    barrier.wait();
                    // Only now, or a failure would leave the others at the barrier.
                    joined.unwrap();
                });
            }
            barrier.wait();
            group.throughput(Throughput::Elements(threads as u64));
            group.bench_function(
                BenchmarkId::from_parameter(threads),
                |bencher: &mut Bencher<'_>| {
                    bencher.iter(|| counters.snapshot());
                },
            );
            barrier.wait();
        });
    }
    group.finish();
}

/// Beginning and ending each of many phases once. The cycle around them is not timed.
fn serial_phase(criterion: &mut Criterion) {
    const PHASES_IN_CYCLE: u32 = 64;
    let mut builder: RecorderBuilder = Recorder::builder(1);
    let declare = |n: u32| builder.phase(PhaseSpec::pause(format!("phase {n}")));
    let phases: Vec<_> = (0..PHASES_IN_CYCLE).map(declare).collect();
    let recorder: Recorder = builder.build().unwrap();

    let time_cycle = |_| {
        let mut cycle: Cycle = recorder.begin_cycle().unwrap();
        let start: Instant = Instant::now();
        for &phase in &phases {
            cycle.begin(phase).unwrap();
            cycle.end(phase).unwrap();
        }
        let time: Duration = start.elapsed();
        cycle.finish().unwrap();
        time
    };
    criterion.bench_function("serial_phase", |bencher: &mut Bencher<'_>| {
        bencher.iter_custom(|cycles: u64| {
            (0..cycles).map(time_cycle).sum::<Duration>() / PHASES_IN_CYCLE
        });
    });
}

/// One increment of a serial collector, with and without CPU time.
fn increment(criterion: &mut Criterion) {
    for (name, cpu) in
        [("with_cpu", CpuCounters::new()), ("without_cpu", CpuCounters::unmeasured())]
    {
        let mut builder: RecorderBuilder = Recorder::builder(1);
        let mark: Phase = builder.phase(PhaseSpec::pause("mark").parallel());
        let recorder: Recorder = builder.cpu(cpu).build().unwrap();
        let mut cycle: Cycle = recorder.begin_cycle().unwrap();
        criterion.bench_function(&format!("increment/{name}"), |bencher: &mut Bencher<'_>| {
            bencher.iter(|| {
                cycle.repeat(mark).unwrap();
                visit(&recorder, 1);
                cycle.end(mark).unwrap();
            });
        });
    }
}

/// `finish` alone, and the whole cycle, since workers are merged as each phase ends.
fn phases_by_workers(criterion: &mut Criterion) {
    let mut group: BenchmarkGroup<'_, WallTime> = criterion.benchmark_group("phases_by_workers");
    for phases in PHASES {
        for workers in THREADS {
            let (phased, size): (Phased, String) =
                (Phased::new(phases, workers), format!("{phases}x{workers}"));
            let time_finish = |_| {
                let cycle: Cycle = phased.run();
                let start: Instant = Instant::now();
                black_box(cycle.finish().unwrap());
                start.elapsed()
            };
            group.throughput(Throughput::Elements((phases * workers) as u64));
            group.bench_function(BenchmarkId::new("finish", &size), |bencher: &mut Bencher<'_>| {
                bencher.iter_custom(|cycles: u64| (0..cycles).map(time_finish).sum());
            });
            group.bench_function(BenchmarkId::new("whole", &size), |bencher: &mut Bencher<'_>| {
                bencher.iter(|| phased.run().finish().unwrap());
            });
        }
    }
    group.finish();
}

/// Each is timed around no work.
fn burst_and_wait(criterion: &mut Criterion) {
    let recorder: Recorder = Recorder::new(1).unwrap();
    let _cycle: Cycle = recorder.begin_cycle().unwrap();
    let mut worker: Worker<'_> = recorder.join(0).unwrap();
    criterion.bench_function("empty_burst", |bencher: &mut Bencher<'_>| {
        bencher.iter(|| worker.scan(|_| ()))
    });
    criterion.bench_function("brief_wait", |bencher: &mut Bencher<'_>| {
        bencher.iter(|| worker.wait_for_work(|| ()))
    });
}

fn summary(criterion: &mut Criterion) {
    let mut group: BenchmarkGroup<'_, WallTime> = criterion.benchmark_group("summary");
    for phases in PHASES {
        let phased: Phased = Phased::new(phases, 1);
        for _ in 0..100 {
            phased.run().finish().unwrap();
        }
        group.throughput(Throughput::Elements(phases as u64));
        group.bench_function(BenchmarkId::from_parameter(phases), |bencher: &mut Bencher<'_>| {
            bencher.iter(|| phased.recorder.summary());
        });
    }
    group.finish();
}
