//! `loom` models of all that a recorder's threads share.
//!
//! ```text
//! RUSTFLAGS="--cfg mark_stats_loom" cargo test --lib --target-dir target/loom loom_tests
//! ```
//!
//! Roles matter. `loom` runs the spawning thread first, and misses some schedules if that thread
//! only loads, or if a `try_lock` comes before the `lock` that it should meet. So the spawner is
//! the one that stores or holds. After changing a model, break the code to see that it still fails.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use loom::sync::atomic::AtomicU64;
use loom::thread::{self, JoinHandle};

use super::finished::SPARE_RECORDS;
use super::thread::{JoinOutcome, PassId, SpanRing, StatsSpec, WorkerState};
use super::{FinishedCycle, RecordError, Recorder, RecorderBuilder};
use crate::declare::Issuer;
use crate::record::{Activity, CycleRecord, Figure};
use crate::{Clock, CpuCounters, ManualClock, ManualCpuClock, Stamp, TickRate, Ticks};

/// A whole recorder takes too many steps for every schedule, so this tries those with few switches.
fn with_preemptions(bound: usize, model: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(bound);
    builder.max_branches = 10_000;
    // Only a spawned thread's stack can be sized.
    builder.check(move || spawn(&(), move |()| model()).join().unwrap());
}

