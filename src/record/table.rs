//! The table of a worker's figures, which every output and stored form follows.
//!
//! To add a figure, add a row, and add to the figure where it is counted. The names are kept for
//! ever once released. With `shown` and `metric`, a figure reaches every output but the printed
//! report. So is the order, which stored runs rely on: a new row goes last.

/// Names one of a worker's numbers. All of them add up across workers, phases and cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Figure(pub(super) usize);

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Count,
    Bytes,
    Ticks,
    Nanos,
}

#[allow(dead_code, reason = "each feature reads its own columns")]
pub(crate) struct FigureSpec {
    pub(crate) figure: Figure,
    pub(crate) unit: Unit,
    pub(crate) stored: &'static str,
    pub(super) sets: u8,
    /// Its name in lines, the timeline and hsperfdata, which each add a suffix to that of a time;
    /// then its JFR field and label. Without them it is only stored.
    pub(crate) shown: Option<[&'static str; 3]>,
    /// The name and description of its running total in `metrics`.
    pub(crate) metric: Option<[&'static str; 2]>,
}

/// Read off the tick counter, or only means something beside such a reading.
pub(super) const TIMES: u8 = 1;
/// What any worker has merely by being there.
pub(super) const ATTENDANCE: u8 = 2;

macro_rules! figures {
    ($($(#[$doc:meta])* $name:ident: $unit:ident $stored:literal $(in $($set:ident)|+)?
        $(, shown $shown:expr)? $(=> metric $metric:expr)?;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($name),* }

        impl Figure {
            $($(#[$doc])* pub(crate) const $name: Self = Self(Position::$name as usize);)*
        }

        pub(crate) const BUILT_IN: &[FigureSpec] = &[$(FigureSpec {
            figure: Figure::$name,
            unit: Unit::$unit,
            stored: $stored,
            sets: 0 $($(| $set)+)?,
            shown: [$(Some($shown),)? None][0],
            metric: [$(Some($metric),)? None][0],
        }),*];
    };
}

figures! {
    OBJECTS_MARKED: Count "objects_marked",
        shown ["objects_marked", "objectsMarked", "Objects Marked"]
        => metric ["marked_objects_total", "Objects whose mark bit was set."];
    OBJECTS_SCANNED: Count "objects_scanned",
        shown ["objects_scanned", "objectsScanned", "Objects Scanned"]
        => metric ["scanned_objects_total", "Objects scanned, cards aside."];
    BYTES_SCANNED: Bytes "bytes_scanned", shown ["bytes_scanned", "bytesScanned", "Bytes Scanned"]
        => metric ["scanned_bytes_total", "Bytes scanned, cards aside."];
    OBJECTS_CARD_CLEAN: Count "objects_card_clean",
        shown ["objects_card_clean", "objectsCardClean", "Card Objects"]
        => metric ["card_cleaned_objects_total", "Objects scanned again from dirty cards."];
    BYTES_CARD_CLEAN: Bytes "bytes_card_clean",
        shown ["bytes_card_clean", "bytesCardClean", "Card Bytes"]
        => metric ["card_cleaned_bytes_total", "Bytes scanned again from dirty cards."];
    SPLIT_ARRAYS: Count "split_arrays_processed",
        shown ["split_arrays_processed", "splitArraysProcessed", "Array Splits"]
        => metric ["array_splits_total", "Splits of arrays."];
    SCAN_BURSTS: Count "scan_count" in TIMES;
    SCAN_TICKS: Ticks "scan_ticks" in TIMES, shown ["scan", "scanTime", "Scan Time"];
    WORK_STALLS: Count "work_stall_count" in TIMES,
        shown ["work_stall_count", "workStallCount", "Work Stalls"]
        => metric ["work_stalls_total", "Waits for work."];
    WORK_STALL_TICKS: Ticks "work_stall_ticks" in TIMES,
        shown ["work_stall", "workStallTime", "Work Stall Time"];
    /// The part of the waits for work that was spent off the CPU.
    WORK_BLOCKED_NANOS: Nanos "work_blocked_ns" in TIMES;
    SYNC_STALLS: Count "sync_stall_count" in TIMES,
        shown ["sync_stall_count", "syncStallCount", "Sync Stalls"]
        => metric ["sync_stalls_total", "Waits at sync points."];
    SYNC_STALL_TICKS: Ticks "sync_stall_ticks" in TIMES,
        shown ["sync_stall", "syncStallTime", "Sync Stall Time"];
    SYNC_BLOCKED_NANOS: Nanos "sync_blocked_ns" in TIMES;
    CPU_NANOS: Nanos "cpu_ns" in ATTENDANCE, shown ["worker_cpu", "cpuTime", "CPU Time"];
    /// From joining to leaving; or in a part, from its beginning to its end.
    PRESENT_TICKS: Ticks "present_ticks" in TIMES | ATTENDANCE;
    /// From the phase's beginning to joining.
    LATE_TICKS: Ticks "late_ticks" in TIMES | ATTENDANCE;
    /// From leaving until the last worker left.
    EARLY_TICKS: Ticks "early_ticks" in TIMES | ATTENDANCE;
    CLOCK_ERRORS: Count "clock_errors";
    /// The wall time of the passes that the worker took part in.
    PASS_TICKS: Ticks "run_ticks" in TIMES | ATTENDANCE;
    /// The two sides of the scan rate: bytes scanned and card-cleaned in bursts, and those bursts'
    /// time. A pass is in neither if the worker had a clock error, or was in a burst when it began.
    RATED_BYTES: Bytes "rated_bytes" in TIMES;
    RATED_TICKS: Ticks "rated_ticks" in TIMES;
    /// Ready with no CPU: while joined, or for a slot, during the pass.
    QUEUED_NANOS: Nanos "queued_ns" in ATTENDANCE, shown ["queued", "queuedTime", "Queued Time"]
        => metric ["queued_seconds", "Time that workers were ready with no CPU."];
    /// The part of that inside timed waits.
    WAIT_QUEUED_NANOS: Nanos "wait_queued_ns" in TIMES | ATTENDANCE;
    /// The part of the late start that was spent queued.
    LATE_QUEUED_NANOS: Nanos "late_queued_ns" in TIMES | ATTENDANCE;
    VOLUNTARY_SWITCHES: Count "voluntary_switches" in ATTENDANCE,
        shown ["voluntary_switches", "voluntarySwitches", "Voluntary Switches"]
        => metric ["voluntary_switches_total", "Times that a worker blocked."];
    INVOLUNTARY_SWITCHES: Count "involuntary_switches" in ATTENDANCE,
        shown ["involuntary_switches", "involuntarySwitches", "Involuntary Switches"]
        => metric ["involuntary_switches_total", "Times that a worker was taken off its CPU."];
    /// The voluntary switches inside timed waits.
    WAIT_SWITCHES: Count "wait_switches" in TIMES | ATTENDANCE;
    MINOR_FAULTS: Count "minor_faults" in ATTENDANCE,
        shown ["minor_faults", "minorFaults", "Minor Page Faults"]
        => metric ["minor_faults_total", "Workers' page faults that needed no disk."];
    MAJOR_FAULTS: Count "major_faults" in ATTENDANCE,
        shown ["major_faults", "majorFaults", "Major Page Faults"]
        => metric ["major_faults_total", "Workers' page faults that waited for a disk."];
    /// CPU time in the kernel, which the kernel samples at its ticks.
    SYSTEM_NANOS: Nanos "system_ns" in ATTENDANCE;
    /// Times that an attached slot's thread was put on a CPU.
    TIMESLICES: Count "timeslices" in ATTENDANCE;
    /// The part of the CPU time that was estimated from the wall clock, under the budget.
    ESTIMATED_CPU_NANOS: Nanos "estimated_cpu_ns" in ATTENDANCE,
        shown ["worker_cpu_estimated", "estimatedCpuTime", "Estimated CPU Time"];
    /// CPU time by a clock whose steps are too long for the pass. Only a summary's total uses it.
    STEPPED_CPU_NANOS: Nanos "stepped_cpu_ns" in ATTENDANCE;
    /// The same for all the GC groups in a cycle.
    STEPPED_GC_CPU_NANOS: Nanos "stepped_gc_cpu_ns" in ATTENDANCE;
    JOINS: Count "joins" in ATTENDANCE;
    /// The part of the presence that the recorder took, as the worker joined and left.
    RECORDER_TICKS: Ticks "recorder_ticks" in TIMES | ATTENDANCE;
}
