//! Steal time: how much of the machine's CPUs a hypervisor has lately kept for others.
//!
//! `/proc/stat` counts it for the whole machine in hundredths of a second, so it can't give one
//! cycle's. It gives a share over the last stretch of time, which serves every cycle until the next.

use std::ffi::CStr;
use std::str::SplitAsciiWhitespace;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::cpu::kept_file::{self, KeptFile};

const PATH: &CStr = c"/proc/stat";

/// The least time between reads. A shorter stretch would hold too few of the file's units.
const LEAST_INTERVAL: Duration = Duration::from_millis(100);
/// The kernel writes out every CPU and interrupt for each read, which takes from 30 µs to over 1 ms.
/// Reads are at least this many times their own length apart.
const INTERVAL_PER_COST: u32 = 500;

/// Hundredths of a second, summed over the CPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct MachineTime {
    busy: u64,
    stolen: u64,
}

impl MachineTime {
    fn read(file: Option<&KeptFile>) -> Option<Self> {
        kept_file::parse(file, PATH, Self::parse)
    }

    fn parse(stat: &str) -> Option<Self> {
        let mut fields: SplitAsciiWhitespace<'_> =
            stat.lines().next()?.strip_prefix("cpu ")?.split_ascii_whitespace();
        let times: [Option<u64>; 8] = std::array::from_fn(|_| fields.next()?.parse().ok());
        let [user, nice, system, _idle, _disk_wait, interrupts, soft_interrupts, stolen] = times;
        let running: [u64; 5] = [user?, nice?, system?, interrupts?, soft_interrupts?];
        Some(Self { busy: running.into_iter().fold(0, u64::saturating_add), stolen: stolen? })
    }

    /// `None` if no time was counted, as in a sandbox that prints zeros.
    fn stolen_share_since(self, earlier: Self) -> Option<f64> {
        let stolen: u64 = self.stolen.checked_sub(earlier.stolen)?;
        let wanted: u64 = self.busy.checked_sub(earlier.busy)?.saturating_add(stolen);
        (wanted > 0).then(|| stolen as f64 / wanted as f64)
    }
}

#[derive(Debug)]
struct Reading {
    time: Option<MachineTime>,
    /// The share of the stretch that ended with this reading.
    share: Option<f64>,
    next_due: Instant,
}

impl Reading {
    fn after(earlier: Option<MachineTime>, file: Option<&KeptFile>) -> Self {
        let start: Instant = Instant::now();
        let time: Option<MachineTime> = MachineTime::read(file);
        // A read in which the thread lost its CPU must not put the next off for minutes.
        let cost: Duration = start.elapsed().min(Duration::from_millis(4));
        Self {
            time,
            share: earlier.and_then(|earlier: MachineTime| time?.stolen_share_since(earlier)),
            next_due: start + LEAST_INTERVAL.max(cost * INTERVAL_PER_COST),
        }
    }
}

/// The lock is only ever tried. Of two cycles that finish at once, one does without.
#[derive(Debug)]
pub(super) struct Steal(Mutex<Reading>, Option<KeptFile>);

impl Steal {
    pub(super) fn new() -> Self {
        let file: Option<KeptFile> = KeptFile::open(PATH);
        Self(Mutex::new(Reading::after(None, file.as_ref())), file)
    }

    pub(super) fn share(&self) -> Option<f64> {
        let last: &mut Reading = &mut *self.0.try_lock().ok()?;
        if Instant::now() >= last.next_due {
            *last = Reading::after(last.time, self.1.as_ref());
        }
        last.share
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_share_is_of_the_time_that_the_cpus_had_work() {
        let before = MachineTime::parse("cpu  10 1 5 900 7 0 0 4 0 0\ncpu0 1 1 1").unwrap();
        let after = MachineTime::parse("cpu  30 2 11 5000 90 1 2 14 3 0\n").unwrap();
        assert_eq!(after.stolen_share_since(before), Some(0.25));
    }

    #[test]
    fn a_file_that_stands_still_or_lacks_the_field_measures_nothing() {
        let zeros = MachineTime::parse("cpu  0 0 0 0 0 0 0 0 0 0\n").unwrap();
        assert_eq!(zeros.stolen_share_since(zeros), None);
        assert_eq!(MachineTime::parse("cpu  1 2 3 4 5 6 7\n"), None);
    }

    #[test]
    fn the_file_is_not_read_again_until_that_is_due() {
        let next_due = Instant::now() + Duration::from_secs(3600);
        let steal = Steal(Mutex::new(Reading { time: None, share: Some(0.5), next_due }), None);
        assert_eq!(steal.share(), Some(0.5));
        steal.0.lock().unwrap().next_due = Instant::now();
        assert_eq!(steal.share(), None);
    }
}