fn spawn<S, T>(shared: &S, work: impl FnOnce(&S) -> T + Send + 'static) -> JoinHandle<T>
where
    S: Clone + Send + 'static,
    T: Send + 'static,
{
    let shared = shared.clone();
    thread::Builder::new().stack_size(1 << 16).spawn(move || work(&shared)).unwrap()
}

/// Moves on at each reading, and never jumps back. Being relaxed, it orders nothing else.
#[derive(Clone, Default)]
struct Metronome(Arc<AtomicU64>);

impl Clock for Metronome {
    fn now(&self) -> Stamp {
        Stamp::from_raw(self.0.fetch_add(1, Relaxed))
    }

    fn rate(&self) -> TickRate {
        TickRate::NANOSECONDS
    }
}

/// For one worker, on a clock that stands still and so adds no schedules.
fn builder() -> RecorderBuilder {
    let mut builder = Recorder::builder(1);
    let cpu =
        CpuCounters::builder().manual_clock(ManualCpuClock::new()).max_threads(2).build().unwrap();
    builder.clock(ManualClock::new()).cpu(cpu);
    builder
}

fn empty_cycle(recorder: &Recorder) -> FinishedCycle {
    recorder.begin_cycle().unwrap().finish().unwrap()
}

fn marked(record: &CycleRecord) -> u64 {
    record.work().objects_marked().unwrap_or(0)
}

mod worker {
    use super::*;

    fn open_state(pass: PassId) -> Arc<WorkerState> {
        let state = WorkerState::new(
            0,
            &StatsSpec { issuer: Issuer::NOBODY, spans: 0, refusals: Arc::default() },
        );
        state.join.open(pass);
        Arc::new(state)
    }

    /// Does as a worker does, and returns what it counted.
    fn visit(state: &WorkerState, pass: PassId, objects: u64) -> u64 {
        let Some(is_first_join) = state.join.enter(pass) else { return 0 };
        if is_first_join {
            state.clear();
        }
        state.stats.add(Figure::OBJECTS_MARKED, objects);
        state.join.leave();
        objects
    }

    /// `None` if the state can't be read.
    fn close(state: &WorkerState) -> Option<u64> {
        match state.join.close() {
            JoinOutcome::NeverJoined => Some(0),
            JoinOutcome::Left => Some(state.stats.get(Figure::OBJECTS_MARKED)),
            JoinOutcome::StillJoined => None,
        }
    }

    #[test]
    fn closing_finds_all_of_a_visit_or_says_that_it_is_not_over() {
        with_preemptions(4, || {
            let pass = PassId::new(1, 0, crate::cpu::Coverage::All);
            let state = open_state(pass);
            let worker = spawn(&state, move |state| visit(state, pass, 5));
            let (found, counted) = (close(&state), worker.join().unwrap());
            assert_eq!(found.unwrap_or(5), counted);
        });
    }

    #[test]
    fn two_threads_with_one_index_take_turns_and_lose_no_count() {
        with_preemptions(4, || {
            let pass = PassId::new(1, 0, crate::cpu::Coverage::All);
            let state = open_state(pass);
            let rival = spawn(&state, move |state| visit(state, pass, 30));
            let counted = visit(&state, pass, 12) + rival.join().unwrap();
            assert_eq!(close(&state), Some(counted));
        });
    }

    #[test]
    fn a_worker_that_overstays_adds_nothing_to_the_next_pass() {
        with_preemptions(4, || {
            let [first, second] =
                [1, 2].map(|sequence| PassId::new(sequence, 0, crate::cpu::Coverage::All));
            let state = open_state(first);
            let straggler = spawn(&state, move |state| visit(state, first, 100));
            close(&state);

            state.join.open(second);
            let counted = visit(&state, second, 1);
            assert_eq!(close(&state), Some(counted));
            straggler.join().unwrap();
        });
    }

    #[test]
    fn a_worker_that_races_the_finish_is_in_the_record_or_refused_or_reported() {
        with_preemptions(2, || {
            let recorder = builder().clock(Metronome::default()).build().unwrap();
            let cycle = recorder.begin_cycle().unwrap();
            let worker = spawn(&recorder, |recorder| {
                recorder.join(0).map(|mut worker| worker.scan(|burst| burst.add_marked(5)))
            });

            match (cycle.finish(), worker.join().unwrap()) {
                (Ok(record), Ok(())) => {
                    assert_eq!((marked(&record), record.clock_errors()), (5, 0))
                }
                (Ok(record), Err(RecordError::NoOpenPhase)) => assert_eq!(marked(&record), 0),
                (Err(RecordError::StillWorking { .. }), Ok(())) => {}
                outcome => panic!("{outcome:?}"),
            }
            assert_eq!(marked(&empty_cycle(&recorder)), 0);
        });
    }
}

mod slot {
    use super::*;

    #[test]
    fn each_count_falls_in_exactly_one_cycle() {
        with_preemptions(2, || {
            let recorder = builder().build().unwrap();
            let cycle = recorder.begin_cycle().unwrap();
            let collector = spawn(&recorder, |recorder| {
                (cycle.finish().unwrap(), recorder.begin_cycle().unwrap())
            });
            let slot = recorder.slot(0).unwrap();
            slot.add_marked(30);
            slot.add_marked(12);

            let (first, second) = collector.join().unwrap();
            assert_eq!(marked(&first) + marked(&second.finish().unwrap()), 42);
        });
    }

    #[test]
    fn a_scan_that_races_the_finish_is_whole_in_its_cycle_or_in_none() {
        with_preemptions(2, || {
            let recorder = builder().build().unwrap();
            let cycle = recorder.begin_cycle().unwrap();
            let finisher = recorder.slot(0).unwrap().scan(|burst| {
                burst.add_marked(5);
                spawn(&(), |()| cycle.finish())
            });

            match finisher.join().unwrap() {
                Ok(record) => assert_eq!(marked(&record), 5),
                Err(error) => assert_eq!(error, RecordError::StillWorking { index: 0 }),
            }
            assert_eq!(marked(&empty_cycle(&recorder)), 0);
        });
    }

    #[test]
    fn a_scan_from_an_abandoned_cycle_never_counts_in_the_next() {
        with_preemptions(2, || {
            let recorder = builder().build().unwrap();
            let abandoned = recorder.begin_cycle().unwrap();
            let collector = recorder.slot(0).unwrap().scan(|burst| {
                burst.add_marked(5);
                drop(abandoned);
                spawn(&recorder, |recorder| recorder.begin_cycle().unwrap())
            });

            match collector.join().unwrap().finish() {
                Ok(record) => assert_eq!(marked(&record), 0),
                Err(error) => assert_eq!(error, RecordError::StillWorking { index: 0 }),
            }
            assert_eq!(marked(&empty_cycle(&recorder)), 0);
        });
    }

    #[test]
    fn a_long_wait_that_ends_as_a_cycle_begins_is_cut_to_it_or_dropped() {
        with_preemptions(2, || {
            let clock = Metronome::default();
            let recorder = builder().clock(clock.clone()).build().unwrap();
            let collector = recorder.slot(0).unwrap().wait_for_work(|| {
                clock.0.fetch_add(1000, Relaxed);
                spawn(&recorder, |recorder| recorder.begin_cycle().unwrap())
            });
            let record = collector.join().unwrap().finish().unwrap();
            match record.work().work_stall_time() {
                Some(waited) => assert!(waited <= record.wall().unwrap()),
                // It ended first, or else it was dropped and that is counted.
                None => assert_eq!(record.worker(0).is_some(), record.clock_errors() > 0),
            }
        });
    }

    #[test]
    fn two_threads_in_one_slot_leave_no_span_open() {
        with_preemptions(2, || {
            let clock = ManualClock::new();
            let recorder = builder().clock(clock.clone()).build().unwrap();
            let scan = |recorder: &Recorder| recorder.slot(0).unwrap().scan(|_| ());
            recorder.slot(0).unwrap().scan(|_| spawn(&recorder, scan)).join().unwrap();

            let cycle = recorder.begin_cycle().unwrap();
            clock.advance(Ticks::from_raw(1000));
            scan(&recorder);
            assert_eq!(cycle.finish().unwrap().work().scan_time(), Some(Duration::ZERO));
        });
    }

    #[test]
    fn each_span_arrives_whole_and_in_order_or_is_counted_as_lost() {
        fn drain(ring: &SpanRing) -> (Vec<u64>, u64) {
            let mut starts = Vec::new();
            ring.drain(
                |_| true,
                |activity, start, length| {
                    assert_eq!((activity, length.raw()), (Activity::Barrier, 10 * start.raw()));
                    starts.push(start.raw());
                },
            );
            (starts, ring.take_lost())
        }
        with_preemptions(4, || {
            let ring = Arc::new(SpanRing::new(1));
            let reader = spawn(&ring, |ring| drain(ring));
            for n in 1..=3 {
                ring.push(Activity::Barrier, Stamp::from_raw(n), Ticks::from_raw(10 * n));
            }

            let ((early, lost_early), (late, lost_late)) = (reader.join().unwrap(), drain(&ring));
            let starts = [early, late].concat();
            assert!(starts.is_sorted_by(|earlier, later| earlier < later), "{starts:?}");
            assert_eq!(starts.len() as u64 + lost_early + lost_late, 3);
        });
    }
}

mod records {
    use super::*;

    #[test]
    fn each_record_reaches_one_reader_of_the_queue_or_is_counted_as_lost() {
        with_preemptions(3, || {
            let recorder = builder().queue(1).build().unwrap();
            let mut record = recorder.0.empty_record.clone();
            let pop =
                |recorder: &Recorder| recorder.drain_queue().next().map(|record| record.number());
            let readers = [(); 2].map(|()| spawn(&recorder, pop));

            let mut queued = Vec::new();
            for number in 1..=3 {
                record.number = number;
                queued.extend(recorder.0.queue.push(&mut record).then_some(number));
            }

            let popped = readers.map(|reader| reader.join().unwrap());
            let mut received: Vec<_> = popped.into_iter().flatten().collect();
            received.sort_unstable();
            received.extend(recorder.drain_queue().map(|record| record.number()));
            assert_eq!(received, queued);
            recorder.0.queue.push(&mut record);
            assert_eq!(received.len() as u64 + record.records_lost(), 3);
        });
    }

    #[test]
    fn two_writers_lose_a_record_only_to_a_full_queue() {
        with_preemptions(3, || {
            let recorder = builder().queue(2).build().unwrap();
            let push = |recorder: &Recorder, number| {
                let mut record = CycleRecord { number, ..recorder.0.empty_record.clone() };
                assert!(recorder.0.queue.push(&mut record));
            };
            let rival = spawn(&recorder, move |recorder| push(recorder, 1));
            push(&recorder, 2);
            let early = recorder.take_queued();
            rival.join().unwrap();
            let all = early.into_iter().chain(recorder.take_queued());
            assert_eq!(all.map(|record| record.number()).sum::<u64>(), 1 + 2);
        });
    }

    #[test]
    fn a_record_on_its_way_back_keeps_no_cycle_from_a_free_one() {
        with_preemptions(3, || {
            let recorder = builder().max_open_cycles(1).build().unwrap();
            let borrow = |recorder: &Recorder| recorder.0.records.take();
            let mut held: Vec<_> = (0..SPARE_RECORDS).map(|_| borrow(&recorder).unwrap()).collect();
            let collector = spawn(&recorder, borrow);
            let (position, record) = held.remove(0);
            recorder.0.records.put_back(position, record);

            held.push(collector.join().unwrap().expect("one was free all along"));
            held.push(borrow(&recorder).expect("one came back"));
            assert!(borrow(&recorder).is_none(), "a record was lent twice");
        });
    }

    #[test]
    fn an_abandoned_cycle_returns_its_record_before_it_frees_its_place() {
        with_preemptions(2, || {
            let recorder = builder().max_open_cycles(1).build().unwrap();
            let _held = [(); SPARE_RECORDS].map(|()| recorder.0.records.take());
            let abandoned = recorder.begin_cycle().unwrap();
            let rival = spawn(&recorder, |recorder| recorder.begin_cycle().err());
            drop(abandoned);
            assert_ne!(rival.join().unwrap(), Some(RecordError::RecordsInUse));
        });
    }

    #[test]
    fn each_cycle_is_in_one_window_and_no_reader_sees_a_later_one_without_it() {
        with_preemptions(3, || {
            let recorder = builder().build().unwrap();
            // A bit for each cycle, so that a sum says which are in it.
            let finish = |recorder: &Recorder, cycle: u64| {
                recorder.0.summary.update(|summary| summary.unwrap().records_lost += cycle);
            };
            finish(&recorder, 0b001);
            let writer = spawn(&recorder, move |recorder| {
                finish(recorder, 0b010);
                finish(recorder, 0b100);
            });
            let taker = spawn(&recorder, |recorder| recorder.take_summary().records_lost());
            let read = recorder.summary().records_lost();

            let (taken, ()) = (taker.join().unwrap(), writer.join().unwrap());
            let is_prefix = |cycles: u64| cycles != 0 && (cycles + 1).is_power_of_two();
            assert!(is_prefix(taken), "took {taken:03b}");
            assert!(is_prefix(read) || is_prefix(read + taken), "read {read:03b}");
            assert_eq!(taken + recorder.summary().records_lost(), 0b111);
        });
    }
}

/// Two whole cycles have so many steps that these allow one switch: one owner stands still, at each
/// of its steps in turn, while the other runs.
mod owners {
    use super::*;

    #[test]
    fn cycles_on_two_threads_get_their_own_numbers_and_no_slots_count_twice() {
        with_preemptions(1, || {
            let mut builder = builder();
            let _ = builder.phase(crate::PhaseSpec::pause("serial"));
            let recorder = builder.max_listed_runs(0).queue(2).build().unwrap();
            recorder.slot(0).unwrap().add_marked(5);
            let rival = spawn(&recorder, empty_cycle);
            let records = [empty_cycle(&recorder), rival.join().unwrap()];

            assert_eq!(records[0].number() + records[1].number(), 1 + 2);
            let counted = records.each_ref().map(|record| record.work().objects_marked());
            let is_lost = counted.contains(&None);
            assert!(
                matches!((counted.iter().flatten().sum(), is_lost), (5, _) | (0, true)),
                "{counted:?}"
            );
            assert_eq!((recorder.summary().cycles(), recorder.drain_queue().count()), (2, 2));
        });
    }

    #[test]
    fn a_cycle_abandoned_on_another_thread_takes_nothing_from_an_open_one() {
        with_preemptions(1, || {
            let recorder = builder().build().unwrap();
            let cycle = recorder.begin_cycle().unwrap();
            let mut worker = recorder.join(0).unwrap();
            let rival = spawn(&recorder, |recorder| drop(recorder.begin_cycle().unwrap()));
            worker.scan(|burst| burst.add_marked(5));
            drop(worker);

            assert_eq!(marked(&cycle.finish().unwrap()), 5);
            rival.join().unwrap();
            let summary = recorder.summary();
            assert_eq!((summary.cycles(), summary.abandoned()), (1, 1));
        });
    }
}
