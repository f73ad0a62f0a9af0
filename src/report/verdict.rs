//! A cycle's answer.

use std::fmt::{self, Debug, Display};

use super::cycle_words::{Advice, Evidence, Subject, headline};
use crate::record::{CycleRecord, Limit, Loss, PhaseRecord, Reason};

/// Why more threads didn't make a cycle faster.
///
/// [`limit`](Self::limit) and [`reason`](Self::reason) are those of all its parallel phases
/// together. The words are about the loss with the highest price, which may instead lie in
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
            Subject::Serial(phase) | Subject::Pause(phase) => Some(phase),
            Subject::Parallel(..) | Subject::OneWorker(_) => None,
        }
    }

    /// The loss that the words are about. There is none if all losses were small, or if too little
    /// was measured to name one.
    pub fn loss(&self) -> Option<Loss<'a>> {
        self.subject().loss()
    }

    /// The largest loss in a few words, with no figure, name or full stop.
    pub fn headline(&self) -> &'static str {
        headline(self.subject())
    }

    /// The figures behind the headline, and its price.
    pub fn evidence(&self) -> impl Display + use<'a> {
        Evidence(self.subject())
    }

    /// A sentence with one thing to try.
    pub fn advice(&self) -> impl Display + use<'a> {
        Advice(self.subject())
    }

    pub(super) fn subject(&self) -> Subject<'a> {
        Subject::of(self.record)
    }
}

impl Display for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject: Subject<'_> = self.subject();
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
