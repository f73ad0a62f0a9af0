//! The findings of whole runs, on a simulated mark-sweep collector.

use mark_stats::{ManualClock, PhaseSpec, Recorder, Stamp};
use serde_json::json;

use crate::collector::{Collector, MS, Plan, header, line_of};
use crate::{Folder, Outcome};

const MIB: u64 = 1 << 20;

/// A program and its collector. Sizes are MiB. Allocating one takes 1 ms, and marking one 2 ms.
#[derive(Clone, Copy)]
pub struct Program {
    pub is_libgc: bool,
    pub allocates: u64,
    /// What is live once so much has been allocated.
    pub live: fn(u64) -> u64,
    /// The heap grows from this, so as to leave half as much room as is live.
    pub initial_heap: u64,
    pub limit: Option<u64>,
    /// It asks for a collection whenever it has allocated so much.
    pub requests_after: Option<u64>,
    /// Blocks in use after a cycle, for each live MiB.
    pub spread: u64,
    /// It records only the sizes that the second release had.
    pub is_old: bool,
    /// Nanoseconds that allocating a MiB takes.
    pub pace: u64,
}

pub const STEADY: Program = Program {
    is_libgc: true,
    allocates: 1000,
    live: |allocated| allocated.min(20),
    initial_heap: 30,
    limit: None,
    requests_after: None,
    spread: 1,
    is_old: false,
    pace: MS,
};

impl Program {
    pub fn stored(&self) -> String {
        let clock = ManualClock::new();
        let mut builder = Recorder::builder(1);
        let pause = builder.clock(clock.clone()).phase(PhaseSpec::pause("pause"));
        let names = if self.is_libgc {
            ["prepare", "stop_world", "mark", "start_world", "reclaim"]
        } else {
            ["a", "b", "mark", "c", "d"]
        };
        let steps = names.map(|name| builder.phase(PhaseSpec::pause(name).within(pause)));
        builder.kind("full");
        let recorder = builder.build().unwrap();

        let mut text = header("demo", 7);
        let (mut now, mut allocated, mut kept, mut capacity) = (0, 0, 0, self.initial_heap);
        loop {
            let room = (capacity - kept).min(self.requests_after.unwrap_or(u64::MAX));
            let step = room.min(self.allocates - allocated);
            (now, allocated) = (now + step * self.pace, allocated + step);
            if allocated == self.allocates {
                let mut end = json!({"elapsed_ns": now});
                if !self.is_old {
                    end["final_allocated_bytes"] = json!(step * MIB);
                    end["final_capacity_bytes"] = json!(capacity * MIB);
                }
                return format!("{text}{}\n", json!({ "end": end }));
            }
            let live = (self.live)(allocated);
            clock.set(Stamp::from_raw(now));
            let mut cycle = recorder.begin_cycle().unwrap();
            cycle.begin(pause).unwrap();
            for (name, phase) in names.into_iter().zip(steps) {
                cycle.begin(phase).unwrap();
                now += if name == "mark" { live * 2 * MS } else { 0 };
                clock.set(Stamp::from_raw(now));
                cycle.end(phase).unwrap();
            }
            cycle.end(pause).unwrap();
            cycle.set_heap_before((kept + step) * MIB);
            kept = live * self.spread;
            cycle.set_heap_after(kept * MIB);
            cycle.set_heap_capacity(capacity * MIB);
            if !self.is_old {
                cycle.set_cause(if Some(step) == self.requests_after {
                    "requested"
                } else {
                    "allocation"
                });
                cycle.set_allocated(step * MIB);
                cycle.set_live(live * MIB);
                self.limit.inspect(|limit| cycle.set_heap_limit(limit * MIB));
            }
            text += &line_of(&cycle.finish().unwrap());
            capacity = capacity.max(kept + kept / 2).min(self.limit.unwrap_or(u64::MAX));
        }
    }

    fn report(&self, flags: &str) -> Outcome {
        Folder::with(self.stored()).run(&format!("report run {flags}"))
    }

    /// The names of its findings, but for those about workers.
    fn findings(&self) -> Vec<String> {
        let out = self.report("--format line").out;
        let names = out.lines().filter_map(|line| line.strip_prefix("finding=")?.split(' ').next());
        names
            .filter(|name| !["one_worker", "serial_phase", "workers"].contains(name))
            .map(String::from)
            .collect()
    }
}

impl Outcome {
    /// From the line of that finding.
    #[track_caller]
    pub fn of_finding(&self, name: &str, key: &str) -> Option<&str> {
        let line = self
            .out
            .lines()
            .find(|line| line.split(' ').next() == Some(&format!("finding={name}")));
        let pairs = line.unwrap_or_else(|| panic!("no {name} in {self:?}")).split(' ');
        pairs.clone().find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
    }
}

