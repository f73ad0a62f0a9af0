//! A progress bar that appears only on a terminal, and only once a load has proved slow.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const QUIET_PERIOD: Duration = Duration::from_millis(300);

/// Shows how much has been read through it. Dropping it erases the bar.
pub struct Progress<R> {
    input: R,
    bar: ProgressBar,
    hidden_until: Option<Instant>,
}

impl<R> Progress<R> {
    /// `total_bytes` is `None` for a pipe.
    pub fn new(input: R, total_bytes: Option<u64>) -> Self {
        let template: &str = match total_bytes {
            Some(_) => "Loading {wide_bar} {bytes} of {total_bytes}",
            None => "Loading {bytes}",
        };
        let bar: ProgressBar =
            ProgressBar::with_draw_target(total_bytes, ProgressDrawTarget::hidden())
                .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
                .with_finish(ProgressFinish::AndClear);
        Self { input, bar, hidden_until: Some(Instant::now() + QUIET_PERIOD) }
    }
}

impl<R: Read> Read for Progress<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes: usize = self.input.read(buffer)?;
        if self.hidden_until.take_if(|end: &mut Instant| *end <= Instant::now()).is_some() {
            // This target draws nothing unless it is a terminal.
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(bytes as u64);
        Ok(bytes)
    }
}
