//! The calls of a cycle's owner.

use std::mem::MaybeUninit;

use mark_stats::{Counter, Cycle};

use crate::handles::{Handle, with_session};
use crate::names::{Names, pick};
use crate::session::Session;
use crate::status::Status::*;
use crate::status::{Outcome, Status};

/// Bytes of the heap in use when the cycle began.
pub const MARK_STATS_HEAP_BEFORE: u32 = 201;
/// Bytes of the heap in use when it ended.
pub const MARK_STATS_HEAP_AFTER: u32 = 202;
/// Bytes that the heap can hold.
pub const MARK_STATS_HEAP_CAPACITY: u32 = 203;
/// Bytes allocated since the cycle before began.
pub const MARK_STATS_HEAP_ALLOCATED: u32 = 204;
/// Bytes of the objects that the cycle found live.
pub const MARK_STATS_HEAP_LIVE: u32 = 205;
/// Bytes past which the heap may not grow.
pub const MARK_STATS_HEAP_LIMIT: u32 = 206;

/// Begins a cycle of the first kind, and sets `*cycle` to its number, or to 0 if none is recorded.
///
/// By default two cycles may be open at once. Any thread may use a cycle, but only one at a time.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_begin_cycle(
    recorder: *mut Handle,
    cycle: Option<&mut MaybeUninit<u64>>,
) -> Status {
    let number: Option<&mut u64> = cycle.map(|number: &mut MaybeUninit<u64>| number.write(0));
    with_session(recorder, |session: &Session| {
        let number: &mut u64 = number.ok_or(MarkStatsBadArgument)?;
        *number = session.cycles.insert(session.recorder.begin_cycle()?)?;
        Ok(())
    })
}

/// Sets the cycle's kind, at any time before it finishes.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_set_kind(recorder: *mut Handle, cycle: u64, kind: u32) -> Status {
    with_cycle(recorder, cycle, &|cycle: &mut Cycle, names: &Names| {
        Ok(cycle.set_kind(pick(&names.kinds, kind)?)?)
    })
}

/// Says why the cycle runs.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_set_cause(recorder: *mut Handle, cycle: u64, cause: u32) -> Status {
    with_cycle(recorder, cycle, &|cycle: &mut Cycle, names: &Names| {
        pick(&names.causes, cause).map(|cause: &str| cycle.set_cause(cause))
    })
}

/// Gives the cycle one of the `MARK_STATS_HEAP_` sizes. One that is not given is not measured.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_set_heap(
    recorder: *mut Handle,
    cycle: u64,
    which: u32,
    bytes: u64,
) -> Status {
    with_cycle(recorder, cycle, &|cycle: &mut Cycle, _| {
        match which {
            MARK_STATS_HEAP_BEFORE => cycle.set_heap_before(bytes),
            MARK_STATS_HEAP_AFTER => cycle.set_heap_after(bytes),
            MARK_STATS_HEAP_CAPACITY => cycle.set_heap_capacity(bytes),
            MARK_STATS_HEAP_ALLOCATED => cycle.set_allocated(bytes),
            MARK_STATS_HEAP_LIVE => cycle.set_live(bytes),
            MARK_STATS_HEAP_LIMIT => cycle.set_heap_limit(bytes),
            _ => return Err(MarkStatsBadArgument),
        }
        Ok(())
    })
}

/// Adds to a declared counter of the cycle, and of no worker, as in a serial sweep.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_add_to_cycle(
    recorder: *mut Handle,
    cycle: u64,
    counter: u32,
    amount: u64,
) -> Status {
    with_cycle(recorder, cycle, &|cycle: &mut Cycle, names: &Names| {
        pick(&names.counters, counter).map(|counter: Counter| cycle.add(counter, amount))
    })
}

/// Begins a phase, inside its parent. It may run many times in a cycle, and its figures add up.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_begin_phase(recorder: *mut Handle, cycle: u64, phase: u32) -> Status {
    with_cycle(recorder, cycle, &|cycle: &mut Cycle, names: &Names| {
        Ok(cycle.repeat(pick(&names.phases, phase)?)?)
    })
}

/// Ends a phase. Its workers must have left, or the cycle is lost.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_end_phase(recorder: *mut Handle, cycle: u64, phase: u32) -> Status {
    with_cycle(recorder, cycle, &|cycle: &mut Cycle, names: &Names| {
        Ok(cycle.end(pick(&names.phases, phase)?)?)
    })
}

/// Ends the cycle, and records it. If a phase is open or a worker has not left, it is abandoned.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_finish_cycle(recorder: *mut Handle, cycle: u64) -> Status {
    with_session(recorder, |session: &Session| {
        session.last.replace(session.cycles.remove(cycle)?.finish()?);
        Ok(())
    })
}

/// Ends a cycle that the collector gave up. It is counted, and its figures are dropped.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_abandon_cycle(recorder: *mut Handle, cycle: u64) -> Status {
    with_session(recorder, |session: &Session| session.cycles.remove(cycle).map(drop))
}

fn with_cycle(
    recorder: *mut Handle,
    number: u64,
    call: &dyn Fn(&mut Cycle, &Names) -> Outcome,
) -> Status {
    with_session(recorder, |session: &Session| {
        session.cycles.with(number, |cycle: &mut Cycle| call(cycle, &session.names))
    })
}
