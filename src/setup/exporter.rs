//! Opens one recorder's outputs, feeds them from its queue, and closes them.

use std::io::{self, ErrorKind};
use std::mem;
use std::time::{Duration, Instant};

use super::log::Log;
use super::naming::Naming;
use super::output::{Batch, FinalSummary, Output};
use super::plan::Plan;
use super::queue::Nap;
use super::rotation::RotatingFile;
use super::settings::Wanted;
use super::threads::ProgramWatch;
use crate::export::JfrWriter;
use crate::export::file::OutputFile;
use crate::recorder::{QueuedCycle, Recorder};

/// How often every output is written, with records or without.
const WRITE_PERIOD: Duration = Duration::from_millis(200);
/// This many are written at once, so that the thread is soon back at the queue.
const BATCH_RECORDS: usize = 64;
/// How many queues' worth of records the thread may hold while it catches up. Its copies take only
/// the room that they use, and only then, so this is cheaper than a longer queue.
const BACKLOG_QUEUES: usize = 4;

/// What an exporter is asked to do. Each does all that those before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Task {
    /// Write what is due.
    Poll,
    /// Write all that is queued.
    Flush,
    /// Also write what ends a run, but stay open.
    PrepareExit,
    Close,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Open,
    Closed,
}

/// Is told of each write that has returned, and of how it failed.
type Report<'a> = &'a dyn Fn(Option<ErrorKind>);

pub(super) struct Exporter {
    plan: Plan,
    /// `None` until the first task.
    feeds: Option<Vec<Feed>>,
    /// Records that were taken from the queue, and that no output has had yet.
    backlog: Vec<QueuedCycle>,
    /// Records that only the [prompt](Output::is_prompt) outputs have had.
    held: Vec<QueuedCycle>,
    last_period: Instant,
    nap: Nap,
    program: ProgramWatch,
    has_outlived_program: bool,
    has_missed_thread: bool,
}

struct Feed {
    output: Box<dyn Output>,
    /// A full disk fails at every write, and once is enough to say so.
    has_failed: bool,
}

impl Exporter {
    pub(super) fn new(plan: Plan) -> Self {
        Self {
            feeds: None,
            backlog: Vec::new(),
            held: Vec::new(),
            last_period: Instant::now(),
            nap: Nap::new(plan.capacity),
            program: ProgramWatch::new(),
            has_outlived_program: false,
            has_missed_thread: false,
            plan,
        }
    }

    /// How long the queue can be left alone.
    pub(super) fn nap(&self) -> Duration {
        self.nap.length()
    }

    pub(super) fn has_outlived_program(&mut self) -> bool {
        mem::take(&mut self.has_outlived_program)
    }

    pub(super) fn explain_missing_thread(&mut self, error: &io::Error) {
        if !mem::replace(&mut self.has_missed_thread, true) {
            let effect: &str = "so cycles are written only at the end";
            self.plan.stderr.say_promptly(format_args!("can't start a thread, {effect}: {error}"));
        }
    }

    pub(super) fn run(&mut self, task: Task, report: Report<'_>) -> Outcome {
        if self.feeds.is_none() {
            self.feeds = Some(self.open(report));
        }
        if self.feeds.as_ref().is_some_and(Vec::is_empty) {
            return Outcome::Closed;
        }
        self.write_queued(report);
        let is_period_over: bool = self.last_period.elapsed() >= WRITE_PERIOD;
        if is_period_over || task >= Task::Flush {
            self.write_held(report);
            self.each(report, &|output: &mut dyn Output| output.catch_up());
        }
        if is_period_over {
            self.last_period = Instant::now();
            self.has_outlived_program = self.program.has_ended();
        }
        match task {
            Task::Poll | Task::Flush => {}
            Task::PrepareExit => {
                self.each(report, &|output: &mut dyn Output| output.prepare_exit())
            }
            Task::Close => {
                self.close(report);
                return Outcome::Closed;
            }
        }
        Outcome::Open
    }

