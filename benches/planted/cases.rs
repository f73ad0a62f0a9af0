//! The causes, their healthy twins, and how each is run.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use mark_stats::{
    CycleRecord, Idle, Limit, Loss, Reason, Recorder, RecorderBuilder, Share, Summary, TimeSplit,
};

use crate::crew::{Crew, Rest};
use crate::jobs::{self, Job, Memory, Round};
use crate::machine::{Confinement, Neighbours, Quota, cores, time_queued};
use crate::score::{CYCLES, FEWEST_RIGHT, MOST_FALSE_ALARMS, Outcome, Score, Unavailable, median};
use crate::verdict::{in_words, named, summary_of, verdict};

const PAUSE_MILLIS: [u64; 3] = [1, 10, 100];
/// Cycles this brief, back to back, are mostly estimated under the budget.
const BRIEF_PAUSE: Duration = Duration::from_micros(300);
const BRIEF_CYCLES: usize = 600;
/// A shorter cycle says too little alone, so only the run is judged, and it may say that it can't tell.
const SHORTEST_JUDGED_ALONE: Duration = Duration::from_millis(10);
/// A cycle with one worker comes this often, as it would under `advised_workers`.
const CYCLES_FOR_EACH_BASELINE: usize = 10;
const PATIENCE: Duration = Duration::from_secs(15);
/// Under the quota, a cycle takes ten times its pause.
const PAUSES_OF_PATIENCE: u32 = 15 * CYCLES as u32;
/// A cycle is not the one that was planted if other programs kept it waiting for this much of it.
const DISTURBING_FRACTION: f64 = 0.1;

#[derive(Clone, Copy)]
enum Load {
    None,
    Neighbours,
    /// Milliseconds in each 100.
    Quota(u64),
}

#[derive(Clone, Copy)]
struct Setup {
    job: Job,
    workers: usize,
    cores: usize,
    /// Worker 0 has the first core to itself, and the others share the second.
    is_pinned: bool,
    rest: Rest,
    idle: Option<Idle>,
    memory: Memory,
    load: Load,
    /// The factor by which the heap grows in each cycle.
    growth: f64,
    has_budget: bool,
}

const HEALTHY: Setup = Setup {
    job: jobs::tree,
    workers: 2,
    cores: 2,
    is_pinned: true,
    rest: Rest::Spin,
    idle: None,
    memory: Memory::None,
    load: Load::None,
    growth: 1.0,
    has_budget: true,
};

/// With no reason, any will do: a mutex whose waiters never sleep is only a shared cache line.
type Answer = (Limit, Option<Reason>);

struct Case {
    name: &'static str,
    answer: Answer,
    planted: Setup,
    twin: Setup,
}

