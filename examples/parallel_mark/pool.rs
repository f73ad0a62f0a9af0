//! The long-lived marking threads.

use std::panic::{self, AssertUnwindSafe};
use std::process;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Barrier};
use std::thread::{self, Scope};

use anyhow::{Context, Result};
use mark_stats::{CpuGroup, Recorder, Worker};

use crate::mark::{Marking, Tracer};
use crate::plan::Job;

pub struct Pool<'a> {
    marking: &'a Marking<'a>,
    /// Each job comes with the number of workers that share it.
    jobs: Vec<Sender<(Job, usize)>>,
    finish: Arc<Finish>,
}

/// Where the workers of a job meet the thread that handed it out.
struct Finish {
    /// One for each number of workers, from 1.
    barriers: Vec<Barrier>,
    bytes_scanned: AtomicU64,
}

impl<'a> Pool<'a> {
    /// Starts the threads, which end when the pool is dropped.
    pub fn start(
        scope: &'a Scope<'a, '_>,
        marking: &'a Marking<'a>,
        recorder: &'a Recorder,
    ) -> Result<Self> {
        let barriers: Vec<Barrier> =
            (1..=recorder.workers()).map(|workers: usize| Barrier::new(workers + 1)).collect();
        let finish: Arc<Finish> = Arc::new(Finish { barriers, bytes_scanned: AtomicU64::new(0) });
        // Nothing is sent: the channel closes when every thread has dropped its end.
        let (starting, all_started): (Sender<()>, Receiver<()>) = mpsc::channel::<()>();
        let start_thread = |tracer: Tracer<'a>| {
            let (send_job, jobs) = mpsc::channel();
            let (finish, starting): (Arc<Finish>, Sender<()>) =
                (Arc::clone(&finish), starting.clone());
            let thread: thread::Builder =
                thread::Builder::new().name(format!("gc-worker-{}", tracer.index()));
            thread.spawn_scoped(scope, move || {
                // All that this thread does is GC work, waking up included. If that can't be
                // measured, the records say so.
                let _ = recorder.cpu().join(CpuGroup::GC_PARALLEL_WORKERS);
                drop(starting);
                // The others would wait for ever at a barrier that this thread never reaches.
                let serve = AssertUnwindSafe(|| serve(&tracer, recorder, &jobs, &finish));
                let served = panic::catch_unwind(serve);
                served.unwrap_or_else(|_| process::abort());
            })?;
            anyhow::Ok(send_job)
        };
        let jobs: Result<Vec<Sender<(Job, usize)>>> =
            marking.tracers().map(start_thread).collect::<Result<_>>();
        let jobs: Vec<Sender<(Job, usize)>> = jobs.context("can't start a marking thread")?;
        drop(starting);
        all_started.iter().for_each(drop);
        Ok(Self { marking, jobs, finish })
    }

    /// Has the first `workers` threads do `job`. Returns the bytes that they scanned, once they
    /// have left the phase.
    pub fn run(&self, job: Job, workers: usize) -> Result<u64> {
        self.marking.rearm(workers);
        self.jobs[..workers]
            .iter()
            .try_for_each(|worker: &Sender<(Job, usize)>| worker.send((job, workers)))?;
        self.finish.barriers[workers - 1].wait();
        Ok(self.finish.bytes_scanned.swap(0, Relaxed))
    }
}

fn serve(tracer: &Tracer<'_>, recorder: &Recorder, jobs: &Receiver<(Job, usize)>, finish: &Finish) {
    for (job, workers) in jobs {
        let mut worker: Worker<'_> = recorder.worker(tracer.index());
        tracer.run(job, workers, &mut worker);
        finish.bytes_scanned.fetch_add(worker.stats().bytes_scanned(), Relaxed);
        // Whoever passes this barrier may end the phase, so the worker leaves before it waits.
        worker.last_sync(|| finish.barriers[workers - 1].wait());
    }
}
