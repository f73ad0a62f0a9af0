//! A summary's headline and findings.

use std::time::Duration;

use mark_stats::{
    Clock, CpuGroup, Cycle, CycleRecord, Idle, Loss, ManualCpuClock, Phase, PhaseSpec, Recorder,
    Summary,
};

use crate::support::{Clocks, ms, number, value};

const MS: u64 = 1_000_000;
const MIB: u64 = 1 << 20;

/// A collector with libgc's phases, unless its pause has another name.
struct Collector {
    clocks: Clocks,
    recorder: Recorder,
    pause: Phase,
    steps: [Phase; 5],
}

/// One cycle. Times are microseconds.
#[derive(Clone, Copy, Default)]
struct Plan {
    /// The program runs for this long first.
    gap: u64,
    stop: u64,
    /// Each worker's scan. It then waits for the longest.
    scans: &'static [u64],
    /// Each worker is queued for this long within its scan, on top of that.
    queued: u64,
    reclaim: u64,
}

const SERIAL: Plan = Plan { gap: 100_000, stop: 0, scans: &[82_000], queued: 0, reclaim: 18_000 };

impl Collector {
    fn new(pause: &str, workers: usize, cpus: usize) -> Self {
        let clocks = Clocks { cpu: ManualCpuClock::with_scheduler(cpus), ..Clocks::default() };
        let mut builder = clocks.builder(workers);
        let pause = builder.phase(PhaseSpec::pause(pause));
        let steps = ["prepare", "stop_world", "mark", "start_world", "reclaim"].map(|name| {
            let spec = PhaseSpec::pause(name).within(pause);
            builder.phase(if name == "mark" { spec.parallel() } else { spec })
        });
        Self { recorder: builder.idle_workers(Idle::Sleep).build().unwrap(), clocks, pause, steps }
    }

    fn collect(&self, plan: Plan) -> CycleRecord {
        self.collect_with(plan, |_| ())
    }

    fn collect_with(&self, plan: Plan, describe: impl FnOnce(&mut Cycle)) -> CycleRecord {
        let Self { clocks, recorder, pause, steps: [_, stop, mark, _, reclaim] } = self;
        clocks.idle(plan.gap * 1000);
        let mut cycle = recorder.begin_cycle().unwrap();
        describe(&mut cycle);
        cycle.begin(*pause).unwrap();
        crate::run(clocks, &mut cycle, *stop, plan.stop * 1000);
        cycle.begin(*mark).unwrap();
        let (began, longest) = (clocks.wall.now(), plan.scans.iter().max().unwrap_or(&50_000));
        for (index, scan) in plan.scans.iter().enumerate() {
            clocks.wall.set(began);
            let mut worker = recorder.join(index).unwrap();
            worker.scan(|_| {
                clocks.busy(scan * 1000);
                clocks.idle(plan.queued * 1000);
                clocks.cpu.queue_thread(Duration::from_micros(plan.queued));
            });
            clocks.idle((longest - scan) * 1000);
        }
        clocks.at(began.raw() + (longest + plan.queued) * 1000);
        cycle.end(*mark).unwrap();
        crate::run(clocks, &mut cycle, *reclaim, plan.reclaim * 1000);
        cycle.end(*pause).unwrap();
        cycle.finish().unwrap().to_record()
    }

    fn summary_of(self, plans: &[Plan]) -> Summary {
        plans.iter().for_each(|&plan| drop(self.collect(plan)));
        self.recorder.summary()
    }
}

/// Also checks that a stored summary has the same findings, and that the table leads with them.
fn lines(summary: &Summary) -> Vec<String> {
    let of =
        |it: &Summary| it.findings().iter().map(|it| it.line().to_string()).collect::<Vec<_>>();
    #[cfg(feature = "serde")]
    {
        let loaded: Summary =
            postcard::from_bytes(&postcard::to_allocvec(summary).unwrap()).unwrap();
        assert_eq!(
            (&loaded, of(&loaded), loaded.headline()),
            (summary, of(summary), summary.headline())
        );
    }
    let lead = (1..).zip(summary.findings()).map(|(rank, finding)| format!(" {rank}. {finding}"));
    let lead = summary.headline() + &lead.collect::<String>();
    assert!(summary.to_string().replace('\n', " ").starts_with(&lead), "{summary}");
    of(summary)
}

