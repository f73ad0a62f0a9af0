//! Counters that all threads share. Each handle is fetched once, before the clock starts.

use std::time::Duration;

use metrics_exporter_prometheus::PrometheusBuilder;

use super::Outcome;
use crate::marking::heap::Counts;
use crate::marking::job::Job;
use crate::marking::marker::{Count, Marker};
use crate::marking::placement::place;
use crate::marking::work_list::WorkList;

trait SharedCounter: Sync {
    fn add(&self, amount: u64);
}

impl SharedCounter for metrics::Counter {
    fn add(&self, amount: u64) {
        self.increment(amount);
    }
}

impl SharedCounter for prometheus_client::metrics::counter::Counter {
    fn add(&self, amount: u64) {
        self.inc_by(amount);
    }
}

/// Objects marked, objects scanned and bytes scanned.
impl<C: SharedCounter> Count for &[C; 3] {
    #[inline]
    fn marked(&mut self) {
        self[0].add(1);
    }

    #[inline]
    fn scanned(&mut self, bytes: u64) {
        self[1].add(1);
        self[2].add(bytes);
    }
}

/// How often the shared counters are added to.
#[derive(Clone, Copy)]
pub enum Each {
    Object,
    /// From three locals, as a careful user would.
    Burst,
}

#[inline(never)]
fn add_each_object<const PLACE: usize>(
    marker: Marker<'_, impl WorkList>,
    mut counters: &[impl SharedCounter; 3],
) {
    place::<PLACE, 0>();
    marker.drain(&mut counters);
}

#[inline(never)]
fn add_once<const PLACE: usize>(
    marker: Marker<'_, impl WorkList>,
    [marked, scanned, bytes]: &[impl SharedCounter; 3],
) {
    place::<PLACE, 0>();
    let mut counts: Counts = Counts::default();
    marker.drain(&mut counts);
    marked.add(counts.marked);
    scanned.add(counts.scanned);
    bytes.add(counts.bytes);
}

fn run<const PLACE: usize>(
    job: &Job<'_, impl WorkList>,
    counters: &[impl SharedCounter; 3],
    each: Each,
) -> Duration {
    job.run(|share| match each {
        Each::Object => share.mark(&mut |marker| add_each_object::<PLACE>(marker, counters)),
        Each::Burst => share.mark(&mut |marker| add_once::<PLACE>(marker, counters)),
    })
}

fn counts([marked, scanned, bytes]: [u64; 3]) -> Option<Counts> {
    Some(Counts { marked, scanned, bytes })
}

pub fn prometheus_client<const PLACE: usize>(job: &Job<'_, impl WorkList>, each: Each) -> Outcome {
    let counters: [prometheus_client::metrics::counter::Counter; 3] = Default::default();
    (
        run::<PLACE>(job, &counters, each),
        counts(counters.map(|counter: prometheus_client::metrics::counter::Counter| counter.get())),
    )
}

pub fn metrics<const PLACE: usize>(job: &Job<'_, impl WorkList>, each: Each) -> Outcome {
    const NAMES: [&str; 3] = ["marked", "scanned", "bytes"];
    let recorder: metrics_exporter_prometheus::PrometheusRecorder =
        PrometheusBuilder::new().build_recorder();
    let counters: [metrics::Counter; 3] =
        metrics::with_local_recorder(&recorder, || NAMES.map(|name: &str| metrics::counter!(name)));
    let time: Duration = run::<PLACE>(job, &counters, each);

    // A handle can't be read, so the counts come from the exporter's page.
    let page: String = recorder.handle().render();
    let read = |name: &str| {
        page.lines().find_map(|line: &str| line.strip_prefix(name)?.trim().parse().ok())
    };
    (time, counts(NAMES.map(|name: &str| read(name).expect("the page lacks a counter"))))
}
