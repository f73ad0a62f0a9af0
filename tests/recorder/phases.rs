//! Timing phases and parts within one cycle.

use std::time::Duration;

use mark_stats::{PhaseSpec, RecordError};

use crate::support::{Clocks, ns};
use crate::{parallel_pause, run};

#[track_caller]
fn assert_refused(result: Result<(), RecordError>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_phase_set_twice_keeps_its_first_time() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let phase = builder.phase(PhaseSpec::pause("remark"));
    let recorder = builder.build().unwrap();

    let mut cycle = recorder.begin_cycle().unwrap();
    run(&clocks, &mut cycle, phase, 50);
    assert_refused(cycle.begin(phase), "phase \"remark\" already has its time");
    clocks.idle(80);
    assert_refused(cycle.end(phase), "is not open");
    assert_eq!(cycle.finish().unwrap().phase("remark").unwrap().time(), ns(50));

    let mut cycle = recorder.begin_cycle().unwrap();
    run(&clocks, &mut cycle, phase, 80);
    assert_eq!(cycle.finish().unwrap().phase("remark").unwrap().time(), ns(80));
    let summary = recorder.summary();
    let times = summary.kind("full").unwrap().phase("remark").unwrap().times();
    assert_eq!((times.count(), times.sum()), (2, ns(130)));
}

#[test]
fn leftover_time_is_never_negative() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let [mark, sweep] = ["mark", "sweep"].map(|name| builder.phase(PhaseSpec::concurrent(name)));
    let mut cycle = builder.build().unwrap().begin_cycle().unwrap();
    cycle.begin(mark).unwrap();
    clocks.at(55);
    cycle.begin(sweep).unwrap();
    clocks.at(70);
    cycle.end(mark).unwrap();
    clocks.at(100);
    cycle.end(sweep).unwrap();
    let record = cycle.finish().unwrap();
    assert_eq!(record.phases().map(|phase| phase.time()).collect::<Vec<_>>(), [ns(70), ns(45)]);
    assert_eq!(
        (record.time_outside_phases(), record.pause_count(), record.pause_time()),
        (ns(0), 0, None)
    );
}

#[test]
fn nested_phases_and_workers_are_not_taken_from_the_cycle_again() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(5);
    let mark = parallel_pause(&mut builder, "mark");
    let weak = builder.phase(PhaseSpec::pause("weak").within(mark));
    let recorder = builder.build().unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.begin(mark).unwrap();
    let workers = [0, 1, 2, 3].map(|index| recorder.join(index).unwrap());
    run(&clocks, &mut cycle, weak, 30);
    clocks.at(60);
    drop(workers);
    clocks.at(70);
    cycle.end(mark).unwrap();
    clocks.at(100);
    let record = cycle.finish().unwrap();

    assert_eq!(record.phase("mark").unwrap().worker_times().sum(), ns(240));
    assert_eq!(
        (record.time_outside_phases(), record.pause_count(), record.pause_time()),
        (ns(30), 1, ns(70))
    );
    let weak = record.phase("mark/weak").unwrap();
    assert_eq!(
        (weak.name(), weak.depth(), weak.time(), weak.is_pause(), weak.is_parallel()),
        ("weak", 1, ns(30), true, false)
    );
    assert_eq!((weak.workers().count(), weak.split(), weak.work().cpu_time()), (0, None, None));
}

#[test]
fn only_workers_that_ran_a_part_enter_it_and_what_nobody_ran_is_unset() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(4);
    let [roots, idle] = ["roots", "idle"].map(|name| parallel_pause(&mut builder, name));
    let [stacks, _globals] = ["stacks", "globals"].map(|name| builder.part(roots, name));
    let _ = builder.part(idle, "nothing");
    let recorder = builder.build().unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.begin(roots).unwrap();
    for (index, nanos) in [(0, 9), (1, 0), (3, 3)] {
        let mut worker = recorder.join(index).unwrap();
        worker.begin(stacks).unwrap();
        clocks.idle(nanos);
        worker.end(stacks).unwrap();
    }
    drop(recorder.join(2).unwrap());
    cycle.end(roots).unwrap();
    run(&clocks, &mut cycle, idle, 5);
    let record = cycle.finish().unwrap();

    assert_eq!(
        record.phases().map(|phase| phase.path()).collect::<Vec<_>>(),
        ["roots", "roots/stacks"]
    );
    let stacks = record.phase("roots/stacks").unwrap();
    let times = stacks.worker_times();
    assert_eq!(
        (times.count(), [times.sum(), times.min(), times.mean(), times.max()]),
        (3, [12, 0, 4, 9].map(ns))
    );
    assert_eq!(
        (stacks.is_part(), stacks.time(), stacks.worker(3).unwrap().start()),
        (true, ns(12), ns(9))
    );
    assert!(stacks.worker(2).is_none() && record.phase("idle").is_none());
    // The mutators were stopped, whether or not a worker came.
    assert_eq!(record.pauses().map(|(path, _)| path).collect::<Vec<_>>(), ["roots", "idle"]);
    assert_eq!(record.time_outside_phases(), ns(0));

    let summary = recorder.summary();
    let counts: Vec<_> = summary
        .kind("full")
        .unwrap()
        .phases()
        .map(|phase| (phase.path(), phase.times().count()))
        .collect();
    assert_eq!(
        counts,
        [("roots", 1), ("roots/stacks", 1), ("roots/globals", 0), ("idle", 0), ("idle/nothing", 0)]
    );
}

