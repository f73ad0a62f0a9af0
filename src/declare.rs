//! What every builder checks: names, limits, and whose a handle is.

use std::collections::TryReserveError;
use std::error::Error;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU32, Ordering};

/// The longest name, in bytes.
const MAX_NAME_BYTES: usize = 64;

/// Tells one builder's handles from another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Issuer(u32);

impl Issuer {
    pub(crate) const NOBODY: Self = Self(0);

    /// Counted, since a random number would cost a recorder that is off a system call.
    pub(crate) fn unique() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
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
    /// The settings are within the limits, but the process can't have the memory that they take.
    #[non_exhaustive]
    OutOfMemory {
        /// About how much they take.
        bytes: u64,
    },
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfRange { what, found, allowed } => {
                let (least, most): (&usize, &usize) = (allowed.start(), allowed.end());
                write!(f, "the number of {what} must be from {least} to {most}, not {found}")
            }
            Self::BadDeclaration { name, reason } => write!(f, "can't declare {name:?}: {reason}"),
            Self::OutOfMemory { bytes } => {
                write!(
                    f,
                    "these settings take {} MiB, which could not be allocated",
                    bytes.div_ceil(1 << 20)
                )
            }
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

/// Checks that about `bytes` can be had, in many pieces.
///
/// An allocation that fails aborts the process, and the histograms have no way of asking first. So
/// this asks for all of it at once, with an eighth more for the allocator's own use.
pub(crate) fn check_memory(bytes: u64) -> Result<(), BuildError> {
    let mut trial: Vec<u8> = Vec::new();
    let outcome: Result<(), TryReserveError> =
        trial.try_reserve_exact((bytes + bytes / 8).try_into().unwrap_or(usize::MAX));
    // The compiler may leave out an allocation that nothing uses.
    std::hint::black_box(&trial);
    outcome.map_err(|_| BuildError::OutOfMemory { bytes })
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
    } else if taken.into_iter().any(|other: &'a str| other == name) {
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
    numbered.try_for_each(|(position, name): (usize, &'a str)| {
        check_name(name, names.clone().take(position))
    })
}
