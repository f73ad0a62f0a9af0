//! A bar on standard error while long input is read.

use std::fs::Metadata;
use std::io::{self, Read};
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// Less than this is read in about a tenth of a second, and a bar would only flicker.
const QUIET_BYTES: u64 = 16 << 20;

/// Shown only on a terminal, and wiped when the last clone is dropped.
#[derive(Clone)]
pub struct Progress(ProgressBar);

impl Progress {
    pub fn over<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let length = |path: &PathBuf| {
            path.metadata().ok().filter(|it: &Metadata| it.is_file()).map(|it: Metadata| it.len())
        };
        let total: Option<u64> = files.into_iter().map(length).sum();
        let template: &str = match total {
            Some(_) => "reading {wide_bar} {bytes} of {total_bytes}, {eta} left",
            None => "reading {spinner} {bytes}",
        };
        let style: ProgressStyle =
            ProgressStyle::with_template(template).expect("the template is valid");
        let bar: ProgressBar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
        Self(bar.with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub fn watch<R: Read>(&self, reader: R) -> impl Read + use<R> {
        Watched { reader, bar: self.0.clone() }
    }
}

struct Watched<R> {
    reader: R,
    bar: ProgressBar,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read: usize = self.reader.read(buffer)?;
        let before: u64 = self.bar.position();
        if (before..before + read as u64).contains(&QUIET_BYTES) {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(read as u64);
        Ok(read)
    }
}
