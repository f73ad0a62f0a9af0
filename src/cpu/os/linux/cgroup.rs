//! The CPU quota of the process's cgroup, version 1 or 2, and how long it has held the process back.

use std::ffi::{CString, OsString};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::cpu::kept_file::{self, KeptFile};
use crate::cpu::scheduler::Throttling;

#[derive(Debug)]
pub(super) struct Cgroup {
    quota: Option<Quota>,
    stat: Option<ControlFile>,
}

impl Cgroup {
    pub(super) fn of_caller() -> Option<Self> {
        // These are read as bytes, since a path need not be UTF-8.
        let groups: Vec<u8> = fs::read("/proc/thread-self/cgroup").ok()?;
        let mounts: Vec<u8> = fs::read("/proc/self/mountinfo").ok()?;
        let (top, own): (PathBuf, PathBuf) = locate(&groups, &mounts)?;
        Some(Self::open(&top, &own))
    }

    /// In CPUs.
    pub(super) fn quota(&self) -> Option<f64> {
        self.quota.as_ref()?.read()
    }

    pub(super) fn throttling(&self) -> Option<Throttling> {
        self.stat.as_ref()?.parse(throttling)
    }

    /// Follows the tightest quota from `own` up to `top`, or with none, `own`'s.
    fn open(top: &Path, own: &Path) -> Self {
        let levels = own.ancestors().take_while(|folder: &&Path| folder.starts_with(top));
        let limited =
            levels.filter_map(|folder: &Path| Some((Quota::open(folder)?.read()?, folder)));
        let folder: &Path = limited
            .min_by(|a: &(f64, &Path), b: &(f64, &Path)| a.0.total_cmp(&b.0))
            .map_or(own, |(_, folder): (_, &Path)| folder);
        // Only the first, which is in newer kernels, counts a limit that lies above the mount.
        let stats: [PathBuf; 2] = [own.join("cpu.stat.local"), folder.join("cpu.stat")];
        let mut stats = stats.into_iter().filter_map(ControlFile::open);
        Self {
            quota: Quota::open(folder),
            stat: stats.find(|it: &ControlFile| it.parse(throttling).is_some()),
        }
    }
}

#[derive(Debug)]
enum Quota {
    V1 { quota: ControlFile, period: ControlFile },
    V2(ControlFile),
}

impl Quota {
    fn open(folder: &Path) -> Option<Self> {
        let file = |name: &str| ControlFile::open(folder.join(name));
        file("cpu.max").map(Self::V2).or_else(|| {
            Some(Self::V1 { quota: file("cpu.cfs_quota_us")?, period: file("cpu.cfs_period_us")? })
        })
    }

