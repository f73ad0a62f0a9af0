//! The events that tell of one cycle.

use std::time::{Duration, UNIX_EPOCH};

use super::chunk::Chunk;
use super::chunk::Value::{
    self, Bytes, Count, Flag, Id, Length, Space, Text, Thread, Time, Timestamp,
};
use super::schema::{self, EventType};
use crate::cpu::{CpuSnapshot, GroupTime};
use crate::phase::{PhaseNode, PhaseTree};
use crate::record::{CycleRecord, PhaseRecord, Quantity, Reason, TimeSplit, Work};
use crate::report::Verdict;

/// From the Unix epoch.
pub(super) fn start_of(record: &CycleRecord) -> Option<Duration> {
    record.started_at()?.duration_since(UNIX_EPOCH).ok()
}

pub(super) fn add_cycle(chunk: &mut Chunk, record: &CycleRecord) {
    // An event must have a time. A cycle that the calendar can't place follows those before it.
    let start: Duration = start_of(record).unwrap_or(chunk.end());
    let cycle: CycleEvents<'_> = CycleEvents { record, start };
    cycle.collection(chunk);
    cycle.heap(chunk);
    cycle.phases(chunk);
    cycle.workers(chunk);
    cycle.cpu_times(chunk);
    cycle.statistics(chunk);
    chunk.extend_to(cycle.end());
}

struct CycleEvents<'a> {
    record: &'a CycleRecord,
    /// From the Unix epoch.
    start: Duration,
}

