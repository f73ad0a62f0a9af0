//! What each cure would save, and that it follows the figures smoothly.

use mark_stats::{Loss, Price};

use super::State::*;
use super::Step::*;
use super::*;

fn loss((limit, reason): Answer) -> Loss<'static> {
    Loss::Workers(limit, reason)
}

/// The least, the likely and the most, in microseconds.
fn price(record: &CycleRecord, answer: Answer) -> [u64; 3] {
    let price = record.prices().into_iter().find(|price| price.loss() == loss(answer));
    let times = price.map_or([Duration::ZERO; 3], |it| [it.least(), it.likely(), it.most()]);
    times.map(|time| (time.as_nanos() as f64 / 1e3).round() as u64)
}

fn named(record: &CycleRecord) -> Vec<Loss<'_>> {
    record.prices().iter().filter(|price| price.is_named()).map(Price::loss).collect()
}

#[test]
fn a_list_costs_what_the_cpus_could_have_shared() {
    let workers = crew(&[Scan(&[Run(8000)])], 7, &[Wait(&[Sleep(8000)])]);
    // The range is 15% wider on each side, and starts 4% of the phase lower.
    assert_eq!(price(&on(8, &workers), OUT_OF_WORK), [5630, 7000, 8000]);
    assert_eq!(price(&on(2, &workers), OUT_OF_WORK), [3080, 4000, 4600]);
    assert_eq!(price(&on(1, &workers), OUT_OF_WORK), [0; 3]);
    assert_eq!(named(&on(2, &workers)), [loss(OUT_OF_WORK)]);
    assert_says(&on(2, &workers), "Fixing it would save 3.08 ms to 4.60 ms of pause time.");
}

#[test]
fn queueing_costs_what_the_phase_took_beyond_its_busiest_worker() {
    let shared = [Scan(&[Run(2000), Queue(6000)]), Wait(&[])];
    assert_eq!(price(&on(2, &[&shared[..]; 8]), QUEUED), [4780, 6000, 6900]);
}

#[test]
fn a_cure_saves_nothing_where_the_cpus_are_full_without_it() {
    let blocked = [Scan(&[Run(2000), Sleep(6000)]), Wait(&[])];
    let lock = (Limit::OffCpu, Some(Reason::Lock));
    assert_eq!(
        [8, 4, 2].map(|cpus| price(&on(cpus, &[&blocked[..]; 8]), lock)[1]),
        [6000, 4000, 0]
    );
}

#[test]
fn two_causes_whose_ranges_overlap_are_both_named() {
    let record = on(2, &[&[Scan(&[Run(6000), Queue(4000)])], &[Wait(&[Sleep(10_000)])]]);
    assert_eq!(named(&record), [loss(QUEUED), loss(OUT_OF_WORK)]);
    assert_says(&record, "Workers ran out of work too, which may cost as much");

    let record = on(2, &[&[Scan(&[Run(9500), Queue(500)])], &[Wait(&[Sleep(10_000)])]]);
    assert_eq!(named(&record), [loss(OUT_OF_WORK)]);
    assert!(!record.verdict().to_string().contains(" too,"));
}

#[test]
fn a_quota_costs_only_what_the_kernel_says_was_throttled() {
    let throttled = (Limit::OffCpu, Some(Reason::Throttled));
    let play = |states: &[State]| on(2, &[&[Scan(states), Wait(&[])][..]; 2]);
    let record = play(&[Run(10_000), Queue(9800), ThrottleFor(200)]);
    assert_reads(&record, QUEUED);
    assert_eq!([QUEUED, throttled].map(|it| price(&record, it)[1]), [9800, 200]);
    assert_reads(&play(&[Run(10_000), Queue(200), ThrottleFor(9800)]), throttled);
}

#[test]
fn time_that_a_hypervisor_took_is_named_where_the_machine_shows_steal_time() {
    let play = |share| {
        let machine = Machine::with_cpus(2);
        machine.clocks.cpu.set_steal_share(share);
        machine.play(None, &[&[Scan(&[Run(6000), Stolen(4000)]), Wait(&[])][..]; 2])
    };
    assert_reads(&play(0.0), (Limit::OffCpu, None));
    for share in [0.02, 0.4] {
        let stolen = (Limit::OffCpu, Some(Reason::Stolen));
        assert_reads(&play(share), stolen);
        assert_eq!(price(&play(share), stolen)[1], 4000);
    }
    assert_says(&play(0.4), "the hypervisor took 40.0% of the machine's CPU time");
}

