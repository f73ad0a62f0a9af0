//! The findings that need a run's series of heap figures, in words.

use std::cmp::Reverse;

use super::{Finding, Place, Sizes, is_worth_showing, saving};
use crate::heap::{Model, Prediction, Unpredictable, spare_memory, trend};
use crate::libgc::{self, FREE_SPACE_DIVISOR, INITIAL_HEAP_SIZE, MAXIMUM_HEAP_SIZE};
use crate::run::Run;
use crate::table::Table;
use crate::units::{bytes, count, percent, plural, time};

/// A heap is at its limit from this share of it. It grows in steps, and may not fit the last.
const AT_LIMIT: f64 = 0.9;
/// At a known limit, a heap is full if its cycles leave less than this share of it to the program.
const LITTLE_ROOM_AT_LIMIT: f64 = 1.0 / 3.0;
/// The same for a heap that has only stopped growing. libgc by itself leaves a twelfth or more.
const LITTLE_ROOM: f64 = 0.1;
const LITTLE_ROOM_FOR_LIBGC: f64 = 0.05;
/// Cycles that can't be replayed are mentioned from this share of the run.
const NOTABLE_SHARE: f64 = 0.05;

pub fn findings(run: &Run) -> Vec<Finding> {
    // One kind's cycles alone don't show how the heap filled.
    if run.kind.is_some() {
        return Vec::new();
    }
    let room: Option<Finding> = match run.model() {
        Ok(model) => heap_full(run, &model).or_else(|| heap_size(run, &model)),
        Err(why) => unpredictable(run, why),
    };
    let memory: Option<Finding> = fragmentation(run).or_else(|| live_growing(run));
    room.or_else(|| nursery(run)).into_iter().chain(memory).collect()
}

fn priced(prediction: Prediction) -> Place {
    Place::Priced(Reverse(prediction.saves as u64))
}

fn size(size: u64) -> String {
    bytes(size as f64)
}

/// What would come of a prediction, beside what the run had.
fn outcome(run: &Run, then: Prediction) -> String {
    let peak: String = match run.heap.peak.filter(|&peak: &u64| peak < then.size) {
        Some(now) => format!("a peak heap of {} in place of {}", size(then.size), size(now)),
        None => "the same peak heap".to_owned(),
    };
    format!(
        "about {} in place of {}, with {peak}",
        plural(then.cycles, "cycle"),
        count(run.cycles.count)
    )
}

fn heap_size(run: &Run, model: &Model<'_>) -> Option<Finding> {
    let bound: u64 = Sizes::usual_bound(run.heap.peak?);
    let sizes: Sizes = Sizes::choose(model, bound, run.heap.limit, spare_memory())?;
    let then: Prediction =
        Some(sizes.advised).filter(|it: &Prediction| is_worth_showing(run, it.saves))?;
    let (action, keys): (String, String) = if run.is_libgc {
        let value: String = libgc::size(then.size);
        (
            format!("Set {INITIAL_HEAP_SIZE}={value}"),
            format!(" variable={INITIAL_HEAP_SIZE} value={value}"),
        )
    } else {
        (format!("Give the heap a capacity of {} from the start", size(then.size)), String::new())
    };
    let evidence: &str = if run.is_libgc && run.heap.is_derived {
        "This run's heap sizes understate its allocation, so record it again for a more reliable figure."
    } else {
        ""
    };
    let texts: [String; 3] = [
        format!("A larger heap would save {}.", saving(run, then.saves)),
        evidence.to_owned(),
        format!("{action}: {}.", outcome(run, then)),
    ];
    let mut finding: Finding = Finding::new("heap_size", priced(then), texts);
    finding.line += &format!(
        "{keys} then_cycles={} then_pause_ns={} then_peak_heap_bytes={}",
        then.cycles, then.pause, then.size
    );
    finding.choices = (sizes.all().count() > 1).then(|| choices(&sizes));
    finding.advised = Some(then);
    Some(finding)
}

fn choices(sizes: &Sizes) -> Table {
    let mut table: Table = Table::new(&[], &["heap", "cycles", "paused", "saves"], &[]);
    for it in sizes.all() {
        table.row([size(it.size), count(it.cycles), time(it.pause as f64), time(it.saves)]);
    }
    table
}

