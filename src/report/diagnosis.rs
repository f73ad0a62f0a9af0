//! The words of a verdict. Writing them doesn't allocate.

use std::fmt::{self, Display};
use std::time::Duration;

use super::units::{Count, Percent, Plural, Text, Time};
use super::verdict::{children, workers_in};
use crate::mark::gate;
use crate::record::{
    Baseline, Cause, Comparison, CycleRecord, Figure, Finding, Missing, Outcome, PhaseRecord, Share,
};

/// What the words are about.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    /// A serial phase in a pause, with the time that is its own.
    Serial(PhaseRecord<'a>, Duration),
    /// One parallel pause.
    Pause(PhaseRecord<'a>),
    /// All of a cycle's parallel phases.
    Parallel(&'a CycleRecord),
}

impl<'a> Subject<'a> {
    fn record(self) -> &'a CycleRecord {
        match self {
            Self::Serial(phase, _) | Self::Pause(phase) => phase.record,
            Self::Parallel(record) => record,
        }
    }

    fn finding(self) -> &'a Finding {
        match self {
            Self::Serial(phase, _) | Self::Pause(phase) => phase.finding(),
            Self::Parallel(record) => &record.judgement.cycle,
        }
    }

    fn workers(self) -> usize {
        match self {
            Self::Serial(phase, _) | Self::Pause(phase) => phase.worker_count(),
            Self::Parallel(record) => workers_in(record),
        }
    }

    fn figure(self, figure: Figure) -> u64 {
        let work = match self {
            Self::Serial(phase, _) | Self::Pause(phase) => phase.work(),
            Self::Parallel(record) => record.work(),
        };
        work.figures.get(figure).unwrap_or(0)
    }

    /// Whether a lack of waits is only because there was nobody to wait for.
    fn is_serial_collector(self) -> bool {
        self.record().layout.workers == 1
            && matches!(
                self.finding().outcome,
                Outcome::Lacks(Missing::Waits) | Outcome::LostTo(Cause::Unattributed)
            )
    }
}

pub(super) fn headline(subject: Subject<'_>) -> &'static str {
    if let Subject::Serial(..) = subject {
        return "A serial phase was the largest loss";
    }
    match subject.finding().outcome {
        _ if subject.record().is_off() => "The recorder is off",
        _ if subject.is_serial_collector() => "There is nothing to judge",
        outcome => outcome_headline(outcome),
    }
}

pub(super) fn outcome_headline(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::SmallLosses => "Workers kept busy",
        Outcome::LostTo(cause) => match cause {
            Cause::OutOfWork => "Workers ran out of work",
            Cause::Barrier => "Workers waited for one another",
            Cause::OffCpu => "Workers had work but no CPU",
            Cause::Queued => "Workers were queued for a CPU",
            Cause::Throttled => "A CPU quota stopped the workers",
            Cause::Lock => "Workers blocked while scanning",
            Cause::Disk => "Workers waited for pages from disk",
            Cause::LateStart => "Workers started late",
            Cause::Interference => "Workers slowed one another down",
            Cause::LockContention => "Workers fought over a lock",
            Cause::FirstTouch => "Page faults slowed the scan",
            Cause::Unattributed => "Much of the workers' time is unattributed",
        },
        Outcome::Lacks(missing) => match missing {
            Missing::Workers => "There is nothing to judge",
            Missing::SoundClock => "The clock jumped",
            Missing::Waits => "No wait was timed",
            Missing::CpuTime => "The workers' CPU time was not measured",
            Missing::SomeCpuTime => "Some workers' CPU time was not measured",
            Missing::QueuedTime => "Time queued for a CPU was not measured",
        },
    }
}

pub(super) struct Evidence<'a>(pub(super) Subject<'a>);

