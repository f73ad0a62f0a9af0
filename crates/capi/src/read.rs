//! Reading the last record and the summary.

use std::ffi::c_char;
use std::fmt::Display;
use std::mem::{MaybeUninit, offset_of};
use std::time::Duration;

use mark_stats::{CycleRecord, KindSummary, Reason, Summary, Work};

use crate::boundary::{Growing, write_text};
use crate::handles::{Handle, with_session};
use crate::names::{MARK_STATS_ANY, Names, pick_or_any};
use crate::session::Session;
use crate::status::Status::*;
use crate::status::{Outcome, Status};

/// Text: the last cycle's verdict, with its evidence and one thing to try.
pub const MARK_STATS_TEXT_VERDICT: u32 = 401;
/// Text: the last cycle's report, for people.
pub const MARK_STATS_TEXT_REPORT: u32 = 402;
/// Text: every figure of the last cycle, as key=value pairs.
pub const MARK_STATS_TEXT_LINE: u32 = 403;
/// Text: the summary, for people.
pub const MARK_STATS_TEXT_SUMMARY: u32 = 404;
/// Text: every figure of the summary, as lines of key=value pairs.
pub const MARK_STATS_TEXT_SUMMARY_LINES: u32 = 405;

/// The most counters that can be declared.
pub const MARK_STATS_MAX_COUNTERS: usize = 16;

/// A number that may not have been measured. Its layout is fixed.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Optional {
    /// Meaningless unless `measured`.
    pub value: u64,
    /// Whether there is a value.
    pub measured: bool,
}

/// The main figures of one cycle, or their totals over many. `mark_stats_format` has the rest.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Figures {
    /// How many finished cycles they cover. At 0, nothing is measured.
    pub cycles: u64,
    /// The cycle's number; 0 in a summary.
    pub number: u64,
    /// Calls on the recorder that have failed so far.
    pub calls_refused: u64,
    /// Why more threads didn't help, such as "out_of_work"; empty in a summary.
    pub limit: [c_char; 32],
    /// Empty, unless it says more than `limit`, such as "queued".
    pub reason: [c_char; 32],
    /// Real time from beginning to finish.
    pub wall_ns: Optional,
    /// The sum of the pauses.
    pub pause_ns: Optional,
    /// The longest pause.
    pub longest_pause_ns: Optional,
    /// CPU time of the groups that count as GC. Where brief cycles come close together, most have
    /// an estimate, and `estimated=1` in their line.
    pub gc_cpu_ns: Optional,
    /// The workers' time in scans.
    pub scan_ns: Optional,
    /// Their time in waits for work.
    pub work_stall_ns: Optional,
    /// Their time at sync points.
    pub sync_stall_ns: Optional,
    /// This and the next five are the sums of `mark_stats_counts`.
    pub objects_marked: Optional,
    #[allow(missing_docs)]
    pub objects_scanned: Optional,
    #[allow(missing_docs)]
    pub bytes_scanned: Optional,
    #[allow(missing_docs)]
    pub objects_card_clean: Optional,
    #[allow(missing_docs)]
    pub bytes_card_clean: Optional,
    #[allow(missing_docs)]
    pub split_arrays_processed: Optional,
    /// The declared counters, in their order.
    pub counters: [Optional; MARK_STATS_MAX_COUNTERS],
    /// Bytes allocated since the cycle before; in a summary of every kind, in all.
    pub allocated_bytes: Optional,
    /// Bytes of the objects that the cycle found live; not in a summary.
    pub live_bytes: Optional,
}

// SAFETY: it holds only integers, and booleans for which zero is false.
unsafe impl Growing for Figures {
    const FIRST_SIZE: usize =
        offset_of!(Self, counters) + size_of::<[Optional; MARK_STATS_MAX_COUNTERS]>();
}

/// Gives the figures of the cycle that finished last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mark_stats_read_last(
    recorder: *mut Handle,
    figures: *mut Figures,
    figures_size: usize,
) -> Status {
    let read = |Session { last, names, .. }: &Session| {
        last.read(|record: Option<&CycleRecord>| {
            record.map(|it: &CycleRecord| Figures::of_record(it, names)).unwrap_or_default()
        })
    };
    // SAFETY: the header's rule for pointers covers it.
    unsafe { give(recorder, figures, figures_size, &read) }
}

/// Gives the totals of all finished cycles of `kind`, which may be `MARK_STATS_ANY`. Not in a pause.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mark_stats_read_summary(
    recorder: *mut Handle,
    kind: u32,
    figures: *mut Figures,
    figures_size: usize,
) -> Status {
    let read = |session: &Session| {
        pick_or_any(&session.names.kinds, kind)?;
        Ok(Figures::of_summary(&session.recorder.summary(), kind, &session.names))
    };
    // SAFETY: the header's rule for pointers covers it.
    unsafe { give(recorder, figures, figures_size, &read) }
}

