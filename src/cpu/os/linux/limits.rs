//! The CPUs that the process may use: its affinity, and the quota of its cgroup, version 1 or 2.

use std::ffi::CString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::kept_file::{self, KeptFile};
use crate::cpu::scheduler::CpuLimits;

/// The quota's files and another thread's affinity seldom change and cost up to 30 µs, so they are
/// read only this often. It is well within the 30 cycles in which advice follows a change.
const READS_PER_QUOTA: u64 = 16;

#[derive(Debug)]
pub(super) struct Limits {
    /// The thread that built the recorder. One that begins a cycle may be pinned to a single CPU.
    builder: libc::pid_t,
    cgroup: Option<Cgroup>,
    reads: AtomicU64,
    /// Whole CPUs, at least 1; `usize::MAX` with no quota.
    quota_cpus: AtomicUsize,
    builders_cpus: AtomicUsize,
}

impl Limits {
    pub(super) fn new(builder: libc::pid_t) -> Self {
        let read = |path| fs::read_to_string(path).ok();
        let texts = read("/proc/thread-self/cgroup").zip(read("/proc/self/mountinfo"));
        let folders = texts.and_then(|(groups, mounts)| locate(&groups, &mounts));
        let cgroup = folders.map(|(top, own)| Cgroup::open(&top, &own));
        Self {
            builder,
            cgroup,
            reads: AtomicU64::new(0),
            quota_cpus: AtomicUsize::new(usize::MAX),
            builders_cpus: AtomicUsize::new(0),
        }
    }
}

impl CpuLimits for Limits {
    fn cpus(&self) -> Option<usize> {
        if self.reads.fetch_add(1, Relaxed).is_multiple_of(READS_PER_QUOTA) {
            self.quota_cpus
                .store(self.quota().map_or(usize::MAX, |it| (it as usize).max(1)), Relaxed);
            self.builders_cpus.store(affinity(self.builder).unwrap_or(0), Relaxed);
        }
        let allowed = affinity(0)?.max(self.builders_cpus.load(Relaxed));
        Some(allowed.min(self.quota_cpus.load(Relaxed)))
    }

    fn quota(&self) -> Option<f64> {
        self.cgroup.as_ref()?.quota.as_ref()?.read()
    }

    fn throttling(&self) -> Option<u64> {
        self.cgroup.as_ref()?.stat.as_ref()?.parse(throttling)
    }
}

