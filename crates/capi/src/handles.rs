//! The table of running recorders. It is global so that it outlives every handle.

use std::ops::Deref;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::boundary::guarded;
use crate::session::Session;
use crate::status::Status::*;
use crate::status::{Outcome, Status};

/// Records the cycles of one collector. Any thread may use it.
#[derive(Debug)]
pub struct Handle(());

/// Enough for a runtime with a heap for each isolate, in 32 KiB that stay untouched until used.
const MAX_RECORDERS: usize = 1024;

static TABLE: [Entry; MAX_RECORDERS] =
    [const { Entry { handle: AtomicUsize::new(0), session: RwLock::new(None) } }; MAX_RECORDERS];
/// Tells a handle from those that had its entry before.
static STARTS: AtomicUsize = AtomicUsize::new(0);

struct Entry {
    /// The handle that is valid for this entry, or 0. It is set only under the write lock.
    handle: AtomicUsize,
    /// Each call, and each joined worker, holds a read lock, and so keeps the session alive.
    session: RwLock<Option<Box<Session>>>,
}

/// A hold on a session.
pub(crate) struct Hold {
    handle: usize,
    session: RwLockReadGuard<'static, Option<Box<Session>>>,
}

pub(crate) fn insert(session: Session) -> Outcome<*mut Handle> {
    let mut entries = TABLE.iter().enumerate();
    let (index, mut place): (usize, RwLockWriteGuard<'_, Option<Box<Session>>>) = entries
        .find_map(|(index, entry): (usize, &Entry)| Some((index, entry.vacant()?)))
        .ok_or(MarkStatsNoRoom)?;
    *place = Some(Box::new(session));
    let start: usize = STARTS.fetch_add(1, Relaxed) % (usize::MAX / MAX_RECORDERS) + 1;
    let handle: usize = start * MAX_RECORDERS + index;
    TABLE[index].handle.store(handle, Relaxed);
    Ok(ptr::without_provenance_mut(handle))
}

/// Makes `handle` stale, and completes its outputs.
pub(crate) fn remove(handle: *mut Handle) -> Outcome {
    let hold: Hold = Hold::new(handle)?;
    let entry: &Entry = entry(hold.handle);
    let invalidated: Result<usize, usize> =
        entry.handle.compare_exchange(hold.handle, 0, Relaxed, Relaxed);
    invalidated.or(Err(MarkStatsNoSuchRecorder))?;
    hold.close();
    drop(hold);
    // If a thread still holds the session, it is freed when the entry is next used.
    drop(
        entry
            .vacant()
            .and_then(|mut place: RwLockWriteGuard<'_, Option<Box<Session>>>| place.take()),
    );
    Ok(())
}

/// Runs a call on a session, unless the recorder is off. A failure is counted.
pub(crate) fn with_session(handle: *mut Handle, call: impl FnOnce(&Session) -> Outcome) -> Status {
    if handle.is_null() {
        return MarkStatsOk;
    }
    guarded(|| {
        let session: Hold = Hold::new(handle)?;
        call(&session).inspect_err(|&status: &Status| session.count_refusal(status))
    })
}

fn entry(handle: usize) -> &'static Entry {
    &TABLE[handle % MAX_RECORDERS]
}

impl Entry {
    fn vacant(&self) -> Option<std::sync::RwLockWriteGuard<'_, Option<Box<Session>>>> {
        // The first look keeps the write lock, which would fail calls, off a running recorder.
        let is_vacant = || self.handle.load(Relaxed) == 0;
        is_vacant().then(|| self.session.try_write().ok())?.filter(|_| is_vacant())
    }
}

impl Hold {
    pub(crate) fn new(handle: *mut Handle) -> Outcome<Self> {
        let handle: usize = handle.addr();
        let session: RwLockReadGuard<'_, Option<Box<Session>>> =
            entry(handle).session.try_read().or(Err(MarkStatsNoSuchRecorder))?;
        let hold: Hold = Self { handle, session };
        hold.check_running().map(|()| hold)
    }

    #[inline]
    pub(crate) fn is_of(&self, handle: *mut Handle) -> bool {
        self.handle == handle.addr()
    }

    #[inline]
    pub(crate) fn check_running(&self) -> Outcome {
        let is_running: bool = entry(self.handle).handle.load(Relaxed) == self.handle;
        if is_running { Ok(()) } else { Err(MarkStatsNoSuchRecorder) }
    }
}

impl Deref for Hold {
    type Target = Session;

    fn deref(&self) -> &Session {
        self.session.as_deref().expect("a valid handle's entry has a session")
    }
}
