//! A cycle that has come out of the queue.

use std::cell::OnceCell;
use std::sync::Arc;

use super::PauseTotals;
use crate::cpu::CpuSnapshot;
use crate::diagnosis::complete;
use crate::record::{BriefCycle, CycleRecord, Layout};
use crate::recorder::Recorder;

/// A brief cycle becomes a record, with a verdict, only if some output asks for that.
#[cfg_attr(not(feature = "setup"), allow(dead_code, reason = "a stored run needs the totals"))]
pub(crate) struct QueuedCycle {
    pub(crate) kind: usize,
    pub(crate) totals: PauseTotals,
    brief: Option<BriefCycle>,
    record: OnceCell<Option<Box<CycleRecord>>>,
}

impl QueuedCycle {
    pub(super) fn whole(mut record: Box<CycleRecord>) -> Self {
        complete(&mut record);
        let (kind, totals): (usize, PauseTotals) = (record.kind, PauseTotals::of(&record));
        Self { kind, totals, brief: None, record: Some(record).into() }
    }

    pub(super) fn brief(kind: usize, totals: PauseTotals, brief: BriefCycle) -> Self {
        Self { kind, totals, brief: Some(brief), record: OnceCell::new() }
    }

    #[cfg(feature = "setup")]
    pub(crate) fn as_brief(&self) -> Option<&BriefCycle> {
        self.brief.as_ref()
    }

    /// `None` only if `recorder` is not the one that it came from.
    pub(crate) fn record(&self, recorder: &Recorder) -> Option<&CycleRecord> {
        let expand = || {
            let (layout, cpu): (&Arc<Layout>, CpuSnapshot) =
                (recorder.layout(), recorder.cpu().blank_snapshot());
            let mut record: Box<CycleRecord> = self.brief.as_ref()?.expand(layout, cpu)?.into();
            complete(&mut record);
            Some(record)
        };
        self.record.get_or_init(expand).as_deref()
    }

    pub(crate) fn into_record(self, recorder: &Recorder) -> Option<CycleRecord> {
        self.record(recorder)?;
        self.record.into_inner()?.map(|record: Box<CycleRecord>| *record)
    }
}
