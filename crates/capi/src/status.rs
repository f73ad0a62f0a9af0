//! What a call returns.

use std::ffi::{CStr, c_char, c_int};

use mark_stats::{CpuError, RecordError};

/// What a call returns. Later versions may add values. See `mark_stats_status_message`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each has its message below")]
pub enum Status {
    MarkStatsOk = 0,
    MarkStatsBadArgument = 1,
    MarkStatsBadConfig = 2,
    MarkStatsNoSuchRecorder = 3,
    MarkStatsNoSuchCycle = 4,
    MarkStatsNoSuchWorker = 5,
    MarkStatsNotDeclared = 6,
    MarkStatsNotJoined = 7,
    MarkStatsNothingToJoin = 8,
    MarkStatsWorkerInUse = 9,
    MarkStatsStillWorking = 10,
    MarkStatsOutOfOrder = 11,
    MarkStatsNoRoom = 12,
    MarkStatsBusy = 13,
    MarkStatsTruncated = 14,
    MarkStatsFailed = 15,
}

use Status::*;

pub(crate) type Outcome<T = ()> = Result<T, Status>;

const MESSAGES: [(Status, &CStr); 16] = [
    (MarkStatsOk, c"success"),
    (MarkStatsBadArgument, c"a pointer is null, a size is too small, or a constant is unknown"),
    (MarkStatsBadConfig, c"the configuration was refused"),
    (MarkStatsNoSuchRecorder, c"the recorder has been stopped, or was never started"),
    (MarkStatsNoSuchCycle, c"the cycle has ended, or was never begun"),
    (MarkStatsNoSuchWorker, c"the worker's index is not below the configuration's `workers`"),
    (
        MarkStatsNotDeclared,
        c"the configuration has no such kind, phase, cause or counter, or no such part",
    ),
    (MarkStatsNotJoined, c"the calling thread has not joined as that worker"),
    (MarkStatsNothingToJoin, c"there is nothing to join: begin a cycle, and its parallel phase"),
    (MarkStatsWorkerInUse, c"that worker has already joined, and not left"),
    (MarkStatsStillWorking, c"a worker had not left when its phase ended, so the cycle is lost"),
    (MarkStatsOutOfOrder, c"a phase, scan or wait can't begin, end or stay open at this point"),
    (
        MarkStatsNoRoom,
        c"too many open cycles (is mark_stats_finish_cycle missing?), threads or recorders",
    ),
    (MarkStatsBusy, c"another call is using the same cycle, worker or record"),
    (MarkStatsTruncated, c"the text was cut to fit the buffer"),
    (MarkStatsFailed, c"the library could not record this"),
];

/// Says what a status means, in a string that lasts for ever.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_status_message(status: c_int) -> *const c_char {
    message(status).as_ptr()
}

pub(crate) fn message(status: c_int) -> &'static CStr {
    let known: Option<&(Status, &CStr)> =
        MESSAGES.iter().find(|&&(known, _): &&(Status, _)| known as c_int == status);
    known.map_or(c"unknown status", |&(_, message): &(_, &CStr)| message)
}

impl From<RecordError> for Status {
    fn from(error: RecordError) -> Self {
        match error {
            RecordError::TooManyCycles | RecordError::RecordsInUse => MarkStatsNoRoom,
            RecordError::ForeignHandle => MarkStatsNotDeclared,
            RecordError::NoSuchWorker { .. } => MarkStatsNoSuchWorker,
            RecordError::NoOpenPhase => MarkStatsNothingToJoin,
            RecordError::WorkerInUse { .. } => MarkStatsWorkerInUse,
            RecordError::StillWorking { .. } => MarkStatsStillWorking,
            RecordError::SetTwice { .. } | RecordError::OutOfOrder { .. } => MarkStatsOutOfOrder,
            _ => MarkStatsFailed,
        }
    }
}

impl From<CpuError> for Status {
    fn from(error: CpuError) -> Self {
        match error {
            CpuError::TooManyThreads | CpuError::TooManyCounters => MarkStatsNoRoom,
            _ => MarkStatsFailed,
        }
    }
}
