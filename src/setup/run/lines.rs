//! The lines of a stored run that are not records. `docs/switch.md` describes them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;

use crate::export::process::{Lifetime, Process, program_name};
use crate::recorder::{OpenCycle, PauseTotals};
use crate::setup::os;
use crate::setup::plan::{Fork, Plan};
use crate::stored::{BriefLine, PackedNames};
use crate::{CpuSnapshot, Recorder, Ticks};

const VERSION: u32 = 3;

/// Times are nanoseconds, and moments count from the recorder's start.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Line<'a> {
    Run {
        version: u32,
        program: String,
        pid: u32,
        pid_start_ticks: Option<u64>,
        cpus: Option<usize>,
        quota: Option<f64>,
        workers: usize,
        start_time: Option<Time>,
        #[serde(skip_serializing_if = "Option::is_none")]
        fork: Option<ForkLine>,
        names: PackedNames,
    },
    Brief(BriefLine<'a>),
    /// Cycles of one kind that finished between two moments, and have no record.
    Lost {
        kind: &'a str,
        from_ns: u64,
        to_ns: u64,
        #[serde(flatten)]
        totals: PauseTotals,
    },
    /// What the records before it can't show.
    Progress {
        elapsed_ns: Option<u64>,
        open: &'a [OpenLine],
        /// The length of a window, and the most time paused in one.
        most_paused_ns: Vec<(u64, u64)>,
    },
    End {
        elapsed_ns: Option<u64>,
        cycles: u64,
        records_lost: u64,
        cycles_abandoned: u64,
        /// Of every finished cycle, whether or not its record is in a file that is still there.
        finished: PauseTotals,
        process_cpu_ns: Option<u64>,
        /// The part of that in the kernel, which bounds what fresh memory cost.
        process_system_ns: Option<u64>,
        peak_resident_bytes: Option<u64>,
        final_allocated_bytes: Option<u64>,
        final_capacity_bytes: Option<u64>,
    },
}

/// From the Unix epoch.
#[derive(Serialize)]
pub(super) struct Time {
    seconds: u64,
    nanos: u32,
}

#[derive(Serialize)]
pub(super) struct ForkLine {
    parent: u32,
    elapsed_ns: Option<u64>,
    cycles: u64,
}

#[derive(Serialize)]
pub(super) struct OpenLine {
    pub(super) number: u64,
    start_ns: u64,
    pub(super) length_ns: u64,
    pause_ns: u64,
    pub(super) phase: Option<String>,
}

impl Line<'_> {
    pub(super) fn header(Plan { recorder, fork, .. }: &Plan) -> Self {
        let (cpus, quota): (Option<usize>, Option<f64>) = recorder.allowance();
        let since_epoch = |time: SystemTime| time.duration_since(UNIX_EPOCH).ok();
        let start: Option<Duration> = recorder.layout().origin_time.and_then(since_epoch);
        Self::Run {
            version: VERSION,
            program: program_name(),
            pid: Process::current().id(),
            pid_start_ticks: Lifetime::current().map(|process: Lifetime| process.start_ticks),
            cpus,
            quota,
            workers: recorder.workers(),
            start_time: start
                .map(|time: Duration| Time { seconds: time.as_secs(), nanos: time.subsec_nanos() }),
            fork: fork.map(|Fork { parent, uptime, cycles, .. }: Fork| ForkLine {
                parent,
                elapsed_ns: uptime.map(nanos),
                cycles,
            }),
            names: PackedNames::new(),
        }
    }

    /// `written` of the `finished` cycles have a record.
    pub(super) fn end(
        recorder: &Recorder,
        fork: Fork,
        finished: PauseTotals,
        written: u64,
    ) -> Self {
        let cpu: CpuSnapshot = recorder.cpu().snapshot();
        let process_cpu: Option<(Duration, Duration)> = cpu.user().zip(cpu.system());
        let [final_allocated_bytes, final_capacity_bytes]: [Option<u64>; 2] = recorder.final_heap();
        Self::End {
            elapsed_ns: recorder.uptime().map(nanos),
            cycles: written,
            records_lost: finished.cycles - written,
            cycles_abandoned: recorder.cycles_abandoned() - fork.cycles_abandoned,
            finished,
            process_cpu_ns: process_cpu
                .map(|(user, system): (Duration, Duration)| nanos(user + system)),
            process_system_ns: cpu.system().map(nanos),
            peak_resident_bytes: os::peak_resident_bytes(),
            final_allocated_bytes,
            final_capacity_bytes,
        }
    }
}

impl OpenLine {
    pub(super) fn of(cycle: &OpenCycle, recorder: &Recorder) -> Self {
        let OpenCycle { number, start, length, phase, paused } = *cycle;
        let time = |ticks: Ticks| nanos(recorder.tick_rate().to_duration(ticks));
        Self {
            number,
            start_ns: time(start.since(recorder.layout().origin)),
            length_ns: time(length),
            pause_ns: time(paused),
            phase: phase.map(|phase: usize| recorder.layout().phases[phase].path.to_string()),
        }
    }
}

pub(super) fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
