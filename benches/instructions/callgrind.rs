//! Runs this program again under callgrind.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// Tells the second run from the first.
pub const INSIDE: &str = "--inside-callgrind";

const REGION: &str = concat!(env!("CARGO_CRATE_NAME"), "::marking::measured_region");

/// The instructions in each call of [`measured_region`](crate::marking::measured_region), in order.
pub fn count_regions() -> Result<Vec<u64>> {
    let folder: TempDir = tempfile::tempdir()?;
    let output: Output = Command::new("valgrind")
        .args(["--tool=callgrind", "--quiet", "--callgrind-out-file=counts"])
        .args([format!("--toggle-collect={REGION}"), format!("--dump-after={REGION}")])
        .arg(env::current_exe()?)
        .arg(INSIDE)
        .current_dir(&folder)
        .output()
        .context("can't run valgrind; is it installed?")?;
    let complaint: Cow<'_, str> = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "the run under valgrind failed:\n{complaint}");

    let dumps = (1..).map(|number: i32| folder.path().join(format!("counts.{number}")));
    dumps
        .take_while(|dump: &PathBuf| dump.exists())
        .map(|dump: PathBuf| read_total(&dump))
        .collect()
}

fn read_total(dump: &Path) -> Result<u64> {
    let text: String = fs::read_to_string(dump)?;
    let total: Option<&str> = text.lines().find_map(|line: &str| line.strip_prefix("totals:"));
    Ok(total.context("callgrind wrote no total")?.trim().parse()?)
}
