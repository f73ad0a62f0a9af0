//! The words of a verdict. Writing them doesn't allocate.

use std::fmt::{self, Display};
use std::time::Duration;

use super::causes::{self, HOW_TO_GET_A_BASELINE, Reader};
use super::units::Readable::{self, Count, Fraction};
use super::units::{Plural, Text};
use crate::diagnosis::{Lead, lead, stops_the_world};
use crate::record::{
    Baseline, Cause, Comparison, Conclusion, CycleRecord, Figure, Loss, Missing, Outcome,
    PhaseRecord, Saving, Share, TimeSplit, Work,
};

/// What the words are about.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    /// A serial phase in a pause.
    Serial(PhaseRecord<'a>),
    /// One parallel pause.
    Pause(PhaseRecord<'a>),
    /// All of a cycle's parallel phases, with a second cause that may be as dear as their limit.
    Parallel(&'a CycleRecord, Option<Cause>),
    /// A cycle whose parallel pauses had one worker.
    OneWorker(&'a CycleRecord),
}

impl<'a> Subject<'a> {
    pub(super) fn of(record: &'a CycleRecord) -> Self {
        match lead(record) {
            Lead::Parallel(rival) => Self::Parallel(record, rival),
            Lead::OneWorker => Self::OneWorker(record),
            Lead::Phase(index) => match record.phase_at(index) {
                phase if phase.is_parallel() => Self::Pause(phase),
                phase => Self::Serial(phase),
            },
        }
    }

    pub(super) fn loss(self) -> Option<Loss<'a>> {
        match (self, self.conclusion().outcome) {
            (Self::Serial(phase), _) => Some(Loss::SerialPhase(phase.path())),
            (Self::OneWorker(_), _) => Some(Loss::OneWorker),
            (_, Outcome::LostTo(cause)) if !self.is_serial_collector() => Some(cause.loss()),
            _ => None,
        }
    }

    fn record(self) -> &'a CycleRecord {
        match self {
            Self::Serial(phase) | Self::Pause(phase) => phase.record,
            Self::Parallel(record, _) | Self::OneWorker(record) => record,
        }
    }

    /// `None` for all of the cycle's parallel phases.
    fn phase(self) -> Option<PhaseRecord<'a>> {
        match self {
            Self::Serial(phase) | Self::Pause(phase) => Some(phase),
            Self::Parallel(..) | Self::OneWorker(_) => None,
        }
    }

    fn conclusion(self) -> &'a Conclusion {
        self.phase()
            .map_or(&self.record().judgement.cycle, |phase: PhaseRecord<'_>| phase.conclusion())
    }

    fn workers(self) -> usize {
        self.phase().map_or_else(
            || self.record().most_workers(),
            |phase: PhaseRecord<'_>| phase.worker_count(),
        )
    }

    fn figure(self, figure: Figure) -> u64 {
        let work: Work<'_> = self
            .phase()
            .map_or_else(|| self.record().work(), |phase: PhaseRecord<'_>| phase.work());
        work.figures.get(figure).unwrap_or(0)
    }

    /// Whether a lack of waits is only because there was nobody to wait for.
    fn is_serial_collector(self) -> bool {
        self.record().layout.workers == 1
            && matches!(
                self.conclusion().outcome,
                Outcome::Lacks(Missing::Waits) | Outcome::LostTo(Cause::Unattributed)
            )
    }
}

pub(super) fn headline(subject: Subject<'_>) -> &'static str {
    match (subject, subject.conclusion().outcome) {
        (Subject::Serial(_), _) => "A serial phase was the largest loss",
        (Subject::OneWorker(_), _) => "One thread marked, with CPUs to spare",
        _ if subject.record().is_off() => "The recorder is off",
        _ if subject.is_serial_collector() => "There is nothing to judge",
        (_, Outcome::SmallLosses) if subject.workers() == 1 => "One worker kept busy",
        (_, outcome) => causes::headline(outcome),
    }
}

pub(super) struct Evidence<'a>(pub(super) Subject<'a>);

impl Display for Evidence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(subject) = *self;
        match subject {
            Subject::Serial(phase) => return serial_evidence(f, phase),
            Subject::OneWorker(record) => return one_worker_evidence(f, record),
            Subject::Pause(_) | Subject::Parallel(..) => {}
        }
        let Conclusion { outcome, is_inferred, losses, baseline, .. } = *subject.conclusion();
        let lost: u64 = match outcome {
            _ if subject.record().is_off() => return f.write_str("Nothing was measured."),
            _ if subject.is_serial_collector() => {
                return f.write_str("With one worker, there is no parallelism.");
            }
            Outcome::Lacks(missing) => return f.write_str(causes::consequence(missing)),
            Outcome::SmallLosses => losses.sum(Cause::ALL),
            // The headline names a reason, so the rest of its limit is not what that cost.
            Outcome::LostTo(cause) if cause.reason().is_some() => losses.by_cause[cause],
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
            Fraction(lost as f64 / losses.total.max(1) as f64),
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
        f.write_str(".")?;
        prices(f, subject)
    }
}

