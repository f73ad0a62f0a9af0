//! Counters that all threads share. Each handle is fetched once, before the clock starts.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use metrics_exporter_prometheus::PrometheusBuilder;

use super::Outcome;
use crate::marking::heap::Counts;
use crate::marking::job::Job;
use crate::marking::marker::{Count, Marker};
use crate::marking::work_list::WorkList;

trait SharedCounter: Sync {
    fn add(&self, amount: u64);
}

impl SharedCounter for AtomicU64 {
    fn add(&self, amount: u64) {
        self.fetch_add(amount, Relaxed);
    }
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

#[inline(never)]
fn shared_burst<C: SharedCounter>(marker: Marker<'_, impl WorkList>, mut counters: &[C; 3]) {
    marker.drain(&mut counters);
}

fn run<C: SharedCounter>(job: &Job<'_, impl WorkList>, counters: &[C; 3]) -> Duration {
    job.run(|share| share.mark(&mut |marker| shared_burst(marker, counters)))
}

fn counts([marked, scanned, bytes]: [u64; 3]) -> Option<Counts> {
    Some(Counts { marked, scanned, bytes })
}

pub fn atomics(job: &Job<'_, impl WorkList>) -> Outcome {
    let counters: [AtomicU64; 3] = Default::default();
    (run(job, &counters), counts(counters.map(AtomicU64::into_inner)))
}

pub fn prometheus_client(job: &Job<'_, impl WorkList>) -> Outcome {
    let counters: [prometheus_client::metrics::counter::Counter; 3] = Default::default();
    (run(job, &counters), counts(counters.map(|counter| counter.get())))
}

pub fn metrics(job: &Job<'_, impl WorkList>) -> Outcome {
    const NAMES: [&str; 3] = ["marked", "scanned", "bytes"];
    let recorder = PrometheusBuilder::new().build_recorder();
    let counters =
        metrics::with_local_recorder(&recorder, || NAMES.map(|name| metrics::counter!(name)));
    let time = run(job, &counters);

    // A handle can't be read, so the counts come from the exporter's page.
    let page = recorder.handle().render();
    let read = |name| page.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
    (time, counts(NAMES.map(|name| read(name).expect("the page lacks a counter"))))
}
