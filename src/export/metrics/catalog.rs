//! The name, unit and description of every metric.
//!
//! A `metrics` counter holds an integer, and Prometheus wants time in seconds. So a running total
//! of time has two series: `NAME_seconds`, a gauge that only rises, and `NAME_nanos_total`, a
//! counter, which `rate()` takes without a warning.

use std::time::Duration;

use metrics::Unit::{self, Bytes, Count, Seconds};
use metrics::{Label, counter, describe_counter, describe_gauge, describe_histogram};
use metrics::{gauge, histogram};

use crate::record::{self, BUILT_IN, FigureSpec};

pub(super) struct Counter(&'static str);
pub(super) struct Gauge(&'static str);
pub(super) struct Histogram(&'static str);
/// A running total of time, by the name of its gauge.
pub(super) struct Total<'a>(pub(super) &'a str);

/// Defines methods that differ only in the macros that they call.
macro_rules! instrument {
    ($type:ident, $describe:ident, $register:ident) => {
        impl $type {
            fn describe(&self, unit: Unit, text: &'static str) {
                $describe!(self.0, unit, text);
            }

            /// The series with these labels, which exists from now on.
            pub(super) fn with(&self, labels: &[Label]) -> metrics::$type {
                $register!(self.0, labels.iter())
            }
        }
    };
}

instrument!(Counter, describe_counter, counter);
instrument!(Gauge, describe_gauge, gauge);
instrument!(Histogram, describe_histogram, histogram);

impl Total<'_> {
    fn describe(&self, unit: Unit, text: &'static str) {
        describe_gauge!(self.0.to_owned(), unit, text);
        // With a unit, some backends would add it to the name.
        describe_counter!(self.counter_name(), format!("{text} In nanoseconds."));
    }

    pub(super) fn add(&self, labels: &[Label], time: Duration) {
        gauge!(self.0.to_owned(), labels.iter()).increment(time);
        counter!(self.counter_name(), labels.iter()).increment(time.as_nanos() as u64);
    }

    pub(super) fn set(&self, labels: &[Label], time: Duration) {
        gauge!(self.0.to_owned(), labels.iter()).set(time);
        counter!(self.counter_name(), labels.iter()).absolute(time.as_nanos() as u64);
    }

    fn counter_name(&self) -> String {
        [self.0.trim_end_matches("_seconds"), "_nanos_total"].concat()
    }
}

/// Each figure of a worker that has a metric, with the metric's name and description.
pub(super) fn figures() -> impl Iterator<Item = (&'static FigureSpec, String, &'static str)> {
    let metrics = BUILT_IN.iter().filter_map(|spec: &FigureSpec| Some((spec, spec.metric?)));
    metrics.map(|(spec, [name, text]): (&FigureSpec, [&str; 2])| {
        (spec, format!("markstats_{name}"), text)
    })
}

fn describe_figures() {
    for (spec, name, text) in figures() {
        match spec.unit {
            record::Unit::Count => describe_counter!(name, Count, text),
            record::Unit::Bytes => describe_counter!(name, Bytes, text),
            record::Unit::Ticks | record::Unit::Nanos => Total(&name).describe(Seconds, text),
        }
    }
}

/// Keeps each metric beside its description, so that none goes undescribed.
macro_rules! catalog {
    ($($constant:ident: $type:ident($name:literal, $unit:expr) $text:literal;)*) => {
        $(pub(super) const $constant: $type = $type(concat!("markstats_", $name));)*

        pub(super) fn describe_all() {
            $($constant.describe($unit, $text);)*
            describe_figures();
        }
    };
}

catalog! {
    CYCLES: Counter("cycles_total", Count) "Finished GC cycles.";
    LIMITS: Counter("cycle_limits_total", Count)
        "GC cycles, by the loss that limited their parallel phases.";
    REASONS: Counter("cycle_reasons_total", Count) "GC cycles whose limit has a known reason.";
    PAUSES: Counter("pauses_total", Count) "Times that the mutators were stopped.";
    CLOCK_ERRORS: Counter("clock_errors_total", Count)
        "Intervals dropped because they ran backward or outlasted their phase.";
    ABANDONED: Counter("abandoned_cycles_total", Count) "GC cycles that were dropped or failed.";
    RECORDS_LOST: Counter("lost_records_total", Count)
        "GC cycles missing from these metrics because the queue was full.";
    CALLS_REFUSED: Counter("refused_calls_total", Count)
        "Calls that recorded nothing, because of a mistake in their use.";
    THREADS_UNMEASURED: Counter("unmeasured_threads_total", Count)
        "Threads whose CPU time had no room to be measured.";
    DISTURBED: Counter("disturbed_cycles_total", Count)
        "GC cycles that lost figures to a thread stopped inside the recorder.";
    CLOCK_STEPS: Counter("clock_steps_total", Count)
        "Times that the tick counter and the calendar disagreed.";
    THROTTLED: Counter("throttled_cycles_total", Count) "GC cycles that a CPU quota stopped.";
    ALLOCATED: Counter("allocated_bytes_total", Bytes) "Bytes allocated up to the latest GC cycle.";

    EVENTS: Counter("events_total", Count) "The counters that the collector declared.";

    CYCLE_DURATION: Histogram("cycle_duration_seconds", Seconds) "Wall time of each GC cycle.";
    PAUSE_DURATION: Histogram("pause_duration_seconds", Seconds) "Length of each pause.";
    PHASE_DURATION: Histogram("phase_duration_seconds", Seconds)
        "Wall time of a phase in each cycle in which it ran.";
    PART_TIME: Histogram("part_worker_seconds", Seconds)
        "Workers' time in a part of a phase, summed, in each cycle in which it ran.";

    PAUSED: Total("paused_seconds", Seconds) "Time in pauses so far.";
    WORKER_TIME: Total("worker_seconds", Seconds)
        "Workers' time in parallel phases so far, by where it went.";
    GROUP_CPU: Total("group_cpu_seconds", Seconds)
        "CPU time of a group of threads so far.";
    GC_CPU: Total("gc_cpu_seconds", Seconds) "CPU time of all GC groups so far.";
    PROCESS_CPU: Total("process_cpu_seconds", Seconds)
        "CPU time of the whole process so far.";
    WORKERS: Gauge("last_cycle_workers", Count) "Workers that took part in the latest GC cycle.";
    CPUS: Gauge("allowed_cpus", Count) "CPUs that the process could use in the latest GC cycle.";
    HEAP_BEFORE: Gauge("heap_before_bytes", Bytes) "Heap in use before the latest GC cycle.";
    HEAP_AFTER: Gauge("heap_after_bytes", Bytes) "Heap in use after the latest GC cycle.";
    HEAP_CAPACITY: Gauge("heap_capacity_bytes", Bytes) "Heap capacity at the latest GC cycle.";
    LIVE: Gauge("live_bytes", Bytes) "Live objects at the latest GC cycle that counted them.";
}
