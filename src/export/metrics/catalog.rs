//! The name, unit and description of every metric.
//!
//! A `metrics` counter holds an integer, and Prometheus wants time in seconds. So a running total
//! of time is a gauge that only rises, with no `_total`, and `rate()` reads it like a counter.

use metrics::Unit::{self, Bytes, Count, Seconds};
use metrics::{Label, counter, describe_counter, describe_gauge, describe_histogram};
use metrics::{gauge, histogram};

use crate::record::{self, BUILT_IN, FigureSpec};

pub(super) struct Counter(&'static str);
pub(super) struct Gauge(&'static str);
pub(super) struct Histogram(&'static str);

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

/// Each figure of a worker that has a metric, with the metric's name and description.
pub(super) fn figures() -> impl Iterator<Item = (&'static FigureSpec, String, &'static str)> {
    let metrics = BUILT_IN.iter().filter_map(|spec| Some((spec, spec.metric?)));
    metrics.map(|(spec, [name, text])| (spec, format!("markstats_{name}"), text))
}

fn describe_figures() {
    for (spec, name, text) in figures() {
        match spec.unit {
            record::Unit::Count => describe_counter!(name, Count, text),
            record::Unit::Bytes => describe_counter!(name, Bytes, text),
            record::Unit::Ticks | record::Unit::Nanos => describe_gauge!(name, Seconds, text),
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
    PAUSES: Counter("pauses_total", Count) "Times that the mutators were stopped.";
    CLOCK_ERRORS: Counter("clock_errors_total", Count)
        "Intervals dropped because they ran backward or outlasted their phase.";
    ABANDONED: Counter("abandoned_cycles_total", Count) "GC cycles that were dropped or failed.";
    RECORDS_LOST: Counter("lost_records_total", Count)
        "GC cycles missing from these metrics because the queue was full.";

    EVENTS: Counter("events_total", Count) "The counters that the collector declared.";

    CYCLE_DURATION: Histogram("cycle_duration_seconds", Seconds) "Wall time of each GC cycle.";
    PAUSE_DURATION: Histogram("pause_duration_seconds", Seconds) "Length of each pause.";
    PHASE_DURATION: Histogram("phase_duration_seconds", Seconds)
        "Wall time of a phase in each cycle in which it ran.";
    PART_TIME: Histogram("part_worker_seconds", Seconds)
        "Workers' time in a part of a phase, summed, in each cycle in which it ran.";

    PAUSED: Gauge("paused_seconds", Seconds) "Time in pauses so far. Use with rate().";
    WORKER_TIME: Gauge("worker_seconds", Seconds)
        "Workers' time in parallel phases so far, by where it went. Use with rate().";
    GROUP_CPU: Gauge("group_cpu_seconds", Seconds)
        "CPU time of a group of threads so far. Use with rate().";
    GC_CPU: Gauge("gc_cpu_seconds", Seconds) "CPU time of all GC groups so far. Use with rate().";
    PROCESS_CPU: Gauge("process_cpu_seconds", Seconds)
        "CPU time of the whole process so far. Use with rate().";
    WORKERS: Gauge("last_cycle_workers", Count) "Workers that took part in the latest GC cycle.";
}
