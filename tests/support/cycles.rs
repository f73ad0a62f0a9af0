//! Cycles on manual clocks, for the tests of files that are written from records.

#![allow(dead_code, reason = "each test program uses its own part")]

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use mark_stats::{CpuCounters, Cycle, CycleRecord, PhaseSpec};

use crate::support::Clocks;

pub const MS: u64 = 1_000_000;

/// Names that look like formats or syntax, or that could be cut short or confused.
pub const ODD_NAMES: [&str; 12] = [
    "%s%n",
    "{0}",
    "100%",
    "a\"b\\c",
    "x=1 y=2",
    "größe",
    "x\ntotal=0",
    "a\0b",
    "a\u{1}b",
    "a",
    "a b",
    "a_b",
];

pub fn finish(cycle: Cycle) -> CycleRecord {
    CycleRecord::clone(&cycle.finish().unwrap())
}

/// Two cycles with no workers, at 1 s and 2 s, each of 10 ms and 7 ns.
///
/// The pause `stop` runs from 1 to 9 ms, and `stop/sweep` from 2 to 5. `unused` never runs.
pub fn serial() -> Vec<CycleRecord> {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let stop = builder.phase(PhaseSpec::pause("stop"));
    let sweep = builder.phase(PhaseSpec::pause("sweep").within(stop));
    let _ = builder.phase(PhaseSpec::pause("unused"));
    let recorder = builder.build().unwrap();
    let cycle_at = |start| {
        clocks.at(start);
        let mut cycle = recorder.begin_cycle().unwrap();
        cycle.set_cause("allocation failure");
        clocks.idle(MS);
        cycle.begin(stop).unwrap();
        clocks.idle(MS);
        cycle.begin(sweep).unwrap();
        clocks.busy(3 * MS);
        cycle.end(sweep).unwrap();
        clocks.busy(4 * MS);
        cycle.end(stop).unwrap();
        clocks.idle(MS + 7);
        clocks.cpu.advance_process(Duration::from_nanos(3), Duration::from_nanos(MS + 1));
        finish(cycle)
    };
    vec![cycle_at(1000 * MS), cycle_at(2000 * MS)]
}

/// A cycle at 1 s that is one parallel pause of 12 ms, `mark`. Workers 0 and 2 take turns.
///
/// Worker 0 scans for 1 ms, in the part `stacks`. Worker 2 scans for 8. After its scan each spins
/// for work for 1 ms, and sleeps at a barrier for 0.5.
pub fn parallel() -> Vec<CycleRecord> {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(3);
    let mark = builder.phase(PhaseSpec::pause("mark").parallel());
    let stacks = builder.part(mark, "stacks");
    let steals = builder.counter("steals");
    let recorder = builder.spans_per_worker(8).build().unwrap();

    clocks.at(1000 * MS);
    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.begin(mark).unwrap();
    for (index, size) in [(0, 1), (2, 8)] {
        let mut worker = recorder.join(index).unwrap();
        if index == 0 {
            worker.begin(stacks).unwrap();
        }
        worker.scan(|burst| {
            burst.add_marked(10 * size);
            burst.add_scanned(11 * size, 1024 * size);
            burst.add(steals, size);
            clocks.busy(size * MS);
        });
        if index == 0 {
            worker.end(stacks).unwrap();
        }
        worker.wait_for_work(|| clocks.busy(MS));
        worker.sync(|| clocks.idle(MS / 2));
    }
    cycle.end(mark).unwrap();
    vec![finish(cycle)]
}

