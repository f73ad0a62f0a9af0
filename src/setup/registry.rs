//! Every recorder's outputs in this process, for what happens to the process as a whole.
//!
//! | Event | What is done |
//! |---|---|
//! | `exit`, a return from `main`, the library's unloading | The outputs are completed. |
//! | `fork`, in the parent | What is queued is written first: a daemon's parent ends at once, with `_exit`. |
//! | `fork`, in the child | Nothing, until it begins a cycle. It then gets outputs of its own. |
//! | `vfork`, or a bare `clone` | Nothing. Such a child finds no outputs here. |

use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::thread;
use std::time::Duration;

use super::exporter::Exporter;
use super::life::{Life, PATIENCE};
use super::plan::{Fork, Plan};
use super::{os, threads};
use crate::descriptor::without_cancellation;
use crate::export::process::Process;

/// The most that a fork waits for the outputs. Writing a full queue takes a fraction of it.
const FORK_DELAY: Duration = Duration::from_millis(250);
/// How often the lock below is tried. A fork holds it for about this long.
const RETRY: Duration = Duration::from_millis(1);

/// It is held only briefly, and across each fork, so that a child never finds it taken.
static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
/// The id of the process that the entries belong to; 0 until there is one.
static PROCESS: AtomicU32 = AtomicU32::new(0);

type Entries = MutexGuard<'static, Vec<Entry>>;

thread_local! {
    /// The lock, while this thread forks.
    static HELD: Cell<Option<ManuallyDrop<Entries>>> = const { Cell::new(None) };
    /// Set while this thread is in [`enter`], or forks.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, unless it would interrupt other such work on this thread. A signal handler that
/// calls `_exit` may do that, and would then wait for ever for a lock that its own thread holds.
pub(super) fn enter<R>(work: impl FnOnce() -> R) -> Option<R> {
    if IS_INSIDE.replace(true) {
        return None;
    }
    let result: R = without_cancellation(work);
    IS_INSIDE.set(false);
    Some(result)
}

/// Names one recorder's outputs, in a process and in its forked children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Key(u64);

struct Entry {
    key: Key,
    plan: Plan,
    /// `None` in a forked child that has no outputs of its own yet.
    life: Option<Arc<Life>>,
    /// Where the recorder stood at the latest fork, in case this is the parent.
    next_fork: Option<Fork>,
}

pub(super) fn insert(plan: Plan) -> (Key, Arc<Life>) {
    static KEYS: AtomicU64 = AtomicU64::new(0);
    if PROCESS.swap(Process::current().id(), Relaxed) == 0 {
        os::on_fork(before_fork, after_fork_in_parent, after_fork_in_child);
        os::on_exit(close_all);
    }
    let key: Key = Key(KEYS.fetch_add(1, Relaxed));
    plan.recorder.on_first_cycle_after_fork(Box::new(move || resume_if_safe(key)));
    let life: Arc<Life> = Life::new(Exporter::new(plan.clone()));
    if let Some(mut entries) = own_entries() {
        entries.push(Entry { key, plan, life: Some(Arc::clone(&life)), next_fork: None });
    }
    (key, life)
}

/// `None` if the outputs are gone, or this process has nothing for them.
pub(super) fn find(key: Key) -> Option<Arc<Life>> {
    with_entry(key, Entry::life_if_used)?
}

/// In a forked child it also waits for the files, since the child may go on to drop its rights.
pub(super) fn start_thread(key: Key) {
    let find = |entry: &mut Entry| (entry.life.is_none(), entry.life());
    if let Some((is_new, life)) = with_entry(key, find) {
        life.start_thread();
        if is_new {
            life.flush_briefly(FORK_DELAY);
        }
    }
}

pub(super) fn close(key: Key) {
    if let Some(life) = find(key) {
        life.close();
    }
    if let Some(mut entries) = own_entries() {
        entries.retain(|entry: &Entry| entry.key != key);
    }
}

/// Starting a thread allocates, and the collector may have stopped other threads inside `malloc`.
/// So a child that has any is left to call `start_thread`, and is otherwise written at its exit.
fn resume_if_safe(key: Key) {
    enter(|| threads::is_only_one_of_program().then(|| start_thread(key)));
}

impl Entry {
    fn life(&mut self) -> Arc<Life> {
        Arc::clone(self.life.get_or_insert_with(|| Life::new(Exporter::new(self.plan.clone()))))
    }

    /// A child that has begun no cycle gets no files.
    fn life_if_used(&mut self) -> Option<Arc<Life>> {
        let has_collected = |fork: Fork| self.plan.recorder.cycles_begun() > fork.cycles;
        (self.life.is_some() || self.plan.fork.is_some_and(has_collected)).then(|| self.life())
    }
}

/// `None` in a child of `vfork`, or if the lock can't be had. A thread holds it all through a fork,
/// in which another library's handler may wait for a lock that the caller has.
fn own_entries() -> Option<Entries> {
    if PROCESS.load(Relaxed) != Process::current().id() {
        return None;
    }
    let mut waited: Duration = Duration::ZERO;
    loop {
        match ENTRIES.try_lock() {
            Ok(entries) => return Some(entries),
            Err(TryLockError::Poisoned(poisoned)) => return Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) if waited >= PATIENCE => return None,
            Err(TryLockError::WouldBlock) => thread::sleep(RETRY),
        }
        waited += RETRY;
    }
}

