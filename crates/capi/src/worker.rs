//! The calls of a GC thread. Each thread keeps the workers that it is, so no other can touch them,
//! and a thread that ends leaves.

use std::cell::RefCell;
use std::mem::offset_of;
use std::ptr;

use mark_stats::{Counter, MarkStats, Recorder, Worker};

use crate::boundary::{Growing, guarded};
use crate::handles::{Handle, Hold, with_session};
use crate::names::{pick, pick_or_any};
use crate::session::Session;
use crate::status::Status::*;
use crate::status::{Outcome, Status};

/// A wait for work: stealing, or agreeing that none is left.
pub const MARK_STATS_WAIT_FOR_WORK: u32 = 301;
/// A wait at a sync point, such as a barrier.
pub const MARK_STATS_WAIT_AT_SYNC: u32 = 302;

/// What one burst did. Make it a local that starts at zero, and add to its fields.
///
/// A count that stays 0 in every burst is reported as not measured.
#[repr(C)]
#[derive(Debug)]
pub struct Counts {
    /// Objects whose mark bit this thread set.
    pub objects_marked: u64,
    /// Objects whose fields it scanned.
    pub objects_scanned: u64,
    /// Their size.
    pub bytes_scanned: u64,
    /// Marked objects that it scanned again from a dirty card.
    pub objects_card_clean: u64,
    /// Their size.
    pub bytes_card_clean: u64,
    /// Splits of arrays: one scanned in k chunks makes k - 1.
    pub split_arrays_processed: u64,
}

// SAFETY: it holds only integers.
unsafe impl Growing for Counts {
    const FIRST_SIZE: usize = offset_of!(Self, split_arrays_processed) + size_of::<u64>();
}

/// Makes the calling thread `worker`, counted from 0, of an open parallel phase.
///
/// `phase` may be `MARK_STATS_ANY`, for the one that began last, or where none is declared. The
/// worker's other calls must come from this thread.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_join(recorder: *mut Handle, worker: u32, phase: u32) -> Status {
    with_joins(recorder, |joins: &mut [Option<Joined>; MAX_JOINS]| {
        let place: &mut Option<Joined> = joins
            .iter_mut()
            .find(|place: &&mut Option<Joined>| place.is_none())
            .ok_or(MarkStatsNoRoom)?;
        *place = Some(Joined::new(Hold::new(recorder)?, worker, phase)?);
        Ok(())
    })
}

/// Leaves the phase. Do it before the phase's owner can learn that the thread is done, and so
/// before the last barrier. It fails in a scan or a wait, but leaves all the same.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_leave(recorder: *mut Handle, worker: u32) -> Status {
    with_joins(recorder, |joins: &mut [Option<Joined>; MAX_JOINS]| {
        let position: usize = position(joins, recorder, worker)?;
        let from_it: &mut [Option<Joined>] = &mut joins[position..];
        let mut joined: Joined = from_it[0].take().ok_or(MarkStatsNotJoined)?;
        from_it.rotate_left(1);
        joined.session.check_running()?;
        joined.switch(State::Idle, State::Idle)
    })
}

/// Begins to time a burst of scanning. Make it last until the thread's own work runs out.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_begin_scan(recorder: *mut Handle, worker: u32) -> Status {
    with_worker(recorder, worker, |joined: &mut Joined| {
        joined.switch(State::Idle, State::Scanning).map(|()| joined.worker.begin_scan())
    })
}

/// What `mark_stats_end_scan` calls. Use it only from a language that can't use that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mark_stats_end_scan_sized(
    recorder: *mut Handle,
    worker: u32,
    counts: *const Counts,
    counts_size: usize,
) -> Status {
    with_worker(recorder, worker, |joined: &mut Joined| {
        // SAFETY: the header's rule for pointers covers it.
        let counts: Counts = unsafe { Counts::read(counts, counts_size) }?;
        joined.switch(State::Scanning, State::Idle)?;
        let mut stats: MarkStats = MarkStats::new();
        stats.add_marked(counts.objects_marked);
        stats.add_scanned(counts.objects_scanned, counts.bytes_scanned);
        stats.add_card_clean(counts.objects_card_clean, counts.bytes_card_clean);
        stats.add_split_arrays(counts.split_arrays_processed);
        joined.worker.end_scan(&stats);
        Ok(())
    })
}

/// Begins to time one of the `MARK_STATS_WAIT_`s. Within a scan, its time is not the scan's.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_begin_wait(recorder: *mut Handle, worker: u32, wait: u32) -> Status {
    with_worker(recorder, worker, |joined: &mut Joined| {
        let begin = match wait {
            MARK_STATS_WAIT_FOR_WORK => Worker::begin_wait_for_work,
            MARK_STATS_WAIT_AT_SYNC => Worker::begin_sync,
            _ => return Err(MarkStatsBadArgument),
        };
        let outside_scan: Result<(), Status> = joined.switch(State::Idle, State::Waiting);
        outside_scan.or_else(|_| joined.switch(State::Scanning, State::WaitingInScan))?;
        begin(&mut joined.worker);
        Ok(())
    })
}

