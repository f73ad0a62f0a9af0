//! Writes to a pipe, a socket or a terminal, which may never be read.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use super::os;

/// How long a stream that takes nothing may hold up the program.
const MAX_STALL: Duration = Duration::from_secs(4);
/// How often a stalled write asks whether the program waits for it.
const CHECK_PERIOD: Duration = Duration::from_millis(250);

/// Tells whether the program is waiting for the calling thread's writes.
pub(crate) type IsAwaited = Box<dyn Fn() -> bool>;

/// What a write does at a stream that has no room.
enum Stall {
    Waits,
    GivesUp(IsAwaited),
    /// One write has given up, and the rest must not each take as long.
    Fails,
}

thread_local! {
    /// It has no destructor, since one would keep the library from being unloaded.
    static STALL: Cell<ManuallyDrop<Stall>> = const { Cell::new(ManuallyDrop::new(Stall::Waits)) };
}

fn replace_stall(stall: Stall) -> Stall {
    ManuallyDrop::into_inner(STALL.replace(ManuallyDrop::new(stall)))
}

/// Runs `work`, in which [`write_to_stream`] gives up once it has held up the program for 4 s.
pub(crate) fn with_stall_limit<R>(is_awaited: IsAwaited, work: impl FnOnce() -> R) -> R {
    let before: Stall = replace_stall(Stall::GivesUp(is_awaited));
    let result: R = work();
    replace_stall(before);
    result
}

/// The stream may be the program's too, so it can't be made non-blocking.
pub(crate) fn write_to_stream(mut stream: &File, bytes: &[u8]) -> io::Result<()> {
    bytes.chunks(os::largest_prompt_write(stream)).try_for_each(|part: &[u8]| {
        await_room(stream)?;
        stream.write_all(part)
    })
}

fn await_room(stream: &File) -> io::Result<()> {
    let stall: Stall = replace_stall(Stall::Waits);
    let can_write: bool = match &stall {
        Stall::Waits => true,
        Stall::GivesUp(is_awaited) => gains_room(stream, is_awaited),
        Stall::Fails => os::has_room(stream, Duration::ZERO),
    };
    replace_stall(if can_write { stall } else { Stall::Fails });
    if can_write { Ok(()) } else { Err(io::Error::new(ErrorKind::TimedOut, "it isn't being read")) }
}

fn gains_room(stream: &File, is_awaited: &IsAwaited) -> bool {
    let mut awaited_since: Option<Instant> = None;
    while !os::has_room(stream, CHECK_PERIOD) {
        awaited_since = is_awaited().then(|| awaited_since.unwrap_or_else(Instant::now));
        if awaited_since.is_some_and(|since: Instant| since.elapsed() >= MAX_STALL) {
            return false;
        }
    }
    true
}
