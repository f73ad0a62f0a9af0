//! `key=value` lines.

use std::fmt::{self, Display, Write};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::fields::{self, Field, Value};
use crate::record::{
    CycleRecord, KindSummary, ScalingRow, Summary, UTILISATION_WINDOWS, WorstCycle,
};
use crate::stats::Distribution;

/// What could end a key, a value or a line, or start a quote. Non-ASCII is always encoded.
const RESERVED: &AsciiSet = &CONTROLS.add(b' ').add(b'=').add(b'%').add(b'"').add(b'\'').add(b'\\');

pub(super) fn encoded(name: &str) -> impl Display {
    utf8_percent_encode(name, RESERVED)
}

/// Encodes text as it is written, where there is no whole string to encode.
struct Encoder<'a, 'f>(&'a mut fmt::Formatter<'f>);

impl Write for Encoder<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        write!(self.0, "{}", encoded(text))
    }
}

fn append<'a>(
    f: &mut fmt::Formatter<'_>,
    fields: impl IntoIterator<Item = Field<'a>>,
) -> fmt::Result {
    fields.into_iter().try_for_each(|Field { prefix, name, value }| {
        write!(f, " {prefix}{}{}=", encoded(name), value.unit())?;
        match value {
            Value::Count(count) => write!(f, "{count}"),
            Value::Time(time) => write!(f, "{}", time.as_nanos()),
            Value::Date(date) => date.fmt(f),
            Value::Sentence(verdict) => write!(Encoder(f), "{verdict}"),
            Value::Text(text) => write!(f, "{}", encoded(text)),
        }
    })
}

impl CycleRecord {
    /// The record as one line of `key=value` pairs, starting with `gc=`, with no newline.
    ///
    /// What was not measured has no key. Users' names are percent-encoded. Later versions may add
    /// keys, so look them up by name. Formatting it doesn't allocate.
    pub fn line(&self) -> impl Display {
        CycleLine(self)
    }
}

struct CycleLine<'a>(&'a CycleRecord);

impl Display for CycleLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gc={}", self.0.number())?;
        append(f, fields::of_cycle(self.0))
    }
}

impl Summary {
    /// The summary as lines of `key=value` pairs that start with `phase=`, with no final newline.
    ///
    /// Each kind has a line for `cycle`, one for `pauses`, and one for each phase by its path. The
    /// rules of [`CycleRecord::line`] hold.
    ///
    /// | Key | Value |
    /// |---|---|
    /// | `phase`, `kind` | together they name the line |
    /// | `part` | 1 for a part, whose times are summed over the workers |
    /// | `count` | samples; at 0, the times are absent |
    /// | `sum_ns`, `min_ns`, `max_ns` | exact |
    /// | `p50_ns`, `p99_ns` | within 1% |
    /// | the workers' figures of a `gc=` line | totals, for `cycle` and parallel phases |
    ///
    /// A `cycle` line also has the keys below. Those in the last three rows cover all kinds, and
    /// appear only on the first line.
    ///
    /// | Key | Value |
    /// |---|---|
    /// | `gc_cpu_ns` | CPU time of the GC groups |
    /// | `limit.LIMIT`, `reason.LIMIT.REASON` | how many cycles named each |
    /// | `abandoned`, `clock_errors` | how many; the second only when not 0 |
    /// | `scaling.N.cycles`, `scaling.N.pause_ns`, `scaling.N.speedup`, `scaling.N.lost.CAUSE` | the [scaling table](crate::Scaling)'s row for N workers |
    /// | `scaling.uncounted` | 1 if no work was counted, so that cycles are compared by their heap in use, or taken as equal |
    /// | `worst_gc` | the cycle with the longest pause |
    /// | `gc_cpu_share`, `mmu_1ms`, `mmu_10ms`, `mmu_100ms`, `mmu_1s` | GC's share of CPU time, and [utilisation](Self::mutator_utilisation), from 0 to 1 |
    /// | `records_lost`, `estimated_cycles` | only when not 0 |
    pub fn lines(&self) -> impl Display {
        SummaryLines(self)
    }
}

