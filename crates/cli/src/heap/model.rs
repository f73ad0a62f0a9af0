//! Replays a run with a larger heap.
//!
//! Progress is measured in the bytes that have filled the heap. After a collection the program has
//! the room that it had at that point of the recorded run, plus the extra heap. When that is used up
//! it collects, and pauses for as long as the recorded collections around that point did.
//!
//! | What | How it is treated |
//! |---|---|
//! | phases named for sweeping, reclaiming, clearing or preparing | grow with the heap |
//! | fresh memory | costs what the run's own did, as far as its time in the kernel shows |
//! | cycles whose cause is a request, a timer, start-up or a full table, or that began early | stay where they were |
//! | a collector that starts at part of its capacity | gets that part of the extra heap |
//! | young cycles | stay as they were; their survivors fill the heap |

use statrs::statistics::{Data, Median};

use super::{Collection, History};

/// The least and the most nanoseconds that the first touch of a byte is taken to cost: from 0.25 to
/// 1 ms for a MiB. A brief run's time in the kernel is too coarse to show less, and one that shows
/// more was probably busy with files. A run that doesn't say pays the most.
const FRESH_BYTE_NANOS: [f64; 2] = [0.25, 1.0];
/// Collections that usually begin with less of the heap in use than this aren't started by its
/// filling up. A copying collector has half.
const LEAST_USUAL_FILL: f64 = 0.4;
/// A collection that begins with less than this share of the usual fill was started by something
/// else.
const FULL_ENOUGH: f64 = 0.85;
/// libgc uses all of its heap, so this is a share of the whole. It is low since a large object may
/// find no place while much is free.
const FULL_ENOUGH_FOR_LIBGC: f64 = 0.5;
/// The share of the collections that may lack a record or sizes.
const MOST_UNKNOWN: f64 = 0.05;

/// Why a run can't be replayed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unpredictable {
    /// No collection has sizes and was started by allocation, so there is nothing to put off.
    NothingToReplay,
    CyclesUnknown,
    /// Holds the share of the heap that is usually in use when a collection begins.
    NotStartedByFilling(f64),
    /// libgc's incremental mode collects by the bytes allocated alone.
    Incremental,
}

/// What a run would have been with another heap. Sizes are bytes, and times nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    /// The heap, from the start to the end.
    pub size: u64,
    /// Young cycles and their pauses are included, unchanged.
    pub cycles: u64,
    pub pause: u64,
    /// Pause time saved, less the cost of touching fresh memory. It may be negative.
    pub saves: f64,
}

pub struct Model<'a> {
    history: &'a History,
    /// The share of the heap that is usually in use when a collection begins.
    usual_fill: f64,
    /// The pauses of all the collections together.
    recorded_pause: f64,
    /// The progress at each collection, and whether the heap's filling up started it. Each size
    /// that is tried goes through all of these.
    steps: Vec<(f64, bool)>,
}

impl<'a> Model<'a> {
    /// `missing` is the number of cycles that left no record.
    pub fn of(history: &'a History, missing: u64, is_libgc: bool) -> Result<Self, Unpredictable> {
        let collections: &[Collection] = &history.collections;
        let fills: Vec<f64> = collections.iter().filter_map(Collection::fill).collect();
        if fills.is_empty() {
            return Err(Unpredictable::NothingToReplay);
        }
        let unknown: f64 = missing as f64 + history.unsized_cycles as f64;
        if unknown > MOST_UNKNOWN * (collections.len() as u64 + history.young_cycles) as f64 {
            return Err(Unpredictable::CyclesUnknown);
        }
        let usual_fill: f64 = Data::new(fills.clone()).median();
        let least_fill: f64 =
            if is_libgc { FULL_ENOUGH_FOR_LIBGC } else { usual_fill * FULL_ENOUGH };
        let early: usize = fills.iter().filter(|&&fill: &&f64| fill < least_fill).count();
        if usual_fill < LEAST_USUAL_FILL || early * 4 > fills.len() {
            return Err(Unpredictable::NotStartedByFilling(usual_fill));
        }
        let steps = collections.iter().scan(0.0, |position: &mut f64, it: &Collection| {
            *position += it.filled;
            Some((*position, it.was_full(least_fill)))
        });
        let recorded_pause: f64 = collections.iter().map(|it: &Collection| it.pause).sum();
        Ok(Self { history, usual_fill, recorded_pause, steps: steps.collect() })
    }

