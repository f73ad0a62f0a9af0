//! Runs this program again under callgrind.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// Tells the second run from the first.
pub const INSIDE: &str = "--inside-callgrind";

const REGION: &str = concat!(env!("CARGO_CRATE_NAME"), "::marking::measured_region");

/// The instructions in each call of [`measured_region`](crate::marking::measured_region), in order.
pub fn count_regions() -> Result<Vec<u64>> {
    let folder = tempfile::tempdir()?;
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", "--quiet", "--callgrind-out-file=counts"])
        .args([format!("--toggle-collect={REGION}"), format!("--dump-after={REGION}")])
        .arg(env::current_exe()?)
        .arg(INSIDE)
        .current_dir(&folder)
        .output()
        .context("can't run valgrind; is it installed?")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "the run under valgrind failed:\n{complaint}");

    let dumps = (1..).map(|number| folder.path().join(format!("counts.{number}")));
    dumps.take_while(|dump| dump.exists()).map(|dump| read_total(&dump)).collect()
}

fn read_total(dump: &Path) -> Result<u64> {
    let text = fs::read_to_string(dump)?;
    let total = text.lines().find_map(|line| line.strip_prefix("totals:"));
    Ok(total.context("callgrind wrote no total")?.trim().parse()?)
}
