//! Counters, gauges and distributions for the `metrics` crate.

mod catalog;

use std::slice;
use std::sync::Arc;
use std::time::Duration;

use metrics::Label;
use static_assertions::assert_impl_all;

use crate::cpu::CpuSnapshot;
use crate::record::{Cause, Quantity};
use crate::{CycleRecord, Limit, Reason, Recorder, TimeSplit, Work};

/// Reports a recorder's statistics through the [`metrics`](https://docs.rs/metrics/0.25) crate, to
/// Prometheus or any other backend that the program has installed.
///
/// Its methods allocate and call the backend, which may lock, so call them outside any pause.
///
/// ```
/// use mark_stats::Recorder;
/// use mark_stats::export::MetricsExporter;
///
/// // Install a backend first, such as `metrics-exporter-prometheus`.
/// let recorder = Recorder::builder(4).queue(64).build()?;
/// let mut exporter = MetricsExporter::new(&recorder, "main");
/// recorder.cycle().finish()?;
///
/// // About once a second:
/// recorder.take_queued().iter().for_each(|record| exporter.add_cycle(record));
/// exporter.publish();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Names
///
/// Every name starts with `markstats_`. Every series has the label `collector`, the name given to
/// `new`, which keeps two recorders in one process apart.
///
/// | Name | Type | More labels | Meaning |
/// |---|---|---|---|
/// | `cycles_total`, `pauses_total` | counter | `kind` | finished cycles, and their pauses |
/// | `cycle_limits_total` | counter | `kind`, `limit` | cycles, by the loss that limited them |
/// | `cycle_reasons_total` | counter | `kind`, `limit`, `reason` | those whose limit has a reason |
/// | `throttled_cycles_total`, `voluntary_switches_total`, `involuntary_switches_total`, `minor_faults_total`, `major_faults_total` | counter | `kind` | the scheduler's evidence |
/// | `marked_objects_total`, `scanned_objects_total`, `scanned_bytes_total`, `card_cleaned_objects_total`, `card_cleaned_bytes_total` | counter | `kind` | what marking did |
/// | `array_splits_total`, `work_stalls_total`, `sync_stalls_total` | counter | `kind` | need `parallel-stats` |
/// | `events_total` | counter | `kind`, `counter` | the counters that you declared |
/// | `clock_errors_total` | counter | `kind` | intervals that were dropped |
/// | `abandoned_cycles_total`, `lost_records_total`, `refused_calls_total`, `unmeasured_threads_total`, `disturbed_cycles_total`, `clock_steps_total` | counter | | what the figures lack |
/// | `cycle_duration_seconds`, `pause_duration_seconds` | distribution | `kind` | each cycle; each pause |
/// | `phase_duration_seconds` | distribution | `kind`, `phase` | a phase's wall time in each cycle, by its path |
/// | `part_worker_seconds` | distribution | `kind`, `phase` | a part's time in each cycle, summed over the workers |
/// | `paused_nanos_total` | counter | `kind` | time in pauses |
/// | `worker_nanos_total` | counter | `kind`, `share` | workers' time in parallel phases; the shares don't overlap, so `scanning`, `out_of_work` and `barrier` hold only time that CPU clocks couldn't halve |
/// | `queued_nanos_total` | counter | `kind` | time that workers were ready with no CPU |
/// | `group_cpu_nanos_total` | counter | `group` | CPU time of each group of threads |
/// | `gc_cpu_nanos_total` | counter | | the sum of the GC groups |
/// | `process_cpu_nanos_total` | counter | `mode` | the whole process, `user` and `system`, from the same snapshot |
/// | `last_cycle_workers` | gauge | `kind` | workers in the latest cycle |
/// | `heap_before_bytes`, `heap_after_bytes`, `heap_capacity_bytes`, `live_bytes`, `allowed_cpus` | gauge | | as of the latest cycle |
/// | `allocated_bytes_total` | counter | | up to the latest cycle |
///
/// The counts of cycles, pauses, limits, errors and losses start at 0. Any other series is absent
/// until it is measured. All labels' values are fixed when the recorder is built, so a cycle's
/// cause is not a label.
///
/// A `metrics` counter holds an integer, so totals of time count nanoseconds. Each
/// `NAME_nanos_total` also has a gauge `NAME_seconds`, on which `rate()` works but warns.
///
/// # Limits
///
/// - A scrape can fall inside an update, so the total and the groups may be one update apart.
/// - Pauses past `max_listed_runs` enter `pause_duration_seconds` with a rounded length.
/// - Recorders that share one `CpuCounters` report the same CPU time, so select one `collector` in
///   CPU queries.
/// - A backslash in a name is doubled. The Prometheus backend then shows the name as declared;
///   another backend may show two.
#[derive(Debug)]
pub struct MetricsExporter {
    recorder: Recorder,
    collector: Label,
}

