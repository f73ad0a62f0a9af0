//! Counting with a recorder, on its default clocks.

use std::sync::OnceLock;
use std::time::Duration;

use mark_stats::{
    Burst, Counter, Cycle, CycleRecord, FinishedCycle, Recorder, RecorderBuilder, Slot, Work,
    Worker,
};

use super::Outcome;
use crate::marking::heap::Counts;
use crate::marking::job::Job;
use crate::marking::marker::{Count, Marker};
use crate::marking::placement::place;
use crate::marking::work_list::WorkList;

fn counts(record: &CycleRecord) -> Option<Counts> {
    let work: Work<'_> = record.work();
    Some(Counts {
        marked: work.objects_marked()?,
        scanned: work.objects_scanned()?,
        bytes: work.bytes_scanned()?,
    })
}

impl Count for Burst<'_> {
    fn marked(&mut self) {
        self.add_marked(1);
    }

    fn scanned(&mut self, bytes: u64) {
        self.add_scanned(1, bytes);
    }
}

/// It is the closure that is placed, since the compiler may make that a function of its own.
#[inline(never)]
fn worker_burst<const PLACE: usize>(marker: Marker<'_, impl WorkList>, worker: &mut Worker<'_>) {
    worker.scan(|burst: &mut Burst<'_>| {
        place::<PLACE, 0>();
        marker.drain(burst);
    });
}

/// `spans` is 0, or the number of bursts.
pub fn worker<const PLACE: usize>(job: &Job<'_, impl WorkList>, spans: usize) -> Outcome {
    let recorder: Recorder =
        Recorder::builder(job.threads()).spans_per_worker(spans).build().unwrap();
    let cycle: Cycle = recorder.begin_cycle().unwrap();
    let time: Duration = job.run(|share| {
        let mut worker: Worker<'_> = recorder.join(share.thread).unwrap();
        share.mark(&mut |marker| worker_burst::<PLACE>(marker, &mut worker))
    });
    let record: FinishedCycle = cycle.finish().unwrap();
    assert_eq!(record.spans().count(), spans, "not every burst left a span");
    (time, counts(&record))
}

pub fn off<const PLACE: usize>(job: &Job<'_, impl WorkList>) -> Outcome {
    let recorder: Recorder = Recorder::builder(job.threads()).enabled(false).build().unwrap();
    let cycle: Cycle = recorder.cycle();
    let time: Duration = job.run(|share| {
        let mut worker: Worker<'_> = recorder.worker(share.thread);
        share.mark(&mut |marker| worker_burst::<PLACE>(marker, &mut worker))
    });
    (time, counts(&cycle.finish().unwrap()))
}

impl Count for (&mut Burst<'_>, Counter) {
    fn marked(&mut self) {
        self.0.marked();
    }

    fn scanned(&mut self, bytes: u64) {
        self.0.scanned(bytes);
        self.0.add(self.1, 1);
    }
}

#[inline(never)]
fn declared_burst<const PLACE: usize>(
    marker: Marker<'_, impl WorkList>,
    worker: &mut Worker<'_>,
    counter: Counter,
) {
    worker.scan(|burst: &mut Burst<'_>| {
        place::<PLACE, 0>();
        marker.drain(&mut (burst, counter));
    });
}

pub fn declared<const PLACE: usize>(job: &Job<'_, impl WorkList>) -> Outcome {
    let mut builder: RecorderBuilder = Recorder::builder(job.threads());
    // A collector keeps the handle in its state, where the compiler can't see its value.
    let pops: Counter = std::hint::black_box(builder.counter("pops"));
    let recorder: Recorder = builder.build().unwrap();
    let cycle: Cycle = recorder.begin_cycle().unwrap();
    let time: Duration = job.run(|share| {
        let mut worker: Worker<'_> = recorder.join(share.thread).unwrap();
        share.mark(&mut |marker| declared_burst::<PLACE>(marker, &mut worker, pops))
    });
    let record: FinishedCycle = cycle.finish().unwrap();
    assert_eq!(record.work().counter("pops"), Some(job.expected().scanned));
    (time, counts(&record))
}

/// A framework calls its binding for each object, and the binding has to find its slot again: as in
/// the MMTk example, through a recorder that is made on first use.
struct LookedUp<'a> {
    recorder: &'a OnceLock<Recorder>,
    index: usize,
    slot: Slot<'a>,
}

#[inline(always)]
fn look_up(recorder: &OnceLock<Recorder>, index: usize) -> Slot<'_> {
    recorder.get().unwrap().slot(index).unwrap()
}

impl Count for LookedUp<'_> {
    #[inline(always)]
    fn marked(&mut self) {
        self.slot.add_marked(1);
    }

    #[inline(always)]
    fn scanned(&mut self, bytes: u64) {
        self.slot = look_up(self.recorder, self.index);
        self.slot.add_scanned(1, bytes);
    }
}

#[inline(never)]
fn slot_burst<const PLACE: usize>(
    marker: Marker<'_, impl WorkList>,
    recorder: &OnceLock<Recorder>,
    index: usize,
) {
    place::<PLACE, 0>();
    marker.drain(&mut LookedUp { recorder, index, slot: look_up(recorder, index) });
}

pub fn slot<const PLACE: usize>(job: &Job<'_, impl WorkList>) -> Outcome {
    let recorder: OnceLock<Recorder> = OnceLock::new();
    let cycle: Cycle =
        recorder.get_or_init(|| Recorder::new(job.threads()).unwrap()).begin_cycle().unwrap();
    let time: Duration = job.run(|share| {
        let index: usize = share.thread;
        share.mark(&mut |marker| slot_burst::<PLACE>(marker, &recorder, index))
    });
    (time, counts(&cycle.finish().unwrap()))
}
