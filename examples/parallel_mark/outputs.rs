//! Starts the outputs that `MARK_STATS` and the flags ask for.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::{env, path};

use anyhow::{Context, Result, ensure};
use mark_stats::{Outputs, Recorder, RecorderBuilder};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::cli::Options;

/// A real collector would let the queue overflow. Here cycles run back to back with no application
/// to hold up, so after this many they wait for the outputs, and every one is in the files.
pub const CYCLES_PER_FLUSH: u64 = 32;
/// Spans in one cycle of `--trace`, shared among the workers.
const SPANS: usize = 16_384;

pub fn start(builder: &RecorderBuilder, options: &Options) -> Result<(Recorder, Outputs)> {
    let mut items: Vec<String> = Vec::from_iter(options.hsperf.then(|| "hsperf".to_owned()));
    for (name, file) in [("jfr", &options.jfr), ("trace", &options.trace)] {
        if let Some(file) = file.as_ref().map(path::absolute).transpose()? {
            let file: percent_encoding::PercentEncode<'_> =
                percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
            items.push(format!("{name}={file}"));
        }
    }
    let mut exported: RecorderBuilder = builder.clone();
    exported.queue(CYCLES_PER_FLUSH as usize);
    if options.trace.is_some() {
        exported.spans_per_worker(SPANS / options.workers.most());
    }
    let (recorder, outputs): (Recorder, Outputs) = if items.is_empty() {
        exported.start_from_env()?
    } else {
        items.extend(env::var_os("MARK_STATS").map(|text: OsString| text.display().to_string()));
        exported.start(&items.join(","))?
    };
    // With no output that recorder is off, but this program prints records of its own.
    Ok((if recorder.is_enabled() { recorder } else { builder.build()? }, outputs))
}

/// Whether an output that fails ends the program: one from a flag does, and the variable's never.
pub fn are_required(options: &Options) -> bool {
    env::var_os("MARK_STATS").is_none_or(|text: OsString| text.is_empty())
        && (options.jfr.is_some() || options.trace.is_some() || options.hsperf)
}

/// Refuses flags that can't be obeyed, before any work is done or any file is emptied.
pub fn check(options: &Options) -> Result<()> {
    let needs = |feature: &str| {
        format!("--{feature} needs the feature `{feature}`: build with `--features {feature}`")
    };
    ensure!(options.trace.is_none() || cfg!(feature = "trace"), needs("trace"));
    ensure!(!options.hsperf || cfg!(feature = "hsperf"), needs("hsperf"));

    let mut taken: Vec<_> = options.heap.iter().flat_map(fs::canonicalize).collect();
    let mut created: Vec<path::PathBuf> = Vec::new();
    let checked: Result<()> = [&options.jfr, &options.trace].into_iter().flatten().try_for_each(
        |path: &path::PathBuf| {
            let is_new: bool = !path.exists();
            OpenOptions::new()
                .append(true)
                .create(true)
                .open(path)
                .with_context(|| format!("can't write {path:?}"))?;
            if let Ok(file) = fs::canonicalize(path) {
                ensure!(
                    !taken.contains(&file),
                    "{path:?} is named twice, and would be overwritten"
                );
                created.extend(is_new.then(|| file.clone()));
                taken.push(file);
            }
            Ok(())
        },
    );
    created.iter().try_for_each(fs::remove_file)?;
    checked
}
