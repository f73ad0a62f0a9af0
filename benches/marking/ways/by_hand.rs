//! What a collector does without a library: nothing, locals, or a record for each thread.

use std::hint::black_box;
use std::sync::Mutex;
use std::time::Duration;

use super::Outcome;
use crate::marking::heap::Counts;
use crate::marking::job::Job;
use crate::marking::marker::{Count, Marker};
use crate::marking::omr::{self, OmrStats};
use crate::marking::placement::place;
use crate::marking::work_list::WorkList;

impl Count for () {
    fn marked(&mut self) {}
    fn scanned(&mut self, _bytes: u64) {}
}

#[inline(never)]
fn uncounted_burst<const PLACE: usize>(marker: Marker<'_, impl WorkList>) {
    place::<PLACE, 0>();
    marker.drain(&mut ());
}

pub fn none<const PLACE: usize>(job: &Job<'_, impl WorkList>) -> Outcome {
    (job.run(|share| share.mark(&mut |marker| uncounted_burst::<PLACE>(marker))), None)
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
fn locals_burst<const PLACE: usize, const COPY: usize>(
    marker: Marker<'_, impl WorkList>,
    own: &mut Counts,
) {
    place::<PLACE, COPY>();
    let mut counts: Counts = Counts::default();
    marker.drain(&mut counts);
    *own = [*own, counts].into_iter().sum();
}

pub fn locals<const PLACE: usize, const COPY: usize>(job: &Job<'_, impl WorkList>) -> Outcome {
    let threads: Mutex<Vec<Counts>> = Mutex::new(Vec::new());
    let time: Duration = job.run(|share| {
        let mut own: Counts = Counts::default();
        let time: Duration =
            share.mark(&mut |marker| locals_burst::<PLACE, COPY>(marker, &mut own));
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
fn omr_burst<const PLACE: usize>(marker: Marker<'_, impl WorkList>, mut stats: &OmrStats) {
    place::<PLACE, 0>();
    marker.drain(&mut stats);
}

pub fn omr_pointer<const PLACE: usize>(job: &Job<'_, impl WorkList>) -> Outcome {
    let total: Mutex<OmrStats> = Mutex::new(OmrStats::default());
    let time: Duration = job.run(|share| {
        let own: OmrStats = OmrStats::default();
        let time: Duration = share.mark(&mut |marker| omr_burst::<PLACE>(marker, black_box(&own)));
        total.lock().unwrap().merge(&own);
        time
    });
    let total: OmrStats = total.into_inner().unwrap();
    let counts: Counts = Counts {
        marked: total.objects_marked.get(),
        scanned: total.objects_scanned.get(),
        bytes: total.bytes_scanned.get(),
    };
    (time, Some(counts))
}