#[test]
fn fresh_memory_is_priced_by_the_runs_own_time_in_the_kernel() {
    // Half a nanosecond for each resident byte, so the 50 fresh MiB cost 26 ms of the 3240 saved.
    let end = r#"{"end":{"process_system_ns":20000000,"peak_resident_bytes":40000000,"#;
    let run = STEADY.stored().replace(r#"{"end":{"#, end);
    let lines = Folder::with(run).run("report run --format line");
    assert_eq!(lines.of_finding("heap_size", "saves_ns"), Some("3213785600"));
}

#[test]
fn a_larger_heap_leads_the_report_with_its_price_and_a_variable_that_libgc_takes() {
    // 97 cycles of 40 ms. With 80 MiB, one at 80 and 15 more at each 60, and 50 MiB to touch.
    let lines = STEADY.report("--format line --html page");
    let keys =
        ["variable", "value", "then_cycles", "then_pause_ns", "then_peak_heap_bytes", "saves_ns"];
    let expected = ["GC_INITIAL_HEAP_SIZE", "80M", "16", "640000000", "83886080", "3187571200"];
    assert_eq!(keys.map(|key| lines.of_finding("heap_size", key)), expected.map(Some));
    let totals = lines.values(["cycles", "allocated_bytes", "peak_heap_bytes"]);
    assert_eq!(totals, ["97", "1048576000", "31457280"].map(Some));
    assert!(lines.values(["pause_share"])[0].unwrap().starts_with("0.795"));
    (STEADY.report(""))
        .says("1. A larger heap would save about 3.19 s (65.3% of the run).")
        .says("Set GC_INITIAL_HEAP_SIZE=80M: about 16 cycles in place of 97, with a peak heap of 80.0 MiB")
        .says("of 0.98 GiB allocated")
        .says("Heap: 30.0 MiB at its peak, 205 MiB/s allocated.");
}

#[test]
fn the_page_leads_with_the_same_findings() {
    let folder = Folder::with(STEADY.stored());
    folder.run("report run --html page");
    let page = folder.read("page");
    assert!(
        page.find("A larger heap would save about 3.19 s").unwrap()
            < page.find("id=\"timeline\"").unwrap()
    );
}

#[test]
fn the_prediction_is_what_a_rerun_gives_for_any_collector_and_for_old_runs() {
    let growing = Program { live: |allocated| allocated / 10, initial_heap: 16, ..STEADY };
    for program in
        [growing, Program { is_old: true, ..growing }, Program { is_libgc: false, ..growing }]
    {
        let lines = program.report("--format line");
        let then = |key| lines.of_finding("heap_size", key).unwrap().parse::<f64>().unwrap();
        assert_eq!(lines.of_finding("heap_size", "variable").is_some(), program.is_libgc);
        let rerun = Program { initial_heap: then("then_peak_heap_bytes") as u64 / MIB, ..program };
        let rerun = rerun.report("--format line");
        let [cycles, pause] =
            rerun.values(["cycles", "pause_ns"]).map(|it| it.unwrap().parse::<f64>().unwrap());
        assert_eq!(then("then_cycles"), cycles);
        assert!((then("then_pause_ns") / pause - 1.0).abs() < 0.05, "{lines:?} {rerun:?}");
    }
}

#[test]
fn a_run_that_hardly_pauses_is_told_that_gc_is_cheap() {
    assert_eq!(Program { pace: 10_000 * MS, ..STEADY }.findings(), ["gc_is_cheap"]);
}

#[test]
fn a_heap_at_its_limit_is_full_and_no_size_above_a_limit_is_advised() {
    let full = Program { initial_heap: 21, limit: Some(21), ..STEADY };
    assert_eq!(full.findings(), ["heap_full"]);
    full.report("").says("1. The heap is full.").says("Raise GC_MAXIMUM_HEAP_SIZE");
    let unknown_limit = Program { is_old: true, is_libgc: false, ..full };
    unknown_limit.report("").says("has stopped growing at 21.0 MiB");
    let roomy = Program { limit: Some(50), ..STEADY }.report("--format line");
    assert_eq!(roomy.of_finding("heap_size", "value"), Some("48M"));
}

#[test]
fn cycles_that_were_asked_for_are_blamed_on_their_cause_and_not_on_the_heap() {
    let asking = Program { requests_after: Some(5), ..STEADY };
    assert_eq!(asking.findings(), ["cause"]);
    asking.report("").says("Pause time by cause: requested");
}

#[test]
fn a_heap_that_does_not_explain_its_cycles_gets_no_figure() {
    let timed = Program {
        is_libgc: false,
        is_old: true,
        initial_heap: 200,
        requests_after: Some(5),
        ..STEADY
    };
    assert_eq!(timed.report("--format line").of_finding("heap_size", "saves_ns"), None);
    timed.report("").says("this run gives no figure for it").says("about 12.5% of it in use");
}

#[test]
fn a_leak_and_a_fragmented_heap_are_told_apart_and_a_plateau_is_neither() {
    let leak = Program { live: |allocated| allocated / 10, ..STEADY };
    assert_eq!(leak.findings(), ["heap_size", "live_growing"]);
    let sparse = Program { live: |allocated| 1 + allocated / 100, spread: 10, ..STEADY };
    assert_eq!(sparse.findings().last().unwrap(), "fragmentation");
    assert_eq!(
        Program { live: |allocated| allocated.min(600) / 10, ..STEADY }.findings(),
        ["heap_size"]
    );
}

#[test]
fn a_generational_heap_is_filled_by_survivors_and_its_young_cycles_stay() {
    // Each young cycle leaves 1 MiB more, and after ten of them an old one frees that.
    let run = |old_pause: u64| {
        let collector = Collector::new(2);
        let cycle = |index: u64| {
            let (step, is_old) = (index % 11, index % 11 == 10);
            let heap = if is_old { [30, 20, 30] } else { [24 + step, 21 + step, 40] };
            let pause = Plan::pause(index * 200 * MS, if is_old { old_pause } else { 20 * MS });
            collector.line(&Plan { is_old, heap: Some(heap.map(|size| size * MIB)), ..pause })
        };
        Folder::with((0..220).map(cycle).collect::<String>())
    };
    let lines = run(190 * MS).run("report run --format line");
    let then =
        ["then_peak_heap_bytes", "then_cycles"].map(|key| lines.of_finding("heap_size", key));
    let [size, cycles] = then.map(|value| value.unwrap().parse::<u64>().unwrap());
    assert_eq!(cycles, 200 + 205 / (size / MIB - 20));
    run(MS).run("report run").says("A larger nursery may mean fewer cycles");
}
