//! The `mark-stats` program: reports on, compares and converts stored runs.
//!
//! [`input`] turns files into records, and [`run`] sums those up in one pass. [`report`] and
//! [`page`] show the sums. [`compare`] and [`export`] read records for themselves, and [`record`]
//! runs a command to make some.

mod args;
mod compare;
mod export;
mod input;
mod output;
mod page;
mod record;
mod report;
mod run;
mod shares;
mod table;
mod units;

use std::process::ExitCode;

use clap::Parser;

use crate::args::{Args, Command};

/// Bad flags, bad input, or too little to judge. 1 is kept for a slowdown.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    let outcome = match Args::parse().command {
        Command::Report(args) => report::main(&args).map(|()| ExitCode::SUCCESS),
        Command::Compare(args) => compare::main(&args),
        Command::Export(args) => export::main(&args).map(|()| ExitCode::SUCCESS),
        Command::Record(args) => record::main(&args),
    };
    outcome.unwrap_or_else(|error| {
        output::complain(&error);
        ExitCode::from(TROUBLE)
    })
}