#[test]
fn time_queued_in_waits_while_cpus_were_free_may_have_been_sleep() {
    let idle = [Scan(&[Run(1000)]), Wait(&[Sleep(0), Wake(7000)])];
    let record = on(8, &crew(&[Scan(&[Run(8000)])], 3, &idle));
    assert_eq!(price(&record, QUEUED)[0], 0);
    assert_reads(&record, OUT_OF_WORK);

    // Here the worker with work was queued too.
    assert_reads(&on(8, &crew(&[Scan(&[Run(4000), Queue(4000)])], 3, &idle)), QUEUED);
}

#[test]
fn a_lone_worker_does_not_run_out_of_work() {
    let record = on(1, &[&[Scan(&[Run(1000)]), Wait(&[Sleep(1000)])]]);
    assert_reads(&record, NONE);
    assert_eq!(record.prices(), []);
}

#[test]
fn helpers_that_keep_returning_to_a_list_are_out_of_work_though_they_queue() {
    let (half, mostly) = ([Sleep(500), Wake(490)], [Sleep(10), Wake(980)]);
    for (idle, away) in [(None, half), (Some(Idle::Leave), half), (None, mostly)] {
        let helper = [[Away(&away), Scan(&[Run(10)])]; 10].concat();
        let record = Machine::with_cpus(2).play(idle, &crew(&[Scan(&[Run(10_000)])], 7, &helper));
        assert_reads(&record, OUT_OF_WORK);
        assert_eq!(named(&record)[0], loss(OUT_OF_WORK));
    }
}

#[test]
fn a_worker_that_leaves_when_idle_was_late_if_it_then_stayed_to_the_end() {
    let late = [Away(&[Sleep(500)]), Scan(&[Run(500)])];
    let record = Machine::with_cpus(2).play(Some(Idle::Leave), &[&[Scan(&[Run(1000)])], &late]);
    assert_reads(&record, (Limit::OffCpu, Some(Reason::LateStart)));
}

/// A cycle, as microseconds for each worker: queued and asleep before it joins; running, queued,
/// blocked and throttled in its scan; running outside it; the same for a wait and a barrier; and in
/// its scan again, reading the disk and stolen. Then come its first touches, and the machine's
/// steal time in parts of 100,000, which is taken from the first worker.
#[derive(Clone, Debug)]
struct Figures {
    cpus: usize,
    idle: Option<Idle>,
    workers: Vec<[u64; 16]>,
}

impl Figures {
    fn random(random: &mut fastrand::Rng) -> Self {
        let count = [2, 3, 4, 8, 16][random.usize(..5)];
        let usual: [u64; 16] = std::array::from_fn(|index| {
            if index == 2 || random.u8(..3) == 0 { random.u64(100..20_000) } else { 0 }
        });
        let mut worker = || usual.map(|micros| micros * random.u64(..200) / 100);
        let workers = (0..count).map(|_| worker()).collect();
        let idle = [None, None, Some(Idle::Sleep), Some(Idle::Leave)][random.usize(..4)];
        Self { cpus: random.usize(1..=count + 1), idle, workers }
    }

    fn play(&self) -> CycleRecord {
        let states =
            self.workers.iter().map(|&[a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, _]| {
                let blocked = if e > 0 { Sleep(e) } else { Run(0) };
                let read = if m > 0 { Read(m) } else { Run(0) };
                [
                    vec![Sleep(a), Wake(b)],
                    vec![Run(c), Queue(d), blocked, ThrottleFor(f), read, Stolen(n), Touch(o / 4)],
                    vec![Run(g)],
                    vec![Run(h), Sleep(i), Wake(j)],
                    vec![Sleep(k), Wake(l)],
                ]
            });
        let states: Vec<_> = states.collect();
        let steps =
            states.iter().map(|[a, b, c, d, e]| [Away(a), Scan(b), Untimed(c), Wait(d), Sync(e)]);
        let steps: Vec<_> = steps.collect();
        let steps: Vec<_> = steps.iter().map(|steps| &steps[..]).collect();
        let machine = Machine::with_cpus(self.cpus);
        machine.clocks.cpu.set_steal_share(self.workers[0][15] as f64 / 1e5);
        machine.play(self.idle, &steps)
    }
}

/// The most that any end of any price differs by, as a part of the pause.
fn largest_move(a: &CycleRecord, b: &CycleRecord) -> f64 {
    let losses = a.prices().into_iter().chain(b.prices()).map(|price| price.loss());
    let moves = losses.flat_map(|loss| {
        let Loss::Workers(limit, reason) = loss else { panic!("{loss:?}") };
        let [a, b] = [a, b].map(|record| price(record, (limit, reason)));
        [0, 1, 2].map(|end| a[end].abs_diff(b[end]))
    });
    moves.max().unwrap_or(0) as f64 / a.pause_time().unwrap().as_micros() as f64
}

