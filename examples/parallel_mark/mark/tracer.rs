//! One worker's marking, and all of its statistics.

use std::ops::Range;

use crossbeam_deque::Worker as Deque;
use mark_stats::{Burst, Part, Worker};

use super::Marking;
use super::stealing::Task;
use crate::heap::{ObjectId, Reference};
use crate::plan::{Job, Seed};

/// The most references scanned at a go. The rest of a longer array goes back on the queue.
const CHUNK: usize = 4096;

pub struct Tracer<'a> {
    marking: &'a Marking<'a>,
    index: usize,
    queue: Deque<Task>,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(marking: &'a Marking<'a>, index: usize, queue: Deque<Task>) -> Self {
        Self { marking, index, queue }
    }

    pub fn index(&self) -> usize {
        self.index
    }

    /// Does its share of `job`, as one of `workers`.
    pub fn run(&self, job: Job, workers: usize, worker: &mut Worker<'_>) {
        let (bits, barrier) = (&self.marking.bits, &self.marking.barriers[workers - 1]);
        match job.seed {
            Some(Seed::Roots { clear, roots }) => {
                timed(worker, clear, |_| bits.clear(self.index, workers));
                worker.sync(|| barrier.wait());
                if self.index == 0 {
                    timed(worker, roots, |worker: &mut Worker<'_>| {
                        worker.scan(|burst: &mut Burst<'_>| self.mark_root(burst))
                    });
                }
            }
            Some(Seed::Cards { find }) => {
                timed(worker, find, |worker: &mut Worker<'_>| {
                    worker.scan(|_| self.queue_dirty_cards(workers))
                });
                // An unmarked object on a cleaned card is left to whoever marks it, who must see
                // the store that dirtied the card. So nobody marks until all cards are cleaned.
                worker.sync(|| barrier.wait());
            }
            None => {}
        }
        if let Some(trace) = job.trace {
            timed(worker, trace, |worker: &mut Worker<'_>| self.trace(workers, worker));
        }
    }

    fn mark_root(&self, burst: &mut Burst<'_>) {
        burst.add_marked(self.marking.bits.mark(ObjectId::ROOT).into());
        self.queue.push(Task::new(ObjectId::ROOT));
    }

    fn queue_dirty_cards(&self, workers: usize) {
        let Marking { bits, cards, .. } = self.marking;
        for object in
            cards.clean(self.index, workers).filter(|&object: &ObjectId| bits.is_marked(object))
        {
            self.queue.push(Task { from_card: true, ..Task::new(object) });
        }
    }

    fn trace(&self, workers: usize, worker: &mut Worker<'_>) {
        loop {
            worker.scan(|burst: &mut Burst<'_>| {
                let mut next: Option<Task> = None;
                while let Some(task) = next.or_else(|| self.queue.pop()) {
                    next = self.scan(task, burst).map(Task::new);
                }
            });
            let steal = || self.marking.market.steal_or_terminate(self.index, workers, &self.queue);
            if !worker.wait_for_work(steal) {
                return;
            }
            worker.add(self.marking.steals, 1);
        }
    }

    /// Marks an object's children and queues all but one, which it returns to be scanned next.
    /// A list thus never touches the queue.
    // Inlined so that the burst's counts stay in registers.
    #[inline(always)]
    fn scan(&self, task: Task, burst: &mut Burst<'_>) -> Option<ObjectId> {
        let Marking { heap, bits, .. } = self.marking;
        let (mut references, mut bytes): (&[Reference], u64) =
            (heap.references(task.object), heap.size(task.object));
        if references.len() > CHUNK {
            let chunk: Range<usize> = task.first_reference as usize
                ..references.len().min(task.first_reference as usize + CHUNK);
            if chunk.end < references.len() {
                self.queue.push(Task { first_reference: chunk.end as u32, ..task });
                burst.add_split_arrays(1);
            }
            // Each chunk counts its part of the array's size, rounded so that the parts add up.
            let bytes_before = |reference: usize| {
                (u128::from(bytes) * reference as u128 / references.len() as u128) as u64
            };
            bytes = bytes_before(chunk.end) - bytes_before(chunk.start);
            references = &references[chunk];
        }

        let objects: u64 = u64::from(task.first_reference == 0);
        if task.from_card {
            burst.add_card_clean(objects, bytes);
        } else {
            burst.add_scanned(objects, bytes);
        }

        let mut next: Option<ObjectId> = None;
        // Backward, so that the first child is scanned first, as it tends to lie next in memory.
        for child in references.iter().rev().map(|reference: &Reference| reference.load()) {
            if bits.mark(child) {
                burst.add_marked(1);
                if let Some(sibling) = next.replace(child) {
                    self.queue.push(Task::new(sibling));
                }
            }
        }
        next
    }
}

/// Does `work` as a part of the phase. A part that can't be timed is still done.
fn timed<'w>(worker: &mut Worker<'w>, part: Part, work: impl FnOnce(&mut Worker<'w>)) {
    let _ = worker.begin(part);
    work(worker);
    let _ = worker.end(part);
}

#[cfg(test)]
mod tests {
    use mark_stats::Recorder;

    use super::*;
    use crate::heap::{self, Shape};
    use crate::mutator::Shuffler;

    const OBJECTS: u64 = 20_000;

    /// Marks a third of a heap, lets the mutator at it, and marks the rest, all on this thread.
    /// Returns the objects marked by then, and after the cards are cleaned.
    fn marked_before_and_after_card_cleaning(shape: Shape) -> (u64, u64) {
        let heap = heap::generate(shape, OBJECTS as u32);
        let mut builder = Recorder::builder(1);
        let marking = Marking::new(&heap, 1, builder.counter("steals"));
        let tracer = marking.tracers().next().unwrap();
        let recorder = builder.build().unwrap();
        let _cycle = recorder.begin_cycle().unwrap();
        let mut worker = recorder.join(0).unwrap();
        let trace = |worker: &mut Worker<'_>| {
            marking.rearm(1);
            tracer.trace(1, worker);
            worker.stats().objects_marked()
        };

        worker.scan(|burst| {
            tracer.mark_root(burst);
            while burst.stats().objects_marked() < OBJECTS / 3 {
                let next = tracer.scan(tracer.queue.pop().unwrap(), burst);
                next.into_iter().for_each(|object| tracer.queue.push(Task::new(object)));
            }
        });
        let live = heap.reachable();
        let mut shuffler = Shuffler::new(&marking);
        (0..500).for_each(|_| shuffler.swap_two());
        assert_eq!(heap.reachable(), live, "the mutator changed what is live in {shape:?}");

        let before = trace(&mut worker);
        tracer.queue_dirty_cards(1);
        (before, trace(&mut worker))
    }

    #[test]
    fn the_mutator_hides_objects_that_only_card_cleaning_finds() {
        for shape in [Shape::Mixed, Shape::Tree, Shape::Chain, Shape::Array] {
            let (before, after) = marked_before_and_after_card_cleaning(shape);
            assert!(before < OBJECTS, "nothing was hidden in {shape:?}");
            assert_eq!(after, OBJECTS, "{shape:?}");
        }
    }
}
