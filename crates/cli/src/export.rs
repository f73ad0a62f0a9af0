//! `mark-stats export`.

use std::fs::File;
use std::path::Path;
use std::{io, iter};

use anyhow::{Context, Result, ensure};
use mark_stats::CycleRecord;
use mark_stats::export::{JfrWriter, TraceWriter};

use crate::input::StoredRun;
use crate::{args, output};

pub fn main(args: &args::Export) -> Result<()> {
    ensure!(args.jfr != args.trace, "--jfr and --trace need a file each");
    for path in args.jfr.iter().chain(&args.trace) {
        output::check_not_among(path, &args.files)?;
    }
    // Drafts come first, so that bad input leaves an earlier export as it was.
    let drafts = tempfile::tempdir()?;
    let (jfr_draft, trace_draft) = (drafts.path().join("jfr"), drafts.path().join("trace"));
    let start_trace = |_| TraceWriter::new(File::create(&trace_draft)?);
    let mut trace = args.trace.as_ref().map(start_trace).transpose()?;
    let mut reading = args.selection.read(StoredRun::open(&args.files)?)?;
    let mut next = || -> Result<Option<CycleRecord>> {
        let record = reading.next_chosen()?.map(|record| *record);
        trace.iter_mut().try_for_each(|trace| trace.append(&record))?;
        Ok(record)
    };
    if args.jfr.is_some() {
        // Each call of `append` repeats JFR's declarations, so all the records go in one.
        let mut outcome = Ok(());
        let records = iter::from_fn(|| next().map_err(|error| outcome = Err(error)).ok()?);
        JfrWriter::create(&jfr_draft)?.append(records)?;
        outcome?;
    } else {
        while next()?.is_some() {}
    }
    trace.map(TraceWriter::finish).transpose()?;

    reading.finish()?.0.warnings.iter().for_each(|warning| output::warn(warning));
    for (draft, path) in [(jfr_draft, &args.jfr), (trace_draft, &args.trace)] {
        if let Some(path) = path {
            deliver(&draft, path).with_context(|| path.display().to_string())?;
        }
    }
    Ok(())
}

/// Copies, since `path` may be a link, a pipe, or on another disk.
fn deliver(draft: &Path, path: &Path) -> io::Result<()> {
    match io::copy(&mut File::open(draft)?, &mut File::create(path)?) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}