impl CycleEvents<'_> {
    fn collection(&self, chunk: &mut Chunk) {
        let record: &CycleRecord = self.record;
        let names: [Value<'_>; 2] = [Text(Some(record.kind())), Text(record.cause())];
        let pauses: [Value<'_>; 2] = [Time(record.pause_time()), Time(record.longest_pause())];
        chunk.add(&schema::COLLECTION, &[&self.whole_cycle(None), &names, &pauses]);
        let generation: &EventType =
            if record.is_young() { &schema::YOUNG_COLLECTION } else { &schema::OLD_COLLECTION };
        chunk.add(generation, &[&self.whole_cycle(None)]);
    }

    fn heap(&self, chunk: &mut Chunk) {
        let record: &CycleRecord = self.record;
        let before: (Duration, &str, Option<u64>) = (self.start, "Before GC", record.heap_before());
        for (time, when, used) in [before, (self.end(), "After GC", record.heap_after())] {
            if used.is_some() {
                let own: [Value<'_>; 3] =
                    [Text(Some(when)), Space(record.heap_capacity()), Bytes(used)];
                chunk.add(&schema::HEAP_SUMMARY, &[&[Timestamp(time), Id(record.number())], &own]);
            }
        }
    }

    fn phases(&self, chunk: &mut Chunk) {
        for (phase, pass) in self.record.listed_passes() {
            let span: [Value<'_>; 4] = self.span(pass.start, Some(pass.end - pass.start), None);
            chunk.add(self.type_of(&phase), &[&span, &[Text(Some(phase.path()))]]);
        }
    }

    /// A pause's levels count from the whole pause, which may itself lie in a concurrent phase.
    fn type_of(&self, phase: &PhaseRecord<'_>) -> &'static EventType {
        let (tree, node): (&PhaseTree, &PhaseNode) = (&self.record.layout.phases, phase.node());
        let ancestors = tree.lineage(node.decl.parent);
        let level: usize =
            ancestors.filter(|&above: &usize| tree[above].decl.mode == node.decl.mode).count();
        let levels: &[EventType] =
            if phase.is_pause() { schema::PAUSE_LEVELS } else { schema::CONCURRENT_LEVELS };
        &levels[level.min(levels.len() - 1)]
    }

    fn workers(&self, chunk: &mut Chunk) {
        for phase in self.record.phases() {
            for worker in phase.workers() {
                let Some((start, time)) = worker.start().zip(worker.time()) else { continue };
                let span: [Value<'_>; 4] = self.span(start, Some(time), Some(worker.index()));
                let own: [Value<'_>; 2] = [Id(worker.index() as u64), Text(Some(phase.path()))];
                chunk.add(&schema::PARALLEL_PHASE, &[&span, &own]);
            }
        }
        for worker in self.record.workers() {
            let (span, id): ([Value<'_>; 4], Value<'_>) =
                (self.whole_cycle(Some(worker.index())), Id(worker.index() as u64));
            chunk.add(&schema::MARK_STATISTICS, &[&span, &[id], &work_values(worker.work())]);
            for (name, value) in worker.work().counters() {
                let own: [Value<'_>; 3] = [id, Text(Some(name)), Count(Some(value))];
                chunk.add(&schema::COUNTER, &[&self.at_end(), &own]);
            }
        }
    }

    fn cpu_times(&self, chunk: &mut Chunk) {
        let cpu: &CpuSnapshot = self.record.cpu();
        // `jfr view gc-cpu-time` adds `N/A` in as a number, and one is enough to make it overflow.
        let times: [Option<Duration>; 3] = [cpu.user(), cpu.system(), self.record.wall()];
        if times.iter().all(Option::is_some) {
            chunk.add(&schema::GC_CPU_TIME, &[&self.at_end(), &times.map(Time)]);
        }
        for group in cpu.groups().filter(|group: &GroupTime<'_>| group.time().is_some()) {
            let own: [Value<'_>; 3] =
                [Text(Some(group.name())), Flag(group.is_gc()), Time(group.time())];
            chunk.add(&schema::GROUP_CPU_TIME, &[&self.at_end(), &own]);
        }
    }

    fn statistics(&self, chunk: &mut Chunk) {
        let (record, cpu): (&CycleRecord, &CpuSnapshot) = (self.record, self.record.cpu());
        let verdict: Verdict<'_> = record.verdict();
        let sentence: String = verdict.to_string();
        let own: [Value<'_>; 22] = [
            Count(Some(record.workers().count() as u64)),
            Text(Some(verdict.limit().name())),
            Text(verdict.reason().map(Reason::name)),
            Flag(verdict.is_inferred()),
            Text(Some(&sentence)),
            Time(cpu.gc_total()),
            Time(cpu.user()),
            Time(cpu.system()),
            Count(Some(record.clock_errors())),
            Count(Some(record.spans_lost())),
            Count(Some(record.records_lost())),
            Count(Some(record.cycles_abandoned())),
            Count(Some(record.calls_refused())),
            Count(Some(record.threads_unmeasured())),
            Count(Some(record.cycles_disturbed())),
            Count(Some(record.clock_steps())),
            Count(record.cpus().map(|cpus: usize| cpus as u64)),
            Count(record.throttled().map(u64::from)),
            Time(record.serial_time()),
            Bytes(record.heap_capacity()),
            Bytes(record.allocated_bytes()),
            Bytes(record.live_bytes()),
        ];
        let work: Work<'_> = record.work();
        chunk.add(&schema::CYCLE_STATISTICS, &[&self.whole_cycle(None), &own, &work_values(&work)]);
        for (name, value) in work.counters() {
            chunk.add(
                &schema::CYCLE_COUNTER,
                &[&self.at_end(), &[Text(Some(name)), Count(Some(value))]],
            );
        }
        for (share, time) in record.split().iter().flat_map(TimeSplit::shares) {
            let own: [Value<'_>; 2] = [Text(Some(share.name())), Time(Some(time))];
            chunk.add(&schema::TIME_SHARE, &[&self.at_end(), &own]);
        }
    }

    fn end(&self) -> Duration {
        self.start.saturating_add(self.record.wall().unwrap_or_default())
    }

    fn at_end(&self) -> [Value<'static>; 2] {
        [Timestamp(self.end()), Id(self.record.number())]
    }

    fn whole_cycle(&self, worker: Option<usize>) -> [Value<'static>; 4] {
        self.span(Duration::ZERO, self.record.wall(), worker)
    }

    /// `offset` is from the start of the cycle.
    fn span(
        &self,
        offset: Duration,
        length: Option<Duration>,
        worker: Option<usize>,
    ) -> [Value<'static>; 4] {
        let start: Duration = self.start.saturating_add(offset);
        [Timestamp(start), Length(length), Thread(worker), Id(self.record.number())]
    }
}

/// In the order of the schema's fields.
fn work_values(work: &Work<'_>) -> Vec<Value<'static>> {
    let value = |(_, quantity): (_, Quantity)| match quantity {
        Quantity::Count(count) => Count(count),
        Quantity::Bytes(bytes) => Bytes(bytes),
        Quantity::Time(time) => Time(time),
    };
    work.quantities().map(value).collect()
}