fn cases() -> Vec<Case> {
    use Reason::{Interference, LateStart, Lock, Paging, Queued, Throttled};
    let (out_of_work, barrier): ((Limit, Option<Reason>), (Limit, Option<Reason>)) =
        ((Limit::OutOfWork, None), (Limit::Barrier, None));
    let off_cpu = |reason: Reason| (Limit::OffCpu, Some(reason));
    let slow = |reason: Reason| (Limit::SlowScan, Some(reason));

    let two = |job: fn(&Recorder, usize, &Round)| Setup { job, ..HEALTHY };
    let many = |workers: usize, job: fn(&Recorder, usize, &Round)| Setup {
        workers,
        is_pinned: false,
        rest: Rest::Sleep,
        ..two(job)
    };
    let pinned = |setup: Setup| Setup { is_pinned: true, ..setup };
    let leaving = |setup: Setup| Setup { idle: Some(Idle::Leave), ..setup };
    let parked = |setup: Setup| Setup { idle: Some(Idle::Sleep), ..setup };
    let on_one_core = |setup: Setup| Setup { cores: 1, ..setup };
    let loaded = |load: Load| Setup { load, ..HEALTHY };
    let file = |memory: Memory| Setup { memory, ..two(jobs::read_file) };
    let pages = |memory: Memory| Setup { memory, ..two(jobs::write_pages) };
    let (parked_tree, padded): (Setup, Setup) =
        (parked(two(jobs::tree_parked)), two(jobs::padded_counters));

    #[rustfmt::skip]
    let cases = [
        ("a list, 2 workers that spin", out_of_work, two(jobs::list_spinning), HEALTHY),
        ("a list, 8 workers that yield", out_of_work, pinned(many(8, jobs::list_yielding)), HEALTHY),
        ("a list, 8 workers that nap", out_of_work, pinned(many(8, jobs::list_napping)), HEALTHY),
        ("a list, 8 workers that leave", out_of_work, leaving(many(8, jobs::list_leaving)), leaving(HEALTHY)),
        ("a list, 8 parked slots", out_of_work, parked(many(8, jobs::list_parked)), parked_tree),
        ("a serial step", barrier, two(jobs::serial_step), HEALTHY),
        ("8 workers on 1 core", off_cpu(Queued), on_one_core(many(8, jobs::tree)), on_one_core(many(1, jobs::tree))),
        ("8 equal shares on 2 cores", off_cpu(Queued), many(8, jobs::equal_shares), HEALTHY),
        ("16 equal shares on 2 cores", off_cpu(Queued), many(16, jobs::equal_shares), HEALTHY),
        ("64 equal shares on 2 cores", off_cpu(Queued), many(64, jobs::equal_shares), HEALTHY),
        ("8 parked slots on 1 core", off_cpu(Queued), on_one_core(parked(many(8, jobs::tree_parked))), parked_tree),
        ("a busy neighbour on each core", off_cpu(Queued), loaded(Load::Neighbours), HEALTHY),
        ("a quota of 20 ms in 100", off_cpu(Throttled), loaded(Load::Quota(20)), loaded(Load::Quota(400))),
        ("a mutex held for long", off_cpu(Lock), two(jobs::one_long_lock), two(jobs::own_long_locks)),
        ("a heap on disk", off_cpu(Paging), file(Memory::OnDisk), file(Memory::Cached)),
        ("a worker woken late", off_cpu(LateStart), two(jobs::tree_woken_late), HEALTHY),
        ("one shared counter", slow(Interference), two(jobs::one_counter), padded),
        ("counters on one cache line", slow(Interference), two(jobs::counters_on_one_line), Setup { growth: 1.04, ..padded }),
        ("a mutex for each object", (Limit::SlowScan, None), two(jobs::one_brief_lock), two(jobs::own_brief_locks)),
        ("a mutex that puts waiters to sleep", slow(Lock), two(jobs::one_sleepy_lock), two(jobs::own_sleepy_locks)),
        ("first touches of memory", slow(Paging), pages(Memory::Fresh), pages(Memory::Touched)),
    ];
    cases
        .map(|(name, answer, planted, twin): (&str, (Limit, Option<Reason>), Setup, Setup)| Case {
            name,
            answer,
            planted,
            twin,
        })
        .into()
}

pub fn run(score: &mut Score) {
    let lengths: &[u64] = if score.options.quick { &PAUSE_MILLIS[..2] } else { &PAUSE_MILLIS };
    for case in cases() {
        for &millis in lengths {
            let name: String = format!("{}, {millis} ms", case.name);
            score.check(&name, || check(&case, Duration::from_millis(millis)));
        }
        // Loads and disks strike for milliseconds, and so do the time slices of many workers.
        let Setup { workers, load, memory, .. } = case.planted;
        if matches!((workers, load, memory), (2, Load::None, Memory::None)) {
            score.check(&format!("{}, under the budget", case.name), || check_brief(&case));
        }
    }
}

