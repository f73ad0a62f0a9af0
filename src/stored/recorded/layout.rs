//! The stored form of what a recorder was built with.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::invalid::{Invalid, ensure};
use super::named::Named;
use super::needed::Needed::{self, Present};
use super::versioned::NEWEST;
use crate::phase::{Mode, PhaseDecl, PhaseNode, PhaseTree, Shape};
use crate::record::{Idle, KindSpec, Layout};
use crate::tick::{Stamp, TickRate};

const NANOS_PER_SECOND: i128 = 1_000_000_000;
const IDLE: [(Idle, &str); 2] = [(Idle::Sleep, "sleep"), (Idle::Leave, "leave")];

#[derive(Serialize, Deserialize)]
#[serde(rename = "Recorder")]
pub(super) struct StoredLayout {
    /// A packed record has only this.
    pub(super) tick_hz: u64,
    #[serde(default)]
    origin_stamp: Needed<u64>,
    origin_time: Option<UnixTime>,
    #[serde(default)]
    workers: Needed<usize>,
    #[serde(default)]
    phases: Needed<Vec<StoredDecl>>,
    #[serde(default)]
    kinds: Needed<Vec<StoredKindSpec>>,
    #[serde(default)]
    counters: Needed<Vec<String>>,
}

impl StoredLayout {
    pub(super) fn of(layout: &Layout) -> Self {
        let Layout { rate, origin, origin_time, workers, phases, kinds, counters, idle: _ } =
            layout;
        Self {
            tick_hz: rate.hz(),
            origin_stamp: Present(origin.raw()),
            origin_time: origin_time.and_then(UnixTime::of),
            workers: Present(*workers),
            phases: Present(
                phases
                    .nodes()
                    .iter()
                    .map(|node: &PhaseNode| StoredDecl(node.decl.clone()))
                    .collect(),
            ),
            kinds: Present(kinds.iter().cloned().map(StoredKindSpec).collect()),
            counters: Present(counters.clone()),
        }
    }

    /// What version 2 adds. It stands at the end of the whole form.
    pub(super) fn labels(layout: &Layout) -> Named<String> {
        let idle: Option<(Idle, &str)> =
            IDLE.into_iter().find(|&(idle, _): &(Idle, _)| layout.idle == Some(idle));
        Named::of([("idle", idle.map(|(_, name): (_, &str)| name.to_owned()))])
    }

    pub(super) fn idle(labels: Named<String>) -> Result<Option<Idle>, Invalid> {
        let [idle]: [Option<String>; 1] = labels.load("label", ["idle"].into_iter(), NEWEST)?;
        Ok(IDLE
            .into_iter()
            .find(|(_, name): &(_, &str)| idle.as_deref() == Some(name))
            .map(|it: (Idle, &str)| it.0))
    }

    /// Applies the builder's own checks, which also bound the memory that the rest can claim.
    pub(super) fn load(self, labels: Named<String>) -> Result<Layout, Invalid> {
        let decls: Vec<_> =
            self.phases.get("phases")?.into_iter().map(|decl: StoredDecl| decl.0).collect();
        let layout: Layout = Layout {
            rate: TickRate::from_hz(self.tick_hz).ok_or("the tick rate is 0")?,
            origin: Stamp::from_raw(self.origin_stamp.get("origin_stamp")?),
            origin_time: self.origin_time.map(UnixTime::load).transpose()?,
            workers: self.workers.get("workers")?,
            phases: PhaseTree::new(&decls)?,
            kinds: self
                .kinds
                .get("kinds")?
                .into_iter()
                .map(|kind: StoredKindSpec| kind.0)
                .collect(),
            counters: self.counters.get("counters")?,
            idle: Self::idle(labels)?,
        };
        Ok(layout.checked()?)
    }
}

/// Serde's own form can't hold a time before 1970, which a machine with an unset clock may show.
#[derive(Serialize, Deserialize)]
pub(super) struct UnixTime {
    /// Rounded down, so that `nanos` always counts forward.
    pub(super) seconds: i64,
    pub(super) nanos: u32,
}

impl UnixTime {
    pub(super) fn of(time: SystemTime) -> Option<Self> {
        let (seconds, nanos): (i128, u32) = match time.duration_since(UNIX_EPOCH) {
            Ok(after) => (after.as_secs().into(), after.subsec_nanos()),
            Err(before) => {
                let nanos: i128 = -i128::try_from(before.duration().as_nanos()).ok()?;
                (nanos.div_euclid(NANOS_PER_SECOND), nanos.rem_euclid(NANOS_PER_SECOND) as u32)
            }
        };
        Some(Self { seconds: seconds.try_into().ok()?, nanos })
    }

    pub(super) fn load(self) -> Result<SystemTime, Invalid> {
        let Self { seconds, nanos } = self;
        ensure(i128::from(nanos) < NANOS_PER_SECOND, "a time's nanos make a second or more")?;
        let whole: Duration = Duration::from_secs(seconds.unsigned_abs());
        let whole: Option<SystemTime> =
            if seconds < 0 { UNIX_EPOCH.checked_sub(whole) } else { UNIX_EPOCH.checked_add(whole) };
        let time: Option<SystemTime> =
            whole.and_then(|whole: SystemTime| whole.checked_add(Duration::new(0, nanos)));
        Ok(time.ok_or("a time lies outside this system's calendar")?)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct StoredDecl(#[serde(with = "DeclForm")] PhaseDecl);

#[derive(Serialize, Deserialize)]
#[serde(remote = "PhaseDecl", rename = "PhaseSpec")]
struct DeclForm {
    name: String,
    parent: Option<usize>,
    #[serde(with = "ModeForm")]
    mode: Mode,
    #[serde(with = "ShapeForm")]
    shape: Shape,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Mode", rename = "Mode", rename_all = "snake_case")]
enum ModeForm {
    Pause,
    Concurrent,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Shape", rename = "Shape", rename_all = "snake_case")]
enum ShapeForm {
    Serial,
    Parallel,
    Part,
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct StoredKindSpec(#[serde(with = "KindForm")] KindSpec);

#[derive(Serialize, Deserialize)]
#[serde(remote = "KindSpec", rename = "KindSpec")]
struct KindForm {
    name: String,
    is_young: bool,
}
