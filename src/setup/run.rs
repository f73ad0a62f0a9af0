//! The stored run: a header, a line of JSON for each cycle, and a closing line.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde::Serialize;

use super::output::{Output, create_file};
use super::rotation::{RotatingFile, Rotation};
use crate::export::file::suffixed;
use crate::export::process::{Process, program_name};
use crate::{CycleRecord, Recorder};

const VERSION: u32 = 2;
/// Longer than any header, in which only the program's file name varies much.
const HEADER_BYTES: u64 = 4096;

/// The lines around the cycles.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Run {
        version: u32,
        program: String,
        pid: u32,
        cpus: Option<usize>,
        quota: Option<f64>,
        workers: usize,
        start_time: Option<Time>,
    },
    End {
        elapsed_ns: Option<u64>,
        cycles: u64,
        records_lost: u64,
        cycles_abandoned: u64,
    },
}

/// From the Unix epoch.
#[derive(Serialize)]
struct Time {
    seconds: u64,
    nanos: u32,
}

pub(super) struct Run {
    file: RotatingFile,
    recorder: Recorder,
    /// Records that it was given, and those of them that it wrote.
    given: u64,
    written: u64,
}

impl Run {
    pub(super) fn create(path: &Path, rotation: Rotation, recorder: &Recorder) -> io::Result<Self> {
        let replaced = header_in(path);
        let file = create_file(path)?;
        // The rest of the run that was just replaced would pass for the start of this one.
        if replaced.is_some() && header_in(path).is_none() {
            let older = (1..).map(|age: u32| suffixed(path, age));
            older
                .take_while(|older| header_in(older) == replaced)
                .for_each(|older| drop(fs::remove_file(older)));
        }
        let file = RotatingFile::new(file, rotation, line_of(&header(recorder))?);
        Ok(Self { file, recorder: recorder.clone(), given: 0, written: 0 })
    }
}

impl Output for Run {
    fn write(&mut self, records: &[CycleRecord]) -> io::Result<()> {
        self.given += records.len() as u64;
        self.file.refresh()?;
        for record in records {
            self.file.append(&line_of(record)?)?;
            self.written += 1;
        }
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        let elapsed = self.recorder.uptime().and_then(|time| u64::try_from(time.as_nanos()).ok());
        let end = Line::End {
            elapsed_ns: elapsed,
            cycles: self.written,
            records_lost: self.recorder.records_lost() + (self.given - self.written),
            cycles_abandoned: self.recorder.cycles_abandoned(),
        };
        self.file.refresh()?;
        self.file.append(&line_of(&end)?)
    }
}

fn header(recorder: &Recorder) -> Line {
    let (cpus, quota) = recorder.allowance();
    let start = recorder.layout().origin_time.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Line::Run {
        version: VERSION,
        program: program_name(),
        pid: Process::current().id(),
        cpus,
        quota,
        workers: recorder.workers(),
        start_time: start.map(|time| Time { seconds: time.as_secs(), nanos: time.subsec_nanos() }),
    }
}

fn line_of(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

/// The first line of the file at `path`, if that is part of a run.
fn header_in(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let mut line = Vec::new();
    BufReader::new(File::open(path).ok()?.take(HEADER_BYTES)).read_until(b'\n', &mut line).ok()?;
    line.starts_with(br#"{"run":"#).then_some(line)
}
