//! The thread that writes finished cycles to files, away from the collector.

use std::fs::{self, OpenOptions};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;
use std::{io, panic};

use anyhow::{Context, Result, ensure};
use mark_stats::{CycleRecord, Recorder, RecorderBuilder, export};

use crate::cli::Options;

const QUEUED_RECORDS: usize = 64;
/// Spans in one cycle, shared among the workers.
const SPANS: usize = 16_384;
/// How much a sudden death can lose, and how stale `jstat`'s counters can be.
const PERIOD: Duration = Duration::from_millis(100);

/// Refuses what can't be exported, before any work is done or any file is emptied.
pub fn check(options: &Options) -> Result<()> {
    let needs = |feature| {
        format!("--{feature} needs the feature `{feature}`: build with `--features {feature}`")
    };
    ensure!(options.trace.is_none() || cfg!(feature = "trace"), needs("trace"));
    ensure!(!options.hsperf || cfg!(feature = "hsperf"), needs("hsperf"));

    let mut taken: Vec<_> = options.heap.iter().flat_map(fs::canonicalize).collect();
    let mut created = Vec::new();
    let checked = [&options.jfr, &options.trace].into_iter().flatten().try_for_each(|path| {
        let is_new = !path.exists();
        OpenOptions::new()
            .append(true)
            .create(true)
            .open(path)
            .with_context(|| cannot_write(path))?;
        if let Ok(file) = fs::canonicalize(path) {
            ensure!(!taken.contains(&file), "{path:?} is named twice, and would be overwritten");
            created.extend(is_new.then(|| file.clone()));
            taken.push(file);
        }
        Ok(())
    });
    created.iter().try_for_each(fs::remove_file)?;
    checked
}

pub fn configure(builder: &mut RecorderBuilder, options: &Options) {
    if is_wanted(options) {
        builder.queue(QUEUED_RECORDS);
    }
    if options.trace.is_some() {
        builder.spans_per_worker(SPANS / options.workers);
    }
}

fn is_wanted(options: &Options) -> bool {
    options.jfr.is_some() || options.trace.is_some() || options.hsperf
}

fn cannot_write(path: &Path) -> String {
    format!("can't write {path:?}")
}

/// The exporting thread, if one is wanted.
pub struct Exports<'a> {
    thread: Option<(SyncSender<()>, ScopedJoinHandle<'a, Result<()>>)>,
    cycles: usize,
}

impl<'a> Exports<'a> {
    pub fn start(
        scope: &'a Scope<'a, '_>,
        recorder: &'a Recorder,
        options: &'a Options,
    ) -> Result<Self> {
        if !is_wanted(options) {
            return Ok(Self { thread: None, cycles: 0 });
        }
        let mut outputs = Outputs::create(recorder, options)?;
        let (nudge, nudged) = mpsc::sync_channel(0);
        let export = move || loop {
            let is_last = nudged.recv_timeout(PERIOD) == Err(RecvTimeoutError::Disconnected);
            let records: Vec<_> = recorder.drain_queue().take(QUEUED_RECORDS).collect();
            outputs.write(&records)?;
            if is_last {
                return outputs.finish();
            }
        };
        let thread = thread::Builder::new().name("export".to_owned()).spawn_scoped(scope, export);
        Ok(Self {
            thread: Some((nudge, thread.context("can't start the export thread")?)),
            cycles: 0,
        })
    }

    /// To be called between cycles. Returns false once the export has failed.
    ///
    /// A real collector would let the queue overflow. Here cycles run back to back with no
    /// application to hold up, so they wait for the export, and every one is in the files.
    pub fn keep_up(&mut self) -> bool {
        self.cycles += 1;
        let is_due = self.cycles.is_multiple_of(QUEUED_RECORDS / 2);
        self.thread.as_ref().is_none_or(|(nudge, thread)| {
            !thread.is_finished() && (!is_due || nudge.send(()).is_ok())
        })
    }

    /// Writes what is left, and closes the files.
    pub fn finish(self) -> Result<()> {
        self.thread.map_or(Ok(()), |(nudge, thread)| {
            drop(nudge);
            thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
        })
    }
}

/// A writer, and the path to blame when it fails.
struct Output<'a, W> {
    path: &'a Path,
    writer: W,
}

impl<'a, W> Output<'a, W> {
    fn create(
        path: Option<&'a Path>,
        create: impl FnOnce(&Path) -> io::Result<W>,
    ) -> Result<Option<Self>> {
        path.map(|path| {
            Ok(Self { path, writer: create(path).with_context(|| cannot_write(path))? })
        })
        .transpose()
    }
}

struct Outputs<'a> {
    jfr: Option<Output<'a, export::JfrWriter>>,
    #[cfg(feature = "trace")]
    trace: Option<Output<'a, export::TraceWriter<fs::File>>>,
    #[cfg(feature = "hsperf")]
    hsperf: Option<export::HsperfFile>,
}

#[cfg_attr(
    not(feature = "hsperf"),
    expect(unused_variables, reason = "only hsperf needs the recorder")
)]
impl<'a> Outputs<'a> {
    fn create(recorder: &Recorder, options: &'a Options) -> Result<Self> {
        Ok(Self {
            #[cfg(feature = "hsperf")]
            hsperf: options
                .hsperf
                .then(|| export::HsperfFile::create(recorder))
                .transpose()
                .context("can't publish hsperfdata")?,
            jfr: Output::create(options.jfr.as_deref(), |path| export::JfrWriter::create(path))?,
            #[cfg(feature = "trace")]
            trace: Output::create(options.trace.as_deref(), |path| {
                export::TraceWriter::new(fs::File::create(path)?)
            })?,
        })
    }

    fn write(&mut self, records: &[CycleRecord]) -> Result<()> {
        if let Some(Output { path, writer }) = &mut self.jfr {
            writer.append(records).with_context(|| cannot_write(path))?;
        }
        #[cfg(feature = "trace")]
        if let Some(Output { path, writer }) = &mut self.trace {
            writer.append(records).with_context(|| cannot_write(path))?;
        }
        #[cfg(feature = "hsperf")]
        if let Some(hsperf) = &mut self.hsperf {
            records.iter().for_each(|record| hsperf.add_cycle(record));
            hsperf.publish();
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        #[cfg(feature = "trace")]
        if let Some(Output { path, writer }) = self.trace {
            writer.finish().with_context(|| cannot_write(path))?;
        }
        Ok(())
    }
}