fn nanos(nanos: u64) -> Readable {
    Readable::Nanos(nanos as f64)
}

/// What the cure of the limit would save, and any other cause that may cost as much.
fn prices(f: &mut fmt::Formatter<'_>, subject: Subject<'_>) -> fmt::Result {
    let of = |cause: Cause| -> Saving { subject.record().judgement.prices.parallel[cause] };
    let price: Saving = match subject.conclusion().outcome {
        Outcome::LostTo(Cause::Unattributed) | Outcome::SmallLosses | Outcome::Lacks(_) => {
            return Ok(());
        }
        Outcome::LostTo(cause) => {
            subject.phase().map_or(of(cause), |it: PhaseRecord<'_>| it.conclusion().price)
        }
    };
    if price.likely > 0 {
        write!(
            f,
            " Fixing it would save {} to {} of pause time.",
            nanos(price.least),
            nanos(price.most)
        )?;
    }
    let Subject::Parallel(_, Some(rival)) = subject else { return Ok(()) };
    let (headline, price): (&str, Saving) = (causes::headline(Outcome::LostTo(rival)), of(rival));
    write!(
        f,
        " {headline} too, which may cost as much: {} to {}.",
        nanos(price.least),
        nanos(price.most)
    )
}

fn serial_evidence(f: &mut fmt::Formatter<'_>, phase: PhaseRecord<'_>) -> fmt::Result {
    let serial: Duration = phase.record.serial_time().unwrap_or_default();
    let time: Duration = phase.own_time().unwrap_or_default().min(serial);
    let pause: Duration = phase.record.pause_time().unwrap_or(time);
    write!(
        f,
        "`{}` took {} of the {} pause ({}){}, where more workers can't help.",
        Text(phase.path()),
        Readable::Nanos(time.as_nanos() as f64),
        Readable::Nanos(pause.as_nanos() as f64),
        Fraction(time.div_duration_f64(pause)),
        if phase.has_phases_within() { " outside the phases within it" } else { "" }
    )
}

fn one_worker_evidence(f: &mut fmt::Formatter<'_>, record: &CycleRecord) -> fmt::Result {
    let cpus: Plural<'_> = Plural(record.cpus.unwrap_or(1) as u64, "CPU");
    let most: Readable = nanos(record.judgement.prices.one_worker.most);
    write!(f, "A worker on each of {cpus} could save at most {most}.")?;
    let Some(why) = &record.single_threaded else { return Ok(()) };
    write!(f, " The collector kept to one thread: {}.", Text(why))
}

/// The figures that single out `cause`.
fn signs(f: &mut fmt::Formatter<'_>, subject: Subject<'_>, cause: Cause) -> fmt::Result {
    let workers: Plural<'_> = Plural(subject.workers() as u64, "worker");
    let blocks = || {
        let all: u64 = subject.figure(Figure::VOLUNTARY_SWITCHES);
        Plural(all.saturating_sub(subject.figure(Figure::WAIT_SWITCHES)), "time")
    };
    match (cause, subject.conclusion().baseline) {
        (Cause::Queued | Cause::Throttled, _) => {
            let queued: [Figure; 2] = [Figure::QUEUED_NANOS, Figure::LATE_QUEUED_NANOS];
            let queued: u64 = queued
                .into_iter()
                .map(|it: Figure| subject.figure(it))
                .fold(0, u64::saturating_add);
            write!(f, ": {workers}")?;
            if let Some(cpus) = subject.record().cpus {
                write!(f, " on {}", Plural(cpus as u64, "CPU"))?;
            }
            write!(f, " spent {} ready to run, waiting for a CPU", nanos(queued))
        }
        (Cause::Stolen, _) => {
            write!(
                f,
                ": the hypervisor took {} of the machine's CPU time",
                Fraction(subject.record().steal_share())
            )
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
            let system: Readable = nanos(subject.figure(Figure::SYSTEM_NANOS));
            write!(f, ": {}; they blocked {}, and spent {system} in the kernel", Cost(it), blocks())
        }
        (Cause::OutOfWork | Cause::Barrier, _) => match busy_workers(subject) {
            Some(busy) => write!(f, ": on average {busy:.1} of {workers} scanned"),
            None => Ok(()),
        },
        _ => Ok(()),
    }
}

fn busy_workers(subject: Subject<'_>) -> Option<f64> {
    let split: TimeSplit = subject
        .phase()
        .map_or_else(|| subject.record().split(), |phase: PhaseRecord<'_>| phase.split())?;
    // An inferred share of scanning also holds the time that idle workers spent waking.
    let share: Share = if split.is_inferred() { Share::OnCpu } else { Share::Scanning };
    Some(split.fraction(share)? * subject.workers() as f64)
}

pub(super) struct Cost(pub(super) Comparison);

impl Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Comparison { workers, expected, cost } = self.0;
        let (ratio, workers): (f64, Plural<'_>) =
            (cost as f64 / expected.max(1) as f64, Plural(workers as u64, "worker"));
        write!(f, "the work took {ratio:.2}× the CPU time that it took {workers}")
    }
}

pub(super) struct Advice<'a>(pub(super) Subject<'a>);

