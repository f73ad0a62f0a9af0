//! What every builder checks: names, limits, and whose a handle is.

use std::error::Error;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;

/// The longest name, in bytes.
const MAX_NAME_BYTES: usize = 64;

/// Tells one builder's handles from another's, with no global counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Owner(u32);

impl Owner {
    pub(crate) fn unique() -> Self {
        Self(RandomState::new().hash_one(()) as u32)
    }
}

/// Why a [`Recorder`](crate::Recorder) or [`CpuCounters`](crate::CpuCounters) was not built.
///
/// The limits are listed at [`RecorderBuilder`](crate::RecorderBuilder) and
/// [`CpuCountersBuilder`](crate::CpuCountersBuilder).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildError {
    /// There is too much or too little of something.
    #[non_exhaustive]
    OutOfRange {
        #[doc(hidden)] // Its wording may change.
        what: &'static str,
        /// How many were asked for.
        found: usize,
        /// How many there may be.
        allowed: RangeInclusive<usize>,
    },
    /// A phase, kind, counter or group can't be declared as it was.
    #[non_exhaustive]
    BadDeclaration {
        /// The name that it was given.
        name: String,
        #[doc(hidden)] // Its wording may change.
        reason: &'static str,
    },
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfRange { what, found, allowed } => {
                let (least, most) = (allowed.start(), allowed.end());
                write!(f, "the number of {what} must be from {least} to {most}, not {found}")
            }
            Self::BadDeclaration { name, reason } => write!(f, "can't declare {name:?}: {reason}"),
        }
    }
}

impl Error for BuildError {}

pub(crate) fn refuse<T>(name: &str, reason: &'static str) -> Result<T, BuildError> {
    Err(BuildError::BadDeclaration { name: name.to_owned(), reason })
}

pub(crate) fn check_range(
    what: &'static str,
    found: usize,
    allowed: RangeInclusive<usize>,
) -> Result<(), BuildError> {
    if allowed.contains(&found) {
        Ok(())
    } else {
        Err(BuildError::OutOfRange { what, found, allowed })
    }
}

/// Checks `name`, and that none of `taken` has it.
pub(crate) fn check_name<'a>(
    name: &str,
    taken: impl IntoIterator<Item = &'a str>,
) -> Result<(), BuildError> {
    if name.is_empty() {
        refuse(name, "the name is empty")
    } else if name.len() > MAX_NAME_BYTES {
        refuse(name, "the name is longer than 64 bytes")
    } else if taken.into_iter().any(|other| other == name) {
        refuse(name, "the name is taken")
    } else {
        Ok(())
    }
}

/// Checks each of `names`, and that no two are the same.
pub(crate) fn check_names<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<(), BuildError> {
    let mut numbered = names.clone().enumerate();
    numbered.try_for_each(|(position, name)| check_name(name, names.clone().take(position)))
}