fn check(case: &Case, pause: Duration) -> Result<Outcome> {
    let is_right = |limit: Limit, reason: Option<Reason>| -> bool {
        (limit, case.answer.1.and(reason)) == case.answer
    };
    let (planted, rerun): (Vec<CycleRecord>, usize) = cycles(case.planted, pause)?;
    let (twin, twin_rerun): (Vec<CycleRecord>, usize) = cycles(case.twin, pause)?;
    let wrong: Vec<&CycleRecord> =
        planted.iter().filter(|it: &&CycleRecord| !is_right(it.limit(), it.reason())).collect();
    let false_alarms: Vec<&CycleRecord> =
        twin.iter().filter(|it: &&CycleRecord| it.limit() != Limit::None).collect();
    let right: usize = planted.len() - wrong.len();

    let summaries: [Summary; 2] = [summary_of(&planted)?, summary_of(&twin)?];
    let [of_planted, of_twin]: [Loss<'_>; 2] = summaries.each_ref().map(verdict);
    let is_planted =
        |loss: Loss<'_>| matches!(loss, Loss::Workers(limit, reason) if is_right(limit, reason));
    let is_named: bool = is_planted(of_planted);
    let is_cleared: bool = of_twin == Loss::Workers(Limit::None, None);
    let holds: bool = if pause >= SHORTEST_JUDGED_ALONE {
        is_named && is_cleared && right >= FEWEST_RIGHT && false_alarms.len() <= MOST_FALSE_ALARMS
    } else {
        let cannot_tell: Loss<'_> = Loss::Workers(Limit::Unknown, None);
        // Naming two causes says that it can't tell which is dearer.
        let is_one_of_two: bool =
            matches!(named(&summaries[0])[..], [_, second] if is_planted(second));
        (is_named || is_one_of_two || of_planted == cannot_tell)
            && (is_cleared || of_twin == cannot_tell)
    };
    let text: String = format!(
        "{} and its twin {}; right in {right} of {CYCLES} cycles of {:.1} ms; {} false alarms; {} rerun",
        in_words(&summaries[0]),
        in_words(&summaries[1]),
        median(planted.iter().map(seconds)) * 1e3,
        false_alarms.len(),
        rerun + twin_rerun
    );
    let wrong = wrong.into_iter().map(|it: &CycleRecord| format!("planted: {}", it.line()));
    let alarms = false_alarms.into_iter().map(|it: &CycleRecord| format!("twin: {}", it.line()));
    Ok(Outcome { holds, text, details: wrong.chain(alarms).collect() })
}

/// The verdict on a run of brief cycles must be right, or else what it is with no budget.
fn check_brief(case: &Case) -> Result<Outcome> {
    let (mut holds, mut texts): (bool, Vec<String>) = (true, Vec::new());
    for (setup, answer) in [(case.planted, case.answer), (case.twin, (Limit::None, None))] {
        let kept: Summary = brief_cycles(setup)?;
        let lifted: Summary = brief_cycles(Setup { has_budget: false, ..setup })?;
        let is_right: bool = matches!(
            verdict(&kept), Loss::Workers(limit, reason) if (limit, answer.1.and(reason)) == answer
        );
        holds &= is_right || verdict(&kept) == verdict(&lifted);
        let (estimated, cycles): (u64, u64) = (kept.estimated_cycles(), kept.cycles());
        holds &= estimated > cycles / 2;
        let [kept, lifted]: [String; 2] = [&kept, &lifted].map(in_words);
        texts.push(format!("{kept} ({lifted} without; {estimated} of {cycles} estimated)"));
    }
    Ok(Outcome { holds, text: texts.join(" and its twin "), details: Vec::new() })
}

fn brief_cycles(setup: Setup) -> Result<Summary> {
    let _confinement: Confinement = Confinement::to(&cores(setup.cores)?)?;
    let objects: usize = calibrate(setup, BRIEF_PAUSE)? as usize;
    on_a_crew(setup, |crew: &Crew| {
        let mut records: Vec<CycleRecord> = Vec::new();
        for number in 0..BRIEF_CYCLES {
            let is_baseline: bool = number % CYCLES_FOR_EACH_BASELINE == 0 && setup.idle.is_none();
            let workers: usize = if is_baseline { 1 } else { setup.workers };
            let record: CycleRecord =
                crew.collect(Round::new(workers, objects, BRIEF_PAUSE, setup.memory)?);
            records.extend((!is_baseline).then_some(record));
        }
        summary_of(&records)
    })
}

fn seconds(record: &CycleRecord) -> f64 {
    record.wall().expect("the clock is sound").as_secs_f64()
}

/// Seconds for which workers that never gave up their CPUs were off them, as a hypervisor causes.
fn stolen(record: &CycleRecord) -> f64 {
    let off_cpu: Option<Duration> =
        record.split().and_then(|split: TimeSplit| split.get(Share::OffCpu));
    let has_blocked: bool = record.work().voluntary_switches() != Some(0);
    off_cpu.filter(|_| !has_blocked).unwrap_or_default().as_secs_f64()
}

/// A thread of its own owns the cycles, so that what it attaches to ends with it.
fn on_a_crew<R: Send>(setup: Setup, work: impl FnOnce(&Crew) -> Result<R> + Send) -> Result<R> {
    let mut builder: RecorderBuilder = Recorder::builder(setup.workers);
    if let Some(idle) = setup.idle {
        builder.idle_workers(idle);
    }
    let recorder: Recorder = builder.budget(setup.has_budget).build()?;
    let own = || {
        let own_cores: Vec<usize> = if setup.is_pinned { cores(2)? } else { Vec::new() };
        let crew: Crew = Crew::start(recorder, setup.job, setup.rest, own_cores.get(1).copied());
        let _here: Option<Confinement> =
            own_cores.first().map(|&core: &usize| Confinement::to(&[core])).transpose()?;
        work(&crew)
    };
    thread::scope(|scope: &thread::Scope<'_, '_>| scope.spawn(own).join().expect("no case panics"))
}

/// How many objects make a cycle last for about `pause`.
fn calibrate(setup: Setup, pause: Duration) -> Result<f64> {
    on_a_crew(setup, |crew: &Crew| {
        let time = |objects: f64| {
            let round = || Round::new(setup.workers, objects as usize, pause, setup.memory);
            let times = (0..3).map(|_| {
                // Other programs stretch the wall time, but not the CPU time.
                let record: CycleRecord = crew.collect(round()?);
                Ok(seconds(&record).min(
                    record.work().cpu_time().map_or(f64::MAX, |it: Duration| it.as_secs_f64()),
                ))
            });
            anyhow::Ok(times.collect::<Result<Vec<_>>>()?.into_iter().fold(f64::MAX, f64::min))
        };
        // Waking many threads may take all of a short pause, so the work adds at least half of one.
        let (empty, pause): (f64, f64) = (time(0.0)?, pause.as_secs_f64());
        let wanted: f64 = pause.max(empty + pause / 2.0);
        let mut objects: f64 = 2.0;
        loop {
            match time(objects)? {
                taken if taken < empty + (wanted - empty) / 2.0 => objects *= 2.0,
                taken => return Ok(objects * (wanted - empty) / (taken - empty)),
            }
        }
    })
}

/// Also gives how many cycles were run again, because other programs had disturbed them.
fn cycles(setup: Setup, pause: Duration) -> Result<(Vec<CycleRecord>, usize)> {
    let cores: Vec<usize> = cores(setup.cores)?;
    let _confinement: Confinement = Confinement::to(&cores)?;
    let (objects, mut size): (f64, f64) = (calibrate(setup, pause)?, 1.0);
    // A neighbour or a quota strikes some brief cycles and spares others. A cycle that took little
    // longer than without them has no cause to find.
    let (_neighbours, _quota, shortest): (Option<Neighbours>, Option<Quota>, Duration) = match setup
        .load
    {
        Load::None => (None, None, Duration::ZERO),
        Load::Neighbours => (Some(Neighbours::on(&cores)), None, pause * 3 / 2),
        Load::Quota(millis @ 200..) => {
            (None, Some(Quota::of(millis).context(Unavailable)?), Duration::ZERO)
        }
        Load::Quota(millis) => {
            (None, Some(Quota::of(millis).context(Unavailable)?), pause + Duration::from_millis(30))
        }
    };

    on_a_crew(setup, |crew: &Crew| {
        let mut collect = |workers: usize| {
            // It starts again before the pause has doubled.
            size = if size < 2.0 { size * setup.growth } else { 1.0 };
            let round: Round = Round::new(workers, (objects * size) as usize, pause, setup.memory)?;
            let before: f64 = time_queued()?;
            anyhow::Ok((crew.collect(round), time_queued()? - before))
        };
        // The first cycle starts the threads and touches their stacks.
        collect(setup.workers)?;
        let (mut records, mut rerun, start): (Vec<CycleRecord>, usize, Instant) =
            (Vec::new(), 0, Instant::now());
        // With a core for each worker and no load planted, only other programs make workers queue.
        let has_own_cores: bool = setup.workers <= setup.cores && shortest.is_zero();
        while records.len() < CYCLES {
            ensure!(
                start.elapsed() < PATIENCE + pause * PAUSES_OF_PATIENCE,
                "too few cycles had the load that was wanted"
            );
            let needs_baseline: bool = (records.len() + rerun) % CYCLES_FOR_EACH_BASELINE == 0;
            if needs_baseline && has_own_cores && setup.idle.is_none() {
                collect(1)?;
            }
            let (record, queued): (CycleRecord, f64) = collect(setup.workers)?;
            if has_own_cores && queued.max(stolen(&record)) > seconds(&record) * DISTURBING_FRACTION
            {
                rerun += 1;
            } else if record.wall() >= Some(shortest) {
                records.push(record);
            }
        }
        let has_read: bool =
            records.iter().all(|it: &CycleRecord| it.work().major_faults() > Some(0));
        if matches!(setup.memory, Memory::OnDisk) && !has_read {
            return Err(anyhow!("the file stays in memory").context(Unavailable));
        }
        Ok((records, rerun))
    })
}
