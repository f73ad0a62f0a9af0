//! What is read from the CPU clocks and the scheduler, and when it is left out.

use std::time::Duration;

use mark_stats::{CpuGroup, CycleRecord, ManualCpuClock, Work};

use crate::support::{Clocks, ms, ns};
use crate::{on_a_thread, parallel_pause};

const MS: u64 = 1_000_000;

fn scheduled() -> Clocks {
    Clocks { cpu: ManualCpuClock::with_scheduler(4), ..Clocks::default() }
}

fn be_scheduled(clocks: &Clocks, times: u64) {
    clocks.idle(times * MS);
    clocks.cpu.queue_thread(Duration::from_millis(times));
    clocks.cpu.switch_thread(2 * times, 3 * times);
    clocks.cpu.fault_thread(4 * times, 5 * times);
}

fn counts(work: &Work<'_>) -> [Option<u64>; 4] {
    [
        work.voluntary_switches(),
        work.involuntary_switches(),
        work.minor_faults(),
        work.major_faults(),
    ]
}

fn scheduled_cycle(clocks: &Clocks, asks: bool, times: u64) -> CycleRecord {
    let recorder = clocks.builder(1).scheduler_evidence(asks).build().unwrap();
    be_scheduled(clocks, 100);
    let cycle = recorder.cycle();
    recorder.worker(0).scan(|_| be_scheduled(clocks, times));
    if times > 0 {
        clocks.cpu.throttle();
    }
    cycle.finish().unwrap().to_record()
}

#[test]
fn a_worker_has_the_evidence_of_its_own_stay_and_a_real_zero_where_there_was_none() {
    for times in [0, 7] {
        let record = scheduled_cycle(&scheduled(), true, times);
        assert_eq!(record.work().queued_time(), ms(times));
        assert_eq!(counts(&record.work()), [2, 3, 4, 5].map(|each| Some(each * times)));
        assert_eq!((record.throttled(), record.cpus()), (Some(times > 0), Some(4)));
    }
}

#[test]
fn evidence_is_absent_where_it_is_turned_off_or_there_is_no_scheduler() {
    for record in
        [scheduled_cycle(&scheduled(), false, 7), scheduled_cycle(&Clocks::default(), true, 7)]
    {
        assert_eq!((record.work().queued_time(), record.throttled()), (None, None));
        assert_eq!((counts(&record.work()), record.work().cpu_time()), ([None; 4], ns(0)));
    }
}

#[test]
fn an_attached_threads_time_queued_is_read_from_outside() {
    let clocks = scheduled();
    let recorder = clocks.recorder(1);
    let slot = recorder.slot(0).unwrap();
    slot.attach(CpuGroup::GC_PARALLEL_WORKERS).unwrap();
    be_scheduled(&clocks, 100);
    let cycle = recorder.cycle();
    slot.scan(|_| be_scheduled(&clocks, 7));
    let record = cycle.finish().unwrap();
    assert_eq!((record.work().queued_time(), counts(&record.work())), (ms(7), [None; 4]));
}

#[test]
fn a_clock_too_coarse_for_the_phase_is_not_a_measurement() {
    let clocks = Clocks::default();
    clocks.cpu.set_step(Duration::from_millis(10));
    let recorder = clocks.recorder(1);
    let cpu_times = [2, 97, 101].map(|millis| {
        let cycle = recorder.cycle();
        recorder.worker(0).scan(|_| clocks.busy(millis * MS));
        let record = cycle.finish().unwrap();
        [record.work().cpu_time(), record.cpu().gc_total(), record.cpu().user()]
    });
    assert_eq!(cpu_times, [[None; 3], [None; 3], [ms(110), ms(110), ms(101)]]);

    // Over many cycles the steps even out.
    let summary = recorder.summary();
    assert_eq!([summary.work().cpu_time(), summary.kind("full").unwrap().gc_cpu()], [ms(200); 2]);
}

#[test]
fn a_slot_that_scanned_before_its_thread_attached_has_no_cpu_time() {
    for in_a_repeat in [true, false] {
        let clocks = Clocks::default();
        let mut builder = clocks.builder(1);
        let mark = parallel_pause(&mut builder, "mark");
        let recorder = builder.build().unwrap();
        let (slot, mut cycle) = (recorder.slot(0).unwrap(), recorder.cycle());
        cycle.repeat(mark).unwrap();
        slot.scan(|_| clocks.busy(100 * MS));
        if in_a_repeat {
            cycle.end(mark).and(cycle.repeat(mark)).unwrap();
        }
        slot.attach(CpuGroup::GC_PARALLEL_WORKERS).unwrap();
        slot.scan(|_| clocks.busy(MS));
        slot.wait_for_work(|| ());
        cycle.end(mark).unwrap();
        let record = cycle.finish().unwrap();
        assert_eq!((record.work().cpu_time(), record.work().scan_time()), (None, ms(101)));
    }
}

#[test]
fn a_thread_that_attaches_to_a_second_slot_is_billed_once() {
    let clocks = Clocks::default();
    let recorder = clocks.recorder(2);
    let cycle = recorder.cycle();
    for (index, nanos) in [(0, 30), (1, 12)] {
        recorder.slot(index).unwrap().attach(CpuGroup::GC_PARALLEL_WORKERS).unwrap();
        clocks.busy(nanos);
    }
    let record = cycle.finish().unwrap();
    assert_eq!(
        [0, 1].map(|index| record.worker(index).unwrap().work().cpu_time()),
        [ns(30), ns(12)]
    );
    assert_eq!(record.cpu().gc_total(), ns(42));
}

#[test]
fn a_thread_that_finds_no_room_leaves_no_partial_total_and_a_warning_names_the_limit() {
    let clocks = Clocks::default();
    let counters = clocks.cpu_builder().max_threads(1).build().unwrap();
    let recorder = clocks.builder(1).cpu(counters).build().unwrap();
    recorder.cpu().join(CpuGroup::GC_SERVICE).unwrap();
    on_a_thread(|| recorder.cpu().leave()).unwrap();
    let cycle = recorder.cycle();
    on_a_thread(|| recorder.cpu().lend(CpuGroup::GC_CONC_MARK).map(drop).unwrap_err()).unwrap();
    let record = cycle.finish().unwrap();
    assert_eq!((record.cpu().gc_total(), record.threads_unmeasured()), (None, 1));
    assert!(record.to_string().contains("max_threads"), "{record}");
}

#[test]
fn workers_on_one_thread_share_its_time_whichever_leaves_first() {
    for inner_leaves_first in [true, false] {
        let clocks = Clocks::default();
        let recorder = clocks.recorder(2);
        let cycle = recorder.cycle();
        let mut workers = [0, 1].map(|index| {
            let worker = recorder.worker(index);
            clocks.busy(1 << index);
            Some(worker)
        });
        workers[usize::from(inner_leaves_first)] = None;
        clocks.busy(4);
        drop(workers);
        assert_eq!(cycle.finish().unwrap().cpu().gc_total(), ns(7));
    }
}
