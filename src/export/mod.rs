//! Finished records and snapshots in the formats of other tools.