/// Ends the wait.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_end_wait(recorder: *mut Handle, worker: u32) -> Status {
    with_worker(recorder, worker, |joined: &mut Joined| {
        let outside_scan: Result<(), Status> = joined.switch(State::Waiting, State::Idle);
        outside_scan.or_else(|_| joined.switch(State::WaitingInScan, State::Scanning))?;
        joined.worker.end_wait();
        Ok(())
    })
}

/// Begins to time a declared part of the worker's phase, outside any scan or wait. A part may run
/// many times, and its figures add up.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_begin_part(recorder: *mut Handle, worker: u32, part: u32) -> Status {
    with_worker(recorder, worker, |joined: &mut Joined| {
        joined.switch(State::Idle, State::Idle)?;
        Ok(joined.worker.repeat(pick(&joined.session.names.parts, part)?)?)
    })
}

/// Ends the part, outside any scan or wait.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_end_part(recorder: *mut Handle, worker: u32, part: u32) -> Status {
    with_worker(recorder, worker, |joined: &mut Joined| {
        joined.switch(State::Idle, State::Idle)?;
        Ok(joined.worker.end(pick(&joined.session.names.parts, part)?)?)
    })
}

/// Adds to a declared counter of the worker. For frequent events, count in a local first.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_add_to_worker(
    recorder: *mut Handle,
    worker: u32,
    counter: u32,
    amount: u64,
) -> Status {
    with_worker(recorder, worker, |Joined { worker, session, .. }| {
        pick(&session.names.counters, counter).map(|counter: Counter| worker.add(counter, amount))
    })
}

/// A thread is usually one worker, or two while a young cycle interrupts an old one.
const MAX_JOINS: usize = 8;

/// Oldest first, with no gaps.
type Joins = [Option<Joined>; MAX_JOINS];

thread_local! {
    static JOINS: RefCell<Joins> = const { RefCell::new([const { None }; MAX_JOINS]) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    Scanning,
    Waiting,
    WaitingInScan,
}

struct Joined {
    /// Borrows from `session`, so it must be dropped first, and never moved out.
    worker: Worker<'static>,
    session: Hold,
    index: u32,
    state: State,
}

impl Joined {
    fn new(session: Hold, index: u32, phase: u32) -> Outcome<Self> {
        // SAFETY: the recorder is in a box that the hold keeps alive, and outlives the worker.
        let recorder: &'static Recorder = unsafe { &*ptr::from_ref(&session.recorder) };
        let worker: Worker<'_> = match pick_or_any(&session.names.phases, phase)? {
            Some(phase) => recorder.join_phase(index as usize, phase),
            None => recorder.join(index as usize),
        }?;
        Ok(Self { worker, session, index, state: State::Idle })
    }

    #[inline]
    fn switch(&mut self, from: State, to: State) -> Outcome {
        if self.state != from {
            return Err(MarkStatsOutOfOrder);
        }
        self.state = to;
        Ok(())
    }
}

/// Does now what a thread's first join would allocate for.
pub(crate) fn prepare_thread(session: &Session) {
    // Thread-locals are dropped in reverse, so a thread that ends still has the recorder's to leave.
    session.recorder.cpu().prepare_thread();
    let _ = JOINS.try_with(|_| ());
}

/// A call that succeeds writes nothing that threads share, unless it joins or leaves.
#[inline]
fn with_joins(recorder: *mut Handle, call: impl FnOnce(&mut Joins) -> Outcome) -> Status {
    if recorder.is_null() {
        return MarkStatsOk;
    }
    let status: Status = guarded(|| {
        let with =
            |joins: &RefCell<Joins>| call(&mut *joins.try_borrow_mut().or(Err(MarkStatsBusy))?);
        JOINS.try_with(with).unwrap_or(Err(MarkStatsFailed))
    });
    if status == MarkStatsOk { status } else { refuse(recorder, status) }
}

/// Counts the failure. If the recorder is stale, that is the cause.
#[cold]
fn refuse(recorder: *mut Handle, status: Status) -> Status {
    with_session(recorder, |_| Err(status))
}

#[inline]
fn with_worker(
    recorder: *mut Handle,
    index: u32,
    call: impl FnOnce(&mut Joined) -> Outcome,
) -> Status {
    with_joins(recorder, |joins: &mut [Option<Joined>; MAX_JOINS]| {
        let joined: &mut Joined =
            joins[position(joins, recorder, index)?].as_mut().ok_or(MarkStatsNotJoined)?;
        joined.session.check_running()?;
        call(joined)
    })
}

/// Where this thread last joined as worker `index`.
#[inline]
fn position(joins: &Joins, recorder: *mut Handle, index: u32) -> Outcome<usize> {
    let joined = joins.iter().map_while(Option::as_ref).enumerate();
    let matching =
        joined.filter(|(_, it): &(_, &Joined)| it.index == index && it.session.is_of(recorder));
    matching.last().map(|(position, _): (usize, _)| position).ok_or(MarkStatsNotJoined)
}
