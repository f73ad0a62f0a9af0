//! A thread that is stopped inside the recorder, as by a collector's signal.

use std::cell::Cell;
use std::sync::{Arc, Barrier};
use std::thread;

use mark_stats::{Clock, CpuGroup, CycleRecord, Phase, Recorder, Stamp, TickRate};

use crate::parallel_pause;
use crate::support::{Clocks, ns, value};

thread_local! {
    /// The calling thread stops at its reading with this number.
    static STOPS_IN: Cell<Option<u32>> = const { Cell::new(None) };
}

/// A thread that stops meets the test twice: once stopped, and to go on.
struct StoppingClock(Arc<Barrier>);

impl Clock for StoppingClock {
    fn now(&self) -> Stamp {
        if STOPS_IN.replace(STOPS_IN.get().and_then(|left| left.checked_sub(1))) == Some(0) {
            self.0.wait();
            self.0.wait();
        }
        Stamp::from_raw(0)
    }

    fn rate(&self) -> TickRate {
        TickRate::NANOSECONDS
    }
}

/// Marks `objects` as worker `index`, or in its slot.
fn collect(
    recorder: &Recorder,
    phase: Phase,
    index: usize,
    in_slot: bool,
    objects: u64,
) -> CycleRecord {
    let mut cycle = recorder.cycle();
    for _ in 0..2 {
        cycle.repeat(phase).unwrap();
        match in_slot {
            true => recorder.slot(index).unwrap().add_marked(objects / 2),
            false => recorder.worker_in(index, phase).scan(|burst| burst.add_marked(objects / 2)),
        }
        cycle.end(phase).unwrap();
    }
    cycle.finish().unwrap().to_record()
}

/// Runs a young cycle while an old one's thread stands at each of its readings of the clock in
/// turn. Gives the old record, the young one and the one after.
fn stop_everywhere(
    in_slots: bool,
    during_young: impl Fn(&Recorder, &Clocks),
) -> Vec<[CycleRecord; 3]> {
    let stop_at = |reading| {
        let (clocks, meeting) = (Clocks::default(), Arc::new(Barrier::new(2)));
        let mut builder = clocks.builder(2);
        let [old, young] = ["old", "young"].map(|name| parallel_pause(&mut builder, name));
        let recorder = builder.clock(StoppingClock(meeting.clone())).queue(4).build().unwrap();
        let (old_record, young_record) = thread::scope(|scope| {
            let mutator = scope.spawn(|| {
                STOPS_IN.set(Some(reading));
                let record = collect(&recorder, old, 0, in_slots, 100);
                let has_stopped = STOPS_IN.take().is_none();
                if !has_stopped {
                    meeting.wait();
                    meeting.wait();
                }
                has_stopped.then_some(record)
            });
            meeting.wait();
            let cycle = recorder.cycle();
            during_young(&recorder, &clocks);
            drop(cycle);
            let young_record = collect(&recorder, young, 1, in_slots, 2);
            meeting.wait();
            (mutator.join().unwrap(), young_record)
        });
        let next = collect(&recorder, young, 1, in_slots, 4);
        assert_eq!((recorder.summary().cycles(), recorder.take_queued().len()), (3, 3));
        Some([old_record?, young_record, next])
    };
    let outcomes: Vec<_> = (0..).map_while(stop_at).collect();
    assert!(outcomes.len() >= 8, "{}", outcomes.len());
    outcomes
}

fn marked(records: &[CycleRecord; 3]) -> [Option<u64>; 3] {
    records.each_ref().map(|record| record.work().objects_marked())
}

#[test]
fn workers_lose_nothing_wherever_another_cycles_owner_is_stopped() {
    for records in stop_everywhere(false, |_, _| ()) {
        assert_eq!(marked(&records), [100, 2, 4].map(Some));
        assert_eq!(records[2].cycles_disturbed(), 0);
    }
}

#[test]
fn slots_give_the_right_count_or_none_and_the_loss_is_counted_and_shown() {
    let mut losses = 0;
    for records in stop_everywhere(true, |_, _| ()) {
        let [old, young, next] = marked(&records);
        assert!(
            matches!((old, young, next), (Some(100) | None, Some(2) | None, Some(4))),
            "{records:?}"
        );
        let lost = u64::from(old.is_none()) + u64::from(young.is_none());
        assert_eq!(records[2].cycles_disturbed(), lost);
        let line = records[2].line().to_string();
        assert_eq!(value(&line, "cycles_disturbed").is_some(), lost > 0);
        assert_eq!(records[1].pause_count(), 2, "its pauses are its own to time");
        losses += lost;
    }
    assert!(losses > 0);
}

#[test]
fn other_threads_cpu_time_goes_to_its_own_cycle_or_to_none() {
    let lend = |recorder: &Recorder, clocks: &Clocks| {
        let _loan = recorder.cpu().lend(CpuGroup::GC_SERVICE).unwrap();
        clocks.busy(70);
    };
    for [old, _, next] in stop_everywhere(false, lend) {
        assert!([None, ns(0)].contains(&old.cpu().gc_total()), "{:?}", old.cpu());
        assert_eq!(next.cpu().gc_total(), ns(0));
    }
}
