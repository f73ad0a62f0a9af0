//! The version that each stored form begins with.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// From 1 to `NEWEST`. Any other is refused at once, before fields that may have changed.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(transparent)]
pub(super) struct Version<const NEWEST: u32>(pub(super) u32);

impl<'de, const NEWEST: u32> Deserialize<'de> for Version<NEWEST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            known if (1..=NEWEST).contains(&known) => Ok(Self(known)),
            other => Err(D::Error::custom(format_args!(
                "unknown version {other}: this release of mark-stats reads up to version {NEWEST}"
            ))),
        }
    }
}
