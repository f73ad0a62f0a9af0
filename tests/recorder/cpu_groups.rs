//! The CPU counters on their own.

use std::sync::Barrier;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use mark_stats::{CpuCounters, CpuError, CpuGroup, ManualCpuClock, Recorder};

use crate::on_a_thread;
use crate::support::{Clocks, ms, ns, value};

const WORKERS: CpuGroup = CpuGroup::GC_PARALLEL_WORKERS;
const MARK: CpuGroup = CpuGroup::GC_CONC_MARK;

fn counters() -> (ManualCpuClock, CpuCounters) {
    let clocks = Clocks::default();
    (clocks.cpu.clone(), clocks.cpu_builder().build().unwrap())
}

fn spend(clock: &ManualCpuClock, millis: u64) {
    clock.advance_thread(Duration::from_millis(millis));
}

fn spend_on_a_thread(clock: &ManualCpuClock, counters: &CpuCounters, group: CpuGroup, millis: u64) {
    let work = || {
        counters.join(group).unwrap();
        spend(clock, millis);
    };
    on_a_thread(work).unwrap();
}

#[test]
fn hotspots_groups_and_declared_ones_count_as_gc_or_not() {
    let clocks = Clocks::default();
    let mut builder = clocks.cpu_builder();
    let declared = [builder.gc_group("sweep"), builder.other_group("jit")];
    let counters = builder.build().unwrap();
    let hotspot = [
        WORKERS,
        MARK,
        CpuGroup::GC_CONC_REFINE,
        CpuGroup::GC_SERVICE,
        CpuGroup::VM,
        CpuGroup::CONC_DEDUP,
    ];
    for (position, group) in hotspot.into_iter().chain(declared).enumerate() {
        counters.join(group).unwrap();
        spend(&clocks.cpu, 1 << position);
    }
    let snapshot = counters.snapshot();
    let found: Vec<_> =
        snapshot.groups().map(|group| (group.name(), group.is_gc(), group.time())).collect();
    let expected = [
        ("gc_parallel_workers", true, ms(1)),
        ("gc_conc_mark", true, ms(2)),
        ("gc_conc_refine", true, ms(4)),
        ("gc_service", true, ms(8)),
        ("vm", false, ms(16)),
        ("conc_dedup", false, ms(32)),
        ("sweep", true, ms(64)),
        ("jit", false, ms(128)),
    ];
    assert_eq!((found, snapshot.gc_total()), (expected.into(), ms(79)));
    let [mut renamed, mut not_gc] = [(); 2].map(|()| CpuCounters::builder());
    let _ = (renamed.gc_group("compact"), not_gc.other_group("sweep"));
    for stranger in [CpuCounters::new(), renamed.build().unwrap(), not_gc.build().unwrap()] {
        assert_eq!(stranger.join(declared[0]), Err(CpuError::UnknownGroup));
    }
    assert_eq!(counters.join(builder.gc_group("late")), Err(CpuError::UnknownGroup));
}

#[test]
fn a_thread_that_exits_or_panics_leaves_its_time_in_the_group() {
    let (clock, counters) = counters();
    spend(&clock, 1000); // before joining, so not the group's
    counters.join(WORKERS).unwrap();
    spend(&clock, 12);
    spend_on_a_thread(&clock, &counters, WORKERS, 30);
    assert_eq!(counters.snapshot().group(WORKERS), ms(42));
    spend(&clock, 5);
    assert_eq!(counters.snapshot().group(WORKERS), ms(47));

    let panicked = on_a_thread(|| {
        std::mem::forget(counters.lend(WORKERS));
        spend(&clock, 3);
        panic!("on purpose");
    });
    assert!(panicked.is_err());
    counters.leave();
    spend(&clock, 1000);
    assert_eq!(counters.snapshot().group(WORKERS), ms(50));
}

#[test]
fn a_failed_reading_is_not_zero() {
    let (clock, counters) = counters();
    counters.join(WORKERS).unwrap();
    spend(&clock, 30);
    assert_eq!(counters.snapshot().group(WORKERS), ms(30));
    clock.fail_thread();
    on_a_thread(|| {
        clock.fail_thread();
        counters.join(MARK).unwrap();
    })
    .unwrap();
    assert_eq!([WORKERS, MARK].map(|group| counters.snapshot().group(group)), [ms(30), None]);
    counters.leave();
    assert_eq!(counters.snapshot().gc_total(), ms(30));
}

