//! Why a stored form was well formed and still can't be loaded.

use std::fmt;

use crate::declare::BuildError;

/// A message, which reaches the user as the format's own error.
pub(super) struct Invalid(pub(super) String);

impl From<BuildError> for Invalid {
    fn from(error: BuildError) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) fn ensure(holds: bool, otherwise: &str) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid(otherwise.to_owned())) }
}

pub(super) fn check_index(what: &str, index: usize, count: usize) -> Result<usize, Invalid> {
    if index < count {
        Ok(index)
    } else {
        Err(Invalid(format!(
            "there is no {what} {index}: the recorder has {count}, counted from 0"
        )))
    }
}

pub(super) fn check_length(what: &str, found: usize, declared: usize) -> Result<(), Invalid> {
    if found == declared {
        Ok(())
    } else {
        Err(Invalid(format!("the number of {what} is {found}, but the recorder has {declared}")))
    }
}
