//! Runs the command where there are no signals to pass on.

use std::io;
use std::process::{self, Command, ExitCode, ExitStatus};

pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}

/// An `ExitCode` has 8 bits, where a status here may have 32.
pub fn pass_on(status: ExitStatus) -> ExitCode {
    status.code().map_or(ExitCode::FAILURE, |code| process::exit(code))
}
