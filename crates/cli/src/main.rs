//! The `mark-stats` program: reports on, compares and converts stored runs.
//!
//! [`input`] turns files into records, and [`run`] sums those up in one pass. [`heap`] replays a
//! run with other heap sizes, and [`findings`] ranks what that and the library find. [`report`] and
//! [`page`] show a run, [`compare`] judges two sets of them, and [`export`] converts one. [`record`]
//! runs a command to make a run, and [`tune`] runs it again and again to try settings.
//!
//! A *run* is what one recorder stored, in one process. A phase that begins again *repeats*.

mod args;
mod compare;
mod export;
mod findings;
mod heap;
mod input;
mod libgc;
mod output;
mod page;
mod record;
mod report;
mod run;
mod shares;
mod table;
mod tune;
mod units;

use std::process::ExitCode;

use clap::Parser;

use crate::args::{Args, Command};

/// Bad flags, bad input, or too little to judge. 1 is kept for a slowdown.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    let outcome: Result<ExitCode, anyhow::Error> = match Args::parse().command {
        Command::Report(args) => report::main(&args).map(|()| ExitCode::SUCCESS),
        Command::Compare(args) => compare::main(&args),
        Command::Export(args) => export::main(&args).map(|()| ExitCode::SUCCESS),
        Command::Record(args) => record::main(&args),
        Command::Tune(args) => tune::main(&args),
    };
    outcome.unwrap_or_else(|error: anyhow::Error| {
        output::complain(&error);
        ExitCode::from(TROUBLE)
    })
}
