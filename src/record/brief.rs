//! An estimated cycle as a short list of numbers, which is all that the queue and a stored run
//! carry of it. Copying and writing a whole record would cost more than measuring it does.
//!
//! Stored runs rely on the order, so anything new goes at the end of its *list*. A list is a
//! number with a bit for each value that is known, another with a bit for each that is not 0, and
//! then those that are not 0. Times are ticks, but for the calendar and CPU time.
//!
//! 1. The cycle's number, kind, start, total pause and wall time.
//! 2. A list of its own figures, in the order of [`own_figures`], and one of its CPU groups.
//! 3. What it counted outside its parallel phases: a list of figures, and one of counters.
//! 4. How many passes of phases it had, and each one's phase, start and length.
//! 5. For each worker in each phase: its row, its start plus 1, its figures and its counters.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::figures::MAX_COUNTERS;
use super::{BUILT_IN, CycleRecord, Figure, Figures, HeapSizes, Interval, Layout, Row};
use crate::cpu::{CpuSnapshot, GroupTimes, MAX_GROUPS, ProcessTime};
use crate::tick::{Stamp, Ticks};

const OWN_FIGURES: usize = 20;
/// A cycle with more is carried as a whole record. It has so many workers or passes that the copy is
/// a small part of its cost.
const MOST_NUMBERS: usize = 1024;

#[derive(Clone, Debug, Default)]
pub(crate) struct BriefCycle {
    pub(crate) numbers: Vec<u64>,
    pub(crate) cause: Option<Cow<'static, str>>,
    pub(crate) single_threaded: Option<Cow<'static, str>>,
}

/// Room for a [`BriefCycle`], which a pause can fill without allocating.
#[derive(Default)]
pub(crate) struct BriefRoom {
    cycle: BriefCycle,
    /// How many of its numbers are in use.
    used: usize,
}

impl BriefRoom {
    /// Enough for a cycle in which every worker takes part, and each phase runs once.
    pub(crate) fn new(layout: &Layout) -> Self {
        let rows: usize = layout.phases.sheets() * layout.workers;
        let room: usize = 48 + 3 * layout.phases.nodes().len() + 32 * rows;
        let numbers: Vec<u64> = super::touched(room.min(MOST_NUMBERS), 0);
        Self { cycle: BriefCycle { numbers, ..BriefCycle::default() }, used: 0 }
    }

    /// Takes `record`. Returns false if that would lose something.
    pub(crate) fn overwrite(&mut self, record: &CycleRecord) -> bool {
        let is_plain: bool = record.spans.is_empty()
            && record.spans_lost == 0
            && record.samples.iter().all(|sample| sample.dropped == 0);
        let Some(wall) = record.wall.filter(|_: &Ticks| is_plain) else { return false };
        self.cycle.cause.clone_from(&record.cause);
        self.cycle.single_threaded.clone_from(&record.single_threaded);
        let mut writer: Writer<'_> = Writer { room: &mut self.cycle.numbers, used: 0 };
        writer.record(record, wall).map(|()| self.used = writer.used).is_some()
    }

    pub(crate) fn to_cycle(&self) -> BriefCycle {
        let BriefCycle { numbers, cause, single_threaded } = &self.cycle;
        let numbers: Vec<u64> = numbers[..self.used].to_vec();
        BriefCycle { numbers, cause: cause.clone(), single_threaded: single_threaded.clone() }
    }
}

impl BriefCycle {
    /// The record, not yet judged; `None` if the numbers are not those of a cycle of `layout`.
    pub(crate) fn expand(&self, layout: &Arc<Layout>, cpu: CpuSnapshot) -> Option<CycleRecord> {
        let mut record: CycleRecord = CycleRecord::allocate(layout, cpu, 0, 0);
        (record.cause, record.single_threaded) = (self.cause.clone(), self.single_threaded.clone());
        (record.is_estimated, record.is_judged) = (true, false);
        Reader(self.numbers.iter()).record(&mut record).map(|()| record)
    }
}

