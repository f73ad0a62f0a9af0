//! One worker's time in one phase, divided into shares.
//!
//! This runs in the pause for every worker of every phase, so it keeps to 64-bit integers and
//! divides nothing.

use super::{Figure, Figures, Idle};
use crate::tick::TickRate;

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// Gives what [`TickRate::to_duration`] gives, up to 584 years, by multiplying.
#[derive(Clone, Copy)]
pub(crate) struct TickScale {
    hz: u64,
    /// The length of a tick: whole nanoseconds, and 2^-64ths of one, rounded down.
    whole: u64,
    fraction: u64,
}

impl TickScale {
    pub(crate) fn new(rate: TickRate) -> Self {
        let hz: u64 = rate.hz();
        let fraction: u128 = (u128::from(NANOS_PER_SECOND % hz) << 64) / u128::from(hz);
        Self { hz, whole: NANOS_PER_SECOND / hz, fraction: fraction as u64 }
    }

    #[inline]
    pub(crate) fn nanos(self, ticks: u64) -> u64 {
        let product: u128 = u128::from(ticks) * u128::from(self.fraction);
        let nanos: u64 = ticks.saturating_mul(self.whole).saturating_add((product >> 64) as u64);
        // Rounding `fraction` took less than `ticks` from the product, which matters only if that
        // much would have carried.
        let may_be_short: bool = (product as u64).checked_add(ticks).is_none();
        let is_short: bool = may_be_short
            && (u128::from(nanos) + 1) * u128::from(self.hz)
                <= u128::from(ticks) * u128::from(NANOS_PER_SECOND);
        nanos.saturating_add(is_short.into())
    }
}

/// A share that CPU time divides in two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Divisible<T> {
    pub(crate) whole: T,
    pub(crate) on_cpu: Option<T>,
}

/// Nanoseconds. The shares never exceed the total, and what they leave is unattributed.
#[derive(Clone, Copy)]
pub(crate) struct WorkerTime {
    pub(crate) total: u64,
    pub(crate) scanning: Option<Divisible<u64>>,
    pub(crate) late_start: Option<u64>,
    pub(crate) out_of_work: Option<Divisible<u64>>,
    pub(crate) barrier: Option<Divisible<u64>>,
    /// CPU time outside the timed waits. Not a share.
    pub(crate) working_cpu: Option<u64>,
    /// What the recorder took as the worker joined and left. It is no loss of the collector's.
    pub(crate) recorder: u64,
    pub(crate) is_inferred: bool,
}

impl WorkerTime {
    /// `None` in a part, or if the phase's own time was dropped.
    #[inline]
    pub(crate) fn of(figures: &Figures, scale: TickScale, idle: Option<Idle>) -> Option<Self> {
        let total: u64 = scale.nanos(figures.get(Figure::PASS_TICKS)?);
        // Each share is cut to what the earlier ones left, so the rest is never negative.
        let mut left: u64 = total;
        let mut take = |figure: Figure| {
            let time: u64 = scale.nanos(figures.get(figure)?).min(left);
            left -= time;
            Some(time)
        };
        let scanning: Option<u64> = take(Figure::SCAN_TICKS);
        let out_of_work: Option<u64> = take(Figure::WORK_STALL_TICKS);
        let sync: Option<u64> = take(Figure::SYNC_STALL_TICKS);
        // Where idle time can't be seen, it may hide in any share, and CPU time can't be placed.
        let sees_idling: bool = out_of_work.or(sync).is_some() || idle.is_some();
        // A worker that leaves when idle is neither late nor early: it is away.
        let present: Option<u64> =
            figures.get(Figure::PRESENT_TICKS).filter(|_| idle == Some(Idle::Leave));
        let (late_start, done_early): (Option<u64>, Option<u64>) = match present {
            None => (take(Figure::LATE_TICKS), take(Figure::EARLY_TICKS).filter(|_| sees_idling)),
            Some(_) => (None, None),
        };

        let spinning = |wait: Option<u64>, blocked: Figure| match (wait, idle) {
            (None, Some(_)) => Some(0),
            _ => Some(wait.unwrap_or(0).saturating_sub(figures.get(blocked)?)),
        };
        let work_spinning: Option<u64> = spinning(out_of_work, Figure::WORK_BLOCKED_NANOS);
        let sync_spinning: Option<u64> = spinning(sync, Figure::SYNC_BLOCKED_NANOS);
        let working_cpu: Option<u64> =
            work_spinning.zip(sync_spinning).and_then(|(work, sync): (u64, u64)| {
                Some(figures.get(Figure::CPU_NANOS)?.saturating_sub(work + sync))
            });
        // The CPU clock isn't read around bursts. All CPU time outside waits is credited to them
        // first, so what remains as off CPU is certain.
        let on_cpu =
            |whole: u64| working_cpu.filter(|_| sees_idling).map(|cpu: u64| cpu.min(whole));
        let mut time: WorkerTime = Self {
            total,
            scanning: scanning.map(|whole: u64| Divisible { whole, on_cpu: on_cpu(whole) }),
            late_start,
            out_of_work: out_of_work.map(|whole: u64| Divisible { whole, on_cpu: work_spinning }),
            barrier: sync.or(done_early).map(|_| Divisible {
                whole: sync.unwrap_or(0) + done_early.unwrap_or(0),
                on_cpu: sync_spinning,
            }),
            working_cpu,
            recorder: scale.nanos(figures.get(Figure::RECORDER_TICKS).unwrap_or(0)),
            is_inferred: false,
        };
        match present {
            Some(present) => time.infer_from_absence(figures, scale.nanos(present)),
            None if idle.is_some() => time.infer_from_sleep(figures),
            None => {}
        }
        Some(time)
    }

