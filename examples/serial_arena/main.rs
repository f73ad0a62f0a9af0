//! A serial, incremental collector: the heap of a small interpreter, on `gc-arena`.
//!
//! `cargo run --release --example serial_arena` prints the summary, or writes what `MARK_STATS`
//! names. The statistics are all in `stats.rs`.

mod stats;

use gc_arena::arena::CollectionPhase;
use gc_arena::{Arena, Collect, Gc, Mutation, Rootable};
use mark_stats::BuildError;

use stats::Stats;

/// The interpreter has this many variables, and each holds a list of so many pairs.
const VARIABLES: usize = 100;
const LIST_PAIRS: usize = 1000;

#[derive(Collect)]
#[collect(no_drop)]
struct Pair<'gc> {
    head: usize,
    tail: List<'gc>,
}

type List<'gc> = Option<Gc<'gc, Pair<'gc>>>;
type Variables = Rootable![Vec<List<'_>>];

struct Heap {
    arena: Arena<Variables>,
    /// The bytes allocated since the last cycle began.
    newly_allocated: u64,
}

impl Heap {
    fn new() -> Self {
        Self { arena: Arena::new(|_| vec![None; VARIABLES]), newly_allocated: 0 }
    }

    /// The size of the objects, without the arena's headers. The arena counts only objects.
    fn bytes(&self) -> u64 {
        (self.arena.metrics().total_gc_count() * size_of::<Pair<'_>>()) as u64
    }

    fn is_between_cycles(&self) -> bool {
        self.arena.collection_phase() == CollectionPhase::Sleeping
    }

    /// Gives a variable a new list, which makes garbage of its old one.
    fn assign(&mut self, variable: usize) {
        self.arena.mutate_root(|mutation: &Mutation<'_>, variables: &mut Vec<List<'_>>| {
            variables[variable] =
                (0..LIST_PAIRS).fold(None, |tail: Option<Gc<'_, Pair<'_>>>, head: usize| {
                    Some(Gc::new(mutation, Pair { head, tail }))
                });
        });
        self.newly_allocated += (LIST_PAIRS * size_of::<Pair<'_>>()) as u64;
    }
}

/// Runs at least so many steps, and goes on until no cycle is under way.
fn interpret(heap: &mut Heap, stats: &mut Stats, steps: usize) {
    let mut step: usize = 0;
    while step < steps || !heap.is_between_cycles() {
        heap.assign(step % VARIABLES);
        if heap.arena.metrics().allocation_debt() > 0.0 {
            stats.collect_debt(heap);
        }
        step += 1;
    }
}

fn main() -> Result<(), BuildError> {
    interpret(&mut Heap::new(), &mut Stats::start("summary")?, 10_000);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_increment_is_a_pause_and_the_heap_is_as_the_arena_says() {
        let (mut heap, mut stats) = (Heap::new(), Stats::start("summary").unwrap());
        let (mut cycles, mut increments, mut allocated, mut peak) = (0, 0, 0, 0);
        let mut step = 0;
        while cycles < 12 {
            heap.assign(step % VARIABLES);
            step += 1;
            if heap.arena.metrics().allocation_debt() > 0.0 {
                if heap.is_between_cycles() {
                    (allocated, peak) =
                        (step * LIST_PAIRS * size_of::<Pair>(), heap.bytes().max(peak));
                }
                stats.collect_debt(&mut heap);
                increments += 1;
                cycles += u64::from(heap.is_between_cycles());
            }
        }

        let summary = stats.recorder.summary();
        assert_eq!((summary.cycles(), summary.abandoned()), (12, 0));
        assert_eq!(stats.recorder.calls_refused(), 0);
        assert!(increments > 2 * cycles);
        assert_eq!(summary.kind("full").unwrap().pause_times().count(), increments);
        assert_eq!(summary.allocated_bytes(), Some(allocated as u64));
        assert!(summary.peak_heap_bytes().unwrap() >= peak);
        assert_eq!(summary.work().objects_scanned(), None);
    }

    #[test]
    fn garbage_is_freed_with_the_recorder_off() {
        let (mut heap, mut stats) = (Heap::new(), Stats::start("").unwrap());
        interpret(&mut heap, &mut stats, 20 * VARIABLES);
        assert!(!stats.recorder.is_enabled());
        assert!(heap.arena.metrics().total_gc_count() < 10 * VARIABLES * LIST_PAIRS);
    }

    #[test]
    fn the_statistics_take_under_40_lines() {
        let lines = include_str!("stats.rs").lines().map(str::trim);
        assert!(lines.filter(|line| !line.is_empty() && !line.starts_with("//")).count() < 40);
    }
}
