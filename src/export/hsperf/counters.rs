//! The name and value of every counter.

use std::fmt::Display;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::format::{Meaning, Value, Visit};
use super::name::{Dotted, Escaped};
use super::totals::{Collector, Totals};
use crate::export::process::program_name;
use crate::record::{Cause, KindSummary, Quantity, Reason, Summary, Work};
use crate::{CpuSnapshot, CycleRecord, Limit, Recorder, Share};

/// A tick in the file is a nanosecond, whatever the recorder's clock.
const TICKS_PER_SECOND: u64 = 1_000_000_000;
/// As in HotSpot.
const CAUSE_BYTES: usize = 80;
/// Room for a verdict that names the deepest phase.
const VERDICT_BYTES: usize = 1024;

pub(super) fn constants() -> [(&'static str, String); 4] {
    [
        // A leading 0 says "can't be attached to". Without it `jcmd` sends SIGQUIT, which kills.
        ("sun.rt.jvmCapabilities", "0".repeat(64)),
        ("sun.rt.javaCommand", program_name()),
        ("java.rt.vmArgs", String::new()),
        ("java.rt.vmFlags", String::new()),
    ]
}

/// Everything that one update shows.
pub(super) struct Counters<'a> {
    pub(super) recorder: &'a Recorder,
    pub(super) totals: &'a Totals,
    pub(super) cpu: &'a CpuSnapshot,
}

