//! Stops threads with a signal wherever they are in the crate, and runs a young cycle meanwhile.
//!
//! A call that waited for a stopped thread would hang, and meet the run's time limit.

#![allow(unsafe_code, reason = "the standard library can't stop a thread")]

use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Barrier};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use mark_stats::{
    Burst, CpuGroup, Cycle, CycleKind, FinishedCycle, Phase, PhaseSpec, Recorder, RecorderBuilder,
};

static IS_PAUSED: AtomicBool = AtomicBool::new(false);
static STOPPED: AtomicUsize = AtomicUsize::new(0);
/// Short, so that the threads get on between pauses and are caught somewhere new.
const NAP: Duration = Duration::from_micros(20);

extern "C" fn stop_here(_signal: libc::c_int) {
    STOPPED.fetch_add(1, Release);
    while IS_PAUSED.load(Acquire) {
        thread::sleep(NAP);
    }
    STOPPED.fetch_sub(1, Release);
}

/// Where cores are few, each step of a pause would otherwise wait out a mutator's time slice.
fn give_way_to_other_threads() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call reads one struct. If it fails, the run is only slower.
    unsafe {
        libc::sched_setscheduler(0, libc::SCHED_IDLE, &libc::sched_param { sched_priority: 0 });
    }
}

fn in_a_pause<R>(mutators: &[JoinHandle<u64>], pause: impl FnOnce() -> R) -> R {
    let until_stopped = |count: usize| {
        while STOPPED.load(Acquire) != count {
            thread::sleep(NAP);
        }
    };
    IS_PAUSED.store(true, Release);
    for mutator in mutators {
        // SAFETY: the thread has not been joined, and the signal has a handler.
        unsafe { libc::pthread_kill(mutator.as_pthread_t() as _, libc::SIGUSR1) };
    }
    until_stopped(mutators.len());
    let result: R = pause();
    IS_PAUSED.store(false, Release);
    until_stopped(0);
    result
}

/// Returns how many young cycles lost their counts, each of which the recorder owned up to.
pub fn run(pauses: u64, uses_slots: bool) -> anyhow::Result<u64> {
    // SAFETY: the handler only uses atomics and sleeps.
    unsafe { libc::signal(libc::SIGUSR1, stop_here as *const () as libc::sighandler_t) };
    let mut builder: RecorderBuilder = Recorder::builder(2);
    let [old, young]: [(CycleKind, Phase); 2] = ["old", "young"]
        .map(|name: &str| (builder.kind(name), builder.phase(PhaseSpec::pause(name).parallel())));
    let recorder: Recorder = builder.queue(2).spans_per_worker(4).build()?;

    let is_over: Arc<AtomicBool> = Arc::new(AtomicBool::new(false));
    let repeat = |step: Box<dyn Fn(&Recorder) -> u64 + Send>| {
        let (recorder, is_over): (Recorder, Arc<AtomicBool>) =
            (recorder.clone(), Arc::clone(&is_over));
        thread::spawn(move || {
            give_way_to_other_threads();
            (0..).take_while(|_| !is_over.load(Relaxed)).map(|_| step(&recorder)).sum()
        })
    };
    let mutators: [JoinHandle<u64>; 2] = [
        repeat(Box::new(move |recorder: &Recorder| old_cycle(recorder, old, uses_slots))),
        repeat(Box::new(|recorder: &Recorder| {
            drop((recorder.take_queued(), recorder.cpu().snapshot(), recorder.summary()));
            0
        })),
    ];

    let (mut lost, mut last_disturbed): (u64, u64) = (0, 0);
    for _ in 0..pauses {
        let start: Arc<Barrier> = Arc::new(Barrier::new(2));
        let gc_thread: JoinHandle<()> = thread::spawn({
            let (recorder, start): (Recorder, Arc<Barrier>) =
                (recorder.clone(), Arc::clone(&start));
            move || {
                recorder.cpu().join(CpuGroup::GC_SERVICE).expect("there is room");
                start.wait();
                start.wait();
                recorder.worker_in(1, young.1).scan(|burst: &mut Burst<'_>| burst.add_marked(3));
                if uses_slots {
                    recorder.slot(1).expect("there are two").add_marked(4);
                }
            }
        });
        start.wait();
        let record: FinishedCycle = in_a_pause(&mutators, || {
            let mut cycle: Cycle = recorder.begin_cycle_of(young.0)?;
            cycle.begin(young.1)?;
            start.wait();
            gc_thread.join().expect("a panic ends the process");
            cycle.end(young.1).and_then(|()| cycle.finish())
        })?;
        match record.work().objects_marked() {
            Some(marked) => assert_eq!(marked, if uses_slots { 7 } else { 3 }, "{record:?}"),
            None => {
                assert!(uses_slots && record.cycles_disturbed() > last_disturbed, "{record:?}");
                lost += 1;
            }
        }
        last_disturbed = record.cycles_disturbed();
    }

    is_over.store(true, Relaxed);
    let old_cycles: u64 = mutators
        .into_iter()
        .map(|it: JoinHandle<u64>| it.join().expect("a panic ends the process"))
        .sum();
    assert_eq!((recorder.summary().cycles(), recorder.calls_refused()), (old_cycles + pauses, 0));
    Ok(lost)
}

/// Returns 1, for the cycle that it has finished.
fn old_cycle(recorder: &Recorder, (kind, phase): (CycleKind, Phase), uses_slots: bool) -> u64 {
    let mut cycle: Cycle = recorder.begin_cycle_of(kind).expect("there is room for two");
    for _ in 0..8 {
        cycle.repeat(phase).expect("it is not open");
        recorder.worker_in(0, phase).scan(|burst: &mut Burst<'_>| burst.add_scanned(1, 16));
        if uses_slots {
            recorder.slot(0).expect("there are two").add_scanned(1, 16);
        }
        cycle.end(phase).expect("its worker has left");
    }
    let record: FinishedCycle = cycle.finish().expect("nothing has spoiled it");
    assert!(record.work().objects_marked().is_none_or(|marked| marked == 0), "{record:?}");
    1
}
