//! What is done to the machine around a case. Each is undone when it is dropped.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::{fs, process};

use anyhow::{Context, Result, ensure};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// The first `count` of the cores that the calling thread may use.
pub fn cores(count: usize) -> Result<Vec<usize>> {
    let allowed: CpuSet = sched_getaffinity(None)?;
    let cores: Vec<_> =
        (0..CpuSet::MAX_CPU).filter(|&it: &usize| allowed.is_set(it)).take(count).collect();
    ensure!(cores.len() == count, "it needs {count} cores");
    Ok(cores)
}

/// Keeps the calling thread, and those that it starts, to some cores.
pub struct Confinement(CpuSet);

impl Confinement {
    pub fn to(cores: &[usize]) -> Result<Self> {
        let (before, mut wanted): (CpuSet, CpuSet) = (sched_getaffinity(None)?, CpuSet::new());
        cores.iter().for_each(|&core: &usize| wanted.set(core));
        sched_setaffinity(None, &wanted)?;
        Ok(Self(before))
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        sched_setaffinity(None, &self.0).expect("it had these cores before");
    }
}

/// How long the kernel says that this process's threads have waited for a core, beyond the time
/// that waking one may take. It is read apart from the recorder, to tell what really happened.
pub fn time_queued() -> Result<f64> {
    let mut seconds: f64 = 0.0;
    for thread in fs::read_dir("/proc/self/task")? {
        // A thread that was joined may still be listed.
        let Ok(text) = fs::read_to_string(thread?.path().join("schedstat")) else { continue };
        if let [_, nanos, slices] = text.split_whitespace().collect::<Vec<_>>()[..] {
            seconds += nanos.parse::<f64>()? * 1e-9 - slices.parse::<f64>()? * 50e-6;
        }
    }
    Ok(seconds)
}

/// A busy thread on each of some cores.
pub struct Neighbours {
    stop: Arc<AtomicBool>,
    threads: Vec<JoinHandle<()>>,
}

impl Neighbours {
    pub fn on(cores: &[usize]) -> Self {
        let stop: Arc<AtomicBool> = Arc::new(AtomicBool::new(false));
        let start = |&core: &usize| {
            let stop: Arc<AtomicBool> = Arc::clone(&stop);
            thread::spawn(move || {
                let _here: Confinement = Confinement::to(&[core]).expect("the core is allowed");
                while !stop.load(Relaxed) {}
            })
        };
        Self { threads: cores.iter().map(start).collect(), stop }
    }
}

impl Drop for Neighbours {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        self.threads
            .drain(..)
            .for_each(|thread: JoinHandle<()>| thread.join().expect("a neighbour only spins"));
    }
}

/// A cgroup of this process's own, within the one that it was in, with a CPU quota.
pub struct Quota {
    parent: PathBuf,
    own: PathBuf,
}

impl Quota {
    /// It needs version 1 of the CPU controller, and the right to write there.
    pub fn of(millis_in_100: u64) -> Result<Self> {
        let groups: String = fs::read_to_string("/proc/self/cgroup")?;
        let path: Option<&str> = groups.lines().find_map(|line: &str| {
            let (controllers, path): (&str, &str) = line.split_once(':')?.1.split_once(":/")?;
            controllers.split(',').any(|name: &str| name == "cpu").then_some(path)
        });
        let parent: PathBuf =
            PathBuf::from("/sys/fs/cgroup/cpu").join(path.context("no cgroup v1")?);
        let own: PathBuf = parent.join(format!("mark-stats-planted-{}", process::id()));
        fs::create_dir(&own).context("can't make a cgroup")?;

        let quota: Quota = Self { parent, own };
        fs::write(quota.own.join("cpu.cfs_period_us"), "100000")?;
        fs::write(quota.own.join("cpu.cfs_quota_us"), (millis_in_100 * 1000).to_string())?;
        fs::write(quota.own.join("cgroup.procs"), process::id().to_string())?;
        Ok(quota)
    }
}

impl Drop for Quota {
    fn drop(&mut self) {
        let left: std::io::Result<()> =
            fs::write(self.parent.join("cgroup.procs"), process::id().to_string());
        if let Err(error) = left.and_then(|()| fs::remove_dir(&self.own)) {
            eprintln!("can't remove {}: {error}", self.own.display());
        }
    }
}
