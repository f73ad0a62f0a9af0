//! A run's headline and findings, in words. The diagnosis has chosen and ranked them.

use std::fmt::{self, Display};

use super::causes::{self, Reader};
use super::line::encoded;
use super::units::{Readable, bytes, count, percent, plural, text};
use crate::diagnosis::{Topic, is_request, stops_the_world};
use crate::phase::{Mode, PhaseNode, Shape};
use crate::record::{
    Cause, CauseTotals, KindSummary, Limit, Loss, Missing, Outcome, Price, Reason, Saving, Summary,
    WorstCycle,
};

/// One thing that a run shows: a claim, its evidence, an action, and what that would save.
///
/// It displays as those three, in a row. The words are for people, and may change; programs should
/// read its [name](Self::name) and [price](Self::price), or its [line](Self::line).
///
/// ```
/// use mark_stats::Recorder;
///
/// let recorder = Recorder::new(2)?;
/// // ... collections ...
/// let summary = recorder.summary();
/// println!("{}", summary.headline());
/// for finding in summary.findings() {
///     println!("{finding}");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Finding<'a> {
    loss: Option<Loss<'a>>,
    price: Option<Price<'a>>,
    claim: String,
    evidence: String,
    action: &'static str,
}

impl<'a> Finding<'a> {
    /// `gc_is_cheap`, `cause`, `one_worker`, `serial_phase` or `workers`. More may be added.
    pub fn name(&self) -> &'static str {
        match self.loss {
            None => "gc_is_cheap",
            Some(Loss::Cause(_)) => "cause",
            Some(Loss::OneWorker) => "one_worker",
            Some(Loss::SerialPhase(_)) => "serial_phase",
            Some(Loss::Workers(..)) => "workers",
        }
    }

    /// The pause time that its action would save. There is none where GC is cheap, where the cause
    /// of a loss is not known, or where the loss is in a concurrent phase.
    pub fn price(&self) -> Option<Price<'a>> {
        self.price
    }

    /// What was found, with its price.
    pub fn claim(&self) -> &str {
        &self.claim
    }

    /// The figures behind the claim.
    pub fn evidence(&self) -> &str {
        &self.evidence
    }

    /// One thing to try.
    pub fn action(&self) -> &str {
        self.action
    }

    /// The finding as one line of `key=value` pairs, starting with `finding=`, with no newline.
    /// The rules of [`CycleRecord::line`](crate::CycleRecord::line) hold.
    ///
    /// | Key | Value |
    /// |---|---|
    /// | `finding` | its name |
    /// | `saves_ns`, `saves_least_ns`, `saves_most_ns` | its likely price and the range, if it has one |
    /// | `cause`; `phase`; `limit`, `reason` | what a `cause`, `serial_phase` or `workers` finding is about |
    pub fn line(&self) -> impl Display {
        FindingLine(self)
    }
}

impl Display for Finding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.claim, self.evidence, self.action)
    }
}

struct FindingLine<'a>(&'a Finding<'a>);

impl Display for FindingLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "finding={}", self.0.name())?;
        if let Some(Price { saving: Saving { least, likely, most }, .. }) = self.0.price {
            write!(f, " saves_ns={likely} saves_least_ns={least} saves_most_ns={most}")?;
        }
        match self.0.loss {
            Some(Loss::Cause(cause)) => write!(f, " cause={}", encoded(cause)),
            Some(Loss::SerialPhase(path)) => write!(f, " phase={}", encoded(path)),
            Some(Loss::Workers(limit, None)) => write!(f, " limit={limit}"),
            Some(Loss::Workers(limit, Some(reason))) => write!(f, " limit={limit} reason={reason}"),
            Some(Loss::OneWorker) | None => Ok(()),
        }
    }
}

fn time(nanos: u64) -> Readable {
    Readable::Nanos(nanos as f64)
}

impl Summary {
    /// How much GC mattered, in a few sentences: its share of the run, and the heap where that is
    /// known. The words are for people, and may change.
    pub fn headline(&self) -> String {
        let (paused, cycles): (Readable, String) =
            (time(self.paused_nanos()), plural(self.cycles(), "cycle"));
        let mut sentences: Vec<String> = vec![match self.pause_share().zip(self.period.elapsed) {
            _ if self.cycles() == 0 => return "No cycle has finished.".to_owned(),
            Some((share, elapsed)) => {
                let (share, elapsed): (String, Readable) = (percent(share), time(elapsed));
                format!("GC took {share} of this run: {paused} of {elapsed}, in {cycles}.")
            }
            None => format!("GC paused the program for {paused}, in {cycles}."),
        }];
        if let Some((path, nanos)) = self.longest_step() {
            sentences.push(format!(
                "The phase `{}` was {} of that.",
                text(path),
                self.of_pauses(nanos)
            ));
        }
        if let concurrent @ 1.. = self.concurrent_nanos() {
            sentences
                .push(format!("GC also worked for {} while the program ran.", time(concurrent)));
        }
        let kept: Option<String> = match (self.peak_live(), self.totals.peak_after) {
            (Some(live), _) => Some(format!("Up to {} stayed live", bytes(live))),
            (None, after) => after.map(|it: u64| format!("Up to {} stayed in use", bytes(it))),
        };
        sentences.extend(
            match (kept, self.allocated_bytes().filter(|&it: &u64| it > 0).map(bytes)) {
                (Some(kept), Some(allocated)) => Some(format!("{kept}, of {allocated} allocated.")),
                (None, Some(allocated)) => Some(format!("The program allocated {allocated}.")),
                (kept, None) => kept.map(|kept: String| kept + "."),
            },
        );
        sentences.join(" ")
    }

