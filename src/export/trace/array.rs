//! A JSON array with an event on each line, which stays valid across failed writes.

use std::io::{self, ErrorKind, Write};

use super::object::Object;
use crate::export::process::Process;

pub(super) const OPENING: &[u8] = b"[\n";
pub(super) const SEPARATOR: &[u8] = b",\n";
pub(super) const CLOSING: &[u8] = b"\n]\n";
/// Events are written once this many bytes are waiting.
const BATCH_BYTES: usize = 64 << 10;

pub(super) struct EventArray<W: Write> {
    /// `None` once closed.
    out: Option<W>,
    /// What `out` has not yet taken. A `BufWriter` could drop the rest of an event after an error.
    backlog: Vec<u8>,
    creator: Process,
}

impl<W: Write> EventArray<W> {
    pub(super) fn open(out: W, first: &Object) -> Self {
        let mut backlog: Vec<u8> = OPENING.to_vec();
        first.write_to(&mut backlog);
        Self { out: Some(out), backlog, creator: Process::current() }
    }

    pub(super) fn push(&mut self, event: &Object) {
        self.backlog.extend(SEPARATOR);
        event.write_to(&mut self.backlog);
    }

    pub(super) fn write_if_full(&mut self) -> io::Result<()> {
        if self.backlog.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.creator.check_current()?;
        self.out.as_mut().map_or(Ok(()), |out: &mut W| drain(&mut self.backlog, out))
    }

    pub(super) fn close(mut self) -> io::Result<W> {
        self.end().expect("only `close` and `drop` end the array")
    }

    fn end(&mut self) -> Option<io::Result<W>> {
        let mut out: W = self.out.take()?;
        if let Err(error) = self.creator.check_current() {
            // Dropping `out` could write too, as a buffer or a compressor does.
            std::mem::forget(out);
            return Some(Err(error));
        }
        self.backlog.extend(CLOSING);
        Some(drain(&mut self.backlog, &mut out).map(|()| out))
    }
}

impl<W: Write> Drop for EventArray<W> {
    fn drop(&mut self) {
        self.end();
    }
}

/// Like `write_all` and `flush`, but after an error `backlog` holds just what was not written.
fn drain(backlog: &mut Vec<u8>, out: &mut impl Write) -> io::Result<()> {
    while !backlog.is_empty() {
        match out.write(backlog) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => drop(backlog.drain(..written)),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    out.flush()
}