fn names(summary: &Summary) -> Vec<String> {
    lines(summary).iter().map(|line| value(line, "finding").unwrap().to_owned()).collect()
}

#[test]
fn with_one_worker_marking_comes_before_a_shorter_serial_phase() {
    let summary = Collector::new("gc", 1, 2).summary_of(&[SERIAL; 2]);
    assert_eq!(
        summary.headline(),
        "GC took 50.0% of this run: 200 ms of 400 ms, in 2 cycles. The phase `gc/mark` was 82.0% of that."
    );
    // Two CPUs could at most halve each, and untried sharing is expected to give 60% of that.
    let expected = [
        "finding=one_worker saves_ns=49000000 saves_least_ns=0 saves_most_ns=82000000",
        "finding=serial_phase saves_ns=10800000 saves_least_ns=0 saves_most_ns=18000000 phase=gc/reclaim",
    ];
    assert_eq!(lines(&summary), expected);
    assert_eq!(summary.pause_share(), Some(0.5));
    let claim = "Only one thread marked, with 2 CPUs available. Using every CPU might save 49.0 ms (12.2% of the run; \
        at most 82.0 ms).";
    assert_eq!(summary.findings()[0].claim(), claim);

    let record = Collector::new("gc", 8, 2).collect(SERIAL);
    assert_eq!(record.verdict().headline(), "One thread marked, with CPUs to spare");
    assert!(names(&Collector::new("gc", 1, 1).summary_of(&[SERIAL])).is_empty());
}

#[test]
fn a_user_of_libgc_is_given_variables_and_an_author_changes_of_code() {
    let actions = |pause, plan| {
        let summary = Collector::new(pause, 2, 2).summary_of(&[plan]);
        summary.findings().iter().map(|it| it.action().to_owned()).collect::<Vec<_>>()
    };
    let list = Plan { scans: &[80_000, 0], ..SERIAL };
    let unseen = Plan { scans: &[], ..SERIAL };
    assert!(Collector::new("gc", 2, 2).summary_of(&[unseen]).headline().ends_with("in 1 cycle."));
    for (plan, rank, user, author) in [
        (SERIAL, 0, "add `markers` to MARK_STATS", "Try more workers"),
        (SERIAL, 1, "a larger heap", "share it among the workers"),
        (list, 0, "a lower GC_MARKERS", "Share work sooner"),
        (unseen, 0, "libgc 8.2 with thread names", "join the phase"),
    ] {
        assert!(actions("pause", plan)[rank].contains(user), "{:?}", actions("pause", plan));
        assert!(actions("gc", plan)[rank].contains(author), "{:?}", actions("gc", plan));
    }
    assert_eq!(
        lines(&Collector::new("gc", 2, 2).summary_of(&[unseen]))[0],
        "finding=workers limit=unknown"
    );
}

#[test]
fn queued_workers_are_to_be_fewer_only_if_they_outnumber_the_cpus() {
    let action = |pause, scans: &'static [u64]| {
        let plan = Plan { scans, queued: 40_000, reclaim: 0, ..SERIAL };
        let summary = Collector::new(pause, scans.len(), 2).summary_of(&[plan]);
        summary.findings()[0].action().to_owned()
    };
    assert!(action("pause", &[40_000; 2]).contains("run it where cores are free"));
    assert!(action("gc", &[40_000; 2]).contains("keep cores free for the workers"));
    assert!(action("pause", &[40_000; 4]).starts_with("Set GC_MARKERS to no more than"));
    assert!(action("gc", &[40_000; 4]).starts_with("Use no more workers than"));
}

#[test]
fn pauses_are_too_brief_to_tell_only_if_no_loss_of_the_workers_is_named() {
    let summary = |scans, queued| {
        let plan = Plan { scans, queued, ..Plan::default() };
        Collector::new("gc", 2, 2).summary_of(&[plan; 9])
    };
    let uneven = summary(&[400, 200], 0);
    assert!(uneven.findings()[0].claim().starts_with("The pauses are too brief"), "{uneven}");

    let also_queued = summary(&[600, 100], 400);
    let [finding] = &also_queued.findings()[..] else { panic!("{also_queued}") };
    assert!(finding.claim().starts_with("Workers were queued"), "{also_queued}");
}