#[test]
fn no_price_moves_by_a_twentieth_of_the_pause_when_one_figure_moves_by_a_hundredth() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let figures = Figures::random(&mut random);
        let before = figures.play();
        for index in (0..16).filter(|&index| figures.workers.iter().any(|it| it[index] > 0)) {
            // The figure moves for one worker, or for all of them at once.
            let (mut moved, only) = (figures.clone(), random.usize(..2 * figures.workers.len()));
            for (worker, own) in moved.workers.iter_mut().enumerate() {
                if worker == only || only >= figures.workers.len() {
                    own[index] += own[index] / 100;
                }
            }
            let largest = largest_move(&before, &moved.play());
            assert!(largest <= 0.05, "{largest} for figure {index} of {figures:?}");
        }
    }
}

#[test]
fn nor_does_one_when_the_cost_of_scanning_or_its_baseline_does() {
    let play = |alone: u64, together: u64, asleep: u64| {
        let mut machine = Machine::with_cpus(2);
        let recorder = machine.builder(2, None).build().unwrap();
        machine.collect(&recorder, &[&[Scan(&[Run(alone)]), Wait(&[])]], [2000, 0]);
        let states = [Run(together / 2), Sleep(asleep)];
        machine.collect(&recorder, &[&[Scan(&states), Wait(&[])][..]; 2], [1000, 0])
    };
    for (cost, asleep) in (100_000..160_000).step_by(1000).flat_map(|it| [(it, 0), (it, 60_000)]) {
        let before = play(100_000, cost, asleep);
        for after in [play(101_000, cost, asleep), play(100_000, cost + cost / 100, asleep)] {
            assert!(largest_move(&before, &after) <= 0.05, "{cost} {asleep}");
        }
    }
}

#[test]
fn a_small_loss_has_a_price_and_is_not_named() {
    let record = on(2, &[&[Scan(&[Run(10_000)])], &[Scan(&[Run(9000)]), Wait(&[Sleep(1000)])]]);
    assert_eq!((price(&record, OUT_OF_WORK)[1], named(&record)), (500, vec![]));
}

#[test]
fn prices_change_little_from_one_time_queued_or_count_of_cpus_to_the_next() {
    let play = |cpus, queued| {
        let steps = [Sleep(0), Wake(queued), Sleep(50_000 - queued)];
        let idle = [Wait(&steps)];
        on(cpus, &crew(&[Scan(&[Run(50_000)])], 7, &idle))
    };
    for queued in (200..50_000).step_by(4170) {
        assert!(largest_move(&play(2, queued), &play(2, queued + 200)) < 0.05);
        assert!(largest_move(&play(7, queued), &play(8, queued)) < 0.05);
    }
}

#[test]
fn a_lone_worker_that_is_queued_has_no_idle_cpus_beside_it() {
    let play = |queued| on(4, &[&[Scan(&[Run(6000), Queue(queued)]), Wait(&[])]]);
    assert_eq!(named(&play(0)), [Loss::OneWorker]);
    assert_eq!(play(200).prices()[0].most(), Duration::from_micros(6000 * 3 / 4));
    assert_eq!(play(4000).prices().iter().map(Price::loss).collect::<Vec<_>>(), [loss(QUEUED)]);
}

#[test]
fn a_first_touch_costs_from_one_to_four_microseconds() {
    let record = on(2, &[&[Scan(&[Run(10_000), Touch(2000)]), Wait(&[])][..]; 2]);
    assert_eq!(price(&record, (Limit::SlowScan, Some(Reason::Paging))), [1300, 4000, 9200]);
}

#[test]
fn a_late_start_costs_the_work_that_the_others_did_meanwhile() {
    let late = [Away(&[Sleep(4000)]), Scan(&[Run(6000)]), Wait(&[])];
    let record = on(2, &[&[Scan(&[Run(10_000)])], &late]);
    assert_eq!(price(&record, (Limit::OffCpu, Some(Reason::LateStart))), [450, 2000, 2300]);
}

#[test]
fn a_hold_up_costs_at_most_its_own_time_and_the_waits_for_it_spread_over_the_workers() {
    let held_up = [Scan(&[Run(2000), Queue(2000)]), Sync(&[Sleep(6000)])];
    let waits = [Scan(&[Run(6000)]), Sync(&[Sleep(4000)])];
    // Three workers were queued for 6 ms, and all waited for 22, but the busiest ran for 6 of 10.
    assert_eq!(price(&on(4, &crew(&waits, 3, &held_up)), QUEUED)[1..], [3333, 4600]);
    let waits = [Scan(&[Run(1000)]), Sync(&[Sleep(3000)]), Untimed(&[Sleep(6000)])];
    let held_up = [Scan(&[Run(5000), Queue(5000)]), Sync(&[])];
    // The stretch of 10 ms × 15 / 31 is above the (15 + 3) / 4 that waits account for.
    assert_eq!(price(&on(4, &crew(&waits, 3, &held_up)), QUEUED)[2], 5565);
}
