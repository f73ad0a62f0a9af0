//! The CPU time of one stay of a worker in a phase, from joining to leaving.
//!
//! Asking the system takes microseconds, which a stay of a few can't pay. So under a budget, a
//! thread is read at both ends of a stay only if its last reading is older than a window. Until
//! then its stays are estimated from their wall time, and each carries on from the last estimate.
//!
//! A stay that proves long ends with a reading all the same. It then counts from the thread's last
//! reading, so it is off by less than a window.

use super::counters::CpuCounters;
use super::group::CpuGroup;
use super::probe::{End, Probe, ThreadSample, with_probe};
use super::registration::{self, Registration};
use super::scheduler::Usage;
use super::thread_table::EntryId;
use crate::fork::Generation;
use crate::tick::{Stamp, TickRate, Ticks};

/// Losing the CPU to another thread or to a sleep nearly always takes more than this part of a
/// window, which is 50 µs.
const BRIEF_PARTS: u64 = 20;

/// Which of a pass's stays are read, besides one in each window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// Those that outlast a window. This is for a cycle that is not sampled.
    Long,
    /// All but the briefest, which can hardly have been off their CPUs.
    AllButBrief,
    All,
}

/// How a recorder measures its workers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StayRules {
    pub(crate) rate: TickRate,
    /// For how long one reading serves; 0 with no budget.
    pub(crate) window: Ticks,
    pub(crate) asks_scheduler: bool,
}

impl StayRules {
    /// With no budget, nothing is.
    pub(crate) fn is_brief(&self, length: Ticks) -> bool {
        length.raw() < self.window.raw() / BRIEF_PARTS
    }
}

/// A stay that has begun. Its thread's time is lent to a group until it ends.
pub(crate) struct Stay {
    pub(crate) start: ThreadSample,
    /// The reading behind `start`, if the stay didn't begin with its own.
    earlier: Option<EarlierReading>,
    coverage: Coverage,
    generation: Generation,
    loan: Option<Loan>,
}

#[derive(Clone, Copy)]
struct EarlierReading {
    /// When the stay began.
    age: Ticks,
    cpu_nanos: u64,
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
    /// `None` if its time is estimated.
    pub(crate) end: Option<ThreadSample>,
    pub(crate) cpu_nanos: Option<u64>,
    /// The part that went to the group, and not to a loan within the stay; `None` if it had no room.
    pub(crate) billed_nanos: Option<u64>,
}

impl Stay {
    pub(crate) fn began_with_reading(&self) -> bool {
        self.earlier.is_none()
    }

    /// The thread's entry, by which others can tell when the thread has ended.
    pub(crate) fn entry(&self) -> Option<EntryId> {
        self.loan.map(|loan: Loan| loan.entry)
    }
}

impl CpuCounters {
    /// Reads the calling thread.
    pub(crate) fn sample_thread(&self, end: End, asks_scheduler: bool) -> ThreadSample {
        let source = &*self.table.source;
        if asks_scheduler {
            with_probe(source, |probe: &mut Probe| probe.sample(source, end))
        } else {
            ThreadSample { cpu: source.current_thread(), ..ThreadSample::default() }
        }
    }

    /// For an owner that is about to begin a pass, and may work in it. If its next stay would read
    /// its thread, this does so before the pass, and returns true.
    ///
    /// Reading the CPU clock is when the kernel sees that a time slice is spent, and takes the CPU
    /// away, which should not happen in a pause. With `spares_stay`, the reading also serves for
    /// that stay. Otherwise the stay is still read, for estimates to learn from.
    #[inline]
    pub(crate) fn read_ahead(&self, now: Stamp, spares_stay: bool, rules: &StayRules) -> bool {
        // The stay begins a little later than this.
        let window: Ticks = Ticks::from_raw(rules.window.raw() - rules.window.raw() / 64);
        let is_due = |probe: &mut Probe| -> bool {
            probe.last_read.take_if(|(at, _): &mut (Stamp, u64)| now.since(*at) >= window).is_some()
        };
        let is_due: bool = window > Ticks::ZERO && with_probe(&*self.table.source, is_due);
        if is_due {
            let asks_scheduler: bool = spares_stay && rules.asks_scheduler;
            let cpu: Option<u64> = self.sample_thread(End::Opening, asks_scheduler).cpu;
            with_probe(&*self.table.source, |probe: &mut Probe| {
                probe.last.cpu = cpu;
                probe.last_read = cpu.filter(|_: &u64| spares_stay).map(|cpu: u64| (now, cpu));
            });
        }
        is_due
    }

