//! Runs cycles: begins each phase, hands its job to the workers, and ends it.

use std::thread::Scope;

use anyhow::Result;
use mark_stats::{CpuError, CpuGroup, CpuLoan, Cycle, FinishedCycle, Recorder};

use crate::arena::Arena;
use crate::mark::Marking;
use crate::mutator::Mutator;
use crate::plan::{Plan, Step};
use crate::pool::Pool;

pub struct Collector<'a> {
    recorder: &'a Recorder,
    plan: Plan,
    pool: Pool<'a>,
    mutator: Option<Mutator>,
}

impl<'a> Collector<'a> {
    /// Starts the threads, which end when the collector is dropped.
    pub fn start(
        scope: &'a Scope<'a, '_>,
        marking: &'a Marking<'a>,
        recorder: &'a Recorder,
        plan: Plan,
    ) -> Result<Self> {
        let is_concurrent: bool = plan.steps.iter().any(|step: &Step| step.is_concurrent);
        let mutator: Option<Mutator> =
            is_concurrent.then(|| Mutator::start(scope, marking)).transpose()?;
        let pool: Pool<'a> = Pool::start(scope, marking, recorder)?;
        Ok(Self { recorder, plan, pool, mutator })
    }

    /// Marks the heap with that many of the pool's threads.
    pub fn collect(&mut self, arena: &mut Arena, workers: usize) -> Result<FinishedCycle> {
        // This thread does other things between cycles, so it only lends its time.
        let _loan: Result<CpuLoan<'_>, CpuError> = self.recorder.cpu().lend(CpuGroup::GC_SERVICE);
        let mut cycle: Cycle = self.recorder.cycle();
        arena.describe_before(&mut cycle);
        // A mistake in the statistics is kept for the end, so that it can't cut the marking short.
        let (mut recorded, mut live_bytes) = (Ok(()), 0);
        for step in &self.plan.steps {
            recorded = recorded.and(cycle.repeat(step.phase));
            // Inside the phase, since the time that the mutator takes to stop is part of a pause.
            if let Some(mutator) = &mut self.mutator {
                mutator.set_running(step.is_concurrent)?;
            }
            live_bytes += self.pool.run(step.job, workers)?;
            recorded = recorded.and(cycle.end(step.phase));
        }
        arena.free_all_but(live_bytes);
        cycle.set_heap_after(live_bytes);
        Ok(recorded.and(cycle.finish())?)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use proptest::prelude::*;

    use super::*;
    use crate::heap::{self, Heap, Shape, arbitrary};

    /// Objects marked, objects scanned and bytes scanned, in each of three cycles. The second has
    /// half the workers.
    fn mark(heap: &Heap, workers: usize, concurrent: bool) -> [[Option<u64>; 3]; 3] {
        let mut builder = Recorder::builder(workers);
        let plan = Plan::declare(&mut builder, concurrent);
        let recorder = builder.build().unwrap();
        let marking = Marking::new(heap, workers, plan.steals);
        thread::scope(|scope| {
            let mut collector = Collector::start(scope, &marking, &recorder, plan).unwrap();
            [workers, workers.div_ceil(2), workers].map(|workers| {
                let record = collector.collect(&mut Arena::full(heap.bytes()), workers).unwrap();
                let work = record.work();
                assert_eq!(record.workers().count(), workers);
                assert_eq!(record.heap_after(), work.bytes_scanned());
                [work.objects_marked(), work.objects_scanned(), work.bytes_scanned()]
            })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..arbitrary::config() })]

        #[test]
        fn the_marker_finds_what_a_serial_walk_finds(
            sample in arbitrary::snapshots(),
            workers in 1..5usize,
            concurrent: bool,
        ) {
            let heap = heap::read(sample.json.as_bytes()).unwrap();
            let (objects, bytes) = sample.reachable;
            prop_assert_eq!(mark(&heap, workers, concurrent), [[objects, objects, bytes].map(Some); 3]);
        }
    }

    #[test]
    fn every_shape_is_marked_exactly_with_or_without_a_mutator() {
        for shape in [Shape::Mixed, Shape::Tree, Shape::Chain, Shape::Array] {
            let heap = heap::generate(shape, 40_000);
            let (objects, bytes) = heap.reachable();
            for (workers, concurrent) in [(1, false), (3, false), (8, false), (1, true), (3, true)]
            {
                let expected = [[objects, objects, bytes].map(Some); 3];
                assert_eq!(
                    mark(&heap, workers, concurrent),
                    expected,
                    "{shape:?} {workers} {concurrent}"
                );
            }
        }
    }
}