    /// The least size that can be predicted. From a smaller one, the collector's own rule for
    /// growing would decide.
    pub fn least_size(&self) -> u64 {
        self.history.peak.unwrap_or(0)
    }

    /// The run with a heap of `size` bytes from its start.
    pub fn predict(&self, size: u64) -> Prediction {
        let (history, heap): (&History, f64) = (self.history, size as f64);
        let collections: &[Collection] = &history.collections;
        let (mut cycles, mut pause): (u64, f64) = (0, 0.0);
        // The progress at which the heap is next full.
        let mut full_at: f64 = self.room(0, heap);
        for (index, &(end, was_full)) in self.steps.iter().enumerate() {
            if was_full && full_at > end {
                continue;
            }
            let rooms: [f64; 2] = [self.room(index, heap), self.room(index + 1, heap)];
            let pause_of = |at: usize| collections[at].pause_with(heap);
            let pauses: [f64; 2] = [pause_of(index.saturating_sub(1)), pause_of(index)];
            // No room is shorter than its recorded stretch, so a stretch has at most one of these.
            if full_at < end || full_at == end && was_full {
                let part: f64 = (1.0 - (end - full_at) / collections[index].filled).max(0.0);
                (cycles, pause) = (cycles + 1, pause + between(pauses, part));
                full_at += between(rooms, part);
            }
            if !was_full {
                (cycles, pause, full_at) = (cycles + 1, pause + pauses[1], end + rooms[1]);
            }
        }
        let last: &Collection = collections.last().expect("a model has a collection");
        let end: f64 = self.steps[collections.len() - 1].0 + self.tail();
        if full_at < end {
            (cycles, pause) = (cycles + 1, pause + last.pause_with(heap));
        }

        let first_kept: f64 = (collections[0].before - collections[0].filled).max(0.0);
        let fresh: f64 = (heap.min(first_kept + end) - self.least_size() as f64).max(0.0);
        Prediction {
            size,
            cycles: cycles + history.young_cycles,
            pause: (pause as u64).saturating_add(history.young_pause),
            saves: self.recorded_pause - pause - fresh * self.fresh_byte_nanos(),
        }
    }

    /// The share of the capacity that the later half of the collections left to the program, and
    /// whether the capacity grew among them.
    pub fn late_room(&self) -> (f64, bool) {
        let all = self.history.collections.iter().zip(&self.steps);
        let all: Vec<&Collection> = all
            .filter_map(|(it, step): (&Collection, &(f64, bool))| step.1.then_some(it))
            .collect();
        let late: &[&Collection] = &all[all.len() / 2..];
        let rooms: Vec<f64> = late.iter().map(|it: &&Collection| it.filled / it.capacity).collect();
        let has_grown: bool = late.len() < 3 || late[late.len() - 1].capacity > late[0].capacity;
        (Data::new(rooms).median(), has_grown)
    }

    fn fresh_byte_nanos(&self) -> f64 {
        let [least, most]: [f64; 2] = FRESH_BYTE_NANOS;
        self.history.system_nanos_per_byte.map_or(most, |nanos: f64| nanos.clamp(least, most))
    }

    /// The bytes that can be filled in the stretch that led to the collection `index`, or to the
    /// run's end.
    fn room(&self, index: usize, heap: f64) -> f64 {
        let collections: &[Collection] = &self.history.collections;
        let Some(it) = collections.get(index) else {
            return self.room(index - 1, heap).max(self.tail());
        };
        let extra: f64 = if self.steps[index].1 {
            self.usual_fill * (heap - it.capacity)
        } else {
            self.usual_fill * heap.max(it.capacity) - it.before
        };
        it.filled + extra.max(0.0)
    }

    /// Where the run's end doesn't say, it is taken to have come halfway to the next collection.
    fn tail(&self) -> f64 {
        let last: Option<&Collection> = self.history.collections.last();
        self.history.tail.unwrap_or(last.map_or(0.0, |it: &Collection| it.filled / 2.0))
    }
}

impl Collection {
    /// The share of the heap that was in use, if allocation may have started it.
    fn fill(&self) -> Option<f64> {
        (!self.has_fixed_cause && self.filled > 0.0 && self.capacity > 0.0)
            .then(|| self.before / self.capacity)
    }

    fn was_full(&self, least_fill: f64) -> bool {
        self.fill().is_some_and(|fill: f64| fill >= least_fill)
    }

