//! The types of event, and their fields.
//!
//! They never vary, since readers keep the first chunk's types. Users' names are therefore values,
//! not fields. The `jdk.*` types follow HotSpot's, which `jfr view` looks up by name.

use crate::record::{BUILT_IN, FigureSpec, Unit};

/// What a field holds, which decides its Java type and its annotations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Timestamp,
    /// An event's own length, which readers take to be in ticks.
    Length,
    Time,
    Count,
    Bytes,
    /// A structure that holds only [`COMMITTED_SIZE`].
    Space,
    Id,
    Flag,
    Text,
    Thread,
}

#[derive(Clone, Copy)]
pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) label: &'static str,
    pub(super) kind: Kind,
}

const fn field(name: &'static str, label: &'static str, kind: Kind) -> Field {
    Field { name, label, kind }
}

const START_TIME: Field = field("startTime", "Start Time", Kind::Timestamp);
const GC_ID: Field = field("gcId", "GC Identifier", Kind::Id);
const WORKER_ID: Field = field("gcWorkerId", "GC Worker Identifier", Kind::Id);
const NAME: Field = field("name", "Name", Kind::Text);
const USER_TIME: Field = field("userTime", "User Time", Kind::Time);
const SYSTEM_TIME: Field = field("systemTime", "System Time", Kind::Time);
const CPU_TIME: Field = field("cpuTime", "CPU Time", Kind::Time);
pub(super) const COMMITTED_SIZE: Field = field("committedSize", "Committed Size", Kind::Bytes);

/// How an event with no length begins.
const INSTANT: &[Field] = &[START_TIME, GC_ID];

/// How an event with a length begins. Readers take the first two by position.
const SPAN: &[Field] = &[
    START_TIME,
    field("duration", "Duration", Kind::Length),
    field("eventThread", "Event Thread", Kind::Thread),
    GC_ID,
];

/// How the two events of statistics end.
fn work_fields() -> impl Iterator<Item = Field> {
    BUILT_IN.iter().filter_map(|spec: &FigureSpec| {
        let kind: Kind = match spec.unit {
            Unit::Count => Kind::Count,
            Unit::Bytes => Kind::Bytes,
            Unit::Ticks | Unit::Nanos => Kind::Time,
        };
        spec.shown.map(|[_, name, label]: [&str; 3]| field(name, label, kind))
    })
}

pub(super) struct EventType {
    pub(super) id: u64,
    pub(super) name: &'static str,
    pub(super) label: &'static str,
    /// The last word of its category.
    pub(super) topic: &'static str,
    field_groups: &'static [&'static [Field]],
}

impl EventType {
    pub(super) fn fields(&self) -> impl Iterator<Item = Field> {
        let has_work: bool = [CYCLE_STATISTICS.id, MARK_STATISTICS.id].contains(&self.id);
        let own = self.field_groups.iter().copied().flatten().copied();
        own.chain(work_fields().filter(move |_| has_work))
    }

    const fn phase(id: u64, name: &'static str, label: &'static str) -> Self {
        Self { id, name, label, topic: "Phases", field_groups: &[SPAN, &[NAME]] }
    }
}

pub(super) const GC_CPU_TIME: EventType = EventType {
    id: 100,
    name: "jdk.GCCPUTime",
    label: "GC CPU Time",
    topic: "Detailed",
    field_groups: &[INSTANT, &[USER_TIME, SYSTEM_TIME, field("realTime", "Real Time", Kind::Time)]],
};

pub(super) const COLLECTION: EventType = EventType {
    id: 101,
    name: "jdk.GarbageCollection",
    label: "Garbage Collection",
    topic: "Collector",
    field_groups: &[
        SPAN,
        // HotSpot pools the name and cause. Inline they read the same, and need no table of keys.
        &[
            NAME,
            field("cause", "Cause", Kind::Text),
            field("sumOfPauses", "Sum of Pauses", Kind::Time),
            field("longestPause", "Longest Pause", Kind::Time),
        ],
    ],
};

/// `jfr view gc` takes a collection's type from the label of one of these two.
pub(super) const YOUNG_COLLECTION: EventType = EventType {
    id: 102,
    name: "jdk.YoungGarbageCollection",
    label: "Young Garbage Collection",
    topic: "Collector",
    field_groups: &[SPAN],
};

pub(super) const OLD_COLLECTION: EventType = EventType {
    id: 103,
    name: "jdk.OldGarbageCollection",
    label: "Old Garbage Collection",
    topic: "Collector",
    field_groups: &[SPAN],
};

pub(super) const HEAP_SUMMARY: EventType = EventType {
    id: 104,
    name: "jdk.GCHeapSummary",
    label: "Heap Summary",
    topic: "Heap",
    field_groups: &[
        INSTANT,
        &[
            field("when", "When", Kind::Text),
            field("heapSpace", "Heap Space", Kind::Space),
            field("heapUsed", "Heap Used", Kind::Bytes),
        ],
    ],
};