#[test]
fn a_run_that_is_seldom_paused_is_told_that_gc_is_no_problem() {
    let names_at = |gap| names(&Collector::new("gc", 1, 2).summary_of(&[Plan { gap, ..SERIAL }]));
    assert_eq!(names_at(100_000_000), ["gc_is_cheap"]);
    assert_eq!(names_at(1_950_000), ["gc_is_cheap"]);
    assert!(names_at(1_850_000).is_empty());
    assert_eq!(names_at(1_000_000), ["one_worker"]);
    assert_eq!(names_at(3000), ["one_worker", "serial_phase"]);
}

#[test]
fn a_slow_stop_is_priced_whole_and_is_not_to_be_shared() {
    let plan = Plan { stop: 60_000, scans: &[5000, 5000], reclaim: 0, ..SERIAL };
    let collector = Collector::new("gc", 2, 2);
    assert!(collector.collect(plan).verdict().to_string().contains("thread that is slow to stop"));
    let summary = collector.summary_of(&[plan; 9]);
    let [finding] = &summary.findings()[..] else { panic!("{summary}") };
    let price = finding.price().unwrap();
    assert_eq!((price.loss(), Some(price.likely())), (Loss::SerialPhase("gc/stop_world"), ms(600)));
    assert!(finding.action().starts_with("Find the thread that is slow to stop"));
}

#[test]
fn requests_and_rare_causes_that_hold_most_of_the_pause_time_are_found() {
    let first = |cause, long_cycles, short_cycles| {
        let collector = Collector::new("gc", 1, 1);
        for _ in 0..long_cycles {
            collector.collect_with(SERIAL, |cycle| cycle.set_cause(cause));
        }
        let short = Plan { scans: &[1000], reclaim: 0, ..SERIAL };
        for _ in 0..short_cycles {
            collector.collect_with(short, |cycle| cycle.set_cause("allocation"));
        }
        lines(&collector.recorder.summary()).into_iter().next().unwrap_or_default()
    };
    // Two usual cycles would run in their place.
    let line = first("low memory", 2, 10);
    assert_eq!(
        (value(&line, "cause"), number(&line, "saves_ns")),
        (Some("low%20memory"), 198 * MS)
    );
    assert_eq!(number(&first("requested", 2, 0), "saves_ns"), 100 * MS);
    assert_eq!([first("low memory", 2, 2), first("allocation failure", 2, 10)], ["", ""]);
}

#[test]
fn a_parallel_loss_is_added_up_over_the_cycles() {
    let list = Plan { scans: &[80_000, 0], reclaim: 0, ..SERIAL };
    let tree = Plan { scans: &[40_000, 38_000], ..list };
    let summary = Collector::new("gc", 2, 2).summary_of(&[list, tree, list]);
    let [line] = &lines(&summary)[..] else { panic!("{summary}") };
    assert_eq!((value(line, "limit"), number(line, "saves_ns")), (Some("out_of_work"), 81 * MS));
    let evidence =
        "It was the workers' largest loss in 2 of 3 cycles, with up to 2 workers on 2 CPUs.";
    assert_eq!(summary.findings()[0].evidence(), evidence);
    assert!(names(&Collector::new("gc", 2, 2).summary_of(&[Plan { gap: 0, ..tree }])).is_empty());
}

#[test]
fn a_loss_no_longer_than_a_wake_up_is_named_only_if_it_is_much_of_the_pause() {
    let limit = |scans| {
        let plan = Plan { scans, ..Plan::default() };
        let lines = lines(&Collector::new("gc", 2, 2).summary_of(&[plan; 5]));
        value(&lines[0], "limit").unwrap().to_owned()
    };
    assert_eq!(limit(&[1000, 500]), "unknown");
    assert_eq!([limit(&[10_000, 5000]), limit(&[500, 0])], ["out_of_work"; 2]);
}

#[test]
fn a_summary_of_records_has_the_recorders_findings_once_it_is_given_the_time() {
    let collector = Collector::new("gc", 1, 2);
    let mut summary = Summary::of(&collector.collect(SERIAL));
    summary.add(&collector.collect(SERIAL)).unwrap();
    assert!(summary.headline().starts_with("GC paused the program for 200 ms, in 2 cycles."));
    assert!(summary.findings()[0].claim().contains("24.5% of the pauses"));
    summary.set_elapsed(ms(400).unwrap());
    assert_eq!(summary.to_string()[..400], collector.recorder.take_summary().to_string()[..400]);
    assert!(collector.recorder.summary().prices().is_empty());
}