/// A `young` cycle from 1004 to 1006 ms, then the `old` one around it, from 1000 to 1014.
///
/// The old one is all concurrent `mark`: `trace` for 10 ms, `preclean` for 1, and the pause
/// `remark` for 3, of which `weak` is the last 2. Worker 0 scans all through `trace`, and all
/// through the young cycle's pause, `copy`.
pub fn concurrent() -> Vec<CycleRecord> {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let (old, young) = (builder.kind("old"), builder.young_kind("young"));
    let mark = builder.phase(PhaseSpec::concurrent("mark"));
    let trace = builder.phase(PhaseSpec::concurrent("trace").parallel().within(mark));
    let preclean = builder.phase(PhaseSpec::concurrent("preclean").within(mark));
    let remark = builder.phase(PhaseSpec::pause("remark").within(mark));
    let weak = builder.phase(PhaseSpec::pause("weak").within(remark));
    let copy = builder.phase(PhaseSpec::pause("copy").parallel());
    let recorder = builder.spans_per_worker(8).build().unwrap();

    clocks.at(1000 * MS);
    let mut outer = recorder.begin_cycle_of(old).unwrap();
    outer.begin(mark).unwrap();
    outer.begin(trace).unwrap();
    let inner = recorder.join_phase(0, trace).unwrap().scan(|_| {
        clocks.busy(4 * MS);
        let mut inner = recorder.begin_cycle_of(young).unwrap();
        inner.begin(copy).unwrap();
        recorder.join_phase(0, copy).unwrap().scan(|_| clocks.busy(2 * MS));
        inner.end(copy).unwrap();
        let inner = finish(inner);
        clocks.busy(4 * MS);
        inner
    });
    outer.end(trace).unwrap();
    outer.begin(preclean).unwrap();
    clocks.idle(MS);
    outer.end(preclean).unwrap();
    outer.begin(remark).unwrap();
    clocks.idle(MS);
    outer.begin(weak).unwrap();
    clocks.idle(2 * MS);
    [weak, remark, mark].into_iter().for_each(|phase| outer.end(phase).unwrap());
    vec![inner, finish(outer)]
}

/// A cycle in which the `n`th of [`ODD_NAMES`], from 1, is a pause and a CPU group of `n` ns, and a
/// counter of `n`. Then `young/scan` takes 10 ns, and `old/scan` 30. Its kind and cause are odd
/// too.
pub fn oddly_named() -> Vec<CycleRecord> {
    let clocks = Clocks::default();
    let mut cpu = clocks.cpu_builder();
    // There is room for ten groups beside HotSpot's.
    let groups: Vec<_> = ODD_NAMES[..10].iter().map(|&name| cpu.gc_group(name)).collect();
    let mut builder = clocks.builder(1);
    builder.cpu(cpu.build().unwrap()).kind("a\"b\\c");
    let phases = ODD_NAMES.map(|name| builder.phase(PhaseSpec::pause(name)));
    let counters = ODD_NAMES.map(|name| builder.counter(name));
    let scans = [("young", 10), ("old", 30)].map(|(name, time)| {
        let parent = builder.phase(PhaseSpec::pause(name));
        (parent, builder.phase(PhaseSpec::pause("scan").parallel().within(parent)), time)
    });
    let recorder = builder.build().unwrap();

    clocks.at(MS);
    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.set_cause("x\ntotal=0");
    for (position, phase) in phases.into_iter().enumerate() {
        let _loan = groups.get(position).map(|&group| recorder.cpu().lend(group).unwrap());
        cycle.begin(phase).unwrap();
        clocks.busy(position as u64 + 1);
        cycle.end(phase).unwrap();
    }
    for (parent, scan, time) in scans {
        cycle.begin(parent).unwrap();
        cycle.begin(scan).unwrap();
        let mut worker = recorder.join(0).unwrap();
        if time == 10 {
            counters.iter().zip(1..).for_each(|(&counter, n)| worker.add(counter, n));
        }
        clocks.idle(time);
        drop(worker);
        cycle.end(scan).unwrap();
        cycle.end(parent).unwrap();
    }
    vec![finish(cycle)]
}

/// A cycle of 5 ms with no CPU clocks, whose worker only marks 3 objects.
pub fn without_cpu_clocks() -> Vec<CycleRecord> {
    let clocks = Clocks::default();
    let recorder = clocks.builder(1).cpu(CpuCounters::unmeasured()).build().unwrap();
    clocks.at(MS);
    let cycle = recorder.begin_cycle().unwrap();
    recorder.slot(0).unwrap().add_marked(3);
    clocks.idle(5 * MS);
    vec![finish(cycle)]
}

/// A cycle whose worker uses a measured 0 of CPU time.
pub fn without_cpu_use() -> Vec<CycleRecord> {
    let clocks = Clocks::default();
    let recorder = clocks.recorder(1);
    let cycle = recorder.begin_cycle().unwrap();
    recorder.join(0).unwrap().scan(|_| clocks.idle(MS));
    vec![finish(cycle)]
}

/// A cycle that begins at 3 s and ends at 1 s.
pub fn backward() -> Vec<CycleRecord> {
    let clocks = Clocks::default();
    let recorder = clocks.recorder(1);
    clocks.at(3000 * MS);
    let cycle = recorder.begin_cycle().unwrap();
    clocks.at(1000 * MS);
    vec![finish(cycle)]
}

