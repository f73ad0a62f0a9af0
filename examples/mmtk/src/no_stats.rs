//! Stands in for `stats.rs` and records nothing, so that `overhead.sh` has a build to compare with.

use std::sync::LazyLock;

use mark_stats::Recorder;

pub static STATS: Stats = Stats {
    recorder: LazyLock::new(|| Recorder::builder(1).enabled(false).build().expect("it is valid")),
};

pub struct Stats {
    pub recorder: LazyLock<Recorder>,
}

impl Stats {
    pub fn worker_started(&self, _worker: usize) {}

    pub fn object_scanned(&self, _worker: usize, _bytes: usize) {}

    pub fn pause_began(&self, _cause: &'static str) {}

    pub fn pause_ended(&self, _goes_on: bool) {}
}