#[test]
fn a_part_is_set_once_unless_it_is_repeated() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let [roots, other] = ["roots", "other"].map(|name| parallel_pause(&mut builder, name));
    let [part, stranger] = [roots, other].map(|phase| builder.part(phase, "part"));
    let recorder = builder.build().unwrap();
    for _ in 0..2 {
        let mut cycle = recorder.begin_cycle().unwrap();
        cycle.begin(roots).unwrap();
        let mut worker = recorder.join(0).unwrap();
        assert_refused(worker.begin(stranger), "is not a part of the phase");
        assert_refused(worker.end(part), "is not open");
        worker.begin(part).unwrap();
        assert_refused(worker.begin(part), "is already open");
        clocks.idle(50);
        worker.end(part).unwrap();
        assert_refused(worker.begin(part), "already has its time");
        clocks.idle(1000);
        worker.repeat(part).unwrap();
        clocks.idle(8);
        drop(worker);
        cycle.end(roots).unwrap();
        let record = cycle.finish().unwrap();
        let own = record.phase("roots/part").unwrap().worker(0).unwrap();
        assert_eq!((own.start(), own.time()), (ns(0), ns(58)));
    }
}

#[test]
fn repeats_add_up_and_each_is_a_pause_however_many_there_are() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let increment = parallel_pause(&mut builder, "increment");
    let last = builder.phase(PhaseSpec::pause("last"));
    let recorder = builder.build().unwrap();
    for cycles in 1..=2 {
        let mut cycle = recorder.begin_cycle().unwrap();
        for nanos in 1..=1100 {
            cycle.repeat(increment).unwrap();
            recorder.join(0).unwrap().scan(|burst| {
                burst.add_marked(2);
                clocks.busy(nanos);
            });
            cycle.end(increment).unwrap();
            clocks.idle(10);
        }
        run(&clocks, &mut cycle, last, 450);
        let record = cycle.finish().unwrap();

        let phase = record.phase("increment").unwrap();
        assert_eq!(
            (phase.runs(), phase.time(), phase.work().objects_marked()),
            (1100, ns(605_550), Some(2200))
        );
        assert_eq!(
            phase.intervals().nth(1),
            Some(Duration::from_nanos(11)..Duration::from_nanos(13))
        );
        assert_eq!(
            (record.pause_count(), record.pause_time(), record.longest_pause()),
            (1101, ns(606_000), ns(1100))
        );
        assert_eq!((record.pauses().count(), record.spans_lost()), (1025, 76));
        assert!(!record.to_string().contains("warning"));
        let summary = recorder.summary();
        let pauses = summary.kind("full").unwrap().pause_times();
        assert_eq!(
            (pauses.count(), pauses.sum(), pauses.max()),
            (1101 * cycles, ns(606_000 * cycles), ns(1100))
        );
    }
}

#[test]
fn phases_out_of_order_are_refused_and_change_nothing() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let pause = parallel_pause(&mut builder, "pause");
    let inner = builder.phase(PhaseSpec::pause("inner").within(pause));
    let second_pause = builder.phase(PhaseSpec::pause("second"));
    let second_parallel = builder.phase(PhaseSpec::concurrent("mark").parallel());
    let recorder = builder.build().unwrap();

    let mut cycle = recorder.begin_cycle().unwrap();
    assert_eq!(recorder.join(0).unwrap_err(), RecordError::NoOpenPhase);
    assert_refused(cycle.begin(inner), "its parent is not open");
    cycle.begin(pause).unwrap();
    assert_refused(cycle.begin(pause), "is already open");
    assert_refused(cycle.begin(second_pause), "another pause is open");
    assert_refused(cycle.begin(second_parallel), "another parallel phase is open");
    cycle.begin(inner).unwrap();
    assert_refused(cycle.end(pause), "a phase within it is open");
    clocks.idle(4);
    cycle.end(inner).unwrap();
    cycle.end(pause).unwrap();
    assert_eq!(cycle.finish().unwrap().pause_time(), ns(4));

    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.begin(pause).unwrap();
    assert_refused(cycle.finish().map(drop), "\"pause\" is still open");
    assert_eq!(
        (recorder.summary().abandoned(), recorder.join(0).unwrap_err()),
        (1, RecordError::NoOpenPhase)
    );
}