#[test]
fn no_time_is_given_for_a_stretch_in_which_a_clock_failed() {
    let (clock, counters) = counters();
    counters.join(WORKERS).unwrap();
    let sound = counters.snapshot();
    clock.fail_thread();
    let failed = counters.snapshot();
    counters.leave();
    let gone = counters.snapshot();
    spend_on_a_thread(&clock, &counters, WORKERS, 7);
    let later = counters.snapshot();

    let stretches = [(&sound, &failed), (&failed, &gone), (&sound, &later), (&gone, &later)];
    let used = stretches.map(|(from, to)| to.since(from).gc_total());
    assert_eq!(used, [None, None, None, ms(7)]);
}

#[test]
fn other_threads_time_is_not_billed_to_gc() {
    let (clock, counters) = counters();
    spend_on_a_thread(&clock, &counters, WORKERS, 500);
    clock.advance_process(Duration::from_millis(400), Duration::from_millis(100));
    let before = counters.snapshot();
    spend_on_a_thread(&clock, &counters, WORKERS, 15);
    spend_on_a_thread(&clock, &counters, MARK, 5);
    spend(&clock, 980);
    clock.advance_process(Duration::from_millis(900), Duration::from_millis(100));

    let used = counters.snapshot().since(&before);
    assert_eq!(
        (used.gc_total(), used.user(), used.system(), used.gc_share()),
        (ms(20), ms(900), ms(100), Some(0.02))
    );
    assert_eq!(before.since(&counters.snapshot()).gc_total(), ms(0));
}

#[test]
fn gcs_share_is_at_most_all_and_unknown_for_an_idle_process() {
    let (clock, counters) = counters();
    spend_on_a_thread(&clock, &counters, WORKERS, 105);
    assert_eq!(counters.snapshot().gc_share(), None);
    clock.advance_process(Duration::from_millis(100), Duration::ZERO);
    assert_eq!(counters.snapshot().gc_share(), Some(1.0));
}

#[test]
fn every_snapshots_total_is_what_the_threads_have_spent_by_then() {
    let (clock, counters) = counters();
    spend_on_a_thread(&clock, &counters, WORKERS, 30);
    spend_on_a_thread(&clock, &counters, MARK, 12);
    assert_eq!(counters.snapshot().gc_total(), ms(42));
    spend_on_a_thread(&clock, &counters, WORKERS, 8);
    assert_eq!(counters.snapshot().gc_total(), ms(50));

    // Milliseconds, counted apart from the crate: just before each is spent, and just after.
    let (begun, spent) = (AtomicU64::new(50), AtomicU64::new(50));
    let work = |group| {
        counters.join(group).unwrap();
        for _ in 0..1000 {
            begun.fetch_add(1, SeqCst);
            spend(&clock, 1);
            spent.fetch_add(1, SeqCst);
        }
    };
    thread::scope(|scope| {
        let threads = [WORKERS, MARK, WORKERS, MARK].map(|group| scope.spawn(move || work(group)));
        let (mut last, mut is_over) = ([None; 2], false);
        while !is_over {
            is_over = threads.iter().all(|thread| thread.is_finished());
            let (least, snapshot, most) =
                (spent.load(SeqCst), counters.snapshot(), begun.load(SeqCst));
            let total = snapshot.gc_total();
            assert!((ms(least)..=ms(most)).contains(&total), "{total:?}, not {least} to {most} ms");
            let groups = [WORKERS, MARK].map(|group| snapshot.group(group));
            assert!(groups[0] >= last[0] && groups[1] >= last[1]);
            last = groups;
        }
        assert_eq!(last, [ms(2038), ms(2012)]);
    });
    assert_eq!(counters.snapshot().gc_total(), ms(4050));
}

