//! A run's heap over time: what was allocated, what stayed, and what another size would have done.
//!
//! [`History`] gathers the figures. [`Model`] replays them with more room, and [`trend`] looks at
//! what the collections left behind.

mod model;
mod spare;
pub mod trend;

use std::ops::RangeInclusive;

use mark_stats::{CycleRecord, PhaseRecord};

pub use self::model::{Model, Prediction, Unpredictable};
pub use self::spare::spare_memory;
use crate::libgc;
use crate::units::nanos;

/// A cause with a word that begins so would have come whatever the heap's size.
const FIXED_CAUSES: [&str; 12] = [
    "request",
    "explicit",
    "system.gc",
    "manual",
    "forced",
    "user",
    "timer",
    "periodic",
    "idle",
    "start-up",
    "finalizers",
    "weak-links",
];
/// A phase with one of these in its name visits the whole heap, and not only what is live.
const SWEEPING_PHASES: [&str; 4] = ["sweep", "reclaim", "clear", "prepare"];

/// One cycle that isn't young. Sizes are bytes, and times nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
struct Collection {
    /// What has filled the heap since the collection before.
    filled: f64,
    before: f64,
    after: f64,
    capacity: f64,
    live: Option<f64>,
    pause: f64,
    /// The part of the pause that grows with the heap.
    sweep: f64,
    has_fixed_cause: bool,
}

#[derive(Default)]
pub struct History {
    collections: Vec<Collection>,
    /// The number of the last cycle read and the bytes that it left, whether or not it was chosen.
    last: Option<(u64, Option<u64>)>,
    /// The bytes left by the last cycle that wasn't young.
    last_old_after: u64,
    is_generational: bool,
    /// The last cause that was given, and whether it is fixed. Most cycles repeat it.
    last_cause: (String, bool),
    /// Chosen cycles that aren't young, and lack the sizes to be among the collections.
    unsized_cycles: u64,
    /// The chosen young cycles, and their nanoseconds of pause.
    pub young_cycles: u64,
    pub young_pause: u64,
    /// What each byte allocated did to fill the heap, before the last collection.
    filled_per_byte: Option<f64>,
    /// What filled the heap after the last cycle, if the run's end says.
    tail: Option<f64>,
    /// If it doesn't, the most that can have been allocated then: as much as before that cycle.
    unseen_tail: u64,
    /// Bytes allocated in all.
    pub allocated: Option<u64>,
    /// Some of that was worked out from the sizes before and after cycles.
    pub is_derived: bool,
    /// The largest capacity, or with none given, the most bytes in use.
    pub peak: Option<u64>,
    /// As the last cycle gave them.
    pub limit: Option<u64>,
    pub divisor: Option<u64>,
    /// The whole run's time in the kernel, over its peak of resident memory.
    pub system_nanos_per_byte: Option<f64>,
}

impl History {
    /// Takes every cycle of the run, in order.
    pub fn add(&mut self, record: &CycleRecord, is_chosen: bool) {
        let left: Option<u64> = match self.last.replace((record.number(), record.heap_after())) {
            Some((number, after)) => {
                after.filter(|_| number.checked_add(1) == Some(record.number()))
            }
            None => (record.number() == 1).then_some(0),
        };
        self.is_generational |= record.is_young();
        if is_chosen {
            self.add_chosen(record, left);
        }
        if let Some(after) = record.heap_after().filter(|_| !record.is_young()) {
            self.last_old_after = after;
        }
    }

    /// `left` is what the cycle just before it left in use.
    fn add_chosen(&mut self, record: &CycleRecord, left: Option<u64>) {
        let before: Option<u64> = record.heap_before();
        let derived: Option<u64> =
            before.zip(left).map(|(now, left): (u64, u64)| now.saturating_sub(left));
        let allocated: Option<u64> = record.allocated_bytes().or(derived);
        self.is_derived |= allocated.is_some() && record.allocated_bytes().is_none();
        self.count_allocation(allocated);
        self.unseen_tail = allocated.unwrap_or(0);
        self.peak = self.peak.max(record.heap_capacity()).max(before).max(record.heap_after());
        (self.limit, self.divisor) = (record.heap_limit(), record.free_space_divisor());

        let pause: u64 = record.pause_time().map_or(0, nanos);
        if record.is_young() {
            self.young_cycles += 1;
            self.young_pause = self.young_pause.saturating_add(pause);
            return;
        }
        // Where young cycles free most of what is allocated, only their survivors fill the heap.
        let filled: Option<u64> = if self.is_generational {
            before.map(|before: u64| before.saturating_sub(self.last_old_after))
        } else {
            let freed: u64 = record.work().counter(libgc::FREED_BYTES).unwrap_or(0);
            // Rounding to blocks may take more of the heap than the bytes that were asked for.
            allocated.map(|allocated: u64| allocated.saturating_sub(freed)).max(derived)
        };
        // A collector that gives no size before its cycles is taken to collect when it is full.
        let Some((filled, before)) = filled.zip(before.or(record.heap_capacity())) else {
            self.unsized_cycles += 1;
            return;
        };
        if let Some(allocated @ 1..) = allocated {
            self.filled_per_byte = Some(filled as f64 / allocated as f64);
        }
        let has_fixed_cause: bool = record.cause().is_some_and(|it: &str| self.is_fixed(it));
        self.collections.push(Collection {
            filled: filled as f64,
            before: before as f64,
            after: record.heap_after().or(record.live_bytes()).unwrap_or(before) as f64,
            capacity: record.heap_capacity().unwrap_or(0).max(before) as f64,
            live: record.live_bytes().map(|live: u64| live as f64),
            pause: pause as f64,
            sweep: sweep_time(record).min(pause) as f64,
            has_fixed_cause,
        });
    }

