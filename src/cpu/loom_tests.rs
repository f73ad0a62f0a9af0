//! `loom` models of entries, against the threads that read them.
//!
//! ```text
//! RUSTFLAGS="--cfg mark_stats_loom" cargo test --lib --target-dir target/loom loom_tests
//! ```

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use loom::sync::atomic::{AtomicBool, AtomicU64};
use loom::thread::{self, JoinHandle};

use super::group::GroupSpec;
use super::snapshot::GroupTimes;
use super::source::{CpuSource, NoCpuClocks, ThreadToken};
use super::thread_table::{CpuError, ThreadTable};
use super::{CpuCounters, CpuGroup};

/// A system with one clock id, which goes to one thread after another.
///
/// The flags are relaxed, so they are seen in time only if the code under test orders the calls.
#[derive(Debug, Default)]
struct OneClock {
    nanos: AtomicU64,
    is_open: AtomicBool,
    reads: AtomicU64,
}

impl OneClock {
    fn set(&self, nanos: u64) {
        self.nanos.store(nanos, Release);
    }
}

impl CpuSource for OneClock {
    fn current_thread(&self) -> Option<u64> {
        Some(self.nanos.load(Acquire))
    }

    fn open(&self) -> Option<ThreadToken> {
        assert!(!self.is_open.load(Relaxed), "the last token was not closed");
        self.is_open.store(true, Relaxed);
        Some(ThreadToken(7))
    }

    fn thread(&self, token: ThreadToken) -> Option<u64> {
        self.reads.fetch_add(1, Relaxed);
        assert!(token.0 == 7 && self.is_open.load(Relaxed), "a closed clock was read");
        let nanos = self.current_thread();
        self.reads.fetch_sub(1, Relaxed);
        nanos
    }

    fn close(&self, _token: ThreadToken) {
        assert_eq!(self.reads.load(Relaxed), 0, "a clock was closed during a read");
        assert!(self.is_open.load(Relaxed), "a clock was closed twice");
        self.is_open.store(false, Relaxed);
    }
}

/// Tries each schedule with up to three forced switches. `LOOM_MAX_PREEMPTIONS` allows more.
fn explore(model: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    // Only a spawned thread's stack can be sized.
    builder.check(move || roomy().spawn(model).unwrap().join().unwrap());
}

fn roomy() -> thread::Builder {
    thread::Builder::new().stack_size(1 << 16)
}

fn groups(count: usize) -> Arc<[GroupSpec]> {
    GroupSpec::hotspot()[..count].into()
}

/// A table whose only entry the caller has taken, billing group 0 from a clock at 0.
fn with_thread(group_count: usize) -> (Arc<OneClock>, Arc<ThreadTable>) {
    let clock = Arc::new(OneClock::default());
    let table = ThreadTable::new(clock.clone(), groups(group_count), 1);
    table.entries[table.take_entry(0, None).unwrap()].switch(None, Some(0), Some(0));
    (clock, Arc::new(table))
}

fn times(table: &ThreadTable) -> GroupTimes {
    table.sums(table.refresh()).0
}

fn spawn<T: 'static>(table: &Arc<ThreadTable>, run: fn(&ThreadTable) -> T) -> JoinHandle<T> {
    let table = Arc::clone(table);
    thread::spawn(move || run(&table))
}

/// Group 0's time at the second of two readings.
fn read_twice(table: &ThreadTable) -> Option<u64> {
    let [first, second] = [(); 2].map(|()| times(&table).nanos[0]);
    assert!(first <= second, "the group went down from {first:?} to {second:?}");
    second
}

#[test]
fn a_switch_bills_no_more_than_its_own_instant_to_both_groups() {
    explore(|| {
        let (clock, table) = with_thread(2);
        let reader = spawn(&table, |table| times(&table).nanos);

        // The thread reads 10, and has run on to 11 when it switches.
        clock.set(11);
        table.entries[0].switch(Some(0), Some(1), Some(10));
        clock.set(50);

        let (seen, last) = (reader.join().unwrap(), times(&table).nanos);
        assert!(seen[0] <= last[0] && seen[1] <= last[1]);
        assert!(matches!(last[..2], [Some(10 | 11), Some(40)]), "{last:?}");
    });
}