impl Display for Advice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(subject) = *self;
        let conclusion: &Conclusion = subject.conclusion();
        let record: &CycleRecord = subject.record();
        let reader: Reader<'_> =
            Reader { layout: &record.layout, workers: subject.workers(), cpus: record.cpus };
        f.write_str(match (subject, conclusion.outcome) {
            (Subject::Serial(phase), _) => {
                reader.for_serial_phase(phase.node(), stops_the_world(phase.node()))
            }
            (Subject::OneWorker(_), _) => reader.for_one_worker(record.single_threaded.is_some()),
            _ if subject.record().is_off() => "Switch it on, as with `MARK_STATS`.",
            _ if subject.is_serial_collector() => "See the phases for where the time went.",
            (_, Outcome::SmallLosses) => match conclusion.baseline {
                Baseline::Absent | Baseline::Unlike if subject.workers() > 1 => {
                    HOW_TO_GET_A_BASELINE
                }
                _ if subject.record().cpus.is_some_and(|cpus: usize| cpus <= subject.workers()) => {
                    "Every CPU has a worker, so a shorter pause needs more CPUs or less work."
                }
                _ if subject.workers() < subject.record().layout.workers => {
                    "Not every worker took part. Run some cycles with more, to see if they help."
                }
                _ => "Try more workers, if there are free CPUs.",
            },
            (_, Outcome::LostTo(cause)) => reader.remedy(cause),
            (_, Outcome::Lacks(missing)) => reader.way_to_measure(missing),
        })
    }
}