    /// In CPUs. No quota is written as -1 or `max`.
    fn read(&self) -> Option<f64> {
        let number = |text: &str| text.trim().parse::<u64>().ok();
        let (quota, period): (u64, u64) = match self {
            Self::V1 { quota, period } => (quota.parse(number)?, period.parse(number)?),
            Self::V2(file) => file.parse(|text: &str| {
                text.split_once(' ')
                    .and_then(|(quota, period): (&str, &str)| number(quota).zip(number(period)))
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
        let path: CString =
            CString::new(path.is_file().then_some(path)?.into_os_string().into_vec()).ok()?;
        Some(Self { kept: KeptFile::open(&path), path })
    }

    fn parse<T>(&self, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        kept_file::parse(self.kept.as_ref(), &self.path, parse)
    }
}

/// Parses `cpu.stat` or `cpu.stat.local`. Version 1 gives nanoseconds, and version 2 microseconds.
fn throttling(stat: &str) -> Option<Throttling> {
    let value = |key: &str| -> Option<u64> {
        stat.lines().find_map(|line: &str| line.strip_prefix(key)?.strip_prefix(' ')?.parse().ok())
    };
    let nanos: u64 =
        value("throttled_time").or_else(|| value("throttled_usec")?.checked_mul(1000))?;
    Some(Throttling { periods: value("nr_throttled").unwrap_or(0), nanos })
}

/// Where the CPU controller is mounted, and the folder of the caller's cgroup in it.
///
/// Both versions can be mounted at once. If version 1 has the controller, version 2 doesn't.
fn locate(groups: &[u8], mounts: &[u8]) -> Option<(PathBuf, PathBuf)> {
    let has_cpu = |list: &[u8]| -> bool { split(list, b',').any(|name: &[u8]| name == b"cpu") };
    let group_where = |is_wanted: &dyn Fn(&[u8]) -> bool| -> Option<PathBuf> {
        split(groups, b'\n').find_map(|line: &[u8]| {
            // A line is `id:controllers:path`, and its path is not escaped.
            let mut fields = line.splitn(3, |byte: &u8| *byte == b':');
            let (controllers, path): (&[u8], &[u8]) = (fields.nth(1)?, fields.next()?);
            is_wanted(controllers).then(|| OsString::from_vec(path.to_vec()).into())
        })
    };
    let in_v1: Option<PathBuf> = group_where(&has_cpu);
    let is_v1: bool = in_v1.is_some();
    let group: PathBuf = in_v1.or_else(|| group_where(&<[u8]>::is_empty))?;
    split(mounts, b'\n').find_map(|line: &[u8]| {
        let mut fields = split(line, b' ');
        let (root, top): (PathBuf, PathBuf) = (unescape(fields.nth(3)?), unescape(fields.next()?));
        // Optional fields end at a dash, which the type, the source and the options follow.
        fields.find(|field: &&[u8]| *field == b"-")?;
        let has_controller: bool = match (fields.next()?, fields.nth(1)?) {
            (b"cgroup", options) => is_v1 && has_cpu(options),
            (kind, _) => !is_v1 && kind == b"cgroup2",
        };
        // A container may see only its own part of the tree.
        let own: PathBuf = top.join(group.strip_prefix(root).ok()?);
        has_controller.then_some((top, own))
    })
}

fn split(text: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    text.split(move |byte: &u8| *byte == separator)
}

/// In `mountinfo`, a space, tab, newline or backslash is a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = split(field, b'\\');
    let mut path: Vec<u8> = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let (digits, rest): (&[u8], &[u8]) = piece.split_at(piece.len().min(3));
        path.extend(u8::from_str_radix(&String::from_utf8_lossy(digits), 8));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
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
        let own = |groups: &str| locate(groups.as_bytes(), mounts.as_bytes()).map(|(_, own)| own);
        let both = "3:cpuset:/x\n1:cpu,cpuacct:/docker/a/b\n0::/y";
        assert_eq!(own(both), Some("/cg/cpu/b".into()));
        assert_eq!(own("3:cpuset:/x\n0::/y/z"), Some("/cg/unified/y/z".into()));
        assert_eq!(own("1:cpu:/elsewhere"), None);
    }

    #[test]
    fn paths_may_be_escaped_and_need_not_be_utf_8() {
        let mounts = b"30 1 0:5 / /media/caf\xe9 rw - vfat /dev/sdb1 rw\n\
            46 36 0:42 /a\\134x2db.slice /my\\040cg\xff rw - cgroup2 cgroup2 rw\n";
        let (_, own) = locate(b"0::/a\\x2db.slice/c:d\xfe\n", mounts).unwrap();
        assert_eq!(own.into_os_string().into_vec(), b"/my cg\xff/c:d\xfe");
    }

    /// A cgroup `top/own`, with these files.
    fn cgroup(files: &[(&str, &str)]) -> (Option<f64>, Option<Throttling>) {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir(top.path().join("own")).unwrap();
        files.iter().for_each(|(name, text)| fs::write(top.path().join(name), text).unwrap());
        let cgroup = Cgroup::open(top.path(), &top.path().join("own"));
        (cgroup.quota(), cgroup.throttling())
    }

    #[test]
    fn a_parents_tighter_quota_is_the_one_that_counts() {
        let found = cgroup(&[
            ("cpu.max", "50000 100000\n"),
            ("cpu.stat", "usage_usec 9\nnr_throttled 2\nthrottled_usec 30\n"),
            ("own/cpu.max", "200000 100000\n"),
            ("own/cpu.stat", "nr_throttled 0\nthrottled_usec 0\n"),
        ]);
        assert_eq!(found, (Some(0.5), Some(Throttling { periods: 2, nanos: 30_000 })));
    }

    #[test]
    fn version_1_is_read_too_and_the_local_count_is_preferred() {
        let found = cgroup(&[
            ("own/cpu.cfs_quota_us", "20000\n"),
            ("own/cpu.cfs_period_us", "100000\n"),
            ("own/cpu.stat", "nr_throttled 1\nthrottled_time 1\n"),
            ("own/cpu.stat.local", "throttled_time 7\n"),
        ]);
        assert_eq!(found, (Some(0.2), Some(Throttling { periods: 0, nanos: 7 })));
    }

    #[test]
    fn no_quota_and_a_missing_key_are_not_zero() {
        let found = cgroup(&[("own/cpu.max", "max 100000\n"), ("own/cpu.stat", "usage_usec 9\n")]);
        assert_eq!(found, (None, None));
    }
}