    fn is_fixed(&mut self, cause: &str) -> bool {
        if self.last_cause.0 != cause {
            self.last_cause = (cause.to_owned(), is_fixed(cause));
        }
        self.last_cause.1
    }

    /// Takes the bytes allocated after the last cycle, and the capacity, at the run's end.
    pub fn close(&mut self, allocated: Option<u64>, capacity: Option<u64>) {
        self.count_allocation(allocated);
        self.unseen_tail = if allocated.is_some() { 0 } else { self.unseen_tail };
        let filled = |bytes: u64| bytes as f64 * self.filled_per_byte.unwrap_or(1.0);
        self.tail = allocated.filter(|_| !self.is_generational).map(filled);
        self.peak = self.peak.max(capacity);
    }

    /// The least and the most bytes that the run may have allocated, as a measure of its work. There
    /// is none if most pause time doesn't follow from allocation.
    pub fn work(&self, is_libgc: bool) -> Option<RangeInclusive<f64>> {
        let pause_of = |is_fixed: bool| -> f64 {
            let some =
                self.collections.iter().filter(|it: &&Collection| it.has_fixed_cause == is_fixed);
            // libgc's start-up is all the pause time of a run that never fills its heap.
            some.filter(|it: &&Collection| it.before > 0.0).map(|it: &Collection| it.pause).sum()
        };
        let is_driven: bool = pause_of(false) + self.young_pause as f64 >= pause_of(true);
        // What libgc puts into partly used blocks doesn't show in its sizes.
        let is_sound: bool = !(is_libgc && self.is_derived);
        let least: f64 = self.allocated.filter(|&it: &u64| it > 0 && is_driven && is_sound)? as f64;
        Some(least..=least + self.unseen_tail as f64)
    }

    fn count_allocation(&mut self, bytes: Option<u64>) {
        self.allocated = self.allocated.into_iter().chain(bytes).reduce(u64::saturating_add);
    }
}

/// A cause that speaks of allocation or a full heap is not fixed, whatever else it says.
fn is_fixed(cause: &str) -> bool {
    let cause: String = cause.to_lowercase().replace('_', " ");
    let mut words = cause.split(|c: char| !(c.is_alphanumeric() || ".-".contains(c)));
    let is_of_filling: bool =
        cause.contains("alloc") || cause.contains("heap") && cause.contains("full");
    !is_of_filling
        && words.any(|word: &str| FIXED_CAUSES.iter().any(|it: &&str| word.starts_with(it)))
}

fn sweep_time(record: &CycleRecord) -> u64 {
    let sweeps = |phase: &PhaseRecord<'_>| {
        let is_sweep = |name: &str| SWEEPING_PHASES.iter().any(|word: &&str| name.contains(word));
        // A phase within a sweep is counted with it.
        let outer = || phase.path().strip_suffix(phase.name()).unwrap_or_default();
        let is_only_sweep = || !phase.name().starts_with("mark") && is_sweep(phase.name());
        phase.is_pause() && !phase.is_part() && is_only_sweep() && !is_sweep(outer())
    };
    let times = record.phases().filter(sweeps).filter_map(|phase: PhaseRecord<'_>| phase.time());
    times.map(nanos).fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::is_fixed;

    #[test]
    fn only_a_cause_that_owes_nothing_to_the_heap_is_fixed() {
        assert!(
            ["requested", "System.gc()", "user_request", "start-up", "finalizers"]
                .into_iter()
                .all(is_fixed)
        );
        let others =
            ["allocation request", "forced: heap full", "restart", "Concurrent Start", "unforced"];
        assert!(!others.into_iter().any(is_fixed));
    }
}
