//! Why a stored form was well formed and still can't be loaded.

/// A message, which reaches the user as the format's own error.
pub(super) type Invalid = Box<dyn std::error::Error>;

pub(super) fn ensure(holds: bool, otherwise: &str) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

pub(super) fn check_index(what: &str, index: usize, count: usize) -> Result<usize, Invalid> {
    if index < count {
        Ok(index)
    } else {
        Err(format!("there is no {what} {index}: the recorder has {count}, counted from 0").into())
    }
}

pub(super) fn check_length(what: &str, found: usize, declared: usize) -> Result<(), Invalid> {
    if found == declared {
        Ok(())
    } else {
        Err(format!("the number of {what} is {found}, but the recorder has {declared}").into())
    }
}
