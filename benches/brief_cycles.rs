//! What recording adds where cycles are brief or phases repeat, on real threads, with `run=` on.
//!
//! Each workload does a fixed amount of arithmetic, so whatever the recorder takes shows as time.

#[path = "support/rounds.rs"]
mod rounds;

use std::hint::black_box;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use mark_stats::{Burst, Cycle, KindSummary, Outputs, Phase, PhaseSpec, Recorder, RecorderBuilder};

use self::rounds::{Median, Rounds};

const CYCLES: u64 = 20_000;
const REPEATS: u64 = 54_000;
const TIME_FOR_A_WORKLOAD: Duration = Duration::from_secs(20);

/// A label, and the items of `MARK_STATS` besides the run; `None` for no recording.
const WAYS: [(&str, Option<&str>); 3] =
    [("unrecorded", None), ("recorded", Some("")), ("with budget=off", Some("budget=off"))];

/// Arithmetic that takes a known time on this machine.
#[derive(Clone, Copy)]
struct Work {
    steps_in_a_microsecond: u64,
}

impl Work {
    fn calibrated() -> Self {
        let time = |_: u32| -> Duration {
            let start: Instant = Instant::now();
            Self { steps_in_a_microsecond: 1000 }.run(100);
            start.elapsed()
        };
        let quickest: Duration = (0..200).map(time).min().unwrap_or_default();
        Self { steps_in_a_microsecond: (0.1 / quickest.as_secs_f64()) as u64 }
    }

    #[inline(never)]
    fn run(self, micros: u64) {
        let step = |value: u64, _: u64| -> u64 { (value ^ value >> 7).wrapping_mul(0x9E37_79B9) };
        black_box((0..micros * self.steps_in_a_microsecond).fold(black_box(1), step));
    }
}

/// What one way of running a workload came to.
struct Outcome {
    /// Of the collector's own thread, and of the whole process until its files were complete.
    elapsed: Duration,
    process_cpu: Duration,
    /// As recorded, or else as the program timed itself.
    paused: Duration,
    pauses: u64,
}

fn main() {
    let (work, folder) = (Work::calibrated(), tempfile::tempdir().unwrap());
    let only: Option<String> = std::env::args().skip(1).find(|it: &String| !it.starts_with('-'));
    let file: &Path = &folder.path().join("run.jsonl");
    if only.as_deref().is_none_or(|name: &str| name == "cycles") {
        println!("{CYCLES} cycles of 1 µs, 20 µs apart");
        compare(|items: Option<&str>| brief_cycles(work, file, items));
    }
    if only.as_deref().is_none_or(|name: &str| name == "repeats") {
        println!("{REPEATS} repeats in one pause, each of which wakes a helper for 3 µs of work");
        compare(|items: Option<&str>| repeats(work, file, items));
    }
}

fn compare(run: impl Fn(Option<&str>) -> Outcome) {
    let mut outcomes: [Vec<Outcome>; WAYS.len()] = Default::default();
    let rounds: Rounds = Rounds::run(WAYS.len(), TIME_FOR_A_WORKLOAD, |way: usize| {
        outcomes[way].push(run(WAYS[way].1));
        outcomes[way].last().unwrap().elapsed
    });
    println!("  unrecorded: {:.3} s, in {} rounds", rounds.seconds(0), rounds.count());
    for (way, (label, _)) in WAYS.into_iter().enumerate().skip(1) {
        let ratio =
            |time: fn(&Outcome) -> Duration| -> Median {
                let pairs = outcomes[way].iter().zip(&outcomes[0]);
                Median::of(pairs.map(|(own, plain): (&Outcome, &Outcome)| {
                    time(own).div_duration_f64(time(plain))
                }))
            };
        let fewest: Option<u64> = outcomes[way].iter().map(|it: &Outcome| it.pauses).min();
        println!("  {label}");
        println!("    elapsed            {}", rounds.ratio(way, 0));
        println!("    process's CPU time {}", ratio(|it: &Outcome| it.process_cpu));
        println!("    total pause        {}", ratio(|it: &Outcome| it.paused));
        println!("    pauses in the file {} of {}", fewest.unwrap_or(0), outcomes[0][0].pauses);
    }
}

