//! Takes out of a record the figures that the system gave, where they are not what they seem.

use std::time::Duration;

use crate::cpu::CpuCounters;
use crate::record::{CycleRecord, Figure, FigureSet, Row};
use crate::tick::{TickRate, Ticks};

/// All that rests on the CPU clock.
pub(super) const OF_CPU: FigureSet = FigureSet::of(&[
    Figure::CPU_NANOS,
    Figure::ESTIMATED_CPU_NANOS,
    Figure::WORK_BLOCKED_NANOS,
    Figure::SYNC_BLOCKED_NANOS,
]);

/// For a cycle that a forked child finishes. Its workers' time so far was the parent's.
pub(super) fn drop_inherited_cpu(record: &mut CycleRecord) {
    record.rows.iter_mut().flatten().for_each(|row: &mut Row| row.figures.forget(OF_CPU));
}

/// Sets aside the times that a clock's steps are too long for. They are right only on average, so
/// a record doesn't show them, and a summary adds them up.
pub(super) fn set_aside_stepped_cpu(record: &mut CycleRecord, cpu: &CpuCounters) {
    if cpu.resolves_waits() {
        return;
    }
    let rate: TickRate = record.layout.rate;
    for Row { figures, .. } in record.rows.iter_mut().flatten() {
        let length =
            || figures.ticks(Figure::PASS_TICKS).map(|ticks: Ticks| rate.to_duration(ticks));
        if let Some(nanos) = figures.get(Figure::CPU_NANOS).filter(|_| !cpu.resolves(length)) {
            figures.forget(OF_CPU);
            figures.set(Figure::STEPPED_CPU_NANOS, nanos);
        }
    }
    if !cpu.resolves(|| record.wall()) {
        let total: Option<Duration> =
            std::mem::replace(&mut record.cpu, cpu.blank_snapshot()).gc_total();
        total.inspect(|it: &Duration| {
            record.unphased.set(Figure::STEPPED_GC_CPU_NANOS, it.as_nanos() as u64)
        });
    }
}
