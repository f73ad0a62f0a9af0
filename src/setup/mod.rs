//! Reads `MARK_STATS`, and writes the outputs that it names.
//!
//! The text becomes [`settings`], which size the recorder's [`queue`]. An [`exporter`] opens each
//! [`output`], feeds it and closes it. [`life`] says which thread does that and when, and
//! [`registry`] carries each recorder's outputs through forks and to the process's exit. The
//! program holds a [`guard`].

mod exporter;
mod guard;
mod life;
mod log;
mod naming;
#[cfg_attr(any(target_os = "linux", target_os = "android", target_os = "macos"), path = "unix.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "android", target_os = "macos")),
    path = "portable.rs"
)]
mod os;
mod output;
mod plan;
mod queue;
mod registry;
mod rotation;
#[cfg(feature = "setup")]
mod run;
mod settings;
mod stderr;
mod threads;

use std::env;
use std::ffi::OsString;

pub use guard::Outputs;

use self::life::Opener;
use self::plan::Plan;
use self::settings::Settings;
use crate::{BuildError, Recorder, RecorderBuilder};

impl RecorderBuilder {
    /// Builds a recorder and [starts](Self::start) the outputs that the environment variable
    /// `MARK_STATS` names. If it is unset or empty, the recorder is off and no thread starts.
    ///
    /// A program that runs with more rights than its user, such as a set-user-ID one, ignores the
    /// variable.
    ///
    /// ```
    /// use mark_stats::Recorder;
    ///
    /// let (recorder, _outputs) = Recorder::builder(4).start_from_env()?;
    /// // Collect with `recorder`. Dropping `_outputs` completes the files.
    /// # Ok::<(), mark_stats::BuildError>(())
    /// ```
    ///
    /// # Errors
    /// As [`build`](Self::build), for the program's own declarations alone.
    pub fn start_from_env(&self) -> Result<(Recorder, Outputs), BuildError> {
        self.start_from_env_or("")
    }

    /// Like [`start_from_env`](Self::start_from_env), but where the variable is unset or ignored,
    /// starts the outputs in `text`.
    ///
    /// # Errors
    /// As [`build`](Self::build), for the program's own declarations alone.
    pub fn start_from_env_or(&self, text: &str) -> Result<(Recorder, Outputs), BuildError> {
        self.start_with(variable().unwrap_or_else(|| text.into()), Opener::Thread)
    }

    /// Like [`start_from_env`](Self::start_from_env), but opens the files on the calling thread and
    /// starts no other until [`Outputs::start_thread`].
    ///
    /// This is for a process that may need to stay single-threaded, as for `unshare`, until it
    /// first collects.
    ///
    /// # Errors
    /// As [`build`](Self::build), for the program's own declarations alone.
    pub fn open_from_env(&self) -> Result<(Recorder, Outputs), BuildError> {
        self.start_with(variable().unwrap_or_default(), Opener::Caller)
    }

    /// Builds a recorder, and starts a thread that feeds the outputs in `text`, such as
    /// `run=gc-%p.jsonl,log=stderr,summary`.
    ///
    /// | Item | Output | Feature |
    /// |---|---|---|
    /// | `run=FILE` | a stored run, for the program `mark-stats` | `setup` |
    /// | `log=FILE`, `log=stderr` | a [line](crate::CycleRecord::line) for each cycle | |
    /// | `jfr=FILE` | a Java Flight Recorder file | |
    /// | `trace=FILE` | a timeline | `trace` |
    /// | `hsperf` | counters for `jstat` | `hsperf` |
    /// | `summary` | the [summary](Recorder::summary), on standard error at the end | |
    /// | `max_size=64M`, `keep=4` | when the run and the log rotate, and how many old files stay | |
    /// | `listed_runs=N` | raises [`max_listed_runs`](Self::max_listed_runs) | |
    /// | `budget=off` | lifts the [budget](Self::budget), so that no cycle is estimated | |
    ///
    /// In a `FILE`, `%p` is the process id, `%2C` a comma and `%25` a percent sign.
    ///
    /// A mistake, or an output that can't be written, gets one line on standard error, and the
    /// rest goes on. With no output left, the recorder is [off](Self::enabled). The thread takes
    /// the records from the recorder's queue, so the program must not take them too.
    ///
    /// # Errors
    /// As [`build`](Self::build), for the program's own declarations alone.
    pub fn start(&self, text: &str) -> Result<(Recorder, Outputs), BuildError> {
        self.start_with(text.into(), Opener::Thread)
    }

    fn start_with(
        &self,
        text: OsString,
        opener: Opener,
    ) -> Result<(Recorder, Outputs), BuildError> {
        let mut settings: Settings = Settings::parse(text.as_encoded_bytes());
        let off = || self.clone().enabled(false).build();
        let mut builder: Self = self.clone();
        if settings.outputs.is_empty() {
            builder.enabled(false);
        }
        if settings.lifts_budget {
            builder.budget(false);
        }
        queue::make_room(&mut builder, &settings);
        let recorder: Recorder = builder.build().or_else(|error: BuildError| {
            // If the program's own recorder can be built, the room for the outputs was too much.
            self.build()?;
            settings.mistake = Some(format!("there is no room for the outputs: {error}"));
            off()
        })?;
        if !recorder.is_enabled() {
            settings.outputs.clear();
        }
        if settings.outputs.is_empty() && settings.mistake.is_none() {
            return Ok((recorder, Outputs::none()));
        }
        let plan: Plan = Plan::new(recorder.clone(), builder.queued_records, settings);
        let outputs: Outputs = Outputs::start(plan, opener);
        let is_in_vain: bool = recorder.is_enabled() && !outputs.is_open();
        Ok((if is_in_vain { off()? } else { recorder }, outputs))
    }
}

/// The user of a privileged program must not name files for it to replace.
fn variable() -> Option<OsString> {
    env::var_os("MARK_STATS").filter(|_: &OsString| !os::is_privileged())
}
