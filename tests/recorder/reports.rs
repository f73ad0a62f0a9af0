//! The tables and the lines.

use mark_stats::{CycleRecord, PhaseSpec, Summary};
use percent_encoding::percent_decode_str;

use crate::support::{Clocks, number, value};
use crate::{parallel_pause, run};

/// A concurrent cycle with a bit of everything.
#[cfg(feature = "parallel-stats")]
fn sample() -> (CycleRecord, Summary) {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(3);
    builder.kind("old");
    let pause = builder.phase(PhaseSpec::pause("initial"));
    let mark = builder.phase(PhaseSpec::concurrent("mark").parallel());
    let roots = builder.part(mark, "roots");
    let steals = builder.counter("steals");
    let recorder = builder.build().unwrap();
    recorder.cpu().join(mark_stats::CpuGroup::VM).unwrap();

    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.set_cause("heap full");
    for nanos in [500_000, 1_500_000] {
        cycle.repeat(pause).unwrap();
        clocks.busy(nanos);
        cycle.end(pause).unwrap();
    }
    cycle.begin(mark).unwrap();
    for (index, millis) in [(0, 6), (2, 2)] {
        clocks.at(2_000_000);
        let mut worker = recorder.join(index).unwrap();
        worker.begin(roots).unwrap();
        worker.scan(|burst| {
            burst.add_marked(1000 * millis);
            burst.add_scanned(900 * millis, millis << 20);
            burst.add_card_clean(1, 512);
            burst.add_split_arrays(2);
            burst.add(steals, 3);
            clocks.busy(millis * 1_000_000);
        });
        worker.end(roots).unwrap();
        worker.wait_for_work(|| clocks.idle((7 - millis) * 1_000_000));
        worker.sync(|| clocks.busy(1_000_000));
    }
    cycle.end(mark).unwrap();
    (cycle.finish().unwrap().to_record(), recorder.summary())
}

#[cfg(feature = "parallel-stats")]
#[test]
fn the_lines_hold_every_figure() {
    let (record, summary) = sample();
    let work = "objects_marked=8000 objects_scanned=7200 bytes_scanned=8388608 objects_card_clean=2 \
        bytes_card_clean=1024 split_arrays_processed=4 scan_ns=8000000 work_stall_count=2 \
        work_stall_ns=6000000 sync_stall_count=2 sync_stall_ns=2000000 worker_cpu_ns=10000000 \
        counter.steals=6";
    let line = format!(
        "gc=1 wall_ns=10000000 workers=2 {work} gc_cpu_ns=10000000 user_ns=12000000 system_ns=0 \
        limit=out_of_work scanning_ns=8000000 on_cpu_ns=8000000 off_cpu_ns=0 late_start_ns=0 \
        out_of_work_ns=6000000 out_of_work_spinning_ns=0 out_of_work_blocked_ns=6000000 \
        barrier_ns=2000000 barrier_spinning_ns=2000000 barrier_blocked_ns=0 \
        unattributed_ns=0 kind=old cause=heap%20full pauses=2 pause_ns=2000000 \
        longest_pause_ns=1500000 cpu.gc_conc_mark_ns=10000000 cpu.vm_ns=2000000 \
        time={} serial_ns=2000000 serial_phase=initial phase.initial_ns=2000000 \
        phase.mark_ns=8000000 phase.mark/roots_ns=8000000 verdict=A%20serial%20phase",
        humantime::format_rfc3339_nanos(record.started_at().unwrap())
    );
    assert_eq!(record.line().to_string()[..line.len()], line);

    let once =
        |n: u64| format!("count=1 sum_ns={n} min_ns={n} p50_ns={n} p99_ns={n} max_ns={n} kind=old");
    let limits = "limit.none=0 limit.out_of_work=1 limit.barrier=0 limit.off_cpu=0 limit.unknown=0 \
        limit.slow_scan=0";
    let lines = [
        format!("phase=cycle {} {work} gc_cpu_ns=10000000 {limits} abandoned=0 worst_gc=1 gc_cpu_share=0.8333 \
            mmu_1ms=0.0000 mmu_10ms=0.8000", once(10_000_000)),
        // The median is the top of the bucket that 500,000 falls in.
        "phase=pauses count=2 sum_ns=2000000 min_ns=500000 p50_ns=501759 p99_ns=1500000 max_ns=1500000 kind=old".to_owned(),
        format!("phase=initial {}", once(2_000_000)),
        format!("phase=mark {} {work}", once(8_000_000)),
        format!("phase=mark/roots {} part=1", once(8_000_000)),
    ];
    assert_eq!(summary.lines().to_string(), lines.join("\n"));
}

#[cfg(feature = "parallel-stats")]
#[test]
fn the_tables_hold_every_figure() {
    let (record, summary) = sample();
    assert_eq!(format!("{record}\n\n{summary}\n"), include_str!("sample_report.txt"));
}

