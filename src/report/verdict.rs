//! A cycle's answer, and the choice of what it is about.

use std::fmt::{self, Debug, Display};
use std::time::Duration;

use super::diagnosis::{Advice, Evidence, Subject, headline};
use crate::diagnosis::is_small;
use crate::record::{CycleRecord, Limit, PhaseRecord, Reason};

/// Why more threads didn't make a cycle faster.
///
/// [`limit`](Self::limit) and [`reason`](Self::reason) are those of all its parallel phases
/// together. The words are about the largest loss in the pause, which may instead lie in
/// [one phase](Self::phase), such as a serial one.
///
/// It displays on one line, without allocating: the [headline](Self::headline), the
/// [evidence](Self::evidence) and the [advice](Self::advice). The words are for people, and may
/// change.
///
/// ```
/// use mark_stats::{Limit, Recorder};
///
/// let recorder = Recorder::new(2)?;
/// let record = recorder.begin_cycle()?.finish()?;
///
/// assert_eq!(record.verdict().limit(), Limit::Unknown);
/// assert_eq!(record.verdict().headline(), "There is nothing to judge");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Verdict<'a> {
    record: &'a CycleRecord,
}

impl CycleRecord {
    /// Its largest loss, with the evidence and one thing to try.
    pub fn verdict(&self) -> Verdict<'_> {
        Verdict { record: self }
    }
}

impl<'a> Verdict<'a> {
    /// The same as [`CycleRecord::limit`].
    pub fn limit(&self) -> Limit {
        self.record.limit()
    }

    /// The same as [`CycleRecord::reason`].
    pub fn reason(&self) -> Option<Reason> {
        self.record.reason()
    }

    /// Whether the limit rests on times that were not measured directly: on an
    /// [inferred split](crate::TimeSplit::is_inferred), or on some workers standing for all.
    pub fn is_inferred(&self) -> bool {
        self.record.judgement.cycle.is_inferred
    }

    /// The one phase that the words are about, if they are not about all the parallel phases: a
    /// serial phase, or a parallel pause in a cycle that also marks concurrently.
    pub fn phase(&self) -> Option<PhaseRecord<'a>> {
        match self.subject() {
            Subject::Serial(phase, _) | Subject::Pause(phase) => Some(phase),
            Subject::Parallel(_) => None,
        }
    }

    /// The largest loss in a few words, with no figure, name or full stop.
    pub fn headline(&self) -> &'static str {
        headline(self.subject())
    }

    /// A sentence with the figures behind the headline.
    pub fn evidence(&self) -> impl Display + use<'a> {
        Evidence(self.subject())
    }

    /// A sentence with one thing to try.
    pub fn advice(&self) -> impl Display + use<'a> {
        Advice(self.subject())
    }

    /// Losses are compared by how much of the pause they cost.
    pub(super) fn subject(&self) -> Subject<'a> {
        let record = self.record;
        let all_parallel = Subject::Parallel(record);
        let Some(pause) = record.pause_time().filter(|_| record.clock_errors() == 0) else {
            return all_parallel;
        };
        let is_notable = |time| !is_small(nanos(time), nanos(pause));

        let parallel = || record.phases().filter(PhaseRecord::is_parallel);
        let pauses = || parallel().filter(PhaseRecord::is_pause);
        let (loss, subject) = if parallel().all(|phase| phase.is_pause()) {
            let losses = pauses().map(|phase| wall_time_lost(phase, record.limit()));
            (losses.fold(Duration::ZERO, Duration::saturating_add), all_parallel)
        } else {
            let judged = pauses().filter(|phase| phase.limit() != Limit::Unknown);
            let losses = judged.map(|it| (wall_time_lost(it, it.limit()), Subject::Pause(it)));
            let largest = losses.max_by_key(|&(loss, _)| loss);
            largest.filter(|&(loss, _)| is_notable(loss)).unwrap_or((Duration::ZERO, all_parallel))
        };

        // What ran beside a parallel phase didn't lengthen the pause.
        let serial = record.serial_time().unwrap_or_default();
        let own_times = record.phases().filter(is_serial_pause);
        let own_times = own_times.filter_map(|phase| Some((phase, own_time(phase)?.min(serial))));
        let workers = workers_in(record).max(2) as u32;
        match own_times.max_by_key(|&(_, time)| time).filter(|_| record.layout.workers > 1) {
            Some((phase, time)) if is_notable(time) && time - time / workers > loss => {
                Subject::Serial(phase, time)
            }
            _ => subject,
        }
    }
}

impl Display for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = self.subject();
        write!(f, "{}. {} {}", headline(subject), Evidence(subject), Advice(subject))
    }
}

impl Debug for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verdict")
            .field("limit", &self.limit())
            .field("reason", &self.reason())
            .field("is_inferred", &self.is_inferred())
            .field("phase", &self.phase())
            .finish()
    }
}

fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

fn wall_time_lost(phase: PhaseRecord<'_>, limit: Limit) -> Duration {
    let lost = phase.finding().losses.of_limit(limit);
    Duration::from_nanos(lost / phase.worker_count().max(1) as u64)
}

/// One within a parallel pause is part of that pause's shares.
fn is_serial_pause(phase: &PhaseRecord<'_>) -> bool {
    let tree = &phase.record.layout.phases;
    let mut lineage = tree.lineage(Some(phase.index)).map(|index| phase.record.phase_at(index));
    phase.is_pause() && !lineage.any(|above| above.is_parallel() && above.is_pause())
}

/// The most that any one phase had.
pub(super) fn workers_in(record: &CycleRecord) -> usize {
    record.phases().map(|phase| phase.worker_count()).max().unwrap_or(0)
}

/// The phases just within `phase` that have a row in the table. Parts are not among them.
pub(super) fn children(phase: PhaseRecord<'_>) -> impl Iterator<Item = PhaseRecord<'_>> {
    let is_child = move |other: &PhaseRecord<'_>| other.node().decl.parent == Some(phase.index);
    phase.record.phases().filter(move |other| is_child(other) && !other.is_part())
}

/// Its time less its children's, and 0 if they overlap and exceed it.
pub(super) fn own_time(phase: PhaseRecord<'_>) -> Option<Duration> {
    children(phase).try_fold(phase.time()?, |left, child| Some(left.saturating_sub(child.time()?)))
}