    #[inline]
    pub(crate) fn unattributed(&self) -> u64 {
        let whole =
            |share: Option<Divisible<u64>>| share.map_or(0, |share: Divisible<u64>| share.whole);
        let waiting: u64 = whole(self.out_of_work) + whole(self.barrier);
        self.total - whole(self.scanning) - self.late_start.unwrap_or(0) - waiting
    }

    /// Away from the phase it was out of work, unless it had been woken and was queued. In the
    /// phase it was scanning, unless its bursts were timed.
    fn infer_from_absence(&mut self, figures: &Figures, present: u64) {
        let away: u64 = self.total.saturating_sub(present).min(self.unattributed());
        self.late_start =
            figures.get(Figure::LATE_QUEUED_NANOS).map(|queued: u64| queued.min(away));
        self.add_idle(away - self.late_start.unwrap_or(0));
        if self.scanning.is_none() {
            let whole: u64 = self.unattributed();
            let on_cpu: Option<u64> = self.working_cpu.map(|cpu: u64| cpu.min(whole));
            self.scanning = Some(Divisible { whole, on_cpu });
        }
        self.is_inferred = true;
    }

    /// Running or ready to run, it had work. For the rest of the time it slept, out of work.
    fn infer_from_sleep(&mut self, figures: &Figures) {
        let Some(cpu) = self.working_cpu else { return };
        let in_waits: u64 = figures.get(Figure::WAIT_QUEUED_NANOS).unwrap_or(0);
        let queued: Option<u64> =
            figures.get(Figure::QUEUED_NANOS).map(|all: u64| all.saturating_sub(in_waits));
        let awake: u64 = cpu.saturating_add(queued.unwrap_or(0));

        let whole: u64 = awake.min(self.unattributed());
        let scanning: &mut Divisible<u64> =
            self.scanning.get_or_insert(Divisible { whole, on_cpu: Some(cpu.min(whole)) });
        let awake_between_bursts: u64 = awake.saturating_sub(scanning.whole);
        // With no time queued to go by, sleep can't be told from a lack of CPUs.
        if queued.is_some() {
            self.add_idle(self.unattributed().saturating_sub(awake_between_bursts));
        }
        self.is_inferred = true;
    }

    fn add_idle(&mut self, nanos: u64) {
        self.out_of_work.get_or_insert(Divisible { whole: 0, on_cpu: Some(0) }).whole += nanos;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tick::Ticks;

    /// Numbers of every magnitude.
    fn spread() -> impl Strategy<Value = u64> {
        (any::<u64>(), 0..64).prop_map(|(bits, shift)| bits >> shift)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn multiplying_gives_the_same_nanoseconds_as_dividing(hz in spread(), any in spread()) {
            let rate = TickRate::from_hz(hz.max(1)).unwrap();
            // Whole seconds are where a rounded factor falls short.
            for ticks in [any, hz, any / rate.hz() * rate.hz(), u64::MAX] {
                let exact = rate.to_duration(Ticks::from_raw(ticks)).as_nanos();
                let expected = u64::try_from(exact).unwrap_or(u64::MAX);
                prop_assert_eq!(TickScale::new(rate).nanos(ticks), expected);
            }
        }
    }
}
