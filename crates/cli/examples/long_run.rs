//! Prints a simulated run of any length, to measure the program on.
//!
//! ```text
//! cargo run --release -p mark-stats-cli --example long_run 100000 > long.jsonl
//! ```

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/cli/collector.rs"]
mod collector;

use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};

use crate::collector::{Collector, header, workload};

fn main() -> Result<()> {
    let cycles: u64 = std::env::args().nth(1).context("give the number of cycles")?.parse()?;
    let (collector, mut out) = (Collector::new(4), BufWriter::new(io::stdout().lock()));
    out.write_all(header("long_run", 1).as_bytes())?;
    for plan in workload(cycles).take(cycles.try_into()?) {
        out.write_all(collector.line(&plan).as_bytes())?;
    }
    Ok(out.flush()?)
}
