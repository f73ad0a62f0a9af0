//! What a cycle's owner does, from the threads' figures to a record.

pub(super) mod clock_checks;
pub(super) mod merge;
pub(super) mod open_cycles;
pub(super) mod record_builder;
pub(super) mod slot_attribution;