/// A cycle in which each name is that of a phase, a counter and a CPU group, with the value 1, 2...
fn named(names: &[&'static str]) -> (CycleRecord, Summary) {
    let clocks = Clocks::default();
    let (mut builder, mut cpu) = (clocks.builder(1), clocks.cpu_builder());
    builder.kind(names[0]);
    let mark = parallel_pause(&mut builder, "mark");
    let declare = |&name: &&str| {
        (builder.phase(PhaseSpec::concurrent(name)), builder.counter(name), cpu.gc_group(name))
    };
    let handles: Vec<_> = names.iter().map(declare).collect();
    let recorder = builder.cpu(cpu.build().unwrap()).build().unwrap();

    let mut cycle = recorder.begin_cycle().unwrap();
    cycle.set_cause(names[0]);
    cycle.begin(mark).unwrap();
    for (amount, (phase, counter, group)) in (1..).zip(handles) {
        recorder.join(0).unwrap().add(counter, amount);
        let _loan = recorder.cpu().lend(group).unwrap();
        clocks.cpu.advance_thread(std::time::Duration::from_nanos(amount));
        run(&clocks, &mut cycle, phase, amount);
    }
    cycle.end(mark).unwrap();
    (cycle.finish().unwrap().to_record(), recorder.summary())
}

#[test]
fn any_name_stays_text_and_reads_back() {
    let plain = named(&["x", "y", "z"]);
    let cases = [
        (["%s%n", "{0}", "100%"], ["%s%n", "{0}", "100%"]),
        (["x\ntotal=0", "a\"b\\c", "größe"], [r"x\ntotal=0", r#"a"b\\c"#, "größe"]),
        (["x=1 y=2", "a b", "a_b"], ["x=1 y=2", "a b", "a_b"]),
        (["a\0b", "a\u{1}b", "a"], [r"a\0b", r"a\u{1}b", "a"]),
    ];
    let decode = |text: &str| percent_decode_str(text).decode_utf8().unwrap().into_owned();
    let shape = |text: String| {
        text.lines()
            .map(|line| (line.split(' ').count(), line.matches('=').count()))
            .collect::<Vec<_>>()
    };
    for (names, shown) in cases {
        let (record, summary) = named(&names);
        let (line, lines) = (record.line().to_string(), summary.lines().to_string());
        assert_eq!(shape(line.clone()), shape(plain.0.line().to_string()));
        assert_eq!(shape(lines.clone()), shape(plain.1.lines().to_string()));
        assert_eq!(["kind", "cause"].map(|key| decode(value(&line, key).unwrap())), [names[0]; 2]);

        let pairs: Vec<_> = line.split(' ').map(decode).collect();
        for ((amount, name), shown) in (1..).zip(names).zip(shown) {
            assert!(
                pairs.contains(&format!("counter.{name}={amount}"))
                    && pairs.contains(&format!("cpu.{name}_ns={amount}"))
            );
            let own =
                lines.lines().find(|line| decode(value(line, "phase").unwrap()) == name).unwrap();
            assert_eq!(number(own, "sum_ns"), amount);
            for table in [record.to_string(), summary.to_string()] {
                assert!(table.lines().any(|row| row.starts_with(&format!("{shown}  "))
                    && row.contains(&format!(" {amount} ns"))));
                assert!(
                    !table.contains(|c: char| c.is_control() && c != '\n')
                        && !table.contains("\ntotal=0")
                );
            }
        }
    }
}

#[test]
fn equal_names_under_different_parents_stay_apart() {
    let clocks = Clocks::default();
    let mut builder = clocks.builder(1);
    let parents = ["young", "old"].map(|name| builder.phase(PhaseSpec::concurrent(name)));
    let scans = parents.map(|parent| builder.phase(PhaseSpec::pause("scan").within(parent)));
    let recorder = builder.build().unwrap();
    let mut cycle = recorder.begin_cycle().unwrap();
    for ((parent, scan), nanos) in parents.into_iter().zip(scans).zip([10, 30]) {
        cycle.begin(parent).unwrap();
        run(&clocks, &mut cycle, scan, nanos);
        cycle.end(parent).unwrap();
    }
    let record = cycle.finish().unwrap();
    assert!(record.phases().map(|phase| phase.path()).eq([
        "young",
        "young/scan",
        "old",
        "old/scan"
    ]));
    assert_eq!(record.pause_count(), 2);
    let lines = recorder.summary().lines().to_string();
    assert!(
        lines.contains("\nphase=young/scan count=1 sum_ns=10 ")
            && lines.contains("\nphase=old/scan count=1 sum_ns=30 ")
    );
}

#[test]
fn the_longest_names_and_largest_numbers_fit_in_100_columns() {
    let long = ["a", "b", "c"].map(|letter| &*letter.repeat(64).leak());
    let (record, summary) = named(&long);

    let clocks = Clocks::default();
    let recorder = clocks.recorder(4096);
    let cycle = recorder.begin_cycle().unwrap();
    let mut worker = recorder.join(4095).unwrap();
    worker.scan(|burst| {
        burst.add_marked(99_999_999_999);
        burst.add_scanned(99_999_999_999, u64::MAX);
        clocks.busy(1 << 59);
    });
    worker.sync(|| clocks.idle(1 << 59));
    drop(worker);
    let tables =
        format!("{record}\n{summary}\n{}\n{}", cycle.finish().unwrap(), recorder.summary());
    assert!(tables.lines().all(|line| line.chars().count() <= 100), "{tables}");
    assert!(long.iter().all(|name| tables.contains(&format!("\n{name}\n"))));
}

#[test]
fn the_table_of_phases_is_left_out_only_if_it_would_repeat_the_heading() {
    let has_table = |names: &[&str], nanos_after| {
        let clocks = Clocks::default();
        let mut builder = clocks.builder(1);
        let phases: Vec<_> =
            names.iter().map(|&name| builder.phase(PhaseSpec::pause(name))).collect();
        let mut cycle = builder.build().unwrap().begin_cycle().unwrap();
        phases.into_iter().for_each(|phase| run(&clocks, &mut cycle, phase, 10));
        clocks.idle(nanos_after);
        cycle.finish().unwrap().to_string().contains("(outside phases)")
    };
    assert!(!has_table(&[], 5) && !has_table(&["mark"], 0));
    assert!(
        has_table(&["mark"], 5) && has_table(&["sweep"], 0) && has_table(&["mark", "sweep"], 0)
    );
}
