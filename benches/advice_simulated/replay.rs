//! Plays simulated cycles into a real recorder, one worker after another, on manual clocks.

use std::time::Duration;

use anyhow::Result;
use mark_stats::{
    CpuCounters, FinishedCycle, ManualClock, ManualCpuClock, Phase, PhaseSpec, Recorder, Ticks,
};

use crate::marker::Cycle;

const OBJECTS_IN_A_PACKET: u64 = 1000;

pub struct Replay {
    pub recorder: Recorder,
    pause: Phase,
    mark: Phase,
    wall: ManualClock,
    cpu: ManualCpuClock,
    counts: bool,
}

fn nanos(micros: f64) -> u64 {
    (micros * 1e3) as u64
}

impl Replay {
    pub fn new(cores: usize, counts: bool) -> Result<Self> {
        let (wall, cpu) = (ManualClock::new(), ManualCpuClock::with_scheduler(cores));
        let mut builder = Recorder::builder(cores);
        builder.clock(wall.clone()).cpu(CpuCounters::builder().manual_clock(cpu.clone()).build()?);
        let pause = builder.phase(PhaseSpec::pause("pause"));
        let mark = builder.phase(PhaseSpec::pause("mark").parallel().within(pause));
        Ok(Self { recorder: builder.build()?, pause, mark, wall, cpu, counts })
    }

    pub fn play(&self, times: &Cycle) -> Result<FinishedCycle> {
        let mut cycle = self.recorder.begin_cycle()?;
        cycle.begin(self.pause)?;
        self.pass(times.serial, 0.0);
        cycle.begin(self.mark)?;
        let began = mark_stats::Clock::now(&self.wall);
        for (index, own) in times.workers.iter().enumerate() {
            self.wall.set(began);
            self.pass(0.0, own.start);
            let mut worker = self.recorder.join(index)?;
            worker.scan(|burst| {
                if self.counts {
                    burst.add_marked(own.packets * OBJECTS_IN_A_PACKET);
                }
                self.pass(own.scan_cpu, own.scan_blocked);
            });
            worker.wait_for_work(|| self.pass(own.spin, own.sleep));
            worker.sync(|| self.pass(times.termination, 0.0));
        }
        self.wall.set(began);
        // One tick more, so that rounding leaves no worker past the end.
        self.wall.advance(Ticks::from_raw(nanos(times.done + times.termination) + 1));
        cycle.end(self.mark)?;
        cycle.end(self.pause)?;
        Ok(cycle.finish()?)
    }

    fn pass(&self, on_cpu: f64, off_cpu: f64) {
        self.cpu.advance_thread(Duration::from_nanos(nanos(on_cpu)));
        self.wall.advance(Ticks::from_raw(nanos(on_cpu) + nanos(off_cpu)));
    }
}
