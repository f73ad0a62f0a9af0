//! One worker's marking, and all of its statistics.

use crossbeam_deque::Worker as Deque;
use mark_stats::{Burst, RecordError, Worker};

use super::Marking;
use super::stealing::Task;
use crate::heap::ObjectId;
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

    pub fn run(&mut self, job: Job, worker: &mut Worker<'_>) -> Result<(), RecordError> {
        let Marking { bits, barrier, workers, .. } = self.marking;
        match job.seed {
            Some(Seed::Roots { clear, roots }) => {
                worker.begin(clear)?;
                bits.clear(self.index, *workers);
                worker.end(clear)?;
                worker.sync(|| barrier.wait());
                if self.index == 0 {
                    worker.begin(roots)?;
                    worker.scan(|burst| self.mark_root(burst));
                    worker.end(roots)?;
                }
            }
            Some(Seed::Cards { find }) => {
                worker.begin(find)?;
                worker.scan(|_| self.queue_dirty_cards());
                worker.end(find)?;
                // An unmarked object on a cleaned card is left to whoever marks it, who must see
                // the store that dirtied the card. So nobody marks until all cards are cleaned.
                worker.sync(|| barrier.wait());
            }
            None => {}
        }
        if let Some(trace) = job.trace {
            worker.begin(trace)?;
            self.trace(worker);
            worker.end(trace)?;
        }
        Ok(())
    }

    fn mark_root(&self, burst: &mut Burst<'_>) {
        burst.add_marked(self.marking.bits.mark(ObjectId::ROOT).into());
        self.queue.push(Task::new(ObjectId::ROOT));
    }

    fn queue_dirty_cards(&self) {
        let Marking { bits, cards, workers, .. } = self.marking;
        for object in cards.clean(self.index, *workers).filter(|&object| bits.is_marked(object)) {
            self.queue.push(Task { from_card: true, ..Task::new(object) });
        }
    }

    fn trace(&self, worker: &mut Worker<'_>) {
        loop {
            worker.scan(|burst| {
                let mut next = None;
                while let Some(task) = next.or_else(|| self.queue.pop()) {
                    next = self.scan(task, burst).map(Task::new);
                }
            });
            if !worker
                .wait_for_work(|| self.marking.market.steal_or_terminate(self.index, &self.queue))
            {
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
        let (mut references, mut bytes) = (heap.references(task.object), heap.size(task.object));
        if references.len() > CHUNK {
            let chunk = task.first_reference as usize
                ..references.len().min(task.first_reference as usize + CHUNK);
            if chunk.end < references.len() {
                self.queue.push(Task { first_reference: chunk.end as u32, ..task });
                burst.add_split_arrays(1);
            }
            // Each chunk counts its part of the array's size, rounded so that the parts add up.
            let bytes_before = |reference| {
                (u128::from(bytes) * reference as u128 / references.len() as u128) as u64
            };
            bytes = bytes_before(chunk.end) - bytes_before(chunk.start);
            references = &references[chunk];
        }

        let objects = u64::from(task.first_reference == 0);
        if task.from_card {
            burst.add_card_clean(objects, bytes);
        } else {
            burst.add_scanned(objects, bytes);
        }

        let mut next = None;
        // Backward, so that the first child is scanned first, as it tends to lie next in memory.
        for child in references.iter().rev().map(|reference| reference.load()) {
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
            marking.rearm();
            tracer.trace(worker);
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
        tracer.queue_dirty_cards();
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