#[test]
fn an_unmeasured_total_is_absent_from_every_report_and_a_real_zero_is_zero() {
    let recorder = Clocks::default().recorder(1);
    for expected in [None, Some("0")] {
        let record = recorder.begin_cycle().unwrap().finish().unwrap();
        assert_eq!(record.cpu().gc_total(), expected.and(ns(0)));
        assert_eq!(value(&record.line().to_string(), "gc_cpu_ns"), expected);
        assert_eq!(
            value(recorder.summary().lines().to_string().lines().next().unwrap(), "gc_cpu_ns"),
            expected
        );
        assert!(record.to_string().contains(if expected.is_some() {
            "GC CPU: 0 ns"
        } else {
            "GC CPU: -\n"
        }));
        recorder.cpu().join(WORKERS).unwrap();
    }
}

#[test]
fn a_snapshot_is_current_while_the_thread_works_on() {
    let (clock, counters) = counters();
    let barrier = Barrier::new(2);
    let seen = thread::scope(|scope| {
        scope.spawn(|| {
            counters.join(MARK).unwrap();
            for _ in 0..3 {
                spend(&clock, 7);
                barrier.wait();
                barrier.wait();
            }
        });
        [(); 3].map(|()| {
            barrier.wait();
            let time = counters.snapshot().group(MARK);
            barrier.wait();
            time
        })
    });
    assert_eq!(seen, [ms(7), ms(14), ms(21)]);
}

#[test]
fn lent_time_is_counted_once_whatever_order_the_loans_end_in() {
    let groups = [CpuGroup::VM, WORKERS, MARK, CpuGroup::GC_SERVICE];
    // Each step takes the next power of two, so a sum shows which steps went to its group.
    for (order, expected) in
        [([2, 1, 0], [65, 34, 20, 8]), ([0, 1, 2], [65, 2, 4, 56]), ([1, 2, 0], [65, 34, 4, 24])]
    {
        let (clock, counters) = counters();
        let mut steps = (0..).map(|step| spend(&clock, 1 << step));
        counters.join(groups[0]).unwrap();
        steps.next();
        let mut loans = [1, 2, 3].map(|group| {
            let loan = counters.lend(groups[group]).unwrap();
            steps.next();
            Some(loan)
        });
        for loan in order {
            loans[loan] = None;
            steps.next();
        }
        assert_eq!(
            groups.map(|group| counters.snapshot().group(group)),
            expected.map(ms),
            "{order:?}"
        );
    }
}

#[test]
fn a_full_table_refuses_a_thread_until_another_leaves() {
    let counters = Clocks::default().cpu_builder().max_threads(1).build().unwrap();
    let join_elsewhere = || on_a_thread(|| counters.join(MARK)).unwrap();
    counters.join(WORKERS).unwrap();
    assert_eq!(join_elsewhere(), Err(CpuError::TooManyThreads));
    assert!(CpuError::TooManyThreads.to_string().ends_with("raise `max_threads`"));
    counters.leave();
    assert_eq!(join_elsewhere(), Ok(()));
}