/// How many CPUs `thread` may run on; 0 is the caller.
fn affinity(thread: libc::pid_t) -> Option<usize> {
    // Room for 8192 CPUs, the most that a kernel can be built for.
    let mut mask = [0u64; 128];
    // SAFETY: the call writes at most the size that it is given, which is that of `mask`.
    let status =
        unsafe { libc::sched_getaffinity(thread, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    (status == 0).then(|| mask.iter().map(|word| word.count_ones() as usize).sum())
}

#[derive(Debug)]
struct Cgroup {
    quota: Option<Quota>,
    stat: Option<ControlFile>,
}

impl Cgroup {
    /// Follows the tightest quota from `own` up to `top`, or with none, `own`'s.
    fn open(top: &Path, own: &Path) -> Self {
        let levels = own.ancestors().take_while(|folder| folder.starts_with(top));
        let limited = levels.filter_map(|folder| Some((Quota::open(folder)?.read()?, folder)));
        let folder = limited.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(own, |(_, folder)| folder);
        // Only the first, which is in newer kernels, counts a limit that lies above the mount.
        let stats = [own.join("cpu.stat.local"), folder.join("cpu.stat")];
        let mut stats = stats.into_iter().filter_map(ControlFile::open);
        Self { quota: Quota::open(folder), stat: stats.find(|it| it.parse(throttling).is_some()) }
    }
}

#[derive(Debug)]
enum Quota {
    V1 { quota: ControlFile, period: ControlFile },
    V2(ControlFile),
}

impl Quota {
    fn open(folder: &Path) -> Option<Self> {
        let file = |name| ControlFile::open(folder.join(name));
        file("cpu.max").map(Self::V2).or_else(|| {
            Some(Self::V1 { quota: file("cpu.cfs_quota_us")?, period: file("cpu.cfs_period_us")? })
        })
    }

    /// In CPUs. No quota is written as -1 or `max`.
    fn read(&self) -> Option<f64> {
        let number = |text: &str| text.trim().parse::<u64>().ok();
        let (quota, period) = match self {
            Self::V1 { quota, period } => (quota.parse(number)?, period.parse(number)?),
            Self::V2(file) => file.parse(|text| {
                text.split_once(' ').and_then(|(quota, period)| number(quota).zip(number(period)))
            })?,
        };
        (period > 0).then(|| quota as f64 / period as f64)
    }
}

#[derive(Debug)]
struct ControlFile {
    path: CString,
    kept: Option<KeptFile>,
}

impl ControlFile {
    fn open(path: PathBuf) -> Option<Self> {
        let path =
            CString::new(path.is_file().then_some(path)?.into_os_string().into_vec()).ok()?;
        Some(Self { kept: KeptFile::open(&path), path })
    }

    fn parse<T>(&self, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        kept_file::parse(self.kept.as_ref(), &self.path, parse)
    }
}

/// The sum of the counts that throttling raises. Their units differ, but only growth matters.
fn throttling(stat: &str) -> Option<u64> {
    let pairs = stat.lines().filter_map(|line| line.split_once(' '));
    let counts =
        pairs.filter(|(key, _)| ["nr_throttled", "throttled_time", "throttled_usec"].contains(key));
    counts.filter_map(|(_, count)| count.parse().ok()).reduce(u64::wrapping_add)
}

/// Where the CPU controller is mounted, and the folder of the caller's cgroup in it.
///
/// Both versions can be mounted at once. If version 1 has the controller, version 2 doesn't.
fn locate(groups: &str, mounts: &str) -> Option<(PathBuf, PathBuf)> {
    let has_cpu = |list: &str| list.split(',').any(|name| name == "cpu");
    let groups = groups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let in_v1 = groups.clone().find(|(controllers, _)| has_cpu(controllers));
    let (_, group) =
        in_v1.or_else(|| groups.clone().find(|(controllers, _)| controllers.is_empty()))?;
    mounts.lines().find_map(|line| {
        let (mount, source) = line.split_once(" - ")?;
        let (mut mount, mut source) = (mount.split(' '), source.split(' '));
        let (root, top) = (mount.nth(3)?, mount.next()?);
        let is_it = match (source.next()?, source.nth(1)?) {
            ("cgroup", options) => in_v1.is_some() && has_cpu(options),
            (kind, _) => in_v1.is_none() && kind == "cgroup2",
        };
        // A container may see only its own part of the tree.
        let below = Path::new(group).strip_prefix(root).ok().filter(|_| is_it)?;
        Some((top.into(), Path::new(top).join(below)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const V1: &str = "37 36 0:33 /docker/a /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct";
    const OTHER_V1: &str = "39 36 0:35 / /cg/cpuset rw - cgroup cgroup rw,cpuset";
    const V2: &str = "46 36 0:42 / /cg/unified rw shared:4 - cgroup2 cgroup2 rw";

    #[test]
    fn the_cgroup_is_found_in_whichever_version_has_the_controller() {
        let mounts = [V2, OTHER_V1, V1].join("\n");
        let own = |groups| locate(groups, &mounts).map(|(_, own)| own);
        let both = "3:cpuset:/x\n1:cpu,cpuacct:/docker/a/b\n0::/y";
        assert_eq!(own(both), Some("/cg/cpu/b".into()));
        assert_eq!(own("3:cpuset:/x\n0::/y/z"), Some("/cg/unified/y/z".into()));
        assert_eq!(own("1:cpu:/elsewhere"), None);
    }

    /// A cgroup `top/own`, with these files.
    fn cgroup(files: &[(&str, &str)]) -> (Option<f64>, Option<u64>) {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir(top.path().join("own")).unwrap();
        files.iter().for_each(|(name, text)| fs::write(top.path().join(name), text).unwrap());
        let cgroup = Some(Cgroup::open(top.path(), &top.path().join("own")));
        let limits = Limits { cgroup, ..Limits::new(0) };
        (limits.quota(), limits.throttling())
    }

    #[test]
    fn a_parents_tighter_quota_is_the_one_that_counts() {
        let found = cgroup(&[
            ("cpu.max", "50000 100000\n"),
            ("cpu.stat", "usage_usec 9\nnr_throttled 2\nthrottled_usec 30\n"),
            ("own/cpu.max", "200000 100000\n"),
            ("own/cpu.stat", "nr_throttled 0\nthrottled_usec 0\n"),
        ]);
        assert_eq!(found, (Some(0.5), Some(32)));
    }

    #[test]
    fn version_1_is_read_too_and_the_local_count_is_preferred() {
        let found = cgroup(&[
            ("own/cpu.cfs_quota_us", "20000\n"),
            ("own/cpu.cfs_period_us", "100000\n"),
            ("own/cpu.stat", "nr_throttled 1\nthrottled_time 1\n"),
            ("own/cpu.stat.local", "throttled_time 7\n"),
        ]);
        assert_eq!(found, (Some(0.2), Some(7)));
    }

    #[test]
    fn no_quota_and_a_missing_key_are_not_zero() {
        let found = cgroup(&[("own/cpu.max", "max 100000\n"), ("own/cpu.stat", "usage_usec 9\n")]);
        assert_eq!(found, (None, None));
    }
}