#[test]
fn a_group_never_goes_down_while_its_thread_stops_and_starts() {
    explore(|| {
        let (clock, table) = with_thread(1);
        let reader = spawn(&table, read_twice);

        clock.set(11);
        table.entries[0].switch(Some(0), None, Some(10));
        clock.set(100);
        table.entries[0].switch(None, Some(0), Some(100));

        assert!(reader.join().unwrap() <= Some(11));
        clock.set(105);
        assert_eq!(times(&table).nanos[0], Some(15), "the instant is not carried forward");
    });
}

#[test]
fn an_ending_thread_closes_its_clock_only_after_the_last_read() {
    explore(|| {
        let (clock, table) = with_thread(1);
        let reader = spawn(&table, read_twice);

        clock.set(10);
        table.entries[0].switch(Some(0), None, Some(10));
        table.entries[0].release(&*clock);

        reader.join().unwrap();
        let last = times(&table);
        assert_eq!((last.nanos[0], last.failed_reads), (Some(10), 0..0));
    });
}

#[test]
fn a_reused_entry_never_mixes_one_threads_start_with_the_next_ones_clock() {
    explore(|| {
        let (clock, table) = with_thread(1);
        let reader = spawn(&table, |table| times(&table).nanos[0]);
        let entry = &table.entries[0];

        clock.set(10);
        entry.switch(Some(0), None, Some(10));
        entry.release(&*clock);
        clock.set(1000);
        while table.take_entry(0, None).is_err() {
            thread::yield_now();
        }
        entry.switch(None, Some(0), Some(1000));
        clock.set(1005);

        assert!(reader.join().unwrap() <= Some(15));
        assert_eq!(times(&table).nanos[0], Some(15));
    });
}

#[test]
fn threads_that_compete_for_one_entry_add_to_each_others_time() {
    fn use_entry_for_5(table: &ThreadTable) -> Result<u64, CpuError> {
        let entry = &table.entries[table.take_entry(0, None)?];
        entry.switch(None, Some(0), Some(100));
        entry.switch(Some(0), None, Some(105));
        assert!(entry.try_release(&*table.source));
        Ok(5)
    }
    explore(|| {
        let table = Arc::new(ThreadTable::new(Arc::new(OneClock::default()), groups(1), 1));
        let rival = spawn(&table, use_entry_for_5);
        let used = [use_entry_for_5(&table), rival.join().unwrap()];
        assert_eq!(times(&table).nanos[0], used.into_iter().flatten().reduce(|a, b| a + b));
    });
}

#[test]
fn readers_reach_every_entry_whichever_was_taken_first() {
    fn bill(table: &ThreadTable, preferred: usize, nanos: u64) {
        let entry = &table.entries[table.take_entry(preferred, None).unwrap()];
        entry.switch(None, Some(0), Some(0));
        entry.switch(Some(0), None, Some(nanos));
    }
    explore(|| {
        let table = Arc::new(ThreadTable::new(Arc::new(NoCpuClocks), groups(1), 2));
        let other = spawn(&table, |table| bill(table, 1, 30));
        bill(&table, 0, 12);
        other.join().unwrap();
        assert_eq!(times(&table).nanos[0], Some(42));
    });
}

#[test]
fn a_thread_that_ends_in_a_loan_keeps_its_time_whoever_is_reading() {
    explore(|| {
        let clock = Arc::new(OneClock::default());
        let counters = CpuCounters::with(clock.clone(), groups(1), 1);
        let lender = roomy().spawn({
            let counters = counters.clone();
            move || {
                std::mem::forget(counters.lend(CpuGroup::GC_PARALLEL_WORKERS).unwrap());
                clock.set(10);
            }
        });

        let seen = counters.snapshot().times.nanos[0];
        lender.unwrap().join().unwrap();
        assert!(seen <= Some(10));
        // `loom`'s join doesn't wait for destructors, so this too races with the thread's end.
        assert_eq!(counters.snapshot().times.nanos[0], Some(10));
    });
}
