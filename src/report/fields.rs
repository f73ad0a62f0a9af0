//! The keys and values that lines and the timeline share.

use std::time::Duration;

use crate::record::{CycleRecord, Quantity, Work};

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
}

impl Value<'_> {
    pub(crate) fn unit(&self) -> &'static str {
        match self {
            Self::Time(_) => "_ns",
            Self::Count(_) | Self::Text(_) => "",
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
    let built_in = work.quantities().filter_map(|(name, quantity)| match quantity {
        Quantity::Count(count) | Quantity::Bytes(count) => Field::count(name, count?),
        Quantity::Time(time) => Field::time(name, time),
    });
    let declared = work.counters().filter_map(|(name, count)| Field::count(name, count));
    built_in.chain(declared.map(|field| field.under("counter.")))
}

/// Everything but the cycle's number.
pub(crate) fn of_cycle(record: &CycleRecord) -> impl Iterator<Item = Field<'_>> {
    let cpu = record.cpu();
    let size = [
        Field::time("wall", record.wall()),
        Field::count("workers", record.workers().count() as u64),
    ];
    let cost = [
        Field::time("gc_cpu", cpu.gc_total()),
        Field::time("user", cpu.user()),
        Field::time("system", cpu.system()),
        Field::text("limit", Some(record.limit().name())),
    ];
    let shares = record.split().into_iter().flat_map(|split| split.measured());
    let shares = shares.map(|(share, time)| Field::time(share.name(), Some(time)));
    let pauses = [
        Field::text("kind", Some(record.kind())),
        Field::text("cause", record.cause()),
        Field::count("pauses", record.pause_count()),
        Field::time("pause", record.pause_time()),
        Field::time("longest_pause", record.longest_pause()),
    ];
    let groups =
        cpu.groups().map(|group| Some(Field::time(group.name(), group.time())?.under("cpu.")));
    let losses = [
        Field::unless_zero("clock_errors", record.clock_errors()),
        Field::unless_zero("spans_lost", record.spans_lost()),
        Field::unless_zero("records_lost", record.records_lost()),
        Field::unless_zero("cycles_abandoned", record.cycles_abandoned()),
    ];
    let work = of_work(&record.work()).map(Some);
    let all = size.into_iter().chain(work).chain(cost).chain(shares).chain(pauses).chain(groups);
    all.chain(losses).flatten()
}