assert_impl_all!(MetricsExporter: Send, Sync);

impl MetricsExporter {
    /// Describes the metrics to the backend, which must be installed by now.
    ///
    /// Every series has the label `collector`, with this value. Give each recorder in a process
    /// its own.
    pub fn new(recorder: &Recorder, collector: &str) -> Self {
        catalog::describe_all();
        let exporter: MetricsExporter =
            Self { recorder: recorder.clone(), collector: label("collector", collector) };
        // `increase()` misses the first event of a series that doesn't start at 0.
        for kind in &recorder.layout().kinds {
            let labels: [Label; 2] = exporter.labels("kind", &kind.name);
            for counter in [catalog::CYCLES, catalog::PAUSES, catalog::CLOCK_ERRORS] {
                counter.with(&labels).increment(0);
            }
            for limit in Limit::ALL {
                catalog::LIMITS.with(&extended(&labels, "limit", limit.name())).increment(0);
            }
            for cause in Cause::ALL {
                count_reason(&labels, cause.limit(), cause.reason(), 0);
            }
        }
        for counter in [catalog::THREADS_UNMEASURED, catalog::DISTURBED, catalog::CLOCK_STEPS] {
            counter.with(slice::from_ref(&exporter.collector)).increment(0);
        }
        exporter.publish_losses();
        exporter
    }

    /// Reports a cycle of the recorder, at once. Give it each record once.
    ///
    /// A record of another recorder is ignored.
    pub fn add_cycle(&mut self, record: &CycleRecord) {
        if !Arc::ptr_eq(&record.layout, self.recorder.layout()) {
            return;
        }
        let labels: [Label; 2] = self.labels("kind", record.kind());
        catalog::CYCLES.with(&labels).increment(1);
        catalog::LIMITS.with(&extended(&labels, "limit", record.limit().name())).increment(1);
        count_reason(&labels, record.limit(), record.reason(), 1);
        catalog::PAUSES.with(&labels).increment(record.pause_count());
        catalog::CLOCK_ERRORS.with(&labels).increment(record.clock_errors());
        catalog::WORKERS.with(&labels).set(record.workers().count() as f64);
        if let Some(throttled) = record.throttled() {
            catalog::THROTTLED.with(&labels).increment(throttled.into());
        }
        self.set_latest(record);
        add_times(record, &labels);
        add_work(&record.work(), &labels);
    }

