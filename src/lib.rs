//! Mark-phase statistics for garbage collectors.

#![cfg_attr(not(feature = "std"), no_std)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod mark;
mod tick;

pub use mark::MarkStats;
pub use tick::{Stamp, TickRate, Ticks};

#[cfg(feature = "std")]
mod clock;
#[cfg(feature = "std")]
mod cpu;
#[cfg(feature = "std")]
mod declare;
#[cfg(any(feature = "std", feature = "serde"))]
pub mod export;
#[cfg(feature = "std")]
mod phase;
#[cfg(feature = "std")]
mod record;
#[cfg(feature = "std")]
mod recorder;
#[cfg(feature = "std")]
mod report;
#[cfg(feature = "std")]
mod sync;

#[cfg(feature = "std")]
pub use {
    clock::{Clock, ManualClock},
    cpu::{
        CpuCounters, CpuCountersBuilder, CpuError, CpuGroup, CpuLoan, CpuSnapshot, GroupTime,
        ManualCpuClock,
    },
    declare::BuildError,
    phase::{Distribution, Phase, PhaseSpec, Spread},
    record::{
        Activity, Counter, CycleKind, CycleRecord, KindSummary, Limit, PhaseRecord, PhaseSummary,
        Share, Span, Summary, TimeSplit, Work, WorkerRecord,
    },
    recorder::{Burst, Cycle, FinishedCycle, RecordError, Recorder, RecorderBuilder, Slot, Worker},
};
