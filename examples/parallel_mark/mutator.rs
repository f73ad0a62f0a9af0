//! A thread that plays the application: it rewires the heap while the marker walks it.
//!
//! With `--concurrent`, a first pause marks the root, and the workers then mark beside this thread.
//! Two rounds of card cleaning and a final pause find the objects that it has moved.

use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread::{self, Scope};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::heap::{Heap, ObjectId, Reference};
use crate::mark::Marking;

/// An application does more than store references, so the mutator rests between batches.
const SWAPS_PER_BATCH: usize = 16;
const REST: Duration = Duration::from_micros(200);

pub struct Mutator {
    /// Each message starts or stops the thread. With no buffer, a send returns once it is obeyed.
    toggle: SyncSender<()>,
    is_running: bool,
}

impl Mutator {
    /// Starts the thread, stopped. It ends when the mutator is dropped.
    pub fn start<'a>(scope: &'a Scope<'a, '_>, marking: &'a Marking<'a>) -> Result<Self> {
        let mut shuffler: Shuffler<'_> = Shuffler::new(marking);
        let (toggle, toggled) = mpsc::sync_channel(0);
        let mutate = move || {
            while toggled.recv().is_ok() {
                loop {
                    (0..SWAPS_PER_BATCH).for_each(|_| shuffler.swap_two());
                    if toggled.recv_timeout(REST) != Err(RecvTimeoutError::Timeout) {
                        break;
                    }
                }
            }
        };
        let thread: thread::Builder = thread::Builder::new().name("mutator".to_owned());
        thread.spawn_scoped(scope, mutate).context("can't start the mutator")?;
        Ok(Self { toggle, is_running: false })
    }

    /// Once this has stopped the mutator, all its stores are visible.
    pub fn set_running(&mut self, running: bool) -> Result<()> {
        if std::mem::replace(&mut self.is_running, running) != running {
            self.toggle.send(()).context("the mutator has died")?;
        }
        Ok(())
    }
}

/// The reference through which a walk from the root first reached an object.
#[derive(Clone, Copy)]
struct Place<'a> {
    holder: ObjectId,
    reference: &'a Reference,
}

/// Makes pairs of objects trade places, with their own references.
///
/// The graph keeps its shape, so the same objects stay live. But an object that moves from a place
/// not yet scanned to one already scanned is lost to a marker that ignores the cards.
pub struct Shuffler<'a> {
    marking: &'a Marking<'a>,
    /// The places of objects with no reference, and with one. Only likes can trade.
    places: [Vec<Place<'a>>; 2],
    random: fastrand::Rng,
}

impl<'a> Shuffler<'a> {
    pub fn new(marking: &'a Marking<'a>) -> Self {
        let heap: &Heap = marking.heap;
        let mut places: [Vec<Place<'_>>; 2] = [Vec::new(), Vec::new()];
        let mut is_reached: Vec<bool> = vec![false; heap.object_count()];
        is_reached[ObjectId::ROOT.index()] = true;
        let mut stack: Vec<(ObjectId, bool)> = vec![(ObjectId::ROOT, false)];
        while let Some((holder, holder_moves)) = stack.pop() {
            for reference in heap.references(holder) {
                let object: ObjectId = reference.load();
                if !std::mem::replace(&mut is_reached[object.index()], true) {
                    // A place must stay put, so it can't be inside an object that moves.
                    let likes: Option<&mut Vec<Place<'_>>> =
                        places.get_mut(heap.references(object).len()).filter(|_| !holder_moves);
                    stack.push((object, likes.is_some()));
                    likes.into_iter().for_each(|likes: &mut Vec<Place<'_>>| {
                        likes.push(Place { holder, reference })
                    });
                }
            }
        }
        Self { marking, places, random: fastrand::Rng::with_seed(1) }
    }

    pub fn swap_two(&mut self) {
        let Some(first) = self.random.choice(0..self.places[0].len() + self.places[1].len()) else {
            return;
        };
        let likes: &Vec<Place<'_>> = &self.places[usize::from(first >= self.places[0].len())];
        let [a, b]: [Place<'_>; 2] = [(); 2].map(|()| likes[self.random.usize(..likes.len())]);

        let (heap, [x, y]): (&Heap, [ObjectId; 2]) =
            (self.marking.heap, [a, b].map(|place: Place<'_>| place.reference.load()));
        self.exchange(a, b);
        for (of_x, of_y) in heap.references(x).iter().zip(heap.references(y)) {
            self.exchange(
                Place { holder: x, reference: of_x },
                Place { holder: y, reference: of_y },
            );
        }
    }

    fn exchange(&self, a: Place<'_>, b: Place<'_>) {
        let (was_in_a, was_in_b): (ObjectId, ObjectId) = (a.reference.load(), b.reference.load());
        self.marking.write(a.holder, a.reference, was_in_b);
        self.marking.write(b.holder, b.reference, was_in_a);
    }
}
