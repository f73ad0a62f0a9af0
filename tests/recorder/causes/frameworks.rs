//! Workers whose waits can't be timed, and threads that are not measured.

use mark_stats::{Idle, Limit, Share};

use super::State::*;
use super::Step::*;
use super::*;
use crate::support::{ms, value};

const SLEEP: Option<Idle> = Some(Idle::Sleep);
const LEAVE: Option<Idle> = Some(Idle::Leave);

#[track_caller]
fn assert_inferred(record: &CycleRecord, answer: Answer) {
    assert_reads(record, answer);
    assert!(record.verdict().is_inferred() && record.to_string().contains("(inferred"));
    assert_eq!(value(&record.line().to_string(), "inferred"), Some("1"));
}

/// Each of 8 workers has the list twice, for 1 ms, and is away while the others do.
fn list_in_turns(idle: Option<Idle>, woken: u64) -> CycleRecord {
    let sleeps = |turns: u64| [Sleep(turns * (1000 + woken)), Wake(woken)];
    let (before, between): (Vec<_>, _) = ((0..8).map(sleeps).collect(), sleeps(7));
    let scan = Scan(&[Run(1000)]);
    let steps: Vec<_> = before.iter().map(|it| [Away(it), scan, Away(&between), scan]).collect();
    Machine::with_cpus(2).play(idle, &steps.iter().map(|it| &it[..]).collect::<Vec<_>>())
}

#[test]
fn workers_that_leave_when_idle_are_out_of_work_while_away() {
    let record = list_in_turns(LEAVE, 0);
    assert_inferred(&record, OUT_OF_WORK);
    assert_says(&record, "on average 1.0 of 8 workers scanned");
    let split = record.split().unwrap();
    let shares = [Share::OnCpu, Share::OutOfWork, Share::Unattributed].map(|it| split.get(it));
    assert_eq!((shares, split.is_inferred()), ([16, 112, 0].map(ms), true));
}