    /// What would shorten the pauses, the dearest first. A cure that saves under 2% of the run is
    /// left out. Where GC is cheap, the first finding says so.
    pub fn findings(&self) -> Vec<Finding<'_>> {
        self.topics().into_iter().map(|topic: Topic<'_>| self.finding(topic)).collect()
    }

    fn finding<'a>(&'a self, topic: Topic<'a>) -> Finding<'a> {
        match topic {
            Topic::Cheap => Finding {
                loss: None,
                price: None,
                claim: "GC is no problem here.".to_owned(),
                evidence: format!(
                    "With no pauses at all, the run would be {} shorter. The longest was {}.",
                    percent(self.pause_share().unwrap_or(0.0)),
                    time(
                        self.worst_cycles()
                            .next()
                            .map_or(0, |it: WorstCycle<'_>| it.longest_pause().as_nanos() as u64)
                    )
                ),
                action: "Unless single pauses matter, look elsewhere for time.",
            },
            Topic::TooBrief => Finding {
                loss: Some(Cause::Unattributed.loss()),
                price: None,
                claim: "The pauses are too brief to tell what limits the workers.".to_owned(),
                evidence: "The workers lost no more time than it can take to wake a thread."
                    .to_owned(),
                action: "Compare runs with different numbers of workers.",
            },
            Topic::Priced(price) => self.priced(price),
            Topic::Unexplained(price) => {
                let missing: Option<Missing> = self.totals.missing;
                let why: &str = missing.map_or("Much of it is unattributed.", causes::consequence);
                Finding {
                    loss: Some(price.loss),
                    price: None,
                    claim: "Too little was measured to tell what limited the workers.".to_owned(),
                    evidence: format!(
                        "They may have lost up to {} of pause time. {why}",
                        time(price.saving.most)
                    ),
                    action: missing
                        .map_or(self.reader().remedy(Cause::Unattributed), |missing: Missing| {
                            self.reader().way_to_measure(missing)
                        }),
                }
            }
            Topic::Concurrent(path, cause, cycles) => Finding {
                loss: Some(cause.loss()),
                price: None,
                claim: format!(
                    "{}, in the concurrent phase `{}`.",
                    causes::headline(Outcome::LostTo(cause)),
                    text(path)
                ),
                evidence: format!(
                    "That was the phase's largest loss in {}. It makes cycles longer, but not pauses.",
                    plural(cycles, "cycle")
                ),
                action: self.reader().remedy(cause),
            },
        }
    }

    fn priced<'a>(&'a self, price: Price<'a>) -> Finding<'a> {
        let (reader, saves): (Reader<'_>, String) = (self.reader(), self.saving(price.saving));
        let (claim, evidence, action): (String, String, &str) = match price.loss {
            Loss::Workers(limit, reason) => {
                let mut all = Cause::ALL.into_iter();
                let cause: Cause =
                    all.find(|it: &Cause| it.loss() == price.loss).unwrap_or(Cause::OffCpu);
                let headline: &str = causes::headline(Outcome::LostTo(cause));
                let claim: String = format!("{headline}. Fixing that {saves}.");
                (claim, self.workers_evidence(limit, reason), reader.remedy(cause))
            }
            Loss::SerialPhase(path) => {
                let index: usize = self.layout.phases.find(path).unwrap_or(0);
                let (node, own): (&PhaseNode, u64) =
                    (&self.layout.phases[index], self.own_nanos(index));
                let (path, stops): (String, bool) = (text(path), stops_the_world(node));
                let claim: String = match stops {
                    true => format!("The program was slow to stop. Stopping promptly {saves}."),
                    false => format!("`{path}` runs on one thread. Sharing it {saves}."),
                };
                let outside: &str = match self.layout.phases.is_leaf(node) {
                    true => "",
                    false => " outside the phases within it",
                };
                let share: String = self.of_pauses(own);
                let evidence: String =
                    format!("`{path}` took {}{outside}, {share} of the pauses.", time(own));
                (claim, evidence, reader.for_serial_phase(node, stops))
            }
            Loss::OneWorker => {
                let cpus: u64 = self.totals.cpus;
                let claim: String = format!(
                    "Only one thread marked, with {} available. Using every CPU {saves}.",
                    plural(cpus, "CPU")
                );
                let why: Option<&str> = self.totals.single_threaded.as_deref();
                let evidence: String = match (why, self.best_speedup()) {
                    (Some(why), _) => format!("The collector kept to one thread: {}.", text(why)),
                    (None, Some(speedup)) => {
                        format!("More workers were {speedup:.2}× as fast in another run.")
                    }
                    (None, None) => {
                        "This run doesn't show how well the marking can be shared.".to_owned()
                    }
                };
                (claim, evidence, reader.for_one_worker(why.is_some()))
            }
            Loss::Cause(name) => {
                let totals: Option<&CauseTotals> =
                    self.totals.causes.iter().find(|it: &&CauseTotals| it.name == name);
                let (cycles, paused): (u64, u64) =
                    totals.map_or((0, 0), |it: &CauseTotals| (it.cycles, it.paused));
                let claim: String = format!(
                    "Cycles with the cause `{}` held {} of the pause time. Avoiding them {saves}.",
                    text(name),
                    self.of_pauses(paused)
                );
                let evidence: String = format!(
                    "They were {} of {}, and took {}.",
                    count(cycles),
                    plural(self.cycles(), "cycle"),
                    time(paused)
                );
                (claim, evidence, reader.for_cause(is_request(name)))
            }
        };
        Finding { loss: Some(price.loss), price: Some(price), claim, evidence, action }
    }

    fn workers_evidence(&self, limit: Limit, reason: Option<Reason>) -> String {
        let of_kind = |kind: KindSummary<'_>| -> u64 {
            match reason {
                Some(reason) => kind
                    .reasons()
                    .find(|it: &(Limit, Reason, u64)| (it.0, it.1) == (limit, reason))
                    .map(|it: (Limit, Reason, u64)| it.2),
                None => kind
                    .limits()
                    .find(|it: &(Limit, u64)| it.0 == limit)
                    .map(|it: (Limit, u64)| it.1),
            }
            .unwrap_or(0)
        };
        let cycles: u64 = self.kinds().map(of_kind).fold(0, u64::saturating_add);
        let crew: String = match (self.totals.workers, self.totals.cpus) {
            (0 | 1, _) => String::new(),
            (workers, 0) => format!(", with up to {}", plural(workers, "worker")),
            (workers, cpus) => {
                format!(", with up to {} on {}", plural(workers, "worker"), plural(cpus, "CPU"))
            }
        };
        match cycles {
            0 => format!(
                "It adds up over the run, but was not the largest loss of any one cycle{crew}."
            ),
            _ => format!(
                "It was the workers' largest loss in {} of {}{crew}.",
                count(cycles),
                plural(self.cycles(), "cycle")
            ),
        }
    }

    /// Such as "would save about 1.70 s (28.0% of the run; 1.20 s to 2.00 s)".
    fn saving(&self, Saving { least, likely, most }: Saving) -> String {
        let share: String = match self.period.elapsed.filter(|&nanos: &u64| nanos > 0) {
            Some(elapsed) => percent((likely as f64 / elapsed as f64).min(1.0)) + " of the run",
            None => self.of_pauses(likely) + " of the pauses",
        };
        match least {
            0 => format!("might save {} ({share}; at most {})", time(likely), time(most)),
            _ => format!(
                "would save about {} ({share}; {} to {})",
                time(likely),
                time(least),
                time(most)
            ),
        }
    }

    fn of_pauses(&self, nanos: u64) -> String {
        percent((nanos as f64 / self.paused_nanos().max(1) as f64).min(1.0))
    }

    /// The phase that took most of the pauses' time itself, unless it is the only one.
    fn longest_step(&self) -> Option<(&str, u64)> {
        // A parallel phase that no worker joined has no time, which would pass for its parent's.
        if self.totals.missing == Some(Missing::Workers) {
            return None;
        }
        let nodes = self.layout.phases.nodes().iter().enumerate();
        let steps = nodes.filter(|(_, it): &(usize, &PhaseNode)| {
            it.decl.mode == Mode::Pause && it.decl.shape != Shape::Part
        });
        let times =
            steps.map(|(index, node): (usize, &PhaseNode)| (&*node.path, self.own_nanos(index)));
        times
            .max_by_key(|it: &(&str, u64)| it.1)
            .filter(|it: &(&str, u64)| it.1 < self.paused_nanos())
    }

    fn reader(&self) -> Reader<'_> {
        let cpus: Option<usize> = Some(self.totals.cpus as usize).filter(|&cpus: &usize| cpus > 0);
        Reader { layout: &self.layout, workers: self.totals.workers as usize, cpus }
    }
}
