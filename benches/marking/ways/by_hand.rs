//! What a collector does without a library: nothing, locals, or a record for each thread.

use std::hint::black_box;
use std::sync::Mutex;

use super::Outcome;
use crate::marking::heap::Counts;
use crate::marking::job::Job;
use crate::marking::marker::{Count, Marker};
use crate::marking::omr::{self, OmrStats};
use crate::marking::work_list::WorkList;

impl Count for () {
    fn marked(&mut self) {}
    fn scanned(&mut self, _bytes: u64) {}
}

/// `COPY` makes the two instances differ outside the loop, or the compiler would keep only one.
#[inline(never)]
fn uncounted_burst<L: WorkList, const COPY: u8>(marker: Marker<'_, L>) {
    black_box(COPY);
    marker.drain(&mut ());
}

pub fn none<L: WorkList>(job: &Job<'_, L>) -> Outcome {
    (job.run(|share| share.mark(&mut uncounted_burst::<L, 0>)), None)
}

pub fn control<L: WorkList>(job: &Job<'_, L>) -> Outcome {
    let [first, second] = black_box([uncounted_burst::<L, 0>, uncounted_burst::<L, 1>]);
    assert!(!std::ptr::fn_addr_eq(first, second), "the control was merged with its original");
    (job.run(|share| share.mark(&mut uncounted_burst::<L, 1>)), None)
}

impl Count for Counts {
    fn marked(&mut self) {
        self.marked += 1;
    }

    fn scanned(&mut self, bytes: u64) {
        self.scanned += 1;
        self.bytes += bytes;
    }
}

#[inline(never)]
fn locals_burst(marker: Marker<'_, impl WorkList>) -> Counts {
    let mut counts = Counts::default();
    marker.drain(&mut counts);
    counts
}

pub fn locals(job: &Job<'_, impl WorkList>) -> Outcome {
    let threads = Mutex::new(Vec::new());
    let time = job.run(|share| {
        let mut own = Counts::default();
        let time = share.mark(&mut |marker| own = [own, locals_burst(marker)].into_iter().sum());
        threads.lock().unwrap().push(own);
        time
    });
    (time, Some(threads.into_inner().unwrap().into_iter().sum()))
}

impl Count for &OmrStats {
    fn marked(&mut self) {
        omr::add(&self.objects_marked, 1);
    }

    fn scanned(&mut self, bytes: u64) {
        omr::add(&self.objects_scanned, 1);
        omr::add(&self.bytes_scanned, bytes);
    }
}

/// OMR also reads a clock twice in each burst; that is left out, in its favour.
#[inline(never)]
fn omr_burst(marker: Marker<'_, impl WorkList>, mut stats: &OmrStats) {
    marker.drain(&mut stats);
}

pub fn omr_pointer(job: &Job<'_, impl WorkList>) -> Outcome {
    let total = Mutex::new(OmrStats::default());
    let time = job.run(|share| {
        let own = OmrStats::default();
        let time = share.mark(&mut |marker| omr_burst(marker, black_box(&own)));
        total.lock().unwrap().merge(&own);
        time
    });
    let total = total.into_inner().unwrap();
    let counts = Counts {
        marked: total.objects_marked.get(),
        scanned: total.objects_scanned.get(),
        bytes: total.bytes_scanned.get(),
    };
    (time, Some(counts))
}
