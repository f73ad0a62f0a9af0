//! Reads `MARK_STATS`, and owns the one exporting thread.
//!
//! The text becomes [`settings`], which size the recorder's [`queue`]. The [`exporter`] is the
//! thread's loop: it opens each [`output`], feeds it and closes it. The program holds the
//! [`guard`], and the two meet only in [`control`].
//!
//! All I/O happens on the exporting thread, messages included. It blocks signals, so neither a
//! closed pipe nor a limit on the size of files can kill the program.

mod control;
mod exporter;
mod guard;
mod log;
#[cfg_attr(any(target_os = "linux", target_os = "android", target_os = "macos"), path = "unix.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "android", target_os = "macos")),
    path = "portable.rs"
)]
mod os;
mod output;
mod queue;
mod rotation;
#[cfg(feature = "setup")]
mod run;
mod settings;

use std::env;
use std::fmt::Display;

pub use guard::Outputs;

use self::settings::Settings;
use crate::{BuildError, Recorder, RecorderBuilder};

const VARIABLE: &str = "MARK_STATS";

impl RecorderBuilder {
    /// Builds a recorder and [starts](Self::start) the outputs that the environment variable
    /// `MARK_STATS` names. If it is unset or empty, the recorder is off and no thread starts.
    ///
    /// A set-user-ID or set-group-ID program ignores the variable.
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
        let text = env::var_os(VARIABLE).filter(|_| !os::is_privileged()).unwrap_or_default();
        self.start_with(Settings::parse(text.as_encoded_bytes()))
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
    ///
    /// In a `FILE`, `%p` is the process id, `%2C` a comma and `%25` a percent sign.
    ///
    /// A mistake, or an output that can't be written, gets one line on standard error, and the
    /// rest goes on. With no output left, the recorder is [off](Self::enabled). The thread takes
    /// the records from the recorder's queue, so the program must not take them too.
    ///
    /// A forked child has no such thread. To go on recording, it calls this again.
    ///
    /// # Errors
    /// As [`build`](Self::build), for the program's own declarations alone.
    pub fn start(&self, text: &str) -> Result<(Recorder, Outputs), BuildError> {
        self.start_with(Settings::parse(text.as_bytes()))
    }

    fn start_with(&self, mut settings: Settings) -> Result<(Recorder, Outputs), BuildError> {
        let off = || self.clone().enabled(false).build();
        let mut builder = self.clone();
        if settings.outputs.is_empty() {
            builder.enabled(false);
        }
        queue::make_room(&mut builder, &settings);
        let recorder = builder.build().or_else(|error| {
            // If the program's own recorder can be built, the room for the outputs was too much.
            self.build()?;
            settings.mistake = Some(format!("there is no room for the outputs: {error}"));
            off()
        })?;
        if !recorder.is_enabled() {
            settings.outputs.clear();
        }
        let outputs = Outputs::start(&recorder, builder.queued_records, settings);
        let is_in_vain = recorder.is_enabled() && !outputs.is_running();
        Ok((if is_in_vain { off()? } else { recorder }, outputs))
    }
}

/// Tells the program's user, in one line on standard error.
fn say(message: impl Display) {
    // There is nowhere else to report that this failed.
    let _ = os::write_to_stderr(format!("{VARIABLE}: {message}\n").as_bytes());
}
