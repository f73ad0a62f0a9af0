//! Cycles and phases that overlap or touch.

use mark_stats::PhaseSpec;
use proptest::prelude::*;
use serde_json::json;

use crate::cycles::{self, MS, finish, tangle};
use crate::support::Clocks;
use crate::timeline::Timeline;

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
