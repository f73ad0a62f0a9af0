//! `key=value` lines.

use std::fmt::{self, Display};
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::phase::Distribution;
use crate::record::{CycleRecord, KindSummary, Summary, TimeSplit, Work};

/// What could end a key, a value or a line, or start a quote. Non-ASCII is always encoded.
const RESERVED: &AsciiSet = &CONTROLS.add(b' ').add(b'=').add(b'%').add(b'"').add(b'\'').add(b'\\');

fn encoded(name: &str) -> impl Display {
    utf8_percent_encode(name, RESERVED)
}

/// Appends pairs to a line, leaving out those with no value.
struct Pairs<'a, 'f>(&'a mut fmt::Formatter<'f>);

impl Pairs<'_, '_> {
    fn put(&mut self, key: impl Display, value: Option<impl Display>) -> fmt::Result {
        value.map_or(Ok(()), |value| write!(self.0, " {key}={value}"))
    }

    fn time(&mut self, key: impl Display, time: Option<Duration>) -> fmt::Result {
        self.put(format_args!("{key}_ns"), time.map(|time| time.as_nanos()))
    }

    fn unless_zero(&mut self, key: &str, count: u64) -> fmt::Result {
        self.put(key, (count > 0).then_some(count))
    }

    fn work(&mut self, work: &Work<'_>) -> fmt::Result {
        self.put("objects_marked", work.objects_marked())?;
        self.put("objects_scanned", work.objects_scanned())?;
        self.put("bytes_scanned", work.bytes_scanned())?;
        self.put("objects_card_clean", work.objects_card_clean())?;
        self.put("bytes_card_clean", work.bytes_card_clean())?;
        self.put("split_arrays_processed", work.split_arrays_processed())?;
        self.time("scan", work.scan_time())?;
        self.time("work_stall", work.work_stall_time())?;
        self.time("sync_stall", work.sync_stall_time())?;
        work.counters().try_for_each(|(name, value)| {
            self.put(format_args!("counter.{}", encoded(name)), Some(value))
        })
    }

    fn distribution(&mut self, times: &Distribution) -> fmt::Result {
        self.put("count", Some(times.count()))?;
        self.time("sum", times.sum())?;
        self.time("min", times.min())?;
        self.time("p50", times.percentile(50.0))?;
        self.time("p99", times.percentile(99.0))?;
        self.time("max", times.max())
    }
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
        let (record, cpu) = (self.0, self.0.cpu());
        write!(f, "gc={}", record.number())?;
        let mut pairs = Pairs(f);
        pairs.time("wall", record.wall())?;
        pairs.put("workers", Some(record.workers().count()))?;
        pairs.work(&record.work())?;
        pairs.time("gc_cpu", cpu.gc_total())?;
        pairs.time("user", cpu.user())?;
        pairs.time("system", cpu.system())?;
        pairs.put("limit", Some(record.limit()))?;
        for (share, time) in record.split().iter().flat_map(TimeSplit::measured) {
            pairs.time(share, Some(time))?;
        }
        pairs.put("kind", Some(encoded(record.kind())))?;
        pairs.put("cause", record.cause().map(encoded))?;
        pairs.put("pauses", Some(record.pause_count()))?;
        pairs.time("pause", record.pause_time())?;
        pairs.time("longest_pause", record.longest_pause())?;
        for group in cpu.groups() {
            pairs.time(format_args!("cpu.{}", encoded(group.name())), group.time())?;
        }
        pairs.unless_zero("clock_errors", record.clock_errors())?;
        pairs.unless_zero("spans_lost", record.spans_lost())?;
        pairs.unless_zero("records_lost", record.records_lost())
    }
}

impl Summary {
    /// The summary as lines of `key=value` pairs that start with `phase=`, with no final newline.
    ///
    /// Each kind has a line for `cycle`, one for `pauses`, and one for each phase by its path. The
    /// rules of [`CycleRecord::line`] hold.
    pub fn lines(&self) -> impl Display {
        SummaryLines(self)
    }
}

struct SummaryLines<'a>(&'a Summary);

impl Display for SummaryLines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, kind) in self.0.kinds().enumerate() {
            let mut pairs = begin_line(
                f,
                if position == 0 { "" } else { "\n" },
                "cycle",
                kind,
                kind.wall_times(),
            )?;
            pairs.work(&kind.work())?;
            pairs.time("gc_cpu", kind.gc_cpu())?;
            for (limit, cycles) in kind.limits() {
                pairs.put(format_args!("limit.{limit}"), Some(cycles))?;
            }
            pairs.put("abandoned", Some(kind.abandoned()))?;
            pairs.unless_zero("clock_errors", kind.clock_errors())?;
            // The queue serves every kind, so its losses stand once.
            pairs.unless_zero(
                "records_lost",
                if position == 0 { self.0.records_lost() } else { 0 },
            )?;

            begin_line(f, "\n", "pauses", kind, kind.pause_times())?;
            for phase in kind.phases() {
                let mut pairs = begin_line(f, "\n", phase.path(), kind, phase.times())?;
                pairs.unless_zero("part", phase.is_part().into())?;
                pairs.work(&phase.work())?;
            }
        }
        Ok(())
    }
}

fn begin_line<'a, 'f>(
    f: &'a mut fmt::Formatter<'f>,
    separator: &str,
    path: &str,
    kind: KindSummary<'_>,
    times: &Distribution,
) -> Result<Pairs<'a, 'f>, fmt::Error> {
    write!(f, "{separator}phase={}", encoded(path))?;
    let mut pairs = Pairs(f);
    pairs.distribution(times)?;
    pairs.put("kind", Some(encoded(kind.name())))?;
    Ok(pairs)
}