#[test]
fn workers_that_join_again_are_seen_to_leave_without_the_schedulers_evidence() {
    let (scan, away) = (Scan(&[Run(1000)]), Away(&[Sleep(1000)]));
    let turns: [&[Step<'_>]; 2] = [&[scan, away, scan, away, scan], &[away, scan, away, scan]];
    assert_inferred(&Machine::without_evidence().play(None, &turns), OUT_OF_WORK);
}

#[test]
fn workers_that_take_turns_are_out_of_work_even_if_that_was_not_declared() {
    assert_inferred(&list_in_turns(None, 20), OUT_OF_WORK);

    // Here they join for each of two jobs, and nobody works in between.
    let jobs = [Scan(&[Run(1000)]), Wait(&[]), Away(&[Sleep(8000)]), Scan(&[Run(1000)])];
    assert_reads(&on(2, &[&jobs, &jobs]), UNKNOWN);
}

#[test]
fn workers_that_leave_and_are_woken_with_no_cpu_free_are_queued() {
    assert_inferred(&list_in_turns(LEAVE, 4000), QUEUED);
}

#[test]
fn parked_slots_get_a_split_from_cpu_time_and_time_queued() {
    let slots = crew(&[Untimed(&[Run(9000), Queue(1000)])], 3, &[Away(&[Run(1000), Sleep(9000)])]);
    let record = Machine::with_cpus(4).play_slots(SLEEP, 0, &slots);
    assert_inferred(&record, OUT_OF_WORK);
    let split = record.split().unwrap();
    let shares = [Share::OnCpu, Share::OffCpu, Share::OutOfWorkBlocked, Share::Unattributed];
    assert_eq!(
        (shares.map(|it| split.get(it)), split.is_inferred()),
        ([12, 1, 27, 0].map(ms), true)
    );
    // What is inferred is never passed off as a measured time.
    assert_eq!([record.work().scan_time(), record.work().work_stall_time()], [None; 2]);

    let undeclared = Machine::with_cpus(4).play_slots(None, 0, &slots);
    assert_reads(&undeclared, UNKNOWN);
    assert!(!undeclared.split().unwrap().is_inferred());
    assert_says(&undeclared, "declare what idle workers do");
}

#[test]
fn parked_slots_that_count_nothing_are_judged_too() {
    let cases: [(&[State], _); 3] = [
        (&[Run(9500), Sleep(500)], NONE),
        (&[Run(2500), Queue(7000), Sleep(500)], QUEUED),
        (&[Sleep(0), Wake(60), Run(40)], (Limit::OffCpu, Some(Reason::LateStart))),
    ];
    for (states, answer) in cases {
        let steps = [Away(states)];
        let slots = [&steps[..]; 4];
        assert_inferred(&Machine::with_cpus(4).play_slots(SLEEP, 0, &slots), answer);
    }
}

#[test]
fn parked_slots_that_share_cpus_in_brief_turns_are_queued_and_not_late() {
    let turns = [[Sleep(10), Wake(80), Run(40)]; 100].concat();
    let steps = [Away(&turns)];
    assert_inferred(&Machine::with_cpus(2).play_slots(SLEEP, 0, &[&steps[..]; 4]), QUEUED);
}

#[test]
fn parked_slots_that_fill_every_cpu_are_queued_even_if_most_never_wake() {
    for (cpus, workers) in [(1, 8), (2, 16), (4, 64)] {
        let mut slots = vec![&[Away(&[Sleep(1000)])][..]; workers];
        slots[..cpus].fill(&[Untimed(&[Run(990), Queue(10)])]);
        slots[cpus..2 * cpus].fill(&[Away(&[Wake(990), Run(10)])]);
        assert_inferred(&Machine::with_cpus(cpus).play_slots(SLEEP, 0, &slots), QUEUED);
    }
}

#[test]
fn parked_slots_that_queue_behind_one_another_as_a_list_changes_hands_are_out_of_work() {
    // Each wakes the next, which takes its CPU before it can fall asleep.
    for (queued, asleep) in [(140, 920), (200, 770), (350, 630)] {
        let steps = [Run(140), Queue(queued), Sleep(asleep)];
        let turn = [Untimed(&steps)];
        assert_inferred(&Machine::with_cpus(2).play_slots(SLEEP, 0, &[&turn[..]; 8]), OUT_OF_WORK);
    }

    // Here all have work from the start, and are left one CPU.
    let turns: Vec<_> = (0..8).map(|n| [Queue(140 * n), Run(140), Sleep(140 * (7 - n))]).collect();
    let turns: Vec<_> = turns.iter().map(|turn| [Untimed(turn)]).collect();
    let slots: Vec<_> = turns.iter().map(|turn| &turn[..]).collect();
    assert_inferred(&Machine::with_cpus(2).play_slots(SLEEP, 0, &slots), QUEUED);

    // Here the list stands still while its holder is queued.
    let turn = [Untimed(&[Run(140), Queue(400), Sleep(3780)])];
    assert_inferred(&Machine::with_cpus(2).play_slots(SLEEP, 0, &[&turn[..]; 8]), QUEUED);
}

#[test]
fn a_worker_that_sleeps_between_timed_bursts_is_out_of_work() {
    let idle = [Scan(&[Run(1000)]), Untimed(&[Run(1000), Sleep(8000)])];
    let record = Machine::with_cpus(2).play(SLEEP, &[&[Scan(&[Run(10_000)])], &idle]);
    assert_inferred(&record, OUT_OF_WORK);
    let shares = [Share::Scanning, Share::OutOfWork, Share::Unattributed];
    assert_eq!(shares.map(|it| record.split().unwrap().get(it)), [11, 8, 1].map(ms));
}

#[test]
fn without_time_queued_sleep_is_not_taken_for_a_lack_of_work() {
    let busy = [Untimed(&[Run(10_000)])];
    let play = |slots: &[&[Step<'_>]]| Machine::without_evidence().play_slots(SLEEP, 0, slots);
    let record = play(&[&busy, &[Untimed(&[Run(1000), Queue(9000)])]]);
    assert_reads(&record, UNKNOWN);
    assert_says(&record, "Time queued for a CPU was not measured");
    assert_inferred(&play(&[&busy, &busy]), NONE);
}

#[test]
fn one_thread_that_is_not_measured_does_not_cost_the_others_their_split() {
    let busy = [Untimed(&[Run(10_000)])];
    let cases: [(&[State], _); 3] = [
        (&[Run(10_000)], NONE),
        (&[Run(1000), Sleep(9000)], OUT_OF_WORK),
        (&[Run(4000), Queue(6000)], QUEUED),
    ];
    for (states, answer) in cases {
        let record =
            Machine::with_cpus(4).play_slots(SLEEP, 1, &crew(&busy, 3, &[Untimed(states)]));
        assert_inferred(&record, answer);
        let split = record.split().unwrap();
        assert!(split.get(Share::OnCpu).is_some() && split.get(Share::Unattributed) == ms(10));
    }

    let timed = [Scan(&[Run(10_000)]), Wait(&[])];
    let record = Machine::with_cpus(4).play_slots(None, 1, &[&timed[..]; 4]);
    assert_inferred(&record, NONE);
    assert!(record.to_string().contains("time of 3 of 4 workers  30.0 ms\nscanning, on CPU"));
}

#[test]
fn an_overloaded_machine_is_not_out_of_work_because_one_slot_never_attached() {
    let unattached = [Scan(&[Run(3000), Queue(7000)])];
    let queued = [Scan(&[Run(2000), Queue(4000)]), Wait(&[Sleep(4000)])];
    let waiting = [Scan(&[Run(200), Queue(400)]), Wait(&[Sleep(9400)])];
    for machine in [|| Machine::with_cpus(4), Machine::without_evidence] {
        let record = machine().play_slots(None, 1, &crew(&unattached, 3, &queued));
        assert_eq!(record.limit(), Limit::OffCpu, "{record}");

        let record = machine().play_slots(None, 1, &crew(&unattached, 3, &waiting));
        assert_reads(&record, UNKNOWN);
        assert_says(&record, "Attach every thread");
    }

    let starved = [Scan(&[Run(600)]), Wait(&[Sleep(9400)])];
    let slots = crew(&[Scan(&[Run(10_000)])], 3, &starved);
    assert_reads(&Machine::with_cpus(4).play_slots(None, 1, &slots), OUT_OF_WORK);
}

#[test]
fn a_slot_that_attaches_between_two_runs_of_a_phase_is_not_off_cpu() {
    let Machine { clocks, .. } = Machine::with_cpus(2);
    let mut builder = clocks.builder(1);
    let mark = crate::parallel_pause(&mut builder, "mark");
    let recorder = builder.build().unwrap();
    let (slot, mut cycle) = (recorder.slot(0).unwrap(), recorder.begin_cycle().unwrap());
    for micros in [100_000, 1000] {
        cycle.repeat(mark).unwrap();
        slot.scan(|_| clocks.busy(micros * US));
        slot.wait_for_work(|| ());
        cycle.end(mark).unwrap();
        slot.attach(CpuGroup::GC_PARALLEL_WORKERS).unwrap();
    }
    let record = cycle.finish().unwrap();
    assert_reads(&record, UNKNOWN);
    assert_eq!(record.work().cpu_time(), None);
}