/// Cycles 1 and 4 of a recorder whose queue holds one. Each has room for 2 of its 5 spans.
pub fn lossy() -> Vec<CycleRecord> {
    let clocks = Clocks::default();
    let recorder = clocks.builder(1).queue(1).spans_per_worker(2).build().unwrap();
    let run = || {
        let cycle = recorder.begin_cycle().unwrap();
        let mut worker = recorder.join(0).unwrap();
        (0..5).for_each(|_| worker.scan(|_| clocks.busy(MS)));
        drop(worker);
        cycle.finish().unwrap();
    };
    (0..3).for_each(|_| run());
    let mut records = recorder.take_queued();
    run();
    records.extend(recorder.take_queued());
    records
}

/// Each byte lets up to 3 `unit`s pass, then begins or ends one of three cycles or of its phases,
/// or makes a worker scan. Returns the records, and how many spans they have.
pub fn tangle(start: u64, unit: u64, steps: &[u8]) -> (Vec<CycleRecord>, usize) {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let phases = ["a", "b", "c"].map(|name| builder.phase(PhaseSpec::concurrent(name)));
    let scan = builder.phase(PhaseSpec::pause("scan").parallel());
    let recorder = builder.max_open_cycles(3).spans_per_worker(4096).build().unwrap();
    clocks.at(start);

    let (mut open, mut records, mut spans) = ([None, None, None], Vec::new(), 0);
    let close = |mut cycle: Cycle| {
        // Those that are not open refuse.
        phases.iter().for_each(|&phase| drop(cycle.end(phase)));
        finish(cycle)
    };
    for &step in steps {
        let (time, lane, action) = (u64::from(step % 4) * unit, step / 4 % 3, step / 12 % 7);
        clocks.idle(time);
        let lane = &mut open[usize::from(lane)];
        match (lane.as_mut(), action) {
            (None, _) => {
                *lane = Some(recorder.begin_cycle().unwrap());
                spans += 1;
            }
            (Some(_), 0) => records.extend(lane.take().map(close)),
            (Some(cycle), 1) => {
                cycle.repeat(scan).unwrap();
                let mut worker = recorder.join(0).unwrap();
                (0..2).for_each(|_| worker.scan(|_| clocks.idle(time)));
                drop(worker);
                cycle.end(scan).unwrap();
                spans += 3;
            }
            (Some(cycle), _) => {
                let phase = phases[usize::from(action % 3)];
                if cycle.end(phase).is_err() {
                    cycle.repeat(phase).unwrap();
                    spans += 1;
                }
            }
        }
    }
    records.extend(open.into_iter().flatten().map(close));
    (records, spans)
}

/// A young cycle at 1 s that takes the heap from 3 MiB to 1 of 4, and an old one at 2 s that gives
/// only the size after, 2 MiB. Each is a pause of 5 ms.
pub fn with_heap_sizes() -> Vec<CycleRecord> {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let (young, old) = (builder.young_kind("young"), builder.kind("old"));
    let recorder = builder.build().unwrap();
    let cycle_at = |start, kind| {
        clocks.at(start);
        let cycle = recorder.begin_cycle_of(kind).unwrap();
        clocks.idle(5 * MS);
        cycle
    };
    let mut first = cycle_at(1000 * MS, young);
    first.set_heap_before(3 << 20);
    first.set_heap_after(1 << 20);
    first.set_heap_capacity(4 << 20);
    let first = finish(first);
    let mut second = cycle_at(2000 * MS, old);
    second.set_heap_after(2 << 20);
    vec![first, finish(second)]
}

/// When the recorder of [`at_times`] is built.
pub fn noon() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_700_049_600)
}

/// A cycle of 1 ms for each pair of readings, in seconds from the recorder's start: first the tick
/// counter's, then the calendar's.
pub fn at_times(readings: &[(i64, i64)]) -> Vec<CycleRecord> {
    const FIRST_TICK: i64 = 1_000_000;
    let clocks = Clocks::default();
    let set = |(ticks, calendar): (i64, i64)| {
        clocks.at((FIRST_TICK + ticks) as u64 * 1000 * MS);
        let offset = Duration::from_secs(calendar.unsigned_abs());
        clocks.wall.set_calendar(if calendar < 0 { noon() - offset } else { noon() + offset });
    };
    set((0, 0));
    let recorder = clocks.recorder(1);
    let cycle_at = |&readings| {
        set(readings);
        let cycle = recorder.cycle();
        clocks.idle(MS);
        finish(cycle)
    };
    readings.iter().map(cycle_at).collect()
}