impl Display for Evidence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(subject) = *self;
        if let Subject::Serial(phase, time) = subject {
            return serial_evidence(f, phase, time);
        }
        let Finding { outcome, is_inferred, losses, baseline } = *subject.finding();
        let lost = match outcome {
            _ if subject.record().is_off() => return f.write_str("Nothing was measured."),
            _ if subject.is_serial_collector() => {
                return f.write_str("With one worker, there is no parallelism.");
            }
            Outcome::Lacks(missing) => return f.write_str(consequence(missing)),
            Outcome::SmallLosses => losses.sum(Cause::ALL),
            // The headline names a reason, so the rest of its limit is not what that cost.
            Outcome::LostTo(cause) if cause.reason().is_some() => losses[cause],
            Outcome::LostTo(cause) => losses.of_limit(cause.limit()),
        };

        match subject {
            Subject::Pause(phase) => write!(f, "In the pause `{}`, that cost", Text(phase.path())),
            _ if outcome == Outcome::SmallLosses => f.write_str("They lost"),
            _ if outcome == Outcome::LostTo(Cause::Unattributed) => f.write_str("It was"),
            _ => f.write_str("That cost"),
        }?;
        write!(
            f,
            " {} of their time ({} of {}{})",
            Percent(lost as f64 / losses.total.max(1) as f64),
            nanos(lost),
            nanos(losses.total),
            if is_inferred { ", inferred" } else { "" }
        )?;
        match (outcome, baseline) {
            (Outcome::SmallLosses, Baseline::Compared(it)) => write!(f, ", and {}", Cost(it)),
            (Outcome::SmallLosses, _) if subject.workers() > 1 => {
                f.write_str(", but whether they slowed one another down was not measured")
            }
            (Outcome::LostTo(cause), _) => signs(f, subject, cause),
            _ => Ok(()),
        }?;
        f.write_str(".")
    }
}

fn nanos(nanos: u64) -> Time {
    Time(Duration::from_nanos(nanos))
}

fn serial_evidence(
    f: &mut fmt::Formatter<'_>,
    phase: PhaseRecord<'_>,
    time: Duration,
) -> fmt::Result {
    let pause = phase.record.pause_time().unwrap_or(time);
    write!(
        f,
        "`{}` took {} of the {} pause ({}){}, where more workers can't help.",
        Text(phase.path()),
        Time(time),
        Time(pause),
        Percent(time.div_duration_f64(pause)),
        if children(phase).next().is_some() { " outside the phases within it" } else { "" }
    )
}

/// The figures that single out `cause`.
fn signs(f: &mut fmt::Formatter<'_>, subject: Subject<'_>, cause: Cause) -> fmt::Result {
    let workers = Plural(subject.workers() as u64, "worker");
    let blocks = || {
        let all = subject.figure(Figure::VOLUNTARY_SWITCHES);
        Plural(all.saturating_sub(subject.figure(Figure::WAIT_SWITCHES)), "time")
    };
    match (cause, subject.finding().baseline) {
        (Cause::Queued | Cause::Throttled, _) => {
            let queued = [Figure::QUEUED_NANOS, Figure::LATE_QUEUED_NANOS];
            let queued =
                queued.into_iter().map(|it| subject.figure(it)).fold(0, u64::saturating_add);
            write!(f, ": {workers}")?;
            if let Some(cpus) = subject.record().cpus {
                write!(f, " on {}", Plural(cpus as u64, "CPU"))?;
            }
            write!(f, " spent {} ready to run", nanos(queued))
        }
        (Cause::Lock, _) => write!(f, ": they blocked {}", blocks()),
        (Cause::Disk, _) => {
            write!(f, ", in {}", Plural(subject.figure(Figure::MAJOR_FAULTS), "major fault"))
        }
        (Cause::FirstTouch, _) => {
            write!(
                f,
                ", estimated from {} minor faults",
                Count(subject.figure(Figure::MINOR_FAULTS))
            )
        }
        (Cause::Interference, Baseline::Compared(it)) => write!(f, ": {}", Cost(it)),
        (Cause::LockContention, Baseline::Compared(it)) => {
            let system = nanos(subject.figure(Figure::SYSTEM_NANOS));
            write!(f, ": {}; they blocked {}, and had {system} in the kernel", Cost(it), blocks())
        }
        (Cause::OutOfWork | Cause::Barrier, _) => match busy_workers(subject) {
            Some(busy) => write!(f, ": on average {busy:.1} of {workers} scanned"),
            None => Ok(()),
        },
        _ => Ok(()),
    }
}

fn busy_workers(subject: Subject<'_>) -> Option<f64> {
    let split = match subject {
        Subject::Serial(phase, _) | Subject::Pause(phase) => phase.split(),
        Subject::Parallel(record) => record.split(),
    }?;
    // An inferred share of scanning also holds the time that idle workers spent waking.
    let share = if split.is_inferred() { Share::OnCpu } else { Share::Scanning };
    Some(split.fraction(share)? * subject.workers() as f64)
}

pub(super) struct Cost(pub(super) Comparison);

impl Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Comparison { workers, expected, cost } = self.0;
        let (ratio, workers) =
            (cost as f64 / expected.max(1) as f64, Plural(workers as u64, "worker"));
        write!(f, "the work took {ratio:.2}× the CPU time that it took {workers}")
    }
}

