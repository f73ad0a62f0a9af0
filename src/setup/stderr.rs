//! The program's standard error, for as long as it is that.

use std::fmt::Display;
use std::io;

use super::os;
use crate::descriptor::{FileId, with_stall_limit, without_cancellation};

/// Standard error as it was when the outputs started.
///
/// A program may close descriptor 2, and the next file that it opens then gets that number. So once
/// the descriptor means any other file, nothing is written to it. A copy would not do instead: it
/// would keep a pipe open that the program has closed.
#[derive(Clone, Copy)]
pub(super) struct Stderr(Option<FileId>);

impl Stderr {
    pub(super) fn current() -> Self {
        Self(os::stderr_file())
    }

    /// Writes `text` in one call, so that it stays whole among the lines of other threads.
    pub(super) fn write(self, text: &str) -> io::Result<()> {
        if os::stderr_file() != self.0 {
            return Ok(());
        }
        os::without_write_signals(|| os::write_to_stderr(text.as_bytes()))
    }

    /// Tells the program's user, in one line.
    pub(super) fn say(self, message: impl Display) {
        // There is nowhere else to report that this failed.
        let _ = self.write(&format!("MARK_STATS: {message}\n"));
    }

    /// Like [`say`](Self::say), for a thread of the program's, which must not wait for ever.
    pub(super) fn say_promptly(self, message: impl Display) {
        let line: String = message.to_string();
        with_stall_limit(Box::new(|| true), || without_cancellation(|| self.say(line)));
    }
}