    fn open(&self, report: Report<'_>) -> Vec<Feed> {
        let Plan { settings, stderr, fork, .. } = &self.plan;
        if let Some(mistake) = settings.mistake.as_ref().filter(|_: &&String| fork.is_none()) {
            stderr.say(mistake);
        }
        let open = |wanted: &Wanted| {
            let opened: io::Result<Box<dyn Output>> = open_output(wanted, &self.plan);
            report(opened.as_ref().err().map(io::Error::kind));
            let output: Box<dyn Output> =
                opened.inspect_err(|error: &io::Error| stderr.say(error)).ok()?;
            Some(Feed { output, has_failed: false })
        };
        settings.outputs.iter().filter_map(open).collect()
    }

    /// Writes the records that are waiting now. Between batches it goes on emptying the queue, for
    /// the next round.
    fn write_queued(&mut self, report: Report<'_>) {
        let left_over: usize = self.backlog.len();
        self.backlog.extend(self.plan.recorder.take_cycles());
        let mut owed: usize = self.backlog.len();
        let found: usize = owed - left_over;
        while owed > 0 {
            let batch: Vec<QueuedCycle> = self.backlog.drain(..owed.min(BATCH_RECORDS)).collect();
            owed -= batch.len();
            self.write(report, &batch, true);
            self.held.extend(batch);
            if self.held.len() >= BATCH_RECORDS {
                self.write_held(report);
            }
            if owed > 0 && self.backlog.len() < BACKLOG_QUEUES * self.plan.capacity {
                self.backlog.extend(self.plan.recorder.take_cycles());
            }
        }
        self.nap.adjust(found + self.backlog.len());
    }

    fn write_held(&mut self, report: Report<'_>) {
        let held: Vec<QueuedCycle> = mem::take(&mut self.held);
        self.write(report, &held, false);
    }

    fn write(&mut self, report: Report<'_>, cycles: &[QueuedCycle], to_prompt: bool) {
        let recorder: &Recorder = &self.plan.recorder.clone();
        self.each(report, &|output: &mut dyn Output| {
            if output.is_prompt() == to_prompt {
                output.write(Batch { recorder, cycles })
            } else {
                Ok(())
            }
        });
    }

    fn close(&mut self, report: Report<'_>) {
        // What was taken for a next round must be written, and none may be taken for another.
        let backlog: Vec<QueuedCycle> = mem::take(&mut self.backlog);
        for batch in backlog.chunks(BATCH_RECORDS) {
            self.write(report, batch, true);
            self.write(report, batch, false);
        }
        self.each(report, &|output: &mut dyn Output| output.close());
        self.feeds = Some(Vec::new());
        let inherited: u64 = self.plan.fork.unwrap_or_default().records_lost;
        if let lost @ 1.. = self.plan.recorder.records_lost() - inherited {
            let cause: &str = "cycles came faster than they could be written";
            self.plan.stderr.say(format_args!("{cause}; {lost} are missing, except in the totals"));
        }
    }

    fn each(&mut self, report: Report<'_>, action: &dyn Fn(&mut dyn Output) -> io::Result<()>) {
        for Feed { output, has_failed } in self.feeds.iter_mut().flatten() {
            let failure: Option<io::Error> = action(&mut **output).err();
            if let Some(error) = &failure
                && !mem::replace(has_failed, true)
            {
                self.plan.stderr.say(error);
            }
            report(failure.as_ref().map(io::Error::kind));
        }
    }
}

fn open_output(wanted: &Wanted, plan: &Plan) -> io::Result<Box<dyn Output>> {
    let naming: &Naming = &plan.naming;
    Ok(match wanted {
        #[cfg(feature = "setup")]
        Wanted::Run(name) => Box::new(super::run::RunFile::create(name, plan)?),
        Wanted::Log(name) => {
            let file: OutputFile = naming.create(name)?.accepting_others();
            Box::new(Log::File(RotatingFile::new(file, plan, Vec::new())))
        }
        Wanted::LogToStderr => Box::new(Log::Stderr(plan.stderr)),
        Wanted::Jfr(name) => Box::new(JfrWriter::in_file(naming.create(name)?)),
        #[cfg(feature = "trace")]
        Wanted::Trace(name) => Box::new(crate::export::TraceFile::new(naming.create(name)?)),
        #[cfg(feature = "hsperf")]
        Wanted::Hsperf => Box::new(crate::export::HsperfFile::create(&plan.recorder)?),
        Wanted::Summary => Box::new(FinalSummary(plan.recorder.clone(), plan.stderr)),
    })
}