#[test]
fn a_recorders_own_counters_have_room_for_its_workers_in_each_open_cycle_and_256_more() {
    const ROOM: usize = 3 * 2 + 256;
    let recorder = Recorder::builder(3).max_open_cycles(2).build().unwrap();
    let all_have_tried = Barrier::new(ROOM + 1);
    let try_to_join = || {
        let has_joined = recorder.cpu().join(MARK).is_ok();
        all_have_tried.wait();
        usize::from(has_joined)
    };
    let joined: usize = thread::scope(|scope| {
        let threads: Vec<_> = (0..=ROOM).map(|_| scope.spawn(try_to_join)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(joined, ROOM);
}

/// On Linux, a thread's destructors run in the reverse of the order in which they were arranged.
#[cfg(target_os = "linux")]
#[test]
fn an_ending_thread_can_join_until_its_clean_up_has_run() {
    use std::{cell::Cell, sync::mpsc};

    struct JoinsAtExit(CpuCounters, mpsc::Sender<Result<(), CpuError>>);
    impl Drop for JoinsAtExit {
        fn drop(&mut self) {
            self.1.send(self.0.join(MARK)).unwrap();
        }
    }
    thread_local!(static AT_EXIT: Cell<Option<JoinsAtExit>> = const { Cell::new(None) });

    let (_, counters) = counters();
    for (prepares, expected) in [(true, Ok(())), (false, Err(CpuError::ThreadEnding))] {
        let (sender, receiver) = mpsc::channel();
        let work = || {
            if prepares {
                counters.prepare_thread();
            }
            AT_EXIT.set(Some(JoinsAtExit(counters.clone(), sender)));
            counters.join(WORKERS).unwrap();
        };
        on_a_thread(work).unwrap();
        assert_eq!(receiver.try_recv(), Ok(expected));
    }
}

#[test]
fn a_worker_with_no_room_still_collects_and_the_groups_go_unreported() {
    let clocks = Clocks::default();
    let recorder = clocks
        .builder(1)
        .cpu(clocks.cpu_builder().max_threads(1).build().unwrap())
        .build()
        .unwrap();
    recorder.cpu().join(CpuGroup::GC_SERVICE).unwrap();
    let cycle = recorder.begin_cycle().unwrap();
    on_a_thread(|| recorder.join(0).unwrap().scan(|_| clocks.busy(50))).unwrap();
    let record = cycle.finish().unwrap();
    assert_eq!((record.cpu().gc_total(), record.work().cpu_time()), (None, ns(50)));
}

#[test]
fn a_thread_can_be_in_sixteen_live_counters_and_any_number_of_dead_ones() {
    let join = || {
        let counters = CpuCounters::unmeasured();
        counters.join(MARK).map(|()| counters)
    };
    let live: Vec<_> = (0..16).map(|_| join().unwrap()).collect();
    assert_eq!(join().unwrap_err(), CpuError::TooManyCounters);
    drop(live);
    assert!((0..100).all(|_| join().is_ok()));
}

#[cfg(target_os = "linux")]
#[test]
fn the_systems_clocks_see_a_brief_pause_and_keep_a_busy_outsider_out_of_gc() {
    let recorder = mark_stats::Recorder::new(1).unwrap();
    // Spins until the calling thread has used `time`, by separate counters.
    let burn = |time| {
        let own = CpuCounters::new();
        own.join(CpuGroup::VM).unwrap();
        while own.snapshot().group(CpuGroup::VM).unwrap() < time {}
    };
    let (brief, long) = (Duration::from_micros(200), Duration::from_millis(100));
    let cycle = recorder.begin_cycle().unwrap();
    recorder.join(0).unwrap().scan(|_| burn(brief));
    on_a_thread(|| burn(long)).unwrap();
    let record = cycle.finish().unwrap();

    let cpu = record.cpu();
    assert!((brief..long / 2).contains(&cpu.gc_total().unwrap()), "{cpu:?}");
    assert_eq!(record.work().cpu_time(), cpu.gc_total());
    assert!(cpu.user().unwrap() + cpu.system().unwrap() >= long, "{cpu:?}");
}

#[test]
fn a_snapshot_has_no_time_for_another_builders_group() {
    let clocks = Clocks::default();
    let (mut own, mut other) = (clocks.cpu_builder(), clocks.cpu_builder());
    let (sweepers, stranger) = (own.gc_group("sweepers"), other.gc_group("finalizers"));
    let counters = own.build().unwrap();
    counters.join(sweepers).unwrap();
    spend(&clocks.cpu, 3);
    assert_eq!([sweepers, stranger].map(|group| counters.snapshot().group(group)), [ms(3), None]);
}

#[test]
fn a_cycle_in_which_a_workers_clock_fails_has_no_gc_cpu_time() {
    let clocks = Clocks::default();
    let recorder = clocks.recorder(1);
    let gc_cpu = |work: &dyn Fn()| {
        let cycle = recorder.begin_cycle().unwrap();
        recorder.join(0).unwrap().scan(|_| work());
        cycle.finish().unwrap().cpu().gc_total()
    };
    assert_eq!(gc_cpu(&|| spend(&clocks.cpu, 3)), ms(3));
    assert_eq!(gc_cpu(&|| clocks.cpu.fail_thread()), None);
    assert_eq!(gc_cpu(&|| ()), None);
}
