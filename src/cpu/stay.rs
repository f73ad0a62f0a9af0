//! The CPU time of one stay of a worker in a phase, from joining to leaving.
//!
//! Asking the system takes microseconds, which an increment of a few can't pay. So a brief stay in
//! a repeat of a phase is taken to have been on the CPU throughout, and the next such stay carries
//! on from that estimate for as long as the last real reading is recent. Any longer stay ends with
//! a real reading.
//!
//! The error is therefore never negative. It is at most [`BRIEF`] for a brief stay, if the thread
//! lost its CPU within it, and at most [`RECENT`] for a longer one that follows a brief one.

use std::time::Duration;

use super::counters::CpuCounters;
use super::group::CpuGroup;
use super::probe::{End, ThreadSample, with_probe};
use super::registration::{self, Registration};
use super::thread_table::EntryId;
use crate::clock::Ticker;
use crate::fork::Generation;
use crate::tick::{Stamp, TickRate, Ticks};

/// Losing the CPU to another thread or to a sleep nearly always takes longer than this.
const BRIEF: Duration = Duration::from_micros(50);
/// A reading takes 2 to 4 µs, so one in this long costs at most 2% of the thread's time.
const RECENT: Duration = Duration::from_micros(200);

/// How a recorder measures its workers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StayRules {
    rate: TickRate,
    brief: Ticks,
    recent: Ticks,
    pub(crate) asks_scheduler: bool,
}

impl StayRules {
    pub(crate) fn new(rate: TickRate, asks_scheduler: bool) -> Self {
        let ticks =
            |time: Duration| Ticks::from_raw((rate.hz() as f64 * time.as_secs_f64()) as u64);
        Self { rate, brief: ticks(BRIEF), recent: ticks(RECENT), asks_scheduler }
    }
}

/// A stay that has begun. Its thread's time is lent to a group until it ends.
pub(crate) struct Stay {
    pub(crate) start: ThreadSample,
    pub(crate) joined: Stamp,
    /// When the reading behind `start` was made.
    read_at: Stamp,
    /// When the collector got its thread back, if the stay may be estimated.
    resumed: Option<Stamp>,
    generation: Generation,
    loan: Option<Loan>,
}

#[derive(Clone, Copy)]
struct Loan {
    entry: EntryId,
    /// Accounts are few, and a `Worker` is moved about, so these are kept small.
    account: u8,
    interrupted: Option<u8>,
    /// What workers around it on the same thread had billed when it began.
    enclosing_nanos: u64,
}

/// What a stay came to.
pub(crate) struct StayEnd {
    /// `None` for a brief stay, whose time is estimated.
    pub(crate) end: Option<ThreadSample>,
    pub(crate) cpu_nanos: Option<u64>,
    /// The part that went to the group, and not to a loan within the stay; `None` if it had no room.
    pub(crate) billed_nanos: Option<u64>,
}

impl Stay {
    /// The thread's entry, by which others can tell when the thread has ended.
    pub(crate) fn entry(&self) -> Option<EntryId> {
        self.loan.map(|loan| loan.entry)
    }
}

impl CpuCounters {
    /// Reads the calling thread.
    pub(crate) fn sample_thread(&self, end: End, asks_scheduler: bool) -> ThreadSample {
        let source = &*self.table.source;
        if asks_scheduler {
            with_probe(source, |probe| probe.sample(source, end))
        } else {
            ThreadSample { cpu: source.current_thread(), ..ThreadSample::default() }
        }
    }

    /// Begins the stay of worker `index`, in one of the first two groups.
    ///
    /// Also returns the nanoseconds that the thread was queued since its previous reading.
    #[inline]
    pub(crate) fn begin_stay(
        &self,
        index: usize,
        group: CpuGroup,
        joined: Stamp,
        is_repeat: bool,
        rules: &StayRules,
        ticker: &Ticker,
    ) -> (Stay, Option<u64>) {
        let source = &*self.table.source;
        // A manual clock's ticks say nothing of real CPU time.
        let may_estimate = is_repeat && source.is_costly() && !matches!(ticker, Ticker::Manual(_));
        let (start, read_at, queued_before) = with_probe(source, |probe| {
            if let Some((start, read_at)) =
                probe.recent(joined, rules.recent).filter(|_| may_estimate)
            {
                return (start, read_at, None);
            }
            let earlier = probe.last.queued.unwrap_or(0);
            let start = match rules.asks_scheduler {
                true => probe.sample(source, End::Opening),
                false => self.sample_thread(End::Opening, false),
            };
            (start, joined, start.queued.map(|queued| queued.saturating_sub(earlier)))
        });
        let lend = |thread: &mut Registration| Loan {
            entry: self.table.id_of(thread.entry),
            account: group.index as u8,
            interrupted: thread.begin_loan(group.index).map(|account| account as u8),
            enclosing_nanos: thread.unclaimed,
        };
        let loan = registration::update(&self.table, index, start.cpu, lend).ok();
        let generation = Generation::current();
        let resumed = may_estimate.then(|| ticker.now());
        (Stay { start, joined, read_at, resumed, generation, loan }, queued_before)
    }

    #[inline]
    pub(crate) fn end_stay(&self, stay: &Stay, now: Stamp, rules: &StayRules) -> StayEnd {
        let length = now.since(stay.resumed.unwrap_or(stay.joined));
        let wall_nanos = || rules.rate.to_duration(length).as_nanos() as u64;
        // A clock that has not moved is too coarse to go by.
        let is_brief = stay.resumed.is_some()
            && length > Ticks::ZERO
            && now.since(stay.joined).max(length) <= rules.brief;
        let end = (!is_brief).then(|| self.sample_thread(End::Closing, rules.asks_scheduler));
        // A forked child's clock starts again.
        let start = stay.start.cpu.filter(|_| stay.generation.is_current());
        let cpu_nanos = start.and_then(|start| match end {
            None => Some(wall_nanos()),
            Some(end) if stay.read_at == stay.joined => Some(end.cpu?.saturating_sub(start)),
            // What the thread used between the reading and the stay can't be told from the stay's.
            Some(end) => Some(end.cpu?.saturating_sub(start).min(wall_nanos())),
        });
        let reading =
            start.zip(cpu_nanos).map(|(start, used)| start + used).or(end.and_then(|end| end.cpu));
        if stay.resumed.is_some() {
            with_probe(&*self.table.source, |probe| {
                probe.estimated_from = is_brief.then_some(stay.read_at);
                probe.last.cpu = reading;
            });
        }

        let billed_nanos = stay.loan.filter(|_| stay.generation.is_current()).and_then(|loan| {
            let end_loan = |thread: &mut Registration| {
                thread.end_loan(loan.account.into(), loan.interrupted.map(usize::from));
                let enclosing = if thread.is_worker() { loan.enclosing_nanos } else { 0 };
                let own = thread.unclaimed.saturating_sub(enclosing);
                thread.unclaimed -= own;
                own
            };
            registration::update(&self.table, 0, reading, end_loan).ok()
        });
        StayEnd { end, cpu_nanos, billed_nanos }
    }
}