fn with_entry<R>(key: Key, action: fn(&mut Entry) -> R) -> Option<R> {
    own_entries()?.iter_mut().find(|entry: &&mut Entry| entry.key == key).map(action)
}

/// Does `action` to each life whose entry is `wanted`, without the lock, and allocates nothing.
fn for_each_life(wanted: fn(&Entry) -> bool, action: fn(&Life)) {
    let next = |after: Option<Key>| {
        let mut entries: Entries = own_entries()?;
        let is_later = |entry: &&mut Entry| after.is_none_or(|after: Key| entry.key.0 > after.0);
        let later = entries.iter_mut().filter(is_later).filter(|entry: &&mut Entry| wanted(entry));
        let entry: &mut Entry = later.min_by_key(|entry: &&mut Entry| entry.key.0)?;
        Some((entry.key, entry.life_if_used()))
    };
    let mut last: Option<Key> = None;
    while let Some((key, life)) = next(last) {
        life.as_deref().map(action);
        last = Some(key);
    }
}

extern "C" fn close_all() {
    enter(|| for_each_life(|_: &Entry| true, Life::close));
}

extern "C" fn before_fork() {
    // Without a new cycle there is nothing to write, and a fork costs no wait.
    let has_news = |entry: &Entry| {
        let known: u64 = entry.next_fork.map_or(0, |fork: Fork| fork.finished);
        entry.plan.recorder.cycles_finished() != known
    };
    let hold = || {
        for_each_life(has_news, |life: &Life| life.flush_briefly(FORK_DELAY));
        let mut entries: Entries = own_entries()?;
        for entry in entries.iter_mut() {
            entry.next_fork = Some(Fork::of(&entry.plan.recorder));
        }
        Some(ManuallyDrop::new(entries))
    };
    if !IS_INSIDE.replace(true) {
        let held: Option<ManuallyDrop<Entries>> = without_cancellation(hold);
        IS_INSIDE.set(held.is_some());
        HELD.set(held);
    }
}

extern "C" fn after_fork_in_parent() {
    if let Some(entries) = HELD.take() {
        drop(ManuallyDrop::into_inner(entries));
        IS_INSIDE.set(false);
    }
}

extern "C" fn after_fork_in_child() {
    let Some(mut entries) = HELD.take().map(ManuallyDrop::into_inner) else { return };
    PROCESS.store(Process::current().id(), Relaxed);
    threads::forget_exporting_threads();
    for entry in entries.iter_mut() {
        // The parent's thread may have been anywhere in it.
        mem::forget(entry.life.take());
        entry.plan.fork = entry.next_fork;
        entry.plan.recorder.note_fork();
    }
    drop(entries);
    IS_INSIDE.set(false);
}
