//! Misuse of a recorder.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use super::collect::Fault;

/// Why a call on a recorder, cycle or worker was refused. Making one doesn't allocate.
///
/// [`StillWorking`](Self::StillWorking) and [`WorkerPanicked`](Self::WorkerPanicked) spoil the
/// cycle, and any error from [`Cycle::finish`](crate::Cycle::finish) abandons it. Every other error
/// changes nothing. No later record holds a spoiled cycle's figures; a cycle that begins while a
/// slot is still in the spoiled one's scan fails too.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecordError {
    /// As many cycles are open as [`max_open_cycles`](crate::RecorderBuilder::max_open_cycles)
    /// allows.
    TooManyCycles,
    /// Every record's storage is lent to a [`FinishedCycle`](crate::FinishedCycle).
    RecordsInUse,
    /// The phase, part or kind was declared for another recorder, or after this one was built.
    ForeignHandle,
    /// The recorder was built for fewer workers.
    #[non_exhaustive]
    NoSuchWorker {
        /// The index asked for.
        index: usize,
        /// How many workers there are.
        workers: usize,
    },
    /// There is no open parallel phase to join.
    NoOpenPhase,
    /// Another [`Worker`](crate::Worker) has this index.
    #[non_exhaustive]
    WorkerInUse {
        /// The worker's index.
        index: usize,
    },
    /// The phase ended while a worker had not left it, or a slot was in a scan.
    #[non_exhaustive]
    StillWorking {
        /// The worker's index.
        index: usize,
    },
    /// A worker panicked in the phase, so its figures are incomplete.
    #[non_exhaustive]
    WorkerPanicked {
        /// The worker's index.
        index: usize,
    },
    /// The phase or part already has its time, and keeps it.
    #[non_exhaustive]
    SetTwice {
        /// The phase's path.
        phase: Arc<str>,
    },
    /// The phase or part can't begin, end or stay open at this point.
    #[non_exhaustive]
    OutOfOrder {
        /// The phase's path.
        phase: Arc<str>,
        #[doc(hidden)] // Its wording may change.
        reason: &'static str,
    },
}

impl fmt::Display for RecordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooManyCycles => {
                f.write_str("too many cycles are open; finish one, or raise `max_open_cycles`")
            }
            Self::RecordsInUse => f.write_str(
                "too many finished cycles are still held; drop them, and keep `to_record()` copies",
            ),
            Self::ForeignHandle => {
                f.write_str("the phase, part or kind was not declared for this recorder before it was built")
            }
            Self::NoSuchWorker { index, workers } => {
                write!(
                    f,
                    "there is no worker {index}: the recorder was built for {workers}, counted from 0"
                )
            }
            Self::NoOpenPhase => f.write_str(
                "there is nothing to join: begin a cycle and, if you declare phases, one declared `.parallel()`",
            ),
            Self::WorkerInUse { index } => {
                write!(f, "worker {index} has already joined, and not left")
            }
            Self::StillWorking { index } => {
                write!(
                    f,
                    "worker {index} was still at work when its phase ended; drop each `Worker` first"
                )
            }
            Self::WorkerPanicked { index } => {
                write!(f, "worker {index} panicked, so the cycle's figures are incomplete")
            }
            Self::SetTwice { phase } => {
                write!(
                    f,
                    "phase {phase:?} already has its time in this cycle; use `repeat` for work that adds up"
                )
            }
            Self::OutOfOrder { phase, reason } => write!(f, "phase {phase:?} {reason}"),
        }
    }
}

impl Error for RecordError {}

impl From<Fault> for RecordError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::StillWorking(index) => Self::StillWorking { index },
            Fault::Panicked(index) => Self::WorkerPanicked { index },
        }
    }
}