#[test]
fn allocation_follows_from_the_heap_before_and_after() {
    let collector = Collector::new("gc", 1, 1);
    let collect = |before, after, live: Option<u64>| {
        let record = collector.collect_with(SERIAL, |cycle| {
            cycle.set_heap_before(before * MIB);
            cycle.set_heap_after(after * MIB);
            live.into_iter().for_each(|live| cycle.set_live(live * MIB));
        });
        record.allocated_bytes().map(|bytes| bytes / MIB)
    };
    assert_eq!([collect(10, 4, Some(3)), collect(24, 5, None)], [None, Some(20)]);
    let headline = || collector.recorder.summary().headline();
    assert!(headline().ends_with("Up to 3.00 MiB stayed live, of 20.0 MiB allocated."));

    // The count of live bytes is now of a much smaller heap.
    assert_eq!(collect(55, 40, None), Some(50));
    collector.recorder.set_final_heap(30 * MIB, 80 * MIB);
    assert!(headline().ends_with("Up to 40.0 MiB stayed in use, of 100 MiB allocated."));
    assert_eq!(collector.recorder.summary().peak_heap_bytes(), Some(80 * MIB));
    lines(&collector.recorder.summary());
}

#[test]
fn runs_with_different_workers_give_one_table_and_a_baseline() {
    let run = |scans: &[&'static [u64]], heaps: &[u64]| {
        let collector = Collector::new("gc", 2, 2);
        for (&scans, heap) in scans.iter().zip(heaps) {
            let plan = Plan { scans, ..Plan::default() };
            collector.collect_with(plan, |cycle| cycle.set_heap_after(heap * MIB));
        }
        collector.recorder.summary()
    };
    // Its markers start after a first, tiny cycle.
    let mut two = run(&[&[10], &[60_000; 2], &[60_000; 2]], &[0, 50, 50]);
    assert!(two.kind("full").unwrap().scaling().is_none() && names(&two).is_empty());

    two.add_baseline(&run(&[&[10], &[60_000], &[60_000]], &[0, 50, 50])).unwrap();
    let rows = two.kind("full").unwrap().scaling().unwrap().rows();
    assert_eq!(rows.map(|row| format!("{:.2}", row.speedup())).collect::<Vec<_>>(), ["1.00"; 2]);
    let line = &lines(&two)[0];
    assert_eq!((value(line, "reason"), number(line, "saves_ns") / MS), (Some("interference"), 59));
    assert_eq!((two.cycles(), two.prices()[0].most().as_millis()), (3, 59));
    assert!(two.add_baseline(&Collector::new("other", 2, 2).recorder.summary()).is_err());
}

#[test]
fn a_concurrent_phase_that_fills_the_run_is_not_cheap_and_its_loss_has_no_price() {
    let clocks = Clocks { cpu: ManualCpuClock::with_scheduler(2), ..Clocks::default() };
    let mut builder = clocks.builder(2);
    let trace = builder.phase(PhaseSpec::concurrent("trace").parallel());
    let recorder = builder.idle_workers(Idle::Sleep).build().unwrap();
    let mut cycle = recorder.cycle();
    cycle.begin(trace).unwrap();
    recorder.worker(1).scan(|_| ());
    recorder.worker(0).scan(|_| clocks.busy(100 * MS));
    cycle.end(trace).and(cycle.finish()).unwrap();
    let summary = recorder.summary();
    assert!(summary.headline().ends_with("GC also worked for 100 ms while the program ran."));
    assert_eq!(lines(&summary), ["finding=workers limit=barrier"]);
}

