//! A worker's CPU time over many brief increments, against what the kernel charges its thread.
//!
//! The kernel can't be asked about one increment without making it much longer. So its figure is
//! the charge for the same marking with no recorder. Beside it is the charge for the recorded run,
//! less the mutator's part, which also holds the crate's own calls.

#[path = "support/rounds.rs"]
mod rounds;

#[cfg(not(target_os = "linux"))]
fn main() {
    panic!("this benchmark needs Linux");
}

#[cfg(target_os = "linux")]
fn main() {
    linux::main();
}

#[cfg(target_os = "linux")]
mod linux {
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Relaxed;
    use std::thread;
    use std::time::{Duration, Instant};

    use mark_stats::{PhaseSpec, Recorder};
    use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
    use rustix::time::{ClockId, clock_gettime};

    use crate::rounds::Median;

    const INCREMENTS: usize = 100_000;
    const INCREMENT: Duration = Duration::from_micros(3);
    const MUTATOR: Duration = Duration::from_micros(5);
    const RUNS: usize = 3;

    pub fn main() {
        // Threads inherit this, so the rival competes for the same core.
        let mut core: CpuSet = CpuSet::new();
        core.set(sched_getcpu());
        sched_setaffinity(None, &core).unwrap();

        println!("CPU time of {INCREMENTS} increments of {INCREMENT:?}, against the kernel's for:");
        println!("{:<28}{:>14}{:>20}", "", "marking alone", "with all the calls");
        compare("no mutator", false);
        compare("a mutator between", true);

        let is_over: AtomicBool = AtomicBool::new(false);
        thread::scope(|scope: &thread::Scope<'_, '_>| {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    std::hint::spin_loop()
                }
            });
            compare("no mutator, a rival", false);
            compare("a mutator between, a rival", true);
            is_over.store(true, Relaxed);
        });
    }

    fn compare(name: &str, has_mutator: bool) {
        let runs: [[f64; 2]; 3] = [has_mutator; RUNS].map(ratios);
        let [alone, with_calls]: [f64; 2] =
            [0, 1].map(|side: usize| Median::of(runs.iter().map(|run: &[f64; 2]| run[side])).value);
        println!("{name:<28}{alone:>14.3}{with_calls:>20.3}");
    }

    /// The recorded time over each of the kernel's figures.
    fn ratios(has_mutator: bool) -> [f64; 2] {
        let mutate = || {
            if has_mutator {
                spin(MUTATOR);
            }
        };
        let mut builder = Recorder::builder(1);
        let mark = builder.phase(PhaseSpec::pause("mark").parallel());
        let recorder: Recorder = builder.build().unwrap();

        let mut cycle = recorder.begin_cycle().unwrap();
        let whole: Duration = charge(|| {
            cycle.repeat(mark).unwrap();
            recorder.join(0).unwrap().scan(|_| spin(INCREMENT));
            cycle.end(mark).unwrap();
            mutate();
        });
        // A missing time reads as 0.
        let recorded: Duration = cycle.finish().unwrap().work().cpu_time().unwrap_or_default();
        [charge(|| spin(INCREMENT)), whole - charge(mutate)]
            .map(|kernel: Duration| recorded.div_duration_f64(kernel))
    }

    /// The thread's CPU time for a call of `step` for each increment.
    fn charge(mut step: impl FnMut()) -> Duration {
        let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
        let start: Duration = now();
        (0..INCREMENTS).for_each(|_| step());
        now() - start
    }

    /// By the clock, so that it costs the same when the machine's speed drifts.
    fn spin(time: Duration) {
        let start: Instant = Instant::now();
        while start.elapsed() < time {}
    }
}