    /// Begins the stay of worker `index`, in one of the first two groups.
    ///
    /// If it reads the thread, it also returns the nanoseconds for which that was queued since its
    /// previous reading.
    #[inline]
    pub(crate) fn begin_stay(
        &self,
        index: usize,
        group: CpuGroup,
        joined: Stamp,
        coverage: Coverage,
        rules: &StayRules,
    ) -> (Stay, Option<u64>) {
        let source = &*self.table.source;
        let (mut start, earlier, queued_before): (
            ThreadSample,
            Option<EarlierReading>,
            Option<u64>,
        ) = with_probe(source, |probe: &mut Probe| {
            if let Some((at, cpu_nanos)) = probe.last_read.filter(|_| coverage != Coverage::All)
                && joined.since(at) < rules.window
            {
                return (
                    probe.last,
                    Some(EarlierReading { age: joined.since(at), cpu_nanos }),
                    None,
                );
            }
            let before: u64 = probe.last.queued.unwrap_or(0);
            let start: ThreadSample = match rules.asks_scheduler {
                true => probe.sample(source, End::Opening),
                false => self.sample_thread(End::Opening, false),
            };
            (start, None, start.queued.map(|queued: u64| queued.saturating_sub(before)))
        });
        // A loan that began since the last reading has read the clock for itself.
        let clock = |thread: &Registration| {
            start.cpu = start.cpu.map(|cpu: u64| cpu.max(earlier.and(thread.clock()).unwrap_or(0)));
            start.cpu
        };
        let lend = |thread: &mut Registration| Loan {
            entry: self.table.id_of(thread.entry),
            account: group.index as u8,
            interrupted: thread.begin_loan(group.index).map(|account: usize| account as u8),
            enclosing_nanos: thread.unclaimed,
        };
        let loan: Option<Loan> = registration::update(&self.table, index, clock, lend).ok();
        (Stay { start, earlier, coverage, generation: Generation::current(), loan }, queued_before)
    }

    /// Ends a stay of that `length`. If it goes unread, it was on a CPU for `cpu_share` of that.
    #[inline]
    pub(crate) fn end_stay(
        &self,
        stay: &Stay,
        now: Stamp,
        length: Ticks,
        cpu_share: f32,
        rules: &StayRules,
    ) -> StayEnd {
        let nanos = |ticks: Ticks| -> f64 { ticks.raw() as f64 * 1e9 / rules.rate.hz() as f64 };
        let is_thorough: bool = stay.coverage != Coverage::Long;
        let is_long: bool =
            if is_thorough { !rules.is_brief(length) } else { length >= rules.window };
        // A clock that has not moved is too coarse to go by.
        let is_read: bool = stay.began_with_reading() || is_long || length == Ticks::ZERO;
        let end: Option<ThreadSample> =
            is_read.then(|| self.sample_thread(End::Closing, rules.asks_scheduler));
        // A forked child's clock starts again.
        let start: Option<u64> = stay.start.cpu.filter(|_: &u64| stay.generation.is_current());
        let cpu_nanos: Option<u64> = start.and_then(|start: u64| match (end, stay.earlier) {
            (None, _) => Some((nanos(length) * f64::from(cpu_share) + 0.5) as u64),
            (Some(end), None) => Some(end.cpu?.saturating_sub(start)),
            (Some(end), Some(_)) if length == Ticks::ZERO => Some(end.cpu?.saturating_sub(start)),
            (Some(end), Some(earlier)) => {
                let sleeps = |at: ThreadSample| at.usage.map(|it: Usage| it.voluntary_switches);
                let has_slept: bool = sleeps(end).is_none() || sleeps(end) != sleeps(stay.start);
                // A thread that never slept was running from the reading until the stay.
                let ran: u64 = if has_slept { 0 } else { nanos(earlier.age) as u64 };
                let start: u64 = start.max(earlier.cpu_nanos.saturating_add(ran));
                Some(end.cpu?.saturating_sub(start).min(nanos(length) as u64))
            }
        });
        let reading: Option<u64> = (start.zip(cpu_nanos))
            .map(|(start, used): (u64, u64)| start + used)
            .or(end.and_then(|end: ThreadSample| end.cpu));
        if rules.window > Ticks::ZERO {
            with_probe(&*self.table.source, |probe: &mut Probe| {
                probe.last.cpu = end.map_or(reading, |end: ThreadSample| end.cpu);
                if is_read {
                    // The next is likely to be long too, and should then begin with a reading.
                    let serves: bool = !(is_long && is_thorough);
                    probe.last_read = probe.last.cpu.filter(|_| serves).map(|cpu: u64| (now, cpu));
                }
            });
        }

        let end_loan = |loan: Loan, thread: &mut Registration| -> u64 {
            thread.end_loan(loan.account.into(), loan.interrupted.map(usize::from));
            let enclosing: u64 = if thread.is_worker() { loan.enclosing_nanos } else { 0 };
            let own: u64 = thread.unclaimed.saturating_sub(enclosing);
            thread.unclaimed -= own;
            own
        };
        let loan: Option<Loan> = stay.loan.filter(|_: &Loan| stay.generation.is_current());
        let billed_nanos: Option<u64> = loan.and_then(|loan: Loan| {
            registration::update(
                &self.table,
                0,
                |_| reading,
                |it: &mut Registration| end_loan(loan, it),
            )
            .ok()
        });
        StayEnd { end, cpu_nanos, billed_nanos }
    }
}