#[test]
fn threads_that_the_collector_keeps_out_are_not_out_of_work() {
    let clocks = Clocks { cpu: ManualCpuClock::with_scheduler(2), ..Clocks::default() };
    let recorder = clocks.builder(2).idle_workers(Idle::Sleep).build().unwrap();
    recorder.slot(1).unwrap().attach(CpuGroup::GC_PARALLEL_WORKERS).unwrap();
    let collect = || {
        let mut cycle = recorder.cycle();
        cycle.set_single_threaded("it marks under a time limit");
        recorder.worker(0).scan(|_| clocks.busy(10 * MS));
        cycle.finish().unwrap().to_record()
    };
    let record = std::thread::scope(|scope| scope.spawn(collect).join().unwrap());
    assert_eq!(record.workers().count(), 1);
    let why = "The collector kept to one thread: it marks under a time limit.";
    assert!(record.verdict().to_string().contains(why), "{record}");
    assert_eq!(
        (names(&recorder.summary()), recorder.summary().findings()[0].evidence()),
        (vec!["one_worker".to_owned()], why)
    );
}

#[test]
fn gc_cpu_time_says_what_it_leaves_out() {
    let collector = Collector::new("gc", 1, 1);
    let note = "GC CPU leaves out 18.0 ms of serial pause time";
    assert!(collector.collect(SERIAL).to_string().contains(note));
    assert!(collector.recorder.take_summary().to_string().contains(note));
    assert!(!collector.collect(Plan { reclaim: 100, ..SERIAL }).to_string().contains("leaves out"));

    let hidden = collector.collect_with(SERIAL, Cycle::set_threads_hidden);
    assert_eq!(hidden.cpu().gc_total(), None);
}

#[test]
fn one_refused_call_leaves_only_its_own_cycle_out_of_the_advice() {
    let collector = Collector::new("gc", 2, 2);
    collector.collect_with(SERIAL, |_| drop(collector.recorder.worker(9)));
    assert_eq!(collector.recorder.summary().warnings(), ["1 call refused so far"]);
    let follow = |_| {
        let workers = collector.recorder.advised_workers();
        collector.collect(Plan { scans: &[80_000, 0][..workers], ..SERIAL });
        workers
    };
    assert_eq!((0..12).map(follow).collect::<Vec<_>>()[8..], [1; 4]);
}

#[test]
fn more_workers_are_priced_by_what_they_gave_and_not_advised_to_a_run_that_has_them() {
    let one = Plan { scans: &[80_000], reclaim: 0, ..SERIAL };
    let two = Plan { scans: &[50_000; 2], ..one };
    assert!(names(&Collector::new("gc", 2, 2).summary_of(&[one, two, one])).is_empty());

    let mut summary = Collector::new("gc", 2, 2).summary_of(&[one]);
    summary.add_baseline(&Collector::new("gc", 2, 2).summary_of(&[two])).unwrap();
    assert_eq!(number(&lines(&summary)[0], "saves_ns"), 30 * MS);
    assert_eq!(summary.findings()[0].evidence(), "More workers were 1.60× as fast in another run.");
    assert_eq!(Some(summary.prices()[0].least()), ms(15));
}

#[test]
fn a_gain_from_two_workers_to_four_says_nothing_of_a_cycle_that_had_one() {
    let [two, four] = [(); 2].map(|()| Collector::new("gc", 4, 4));
    two.collect_with(SERIAL, |cycle| {
        cycle.set_single_threaded("it had to");
        cycle.set_heap_after(MIB);
    });
    for (collector, scans) in [(&two, &[60_000; 2][..]), (&four, &[50_000; 4])].repeat(2) {
        let plan = Plan { scans, ..Plan::default() };
        collector.collect_with(plan, |cycle| cycle.set_heap_after(50 * MIB));
    }
    let one_worker = |summary: &Summary| {
        let price = summary.prices().into_iter().find(|it| it.loss() == Loss::OneWorker).unwrap();
        [price.least(), price.likely(), price.most()]
    };
    let mut two = two.recorder.summary();
    let alone = one_worker(&two);
    two.add_baseline(&four.recorder.summary()).unwrap();
    let rows = two.kind("full").unwrap().scaling().unwrap().rows();
    assert_eq!(rows.map(|row| row.workers()).collect::<Vec<_>>(), [2, 4]);
    assert_eq!(one_worker(&two), alone);
}

#[test]
fn a_scan_that_is_a_little_slower_than_another_runs_may_save_all_of_the_difference() {
    let run = |scans| Collector::new("gc", 2, 2).summary_of(&[Plan { scans, ..Plan::default() }]);
    let mut two = run(&[36_000; 2]);
    two.add_baseline(&run(&[60_000])).unwrap();
    let price = two.prices()[0];
    assert!(price.likely() < price.most(), "{price:?}");
    assert!(price.most().abs_diff(Duration::from_millis(6)).as_nanos() <= 1, "{price:?}");
}

