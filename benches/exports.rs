//! What each report and export costs for one cycle, on the thread that does it.

use std::fmt::Write;
use std::io;
use std::time::{Duration, Instant};

use criterion::{Bencher, Criterion};
use mark_stats::export::{HsperfFile, JfrWriter, MetricsExporter, TraceWriter};
use mark_stats::{Burst, Cycle, CycleRecord, Phase, PhaseSpec, Recorder, RecorderBuilder, Worker};
use metrics_exporter_prometheus::PrometheusBuilder;
use tempfile::TempDir;

const WORKERS: usize = 8;
const BURSTS: usize = 4;

/// Two pauses around a concurrent mark. In each, every worker scans and waits four times.
fn cycle() -> (Recorder, CycleRecord) {
    let mut builder: RecorderBuilder = Recorder::builder(WORKERS);
    let specs: [PhaseSpec; 3] =
        [PhaseSpec::pause("initial"), PhaseSpec::concurrent("mark"), PhaseSpec::pause("final")];
    let phases: [Phase; 3] = specs.map(|spec: PhaseSpec| builder.phase(spec.parallel()));
    let recorder: Recorder = builder.spans_per_worker(phases.len() * BURSTS * 2).build().unwrap();

    let mut cycle: Cycle = recorder.begin_cycle().unwrap();
    for phase in phases {
        cycle.begin(phase).unwrap();
        for index in 0..WORKERS {
            let mut worker: Worker<'_> = recorder.join(index).unwrap();
            for _ in 0..BURSTS {
                worker.scan(|burst: &mut Burst<'_>| burst.add_scanned(100_000, 4_800_000));
                worker.wait_for_work(|| ());
            }
        }
        cycle.end(phase).unwrap();
    }
    let record: CycleRecord = cycle.finish().unwrap().to_record();
    (recorder, record)
}

/// Starts a new file now and then, untimed, so that a long run doesn't fill the disk.
fn time_jfr(record: &CycleRecord, appends: u64) -> Duration {
    const APPENDS_PER_FILE: u64 = 1000;
    let folder: TempDir = tempfile::tempdir().unwrap();
    let time_file = |first: u64| {
        let mut writer: JfrWriter = JfrWriter::create(folder.path().join("out.jfr")).unwrap();
        let start: Instant = Instant::now();
        (first..appends.min(first + APPENDS_PER_FILE))
            .for_each(|_| writer.append([record]).unwrap());
        start.elapsed()
    };
    (0..appends).step_by(APPENDS_PER_FILE as usize).map(time_file).sum()
}

fn main() {
    let mut criterion: Criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let (recorder, record): &(Recorder, CycleRecord) = &cycle();

    let mut text: String = String::new();
    criterion.bench_function("line", |bencher: &mut Bencher<'_>| {
        bencher.iter(|| {
            text.clear();
            write!(text, "{}", record.line())
        });
    });
    criterion
        .bench_function("table", |bencher: &mut Bencher<'_>| bencher.iter(|| record.to_string()));
    criterion.bench_function("jfr", |bencher: &mut Bencher<'_>| {
        bencher.iter_custom(|appends: u64| time_jfr(record, appends))
    });
    criterion.bench_function("trace", |bencher: &mut Bencher<'_>| {
        bencher.iter(|| TraceWriter::new(io::sink()).unwrap().append([record]).unwrap());
    });
    criterion.bench_function("serde_json", |bencher: &mut Bencher<'_>| {
        bencher.iter(|| serde_json::to_vec(record).unwrap())
    });
    if cfg!(target_os = "linux") {
        let mut file: HsperfFile = HsperfFile::create(recorder).unwrap();
        criterion.bench_function("hsperf/add_cycle", |bencher: &mut Bencher<'_>| {
            bencher.iter(|| file.add_cycle(record))
        });
        criterion.bench_function("hsperf/publish", |bencher: &mut Bencher<'_>| {
            bencher.iter(|| file.publish())
        });
    }

    PrometheusBuilder::new().install_recorder().unwrap();
    let mut exporter: MetricsExporter = MetricsExporter::new(recorder, "bench");
    criterion.bench_function("metrics/add_cycle", |bencher: &mut Bencher<'_>| {
        bencher.iter(|| exporter.add_cycle(record))
    });
    criterion.bench_function("metrics/publish", |bencher: &mut Bencher<'_>| {
        bencher.iter(|| exporter.publish())
    });
    criterion.final_summary();
}
