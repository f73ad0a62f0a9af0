//! The keys and values that lines and the timeline share.

use std::fmt::Display;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::Verdict;
use crate::cpu::{CpuSnapshot, GroupTime};
use crate::record::{CycleRecord, PhaseRecord, Quantity, Reason, TimeSplit, Work};

/// A measured value, whose key is `prefix`, `name` and the value's [unit](Value::unit).
pub(crate) struct Field<'a> {
    pub(crate) prefix: &'static str,
    /// It may be a user's, so each output escapes it.
    pub(crate) name: &'a str,
    pub(crate) value: Value<'a>,
}

pub(crate) enum Value<'a> {
    Count(u64),
    Time(Duration),
    Text(&'a str),
    Date(Date),
    Sentence(Verdict<'a>),
}

/// A time from 1970 to 9999, which displays as in RFC 3339.
#[derive(Clone, Copy)]
pub(crate) struct Date(SystemTime);

impl Date {
    pub(super) fn new(time: SystemTime) -> Option<Self> {
        const YEAR_10000: Duration = Duration::from_secs(253_402_300_800);
        (time.duration_since(UNIX_EPOCH).ok()? < YEAR_10000).then_some(Self(time))
    }
}

impl Display for Date {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        humantime::format_rfc3339_nanos(self.0).fmt(f)
    }
}

impl Value<'_> {
    pub(crate) fn unit(&self) -> &'static str {
        match self {
            Self::Time(_) => "_ns",
            Self::Count(_) | Self::Text(_) | Self::Date(_) | Self::Sentence(_) => "",
        }
    }
}

impl<'a> Field<'a> {
    fn new(name: &'a str, value: Value<'a>) -> Self {
        Self { prefix: "", name, value }
    }

    pub(crate) fn count(name: &'a str, count: u64) -> Option<Self> {
        Some(Self::new(name, Value::Count(count)))
    }

    pub(crate) fn unless_zero(name: &'a str, count: u64) -> Option<Self> {
        Self::count(name, count).filter(|_| count > 0)
    }

    pub(crate) fn time(name: &'a str, time: Option<Duration>) -> Option<Self> {
        Some(Self::new(name, Value::Time(time?)))
    }

    pub(crate) fn text(name: &'a str, text: Option<&'a str>) -> Option<Self> {
        Some(Self::new(name, Value::Text(text?)))
    }

    pub(crate) fn under(self, prefix: &'static str) -> Self {
        Self { prefix, ..self }
    }
}

pub(super) fn of_work<'a>(work: &Work<'a>) -> impl Iterator<Item = Field<'a>> + use<'a> {
    let built_in =
        work.quantities().filter_map(|(name, quantity): (&'static str, Quantity)| match quantity {
            Quantity::Count(count) | Quantity::Bytes(count) => Field::count(name, count?),
            Quantity::Time(time) => Field::time(name, time),
        });
    let declared =
        work.counters().filter_map(|(name, count): (&str, u64)| Field::count(name, count));
    built_in.chain(declared.map(|field: Field<'_>| field.under("counter.")))
}

/// Everything but the cycle's number.
pub(crate) fn of_cycle(record: &CycleRecord) -> impl Iterator<Item = Field<'_>> {
    let cpu: &CpuSnapshot = record.cpu();
    let size: [Option<Field<'_>>; 2] = [
        Field::time("wall", record.wall()),
        Field::count("workers", record.workers().count() as u64),
    ];
    let cost: [Option<Field<'_>>; 6] = [
        Field::time("gc_cpu", cpu.gc_total()),
        Field::time("user", cpu.user()),
        Field::time("system", cpu.system()),
        Field::text("limit", Some(record.limit().name())),
        Field::text("reason", record.reason().map(Reason::name)),
        Field::unless_zero("inferred", record.verdict().is_inferred().into()),
    ];
    let shares = record.split().into_iter().flat_map(|split: TimeSplit| split.measured());
    let shares = shares.map(|(share, time)| Field::time(share.name(), Some(time)));
    let pauses: [Option<Field<'_>>; 5] = [
        Field::text("kind", Some(record.kind())),
        Field::text("cause", record.cause()),
        Field::count("pauses", record.pause_count()),
        Field::time("pause", record.pause_time()),
        Field::time("longest_pause", record.longest_pause()),
    ];
    let groups = cpu
        .groups()
        .map(|group: GroupTime<'_>| Some(Field::time(group.name(), group.time())?.under("cpu.")));
    let losses: [Option<Field<'_>>; 8] = [
        Field::unless_zero("clock_errors", record.clock_errors()),
        Field::unless_zero("spans_lost", record.spans_lost()),
        Field::unless_zero("records_lost", record.records_lost()),
        Field::unless_zero("cycles_abandoned", record.cycles_abandoned()),
        Field::unless_zero("calls_refused", record.calls_refused()),
        Field::unless_zero("threads_unmeasured", record.threads_unmeasured()),
        Field::unless_zero("cycles_disturbed", record.cycles_disturbed()),
        Field::unless_zero("clock_steps", record.clock_steps()),
    ];
    let count = |name, count: Option<u64>| Field::count(name, count?);
    let serial_phase: Option<PhaseRecord<'_>> =
        record.verdict().phase().filter(|phase: &PhaseRecord<'_>| !phase.is_parallel());
    let setting: [Option<Field<'_>>; 14] = [
        record
            .started_at()
            .and_then(Date::new)
            .map(|date: Date| Field::new("time", Value::Date(date))),
        count("heap_before_bytes", record.heap_before()),
        count("heap_after_bytes", record.heap_after()),
        count("heap_capacity_bytes", record.heap_capacity()),
        count("allocated_bytes", record.allocated_bytes()),
        count("live_bytes", record.live_bytes()),
        count("heap_limit_bytes", record.heap_limit()),
        count("free_space_divisor", record.free_space_divisor()),
        Field::unless_zero("estimated", record.is_estimated().into()),
        Field::time("recorder", record.recorder_time()),
        count("cpus", record.cpus().map(|cpus: usize| cpus as u64)),
        count("throttled", record.throttled().map(u64::from)),
        Field::time("serial", record.serial_time()),
        Field::text("serial_phase", serial_phase.map(|phase: PhaseRecord<'_>| phase.path())),
    ];
    let phases = record.phases().map(|phase: PhaseRecord<'_>| {
        Some(Field::time(phase.path(), phase.time())?.under("phase."))
    });
    let work = of_work(&record.work()).map(Some);
    let all = size.into_iter().chain(work).chain(cost).chain(shares).chain(pauses).chain(groups);
    let verdict: Field<'_> = Field::new("verdict", Value::Sentence(record.verdict()));
    all.chain(losses).chain(setting).chain(phases).flatten().chain([verdict])
}