fn consequence(missing: Missing) -> &'static str {
    match missing {
        Missing::Workers => "No worker spent time in a parallel phase.",
        Missing::SoundClock => "Some of this cycle's times can't be true, so it can't be judged.",
        Missing::Waits => "Idle workers can't be told from busy ones.",
        Missing::CpuTime => "Waits don't explain the time, and time off the CPU can't be seen.",
        Missing::SomeCpuTime => "They did much of the scanning, and may have lacked a CPU for it.",
        Missing::QueuedTime => "Workers that slept can't be told from workers that lacked a CPU.",
    }
}

pub(super) struct Advice<'a>(pub(super) Subject<'a>);

impl Display for Advice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(subject) = *self;
        let finding = subject.finding();
        f.write_str(match (subject, finding.outcome) {
            (Subject::Serial(phase, _), _) if children(phase).next().is_some() => {
                "Declare more phases within it, to see what takes that time."
            }
            (Subject::Serial(..), _) => "Shorten that phase, or share it among the workers.",
            _ if subject.record().is_off() => "Switch it on, as with `MARK_STATS`.",
            _ if subject.is_serial_collector() => "See the phases for where the time went.",
            (_, Outcome::SmallLosses) => match finding.baseline {
                Baseline::Absent | Baseline::Unlike if subject.workers() > 1 => {
                    HOW_TO_GET_A_BASELINE
                }
                _ if subject.record().cpus.is_some_and(|cpus| cpus <= subject.workers()) => {
                    "Every CPU has a worker, so a shorter pause takes more CPUs or less work."
                }
                _ if subject.workers() < subject.record().layout.workers => {
                    "Not every worker took part: a scaling table shows whether more would help."
                }
                _ => "Try more workers, if there are free CPUs.",
            },
            (_, Outcome::LostTo(cause)) => remedy(subject, cause),
            (_, Outcome::Lacks(missing)) => way_to_measure(missing),
        })
    }
}

pub(super) const HOW_TO_GET_A_BASELINE: &str =
    "To find out, run a cycle with fewer workers on the same heap, or follow the advised count.";

fn remedy(subject: Subject<'_>, cause: Cause) -> &'static str {
    let is_alone = subject.workers() == 1;
    match cause {
        Cause::OutOfWork | Cause::Barrier if is_alone => {
            "It was the only one: see what it waits for."
        }
        Cause::OffCpu if is_alone => "Check for other load, quotas, locks and paging.",
        Cause::Queued if is_alone => {
            "Other threads held the CPUs: keep a core free for the worker."
        }
        Cause::LateStart if is_alone => {
            "Wake it sooner, or mark on the thread that begins the phase."
        }
        Cause::OutOfWork | Cause::Barrier if subject.record().cpus == Some(1) => {
            "With one CPU, sharing the work can't help: use one worker."
        }
        Cause::OutOfWork => {
            "Share work sooner or in smaller pieces, or use fewer workers on a heap this narrow."
        }
        Cause::Barrier => "Shorten the serial steps, or spread the work before each barrier.",
        Cause::OffCpu => "Use no more workers than free CPUs, and check quotas, locks and paging.",
        Cause::Queued => match subject.record().cpus {
            Some(cpus) if subject.workers() > cpus => "Use no more workers than there are CPUs.",
            _ => "Other threads held the CPUs: use fewer workers, or keep cores free for them.",
        },
        Cause::Throttled => "Raise the cgroup's CPU limit, or use less of it between collections.",
        Cause::Lock => "Look for a lock or another blocking call in the mark loop.",
        Cause::Disk => "Keep the heap in memory: add some, or shrink the heap.",
        Cause::LateStart => "Wake them sooner, or use fewer workers for a phase this short.",
        Cause::Interference => {
            "Look for shared counters, cache lines or spin locks; with none, use fewer workers."
        }
        Cause::LockContention => "Take the lock less often, or give each worker its own data.",
        Cause::FirstTouch => "Touch mark bits and work queues before the pause, and keep them.",
        Cause::Unattributed => {
            "Wrap more of it in timed scans and waits, or declare what idle workers do."
        }
    }
}

fn way_to_measure(missing: Missing) -> &'static str {
    match missing {
        Missing::Workers => "Have each GC thread join the phase, or count its work there.",
        Missing::SoundClock => "If it recurs, supply another clock.",
        Missing::Waits if gate::ENABLED => {
            "Time the waits for work and at sync points, or declare what idle workers do."
        }
        Missing::Waits => "This build times none: turn on the feature `parallel-stats`.",
        Missing::CpuTime => {
            "Have each thread join or attach; on a coarse CPU clock, only long phases show."
        }
        Missing::SomeCpuTime => "Attach every thread that scans, or have it join the phase.",
        Missing::QueuedTime => {
            "Leave the scheduler's evidence on, which needs Linux, or time the waits."
        }
    }
}
