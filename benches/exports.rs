//! What each report and export costs for one cycle, on the thread that does it.

use std::fmt::Write;
use std::io;
use std::time::{Duration, Instant};

use criterion::Criterion;
use mark_stats::export::{HsperfFile, JfrWriter, MetricsExporter, TraceWriter};
use mark_stats::{CycleRecord, PhaseSpec, Recorder};
use metrics_exporter_prometheus::PrometheusBuilder;

const WORKERS: usize = 8;
const BURSTS: usize = 4;

/// Two pauses around a concurrent mark. In each, every worker scans and waits four times.
fn cycle() -> (Recorder, CycleRecord) {
    let mut builder = Recorder::builder(WORKERS);
    let specs =
        [PhaseSpec::pause("initial"), PhaseSpec::concurrent("mark"), PhaseSpec::pause("final")];
    let phases = specs.map(|spec| builder.phase(spec.parallel()));
    let recorder = builder.spans_per_worker(phases.len() * BURSTS * 2).build().unwrap();

    let mut cycle = recorder.begin_cycle().unwrap();
    for phase in phases {
        cycle.begin(phase).unwrap();
        for index in 0..WORKERS {
            let mut worker = recorder.join(index).unwrap();
            for _ in 0..BURSTS {
                worker.scan(|burst| burst.add_scanned(100_000, 4_800_000));
                worker.wait_for_work(|| ());
            }
        }
        cycle.end(phase).unwrap();
    }
    let record = cycle.finish().unwrap().to_record();
    (recorder, record)
}

/// Starts a new file now and then, untimed, so that a long run doesn't fill the disk.
fn time_jfr(record: &CycleRecord, appends: u64) -> Duration {
    const APPENDS_PER_FILE: u64 = 1000;
    let folder = tempfile::tempdir().unwrap();
    let time_file = |first: u64| {
        let mut writer = JfrWriter::create(folder.path().join("out.jfr")).unwrap();
        let start = Instant::now();
        (first..appends.min(first + APPENDS_PER_FILE))
            .for_each(|_| writer.append([record]).unwrap());
        start.elapsed()
    };
    (0..appends).step_by(APPENDS_PER_FILE as usize).map(time_file).sum()
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let (recorder, record) = &cycle();

    let mut text = String::new();
    criterion.bench_function("line", |bencher| {
        bencher.iter(|| {
            text.clear();
            write!(text, "{}", record.line())
        });
    });
    criterion.bench_function("table", |bencher| bencher.iter(|| record.to_string()));
    criterion
        .bench_function("jfr", |bencher| bencher.iter_custom(|appends| time_jfr(record, appends)));
    criterion.bench_function("trace", |bencher| {
        bencher.iter(|| TraceWriter::new(io::sink()).unwrap().append([record]).unwrap());
    });
    criterion.bench_function("serde_json", |bencher| {
        bencher.iter(|| serde_json::to_vec(record).unwrap())
    });
    if cfg!(target_os = "linux") {
        let mut file = HsperfFile::create(recorder).unwrap();
        criterion
            .bench_function("hsperf/add_cycle", |bencher| bencher.iter(|| file.add_cycle(record)));
        criterion.bench_function("hsperf/publish", |bencher| bencher.iter(|| file.publish()));
    }

    PrometheusBuilder::new().install_recorder().unwrap();
    let mut exporter = MetricsExporter::new(recorder, "bench");
    criterion
        .bench_function("metrics/add_cycle", |bencher| bencher.iter(|| exporter.add_cycle(record)));
    criterion.bench_function("metrics/publish", |bencher| bencher.iter(|| exporter.publish()));
    criterion.final_summary();
}