#[test]
fn a_phase_that_ends_with_a_worker_in_it_spoils_the_cycle() {
    let mut builder = Clocks::default().builder(1);
    let mark = parallel_pause(&mut builder, "mark");
    let recorder = builder.build().unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.begin(mark).unwrap();
    let worker = recorder.join(0).unwrap();
    assert_refused(cycle.end(mark), "worker 0 was still at work");
    drop(worker);
    assert_refused(cycle.finish().map(drop), "worker 0 was still at work");
}

#[test]
fn handles_of_another_recorder_or_declared_too_late_are_refused() {
    let declare = |builder: &mut mark_stats::RecorderBuilder, name| {
        let phase = parallel_pause(builder, name);
        (phase, builder.part(phase, name), builder.kind(name))
    };
    let mut builder = Clocks::default().builder(1);
    let with_none = builder.build().unwrap();
    let (own, ..) = declare(&mut builder, "own");
    let recorder = builder.build().unwrap();
    assert_eq!(with_none.begin_cycle().unwrap().end(own), Err(RecordError::ForeignHandle));

    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.begin(own).unwrap();
    for (phase, part, kind) in
        [declare(&mut builder, "late"), declare(&mut Clocks::default().builder(1), "other")]
    {
        let results = [
            recorder.begin_cycle_of(kind).map(drop),
            recorder.join_phase(0, phase).map(drop),
            recorder.join(0).unwrap().begin(part),
            cycle.begin(phase),
            cycle.repeat(phase),
            cycle.end(phase),
        ];
        assert_eq!(results, [const { Err(RecordError::ForeignHandle) }; 6]);
    }
}

#[test]
fn a_parent_with_no_set_part_is_unset_unless_its_workers_counted() {
    let mut builder = Clocks::default().builder(1);
    let roots = parallel_pause(&mut builder, "roots");
    let _ = builder.part(roots, "stacks");
    let steals = builder.counter("steals");
    let recorder = builder.build().unwrap();
    for amount in [0, 1] {
        let mut cycle = recorder.begin_cycle().unwrap();
        cycle.begin(roots).unwrap();
        recorder.join(0).unwrap().add(steals, amount);
        cycle.end(roots).unwrap();
        assert_eq!(cycle.finish().unwrap().phases().count() as u64, amount);
    }
}

#[test]
fn a_worker_is_not_charged_for_runs_that_it_never_joined() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(2);
    let increment = parallel_pause(&mut builder, "increment");
    let recorder = builder.build().unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    for (index, nanos) in [(0, 10), (1, 30)] {
        cycle.repeat(increment).unwrap();
        recorder.join(index).unwrap().scan(|_| clocks.busy(nanos));
        cycle.end(increment).unwrap();
    }
    let split = cycle.finish().unwrap().split().unwrap();
    assert_eq!((Some(split.total()), split.get(mark_stats::Share::Unattributed)), (ns(40), ns(0)));
}

#[test]
fn a_late_start_counts_from_its_own_phase_wherever_that_lies() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let [pause, _skipped] = ["pause", "skipped"].map(|name| builder.phase(PhaseSpec::pause(name)));
    let mark = builder.phase(PhaseSpec::pause("mark").parallel().within(pause));
    let recorder = builder.build().unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.begin(pause).unwrap();
    clocks.idle(100);
    cycle.begin(mark).unwrap();
    clocks.idle(7);
    recorder.join(0).unwrap().scan(|burst| burst.add_scanned(1, 8));
    clocks.idle(50);
    cycle.end(mark).unwrap();
    cycle.end(pause).unwrap();
    let record = cycle.finish().unwrap();

    assert_eq!(record.split().unwrap().get(mark_stats::Share::LateStart), ns(7));
    assert!(record.phases().map(|phase| phase.path()).eq(["pause", "pause/mark"]));
    // The burst took no time, so there is no rate.
    assert_eq!((record.work().scan_time(), record.work().scan_rate()), (ns(0), None));
}
