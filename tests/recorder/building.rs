//! The limits of the builders.

use mark_stats::{CpuCounters, PhaseSpec, Recorder, RecorderBuilder};

use crate::parallel_pause;
use crate::support::Clocks;

fn build(declare: impl FnOnce(&mut RecorderBuilder)) -> Result<(), String> {
    let mut builder = Clocks::default().builder(1);
    declare(&mut builder);
    builder.build().map(drop).map_err(|error| error.to_string())
}

/// Checks that `most` of something is allowed and one more is refused.
#[track_caller]
fn assert_limit(most: usize, cause: &str, declare: impl Fn(&mut RecorderBuilder, usize)) {
    assert_eq!(build(|builder| declare(builder, most)), Ok(()));
    assert_refused(cause, |builder| declare(builder, most + 1));
}

#[track_caller]
fn assert_refused<R>(cause: &str, declare: impl FnOnce(&mut RecorderBuilder) -> R) {
    let message = build(|builder| drop(declare(builder))).unwrap_err();
    assert!(message.contains(cause), "{message}");
}

fn names(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|index| index.to_string())
}

#[test]
fn each_limit_can_be_reached_and_not_passed() {
    assert_limit(128, "phases", |builder, count| {
        names(count).for_each(|name| _ = builder.phase(PhaseSpec::pause(name)))
    });
    assert_limit(8, "kinds", |builder, count| names(count).for_each(|name| _ = builder.kind(name)));
    assert_limit(16, "counters", |builder, count| {
        names(count).for_each(|name| _ = builder.counter(name))
    });
    assert_limit(64, "longer than 64 bytes", |builder, length| {
        _ = builder.kind("k".repeat(length))
    });
    assert_limit(8, "open cycles", |builder, count| _ = builder.max_open_cycles(count));
    assert_limit(4096, "queued records", |builder, count| _ = builder.queue(count));
    assert_limit(1 << 20, "spans", |builder, count| _ = builder.spans_per_worker(count));
    assert_limit(1 << 20, "listed runs", |builder, count| _ = builder.max_listed_runs(count));
    assert_limit(5, "levels", |builder, levels| {
        let top = builder.phase(PhaseSpec::pause("top"));
        let _ = names(levels - 1)
            .fold(top, |parent, name| builder.phase(PhaseSpec::pause(name).within(parent)));
    });
    assert_refused("open cycles", |builder| _ = builder.max_open_cycles(0));
    assert_refused("MiB for records", |builder| _ = builder.queue(4096).spans_per_worker(1 << 20));
    // Where exactly that limit falls depends on the size of a word.
    #[cfg(target_pointer_width = "64")]
    assert_limit(30, "MiB for records", |builder, records| {
        _ = builder.queue(records).spans_per_worker(1 << 19).max_listed_runs(1 << 19)
    });
}

#[test]
fn the_number_of_workers_is_checked_before_any_memory_is_taken() {
    assert!(Recorder::new(4096).is_ok());
    for workers in [0, 4097, usize::MAX] {
        let expected = format!("the number of workers must be from 1 to 4096, not {workers}");
        assert_eq!(Recorder::new(workers).unwrap_err().to_string(), expected);
    }
}

#[test]
fn a_name_must_be_distinct_and_usable() {
    assert_refused("can't declare \"\": the name is empty", |builder| builder.counter(""));
    assert_refused("is taken", |builder| [builder.kind("a"), builder.young_kind("a")]);
    assert_refused("is taken", |builder| [(); 2].map(|()| builder.counter("a")));
    assert_refused("is taken", |builder| [(); 2].map(|()| parallel_pause(builder, "a")));
    assert_refused("`/`", |builder| parallel_pause(builder, "a/b"));
    for name in ["cycle", "pauses"] {
        assert_refused("summaries use this name", |builder| parallel_pause(builder, name));
    }
}

#[test]
fn a_phase_must_lie_where_it_can_run() {
    let within = |cause, parent: PhaseSpec, child: PhaseSpec| {
        assert_refused(cause, |builder| {
            let parent = builder.phase(parent);
            let between = builder.phase(PhaseSpec::pause("between").within(parent));
            builder.phase(child.within(between))
        });
    };
    within("within a pause", PhaseSpec::pause("a"), PhaseSpec::concurrent("b"));
    within("within another", PhaseSpec::pause("a").parallel(), PhaseSpec::pause("b").parallel());
    assert_refused("belong to a parallel phase", |builder| {
        let serial = builder.phase(PhaseSpec::pause("a"));
        builder.part(serial, "b")
    });
    let foreign = parallel_pause(&mut Recorder::builder(1), "a");
    assert_refused("on the same builder", |builder| {
        (parallel_pause(builder, "a"), builder.part(foreign, "b"))
    });
}

#[test]
fn cpu_counters_have_limits_too() {
    let with_groups = |count| {
        let mut builder = CpuCounters::builder();
        names(count).for_each(|name| _ = builder.gc_group(name));
        builder.build().is_ok()
    };
    assert_eq!([with_groups(10), with_groups(11)], [true, false]);
    let with_threads = |threads| CpuCounters::builder().max_threads(threads).build().is_ok();
    assert_eq!([0, 1, 65_536, 65_537].map(with_threads), [false, true, true, false]);
    let mut builder = CpuCounters::builder();
    let _ = builder.other_group("vm");
    assert_eq!(builder.build().unwrap_err().to_string(), "can't declare \"vm\": the name is taken");
}

#[test]
fn the_memory_limit_counts_every_worker_in_every_parallel_phase() {
    let mut builder = Recorder::builder(4096);
    names(128).for_each(|name| _ = parallel_pause(&mut builder, &name));
    let message = builder.queue(1).build().unwrap_err().to_string();
    assert!(message.contains("MiB for records"), "{message}");
    assert!(Recorder::builder(64).spans_per_worker(1 << 20).build().is_err());
}
