//! Collectors to watch, on manual clocks.

use mark_stats::export::HsperfFile;
use mark_stats::{PhaseSpec, Recorder};

use crate::support::Clocks;

pub const MS: u64 = 1_000_000;

/// What the file holds after the cycles of [`generational`].
pub const EXPECTED: &[(&str, i64)] = &[
    ("sun.os.hrt.frequency", 1_000_000_000),
    ("sun.os.hrt.ticks", 554_000_000),
    ("sun.gc.collector.0.invocations", 3),
    ("sun.gc.collector.0.time", 12_000_000),
    ("sun.gc.collector.1.invocations", 1),
    ("sun.gc.collector.1.time", 40_000_000),
    ("sun.gc.collector.2.invocations", 2),
    ("sun.gc.collector.2.time", 2_000_000),
    ("sun.threads.cpu_time.gc_parallel_workers", 54_000_000),
    ("sun.threads.cpu_time.gc_conc_mark", 500_000_000),
    ("sun.threads.total_gc_cpu_time", 554_000_000),
    ("markstats.process.user_time", 554_000_000),
    ("markstats.cycles", 5),
    ("markstats.objects_marked", 70),
    ("markstats.objects_scanned", 63),
    ("markstats.bytes_scanned", 4480),
    ("markstats.scan_time", 554_000_000),
    ("markstats.counter.steals", 14),
    ("markstats.kind.old.cycles", 2),
    ("markstats.kind.old.time", 542_000_000),
    ("markstats.phase.old.stop.count", 2),
    ("markstats.phase.old.stop.time", 42_000_000),
    ("markstats.phase.old.trace.time", 500_000_000),
    ("markstats.phase.young.trace.count", 0),
    ("markstats.abandoned", 0),
    ("markstats.records_lost", 0),
    ("markstats.clock_errors", 0),
];

/// A recorder with all three of HotSpot's sorts of cycle, and what runs five cycles.
pub fn generational() -> (Recorder, impl FnOnce()) {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let (young, old) = (builder.young_kind("young"), builder.kind("old"));
    let stop = builder.phase(PhaseSpec::pause("stop").parallel());
    let trace = builder.phase(PhaseSpec::concurrent("trace").parallel());
    let steals = builder.counter("steals");
    let recorder = builder.queue(8).build().unwrap();

    (recorder.clone(), move || {
        let run = |kind, phases: &[_]| {
            let mut cycle = recorder.begin_cycle_of(kind).unwrap();
            for &(phase, millis) in phases {
                cycle.repeat(phase).unwrap();
                recorder.join(0).unwrap().scan(|burst| {
                    burst.add_marked(10);
                    burst.add_scanned(9, 640);
                    burst.add(steals, 2);
                    clocks.busy(millis * MS);
                });
                cycle.end(phase).unwrap();
            }
            cycle.set_heap_after(1 << 20);
            cycle.set_heap_capacity(4 << 20);
            cycle.finish().unwrap();
        };
        (0..3).for_each(|_| run(young, &[(stop, 4)]));
        run(old, &[(stop, 40)]);
        run(old, &[(stop, 1), (trace, 500), (stop, 1)]);
    })
}

pub fn export(recorder: &Recorder, file: &mut HsperfFile) {
    recorder.drain_queue().for_each(|record| file.add_cycle(&record));
    file.publish();
}