/// A whole pause, then each level of phases within one.
pub(super) const PAUSE_LEVELS: &[EventType] = &[
    EventType::phase(110, "jdk.GCPhasePause", "GC Phase Pause"),
    EventType::phase(111, "jdk.GCPhasePauseLevel1", "GC Phase Pause Level 1"),
    EventType::phase(112, "jdk.GCPhasePauseLevel2", "GC Phase Pause Level 2"),
    EventType::phase(113, "jdk.GCPhasePauseLevel3", "GC Phase Pause Level 3"),
    EventType::phase(114, "jdk.GCPhasePauseLevel4", "GC Phase Pause Level 4"),
];

/// `jfr view` looks no deeper than these.
pub(super) const CONCURRENT_LEVELS: &[EventType] = &[
    EventType::phase(115, "jdk.GCPhaseConcurrent", "GC Phase Concurrent"),
    EventType::phase(116, "jdk.GCPhaseConcurrentLevel1", "GC Phase Concurrent Level 1"),
];

pub(super) const PARALLEL_PHASE: EventType = EventType {
    id: 117,
    name: "jdk.GCPhaseParallel",
    label: "GC Phase Parallel",
    topic: "Phases",
    field_groups: &[SPAN, &[WORKER_ID, NAME]],
};

pub(super) const CYCLE_STATISTICS: EventType = EventType {
    id: 120,
    name: "markstats.CycleStatistics",
    label: "Cycle Statistics",
    topic: "Marking",
    field_groups: &[
        SPAN,
        &[
            field("workers", "Workers", Kind::Count),
            field("limit", "Limit", Kind::Text),
            field("reason", "Reason", Kind::Text),
            field("inferred", "Inferred", Kind::Flag),
            field("verdict", "Verdict", Kind::Text),
            field("gcCpuTime", "GC CPU Time", Kind::Time),
            USER_TIME,
            SYSTEM_TIME,
            field("clockErrors", "Clock Errors", Kind::Count),
            field("spansLost", "Spans Lost", Kind::Count),
            field("recordsLost", "Records Lost So Far", Kind::Count),
            field("cyclesAbandoned", "Cycles Abandoned So Far", Kind::Count),
            field("callsRefused", "Calls Refused So Far", Kind::Count),
            field("threadsUnmeasured", "Threads Unmeasured So Far", Kind::Count),
            field("cyclesDisturbed", "Cycles Disturbed So Far", Kind::Count),
            field("clockSteps", "Clock Steps So Far", Kind::Count),
            field("cpus", "CPUs Allowed", Kind::Count),
            // A `boolean` can't be `N/A`.
            field("throttled", "Throttled (1 or 0)", Kind::Count),
            field("serialTime", "Serial Time", Kind::Time),
            field("heapCapacity", "Heap Capacity", Kind::Bytes),
            field("allocated", "Allocated Since Last Cycle", Kind::Bytes),
            field("live", "Live", Kind::Bytes),
        ],
    ],
};

pub(super) const MARK_STATISTICS: EventType = EventType {
    id: 121,
    name: "markstats.MarkStatistics",
    label: "Mark Statistics",
    topic: "Marking",
    field_groups: &[SPAN, &[WORKER_ID]],
};

pub(super) const COUNTER: EventType = EventType {
    id: 122,
    name: "markstats.Counter",
    label: "Worker Counter",
    topic: "Marking",
    field_groups: &[INSTANT, &[WORKER_ID, NAME, field("value", "Value", Kind::Count)]],
};

pub(super) const TIME_SHARE: EventType = EventType {
    id: 123,
    name: "markstats.TimeShare",
    label: "Share of Worker Time",
    topic: "Marking",
    field_groups: &[INSTANT, &[NAME, field("time", "Time", Kind::Time)]],
};

pub(super) const GROUP_CPU_TIME: EventType = EventType {
    id: 124,
    name: "markstats.GroupCPUTime",
    label: "Thread Group CPU Time",
    topic: "Marking",
    field_groups: &[INSTANT, &[NAME, field("gc", "Counts as GC", Kind::Flag), CPU_TIME]],
};

pub(super) const CYCLE_COUNTER: EventType = EventType {
    id: 125,
    name: "markstats.CycleCounter",
    label: "Cycle Counter",
    topic: "Marking",
    field_groups: &[INSTANT, &[NAME, field("value", "Value", Kind::Count)]],
};

/// A view fails unless each type that it queries is declared, so every chunk declares them all.
pub(super) fn event_types() -> impl Iterator<Item = &'static EventType> {
    let others: &[EventType] = &[
        GC_CPU_TIME,
        COLLECTION,
        YOUNG_COLLECTION,
        OLD_COLLECTION,
        HEAP_SUMMARY,
        PARALLEL_PHASE,
        CYCLE_STATISTICS,
        MARK_STATISTICS,
        COUNTER,
        CYCLE_COUNTER,
        TIME_SHARE,
        GROUP_CPU_TIME,
    ];
    [PAUSE_LEVELS, CONCURRENT_LEVELS, others].into_iter().flatten()
}