struct SummaryLines<'a>(&'a Summary);

impl Display for SummaryLines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, kind) in self.0.kinds().enumerate() {
            let is_first: bool = position == 0;
            begin_line(f, if is_first { "" } else { "\n" }, "cycle", kind, kind.wall_times())?;
            append(f, fields::of_work(&kind.work()))?;
            append(f, Field::time("gc_cpu", kind.gc_cpu()))?;
            for (limit, cycles) in kind.limits() {
                append(
                    f,
                    Field::count(limit.name(), cycles)
                        .map(|field: Field<'_>| field.under("limit.")),
                )?;
            }
            for (limit, reason, cycles) in kind.reasons().filter(|&(.., cycles)| cycles > 0) {
                write!(f, " reason.{limit}.{reason}={cycles}")?;
            }
            append(f, Field::count("abandoned", kind.abandoned()))?;
            append(f, Field::unless_zero("clock_errors", kind.clock_errors()))?;
            if is_first {
                append_overview(f, self.0)?;
            }
            if let Some(scaling) = kind.scaling() {
                append(
                    f,
                    Field::unless_zero("scaling.uncounted", (!scaling.is_work_counted()).into()),
                )?;
                scaling.rows().try_for_each(|row: ScalingRow<'_>| append_scaling(f, row))?;
            }

            begin_line(f, "\n", "pauses", kind, kind.pause_times())?;
            for phase in kind.phases() {
                begin_line(f, "\n", phase.path(), kind, phase.times())?;
                append(f, Field::unless_zero("part", phase.is_part().into()))?;
                append(f, fields::of_work(&phase.work()))?;
            }
        }
        Ok(())
    }
}

/// What holds for all kinds together, and so stands once.
fn append_overview(f: &mut fmt::Formatter<'_>, summary: &Summary) -> fmt::Result {
    append(f, Field::unless_zero("records_lost", summary.records_lost()))?;
    append(f, Field::unless_zero("estimated_cycles", summary.estimated_cycles()))?;
    append(
        f,
        summary
            .worst_cycles()
            .next()
            .and_then(|worst: WorstCycle<'_>| Field::count("worst_gc", worst.number())),
    )?;
    if let Some(share) = summary.gc_cpu_share() {
        write!(f, " gc_cpu_share={share:.4}")?;
    }
    for (window, name) in UTILISATION_WINDOWS {
        if let Some(utilisation) = summary.mutator_utilisation(window) {
            write!(f, " mmu_{name}={utilisation:.4}")?;
        }
    }
    Ok(())
}

fn append_scaling(f: &mut fmt::Formatter<'_>, row: ScalingRow<'_>) -> fmt::Result {
    let workers: usize = row.workers();
    write!(f, " scaling.{workers}.cycles={}", row.cycles())?;
    write!(f, " scaling.{workers}.pause_ns={}", row.pause().as_nanos())?;
    write!(f, " scaling.{workers}.speedup={:.4}", row.speedup())?;
    row.lost().try_for_each(|(cause, lost): (&'static str, f64)| {
        write!(f, " scaling.{workers}.lost.{cause}={lost:.4}")
    })
}

fn begin_line(
    f: &mut fmt::Formatter<'_>,
    separator: &str,
    path: &str,
    kind: KindSummary<'_>,
    times: &Distribution,
) -> fmt::Result {
    write!(f, "{separator}phase={}", encoded(path))?;
    let fields: [Option<Field<'_>>; 7] = [
        Field::count("count", times.count()),
        Field::time("sum", times.sum()),
        Field::time("min", times.min()),
        Field::time("p50", times.percentile(50.0)),
        Field::time("p99", times.percentile(99.0)),
        Field::time("max", times.max()),
        Field::text("kind", Some(kind.name())),
    ];
    append(f, fields.into_iter().flatten())
}
