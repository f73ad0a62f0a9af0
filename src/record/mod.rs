//! What a recorder produces: records of cycles, summaries of many, and what follows from them.

mod cycle;
mod figures;
mod layout;
mod limit;
mod phase;
mod split;
mod summary;
mod table;
mod timeline;
mod totals;
mod work;
mod worker;

pub use cycle::CycleRecord;
pub use layout::{Counter, CycleKind, Idle};
pub use limit::Limit;
pub use phase::PhaseRecord;
pub use split::{Share, TimeSplit};
pub use summary::{DeclarationMismatch, KindSummary, PhaseSummary, Summary};
pub use timeline::{Activity, Span};
pub use work::Work;
pub use worker::WorkerRecord;

pub(crate) use cycle::touched;
pub(crate) use figures::{FIGURES, FigureSet, Figures};
pub(crate) use layout::{KindSpec, Layout};
pub(crate) use table::{BUILT_IN, Figure, FigureSpec, Unit};
pub(crate) use timeline::{Interval, RawSpan};
pub(crate) use work::{Quantity, mark_stats};
pub(crate) use worker::Row;
#[cfg(feature = "serde")]
pub(crate) use {
    cycle::{HeapSizes, Sample},
    figures::MAX_COUNTERS,
    summary::{KindTotals, Series},
};
