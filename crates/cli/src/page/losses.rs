//! The workers' time by cause, beside what each cure would save.
//!
//! The figures are those that the verdicts were reached from, so the two can't disagree. A cause
//! has the same colour wherever it is shown.

use std::time::Duration;

use mark_stats::{CycleRecord, Limit, Loss, PhaseRecord, Price, Reason, Verdict};

use super::chart::Ink;
use crate::run::Blame;
use crate::shares::{LostTime, PhaseLosses};
use crate::table::Table;
use crate::units::{clipped, dash_or, duration, percent, time};

/// More are not read one by one.
const MOST_BARS: usize = 12;
const MOST_PRICES: usize = 16;
/// A cause that is in no bar has a row only if the dearest is under this many times its price.
const SMALL_PRICE: u32 = 10;
const PATH_CHARS: usize = 48;
const SCANNING: (Ink, &str) = (Ink::Blue, "scanning");

pub struct Losses {
    pub bars: Vec<Bar>,
    pub bars_left_out: usize,
    /// A row for each cause, the dearest first. With `inks`, it is the bars' legend.
    pub table: Table,
    /// A row that is in no bar has none.
    pub inks: Vec<Option<Ink>>,
}

pub struct Bar {
    pub label: String,
    pub segments: Vec<Segment>,
}

pub struct Segment {
    pub ink: Ink,
    pub label: String,
    pub percent: f64,
}

pub fn ink_of(blame: Blame) -> Ink {
    match blame {
        Blame::Loss(loss) => look(loss).0,
        Blame::SmallLosses => SCANNING.0,
        Blame::NotJudged => Ink::Grey,
    }
}

fn look(loss: Loss<'_>) -> (Ink, &'static str) {
    let (limit, reason): (Limit, Option<Reason>) = match loss {
        Loss::Workers(limit, reason) => (limit, reason),
        Loss::SerialPhase(_) => return (Ink::Sky, "serial phase"),
        Loss::OneWorker => return (Ink::Indigo, "only one worker"),
        _ => return (Ink::Grey, "cycles with the cause"),
    };
    match (limit, reason) {
        (Limit::OutOfWork, _) => (Ink::Orange, "out of work"),
        (Limit::Barrier, _) => (Ink::Purple, "waiting for one another"),
        (Limit::OffCpu, Some(Reason::Queued)) => (Ink::Red, "queued for a CPU"),
        (Limit::OffCpu, Some(Reason::Throttled)) => (Ink::Wine, "stopped by a CPU quota"),
        (Limit::OffCpu, Some(Reason::Stolen)) => (Ink::Slate, "CPU taken by the hypervisor"),
        (Limit::OffCpu, Some(Reason::LateStart)) => (Ink::Yellow, "starting late"),
        (Limit::OffCpu, Some(Reason::Lock)) => (Ink::Pink, "blocked while scanning"),
        (Limit::OffCpu, Some(Reason::Paging)) => (Ink::Text, "waiting for pages from disk"),
        (Limit::OffCpu, _) => (Ink::Brown, "off the CPU, for no known reason"),
        (Limit::SlowScan, Some(Reason::Lock)) => (Ink::Teal, "fighting over a lock"),
        (Limit::SlowScan, Some(Reason::Paging)) => (Ink::Olive, "page faults"),
        (Limit::SlowScan, _) => (Ink::Green, "slowing one another down"),
        _ => (Ink::Grey, "unattributed"),
    }
}

fn label(loss: Loss<'_>) -> String {
    match loss {
        Loss::SerialPhase(name) | Loss::Cause(name) => {
            format!("{} {}", look(loss).1, clipped(name, PATH_CHARS))
        }
        _ => look(loss).1.to_owned(),
    }
}

