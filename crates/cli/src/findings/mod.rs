//! What a run's report leads with: the library's findings and those of the heap, in one ranking.

mod heap;
mod sizes;

use std::cmp::Reverse;

use mark_stats::{Loss, Price, Summary};

pub use self::sizes::Sizes;
use crate::heap::Prediction;
use crate::input::OpenCycle;
use crate::run::Run;
use crate::table::Table;
use crate::units::{clipped, encoded, name, nanos, offset, percent, time};

/// A finding that would save less than this share of the run is not shown.
const LEAST_SAVING: f64 = 0.02;
/// No sentence comes near this, unless it quotes a very long name.
const SENTENCE_CHARS: usize = 600;

/// One thing that a user should know about a run. Its texts are whole sentences.
pub struct Finding {
    pub name: &'static str,
    place: Place,
    pub claim: String,
    pub evidence: String,
    pub action: String,
    /// Other heap sizes to choose from.
    pub choices: Option<Table>,
    /// The heap that it advises.
    pub advised: Option<Prediction>,
    /// For `--format line`.
    pub line: String,
}

/// Where a finding goes in the ranking, from the first place to the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    OpenCycle,
    GcIsCheap,
    /// By the nanoseconds that it would save.
    Priced(Reverse<u64>),
    /// It may save time, but the run doesn't show how much.
    Unpriced,
    /// It is about memory alone.
    Memory,
}

impl Finding {
    fn new(name: &'static str, place: Place, [claim, evidence, action]: [String; 3]) -> Self {
        let line: String = match place {
            Place::Priced(Reverse(saves)) => format!("finding={name} saves_ns={saves}"),
            _ => format!("finding={name}"),
        };
        Self { name, place, claim, evidence, action, choices: None, advised: None, line }
    }

    /// The nanoseconds that its action would save.
    pub fn price(&self) -> Option<u64> {
        match self.place {
            Place::Priced(Reverse(saves)) => Some(saves),
            _ => None,
        }
    }

    fn of_library(finding: &mark_stats::Finding<'_>) -> Self {
        let place: Place = match finding.price() {
            Some(price) => Place::Priced(Reverse(nanos(price.likely()))),
            None if finding.name() == "gc_is_cheap" => Place::GcIsCheap,
            None => Place::Unpriced,
        };
        let texts: [String; 3] = [finding.claim(), finding.evidence(), finding.action()]
            .map(|text: &str| clipped(text, SENTENCE_CHARS));
        Self { line: finding.line().to_string(), ..Self::new(finding.name(), place, texts) }
    }
}

/// The run's findings, in rank order.
pub fn of(run: &Run) -> Vec<Finding> {
    let library = run.cycles.summary.iter().flat_map(Summary::findings);
    let mut all: Vec<Finding> = library.map(|it| Finding::of_library(&it)).collect();
    // The summary knows nothing of pauses that have no whole record in the stretch.
    let is_cheap: bool = !run.differs_from_summary() || !is_worth_showing(run, run.paused as f64);
    all.retain(|finding: &Finding| finding.place != Place::GcIsCheap || is_cheap);
    all.extend(run.open.iter().map(open_cycle));
    all.extend(heap::findings(run));
    all.sort_by_key(|finding: &Finding| finding.place);
    all
}

fn open_cycle(open: &OpenCycle) -> Finding {
    let phase: Option<&str> = open.phase.as_deref();
    let texts: [String; 3] = [
        format!("Cycle {} began and never ended.", open.number),
        format!(
            "It began at {} and lasted at least {}, with the program paused for {}.{}",
            offset(open.start_ns),
            time(open.length_ns as f64),
            time(open.pause_ns as f64),
            phase.map_or(String::new(), |it: &str| format!(" It was last seen in `{}`.", name(it)))
        ),
        "Unless the program was still running, or just exited, look there for a hang or a crash."
            .to_owned(),
    ];
    let mut finding: Finding = Finding::new("open_cycle", Place::OpenCycle, texts);
    finding.line +=
        &format!(" gc={} start_ns={} length_ns={}", open.number, open.start_ns, open.length_ns);
    finding.line.extend(phase.map(|phase: &str| format!(" phase={}", encoded(phase))));
    finding
}

/// The dearest loss in the run's pauses that more or better workers would cure, if any is notable.
pub fn dearest_loss(summary: &Summary) -> Option<Loss<'_>> {
    let named = summary.prices().into_iter().filter(|price: &Price<'_>| price.is_named());
    named
        .map(|price: Price<'_>| price.loss())
        .find(|loss: &Loss<'_>| matches!(loss, Loss::Workers(..) | Loss::SerialPhase(_)))
}

/// A time saved, with its share of the run.
fn saving(run: &Run, nanos: f64) -> String {
    format!(
        "about {} ({} of the run)",
        time(nanos),
        percent((nanos / run.length() as f64).min(1.0))
    )
}

/// Whether a saving of so many nanoseconds is.
pub fn is_worth_showing(run: &Run, saves: f64) -> bool {
    saves > 0.0 && saves >= LEAST_SAVING * run.length() as f64
}