#[test]
fn a_serial_incremental_collector_is_judged_by_its_pauses_and_not_its_cycles() {
    let clocks = Clocks { cpu: ManualCpuClock::with_scheduler(2), ..Clocks::default() };
    let mut builder = clocks.builder(1);
    let mark = crate::parallel_pause(&mut builder, "mark");
    let sweep = builder.phase(PhaseSpec::pause("sweep"));
    let recorder = builder.build().unwrap();
    let mut cycle = recorder.cycle();
    for _ in 0..10 {
        clocks.idle(6 * MS);
        cycle.repeat(mark).unwrap();
        recorder.worker(0).scan(|_| clocks.busy(MS));
        cycle.end(mark).unwrap();
    }
    crate::run(&clocks, &mut cycle, sweep, 30 * MS);
    assert_eq!(cycle.finish().unwrap().verdict().phase().unwrap().path(), "sweep");
    let summary = recorder.summary();
    let headline = "GC took 40.0% of this run: 40.0 ms of 100 ms, in 1 cycle. The phase `sweep` was 75.0% of that.";
    assert_eq!(summary.headline(), headline);
    assert_eq!(names(&summary), ["serial_phase", "one_worker"]);
}

#[test]
fn what_held_up_a_serial_phase_is_priced_too() {
    let collector = Collector::new("gc", 2, 2);
    collector.clocks.cpu.set_steal_share(0.25);
    let plan = Plan { scans: &[10_000; 2], reclaim: 40_000, ..SERIAL };
    let record =
        collector.collect_with(plan, |_| collector.clocks.cpu.throttle_for(ms(8).unwrap()));
    let prices =
        record.prices().into_iter().map(|it| (it.likely().as_millis(), it.most().as_millis()));
    // Sharing halves the 32 ms that were not throttled. A quarter of the 40 ms was stolen.
    assert_eq!(prices.collect::<Vec<_>>(), [(16, 20), (10, 10), (8, 8)]);
}

#[test]
fn a_serial_phase_is_shared_among_the_cpus_and_a_stop_is_saved_whole() {
    let plan = Plan { scans: &[10_000; 4], stop: 8000, reclaim: 20_000, ..SERIAL };
    let record = Collector::new("gc", 4, 4).collect(plan);
    let prices =
        record.prices().into_iter().map(|it| [it.least(), it.most()].map(|it| it.as_micros()));
    assert_eq!(prices.collect::<Vec<_>>(), [[11_250, 15_000], [6000, 8000]]);
}

#[test]
fn throttling_that_the_workers_met_is_not_priced_again_in_a_serial_phase() {
    let collector = Collector::new("gc", 1, 1);
    let plan = Plan { scans: &[10_000], queued: 2000, ..SERIAL };
    let record =
        collector.collect_with(plan, |_| collector.clocks.cpu.throttle_for(ms(5).unwrap()));
    assert_eq!(Some(record.prices()[0].likely()), ms(5));
}

#[test]
fn concurrent_cpu_time_is_spread_over_the_cpus_in_judging_whether_gc_is_cheap() {
    let first_finding = |cpus| {
        let clocks = Clocks { cpu: ManualCpuClock::with_scheduler(cpus), ..Clocks::default() };
        let mut builder = clocks.builder(1);
        let trace = builder.phase(PhaseSpec::concurrent("trace").parallel());
        let recorder = builder.build().unwrap();
        clocks.idle(900 * MS);
        let mut cycle = recorder.cycle();
        cycle.begin(trace).unwrap();
        recorder.worker(0).scan(|_| clocks.busy(100 * MS));
        cycle.end(trace).and(cycle.finish()).unwrap();
        names(&recorder.summary())
    };
    assert_eq!([1, 4].map(first_finding), [vec![], vec!["gc_is_cheap"]]);
}

#[test]
fn a_rare_cause_with_under_half_of_the_pause_time_has_no_price() {
    let collector = Collector::new("gc", 1, 1);
    collector.collect_with(SERIAL, |cycle| cycle.set_cause("low memory"));
    let summary = collector.summary_of(&[Plan { scans: &[12_000], ..SERIAL }; 4]);
    assert_eq!(summary.prices(), []);
}