    /// Reports the records lost so far, and the CPU times of one fresh snapshot.
    ///
    /// Call it several times between scrapes, whether or not a cycle has finished.
    pub fn publish(&mut self) {
        let cpu: CpuSnapshot = self.recorder.cpu().snapshot();
        let set = |total: catalog::Total<'_>, labels: &[Label], time: Option<Duration>| {
            if let Some(time) = time {
                total.set(labels, time);
            }
        };
        for group in cpu.groups() {
            set(catalog::GROUP_CPU, &self.labels("group", group.name()), group.time());
        }
        set(catalog::GC_CPU, slice::from_ref(&self.collector), cpu.gc_total());
        set(catalog::PROCESS_CPU, &self.labels("mode", "user"), cpu.user());
        set(catalog::PROCESS_CPU, &self.labels("mode", "system"), cpu.system());
        self.publish_losses();
    }

    fn publish_losses(&self) {
        let labels: &[Label] = slice::from_ref(&self.collector);
        catalog::RECORDS_LOST.with(labels).absolute(self.recorder.records_lost());
        catalog::ABANDONED.with(labels).absolute(self.recorder.cycles_abandoned());
        catalog::CALLS_REFUSED.with(labels).absolute(self.recorder.calls_refused());
    }

    /// Reports what is the collector's as a whole, whatever the cycle's kind.
    fn set_latest(&self, record: &CycleRecord) {
        let labels: &[Label] = slice::from_ref(&self.collector);
        catalog::THREADS_UNMEASURED.with(labels).absolute(record.threads_unmeasured());
        catalog::DISTURBED.with(labels).absolute(record.cycles_disturbed());
        catalog::CLOCK_STEPS.with(labels).absolute(record.clock_steps());
        if let Some(bytes) = record.allocated_bytes() {
            catalog::ALLOCATED.with(labels).increment(bytes);
        }
        for (gauge, value) in [
            (catalog::CPUS, record.cpus().map(|cpus: usize| cpus as u64)),
            (catalog::HEAP_BEFORE, record.heap_before()),
            (catalog::HEAP_AFTER, record.heap_after()),
            (catalog::HEAP_CAPACITY, record.heap_capacity()),
            (catalog::LIVE, record.live_bytes()),
        ] {
            if let Some(value) = value {
                gauge.with(labels).set(value as f64);
            }
        }
    }

    fn labels(&self, key: &'static str, value: &str) -> [Label; 2] {
        [self.collector.clone(), label(key, value)]
    }
}

fn count_reason(labels: &[Label], limit: Limit, reason: Option<Reason>, cycles: u64) {
    if let Some(reason) = reason {
        let labels: Vec<Label> =
            extended(&extended(labels, "limit", limit.name()), "reason", reason.name());
        catalog::REASONS.with(&labels).increment(cycles);
    }
}

fn add_times(record: &CycleRecord, labels: &[Label]) {
    if let Some(wall) = record.wall() {
        catalog::CYCLE_DURATION.with(labels).record(wall);
    }
    if let Some(paused) = record.pause_time() {
        catalog::PAUSED.add(labels, paused);
        let pauses: metrics::Histogram = catalog::PAUSE_DURATION.with(labels);
        for (length, count) in record.pause_lengths() {
            pauses.record_many(length, count.try_into().unwrap_or(usize::MAX));
        }
    }
    for phase in record.phases() {
        if let Some(time) = phase.time() {
            let histogram: catalog::Histogram =
                if phase.is_part() { catalog::PART_TIME } else { catalog::PHASE_DURATION };
            histogram.with(&extended(labels, "phase", phase.path())).record(time);
        }
    }
    for (share, time) in record.split().iter().flat_map(TimeSplit::shares) {
        catalog::WORKER_TIME.add(&extended(labels, "share", share.name()), time);
    }
}

fn add_work(work: &Work<'_>, labels: &[Label]) {
    for (spec, name, _) in catalog::figures() {
        match work.quantity(spec) {
            Quantity::Count(Some(count)) | Quantity::Bytes(Some(count)) => {
                metrics::counter!(name, labels.iter()).increment(count);
            }
            Quantity::Time(Some(time)) => catalog::Total(&name).add(labels, time),
            _ => {}
        }
    }
    for (name, count) in work.counters() {
        catalog::EVENTS.with(&extended(labels, "counter", name)).increment(count);
    }
}

fn extended(labels: &[Label], key: &'static str, value: &str) -> Vec<Label> {
    labels.iter().cloned().chain([label(key, value)]).collect()
}

/// The Prometheus exporter takes `\\` and `\"` as already escaped, which would give two names one
/// series. With each backslash doubled, it shows every name as declared.
fn label(key: &'static str, value: &str) -> Label {
    Label::new(key, value.replace('\\', r"\\"))
}
