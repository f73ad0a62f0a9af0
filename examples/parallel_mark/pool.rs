//! The long-lived marking threads.

use std::panic::{self, AssertUnwindSafe};
use std::process;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};

use anyhow::{Context, Result};
use mark_stats::{CpuGroup, Recorder};

use crate::mark::{Marking, Tracer};
use crate::plan::Job;

pub struct Pool<'a> {
    marking: &'a Marking<'a>,
    jobs: Vec<Sender<Job>>,
    done: Receiver<()>,
}

impl<'a> Pool<'a> {
    /// Starts the threads, which end when the pool is dropped.
    pub fn start(
        scope: &'a Scope<'a, '_>,
        marking: &'a Marking<'a>,
        recorder: &'a Recorder,
    ) -> Result<Self> {
        let (report_done, done) = mpsc::channel();
        let start_thread = |tracer: Tracer<'a>| {
            let (send_job, jobs) = mpsc::channel();
            let report_done = report_done.clone();
            let thread = thread::Builder::new().name(format!("gc-worker-{}", tracer.index()));
            thread.spawn_scoped(scope, move || {
                // The others would wait for ever at a barrier that this thread never reaches.
                let served = panic::catch_unwind(AssertUnwindSafe(|| {
                    serve(tracer, recorder, &jobs, &report_done).expect("a marking thread failed");
                }));
                served.unwrap_or_else(|_| process::abort());
            })?;
            anyhow::Ok(send_job)
        };
        let jobs = marking.tracers().map(start_thread).collect::<Result<_>>();
        let pool = Self { marking, jobs: jobs.context("can't start a marking thread")?, done };
        pool.wait()?;
        Ok(pool)
    }

    /// Returns when every worker has done `job` and left the phase.
    pub fn run(&self, job: Job) -> Result<()> {
        self.marking.rearm();
        self.jobs.iter().try_for_each(|worker| worker.send(job))?;
        self.wait()
    }

    fn wait(&self) -> Result<()> {
        Ok(self.jobs.iter().try_for_each(|_| self.done.recv())?)
    }
}

fn serve(
    mut tracer: Tracer<'_>,
    recorder: &Recorder,
    jobs: &Receiver<Job>,
    done: &Sender<()>,
) -> Result<()> {
    // All that this thread does is GC work, waking up included.
    recorder.cpu().join(CpuGroup::GC_PARALLEL_WORKERS)?;
    while done.send(()).is_ok()
        && let Ok(job) = jobs.recv()
    {
        tracer.run(job, &mut recorder.join(tracer.index())?)?;
    }
    Ok(())
}
