//! The exporting thread's work.

use std::io;
use std::time::{Duration, Instant};

use super::control::{Control, Order};
use super::output::{self, Output};
use super::queue::Nap;
use super::say;
use super::settings::Settings;
use crate::{CycleRecord, Recorder};

/// How long records wait to be written together, and so about what a killed process loses. Each
/// write to a JFR file repeats its types, so more often would bloat it.
const WRITE_PERIOD: Duration = Duration::from_millis(200);
/// This many are written at once, so that the thread is soon back at the queue.
const BATCH_RECORDS: usize = 64;

/// Opens the outputs, feeds them until told to stop, and closes them.
pub(super) fn run(recorder: &Recorder, capacity: usize, settings: Settings, control: &Control) {
    let mut exporter = Exporter::open(recorder, settings, control);
    if !exporter.feeds.is_empty() {
        exporter.serve(recorder, Nap::new(capacity));
        exporter.each(&|output| output.close());
        if let lost @ 1.. = recorder.records_lost() {
            say(format_args!("cycles came faster than they could be written; {lost} are missing"));
        }
    }
    drop(exporter);
    control.report_stopped();
}

struct Exporter<'a> {
    feeds: Vec<Feed>,
    control: &'a Control,
}

struct Feed {
    output: Box<dyn Output>,
    /// A full disk fails at every write, and once is enough to say so.
    has_failed: bool,
}

impl<'a> Exporter<'a> {
    fn open(recorder: &Recorder, settings: Settings, control: &'a Control) -> Self {
        settings.mistake.into_iter().for_each(say);
        let mut feeds = Vec::new();
        for wanted in &settings.outputs {
            match output::open(wanted, settings.rotation, recorder) {
                Ok(output) => feeds.push(Feed { output, has_failed: false }),
                Err(error) => report(control, &error),
            }
        }
        Self { feeds, control }
    }

    fn serve(&mut self, recorder: &Recorder, mut nap: Nap) {
        let (mut batch, mut found) = (Vec::<CycleRecord>::new(), 0);
        let mut last_write = Instant::now();
        loop {
            let order = self.control.nap(nap.after(found));
            let queued = recorder.take_queued();
            found = queued.len();
            batch.extend(queued);
            let is_due = batch.len() >= BATCH_RECORDS || last_write.elapsed() >= WRITE_PERIOD;
            if is_due || !matches!(order, Order::CarryOn) {
                last_write = Instant::now();
                self.each(&|output| output.write(&batch));
                batch.clear();
            }
            match order {
                Order::CarryOn => {}
                Order::Flush(request) => self.control.report_served(request),
                Order::Stop => return,
            }
        }
    }

    fn each(&mut self, action: &dyn Fn(&mut dyn Output) -> io::Result<()>) {
        for Feed { output, has_failed } in &mut self.feeds {
            if let Err(error) = action(&mut **output)
                && !std::mem::replace(has_failed, true)
            {
                report(self.control, &error);
            }
            self.control.report_progress();
        }
    }
}

fn report(control: &Control, error: &io::Error) {
    control.report_failure(error.kind());
    say(error);
}
