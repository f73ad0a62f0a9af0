//! The stored form of a cycle's CPU time.

use serde::{Deserialize, Serialize};

use super::invalid::Invalid;
use crate::cpu::{CpuSnapshot, GroupSpec, GroupTimes, ProcessTime};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Cpu")]
pub(super) struct StoredCpu {
    groups: Vec<StoredGroup>,
    process: Option<StoredProcess>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Group")]
struct StoredGroup {
    name: String,
    is_gc: bool,
    cpu_ns: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Process")]
struct StoredProcess {
    user_ns: u64,
    system_ns: u64,
}

impl StoredCpu {
    pub(super) fn of(cpu: &CpuSnapshot) -> Self {
        let CpuSnapshot { groups, times, process } = cpu;
        let group = |(GroupSpec { name, is_gc }, &cpu_ns): (GroupSpec, &Option<u64>)| StoredGroup {
            name,
            is_gc,
            cpu_ns,
        };
        Self {
            groups: groups.iter().cloned().zip(&times.nanos).map(group).collect(),
            process: process.map(|ProcessTime { user, system }| StoredProcess {
                user_ns: user,
                system_ns: system,
            }),
        }
    }

    pub(super) fn load(self) -> Result<CpuSnapshot, Invalid> {
        let Self { groups, process } = self;
        let times: GroupTimes =
            GroupTimes::of(std::array::from_fn(|index: usize| groups.get(index)?.cpu_ns));
        let spec = |group: StoredGroup| GroupSpec { name: group.name, is_gc: group.is_gc };
        let groups: Vec<_> = groups.into_iter().map(spec).collect();
        GroupSpec::check_all(&groups)?;
        Ok(CpuSnapshot {
            groups: groups.into(),
            times,
            process: process.map(|time: StoredProcess| ProcessTime {
                user: time.user_ns,
                system: time.system_ns,
            }),
        })
    }
}
