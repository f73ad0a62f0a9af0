//! Cycles and phases that overlap or touch.

use mark_stats::{CycleRecord, PhaseSpec};
use proptest::prelude::*;
use serde_json::json;

use crate::cycles::{self, MS, finish};
use crate::support::Clocks;
use crate::timeline::Timeline;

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
    let close = |mut cycle: mark_stats::Cycle| {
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

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn any_cycles_and_phases_are_all_drawn(steps in prop::collection::vec(any::<u8>(), 0..200)) {
        let (records, spans) = tangle(MS, 1, &steps);
        prop_assert_eq!(Timeline::of(&records).events("X").count(), spans);
    }
}

#[test]
fn cycles_that_overlap_in_a_chain_take_turns_on_two_tracks() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let _ = builder.phase(PhaseSpec::pause("unused"));
    let recorder = builder.build().unwrap();
    let (mut earlier, mut records) = (recorder.begin_cycle().unwrap(), Vec::new());
    for _ in 0..4 {
        clocks.idle(10);
        let later = recorder.begin_cycle().unwrap();
        clocks.idle(10);
        records.push(finish(std::mem::replace(&mut earlier, later)));
    }
    let timeline = Timeline::of(&records);
    assert_eq!(timeline.track_names(), ["cycles", "cycles #2"]);
    assert_eq!(timeline.track("cycles"), json!([["full", 0, 20], ["full", 30, 30]]));
    assert_eq!(timeline.track("cycles #2"), json!([["full", 10, 30], ["full", 50, 30]]));
}

#[test]
fn a_phase_that_overlaps_its_sibling_takes_its_children_to_another_track() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let [mark, sweep] = ["mark", "sweep"].map(|name| builder.phase(PhaseSpec::concurrent(name)));
    let large = builder.phase(PhaseSpec::concurrent("large").within(sweep));
    let mut cycle = builder.build().unwrap().begin_cycle().unwrap();
    for phase in [mark, sweep, large] {
        cycle.begin(phase).unwrap();
        clocks.idle(10);
    }
    for phase in [large, mark, sweep] {
        cycle.end(phase).unwrap();
        clocks.idle(10);
    }
    let timeline = Timeline::of(&[finish(cycle)]);
    assert_eq!(timeline.track("cycles"), json!([["full", 0, 60], ["mark", 0, 40]]));
    assert_eq!(timeline.track("cycles #2"), json!([["sweep", 10, 40], ["sweep/large", 20, 10]]));
}

#[test]
fn more_cycles_at_one_time_than_there_are_tracks_to_remember_are_all_drawn() {
    let record = cycles::parallel().remove(0);
    let one = Timeline::of(std::slice::from_ref(&record));
    let all = Timeline::of(&vec![record; 250]);
    assert_eq!(all.events("X").count(), 250 * one.events("X").count());
    assert_eq!(all.track_names().len(), 250 * one.track_names().len());
}