/// The nanoseconds that `phases` lost to the causes that are `wanted`, and all of their time.
fn sums(phases: &[&PhaseLosses], wanted: impl Fn(Loss<'_>) -> bool) -> (f64, f64) {
    let all = phases.iter().flat_map(|phase: &&PhaseLosses| &phase.lost);
    let lost: f64 = all
        .filter(|it: &&(Loss<'_>, f64)| wanted(it.0))
        .fold(0.0, |sum: f64, it: &(Loss<'_>, f64)| sum + it.1);
    (lost, phases.iter().map(|phase: &&PhaseLosses| phase.total).sum())
}

impl Losses {
    /// `prices` come with the dearest first. There is nothing to show without a parallel phase.
    pub fn of(lost: &LostTime, prices: &[Price<'_>]) -> Option<Self> {
        let mut phases: Vec<&PhaseLosses> =
            lost.0.iter().filter(|it: &&PhaseLosses| it.total > 0.0).collect();
        phases.sort_by(|a: &&PhaseLosses, b: &&PhaseLosses| {
            b.is_pause.cmp(&a.is_pause).then(b.total.total_cmp(&a.total))
        });
        let causes: Vec<Loss<'_>> = causes(&phases, prices);
        let groups: [Vec<&PhaseLosses>; 2] = [true, false].map(|is_pause: bool| {
            phases.iter().copied().filter(|it: &&PhaseLosses| it.is_pause == is_pause).collect()
        });
        let shares = |part: &dyn Fn(&[&PhaseLosses]) -> f64| -> [String; 2] {
            groups.each_ref().map(|group: &Vec<&PhaseLosses>| match sums(group, |_| true).1 {
                0.0 => String::new(),
                total => percent((part(group) / total).clamp(0.0, 1.0)),
            })
        };

        let numbers: [&str; 3] = match groups[1].is_empty() {
            true => ["of workers' time", "", "fixing it would save"],
            false => ["of time in pauses", "of concurrent time", "fixing it would save"],
        };
        let mut table: Table = Table::new(&["cause"], &numbers, &[]);
        let mut inks: Vec<Option<Ink>> = Vec::new();
        for &cause in &causes {
            let is_drawn: bool = sums(&phases, |it: Loss<'_>| it == cause).0 > 0.0;
            let own = |group: &[&PhaseLosses]| sums(group, |it: Loss<'_>| it == cause).0;
            let shares: [String; 2] = if is_drawn { shares(&own) } else { Default::default() };
            let price: Option<&Price<'_>> =
                prices.iter().find(|it: &&Price<'_>| it.loss() == cause);
            // Nothing says what would cure time that is unattributed.
            let price: Option<&Price<'_>> =
                price.filter(|_| !matches!(cause, Loss::Workers(Limit::Unknown, _)));
            let saves: String = dash_or(price, |price: &Price<'_>| duration(price.likely()));
            table.row([label(cause)].into_iter().chain(shares).chain([saves]));
            inks.push(is_drawn.then_some(look(cause).0));
        }
        let scanning: [String; 2] = shares(&|group: &[&PhaseLosses]| {
            let (lost, total): (f64, f64) = sums(group, |_| true);
            total - lost
        });
        table.row([SCANNING.1.to_owned()].into_iter().chain(scanning).chain([String::new()]));
        inks.push(Some(SCANNING.0));

        (!phases.is_empty()).then(|| Self {
            bars: phases
                .iter()
                .take(MOST_BARS)
                .map(|it: &&PhaseLosses| Bar::of(it, &causes))
                .collect(),
            bars_left_out: phases.len().saturating_sub(MOST_BARS),
            table: table.without_blank_columns(),
            inks,
        })
    }
}

/// Those with a price, and then those that took time and have none.
fn causes<'a>(phases: &[&PhaseLosses], prices: &[Price<'a>]) -> Vec<Loss<'a>> {
    let least: Duration = prices.first().map_or(Duration::ZERO, Price::likely) / SMALL_PRICE;
    let priced = prices.iter().filter(|price: &&Price<'_>| match price.loss() {
        Loss::Workers(..) => !price.likely().is_zero(),
        _ => price.likely() > least,
    });
    let priced = priced.take(MOST_PRICES).map(Price::loss);
    let measured =
        phases.iter().flat_map(|it: &&PhaseLosses| &it.lost).map(|it: &(Loss<'_>, f64)| it.0);
    let mut causes: Vec<Loss<'a>> = Vec::new();
    for loss in priced.chain(measured.map(|loss: Loss<'static>| -> Loss<'a> { loss })) {
        if !causes.contains(&loss) {
            causes.push(loss);
        }
    }
    causes
}

impl Bar {
    fn of(phase: &PhaseLosses, causes: &[Loss<'_>]) -> Self {
        let lost = |cause: Loss<'_>| sums(&[phase], |it: Loss<'_>| it == cause).0;
        let scanning: f64 = phase.total - sums(&[phase], |_| true).0;
        let parts = causes.iter().map(|&cause: &Loss<'_>| (look(cause), lost(cause)));
        let parts =
            parts.chain([(SCANNING, scanning)]).filter(|&(_, nanos): &(_, f64)| nanos > 0.0);
        let segments = parts.map(|((ink, name), nanos): ((Ink, &str), f64)| Segment {
            ink,
            label: format!("{name}: {}", percent(nanos / phase.total)),
            percent: 100.0 * nanos / phase.total,
        });
        Self { label: clipped(&phase.path, PATH_CHARS), segments: segments.collect() }
    }
}

/// One sentence that bears the cycle's verdict out. For a loss of the workers' it has the figure
/// that their bars show.
pub fn evidence(record: &CycleRecord, lost: &LostTime) -> String {
    let verdict: Verdict<'_> = record.verdict();
    let Some(loss @ Loss::Workers(limit, _)) = verdict.loss() else {
        return verdict.evidence().to_string();
    };
    let path: Option<&str> = verdict.phase().map(|phase: PhaseRecord<'_>| phase.path());
    let phases =
        lost.0.iter().filter(|it: &&PhaseLosses| path.is_none_or(|path: &str| it.path == path));
    let (nanos, total): (f64, f64) =
        sums(&phases.collect::<Vec<&PhaseLosses>>(), |it: Loss<'_>| it == loss);
    format!(
        "The workers lost {}{} of their time{} {}: {} of {}.",
        if verdict.is_inferred() { "an estimated " } else { "" },
        percent(nanos / total.max(1.0)),
        path.map_or(String::new(), |it: &str| format!(" in `{}`", clipped(it, PATH_CHARS))),
        if limit == Limit::Unknown { "to something unknown" } else { "this way" },
        time(nanos),
        time(total)
    )
}