fn own_figures(record: &CycleRecord) -> [Option<u64>; OWN_FIGURES] {
    let HeapSizes { before, after, capacity, allocated, live, limit, divisor } = record.heap;
    let since_origin = |(time, origin): (SystemTime, SystemTime)| -> Option<u64> {
        time.duration_since(origin).ok()?.as_nanos().try_into().ok()
    };
    [
        record.time.zip(record.layout.origin_time).and_then(since_origin),
        record.cpu.process.map(|time: ProcessTime| time.user),
        record.cpu.process.map(|time: ProcessTime| time.system),
        record.cpus.map(|cpus: usize| cpus as u64),
        record.throttled.map(u64::from),
        Some(record.steal_ppm),
        Some(record.recorder_ticks),
        before,
        after,
        capacity,
        allocated,
        live,
        limit,
        divisor,
        Some(record.records_lost),
        Some(record.cycles_abandoned),
        Some(record.calls_refused),
        Some(record.threads_unmeasured),
        Some(record.cycles_disturbed),
        Some(record.clock_steps),
    ]
}

/// The reverse of [`own_figures`].
fn set_own_figures(record: &mut CycleRecord, figures: [Option<u64>; OWN_FIGURES]) {
    let [time, user, system, cpus, throttled, steal, own, rest @ ..] = figures;
    let [before, after, capacity, allocated, live, limit, divisor, so_far @ ..] = rest;
    let origin: Option<SystemTime> = record.layout.origin_time;
    record.time = time.and_then(|nanos: u64| origin?.checked_add(Duration::from_nanos(nanos)));
    record.cpu.process =
        user.zip(system).map(|(user, system): (u64, u64)| ProcessTime { user, system });
    record.cpus = cpus.and_then(|cpus: u64| cpus.try_into().ok());
    record.throttled = throttled.map(|flag: u64| flag > 0);
    (record.steal_ppm, record.recorder_ticks) = (steal.unwrap_or(0), own.unwrap_or(0));
    record.heap = HeapSizes { before, after, capacity, allocated, live, limit, divisor };
    [
        record.records_lost,
        record.cycles_abandoned,
        record.calls_refused,
        record.threads_unmeasured,
        record.cycles_disturbed,
        record.clock_steps,
    ] = so_far.map(|count: Option<u64>| count.unwrap_or(0));
}

/// Each method gives `None` once there is no room left.
struct Writer<'a> {
    room: &'a mut [u64],
    used: usize,
}

impl Writer<'_> {
    fn record(&mut self, record: &CycleRecord, wall: Ticks) -> Option<()> {
        let start: u64 = record.start.since(record.layout.origin).raw();
        let paused: u64 = record.paused_ticks().unwrap_or_default().raw();
        self.push([record.number, record.kind as u64, start, paused, wall.raw()])?;
        self.list(&own_figures(record))?;
        self.list(&record.cpu.times.nanos[..record.cpu.groups.len()])?;
        self.figures(&record.unphased)?;
        self.push([record.intervals.len() as u64])?;
        for &(phase, Interval { start, length }) in &record.intervals {
            self.push([phase as u64, start.raw(), length.raw()])?;
        }
        for (index, row) in record.rows.iter().enumerate() {
            let Some(Row { start, figures }) = row else { continue };
            self.push([index as u64, start.map_or(0, |start: Ticks| start.raw() + 1)])?;
            self.figures(figures)?;
        }
        Some(())
    }

    #[inline]
    fn push<const N: usize>(&mut self, numbers: [u64; N]) -> Option<()> {
        *self.room.get_mut(self.used..)?.first_chunk_mut()? = numbers;
        self.used += N;
        Some(())
    }

    #[inline]
    fn figures(&mut self, figures: &Figures) -> Option<()> {
        for (known, values) in figures.lists() {
            let (head, mut rest, mut not_zero): (usize, u64, u64) = (self.used, known, 0);
            self.used += 2;
            while rest != 0 {
                let position: usize = rest.trailing_zeros() as usize;
                rest &= rest - 1;
                not_zero |= self.value(*values.get(position)?)? << position;
            }
            *self.room.get_mut(head..)?.first_chunk_mut()? = [known, not_zero];
        }
        Some(())
    }

    #[inline]
    fn list(&mut self, values: &[Option<u64>]) -> Option<()> {
        let (head, mut known, mut not_zero): (usize, u64, u64) = (self.used, 0, 0);
        self.used += 2;
        for (position, value) in values.iter().enumerate() {
            let Some(value) = *value else { continue };
            known |= 1 << position;
            not_zero |= self.value(value)? << position;
        }
        *self.room.get_mut(head..)?.first_chunk_mut()? = [known, not_zero];
        Some(())
    }

    /// Adds `value` unless it is 0, and returns how many numbers that is.
    #[inline]
    fn value(&mut self, value: u64) -> Option<u64> {
        *self.room.get_mut(self.used)? = value;
        self.used += usize::from(value != 0);
        Some(u64::from(value != 0))
    }
}

