//! What a summary says of all the time that it covers: GC's share of CPU time, and utilisation.
//!
//! Each pause is added as it ends, and not with its cycle, so that those of overlapping cycles come
//! in order and none is missed for lack of room in a record. The atomics are all relaxed: each
//! stands alone, and a pause that ends while a summary is taken may count in either window.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use crate::clock::forward;
use crate::cpu::CpuSnapshot;
use crate::fork::Generation;
use crate::record::{Layout, Period, UTILISATION_WINDOWS};
use crate::recorder::collect::ticks_in;
use crate::stats::PauseWindow;
use crate::tick::{Stamp, Ticks};

const WINDOWS: usize = UTILISATION_WINDOWS.len();

pub(crate) struct LivePeriod {
    /// Only ever tried, by the owner of a pause that has ended.
    windows: Mutex<[PauseWindow; WINDOWS]>,
    /// Ticks, for each window.
    most_paused: [AtomicU64; WINDOWS],
    /// Some pause is missing or wrong, so utilisation is not known.
    has_gap: AtomicBool,
    /// When the summary's window began: ticks from the origin, and nanoseconds of CPU time.
    began: AtomicU64,
    gc_cpu: AtomicU64,
    process_cpu: AtomicU64,
    /// In a forked child, all of this is the parent's.
    generation: u64,
}

fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

fn gc_and_process(cpu: &CpuSnapshot) -> [Option<u64>; 2] {
    let process: Option<Duration> =
        cpu.user().zip(cpu.system()).map(|(user, system): (Duration, Duration)| user + system);
    [cpu.gc_total(), process].map(|time: Option<Duration>| time.map(nanos))
}

/// Turns the ticks `paused` in each window into nanoseconds, for the windows that fit into
/// `elapsed` ticks. A clock that ticks less than once in a window can't see into it.
fn known_windows(
    layout: &Layout,
    elapsed: Option<u64>,
    paused: [u64; WINDOWS],
) -> [Option<u64>; WINDOWS] {
    let duration = |ticks: u64| layout.rate.to_duration(Ticks::from_raw(ticks));
    std::array::from_fn(|index: usize| {
        let fits: bool = (duration(1)..=duration(elapsed?)).contains(&UTILISATION_WINDOWS[index].0);
        fits.then(|| nanos(duration(paused[index])))
    })
}

impl LivePeriod {
    pub(crate) fn new(layout: &Layout, cpu: &CpuSnapshot) -> Self {
        let window =
            |(length, _): (Duration, &str)| PauseWindow::new(ticks_in(length, layout.rate).raw());
        let windows: [PauseWindow; UTILISATION_WINDOWS.len()] = UTILISATION_WINDOWS.map(window);
        let windows: Mutex<[PauseWindow; UTILISATION_WINDOWS.len()]> = Mutex::new(windows);
        // Where `std` boxes a mutex, it does so at the first lock.
        drop(windows.lock());
        let [gc_cpu, process_cpu]: [AtomicU64; 2] =
            gc_and_process(cpu).map(|time: Option<u64>| time.unwrap_or(0).into());
        Self {
            windows,
            most_paused: Default::default(),
            has_gap: false.into(),
            began: 0.into(),
            gc_cpu,
            process_cpu,
            generation: Generation::current().raw(),
        }
    }

    pub(crate) fn add_pause(&self, layout: &Layout, start: Stamp, end: Stamp) {
        let pause: Option<(Ticks, Ticks)> =
            forward(layout.origin, start).zip(forward(layout.origin, end));
        let pause = pause.filter(|(start, end): &(Ticks, Ticks)| start <= end);
        let (Some((start, end)), Ok(mut windows)) = (pause, self.windows.try_lock()) else {
            return self.miss_pause();
        };
        let began: u64 = self.began.load(Relaxed);
        for (window, most) in windows.iter_mut().zip(&self.most_paused) {
            let paused: u64 = window.add(start.raw()..end.raw(), began);
            // A new greatest is rare, and the load is much cheaper than the exchange.
            if paused > most.load(Relaxed) {
                most.fetch_max(paused, Relaxed);
            }
        }
    }

    pub(crate) fn miss_pause(&self) {
        self.has_gap.store(true, Relaxed);
    }

    /// Each window's length and the most time paused in it, in nanoseconds. There are none once the
    /// summary has been taken, which forgets the time before.
    #[cfg(feature = "setup")]
    pub(crate) fn most_paused_ever(&self, layout: &Layout, now: Stamp) -> Vec<(u64, u64)> {
        let is_whole: bool = self.generation == Generation::current().raw()
            && self.began.load(Relaxed) == 0
            && !self.has_gap.load(Relaxed);
        let elapsed: Option<Ticks> = forward(layout.origin, now).filter(|_: &Ticks| is_whole);
        let paused: [u64; WINDOWS] =
            self.most_paused.each_ref().map(|most: &AtomicU64| most.load(Relaxed));
        let known = known_windows(layout, elapsed.map(Ticks::raw), paused).into_iter();
        let windows = UTILISATION_WINDOWS.into_iter().zip(known);
        windows
            .filter_map(|((window, _), paused): ((Duration, _), Option<u64>)| {
                Some((nanos(window), paused?))
            })
            .collect()
    }

    /// The period until `now`. With `is_taken`, another begins.
    pub(crate) fn read(
        &self,
        layout: &Layout,
        now: Stamp,
        cpu: &CpuSnapshot,
        is_taken: bool,
    ) -> Period {
        if self.generation != Generation::current().raw() {
            return Period::default();
        }
        let read = |value: &AtomicU64, next: u64| {
            if is_taken { value.swap(next, Relaxed) } else { value.load(Relaxed) }
        };
        let since = |began: &AtomicU64, now: Option<u64>| now?.checked_sub(read(began, now?));
        let elapsed: Option<u64> = since(&self.began, forward(layout.origin, now).map(Ticks::raw));
        let has_gap: bool = self.has_gap.fetch_and(!is_taken, Relaxed);
        let paused: [u64; WINDOWS] =
            self.most_paused.each_ref().map(|most: &AtomicU64| read(most, 0));
        let most_paused: [Option<u64>; WINDOWS] =
            known_windows(layout, elapsed.filter(|_| !has_gap), paused);
        let [gc, process]: [Option<u64>; 2] = gc_and_process(cpu);
        Period {
            gc_cpu: since(&self.gc_cpu, gc),
            process_cpu: since(&self.process_cpu, process),
            most_paused,
            elapsed: elapsed
                .map(|ticks: u64| nanos(layout.rate.to_duration(Ticks::from_raw(ticks)))),
            ..Period::default()
        }
    }
}