/// Writes one of the `MARK_STATS_TEXT_`s, or what fits and `MARK_STATS_TRUNCATED`. Not in a pause.
///
/// `*length`, unless that is null, becomes the length of the whole text, without its NUL. The text
/// is empty if the recorder is off, or if it is about the last cycle and none has finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mark_stats_format(
    recorder: *mut Handle,
    text: u32,
    buffer: *mut c_char,
    buffer_size: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the header's rule for pointers covers it.
    let write = |text: &dyn Display| unsafe { write_text(buffer, buffer_size, text) };
    let mut written: usize = write(&"");
    let status: Status = with_session(recorder, |Session { recorder, last, .. }| {
        let of_last = |show: &dyn Fn(&CycleRecord) -> usize| {
            last.read(|it: Option<&CycleRecord>| it.map_or(0, show))
        };
        written = match text {
            MARK_STATS_TEXT_VERDICT => of_last(&|record: &CycleRecord| write(&record.verdict()))?,
            MARK_STATS_TEXT_REPORT => of_last(&|record: &CycleRecord| write(record))?,
            MARK_STATS_TEXT_LINE => of_last(&|record: &CycleRecord| write(&record.line()))?,
            MARK_STATS_TEXT_SUMMARY => write(&recorder.summary()),
            MARK_STATS_TEXT_SUMMARY_LINES => write(&recorder.summary().lines()),
            _ => return Err(MarkStatsBadArgument),
        };
        Ok(())
    });
    if let Some(length) = length {
        length.write(written);
    }
    // Asking for the length is no misuse, so it isn't counted as one.
    let is_cut: bool = written > 0 && (buffer.is_null() || written >= buffer_size);
    if is_cut { MarkStatsTruncated } else { status }
}

/// The caller gets unmeasured figures if the recorder is off, or `read` fails.
///
/// # Safety
/// As [`Growing::write`].
unsafe fn give(
    recorder: *mut Handle,
    to: *mut Figures,
    size: usize,
    read: &dyn Fn(&Session) -> Outcome<Figures>,
) -> Status {
    // SAFETY: the caller vouches for the room.
    let write = |figures: Figures| unsafe { figures.write(to, size) };
    // If this fails, so does the same below.
    let _ = write(Figures::default());
    with_session(recorder, |session: &Session| {
        write(Figures { calls_refused: session.recorder.calls_refused(), ..read(session)? })
    })
}

impl Figures {
    fn of_record(record: &CycleRecord, names: &Names) -> Self {
        Self {
            cycles: 1,
            number: record.number(),
            limit: c_text(record.limit().name()),
            reason: c_text(record.reason().map_or("", |reason: Reason| reason.name())),
            wall_ns: nanos(record.wall()),
            pause_ns: nanos(record.pause_time()),
            longest_pause_ns: nanos(record.longest_pause()),
            gc_cpu_ns: nanos(record.cpu().gc_total()),
            allocated_bytes: optional(record.allocated_bytes()),
            live_bytes: optional(record.live_bytes()),
            ..Self::of_work(record.work(), names)
        }
    }

    fn of_summary(summary: &Summary, kind: u32, names: &Names) -> Self {
        let kinds = || {
            let numbered = summary.kinds().zip(0..);
            numbered
                .filter(|&(_, index): &(_, u32)| kind == MARK_STATS_ANY || kind == index)
                .map(|(it, _): (KindSummary<'_>, _)| it)
        };
        let cycles: u64 = kinds().map(|kind: KindSummary<'_>| kind.cycles()).sum();
        let Some(first) = kinds().next().filter(|_| cycles > 0) else { return Self::default() };
        let sum = |time: fn(KindSummary<'_>) -> Option<Duration>| {
            nanos(kinds().filter_map(time).reduce(Duration::saturating_add))
        };
        Self {
            cycles,
            wall_ns: sum(|kind: KindSummary<'_>| kind.wall_times().sum()),
            pause_ns: sum(|kind: KindSummary<'_>| kind.pause_times().sum()),
            longest_pause_ns: nanos(
                kinds().filter_map(|kind: KindSummary<'_>| kind.pause_times().max()).max(),
            ),
            gc_cpu_ns: sum(|kind: KindSummary<'_>| kind.gc_cpu()),
            allocated_bytes: optional(summary.allocated_bytes().filter(|_| kind == MARK_STATS_ANY)),
            ..Self::of_work(
                if kind == MARK_STATS_ANY { summary.work() } else { first.work() },
                names,
            )
        }
    }

    fn of_work(work: Work<'_>, names: &Names) -> Self {
        let counter = |index: usize| work.counter(names.counter_names.get(index)?);
        Self {
            scan_ns: nanos(work.scan_time()),
            work_stall_ns: nanos(work.work_stall_time()),
            sync_stall_ns: nanos(work.sync_stall_time()),
            objects_marked: optional(work.objects_marked()),
            objects_scanned: optional(work.objects_scanned()),
            bytes_scanned: optional(work.bytes_scanned()),
            objects_card_clean: optional(work.objects_card_clean()),
            bytes_card_clean: optional(work.bytes_card_clean()),
            split_arrays_processed: optional(work.split_arrays_processed()),
            counters: std::array::from_fn(|index: usize| optional(counter(index))),
            ..Self::default()
        }
    }
}

fn optional(value: Option<u64>) -> Optional {
    Optional { value: value.unwrap_or(0), measured: value.is_some() }
}

fn nanos(time: Option<Duration>) -> Optional {
    optional(time.and_then(|time: Duration| time.as_nanos().try_into().ok()))
}

fn c_text<const SIZE: usize>(name: &str) -> [c_char; SIZE] {
    let mut bytes = name.bytes().take(SIZE - 1);
    std::array::from_fn(|_| bytes.next().unwrap_or(0) as c_char)
}
