//! A small collector's threads. The one that owns the cycle is worker 0.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, Thread};

use crossbeam_utils::CachePadded;
use mark_stats::{Cycle, CycleRecord, Recorder};

use crate::jobs::{Job, Round};
use crate::machine::Confinement;

/// How threads wait for a cycle to begin, and the owner for its end.
#[derive(Clone, Copy, PartialEq)]
pub enum Rest {
    Spin,
    Sleep,
}

impl Rest {
    fn until(self, is_over: impl Fn() -> bool) {
        while !is_over() {
            match self {
                Self::Spin => std::hint::spin_loop(),
                Self::Sleep => thread::park(),
            }
        }
    }
}

/// A helper's next round, and whether that has been set.
type Mailbox = (Mutex<Option<Arc<Round>>>, AtomicBool);

struct Shared {
    recorder: Recorder,
    job: Job,
    rest: Rest,
    owner: Thread,
    rounds: Vec<CachePadded<Mailbox>>,
    working: CachePadded<AtomicUsize>,
}

pub struct Crew {
    shared: Arc<Shared>,
    helpers: Vec<JoinHandle<()>>,
}

impl Crew {
    /// The helpers are kept to `core`, if there is one.
    pub fn start(recorder: Recorder, job: Job, rest: Rest, core: Option<usize>) -> Self {
        let workers: usize = recorder.workers();
        let rounds = (1..workers).map(|_| CachePadded::default()).collect();
        let (owner, working): (Thread, CachePadded<AtomicUsize>) =
            (thread::current(), CachePadded::default());
        let shared: Arc<Shared> = Arc::new(Shared { recorder, job, rest, owner, rounds, working });
        let start = |index: usize| {
            let shared: Arc<Shared> = Arc::clone(&shared);
            thread::spawn(move || {
                let _here: Option<Confinement> =
                    core.map(|core: usize| Confinement::to(&[core]).expect("the core is there"));
                help(&shared, index);
            })
        };
        Self { helpers: (1..workers).map(start).collect(), shared }
    }

    pub fn collect(&self, round: Round) -> CycleRecord {
        let (shared, round): (&Shared, Arc<Round>) = (&*self.shared, Arc::new(round));
        shared.working.store(round.workers - 1, SeqCst);
        let cycle: Cycle = shared.recorder.begin_cycle().expect("no cycle is open");
        (1..round.workers).for_each(|index: usize| self.send(index, Some(Arc::clone(&round))));
        (shared.job)(&shared.recorder, 0, &round);
        shared.rest.until(|| shared.working.load(SeqCst) == 0);
        cycle.finish().expect("every worker has left").to_record()
    }

    /// With no round, the helper ends.
    fn send(&self, index: usize, round: Option<Arc<Round>>) {
        let (next, is_ready) = &*self.shared.rounds[index - 1];
        *next.lock().unwrap() = round;
        is_ready.store(true, SeqCst);
        self.helpers[index - 1].thread().unpark();
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        (1..=self.helpers.len()).for_each(|index: usize| self.send(index, None));
        self.helpers
            .drain(..)
            .for_each(|helper: JoinHandle<()>| helper.join().expect("no job panics"));
    }
}

fn help(shared: &Shared, index: usize) {
    let (next, is_ready) = &*shared.rounds[index - 1];
    loop {
        shared.rest.until(|| is_ready.load(SeqCst));
        is_ready.store(false, SeqCst);
        let Some(round) = next.lock().unwrap().take() else { return };
        (shared.job)(&shared.recorder, index, &round);
        drop(round);
        if shared.working.fetch_sub(1, SeqCst) == 1 {
            shared.owner.unpark();
        }
    }
}
