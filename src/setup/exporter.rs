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
/// How many queues' worth of records the thread may hold while it catches up. Its copies take only
/// the room that they use, and only then, so this is cheaper than a longer queue.
const BACKLOG_QUEUES: usize = 4;

/// Opens the outputs, feeds them until told to stop, and closes them.
pub(super) fn run(recorder: &Recorder, capacity: usize, settings: Settings, control: &Control) {
    let mut exporter = Exporter::open(recorder, settings, control);
    if !exporter.feeds.is_empty() {
        exporter.serve(recorder, capacity);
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

    fn serve(&mut self, recorder: &Recorder, capacity: usize) {
        let (mut backlog, mut nap, mut found) = (Vec::new(), Nap::new(capacity), 0);
        let mut last_write = Instant::now();
        loop {
            let order = self.control.nap(nap.after(found));
            let left_over = backlog.len();
            backlog.extend(recorder.take_queued());
            found = backlog.len() - left_over;
            let is_due = backlog.len() >= BATCH_RECORDS || last_write.elapsed() >= WRITE_PERIOD;
            if is_due || !matches!(order, Order::CarryOn) {
                last_write = Instant::now();
                self.write_all(&mut backlog, recorder, BACKLOG_QUEUES * capacity);
                found += backlog.len();
            }
            match order {
                Order::CarryOn => {}
                Order::Flush(request) => self.control.report_served(request),
                Order::Stop => return,
            }
        }
    }

    /// Writes the records now in `backlog`. Between batches it refills that from the queue, up to
    /// about `limit`, for the next round.
    fn write_all(&mut self, backlog: &mut Vec<CycleRecord>, recorder: &Recorder, limit: usize) {
        let mut owed = backlog.len();
        loop {
            let batch = owed.min(BATCH_RECORDS);
            self.each(&|output| output.write(&backlog[..batch]));
            backlog.drain(..batch);
            owed -= batch;
            if owed == 0 {
                return;
            }
            if backlog.len() < limit {
                backlog.extend(recorder.take_queued());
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
