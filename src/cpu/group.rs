//! The groups that CPU time is billed to.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::declare::{BuildError, check_names, check_range};

/// The most groups there can be, HotSpot's six among them.
pub(crate) const MAX_GROUPS: usize = 16;

/// A group of threads whose CPU time is summed.
///
/// The constants are HotSpot's groups. Declare more with a
/// [`CpuCountersBuilder`](crate::CpuCountersBuilder). Those work only with counters, snapshots and
/// stored records whose groups were declared the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CpuGroup {
    pub(crate) index: usize,
    /// Tells it from a different group at that index. `None` for HotSpot's, which all counters have.
    spec_hash: Option<u64>,
}

impl CpuGroup {
    /// Workers that run inside pauses. Counts as GC.
    pub const GC_PARALLEL_WORKERS: Self = Self { index: 0, spec_hash: None };
    /// Concurrent marking. Counts as GC.
    pub const GC_CONC_MARK: Self = Self { index: 1, spec_hash: None };
    /// Concurrent refinement of remembered sets. Counts as GC.
    pub const GC_CONC_REFINE: Self = Self { index: 2, spec_hash: None };
    /// The collector's housekeeping. Counts as GC.
    pub const GC_SERVICE: Self = Self { index: 3, spec_hash: None };
    /// The thread that runs safepoint operations. Does not count as GC.
    pub const VM: Self = Self { index: 4, spec_hash: None };
    /// String deduplication. Does not count as GC.
    pub const CONC_DEDUP: Self = Self { index: 5, spec_hash: None };

    pub(super) fn declared(index: usize, spec: &GroupSpec) -> Self {
        let spec_hash: u64 = BuildHasherDefault::<DefaultHasher>::new().hash_one(spec);
        Self { index, spec_hash: Some(spec_hash) }
    }

    /// Its index, if it is one of `groups`.
    pub(super) fn among(self, groups: &[GroupSpec]) -> Option<usize> {
        let spec: &GroupSpec = groups.get(self.index)?;
        (self.spec_hash.is_none() || self == Self::declared(self.index, spec)).then_some(self.index)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GroupSpec {
    pub(crate) name: String,
    pub(crate) is_gc: bool,
}

impl GroupSpec {
    /// In the order of [`CpuGroup`]'s constants.
    pub(crate) const HOTSPOT: [(&str, bool); 6] = [
        ("gc_parallel_workers", true),
        ("gc_conc_mark", true),
        ("gc_conc_refine", true),
        ("gc_service", true),
        ("vm", false),
        ("conc_dedup", false),
    ];

    pub(crate) fn hotspot() -> Vec<Self> {
        Self::HOTSPOT
            .map(|(name, is_gc): (&str, bool)| Self { name: name.to_owned(), is_gc })
            .into()
    }

    pub(crate) fn check_all(groups: &[Self]) -> Result<(), BuildError> {
        check_range("CPU groups", groups.len(), 1..=MAX_GROUPS)?;
        check_names(groups.iter().map(|group: &GroupSpec| &*group.name))
    }
}
