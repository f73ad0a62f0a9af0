//! What is measured. This file is compiled twice, once for each version of the library.

use std::fs;
use std::hint::black_box;
use std::time::{Duration, Instant};

use super::library::{Phase, PhaseSpec, Recorder, RecorderBuilder};

/// A recorder with the default settings, whose workers are played in turn by one thread.
pub struct Collector {
    recorder: Recorder,
    phases: Vec<Phase>,
    workers: usize,
}

impl Collector {
    pub fn new(workers: usize, phases: usize) -> Self {
        let mut builder: RecorderBuilder = Recorder::builder(workers);
        let declare = |n| builder.phase(PhaseSpec::pause(format!("phase {n}")).parallel());
        let phases: Vec<Phase> = (0..phases).map(declare).collect();
        Self { recorder: builder.build().unwrap(), phases, workers }
    }

    fn mark(&self) {
        for index in 0..self.workers {
            self.recorder.join(index).unwrap().scan(|burst| burst.add_scanned(1, 32));
        }
    }

    /// The time of that many increments of one cycle.
    pub fn increments(&self, count: u32) -> Duration {
        let (mut cycle, phase) = (self.recorder.begin_cycle().unwrap(), self.phases[0]);
        let start: Instant = Instant::now();
        for _ in 0..count {
            cycle.repeat(phase).unwrap();
            self.mark();
            cycle.end(phase).unwrap();
        }
        let time: Duration = start.elapsed();
        let record = cycle.finish().unwrap();
        assert_eq!(record.work().objects_scanned(), Some(count.into()));
        assert!(record.work().cpu_time().is_some());
        time
    }

    /// The time of `begin_cycle`, each `end` and `finish`, in that many cycles.
    pub fn owners_part(&self, cycles: u32) -> Duration {
        let mut time: Duration = Duration::ZERO;
        for _ in 0..cycles {
            let mut cycle = timed(&mut time, || self.recorder.begin_cycle().unwrap());
            for &phase in &self.phases {
                cycle.begin(phase).unwrap();
                self.mark();
                timed(&mut time, || cycle.end(phase).unwrap());
            }
            let record = timed(&mut time, || cycle.finish().unwrap());
            let scanned: u64 = (self.phases.len() * self.workers) as u64;
            assert_eq!(record.work().objects_scanned(), Some(scanned));
        }
        time
    }

    /// All of those cycles, so that work which has only moved to the workers still shows.
    pub fn whole_cycles(&self, cycles: u32) -> Duration {
        let start: Instant = Instant::now();
        self.owners_part(cycles);
        start.elapsed()
    }
}

fn timed<R>(total: &mut Duration, call: impl FnOnce() -> R) -> R {
    let start: Instant = Instant::now();
    let result = call();
    *total += start.elapsed();
    result
}

/// What a fresh process gains from `Recorder::new(1)` and a few cycles, in one line of `smaps`.
pub fn gain_in_kib(line: &str) -> u64 {
    let before: u64 = kib(line);
    let recorder: Recorder = Recorder::new(1).unwrap();
    for _ in 0..10 {
        let cycle = recorder.begin_cycle().unwrap();
        recorder.join(0).unwrap().scan(|burst| burst.add_scanned(1, 32));
        black_box(cycle.finish().unwrap());
    }
    kib(line) - before
}

/// Unlike `status`, this file counts the pages when it is read.
fn kib(name: &str) -> u64 {
    let text: String = fs::read_to_string("/proc/self/smaps_rollup").unwrap();
    let line: &str = text.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}
