//! The stored form of what a recorder was built with.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::invalid::{Invalid, ensure};
use crate::phase::{Mode, PhaseDecl, PhaseTree, Shape};
use crate::record::{KindSpec, Layout};
use crate::tick::{Stamp, TickRate};

const NANOS_PER_SECOND: i128 = 1_000_000_000;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Recorder")]
pub(super) struct StoredLayout {
    tick_hz: u64,
    origin_stamp: u64,
    origin_time: Option<UnixTime>,
    workers: usize,
    phases: Vec<StoredDecl>,
    kinds: Vec<StoredKindSpec>,
    counters: Vec<String>,
}

impl StoredLayout {
    pub(super) fn of(layout: &Layout) -> Self {
        let Layout { rate, origin, origin_time, workers, phases, kinds, counters } = layout;
        Self {
            tick_hz: rate.hz(),
            origin_stamp: origin.raw(),
            origin_time: origin_time.and_then(UnixTime::of),
            workers: *workers,
            phases: phases.nodes().iter().map(|node| StoredDecl::of(&node.decl)).collect(),
            kinds: kinds.iter().map(StoredKindSpec::of).collect(),
            counters: counters.clone(),
        }
    }

    /// Applies the builder's own checks, which also bound the memory that the rest can claim.
    pub(super) fn load(self) -> Result<Layout, Invalid> {
        let decls: Vec<_> = self.phases.into_iter().map(StoredDecl::load).collect();
        let rate = TickRate::from_hz(self.tick_hz);
        let layout = Layout {
            rate: rate.ok_or_else(|| Invalid("the tick rate is 0".to_owned()))?,
            origin: Stamp::from_raw(self.origin_stamp),
            origin_time: self.origin_time.map(UnixTime::load).transpose()?,
            workers: self.workers,
            phases: PhaseTree::new(&decls)?,
            kinds: self.kinds.into_iter().map(StoredKindSpec::load).collect(),
            counters: self.counters,
        };
        Ok(layout.checked()?)
    }
}

/// Serde's own form can't hold a time before 1970, which a machine with an unset clock may show.
#[derive(Serialize, Deserialize)]
struct UnixTime {
    /// Rounded down, so that `nanos` always counts forward.
    seconds: i64,
    nanos: u32,
}

impl UnixTime {
    fn of(time: SystemTime) -> Option<Self> {
        let nanos = match time.duration_since(UNIX_EPOCH) {
            Ok(after) => i128::try_from(after.as_nanos()).ok()?,
            Err(before) => -i128::try_from(before.duration().as_nanos()).ok()?,
        };
        Some(Self {
            seconds: nanos.div_euclid(NANOS_PER_SECOND).try_into().ok()?,
            nanos: nanos.rem_euclid(NANOS_PER_SECOND).try_into().ok()?,
        })
    }

    fn load(self) -> Result<SystemTime, Invalid> {
        let Self { seconds, nanos } = self;
        ensure(i128::from(nanos) < NANOS_PER_SECOND, "the origin's nanos make a second or more")?;
        let whole = Duration::from_secs(seconds.unsigned_abs());
        let whole =
            if seconds < 0 { UNIX_EPOCH.checked_sub(whole) } else { UNIX_EPOCH.checked_add(whole) };
        whole
            .and_then(|whole| whole.checked_add(Duration::new(0, nanos)))
            .ok_or_else(|| Invalid("the origin lies outside this system's calendar".to_owned()))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "PhaseSpec")]
struct StoredDecl {
    name: String,
    parent: Option<usize>,
    mode: StoredMode,
    shape: StoredShape,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Mode", rename_all = "snake_case")]
enum StoredMode {
    Pause,
    Concurrent,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Shape", rename_all = "snake_case")]
enum StoredShape {
    Serial,
    Parallel,
    Part,
}

impl StoredDecl {
    fn of(decl: &PhaseDecl) -> Self {
        let PhaseDecl { name, mode, shape, parent } = decl.clone();
        let mode = match mode {
            Mode::Pause => StoredMode::Pause,
            Mode::Concurrent => StoredMode::Concurrent,
        };
        let shape = match shape {
            Shape::Serial => StoredShape::Serial,
            Shape::Parallel => StoredShape::Parallel,
            Shape::Part => StoredShape::Part,
        };
        Self { name, parent, mode, shape }
    }

    fn load(self) -> PhaseDecl {
        let mode = match self.mode {
            StoredMode::Pause => Mode::Pause,
            StoredMode::Concurrent => Mode::Concurrent,
        };
        let shape = match self.shape {
            StoredShape::Serial => Shape::Serial,
            StoredShape::Parallel => Shape::Parallel,
            StoredShape::Part => Shape::Part,
        };
        PhaseDecl { name: self.name, mode, shape, parent: self.parent }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "KindSpec")]
struct StoredKindSpec {
    name: String,
    is_young: bool,
}

impl StoredKindSpec {
    fn of(kind: &KindSpec) -> Self {
        let KindSpec { name, is_young } = kind.clone();
        Self { name, is_young }
    }

    fn load(self) -> KindSpec {
        KindSpec { name: self.name, is_young: self.is_young }
    }
}
