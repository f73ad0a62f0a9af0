//! A collector on manual clocks, whose cycles take just the time that they are told to.

use std::time::Duration;

use mark_stats::{
    CpuCounters, CycleKind, CycleRecord, ManualClock, ManualCpuClock, Phase, PhaseSpec, Recorder,
    Stamp,
};
use serde_json::json;

pub const MS: u64 = 1_000_000;

pub struct Collector {
    pub recorder: Recorder,
    pub wall: ManualClock,
    cpu: ManualCpuClock,
    /// A pause, then its three children: serial, parallel and serial.
    pub phases: [Phase; 4],
    kinds: [CycleKind; 2],
    cause: &'static str,
}

/// One cycle. Times are nanoseconds.
#[derive(Clone, Default)]
pub struct Plan {
    pub at: u64,
    pub is_old: bool,
    pub roots: u64,
    /// How long each worker scans. Those that finish early wait for work.
    pub scans: Vec<u64>,
    /// The part of each scan that has no CPU.
    pub off_cpu: f64,
    pub sweep: u64,
    /// Scanned by all the workers together.
    pub bytes: u64,
    /// Before, after, and capacity.
    pub heap: Option<[u64; 3]>,
}

impl Plan {
    /// Two workers share the whole of a pause.
    pub fn pause(at: u64, length: u64) -> Self {
        Self { at, scans: vec![length; 2], bytes: 1 << 20, ..Self::default() }
    }

    pub fn length(&self) -> u64 {
        self.roots + self.scans.iter().max().unwrap_or(&0) + self.sweep
    }
}

impl Collector {
    pub fn new(workers: usize) -> Self {
        Self::named(workers, ["pause", "roots", "mark", "sweep", "young", "old"], "heap full")
    }

    /// Takes the names of the four phases and the two kinds.
    pub fn named(workers: usize, names: [&str; 6], cause: &'static str) -> Self {
        let (wall, cpu) = (ManualClock::new(), ManualCpuClock::new());
        let mut builder = Recorder::builder(workers);
        builder.clock(wall.clone()).max_listed_runs(4);
        builder.cpu(CpuCounters::builder().manual_clock(cpu.clone()).build().unwrap());
        let pause = builder.phase(PhaseSpec::pause(names[0]));
        let child = |index: usize| PhaseSpec::pause(names[index]).within(pause);
        let [roots, mark, sweep] =
            [child(1), child(2).parallel(), child(3)].map(|it| builder.phase(it));
        let kinds = [builder.young_kind(names[4]), builder.kind(names[5])];
        let recorder = builder.build().unwrap();
        Self { recorder, wall, cpu, phases: [pause, roots, mark, sweep], kinds, cause }
    }

    pub fn at(&self, nanos: u64) {
        self.wall.set(Stamp::from_raw(nanos));
    }

    pub fn collect(&self, plan: &Plan) -> CycleRecord {
        let [pause, roots, mark, sweep] = self.phases;
        let marking = plan.at + plan.roots;
        let sweeping = plan.at + plan.length() - plan.sweep;
        self.at(plan.at);
        let mut cycle = self.recorder.begin_cycle_of(self.kinds[usize::from(plan.is_old)]).unwrap();
        cycle.set_cause(self.cause);
        cycle.begin(pause).unwrap();
        cycle.begin(roots).unwrap();
        self.at(marking);
        cycle.end(roots).unwrap();

        cycle.begin(mark).unwrap();
        let all_scans = plan.scans.iter().sum::<u64>().max(1);
        for (index, &scan) in plan.scans.iter().enumerate() {
            self.at(marking);
            let mut worker = self.recorder.join(index).unwrap();
            worker.scan(|burst| {
                let bytes =
                    (u128::from(plan.bytes) * u128::from(scan) / u128::from(all_scans)) as u64;
                if plan.bytes > 0 {
                    burst.add_scanned(bytes / 64, bytes);
                }
                self.cpu.advance_thread(Duration::from_nanos(scan).mul_f64(1.0 - plan.off_cpu));
                self.at(marking + scan);
            });
            worker.wait_for_work(|| self.at(sweeping));
        }
        cycle.end(mark).unwrap();

        cycle.begin(sweep).unwrap();
        self.at(plan.at + plan.length());
        cycle.end(sweep).unwrap();
        cycle.end(pause).unwrap();
        if let Some([before, after, capacity]) = plan.heap {
            cycle.set_heap_before(before);
            cycle.set_heap_after(after);
            cycle.set_heap_capacity(capacity);
        }
        cycle.finish().unwrap().to_record()
    }

    /// The cycle as a line of a stored run.
    pub fn line(&self, plan: &Plan) -> String {
        line_of(&self.collect(plan))
    }
}

pub fn line_of(record: &CycleRecord) -> String {
    serde_json::to_string(record).unwrap() + "\n"
}

pub fn header(program: &str, pid: u64) -> String {
    let run = json!({
        "version": 2, "program": program, "pid": pid, "cpus": 8, "quota": null, "workers": 4,
        "start_time": {"seconds": 1_800_000_000, "nanos": 0},
    });
    format!("{}\n", json!({ "run": run }))
}

pub fn closing(elapsed: u64, records_lost: u64) -> String {
    let end = json!({"elapsed_ns": elapsed, "records_lost": records_lost, "cycles_abandoned": 0});
    format!("{}\n", json!({ "end": end }))
}

/// An endless generational workload for up to 4 workers, with a growing heap, a stretch in which a
/// neighbour takes the CPUs, and the odd narrow heap or slow sweep. It repeats every `period` cycles.
pub fn workload(period: u64) -> impl Iterator<Item = Plan> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut now = 0;
    (0..).map(move |number: u64| {
        let progress = (number % period) as f64 / period as f64;
        let mut about = |value: f64| (value * (0.85 + 0.3 * random.f64())) as u64;
        let is_old = number % 20 == 19;
        let live = about(200e6 + 300e6 * progress) / 4 + (150e6 + 225e6 * progress) as u64;
        let bytes = if is_old { live / 8 } else { about(6e6) };
        let off_cpu = if (0.6..0.68).contains(&progress) { 0.55 } else { 0.0 };
        let workers = [4, 4, 4, 2, 4, 4, 1][(number % 7) as usize];
        let scan = bytes as f64 / (1.0 - off_cpu) / workers as f64;
        let mut scans: Vec<_> = (0..workers).map(|_| scan as u64 + about(scan) / 8).collect();
        if number % 97 == 45 {
            scans =
                (0..4).map(|worker| if worker == 0 { bytes } else { about(scan) / 9 }).collect();
        }
        let plan = Plan {
            at: now + about(90e6),
            is_old,
            roots: about(60e3),
            scans,
            off_cpu,
            sweep: if number % 1009 == 300 { about(70e6) } else { about(scan) / 20 },
            bytes,
            heap: Some([live + about(160e6), live, 640 << 20 << u8::from(progress > 0.7)]),
        };
        now = plan.at + plan.length();
        plan
    })
}