fn heap_full(run: &Run, model: &Model<'_>) -> Option<Finding> {
    let (peak, (room, has_grown)): (u64, (f64, bool)) = (run.heap.peak?, model.late_room());
    let limit: Option<u64> = run.heap.limit.filter(|&it: &u64| peak as f64 >= AT_LIMIT * it as f64);
    let is_full: bool = match limit {
        Some(_) => room < LITTLE_ROOM_AT_LIMIT,
        None => !has_grown && room < if run.is_libgc { LITTLE_ROOM_FOR_LIBGC } else { LITTLE_ROOM },
    };
    let sizes: Option<Sizes> = Sizes::choose(model, Sizes::usual_bound(peak), None, spare_memory());
    let then: Option<Prediction> = sizes.map(|sizes: Sizes| sizes.advised);
    let paused: f64 = run.cycles.pauses.sum().unwrap_or(0) as f64;
    if !is_full || !is_worth_showing(run, then.map_or(paused, |it: Prediction| it.saves)) {
        return None;
    }

    let bound: String = match limit {
        Some(limit) => format!("is at its limit of {}", size(limit)),
        None => format!("has stopped growing at {}", size(peak)),
    };
    let evidence: String = format!("It {bound}, and a cycle frees only {} of it.", percent(room));
    let Some(then) = then else {
        let action: &str =
            "This machine has no memory for a larger heap, so keep fewer objects alive.";
        let texts: [String; 3] = ["The heap is full.".to_owned(), evidence, action.to_owned()];
        return Some(Finding::new("heap_full", Place::Unpriced, texts));
    };
    let action: String = if run.is_libgc {
        let value: String = libgc::size(then.size);
        format!(
            "Raise {MAXIMUM_HEAP_SIZE} or the program's own limit to {value}, and set {INITIAL_HEAP_SIZE} to it"
        )
    } else {
        format!("Keep fewer objects alive, or let the heap grow to {}", size(then.size))
    };
    let claim: String =
        format!("The heap is full. More room would save {}.", saving(run, then.saves));
    let texts: [String; 3] = [claim, evidence, format!("{action}: {}.", outcome(run, then))];
    Some(Finding { advised: Some(then), ..Finding::new("heap_full", priced(then), texts) })
}

fn is_notable(run: &Run, paused: u64) -> bool {
    paused > 0 && paused as f64 >= NOTABLE_SHARE * run.length() as f64
}

fn without_figure(room: &str, why: &str, action: String) -> Finding {
    let claim: String =
        format!("{room} may mean fewer cycles, but this run gives no figure for it.");
    Finding::new("heap_size", Place::Unpriced, [claim, why.to_owned(), action])
}

fn unpredictable(run: &Run, why: Unpredictable) -> Option<Finding> {
    let reason: String = match why {
        Unpredictable::NothingToReplay => return None,
        Unpredictable::CyclesUnknown => {
            "Too many cycles have no record, or no heap sizes.".to_owned()
        }
        Unpredictable::NotStartedByFilling(fill) => format!(
            "Cycles don't seem to be started by a full heap: they begin with about {} of it in use.",
            percent(fill)
        ),
        Unpredictable::Incremental => {
            "In incremental mode libgc collects by what is allocated, however large the heap is."
                .to_owned()
        }
    };
    let action: String = match (run.is_libgc, why) {
        (true, Unpredictable::Incremental) if run.heap.divisor == Some(1) => return None,
        (true, Unpredictable::Incremental) => {
            format!("Try {FREE_SPACE_DIVISOR}=1, which `mark-stats tune --preload` measures.")
        }
        (true, _) => {
            format!("Try a larger {INITIAL_HEAP_SIZE}, and judge it with `mark-stats compare`.")
        }
        (false, _) => {
            "Let more be allocated between cycles, and judge it with `mark-stats compare`."
                .to_owned()
        }
    };
    let paused: u64 = run.cycles.pauses.sum()?.saturating_sub(run.heap.young_pause);
    is_notable(run, paused).then(|| without_figure("More room", &reason, action))
}

fn nursery(run: &Run) -> Option<Finding> {
    let why: String = format!(
        "{} paused for {}, and the run doesn't show how much would survive in a larger nursery.",
        plural(run.heap.young_cycles, "young cycle"),
        time(run.heap.young_pause as f64)
    );
    let action: &str = "Double the nursery, and judge it with `mark-stats compare`.";
    (run.heap.peak.is_some() && is_notable(run, run.heap.young_pause))
        .then(|| without_figure("A larger nursery", &why, action.to_owned()))
}

fn live_growing(run: &Run) -> Option<Finding> {
    let (early, late): (f64, f64) = trend::growth(&run.heap)?;
    let texts: [String; 3] = [
        "What stays live keeps growing: a leak, or a build-up.".to_owned(),
        format!(
            "It rose from {}, a third of the way through the run, to {}.",
            bytes(early),
            bytes(late)
        ),
        "If the program should have levelled off, find what holds on to those objects.".to_owned(),
    ];
    Some(Finding::new("live_growing", Place::Memory, texts))
}

fn fragmentation(run: &Run) -> Option<Finding> {
    let (used, live): (f64, f64) = trend::fragmentation(&run.heap)?;
    let action: &str = if run.is_libgc {
        "libgc never moves an object, so one survivor holds its whole block for objects of that \
         size. Allocate long-lived objects together, apart from short-lived ones."
    } else {
        "Compact or evacuate the sparse blocks, or allocate into their free space first."
    };
    let texts: [String; 3] = [
        "The heap is fragmented.".to_owned(),
        format!(
            "A collection left {} in use, for only {} of live objects.",
            bytes(used),
            bytes(live)
        ),
        action.to_owned(),
    ];
    Some(Finding::new("fragmentation", Place::Memory, texts))
}
