//! The report leads with the largest loss in the pause, whatever kind of phase it is in.

use mark_stats::{Cycle, Phase, PhaseSpec};
use percent_encoding::percent_decode_str;

use super::*;
use crate::support::{number, value};

const MS: u64 = 1_000_000;

/// Two workers, of which the second has work for `second` of the `millis`.
fn mark(clocks: &Clocks, recorder: &Recorder, cycle: &mut Cycle, phase: Phase, times: [u64; 2]) {
    let ([millis, second], start) = (times, mark_stats::Clock::now(&clocks.wall));
    cycle.begin(phase).unwrap();
    for (index, busy) in [(0, millis), (1, second)] {
        clocks.wall.set(start);
        let mut worker = recorder.join(index).unwrap();
        worker.scan(|_| clocks.busy(busy * MS));
        worker.wait_for_work(|| clocks.idle((millis - busy) * MS));
    }
    cycle.end(phase).unwrap();
}

/// A pause with a serial phase, a list that two workers mark, and time of its own.
fn pause([stop_millis, mark_millis, own_millis]: [u64; 3]) -> CycleRecord {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(2);
    let pause = builder.phase(PhaseSpec::pause("pause"));
    let stop = builder.phase(PhaseSpec::pause("stop").within(pause));
    let trace = builder.phase(PhaseSpec::pause("trace").parallel().within(pause));
    let recorder = builder.build().unwrap();

    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.begin(pause).unwrap();
    crate::run(&clocks, &mut cycle, stop, stop_millis * MS);
    mark(&clocks, &recorder, &mut cycle, trace, [mark_millis, 0]);
    clocks.idle(own_millis * MS);
    cycle.end(pause).unwrap();
    cycle.finish().unwrap().to_record()
}

fn leading(record: &CycleRecord) -> Option<&str> {
    record.verdict().phase().map(|phase| phase.path())
}

#[test]
fn a_serial_phase_that_is_most_of_the_pause_leads_the_report() {
    let record = pause([21, 8, 0]);
    let verdict = record.verdict();
    assert_eq!((leading(&record), verdict.limit()), (Some("pause/stop"), Limit::OutOfWork));
    let sentence = "A serial phase was the largest loss. `pause/stop` took 21.0 ms of the 29.0 ms \
        pause (72.4%), where more workers can't help. Shorten that phase, or share it among the \
        workers.";
    assert_eq!(verdict.to_string(), sentence);
    assert_eq!(
        format!("{}. {} {}", verdict.headline(), verdict.evidence(), verdict.advice()),
        sentence
    );

    let (report, line) = (record.to_string(), record.line().to_string());
    assert!(report.lines().nth(2).unwrap().starts_with("A serial phase"), "{report}");
    assert!(report.contains("\nOver the parallel phases: Workers ran out of work."), "{report}");
    assert_eq!(["serial_ns", "phase.pause/stop_ns"].map(|key| number(&line, key)), [21 * MS; 2]);
    assert_eq!(value(&line, "serial_phase"), Some("pause/stop"));
    assert_eq!(
        percent_decode_str(value(&line, "verdict").unwrap()).decode_utf8().unwrap(),
        sentence
    );
}

#[test]
fn a_serial_phase_that_cost_less_than_the_parallel_loss_does_not_lead() {
    // Sharing either evenly between the two workers would save half of it.
    assert_eq!(leading(&pause([11, 10, 0])), Some("pause/stop"));
    let record = pause([9, 10, 0]);
    assert_eq!(record.verdict().headline(), "Workers ran out of work");
    assert_eq!(value(&record.line().to_string(), "serial_phase"), None);
}

#[test]
fn a_parents_own_time_has_a_row_and_can_lead() {
    let record = pause([23, 40, 59]);
    assert_eq!(leading(&record), Some("pause"));
    assert_says(&record, "`pause` took 59.0 ms of the 122 ms pause (48.4%) outside the phases");
    let summary = mark_stats::Summary::of(&record);
    let evidence = "`pause` took 59.0 ms outside the phases within it, 48.4% of the pauses.";
    assert_eq!(summary.findings()[0].evidence(), evidence);
    let report = record.to_string();
    let own_rows = report.lines().filter(|row| row.starts_with("  (own time)"));
    assert!(own_rows.map(|row| row.ends_with(" 59.0 ms")).eq([true]), "{report}");
}

#[test]
fn a_loss_in_the_pause_leads_though_the_concurrent_phase_is_most_of_the_cycle() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(2);
    let trace = builder.phase(PhaseSpec::concurrent("trace").parallel());
    let sweep = builder.phase(PhaseSpec::concurrent("sweep"));
    let remark = crate::parallel_pause(&mut builder, "remark");
    let recorder = builder.build().unwrap();

    let mut cycle = recorder.begin_cycle().unwrap();
    mark(&clocks, &recorder, &mut cycle, trace, [100, 100]);
    mark(&clocks, &recorder, &mut cycle, remark, [4, 0]);
    crate::run(&clocks, &mut cycle, sweep, 200 * MS);
    let record = cycle.finish().unwrap();
    assert_eq!((record.limit(), leading(&record)), (Limit::None, Some("remark")));
    assert_says(&record, "Workers ran out of work. In the pause `remark`, that cost 50.0% of");
}

/// A pause that marks a list, and a concurrent phase in which the second worker has so much work.
fn beside_concurrent(second: Option<u64>) -> CycleRecord {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(2);
    let remark = builder.phase(PhaseSpec::pause("remark").parallel());
    let trace = builder.phase(PhaseSpec::concurrent("trace").parallel());
    let sweep = builder.phase(PhaseSpec::concurrent("sweep"));
    let roots = builder.phase(PhaseSpec::pause("roots"));
    let recorder = builder.build().unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    crate::run(&clocks, &mut cycle, roots, MS);
    if let Some(second) = second {
        mark(&clocks, &recorder, &mut cycle, trace, [100, second]);
    }
    mark(&clocks, &recorder, &mut cycle, remark, [10, 0]);
    crate::run(&clocks, &mut cycle, sweep, 50 * MS);
    cycle.finish().unwrap().to_record()
}

#[test]
fn a_parallel_pause_stands_alone_only_if_workers_also_ran_concurrently() {
    assert_eq!(leading(&beside_concurrent(Some(100))), Some("remark"));
    let record = beside_concurrent(None);
    assert_eq!(leading(&record), None);
    let sweep = mark_stats::Loss::SerialPhase("sweep");
    assert!(record.prices().iter().all(|price| price.loss() != sweep));
}

#[test]
fn no_phase_leads_a_cycle_with_a_clock_error() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(2);
    let roots = builder.phase(PhaseSpec::pause("roots"));
    let trace = builder.phase(PhaseSpec::pause("trace").parallel());
    let recorder = builder.build().unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    crate::run(&clocks, &mut cycle, roots, 20 * MS);
    cycle.begin(trace).unwrap();
    recorder.join(0).unwrap().scan(|_| clocks.at(19 * MS));
    clocks.at(21 * MS);
    let record = cycle.end(trace).and(cycle.finish()).unwrap().to_record();
    assert_eq!((record.clock_errors() > 0, leading(&record)), (true, None));
}