/// Each method gives `None` if the numbers end too soon, or name what was not declared.
struct Reader<'a>(std::slice::Iter<'a, u64>);

impl Reader<'_> {
    fn record(&mut self, record: &mut CycleRecord) -> Option<()> {
        let layout: Arc<Layout> = Arc::clone(&record.layout);
        (record.number, record.kind) = (self.number()?, self.index(layout.kinds.len())?);
        record.start = Stamp::from_raw(layout.origin.raw().wrapping_add(self.number()?));
        let (_total_pause, wall): (u64, Ticks) = (self.number()?, self.ticks()?);
        record.wall = Some(wall);
        set_own_figures(record, self.list()?);
        let groups: [Option<u64>; MAX_GROUPS] = self.list()?;
        groups[record.cpu.groups.len()..].iter().all(Option::is_none).then_some(())?;
        record.cpu.times = GroupTimes::of(groups);
        record.unphased = self.figures(&layout)?;
        for _ in 0..self.number()? {
            let phase: usize = self.index(record.samples.len())?;
            let pass: Interval = Interval { start: self.ticks()?, length: self.ticks()? };
            let sample = &mut record.samples[phase];
            sample.passes += 1;
            sample.total = Ticks::from_raw(sample.total.raw().checked_add(pass.length.raw())?);
            sample.longest = sample.longest.max(pass.length);
            (pass.ends_by(wall) && sample.total <= wall)
                .then(|| record.intervals.push((phase, pass)))?;
        }
        while self.0.len() > 0 {
            let index: usize = self.index(record.rows.len())?;
            let start: Option<Ticks> = self.number()?.checked_sub(1).map(Ticks::from_raw);
            record.rows[index] = Some(Row { start, figures: self.figures(&layout)? });
        }
        Some(())
    }

    fn number(&mut self) -> Option<u64> {
        self.0.next().copied()
    }

    fn ticks(&mut self) -> Option<Ticks> {
        self.number().map(Ticks::from_raw)
    }

    fn index(&mut self, count: usize) -> Option<usize> {
        usize::try_from(self.number()?).ok().filter(|&index: &usize| index < count)
    }

    fn figures(&mut self, layout: &Layout) -> Option<Figures> {
        let built_in: [Option<u64>; BUILT_IN.len()] = self.list()?;
        let counters: [Option<u64>; MAX_COUNTERS] = self.list()?;
        let declared = (0..layout.counters.len()).map(Figure::counter).zip(counters);
        let mut figures: Figures = Figures::NONE;
        for (figure, value) in Figure::built_in().zip(built_in).chain(declared) {
            value.inspect(|&value: &u64| figures.set(figure, value));
        }
        Some(figures)
    }

    /// Values past the first `N` are a later release's, and are skipped.
    fn list<const N: usize>(&mut self) -> Option<[Option<u64>; N]> {
        let (mut known, not_zero): (u64, u64) = (self.number()?, self.number()?);
        let mut values: [Option<u64>; N] = [None; N];
        while known != 0 {
            let position: u32 = known.trailing_zeros();
            known &= known - 1;
            let value: u64 = if not_zero >> position & 1 == 1 { self.number()? } else { 0 };
            values
                .get_mut(position as usize)
                .into_iter()
                .for_each(|it: &mut Option<u64>| *it = Some(value));
        }
        Some(values)
    }
}