    fn pause_with(&self, heap: f64) -> f64 {
        // A nearly empty heap's sweep is all overhead, and says nothing of a byte's cost.
        const LEAST_HEAP: f64 = (4 << 20) as f64;
        let growth: f64 =
            if self.has_fixed_cause { 1.0 } else { heap / self.capacity.max(LEAST_HEAP) };
        self.pause + self.sweep * (growth - 1.0).max(0.0)
    }
}

fn between([from, to]: [f64; 2], part: f64) -> f64 {
    from * (1.0 - part) + to * part
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MIB: f64 = (1 << 20) as f64;

    /// `cycles` collections of a full heap of 30 MiB, of which 20 are live. Each takes 50 ms.
    fn steady(cycles: usize) -> History {
        let each = Collection {
            filled: 10.0 * MIB,
            before: 30.0 * MIB,
            after: 20.0 * MIB,
            capacity: 30.0 * MIB,
            pause: 50e6,
            ..Collection::default()
        };
        let collections = vec![each; cycles];
        History { collections, tail: Some(0.0), peak: Some(30 << 20), ..History::default() }
    }

    fn predict(history: &History, mebibytes: u64) -> Prediction {
        Model::of(history, 0, false).unwrap().predict(mebibytes << 20)
    }

    #[test]
    fn four_times_the_room_takes_a_quarter_of_the_cycles_and_pays_for_fresh_memory() {
        let found = predict(&steady(40), 60);
        assert_eq!((found.cycles, found.pause), (10, 500_000_000));
        assert_eq!(found.saves, 1500e6 - 30.0 * MIB);
    }

    #[test]
    fn fresh_memory_costs_what_the_runs_own_did_within_bounds() {
        for (measured, taken) in [(0.5, 0.5), (0.0, 0.25), (40.0, 1.0)] {
            let history = History { system_nanos_per_byte: Some(measured), ..steady(40) };
            assert_eq!(predict(&history, 60).saves, 1500e6 - taken * 30.0 * MIB);
        }
    }

    #[test]
    fn a_sweep_grows_with_the_heap() {
        let mut history = steady(40);
        history.collections.iter_mut().for_each(|it| it.sweep = 10e6);
        assert_eq!(predict(&history, 60).pause, 10 * 60_000_000);
    }

    #[test]
    fn memory_that_the_program_never_reaches_costs_nothing() {
        let found = predict(&steady(4), 1000);
        assert_eq!((found.cycles, found.saves), (0, 200e6 - 30.0 * MIB));
    }

    #[test]
    fn requested_collections_stay_and_each_empties_the_heap() {
        let mut history = steady(40);
        history.collections.iter_mut().skip(2).step_by(3).for_each(|it| it.has_fixed_cause = true);
        assert_eq!(predict(&history, 60).cycles, 13);
    }

    #[test]
    fn a_run_that_its_heap_does_not_explain_is_not_replayed() {
        let why = |history: &History, missing| Model::of(history, missing, false).err();
        assert_eq!(why(&steady(40), 3), Some(Unpredictable::CyclesUnknown));
        let mut history = steady(40);
        history.collections.iter_mut().for_each(|it| it.capacity *= 4.0);
        assert_eq!(why(&history, 0), Some(Unpredictable::NotStartedByFilling(0.25)));
        history.collections.iter_mut().for_each(|it| it.has_fixed_cause = true);
        assert_eq!(why(&history, 0), Some(Unpredictable::NothingToReplay));
    }

    #[test]
    fn libgc_with_half_of_its_heap_free_was_not_started_by_filling_it() {
        let mut history = steady(40);
        history.collections.iter_mut().for_each(|it| it.capacity = it.before / 0.45);
        assert!(Model::of(&history, 0, false).is_ok());
        assert!(matches!(Model::of(&history, 0, true), Err(Unpredictable::NotStartedByFilling(_))));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_recorded_heap_replays_exactly(
            cycles in prop::collection::vec((1..50u32, 0..50u32, 1..100u32, prop::bool::weighted(0.2)), 1..40),
        ) {
            let collection = |&(filled, kept, pause, has_fixed_cause): &(u32, u32, u32, bool)| {
                let (filled, before) = (f64::from(filled) * MIB, f64::from(filled + kept) * MIB);
                let pause = pause.into();
                Collection { filled, before, capacity: before, pause, has_fixed_cause, ..Collection::default() }
            };
            let history = History { collections: cycles.iter().map(collection).collect(), ..History::default() };
            if let Ok(model) = Model::of(&history, 0, false) {
                let same = model.predict(0);
                prop_assert_eq!((same.cycles, same.saves), (cycles.len() as u64, 0.0));
            }
        }
    }
}
