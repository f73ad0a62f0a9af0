//! The summary, kept so that a reader never holds up a cycle.

use std::sync::{Arc, OnceLock};

use crate::fork::Generation;
use crate::record::{Layout, Summary};
use crate::sync::{Mutex, MutexGuard, Word, spin_loop};

/// Each failed round means that someone moved on meanwhile, so a second is rare. Only a forked child,
/// in which a lock may be held for good, gets this far.
const MAX_PASSES: usize = 1000;

/// A lock that a forked child may find held by a thread that it doesn't have.
struct Inherited<T> {
    /// The last generation to have taken it. Until that is this one, nobody may wait for it.
    taken_in: Word,
    value: Mutex<T>,
}

impl<T> Inherited<T> {
    fn new(value: T) -> Self {
        let taken_in: Word = Word::default();
        taken_in.set(Generation::current().raw());
        Self { taken_in, value: Mutex::new(value) }
    }

    fn is_ours(&self) -> bool {
        self.taken_in.get() == Generation::current().raw()
    }

    /// The first to take it in a child does `forget` to what the parent left.
    fn try_lock(&self, forget: fn(&mut T)) -> Option<MutexGuard<'_, T>> {
        let mut value: MutexGuard<'_, T> = self.value.try_lock()?;
        if !self.is_ours() {
            forget(&mut value);
            self.taken_in.set(Generation::current().raw());
        }
        Some(value)
    }

    fn lock(&self, forget: fn(&mut T)) -> Option<MutexGuard<'_, T>> {
        if self.is_ours() { Some(self.value.lock()) } else { self.try_lock(forget) }
    }
}

/// The summary is the sum of its shards: one for each cycle that can be open, and one more.
/// Readers take turns and lock one at a time, so a cycle that finishes always finds one free.
pub(crate) struct LiveSummary {
    shards: Box<[Inherited<Summary>]>,
    /// The one more. The first reader makes it, since until then nobody needs it.
    spare: OnceLock<Inherited<Summary>>,
    reading: Inherited<()>,
}

impl LiveSummary {
    pub(crate) fn new(layout: &Arc<Layout>, open_cycles: usize) -> Self {
        let shards: Box<[Inherited<Summary>]> =
            (0..open_cycles).map(|_| Inherited::new(Summary::empty(layout))).collect();
        Self { shards, spare: OnceLock::new(), reading: Inherited::new(()) }
    }

    /// For the owner of an open cycle. `change` gets no summary if this had to give up.
    pub(crate) fn update(&self, change: impl FnOnce(Option<&mut Summary>)) {
        let round =
            || self.shards().find_map(|shard: &Inherited<Summary>| shard.try_lock(Summary::clear));
        let mut free: Option<MutexGuard<'_, Summary>> = (0..MAX_PASSES).find_map(|_| {
            round().or_else(|| {
                spin_loop();
                None
            })
        });
        change(free.as_deref_mut());
    }

    /// Adds up the shards, doing `then` to each. It allocates before it takes any lock.
    pub(crate) fn read(&self, layout: &Arc<Layout>, then: fn(&mut Summary)) -> Summary {
        let mut summary: Summary = Summary::empty(layout);
        let wants_spare: bool = self.spare.get().is_none() && !self.shards.is_empty();
        let spare: Option<Inherited<Summary>> =
            wants_spare.then(|| Inherited::new(Summary::empty(layout)));
        let turn: Option<MutexGuard<'_, ()>> = self.reading.lock(|()| ());
        // With the turn, nobody can have been cut off by a fork halfway through setting it.
        let unused: Option<Inherited<Summary>> = spare
            .filter(|_| turn.is_some())
            .and_then(|it: Inherited<Summary>| self.spare.set(it).err());
        for mut shard in
            self.shards().filter_map(|shard: &Inherited<Summary>| shard.lock(Summary::clear))
        {
            summary.merge(&shard);
            then(&mut shard);
        }
        drop((turn, unused));
        summary
    }

    fn shards(&self) -> impl Iterator<Item = &Inherited<Summary>> {
        self.shards.iter().chain(self.spare.get())
    }
}
