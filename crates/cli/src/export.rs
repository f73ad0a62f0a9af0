//! `mark-stats export`.

use std::fs::{File, Metadata};
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{io, iter};

use anyhow::{Result, bail, ensure};
use mark_stats::CycleRecord;
use mark_stats::export::{JfrWriter, TraceWriter};
use tempfile::TempDir;

use crate::input::{Facts, StoredRun};
use crate::{args, output};

pub fn main(args: &args::Export) -> Result<()> {
    let paths: [&Option<PathBuf>; 3] = [&args.jfr, &args.trace, &args.records];
    for path in paths.into_iter().flatten() {
        let uses: usize = paths.into_iter().flatten().filter(|it: &&PathBuf| *it == path).count();
        ensure!(uses == 1, "--jfr, --trace and --records need a file each");
        output::check_not_among(path, &args.files)?;
    }
    // Drafts come first, so that bad input leaves an earlier export as it was.
    let drafts: TempDir = tempfile::tempdir()?;
    let [jfr_draft, trace_draft, records_draft]: [PathBuf; 3] =
        ["jfr", "trace", "records"].map(|name: &str| drafts.path().join(name));
    let start_lines = |_: &PathBuf| File::create(&records_draft).map(BufWriter::new);
    let mut lines: Option<BufWriter<File>> = args.records.as_ref().map(start_lines).transpose()?;
    let start_trace = |_| TraceWriter::new(File::create(&trace_draft)?);
    let mut trace: Option<TraceWriter<File>> = args.trace.as_ref().map(start_trace).transpose()?;
    let mut reading = args.selection.read(StoredRun::open(&args.files)?)?;
    let mut next = || -> Result<Option<CycleRecord>> {
        let record: Option<CycleRecord> =
            reading.next_chosen()?.map(|record: Box<CycleRecord>| *record);
        trace.iter_mut().try_for_each(|trace: &mut TraceWriter<File>| trace.append(&record))?;
        if let (Some(lines), Some(record)) = (&mut lines, &record) {
            serde_json::to_writer(&mut *lines, record)?;
            writeln!(lines)?;
        }
        Ok(record)
    };
    if args.jfr.is_some() {
        // Each call of `append` repeats JFR's declarations, so all the records go in one.
        let mut outcome: Result<()> = Ok(());
        let records =
            iter::from_fn(|| next().map_err(|error: anyhow::Error| outcome = Err(error)).ok()?);
        JfrWriter::create(&jfr_draft)?.append(records)?;
        outcome?;
    } else {
        while next()?.is_some() {}
    }
    trace.map(TraceWriter::finish).transpose()?;
    lines.as_mut().map(BufWriter::flush).transpose()?;

    let (facts, _): (Facts, Range<u64>) = reading.finish()?;
    facts.warnings.iter().for_each(|warning: &String| output::warn(warning));
    let wanted: [(PathBuf, &Option<PathBuf>); 3] =
        [(jfr_draft, &args.jfr), (trace_draft, &args.trace), (records_draft, &args.records)];
    let wanted = wanted
        .iter()
        .filter_map(|(draft, path): &(PathBuf, &Option<PathBuf>)| Some((draft, path.as_deref()?)));
    // The file that is there may be the only whole copy that is left. A run with no closing line
    // may just be going on, but its export would then have grown.
    let length = |path: &Path| path.metadata().map_or(0, |file: Metadata| file.len());
    let is_unfinished: bool = facts.header.is_some() && facts.coverage.end.is_none();
    let would_lose = |&(draft, path): &(&PathBuf, &Path)| {
        facts.is_damaged() && length(path) > 0 || is_unfinished && length(path) > length(draft)
    };
    if let Some((_, path)) = wanted.clone().find(would_lose) {
        let cause: &str = "the run is damaged or cut short";
        bail!("{}: kept as it is, since {cause}; export to a new name", path.display());
    }
    for (draft, path) in wanted {
        output::replace(path, &mut |file: &mut dyn Write| {
            io::copy(&mut File::open(draft)?, file).map(drop)
        })?;
    }
    Ok(())
}