/// Runs `collect`, which returns the time that it found itself paused.
fn measure(
    builder: &RecorderBuilder,
    (file, items): (&Path, Option<&str>),
    pauses: u64,
    collect: impl FnOnce(&Recorder) -> Duration,
) -> Outcome {
    let text: String =
        items.map_or(String::new(), |it: &str| format!("run={},{it}", file.display()));
    let (recorder, outputs): (Recorder, Outputs) = builder.start(&text).unwrap();
    let (start, cpu_before): (Instant, Duration) = (Instant::now(), process_cpu());
    let paused: Duration = collect(&recorder);
    let elapsed: Duration = start.elapsed();
    drop(outputs);
    let process_cpu: Duration = process_cpu() - cpu_before;
    if items.is_none() {
        return Outcome { elapsed, process_cpu, paused, pauses };
    }

    let text: String = std::fs::read_to_string(file).unwrap();
    std::fs::remove_file(file).unwrap();
    let end: serde_json::Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
    let pauses: u64 = end["end"]["finished"]["pauses"].as_u64().unwrap();
    let summary: mark_stats::Summary = recorder.summary();
    let sums = summary.kinds().filter_map(|kind: KindSummary<'_>| kind.pause_times().sum());
    Outcome { elapsed, process_cpu, paused: sums.sum(), pauses }
}

fn process_cpu() -> Duration {
    let now: mark_stats::CpuSnapshot = mark_stats::CpuCounters::new().snapshot();
    now.user().unwrap_or_default() + now.system().unwrap_or_default()
}

fn brief_cycles(work: Work, file: &Path, items: Option<&str>) -> Outcome {
    let mut outcome: Outcome =
        measure(&Recorder::builder(1), (file, items), CYCLES, |recorder: &Recorder| {
            for _ in 0..CYCLES {
                work.run(20);
                if recorder.is_enabled() {
                    let cycle: Cycle = recorder.cycle();
                    recorder.worker(0).scan(|burst: &mut Burst<'_>| {
                        work.run(1);
                        burst.add_scanned(1, 32);
                    });
                    cycle.finish().unwrap();
                } else {
                    work.run(1);
                }
            }
            Duration::ZERO
        });
    if items.is_none() {
        // Reading a clock around each pause would lengthen it. Its part of the work is known.
        outcome.paused = outcome.elapsed / 21;
    }
    outcome
}

fn repeats(work: Work, file: &Path, items: Option<&str>) -> Outcome {
    let mut builder: RecorderBuilder = Recorder::builder(2);
    let pause: Phase = builder.phase(PhaseSpec::pause("pause"));
    let mark: Phase = builder.phase(PhaseSpec::pause("mark").parallel().within(pause));
    measure(&builder, (file, items), 1, |recorder: &Recorder| {
        let mark_as = |index: usize| match recorder.is_enabled() {
            true => recorder.worker(index).scan(|burst: &mut Burst<'_>| {
                work.run(3);
                burst.add_scanned(1, 32);
            }),
            false => work.run(3),
        };
        let [asked, done]: [AtomicU64; 2] = Default::default();
        let wait_for = |count: &AtomicU64, repeat: u64| {
            while count.load(Acquire) < repeat {
                thread::park();
            }
        };
        let owner: Thread = thread::current();
        thread::scope(|scope: &thread::Scope<'_, '_>| {
            let helper: thread::ScopedJoinHandle<'_, ()> = scope.spawn(|| {
                for repeat in 1..=REPEATS {
                    wait_for(&asked, repeat);
                    mark_as(1);
                    done.store(repeat, Release);
                    owner.unpark();
                }
            });
            let (start, mut cycle): (Instant, Cycle) = (Instant::now(), recorder.cycle());
            cycle.begin(pause).unwrap();
            for repeat in 1..=REPEATS {
                cycle.repeat(mark).unwrap();
                asked.store(repeat, Release);
                helper.thread().unpark();
                mark_as(0);
                wait_for(&done, repeat);
                cycle.end(mark).unwrap();
            }
            cycle.end(pause).unwrap();
            cycle.finish().unwrap();
            start.elapsed()
        })
    })
}
