//! What the exporting thread feeds.

use std::io::{self, ErrorKind};
use std::path::Path;

use super::log::Log;
use super::rotation::Rotation;
use super::settings::Wanted;
use super::{os, say};
use crate::export::JfrWriter;
use crate::export::file::{OutputFile, cannot_write};
use crate::export::process::Process;
use crate::{CycleRecord, Recorder};

pub(super) trait Output {
    /// Called several times a second, with or without records, and again after a failure.
    fn write(&mut self, records: &[CycleRecord]) -> io::Result<()>;

    fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn open(
    wanted: &Wanted,
    rotation: Rotation,
    recorder: &Recorder,
) -> io::Result<Box<dyn Output>> {
    Ok(match wanted {
        #[cfg(feature = "setup")]
        Wanted::Run(path) => Box::new(super::run::Run::create(path, rotation, recorder)?),
        Wanted::Log(path) => Box::new(Log::in_file(create_file(path)?, rotation)),
        Wanted::LogToStderr => Box::new(Log::Stderr),
        Wanted::Jfr(path) => Box::new(JfrWriter::in_file(create_file(path)?)),
        #[cfg(feature = "trace")]
        Wanted::Trace(path) => Box::new(crate::export::TraceFile::new(create_file(path)?)),
        #[cfg(feature = "hsperf")]
        Wanted::Hsperf => Box::new(crate::export::HsperfFile::create(recorder)?),
        Wanted::Summary => Box::new(FinalSummary(recorder.clone())),
    })
}

/// Creates the file at `path` or, if that has another writer, one with the process id in its name.
/// Children inherit the variable, and are recorded even if nobody thought of `%p`.
pub(super) fn create_file(path: &Path) -> io::Result<OutputFile> {
    let _pipe = os::probe_pipe(path).map_err(|error| cannot_write(path, &error))?;
    OutputFile::create(path).or_else(|error| {
        if error.kind() != ErrorKind::ResourceBusy {
            return Err(error);
        }
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{}", Process::current().id()));
        if let Some(extension) = path.extension() {
            name.extend([".".as_ref(), extension]);
        }
        let own = path.with_file_name(name);
        let file = OutputFile::create(&own)?;
        say(format_args!("writing {own:?}, since {path:?} has another writer"));
        Ok(file)
    })
}

impl Output for JfrWriter {
    fn write(&mut self, records: &[CycleRecord]) -> io::Result<()> {
        self.append(records)
    }
}

#[cfg(feature = "trace")]
impl Output for crate::export::TraceFile {
    fn write(&mut self, records: &[CycleRecord]) -> io::Result<()> {
        self.append(records)
    }

    fn close(&mut self) -> io::Result<()> {
        self.finish()
    }
}

#[cfg(feature = "hsperf")]
impl Output for crate::export::HsperfFile {
    fn write(&mut self, records: &[CycleRecord]) -> io::Result<()> {
        records.iter().for_each(|record| self.add_cycle(record));
        self.try_publish()
    }
}

/// The recorder's own summary, which also counts the cycles that the queue had no room for.
struct FinalSummary(Recorder);

impl Output for FinalSummary {
    fn write(&mut self, _records: &[CycleRecord]) -> io::Result<()> {
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        let warning = match self.0.calls_refused() {
            0 => String::new(),
            calls => format!("warning: figures may be missing; calls refused: {calls}\n"),
        };
        os::write_to_stderr(format!("{}\n{warning}", self.0.summary()).as_bytes())
    }
}
