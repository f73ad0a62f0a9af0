//! What several test programs share.

#![allow(dead_code, reason = "each test program uses its own part")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use mark_stats::{
    CpuCounters, CpuCountersBuilder, ManualClock, ManualCpuClock, Recorder, RecorderBuilder, Stamp,
    Ticks,
};

/// Whether waits and split arrays are recorded in this build.
pub const GATE: bool = cfg!(feature = "parallel-stats");

pub fn ns(nanos: u64) -> Option<Duration> {
    Some(Duration::from_nanos(nanos))
}

pub fn ms(millis: u64) -> Option<Duration> {
    Some(Duration::from_millis(millis))
}

/// Manual clocks whose ticks are nanoseconds.
#[derive(Clone, Default)]
pub struct Clocks {
    pub wall: ManualClock,
    pub cpu: ManualCpuClock,
}

impl Clocks {
    pub fn cpu_builder(&self) -> CpuCountersBuilder {
        let mut builder = CpuCounters::builder();
        builder.manual_clock(self.cpu.clone());
        builder
    }

    pub fn builder(&self, workers: usize) -> RecorderBuilder {
        let mut builder = Recorder::builder(workers);
        builder.clock(self.wall.clone()).cpu(self.cpu_builder().build().unwrap());
        builder
    }

    pub fn recorder(&self, workers: usize) -> Recorder {
        self.builder(workers).build().unwrap()
    }

    /// Makes the wall clock jump.
    pub fn at(&self, nanos: u64) {
        self.wall.set(Stamp::from_raw(nanos));
    }

    /// Time passes while the calling thread is off the CPU.
    pub fn idle(&self, nanos: u64) {
        self.wall.advance(Ticks::from_raw(nanos));
    }

    /// Time passes while the calling thread runs in user mode.
    pub fn busy(&self, nanos: u64) {
        self.idle(nanos);
        self.cpu.advance_thread(Duration::from_nanos(nanos));
        self.cpu.advance_process(Duration::from_nanos(nanos), Duration::ZERO);
    }
}

/// A recorder on 2 CPUs whose queue will hold one throttled cycle, and what runs that cycle. Its
/// worker is on a CPU for 2 ms and queued for 8, is switched out 3 times, and has 5 minor faults.
pub fn throttled() -> (Recorder, impl FnOnce()) {
    let clocks = Clocks { cpu: ManualCpuClock::with_scheduler(2), ..Clocks::default() };
    let recorder = clocks.builder(1).queue(1).build().unwrap();
    (recorder.clone(), move || {
        let cycle = recorder.cycle();
        let mut worker = recorder.worker(0);
        worker.scan(|_| {
            clocks.busy(2_000_000);
            clocks.idle(8_000_000);
            clocks.cpu.queue_thread(Duration::from_millis(8));
            clocks.cpu.switch_thread(0, 3);
            clocks.cpu.fault_thread(5, 0);
            clocks.cpu.throttle();
        });
        worker.sync(|| ());
        drop(worker);
        cycle.finish().unwrap();
    })
}

/// The value of `key` in a line of `key=value` pairs.
pub fn value<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split(' ').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
}

pub fn number(line: &str, key: &str) -> u64 {
    value(line, key).unwrap_or_else(|| panic!("no {key} in {line}")).parse().unwrap()
}

/// A path from the environment, for the ignored tests that need something from outside.
pub fn outside(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}, as .ci/run does")).into()
}

/// Builds an example, and returns its path. It has the features that the library's own tests were
/// built with, or all of them when another package asks.
#[allow(unexpected_cfgs, reason = "only the library has these features")]
pub fn example(package: &str, name: &str) -> PathBuf {
    const MEMBERS: &str = "--workspace --exclude mark-stats --exclude mark-stats-benches";
    let features = [
        ("default", cfg!(feature = "default")),
        ("std", true),
        ("parallel-stats", GATE),
        ("hsperf", cfg!(feature = "hsperf")),
        ("metrics", cfg!(feature = "metrics")),
        ("serde", cfg!(feature = "serde")),
        ("setup", cfg!(feature = "setup")),
        ("trace", cfg!(feature = "trace")),
    ];
    let features: Vec<_> =
        features.into_iter().filter_map(|(name, on)| on.then_some(name)).collect();
    let build = escargot::CargoBuild::new()
        .manifest_path(Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml"))
        .example(name)
        .current_release();
    let build = match env!("CARGO_PKG_NAME") {
        "mark-stats" => build.package(package).no_default_features().features(features.join(",")),
        own if own != package => build.package(package).all_features(),
        // The members are tested together, and Cargo reuses that build only for the same choice.
        _ => build.all_features().args(MEMBERS.split(' ')),
    };
    build.run().unwrap().path().to_owned()
}

/// The `parallel_mark` example.
pub fn marker() -> Command {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    Command::new(PATH.get_or_init(|| example("mark-stats", "parallel_mark")))
}
