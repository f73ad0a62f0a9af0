//! Each process measures its own tick rate, so a record of another run needs converting.

use std::sync::Arc;

use crate::record::{BUILT_IN, CycleRecord, FigureSpec, Interval, Row, Unit};
use crate::tick::{TickRate, Ticks};

impl CycleRecord {
    /// A copy in which the lengths that a summary reads are in ticks of `rate`.
    pub(super) fn at_rate(&self, rate: TickRate) -> Self {
        let (from, to): (u128, u128) = (u128::from(self.layout.rate.hz()), u128::from(rate.hz()));
        let convert = |raw: u64| (u128::from(raw) * to / from).try_into().unwrap_or(u64::MAX);
        let mut copy: CycleRecord = Self { time: self.started_at(), ..self.clone() };
        Arc::make_mut(&mut copy.layout).rate = rate;

        let lengths = (copy.wall.iter_mut())
            .chain(copy.samples.iter_mut().flat_map(|it| [&mut it.total, &mut it.longest]))
            .chain(copy.intervals.iter_mut().map(|(_, run): &mut (_, Interval)| &mut run.length))
            .chain(copy.unlisted_pauses.iter_mut().map(|(length, _): &mut (Ticks, _)| length));
        lengths.for_each(|length: &mut Ticks| *length = Ticks::from_raw(convert(length.raw())));

        copy.recorder_ticks = convert(copy.recorder_ticks);
        let rows = copy.rows.iter_mut().flatten().map(|row: &mut Row| &mut row.figures);
        for figures in rows.chain([&mut copy.unphased]) {
            for spec in
                BUILT_IN.iter().filter(|spec: &&FigureSpec| matches!(spec.unit, Unit::Ticks))
            {
                if let Some(raw) = figures.get(spec.figure) {
                    figures.set(spec.figure, convert(raw));
                }
            }
        }
        copy
    }
}
