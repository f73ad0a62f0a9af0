//! The folder that a command's runs are stored in, and the variables that send them there.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use tempfile::TempDir;

use crate::input::{OpenCycle, StoredRun};
use crate::run::{Run, Selection};

/// The library for libgc, as `cargo install` puts it beside this program.
const INSTALLED_LIBRARY: &str = "libmark_stats_preload";
/// The same library, as its own package builds it.
const LIBRARY: &str = "libmark_stats_bdwgc.so";

/// Enough for about a million cycles over the rotated files, and still a bound on the disk used.
const ROTATION: &str = "max_size=1G";

/// The folder is removed when this is dropped.
pub struct Recording {
    outer: TempDir,
    /// It lies in `outer`, and has the runs.
    folder: PathBuf,
}

/// The run of one recorder in one process.
pub struct RecordedRun {
    /// The process id, and a number too if the process had several runs.
    pub name: String,
    /// The oldest is first.
    pub files: Vec<PathBuf>,
    pub run: Run,
}

impl Recording {
    /// Has `command` store its runs in a new folder. The items of `MARK_STATS` that `command` has or
    /// inherits follow ours, so their outputs stay and their bounds win.
    ///
    /// `preload` is the flag's value: whether to preload the library for libgc, and from where.
    pub fn prepare(command: &mut Command, preload: Option<&Option<PathBuf>>) -> Result<Self> {
        let outer: TempDir = tempfile::Builder::new().prefix("mark-stats-").tempdir()?;
        let path: PathBuf = path::absolute(tempfile::tempdir_in(&outer)?.keep())?;
        // A daemon may become another user before it collects. Other users can't list the outer
        // folder, and so can't learn the name of the one that they could write to.
        #[cfg(unix)]
        for (folder, mode) in [(outer.path(), 0o711), (&path, 0o1733)] {
            fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(mode))?;
        }
        let encoded: percent_encoding::PercentEncode<'_> =
            percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let mut items: OsString = format!("run={encoded}/%p,{ROTATION},").into();
        let own: Option<(&OsStr, Option<&OsStr>)> =
            command.get_envs().find(|&(name, _): &(&OsStr, _)| name == "MARK_STATS");
        items.extend(own.map_or(env::var_os("MARK_STATS"), |(_, it): (_, Option<&OsStr>)| {
            it.map(OsStr::to_owned)
        }));
        command.env("MARK_STATS", items);
        if let Some(library) = preload {
            command.env("LD_PRELOAD", libraries(library.as_deref())?);
        }
        Ok(Self { outer, folder: path })
    }

    /// Every run so far. The one that paused longest is last.
    pub fn runs(&self, keeps_series: bool) -> Result<Vec<RecordedRun>> {
        let read = |(name, files): (String, Vec<PathBuf>)| {
            let run: Run =
                Run::read(StoredRun::open(&files)?, &Selection::default(), keeps_series)?;
            Ok(RecordedRun { name, files, run })
        };
        let mut runs: Vec<RecordedRun> =
            files_by_run(&self.folder)?.into_iter().map(read).collect::<Result<_>>()?;
        runs.sort_by_key(|RecordedRun { run, .. }: &RecordedRun| {
            let open: u64 =
                run.facts.coverage.open.iter().map(|open: &OpenCycle| open.length_ns).sum();
            (run.cycles.pauses.sum().unwrap_or(0).saturating_add(open), run.cycles.count)
        });
        Ok(runs)
    }

    /// Leaves the folder in place, and gives its path.
    pub fn keep(self) -> PathBuf {
        let _ = self.outer.keep();
        self.folder
    }
}

fn libraries(given: Option<&Path>) -> Result<OsString> {
    let installed = || {
        let bin: PathBuf = env::current_exe().ok()?.parent()?.to_owned();
        let own: Option<PathBuf> = cfg!(shared_preload).then(|| bin.join(INSTALLED_LIBRARY));
        let others: [PathBuf; 2] = [".", "../lib"].map(|it: &str| bin.join(it).join(LIBRARY));
        own.into_iter().chain(others).find(|place: &PathBuf| place.is_file())
    };
    let mut libraries: OsString = match given.map(Path::to_owned).or_else(installed) {
        // The command may change its directory before it starts another.
        Some(path) => fs::canonicalize(&path).with_context(|| path.display().to_string())?.into(),
        None => OsString::from(LIBRARY),
    };
    ensure!(
        !libraries.as_encoded_bytes().iter().any(|byte: &u8| b" :".contains(byte)),
        "{}: the loader can't preload from a path with a space or a colon",
        libraries.display()
    );
    let own: Option<OsString> = env::var_os("LD_PRELOAD");
    libraries.extend(own.into_iter().flat_map(|own: OsString| [":".into(), own]));
    Ok(libraries)
}

/// Each run's files, the oldest first. They are named `NAME`, and when rotated `NAME.AGE`.
fn files_by_run(folder: &Path) -> io::Result<BTreeMap<String, Vec<PathBuf>>> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder)?
        .map(|entry: io::Result<fs::DirEntry>| Ok(entry?.path()))
        .collect::<io::Result<_>>()?;
    // A process may be killed before it has written anything, or as it begins a new file.
    files.retain(|path: &PathBuf| path.metadata().is_ok_and(|file: fs::Metadata| file.len() > 0));
    let age = |path: &PathBuf| path.extension()?.to_str()?.parse::<u32>().ok();
    files.sort_by_key(age);
    let mut runs: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for path in files.into_iter().rev() {
        let name: String = path.file_stem().unwrap_or_default().display().to_string();
        runs.entry(name).or_default().push(path);
    }
    Ok(runs)
}