impl Counters<'_> {
    pub(super) fn each(&self, visit: Visit<'_>) {
        let out: &mut Out<'_> = &mut Out(visit);
        self.clock(out);
        self.cpu(out);
        self.collectors(out);
        self.heap(out);
        self.last_cycle(out);
        self.cycles(out);
        self.work(out);
        self.kinds(out);
    }

    fn clock(&self, out: &mut Out<'_>) {
        let began: Option<SystemTime> = self.recorder.layout().origin_time;
        let millis: Option<u64> = began.and_then(|time: SystemTime| {
            time.duration_since(UNIX_EPOCH).ok()?.as_millis().try_into().ok()
        });
        out.put("sun.os.hrt.frequency", Meaning::HERTZ, Some(TICKS_PER_SECOND));
        out.time("sun.os.hrt.ticks", self.recorder.uptime());
        out.put("sun.rt.createVmBeginTime", Meaning::PLAIN, millis);
    }

    fn cpu(&self, out: &mut Out<'_>) {
        for group in self.cpu.groups() {
            out.time(format_args!("sun.threads.cpu_time.{}", Escaped(group.name())), group.time());
        }
        out.time("sun.threads.total_gc_cpu_time", self.cpu.gc_total());
        out.time("markstats.process.user_time", self.cpu.user());
        out.time("markstats.process.system_time", self.cpu.system());
    }

    fn collectors(&self, out: &mut Out<'_>) {
        for (index, collector) in self.totals.collectors.iter().enumerate() {
            let (invocations, paused): (Option<u64>, Option<Duration>) =
                collector.map(|it: Collector| (it.invocations, it.paused)).unzip();
            out.count(format_args!("sun.gc.collector.{index}.invocations"), invocations);
            out.time(format_args!("sun.gc.collector.{index}.time"), paused);
        }
    }

    /// The heap is not told by generation, so all of it stands as HotSpot's old one.
    fn heap(&self, out: &mut Out<'_>) {
        let of_last = |size: fn(&CycleRecord) -> _| self.totals.last.as_ref().and_then(size);
        let [before, after, capacity]: [Option<u64>; 3] =
            [CycleRecord::heap_before, CycleRecord::heap_after, CycleRecord::heap_capacity]
                .map(of_last);
        for (name, size) in [
            ("sun.gc.generation.1.space.0.used", after),
            ("sun.gc.generation.1.space.0.capacity", capacity),
            ("sun.gc.generation.1.capacity", capacity),
            ("markstats.last.heap_before", before),
            ("markstats.last.heap_after", after),
            ("markstats.last.heap_capacity", capacity),
            ("markstats.last.allocated", of_last(CycleRecord::allocated_bytes)),
            ("markstats.last.live", of_last(CycleRecord::live_bytes)),
        ] {
            out.put(name, Meaning::SIZE, size);
        }
    }

    fn last_cycle(&self, out: &mut Out<'_>) {
        let last: Option<&CycleRecord> = self.totals.last.as_ref();
        out.text("sun.gc.lastCause", CAUSE_BYTES, last.and_then(CycleRecord::cause));
        let verdict: Option<String> = last.map(|record: &CycleRecord| record.verdict().to_string());
        out.text("markstats.last.verdict", VERDICT_BYTES, verdict.as_deref());
        let cpus: Option<u64> = last.and_then(CycleRecord::cpus).map(|cpus: usize| cpus as u64);
        out.put("markstats.last.cpus", Meaning::PLAIN, cpus);
        let so_far = |count: fn(&CycleRecord) -> u64| Some(last.map_or(0, count));
        out.count("markstats.threads_unmeasured", so_far(CycleRecord::threads_unmeasured));
        out.count("markstats.cycles_disturbed", so_far(CycleRecord::cycles_disturbed));
        out.count("markstats.clock_steps", so_far(CycleRecord::clock_steps));
    }

    fn cycles(&self, out: &mut Out<'_>) {
        let summary: &Summary = &self.totals.summary;
        let clock_errors = summary.kinds().map(|kind: KindSummary<'_>| kind.clock_errors());
        out.count("markstats.cycles", Some(summary.cycles()));
        out.count("markstats.abandoned", Some(self.recorder.cycles_abandoned()));
        out.count("markstats.records_lost", Some(self.recorder.records_lost()));
        out.count("markstats.calls_refused", Some(self.recorder.calls_refused()));
        out.count("markstats.throttled_cycles", self.totals.throttled);
        out.count("markstats.clock_errors", clock_errors.reduce(u64::saturating_add));
        for limit in Limit::ALL {
            let named = summary.kinds().flat_map(|kind: KindSummary<'_>| kind.limits());
            let cycles = named
                .filter_map(|(named, cycles): (Limit, u64)| (named == limit).then_some(cycles));
            out.count(format_args!("markstats.limit.{limit}"), cycles.reduce(u64::saturating_add));
        }
        for (limit, reason) in
            Cause::ALL.iter().filter_map(|it: &Cause| Some((it.limit(), it.reason()?)))
        {
            let named = summary.kinds().flat_map(|kind: KindSummary<'_>| kind.reasons());
            let cycles = named
                .filter(|it: &(Limit, Reason, u64)| (it.0, it.1) == (limit, reason))
                .map(|it: (Limit, Reason, u64)| it.2);
            let cycles: Option<u64> = cycles.reduce(u64::saturating_add);
            out.count(format_args!("markstats.reason.{limit}.{}", reason.name()), cycles);
        }
        for (share, time) in Share::ALL.into_iter().zip(self.totals.shares) {
            out.time(format_args!("markstats.worker_time.{share}"), time);
        }
    }

    fn work(&self, out: &mut Out<'_>) {
        let work: Work<'_> = self.totals.summary.work();
        for (name, quantity) in work.quantities() {
            match quantity {
                Quantity::Count(count) => out.count(format_args!("markstats.{name}"), count),
                Quantity::Bytes(bytes) => {
                    out.put(format_args!("markstats.{name}"), Meaning::BYTES, bytes);
                }
                Quantity::Time(time) => out.time(format_args!("markstats.{name}_time"), time),
            }
        }
        for name in &self.recorder.layout().counters {
            out.count(format_args!("markstats.counter.{}", Escaped(name)), work.counter(name));
        }
    }

    fn kinds(&self, out: &mut Out<'_>) {
        for kind in self.totals.summary.kinds() {
            let name: Escaped<'_> = Escaped(kind.name());
            out.count(format_args!("markstats.kind.{name}.cycles"), Some(kind.cycles()));
            out.time(format_args!("markstats.kind.{name}.time"), kind.wall_times().sum());
            for phase in kind.phases() {
                let (path, times) = (Dotted(phase.path()), phase.times());
                out.count(format_args!("markstats.phase.{name}{path}.count"), Some(times.count()));
                out.time(format_args!("markstats.phase.{name}{path}.time"), times.sum());
            }
        }
    }
}

struct Out<'a>(Visit<'a>);

impl Out<'_> {
    fn put(&mut self, name: impl Display, meaning: Meaning, value: Option<u64>) {
        self.0(&name, Value::Number(meaning, value));
    }

    fn text(&mut self, name: impl Display, room: usize, text: Option<&str>) {
        self.0(&name, Value::Text(room, text));
    }

    fn count(&mut self, name: impl Display, count: Option<u64>) {
        self.put(name, Meaning::EVENTS, count);
    }

    fn time(&mut self, name: impl Display, time: Option<Duration>) {
        let nanos: Option<u64> =
            time.map(|time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX));
        self.put(name, Meaning::TICKS, nanos);
    }
}
